//! L-BFGS. No test compares with a fixed threshold, so it works the same on a loss of any size.

use std::collections::VecDeque;

use super::line_search::{Trial, strong_wolfe};
use super::{Optimizer, Stop};
use crate::network::{Batch, Compute, Mlp, Network, Rows};
use crate::simd::{add_scaled, dot};

pub struct Lbfgs {
    network: Network,
    compute: Compute,
    batch: Batch,
    loss: f64,
    gradient: Vec<f64>,
    /// Oldest first.
    pairs: VecDeque<Pair>,
    history: usize,
}

/// A step s, the change y of the gradient over it, and s·y.
struct Pair {
    step: Vec<f64>,
    change: Vec<f64>,
    curvature: f64,
}

impl Lbfgs {
    pub fn new(network: Network, rows: &[Rows], compute: &Compute, history: usize) -> Self {
        let batch = Batch::new(&network.layout, rows, compute);
        let (loss, gradient) = Mlp::new(&network.parameters, compute).loss_and_gradient(&batch);
        Self { network, compute: compute.clone(), batch, loss, gradient, pairs: VecDeque::new(), history }
    }

    /// −H·g by the two-loop recursion.
    fn direction(&self) -> Vec<f64> {
        let mut direction: Vec<f64> = self.gradient.iter().map(|part| -part).collect();
        let mut shares = Vec::with_capacity(self.pairs.len());
        for pair in self.pairs.iter().rev() {
            let share = dot(&pair.step, &direction) / pair.curvature;
            add_scaled(&mut direction, -share, &pair.change);
            shares.push(share);
        }
        // With no history, take the step that would bring a loss that falls linearly to zero.
        let scale = (self.pairs.back()).map_or_else(
            || self.loss / dot(&self.gradient, &self.gradient),
            |pair| pair.curvature / dot(&pair.change, &pair.change),
        );
        direction.iter_mut().for_each(|part| *part *= scale);
        for (pair, share) in self.pairs.iter().zip(shares.iter().rev()) {
            let excess = share - dot(&pair.change, &direction) / pair.curvature;
            add_scaled(&mut direction, excess, &pair.step);
        }
        direction
    }

    fn try_step(&mut self) -> Option<()> {
        let direction = self.direction();
        let start = Trial { length: 0.0, loss: self.loss, slope: dot(&self.gradient, &direction) };
        let (found, (parameters, gradient)) = strong_wolfe(start, |length| {
            let mut parameters = self.network.parameters.clone();
            add_scaled(&mut parameters, length, &direction);
            let (loss, gradient) = Mlp::new(&parameters, &self.compute).loss_and_gradient(&self.batch);
            (Trial { length, loss, slope: dot(&gradient, &direction) }, (parameters, gradient))
        })?;
        let step: Vec<f64> = direction.iter().map(|part| found.length * part).collect();
        let change: Vec<f64> = gradient.iter().zip(&self.gradient).map(|(new, old)| new - old).collect();
        let curvature = dot(&step, &change);
        if curvature > 0.0 {
            self.pairs.drain(..(self.pairs.len() + 1).saturating_sub(self.history));
            self.pairs.push_back(Pair { step, change, curvature });
        }
        (self.network.parameters, self.gradient, self.loss) = (parameters, gradient, found.loss);
        Some(())
    }
}

impl Optimizer for Lbfgs {
    /// The history stays: each pair was measured on one set of rows.
    fn set_rows(&mut self, rows: Vec<Rows>) {
        *self = Self {
            pairs: std::mem::take(&mut self.pairs),
            ..Self::new(self.network(), &rows, &self.compute, self.history)
        };
    }

    fn step(&mut self) -> Result<(), Stop> {
        if self.gradient.iter().all(|part| *part == 0.0) {
            return Err(Stop::ZeroGradient);
        }
        while self.try_step().is_none() {
            if self.pairs.is_empty() {
                return Err(Stop::NoDescent);
            }
            self.pairs.clear();
        }
        Ok(())
    }

    fn loss(&self) -> f64 {
        self.loss
    }

    fn network(&self) -> Network {
        self.network.clone()
    }
}
