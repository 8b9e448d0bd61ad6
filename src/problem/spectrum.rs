//! How large and how fast the field will be, judged from the problem's data alone.

use std::f64::consts::PI;

use rayon::prelude::*;

use super::data::{Datum, Factor};
use super::{Filled, Narrow, Place, Problem};
use crate::formula::{Formula, Point, SPACE, TIME, point_at, spread};
use crate::norms::{peak, rms};

/// Points for a formula of space in 1D, and for one of time alone.
const SURVEY: usize = 8192;
const SURVEY_IN_TIME: usize = 2048;
/// Narrow parts of one formula that get a survey of their own.
const CLOSE_LOOKS: usize = 4;
/// In widths, how far a lone pulse reaches.
const NEAR: f64 = 2.0;
/// Likewise its tail, or enough of the wave of which it is a crest.
const FAR: f64 = 30.0;

/// Angular frequencies.
#[derive(Clone, Copy, Default, Debug)]
pub struct Spectrum {
    /// The root-mean-square frequency, which scales the residuals.
    pub main: f64,
    /// The frequency of the fine detail, which the networks and grids must resolve first.
    pub top: f64,
}

/// What one survey shows of a formula, or of a product of two.
#[derive(Clone)]
struct Gauge {
    size: f64,
    /// The frequency as ‖f′‖/‖f‖, and as ‖f‴‖/‖f″‖, which favours the fastest part.
    frequencies: [f64; 2],
    /// The widths of an impulse. A slower wave feels its size times ω·width for each.
    widths: Vec<f64>,
}

impl Gauge {
    fn times(&self, other: &Self) -> Self {
        Self {
            size: self.size * other.size,
            frequencies: [0, 1].map(|i| self.frequencies[i].max(other.frequencies[i])),
            widths: [&self.widths[..], &other.widths].concat(),
        }
    }
}

impl Spectrum {
    /// The spectrum and the amplitude that the `data` of `problem` should give the field.
    pub(super) fn measure(problem: &Problem, data: &[Datum], maps: &[Filled]) -> (Self, f64) {
        // Nothing in the box rings slower than half a wavelength across it.
        let lowest = PI * problem.medium.slowest_speed / peak(&problem.extent[..TIME]);
        let parts_of = |datum: &Datum| {
            let (offset, power) = datum.response;
            let part = move |Gauge { size, frequencies: [main, top], widths }| {
                let main = main.max(lowest);
                let felt: f64 = widths.iter().map(|width| (main * width).min(1.0)).product();
                (size * felt / (offset + main.powi(power)), main, top.clamp(main, 50.0 * main))
            };
            let product = |left: Vec<Gauge>, right: Vec<Gauge>| {
                left.iter().flat_map(|left| right.iter().map(|right| left.times(right))).collect()
            };
            let gauges = datum.factors.iter().map(|factor| gauges(problem, factor, datum.place)).reduce(product);
            gauges.into_iter().flatten().map(part)
        };
        let mut parts: Vec<(f64, f64, f64)> = data.par_iter().flat_map_iter(parts_of).collect();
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

/// One for the whole of `place` without any impulses, and one for each part that it may miss.
fn gauges(problem: &Problem, Factor { formula, narrows }: &Factor, place: Place) -> Vec<Gauge> {
    if let Some(constant) = formula.as_constant() {
        return vec![Gauge { size: constant.abs(), frequencies: [0.0; 2], widths: Vec::new() }];
    }
    let count = if formula.depends_on_any(&SPACE) { SURVEY * problem.dimensions.pow(2) } else { SURVEY_IN_TIME };
    let axes = problem.free_axes(place);
    let impulses: Vec<&Narrow> = narrows.iter().filter(|narrow| narrow.is_impulse(problem)).collect();
    let mut points = problem.survey(place, count);
    points.retain(|point| !impulses.iter().any(|impulse| impulse.detail.is_near(point, FAR)));

    let close_look = |narrow: &Narrow| {
        let reach = if narrow.detail.is_isolated { NEAR } else { FAR };
        let sides = narrow.detail.surroundings(reach, &problem.sides(place));
        let points: Vec<Point> = spread(&axes, 512).iter().map(|fraction| point_at(&sides, fraction)).collect();
        let is_lumped = |axis: &usize| narrow.is_impulse(problem) && narrow.detail.widths[*axis].is_finite();
        let (lumped, resolved): (Vec<usize>, Vec<usize>) = axes.iter().copied().partition(is_lumped);
        let widths = lumped.iter().map(|&axis| narrow.detail.widths[axis]).collect();
        Gauge { widths, ..gauge(problem, formula, &points, &resolved) }
    };
    let tiny = narrows.iter().filter(|narrow| narrow.is_tiny(problem)).take(CLOSE_LOOKS);
    tiny.map(close_look).chain([gauge(problem, formula, &points, &axes)]).collect()
}

fn gauge(problem: &Problem, formula: &Formula, points: &[Point], axes: &[usize]) -> Gauge {
    let size = peak(&formula.values(points));
    let mut squared_in_space = [0.0; 2];
    let mut in_time = [0.0; 2];
    for &axis in axes.iter().filter(|&&axis| formula.depends_on(axis)) {
        // A wavenumber k is the frequency c·k, with c the speed at that place.
        let speed = if axis == TIME { 1.0.into() } else { problem.medium.speed.clone() };
        let norm =
            |(derivative, order): (&Formula, i32)| rms(&(derivative * speed.pow(f64::from(order))).values(points));
        let norms: Vec<f64> = (formula / size).derivatives(axis, 3).iter().zip(0..).map(norm).collect();
        let rates = [norms[1] / norms[0], norms[3] / norms[2]].map(|rate| if rate.is_finite() { rate } else { 0.0 });
        if axis == TIME {
            in_time = rates;
        } else {
            squared_in_space = [0, 1].map(|i| squared_in_space[i] + rates[i] * rates[i]);
        }
    }
    Gauge { size, frequencies: [0, 1].map(|i| squared_in_space[i].sqrt().max(in_time[i])), widths: Vec::new() }
}
