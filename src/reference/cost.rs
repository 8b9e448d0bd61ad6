//! What a grid costs in time and memory, and the limits on that.

use super::hardware::Job;
use super::{Reference, clock, forcing, grid, layer, machine, mechanisms, steady};
use crate::error::{Error, Result};
use crate::formula::TIME;
use crate::problem::time_and_memory;

/// Refinement stops here on any machine. The user's own grid may be larger, if the memory is known to hold it.
const MAX_NODES: f64 = 3e7;
/// Slots are numbered in 32 bits.
const MAX_SLOTS: f64 = 4e9;
const MAX_UPDATES: f64 = 2e12;
const MAX_SIGNAL_VALUES: f64 = 5e8;
/// Updates of a plain node for the finest grid, by dimension, while the result can be relied on.
const BUDGETS: [f64; 3] = [5e8, 8e9, 1.6e10];
/// By dimension, how many times the budget is spent while the result is unreliable.
const PERSEVERANCE: [f64; 3] = [40.0, 8.0, 8.0];
/// Whatever the budget, a steady wave gets this many times its likely periods to settle.
const PATIENCE: f64 = 2.0;
/// Beyond that it gets at most so many. Each is read and kept, however small the grid.
const MAX_PERIODS: f64 = 2e4;
/// Floating-point operations of a dense matrix product, on the two cores that give the rates in `seconds`.
const OPERATIONS_A_SECOND: f64 = 5e10;

/// What a solve will take, at least and at most, if it resolves the problem.
pub struct Cost {
    pub seconds: [f64; 2],
    pub bytes: [f64; 2],
}

