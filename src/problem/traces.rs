//! What can be told from the measurements alone: their traces, their noise and their band.

use std::f64::consts::PI;
use std::ops::Range;

use rand::seq::index::sample;
use rayon::prelude::*;

use super::Measurements;
use crate::formula::{Point, TIME};
use crate::norms::median;
use crate::sampling::Random;

/// The fewest samples at one position that count as a trace.
const TRACE: usize = 16;

impl Measurements {
    /// Those to fit, and a random `share` to hold out.
    pub fn split(&self, share: f64, random: &mut Random) -> [Self; 2] {
        let mut is_held = vec![false; self.values.len()];
        sample(random, is_held.len(), (share * is_held.len() as f64) as usize)
            .iter()
            .for_each(|row| is_held[row] = true);
        let rows = || self.points.iter().copied().zip(self.values.iter().copied()).zip(&is_held);
        [false, true].map(|held| rows().filter(|(_, own)| **own == held).map(|(row, _)| row).collect())
    }

    /// The rows of each position that was sampled over time.
    pub fn traces(&self) -> Vec<Range<usize>> {
        let lengths = self.points.chunk_by(|a, b| a[..TIME] == b[..TIME]).map(<[Point]>::len);
        let ranges = lengths.scan(0, |end, length| Some(std::mem::replace(end, *end + length)..*end));
        ranges.filter(|rows| rows.len() >= TRACE).collect()
    }

    /// The correlation of `values`, one for each row, between neighbours in a trace: 0 for white noise, or no traces.
    pub fn smoothness(&self, values: &[f64]) -> f64 {
        let pairs = self.traces().into_iter().flat_map(|rows| values[rows].windows(2));
        let (product, square) = pairs.fold((0.0, f64::MIN_POSITIVE), |(product, square), pair| {
            (product + pair[0] * pair[1], square + 0.5 * (pair[0] * pair[0] + pair[1] * pair[1]))
        });
        product / square
    }

    /// Whether `residuals` are rough as noise is. Only finely sampled traces can tell.
    pub fn leave_noise(&self, residuals: &[f64]) -> Option<bool> {
        let own = self.smoothness(&self.values);
        (own > 0.5).then(|| self.smoothness(residuals) < 0.25 * own)
    }

    /// The angular frequency below which lies nearly all the energy of the traces that stands above their noise.
    pub fn top_frequency(&self) -> Option<f64> {
        let traces = self.traces();
        let total: usize = traces.iter().map(|rows| rows.len()).sum();
        let traces: Vec<_> = traces.into_iter().step_by(total / 50_000 + 1).collect();
        let ends = |rows: &Range<usize>| (self.points[rows.start][TIME], self.points[rows.end - 1][TIME]);
        let rates: Vec<f64> =
            traces.iter().map(|rows| PI * (rows.len() - 1) as f64 / (ends(rows).1 - ends(rows).0)).collect();
        let (nyquist, count) = (median(&rates), traces.iter().map(|rows| rows.len()).max()?.min(4096));
        let power = |frequency: f64| {
            let of_trace = |rows: &Range<usize>| {
                let ((first, last), mut sum) = (ends(rows), [0.0; 2]);
                for (point, value) in self.points[rows.clone()].iter().zip(&self.values[rows.clone()]) {
                    // Hann's window keeps the ends of the trace from leaking.
                    let tapered = value * (PI * (point[TIME] - first) / (last - first)).sin().powi(2);
                    let (sin, cos) = (frequency * point[TIME]).sin_cos();
                    sum = [sum[0] + tapered * cos, sum[1] + tapered * sin];
                }
                sum[0] * sum[0] + sum[1] * sum[1]
            };
            traces.iter().map(of_trace).sum::<f64>()
        };
        let frequency = |index: usize| nyquist * (index + 1) as f64 / count as f64;
        let powers: Vec<f64> = (0..count).into_par_iter().map(|index| power(frequency(index))).collect();
        let noise = powers[count / 2..].iter().sum::<f64>() / (count - count / 2) as f64;
        let mut left = 0.998 * powers.iter().map(|power| power - noise).sum::<f64>();
        let spent = |power: &f64| {
            left -= power - noise;
            left <= 0.0
        };
        powers.iter().position(spent).map(frequency).filter(|top| top.is_finite())
    }
}
