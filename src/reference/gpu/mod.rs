//! Leapfrog on a GPU. The CPU's stencil gives every coefficient, and the card only steps and reads.
//!
//! The field lies in the same slots as on the CPU. One kernel steps the plain nodes of the whole grid, and all else
//! works through lists of nodes, which are cut to the size of the adapter's largest array.

mod batch;
mod field;
mod forces;
mod kernel;
mod memories;
mod nodes;
mod periods;
mod readings;
mod sparse;
mod stepper;
mod store;
#[cfg(test)]
mod tests;

use super::probe::Probes;
use crate::error::Result;
pub use periods::Periods;
use readings::Readings;
pub use stepper::Stepper;

impl Stepper<'_> {
    /// Steps through the time span, and gives what the `probes` read.
    pub fn march(&mut self, probes: Probes, progress: &dyn Fn(usize)) -> Result<Vec<f64>> {
        let readings = Readings::new(&self.field, probes)?;
        readings.watch(&mut self.batch, 0);
        self.advance(probes.steps, |batch, level| readings.watch(batch, level), progress)?;
        readings.values(&self.field)
    }
}
