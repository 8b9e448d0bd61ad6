//! Refinement of the grid, and the estimate of the error that is left.

use super::cells::{thin_parts, thinner_than};
use super::hardware::rounding;
use super::{PROBES, Reading, Reference, Solution, UNRELIABLE, resolution};
use crate::error::Result;
use crate::formula::{Point, SPACE, TIME};
use crate::norms::rms;
use crate::problem::{Narrow, Problem, short};

/// The error at the points asked for is relative to the field there, but to at least this share of the whole field.
const QUIET: f64 = 1e-2;
/// The field of a point is infinite there. A map of the field is not judged within this many cells of one.
const NEAR_CELLS: f64 = 8.0;
/// Nor within its near field: a wavelength over 2π, or this share of the box if that is less.
const NEAR_SHARE: f64 = 0.1;
/// Cut cells make the error irregular, so two grids can agree by chance. It is taken to fall by at most this factor.
const STEEPEST_FALL: f64 = 8.0;
/// Grids that differ by more than this are still coming into their order, and may well gain more.
const NEARLY_CONVERGED: f64 = 5e-3;
/// Where a jump runs through the grid, the ripples behind it raise the peak by this many times the field's own error.
const RINGING: f64 = 10.0;

/// What the points asked for are.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    /// Each matters, as sensors do, so the error is also taken there.
    Points,
    /// They stand for the whole domain.
    Map,
}

/// One request: its points, followed by those at which any two grids are compared.
struct Request<'a, 'b> {
    reference: &'b Reference<'a>,
    points: Vec<Point>,
    asked: usize,
    reading: Reading,
    purpose: Purpose,
    /// Each point's distance from the nearest singular source; negative beyond the wall.
    clearances: Vec<f64>,
}

/// Richardson's combination, which removes an error of C·h^order. Wherever the field is smooth the first order is 2.
fn extrapolate(coarse: &[f64], fine: &[f64], order: i32) -> Vec<f64> {
    fine.iter().zip(coarse).map(|(fine, coarse)| fine + (fine - coarse) / (2f64.powi(order) - 1.0)).collect()
}

/// What rounding may have left in a solution that differs by `change` from another grid's. The usual amount is alike on
/// both. Where each step's change is near the last place of u, it can grow as the square of the steps. That shows
/// between grids, but does not fall with the cells, so it counts in full.
fn rounded(solution: &Solution, change: f64) -> f64 {
    let usual = rounding(solution.precision, solution.steps);
    usual.max(change.min(usual * solution.steps as f64))
}

impl Reference<'_> {
    /// The field at dimensionless `points`.
    pub fn solve(&self, points: &[Point], reading: Reading, purpose: Purpose) -> Result<Solution> {
        let problem = self.problem;
        let all = [points, &problem.view_points(PROBES)].concat();
        let singular = if problem.dimensions > 1 { &problem.sources.points[..] } else { &[] };
        let clearance = |(point, level): (&Point, f64)| {
            let distance =
                |source: &Point| SPACE.map(|axis| (point[axis] - source[axis]).powi(2)).iter().sum::<f64>().sqrt();
            if level < 0.0 {
                -1.0
            } else {
                singular.iter().map(|source| distance(&source.position)).fold(f64::INFINITY, f64::min)
            }
        };
        let clearances = all.iter().zip(problem.inside.values(&all)).map(clearance).collect();
        let request = Request { reference: self, points: all, asked: points.len(), reading, purpose, clearances };
        let mut solution =
            self.tolerance.map_or_else(|| request.on_given_grid(), |tolerance| request.refined(tolerance))?;
        solution.unresolved = request.unresolved(&solution);
        solution.notes.extend(request.notes(&solution));
        solution.values.truncate(points.len());
        Ok(solution)
    }
}

impl Request<'_, '_> {
    fn peaks(&self) -> usize {
        if self.reading == Reading::Peak { self.asked } else { 0 }
    }

    fn solve_on(&self, refinement: f64) -> Result<Solution> {
        self.reference.solve_on(refinement, &self.points, self.peaks())
    }

