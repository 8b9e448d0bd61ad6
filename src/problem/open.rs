//! The padding behind absorbing faces.
//!
//! u_t + c ∂u/∂n = 0 is exact only in 1D without damping. Otherwise the face moves out until its echo cannot return in
//! time, which is exact too; or, where that is too far, by a wavelength or so, and takes a second-order condition.

use std::f64::consts::TAU;

use super::{Boundary, Filled, Place, Problem, Term};
use crate::formula::{Formula, TIME};
use crate::norms::peak;

/// Data below this share of their peak have not started.
const QUIET: f64 = 1e-5;

impl Problem {
    /// The depth behind `face`, and whether an echo can still come back from there.
    pub(super) fn padding(&self, face: usize, maps: &[Filled]) -> (f64, bool) {
        let (points, span) = (self.survey(Place::Face(face), 256), self.extent[TIME]);
        let damping = self.damping.values(&points);
        if !matches!(self.faces[face].boundary, Boundary::Absorbing)
            || self.dimensions == 1 && peak(&damping) * span < 1e-9
        {
            return (0.0, false);
        }
        // With damping, even the slowest part of the echo decays by e⁻¹⁶ over 4c√(T/γ) and back.
        let (speed, least_damping) =
            (peak(&self.speed.values(&points)), damping.iter().copied().fold(f64::INFINITY, f64::min));
        let may_start_anywhere = maps.iter().any(|map| map.0.term != Term::Pde);
        let remaining =
            if self.dimensions == 1 || may_start_anywhere { span } else { (span - self.first_arrival(face)).max(0.0) };
        let exact = speed * (remaining / 2.0).min(4.0 * (span / least_damping).sqrt());
        let wavelength = TAU * speed / self.spectrum.main;
        // Padding cannot pass the axis of symmetry.
        let room = if face == 0 && self.radius.is_some() {
            0.9 * self.frame.origin[0] / self.frame.length
        } else {
            f64::INFINITY
        };
        // In wavelengths. Light-cone features are several times cheaper, so they afford more.
        let (most, thin) = if self.has_plane_waves() { (6.0, 2.0) } else { (2.0, 0.75) };
        if self.dimensions == 1 || exact <= room.min(most * wavelength) {
            (exact, false)
        } else {
            (room.min(thin * wavelength), true)
        }
    }

    /// The earliest time at which anything can reach the face, at the top speed of 1.
    fn first_arrival(&self, face: usize) -> f64 {
        let face = &self.faces[face];
        let arrival = |(formula, place, _): (&Formula, Place, _)| {
            let points = self.survey(place, 1 << 15);
            let values = formula.values(&points);
            let loud = points.iter().zip(&values).filter({
                let threshold = QUIET * peak(&values);
                move |(_, value)| value.abs() > threshold
            });
            loud.map(|(point, _)| point[TIME] + (point[face.axis] - face.position).abs()).fold(f64::INFINITY, f64::min)
        };
        self.data().into_iter().map(arrival).fold(f64::INFINITY, f64::min)
    }
}
