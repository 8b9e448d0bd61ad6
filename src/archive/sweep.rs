//! The runs of a sweep.

use std::io::Write;
use std::path::PathBuf;

use rayon::prelude::*;
use toml::{Table, Value};

use super::folder::{Entry, Folder};
use super::saved_summary;
use crate::config::{Config, Override};
use crate::device::DeviceChoice;
use crate::error::{Error, Result};
use crate::journal::Schedule;
use crate::network::Compute;
use crate::plan::DEFAULT_SEED;
use crate::report::table::{self, Run};
use crate::report::{page, pictures};
use crate::run::{Experiment, Summary};
use crate::solve::Observer;

/// Of the manifest. Each run has its own.
const FORMAT: u32 = 1;
const MAX_RUNS: usize = 10_000;
/// What a sweep's folder was started with.
pub const MANIFEST: &str = "sweep.toml";
/// Bytes that the runs at work together may hold.
const MEMORY: f64 = 4e9;
/// One keeps it busy while the other is scored, or in a stage on the CPU.
const RUNS_ON_A_CARD: usize = 2;

pub struct Sweep {
    /// The seeds of each variant follow one another.
    pub members: Vec<Member>,
    seeds: usize,
    manifest: Table,
}

pub struct Member {
    /// Of its folder.
    pub name: String,
    pub experiment: Experiment,
    /// The varied keys and their values here.
    varied: Vec<Override>,
}

impl Sweep {
    /// Every config under every combination of the `varied` values, each with `seeds` seeds counting up from its own.
    pub fn prepare(configs: &[Config], varied: &[Vec<Override>], seeds: usize, device: DeviceChoice) -> Result<Self> {
        let count = varied.iter().map(Vec::len).chain([configs.len(), seeds]).fold(1, usize::saturating_mul);
        if count > MAX_RUNS {
            return Err(Error::input("sweep", format!("more than {MAX_RUNS} runs; use fewer values or seeds")));
        }
        let combinations = varied.iter().fold(vec![Vec::new()], |so_far: Vec<Vec<Override>>, values| {
            so_far
                .iter()
                .flat_map(|chosen| values.iter().map(|value| [&chosen[..], std::slice::from_ref(value)].concat()))
                .collect()
        });
        let member = |index: usize| {
            let (variant, width) = (index / seeds, count.to_string().len());
            let varied = combinations[variant % combinations.len()].clone();
            let config = configs[variant / combinations.len()].with(&varied)?;
            let seed = Override::new("seed", config.settings.seed.unwrap_or(DEFAULT_SEED) + (index % seeds) as u64);
            let experiment = Experiment::prepare(config.with(&[seed])?, device)?;
            Ok(Member { name: format!("{:0width$}-{}", index + 1, config.name), experiment, varied })
        };
        let members: Vec<Result<Member>> = (0..count).into_par_iter().map(member).collect();
        let list = |values: &Vec<Override>| Value::from(values.iter().map(Override::to_string).collect::<Vec<_>>());
        let manifest = [
            ("format", FORMAT.into()),
            ("seeds", (seeds as i64).into()),
            ("vary", Value::Array(varied.iter().map(list).collect())),
            ("name", Value::Array(configs.iter().map(|config| config.name.clone().into()).collect())),
            ("config", Value::Array(configs.iter().map(|config| config.self_contained().0.into()).collect())),
        ];
        let manifest = manifest.into_iter().map(|(key, value)| (key.to_owned(), value)).collect();
        Ok(Self { members: members.into_iter().collect::<Result<_>>()?, seeds, manifest })
    }

    /// Refuses a folder that another sweep began.
    pub fn enter(&self, folder: &Folder) -> Result<()> {
        folder.in_turn(|| folder.record(MANIFEST, &self.manifest))
    }

