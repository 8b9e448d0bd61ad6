//! A steady wave: the drives are turned up, and the field is stepped until a filtered mean of its periods stands still.

use rayon::prelude::*;

use super::clock::{Clock, RAMP};
use super::filter::Filter;
use super::grid::Grid;
use super::leapfrog::Leapfrog;
use crate::error::Result;
use crate::formula::{Point, TIME};
use crate::norms::{peak, relative_l2};
use crate::simd::add_scaled;

/// Points at which each period is read: several times as many as a filter has weights.
pub const MONITORS: usize = 384;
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

/// A field that goes on period by period. All that it gives is at the end of a period, and one step before.
pub trait Periodic {
    /// Steps one more, and reads the monitors. `progress` is told all steps done.
    fn next_period(&mut self, progress: &dyn Fn(usize)) -> Result<Vec<[f64; 2]>>;
    /// Starts a weighted mean of the periods that follow.
    fn start_mean(&mut self) -> Result<()>;
    fn add_to_mean(&mut self, weight: f64) -> Result<()>;
    /// The mean, and the seconds that the steps took.
    fn finish(self) -> Result<([Vec<f64>; 2], f64)>;
}

pub struct OnCpu<'a> {
    pub leapfrog: Leapfrog<'a, ()>,
    pub grid: &'a Grid,
    pub steps: usize,
    pub monitors: &'a [Point],
    pub mean: [Vec<f64>; 2],
}

impl Periodic for OnCpu<'_> {
    fn next_period(&mut self, progress: &dyn Fn(usize)) -> Result<Vec<[f64; 2]>> {
        self.leapfrog.advance(self.steps, |done, _| progress(done));
        Ok(self.monitors.iter().map(|point| read(self.grid, self.leapfrog.levels(), point)).collect())
    }

    fn start_mean(&mut self) -> Result<()> {
        self.mean = [(); 2].map(|()| vec![0.0; self.grid.size]);
        Ok(())
    }

    fn add_to_mean(&mut self, weight: f64) -> Result<()> {
        self.mean.iter_mut().zip(self.leapfrog.levels()).for_each(|(sum, level)| add_scaled(sum, weight, level));
        Ok(())
    }

    fn finish(self) -> Result<([Vec<f64>; 2], f64)> {
        Ok((self.mean, self.leapfrog.seconds))
    }
}

/// The fewest periods that are stepped, if a wave takes so many to cross the box.
pub fn fewest_periods(crossing: f64) -> f64 {
    (RAMP + FIRST_READINGS) as f64 + crossing.ceil()
}

fn read(grid: &Grid, levels: [&[f64]; 2], point: &Point) -> [f64; 2] {
    let mut sums = [0.0; 2];
    grid.each_node(point, |slot, weight| sums = [0, 1].map(|level| sums[level] + weight * levels[level][slot]));
    sums
}

/// Re U and Im U, from u = Re U·cos ωt + Im U·sin ωt at the end of a period and one step before.
fn phasor(clock: Clock, [last, before]: [f64; 2]) -> [f64; 2] {
    let (sin, cos) = clock.turn().sin_cos();
    [last, (last * cos - before) / sin]
}

/// Steps `fewest` periods, and then fits a filter to the last periods and applies it to the next, over and over.
/// `goes_on` is asked with the periods that the next round would end at, and the transient so far.
/// `progress` is told the steps done, and those of the round.
pub fn settle<'a, P: Periodic>(
    mut field: P,
    grid: &'a Grid,
    clock: Clock,
    fewest: usize,
    goes_on: impl Fn(usize, f64) -> bool,
    progress: impl Fn(usize, usize),
) -> Result<Settled<'a>> {
    let next_period = |field: &mut P, last: usize| -> Result<Vec<f64>> {
        let readings = field.next_period(&|done| progress(done, last * clock.steps))?;
        Ok(readings.into_iter().flat_map(|levels| phasor(clock, levels)).collect())
    };
    let filter_length = |periods: usize| (FILTER_SHARE * periods as f64) as usize;

    let mut readings = (0..fewest).map(|_| next_period(&mut field, fewest)).collect::<Result<Vec<_>>>()?;
    loop {
        let filter = Filter::fit(&readings, filter_length(readings.len()));
        let periods = readings.len() + filter.0.len();
        field.start_mean()?;
        for weight in &filter.0 {
            readings.push(next_period(&mut field, periods)?);
            field.add_to_mean(*weight)?;
        }
        // One lag alone could be a whole beat of a mode.
        let latest = filter.apply(&readings);
        let change = |lag: usize| relative_l2(&filter.apply(&readings[..periods - lag]), &latest);
        let transient = peak(&[filter.0.len(), filter.0.len() * 5 / 8].map(change));
        if !goes_on(periods + filter_length(periods), transient) {
            let (levels, stepping_seconds) = field.finish()?;
            return Ok(Settled { grid, clock, levels, transient, periods, stepping_seconds });
        }
    }
}

impl Settled<'_> {
    /// The amplitude at the first `peaks` points, and the field at the others.
    pub fn values(&self, points: &[Point], peaks: usize) -> Vec<f64> {
        let omega = self.clock.frequency.unwrap_or_default();
        let value = |(index, point): (usize, &Point)| {
            let [real, imaginary] =
                phasor(self.clock, read(self.grid, self.levels.each_ref().map(Vec::as_slice), point));
            let (sin, cos) = (omega * point[TIME]).sin_cos();
            if index < peaks { real.hypot(imaginary) } else { real * cos + imaginary * sin }
        };
        points.par_iter().enumerate().map(value).collect()
    }
}
