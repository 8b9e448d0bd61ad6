//! Finite volumes in space. At each node
//!
//! ```text
//! u_tt + friction·u_t + spring·u = Σ coupling·(neighbour − u) + force
//! ```
//!
//! A coupling is a conductance, area/(ρh), over the node's mass, volume/(ρc²). Both nodes share the conductance, so
//! energy is conserved. A node on a face owns half a cell, and one by a curved wall what the wall leaves of its cell.

use std::sync::OnceLock;

use ndarray::{Array1, Array2, ArrayViewMut2, Axis};
use rayon::prelude::*;

use super::cells::Cells;
use super::conductivity::conductivities;
use super::ghosts::{self, Ghost};
use super::grid::{BLOCK, Grid};
use super::mechanisms::Mechanisms;
use super::oblique::Diagonal;
use super::patches::{Patch, wall_areas};
use super::relaxation::Relaxation;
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
    /// Couplings across squares of the grid, at oblique interfaces.
    pub diagonals: Vec<Diagonal>,
    pub mass: Array1<f64>,
    pub friction: Array1<f64>,
    pub spring: Array1<f64>,
    pub relaxation: Relaxation,
    /// By slot, as `Cells` found it.
    pub is_cut: Vec<bool>,
    pub patches: Vec<Patch<'a>>,
    pub ghosts: Vec<Ghost>,
    fewest_steps: OnceLock<usize>,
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
        let compliance = 1.0 / (&problem.medium.density * problem.medium.speed.pow(2.0));
        let mean = |formula: Formula| cells.mean(&within(formula), &nodes, Point::default(), &axes);
        let compliances = mean(compliance.clone());
        let levels = fixed_wall.then(|| grid.values(&problem.inside, &nodes, Point::default()));
        let is_live =
            |index: usize| compliances[index] > 0.0 && levels.as_ref().is_none_or(|levels| levels[index] > 0.0);
        let mut mass = grid.by_slot(&nodes, |index, slot| {
            is_live(index).then(|| compliances[index] * share(problem, &grid, slot, None))
        });
        // Each kind of loss counts by the compliance, as the mass does.
        let weighted_mean = |formula: Formula| {
            if formula.is_zero() {
                return Array1::zeros(grid.size);
            }
            let means = mean(&compliance * formula);
            grid.by_slot(&nodes, |index, _| is_live(index).then(|| means[index] / compliances[index]))
        };
        let friction = weighted_mean(problem.medium.damping.clone());
        let relaxation = Mechanisms::fit(problem).map(|fitted| Relaxation::new(fitted, weighted_mean));
        let wall_areas =
            problem.wall.as_ref().filter(|_| !fixed_wall).map(|_| wall_areas(problem, &grid, &cells, &nodes));
        if let Some(areas) = &wall_areas {
            // A sliver too small for the samples to find still has its share of the wall.
            let least = 1e-6 * crate::norms::peak(&compliances);
            areas.iter().for_each(|&(slot, _)| mass[slot] = mass[slot].max(least * share(problem, &grid, slot, None)));
        }
        drop((levels, compliances));

        let conductivity = within(1.0 / &problem.medium.density);
        let uniform = conductivity.as_constant();
        let conductances = |axis: usize| {
            let line = &grid.lines[axis];
            let varying = uniform
                .map_or_else(|| conductivities(problem, &grid, &cells, &nodes, axis, &conductivity), |_| Vec::new());
            grid.by_slot(&nodes, |index, slot| {
                let conductivity = uniform.unwrap_or_else(|| varying[index]);
                let area = share(problem, &grid, slot, Some((axis, 0.5)));
                let is_open = conductivity > 0.0 && !grid.is_on(slot, 2 * axis + 1);
                is_open.then(|| conductivity * area / line.spacing.powi(2))
            })
        };
        let mut conductances: Vec<Array1<f64>> = axes.iter().map(|&axis| conductances(axis)).collect();
        let is_cut = cells.is_cut;

        let mut slots = nodes;
        if slots.par_iter().any(|&slot| mass[slot] == 0.0) {
            slots.retain(|&slot| mass[slot] > 0.0);
        }
        let (couplings, spring) = (Array2::default((0, 0)), Array1::zeros(grid.size));
        let mut stencil = Self {
            problem,
            grid,
            slots,
            couplings,
            diagonals: Vec::new(),
            mass,
            friction,
            spring,
            relaxation: relaxation.unwrap_or_default(),
            is_cut,
            patches: Vec::new(),
            ghosts: Vec::new(),
            fewest_steps: OnceLock::new(),
        };
        stencil.laminate_edges(&mut conductances);
        stencil.couple(&conductances);
        stencil.diagonals = stencil.laminate_diagonals();
        stencil.raise_order();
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
    #[inline]
    pub fn wrapped(&self, slot: usize, axis: usize, nodes: isize) -> usize {
        let line = &self.grid.lines[axis];
        let around = |node: isize| (node + nodes).rem_euclid(line.cells as isize) - node;
        self.grid.step(slot, axis, if line.periodic { around(self.grid.node(slot, axis)) } else { nodes })
    }

    fn couple(&mut self, conductances: &[Array1<f64>]) {
        let plain: f64 = self.grid.lines.iter().map(|line| 2.0 / line.spacing.powi(2)).sum();
        let links: Vec<(usize, isize)> = (0..conductances.len()).flat_map(|axis| [(axis, -1), (axis, 1)]).collect();
        let conductance = |slot: usize, &(axis, side): &(usize, isize)| {
            let open = self.mass[self.wrapped(slot, axis, side)] > 0.0;
            if open { conductances[axis][self.wrapped(slot, axis, side.min(0))] } else { 0.0 }
        };
        let rows: Vec<usize> = links.iter().map(|link| self.neighbour(link.0, link.1)).collect();
        let mut couplings = Array2::zeros((links.len() * self.grid.reach, self.grid.size));
        let couple_block = |(first, mut block): (usize, ArrayViewMut2<f64>)| {
            let mut slivers = Vec::new();
            let mut own = vec![0.0; links.len()];
            for slot in (first..first + block.ncols()).filter(|&slot| self.mass[slot] > 0.0) {
                own.iter_mut().zip(&links).for_each(|(own, link)| *own = conductance(slot, link));
                let mass = self.mass[slot].max(own.iter().sum::<f64>() / (STIFFEST * plain));
                rows.iter().zip(&own).for_each(|(&row, conductance)| block[[row, slot - first]] = conductance / mass);
                slivers.extend((mass > self.mass[slot]).then_some((slot, mass)));
            }
            slivers
        };
        let slivers: Vec<(usize, f64)> = blocks(&mut couplings).flat_map_iter(couple_block).collect();
        slivers.into_iter().for_each(|(slot, mass)| self.mass[slot] = mass);
        self.couplings = couplings;
    }

    /// By Gershgorin's theorem no mode is faster than √(Σ coupling + Σ |coupling|), and leapfrog is stable while ω·dt ≤ 2.
    pub fn fewest_steps(&self) -> usize {
        *self.fewest_steps.get_or_init(|| {
            let bound = |&slot: &usize| {
                let first = self.diagonals.partition_point(|diagonal| diagonal.slot < slot);
                let across = self.diagonals[first..].iter().take_while(|diagonal| diagonal.slot == slot);
                let couplings =
                    self.couplings.column(slot).into_iter().chain(across.map(|diagonal| &diagonal.coupling));
                couplings.map(|coupling| coupling + coupling.abs()).sum::<f64>() / self.relaxation.inertia(slot, 0.0)
            };
            let fastest = self.slots.par_iter().map(bound).reduce(|| 0.0, f64::max).sqrt();
            (0.5 * self.problem.extent[TIME] * fastest * (1.0 - 1e-13)).ceil() as usize
        })
    }
}

