//! Reads the field at arbitrary points while the solver runs, by cubic interpolation in space and time.

use super::grid::Grid;
use crate::formula::{Point, TIME};

pub struct Probes<'a> {
    points: &'a [Point],
    dt: f64,
    steps: usize,
    /// Indices of the points not yet read, latest first.
    waiting: Vec<usize>,
    pub values: Vec<f64>,
}

/// The first of the four nodes around `position`, in units of the spacing, and their Lagrange weights.
fn stencil(position: f64, cells: usize) -> (usize, [f64; 4]) {
    let first = ((position - 1.0) as usize).min(cells - 3);
    let [a, b, c, d] = [0.0, 1.0, 2.0, 3.0].map(|node| position - first as f64 - node);
    (first, [-b * c * d / 6.0, a * c * d / 2.0, -a * b * d / 2.0, a * b * c / 6.0])
}

impl<'a> Probes<'a> {
    pub fn new(points: &'a [Point], dt: f64, steps: usize) -> Self {
        let mut waiting: Vec<usize> = (0..points.len()).collect();
        waiting.sort_unstable_by(|&a, &b| points[b][TIME].total_cmp(&points[a][TIME]));
        Self { points, dt, steps, waiting, values: vec![0.0; points.len()] }
    }

    /// Reads the points whose four time levels are `levels`, of which the last is level number `newest`.
    pub fn read(&mut self, grid: &Grid, levels: &[Vec<f64>; 4], newest: usize) {
        while let Some(&index) = self.waiting.last() {
            let point = &self.points[index];
            let (first, in_time) = stencil(point[TIME] / self.dt, self.steps);
            if first + 3 > newest {
                return;
            }
            let in_space = [0, 1, 2]
                .map(|axis| grid.cells.get(axis).map(|&cells| stencil(point[axis] / grid.spacing[axis], cells)));
            self.values[index] =
                levels.iter().zip(in_time).map(|(level, weight)| weight * interpolate(grid, level, &in_space, 0)).sum();
            self.waiting.pop();
        }
    }
}

fn interpolate(grid: &Grid, field: &[f64], stencils: &[Option<(usize, [f64; 4])>; 3], axis: usize) -> f64 {
    let Some(Some((first, weights))) = stencils.get(axis) else { return field[0] };
    let from = |node: usize| &field[(first + node + 1) * grid.strides[axis]..];
    (0..4).map(|node| weights[node] * interpolate(grid, from(node), stencils, axis + 1)).sum()
}
