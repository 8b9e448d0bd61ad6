//! The leapfrog solver that runs are scored against. It picks its grid by refinement, and estimates its own error.

mod cells;
mod forcing;
mod ghosts;
mod grid;
mod layer;
mod leapfrog;
mod order;
mod patches;
mod probe;
mod stencil;
mod support;
#[cfg(test)]
mod tests;
mod update;

use std::cell::OnceCell;
use std::f64::consts::TAU;

use crate::config::schema;
use crate::error::{Error, Result, require};
use crate::formula::{Point, TIME};
use crate::norms::relative_l2;
use crate::problem::Problem;
use grid::Grid;
use probe::Probes;
use stencil::Stencil;

/// Points at which grids are compared, whatever points were asked for.
const PROBES: usize = 1 << 15;
const MAX_NODES: f64 = 3e7;
const MAX_UPDATES: f64 = 2e12;
/// Cubic interpolation needs four nodes and four time levels, and the widest stencil five nodes.
const FEWEST: usize = 4;

/// What is recorded at each point.
#[derive(Clone, Copy, PartialEq)]
pub enum Reading {
    Field,
    /// The largest |u| over time; the point's own time is ignored.
    Peak,
}

#[derive(Clone)]
pub struct Solution {
    /// Dimensionless.
    pub values: Vec<f64>,
    /// The estimated relative L2 error.
    pub error: f64,
    pub cells: Vec<usize>,
    pub steps: usize,
    /// What those steps took, without setting the grid up.
    pub stepping_seconds: f64,
}

/// The reference solver for one problem, with its settings checked.
pub struct Reference<'a> {
    problem: &'a Problem,
    /// The user's grid, or the coarsest of ours.
    cells: Vec<usize>,
    steps: Option<usize>,
    /// The order of accuracy in space.
    order: usize,
    /// `None` if the user chose the grid.
    tolerance: Option<f64>,
    /// That of `cells`, which several questions need.
    stencil: OnceCell<Stencil<'a>>,
}

impl<'a> Reference<'a> {
    pub fn new(problem: &'a Problem, typed: &schema::Reference) -> Result<Self> {
        let tolerance = typed.tolerance.unwrap_or(if problem.dimensions == 1 { 1e-6 } else { 1e-5 });
        require(tolerance > 0.0, "reference.tolerance", "give a number above 0")?;
        require(
            typed.steps.is_none() || typed.cells.is_some(),
            "reference.steps",
            "give `cells` too, as in `cells = [200]`",
        )?;
        let order = typed.order.unwrap_or(2);
        require([2, 4, 6, 8].contains(&order), "reference.order", "choose from 2, 4, 6 and 8")?;
        // Cubic cells, a few to the shortest wavelength.
        let spacing = (TAU * problem.slowest_speed / problem.spectrum.top / 6.0)
            .min(1.0 / [32.0, 12.0, 6.0][problem.dimensions - 1]);
        let coarsest =
            (0..problem.dimensions).map(|axis| ((grid::length(problem, axis) / spacing).round() as usize).max(FEWEST));
        let cells = typed.cells.clone().unwrap_or_else(|| coarsest.collect());
        let valid = cells.len() == problem.dimensions && cells.iter().all(|count| *count >= FEWEST);
        require(
            valid,
            "reference.cells",
            format!("list {} count(s), one for each space axis, each {FEWEST} or more", problem.dimensions),
        )?;
        let reference = Self {
            problem,
            cells,
            steps: typed.steps,
            order,
            tolerance: typed.cells.is_none().then_some(tolerance),
            stencil: OnceCell::new(),
        };

        let (nodes, updates) =
            reference.size(if reference.tolerance.is_some() { 4.0 } else { reference.companion().max(1.0) });
        let (key, remedy) = if typed.cells.is_some() {
            ("reference.cells", "use a coarser grid")
        } else {
            ("domain", "shrink it, or lower the frequencies")
        };
        let message = format!(
            "the reference needs {nodes:.1e} nodes and {updates:.1e} updates, and the limits are {MAX_NODES:e} and {MAX_UPDATES:e}; {remedy}"
        );
        require(nodes <= MAX_NODES && updates <= MAX_UPDATES, key, message)?;
        if typed.steps.is_some() {
            reference.steps_on(reference.chosen_stencil(), 1.0)?;
        }
        Ok(reference)
    }

    /// The nodes along each axis, if the user chose the grid.
    pub fn chosen_nodes(&self) -> Option<Vec<usize>> {
        let steps = || self.steps.unwrap_or_else(|| self.chosen_stencil().fewest_steps().max(FEWEST));
        self.tolerance.is_none().then(|| self.cells.iter().chain([&steps()]).map(|count| count + 1).collect())
    }

