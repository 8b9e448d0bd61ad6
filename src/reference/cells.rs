//! The medium's averages over cells and their faces. Where a wall, an interface or a small inclusion cuts a cell they
//! are integrals, which place it far more finely than the grid could.

use std::array::from_fn;
use std::ops::Range;

use rayon::prelude::*;

use super::grid::{BLOCK, Grid, uniform};
use super::quadrature::{Integrand, indices};
use crate::formula::{Detail, Formula, Interval, LEAN, Point, Program, Sides, lattice};
use crate::problem::{Narrow, Problem, Role};
use crate::simd::add_scaled;

/// Around a smooth bump of fewer cells than this, all cells are integrated, out to `REACH` widths. Otherwise its top
/// would be sampled and its flanks integrated, and the errors of the two would not cancel.
const SMALL: f64 = 16.0;
const REACH: f64 = 3.0;
/// Samples for each entry of a map that is finer than the grid.
const MAP_SAMPLES: f64 = 1.5;
/// The most along each side of a cell, by the number of its sides.
const MOST_SAMPLES: [f64; 4] = [1.0, 1024.0, 8.0, 3.0];
/// A smooth formula changes by far less than this share between the two sides of a place.
const LEAST_JUMP: f64 = 1e-6;

pub struct Cells<'a> {
    problem: &'a Problem,
    grid: &'a Grid,
    /// By slot: whether the medium is rough anywhere between the node and its neighbours.
    pub is_cut: Vec<bool>,
}

/// The thin layers and small inclusions of the medium. A short chord through the cap of a ball is neither: a little
/// further along, the ball holds all that lies beside the chord.
pub fn thin_parts(problem: &Problem) -> impl Iterator<Item = &Narrow> {
    let medium = Program::new(&problem.medium.properties());
    let is_cap = move |detail: &Detail| {
        let step = REACH * detail.width();
        let is_filled = |axis: usize, along: f64, across: f64| {
            let mut point = detail.centre;
            point[axis] += along * step;
            point[detail.narrowest_axis()] += across * step;
            medium.run(&[point]) == medium.run(&[detail.centre])
        };
        let widens = |axis: usize, along: f64| is_filled(axis, along, -1.0) && is_filled(axis, along, 1.0);
        let mut long_axes = (0..problem.dimensions).filter(|&axis| detail.widths[axis].is_infinite());
        long_axes.any(|axis| widens(axis, -1.0) || widens(axis, 1.0))
    };
    problem.narrows.iter().filter(move |narrow| narrow.role == Role::Medium && !is_cap(&narrow.detail))
}

/// Those that are under so many `cells` wide.
pub fn thinner_than(problem: &Problem, grid: &Grid, cells: f64) -> Vec<Detail> {
    let details = thin_parts(problem).map(|narrow| narrow.detail);
    details.filter(|detail| detail.width() < cells * grid.lines[detail.narrowest_axis()].spacing).collect()
}

/// The blocks of cells in which any of the formulas is not smooth.
pub fn rough_cells<'a>(grid: &Grid, formulas: impl IntoIterator<Item = &'a Formula>) -> Vec<[Range<usize>; 4]> {
    let lattice = grid.lattice();
    let of_formula = |formula: &Formula| {
        let seams =
            (0..grid.lines.len()).filter(|&axis| grid.lines[axis].periodic && jumps_at_seam(formula, grid, axis));
        let first_cells = |axis: usize| from_fn(|other| 0..if other == axis { 1 } else { lattice.cells[other].max(1) });
        let mut blocks = Integrand::new(formula, lattice.sides, false).rough_cells(&lattice);
        blocks.extend(seams.map(first_cells));
        blocks
    };
    formulas.into_iter().flat_map(of_formula).collect()
}

/// Whether a formula differs between the two ends of an axis. If that is periodic, they meet in an interface.
fn jumps_at_seam(formula: &Formula, grid: &Grid, axis: usize) -> bool {
    let [low, high] = grid.lines[axis].ends;
    let jump = formula.substitute(axis, low + LEAN) - formula.substitute(axis, high - LEAN);
    let size = |formula: &Formula| formula.relief(grid.lattice().sides).peak;
    size(&jump) > LEAST_JUMP * size(formula)
}

/// The block of cells that a narrow part reaches.
pub fn cells_around(grid: &Grid, detail: &Detail) -> [Range<usize>; 4] {
    let around = detail.surroundings(REACH, &grid.lattice().sides);
    let cell = |axis: usize, x: f64| grid.lines.get(axis).map_or(0, |line| line.cell_at(x));
    from_fn(|axis| cell(axis, around[axis].0)..cell(axis, around[axis].1) + 1)
}

/// By slot, whether the node is a corner of any cell in the blocks.
pub fn beside(grid: &Grid, blocks: &[[Range<usize>; 4]]) -> Vec<bool> {
    let lattice = grid.lattice();
    let mut in_box = vec![false; grid.size];
    for node in blocks.iter().flat_map(|cells| indices(lattice.corners(cells))) {
        in_box[grid.slot_of(node)] = true;
    }
    if blocks.is_empty() {
        return in_box;
    }
    // A layer continues its face, and the two ends of a periodic axis are one node.
    (0..grid.size).into_par_iter().map(|slot| in_box[grid.slot_of(grid.nearest_in_box(slot))]).collect()
}

