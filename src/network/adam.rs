//! What Adam needs of a device.

use super::jet::{MEAN_MIXING, SQUARE_MIXING};
use super::rows::Rows;

const EPSILON: f64 = 1e-8;

/// One Adam step is −step · mean / (√square + floor).
#[derive(Clone, Copy)]
pub struct AdamRates {
    pub step: f64,
    pub floor: f64,
}

impl AdamRates {
    /// Of step `number`, counted from 1. The moments start at zero; dividing by 1 − βⁿ removes that bias.
    pub fn new(learning_rate: f64, number: usize) -> Self {
        let filled = |mixing: f32| 1.0 - (1.0 - f64::from(mixing)).powf(number as f64);
        let spread = filled(SQUARE_MIXING).sqrt();
        Self { step: learning_rate * spread / filled(MEAN_MIXING), floor: EPSILON * spread }
    }
}

/// Parameters, moments and rows on one device.
pub trait Stepper {
    fn set_rows(&mut self, rows: &[Rows]);

    fn step(&mut self, rates: AdamRates);

    fn loss(&self) -> f64;

    /// Of all rows, if the device finds them sooner than the CPU would find a sample.
    fn residuals(&self) -> Option<Vec<f64>> {
        None
    }

    fn parameters(&self) -> Vec<f64>;

    /// The means of the gradient, then those of its square.
    fn moments(&self) -> Vec<f64>;

    fn set_moments(&mut self, moments: &[f64]);
}
