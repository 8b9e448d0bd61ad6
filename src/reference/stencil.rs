//! Finite volumes in space. At each node
//!
//! ```text
//! u_tt + friction·u_t + spring·u = Σ coupling·(neighbour − u) + force
//! ```
//!
//! A coupling is a conductance, area/(ρh), over the node's mass, volume/(ρc²). Both nodes share the conductance, so
//! energy is conserved. A node on a face owns half a cell, and one by a curved wall what the wall leaves of its cell.

use ndarray::{Array1, Array2, Axis};

use super::cells::Cells;
use super::ghosts::{self, Ghost};
use super::grid::Grid;
use super::patches::{Patch, wall_areas};
use crate::formula::{Formula, Point, TIME};
use crate::problem::{Boundary, Problem};

/// A node's couplings may add up to this many times a plain node's. A sliver of a cell gets more mass to keep to it.
const STIFFEST: f64 = 4.0;

pub struct Stencil<'a> {
    pub problem: &'a Problem,
    pub grid: Grid,
    /// The nodes that hold unknowns.
    pub slots: Vec<usize>,
    /// One row for each neighbour, as `neighbour` numbers them; by slot.
    pub couplings: Array2<f64>,
    pub mass: Array1<f64>,
    pub friction: Array1<f64>,
    pub spring: Array1<f64>,
    pub patches: Vec<Patch<'a>>,
    pub ghosts: Vec<Ghost>,
}

pub fn half_cell(axis: usize) -> Point {
    std::array::from_fn(|other| if other == axis { 0.5 } else { 0.0 })
}

impl<'a> Stencil<'a> {
    pub fn new(problem: &'a Problem, grid: Grid) -> Self {
        let (cells, nodes, axes) =
            (Cells::new(problem, &grid), grid.slots(), (0..problem.dimensions).collect::<Vec<_>>());
        // A fixed wall acts on the line to the first node beyond it. Any other wall takes part of the cell.
        let fixed_wall =
            problem.wall.as_ref().is_some_and(|wall| matches!(wall.boundary, Boundary::Robin { b: 0.0, .. }));
        let within = |formula: Formula| if fixed_wall { formula } else { problem.inside.select(formula, 0.0) };
        let compliance = 1.0 / (&problem.density * problem.speed.pow(2.0));
        let [compliances, losses] = [compliance.clone(), compliance * &problem.damping]
            .map(|f| cells.mean(&within(f), &nodes, Point::default(), &axes));
        let levels = problem.inside.values(&grid.points(&nodes));
        let (mut mass, mut friction) = (Array1::zeros(grid.size), Array1::zeros(grid.size));
        for (index, &slot) in nodes
            .iter()
            .enumerate()
            .filter(|(index, _)| compliances[*index] > 0.0 && (!fixed_wall || levels[*index] > 0.0))
        {
            (mass[slot], friction[slot]) =
                (compliances[index] * share(problem, &grid, slot, None), losses[index] / compliances[index]);
        }

        // Across the cell's face materials conduct side by side, and along the line to the next node in series.
        let conductances = |axis: usize| {
            let (offset, across) =
                (half_cell(axis), axes.iter().copied().filter(|other| *other != axis).collect::<Vec<_>>());
            let in_series = cells.mean(&problem.density, &nodes, offset, &[axis]).into_iter().zip(cells.mean(
                &problem.density,
                &nodes,
                offset,
                &[],
            ));
            let side_by_side = cells.mean(&within(1.0 / &problem.density), &nodes, offset, &across);
            let mut by_slot = vec![0.0; grid.size];
            for ((&slot, (mean, middle)), face) in nodes
                .iter()
                .zip(in_series)
                .zip(side_by_side)
                .filter(|((slot, _), face)| *face > 0.0 && !grid.is_on(**slot, 2 * axis + 1))
            {
                by_slot[slot] = face * middle / mean * share(problem, &grid, slot, Some((axis, 0.5)))
                    / grid.lines[axis].spacing.powi(2);
            }
            by_slot
        };
        let conductances: Vec<Vec<f64>> = axes.iter().map(|&axis| conductances(axis)).collect();
        let wall_areas =
            problem.wall.as_ref().filter(|_| !fixed_wall).map(|_| wall_areas(problem, &grid, &cells, &nodes));
        // A sliver too small for the samples to find still has its share of the wall.
        let least = 1e-6 * crate::norms::peak(&compliances);
        wall_areas
            .iter()
            .flatten()
            .for_each(|&(slot, _)| mass[slot] = f64::max(mass[slot], least * share(problem, &grid, slot, None)));
        let is_cut = cells.is_cut;

        let slots: Vec<usize> = nodes.into_iter().filter(|&slot| mass[slot] > 0.0).collect();
        let (couplings, spring) = (Array2::zeros((2 * axes.len() * grid.reach, grid.size)), Array1::zeros(grid.size));
        let mut stencil =
            Self { problem, grid, slots, couplings, mass, friction, spring, patches: Vec::new(), ghosts: Vec::new() };
        stencil.couple(&conductances);
        stencil.raise_order(&is_cut);
        stencil.add_faces();
        match (&problem.wall, wall_areas) {
            (Some(wall), Some(areas)) => stencil.add_open_wall(wall, &areas),
            (Some(wall), None) => stencil.add_fixed_wall(wall, &conductances),
            (None, _) => {}
        }
        stencil.ghosts = ghosts::list(&stencil);
        stencil
    }

