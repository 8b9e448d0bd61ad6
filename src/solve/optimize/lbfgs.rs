//! L-BFGS. No test compares with a fixed threshold, so it works the same on a loss of any size.

use super::curvature::Curvature;
use super::line_search::{Trial, strong_wolfe};
use super::{Optimizer, State, Stop};
use crate::network::{Batch, Compute, Mlp, Network, Rows};
use crate::simd::{Real, add_scaled, dot};

pub struct Lbfgs<F> {
    network: Network,
    compute: Compute,
    batch: Batch,
    loss: f64,
    gradient: Vec<f64>,
    curvature: Curvature<F>,
    history: usize,
}

impl<F: Real> Lbfgs<F> {
    pub fn new(network: Network, rows: &[Rows], compute: &Compute, history: usize) -> Self {
        let batch = Batch::new(&network.layout, rows, compute);
        let (loss, gradient) = Mlp::new(&network.parameters, compute).loss_and_gradient(&batch);
        Self { network, compute: compute.clone(), batch, loss, gradient, curvature: Curvature::default(), history }
    }

    fn try_step(&mut self) -> Option<()> {
        // With no history, take the step that would bring a loss that falls linearly to zero.
        let mut direction = self.curvature.direction(&self.gradient).unwrap_or_else(|| {
            let scale = -self.loss / dot(&self.gradient, &self.gradient);
            self.gradient.iter().map(|part| scale * part).collect()
        });
        let start = Trial { length: 0.0, loss: self.loss, slope: dot(&self.gradient, &direction) };
        let (found, (parameters, gradient)) = strong_wolfe(start, |length| {
            let mut parameters = self.network.parameters.clone();
            add_scaled(&mut parameters, length, &direction);
            let (loss, gradient) = Mlp::new(&parameters, &self.compute).loss_and_gradient(&self.batch);
            (Trial { length, loss, slope: dot(&gradient, &direction) }, (parameters, gradient))
        })?;
        direction.iter_mut().for_each(|part| *part *= found.length);
        self.curvature.learn(&direction, &self.gradient, &gradient, self.history);
        (self.network.parameters, self.gradient, self.loss) = (parameters, gradient, found.loss);
        Some(())
    }
}

impl<F: Real> Optimizer for Lbfgs<F> {
    /// The history stays: each pair was measured on one set of rows.
    fn set_rows(&mut self, rows: Vec<Rows>) {
        *self = Self {
            curvature: std::mem::take(&mut self.curvature),
            ..Self::new(self.network(), &rows, &self.compute, self.history)
        };
        self.curvature.set_gradient(&self.gradient);
    }

    fn step(&mut self) -> Result<(), Stop> {
        if self.gradient.iter().all(|part| *part == 0.0) {
            return Err(Stop::ZeroGradient);
        }
        while self.try_step().is_none() {
            if self.curvature.is_empty() {
                return Err(Stop::NoDescent);
            }
            self.curvature = Curvature::default();
        }
        Ok(())
    }

    fn loss(&self) -> f64 {
        self.loss
    }

    fn network(&self) -> Network {
        self.network.clone()
    }

    fn state(&self) -> State {
        State::of(&self.curvature)
    }

    fn restore(&mut self, state: &State) {
        self.curvature = state.read();
    }
}