    /// The user's grid is compared with one twice as fine, or half as fine.
    fn on_given_grid(&self) -> Result<Solution> {
        let first = self.reference.companion().min(1.0);
        let coarse = self.solve_on(first)?;
        let fine = self.solve_on(2.0 * first)?;
        let own = if first < 1.0 { &fine } else { &coarse };
        let change = self.change(&own.values, &extrapolate(&coarse.values, &fine.values, 2), own);
        let rounded = rounded(own, self.change(&coarse.values, &fine.values, own));
        let error = change.max(self.misplacement(&coarse, 1.0)?).max(own.transient).max(own.misfit).max(rounded);
        Ok(Solution { error, ..own.clone() })
    }

    /// Doubles the grid until two results agree to the tolerance, or the budget is spent.
    fn refined(&self, tolerance: f64) -> Result<Solution> {
        let reference = self.reference;
        let problem = reference.problem;
        let is_irregular = !problem.interfaces.is_empty() || problem.wall.is_some();
        let mut coarsest = self.solve_on(1.0)?;
        let mut coarse = self.solve_on(2.0)?;
        let mut last_error: f64 = 0.0;
        loop {
            let fine = self.solve_on(2.0 * coarse.refinement)?;
            let earlier = extrapolate(&coarsest.values, &coarse.values, 2);
            let extrapolated = extrapolate(&coarse.values, &fine.values, 2);
            // The whole change from the last grid is taken as the error, which covers orders down to the first.
            let plain = self.change(&coarse.values, &fine.values, &fine);
            let improved = self.change(&earlier, &extrapolated, &fine);
            let by_chance = if is_irregular { (last_error / STEEPEST_FALL).min(NEARLY_CONVERGED) } else { 0.0 };
            let field_change = self.survey_change(&coarse.values, &fine.values, &fine);
            let convergence = self.survey_change(&coarsest.values, &coarse.values, &fine) / field_change;
            // Richardson's combination does not suit a high order. If the changes fall fourfold, a third is left.
            let left = if reference.order > 2 && convergence >= 4.0 { plain / 3.0 } else { plain };
            last_error = left.min(improved);

            // Only a field with jumps converges more slowly than as h^⅔, unless thin layers hide that.
            let misplacement = self.misplacement(&coarse, fine.refinement)?;
            let has_jumps = convergence < 1.6 && field_change > 3.0 * misplacement;
            let rings = has_jumps && self.reading == Reading::Peak && !is_exact(problem) && !problem.frame.is_steady;
            let ringing = if rings { RINGING * field_change } else { 0.0 };
            let error = last_error.max(by_chance).max(ringing).max(misplacement);

            let shortfall = resolution::worst(problem, &fine).map_or(0.0, |(shortfall, _)| shortfall);
            let is_resolved = shortfall <= 1.0;
            let needed = 2f64.powf(shortfall.log2().ceil().max(1.0)) * fine.refinement;
            let is_doubtful = error > UNRELIABLE || !is_resolved;
            let perseveres = is_doubtful && reference.affords(needed, fine.spans, true);
            let is_spent = !perseveres && !reference.affords(2.0 * fine.refinement, fine.spans, false);
            // No finer grid lessens the misfit, or gives a wave longer to settle.
            let is_stalled = fine.transient > UNRELIABLE;
            // A finer one only rounds more.
            let least = fine.misfit.max(rounding(fine.precision, fine.steps));
            if error <= tolerance.max(least) && is_resolved || is_spent || is_stalled {
                let error = error.max(fine.transient).max(fine.misfit).max(rounded(&fine, plain.min(improved)));
                // Romberg's next step removes C·h⁴, and moves the values by only a fifteenth of their error.
                let values =
                    if improved < left { extrapolate(&earlier, &extrapolated, 4) } else { fine.values.clone() };
                return Ok(Solution { values, error, ..fine });
            }
            coarsest = std::mem::replace(&mut coarse, fine);
        }
    }

    /// The distance from a point source within which a map is not judged.
    fn near_field(&self, solution: &Solution) -> f64 {
        let problem = self.reference.problem;
        let cell = crate::norms::peak(&solution.spacings[..TIME]);
        (NEAR_CELLS * cell).max((problem.medium.slowest_speed / problem.spectrum.main).min(NEAR_SHARE))
    }

    /// The root mean squares of `first` − `second` and of `second`, over those of `points` that are `clear` of sources.
    fn sizes(&self, first: &[f64], second: &[f64], points: std::ops::Range<usize>, clear: f64) -> [f64; 2] {
        let counted = points.filter(|&index| self.clearances[index] >= clear);
        let (gaps, values): (Vec<f64>, Vec<f64>) =
            counted.map(|index| (first[index] - second[index], second[index])).unzip();
        [rms(&gaps), rms(&values)]
    }

