//! The leapfrog solver that runs are scored against. It picks its grid by refinement, and estimates its own error.

// Some of what describes a grid is read only for the GPU.
#![cfg_attr(not(feature = "gpu"), allow(dead_code))]

mod bowl;
mod cells;
mod clock;
mod conductivity;
mod cost;
mod crest;
mod drives;
mod factors;
mod filter;
mod forcing;
mod ghosts;
#[cfg(feature = "gpu")]
mod gpu;
mod grid;
mod hardware;
mod incident;
mod layer;
mod leapfrog;
mod loads;
mod machine;
mod mechanisms;
#[cfg(test)]
mod narrow_tests;
mod oblique;
mod one_grid;
mod order;
mod patches;
mod point;
mod probe;
mod quadrature;
mod refine;
mod relaxation;
mod resolution;
mod runs;
mod steady;
mod stencil;
mod support;
#[cfg(test)]
mod tests;
mod update;
#[cfg(test)]
mod wave_tests;

use std::cell::OnceCell;
use std::f64::consts::TAU;

use crate::config::schema::{self, Precision};
use crate::device::DeviceChoice;
use crate::error::{Result, require};
use crate::formula::Point;
use crate::problem::{Place, Problem};
pub use cost::Cost;
use grid::Grid;
pub use hardware::Hardware;
pub use refine::Purpose;
use stencil::Stencil;

/// Points at which grids are compared, whatever points were asked for.
const PROBES: usize = 1 << 15;
/// A field whose relative error is above this cannot be relied on.
pub const UNRELIABLE: f64 = 2e-2;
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
    /// The GPU that took them; the CPU has no name.
    pub adapter: Option<String>,
    pub precision: Precision,
    /// A sentence on each thing that the grid cannot resolve. The estimate does not cover these.
    pub unresolved: Vec<String>,
    /// What else the user should know.
    pub notes: Vec<String>,
    /// The relative error that the start of a steady wave has left.
    transient: f64,
    /// Likewise that of the fit to a power law.
    misfit: f64,
    /// The time spans that were stepped through: 1, or the periods of a steady wave.
    spans: f64,
    /// How many times finer the grid is than the first.
    refinement: f64,
    /// Of the cells, and then the step.
    spacings: Point,
}

/// Called as a solve goes on, with the cells of the grid in hand, the steps done, and the steps in all.
pub type Progress<'a> = Box<dyn Fn(&[usize], usize, usize) + 'a>;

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
    /// The speed of the slowest waves that matter.
    slowest: f64,
    /// The most that refinement may spend, in operations of a matrix product.
    allowance: f64,
    /// That of `cells`, which several questions need.
    stencil: OnceCell<Stencil<'a>>,
    pub progress: Progress<'a>,
    pub hardware: Hardware,
}

impl<'a> Reference<'a> {
    pub fn new(problem: &'a Problem, typed: &schema::Reference) -> Result<Self> {
        Self::read(problem, typed)?.checked()
    }

    /// A solver that spends at most about `operations`, of which 5e10 take a second on two cores. `None` if that does
    /// not pay for an estimate of the error. The user's own `cells` or `tolerance` lift the limit.
    pub fn within(problem: &'a Problem, typed: &schema::Reference, operations: f64) -> Result<Option<Self>> {
        let allowance = if typed.tolerance.is_some() { f64::INFINITY } else { operations };
        let reference = Self { allowance, ..Self::read(problem, typed)? };
        if typed.cells.is_none() && !reference.is_affordable() {
            return Ok(None);
        }
        reference.checked().map(Some)
    }

