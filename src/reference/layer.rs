//! Perfectly matched layers behind absorbing faces, wherever a simple condition would echo.
//!
//! In a layer ∂ₓ becomes ∂ₓ/s with s = 1 + σ/iω, so a wave enters at any angle without an echo and dies away.
//! Dividing f by s adds a memory m with ṁ = −σ(m + f). A radius is stretched likewise, by ∫σ dr / r.
//! A layer has the stencil's own order, and starts with as many plain cells as that reaches.

use std::ops::Range;

use pulp::Simd;

use super::grid::{self, Grid, Line};
use super::leapfrog::Strip;
use super::order::flux_weights;
use super::stencil::Stencil;
use crate::formula::{Formula, TIME};
use crate::problem::{Boundary, Problem};
use crate::simd::{Lanes, Sweep};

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
/// A steady wave between two walls runs on for ever. It counts as so many lengths of the box.
const STEADY_RUN: f64 = 4.0;

/// The time that a node of a layer adds to a step, in updates of a plain node.
pub const COST: f64 = 4.0;

/// How far a wave can run along a face. One wall doubles that, and between two it goes on for the whole time span.
fn run_along(problem: &Problem, face: usize) -> f64 {
    let run = |axis: usize| {
        let ends = problem.faces[2 * axis..][..2].iter();
        let open = ends.filter(|end| matches!(end.boundary, Boundary::Absorbing) && problem.wall.is_none()).count();
        2.0 * grid::length(problem, axis) / open as f64
    };
    let across = (0..problem.dimensions).filter(|axis| *axis != face / 2);
    across.map(run).fold(0.0, f64::hypot).min(if problem.frame.is_steady { STEADY_RUN } else { problem.extent[TIME] })
}

/// In 1D u_t + c·∂u/∂n = 0 is exact, unless the medium is lossy there or a plane wave comes in.
fn is_needed(problem: &Problem, face: usize) -> bool {
    let medium = &problem.medium;
    let end = [problem.frame.view(0)[face % 2], 0.0, 0.0, 0.0];
    let mut losses = medium.power_law.iter().map(|law| &law.loss).chain([&medium.damping]);
    let is_entry = problem.sources.waves.iter().any(|wave| wave.direction[0] * problem.faces[face].outward < 0.0);
    let is_open = matches!(problem.faces[face].boundary, Boundary::Absorbing);
    is_open && (problem.dimensions > 1 || is_entry || losses.any(|loss| loss.value(end) > 0.0))
}

/// The cells of the layer behind `face`, if it has one, with the `reach` plain ones.
pub fn cells(problem: &Problem, face: usize, spacing: f64, reach: usize) -> usize {
    let depth = 0.5 * (LEAST_COSINE * run_along(problem, face) - problem.faces[face].clearance);
    let wanted = reach + EXTRA_CELLS + (depth.clamp(LEAST_DEPTH, MOST_DEPTH) / spacing) as usize;
    // An inner layer stops short of the axis.
    let radius = problem.radius.as_ref().filter(|_| face == 0);
    let to_axis = |radius: &Formula| radius.value([problem.frame.view(0)[0], 0.0, 0.0, 0.0]) / spacing - 1.0;
    let cells = radius.map_or(wanted, |radius| wanted.min(to_axis(radius) as usize));
    if is_needed(problem, face) && cells > reach { cells } else { 0 }
}

/// 2∫σ across the layer of this `depth` behind `face`.
fn attenuation(problem: &Problem, face: usize, depth: f64) -> f64 {
    let run = run_along(problem, face);
    let secant = (run / (problem.faces[face].clearance + 2.0 * depth)).hypot(1.0);
    // The echo comes from an image at the complex depth i·attenuation/k, so it is weak once that is beyond the run.
    let enough = GRAZING + 1.5 * problem.spectrum.top * problem.slowness(0) * run;
    (GRAZING * secant).min(enough).max(ATTENUATION)
}

/// σ along one axis. It rises as the square of the depth, and is set for the top speed of 1.
pub struct Profile<'a> {
    line: &'a Line,
    plain_cells: f64,
    /// On either side: the cells over which σ rises, and its highest value.
    rises: [(f64, f64); 2],
}

impl<'a> Profile<'a> {
    pub fn new(problem: &Problem, grid: &'a Grid, axis: usize) -> Self {
        let line = &grid.lines[axis];
        let rise = |side: usize| {
            let cells = line.layers[side].saturating_sub(grid.reach).max(1) as f64;
            let thickness = cells * line.spacing;
            (cells, 1.5 * attenuation(problem, 2 * axis + side, thickness) / thickness)
        };
        Self { line, plain_cells: grid.reach as f64, rises: [0, 1].map(rise) }
    }

