//! Interfaces of the density that follow no axis.
//!
//! A cell that one cuts is a laminate: it conducts as the mean of 1/ρ along the interface, and as one over the mean of ρ
//! across it. That is a tensor. Its diagonal goes to the grid's edges, and the rest joins opposite corners of each
//! square. That leaves only a small part of the error of first order which the diagonal alone would have.

use std::array::from_fn;

use ndarray::Array1;

use super::grid::Grid;
use super::quadrature::indices;
use super::stencil::{Stencil, half_cell, share};
use crate::formula::{Function, Point, Program};
use crate::problem::{Problem, Surface};

/// Up to this ratio of densities no cross term exceeds half of the lower 1/ρ, so the energy stays positive.
const MOST_CONTRAST: f64 = 4.0;
/// In diagonals of a cell, how thick the medium on either side must be. A thinner part is left to its integrals.
const LEAST_THICKNESS: f64 = 2.0;
/// Far below a cell, and far above rounding: a part of a normal that counts as 0, and a step to one side.
const SLIGHT: f64 = 1e-4;

struct Laminate {
    normal: [f64; 3],
    /// 1/ρ along the interface, and across it.
    along: f64,
    across: f64,
}

/// A node is accelerated by `coupling` times the difference to the `other`.
pub struct Diagonal {
    pub slot: usize,
    pub other: usize,
    pub coupling: f64,
}

impl Laminate {
    fn tensor(&self, row: usize, column: usize) -> f64 {
        f64::from(row == column) * self.along + self.normal[row] * self.normal[column] * (self.across - self.along)
    }
}

/// The share of a box that lies beyond a plane, if its middle is `distance` beyond, and its sides span `widths` along
/// the normal. It is the distribution of a sum of uniform numbers, by inclusion and exclusion over the corners.
fn share_beyond(distance: f64, widths: &[f64]) -> f64 {
    let of_corner = |corner: [usize; 4]| {
        let signs = || corner.iter().take(widths.len()).map(|side| [1.0, -1.0][*side]);
        let height = distance + signs().zip(widths).map(|(sign, width)| 0.5 * sign * width).sum::<f64>();
        signs().product::<f64>() * height.max(0.0).powi(widths.len() as i32)
    };
    let corners = indices(from_fn(|axis| if axis < widths.len() { 0..2 } else { 0..1 }));
    corners.map(of_corner).sum::<f64>() / widths.iter().zip(1..).map(|(width, n)| width * f64::from(n)).product::<f64>()
}

/// At each point, the unit normal and the signed distance.
fn planes(surface: &Surface, points: &[Point]) -> Vec<[f64; 4]> {
    let [x, y, z] = surface.normal();
    let distance = &surface.level / surface.steepness().call(Function::Sqrt);
    Program::new(&[x, y, z, distance]).run(points).as_chunks().0.to_vec()
}

