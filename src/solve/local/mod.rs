//! Trains local networks: each frequency by one sparse least-squares solve, on boxes that are refined until the
//! estimate of the error meets the tolerance.

mod estimate;
mod fit;
mod harmonic;
mod marking;
mod onset;
mod pulse;
mod refine;
mod survey;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::f64::consts::FRAC_2_PI;
use std::time::Instant;

use super::optimize::Stop;
use super::{Event, Field, HistoryRow, Model, Observer, StageSummary};
use crate::assemble::local::Setting;
use crate::basis::local::{Onset, Sum};
use crate::config::schema::Optimizer;
use crate::error::Result;
use crate::formula::Point;
use crate::journal::{Draft, Journal};
use crate::plan::Cost;
use crate::plan::local::{Frequencies, LocalMethod, Resolution};
use crate::problem::Problem;
use refine::{Aim, Refined};

/// Points at which the size of a field is taken.
const SURVEY: usize = 2048;

pub struct LocalTrainer<'a> {
    setting: Setting<'a>,
    method: LocalMethod,
    survey: Vec<Point>,
    /// What is left to spend.
    budget: Cost,
    observer: Observer<'a>,
    journal: &'a mut Journal,
    history: Vec<HistoryRow>,
    operations: f64,
    /// Why refinement ended, where it ended worst.
    stop: Stop,
}

pub struct LocallyTrained {
    pub model: Model,
    pub stage: StageSummary,
    pub history: Vec<HistoryRow>,
    /// The relative L2 error, from the residuals and the spectrum alone.
    pub estimated_error: f64,
    /// The root mean square of the scaled residuals, relative to the field.
    pub residual: f64,
    /// The mean size of the equation's residual, dimensionless.
    pub mean_residual: f64,
    pub operations: f64,
}

/// A field with the figures of `LocallyTrained`.
struct Summed {
    sum: Sum,
    estimated_error: f64,
    residual: f64,
    mean_residual: f64,
}

impl<'a> LocalTrainer<'a> {
    pub fn new(problem: &'a Problem, method: LocalMethod, observer: Observer<'a>, journal: &'a mut Journal) -> Self {
        let problem = problem.stated();
        Self {
            setting: Setting::new(problem),
            method,
            survey: problem.view_points(SURVEY),
            budget: method.budget(problem),
            observer,
            journal,
            history: Vec::new(),
            operations: 0.0,
            stop: Stop::Tolerance,
        }
    }

    pub fn train(mut self) -> Result<LocallyTrained> {
        let started = Instant::now();
        let problem = self.setting.problem;
        self.tell(&format!("local networks: need about {} of memory", self.method.cost(problem)));
        let resolution = self.method.resolution(problem, self.method.accuracy(problem));
        let Summed { sum, estimated_error, residual, mean_residual } = match problem.frame.steady_frequency() {
            Some(frequency) => self.steady(frequency, resolution)?,
            None => self.pulse(resolution)?,
        };
        let stage = StageSummary {
            optimizer: Optimizer::LeastSquares,
            steps: self.history.len(),
            seconds: started.elapsed().as_secs_f64(),
            stop: if estimated_error <= self.method.tolerance { Stop::Tolerance } else { self.stop.or(Stop::Stalled) },
            loss: residual.powi(2),
        };
        let model = Model::of(problem, Field::Local(sum));
        let Self { history, operations, .. } = self;
        Ok(LocallyTrained { model, stage, history, estimated_error, residual, mean_residual, operations })
    }

    fn steady(&mut self, frequency: f64, resolution: Resolution) -> Result<Summed> {
        let aim = Aim { accuracy: self.method.tolerance, strongest: 0.0, loudness: 1.0, budget: self.budget };
        let Refined { band, errors, sizes, .. } = self.band(Frequencies::steady(frequency), resolution, aim)?;
        Ok(Summed {
            sum: Sum { bands: vec![band], gains: vec![1.0], onset: Onset::default() },
            estimated_error: share(errors[0].total(), sizes[0]),
            residual: share(errors[0].local, sizes[0]),
            // The mean of |cos| is 2/π.
            mean_residual: FRAC_2_PI * errors[0].mean_residual,
        })
    }

    /// One step of the journal.
    fn band(&mut self, frequencies: Frequencies, resolution: Resolution, aim: Aim) -> Result<Refined> {
        let Self { setting, survey, observer, .. } = self;
        let refined = self.journal.step(|_| refine::refine(setting, survey, frequencies, resolution, aim, observer))?;
        self.budget.operations -= refined.operations;
        self.operations += refined.operations;
        self.stop = self.stop.or(refined.stop);
        let window = self.history.last().map_or(0, |row| row.window + 1);
        self.history.extend(refined.residuals.iter().enumerate().map(|(round, residual)| HistoryRow {
            window,
            stage: 0,
            optimizer: Optimizer::LeastSquares,
            step: round + 1,
            terms: BTreeMap::from([("boxes".to_owned(), residual.powi(2))]),
        }));
        Ok(refined)
    }

    fn tell(&mut self, line: &str) {
        (self.observer)(Event::Progress(line));
    }
}

impl LocallyTrained {
    /// What a run leaves if it is stopped while it is scored.
    pub fn draft(&self) -> Draft {
        let (model, history) = (self.model.clone(), self.history.clone());
        Box::new(move |folder| super::write_training(folder, &model, &history))
    }
}

impl Stop {
    /// This reason, or `other` if this one is only that all went well.
    fn or(self, other: Self) -> Self {
        if self == Self::Tolerance { other } else { self }
    }
}

/// `part` over `whole`; 0 if there is no field at all.
fn share(part: f64, whole: f64) -> f64 {
    if part == 0.0 { 0.0 } else { part / whole }
}