/// The couplings of neighbouring slots, a block for a thread, each with its first slot.
pub fn blocks(couplings: &mut Array2<f64>) -> impl ParallelIterator<Item = (usize, ArrayViewMut2<'_, f64>)> {
    let blocks: Vec<_> = (0..).step_by(BLOCK).zip(couplings.axis_chunks_iter_mut(Axis(1), BLOCK)).collect();
    blocks.into_par_iter()
}

/// The volume of a node's cell as a share of a whole one, times its mean radius about any axis of symmetry.
/// With `section` = (axis, offset), the same for the cross-section that many cells along that axis.
pub fn share(problem: &Problem, grid: &Grid, slot: usize, section: Option<(usize, f64)>) -> f64 {
    let nodes = grid.nodes(slot);
    let along = |axis: usize| {
        let (line, node) = (&grid.lines[axis], nodes[axis]);
        let inward = if line.periodic { 0.0 } else { f64::from(node == 0) - f64::from(node == line.cells as isize) };
        let (width, offset) = section
            .filter(|section| section.0 == axis)
            .map_or((1.0 - 0.5 * inward.abs(), 0.25 * inward), |(_, offset)| (1.0, offset));
        let radius =
            || problem.frame.origin[0] / problem.frame.length + grid.lines[0].coordinate(nodes[0] as f64 + offset);
        width * if axis == 0 && problem.radius.is_some() { radius() } else { 1.0 }
    };
    (0..grid.lines.len()).map(along).product()
}
