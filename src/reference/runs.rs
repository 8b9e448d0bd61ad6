//! Sorts the nodes into runs by how few numbers their steps must read, since reading them takes most of the time.

use std::ops::Range;

use rayon::prelude::*;

use super::stencil::Stencil;

/// The fewest nodes in a row that are worth a run of their own.
const SHORTEST_RUN: usize = 16;
/// Couplings that differ by this share differ by rounding.
const ROUNDING: f64 = 1e-14;
/// The share of each axis at which the models lie: the golden section, since interfaces tend to lie at round numbers.
const MODEL_PLACE: f64 = 0.618;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// With no friction, and couplings that are one number times the model node's, as wherever the density is uniform.
    Plain,
    /// Each node's couplings are one number times those of the slot this much further on. That is the node itself, or
    /// its like in the model plane, which stays in cache: about an axis, or in a lossy medium, most nodes have one.
    Like(isize),
}

pub struct Run {
    pub slots: Range<usize>,
    pub kind: Kind,
}

impl Stencil<'_> {
    /// The slot of the model node. The model plane runs through it, across the last axis.
    pub fn model(&self) -> usize {
        let grid = &self.grid;
        grid.slot_of(grid.lattice().cells.map(|cells| (MODEL_PLACE * cells as f64) as usize))
    }

    /// From a node's slot to its neighbours' on either side, and the model node's coupling to them.
    pub fn pairs(&self) -> Vec<(usize, f64)> {
        let model = self.model();
        let offsets = self.grid.lines.iter().flat_map(|line| (1..=self.grid.reach).map(|nodes| nodes * line.stride));
        offsets.enumerate().map(|(pair, offset)| (offset, self.couplings[[2 * pair, model]])).collect()
    }

    /// The number that makes the couplings of `model` those of `slot`, if any does.
    pub fn ratio(&self, slot: usize, model: usize) -> f64 {
        let size = |slot: usize| self.couplings[[0, slot]] + self.couplings[[self.neighbour(0, 1), slot]];
        if slot == model { 1.0 } else { size(slot) / size(model) }
    }

    pub fn is_like(&self, slot: usize, model: usize) -> bool {
        let ratio = self.ratio(slot, model);
        let slack = ROUNDING * (self.couplings[[0, slot]] + self.couplings[[self.neighbour(0, 1), slot]]);
        let mut pairs = self.couplings.column(slot).into_iter().zip(self.couplings.column(model));
        pairs.all(|(own, model)| (own - ratio * model).abs() <= slack)
    }

    /// All slots that have neighbours, in order.
    pub fn runs(&self) -> Vec<Run> {
        let grid = &self.grid;
        let model = self.model();
        // What a step gives for a ghost or a fixed node does not matter.
        let mut is_idle: Vec<bool> = self.mass.iter().map(|mass| *mass == 0.0).collect();
        let fixed = self.patches.iter().filter(|patch| patch.fixes).flat_map(|patch| &patch.slots);
        fixed.for_each(|&slot| is_idle[slot] = true);

        let to_model_plane =
            |slot: usize| (model / grid.plane() * grid.plane() + slot % grid.plane()) as isize - slot as isize;
        let is_even = self.is_even(model);
        let mut kinds = vec![Kind::Like(0); grid.size];
        prefer(&mut kinds, |slot| {
            let is_free = self.spring[slot] == 0.0 && self.friction[slot] == 0.0;
            (is_idle[slot] || is_even && is_free && self.is_like(slot, model)).then_some(Kind::Plain)
        });
        prefer(&mut kinds, |slot| {
            let offset = to_model_plane(slot);
            (is_idle[slot] || self.is_like(slot, slot.wrapping_add_signed(offset))).then_some(Kind::Like(offset))
        });

        let margin = grid.reach * grid.plane();
        let mut end = margin;
        let run = |kinds: &[Kind]| {
            end += kinds.len();
            Run { slots: end - kinds.len()..end, kind: kinds[0] }
        };
        kinds[margin..grid.size - margin].chunk_by(|a, b| a == b).map(run).collect()
    }

    /// Whether a node is coupled alike to both sides.
    pub fn is_even(&self, slot: usize) -> bool {
        let couplings = self.couplings.column(slot);
        (0..couplings.len())
            .step_by(2)
            .all(|row| (couplings[row] - couplings[row + 1]).abs() <= ROUNDING * couplings[0])
    }
}

/// Gives nodes that still read their own couplings a `better` kind, where enough in a row have the same.
fn prefer(kinds: &mut [Kind], better: impl Fn(usize) -> Option<Kind> + Sync) {
    let offer = |(slot, kind): (usize, &Kind)| if *kind == Kind::Like(0) { better(slot) } else { None };
    let offers: Vec<Option<Kind>> = kinds.par_iter().enumerate().map(offer).collect();
    let mut start = 0;
    for run in offers.chunk_by(|a, b| a == b) {
        if let Some(kind) = run[0].filter(|_| run.len() >= SHORTEST_RUN) {
            kinds[start..start + run.len()].fill(kind);
        }
        start += run.len();
    }
}
