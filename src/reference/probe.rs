//! Reads the field at arbitrary points while the solver runs, by cubic interpolation in space and time.

use super::grid::Grid;
use crate::formula::{Point, TIME};

pub struct Probes<'a> {
    grid: &'a Grid,
    points: &'a [Point],
    dt: f64,
    steps: usize,
    /// Indices of the points not yet read, latest first.
    waiting: Vec<usize>,
    values: Vec<f64>,
    /// The first so many points record their peak over time.
    peaks: usize,
    /// By slot, the largest |u| so far; empty if no point wants it.
    highest: Vec<f64>,
}

type Stencil = (usize, [f64; 4]);

/// The first of the four nodes around `position`, in units of the spacing, and their Lagrange weights.
fn stencil(position: f64, cells: usize) -> Stencil {
    let first = ((position - 1.0) as usize).min(cells - 3);
    let [a, b, c, d] = [0.0, 1.0, 2.0, 3.0].map(|node| position - first as f64 - node);
    (first, [-b * c * d / 6.0, a * c * d / 2.0, -a * b * d / 2.0, a * b * c / 6.0])
}

impl<'a> Probes<'a> {
    pub fn new(grid: &'a Grid, points: &'a [Point], peaks: usize, dt: f64, steps: usize) -> Self {
        let mut waiting: Vec<usize> = (peaks..points.len()).collect();
        waiting.sort_unstable_by(|&a, &b| points[b][TIME].total_cmp(&points[a][TIME]));
        Self {
            grid,
            points,
            dt,
            steps,
            waiting,
            values: vec![0.0; points.len()],
            peaks,
            highest: vec![0.0; if peaks > 0 { grid.size } else { 0 }],
        }
    }

    /// Reads the points whose four time levels are `levels`, of which the last is level number `newest`.
    pub fn read(&mut self, levels: &[Vec<f64>; 4], newest: usize) {
        for level in &levels[if newest == 1 { 2 } else { 3 }..] {
            self.highest.iter_mut().zip(level).for_each(|(highest, u)| *highest = highest.max(u.abs()));
        }
        while let Some(&index) = self.waiting.last() {
            let (first, in_time) = stencil(self.points[index][TIME] / self.dt, self.steps);
            if first + 3 > newest {
                return;
            }
            let in_space = self.stencils(&self.points[index]);
            self.values[index] =
                levels.iter().zip(in_time).map(|(level, weight)| weight * self.interpolate(level, &in_space, 0)).sum();
            self.waiting.pop();
        }
    }

    pub fn finish(mut self) -> Vec<f64> {
        for index in 0..self.peaks {
            self.values[index] = self.interpolate(&self.highest, &self.stencils(&self.points[index]), 0).max(0.0);
        }
        self.values
    }

    /// They keep to the box: the field in a layer is not its continuation.
    fn stencils(&self, point: &Point) -> [Option<Stencil>; 3] {
        [0, 1, 2].map(|axis| {
            let line = self.grid.lines.get(axis)?;
            let (first, weights) =
                stencil((point[axis] - line.ends[0]) / line.spacing, line.cells - line.layers[0] - line.layers[1]);
            Some((first + line.layers[0] + self.grid.reach, weights))
        })
    }

    fn interpolate(&self, field: &[f64], stencils: &[Option<Stencil>; 3], axis: usize) -> f64 {
        let Some(Some((first, weights))) = stencils.get(axis) else { return field[0] };
        let from = |node: usize| &field[(first + node) * self.grid.lines[axis].stride..];
        (0..4).map(|node| weights[node] * self.interpolate(from(node), stencils, axis + 1)).sum()
    }
}
