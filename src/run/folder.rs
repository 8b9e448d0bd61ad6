//! Output folders: claimed before the work starts, and never one that holds anything.

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use super::{Experiment, Outcome, store};
use crate::error::{Error, Result};
use crate::report::table;

/// Marks a folder as in use, so that a second process finds it taken.
const CLAIM: &str = ".running";

pub struct Folder {
    pub path: PathBuf,
    created: bool,
}

impl Folder {
    /// `chosen` if it is new or empty; without it, `results/NAME` or the first of `NAME-2`, `NAME-3`, … that is free.
    pub fn claim(chosen: Option<&Path>, name: &str) -> Result<Self> {
        if let Some(path) = chosen {
            return Self::try_claim(path)?.ok_or_else(|| {
                Error::input(path.display(), "is taken, and nothing is overwritten; give --out a new or empty folder")
            });
        }
        let numbered = (2..).map(|number| format!("{name}-{number}"));
        let mut claims =
            [name.to_owned()].into_iter().chain(numbered).map(|name| Self::try_claim(&Path::new("results").join(name)));
        claims.find_map(Result::transpose).expect("the names never run out")
    }

    fn try_claim(path: &Path) -> Result<Option<Self>> {
        let created = !path.exists();
        if !created && !fs::read_dir(path).is_ok_and(|mut entries| entries.next().is_none()) {
            return Ok(None);
        }
        match fs::create_dir_all(path).and_then(|()| File::create_new(path.join(CLAIM))) {
            Ok(_) => Ok(Some(Self { path: path.to_owned(), created })),
            Err(cause) if cause.kind() == ErrorKind::AlreadyExists => Ok(None),
            Err(cause) => {
                Err(Error::input(path.display(), format!("cannot write there: {cause}; choose another --out")))
            }
        }
    }

    /// The file appears whole or not at all.
    pub fn write(&self, name: &str, fill: impl FnOnce(&mut File) -> std::io::Result<()>) -> Result<()> {
        let (path, draft) = (self.path.join(name), self.path.join(format!(".{name}.part")));
        let written =
            File::create(&draft).and_then(|mut file| fill(&mut file)).and_then(|()| fs::rename(&draft, &path));
        written.map_err(|cause| {
            fs::remove_file(&draft).ok();
            Error::write(&path, cause)
        })
    }

    /// The summary goes last, so a folder that has one is complete.
    pub fn save(&self, experiment: &Experiment, outcome: &Outcome) -> Result<()> {
        let mut resolved = experiment.config.table.clone();
        resolved.extend(toml::Table::try_from(&outcome.method).expect("a method is plain data"));
        self.write("config.toml", |file| write!(file, "{resolved}"))?;
        self.write(store::FILE, |file| file.write_all(&outcome.model.to_bytes()))?;
        self.write("history.csv", |file| table::write_csv(file, &outcome.history))?;
        self.write("metrics.csv", |file| {
            table::write_csv(file, &[table::Run::new(experiment, &[], Ok(&outcome.summary))])
        })?;
        self.write("summary.json", |file| writeln!(file, "{}", serde_json::to_string_pretty(&outcome.summary)?))
    }
}

impl Drop for Folder {
    /// A folder that we made and never filled goes too.
    fn drop(&mut self) {
        if fs::remove_file(self.path.join(CLAIM)).is_ok() && self.created {
            fs::remove_dir(&self.path).ok();
        }
    }
}
