//! A steady wave: the drives are turned up, and the field is stepped until a filtered mean of its periods stands still.

use rayon::prelude::*;

use super::clock::{Clock, RAMP};
use super::filter::Filter;
use super::grid::Grid;
use super::leapfrog::{self, Leapfrog};
use super::stencil::Stencil;
use crate::formula::{Point, TIME};
use crate::norms::{peak, relative_l2};
use crate::simd::add_scaled;

/// Points at which each period is read: several times as many as a filter has weights.
const MONITORS: usize = 384;
/// Periods after the ramp that the first filter needs.
const FIRST_READINGS: usize = 5;
/// Each filter spans this share of the periods so far.
const FILTER_SHARE: f64 = 0.25;

/// The steady field on a grid.
pub struct Settled<'a> {
    grid: &'a Grid,
    clock: Clock,
    /// At the end of a period, and one step before.
    levels: [Vec<f64>; 2],
    /// The relative size of what is left of the start.
    pub transient: f64,
    pub periods: usize,
    pub stepping_seconds: f64,
}

/// The fewest periods that are stepped, if a wave takes so many to cross the box.
pub fn fewest_periods(crossing: f64) -> f64 {
    (RAMP + FIRST_READINGS) as f64 + crossing.ceil()
}

/// Re U and Im U, from u = Re U·cos ωt + Im U·sin ωt at the end of a period and one step before.
fn phasor(grid: &Grid, clock: Clock, levels: [&[f64]; 2], point: &Point) -> [f64; 2] {
    let mut sums = [0.0; 2];
    grid.each_node(point, |slot, weight| sums = [0, 1].map(|level| sums[level] + weight * levels[level][slot]));
    let (sin, cos) = clock.turn().sin_cos();
    [sums[0], (sums[0] * cos - sums[1]) / sin]
}

/// Steps `fewest` periods, and then fits a filter to the last periods and applies it to the next, over and over.
/// `goes_on` is asked with the periods that the next round would end at, and the transient so far.
/// `progress` is told the steps done, and those of the round.
pub fn settle<'a>(
    stencil: &'a Stencil,
    clock: Clock,
    fewest: usize,
    goes_on: impl Fn(usize, f64) -> bool,
    progress: impl Fn(usize, usize),
) -> Settled<'a> {
    let grid = &stencil.grid;
    let monitors = stencil.problem.view_points(MONITORS);
    let slabs = leapfrog::slabs(stencil);
    let mut watchers = vec![(); slabs.len()];
    let mut leapfrog = Leapfrog::new(stencil, clock, &slabs, &mut watchers);
    let next_period = |leapfrog: &mut Leapfrog<()>, last: usize| -> Vec<f64> {
        leapfrog.advance(clock.steps, |done, _| progress(done, last * clock.steps));
        monitors.iter().flat_map(|point| phasor(grid, clock, leapfrog.levels(), point)).collect()
    };
    let filter_length = |periods: usize| (FILTER_SHARE * periods as f64) as usize;

    let mut readings: Vec<Vec<f64>> = (0..fewest).map(|_| next_period(&mut leapfrog, fewest)).collect();
    loop {
        let filter = Filter::fit(&readings, filter_length(readings.len()));
        let periods = readings.len() + filter.0.len();
        let mut levels = [(); 2].map(|()| vec![0.0; grid.size]);
        for weight in &filter.0 {
            readings.push(next_period(&mut leapfrog, periods));
            levels.iter_mut().zip(leapfrog.levels()).for_each(|(sum, level)| add_scaled(sum, *weight, level));
        }
        // One lag alone could be a whole beat of a mode.
        let latest = filter.apply(&readings);
        let change = |lag: usize| relative_l2(&filter.apply(&readings[..periods - lag]), &latest);
        let transient = peak(&[filter.0.len(), filter.0.len() * 5 / 8].map(change));
        if !goes_on(periods + filter_length(periods), transient) {
            return Settled { grid, clock, levels, transient, periods, stepping_seconds: leapfrog.seconds };
        }
    }
}

impl Settled<'_> {
    /// The amplitude at the first `peaks` points, and the field at the others.
    pub fn values(&self, points: &[Point], peaks: usize) -> Vec<f64> {
        let omega = self.clock.frequency.unwrap_or_default();
        let value = |(index, point): (usize, &Point)| {
            let [real, imaginary] = phasor(self.grid, self.clock, self.levels.each_ref().map(Vec::as_slice), point);
            let (sin, cos) = (omega * point[TIME]).sin_cos();
            if index < peaks { real.hypot(imaginary) } else { real * cos + imaginary * sin }
        };
        points.par_iter().enumerate().map(value).collect()
    }
}
