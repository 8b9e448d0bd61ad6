//! `train`, and what it shares with `sweep`.

use super::arguments::{Arguments, Train};
use super::progress::Progress;
use super::stop::watch;
use super::{print, print_json, say};
use crate::archive::folder::{Entry, Folder};
use crate::config::{Config, Override};
use crate::error::{Error, Result};
use crate::report::table::{self, Run};
use crate::run::Experiment;
use crate::solve::store;

pub fn announce(experiment: &Experiment) {
    let compute = &experiment.compute;
    let device = compute
        .adapter()
        .map_or(format!("the CPU ({} threads)", rayon::current_num_threads()), |name| format!("the GPU ({name})"));
    let reason = compute.reason.as_ref().map_or(String::new(), |reason| format!(": {reason}"));
    say(format!("Training {} on {device} in {}{reason}", experiment.config.origin, compute.precision));
}

pub fn train(train: &Train, arguments: &Arguments) -> Result<()> {
    let (destination, mut overrides) = (&train.destination, train.set.overrides.clone());
    if let Some(run) = &train.from {
        let weights = std::path::absolute(run.join(store::FILE)).map_err(|cause| Error::input("--from", cause))?;
        overrides.push(Override::new("network.start.file", toml::Value::from(&*weights.to_string_lossy())));
    }
    let experiment = Experiment::prepare(Config::load(&train.config, &overrides)?, arguments.device)?;
    let entry = if destination.resume { Entry::RUN } else { Entry::New };
    let folder = Folder::claim(destination.out.as_deref(), &experiment.config.name, entry)?;
    let schedule = watch(destination, &folder);
    announce(&experiment);
    let progress = Progress::new();
    let summary = experiment.run_in(&folder, &schedule, &mut |event| progress.show(event));
    drop(progress);
    if summary.is_err() && folder.path.join(store::FILE).exists() {
        say(format!("The best weights so far are in {}; `predict` reads them", folder.path.display()));
    }
    let summary = summary?;
    say(format!("Saved to {}, with pictures in report.html", folder.path.display()));
    let printed = if arguments.json {
        summary.verdict.iter().for_each(say);
        print_json(&summary)
    } else {
        let row = table::of_runs(&[Run::new(&experiment, &[], Ok(&summary))]);
        print(format!("{}\n\n{}", table::to_text(&row), summary.verdict.join("\n")))
    };
    if summary.unreliable { Err(Error::Unreliable) } else { printed }
}
