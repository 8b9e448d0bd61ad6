//! Refinement of the grid, and the estimate of the error that is left.

use std::array::from_fn;

use super::cells::thinner_than;
use super::{MAX_NODES, PROBES, Reading, Reference, Solution, UNRELIABLE};
use crate::error::{Error, Result};
use crate::formula::{Detail, Formula, Point, SPACE, TIME};
use crate::norms::rms;
use crate::problem::{Narrow, Place, Problem, Role, short};

/// Updates of a plain node for the finest grid, by dimension; and how many times as much is spent while the result is unreliable.
const BUDGETS: [f64; 3] = [5e8, 8e9, 1.6e10];
const PERSEVERANCE: [f64; 3] = [40.0, 8.0, 8.0];
/// A pulse of the field takes this many cells or steps. With fewer, two grids can both miss it.
const FEWEST_ACROSS: f64 = 4.0;
/// A part narrower than this share of its side is a pole.
const POLE: f64 = 1e-10;
/// The error at the points asked for is relative to the field there, but to at least this share of the whole field.
const QUIET: f64 = 1e-2;
/// The field of a point is infinite there. A map of the field is not judged within this many cells of one, nor within
/// the near field: a wavelength over 2π, or this share of the box if that is less.
const NEAR_POINT: (f64, f64) = (8.0, 0.1);
/// Cut cells make the error irregular, so two grids can agree by chance. It is then taken to fall by at most this
/// factor from grid to grid, once it is below the second number.
const IRREGULAR: (f64, f64) = (8.0, 5e-3);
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

/// The error is C·h² wherever the field is smooth, and Richardson's combination removes that term.
fn extrapolate(coarse: &Solution, fine: &Solution) -> Vec<f64> {
    fine.values.iter().zip(&coarse.values).map(|(fine, coarse)| fine + (fine - coarse) / 3.0).collect()
}

impl Reference<'_> {
    /// The field at dimensionless `points`.
    pub fn solve(&self, points: &[Point], reading: Reading, purpose: Purpose) -> Result<Solution> {
        let problem = self.problem;
        if let Some(pole) = problem.narrows.iter().find(|narrow| is_pole(problem, &narrow.detail)) {
            let remedy = "look for poles in the formulas, and write a point as a [[source]] with a `position`";
            return Err(Error::setting(
                "domain",
                format!("no grid can hold {}; {remedy}", problem.describe_narrow(pole)),
            ));
        }
        let all = [points, &problem.view_points(PROBES)].concat();
        let singular = if problem.dimensions > 1 { &problem.points[..] } else { &[] };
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
        solution.notes = request.notes(&solution);
        solution.values.truncate(points.len());
        Ok(solution)
    }

    /// The node updates that the finest grid may take, while the result can be relied on.
    pub(super) fn budget(&self) -> f64 {
        BUDGETS[self.problem.dimensions - 1]
    }
}

