//! The optimisers. Each lowers the sum of squared residuals of some rows, and knows no physics.

mod adam;
mod curvature;
mod gauss_newton;
mod lbfgs;
#[cfg(feature = "gpu")]
mod lbfgs_gpu;
mod least_squares;
mod line_search;
#[cfg(test)]
mod tests;

use serde::{Deserialize, Serialize};

use crate::config::schema::Precision;
use crate::journal::State;
use crate::network::{Compute, Network, Rows};
use crate::plan::Stage;
pub use least_squares::Factored;

pub trait Optimizer {
    /// Goes on from where it is, on other rows.
    fn set_rows(&mut self, rows: Vec<Rows>);

    /// Takes one step, or says why it cannot.
    fn step(&mut self) -> Result<(), Stop>;

    fn loss(&self) -> f64;

    /// Of all rows, if its device finds them sooner than the CPU would find a sample.
    fn residuals(&self) -> Option<Vec<f64>> {
        None
    }

    fn network(&self) -> Network;

    /// What it has learnt besides the network.
    fn state(&self) -> State;

    /// Takes up a state, having been started on the network and the rows that went with it.
    fn restore(&mut self, state: &State);
}

/// `factored` carries a least-squares factorisation from one window of time to the next.
pub fn start<'a>(
    stage: &Stage,
    network: Network,
    rows: Vec<Rows>,
    compute: &Compute,
    factored: &'a mut Option<Factored>,
) -> Box<dyn Optimizer + 'a> {
    // Only least squares has it in its state, so under any other stage a checkpoint would not hold it.
    factored.take_if(|_| !matches!(stage, Stage::LeastSquares { .. }));
    match *stage {
        Stage::Adam { learning_rate, decay, .. } => {
            Box::new(adam::Adam::new(network, &rows, compute, learning_rate, decay))
        }
        #[cfg(feature = "gpu")]
        Stage::Lbfgs { history, steps } if let Some(card) = compute.card => {
            Box::new(lbfgs_gpu::GpuLbfgs::new(card, network, &rows, history.min(steps)))
        }
        Stage::Lbfgs { history, .. } => match compute.precision {
            Precision::F32 => Box::new(lbfgs::Lbfgs::<f32>::new(network, &rows, compute.precision, history)),
            Precision::F64 => Box::new(lbfgs::Lbfgs::<f64>::new(network, &rows, compute.precision, history)),
        },
        Stage::GaussNewton { .. } => Box::new(gauss_newton::GaussNewton::new(network, rows)),
        Stage::LeastSquares { regularization, .. } => {
            Box::new(least_squares::LeastSquares::new(network, rows, regularization, factored))
        }
    }
}

/// Why a stage ended.
#[derive(Clone, Copy, PartialEq, Debug, Serialize, Deserialize)]
pub enum Stop {
    #[serde(rename = "reached its step limit")]
    StepLimit,
    #[serde(rename = "no step lowers the loss at this precision")]
    NoDescent,
    #[serde(rename = "the gradient is zero")]
    ZeroGradient,
    #[serde(rename = "solved exactly")]
    Solved,
    #[serde(rename = "met the tolerance")]
    Tolerance,
    #[serde(rename = "growing no longer helps")]
    Stalled,
    #[serde(rename = "spent its budget")]
    Budget,
    #[serde(rename = "growing made it worse")]
    Worsened,
}

impl std::fmt::Display for Stop {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.serialize(formatter)
    }
}
