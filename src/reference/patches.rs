//! What the faces and the wall add to the stencil.

use ndarray::Array1;
use rayon::prelude::*;

use super::cells::Cells;
use super::grid::Grid;
use super::stencil::{Stencil, half_cell, share};
use crate::formula::{Function, Point, Program, Scan};
use crate::problem::{Boundary, Place, Problem, Wall};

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
    pub place: Place,
}

impl<'a> Patch<'a> {
    fn on_wall(boundary: &'a Boundary) -> Self {
        Self { boundary, fixes: false, slots: Vec::new(), points: Vec::new(), weights: Vec::new(), place: Place::Wall }
    }

    fn push(&mut self, slot: usize, point: Point, weight: f64) {
        self.slots.push(slot);
        self.points.push(point);
        self.weights.push(weight);
    }
}

impl<'a> Stencil<'a> {
    pub fn add_faces(&mut self) {
        let (grid, problem) = (&self.grid, self.problem);
        for (index, face) in
            problem.faces.iter().enumerate().filter(|(index, _)| grid.lines[index / 2].layers[index % 2] == 0)
        {
            let slots: Vec<usize> = self.slots.par_iter().copied().filter(|&slot| grid.is_on(slot, index)).collect();
            let points = grid.points(&slots);
            let (densities, speeds) = (problem.medium.density.values(&points), problem.medium.speed.values(&points));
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
            let fixes = matches!(face.boundary, Boundary::Robin { b: 0.0, .. });
            self.patches.push(Patch {
                boundary: &face.boundary,
                fixes,
                slots,
                points,
                weights,
                place: Place::Face(index),
            });
        }
    }

    /// A line that meets the wall after the fraction θ of a cell is a spring, 1/θ times as stiff, to the wall's value.
    pub fn add_fixed_wall(&mut self, wall: &'a Wall, conductances: &[Array1<f64>]) {
        let (grid, mut patch) = (&self.grid, Patch::on_wall(&wall.boundary));
        for (axis, side) in (0..self.problem.dimensions).flat_map(|axis| [(axis, -1), (axis, 1)]) {
            let leaves = |&slot: &usize| {
                self.mass[self.wrapped(slot, axis, side)] == 0.0 && !grid.is_on(slot, 2 * axis + usize::from(side > 0))
            };
            let (slots, spacing) =
                (self.slots.iter().copied().filter(leaves).collect::<Vec<_>>(), grid.lines[axis].spacing);
            let starts = grid.points(&slots);
            for (index, point) in
                wall.surface.level.crossings(&starts, axis, 1.01 * side as f64 * spacing, Scan::Even(1))
            {
                let (slot, fraction) = (slots[index], ((point[axis] - starts[index][axis]).abs() / spacing).max(1e-3));
                let weight = conductances[axis][self.wrapped(slot, axis, side.min(0))] / (fraction * self.mass[slot]);
                self.spring[slot] += weight;
                patch.push(slot, point, weight);
            }
        }
        self.patches.push(patch);
    }

    /// The wall's condition gives the flux through its area in each cut cell. With the wall at the distance s beyond the
    /// node, u there is u + s·∂u/∂n, so that flux is (value − a·u)/(1 + a·s).
    pub fn add_open_wall(&mut self, wall: &'a Wall, areas: &[(usize, f64)]) {
        let (surface, mut patch) = (&wall.surface, Patch::on_wall(&wall.boundary));
        let a = wall.boundary.robin().map_or(0.0, |(a, ..)| a);
        let distance = &surface.level / surface.steepness().call(Function::Sqrt);
        let [x, y, z] = surface.normal();
        let nodes = self.grid.points(&areas.iter().map(|(slot, _)| *slot).collect::<Vec<_>>());
        let values = Program::new(&[x, y, z, distance, self.problem.medium.density.clone()]).run(&nodes);
        for ((&(slot, area), mut point), &[x, y, z, distance, density]) in
            areas.iter().zip(nodes).zip(values.as_chunks().0)
        {
            if self.mass[slot] > 0.0 {
                point.iter_mut().zip([x, y, z]).for_each(|(coordinate, inward)| *coordinate -= distance * inward);
                // A wall too stiff for the grid must not turn the flux round.
                let flux = area * share(self.problem, &self.grid, slot, None) / (1.0 + a * distance).max(0.1);
                let weight = flux / (density * self.mass[slot]);
                self.spring[slot] += a * weight;
                patch.push(slot, point, weight);
            }
        }
        self.patches.push(patch);
    }
}

/// The wall's area in each cut cell, over the cell's volume. By the divergence theorem, its vector is what the open
/// parts of the cell's faces fail to cancel.
pub fn wall_areas(problem: &Problem, grid: &Grid, cells: &Cells, nodes: &[usize]) -> Vec<(usize, f64)> {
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
