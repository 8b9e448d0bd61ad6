//! A recorded signal, as the spline through its samples.

use std::f64::consts::PI;
use std::path::Path;

use super::short;
use crate::config::points::{self, Axis, Measured, Wanted};
use crate::error::{Error, Result};
use crate::formula::{Formula, Function, TIME};
use crate::norms::peak;
use crate::simd::dot;

/// Of the spline. With n samples to a period it is off by about 2/(n − 1)⁸.
const DEGREE: usize = 7;
/// Those of the filter that turns samples into that spline's coefficients (Unser, IEEE Signal Process. Mag. 16, 22).
const POLES: [f64; 3] = [-0.535_280_430_796_438_2, -0.122_554_615_192_326_69, -0.009_148_694_809_608_277];
/// Samples beyond each end, over which that filter forgets where it began.
const MARGIN: usize = 64;
const MOST_SAMPLES: usize = 1 << 20;
/// In steps, how far rounding may have moved a time.
const JITTER: f64 = 0.25;
/// Samples at either end that are below this share of the peak are dropped, so that the ends show where the pulse is.
const SILENT: f64 = 1e-12;
/// What comes before t = 0 is left out, and may be noise of up to this share of the peak.
const EARLY: f64 = 0.1;
/// Half the length of the low-pass filter, in periods of its cut-off. It passes up to 0.7 of that frequency to 1e-3.
const FILTER_PERIODS: f64 = 5.0;
/// Those that are kept in such a period.
const FILTERED_SAMPLES: f64 = 16.0;

pub(super) struct Recording {
    start: f64,
    step: f64,
    samples: Vec<f64>,
}

impl Recording {
    pub fn read(path: &Path) -> Result<Self> {
        let refuse = |message: String| Err(Error::input(path.display(), message));
        let time = [Axis { index: TIME, name: "t".into(), low: f64::MIN, high: f64::MAX }];
        let table = points::read(path, Wanted { axes: &time, measured: Measured::Signal, field: None })?;
        if table.measured.len() != 1 {
            return refuse(format!("has {} columns beside the time; keep the signal's alone", table.measured.len()));
        }
        let times: Vec<f64> = table.points.iter().map(|point| point[TIME]).collect();
        if !(2..=MOST_SAMPLES).contains(&times.len()) {
            return refuse(format!("has {} rows; give from 2 to {MOST_SAMPLES}", times.len()));
        }
        let [start, step] = line_through(&times);
        let is_even = |&row: &usize| (times[row] - start - row as f64 * step).abs() < JITTER * step;
        if let Some(row) = (0..times.len()).find(|row| !is_even(row)) {
            let line = table.lines[row];
            return refuse(format!("its times do not rise in even steps, as on line {line}; resample the signal"));
        }
        let early = &table.values[..times.partition_point(|time| *time < -JITTER * step)];
        if peak(early) > EARLY * peak(&table.values) {
            let remedy = format!("add {} s to its times", short(-start));
            return refuse(format!("the signal is under way before t = 0, where it would be cut off; {remedy}"));
        }
        Ok(Self { start, step, samples: table.values })
    }

    pub fn duration(&self) -> f64 {
        self.step * (self.samples.len() - 1) as f64
    }

    /// Takes out what lies above the frequency `cutoff`, with no delay: a sinc under Blackman's window.
    pub fn low_pass(&mut self, cutoff: f64) {
        // In periods of the cut-off. At half of one there is nothing above it.
        let step = (cutoff * self.step).min(0.5);
        let reach = (FILTER_PERIODS / step) as usize;
        let tap = |index: usize| {
            let phase = 2.0 * PI * step * (index as f64 - reach as f64);
            let angle = phase / (2.0 * FILTER_PERIODS);
            let window = 0.42 + 0.5 * angle.cos() + 0.08 * (2.0 * angle).cos();
            window * if phase == 0.0 { 1.0 } else { phase.sin() / phase }
        };
        let taps: Vec<f64> = (0..=2 * reach).map(tap).collect();
        let gain: f64 = taps.iter().sum();
        let padded = [&vec![0.0; reach][..], &self.samples, &vec![0.0; reach]].concat();
        let stride = (step * FILTERED_SAMPLES).recip().max(1.0) as usize;
        self.samples = padded.windows(taps.len()).step_by(stride).map(|around| dot(around, &taps) / gain).collect();
        self.step *= stride as f64;
    }

    /// At the time `t` in seconds. It is 0 before the first sample and after the last.
    pub fn at(&self, t: &Formula) -> Formula {
        let largest = peak(&self.samples);
        let is_heard = |sample: &f64| sample.abs() > SILENT * largest;
        let Some(heard) = self.samples.iter().position(is_heard) else { return Formula::default() };
        let first = heard.saturating_sub(1) as f64;
        let last = (self.samples.iter().rposition(is_heard).unwrap_or(heard) + 1).min(self.samples.len() - 1) as f64;

        let position = (t - self.start) / self.step;
        let cell = position.call(Function::Floor);
        let table = Formula::table(self.coefficients());
        let lowest = (MARGIN - DEGREE / 2) as f64;
        let terms = b_splines(&(&position - &cell)).into_iter().enumerate();
        let spline: Formula = terms.map(|(index, weight)| weight * table.lookup(&cell + (lowest + index as f64))).sum();
        (&position - first).select((last - &position).select(spline.as_map(largest), 0.0), 0.0)
    }

    /// With a `MARGIN` at each end, where the signal is turned about its last sample. So it does not ring there.
    fn coefficients(&self) -> Vec<f64> {
        let samples = &self.samples;
        let last = samples.len() - 1;
        let before = (1..=MARGIN).rev().map(|away| 2.0 * samples[0] - samples[away.min(last)]);
        let after = (1..=MARGIN).map(|away| 2.0 * samples[last] - samples[last.saturating_sub(away)]);
        let mut coefficients: Vec<f64> = before.chain(samples.iter().copied()).chain(after).collect();
        // Each pole's filter runs forward, and then back.
        for pole in POLES.into_iter().flat_map(|pole| [pole; 2]) {
            let mut state = coefficients[0];
            for coefficient in &mut coefficients {
                state = (1.0 - pole) * *coefficient + pole * state;
                *coefficient = state;
            }
            coefficients.reverse();
        }
        coefficients
    }
}

/// The start and the step that fit the `times` best. Each may have been rounded when it was printed.
fn line_through(times: &[f64]) -> [f64; 2] {
    let middle = 0.5 * (times.len() - 1) as f64;
    let offsets: Vec<f64> = (0..times.len()).map(|row| row as f64 - middle).collect();
    let step = dot(&offsets, times) / dot(&offsets, &offsets);
    [times.iter().sum::<f64>() / times.len() as f64 - middle * step, step]
}

/// Those that are not 0 at s within a cell, by the recurrence of Cox and de Boor.
fn b_splines(s: &Formula) -> Vec<Formula> {
    let mut weights = vec![Formula::constant(1.0)];
    for degree in 1..=DEGREE {
        let lower = |index: usize| weights.get(index).cloned().unwrap_or_default();
        let raised = |index: usize| {
            let rising = (s + (degree - index) as f64) * lower(index.wrapping_sub(1));
            let falling = ((index + 1) as f64 - s) * lower(index);
            (rising + falling) / degree as f64
        };
        weights = (0..=degree).map(raised).collect();
    }
    weights
}
