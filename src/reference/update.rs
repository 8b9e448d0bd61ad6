//! One leapfrog step:
//!
//! ```text
//! u⁺ = u + keep·(u − u⁻) + gain·(Σ coupling·(neighbour − u) − spring·u + force)
//! ```
//!
//! Friction and spring are centred on (u⁺ ± u⁻)/2, so neither limits the time step. Written in differences, rounding
//! errors do not build up over many steps. In a uniform 1D medium the longest stable step is exact.

use std::ops::Range;

use pulp::Simd;
use rayon::prelude::*;

use super::clock::Clock;
use super::drives::{Drives, Moment};
use super::factors::Factors;
use super::leapfrog::Strip;
use super::oblique::Diagonal;
use super::runs::{Kind, Run};
use super::stencil::Stencil;
use crate::simd::{Lanes, Sweep};

/// Nodes that one thread updates at a time, where the grid is one slab.
const CHUNK: usize = 1 << 14;

pub struct Update<'a> {
    stencil: &'a Stencil<'a>,
    pub factors: Factors<'a>,
    pub drives: Drives<'a>,
    pub gain: Vec<f64>,
    keep: Vec<f64>,
    pairs: Vec<(usize, f64)>,
    /// The gain, times the ratio of a node's couplings to those that its run reads.
    strength: Vec<f64>,
    runs: Vec<Run>,
    springs: Vec<(usize, f64)>,
}

/// Those of `entries`, which are in order of their slots, that lie in `strip`.
pub fn within<T>(entries: &[T], slot: impl Fn(&T) -> usize, strip: &Strip<&mut [f64]>) -> Range<usize> {
    let [first, end] =
        [0, strip.values.len()].map(|offset| entries.partition_point(|entry| slot(entry) < strip.first + offset));
    first..end
}

impl<'a> Update<'a> {
    /// It takes no step before `set_gains`.
    pub fn new(stencil: &'a Stencil, clock: Clock) -> Self {
        let factors = Factors::new(stencil, clock);
        let [gain, keep, strength] = [(); 3].map(|()| vec![0.0; stencil.grid.size]);
        Self {
            stencil,
            drives: Drives::new(stencil, clock, &factors),
            gain,
            keep,
            pairs: stencil.pairs(),
            strength,
            runs: stencil.runs(),
            springs: factors.springs(),
            factors,
        }
    }

    pub fn set_gains(&mut self, is_first: bool) {
        let Self { factors, gain, keep, strength, .. } = self;
        (&mut *gain, keep).into_par_iter().enumerate().for_each(|(slot, (gain, keep))| {
            *gain = if is_first { factors.first_gain(slot) } else { factors.gain(slot) };
            *keep = factors.keep(slot, is_first);
        });
        let model = self.stencil.model();
        for (slot, kind) in self.runs.iter().flat_map(|run| run.slots.clone().map(|slot| (slot, run.kind))) {
            let read = if let Kind::Like(offset) = kind { slot.wrapping_add_signed(offset) } else { model };
            // A ghost, or its model, may have no couplings.
            strength[slot] = Some(gain[slot] * self.stencil.ratio(slot, read)).filter(|s| s.is_finite()).unwrap_or(0.0);
        }
    }

    /// Turns u⁻ into u⁺, without diagonals, springs and forces.
    pub fn propagate(&self, current: &Strip<&[f64]>, next: &mut Strip<&mut [f64]>) {
        let couplings = self.stencil.couplings.as_slice().expect("the rows are contiguous");
        let chunk = |(index, values): (usize, &mut [f64])| {
            let (first, end) = (next.first + index * CHUNK, next.first + index * CHUNK + values.len());
            let runs = &self.runs[self.runs.partition_point(|run| run.slots.end <= first)..];
            for run in runs.iter().take_while(|run| run.slots.start < end) {
                let slots = run.slots.start.max(first)..run.slots.end.min(end);
                let margin = self.pairs[self.pairs.len() - 1].0;
                let around = &current.values[slots.start - margin - current.first..slots.end + margin - current.first];
                let nodes = Nodes { next: &mut values[slots.start - first..slots.end - first], around, margin };
                let strength = &self.strength[slots.clone()];
                match (run.kind, &self.pairs[..]) {
                    (Kind::Plain, &[a]) => Plain { nodes, strength, pairs: [a] }.sweep_aligned(slots),
                    (Kind::Plain, &[a, b]) => Plain { nodes, strength, pairs: [a, b] }.sweep_aligned(slots),
                    (Kind::Plain, &[a, b, c]) => Plain { nodes, strength, pairs: [a, b, c] }.sweep_aligned(slots),
                    (Kind::Plain, pairs) => Plain { nodes, strength, pairs }.sweep_aligned(slots),
                    (Kind::Like(offset), pairs) => {
                        let keep = &self.keep[slots.clone()];
                        let couplings = &couplings[slots.start.wrapping_add_signed(offset)..];
                        General { nodes, strength, keep, couplings, row: self.gain.len(), pairs }.sweep_aligned(slots)
                    }
                }
            }
        };
        if next.values.len() == self.gain.len() && next.values.len() > 2 * CHUNK {
            next.values.par_chunks_mut(CHUNK).enumerate().for_each(chunk)
        } else {
            chunk((0, next.values))
        }
    }

