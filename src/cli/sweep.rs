//! `sweep`: its runs, alone or side by side, in this process or in shards.

use std::io::Write;
use std::path::Path;
use std::sync::{Mutex, OnceLock};

use super::arguments::{self, Arguments};
use super::progress::Progress;
use super::stop::watch;
use super::train::announce;
use super::{print, print_json, say, thread_pool};
use crate::archive::folder::{Entry, Folder};
use crate::archive::sweep::{MANIFEST, Member, Sweep, constraint_combinations};
use crate::config::{Config, Override, examples};
use crate::error::{Error, Result};
use crate::journal::Schedule;
use crate::report::slurm;
use crate::report::table::{self, Run, Spread};

pub fn sweep(typed: &arguments::Sweep, arguments: &Arguments) -> Result<()> {
    let (overrides, destination) = (&typed.set.overrides, &typed.destination);
    let configs: Result<Vec<Config>> = match &typed.configs[..] {
        [] => examples::COMBINATIONS.iter().map(|name| examples::load(name, overrides)).collect(),
        paths => paths.iter().map(|path| Config::load(path, overrides)).collect(),
    };
    let configs = configs?;
    let has_steady = configs.iter().any(|config| config.settings.domain.frequency.is_some());
    let varied = match (&typed.configs[..], &typed.vary[..]) {
        // A steady wave has no initial constraints to vary.
        ([_, ..], []) if has_steady => vec![Override::new("constraints.boundary", "soft,hard").alternatives()],
        ([_, ..], []) => constraint_combinations(),
        (_, varied) => varied.iter().map(Override::alternatives).collect(),
    };
    let sweep = Sweep::prepare(&configs, &varied, typed.seeds as usize, arguments.device)?;
    let entry = match typed.shard {
        Some(_) => Entry::Shared(MANIFEST),
        None if destination.resume => Entry::Resume(MANIFEST),
        None => Entry::New,
    };
    let folder = Folder::claim(destination.out.as_deref(), "sweep", entry)?;
    sweep.enter(&folder)?;
    if let Some(shards) = typed.slurm {
        return write_script(typed, arguments, &folder, sweep.members.len().min(shards as usize));
    }

    let is_ours =
        |(index, _): &(usize, &Member)| typed.shard.is_none_or(|(shard, count)| (index + 1) % count == shard % count);
    let ours: Vec<&Member> = sweep.members.iter().enumerate().filter(is_ours).map(|(_, member)| member).collect();
    let jobs = typed.jobs.map_or_else(|| sweep.jobs(rayon::current_num_threads()), usize::from).min(ours.len());
    run_all(&ours, jobs, &folder, &watch(destination, &folder))?;
    let merged = sweep.merge(&folder)?;
    say(format!(
        "Saved to {}{}",
        folder.path.display(),
        if merged { ", with tables and report.html" } else { "; the last shard writes the tables" }
    ));

    let runs: Vec<Run> = ours.iter().filter_map(|member| member.row(&folder).transpose()).collect::<Result<_>>()?;
    let printed = if arguments.json {
        print_json(&runs)
    } else if typed.seeds > 1 && typed.shard.is_none() {
        let spreads: Vec<Spread> = runs.chunks(typed.seeds as usize).map(Spread::new).collect();
        print(table::to_text(&table::of_spreads(&spreads)))
    } else {
        print(table::to_text(&table::of_runs(&runs)))
    };
    let failed = runs.iter().filter(|run| run.failure.is_some()).count();
    let unreliable = runs.iter().filter(|run| run.unreliable).count();
    if failed + unreliable > 0 { Err(Error::Sweep { failed, unreliable, total: runs.len() }) } else { printed }
}

/// A run that fails is recorded, and the others go on. After a folder that cannot be used, no further run starts.
fn run_all(members: &[&Member], jobs: usize, folder: &Folder, schedule: &Schedule) -> Result<()> {
    let queue = Mutex::new(members.iter());
    let first_error = OnceLock::new();
    let next = || queue.lock().ok()?.next().filter(|_| first_error.get().is_none());
    let work = || {
        while let Some(member) = next() {
            let progress = (jobs == 1).then(Progress::new);
            announce(&member.experiment);
            let ended = member.run(folder, schedule, &mut |event| {
                if let Some(progress) = &progress {
                    progress.show(event);
                }
            });
            match ended {
                Ok(Ok(summary)) => say(format!("{}: {}", member.name, summary.verdict.join(" "))),
                Ok(Err(reason)) => say(format!("{} failed: {reason}", member.name)),
                Err(error) => drop(first_error.set(error)),
            }
        }
    };
    if jobs > 1 {
        let threads = rayon::current_num_threads();
        let pool = |job: usize| {
            thread_pool(((threads + job) / jobs).max(1)).build().map_err(|cause| Error::input("--jobs", cause))
        };
        let pools: Vec<_> = (0..jobs).map(pool).collect::<Result<_>>()?;
        std::thread::scope(|scope| pools.iter().for_each(|pool| drop(scope.spawn(|| pool.install(work)))));
    } else {
        work();
    }
    first_error.into_inner().map_or(Ok(()), Err)
}

fn write_script(typed: &arguments::Sweep, arguments: &Arguments, folder: &Folder, shards: usize) -> Result<()> {
    let lost = |cause| Error::input("--slurm", format!("cannot tell where pinnwave runs: {cause}"));
    let (binary, start) = (std::env::current_exe().map_err(lost)?, std::env::current_dir().map_err(lost)?);
    // With `./` before it, a path cannot be taken for an option.
    let mut command = vec![binary.display().to_string(), "sweep".into()];
    command.extend(typed.configs.iter().map(|path| Path::new(".").join(path).display().to_string()));
    command.extend(typed.vary.iter().map(|varied| format!("--vary={varied}")));
    command.extend(typed.set.overrides.iter().map(|change| format!("--set={change}")));
    command.extend(typed.jobs.map(|jobs| format!("--jobs={jobs}")));
    let threads = arguments.threads.unwrap_or(1);
    command.extend([
        format!("--seeds={}", typed.seeds),
        format!("--device={:?}", arguments.device).to_lowercase(),
        format!("--threads={threads}"),
        format!("--checkpoint={}", typed.destination.checkpoint),
        format!("--out={}", folder.path.display()),
    ]);
    let script = slurm::script(&command, &start, &folder.path, shards, threads.into());
    folder.write(slurm::FILE, |file| file.write_all(script.as_bytes()))?;
    say(format!("Wrote a job array of {shards} shards. Submit it with sbatch:"));
    print(folder.path.join(slurm::FILE).display())
}
