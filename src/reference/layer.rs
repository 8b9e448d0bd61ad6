//! Perfectly matched layers behind absorbing faces, in two and three dimensions.
//!
//! In a layer ∂ₓ becomes ∂ₓ/s with s = 1 + σ/iω, so a wave enters at any angle without an echo and dies away.
//! Dividing f by s adds a memory m with ṁ = −σ(m + f). A radius is stretched likewise, by ∫σ dr / r.

use std::ops::Range;

use rayon::prelude::*;

use super::grid::{self, Line};
use super::leapfrog::Strip;
use super::stencil::Stencil;
use crate::formula::TIME;
use crate::problem::{Boundary, Problem};

/// Straight there and back, the amplitude falls by at least e to the power of minus this.
const ATTENUATION: f64 = 20.0;
/// Likewise for the wave that grazes the face most. At the angle θ from the normal it is only cos θ of the straight one.
const GRAZING: f64 = 9.0;
/// A layer has this many cells, and this share of the box, so that its echo falls as the grid is refined.
const EXTRA_CELLS: usize = 12;
const LEAST_DEPTH: f64 = 0.02;
/// It is deeper if a wave would meet its far side at a smaller cos θ than this. A thin layer that is strong enough for
/// such a wave is too steep for the grid.
const LEAST_COSINE: f64 = 0.09;
/// Beyond this depth it only grows stronger, and refining the grid shows what that costs.
const MOST_DEPTH: f64 = 0.25;

/// The time that a node of a layer adds to a step, in updates of a plain node.
pub const COST: f64 = 10.0;

/// How far a wave can run along a face. One wall doubles that, and between two it goes on for the whole time span.
fn run_along(problem: &Problem, face: usize) -> f64 {
    let run = |axis: usize| {
        let ends = problem.faces[2 * axis..][..2].iter();
        let open = ends.filter(|end| matches!(end.boundary, Boundary::Absorbing) && problem.wall.is_none()).count();
        2.0 * grid::length(problem, axis) / open as f64
    };
    let across = (0..problem.dimensions).filter(|axis| *axis != face / 2);
    across.map(run).fold(0.0, f64::hypot).min(problem.extent[TIME])
}

/// The cells of the layer behind `face`.
pub fn cells(problem: &Problem, face: usize, spacing: f64) -> usize {
    let depth = 0.5 * (LEAST_COSINE * run_along(problem, face) - problem.faces[face].clearance);
    EXTRA_CELLS + (depth.clamp(LEAST_DEPTH, MOST_DEPTH) / spacing) as usize
}

/// 2∫σ across the layer of this `depth` behind `face`.
fn attenuation(problem: &Problem, face: usize, depth: f64) -> f64 {
    let run = run_along(problem, face);
    let secant = (run / (problem.faces[face].clearance + 2.0 * depth)).hypot(1.0);
    // The echo comes from an image at the complex depth i·attenuation/k, so it is weak once that is beyond the run.
    let enough = GRAZING + 1.5 * problem.spectrum.top * problem.slowness(0) * run;
    (GRAZING * secant).min(enough).max(ATTENUATION)
}

/// The layers of one axis, within one slab.
pub struct Layer {
    stride: usize,
    nodes: Vec<Node>,
}

struct Node {
    slot: usize,
    /// To the node before and after, times the update's gain.
    couplings: [f64; 2],
    /// The part of the couplings that stands for u_r / r.
    spreading: f64,
    /// σ·dt/(1 + σ·dt), which keeps s linear in σ, for the edges before and after, for the node, and for the radius.
    rates: [f64; 4],
    /// Of the differences along those edges, of the second derivative, and of u_r / r.
    memories: [f64; 4],
}

impl Layer {
    /// `gain` is that of the update.
    pub fn all(stencil: &Stencil, slots: Range<usize>, gain: &[f64], dt: f64) -> Vec<Self> {
        let [first, end] = [slots.start, slots.end].map(|slot| stencil.slots.partition_point(|own| *own < slot));
        let (grid, frame) = (&stencil.grid, &stencil.problem.frame);
        let layer = |(axis, line): (usize, &Line)| {
            let thickness = line.layers.map(|cells| cells as f64 * line.spacing);
            let attenuations = [0, 1].map(|side| attenuation(stencil.problem, 2 * axis + side, thickness[side]));
            // σ rises as the square of the depth, at the top speed of 1; this is ∫σ and σ.
            let profile = |node: f64| {
                let (depth, side) = line.depth(node);
                let fraction = depth.max(0.0) / line.layers[side] as f64;
                let sigma = 1.5 * attenuations[side] * fraction * fraction / thickness[side];
                (sigma * depth / 3.0 * line.spacing * [-1.0, 1.0][side], sigma)
            };
            let node = |&slot: &usize| {
                let place = grid.node(slot, axis) as f64;
                let couplings =
                    [-1, 1].map(|side| stencil.couplings[[stencil.neighbour(axis, side), slot]] * gain[slot]);
                let radial = axis == 0 && stencil.problem.radius.is_some() && !couplings.contains(&0.0);
                let stretch = if radial {
                    profile(place).0.max(0.0) / (frame.origin[0] / frame.length + line.coordinate(place))
                } else {
                    0.0
                };
                let edge =
                    |side: usize| if couplings[side] == 0.0 { 0.0 } else { profile(place + side as f64 - 0.5).1 };
                let rates = [edge(0), edge(1), profile(place).1, stretch].map(|sigma| sigma * dt / (1.0 + sigma * dt));
                Node {
                    slot,
                    couplings,
                    spreading: if radial { 0.5 * (couplings[1] - couplings[0]) } else { 0.0 },
                    rates,
                    memories: [0.0; 4],
                }
            };
            let nodes = stencil.slots[first..end]
                .par_iter()
                .filter(|&&slot| line.depth(grid.node(slot, axis) as f64).0 >= 0.0)
                .map(node)
                .collect();
            Self { stride: line.stride, nodes }
        };
        grid.lines.iter().enumerate().filter(|(_, line)| line.layers != [0; 2]).map(layer).collect()
    }

    /// Adds to `next` what the stretching changes.
    pub fn apply(&mut self, current: &Strip<&[f64]>, next: &mut Strip<&mut [f64]>) {
        for Node { slot, couplings, spreading, rates, memories } in &mut self.nodes {
            let (u, own) = (current.values, *slot - current.first);
            let differences = [u[own] - u[own - self.stride], u[own + self.stride] - u[own]];
            let mut remember = |index: usize, value: f64| {
                memories[index] -= rates[index] * (memories[index] + value);
                memories[index]
            };
            let edges = [remember(0, differences[0]), remember(1, differences[1])];
            let stretched = [differences[0] + edges[0], differences[1] + edges[1]];
            let first = *spreading * (stretched[0] + stretched[1]);
            let second = couplings[1] * stretched[1] - couplings[0] * stretched[0] - first;
            next.values[*slot - next.first] +=
                couplings[1] * edges[1] - couplings[0] * edges[0] + remember(2, second) + remember(3, first);
        }
    }
}
