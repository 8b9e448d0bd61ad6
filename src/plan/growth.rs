//! The sizes that the automatic method tries, and what it can afford.

use serde::{Deserialize, Serialize};

use super::stage::positive;
use super::{Cost, Method, refusals, sizing};
use crate::config::Settings;
use crate::config::schema::{self, Enforcement};
use crate::error::{Error, Result};
use crate::problem::Problem;

/// Each step of a level has about this many times the features of the one before.
pub(super) const GROWTH: f64 = 1.6;
/// The least bandwidth that is worth a try, as a multiple of the main frequency.
const NARROWEST: f64 = 1.3;
const GIB: f64 = (1u64 << 30) as f64;
/// Bytes for the matrix of one round, at an effort of 1 and at most.
const USUAL_MEMORY: f64 = 3.0 * GIB;
const MOST_MEMORY: f64 = 7.8 * GIB;

/// How often the network has grown in each of its two ways.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Level {
    /// Higher frequencies, for finer detail.
    pub bandwidth: f64,
    /// More features for the same frequencies, for more digits.
    pub richness: f64,
}

#[derive(Clone, Copy)]
pub struct Growth {
    pub level: Level,
    pub tolerance: f64,
    /// Floating-point operations for all rounds together.
    pub budget: f64,
    /// Bytes for the matrix of one round.
    memory: f64,
}

impl Growth {
    pub(super) fn new(typed: &schema::Auto, problem: &Problem, level: Level) -> Result<Self> {
        let cycles: f64 = problem.axes().into_iter().map(|axis| problem.cycles(axis)).sum();
        let effort = positive("auto.effort", typed.effort.unwrap_or(1.0))?;
        Ok(Self {
            level,
            tolerance: positive("auto.tolerance", typed.tolerance.unwrap_or(1e-12))?,
            budget: effort
                * if problem.dimensions == 1 {
                    6e11 * (1.0 + cycles / 5.0).sqrt()
                } else {
                    3e12 * (1.0 + cycles / 5.0)
                },
            memory: (effort * USUAL_MEMORY).clamp(USUAL_MEMORY, MOST_MEMORY),
        })
    }
}

impl Method {
    /// The method that a run starts with. If its size is ours to choose, the bandwidth comes down until it is affordable.
    pub fn plan(settings: &Settings, problem: &Problem, mut level: Level) -> Result<Self> {
        refusals::check(settings, problem)?;
        // Points that the user counts are the user's to cut.
        let is_ours = [settings.sampling.interior, settings.sampling.boundary, settings.sampling.initial] == [None; 3];
        loop {
            let method = Self::resolve(settings, problem, level)?;
            let Some(growth) = method.growth.filter(|growth| is_ours && !method.fits(problem, growth.budget)) else {
                return method.check_limits(problem).map(|()| method);
            };
            level.bandwidth -= 0.25;
            if sizing::bandwidth(problem, level) < NARROWEST * problem.spectrum.main {
                return Err(method.too_large(problem, &growth, settings.auto.effort.unwrap_or(1.0)));
            }
        }
    }

    /// The next method to try within `operations`: one step wider in bandwidth, or else richer.
    /// If that would be the last step that can be afforded, it is as long as can be.
    pub fn grown(settings: &Settings, problem: &Problem, level: Level, wider: bool, operations: f64) -> Option<Self> {
        let after = |steps: f64, operations: f64| {
            let level = if wider {
                Level { bandwidth: level.bandwidth + steps, ..level }
            } else {
                Level { richness: level.richness + steps, ..level }
            };
            Self::resolve(settings, problem, level)
                .ok()
                .filter(|method| method.fits(problem, operations) && method.check_limits(problem).is_ok())
        };
        let leaves_room = |next: &Self| after(2.0, operations - next.work(problem)).is_some();
        after(1.0, operations)
            .filter(leaves_room)
            .or_else(|| [2.0, 1.75, 1.5, 1.25, 1.0, 0.75, 0.5].into_iter().find_map(|steps| after(steps, operations)))
    }

