//! How many sine features and points a window needs to hold every wave up to a given frequency.

use std::f64::consts::PI;

use super::growth::GROWTH;
use super::{Constraints, Level};
use crate::config::schema::FeatureKind;
use crate::formula::TIME;
use crate::problem::{Place, Problem, Zone};

/// Radians added to each half-axis. They let sines follow slow trends as well as polynomials do.
pub const MARGIN: f64 = 1.5;

/// Windows shorten as the bandwidth grows, so the features multiply through the space axes alone.
pub fn bandwidth(problem: &Problem, level: Level) -> f64 {
    1.2 * problem.spectrum.top * GROWTH.powf(level.bandwidth / problem.dimensions as f64)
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
    /// Light-cone features pay only for the distance that a wave covers, so their windows are longer.
    pub fn windows(&self) -> usize {
        if self.problem.frame.is_steady {
            return 1;
        }
        let radians = match (self.kind, self.problem.dimensions) {
            (FeatureKind::LightCone, 1) => self.bandwidth.max(400.0),
            (FeatureKind::LightCone, 2) => {
                if self.problem.interfaces.is_empty() {
                    28.0
                } else {
                    12.0
                }
            }
            (FeatureKind::LightCone, _) => 6.0,
            (_, 1) => 20.0,
            _ => 5.0,
        };
        (self.bandwidth * self.problem.extent[TIME] / radians).ceil() as usize
    }

    /// Independent functions along a line that waves take `duration` to cover: two a wavelength, and a few for the ends.
    fn freedom(&self, duration: f64) -> f64 {
        let for_ends = [14.0, 5.0, 4.0][self.problem.dimensions - 1];
        (1.25 * (self.bandwidth * duration + 2.0 * MARGIN) / PI + for_ends) * self.richness
    }

    /// Independent functions of time. A steady field has only cos ωt and sin ωt.
    fn time_freedom(&self, duration: f64) -> f64 {
        if self.problem.frame.is_steady { 2.0 } else { self.freedom(duration) }
    }

    /// Independent functions in a box whose sides take these times. Wavenumbers fill a ball, not a cube.
    fn freedom_in(&self, durations: impl ExactSizeIterator<Item = f64>) -> f64 {
        [1.0, 1.0, PI / 4.0, PI / 6.0][durations.len()]
            * durations.map(|duration| self.freedom(duration)).product::<f64>()
    }

    /// Independent functions of space in each zone, widened by the distance of `extra_time`.
    pub fn zone_freedoms(&self, extra_time: f64) -> impl Iterator<Item = f64> {
        let of_zone = move |zone: &Zone| {
            zone.fill.sqrt()
                * self.freedom_in(zone.ends.iter().map(|[low, high]| (high - low) * zone.slowness + extra_time))
        };
        self.problem.zones.iter().map(of_zone)
    }

    fn space_freedom(&self, extra_time: f64) -> f64 {
        self.zone_freedoms(extra_time).sum()
    }

    pub fn features(&self, duration: f64, constraints: &Constraints) -> usize {
        let embedded = (0..self.problem.dimensions).filter(|&axis| constraints.embeds(self.problem, axis)).count();
        let count = match self.kind {
            FeatureKind::LightCone => 2.0 * self.space_freedom(duration / self.problem.dimensions as f64),
            _ => self.space_freedom(0.0) * self.time_freedom(duration),
        };
        (count * 1.3f64.powi(embedded as i32 + i32::from(constraints.traces_wall(self.problem)))) as usize
    }

    /// Points on all boundaries and interfaces together, and at the start.
    pub fn edge_points(&self, duration: f64) -> [usize; 2] {
        let across = self.problem.dimensions - 1;
        let of_edge = |(_, area): (Place, f64)| {
            self.freedom_in(std::iter::repeat_n(area.powf(1.0 / across as f64) * self.problem.slowness(0), across))
        };
        let edges = self.problem.edges.iter().copied().map(of_edge).sum::<f64>() * self.time_freedom(duration);
        [edges, self.space_freedom(0.0)].map(|freedom| (if across == 0 { 2.5 } else { 2.0 } * freedom) as usize)
    }
}
