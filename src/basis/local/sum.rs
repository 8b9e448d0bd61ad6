//! A field in time as a sum over frequencies:  u = Re Σ gain · U(x) · e^(−iωt).  A steady field has one term.

use faer::{Mat, c64};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::Band;
use crate::formula::{Formula, Point, Program, TIME};
use crate::plan::local::Frequencies;

/// Positions that one thread takes through every band.
const BATCH: usize = 2048;

#[derive(Clone, Serialize, Deserialize)]
pub struct Sum {
    pub bands: Vec<Band>,
    /// For each frequency of each band in turn.
    pub gains: Vec<f64>,
    pub onset: Onset,
}

/// w = e^(−βt) Σ bₘ(x) tᵐ/m!, which starts as the field does. A sudden start makes a spectrum fall slowly, and that of
/// u − w falls far faster. So the sum is over that, and w is added as it stands.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Onset {
    /// β
    pub rate: f64,
    /// Each bₘ, with a bound on its size. Beyond that it counts as 0: a formula such as √(x² + y²) has places where its
    /// derivatives are 0/0.
    pub terms: Vec<(Formula, f64)>,
}

impl Onset {
    /// A column of the bₘ for each position.
    pub fn profiles(&self, positions: &[Point]) -> Mat<f64> {
        let formulas: Vec<Formula> = self.terms.iter().map(|(formula, _)| formula.clone()).collect();
        let values = Program::new(&formulas).run(positions);
        let bounded = |term: usize, value: f64| if value.abs() <= self.terms[term].1 { value } else { 0.0 };
        Mat::from_fn(formulas.len(), positions.len(), |term, index| {
            bounded(term, values[index * formulas.len() + term])
        })
    }

    /// Takes the spectrum of w, Σ bₘ/(β − iω)ᵐ⁺¹, from `spectra`.
    pub fn subtract(&self, profiles: &Mat<f64>, frequencies: &Frequencies, spectra: &mut Mat<c64>) {
        for (row, omega) in frequencies.all().enumerate() {
            let pole = (self.rate - c64::I * omega).inv();
            for (index, profile) in profiles.col_iter().enumerate() {
                spectra[(row, index)] -= profile.iter().rev().fold(c64::ZERO, |sum, term| pole * (sum + term));
            }
        }
    }

    /// w at one place, whose bₘ are `profile`.
    pub fn value(&self, profile: &[f64], t: f64) -> f64 {
        let series = profile.iter().enumerate().rev().fold(0.0, |sum, (m, term)| term + sum * t / (m + 1) as f64);
        (-self.rate * t).exp() * series
    }
}

impl Frequencies {
    /// Re Σ U·e^(−iωt), by Horner's rule.
    pub fn synthesize(&self, spectrum: impl DoubleEndedIterator<Item = c64>, t: f64) -> f64 {
        let step = c64::cis(-self.spacing * t);
        let sum = spectrum.rev().fold(c64::ZERO, |sum, value| sum * step + value);
        (sum * (-c64::I * self.at(0) * t).exp()).re
    }
}

impl Sum {
    /// The field at dimensionless points. Those at one position share its spectrum.
    pub fn values(&self, points: &[Point]) -> Vec<f64> {
        let mut numbers: FxHashMap<[u64; 3], usize> = FxHashMap::default();
        let mut places: Vec<(Point, Vec<usize>)> = Vec::new();
        for (index, &[x, y, z, _]) in points.iter().enumerate() {
            let number = *numbers.entry([x, y, z].map(f64::to_bits)).or_insert(places.len());
            if number == places.len() {
                places.push(([x, y, z, 0.0], Vec::new()));
            }
            places[number].1.push(index);
        }
        // Neighbours share their boxes' weights.
        places.par_sort_by(|a, b| a.0[0].total_cmp(&b.0[0]));
        let found: Vec<f64> = places.par_chunks(BATCH).flat_map_iter(|places| self.values_at(places, points)).collect();
        let mut values = vec![0.0; points.len()];
        places.iter().flat_map(|place| &place.1).zip(found).for_each(|(&index, value)| values[index] = value);
        values
    }

    /// Each place is a position and the numbers of its points.
    fn values_at(&self, places: &[(Point, Vec<usize>)], points: &[Point]) -> Vec<f64> {
        let positions: Vec<Point> = places.iter().map(|place| place.0).collect();
        let times_of = |(number, place): (usize, &(Point, Vec<usize>))| {
            place.1.iter().map(|&index| (number, points[index][TIME])).collect::<Vec<_>>()
        };
        let times: Vec<(usize, f64)> = places.iter().enumerate().flat_map(times_of).collect();
        let profiles = self.onset.profiles(&positions);
        let mut values: Vec<f64> =
            times.iter().map(|&(place, t)| self.onset.value(profiles.col_as_slice(place), t)).collect();
        let mut gains = &self.gains[..];
        for band in &self.bands {
            let gains = gains.split_off(..band.frequencies.count).expect("each frequency has a gain");
            let mut spectra = band.spectra(&positions);
            self.onset.subtract(&profiles, &band.frequencies, &mut spectra);
            for (value, &(place, t)) in values.iter_mut().zip(&times) {
                let spectrum = spectra.col_as_slice(place).iter().zip(gains).map(|(value, gain)| value * gain);
                *value += band.frequencies.synthesize(spectrum, t);
            }
        }
        values
    }

    pub fn parameters(&self) -> usize {
        self.bands.iter().map(Band::parameters).sum()
    }

    /// See `Band::is_whole`.
    pub fn is_whole(&self) -> bool {
        self.bands.iter().all(Band::is_whole)
            && self.gains.len() == self.bands.iter().map(|band| band.frequencies.count).sum::<usize>()
    }
}
