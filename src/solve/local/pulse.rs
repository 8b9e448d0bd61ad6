//! A field in time, band after band, until its spectrum has died away.

use std::f64::consts::{FRAC_2_PI, SQRT_2, TAU};

use super::estimate::Errors;
use super::onset::onset;
use super::refine::{Aim, Refined};
use super::survey::Survey;
use super::{LocalTrainer, Summed, share};
use crate::assemble::local::spectrum_of;
use crate::basis::local::{Band, Sum};
use crate::error::Result;
use crate::formula::Formula;
use crate::norms::{peak, rms};
use crate::plan::local::{Comb, Frequencies, Resolution};
use crate::problem::short;
use crate::solve::optimize::Stop;

/// The share of the tolerance that the frequencies left out may take.
const TRUNCATED: f64 = 0.6;
/// The field responds to a signal up to this many times more at one frequency than at another.
const RESPONSE: f64 = 5.0;
/// A frequency whose field is the share s of the strongest gets sᵖ of its accuracy, with this p. At p = 1 all would have
/// the same error, and the many weak ones would add up to most of it.
const EASING: f64 = 0.8;
/// The frequencies from which the next are foreseen. One alone may lie in a gap.
const LAST: usize = 3;
/// Digits that refinement added are passed on to the next band, less this many, so that they lapse unless needed.
const LAPSE: f64 = 0.3;
/// In time spans, where the field that wraps round the period is gauged: later, the sum's own errors would hide it.
const LATER: [f64; 2] = [1.2, 1.4];
/// A signal's spectrum is known up to this many times the frequency of the fine detail.
const KNOWN: f64 = 2.5;
/// The share of the memory that the weights may take. The journal and the file hold copies.
const STORED: f64 = 0.15;

/// What the bands so far say of the next.
#[derive(Default)]
struct Outlook {
    /// The size of the strongest frequency's field.
    strongest: f64,
    /// Likewise among the last few frequencies, and their band's loudness.
    size: f64,
    loudness: f64,
    /// What refinement found the boxes to need, beyond the digits asked of the field.
    extra_digits: f64,
}

impl Outlook {
    /// Whether a band of this `loudness` will be weaker than the strongest so far.
    fn is_falling(&self, loudness: f64) -> bool {
        self.size < self.strongest && loudness <= self.loudness
    }

    /// Those to ask of it.
    fn digits(&self, accuracy: f64, loudness: f64) -> f64 {
        let fallen = self.size / self.strongest * loudness / self.loudness;
        let expected = if self.is_falling(loudness) { fallen } else { RESPONSE * loudness };
        Resolution::digits_for(accuracy / expected.min(1.0).powf(EASING))
    }

    fn after(&self, refined: &Refined, digits: f64, loudness: f64) -> Self {
        Self {
            strongest: self.strongest.max(peak(&refined.sizes)),
            size: peak(&refined.sizes[refined.sizes.len() - LAST..]),
            loudness,
            extra_digits: (refined.resolution.digits - digits - LAPSE).max(0.0),
        }
    }
}