    fn fits(&self, problem: &Problem, operations: f64) -> bool {
        self.growth.is_some_and(|growth| self.peak_memory(problem) <= growth.memory) && self.work(problem) <= operations
    }

    fn peak_memory(&self, problem: &Problem) -> f64 {
        self.stages.iter().map(|stage| self.optimizer_bytes(problem, stage)).fold(0.0, f64::max)
    }

    /// Of all the stages, before any growth.
    pub fn first_cost(&self, problem: &Problem, on_gpu: bool) -> Cost {
        let costs = self.stages.iter().map(|stage| self.cost(problem, stage, on_gpu));
        costs.reduce(Cost::then).expect("a method has a stage")
    }

    /// About the most that training can take, with any growth.
    pub fn greatest_cost(&self, problem: &Problem, on_gpu: bool) -> Cost {
        let first = self.first_cost(problem, on_gpu);
        let Some(growth) = self.growth else { return first };
        // With 2n rows for n features, a factorisation holds 3n² numbers and takes 4n³ operations.
        let matrix = growth.memory.min(24.0 * (growth.budget / 4.0).powf(2.0 / 3.0));
        Cost { operations: first.operations.max(growth.budget), bytes: first.bytes.max(matrix) }
    }

    /// Floating-point operations of one round, or what else takes as long.
    pub fn work(&self, problem: &Problem) -> f64 {
        let (rows, features, windows) =
            (self.rows(problem), self.architecture(problem).features as f64, self.network.windows as f64);
        // Later windows reuse the factorisation, unless a hard start sets the first apart or the points move.
        let solves = self.stages.iter().map(|stage| stage.steps() as f64).sum::<f64>();
        let jumps = problem.source_jumps.len() as f64;
        let factorizations = match self.constraints.initial {
            _ if self.sampling.adaptive => solves * windows,
            Enforcement::Hard => windows.min(2.0) + jumps,
            Enforcement::Soft => 1.0 + jumps,
        };
        // Each window evaluates the features where it joins the one before, and at its fresh points.
        let evaluated = rows * factorizations + windows * (2.0 * self.sampling.initial as f64 + rows / 8.0);
        features
            * (rows * (2.0 * features * factorizations + 100.0 * windows)
                + 2.0 * features * self.data_rows(problem) * windows
                + 150.0 * evaluated * self.azimuths(problem) as f64)
    }

    fn too_large(&self, problem: &Problem, growth: &Growth, effort: f64) -> Error {
        let (memory, work) = (self.peak_memory(problem), self.work(problem));
        // The features go as the volume, the memory as their square and the work as their cube.
        let shrink =
            (growth.memory / memory).sqrt().min((growth.budget / work).cbrt()).powf(1.0 / problem.dimensions as f64);
        let sides = |scale: f64| {
            (0..problem.dimensions)
                .map(|axis| format!("{:.1}", scale * problem.cycles(axis)))
                .collect::<Vec<_>>()
                .join(" × ")
        };
        let needed =
            (effort * work / growth.budget).max(if memory > growth.memory { memory / USUAL_MEMORY } else { 0.0 });
        let otherwise = if memory < MOST_MEMORY {
            format!("set [auto] effort = {:.1}", needed + 0.05)
        } else {
            "use `pinnwave fdm`".to_owned()
        };
        let needs = Cost { operations: work, bytes: memory };
        let allowed = Cost { operations: growth.budget, bytes: growth.memory };
        let remedy = format!(
            "about {} would fit. Shrink the domain or the time span, lower the frequencies, or {otherwise}",
            sides(0.85 * shrink)
        );
        Error::setting(
            "domain",
            format!(
                "too large for the automatic method, which needs at least {needs}, and is allowed {allowed}. It spans {} wavelengths; {remedy}",
                sides(1.0)
            ),
        )
    }
}
