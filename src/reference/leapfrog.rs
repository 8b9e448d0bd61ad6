//! Leapfrog in time:
//!
//! ```text
//! u⁺ = u + keep·(u − u⁻) + gain·(Σ coupling·(neighbour − u) − spring·u + force)
//! ```
//!
//! Friction and spring are centred on (u⁺ ± u⁻)/2, so neither limits the time step. Written in differences, rounding
//! errors do not build up over many steps. In a uniform 1D medium the longest stable step is exact.

use ndarray::Array1;
use pulp::Simd;
use rayon::prelude::*;

use super::forcing::Forcing;
use super::ghosts;
use super::layer::Layer;
use super::stencil::Stencil;
use crate::problem::Boundary;
use crate::simd::{Lanes, Sweep};

/// Nodes that one thread updates at a time.
const CHUNK: usize = 1 << 13;

/// Takes `steps` steps, and after each shows `watch` the last four levels and the number of the newest.
/// Only those four are ever held.
pub fn run(stencil: &Stencil, dt: f64, steps: usize, mut watch: impl FnMut(&[Vec<f64>; 4], usize)) {
    let (grid, problem) = (&stencil.grid, stencil.problem);
    let (points, mut levels) = (grid.points(&stencil.slots), [(); 4].map(|()| vec![0.0; grid.size]));
    for (&slot, (u, v)) in stencil
        .slots
        .iter()
        .zip(problem.initial_value.values(&points).into_iter().zip(problem.initial_velocity.values(&points)))
    {
        // A node that owns a sliver of the domain lies outside it, where the formulas need not hold.
        let [u, v] = [u, v].map(|value| if problem.wall.is_some() && !value.is_finite() { 0.0 } else { value });
        (levels[2][slot], levels[3][slot]) = (u - dt * v, u);
    }
    drop(points);
    ghosts::fill(&stencil.ghosts, &mut levels[3]);
    // With u⁻ = u⁺ − 2·dt·v₀, the first step is a step with another gain.
    let stiffness = 1.0 + 0.5 * dt * dt * &stencil.spring;
    let gains = [0.5 * dt * dt / &stiffness, dt * dt / (&stiffness + 0.5 * dt * &stencil.friction)];
    for (gain, (steps, span)) in gains.iter().zip([(0..1, 2.0), (1..steps, 1.0)]) {
        let mut update =
            Update::new(stencil, gain, (&stiffness - 0.5 * dt * &stencil.friction) * gain * (span / (dt * dt)), dt);
        for step in steps {
            levels.rotate_left(1);
            let [_, previous, current, next] = &mut levels;
            update.apply(previous, current, next, step, dt);
            ghosts::fill(&stencil.ghosts, next);
            watch(&levels, step + 1);
        }
    }
}

struct Update {
    keep: Vec<f64>,
    couplings: Vec<Vec<f64>>,
    /// From a node's slot to each neighbour's.
    offsets: Vec<isize>,
    springs: Vec<(usize, f64)>,
    layers: Vec<Layer>,
    forces: Vec<Forcing>,
    /// Forces that are the time derivative of these.
    impulses: Vec<Forcing>,
    /// Nodes, and the values that they take.
    fixed: Vec<(Vec<usize>, Forcing)>,
}