    /// The relative change all over the domain.
    fn survey_change(&self, first: &[f64], second: &[f64], grid: &Solution) -> f64 {
        let [gap, size] = self.sizes(first, second, self.asked..self.points.len(), self.near_field(grid));
        if size > 0.0 { gap / size } else { gap }
    }

    /// That, or the change in what was asked for if that is larger.
    fn change(&self, first: &[f64], second: &[f64], grid: &Solution) -> f64 {
        let overall = self.survey_change(first, second, grid);
        let clear = match (self.purpose, self.reading) {
            (Purpose::Map, Reading::Field) => return overall,
            (Purpose::Map, Reading::Peak) => self.near_field(grid),
            (Purpose::Points, _) => 0.0,
        };
        let [_, whole] = self.sizes(first, second, self.asked..self.points.len(), self.near_field(grid));
        let [gap, size] = self.sizes(first, second, 0..self.asked, clear);
        overall.max(gap / size.max(QUIET * whole))
    }

    /// A layer thinner than a cell acts at the nearest node, up to half a cell from its place, and every grid may have
    /// that node. So this is the effect of moving such layers by a cell of `coarse`, scaled to half a cell of the grid
    /// at `refinement`.
    fn misplacement(&self, coarse: &Solution, refinement: f64) -> Result<f64> {
        let reference = self.reference;
        let mut thin = thinner_than(reference.problem, &reference.grid(refinement), 2.0);
        // One that follows no axis is refined or reported.
        thin.retain(|detail| !detail.is_oblique);
        if thin.is_empty() {
            return Ok(0.0);
        }
        let problem = resolution::displaced(reference.problem, &thin, &coarse.spacings);
        let stencil = super::Stencil::new(&problem, reference.grid(coarse.refinement));
        let moved = reference.step_through(&stencil, coarse.refinement, &self.points, self.peaks())?;
        Ok(0.5 * coarse.refinement / refinement * self.change(&moved.values, &coarse.values, coarse))
    }

    fn unresolved(&self, solution: &Solution) -> Vec<String> {
        let problem = self.reference.problem;
        let mut reasons = Vec::from_iter(resolution::unresolved(problem, solution));
        let cell = crate::norms::peak(&solution.spacings[..TIME]);
        let is_at_source = |index: &usize| (0.0..cell).contains(&self.clearances[*index]);
        if let Some(index) = (0..self.asked).find(is_at_source).filter(|_| self.purpose == Purpose::Points) {
            let place = problem.frame.describe_along(&self.points[index], 0..problem.dimensions);
            reasons.push(format!("{place} is within a cell of a point source, whose field is infinite; move it away."));
        }
        if solution.transient > UNRELIABLE {
            reasons.push(format!(
                "The wave has not settled in {} periods, as at a resonance; add some damping, or change the frequency.",
                solution.spans
            ));
        }
        reasons
    }

    fn notes(&self, solution: &Solution) -> Vec<String> {
        let problem = self.reference.problem;
        let is_lumped = |narrow: &&Narrow| narrow.detail.width() < solution.spacings[narrow.detail.narrowest_axis()];
        let lumped = thin_parts(problem).find(is_lumped);
        let mut notes = Vec::from_iter(lumped.map(|narrow| {
            format!("{}, is thinner than a cell, and acts through the cell's average", problem.describe_narrow(narrow))
        }));
        if solution.values.iter().all(|value| *value == 0.0) {
            notes.push(
                "the field is 0 everywhere: nothing sets it in motion, or only a point on a dirichlet face".into(),
            );
        }
        if self.purpose == Purpose::Map && problem.dimensions > 1 && !problem.sources.points.is_empty() {
            let reach = short(self.near_field(solution) * problem.frame.length);
            notes
                .push(format!("a point's field is infinite at the point, so the error leaves out {reach} m around it"));
        }
        notes
    }
}

/// In a uniform 1D medium the longest stable step carries any shape unchanged.
fn is_exact(problem: &Problem) -> bool {
    problem.dimensions == 1 && !problem.medium.speed.depends_on(0) && !problem.medium.density.depends_on(0)
}