impl<'a> Cells<'a> {
    pub fn new(problem: &'a Problem, grid: &'a Grid) -> Self {
        let wall = problem.inside.select(1.0, 0.0);
        let mut blocks = rough_cells(grid, problem.medium.properties().iter().chain([&wall]));
        blocks.extend(thinner_than(problem, grid, SMALL).iter().map(|detail| cells_around(grid, detail)));
        Self { problem, grid, is_cut: beside(grid, &blocks) }
    }

    /// For each slot, the mean of `formula` over the box that spans one cell along `axes`, centred `offset` cells away.
    pub fn mean(&self, formula: &Formula, slots: &[usize], offset: Point, axes: &[usize]) -> Vec<f64> {
        if let Some(constant) = formula.as_constant() {
            return uniform(constant, slots.len());
        }
        let mut means = self.sampled_mean(formula, slots, offset, axes);
        let count = slots.par_iter().filter(|&&slot| self.is_cut[slot]).count();
        if count == 0 || axes.is_empty() {
            return means;
        }
        let has_thin_parts = !thinner_than(self.problem, self.grid, 1.0).is_empty();
        let integrand = Integrand::new(formula, self.grid.lattice().sides, has_thin_parts);
        let budget = integrand.budget(count);
        // About an axis of symmetry a point stands for a ring, and counts by its radius.
        let inner_radius = self.problem.radius.as_ref().filter(|_| axes.contains(&0)).map(|r| r.value([0.0; 4]));
        means.par_iter_mut().zip(slots).filter(|(_, slot)| self.is_cut[**slot]).for_each(|(mean, &slot)| {
            let mut rule = Vec::new();
            let parts = self.parts(slot, offset, axes);
            parts.iter().for_each(|part| integrand.add_rule(&mut rule, part, budget, 1.0));
            if let Some(inner_radius) = inner_radius {
                rule.iter_mut().for_each(|(point, weight)| *weight *= inner_radius + point[0]);
            }
            *mean = integrand.sum(&rule) / rule.iter().map(|(_, weight)| weight).sum::<f64>();
        });
        means
    }

    /// From the middle of each box, or from as many samples as a map in the medium has entries there.
    fn sampled_mean(&self, formula: &Formula, slots: &[usize], offset: Point, axes: &[usize]) -> Vec<f64> {
        let entries = |&axis: &usize| self.grid.lines[axis].spacing / self.problem.medium.map_spacing[axis];
        let count = (MAP_SAMPLES * axes.iter().map(entries).fold(0.0, f64::max)).ceil();
        // A node may lie just where two voxels meet.
        let count = if self.problem.medium.has_voxels && !axes.is_empty() { count.max(2.0) } else { count };
        if count <= 1.0 {
            return self.grid.values(formula, slots, offset);
        }
        let samples = samples(axes, count.min(MOST_SAMPLES[axes.len()]) as usize);
        let mut means = vec![0.0; slots.len()];
        for sample in &samples {
            let values = self.grid.values(formula, slots, from_fn(|axis| offset[axis] + sample[axis]));
            let blocks = means.par_chunks_mut(BLOCK).zip(values.par_chunks(BLOCK));
            blocks.for_each(|(means, values)| add_scaled(means, 1.0 / samples.len() as f64, values));
        }
        means
    }

    /// The boxes of the domain whose medium fills that of `mean`: itself, or its halves if it reaches past a face.
    fn parts(&self, slot: usize, offset: Point, axes: &[usize]) -> Vec<Sides> {
        let centre = self.grid.point(slot, offset);
        let mut parts = vec![centre.map(|x| Interval(x, x))];
        for &axis in axes {
            let line = &self.grid.lines[axis];
            let middle = line.coordinate(self.grid.node(slot, axis) as f64 + offset[axis]);
            let side = Interval(middle - 0.5 * line.spacing, middle + 0.5 * line.spacing);
            let is_within = side.0 > line.ends[0] - LEAN && side.1 < line.ends[1] + LEAN;
            let pieces = if is_within { &[side][..] } else { &side.halves() };
            let folded =
                pieces.iter().map(|piece| Interval::around([piece.0 + LEAN, piece.1 - LEAN].map(|x| line.fold(x))));
            let with =
                |piece: Interval| parts.iter().map(move |part| from_fn(|i| if i == axis { piece } else { part[i] }));
            parts = folded.flat_map(with).collect();
        }
        parts
    }
}

/// The midpoints of `count` parts of a cell along each of `axes`, in cells from its centre.
pub fn samples(axes: &[usize], count: usize) -> Vec<Point> {
    let centre = |node: Point| {
        from_fn(|axis| if axes.contains(&axis) { (node[axis] - 0.5) * (count - 1) as f64 / count as f64 } else { 0.0 })
    };
    lattice(axes, |_| count).into_iter().map(centre).collect()
}
