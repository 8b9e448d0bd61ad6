//! The automatic method: train, check on fresh points, and grow the network while that helps.

use super::Event;
use super::train::{Trained, Trainer};
use crate::config::Settings;
use crate::error::Result;
use crate::method::Method;
use crate::norms::rms;
use crate::optimize::Stop;
use crate::problem::Problem;

/// A round helps if it leaves less than this share of the best residual so far.
const PROGRESS: f64 = 0.7;
/// Rounds without progress after which a small residual counts as stalled. A large one never does:
/// the data may hold a frequency that only a later round reaches.
const PATIENCE: usize = 2;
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
        let (mut best, mut spent, mut idle_rounds) = (None::<Trained>, 0.0, 0);
        let mut widening = true;
        let (mut steps, mut seconds) = (0, 0.0);
        loop {
            spent += method.work(problem);
            let level = method.growth.unwrap_or(growth).level;
            let observer = &mut |event: Event| {
                if matches!(event, Event::Stage { window: (0, _), .. }) {
                    (self.observer)(event);
                }
            };
            let trained =
                Trainer { observer, journal: self.journal, factored: self.factored, ..*self }.train(problem, method)?;
            (self.observer)(Event::Round { method: &trained.method, residual: trained.fresh_residual });
            trained.stages.iter().for_each(|stage| (steps, seconds) = (steps + stage.steps, seconds + stage.seconds));
            let helped = best.as_ref().is_none_or(|best| trained.fresh_residual < PROGRESS * best.fresh_residual);
            idle_rounds = if helped { 0 } else { idle_rounds + 1 };
            let mut leader = best.filter(|best| best.fresh_residual <= trained.fresh_residual).unwrap_or(trained);

            // Keep to the way of growing that helped, and change it otherwise.
            widening ^= !helped;
            let misfit = rms(&leader.model.misfits(&problem.measurements)) / problem.frame.amplitude;
            let [ample, enough] = SHARES_OF_MISFIT.map(|share| share * misfit.min(MISFIT));
            let is_ample = leader.fresh_residual < AMPLE.max(ample);
            let budget = growth.budget * if is_ample { THRIFT } else { 1.0 };
            let stop = match Method::grown(settings, problem, level, widening, budget - spent) {
                _ if leader.fresh_residual <= growth.tolerance.max(enough) => Stop::Tolerance,
                _ if idle_rounds >= PATIENCE && is_ample => Stop::Stalled,
                None => Stop::Budget,
                Some(next) => {
                    (method, best) = (next, Some(leader));
                    continue;
                }
            };
            if let Some(last) = leader.stages.last_mut() {
                (last.steps, last.seconds, last.stop) = (steps, seconds, stop);
            }
            return Ok(leader);
        }
    }
}
