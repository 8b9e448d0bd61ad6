//! Adam on a card. Steps are submitted several at a time, and the host runs ahead of them.

use std::cell::RefCell;

use wgpu::{Buffer, SubmissionIndex};

use super::launch::{Launch, QUAD, quads};
use super::objective::Objective;
use super::source::wgsl;
use super::tiling::{VECTOR_THREADS, vector_source};
use crate::device::Card;
use crate::network::{AdamRates, Network, Rows, Stepper};

/// In one submission, whose cost they share. The card idles while the first is encoded, so more would not pay.
const MOST_STEPS: usize = 10;
/// Multiply-adds in one submission of several steps: a tenth of a second on a slow card, far below a driver's watchdog.
const MOST_WORK: usize = 10_000_000_000;

pub struct GpuAdam {
    objective: Objective,
    moments: Buffer,
    /// Those of each step of a submission, as far apart as bindings must be.
    rates: Buffer,
    /// One for each step of a submission.
    updates: Vec<Launch>,
    queue: RefCell<Queue>,
}

#[derive(Default)]
struct Queue {
    /// The steps that have not been submitted.
    waiting: Vec<AdamRates>,
    last: Option<SubmissionIndex>,
}

/// Quads from one binding of a buffer to the next.
fn spacing(card: &Card) -> usize {
    (card.limits.min_storage_buffer_offset_alignment as usize).div_ceil(QUAD)
}

impl GpuAdam {
    pub fn new(card: &'static Card, network: &Network, rows: &[Rows]) -> Self {
        let compile = || card.kernels([vector_source("adam", wgsl!["adam"])]);
        let (objective, [kernel]) = rayon::join(|| Objective::new(card, network, rows), compile);
        let moments = card.zeros(2 * objective.packing.quads);
        let rates = card.zeros(MOST_STEPS * spacing(card));
        let update = |step: usize| {
            let rest = [&objective.gradient, &objective.parameters, &moments].map(|buffer| buffer.slice(..));
            let buffers = [&[quads(&rates, step * spacing(card), 1)], &rest[..]].concat();
            card.record(&kernel, &buffers, [objective.packing.quads.div_ceil(VECTOR_THREADS), 1])
        };
        let updates = (0..MOST_STEPS).map(update).collect();
        Self { objective, moments, rates, updates, queue: RefCell::default() }
    }

    pub(super) fn launches(&self, step: usize) -> impl Iterator<Item = &Launch> {
        self.objective.to_gradient().iter().chain([&self.updates[step]])
    }

    /// Submits the waiting steps. It then waits for the submission before, so the card always has work, but never much.
    fn submit(&self) {
        let card = self.objective.card;
        let Queue { waiting, last } = &mut *self.queue.borrow_mut();
        if waiting.is_empty() {
            return;
        }
        let mut table = vec![[0.0; 4]; waiting.len() * spacing(card)];
        for (quad, rates) in table.iter_mut().step_by(spacing(card)).zip(&*waiting) {
            *quad = [rates.step as f32, rates.floor as f32, 0.0, 0.0];
        }
        card.write(self.rates.slice(..), &table);
        let submission = card.replay((0..waiting.len()).flat_map(|step| self.launches(step)));
        waiting.clear();
        if let Some(before) = last.replace(submission) {
            card.finish(before);
        }
    }

    /// With every step so far on its way.
    fn objective(&self) -> &Objective {
        self.submit();
        &self.objective
    }
}

impl Stepper for GpuAdam {
    fn set_rows(&mut self, rows: &[Rows]) {
        self.submit();
        self.objective.set_rows(rows);
    }

    fn step(&mut self, rates: AdamRates) {
        let waiting = &mut self.queue.get_mut().waiting;
        waiting.push(rates);
        if waiting.len() >= MOST_STEPS.min(MOST_WORK / self.objective.work) {
            self.submit();
        }
    }

    fn loss(&self) -> f64 {
        self.objective().residuals().iter().map(|residual| residual * residual).sum()
    }

    fn residuals(&self) -> Option<Vec<f64>> {
        Some(self.objective().residuals())
    }

    fn parameters(&self) -> Vec<f64> {
        self.objective().parameters()
    }

    fn moments(&self) -> Vec<f64> {
        let Objective { card, packing, .. } = self.objective();
        packing.unpack(&card.read([], self.moments.slice(..)))
    }

    fn set_moments(&mut self, moments: &[f64]) {
        let Objective { card, packing, .. } = self.objective();
        card.write(self.moments.slice(..), &packing.pack(moments));
    }
}
