//! Sizes of sampled fields.

use crate::simd::{difference, dot};

pub fn rms(values: &[f64]) -> f64 {
    (dot(values, values) / values.len().max(1) as f64).sqrt()
}

/// The largest magnitude, or NaN if any value is.
pub fn peak(values: &[f64]) -> f64 {
    values.iter().map(|value| value.abs()).max_by(f64::total_cmp).unwrap_or(0.0)
}

/// ‖found − truth‖ / ‖truth‖, or the root mean square of `found` where the truth is zero.
pub fn relative_l2(found: &[f64], truth: &[f64]) -> f64 {
    let size = rms(truth);
    rms(&difference(found, truth)) / if size > 0.0 { size } else { 1.0 }
}

/// NaN if there are no values.
pub fn median(values: &[f64]) -> f64 {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted.get(values.len() / 2).map_or(f64::NAN, |upper| 0.5 * (upper + sorted[(values.len() - 1) / 2]))
}
