//! The search as a whole: a scan for the minima of the misfit with a coarse network, and a last descent from the best
//! and from its rivals with a network that is accurate beside the noise.

use super::Study;
use super::descent::{Descent, Fit};
use super::forward::{Grade, Solver};
use super::scan::Coverage;
use crate::config::Config;
use crate::error::Result;
use crate::journal::Journal;
use crate::plan::Level;
use crate::problem::Term;
use crate::solve::{Event, Observer};

/// The coarse descents start from a smaller network than a final answer would, and may have this error.
const LEAN: Level = Level { bandwidth: -1.0, richness: -1.0 };
const ROUGH: f64 = 5e-2;
const MAX_STEPS: usize = 25;
const MAX_PASSES: usize = 4;
/// A minimum is a rival unless the best is a thousand times as likely: 2 ln 1000. Whatever their distance, noise puts
/// a wrong minimum that far ahead of the right one once in 10,000 times at most.
const RIVAL: f64 = 13.8;
/// Coarse fits are not quite at their minima, so they stay in the running up to this.
pub const CONTENDER: f64 = 2.0 * RIVAL;
/// The most minima beside the best that get a last descent.
const MAX_RIVALS: usize = 3;

pub struct Found {
    pub best: Fit,
    /// Other minima that fit about as well.
    pub rivals: Vec<Fit>,
    pub coverage: Coverage,
}

pub struct Search<'a> {
    pub solver: Solver<'a>,
    observer: Observer<'a>,
    pub journal: &'a mut Journal,
}

impl Study {
    /// Refuses a problem that is too large to search.
    pub fn check(&self, config: &Config) -> Result<()> {
        Solver::new(config, self).plan(&self.guess(config), Level::default(), &[1.0]).map(drop)
    }

    pub fn search(&self, config: &Config, observer: Observer, journal: &mut Journal) -> Result<Found> {
        let guess = self.guess(config);
        let mut search = Search { solver: Solver::new(config, self), observer, journal };
        // An unknown drive would fill with whatever too small a network cannot see, and no field is nothing to grade by.
        let is_graded = self.maps.iter().all(|map| map.term == Term::Pde);
        let graded = is_graded.then(|| search.grade(&guess, LEAN, ROUGH)).transpose()?;
        let ungraded = Grade { level: Level::default(), error: ROUGH, affordable: 0.0, misfit: 1.0 };
        let mut grade = graded.filter(|grade| grade.error > 0.0).unwrap_or(ungraded);
        let (mut minima, coverage) = search.scan(guess, &mut grade)?;

        let mut fits = vec![search.refine(minima.remove(0), &mut grade)?];
        let bar = fits[0].misfit_at(CONTENDER);
        for minimum in minima {
            let is_new = |fit: &Fit, fits: &[Fit]| fits.iter().all(|known| known.is_apart_from(fit));
            if fits.len() <= MAX_RIVALS && minimum.hope <= bar.hypot(minimum.error) && is_new(&minimum, &fits) {
                let fit = search.descend(minimum, grade, true, bar)?;
                fits.extend(Some(fit).filter(|fit| fit.misfit <= bar && is_new(fit, &fits)));
            }
        }
        fits.sort_by(|a, b| a.misfit.total_cmp(&b.misfit));
        let best = fits.remove(0);
        fits.retain(|fit| fit.misfit <= best.misfit_at(RIVAL));
        Ok(Found { best, rivals: fits, coverage })
    }
}

impl Search<'_> {
    pub fn grade(&mut self, estimate: &[f64], level: Level, tolerance: f64) -> Result<Grade> {
        self.journal.step(|_| self.solver.grade(estimate, level, tolerance, self.observer))
    }

    /// The network's error that is small beside a `misfit`. For a constant, that error adds up over the measurements,
    /// where noise averages out.
    pub fn tolerance(&self, misfit: f64) -> f64 {
        let study = self.solver.study;
        let share = if study.bounds.is_empty() { 0.3 } else { (study.all.values.len() as f64).sqrt().recip() };
        (share * misfit).clamp(1e-7, ROUGH)
    }

    /// The last descent. The misfit may be the network's own, so a better network can call for a better one still.
    fn refine(&mut self, mut fit: Fit, grade: &mut Grade) -> Result<Fit> {
        for pass in 0..MAX_PASSES {
            let fine = self.grade(&fit.estimate, grade.level, self.tolerance(fit.misfit))?;
            if fine.level == grade.level && fit.settled && (pass > 0 || self.solver.study.bounds.is_empty()) {
                break;
            }
            let before = fit.misfit;
            *grade = fine;
            fit = self.descend(fit, fine, true, f64::INFINITY)?;
            if fit.misfit > 0.5 * before {
                break;
            }
        }
        Ok(fit)
    }

    /// Steps down to the nearest minimum, unless there is no hope of a misfit below `bar`.
    pub fn descend(&mut self, mut fit: Fit, grade: Grade, is_final: bool, bar: f64) -> Result<Fit> {
        let mut descent = Descent { solver: &self.solver, grade, is_final, bar, solved: None };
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