    /// Adds the diagonals, the springs and the forces, and sets the fixed nodes.
    pub fn drive(&self, current: &Strip<&[f64]>, next: &mut Strip<&mut [f64]>, moment: &Moment) {
        let diagonals = &self.stencil.diagonals;
        for &Diagonal { slot, other, coupling } in &diagonals[within(diagonals, |diagonal| diagonal.slot, next)] {
            let difference = current.values[other - current.first] - current.values[slot - current.first];
            next.values[slot - next.first] += self.gain[slot] * coupling * difference;
        }
        for &(slot, spring) in &self.springs[within(&self.springs, |spring| spring.0, next)] {
            next.values[slot - next.first] -= spring * self.gain[slot] * current.values[slot - current.first];
        }
        // The forces hold the gain of the later steps.
        let before = (moment.step == 0 && !moment.forces.is_empty()).then(|| next.values.to_vec());
        moment.forces.iter().for_each(|(_, force)| force.add_to(next));
        for ((value, before), slot) in next.values.iter_mut().zip(before.unwrap_or_default()).zip(next.first..) {
            *value = before + (*value - before) * self.gain[slot] / self.factors.gain(slot);
        }
        for ((slots, _), values) in self.drives.fixed.iter().zip(&moment.values) {
            slots[within(slots, |slot| *slot, next)].iter().for_each(|&slot| next.values[slot - next.first] = 0.0);
            values.iter().for_each(|values| values.add_to(next));
        }
    }
}

/// A run of nodes. `around` is u from `margin` slots before them to as many after, which no pair's offset exceeds.
struct Nodes<'a> {
    next: &'a mut [f64],
    around: &'a [f64],
    margin: usize,
}

impl Nodes<'_> {
    /// u⁻ and u.
    #[inline(always)]
    fn levels<S: Simd>(&self, simd: S, at: usize) -> [Lanes<f64, S>; 2] {
        [Lanes::load(simd, self.next, at), Lanes::load(simd, self.around, self.margin + at)]
    }

    /// # Safety
    /// `levels` must have been read at the same place, and `offset` be that of a pair.
    #[inline(always)]
    unsafe fn neighbours<S: Simd>(&self, simd: S, at: usize, offset: usize) -> [Lanes<f64, S>; 2] {
        unsafe {
            let own = self.around.as_ptr().add(self.margin + at);
            [Lanes::read(simd, own.sub(offset)), Lanes::read(simd, own.add(offset))]
        }
    }
}

/// As an array, `pairs` stays in registers.
struct Plain<'a, P> {
    nodes: Nodes<'a>,
    pairs: P,
    strength: &'a [f64],
}

impl<P: AsRef<[(usize, f64)]>> Sweep<f64> for Plain<'_, P> {
    #[inline(always)]
    fn lanes<S: Simd>(&mut self, simd: S, at: usize) {
        let [previous, u] = self.nodes.levels(simd, at);
        let mut pull = u.all(0.0);
        for &(offset, weight) in self.pairs.as_ref() {
            // SAFETY: as `neighbours` asks.
            let [before, after] = unsafe { self.nodes.neighbours(simd, at, offset) };
            pull = ((before - u) + (after - u)).fused(u.all(weight), pull);
        }
        (u + pull.fused(Lanes::load(simd, self.strength, at), u - previous)).store(self.nodes.next, at);
    }
}

struct General<'a> {
    nodes: Nodes<'a>,
    strength: &'a [f64],
    keep: &'a [f64],
    /// From the first node on; those to each further neighbour lie `row` further.
    couplings: &'a [f64],
    row: usize,
    pairs: &'a [(usize, f64)],
}

impl Sweep<f64> for General<'_> {
    #[inline(always)]
    fn lanes<S: Simd>(&mut self, simd: S, at: usize) {
        let [previous, u] = self.nodes.levels(simd, at);
        let (mut pull, mut place) = (u.all(0.0), at);
        for &(offset, _) in self.pairs {
            // SAFETY: as `neighbours` asks.
            for neighbour in unsafe { self.nodes.neighbours(simd, at, offset) } {
                (pull, place) =
                    ((neighbour - u).fused(Lanes::load(simd, self.couplings, place), pull), place + self.row);
            }
        }
        let kept = Lanes::load(simd, self.keep, at) * (u - previous);
        (u + pull.fused(Lanes::load(simd, self.strength, at), kept)).store(self.nodes.next, at);
    }
}