    fn read(problem: &'a Problem, typed: &schema::Reference) -> Result<Self> {
        let problem = problem.stated();
        let tolerance = typed.tolerance.unwrap_or(if problem.dimensions == 1 { 1e-6 } else { 1e-5 });
        require(tolerance > 0.0, "reference.tolerance", "give a number above 0")?;
        require(
            typed.steps.is_none() || typed.cells.is_some(),
            "reference.steps",
            "give `cells` too, as in `cells = [200]`",
        )?;
        let slowest = slowest_bulk_speed(problem);
        let wavelength = TAU * slowest / problem.spectrum.top;
        // The top speed sets the step, so where waves are far slower nearly all their error comes from the cells.
        let is_dispersive = typed.cells.is_none() && problem.dimensions > 1 && slowest < 0.5 && wavelength < 1.0 / 20.0;
        let is_dispersive = is_dispersive || typed.cells.is_none() && problem.frame.is_steady;
        let order = typed.order.unwrap_or(if is_dispersive { 8 } else { 2 });
        require([2, 4, 6, 8].contains(&order), "reference.order", "choose from 2, 4, 6 and 8")?;
        // Cubic cells, a few to the shortest wavelength.
        let spacing =
            (wavelength / if order == 8 { 4.0 } else { 6.0 }).min(1.0 / [32.0, 12.0, 6.0][problem.dimensions - 1]);
        let coarsest =
            (0..problem.dimensions).map(|axis| ((grid::length(problem, axis) / spacing).round() as usize).max(FEWEST));
        let cells = typed.cells.clone().unwrap_or_else(|| coarsest.collect());
        let valid = cells.len() == problem.dimensions && cells.iter().all(|count| *count >= FEWEST);
        require(
            valid,
            "reference.cells",
            format!("list {} count(s), one for each space axis, each {FEWEST} or more", problem.dimensions),
        )?;
        Ok(Self {
            problem,
            cells,
            steps: typed.steps,
            order,
            tolerance: typed.cells.is_none().then_some(tolerance),
            slowest,
            allowance: f64::INFINITY,
            stencil: OnceCell::new(),
            progress: Box::new(|_, _, _| {}),
            hardware: Hardware::new(DeviceChoice::Cpu, None),
        })
    }

    fn checked(self) -> Result<Self> {
        self.check_limits()?;
        if self.steps.is_some() {
            self.steps_on(self.chosen_stencil(), 1.0)?;
        }
        Ok(self)
    }

    /// The nodes along each axis, if the user chose the grid.
    pub fn chosen_nodes(&self) -> Option<Vec<usize>> {
        let steps = || self.steps.unwrap_or_else(|| self.fewest_steps(self.chosen_stencil()));
        self.tolerance.is_none().then(|| self.cells.iter().chain([&steps()]).map(|count| count + 1).collect())
    }

    /// The refinement of the grid that the user's is compared with: finer, unless that would take long.
    fn companion(&self) -> f64 {
        if self.likely_spans() * self.size(2.0).1 > 1e8 && self.cells.iter().all(|count| *count >= 4 * FEWEST) {
            0.5
        } else {
            2.0
        }
    }

    fn cells(&self, refinement: f64) -> Vec<usize> {
        self.cells.iter().map(|&count| (count as f64 * refinement) as usize).collect()
    }

    fn grid(&self, refinement: f64) -> Grid {
        Grid::new(self.problem, &self.cells(refinement), self.order / 2)
    }

    fn stencil(&self, refinement: f64) -> Stencil<'a> {
        Stencil::new(self.problem, self.grid(refinement))
    }

    fn chosen_stencil(&self) -> &Stencil<'a> {
        self.stencil.get_or_init(|| self.stencil(1.0))
    }

    /// In the time span.
    fn steps_on(&self, stencil: &Stencil, refinement: f64) -> Result<usize> {
        let fewest = self.fewest_steps(stencil);
        let steps = self.steps.map_or(fewest, |steps| (steps as f64 * refinement) as usize);
        let message = format!(
            "{steps} steps are unstable on this grid (the CFL condition); use {fewest} or more, or leave `steps` out"
        );
        require(steps >= fewest || refinement != 1.0, "reference.steps", message).map(|()| steps.max(fewest))
    }

    fn fewest_steps(&self, stencil: &Stencil) -> usize {
        stencil.fewest_steps().max(if self.problem.frame.is_steady { clock::FEWEST_IN_PERIOD } else { FEWEST })
    }
}

/// The slowest speed but for the slowest two-hundredth of the domain. A thin layer holds no whole wave.
fn slowest_bulk_speed(problem: &Problem) -> f64 {
    let mut speeds = problem.medium.speed.values(&problem.survey(Place::Start, 4096));
    let rank = speeds.len() / 200;
    *speeds.select_nth_unstable_by(rank, f64::total_cmp).1
}