impl LocalTrainer<'_> {
    pub(super) fn pulse(&mut self, mut resolution: Resolution) -> Result<Summed> {
        let problem = self.setting.problem;
        let comb = self.method.comb(problem);
        let accuracy = self.method.accuracy(problem);
        let onset = onset(problem, &comb);
        let points = self.survey.clone();
        let mut survey = Survey::new(&points, comb, &onset);
        let mut loudnesses = self.loudness(&comb).into_iter();
        let mut outlook = Outlook { loudness: 1.0, ..Outlook::default() };
        let mut bands: Vec<Band> = Vec::new();
        let mut errors = Vec::new();
        for frequencies in comb.bands() {
            let loudness = loudnesses.next().map_or(outlook.loudness, |own| own.max(accuracy));
            let digits = outlook.digits(accuracy, loudness);
            resolution.digits = (digits + outlook.extra_digits).min(Resolution::MOST_DIGITS);
            // Until the spectrum has passed its peak, only the signals say how high that will be.
            let expected = if outlook.is_falling(loudness) { 1.0 } else { (RESPONSE * loudness).min(1.0) };
            let aim = Aim { accuracy, strongest: outlook.strongest, loudness: expected, budget: self.budget };
            let refined = self.band(frequencies, resolution, aim)?;
            outlook = outlook.after(&refined, digits, loudness);
            survey.add(&frequencies, refined.band.spectra(&points));
            resolution = refined.resolution;
            errors.extend(refined.errors);
            bands.push(refined.band);

            let truncation = share(survey.truncation(), survey.size([0.0, 1.0]));
            let top = short(frequencies.highest().re / TAU / problem.frame.duration);
            self.tell(&format!(
                "{} frequencies, of which the highest is {top}: about {:.1e} of the field lies beyond",
                errors.len(),
                truncation.min(1.0)
            ));
            let stored = (size_of::<i64>() * bands.iter().map(Band::parameters).sum::<usize>()) as f64;
            let is_past_data = frequencies.highest().re > problem.spectrum.top && truncation.is_finite();
            if is_past_data && truncation <= TRUNCATED * self.method.tolerance {
                break;
            }
            if truncation.is_finite()
                && (self.budget.operations < refined.operations || stored > STORED * self.budget.bytes)
            {
                self.stop = Stop::Budget;
                break;
            }
        }
        Ok(summed(Sum { bands, gains: survey.gains(), onset: onset.clone() }, &errors, &survey, &comb))
    }

    /// For the first bands, how loud the signals are in each, as a share of their peaks. A band that is quiet needs few
    /// digits. An initial state, or a formula whose time does not separate, counts as loud throughout.
    fn loudness(&self, comb: &Comb) -> Vec<f64> {
        let problem = self.setting.problem;
        let products: Option<Vec<_>> = problem.drives().iter().map(Formula::separated).collect();
        let is_at_rest = problem.sources.initial_value.is_zero() && problem.sources.initial_velocity.is_zero();
        let Some(products) = products.filter(|_| is_at_rest) else { return Vec::new() };
        let signals: Vec<Formula> = products.into_iter().flatten().map(|(_, signal)| signal).collect();
        let peaks = |frequencies: Frequencies| {
            let spectra = spectrum_of(problem, &self.setting.breaks, frequencies, &signals);
            spectra.iter().map(|spectrum| spectrum.iter().map(|value| value.norm()).fold(0.0, f64::max)).collect()
        };
        let bands: Vec<Vec<f64>> =
            comb.bands().take_while(|band| band.first < KNOWN * problem.spectrum.top).map(peaks).collect();
        let highest: Vec<f64> =
            (0..signals.len()).map(|signal| bands.iter().map(|band| band[signal]).fold(0.0, f64::max)).collect();
        bands
            .iter()
            .map(|band| band.iter().zip(&highest).map(|(own, highest)| share(*own, *highest)).fold(0.0, f64::max))
            .collect()
    }
}

/// With the figures that the `errors` of its frequencies give.
fn summed(sum: Sum, errors: &[Errors], survey: &Survey, comb: &Comb) -> Summed {
    // Errors at different frequencies are unrelated, so they add as squares, and each is spread over the period.
    let in_time = |of: fn(&Errors) -> f64| {
        let terms: Vec<f64> = errors.iter().zip(&sum.gains).map(|(errors, gain)| gain * of(errors)).collect();
        rms(&terms) * (terms.len() as f64).sqrt() / SQRT_2
    };
    let size = survey.size([0.0, 1.0]);
    let undamping = comb.amplification() * (comb.period / comb.span).sqrt();
    let of_boxes = share(undamping * in_time(Errors::total), size);
    let wrapped = (-comb.decay * comb.period).exp() * share(survey.size(LATER), size).max(1.0);
    let truncation = share(survey.truncation(), size);
    let mean_undamping = (comb.decay * comb.span).exp_m1() / (comb.decay * comb.span);
    Summed {
        estimated_error: of_boxes.hypot(wrapped).hypot(truncation),
        residual: share(in_time(|errors| errors.local), size),
        // A sum of many terms is normally distributed, and its mean size is √(2/π) of its deviation.
        mean_residual: FRAC_2_PI.sqrt() * mean_undamping * in_time(|errors| errors.mean_residual),
        sum,
    }
}
