//! L-BFGS. No test compares with a fixed threshold, so it works the same on a loss of any size.

use super::curvature::Curvature;
use super::line_search::{Trial, strong_wolfe};
use super::{Optimizer, State, Stop};
use crate::config::schema::Precision;
use crate::network::{Batch, Mlp, Network, Rows};
use crate::simd::{Real, add_scaled, dot};

/// A step of L-BFGS, on any device.
pub trait Descent {
    /// Whether the gradient is zero.
    fn is_flat(&self) -> bool;

    /// Searches along the direction that the history gives.
    fn try_step(&mut self) -> Option<()>;

    /// Drops the history, and says whether there was any.
    fn forget(&mut self) -> bool;

    fn descend(&mut self) -> Result<(), Stop> {
        if self.is_flat() {
            return Err(Stop::ZeroGradient);
        }
        while self.try_step().is_none() {
            if !self.forget() {
                return Err(Stop::NoDescent);
            }
        }
        Ok(())
    }
}

/// With no history, the step is this times the gradient g. It would bring a loss that falls linearly to zero.
pub fn first_scale(loss: f64, gradient_square: f64) -> f64 {
    -loss / gradient_square
}

pub struct Lbfgs<F> {
    network: Network,
    precision: Precision,
    batch: Batch,
    loss: f64,
    gradient: Vec<f64>,
    curvature: Curvature<Vec<F>>,
    history: usize,
}

impl<F: Real> Lbfgs<F> {
    pub fn new(network: Network, rows: &[Rows], precision: Precision, history: usize) -> Self {
        let batch = Batch::new(&network.layout, rows, precision);
        let (loss, gradient) = Mlp::new(&network.parameters, precision).loss_and_gradient(&batch);
        Self { network, precision, batch, loss, gradient, curvature: Curvature::default(), history }
    }
}

impl<F: Real> Descent for Lbfgs<F> {
    fn is_flat(&self) -> bool {
        self.gradient.iter().all(|part| *part == 0.0)
    }

    fn try_step(&mut self) -> Option<()> {
        let mut direction = self.curvature.direction(&self.gradient).unwrap_or_else(|| {
            let scale = first_scale(self.loss, dot(&self.gradient, &self.gradient));
            self.gradient.iter().map(|part| scale * part).collect()
        });
        let start = Trial { length: 0.0, loss: self.loss, slope: dot(&self.gradient, &direction) };
        let (found, (parameters, gradient)) = strong_wolfe(start, |length| {
            let mut parameters = self.network.parameters.clone();
            add_scaled(&mut parameters, length, &direction);
            let (loss, gradient) = Mlp::new(&parameters, self.precision).loss_and_gradient(&self.batch);
            (Trial { length, loss, slope: dot(&gradient, &direction) }, (parameters, gradient))
        })?;
        direction.iter_mut().for_each(|part| *part *= found.length);
        self.curvature.learn(&direction, &self.gradient, &gradient, self.history);
        (self.network.parameters, self.gradient, self.loss) = (parameters, gradient, found.loss);
        Some(())
    }

    fn forget(&mut self) -> bool {
        !std::mem::take(&mut self.curvature).is_empty()
    }
}

impl<F: Real> Optimizer for Lbfgs<F> {
    /// The history stays: each pair was measured on one set of rows.
    fn set_rows(&mut self, rows: Vec<Rows>) {
        *self = Self {
            curvature: std::mem::take(&mut self.curvature),
            ..Self::new(self.network(), &rows, self.precision, self.history)
        };
        self.curvature.set_gradient(&self.gradient);
    }

    fn step(&mut self) -> Result<(), Stop> {
        self.descend()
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