    /// Those that its runs on a GPU may share.
    pub fn cards(&self, device: DeviceChoice) -> Vec<Compute> {
        let on_gpu = self.members.iter().map(|member| &member.experiment.compute).find(|compute| compute.is_gpu());
        on_gpu.map_or(Vec::new(), |compute| compute.twins(device))
    }

    /// How many runs to keep at work together. A thread for each wastes none on waiting, if their memory allows it.
    /// Each of the `cards` gets a run in any case.
    pub fn jobs(&self, threads: usize, cards: usize) -> usize {
        let room = |Member { experiment: Experiment { compute, approach, problem, .. }, .. }: &Member| {
            let room = (MEMORY / approach.greatest_cost(problem, compute.is_gpu()).bytes) as usize;
            if compute.is_gpu() { room.min(RUNS_ON_A_CARD * cards) } else { room }
        };
        self.members.iter().map(room).fold(threads, usize::min).max(cards).max(1)
    }

    /// Writes the tables and the page, if every run has ended.
    pub fn merge(&self, folder: &Folder) -> Result<bool> {
        let rows: Vec<Option<Run>> = self.members.iter().map(|member| member.row(folder)).collect::<Result<_>>()?;
        let Some(runs) = rows.into_iter().collect::<Option<Vec<Run>>>() else { return Ok(false) };
        let variants: Vec<&[Run]> = runs.chunks(self.seeds).collect();
        let (spreads, picture): (Vec<_>, _) =
            (variants.iter().map(|runs| table::Spread::new(runs)).collect(), pictures::of_sweep(&variants));
        folder.in_turn(|| {
            folder.write("sweep.csv", |file| table::write_csv(file, &runs))?;
            folder.write("summary.csv", |file| table::write_csv(file, &spreads))?;
            folder.write(&picture.name, |file| file.write_all(&picture.png))?;
            folder.write(page::FILE, |file| file.write_all(page::of_sweep(&runs, &spreads, &picture).as_bytes()))
        })?;
        Ok(true)
    }
}

impl Member {
    /// A run on the CPU stays there.
    pub fn move_to(&mut self, card: &Compute) {
        let compute = &mut self.experiment.compute;
        if compute.is_gpu() {
            *compute = Compute { reason: compute.reason.take(), ..card.clone() };
        }
    }

    /// Holds the reason why the run failed.
    fn failure(&self, sweep: &Folder) -> PathBuf {
        sweep.path.join(format!("{}.failed", self.name))
    }

    /// Runs it, or what is left of it. The inner error is why it failed, now or before.
    pub fn run(&self, sweep: &Folder, schedule: &Schedule, observer: Observer) -> Result<Result<Summary, String>> {
        if let Ok(reason) = std::fs::read_to_string(self.failure(sweep)) {
            return Ok(Err(reason));
        }
        let folder = Folder::claim(Some(&sweep.path.join(&self.name)), &self.name, Entry::RUN)?;
        match self.experiment.run_in(&folder, schedule, observer) {
            Err(Error::Abandoned(cause)) => {
                crate::files::write_whole(&self.failure(sweep), |file| write!(file, "{cause}"))
                    .map(|()| Err(cause.to_string()))
            }
            summary => summary.map(Ok),
        }
    }

    /// Its row of the table, if it has ended.
    pub fn row(&self, sweep: &Folder) -> Result<Option<Run>> {
        let (summary, failure) =
            (saved_summary(&sweep.path.join(&self.name))?, std::fs::read_to_string(self.failure(sweep)).ok());
        Ok(summary.as_ref().map(Ok).or(failure.map(Err)).map(|result| Run::new(&self.experiment, &self.varied, result)))
    }
}

/// What to vary for the four combinations of constraints, in the order soft–soft, hard–soft, soft–hard, hard–hard.
pub fn constraint_combinations() -> Vec<Vec<Override>> {
    ["constraints.boundary", "constraints.initial"].map(|key| Override::new(key, "soft,hard").alternatives()).into()
}
