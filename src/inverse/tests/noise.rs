//! Noise of any colour is noise, and its standard errors are right.

use std::f64::consts::{PI, TAU};

use rand::RngExt;
use rand_distr::StandardNormal;

use super::super::noise::Noise;
use super::super::residuals::are_noise;
use crate::norms::rms;
use crate::problem::Measurements;
use crate::sampling::{Stream, random};
use crate::simd::{add_scaled, dot};

/// Samples in a trace, and in a period of the signal.
const SAMPLES: usize = 400;
const PERIOD: f64 = 20.0;

/// A tone burst of three cycles.
pub fn burst(phase: f64) -> f64 {
    if (0.0..3.0).contains(&phase) { (TAU * phase).sin() * (PI * phase / 3.0).sin().powi(2) } else { 0.0 }
}

/// A sine that rises over three cycles.
pub fn ramped(phase: f64) -> f64 {
    (TAU * phase).sin() * (PI * phase.clamp(0.0, 3.0) / 6.0).sin().powi(2)
}

/// The responses of filters that leave white noise, low-pass noise, and noise in the signal's own band.
pub fn filters() -> [Vec<f64>; 3] {
    let in_band =
        (0..40).map(|i| f64::from(i) / PERIOD).map(|phase| (TAU * phase).sin() * (0.5 * PI * phase).sin().powi(2));
    [vec![1.0], (0..100).map(|lag| 0.9f64.powi(lag)).collect(), in_band.collect()]
}

pub fn noise(filter: &[f64], deviation: f64, count: usize, seed: u64) -> Vec<f64> {
    let mut random = random(seed, Stream::Noise);
    let white: Vec<f64> = (1..count + filter.len()).map(|_| random.sample(StandardNormal)).collect();
    white.windows(filter.len()).map(|past| deviation * dot(past, filter) / dot(filter, filter).sqrt()).collect()
}

fn trace(wave: impl Fn(f64) -> f64) -> Vec<f64> {
    (0..SAMPLES).map(|i| wave(i as f64 / PERIOD - 6.0)).collect()
}

/// The judgement on a `field` that leaves these `residuals`.
fn judge(field: &[f64], residuals: &[f64]) -> Option<bool> {
    let row = |(i, (u, residual)): (usize, (&f64, &f64))| ([0.0, 0.0, 0.0, i as f64], u + residual);
    are_noise(&field.iter().zip(residuals).enumerate().map(row).collect::<Measurements>(), residuals, 0.0)
}

#[test]
fn noise_of_any_colour_is_noise_and_gives_the_right_standard_error() {
    for field in [trace(burst), trace(ramped)] {
        for filter in filters() {
            let mut doubts = 0;
            let score = |seed: u64| {
                let mut residuals = noise(&filter, 0.2, SAMPLES, seed);
                let overlap = dot(&field, &residuals);
                add_scaled(&mut residuals, -overlap / dot(&field, &field), &field);
                doubts += usize::from(judge(&field, &residuals) != Some(true));
                overlap / Noise::of(&residuals, std::iter::once(0..SAMPLES).collect(), 1).variance(&field).sqrt()
            };
            let scores: Vec<f64> = (0..1000).map(score).collect();
            let far = scores.iter().filter(|score| score.abs() > 4.0).count();
            assert!((0.85..1.2).contains(&rms(&scores)) && far <= 3 && doubts <= 10, "{} {far} {doubts}", rms(&scores));
        }
    }
}

#[test]
fn a_skipped_cycle_or_a_wrong_model_is_more_than_noise() {
    let standing = |phase: f64| (TAU * phase).cos();
    let faults = [
        ("a skipped cycle", trace(burst), trace(|phase| burst(phase - 1.0) - burst(phase))),
        ("a skipped onset", trace(ramped), trace(|phase| ramped(phase - 1.0) - ramped(phase))),
        ("a missing echo", trace(burst), trace(|phase| 0.5 * burst(phase - 8.0))),
        ("a wrong amplitude", trace(ramped), trace(|phase| 0.1 * ramped(phase))),
        ("a missing mode", trace(standing), trace(|phase| 0.2 * standing(1.5 * phase))),
    ];
    for (name, field, fault) in faults {
        for filter in filters() {
            let is_caught = |seed: &u64| {
                let mut residuals = noise(&filter, 0.02, SAMPLES, *seed);
                add_scaled(&mut residuals, 1.0, &fault);
                judge(&field, &residuals) == Some(false)
            };
            let caught = (0..100).filter(is_caught).count();
            // Coloured noise has fewer independent samples to tell by.
            assert!(caught >= if filter.len() == 1 { 100 } else { 70 }, "{name}: {caught}");
        }
    }
}
