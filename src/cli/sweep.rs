//! `sweep`: its runs, alone or side by side, in this process or in shards.

use std::io::Write;
use std::path::Path;
use std::process::Command;
use std::sync::{Mutex, OnceLock};

use super::arguments::{self, Arguments};
use super::progress::Progress;
use super::stop::watch;
use super::train::announce;
use super::{print, print_json, say, thread_pool};
use crate::archive::folder::{Entry, Folder};
use crate::archive::sweep::{MANIFEST, Member, Sweep, constraint_combinations};
use crate::config::{Config, Override, examples};
use crate::device::DeviceChoice;
use crate::error::{Error, Result};
use crate::journal::Schedule;
use crate::network::Compute;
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
    // The node that writes a Slurm script needs no card.
    let device = if typed.slurm.is_some() { DeviceChoice::Cpu } else { arguments.device };
    let mut sweep = Sweep::prepare(&configs, &varied, typed.seeds as usize, device)?;
    if typed.slurm.is_some() {
        check_for_slurm(&sweep, arguments.device)?;
    }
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

    let is_ours = |index: usize| typed.shard.is_none_or(|(shard, count)| (index + 1) % count == shard % count);
    let cards = sweep.cards(device);
    let jobs = typed.jobs.map_or_else(|| sweep.jobs(rayon::current_num_threads(), cards.len()), usize::from);
    let ours = sweep.members.iter_mut().enumerate().filter_map(|(index, member)| is_ours(index).then_some(member));
    run_all(ours.collect(), jobs, &cards, &folder, &watch(destination, &folder))?;
    let merged = sweep.merge(&folder)?;
    say(format!(
        "Saved to {}{}",
        folder.path.display(),
        if merged { ", with tables and report.html" } else { "; the last shard writes the tables" }
    ));

    let ours = sweep.members.iter().enumerate().filter_map(|(index, member)| is_ours(index).then_some(member));
    let runs: Vec<Run> = ours.filter_map(|member| member.row(&folder).transpose()).collect::<Result<_>>()?;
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
/// The jobs take the `cards` in turn.
fn run_all(
    members: Vec<&mut Member>,
    jobs: usize,
    cards: &[Compute],
    folder: &Folder,
    schedule: &Schedule,
) -> Result<()> {
    let jobs = jobs.min(members.len());
    let queue = Mutex::new(members.into_iter());
    let first_error = OnceLock::new();
    let next = || queue.lock().ok()?.next().filter(|_| first_error.get().is_none());
    let work = |job: usize| {
        while let Some(member) = next() {
            if let Some(card) = cards.iter().cycle().nth(job) {
                member.move_to(card);
            }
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
        std::thread::scope(|scope| {
            for (job, pool) in pools.iter().enumerate() {
                scope.spawn(move || pool.install(|| work(job)));
            }
        });
    } else {
        work(0);
    }
    first_error.into_inner().map_or(Ok(()), Err)
}

/// What would fail in every shard.
fn check_for_slurm(sweep: &Sweep, device: DeviceChoice) -> Result<()> {
    if device.number().is_some() {
        let message = "Slurm chooses each shard's card; write --device gpu";
        return Err(Error::input(format!("--device {device}"), message));
    }
    let mut configs = sweep.members.iter().map(|member| &member.experiment.config);
    configs.try_for_each(|config| {
        device.admit(config.settings.precision.unwrap_or_default()).map_err(|error| config.locate(error))
    })
}

fn write_script(typed: &arguments::Sweep, arguments: &Arguments, folder: &Folder, wanted: usize) -> Result<()> {
    let settings = Command::new("scontrol").args(["show", "config"]).output().map(|output| output.stdout);
    let shards = wanted.min(slurm::most_shards(&String::from_utf8_lossy(&settings.unwrap_or_default())));
    if shards < wanted {
        say(format!("note: a job array can have {shards} tasks here, so the runs are shared among that many"));
    }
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
        format!("--device={}", arguments.device),
        format!("--threads={threads}"),
        format!("--checkpoint={}", typed.destination.checkpoint),
        format!("--out={}", folder.path.display()),
    ]);
    let script = slurm::script(&command, &start, &folder.path, shards, threads.into(), arguments.device.is_gpu());
    folder.write(slurm::FILE, |file| file.write_all(script.as_bytes()))?;
    say(format!("Wrote a job array of {shards} shards. Submit it with sbatch:"));
    print(folder.path.join(slurm::FILE).display())
}
