//! `train` and `sweep`.

use super::arguments::{Arguments, Sweep, Train};
use super::progress::Progress;
use super::{print, print_json, say};
use crate::config::{Config, Override, examples};
use crate::error::{Error, Result};
use crate::report::table::{self, Run};
use crate::run::folder::Folder;
use crate::run::{Experiment, Summary, sweep};

fn run(experiment: &Experiment, folder: &Folder) -> Result<Summary> {
    let compute = &experiment.compute;
    let device = compute
        .adapter
        .as_ref()
        .map_or(format!("the CPU ({} threads)", rayon::current_num_threads()), |name| format!("the GPU ({name})"));
    say(format!("Training {} on {device} in {}", experiment.config.origin, compute.precision));
    let mut progress = Progress::new();
    let outcome = experiment.run(&mut |event| progress.show(event))?;
    folder.save(experiment, &outcome)?;
    Ok(outcome.summary)
}

pub fn train(train: &Train, arguments: &Arguments) -> Result<()> {
    let experiment = Experiment::prepare(Config::load(&train.config, &train.set.overrides)?, arguments.device)?;
    let folder = Folder::claim(train.out.as_deref(), &experiment.config.name)?;
    let summary = run(&experiment, &folder)?;
    say(format!("Saved to {}", folder.path.display()));
    if arguments.json {
        summary.verdict.iter().for_each(say);
        return print_json(&summary);
    }
    print(format!("{}\n\n{}", table::to_text(&[Run::new(&experiment, &[], Ok(&summary))]), summary.verdict.join("\n")))
}

pub fn sweep(sweep: &Sweep, arguments: &Arguments) -> Result<()> {
    let overrides = &sweep.set.overrides;
    let configs: Result<Vec<Config>> = match &sweep.configs[..] {
        [] => examples::COMBINATIONS.iter().map(|name| examples::load(name, overrides)).collect(),
        paths => paths.iter().map(|path| Config::load(path, overrides)).collect(),
    };
    let varied = match (&sweep.configs[..], &sweep.vary[..]) {
        ([_, ..], []) => sweep::constraint_combinations(),
        (_, varied) => varied.iter().map(Override::alternatives).collect(),
    };
    let variants = sweep::expand(&configs?, &varied, sweep.seeds as usize)?;
    let prepare = |variant: &sweep::Variant| Experiment::prepare(variant.config.clone(), arguments.device);
    let experiments: Vec<Experiment> = variants.iter().map(prepare).collect::<Result<_>>()?;

    let (folder, mut runs) = (Folder::claim(sweep.out.as_deref(), "sweep")?, Vec::new());
    for (index, (experiment, variant)) in experiments.iter().zip(&variants).enumerate() {
        say(format!("\nRun {} of {}", index + 1, variants.len()));
        let name =
            format!("{:0width$}-{}", index + 1, experiment.config.name, width = variants.len().to_string().len());
        let result = Folder::claim(Some(&folder.path.join(&name)), &name).and_then(|folder| run(experiment, &folder));
        say(result.as_ref().map_or_else(|error| format!("error: {error}"), |summary| summary.verdict.join("\n")));
        runs.push(Run::new(experiment, &variant.varied, result.as_ref().map_err(Error::to_string)));
        folder.write("sweep.csv", |file| table::write_csv(file, &runs))?;
    }
    say(format!("\nSaved to {}", folder.path.display()));
    if arguments.json { print_json(&runs) } else { print(table::to_text(&runs)) }?;
    match runs.iter().filter(|run| run.failure.is_some()).count() {
        0 => Ok(()),
        failed => Err(Error::Sweep { failed, total: runs.len() }),
    }
}
