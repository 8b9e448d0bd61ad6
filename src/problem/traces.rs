//! What can be told from the measurements alone: their sensors, their traces and their band.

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
    /// For each row, whether it is among a random `share` of the sensors, which is at least one unless the share is 0.
    /// A sample between two fitted ones says little of the field elsewhere, so only a lone sensor is split up.
    pub fn hold_out(&self, share: f64, random: &mut Random) -> Vec<bool> {
        let mut is_held = vec![false; self.values.len()];
        let mut groups: Vec<Range<usize>> = self.sensors().collect();
        if groups.len() == 1 {
            groups = (0..is_held.len()).map(|row| row..row + 1).collect();
        }
        let count = ((share * groups.len() as f64) as usize).max(usize::from(share > 0.0)).min(groups.len() / 2);
        sample(random, groups.len(), count).iter().for_each(|group| is_held[groups[group].clone()].fill(true));
        is_held
    }

    /// Those to fit, and those that are held out.
    pub fn split(&self, is_held: &[bool]) -> [Self; 2] {
        let rows = || self.points.iter().copied().zip(self.values.iter().copied()).zip(is_held);
        [false, true].map(|held| rows().filter(|(_, own)| **own == held).map(|(row, _)| row).collect())
    }

    /// The rows of each position.
    fn sensors(&self) -> impl Iterator<Item = Range<usize>> {
        let lengths = self.points.chunk_by(|a, b| a[..TIME] == b[..TIME]).map(<[Point]>::len);
        lengths.scan(0, |end, length| Some(std::mem::replace(end, *end + length)..*end))
    }

    /// The rows of each position that was sampled over time.
    pub fn traces(&self) -> Vec<Range<usize>> {
        self.sensors().filter(|rows| rows.len() >= TRACE).collect()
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
