//! Perfectly matched layers behind absorbing faces, in two and three dimensions.
//!
//! In a layer ∂ₓ becomes ∂ₓ/s with s = 1 + σ/iω, so a wave enters at any angle without an echo and dies away.
//! Dividing f by s adds a memory m with ṁ = −σ(m + f). A radius is stretched likewise, by ∫σ dr / r.

use super::stencil::Stencil;

/// Straight there and back, the amplitude falls by e to the power of minus this.
const ATTENUATION: f64 = 20.0;

/// The layers of one axis.
pub struct Layer {
    stride: usize,
    nodes: Vec<Node>,
    /// By slot: the memory of the difference to the next node.
    edges: Vec<f64>,
}

struct Node {
    slot: usize,
    /// To the node before and after, times the update's gain.
    couplings: [f64; 2],
    /// The part of the couplings that stands for u_r / r.
    spreading: f64,
    /// 1 − exp(−σ·dt) for the edge to the next node, for the node, and for the radius.
    rates: [f64; 3],
    /// Of the second derivative, and of u_r / r.
    memories: [f64; 2],
}

impl Layer {
    /// `couplings` are those of the update.
    pub fn all(stencil: &Stencil, couplings: &[Vec<f64>], dt: f64) -> Vec<Self> {
        let (grid, frame) = (&stencil.grid, &stencil.problem.frame);
        let layer = |(axis, line): (usize, &super::grid::Line)| {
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
                let couplings = [-1, 1].map(|side| couplings[stencil.neighbour(axis, side)][slot]);
                let radial = axis == 0 && stencil.problem.radius.is_some() && !couplings.contains(&0.0);
                let stretch = if radial {
                    profile(place).0.max(0.0) / (frame.origin[0] / frame.length + line.coordinate(place))
                } else {
                    0.0
                };
                let edge = if couplings[1] == 0.0 { 0.0 } else { profile(place + 0.5).1 };
                let rates = [edge, profile(place).1, stretch].map(|sigma| -(-sigma * dt).exp_m1());
                Node {
                    slot,
                    couplings,
                    spreading: if radial { 0.5 * (couplings[1] - couplings[0]) } else { 0.0 },
                    rates,
                    memories: [0.0; 2],
                }
            };
            let nodes = stencil
                .slots
                .iter()
                .filter(|&&slot| line.depth(grid.node(slot, axis) as f64).0 >= 0.0)
                .map(node)
                .collect();
            Self { stride: line.stride, nodes, edges: vec![0.0; grid.size] }
        };
        grid.lines.iter().enumerate().filter(|(_, line)| line.layers != [0; 2]).map(layer).collect()
    }

    /// Adds to `next` what the stretching changes. Nodes come in order, so the edge before each is up to date.
    pub fn apply(&mut self, u: &[f64], next: &mut [f64]) {
        for Node { slot, couplings, spreading, rates, memories } in &mut self.nodes {
            let (slot, before) = (*slot, *slot - self.stride);
            let differences = [u[slot] - u[before], u[slot + self.stride] - u[slot]];
            self.edges[slot] -= rates[0] * (self.edges[slot] + differences[1]);
            let stretched = [differences[0] + self.edges[before], differences[1] + self.edges[slot]];
            let first = *spreading * (stretched[0] + stretched[1]);
            let second = couplings[1] * stretched[1] - couplings[0] * stretched[0] - first;
            memories[0] -= rates[1] * (memories[0] + second);
            memories[1] -= rates[2] * (memories[1] + first);
            next[slot] +=
                couplings[1] * self.edges[slot] - couplings[0] * self.edges[before] + memories[0] + memories[1];
        }
    }
}
