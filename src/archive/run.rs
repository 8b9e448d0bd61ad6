//! A run in its folder: the inputs first, checkpoints as it goes, and the results last.

use std::fs;
use std::io::Write;
use std::path::Path;

use ndarray_npy::WriteNpyExt;

use super::folder::{Entry, Folder};
use crate::config::{Config, Input};
use crate::error::{Error, Result};
use crate::journal::{Journal, Schedule};
use crate::problem::short;
use crate::report::{page, pictures, table};
use crate::run::{Experiment, Outcome, Summary};
use crate::solve::write_training;
use crate::solve::{Model, Observer, store};

const INPUT: &str = "input.toml";
pub(super) const SUMMARY: &str = "summary.json";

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

/// The field of the run in `folder`, finished or not, and the reasons not to rely on it.
pub fn open_run(folder: &Path) -> Result<(Model, Vec<String>)> {
    let weights = folder.join(store::FILE);
    let is_unfinished = folder.join(INPUT).exists() && !folder.join(SUMMARY).exists();
    if is_unfinished && !weights.exists() {
        let message =
            "the run is unfinished, and has trained no field yet; `train` with --out and --resume continues it";
        return Err(Error::input(folder.display(), message));
    }
    let model = Model::load(&weights)?;
    let mut warnings = match saved_summary(folder) {
        Ok(Some(summary)) => summary.doubts,
        Ok(None) => Vec::new(),
        Err(_) => vec![format!("{SUMMARY} cannot be read, so the run's verdict is not known.")],
    };
    if is_unfinished {
        warnings.push("The run is unfinished: this is its best field so far, and its error is not known.".into());
    }
    if let Some(time) = model.untrained_from() {
        warnings.push(format!(
            "Training has not reached the times from t = {} on, so the field is NaN there.",
            short(time)
        ));
    }
    Ok((model, warnings))
}

/// Copies the config and its files into `folder`, or refuses them if it has others.
pub(super) fn record_input(folder: &Folder, config: &Config) -> Result<(toml::Table, Vec<Input>)> {
    let (table, inputs) = config.self_contained();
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
    Ok((table, inputs))
}

impl Experiment {
    /// Runs in `folder`, from wherever an earlier process got to.
    pub fn run_in(&self, folder: &Folder, schedule: &Schedule, observer: Observer) -> Result<Summary> {
        let (mut table, inputs) = record_input(folder, &self.config)?;
        if let Some(summary) = saved_summary(&folder.path)? {
            return Ok(summary);
        }
        let mut journal = Journal::open(&folder.path, schedule)?;
        let outcome = match self.run(observer, &mut journal) {
            Ok(outcome) => outcome,
            // Bad input that cost no work leaves the folder free for the mended file.
            Err(error @ Error::Setting { .. }) if journal.is_empty() => {
                for name in inputs.iter().map(|input| &*input.copy).chain([INPUT]) {
                    fs::remove_file(folder.path.join(name)).ok();
                }
                return Err(Error::Abandoned(self.config.locate(error).into()));
            }
            Err(error @ (Error::Setting { .. } | Error::Diverged { .. })) => {
                return journal.save().and(Err(Error::Abandoned(self.config.locate(error).into())));
            }
            Err(error @ Error::Write { .. }) => return Err(error),
            Err(error) => return journal.save().and(Err(error)),
        };
        let start = table.get("network").and_then(|network| network.get("start")).cloned();
        table.extend(toml::Table::try_from(&outcome.approach).expect("a method is plain data"));
        if let Some(start) = start {
            table["network"].as_table_mut().expect("a start is for a network").insert("start".to_owned(), start);
        }
        self.report(folder, &outcome, &table.to_string()).or_else(|error| journal.save().and(Err(error)))?;
        // The summary goes last, so a folder that has one is complete.
        journal.close(|| {
            write_training(&folder.path, &outcome.model, &outcome.history)?;
            folder.write(SUMMARY, |file| writeln!(file, "{}", serde_json::to_string_pretty(&outcome.summary)?))
        })?;
        Ok(outcome.summary)
    }

    /// The resolved config, the tables and the pictures.
    fn report(&self, folder: &Folder, outcome: &Outcome, resolved: &str) -> Result<()> {
        folder.write("config.toml", |file| file.write_all(resolved.as_bytes()))?;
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
        folder.write(page::FILE, |file| file.write_all(page::of_run(&outcome.summary, &pictures, resolved).as_bytes()))
    }
}