impl Reference<'_> {
    pub(super) fn check_limits(&self) -> Result<()> {
        let least = self.least_refinement();
        let spans = self.likely_spans();
        let nodes = self.size(least).0;
        let updates = spans * self.size(least).1;
        if self.is_within_limits() {
            return Ok(());
        }
        let (key, remedy) = match self.tolerance {
            None => ("reference.cells", "use a coarser grid"),
            Some(_) => ("domain", "shrink it, or lower the frequencies"),
        };
        // A grid that is larger still cannot even be laid out.
        let cost =
            if nodes < 1e15 { time_and_memory(self.seconds(least, spans), self.bytes(least)) } else { "years".into() };
        let needs =
            format!("{nodes:.1e} nodes, {updates:.1e} updates and {:.1e} values of signals", self.signal_values(least));
        let room = self.memory().map(|bytes| format!(" or as many as fit in {:.0} GB", bytes / 1e9));
        let limits = format!("{MAX_NODES:e}{}, {MAX_UPDATES:e} and {MAX_SIGNAL_VALUES:e}", room.unwrap_or_default());
        Err(Error::setting(
            key,
            format!("the leapfrog solver needs {needs}, which is {cost}, and the limits are {limits}; {remedy}"),
        ))
    }

    fn is_within_limits(&self) -> bool {
        let least = self.least_refinement();
        self.fits_in_memory(least) && self.likely_spans() * self.size(least).1 <= MAX_UPDATES
    }

    /// Whether the fewest grids that give an estimate are within the limits and the allowance.
    pub(super) fn is_affordable(&self) -> bool {
        self.is_within_limits() && self.is_allowed(self.least_refinement(), self.likely_spans())
    }

    fn is_allowed(&self, refinement: f64, spans: f64) -> bool {
        self.seconds(refinement, spans) * OPERATIONS_A_SECOND <= self.allowance
    }

    /// Whether refinement may go on to this grid, for so many time spans.
    pub(super) fn affords(&self, refinement: f64, spans: f64, is_unreliable: bool) -> bool {
        let dimension = self.problem.dimensions - 1;
        let budget = BUDGETS[dimension] * if is_unreliable { PERSEVERANCE[dimension] } else { 1.0 };
        self.fits_in_memory(refinement) && spans * self.work(refinement) <= budget && self.is_allowed(refinement, spans)
    }

    /// Whether a steady wave may go on for so many periods. A coarse grid gains nothing from more than the finest gets.
    pub(super) fn affords_periods(&self, refinement: f64, periods: f64, is_unreliable: bool) -> bool {
        let finest = refinement.max(self.least_refinement());
        let is_usual = periods <= PATIENCE * self.likely_spans() && self.is_allowed(finest, periods);
        is_usual || periods <= MAX_PERIODS && self.affords(finest, periods, is_unreliable)
    }

    /// The time spans in which a wave crosses the box from corner to corner.
    pub(super) fn crossing(&self) -> f64 {
        let lengths = (0..self.problem.dimensions).map(|axis| grid::length(self.problem, axis));
        lengths.fold(0.0, f64::hypot) / (self.slowest * self.problem.extent[TIME])
    }

    /// The time spans that a grid is likely to take. A steady wave in the open settles in about two crossings.
    pub(super) fn likely_spans(&self) -> f64 {
        if self.problem.frame.is_steady { 2.0 * steady::fewest_periods(self.crossing()) } else { 1.0 }
    }

    fn fits_in_memory(&self, refinement: f64) -> bool {
        let nodes = self.size(refinement).0;
        let is_held =
            || self.grid(refinement).size as f64 <= MAX_SLOTS && Some(self.bytes(refinement)) <= self.memory();
        (nodes <= MAX_NODES || nodes <= MAX_SLOTS && is_held()) && self.signal_values(refinement) <= MAX_SIGNAL_VALUES
    }

    /// The bytes that a grid of more than `MAX_NODES` may take.
    fn memory(&self) -> Option<f64> {
        self.tolerance.map_or_else(machine::memory, |_| None)
    }

    /// That of the finest grid that any solve takes.
    fn least_refinement(&self) -> f64 {
        if self.tolerance.is_some() { 4.0 } else { self.companion().max(1.0) }
    }

    /// Each signal is held at every step, and its times take four numbers more while it is worked out.
    fn signal_values(&self, refinement: f64) -> f64 {
        let problem = self.problem;
        let (nodes, updates) = self.size(refinement);
        let spans = if problem.frame.is_steady { clock::RAMP as f64 + 1.0 } else { 1.0 };
        let formulas =
            problem.boundaries().filter_map(|(_, boundary)| boundary.drive()).chain([&problem.sources.volume]);
        let signals: usize = formulas.filter_map(|formula| Some(formula.separated()?.len())).sum();
        (signals + problem.sources.points.len() + problem.sources.bowls.len() + 4) as f64 * spans * updates / nodes
    }

    pub fn cost(&self) -> Cost {
        let spans = self.likely_spans();
        let [least, most] = match self.tolerance {
            None => [self.least_refinement(); 2],
            Some(_) => {
                let is_last = |refinement: &f64| !self.affords(2.0 * refinement, spans, false);
                [
                    self.least_refinement(),
                    (2..).map(|power| 2f64.powi(power)).find(is_last).expect("grids grow without end"),
                ]
            }
        };
        let seconds = [least, most].map(|refinement| self.seconds(refinement, spans));
        Cost { seconds, bytes: [least, most].map(|refinement| self.bytes(refinement)) }
    }

    /// From rates measured on two cores of a server, with the coarser grids that come first.
    fn seconds(&self, refinement: f64, spans: f64) -> f64 {
        const UPDATES_A_SECOND: f64 = 2e9;
        const NODES_SET_UP_A_SECOND: f64 = 3e6;
        const INTEGRALS_A_SECOND: f64 = 3e3;
        let setting_up =
            self.size(refinement).0 / NODES_SET_UP_A_SECOND + self.integrals(refinement) / INTEGRALS_A_SECOND;
        spans * self.work(refinement) / UPDATES_A_SECOND + setting_up
    }

    /// Each cell that a surface cuts is integrated along each axis, and the formula grows with every surface.
    fn integrals(&self, refinement: f64) -> f64 {
        let problem = self.problem;
        let surfaces = || problem.interfaces.iter().chain(problem.wall.iter().map(|wall| &wall.surface));
        let spacing = grid::length(problem, 0) / (self.cells[0] as f64 * refinement);
        let cut: f64 = surfaces().map(|surface| surface.area / spacing.powi(problem.dimensions as i32 - 1)).sum();
        cut * (problem.dimensions * surfaces().count()) as f64
    }

    /// A node holds a coupling to each neighbour, and two numbers for each mechanism, and about fourteen others.
    fn bytes(&self, refinement: f64) -> f64 {
        let of_node = self.problem.dimensions * self.order + 2 * mechanisms::rates(self.problem).len() + 14;
        let of_nodes = of_node as f64 * self.grid(refinement).size as f64;
        8.0 * (of_nodes + self.signal_values(refinement))
    }

    /// The time that one span takes on the grid that is `refinement` times finer, in updates of a plain node.
    fn work(&self, refinement: f64) -> f64 {
        self.work_with(refinement, forcing::cost(self.problem))
    }

    /// What a GPU would take over of a grid with so many `steps` in a span. A mixed source stays on the CPU.
    pub(super) fn job(&self, refinement: f64, steps: usize) -> Job {
        let spans = self.likely_spans();
        Job { work: spans * self.work_with(refinement, 1.0), steps: spans * steps as f64 }
    }

    fn work_with(&self, refinement: f64, forcing_cost: f64) -> f64 {
        let (nodes, updates) = self.size(refinement);
        let grid = self.grid(refinement);
        let in_layers: f64 =
            grid.lines.iter().map(|line| (line.layers[0] + line.layers[1]) as f64 / line.cells as f64).sum();
        let relaxing = mechanisms::rates(self.problem).len() as f64;
        let per_node = relaxing + forcing_cost * (self.order / 2) as f64 + layer::COST * in_layers;
        updates * per_node * grid.size as f64 / nodes
    }

    /// The nodes, and about the node updates in one span, of the grid that is `refinement` times finer.
    pub(super) fn size(&self, refinement: f64) -> (f64, f64) {
        let cells = || self.cells.iter().map(|&count| count as f64 * refinement);
        let nodes: f64 = cells().map(|count| count + 1.0).product();
        let rate = cells()
            .enumerate()
            .map(|(axis, count)| (count / grid::length(self.problem, axis)).powi(2))
            .sum::<f64>()
            .sqrt();
        (nodes, nodes * (rate * self.problem.extent[TIME]).max(self.steps.unwrap_or(0) as f64 * refinement))
    }
}
