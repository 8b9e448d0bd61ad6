//! Relaxation mechanisms on the grid. In the equation u_tt becomes
//!
//! ```text
//! ∂²/∂t² ((1 + a₀)·u + Σ aₗ·rₗ),   ṙₗ = rateₗ·(u − rₗ),   and rₗ = u at the start.
//! ```
//!
//! By the trapezoidal rule, which is stable at any rate, a step changes r by κ times u's change, plus a memory of the
//! earlier steps. The first part adds to the node's inertia, and the second is a force.

use std::ops::Range;

use ndarray::Array1;
use pulp::Simd;

use super::leapfrog::Strip;
use super::mechanisms::{Fit, Mechanisms};
use crate::formula::Formula;
use crate::simd::{Lanes, Sweep, add_scaled};

#[derive(Default)]
pub struct Relaxation {
    rates: Vec<f64>,
    /// As in `Mechanisms`, with each share by slot.
    pub parts: Vec<(Array1<f64>, Fit)>,
    pub misfit: f64,
}

/// The mechanisms within one slab.
pub struct Memory {
    kappas: Vec<f64>,
    /// One row for each mechanism: aₗ times the update's gain over dt².
    weights: Vec<f64>,
    /// Likewise.
    memories: Vec<f64>,
    /// What the next step adds to u.
    pending: Vec<f64>,
}

fn kappa(rate: f64, dt: f64) -> f64 {
    rate * dt / (2.0 + rate * dt)
}

impl Relaxation {
    /// `mean` gives a formula's mean over each node's cell.
    pub fn new(Mechanisms { rates, parts, misfit }: Mechanisms, mean: impl Fn(Formula) -> Array1<f64>) -> Self {
        Self { rates, parts: parts.into_iter().map(|(share, fit)| (mean(share), fit)).collect(), misfit }
    }

    /// 1 + a₀ + Σ aₗ·κₗ. With no `dt` it is that of the fastest waves.
    pub fn inertia(&self, slot: usize, dt: f64) -> f64 {
        let of_part = |(shares, fit): &(Array1<f64>, Fit)| {
            let relaxing = self.rates.iter().zip(&fit.strengths).map(|(rate, strength)| strength * kappa(*rate, dt));
            shares[slot] * (fit.instant + relaxing.sum::<f64>())
        };
        1.0 + self.parts.iter().map(of_part).sum::<f64>()
    }

    pub fn kappas(&self, dt: f64) -> Vec<f64> {
        self.rates.iter().map(|rate| kappa(*rate, dt)).collect()
    }

    /// `None` if nothing relaxes in these `slots`. `gain` is that of the update.
    pub fn memory(&self, slots: Range<usize>, dt: f64, gain: impl Fn(usize) -> f64) -> Option<Memory> {
        self.parts.iter().find(|(shares, _)| slots.clone().any(|slot| shares[slot] != 0.0))?;
        let scales: Vec<f64> = slots.clone().map(|slot| gain(slot) / (dt * dt)).collect();
        let mut weights = Vec::new();
        for mechanism in 0..self.rates.len() {
            let strength = |slot: usize| {
                self.parts.iter().map(|(shares, fit)| shares[slot] * fit.strengths[mechanism]).sum::<f64>()
            };
            weights.extend(slots.clone().zip(&scales).map(|(slot, scale)| scale * strength(slot)));
        }
        Some(Memory {
            kappas: self.kappas(dt),
            memories: vec![0.0; weights.len()],
            weights,
            pending: vec![0.0; slots.len()],
        })
    }
}

impl Memory {
    pub fn apply(&self, next: &mut Strip<&mut [f64]>) {
        add_scaled(next.values, 1.0, &self.pending);
    }

    /// Takes in a finished step.
    pub fn remember(&mut self, current: &Strip<&[f64]>, next: &Strip<&mut [f64]>) {
        let current = &current.values[next.first - current.first..];
        Remember { memory: self, current, next: next.values }.sweep(next.values.len());
    }
}

struct Remember<'a> {
    memory: &'a mut Memory,
    current: &'a [f64],
    next: &'a [f64],
}

impl Sweep<f64> for Remember<'_> {
    #[inline(always)]
    fn lanes<S: Simd>(&mut self, simd: S, at: usize) {
        let Memory { kappas, weights, memories, pending } = self.memory;
        let step = Lanes::load(simd, self.next, at) - Lanes::load(simd, self.current, at);
        let mut force = step.all(0.0);
        for (row, kappa) in kappas.iter().enumerate() {
            let place = row * pending.len() + at;
            let memory = Lanes::load(simd, memories, place);
            let change = (step * step.all(1.0 - kappa) - memory) * step.all(2.0 * kappa);
            (memory + change).store(memories, place);
            force = force - change * Lanes::load(simd, weights, place);
        }
        force.store(pending, at);
    }
}
