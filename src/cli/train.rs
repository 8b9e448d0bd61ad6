//! `train`, and what it shares with `sweep`.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

use super::arguments::{Arguments, Destination, Train};
use super::progress::Progress;
use super::{print, print_json, say};
use crate::config::{Config, Override};
use crate::error::{Error, Result};
use crate::journal::Schedule;
use crate::report::table::{self, Run};
use crate::run::folder::{Entry, Folder};
use crate::run::{Experiment, store};

/// From here on, a signal asks for a checkpoint and a stop. A second Ctrl-C does not wait for that.
pub fn schedule(destination: &Destination) -> Schedule {
    let stop = Arc::new(AtomicBool::new(false));
    flag::register_conditional_shutdown(SIGINT, 1, stop.clone())
        .and_then(|_| flag::register(SIGINT, stop.clone()))
        .and_then(|_| flag::register(SIGTERM, stop.clone()))
        .expect("these signals can be caught");
    Schedule { interval: Duration::from_secs(destination.checkpoint.into()), stop }
}

pub fn announce(experiment: &Experiment) {
    let compute = &experiment.compute;
    let device = compute
        .adapter
        .as_ref()
        .map_or(format!("the CPU ({} threads)", rayon::current_num_threads()), |name| format!("the GPU ({name})"));
    say(format!("Training {} on {device} in {}", experiment.config.origin, compute.precision));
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
    let (schedule, mut progress) = (schedule(destination), Progress::new());
    announce(&experiment);
    let summary = experiment.run_in(&folder, &schedule, &mut |event| progress.show(event))?;
    say(format!("Saved to {}, with pictures in report.html", folder.path.display()));
    if arguments.json {
        summary.verdict.iter().for_each(say);
        return print_json(&summary);
    }
    let row = table::of_runs(&[Run::new(&experiment, &[], Ok(&summary))]);
    print(format!("{}\n\n{}", table::to_text(&row), summary.verdict.join("\n")))
}
