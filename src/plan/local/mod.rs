//! The choices that local networks need: their boxes, their sizes, their matched layers and their frequencies.

mod corners;
mod cost;
mod resolution;
mod sines;
mod slabs;
mod spectrum;

use serde::Serialize;

use super::stage::positive;
use crate::config::schema::{self, MethodKind};
use crate::error::Result;
use crate::problem::Problem;
pub use resolution::{Resolution, SizeLimit};
pub use sines::{MOST_SINES, Sines};
pub use slabs::{Grid, NEAR, Slab};
pub use spectrum::{Comb, Frequencies};

/// By dimension, the relative error aimed at. A digit costs little along a line, and several times the work in a volume.
const TOLERANCES: [f64; 3] = [1e-6, 5e-5, 5e-3];
/// Rounding in the faces' equations leaves about this much.
const LEAST_TOLERANCE: f64 = 1e-11;

#[derive(Clone, Copy, Serialize)]
pub struct LocalMethod {
    method: MethodKind,
    /// The relative L2 error at which refinement stops.
    pub tolerance: f64,
    pub effort: f64,
    /// The boxes' size, as a share of the usual one.
    #[serde(skip)]
    pub box_scale: f64,
}

impl LocalMethod {
    pub fn new(typed: &schema::Auto, problem: &Problem) -> Result<Self> {
        let tolerance = positive("auto.tolerance", typed.tolerance.unwrap_or(TOLERANCES[problem.dimensions - 1]))?;
        let effort = positive("auto.effort", typed.effort.unwrap_or(1.0))?;
        Ok(Self { method: MethodKind::Local, tolerance: tolerance.clamp(LEAST_TOLERANCE, 0.1), effort, box_scale: 1.0 })
    }

    /// A method to check this one by. It shares neither its boxes, nor its layers, nor its frequencies.
    pub fn finer(&self) -> Self {
        Self { tolerance: (self.tolerance / 3.0).max(LEAST_TOLERANCE), box_scale: 0.83, ..*self }
    }
}
