//! A run in its folder: the inputs first, checkpoints as it goes, and the results last.

use std::fs;
use std::io::Write;
use std::path::Path;

use ndarray_npy::WriteNpyExt;

use super::folder::{Entry, Folder};
use super::{Experiment, Observer, Outcome, Summary, store};
use crate::error::{Error, Result};
use crate::journal::{self, Journal, Schedule};
use crate::report::{page, pictures, table};

const INPUT: &str = "input.toml";
const SUMMARY: &str = "summary.json";

impl Entry {
    pub const RUN: Self = Self::Resume(INPUT);
}

/// The summary of the run in `folder`, if it is complete.
pub fn saved_summary(folder: &Path) -> Result<Option<Summary>> {
    let path = folder.join(SUMMARY);
    let read = |text: String| serde_json::from_str(&text).map_err(|cause| cause.to_string());
    let summary = path.exists().then(|| fs::read_to_string(&path).map_err(|cause| cause.to_string()).and_then(read));
    summary.transpose().map_err(|cause| {
        Error::input(path.display(), format!("cannot read it: {cause}; delete it to train the run again"))
    })
}

impl Experiment {
    /// Runs in `folder`, from wherever an earlier process got to.
    pub fn run_in(&self, folder: &Folder, schedule: &Schedule, observer: Observer) -> Result<Summary> {
        let (mut table, inputs) = self.config.self_contained();
        folder.record(INPUT, &table)?;
        for input in &inputs {
            let bytes = fs::read(&input.path).map_err(|cause| Error::input(input.path.display(), cause))?;
            match fs::read(folder.path.join(&input.copy)) {
                Ok(copy) if copy == bytes => {}
                Ok(_) => {
                    return Err(folder.changed(format!("the contents of {} differ from {}", input.key, input.copy)));
                }
                Err(_) => folder.write(&input.copy, |file| file.write_all(&bytes))?,
            }
        }
        let remove = |name: &str| drop(fs::remove_file(folder.path.join(name)));
        if let Some(summary) = saved_summary(&folder.path)? {
            remove(journal::FILE);
            return Ok(summary);
        }
        let outcome = match self.run(observer, &mut Journal::open(&folder.path, schedule)?) {
            Err(error @ (Error::Setting { .. } | Error::Diverged { .. })) => {
                inputs.iter().map(|input| &*input.copy).chain([journal::FILE, INPUT]).for_each(remove);
                return Err(Error::Abandoned(self.config.locate(error).into()));
            }
            outcome => outcome?,
        };
        let start = table.get("network").and_then(|network| network.get("start")).cloned();
        table.extend(toml::Table::try_from(&outcome.method).expect("a method is plain data"));
        table["network"]
            .as_table_mut()
            .expect("a method has a network")
            .extend(start.map(|start| ("start".to_owned(), start)));
        self.save(folder, &outcome, &table.to_string())?;
        remove(journal::FILE);
        Ok(outcome.summary)
    }

    /// The summary goes last, so a folder that has one is complete.
    fn save(&self, folder: &Folder, outcome: &Outcome, resolved: &str) -> Result<()> {
        folder.write("config.toml", |file| file.write_all(resolved.as_bytes()))?;
        folder.write(store::FILE, |file| file.write_all(&outcome.model.to_bytes()))?;
        folder.write("history.csv", |file| table::write_history(file, &outcome.history))?;
        let row = table::Run::new(self, &[], Ok(&outcome.summary));
        folder.write("metrics.csv", |file| table::write_csv(file, &[row]))?;
        let mut pictures = pictures::of_run(outcome);
        for map in &self.study.maps {
            let values = map.values(&outcome.problem);
            folder.write(&format!("inferred.{}.npy", map.key), |file| {
                values.write_npy(file).map_err(std::io::Error::other)
            })?;
            pictures.insert(0, pictures::of_map(map, &values, &outcome.problem));
        }
        pictures.iter().try_for_each(|picture| folder.write(&picture.name, |file| file.write_all(&picture.png)))?;
        folder
            .write(page::FILE, |file| file.write_all(page::of_run(&outcome.summary, &pictures, resolved).as_bytes()))?;
        folder.write(SUMMARY, |file| writeln!(file, "{}", serde_json::to_string_pretty(&outcome.summary)?))
    }
}
