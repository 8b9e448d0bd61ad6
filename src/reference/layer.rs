//! Perfectly matched layers behind absorbing faces, in two and three dimensions.
//!
//! In a layer ∂ₓ becomes ∂ₓ/s with s = 1 + σ/iω, so a wave enters at any angle without an echo and dies away.
//! Dividing f by s adds a memory m with ṁ = −σ(m + f). A radius is stretched likewise, by ∫σ dr / r.

use std::ops::Range;

use rayon::prelude::*;

use super::grid::Line;
use super::leapfrog::Strip;
use super::stencil::Stencil;

/// Straight there and back, the amplitude falls by e to the power of minus this.
const ATTENUATION: f64 = 20.0;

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
    /// 1 − exp(−σ·dt) for the edges before and after, for the node, and for the radius.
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
            // σ rises as the cube of the depth, at the top speed of 1; this is ∫σ and σ.
            let profile = |node: f64| {
                let (depth, side) = line.depth(node);
                let (fraction, cells) = (depth.max(0.0) / line.layers[side] as f64, line.layers[side] as f64);
                (
                    0.5 * ATTENUATION * fraction.powi(4) * [-1.0, 1.0][side],
                    2.0 * ATTENUATION * fraction.powi(3) / (cells * line.spacing),
                )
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
                let rates = [edge(0), edge(1), profile(place).1, stretch].map(|sigma| -(-sigma * dt).exp_m1());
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