impl Update {
    fn new(stencil: &Stencil, gain: &Array1<f64>, keep: Array1<f64>, dt: f64) -> Self {
        let (grid, problem) = (&stencil.grid, stencil.problem);
        let couplings: Vec<Vec<f64>> =
            stencil.couplings.rows().into_iter().map(|coupling| (&coupling * gain).to_vec()).collect();
        let offsets = grid.lines.iter().flat_map(|line| {
            (1..=grid.reach).flat_map(|nodes| [-1, 1].map(|side| side * (nodes * line.stride) as isize))
        });
        let mut update = Self {
            keep: keep.iter().zip(&stencil.mass).map(|(keep, mass)| if *mass > 0.0 { *keep } else { 0.0 }).collect(),
            layers: Layer::all(stencil, &couplings, dt),
            couplings,
            offsets: offsets.collect(),
            springs: stencil
                .spring
                .indexed_iter()
                .filter(|(_, spring)| **spring != 0.0)
                .map(|(slot, spring)| (slot, spring * gain[slot]))
                .collect(),
            forces: Vec::new(),
            impulses: Vec::new(),
            fixed: Vec::new(),
        };
        if !problem.source.is_zero() {
            // The source stops at a layer, halfway through the first node's cell.
            let in_box = |slot: usize| {
                grid.lines
                    .iter()
                    .enumerate()
                    .map(move |(axis, line)| (0.5 - line.depth(grid.node(slot, axis) as f64).0).clamp(0.0, 1.0))
            };
            let nodes: Vec<_> =
                stencil.slots.iter().map(|&slot| (slot, gain[slot] * in_box(slot).product::<f64>())).collect();
            let axes: Vec<usize> = (0..problem.dimensions).collect();
            update.forces.push(Forcing::new(&problem.source, grid, &nodes, &grid.points(&stencil.slots), &axes));
        }
        for (patch, drive) in stencil.patches.iter().filter_map(|patch| Some((patch, patch.boundary.drive()?))) {
            let nodes: Vec<_> = patch
                .slots
                .iter()
                .zip(&patch.weights)
                .map(|(&slot, weight)| (slot, if patch.fixes { 1.0 } else { weight * gain[slot] }))
                .collect();
            let forcing = Forcing::new(drive, grid, &nodes, &patch.points, &patch.along);
            match patch.boundary {
                _ if patch.fixes => update.fixed.push((patch.slots.clone(), forcing)),
                Boundary::MovingWall { .. } => update.impulses.push(forcing),
                _ => update.forces.push(forcing),
            }
        }
        update
    }

    fn apply(&mut self, previous: &[f64], current: &[f64], next: &mut [f64], step: usize, dt: f64) {
        let margin = self.offsets[self.offsets.len() - 1].unsigned_abs();
        let sweep = |(index, next): (usize, &mut [f64])| {
            let (start, count) = (margin + index * CHUNK, next.len());
            let neighbour = |(coupling, offset): (&'_ Vec<f64>, &isize)| {
                (coupling[start..][..count].as_ptr(), current[start.wrapping_add_signed(*offset)..][..count].as_ptr())
            };
            let neighbours: Vec<_> = self.couplings.iter().zip(&self.offsets).map(neighbour).collect();
            Chunk {
                next,
                u: &current[start..][..count],
                previous: &previous[start..][..count],
                keep: &self.keep[start..][..count],
                neighbours: &neighbours,
            }
            .sweep(count);
        };
        let inner = &mut next[margin..current.len() - margin];
        if inner.len() > 4 * CHUNK {
            inner.par_chunks_mut(CHUNK).enumerate().for_each(sweep)
        } else {
            inner.chunks_mut(CHUNK).enumerate().for_each(sweep)
        }

        let t = step as f64 * dt;
        self.layers.iter_mut().for_each(|layer| layer.apply(current, next));
        self.springs.iter().for_each(|&(slot, spring)| next[slot] -= spring * current[slot]);
        self.forces.iter().for_each(|force| force.add_to(next, t, 1.0));
        // A difference, with the wall at rest up to the start, turns a jump in its velocity into the right impulse.
        for impulse in &self.impulses {
            let width = if step == 0 { dt } else { 2.0 * dt };
            impulse.add_to(next, t + dt, 1.0 / width);
            if step > 1 {
                impulse.add_to(next, t - dt, -1.0 / width);
            }
        }
        for (slots, values) in &self.fixed {
            slots.iter().for_each(|&slot| next[slot] = 0.0);
            values.add_to(next, t + dt, 1.0);
        }
    }
}

/// A run of slots, all of one length.
struct Chunk<'a> {
    next: &'a mut [f64],
    u: &'a [f64],
    previous: &'a [f64],
    keep: &'a [f64],
    /// Where each neighbour's couplings and values start.
    neighbours: &'a [(*const f64, *const f64)],
}

impl Sweep<f64> for Chunk<'_> {
    #[inline(always)]
    fn lanes<S: Simd>(&mut self, simd: S, at: usize) {
        let u = Lanes::load(simd, self.u, at);
        let mut change = Lanes::load(simd, self.keep, at) * (u - Lanes::load(simd, self.previous, at));
        for &(couplings, values) in self.neighbours {
            // SAFETY: both point into slices as long as `u`, which has just been read at the same place.
            let (coupling, value) =
                unsafe { (Lanes::read(simd, couplings.add(at)), Lanes::read(simd, values.add(at))) };
            change = coupling.fused(value - u, change);
        }
        (u + change).store(self.next, at);
    }
}
