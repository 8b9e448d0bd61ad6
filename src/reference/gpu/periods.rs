//! A steady wave on the card. Its monitors leave the card once a period, and the mean of its periods once.

use super::kernel::{Kernel, Source};
use super::readings::interpolating;
use super::stepper::Stepper;
use super::store::Array;
use crate::error::Result;
use crate::formula::Point;
use crate::reference::grid::Grid;
use crate::reference::steady::Periodic;

pub struct Periods<'a> {
    stepper: Stepper<'a>,
    steps: usize,
    slots: usize,
    monitors: usize,
    /// It gives the monitors on the last level, and then on the one before.
    monitor: (Kernel, Array),
    /// The same two levels' means.
    means: [(Kernel, Array); 2],
}

impl<'a> Periods<'a> {
    /// A period has so many `steps`.
    pub fn new(stepper: Stepper<'a>, grid: &Grid, steps: usize, monitors: &[Point]) -> Result<Self> {
        let field = &stepper.field;
        let readings = field.store.zeros(2 * monitors.len())?;
        let source = interpolating(field, grid, monitors.len(), |item| monitors[item])?;
        let monitor = source.writes("readings", &readings).for_each(include_str!("shaders/monitors.wgsl"))?;
        let mean = || -> Result<_> {
            let mean = field.store.zeros(grid.size)?;
            let source = Source::new(field).reads("feed", &stepper.batch.feed.values).writes("mean", &mean);
            Ok((source.for_each(include_str!("shaders/mean.wgsl"))?, mean))
        };
        let means = [mean()?, mean()?];
        Ok(Self { stepper, steps, slots: grid.size, monitors: monitors.len(), monitor: (monitor, readings), means })
    }
}

impl Periodic for Periods<'_> {
    fn next_period(&mut self, progress: &dyn Fn(usize)) -> Result<Vec<[f64; 2]>> {
        let (kernel, readings) = &self.monitor;
        let (count, end) = (self.monitors, self.stepper.done + self.steps);
        let watch = |batch: &mut super::batch::Batch, level: usize| {
            if end - level < 2 {
                batch.visit(kernel, level, 0..count, (end - level) * count);
            }
        };
        self.stepper.advance(self.steps, watch, progress)?;
        let values = self.stepper.field.store.read(readings, 0..2 * count)?;
        Ok((0..count).map(|monitor| [values[monitor], values[count + monitor]]).collect())
    }

    fn start_mean(&mut self) -> Result<()> {
        let Stepper { field, batch, .. } = &mut self.stepper;
        batch.submit(field)?;
        let clear = |encoder: &mut wgpu::CommandEncoder| {
            self.means.iter().for_each(|(_, mean)| encoder.clear_buffer(&mean.buffer, 0, None));
        };
        field.store.card.submit(clear).map(drop)
    }

    fn add_to_mean(&mut self, weight: f64) -> Result<()> {
        let Stepper { field, batch, done, .. } = &mut self.stepper;
        let fed = batch.feed(field, &[weight], &[])?;
        self.means
            .iter()
            .enumerate()
            .for_each(|(age, (kernel, _))| batch.visit(kernel, *done - age, 0..self.slots, fed));
        Ok(())
    }

    fn finish(mut self) -> Result<([Vec<f64>; 2], f64)> {
        let Stepper { field, batch, seconds, .. } = &mut self.stepper;
        batch.submit(field)?;
        let [last, before] = self.means.each_ref().map(|(_, mean)| field.store.read(mean, 0..self.slots));
        Ok(([last?, before?], *seconds))
    }
}
