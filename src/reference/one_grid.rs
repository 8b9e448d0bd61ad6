//! A solve on one grid: through the time span, or until a steady wave has settled.

use super::clock::Clock;
use super::crest::Crest;
use super::leapfrog::{self, Leapfrog};
use super::probe::Probes;
use super::stencil::Stencil;
use super::{Reference, Solution, UNRELIABLE, steady};
use crate::error::{Result, require};
use crate::formula::{Point, TIME};
use crate::norms::peak;

/// Cubic interpolation alone is off by about this times (kh)⁴, so no grid gains from a smaller transient.
const INTERPOLATION: f64 = 0.02;
/// The transient may take this share of the tolerance.
const TRANSIENT_SHARE: f64 = 0.25;
/// The least transient that is sought, which is about what a filter's normal equations resolve, and the most.
const TRANSIENTS: [f64; 2] = [1e-8, 0.1 * UNRELIABLE];

impl Reference<'_> {
    /// The first `peaks` points record their peak.
    pub(super) fn solve_on(&self, refinement: f64, points: &[Point], peaks: usize) -> Result<Solution> {
        let other = (refinement != 1.0).then(|| self.stencil(refinement));
        let stencil = other.as_ref().unwrap_or_else(|| self.chosen_stencil());
        self.step_through(stencil, refinement, points, peaks)
    }

    pub(super) fn step_through(
        &self,
        stencil: &Stencil,
        refinement: f64,
        points: &[Point],
        peaks: usize,
    ) -> Result<Solution> {
        let clock = Clock::new(self.problem, self.steps_on(stencil, refinement)?);
        let spacing = |axis: usize| stencil.grid.lines.get(axis).map_or(0.0, |line| line.spacing);
        let mut solution = Solution {
            values: Vec::new(),
            error: f64::INFINITY,
            cells: self.cells(refinement),
            steps: clock.steps,
            stepping_seconds: 0.0,
            unresolved: Vec::new(),
            notes: Vec::new(),
            transient: 0.0,
            misfit: stencil.relaxation.misfit,
            spans: 1.0,
            refinement,
            spacings: [spacing(0), spacing(1), spacing(2), clock.dt],
        };
        if self.problem.frame.is_steady {
            self.settle(stencil, clock, points, peaks, &mut solution);
        } else {
            self.march(stencil, clock, points, peaks, &mut solution);
        }
        let message = "the field overflows or meets a NaN on the reference grid; look for poles in the formulas, and check the signs of any robin face";
        require(solution.values.iter().all(|value| value.is_finite()), "domain", message).map(|()| solution)
    }

    fn march(&self, stencil: &Stencil, clock: Clock, points: &[Point], peaks: usize, solution: &mut Solution) {
        let probes = Probes { grid: &stencil.grid, points, peaks, dt: clock.dt, steps: clock.steps };
        let slabs = leapfrog::slabs(stencil);
        let mut shares = probes.shares(&slabs);
        let mut crests = vec![Crest::default(); peaks];
        let mut leapfrog = Leapfrog::new(stencil, clock, &slabs, &mut shares);
        leapfrog.advance(clock.steps, |done, shares| {
            probes.follow(shares, &mut crests);
            (self.progress)(&solution.cells, done, clock.steps);
        });
        solution.stepping_seconds = leapfrog.seconds;
        drop(leapfrog);
        solution.values = probes.values(&shares, &crests);
    }

    fn settle(&self, stencil: &Stencil, clock: Clock, points: &[Point], peaks: usize, solution: &mut Solution) {
        let radians_in_cell = self.problem.spectrum.main / self.slowest * peak(&solution.spacings[..TIME]);
        let wanted = TRANSIENT_SHARE * self.tolerance.unwrap_or(0.0);
        let enough = wanted.max(INTERPOLATION * radians_in_cell.powi(4)).clamp(TRANSIENTS[0], TRANSIENTS[1]);
        let goes_on = |periods: usize, transient: f64| {
            transient > enough && self.affords_periods(solution.refinement, periods as f64, transient > TRANSIENTS[1])
        };
        let likely = self.likely_spans() as usize * clock.steps;
        let progress = |done: usize, steps: usize| (self.progress)(&solution.cells, done, steps.max(likely));
        let settled =
            steady::settle(stencil, clock, steady::fewest_periods(self.crossing()) as usize, goes_on, progress);
        solution.values = settled.values(points, peaks);
        solution.steps *= settled.periods;
        solution.stepping_seconds = settled.stepping_seconds;
        solution.transient = settled.transient;
        solution.spans = settled.periods as f64;
    }
}