fn is_pole(problem: &Problem, detail: &Detail) -> bool {
    detail.narrow_axes().any(|axis| detail.widths[axis] < POLE * problem.extent[axis])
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
        let change = self.change(&own.values, &extrapolate(&coarse, &fine), own);
        Ok(Solution { error: change.max(self.misplacement(&coarse, 1.0)?), ..own.clone() })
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
            let extrapolated = extrapolate(&coarse, &fine);
            // The whole change from the last grid is taken as the error, which covers orders down to the first.
            let plain = self.change(&coarse.values, &fine.values, &fine);
            let improved = self.change(&extrapolate(&coarsest, &coarse), &extrapolated, &fine);
            let by_chance = if is_irregular { (last_error / IRREGULAR.0).min(IRREGULAR.1) } else { 0.0 };
            let field_change = self.survey_change(&coarse.values, &fine.values, &fine);
            let convergence = self.survey_change(&coarsest.values, &coarse.values, &fine) / field_change;
            // Richardson's combination does not suit a high order. If the changes fall fourfold, a third is left.
            let left = if reference.order > 2 && convergence >= 4.0 { plain / 3.0 } else { plain };
            last_error = left.min(improved);

            // Only a field with jumps converges more slowly than as h^⅔, unless thin layers hide that.
            let misplacement = self.misplacement(&coarse, fine.refinement)?;
            let has_jumps = convergence < 1.6 && field_change > 3.0 * misplacement;
            let rings = has_jumps && self.reading == Reading::Peak && !is_exact(problem);
            let ringing = if rings { RINGING * field_change } else { 0.0 };
            let error = last_error.max(by_chance).max(ringing).max(misplacement);

            let shortfall = problem.narrows.iter().map(|narrow| shortfall(problem, narrow, &fine)).fold(0.0, f64::max);
            let is_resolved = shortfall <= 1.0;
            let needed = 2f64.powf(shortfall.log2().ceil().max(1.0)) * fine.refinement;
            let affords = |refinement: f64, budget: f64| {
                reference.size(refinement).0 <= MAX_NODES && reference.work(refinement) <= budget
            };
            let perseveres = (error > UNRELIABLE || !is_resolved)
                && affords(needed, reference.budget() * PERSEVERANCE[problem.dimensions - 1]);
            if error <= tolerance && is_resolved || !perseveres && !affords(2.0 * fine.refinement, reference.budget()) {
                let values = if improved < left { extrapolated } else { fine.values.clone() };
                return Ok(Solution { values, error, ..fine });
            }
            coarsest = std::mem::replace(&mut coarse, fine);
        }
    }

    /// The distance from a point source within which a map is not judged.
    fn near_field(&self, solution: &Solution) -> f64 {
        let problem = self.reference.problem;
        let cell = crate::norms::peak(&solution.spacings[..TIME]);
        (NEAR_POINT.0 * cell).max((problem.slowest_speed / problem.spectrum.main).min(NEAR_POINT.1))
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
        let problem = displaced(reference.problem, &thin, &coarse.spacings);
        let stencil = super::Stencil::new(&problem, reference.grid(coarse.refinement));
        let moved = reference.step_through(&stencil, coarse.refinement, &self.points, self.peaks())?;
        Ok(0.5 * coarse.refinement / refinement * self.change(&moved.values, &coarse.values, coarse))
    }

    fn unresolved(&self, solution: &Solution) -> Vec<String> {
        let problem = self.reference.problem;
        let worst = problem.narrows.iter().map(|narrow| (shortfall(problem, narrow, solution), narrow));
        let worst = worst.max_by(|a, b| a.0.total_cmp(&b.0)).filter(|(shortfall, _)| *shortfall > 1.0);
        let mut reasons = Vec::from_iter(worst.map(|(shortfall, narrow)| {
            let name = problem.describe_narrow(narrow);
            format!("The leapfrog grid cannot resolve {name}: it would have to be {} times as fine.", shortfall.ceil())
        }));
        let cell = crate::norms::peak(&solution.spacings[..TIME]);
        let is_at_source = |index: &usize| (0.0..cell).contains(&self.clearances[*index]);
        if let Some(index) = (0..self.asked).find(is_at_source).filter(|_| self.purpose == Purpose::Points) {
            let place = problem.frame.describe_along(&self.points[index], 0..problem.dimensions);
            reasons.push(format!("{place} is within a cell of a point source, whose field is infinite; move it away."));
        }
        reasons
    }

    fn notes(&self, solution: &Solution) -> Vec<String> {
        let problem = self.reference.problem;
        let is_lumped = |narrow: &&Narrow| {
            narrow.role == Role::Medium && narrow.detail.width() < solution.spacings[narrow.detail.narrowest_axis()]
        };
        let lumped = problem.narrows.iter().find(is_lumped);
        let mut notes = Vec::from_iter(lumped.map(|narrow| {
            format!("{}, is thinner than a cell, and acts through the cell's average", problem.describe_narrow(narrow))
        }));
        if solution.values.iter().all(|value| *value == 0.0) {
            notes.push(
                "the field is 0 everywhere: nothing sets it in motion, or only a point on a dirichlet face".into(),
            );
        }
        if self.purpose == Purpose::Map && problem.dimensions > 1 && !problem.points.is_empty() {
            let reach = short(self.near_field(solution) * problem.frame.length);
            notes
                .push(format!("a point's field is infinite at the point, so the error leaves out {reach} m around it"));
        }
        notes
    }
}

/// In a uniform 1D medium the longest stable step carries any shape unchanged.
fn is_exact(problem: &Problem) -> bool {
    problem.dimensions == 1 && !problem.speed.depends_on(0) && !problem.density.depends_on(0)
}

/// How many times finer the grid would have to be for a narrow part. Averages serve for what follows an axis.
fn shortfall(problem: &Problem, Narrow { role, detail, .. }: &Narrow, grid: &Solution) -> f64 {
    let across = match role {
        Role::Shape => FEWEST_ACROSS,
        _ if detail.is_oblique => 1.0,
        _ => return 0.0,
    };
    let axes = problem.axes().into_iter();
    axes.map(|axis| across * grid.spacings[axis] / detail.widths[axis]).fold(0.0, f64::max)
}

/// The problem with each of these parts of its medium moved one cell towards the middle.
fn displaced(problem: &Problem, thin: &[Detail], spacings: &Point) -> Problem {
    let sides = problem.sides(Place::Start);
    let mut origins: [Formula; 3] = from_fn(Formula::variable);
    for detail in thin {
        let axis = detail.narrowest_axis();
        let x = Formula::variable(axis);
        let step = spacings[axis].copysign(sides[axis].at(0.5) - detail.centre[axis]);
        // What would come from beyond a face comes from further in.
        let face = if step > 0.0 { sides[axis].0 } else { sides[axis].1 };
        let origin = ((&x - step - face) * step).select(&x - step, &x + 2.0 * step);
        let within = |inner: Formula, other: usize| {
            let offset = Formula::variable(other) - detail.centre[other];
            let reach = 3.0 * detail.widths[other] + 2.0 * spacings[other];
            (reach * reach - &offset * &offset).select(inner, &origins[axis])
        };
        origins[axis] = detail.narrow_axes().fold(origin, within);
    }
    let mut problem = problem.clone();
    let levels = problem.interfaces.iter_mut().map(|surface| &mut surface.level);
    for formula in levels.chain([&mut problem.speed, &mut problem.density, &mut problem.damping]) {
        *formula = formula.at(&origins);
    }
    problem
}
