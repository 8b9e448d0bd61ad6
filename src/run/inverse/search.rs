//! The search as a whole: a coarse descent from the guess, others from better starts if it slipped a cycle,
//! and a last one with a network that is accurate beside the noise.

use rand::RngExt;

use super::Study;
use super::descent::{Descent, Fit};
use super::forward::{Grade, Solver};
use crate::config::{Config, Constant};
use crate::error::Result;
use crate::journal::Journal;
use crate::method::{DEFAULT_SEED, Level};
use crate::problem::Term;
use crate::run::{Event, Observer};
use crate::sampling::{Stream, random, sobol};
use crate::simd::{difference, dot};

/// The coarse descents start from a smaller network than a final answer would, and may have this error.
const LEAN: Level = Level { bandwidth: -1.0, richness: -1.0 };
const ROUGH: f64 = 5e-2;
const MAX_STEPS: usize = 25;
const MAX_PASSES: usize = 4;
/// Each scan goes on to this many starts in all, for each constant.
const SCANS: [usize; 4] = [16, 32, 64, 128];
/// Without bounds, starts lie within this factor of the guess.
const REACH: f64 = 2.0;

struct Search<'a> {
    solver: Solver<'a>,
    observer: Observer<'a>,
    journal: &'a mut Journal,
}

impl Study {
    /// Refuses a problem that is too large to search.
    pub fn check(&self, config: &Config) -> Result<()> {
        Solver::new(config, self).plan(&self.guess(config), Level::default(), &[1.0]).map(drop)
    }

    pub fn search(&self, config: &Config, observer: Observer, journal: &mut Journal) -> Result<Fit> {
        let (constants, guess) = (&config.unknowns.constants, self.guess(config));
        let mut search = Search { solver: Solver::new(config, self), observer, journal };
        // An unknown drive would fill with whatever too small a network cannot see, and no field is nothing to grade by.
        let is_graded = self.maps.iter().all(|map| map.term == Term::Pde);
        let graded = is_graded
            .then(|| search.journal.step(|_| search.solver.grade(&guess, LEAN, ROUGH, search.observer)))
            .transpose()?;
        let coarse = graded.filter(|grade| grade.error > 0.0).unwrap_or(Grade {
            level: Level::default(),
            error: ROUGH,
            affordable: 0.0,
        });
        let mut best = search.descend(Fit::starting_at(guess.clone(), constants), coarse, false)?;

        let mut scanned = 0;
        for count in SCANS.map(|count| (count * constants.len()).min(SCANS[0].max(2 * coarse.affordable as usize))) {
            if best.explains || count == scanned {
                break;
            }
            // What has no range to scan stays as the best fit has it, and the maps start afresh.
            let base = [&best.estimate[..constants.len()], &guess[constants.len()..]].concat();
            let start = search.journal.step(|_| Ok(scan(&search.solver, coarse, &base, scanned..count)))?;
            let found =
                start.map(|start| search.descend(Fit::starting_at(start, constants), coarse, false)).transpose()?;
            // A good fit that is found twice is the best there is.
            let is_repeat = found
                .as_ref()
                .is_some_and(|found| best.misfit < 0.5 && (found.misfit / best.misfit - 1.0).abs() < 0.01);
            if is_repeat {
                break;
            }
            (best, scanned) = (found.filter(|found| found.misfit < best.misfit).unwrap_or(best), count);
        }

        // For a constant, the network's error adds up over the measurements, where noise averages out.
        let share = if constants.is_empty() { 0.3 } else { (self.fitted.values.len() as f64).sqrt().recip() };
        // The misfit may be the network's own, so a better network can call for a better one still.
        let mut level = coarse.level;
        for pass in 0..MAX_PASSES {
            let tolerance = (share * best.misfit).clamp(1e-7, ROUGH);
            let fine =
                search.journal.step(|_| search.solver.grade(&best.estimate, level, tolerance, search.observer))?;
            if fine.level == level && best.settled && (pass > 0 || constants.is_empty()) {
                break;
            }
            let before = best.misfit;
            (best, level) = (search.descend(best, fine, true)?, fine.level);
            if best.misfit > 0.5 * before {
                break;
            }
        }
        Ok(best)
    }
}

impl Search<'_> {
    fn descend(&mut self, mut fit: Fit, grade: Grade, is_final: bool) -> Result<Fit> {
        let mut descent = Descent { solver: &self.solver, grade, is_final, solved: None };
        for _ in 0..MAX_STEPS {
            fit = self.journal.step(|_| descent.step(fit))?;
            let constants = self.solver.config.unknowns.constants.iter().zip(&fit.estimate);
            let constants = constants.map(|(constant, value)| (&*constant.name, *value)).collect();
            (self.observer)(Event::Search { constants, misfit: fit.misfit });
            if fit.settled {
                break;
            }
        }
        Ok(fit)
    }
}

/// Of some evenly spread starts, the one whose field is most like the measurements in shape, whatever its size and sign.
fn scan(solver: &Solver, grade: Grade, base: &[f64], starts: std::ops::Range<usize>) -> Option<Vec<f64>> {
    let (constants, measured) = (&solver.config.unknowns.constants, &solver.study.fitted.values);
    let mut shifts = random(solver.config.settings.seed.unwrap_or(DEFAULT_SEED), Stream::Scan);
    let column = |index: usize| sobol(index % 8, shifts.random()).take(starts.end).collect::<Vec<f64>>();
    let fractions: Vec<Vec<f64>> = (0..constants.len()).map(column).collect();
    let likeness = |start: usize| {
        let mut estimate = base.to_vec();
        for ((value, constant), fractions) in estimate.iter_mut().zip(constants).zip(&fractions) {
            *value = within_range(constant, fractions[start]).unwrap_or(*value);
        }
        let field = difference(measured, &solver.solve(&estimate, grade).ok()?.residuals);
        Some((dot(&field, measured).abs() / dot(&field, &field).sqrt(), estimate))
            .filter(|(cosine, _)| cosine.is_finite())
    };
    starts.filter_map(likeness).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, estimate)| estimate)
}

fn within_range(&Constant { guess, bounds: [low, high], .. }: &Constant, fraction: f64) -> Option<f64> {
    let ends = [guess / REACH, guess * REACH];
    let low = if low.is_finite() { low } else { ends[0].min(ends[1]) };
    let high = if high.is_finite() { high } else { ends[0].max(ends[1]) };
    (low < high)
        .then(|| if low * high > 0.0 { low * (high / low).powf(fraction) } else { low + fraction * (high - low) })
}
