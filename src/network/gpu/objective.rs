//! The loss and its gradient on a card, as recorded launches over buffers that stay put.

use wgpu::Buffer;

use super::launch::{Launch, QUAD, quads};
use super::packing::{Packing, Points, common_shape};
use super::source::wgsl;
use super::tiling::{Tiling, column_grid, vector_source};
use crate::device::Card;
use crate::network::{GPU_ACTIVATIONS, Network, Rows};

pub struct Objective {
    pub(super) card: &'static Card,
    pub(super) packing: Packing,
    pub(super) parameters: Buffer,
    pub(super) gradient: Buffer,
    pub(super) loss: Buffer,
    /// The jets, their gradients and each run's gradient. All batches use them in turn, and so do later rows.
    scratch: [Buffer; 3],
    residuals: Buffer,
    /// Rows in each term.
    lengths: Vec<usize>,
    /// Multiply-adds in one gradient.
    pub(super) work: usize,
    to_residuals: Vec<Launch>,
    /// Three for each batch, one that adds up the gradient, and one for the loss and any adaptive slope.
    to_loss: Vec<Launch>,
}

impl Objective {
    pub fn new(card: &'static Card, network: &Network, rows: &[Rows]) -> Self {
        let packing = Packing::new(&network.layout);
        let mut objective = Self {
            card,
            parameters: card.zeros(packing.quads),
            gradient: card.zeros(packing.quads),
            loss: card.zeros(1),
            scratch: [(); 3].map(|()| card.zeros(1)),
            residuals: card.zeros(1),
            packing,
            lengths: Vec::new(),
            work: 0,
            to_residuals: Vec::new(),
            to_loss: Vec::new(),
        };
        card.write(objective.parameters.slice(..), &objective.packing.pack(&network.parameters));
        objective.set_rows(rows);
        objective
    }

    /// Work that has been submitted still sees the old rows, and nothing waits for it.
    pub fn set_rows(&mut self, rows: &[Rows]) {
        let Self { card, packing, .. } = self;
        let shape = common_shape(rows);
        let points: usize = rows.iter().map(|rows| rows.len() * rows.shape.span).sum();
        let tiling = Tiling::new(card, packing, shape, points);
        let point_quads = shape.channels() * packing.jet_quads();

        // The jets and their gradients share the budget. A batch may pass its size by part of a row and its padding.
        let room = (GPU_ACTIVATIONS / 4 / 2).min(card.most_quads()) / point_quads;
        let room = room.min(card.limits.max_compute_workgroups_per_dimension as usize * tiling.points());
        let most = room.saturating_sub(shape.span + tiling.granule()).max(1);
        let size = points.div_ceil(points.div_ceil(most));
        let batches = Points::batches(rows, shape, size, tiling.granule());
        let largest = batches.iter().map(|batch| batch.rows.len()).max().expect("there are rows");
        let weights_grid = tiling.weights_grid(packing, largest);

        let needed = [largest * point_quads, largest * point_quads, weights_grid[1] * packing.quads];
        for (buffer, needed) in self.scratch.iter_mut().zip(needed) {
            if (buffer.size() as usize) < needed * QUAD {
                *buffer = card.zeros(needed);
            }
        }
        let [jets, gradients, partial] = [0, 1, 2].map(|index| quads(&self.scratch[index], 0, needed[index]));
        self.lengths = rows.iter().map(Rows::len).collect();
        self.residuals = card.zeros(self.lengths.iter().sum::<usize>().div_ceil(4));
        self.work = 3 * points * shape.channels() * packing.layout.count;
        let [parameters, gradient, residuals, loss] =
            [&self.parameters, &self.gradient, &self.residuals, &self.loss].map(|buffer| buffer.slice(..));

        let [forward, backward, compare, weights] = tiling.sources();
        let gather = vector_source("gather", wgsl!["sum", "gather"]);
        let total = vector_source("total", wgsl!["sum", "total"]);
        let [forward, backward, compare, weights, gather, total] =
            card.kernels([forward, backward, compare, weights, gather, total]);
        self.to_residuals.clear();
        self.to_loss.clear();
        for (index, batch) in batches.iter().enumerate() {
            let description = card.upload(&packing.describe(batch.rows.len(), shape, index == 0));
            let inputs = card.upload(&batch.inputs);
            let rows = card.upload(&batch.rows);
            let coefficients = card.upload(&batch.coefficients);
            let common = [description.slice(..), parameters, jets, gradients];
            let seeds = [&common[..], &[rows.slice(..), coefficients.slice(..), residuals]].concat();
            let grid = [batch.rows.len() / tiling.points(), 1];
            let forward = card.record(&forward, &[&common[..], &[inputs.slice(..)]].concat(), grid);
            let weights = card.record(&weights, &[&common[..], &[partial]].concat(), weights_grid);
            self.to_residuals.extend([forward.clone(), card.record(&compare, &seeds, grid)]);
            self.to_loss.extend([forward, card.record(&backward, &seeds, grid), weights]);
        }
        let sloped = card.upload(&packing.sloped());
        self.to_loss.push(card.record(&gather, &[partial, gradient], column_grid(card, packing)));
        self.to_loss.push(card.record(&total, &[sloped.slice(..), parameters, residuals, gradient, loss], [1, 1]));
    }

    /// The launches that fill `gradient` and `loss`.
    pub(super) fn to_loss(&self) -> &[Launch] {
        &self.to_loss
    }

    /// The launches that fill `gradient`.
    pub(super) fn to_gradient(&self) -> &[Launch] {
        let has_slope = self.packing.layout.architecture.adaptive_slope.is_some();
        &self.to_loss[..self.to_loss.len() - usize::from(!has_slope)]
    }

    pub fn parameters(&self) -> Vec<f64> {
        self.packing.unpack(&self.card.read([], self.parameters.slice(..)))
    }

    pub fn gradient(&self) -> Vec<f64> {
        self.packing.unpack(&self.card.read(self.to_gradient(), self.gradient.slice(..)))
    }

    pub fn residuals(&self) -> Vec<f64> {
        let residuals = self.card.read(&self.to_residuals, self.residuals.slice(..));
        residuals.into_iter().take(self.lengths.iter().sum()).map(f64::from).collect()
    }
}
