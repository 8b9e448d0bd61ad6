//! A pulse's spectrum so far, at points all over the domain: how large the field is, and how much of it is still missing.

use std::f64::consts::{PI, SQRT_2};

use faer::{Mat, c64};
use rayon::prelude::*;

use super::share;
use crate::basis::local::Onset;
use crate::formula::{Point, TIME};
use crate::norms::rms;
use crate::plan::local::{Comb, Frequencies};

/// The last frequencies, over which the sum is faded out. To end it at once would ring for the whole period, and the
/// undamping would raise that.
const FADE: usize = 12;
/// The deviations of the normal distribution that the fade spans on each side of its middle.
const FADE_DEVIATIONS: f64 = 3.0;
/// Times at which each point is read for what is missing, which may last only a moment.
const TIMES: usize = 8;
/// However fast a spectrum falls, the fade takes about this share of what its last frequencies hold.
const FADED: f64 = 0.3;
/// A spectrum has a gap where it falls and then rises again, each by this factor.
const GAP: f64 = 3.0;

pub struct Survey<'a> {
    points: &'a [Point],
    comb: Comb,
    onset: &'a Onset,
    profiles: Mat<f64>,
    /// For each point, from the lowest frequency up, less that of the onset.
    spectra: Vec<Vec<c64>>,
    /// After each band, the number of frequencies and the size of what seemed to lie beyond them.
    tails: Vec<(usize, f64)>,
}

impl<'a> Survey<'a> {
    pub fn new(points: &'a [Point], comb: Comb, onset: &'a Onset) -> Self {
        Self {
            points,
            comb,
            onset,
            profiles: onset.profiles(points),
            spectra: vec![Vec::new(); points.len()],
            tails: Vec::new(),
        }
    }

    pub fn add(&mut self, frequencies: &Frequencies, mut spectra: Mat<c64>) {
        self.onset.subtract(&self.profiles, frequencies, &mut spectra);
        self.spectra.iter_mut().enumerate().for_each(|(point, own)| own.extend(spectra.col_as_slice(point)));
        self.tails.push((self.count(), self.tail(FADE.max(frequencies.count).min(self.count()))));
    }

    fn count(&self) -> usize {
        self.spectra[0].len()
    }

    /// Of each frequency in the sum.
    pub fn gains(&self) -> Vec<f64> {
        let gain = |index: usize| {
            let into_fade = (index as f64 + 0.5 - self.count() as f64) / (0.5 * FADE as f64) + 1.0;
            libm::erfc(FADE_DEVIATIONS * into_fade / SQRT_2) / self.comb.period
        };
        (0..self.count()).map(gain).collect()
    }

    /// The root mean square, between these shares of the time span, of the last frequencies with these `gains`.
    fn size_of(&self, gains: &[f64], span: [f64; 2], times: usize, with_onset: bool) -> f64 {
        let first = self.count() - gains.len();
        let frequencies = self.comb.frequencies(first, gains.len());
        let value = |(point, shift): (usize, usize)| {
            let fraction = (self.points[point][TIME] / self.comb.span + shift as f64) / times as f64;
            let t = self.comb.span * (span[0] + fraction * (span[1] - span[0]));
            let spectrum = self.spectra[point][first..].iter().zip(gains).map(|(value, gain)| value * gain);
            let onset = if with_onset { self.onset.value(self.profiles.col_as_slice(point), t) } else { 0.0 };
            onset + frequencies.synthesize(spectrum, t)
        };
        let samples =
            (0..self.points.len()).into_par_iter().flat_map_iter(|point| (0..times).map(move |shift| (point, shift)));
        rms(&samples.map(value).filter(|value| value.is_finite()).collect::<Vec<f64>>())
    }

    pub fn size(&self, span: [f64; 2]) -> f64 {
        self.size_of(&self.gains(), span, 1, true)
    }

    /// The size of what the sum leaves out. A room that rings has a spectrum of lines, and a short burst one of lobes. So
    /// this looks back over the widest gap so far, and a quiet stretch counts only once it is wider than that.
    pub fn truncation(&self) -> f64 {
        if self.count() <= FADE {
            return f64::INFINITY;
        }
        let mut widest = 0;
        let mut crest = self.tails[0];
        let mut trough = crest.1;
        for &(count, size) in &self.tails {
            let is_past_gap = GAP * trough < size.min(crest.1);
            if is_past_gap {
                widest = widest.max(count - crest.0);
            }
            if is_past_gap || size > crest.1 {
                crest = (count, size);
                trough = size;
            }
            trough = trough.min(size);
        }
        let recent = self.tails.iter().filter(|(count, _)| count + widest >= self.count());
        recent.map(|(_, size)| *size).fold(0.0, f64::max)
    }

    /// What the fade and the frequencies beyond it would add. The last `width` show how much each holds, under a
    /// window that keeps each part of the field at its own time; and the spectrum is taken to go on falling as it does.
    fn tail(&self, width: usize) -> f64 {
        let hann = |index: usize| 2.0 / self.comb.period * (PI * (index as f64 + 0.5) / width as f64).sin().powi(2);
        let last = self.size_of(&(0..width).map(hann).collect::<Vec<f64>>(), [0.0, 1.0], TIMES, false);
        let energy = |range: std::ops::Range<usize>| {
            let squares = self.spectra.iter().flat_map(|spectrum| &spectrum[range.clone()]).map(c64::norm_sqr);
            squares.filter(|square| square.is_finite()).sum::<f64>()
        };
        let middle = self.count() - width / 2;
        let fall = share(energy(middle..self.count()), energy(self.count() - width..middle));
        // No spectrum of a bounded field falls more slowly than 1/ω.
        let halves_to_come = (1.0 - fall).recip().abs().min(2.0 * self.count() as f64 / width as f64);
        last * (2.0 * fall / (1.0 + fall) * halves_to_come).sqrt().max(FADED)
    }
}
