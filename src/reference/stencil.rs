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
use crate::formula::{Formula, Point, TIME};
use crate::problem::{Boundary, Problem, Wall};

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

/// The nodes that one boundary acts on.
pub struct Patch<'a> {
    pub boundary: &'a Boundary,
    /// Whether the nodes take the boundary's value; otherwise it is a force on them.
    pub fixes: bool,
    pub slots: Vec<usize>,
    /// Where the value is read.
    pub points: Vec<Point>,
    /// The force for a value of 1.
    pub weights: Vec<f64>,
    /// The axes along which a flat face extends.
    pub along: Vec<usize>,
}

fn half_cell(axis: usize) -> Point {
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
    fn wrapped(&self, slot: usize, axis: usize, nodes: isize) -> usize {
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

    /// h²∂² = δ² − δ⁴/12 + δ⁶/90 − δ⁸/560. Each further term is the gradient of an energy, the square of a
    /// k-th difference over k + 1 nodes, so it stays symmetric where such windows are left out: at cut cells, in layers,
    /// and at faces that the field cannot be mirrored in.
    fn raise_order(&mut self, is_cut: &[bool]) {
        const DIFFERENCES: [(f64, &[f64]); 3] =
            [(12.0, &[1.0, -2.0, 1.0]), (90.0, &[1.0, -3.0, 3.0, -1.0]), (560.0, &[1.0, -4.0, 6.0, -4.0, 1.0])];
        if self.grid.reach == 1 {
            return;
        }
        let (grid, problem, mut couplings) = (&self.grid, self.problem, std::mem::take(&mut self.couplings));
        let densities = problem.density.values(&grid.points(&(0..grid.size).collect::<Vec<_>>()));
        for (axis, line) in grid.lines.iter().enumerate() {
            let mirrors = [0, 1].map(|side| ghosts::mirror_sign(problem, 2 * axis + side).is_some());
            for &slot in &self.slots {
                // area/ρ at a node of this line, if differences may use it.
                let conductivity = |nodes: isize| {
                    let (node, last) = (grid.node(slot, axis) + nodes, line.cells as isize);
                    let blocked = !line.periodic && (node <= 0 && !mirrors[0] || node >= last && !mirrors[1]);
                    let folded = if line.periodic { node } else { last - (last - node.abs()).abs() };
                    let other = self.wrapped(slot, axis, folded - grid.node(slot, axis));
                    let plain =
                        !blocked && self.mass[other] > 0.0 && !is_cut[other] && line.depth(folded as f64).0 < 0.0;
                    plain.then(|| share(problem, grid, other, Some((axis, 0.0))) / densities[other])
                };
                // A node on a mirror has half its mass.
                let halves = if grid.is_on(slot, 2 * axis) || grid.is_on(slot, 2 * axis + 1) { 0.5 } else { 1.0 };
                for (divisor, weights) in &DIFFERENCES[..grid.reach - 1] {
                    for own in 0..weights.len() {
                        let offsets = || (0..weights.len()).map(|place| place as isize - own as isize);
                        let Some(sum) = offsets().map(conductivity).sum::<Option<f64>>() else { continue };
                        let scale =
                            halves * sum / weights.len() as f64 / (divisor * line.spacing.powi(2) * self.mass[slot]);
                        for (nodes, weight) in offsets().zip(*weights).filter(|(nodes, _)| *nodes != 0) {
                            couplings[[self.neighbour(axis, nodes), slot]] -= scale * weights[own] * weight;
                        }
                    }
                }
            }
        }
        self.couplings = couplings;
    }

    fn add_faces(&mut self) {
        let (grid, problem) = (&self.grid, self.problem);
        for (index, face) in
            problem.faces.iter().enumerate().filter(|(index, _)| grid.lines[index / 2].layers[index % 2] == 0)
        {
            let slots: Vec<usize> = self.slots.iter().copied().filter(|&slot| grid.is_on(slot, index)).collect();
            let points = grid.points(&slots);
            let (densities, speeds) = (problem.density.values(&points), problem.speed.values(&points));
            // ∂u/∂n = 1 sends area/ρ into the cell.
            let area = |slot: usize| share(problem, grid, slot, Some((face.axis, 0.0))) / grid.lines[face.axis].spacing;
            let mut weights: Vec<f64> =
                slots.iter().zip(densities).map(|(&slot, density)| area(slot) / (density * self.mass[slot])).collect();
            for ((&slot, weight), speed) in slots.iter().zip(&mut weights).zip(speeds) {
                match face.boundary {
                    Boundary::Robin { b: 0.0, .. } => *weight = 1.0,
                    Boundary::Robin { a, .. } => self.spring[slot] += a * *weight,
                    Boundary::Absorbing => self.friction[slot] += *weight / speed,
                    _ => {}
                }
            }
            let (fixes, along) = (
                matches!(face.boundary, Boundary::Robin { b: 0.0, .. }),
                (0..problem.dimensions).filter(|axis| *axis != face.axis).collect(),
            );
            self.patches.push(Patch { boundary: &face.boundary, fixes, slots, points, weights, along });
        }
    }

    /// A line that meets the wall after the fraction θ of a cell is a spring, 1/θ times as stiff, to the wall's value.
    fn add_fixed_wall(&mut self, wall: &'a Wall, conductances: &[Vec<f64>]) {
        let (grid, mut patch) = (&self.grid, Patch::empty(&wall.boundary));
        for (axis, side) in (0..self.problem.dimensions).flat_map(|axis| [(axis, -1), (axis, 1)]) {
            let leaves = |&slot: &usize| {
                self.mass[self.wrapped(slot, axis, side)] == 0.0 && !grid.is_on(slot, 2 * axis + usize::from(side > 0))
            };
            let (slots, spacing) =
                (self.slots.iter().copied().filter(leaves).collect::<Vec<_>>(), grid.lines[axis].spacing);
            let starts = grid.points(&slots);
            for (index, point) in wall.surface.level.crossings(&starts, axis, 1.01 * side as f64 * spacing, 1) {
                let (slot, fraction) = (slots[index], ((point[axis] - starts[index][axis]).abs() / spacing).max(1e-3));
                let weight = conductances[axis][self.wrapped(slot, axis, side.min(0))] / (fraction * self.mass[slot]);
                self.spring[slot] += weight;
                patch.push(slot, point, weight);
            }
        }
        self.patches.push(patch);
    }

    /// The wall's condition gives the flux through its area in each cut cell.
    fn add_open_wall(&mut self, wall: &'a Wall, areas: &[(usize, f64)]) {
        let (level, mut patch) = (&wall.surface.level, Patch::empty(&wall.boundary));
        let mut points = self.grid.points(&areas.iter().map(|(slot, _)| *slot).collect::<Vec<_>>());
        // One Newton step to the wall.
        let moves = [0, 1, 2].map(|axis| (level * level.derivative(axis) / wall.surface.steepness()).values(&points));
        points
            .iter_mut()
            .enumerate()
            .for_each(|(index, point)| (0..TIME).for_each(|axis| point[axis] -= moves[axis][index]));
        for ((&(slot, area), point), density) in areas
            .iter()
            .zip(&points)
            .zip(self.problem.density.values(&points))
            .filter(|((entry, _), _)| self.mass[entry.0] > 0.0)
        {
            let weight = area * share(self.problem, &self.grid, slot, None) / (density * self.mass[slot]);
            self.spring[slot] += wall.boundary.robin().map_or(0.0, |(a, ..)| a * weight);
            patch.push(slot, *point, weight);
        }
        self.patches.push(patch);
    }

    /// By Gershgorin's theorem no mode is faster than √(Σ coupling + Σ |coupling|), and leapfrog is stable while ω·dt ≤ 2.
    pub fn fewest_steps(&self) -> usize {
        let bounds = self.couplings.fold_axis(Axis(0), 0.0, |sum, coupling| sum + coupling + coupling.abs());
        (0.5 * self.problem.extent[TIME] * bounds.fold(0.0, |most: f64, bound| most.max(*bound)).sqrt() * (1.0 - 1e-13))
            .ceil() as usize
    }
}

impl<'a> Patch<'a> {
    fn empty(boundary: &'a Boundary) -> Self {
        Self { boundary, fixes: false, slots: Vec::new(), points: Vec::new(), weights: Vec::new(), along: Vec::new() }
    }

    fn push(&mut self, slot: usize, point: Point, weight: f64) {
        self.slots.push(slot);
        self.points.push(point);
        self.weights.push(weight);
    }
}

/// The volume of a node's cell as a share of a whole one, times its mean radius about any axis of symmetry.
/// With `section` = (axis, offset), the same for the cross-section that many cells along that axis.
fn share(problem: &Problem, grid: &Grid, slot: usize, section: Option<(usize, f64)>) -> f64 {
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

/// The wall's area in each cut cell, over the cell's volume. By the divergence theorem, its vector is what the open
/// parts of the cell's faces fail to cancel.
fn wall_areas(problem: &Problem, grid: &Grid, cells: &Cells, nodes: &[usize]) -> Vec<(usize, f64)> {
    let (slots, open) =
        (nodes.iter().copied().filter(|&slot| cells.is_cut[slot]).collect::<Vec<_>>(), problem.inside.select(1.0, 0.0));
    let mut squares = vec![0.0; slots.len()];
    for (axis, line) in grid.lines.iter().enumerate() {
        let across: Vec<usize> = (0..grid.lines.len()).filter(|other| *other != axis).collect();
        let [before, middle, after] =
            [-1.0, 0.0, 1.0].map(|side| cells.mean(&open, &slots, half_cell(axis).map(|half| side * half), &across));
        for (index, square) in squares.iter_mut().enumerate() {
            let on_face = grid.is_on(slots[index], 2 * axis) || grid.is_on(slots[index], 2 * axis + 1);
            let change = if on_face { 2.0 * (after[index] - middle[index]) } else { after[index] - before[index] };
            *square += (change / line.spacing).powi(2);
        }
    }
    slots
        .into_iter()
        .zip(squares)
        .filter(|(_, square)| *square > 0.0)
        .map(|(slot, square)| (slot, square.sqrt()))
        .collect()
}
