//! The automatic method: train, check on fresh points, and grow the network while that helps.

use super::Event;
use super::train::{Trained, Trainer};
use crate::config::Settings;
use crate::error::{Error, Result};
use crate::norms::rms;
use crate::plan::Method;
use crate::problem::Problem;
use crate::solve::optimize::Stop;

/// A round helps if it leaves less than this share of the best residual so far.
const PROGRESS: f64 = 0.7;
/// Rounds without progress after which a small residual counts as stalled. A large one never does:
/// the data may hold a frequency that only a later round reaches.
const PATIENCE: usize = 2;
/// A round does harm if it leaves this many times the best residual, and more than 1, about what a field of zero leaves.
/// A problem with a condition missing has many solutions, and a larger network finds wilder ones.
const HARM: f64 = 100.0;
/// Below this residual few users want more digits, so only `THRIFT` of the budget is spent on them.
const AMPLE: f64 = 1e-5;
const THRIFT: f64 = 0.15;
/// With measurements, these shares of their misfit are ample and enough; a misfit counts up to `MISFIT`.
const SHARES_OF_MISFIT: [f64; 2] = [0.2, 0.005];
const MISFIT: f64 = 0.03;

impl Trainer<'_> {
    /// The best round. Its last stage carries the steps and seconds of them all, and the reason for stopping.
    pub fn train_and_grow(&mut self, settings: &Settings, problem: &Problem, mut method: Method) -> Result<Trained> {
        let Some(growth) = method.growth else { return self.train(problem, method) };
        let mut best = None::<Trained>;
        let mut spent = 0.0;
        let mut idle_rounds = 0;
        let mut harmful_rounds = 0;
        let mut widening = true;
        let mut steps = 0;
        let mut seconds = 0.0;
        let (mut leader, stop) = loop {
            spent += method.work(problem);
            let level = method.growth.unwrap_or(growth).level;
            let observer = &mut |event: Event| {
                if matches!(event, Event::Stage { .. }) {
                    (self.observer)(event);
                }
            };
            let mut trainer = Trainer { observer, journal: self.journal, factored: self.factored, ..*self };
            let trained = match trainer.train_round(problem, method, best.is_none()) {
                Err(Error::Diverged { .. }) if let Some(leader) = best.take() => break (leader, Stop::Worsened),
                trained => trained?,
            };
            let residual = trained.fresh_residual;
            (self.observer)(Event::Round { method: &trained.method, residual });
            steps += trained.stages.iter().map(|stage| stage.steps).sum::<usize>();
            seconds += trained.stages.iter().map(|stage| stage.seconds).sum::<f64>();
            let least = best.as_ref().map_or(f64::INFINITY, |best| best.fresh_residual);
            let helped = residual < PROGRESS * least;
            idle_rounds = if helped { 0 } else { idle_rounds + 1 };
            harmful_rounds = if residual > (HARM * least).max(1.0) { harmful_rounds + 1 } else { 0 };
            let leader = best.filter(|_| least <= residual).unwrap_or(trained);
            self.journal.keep(|| leader.draft(problem))?;

            // Keep to the way of growing that helped, and change it otherwise.
            widening ^= !helped;
            let misfit = rms(&leader.model.misfits(&problem.measurements)) / problem.frame.amplitude;
            let [ample, enough] = SHARES_OF_MISFIT.map(|share| share * misfit.min(MISFIT));
            let is_ample = leader.fresh_residual < AMPLE.max(ample);
            let budget = growth.budget * if is_ample { THRIFT } else { 1.0 };
            match Method::grown(settings, problem, level, widening, budget - spent) {
                _ if leader.fresh_residual <= growth.tolerance.max(enough) => break (leader, Stop::Tolerance),
                _ if idle_rounds >= PATIENCE && is_ample => break (leader, Stop::Stalled),
                _ if harmful_rounds >= PATIENCE => break (leader, Stop::Worsened),
                None => break (leader, Stop::Budget),
                Some(next) => method = next,
            }
            best = Some(leader);
            // Another network needs another factorisation.
            *self.factored = None;
        };
        if let Some(last) = leader.stages.last_mut() {
            last.steps = steps;
            last.seconds = seconds;
            last.stop = stop;
        }
        Ok(leader)
    }
}
