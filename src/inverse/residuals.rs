//! Whether what a field leaves of the measurements is noise.
//!
//! Noise may have any colour, but it knows nothing of the waves: it does not follow the field, and it does not come in
//! bursts. A wrong model or a skipped cycle does one or the other.

use std::ops::Range;

use super::noise::{Colour, Noise, running_energy};
use crate::norms::peak;
use crate::problem::Measurements;
use crate::simd::{add_scaled, difference, dot};

/// A pattern smaller than this share of the measurements is no fault: few models or sensors are truer.
pub const SLIGHT: f64 = 2e-2;
/// The χ² that noise must not reach. It is five standard deviations, as many stretches of each trace are tried.
const SIGNIFICANT: f64 = 25.0;
/// A burst has at least this many times the power of the rest of its trace. Real noise is never quite steady.
const LOUD: f64 = 3.0;
/// Bursts are sought from one to another of this many even cuts of a trace.
const CUTS: usize = 32;
/// Residuals that follow the field matter from this share of their energy.
const COHERENT: f64 = 0.1;
/// Neighbouring samples of a finely sampled wave are correlated by more than this; and those of rough noise by less
/// than `ROUGH`.
const FINE: f64 = 0.5;
const ROUGH: f64 = 0.25;
/// Noise is seen alone if the field is below `SLIGHT` of its peak on this share of the rows.
const SILENCE: f64 = 0.1;
/// A steady tone has a few independent samples, however long its trace; noise has more than this.
const TONE: f64 = 8.0;

struct Residuals<'a> {
    values: &'a [f64],
    field: Vec<f64>,
    traces: Vec<Range<usize>>,
    /// The sum of squares that a pattern must exceed to matter.
    slight: f64,
}

/// `error` is that of the field, as a share of the measurements. `None` if they cannot tell.
pub fn are_noise(measured: &Measurements, residuals: &[f64], error: f64) -> Option<bool> {
    let traces = Some(measured.traces()).filter(|traces| !traces.is_empty())?;
    let slight = SLIGHT.max(error).powi(2) * dot(&measured.values, &measured.values);
    let residuals = Residuals { values: residuals, field: difference(&measured.values, residuals), traces, slight };
    let colour = Colour::of(&residuals.by_trace(residuals.values));
    let is_fine = [&residuals.field, &measured.values].iter().any(|wave| smoothness(&residuals.by_trace(wave)) > FINE);
    let is_rough = smoothness(&residuals.by_trace(residuals.values)) < ROUGH;
    if dot(residuals.values, residuals.values) < slight {
        (is_fine && is_rough).then_some(true)
    } else if residuals.follow_the_field() || residuals.have_a_burst(&colour) {
        Some(false)
    } else if is_rough || residuals.include_silence() {
        is_fine.then_some(true)
    } else {
        is_a_tone(&colour).then_some(false)
    }
}

/// A tone lasts; and unlike a drift, it is at some lag the opposite of itself.
fn is_a_tone(colour: &Colour) -> bool {
    let lasts = (colour.correlations.len() as f64) < TONE * colour.span();
    lasts && colour.correlations.iter().any(|correlation| *correlation < -FINE)
}

/// The correlation between neighbouring samples.
fn smoothness(traces: &[&[f64]]) -> f64 {
    let products: f64 = traces.iter().map(|trace| dot(&trace[1..], &trace[..trace.len() - 1])).sum();
    products / traces.iter().map(|trace| dot(trace, trace)).sum::<f64>().max(f64::MIN_POSITIVE)
}

impl Residuals<'_> {
    fn by_trace<'v>(&self, values: &'v [f64]) -> Vec<&'v [f64]> {
        self.traces.iter().map(|rows| &values[rows.clone()]).collect()
    }

    fn include_silence(&self) -> bool {
        let faint = SLIGHT * peak(&self.field);
        self.field.iter().filter(|u| u.abs() <= faint).count() as f64 > SILENCE * self.field.len() as f64
    }

    /// Whether a gain and a shift in time for each trace would take out more than they do of noise.
    fn follow_the_field(&self) -> bool {
        let mut rest = self.values.to_vec();
        let mut parts = Vec::new();
        for rows in &self.traces {
            let field = &self.field[rows.clone()];
            let slope = (0..field.len()).map(|i| field[(i + 1).min(field.len() - 1)] - field[i.saturating_sub(1)]);
            for shape in [field.to_vec(), slope.collect()].into_iter().filter(|shape| dot(shape, shape).is_normal()) {
                let overlap = dot(&shape, &rest[rows.clone()]);
                add_scaled(&mut rest[rows.clone()], -overlap / dot(&shape, &shape), &shape);
                parts.push((rows, shape, overlap));
            }
        }
        let energy = dot(self.values, self.values);
        let taken = energy - dot(&rest, &rest);
        let noise = Noise::of(&rest, self.traces.clone(), parts.len());
        let chi_square: f64 =
            parts.iter().map(|(rows, shape, overlap)| overlap * overlap / noise.variance_in(rows, shape)).sum();
        // Laurent and Massart's bound on the tail of χ².
        let freedom = parts.len() as f64;
        let by_chance = freedom + (2.0 * freedom * SIGNIFICANT).sqrt() + SIGNIFICANT;
        taken > self.slight.max(COHERENT * energy) && chi_square > by_chance
    }

    /// Whether a stretch of some trace is smooth as a wave is, and well above the noise in the rest of that trace.
    fn have_a_burst(&self, colour: &Colour) -> bool {
        let excess = |trace: &[f64]| {
            let burst = Burst::loudest(trace)?;
            let rest = [&trace[..burst.rows.start], &trace[burst.rows.end..]].concat();
            // A burst colours the whole trace, so the rest tells the colour better, unless it is both short and smooth.
            let is_telling = rest.len() >= burst.rows.len() || smoothness(&[&rest]) < ROUGH;
            let span = if is_telling { Colour::of(&[&rest]).span() } else { colour.span() };
            let is_wave = smoothness(&[&trace[burst.rows.clone()]]) > ROUGH;
            (is_wave && burst.chi_square > SIGNIFICANT * span).then_some(burst.excess)
        };
        self.by_trace(self.values).into_iter().filter_map(excess).sum::<f64>() > self.slight
    }
}

struct Burst {
    rows: Range<usize>,
    /// Twice the log of the likelihood ratio of two variances to one, were the noise white (Bartlett's test).
    chi_square: f64,
    /// The sum of squares beyond what the rest of the trace would have there.
    excess: f64,
}

impl Burst {
    /// The stretch that stands out most, if any is loud.
    fn loudest(trace: &[f64]) -> Option<Self> {
        let energies = running_energy(trace);
        let (total, count) = (energies[trace.len()], trace.len() as f64);
        let of_rows = |rows: Range<usize>| {
            let (energy, length) = (energies[rows.end] - energies[rows.start], rows.len() as f64);
            let within = energy / length;
            let outside = ((total - energy) / (count - length)).max(f64::MIN_POSITIVE);
            let chi_square = count * (total / count).ln() - length * within.ln() - (count - length) * outside.ln();
            (within > LOUD * outside).then_some(Self { rows, chi_square, excess: length * (within - outside) })
        };
        let cut = |index: usize| index * trace.len() / CUTS;
        // An eighth of the trace is left to show the noise.
        let ends = |first: usize| (first + 1..=CUTS).take(CUTS - CUTS / 8).map(move |last| cut(first)..cut(last));
        (0..CUTS).flat_map(ends).filter_map(of_rows).max_by(|a, b| a.chi_square.total_cmp(&b.chi_square))
    }
}