    fn sigma(&self, node: f64) -> f64 {
        let (depth, side) = self.line.depth(node);
        let (cells, highest) = self.rises[side];
        highest * ((depth - self.plain_cells).max(0.0) / cells).powi(2)
    }

    /// ∫σ dx from the box to a node, which is negative on the low side.
    pub fn integral(&self, node: f64) -> f64 {
        let (depth, side) = self.line.depth(node);
        self.sigma(node) * (depth - self.plain_cells).max(0.0) / 3.0 * self.line.spacing * [-1.0, 1.0][side]
    }
}

/// The coefficients of the layers along one axis.
pub struct Stretching<'a> {
    stencil: &'a Stencil<'a>,
    axis: usize,
    profile: Profile<'a>,
    /// That of the axis's origin, if it is a radius.
    pub radius: Option<f64>,
    pub flux_weights: Vec<f64>,
    dt: f64,
}

impl<'a> Stretching<'a> {
    pub fn new(stencil: &'a Stencil, axis: usize, dt: f64) -> Self {
        let (grid, problem) = (&stencil.grid, stencil.problem);
        let radius = problem.radius.as_ref().filter(|_| axis == 0).map(|radius| radius.value([0.0; 4]));
        let profile = Profile::new(problem, grid, axis);
        Self { stencil, axis, profile, radius, flux_weights: flux_weights(grid.reach), dt }
    }

    /// The conductances of the edges before and after a node, over its mass and times its `gain`; and then the part of
    /// those that stands for u_r / r.
    pub fn couplings(&self, slot: usize, gain: f64) -> [f64; 3] {
        let (stencil, reach) = (self.stencil, self.flux_weights.len());
        // Only the edge on its own side couples a node to the furthest that it reaches.
        let furthest = |side: isize| stencil.couplings[[stencil.neighbour(self.axis, side * reach as isize), slot]];
        let [before, after] = [-1, 1].map(|side| furthest(side) / self.flux_weights[reach - 1] * gain);
        let spreads = self.radius.is_some() && before != 0.0 && after != 0.0;
        [before, after, if spreads { 0.5 * (after - before) } else { 0.0 }]
    }

    /// σ·dt/(1 + σ·dt), which keeps s linear in σ: for the edges before and after a node, for itself, and for the radius.
    pub fn rates(&self, node: isize) -> [f64; 4] {
        let (line, place) = (self.profile.line, node as f64);
        let edge = |side: f64| self.profile.sigma((place + 0.5 * side).clamp(0.5, line.cells as f64 - 0.5));
        let radius = self.radius.map(|origin| origin + line.coordinate(place)).filter(|radius| *radius > 0.0);
        let stretch = radius.map_or(0.0, |radius| self.profile.integral(place).max(0.0) / radius);
        [edge(-1.0), edge(1.0), self.profile.sigma(place), stretch]
            .map(|sigma| sigma * self.dt / (1.0 + sigma * self.dt))
    }
}

// What the nodes of a layer hold, as rows of their run's block.
/// Two rows: those of the edges before and after.
const COUPLINGS: usize = 0;
const RATES: [usize; 4] = [2, 3, 4, 8];
/// Of the slopes along those edges, of the second derivative, and of u_r / r.
const MEMORIES: [usize; 4] = [5, 6, 7, 9];
const SPREADING: usize = 10;
/// The rows of a straight axis, and of a radius.
const ROWS: [usize; 2] = [8, 11];

/// The layers of one axis, within one slab.
pub struct Layer {
    stride: usize,
    is_radial: bool,
    flux_weights: Vec<f64>,
    /// Slots in a row, and a block for each such run in turn.
    runs: Vec<Range<usize>>,
    blocks: Vec<f64>,
}

impl Layer {
    /// `gain` is that of the update.
    pub fn all(stencil: &Stencil, slots: Range<usize>, gain: &[f64], dt: f64) -> Vec<Self> {
        let [first, end] = [slots.start, slots.end].map(|slot| stencil.slots.partition_point(|own| *own < slot));
        let axes = (0..stencil.grid.lines.len()).filter(|&axis| stencil.grid.lines[axis].layers != [0; 2]);
        axes.map(|axis| Self::new(stencil, axis, &stencil.slots[first..end], gain, dt)).collect()
    }

