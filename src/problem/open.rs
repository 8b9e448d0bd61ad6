//! The padding behind absorbing faces.
//!
//! u_t + c ∂u/∂n = 0 is exact only in 1D without damping. Otherwise the face moves out until its echo cannot return in
//! time, which is exact too; or, where that is too far, by a wavelength or so, and takes a second-order condition.
//! A steady field always has its echo, so in 2D and 3D it gets the thin padding, and the condition in `radiation`.

use std::f64::consts::TAU;

use super::data::Datum;
use super::{Boundary, Face, Filled, Place, Problem, Term};
use crate::formula::{Formula, Point, TIME};
use crate::norms::peak;

/// Data below this share of their peak have not started.
const QUIET: f64 = 1e-5;

/// What lies behind one face.
pub(super) struct Opening {
    pub padding: f64,
    /// Whether an echo can still come back from there.
    pub echoes: bool,
    pub clearance: f64,
}

impl Problem {
    pub(super) fn openings(&self, data: &[Datum], maps: &[Filled]) -> Vec<Opening> {
        let is_open = self.faces.iter().any(|face| matches!(face.boundary, Boundary::Absorbing));
        let may_start_anywhere = self.dimensions == 1 || maps.iter().any(|map| map.0.term != Term::Pde);
        let loud = (is_open && !may_start_anywhere).then(|| self.loud_points(data));
        let opening = |(index, face): (usize, &Face)| {
            let distance = |point: &Point| (point[face.axis] - face.position).abs();
            let least = |of: &dyn Fn(&Point) -> f64| {
                loud.as_ref().map_or(0.0, |loud| loud.iter().map(of).fold(f64::INFINITY, f64::min))
            };
            // At the top speed of 1.
            let first_arrival = least(&|point| point[TIME] + distance(point)).max(0.0);
            let (padding, echoes) = self.padding(index, first_arrival);
            Opening { padding, echoes, clearance: least(&distance) }
        };
        self.faces.iter().enumerate().map(opening).collect()
    }

    fn padding(&self, face: usize, first_arrival: f64) -> (f64, bool) {
        let (points, span) = (self.survey(Place::Face(face), 256), self.extent[TIME]);
        let damping = self.medium.damping.values(&points);
        let is_steady = self.frame.is_steady;
        let is_exact = self.dimensions == 1 && (is_steady || peak(&damping) * span < 1e-9);
        if is_exact || !matches!(self.faces[face].boundary, Boundary::Absorbing) {
            return (0.0, false);
        }
        // With damping, even the slowest part of the echo decays by e⁻¹⁶ over 4c√(T/γ) and back.
        let (speed, least_damping) =
            (peak(&self.medium.speed.values(&points)), damping.iter().copied().fold(f64::INFINITY, f64::min));
        let remaining = (span - first_arrival).max(0.0);
        let exact = speed * (remaining / 2.0).min(4.0 * (span / least_damping).sqrt());
        let wavelength = TAU * speed / self.spectrum.main;
        // Padding cannot pass the axis of symmetry.
        let room = if face == 0 && self.radius.is_some() {
            0.9 * self.frame.origin[0] / self.frame.length
        } else {
            f64::INFINITY
        };
        // In wavelengths. Light-cone features are several times cheaper, so they afford more.
        let is_cheap = !is_steady && self.has_plane_waves() && self.sources.points.is_empty();
        let (most, thin) = if is_cheap { (6.0, 2.0) } else { (2.0, 0.75) };
        if !is_steady && (self.dimensions == 1 || exact <= room.min(most * wavelength)) {
            (exact, false)
        } else {
            (room.min(thin * wavelength), true)
        }
    }

    /// Where and when the data send anything out.
    fn loud_points(&self, data: &[Datum]) -> Vec<Point> {
        let of_datum = |datum: &Datum| {
            let formula =
                datum.factors.iter().fold(Formula::constant(1.0), |product, factor| product * &factor.formula);
            let mut points = formula.relief(self.sides(datum.place)).points;
            if datum.position.is_none() {
                points = [self.within(points), self.survey(datum.place, (1 << 17) / (data.len() + 3))].concat();
            }
            let values = formula.values(&points);
            let threshold = QUIET * peak(&values);
            let loud = points.into_iter().zip(values).filter(move |(_, value)| value.abs() > threshold);
            // The network spreads a point, and its Gaussian is quiet at five deviations.
            let head_start = 5.0 / self.spectrum.main;
            let position = datum.position;
            loud.map(move |(point, _)| position.map_or(point, |[x, y, z, _]| [x, y, z, point[TIME] - head_start]))
        };
        data.iter().flat_map(of_datum).collect()
    }
}
