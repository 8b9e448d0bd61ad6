//! Reads the field at arbitrary points while the solver runs, by cubic interpolation in space and time.

use std::ops::Range;

use rayon::prelude::*;

use super::grid::Grid;
use super::leapfrog::{Strip, Watcher};
use crate::formula::{Point, TIME};

/// The points at which a solve is read.
#[derive(Clone, Copy)]
pub struct Probes<'a> {
    pub grid: &'a Grid,
    pub points: &'a [Point],
    /// The first so many points record their peak over time.
    pub peaks: usize,
    pub dt: f64,
    pub steps: usize,
}

/// What one slab adds to the values of the points near it.
pub struct Share<'a> {
    probes: Probes<'a>,
    /// For each such point the first of its four levels, its index, and the sum so far; in order.
    sums: Vec<(usize, usize, f64)>,
    /// How many of them are complete.
    finished: usize,
    /// For each slot, the largest |u| so far; empty if no point wants it.
    highest: Vec<f64>,
}

type Stencil = (usize, [f64; 4]);

/// The first of the four nodes around `position`, in units of the spacing, and their Lagrange weights.
fn stencil(position: f64, cells: usize) -> Stencil {
    let first = ((position - 1.0) as usize).min(cells - 3);
    let [a, b, c, d] = [0.0, 1.0, 2.0, 3.0].map(|node| position - first as f64 - node);
    (first, [-b * c * d / 6.0, a * c * d / 2.0, -a * b * d / 2.0, a * b * c / 6.0])
}

impl Watcher for Share<'_> {
    fn watch(&mut self, level: usize, slab: Strip<&[f64]>) {
        self.highest.iter_mut().zip(slab.values).for_each(|(highest, u)| *highest = highest.max(u.abs()));
        for (first, index, sum) in self.sums[self.finished..].iter_mut().take_while(|(first, ..)| *first <= level) {
            let point = &self.probes.points[*index];
            *sum += self.probes.in_time(point).1[level - *first] * self.probes.interpolate(&slab, point);
            self.finished += usize::from(level == *first + 3);
        }
    }
}

impl<'a> Probes<'a> {
    pub fn shares(self, slabs: &[Range<usize>]) -> Vec<Share<'a>> {
        let highest = |slots: &Range<usize>| vec![0.0; if self.peaks > 0 { slots.len() } else { 0 }];
        let mut shares: Vec<Share> = slabs
            .iter()
            .map(|slots| Share { probes: self, sums: Vec::new(), finished: 0, highest: highest(slots) })
            .collect();
        for (index, point) in self.points.iter().enumerate().skip(self.peaks) {
            let (plane, level) = (self.along(self.grid.lines.len() - 1, point).0, self.in_time(point).0);
            let [first, last] =
                [plane, plane + 3].map(|plane| slabs.partition_point(|slots| slots.end <= plane * self.grid.plane()));
            shares[first..=last].iter_mut().for_each(|share| share.sums.push((level, index, 0.0)));
        }
        shares.par_iter_mut().for_each(|share| share.sums.par_sort_unstable_by_key(|sum| sum.0));
        shares
    }

    pub fn values(self, shares: &[Share]) -> Vec<f64> {
        let highest: Vec<f64> = shares.iter().flat_map(|share| &share.highest).copied().collect();
        let peak = |point: &Point| self.interpolate(&Strip { first: 0, values: &highest }, point).max(0.0);
        let mut values: Vec<f64> = self.points[..self.peaks].iter().map(peak).collect();
        values.resize(self.points.len(), 0.0);
        shares.iter().flat_map(|share| &share.sums).for_each(|&(_, index, sum)| values[index] += sum);
        values
    }

    fn in_time(&self, point: &Point) -> Stencil {
        stencil(point[TIME] / self.dt, self.steps)
    }

    /// It keeps to the box: the field in a layer is not its continuation.
    fn along(&self, axis: usize, point: &Point) -> Stencil {
        let line = &self.grid.lines[axis];
        let (first, weights) =
            stencil((point[axis] - line.ends[0]) / line.spacing, line.cells - line.layers[0] - line.layers[1]);
        (first + line.layers[0] + self.grid.reach, weights)
    }

    /// The part of the value at `point` that lies in `slab`.
    fn interpolate(&self, slab: &Strip<&[f64]>, point: &Point) -> f64 {
        let (mut rows, mut count, mut sum) = ([(0, 1.0); 16], 1, 0.0);
        for (axis, line) in self.grid.lines.iter().enumerate().skip(1) {
            let (first, weights) = self.along(axis, point);
            for index in (0..4 * count).rev() {
                rows[index] =
                    (rows[index / 4].0 + (first + index % 4) * line.stride, rows[index / 4].1 * weights[index % 4]);
            }
            count *= 4;
        }
        let (first, weights) = self.along(0, point);
        for &(base, weight) in &rows[..count] {
            let value =
                |node: usize| slab.values.get((base + first + node).wrapping_sub(slab.first)).copied().unwrap_or(0.0);
            sum += weight * (0..4).map(|node| weights[node] * value(node)).sum::<f64>();
        }
        sum
    }
}
