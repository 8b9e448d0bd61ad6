//! Reads the field at arbitrary points while the solver runs, by cubic interpolation in space and time.

use std::ops::Range;

use rayon::prelude::*;

use super::crest::{self, Crest};
use super::grid::Grid;
use super::leapfrog::{Strip, Watcher};
use crate::formula::{Point, TIME};

/// A weight below this is rounding, as for a point that lies on a node.
const NO_WEIGHT: f64 = 1e-11;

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
    /// Each point that records its peak, and where its terms lie in `terms`.
    traced: Vec<(usize, Range<usize>)>,
    /// A place in the slab, and its weight.
    terms: Vec<(usize, f64)>,
    /// For each level since the last `follow`, the sum of each of `traced`.
    recent: Vec<Vec<f64>>,
    /// For each slot, the largest |u| so far; empty if no point wants it.
    highest: Vec<f64>,
}

/// The first of four nodes, and how many spacings after it a point lies.
type Stencil = (usize, f64);

/// The weights of four nodes for the cubic through them, `offset` spacings after the first.
pub fn lagrange(offset: f64) -> [f64; 4] {
    let [a, b, c, d] = [0.0, 1.0, 2.0, 3.0].map(|node| offset - node);
    [-b * c * d / 6.0, a * c * d / 2.0, -a * b * d / 2.0, a * b * c / 6.0]
}

/// The four nodes around `position`, which is in units of the spacing.
fn stencil(position: f64, cells: usize) -> Stencil {
    let first = ((position - 1.0) as usize).min(cells - 3);
    (first, position - first as f64)
}

impl Watcher for Share<'_> {
    fn watch(&mut self, level: usize, slab: Strip<&[f64]>) {
        if self.probes.peaks > 0 {
            self.highest.iter_mut().zip(slab.values).for_each(|(highest, u)| *highest = highest.max(u.abs()));
            let sum = |terms: &[(usize, f64)]| terms.iter().map(|&(place, weight)| weight * slab.values[place]).sum();
            self.recent.push(self.traced.iter().map(|(_, terms)| sum(&self.terms[terms.clone()])).collect());
        }
        for (first, index, sum) in self.sums[self.finished..].iter_mut().take_while(|(first, ..)| *first <= level) {
            let point = &self.probes.points[*index];
            let mut value = 0.0;
            self.probes.grid.each_node(point, |slot, weight| {
                value += weight * slab.values.get(slot.wrapping_sub(slab.first)).unwrap_or(&0.0);
            });
            *sum += lagrange(self.probes.in_time(point).1)[level - *first] * value;
            self.finished += usize::from(level == *first + 3);
        }
    }
}

impl<'a> Probes<'a> {
    pub fn shares(self, slabs: &[Range<usize>]) -> Vec<Share<'a>> {
        let share = |slots: &Range<usize>| Share {
            probes: self,
            sums: Vec::new(),
            finished: 0,
            traced: Vec::new(),
            terms: Vec::new(),
            recent: Vec::new(),
            highest: vec![0.0; if self.peaks > 0 { slots.len() } else { 0 }],
        };
        let mut shares: Vec<Share> = slabs.iter().map(share).collect();
        for (index, point) in self.points.iter().enumerate() {
            let plane = self.grid.along(self.grid.lines.len() - 1, point).0;
            let [first, last] =
                [plane, plane + 3].map(|plane| slabs.partition_point(|slots| slots.end <= plane * self.grid.plane()));
            for (share, slots) in shares[first..=last].iter_mut().zip(&slabs[first..]) {
                if index >= self.peaks {
                    share.sums.push((self.in_time(point).0, index, 0.0));
                    continue;
                }
                let start = share.terms.len();
                self.grid.each_node(point, |slot, weight| {
                    if slots.contains(&slot) && weight.abs() > NO_WEIGHT {
                        share.terms.push((slot - slots.start, weight));
                    }
                });
                share.traced.push((index, start..share.terms.len()));
            }
        }
        shares.par_iter_mut().for_each(|share| share.sums.par_sort_unstable_by_key(|sum| sum.0));
        shares
    }

    /// Takes the `crests` through the levels that all `shares` have seen since the last call.
    pub fn follow(self, shares: &mut [&mut Share], crests: &mut [Crest]) {
        for level in 0..shares[0].recent.len() {
            let mut values = vec![0.0; self.peaks];
            for share in shares.iter() {
                share.traced.iter().zip(&share.recent[level]).for_each(|((index, _), sum)| values[*index] += sum);
            }
            crests.iter_mut().zip(values).for_each(|(crest, value)| crest.follow(value));
        }
        shares.iter_mut().for_each(|share| share.recent.clear());
    }

    pub fn values(self, shares: &[Share], crests: &[Crest]) -> Vec<f64> {
        let highest: Vec<f64> = shares.iter().flat_map(|share| &share.highest).copied().collect();
        let peak = |(point, crest): (&Point, &Crest)| {
            let mut at_nodes: f64 = 0.0;
            self.grid.each_node(point, |slot, _| at_nodes = at_nodes.max(highest[slot]));
            crest::height(crest.highest(), at_nodes)
        };
        let mut values: Vec<f64> = self.points.iter().zip(crests).map(peak).collect();
        values.resize(self.points.len(), 0.0);
        shares.iter().flat_map(|share| &share.sums).for_each(|&(_, index, sum)| values[index] += sum);
        values
    }

    pub fn in_time(&self, point: &Point) -> Stencil {
        stencil(point[TIME] / self.dt, self.steps)
    }
}

impl Grid {
    /// It keeps to the box: the field in a layer is not its continuation.
    pub fn along(&self, axis: usize, point: &Point) -> Stencil {
        let line = &self.lines[axis];
        let (first, offset) = stencil((point[axis] - line.ends[0]) / line.spacing, line.cells_in_box());
        (first + line.layers[0] + self.reach, offset)
    }

    /// Visits the slot and the weight of each node that counts at `point`.
    #[inline(always)]
    pub fn each_node(&self, point: &Point, mut visit: impl FnMut(usize, f64)) {
        let mut rows = [(0, 1.0); 16];
        let mut count = 1;
        for (axis, line) in self.lines.iter().enumerate().skip(1) {
            let (first, offset) = self.along(axis, point);
            let weights = lagrange(offset);
            for index in (0..4 * count).rev() {
                rows[index] =
                    (rows[index / 4].0 + (first + index % 4) * line.stride, rows[index / 4].1 * weights[index % 4]);
            }
            count *= 4;
        }
        let (first, offset) = self.along(0, point);
        let weights = lagrange(offset);
        for &(base, weight) in &rows[..count] {
            (0..4).for_each(|node| visit(base + first + node, weight * weights[node]));
        }
    }
}