    fn new(stencil: &Stencil, axis: usize, slots: &[usize], gain: &[f64], dt: f64) -> Self {
        let grid = &stencil.grid;
        let stretching = Stretching::new(stencil, axis, dt);
        let is_radial = stretching.radius.is_some();
        let node = |&slot: &usize| {
            let mut rows = [0.0; ROWS[1]];
            [rows[COUPLINGS], rows[COUPLINGS + 1], rows[SPREADING]] = stretching.couplings(slot, gain[slot]);
            RATES.into_iter().zip(stretching.rates(grid.node(slot, axis))).for_each(|(row, rate)| rows[row] = rate);
            rows
        };
        let stretched: Vec<usize> = slots.iter().copied().filter(|&slot| grid.is_stretched(slot, axis)).collect();
        let mut runs = Vec::new();
        let mut blocks = Vec::new();
        for run in stretched.chunk_by(|a, b| a + 1 == *b) {
            let nodes: Vec<_> = run.iter().map(node).collect();
            runs.push(run[0]..run[0] + run.len());
            (0..ROWS[usize::from(is_radial)]).for_each(|row| blocks.extend(nodes.iter().map(|node| node[row])));
        }
        Self { stride: grid.lines[axis].stride, is_radial, flux_weights: stretching.flux_weights, runs, blocks }
    }

    /// Adds to `next` what the stretching changes.
    pub fn apply(&mut self, current: &Strip<&[f64]>, next: &mut Strip<&mut [f64]>) {
        let margin = self.flux_weights.len() * self.stride;
        let mut blocks = &mut self.blocks[..];
        for run in &self.runs {
            let size = ROWS[usize::from(self.is_radial)] * run.len();
            let stretch = Stretch {
                around: &current.values[run.start - margin - current.first..run.end + margin - current.first],
                next: &mut next.values[run.start - next.first..run.end - next.first],
                block: blocks.split_off_mut(..size).expect("each run has a block"),
                stride: self.stride,
                is_radial: self.is_radial,
                flux_weights: &self.flux_weights,
            };
            stretch.sweep(run.len());
        }
    }
}

/// One run. `around` is u as far as the stencil reaches on either side.
struct Stretch<'a> {
    around: &'a [f64],
    next: &'a mut [f64],
    block: &'a mut [f64],
    stride: usize,
    is_radial: bool,
    flux_weights: &'a [f64],
}

impl Stretch<'_> {
    #[inline(always)]
    fn row<S: Simd>(&self, simd: S, at: usize, row: usize) -> Lanes<f64, S> {
        Lanes::load(simd, self.block, row * self.next.len() + at)
    }

    /// What dividing `value` by s adds to it.
    #[inline(always)]
    fn remember<S: Simd>(&mut self, simd: S, at: usize, index: usize, value: Lanes<f64, S>) -> Lanes<f64, S> {
        let before = self.row(simd, at, MEMORIES[index]);
        let memory = before - self.row(simd, at, RATES[index]) * (before + value);
        memory.store(self.block, MEMORIES[index] * self.next.len() + at);
        memory
    }
}

impl Sweep<f64> for Stretch<'_> {
    #[inline(always)]
    fn lanes<S: Simd>(&mut self, simd: S, at: usize) {
        let own = self.flux_weights.len() * self.stride + at;
        let mut inner = [Lanes::load(simd, self.around, own); 2];
        let mut slopes = [inner[0].all(0.0); 2];
        for (index, weight) in self.flux_weights.iter().enumerate() {
            let offset = (index + 1) * self.stride;
            let outer = [Lanes::load(simd, self.around, own - offset), Lanes::load(simd, self.around, own + offset)];
            slopes[0] = (inner[1] - outer[0]).fused(Lanes::splat(simd, *weight), slopes[0]);
            slopes[1] = (outer[1] - inner[0]).fused(Lanes::splat(simd, *weight), slopes[1]);
            inner = outer;
        }
        let couplings = [self.row(simd, at, COUPLINGS), self.row(simd, at, COUPLINGS + 1)];
        let edges = [self.remember(simd, at, 0, slopes[0]), self.remember(simd, at, 1, slopes[1])];
        let stretched = [slopes[0] + edges[0], slopes[1] + edges[1]];
        let mut second = couplings[1] * stretched[1] - couplings[0] * stretched[0];
        let mut next = Lanes::load(simd, self.next, at) + (couplings[1] * edges[1] - couplings[0] * edges[0]);
        if self.is_radial {
            let first = self.row(simd, at, SPREADING) * (stretched[0] + stretched[1]);
            second = second - first;
            next = next + self.remember(simd, at, 3, first);
        }
        (next + self.remember(simd, at, 2, second)).store(self.next, at);
    }
}
