//! Sources and the values of faces. The shapes of a separated one stay on the card, which is fed their amplitudes.
//! A mixed one is evaluated by the CPU at each step, where it matters, and the card is fed the values.

use std::ops::Range;

use rayon::prelude::*;

use super::batch::{Batch, Feed, List};
use super::field::Field;
use super::kernel::{Kernel, Source};
use super::sparse::{self, Entry, Fixers, Operand};
use super::store::parts;
use crate::error::Result;
use crate::reference::drives::Drives;
use crate::reference::forcing::{Force, Forcing};
use crate::reference::grid::BLOCK;

/// The most values of a mixed forcing in one batch. Sending so many takes far longer than a submission.
const MOST_FED: usize = 1 << 20;

/// A forcing on the card.
pub struct Driver {
    /// The place in `Drives::fixed` of the face whose values it gives, unless it is a force.
    fixer: Option<usize>,
    kernels: Kernels,
}

enum Kernels {
    Separated(Vec<List>),
    Mixed(Kernel),
}

/// The numbers that a batch must be able to feed at once. Each step's amplitudes should fit many times over.
pub fn feed_capacity(field: &Field, drives: &Drives) -> usize {
    let wanted = |forcing: &Forcing| match forcing {
        Forcing::Separated(terms) => terms.len(),
        Forcing::Mixed { .. } => MOST_FED.min(field.store.most_items(1)),
    };
    drives.all().map(wanted).fold(BLOCK.min(field.store.most_items(1)), usize::max)
}

impl Driver {
    pub fn new(field: &Field, feed: &Feed, fixers: &Fixers, forcing: &Forcing, fixer: Option<usize>) -> Result<Self> {
        let kernels = if let Forcing::Separated(terms) = forcing {
            let mut entries = Vec::new();
            for (column, (shape, _)) in terms.iter().enumerate() {
                let own = shape.entries().filter(|&(slot, _)| fixers.of(slot) == fixer);
                entries.extend(own.map(|(slot, weight)| Entry { slot, column, weight }));
            }
            entries.par_sort_by_key(|entry| entry.slot);
            Kernels::Separated(sparse::product(field, &entries, Operand::Fed(feed), fixer.is_none())?)
        } else {
            let source = Source::new(field).reads("slots", &feed.slots).reads("feed", &feed.values);
            Kernels::Mixed(source.constant("IS_FORCE", fixer.is_none()).for_each(include_str!("shaders/samples.wgsl"))?)
        };
        Ok(Self { fixer, kernels })
    }

    /// Applies a `force` of its own forcing to a `level`.
    pub fn apply(&self, batch: &mut Batch, field: &Field, fixers: &Fixers, force: &Force, level: usize) -> Result<()> {
        match &self.kernels {
            Kernels::Separated(lists) => {
                let amplitudes = force.amplitudes();
                if amplitudes.iter().any(|amplitude| *amplitude != 0.0) {
                    let fed = batch.feed(field, &amplitudes, &[])?;
                    batch.visit_all(lists, level, fed);
                }
            }
            Kernels::Mixed(kernel) => {
                let (slots, values) = self.sums_by_slot(fixers, force);
                for part in parts(slots.len(), batch.feed.capacity) {
                    let fed = batch.feed(field, &values[part.clone()], &slots[part.clone()])?;
                    batch.visit(kernel, level, fed..fed + part.len(), 0);
                }
            }
        }
        Ok(())
    }

    /// The slots that a mixed force acts on, each once, and what it adds to them.
    fn sums_by_slot(&self, fixers: &Fixers, force: &Force) -> (Vec<u32>, Vec<f64>) {
        let blocks = |range: &Range<usize>| {
            let start = range.start;
            parts(range.len(), BLOCK).map(move |part| start + part.start..start + part.end)
        };
        let fixer = self.fixer;
        let evaluate = |block: Range<usize>| {
            let mut samples = Vec::with_capacity(block.len());
            force.each_sample(block, |slot, value| {
                samples.extend((fixers.of(slot) == fixer).then_some((slot as u32, value)))
            });
            samples
        };
        let blocks: Vec<Range<usize>> = force.support.iter().flat_map(blocks).collect();
        let samples = blocks.into_par_iter().map(evaluate).collect::<Vec<_>>().concat();
        let sum = |samples: &[(u32, f64)]| (samples[0].0, samples.iter().map(|sample| sample.1).sum::<f64>());
        samples.chunk_by(|a, b| a.0 == b.0).map(sum).unzip()
    }
}
