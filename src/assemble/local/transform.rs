//! From a formula of time to its spectrum, ∫ f e^(iωt) dt, at the frequencies of a band.

use std::f64::consts::SQRT_2;
use std::sync::Mutex;

use faer::{Mat, MatRef, c64};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::lines::moved;
use crate::formula::{Formula, Interval, Point, SPACE, TIME};
use crate::linalg::dense::multiply;
use crate::plan::local::Frequencies;
use crate::problem::Problem;
use crate::sampling::gauss_rule;

/// After the time span, each formula fades out as the normal distribution does, with this share of the span as its
/// deviation. To end it at once would add a jump, whose spectrum never ends.
const FADE: f64 = 0.03;
/// In deviations, from the end of the span to the middle of the fade. It changes the span's end by 1e-9.
const FADE_REACH: f64 = 6.0;
/// Gauss's rule of this order is exact to 1e-13 over as many radians.
const NODES: usize = 16;
/// A formula is taken to hold frequencies up to this many times that of the field's fine detail.
const REACH: f64 = 3.0;
/// In widths, the ends of the panels on each side of a short pulse.
const AROUND_PULSE: [f64; 4] = [1.0, 3.0, 10.0, 40.0];
/// Smaller numbers would come to underflow, which is slow.
const NOTHING: f64 = 1e-40;

/// The times at which a panel of the quadrature must end, ascending: where a signal has a kink, a jump or a short pulse.
pub struct Breaks(Vec<f64>);

pub struct Transform {
    pub frequencies: Frequencies,
    times: Vec<f64>,
    /// Each time's weight times e^(iωt), with a row for each frequency.
    kernel: Mat<c64>,
    /// The spectra of the signals so far, which most boxes share.
    known: Mutex<FxHashMap<Formula, Vec<c64>>>,
}

impl Breaks {
    pub fn new(problem: &Problem) -> Self {
        if problem.frame.is_steady {
            return Self(Vec::new());
        }
        let span = problem.extent[TIME];
        let end = span * (1.0 + 2.0 * FADE_REACH * FADE);
        let switches = |formula: &Formula| {
            let own = formula.gates(&[TIME]).into_iter().filter(|gate| !gate.depends_on_any(&SPACE));
            own.flat_map(|gate| gate.select(1.0, 0.0).switches(TIME, end)).collect::<Vec<f64>>()
        };
        let mut times: Vec<f64> = problem.drives().par_iter().flat_map_iter(switches).collect();
        for pulse in problem.narrows.iter().map(|narrow| narrow.detail).filter(|pulse| pulse.is_isolated) {
            let offsets = AROUND_PULSE.iter().flat_map(|widths| [-widths, *widths]);
            times.extend(offsets.map(|widths| pulse.centre[TIME] + widths * pulse.widths[TIME]));
        }
        times.retain(|time| (0.0..end).contains(time));
        times.extend([0.0, span, end]);
        times.sort_by(f64::total_cmp);
        times.dedup_by(|a, b| *a - *b < 1e-10 * span);
        Self(times)
    }

    fn rule(&self, problem: &Problem, frequency: f64) -> Vec<(f64, f64)> {
        let span = problem.extent[TIME];
        let rate = frequency + REACH * problem.spectrum.top + FADE_REACH / (FADE * span);
        let panels = |ends: &[f64]| {
            let whole = Interval(ends[0], ends[1]);
            let count = (rate * whole.width() / NODES as f64).ceil();
            (0..count as usize)
                .map(move |index| Interval(whole.at(index as f64 / count), whole.at((index + 1) as f64 / count)))
        };
        let nodes = |panel: Interval| {
            gauss_rule(NODES).iter().map(move |(x, weight)| {
                let t = panel.at(0.5 * (x + 1.0));
                let fade = 0.5 * libm::erfc(((t / span - 1.0) / FADE - FADE_REACH) / SQRT_2);
                (t, 0.5 * weight * panel.width() * fade)
            })
        };
        self.0.windows(2).flat_map(panels).flat_map(nodes).collect()
    }
}

/// That of a formula of time alone.
pub fn spectrum_of(problem: &Problem, breaks: &Breaks, frequencies: Frequencies, signals: &[Formula]) -> Vec<Vec<c64>> {
    let transform = Transform::new(problem, breaks, frequencies);
    signals.iter().map(|signal| transform.of_signal(signal)).collect()
}

impl Transform {
    pub fn new(problem: &Problem, breaks: &Breaks, frequencies: Frequencies) -> Self {
        let rule = match problem.frame.is_steady {
            // f = Re(F e^(−iωt)) gives F = f(0) + i·f(a quarter period).
            true => vec![(0.0, 1.0), (0.25 * problem.extent[TIME], 1.0)],
            false => breaks.rule(problem, frequencies.highest().re),
        };
        let entry = |row: usize, node: usize| rule[node].1 * (c64::I * frequencies.at(row) * rule[node].0).exp();
        let kernel = Mat::from_fn(frequencies.count, rule.len(), entry);
        Self { frequencies, times: rule.iter().map(|node| node.0).collect(), kernel, known: Mutex::default() }
    }

    pub fn of_signal(&self, signal: &Formula) -> Vec<c64> {
        let known = || self.known.lock().expect("no holder panics");
        if let Some(spectrum) = known().get(signal) {
            return spectrum.clone();
        }
        let spectrum = self.by_sampling(signal, &[Point::default()]).col_as_slice(0).to_vec();
        known().insert(signal.clone(), spectrum.clone());
        spectrum
    }

    /// With a column for each position.
    pub fn of(&self, formula: &Formula, positions: &[Point]) -> Mat<c64> {
        let Some(products) = formula.separated() else { return self.by_sampling(formula, positions) };
        let mut spectra = Mat::zeros(self.frequencies.count, positions.len());
        for (shape, signal) in products.iter().filter(|(shape, _)| !shape.is_zero()) {
            let spectrum = self.of_signal(signal);
            for (index, value) in shape.values(positions).into_iter().map(notable).enumerate() {
                spectra.col_as_slice_mut(index).iter_mut().zip(&spectrum).for_each(|(sum, own)| *sum += value * own);
            }
        }
        spectra
    }

    fn by_sampling(&self, formula: &Formula, positions: &[Point]) -> Mat<c64> {
        let trace = |position: &Point| self.times.iter().map(|&t| moved(*position, TIME, t)).collect::<Vec<Point>>();
        let points: Vec<Point> = positions.iter().flat_map(trace).collect();
        let values: Vec<c64> = formula.values(&points).into_iter().map(|value| notable(value).into()).collect();
        multiply(self.kernel.as_ref(), MatRef::from_column_major_slice(&values, self.times.len(), positions.len()))
    }
}

/// A formula is known to be finite only in its own place and time, and is 0 wherever else it is not.
pub fn notable(value: f64) -> f64 {
    if value.is_finite() && value.abs() > NOTHING { value } else { 0.0 }
}
