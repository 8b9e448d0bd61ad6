//! How many sine features and points a window needs to hold every wave up to a given frequency.

use std::f64::consts::PI;

use super::Constraints;
use crate::config::schema::FeatureKind;
use crate::formula::TIME;
use crate::problem::Problem;

/// Radians added to each half-axis. They let sines follow slow trends as well as polynomials do.
pub const MARGIN: f64 = 1.5;

/// How often the automatic method has grown in each of its two ways.
#[derive(Clone, Copy, Default)]
pub struct Level {
    /// Higher frequencies, for finer detail.
    pub bandwidth: i32,
    /// More features for the same frequencies, for more digits.
    pub richness: i32,
}

pub struct Sizing<'a> {
    pub problem: &'a Problem,
    pub kind: FeatureKind,
    /// The highest angular frequency.
    pub bandwidth: f64,
    pub richness: f64,
}

impl Sizing<'_> {
    /// Band features fill a box of frequencies, so short windows are cheap: one factorisation serves them all.
    /// Light-cone features pay for the distance that a wave covers, so windows may be as long as a crossing.
    pub fn windows(&self) -> usize {
        let radians = match (self.kind, self.problem.dimensions) {
            (FeatureKind::LightCone, 1) => self.bandwidth.max(400.0),
            (FeatureKind::LightCone, _) => (0.5 * self.bandwidth).max(20.0),
            (_, 1) => 20.0,
            _ => 5.0,
        };
        (self.bandwidth * self.problem.extent[TIME] / radians).ceil() as usize
    }

    /// Independent functions along `length` of `axis`: two for each wavelength, and a few for the ends.
    fn freedom(&self, axis: usize, length: f64) -> f64 {
        let half_phase = 0.5 * self.bandwidth * self.problem.slowness(axis) * length + MARGIN;
        let for_ends = if self.problem.dimensions == 1 { 14.0 } else { 6.0 };
        (1.25 * 2.0 * half_phase / PI + for_ends) * self.richness
    }

    fn space_freedom(&self, extra_length: f64) -> f64 {
        // Wavenumbers fill a ball, not a box.
        let ball = [1.0, PI / 4.0, PI / 6.0][self.problem.dimensions - 1];
        ball * (0..self.problem.dimensions)
            .map(|axis| self.freedom(axis, self.problem.extent[axis] + extra_length))
            .product::<f64>()
    }

    pub fn features(&self, duration: f64, constraints: &Constraints) -> usize {
        let wound = (0..self.problem.dimensions).filter(|&axis| constraints.winds(self.problem, axis)).count();
        let count = match self.kind {
            FeatureKind::LightCone => 2.0 * self.space_freedom(duration / self.problem.dimensions as f64),
            _ => self.space_freedom(0.0) * self.freedom(TIME, duration),
        };
        (count * 1.3f64.powi(wound as i32)) as usize
    }

    /// Points on all faces together, and at the start.
    pub fn edge_points(&self, duration: f64) -> [usize; 2] {
        let across = |axis: usize| self.space_freedom(0.0) / self.freedom(axis, self.problem.extent[axis]);
        let faces = 2.0 * (0..self.problem.dimensions).map(across).sum::<f64>() * self.freedom(TIME, duration);
        [faces, self.space_freedom(0.0)].map(|freedom| (2.5 * freedom) as usize)
    }
}
