//! A solve by the leapfrog solver in its folder, beside the field itself.

use std::io::Write;

use super::folder::Folder;
use super::run::{SUMMARY, record_input};
use crate::config::Config;
use crate::error::Result;
use crate::report::page;
use crate::report::pictures::Picture;

/// `lines` say how the solver fared, and `facts` are what `--json` prints.
pub fn record_solve(
    folder: &Folder,
    config: &Config,
    lines: &[String],
    facts: &serde_json::Value,
    pictures: &[Picture],
) -> Result<()> {
    let (table, _) = record_input(folder, config)?;
    pictures.iter().try_for_each(|picture| folder.write(&picture.name, |file| file.write_all(&picture.png)))?;
    let report = page::of_solve(&config.name, lines, pictures, &table.to_string());
    folder.write(page::FILE, |file| file.write_all(report.as_bytes()))?;
    folder.write(SUMMARY, |file| writeln!(file, "{facts:#}"))
}
