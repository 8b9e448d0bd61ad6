//! Where the medium changes steeply, but without an interface. Between the points of a local network such a ramp would
//! leave no residual, and so never be found.

use std::array::from_fn;
use std::collections::BTreeSet;

use ndarray::{ArrayD, Axis, Dimension};

use super::{Place, Problem};
use crate::formula::{Interval, SPACE, Sides};

/// A ramp counts if it is higher than this share of a map's largest entry, which entries in whole units are not.
const NOTABLE: f64 = 1e-3;
/// Likewise in a formula, as a share of its value. A lower one reflects half of that at most.
const FAINT: f64 = 1e-6;
/// In cells. A narrower ramp is a step, over one or two of them.
const STEP_WIDTH: f64 = 1.4;
/// A ramp's block is about this many times its width: one period of a sine.
const BLOCK: f64 = 8.0;

/// The evenly spaced ends of a map's cells along one axis, dimensionless.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Nodes {
    pub first: f64,
    pub spacing: f64,
}

/// A block across which the medium changes along `axis`. A dozen points across it follow that change.
#[derive(Clone, Copy)]
pub struct Ramp {
    pub block: [Interval; 3],
    pub axis: usize,
}

/// What the equation holds where a map steps from one entry to the next. Boxes must end at a kink or a jump.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Steps {
    Smooth,
    Kinks,
    Jumps,
}

impl Nodes {
    pub fn nearest(&self, x: f64) -> f64 {
        self.first + self.spacing * ((x - self.first) / self.spacing).round()
    }
}

impl Ramp {
    /// The search ends at this many.
    pub const MOST: usize = 100_000;

    /// Those of the density's formula. One of the speed needs no search: its two sides differ in their equation.
    pub(super) fn of_density(problem: &Problem) -> Vec<Self> {
        let whole = problem.sides(Place::Start);
        let ramps = |sides: Sides| {
            let block = SPACE.map(|axis| sides[axis]);
            let halved = SPACE.into_iter().filter(move |&axis| sides[axis].width() < whole[axis].width());
            halved.map(move |axis| Self { block, axis })
        };
        problem.medium.density.ramps(whole, FAINT, Self::MOST).into_iter().flat_map(ramps).collect()
    }

    /// Those of a map's `entries`, which have one more beyond each end.
    pub(super) fn of_map(entries: &ArrayD<f64>, nodes: [Nodes; 3], steps: Steps) -> Vec<Self> {
        let notable = NOTABLE * entries.fold(0.0f64, |most, entry| most.max(entry.abs()));
        let cells: [usize; 3] = from_fn(|axis| entries.shape().get(axis).map_or(1, |count| count - 3));
        let mut blocks = BTreeSet::new();
        for axis in 0..entries.ndim() {
            let mut shape = entries.shape().to_vec();
            shape[axis] = 1;
            for (line, start) in entries.lanes(Axis(axis)).into_iter().zip(ndarray::indices(shape)) {
                let beside = |i: usize| start.slice().get(i).map_or(0, |node| node.saturating_sub(1).min(cells[i]));
                let block = |cell: usize| {
                    let side = side(from_fn(|node| line[cell + node]), notable, steps)?;
                    let level = (side <= cells[axis] as f64).then(|| side.log2().round() as u32)?;
                    Some((axis, level, from_fn(|i| (if i == axis { cell } else { beside(i) }) >> level)))
                };
                if blocks.len() < Self::MOST {
                    blocks.extend((0..cells[axis]).filter_map(block));
                }
            }
        }
        let ramp = |(axis, level, place): (usize, u32, [usize; 3])| {
            let end = |i: usize, block: usize| nodes[i].first + nodes[i].spacing * (block << level) as f64;
            // What lies at the map's edge goes on beyond it.
            let span = |i: usize| {
                let low = if i != axis && place[i] == 0 { f64::MIN } else { end(i, place[i]) };
                let is_last = i != axis && (place[i] + 1) << level > cells[i];
                Interval(low, if is_last { f64::MAX } else { end(i, place[i] + 1) })
            };
            Self { block: from_fn(span), axis }
        };
        blocks.into_iter().map(ramp).collect()
    }
}

/// In cells, that of the block for the cell between the middle two of four entries; `None` if it holds no ramp.
fn side([a, b, c, d]: [f64; 4], notable: f64, steps: Steps) -> Option<f64> {
    let rise = c - b;
    if steps == Steps::Jumps {
        return (rise != 0.0).then_some(1.0);
    }
    // √(f′/f‴), which is 1/k for sin(kx).
    let width = (rise / (d - a - 3.0 * rise)).abs().sqrt();
    let side = if steps == Steps::Kinks && width < STEP_WIDTH { 1.0 } else { BLOCK * width.max(0.5) };
    (rise.abs() * width.max(1.0) > notable).then_some(side)
}
