//! A solve on one grid: through the time span, or until a steady wave has settled.

use super::clock::Clock;
use super::crest::Crest;
#[cfg(feature = "gpu")]
use super::gpu::{Periods, Stepper};
use super::hardware::{Processor, rounding};
use super::leapfrog::{self, Leapfrog};
use super::probe::Probes;
use super::steady::{self, MONITORS, OnCpu, Periodic};
use super::stencil::Stencil;
use super::{Reference, Solution, UNRELIABLE};
use crate::config::schema::Precision;
use crate::device::Card;
use crate::error::{Error, Result, require};
use crate::formula::{Point, TIME};
use crate::norms::peak;

/// Cubic interpolation alone is off by about this times (kh)⁴, so no grid gains from a smaller transient.
const INTERPOLATION: f64 = 0.02;
/// The transient may take this share of the tolerance.
const TRANSIENT_SHARE: f64 = 0.25;
/// The least transient that is sought, which is about what a filter's normal equations resolve, and the most.
const TRANSIENTS: [f64; 2] = [1e-8, 0.1 * UNRELIABLE];

/// A grid, and the points at which it is read.
#[derive(Clone, Copy)]
struct Task<'a> {
    stencil: &'a Stencil<'a>,
    clock: Clock,
    probes: Probes<'a>,
}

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
        let blank = Solution {
            values: Vec::new(),
            error: f64::INFINITY,
            cells: self.cells(refinement),
            steps: clock.steps,
            stepping_seconds: 0.0,
            adapter: None,
            precision: Precision::F64,
            unresolved: Vec::new(),
            notes: Vec::new(),
            transient: 0.0,
            misfit: stencil.relaxation.misfit,
            spans: 1.0,
            refinement,
            spacings: [spacing(0), spacing(1), spacing(2), clock.dt],
        };
        let probes = Probes { grid: &stencil.grid, points, peaks, dt: clock.dt, steps: clock.steps };
        let task = Task { stencil, clock, probes };
        let on_cpu = |reason: Option<String>| {
            let notes = Vec::from_iter(reason.map(|reason| format!("the CPU stepped this grid, since {reason}")));
            self.on_cpu(task, Solution { notes, ..blank.clone() })
        };
        let solution = match self.hardware.processor(&self.job(refinement, clock.steps))? {
            Processor::Cpu(reason) => on_cpu(reason),
            Processor::Gpu(card, precision) => match self.on_gpu(card, task, Solution { precision, ..blank.clone() }) {
                Err(Error::Gpu(cause) | Error::GpuMemory(cause)) if self.hardware.falls_back() => {
                    on_cpu(Some(format!("{} could not: {cause}", card.name)))
                }
                solved => solved,
            },
        }?;
        let message = "the field overflows or meets a NaN on the reference grid; look for poles in the formulas, and check the signs of any robin face";
        require(solution.values.iter().all(|value| value.is_finite()), "domain", message).map(|()| solution)
    }

    fn on_cpu(&self, task: Task, mut solution: Solution) -> Result<Solution> {
        let Task { stencil, clock, probes } = task;
        let slabs = leapfrog::slabs(stencil);
        if self.problem.frame.is_steady {
            let mut watchers = vec![(); slabs.len()];
            let leapfrog = Leapfrog::new(stencil, clock, &slabs, &mut watchers);
            let monitors = &self.problem.view_points(MONITORS);
            let field = OnCpu { leapfrog, grid: &stencil.grid, steps: clock.steps, monitors, mean: Default::default() };
            return self.settle(field, task, solution);
        }
        let mut shares = probes.shares(&slabs);
        let mut crests = vec![Crest::default(); probes.peaks];
        let mut leapfrog = Leapfrog::new(stencil, clock, &slabs, &mut shares);
        leapfrog.advance(clock.steps, |done, shares| {
            probes.follow(shares, &mut crests);
            (self.progress)(&solution.cells, done, clock.steps);
        });
        solution.stepping_seconds = leapfrog.seconds;
        drop(leapfrog);
        solution.values = probes.values(&shares, &crests);
        Ok(solution)
    }

    #[cfg(feature = "gpu")]
    fn on_gpu(&self, card: &Card, task: Task, mut solution: Solution) -> Result<Solution> {
        let Task { stencil, clock, probes } = task;
        let mut stepper = Stepper::new(card, solution.precision, stencil, clock)?;
        solution.adapter = Some(card.name.clone());
        solution.notes.extend(stepper.note());
        if self.problem.frame.is_steady {
            let field = Periods::new(stepper, &stencil.grid, clock.steps, &self.problem.view_points(MONITORS))?;
            return self.settle(field, task, solution);
        }
        solution.values = stepper.march(probes, &|done| (self.progress)(&solution.cells, done, clock.steps))?;
        solution.stepping_seconds = stepper.seconds;
        Ok(solution)
    }

    #[cfg(not(feature = "gpu"))]
    fn on_gpu(&self, _: &Card, _: Task, _: Solution) -> Result<Solution> {
        unreachable!("this build opens no card")
    }

    fn settle(&self, field: impl Periodic, task: Task, mut solution: Solution) -> Result<Solution> {
        let Task { stencil, clock, probes } = task;
        let radians_in_cell = self.problem.spectrum.main / self.slowest * peak(&solution.spacings[..TIME]);
        let wanted = TRANSIENT_SHARE * self.tolerance.unwrap_or(0.0);
        let enough = wanted.max(INTERPOLATION * radians_in_cell.powi(4)).clamp(TRANSIENTS[0], TRANSIENTS[1]);
        let goes_on = |periods: usize, transient: f64| {
            let is_notable = transient > enough.max(rounding(solution.precision, periods * clock.steps));
            is_notable && self.affords_periods(solution.refinement, periods as f64, transient > TRANSIENTS[1])
        };
        let likely = self.likely_spans() as usize * clock.steps;
        let progress = |done: usize, steps: usize| (self.progress)(&solution.cells, done, steps.max(likely));
        let fewest = steady::fewest_periods(self.crossing()) as usize;
        let settled = steady::settle(field, &stencil.grid, clock, fewest, goes_on, progress)?;
        solution.values = settled.values(probes.points, probes.peaks);
        solution.steps *= settled.periods;
        solution.stepping_seconds = settled.stepping_seconds;
        solution.transient = settled.transient;
        solution.spans = settled.periods as f64;
        Ok(solution)
    }
}