/// Those of the `cut` slots whose cell, moved by `offset`, holds one oblique interface and no other, nor a wall or a face.
fn laminates(problem: &Problem, grid: &Grid, cut: &[usize], offset: Point) -> Vec<(usize, Laminate)> {
    let is_inner = |slot: &usize| {
        let node = grid.nearest_in_box(*slot);
        grid.lines.iter().zip(node).all(|(line, node)| (1..line.cells_in_box() - 1).contains(&node))
    };
    let slots: Vec<usize> = cut.iter().copied().filter(is_inner).collect();
    let points: Vec<Point> = slots.iter().map(|&slot| grid.point(slot, offset)).collect();
    let diagonal = grid.lines.iter().map(|line| line.spacing).fold(0.0, f64::hypot);
    let surfaces = problem.interfaces.iter().chain(problem.wall.iter().map(|wall| &wall.surface));
    let all: Vec<Vec<[f64; 4]>> = surfaces.map(|surface| planes(surface, &points)).collect();
    let is_alone = |index: usize| all.iter().filter(|planes| planes[index][3].abs() < diagonal).count() == 1;

    let mut laminates = Vec::new();
    for (surface, planes) in problem.interfaces.iter().zip(&all) {
        let widths = |index: usize| -> Vec<f64> {
            let parts = grid.lines.iter().zip(planes[index]).filter(|(_, part)| part.abs() > SLIGHT);
            parts.map(|(line, part)| line.spacing * part.abs()).collect()
        };
        let is_cut = |&index: &usize| {
            let widths = widths(index);
            widths.len() > 1 && planes[index][3].abs() < 0.5 * widths.iter().sum::<f64>() && is_alone(index)
        };
        let found: Vec<usize> = (0..slots.len()).filter(is_cut).collect();
        let off_plane = |diagonals: f64| -> Vec<Point> {
            let moved = |&index: &usize| {
                let [x, y, z, distance] = planes[index];
                from_fn(|axis| points[index][axis] + (diagonals * diagonal - distance) * [x, y, z, 0.0][axis])
            };
            found.iter().map(moved).collect()
        };
        let levels = [-LEAST_THICKNESS, LEAST_THICKNESS].map(|side| surface.level.values(&off_plane(side)));
        // The plane is only near the interface, so the two sides are read well clear of it.
        let densities = [-0.25, 0.25].map(|side| problem.medium.density.values(&off_plane(side)));
        for (place, &index) in found.iter().enumerate() {
            let [before, beyond] = [0, 1].map(|side| densities[side][place]);
            let is_thick = levels[0][place] < 0.0 && levels[1][place] > 0.0;
            if is_thick && before.max(beyond) <= MOST_CONTRAST * before.min(beyond) {
                let [x, y, z, distance] = planes[index];
                let share = share_beyond(distance, &widths(index));
                let along = (1.0 - share) / before + share / beyond;
                let across = ((1.0 - share) * before + share * beyond).recip();
                laminates.push((slots[index], Laminate { normal: [x, y, z], along, across }));
            }
        }
    }
    laminates
}

impl Stencil<'_> {
    /// The live nodes that an oblique interface of the density may pass.
    fn cut_slots(&self) -> Vec<usize> {
        let may_jump = self.grid.lines.len() > 1 && self.problem.medium.density.as_constant().is_none();
        self.slots.iter().copied().filter(|&slot| may_jump && self.is_cut[slot]).collect()
    }

    /// Gives the edges of laminates the diagonal of their tensor.
    pub fn laminate_edges(&self, conductances: &mut [Array1<f64>]) {
        let (problem, grid) = (self.problem, &self.grid);
        let cut = self.cut_slots();
        for (axis, conductances) in conductances.iter_mut().enumerate() {
            for (slot, laminate) in laminates(problem, grid, &cut, half_cell(axis)) {
                let area = share(problem, grid, slot, Some((axis, 0.5)));
                conductances[slot] = laminate.tensor(axis, axis) * area / grid.lines[axis].spacing.powi(2);
            }
        }
    }

    /// The cross terms, in order of their slots. In a square, 2·u_x·u_y = ((u₁₁ − u₀₀)² − (u₁₀ − u₀₁)²) / (2·hx·hy).
    pub fn laminate_diagonals(&self) -> Vec<Diagonal> {
        let (problem, grid) = (self.problem, &self.grid);
        let cut = self.cut_slots();
        let mut diagonals = Vec::new();
        for (first, second) in (0..grid.lines.len()).flat_map(|second| (0..second).map(move |first| (first, second))) {
            let middle = from_fn(|axis| half_cell(first)[axis] + half_cell(second)[axis]);
            for (slot, laminate) in laminates(problem, grid, &cut, middle) {
                let area = 2.0 * grid.lines[first].spacing * grid.lines[second].spacing;
                let conductance =
                    laminate.tensor(first, second) * share(problem, grid, slot, Some((first, 0.5))) / area;
                let corners =
                    [[0, 0], [1, 0], [1, 1], [0, 1]].map(|[a, b]| grid.step(grid.step(slot, first, a), second, b));
                if corners.iter().all(|&corner| self.mass[corner] > 0.0) {
                    diagonals.extend((0..4).map(|turn| Diagonal {
                        slot: corners[turn],
                        other: corners[(turn + 2) % 4],
                        coupling: [1.0, -1.0][turn % 2] * conductance / self.mass[corners[turn]],
                    }));
                }
            }
        }
        diagonals.sort_by_key(|diagonal| diagonal.slot);
        diagonals
    }
}
