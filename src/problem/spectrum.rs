//! How large and how fast the field will be, judged from the problem's data alone.

use std::f64::consts::PI;

use super::{Boundary, Filled, Place, Problem};
use crate::formula::{Formula, TIME};
use crate::norms::{peak, rms};

const SURVEY: usize = 8192;

/// Angular frequencies.
#[derive(Clone, Copy, Default, Debug)]
pub struct Spectrum {
    /// The root-mean-square frequency, which scales the residuals.
    pub main: f64,
    /// The frequency of the fine detail, which the networks and grids must resolve first.
    pub top: f64,
}

impl Problem {
    /// Whatever moves the field, where it lies, and (p, q) such that a size of 1 at frequency ω moves it by 1/(p + ω^q).
    pub(super) fn data(&self) -> Vec<(&Formula, Place, (f64, i32))> {
        let drives = self.boundaries().filter_map(|(place, boundary)| {
            let response = if let Boundary::Robin { a, b: 1.0, .. } = boundary { (a.abs(), 1) } else { (0.0, 0) };
            Some((boundary.drive()?, place, response))
        });
        let start = [(&self.initial_value, Place::Start, (0.0, 0)), (&self.initial_velocity, Place::Start, (0.0, 1))];
        let all = start.into_iter().chain([(&self.source, Place::Interior, (0.0, 2))]).chain(drives);
        all.filter(|(formula, ..)| !formula.is_zero()).collect()
    }
}

impl Spectrum {
    /// The spectrum and the amplitude that the data of `problem` should give the field.
    pub(super) fn measure(problem: &Problem, maps: &[Filled]) -> (Self, f64) {
        // Nothing in the box rings slower than half a wavelength across it.
        let lowest = PI * problem.slowest_speed / peak(&problem.extent[..TIME]);
        let mut parts = Vec::new();
        for (formula, place, (offset, power)) in problem.data() {
            let (size, [main, top]) = frequencies(problem, formula, place);
            let main = main.max(lowest);
            parts.push((size / (offset + main.powi(power)), main, top.clamp(main, 50.0 * main)));
        }
        for (size, top) in maps.iter().filter_map(|map| map.0.drive) {
            let top = (top * problem.frame.duration).max(lowest);
            parts.push((size, (top / 2.5).max(lowest), top));
        }
        let amplitude = parts.iter().map(|part| part.0).fold(0.0, f64::max);
        if amplitude < 1e-200 {
            return (Self { main: lowest, top: lowest }, 1.0);
        }
        let mean = |of: &dyn Fn(f64) -> f64| {
            parts.iter().map(|&(size, main, _)| (size / amplitude).powi(2) * of(main)).sum::<f64>()
        };
        let top = parts.iter().filter(|part| part.0 > 1e-4 * amplitude).map(|part| part.2).fold(0.0, f64::max);
        (Self { main: (mean(&|main| main * main) / mean(&|_| 1.0)).sqrt(), top }, amplitude)
    }
}

/// The peak of `formula`, and its frequency as ‖f′‖/‖f‖ and as ‖f‴‖/‖f″‖, which favours the fastest part.
fn frequencies(problem: &Problem, formula: &Formula, place: Place) -> (f64, [f64; 2]) {
    let points = problem.survey(place, SURVEY * problem.dimensions.pow(2));
    let (mut squared_wavenumber, mut in_time) = ([0.0; 2], [0.0; 2]);
    let size = peak(&formula.values(&points));
    for axis in problem.free_axes(place) {
        let norms: Vec<f64> = (formula / size).derivatives(axis, 3).iter().map(|f| rms(&f.values(&points))).collect();
        let rates = [norms[1] / norms[0], norms[3] / norms[2]].map(|rate| if rate.is_finite() { rate } else { 0.0 });
        if axis == TIME {
            in_time = rates;
        } else {
            squared_wavenumber = [0, 1].map(|i| squared_wavenumber[i] + rates[i] * rates[i]);
        }
    }
    // The top speed is 1, so a wavenumber is a frequency.
    (size, [0, 1].map(|i| squared_wavenumber[i].sqrt().max(in_time[i])))
}