    /// The nodes, and about the node updates, of the grid that is `refinement` times finer.
    fn size(&self, refinement: f64) -> (f64, f64) {
        let cells = || self.cells.iter().map(|&count| count as f64 * refinement);
        let nodes: f64 = cells().map(|count| count + 1.0).product();
        let rate = cells()
            .enumerate()
            .map(|(axis, count)| (count / grid::length(self.problem, axis)).powi(2))
            .sum::<f64>()
            .sqrt();
        (nodes, nodes * (rate * self.problem.extent[TIME]).max(self.steps.unwrap_or(0) as f64 * refinement))
    }

    /// The refinement of the grid that the user's is compared with: finer, unless that would take long.
    fn companion(&self) -> f64 {
        if self.size(2.0).1 > 1e8 && self.cells.iter().all(|count| *count >= 4 * FEWEST) { 0.5 } else { 2.0 }
    }

    fn cells(&self, refinement: f64) -> Vec<usize> {
        self.cells.iter().map(|&count| (count as f64 * refinement) as usize).collect()
    }

    fn stencil(&self, refinement: f64) -> Stencil<'a> {
        Stencil::new(self.problem, Grid::new(self.problem, &self.cells(refinement), self.order / 2))
    }

    fn chosen_stencil(&self) -> &Stencil<'a> {
        self.stencil.get_or_init(|| self.stencil(1.0))
    }

    fn steps_on(&self, stencil: &Stencil, refinement: f64) -> Result<usize> {
        let fewest = stencil.fewest_steps().max(FEWEST);
        let steps = self.steps.map_or(fewest, |steps| (steps as f64 * refinement) as usize);
        let message = format!(
            "{steps} steps are unstable on this grid (the CFL condition); use {fewest} or more, or leave `steps` out"
        );
        require(steps >= fewest || refinement != 1.0, "reference.steps", message).map(|()| steps.max(fewest))
    }

    /// The first `peaks` points record their peak.
    fn solve_on(&self, refinement: f64, points: &[Point], peaks: usize) -> Result<Solution> {
        let other = (refinement != 1.0).then(|| self.stencil(refinement));
        let stencil = other.as_ref().unwrap_or_else(|| self.chosen_stencil());
        let steps = self.steps_on(stencil, refinement)?;
        let dt = self.problem.extent[TIME] / steps as f64;
        let (probes, slabs) = (Probes { grid: &stencil.grid, points, peaks, dt, steps }, leapfrog::slabs(stencil));
        let mut shares = probes.shares(&slabs);
        let stepping_seconds = leapfrog::run(stencil, dt, steps, &slabs, &mut shares);
        let values = probes.values(&shares);
        if !values.iter().all(|value| value.is_finite()) {
            return Err(Error::setting(
                "domain",
                "the field overflows or meets a NaN on the reference grid; look for poles in the formulas, and check the signs of any robin face",
            ));
        }
        Ok(Solution { values, error: f64::INFINITY, cells: self.cells(refinement), steps, stepping_seconds })
    }

    /// The field at dimensionless `points`.
    pub fn solve(&self, points: &[Point], reading: Reading) -> Result<Solution> {
        let all = [points, &self.problem.view_points(PROBES)].concat();
        let peaks = if reading == Reading::Peak { points.len() } else { 0 };
        let change = |coarse: &[f64], fine: &[f64]| relative_l2(&coarse[points.len()..], &fine[points.len()..]);
        // The error is C·h² wherever the field is smooth, and Richardson's combination removes that term.
        let extrapolate = |coarse: &[f64], fine: &[f64]| -> Vec<f64> {
            fine.iter().zip(coarse).map(|(fine, coarse)| fine + (fine - coarse) / 3.0).collect()
        };
        let first = if self.tolerance.is_none() && self.companion() < 1.0 { 0.5 } else { 1.0 };
        let (mut coarse, mut fine) = (self.solve_on(first, &all, peaks)?, self.solve_on(2.0 * first, &all, peaks)?);
        let mut extrapolated = extrapolate(&coarse.values, &fine.values);
        let own = if first < 1.0 { &fine } else { &coarse };
        let mut best = Solution { error: change(&own.values, &extrapolated), ..own.clone() };
        if let Some(tolerance) = self.tolerance {
            let budget = [5e8, 5e9, 8e9][self.problem.dimensions - 1] / forcing::cost(self.problem);
            for refinement in (2..).map(|power| 2f64.powi(power)) {
                (coarse, fine) = (fine, self.solve_on(refinement, &all, peaks)?);
                let previous = std::mem::replace(&mut extrapolated, extrapolate(&coarse.values, &fine.values));
                // The whole change from the last grid is taken as the error, which covers orders down to the first.
                let (plain, improved) = (change(&coarse.values, &fine.values), change(&previous, &extrapolated));
                let values = if improved < plain { &extrapolated } else { &fine.values };
                best =
                    Solution { values: values.clone(), error: plain.min(improved), cells: fine.cells.clone(), ..fine };
                let (nodes, updates) = self.size(2.0 * refinement);
                if best.error <= tolerance || updates > budget || nodes > MAX_NODES {
                    break;
                }
            }
        }
        best.values.truncate(points.len());
        Ok(best)
    }
}