    /// The row of `couplings` for the neighbour `nodes` away along `axis`.
    pub fn neighbour(&self, axis: usize, nodes: isize) -> usize {
        2 * (axis * self.grid.reach + nodes.unsigned_abs() - 1) + usize::from(nodes > 0)
    }

    /// The slot that holds the node `nodes` away along `axis`, across a periodic face if need be.
    pub fn wrapped(&self, slot: usize, axis: usize, nodes: isize) -> usize {
        let (line, node) = (&self.grid.lines[axis], self.grid.node(slot, axis));
        self.grid.step(
            slot,
            axis,
            if line.periodic { (node + nodes).rem_euclid(line.cells as isize) - node } else { nodes },
        )
    }

    fn couple(&mut self, conductances: &[Vec<f64>]) {
        let plain: f64 = self.grid.lines.iter().map(|line| 2.0 / line.spacing.powi(2)).sum();
        for &slot in &self.slots {
            let link = |axis: usize, side: isize| {
                let open = self.mass[self.wrapped(slot, axis, side)] > 0.0;
                (
                    self.neighbour(axis, side),
                    if open { conductances[axis][self.wrapped(slot, axis, side.min(0))] } else { 0.0 },
                )
            };
            let links: [(usize, f64); 6] =
                std::array::from_fn(
                    |i| if i < 2 * conductances.len() { link(i / 2, [-1, 1][i % 2]) } else { (0, 0.0) },
                );
            self.mass[slot] = self.mass[slot].max(links.iter().map(|link| link.1).sum::<f64>() / (STIFFEST * plain));
            links
                .into_iter()
                .for_each(|(row, conductance)| self.couplings[[row, slot]] += conductance / self.mass[slot]);
        }
    }

    /// By Gershgorin's theorem no mode is faster than √(Σ coupling + Σ |coupling|), and leapfrog is stable while ω·dt ≤ 2.
    pub fn fewest_steps(&self) -> usize {
        let bounds = self.couplings.fold_axis(Axis(0), 0.0, |sum, coupling| sum + coupling + coupling.abs());
        (0.5 * self.problem.extent[TIME] * bounds.fold(0.0, |most: f64, bound| most.max(*bound)).sqrt() * (1.0 - 1e-13))
            .ceil() as usize
    }
}

/// The volume of a node's cell as a share of a whole one, times its mean radius about any axis of symmetry.
/// With `section` = (axis, offset), the same for the cross-section that many cells along that axis.
pub fn share(problem: &Problem, grid: &Grid, slot: usize, section: Option<(usize, f64)>) -> f64 {
    let along = |axis: usize| {
        let inward = f64::from(grid.is_on(slot, 2 * axis)) - f64::from(grid.is_on(slot, 2 * axis + 1));
        let (width, offset) = section
            .filter(|section| section.0 == axis)
            .map_or((1.0 - 0.5 * inward.abs(), 0.25 * inward), |(_, offset)| (1.0, offset));
        let radius = || {
            problem.frame.origin[0] / problem.frame.length
                + grid.lines[0].coordinate(grid.node(slot, 0) as f64 + offset)
        };
        width * if axis == 0 && problem.radius.is_some() { radius() } else { 1.0 }
    };
    (0..grid.lines.len()).map(along).product()
}
