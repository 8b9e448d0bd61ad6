//! The valid, dimensionless problem
//!
//! ```text
//! u_tt + γ u_t = ρ c² ∇·(∇u / ρ) + s
//! ```
//!
//! on a box whose lower corner is the origin. The longest side, the top speed and the field's size are about 1.

mod boundary;
mod build;
mod condition;
mod scope;
mod spectrum;

use crate::config::points::AXIS_NAMES;
use crate::formula::{Formula, Point, TIME};
pub use boundary::{Boundary, Face};
pub use condition::{Condition, Operator, Place, Term};
pub use scope::Scope;
pub use spectrum::Spectrum;

#[derive(Clone)]
pub struct Problem {
    /// The number of space axes.
    pub dimensions: usize,
    /// The far corner of the box that is solved: the user's, padded behind some absorbing faces.
    pub extent: Point,
    pub speed: Formula,
    pub slowest_speed: f64,
    pub density: Formula,
    pub damping: Formula,
    pub source: Formula,
    pub initial_value: Formula,
    pub initial_velocity: Formula,
    /// The low and the high face of each axis in turn.
    pub faces: Vec<Face>,
    pub spectrum: Spectrum,
    pub frame: Frame,
    /// The user's names, as dimensionless formulas that give SI values.
    pub scope: Scope,
}

/// The user's box, and how the user's units map to ours.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Frame {
    /// Each axis in use, with its interval in the user's units.
    pub bounds: Vec<(usize, [f64; 2])>,
    pub origin: Point,
    pub length: f64,
    pub duration: f64,
    pub amplitude: f64,
}

impl Frame {
    pub fn scale(&self, axis: usize) -> f64 {
        if axis == TIME { self.duration } else { self.length }
    }

    /// The user's points made dimensionless. Any that rounding left just outside the box move onto it.
    pub fn to_points(&self, points: &[Point]) -> Vec<Point> {
        let convert = |point: &Point| {
            let mut converted = Point::default();
            for &(axis, [low, high]) in &self.bounds {
                converted[axis] = (point[axis].clamp(low, high) - self.origin[axis]) / self.scale(axis);
            }
            converted
        };
        points.iter().map(convert).collect()
    }

    /// A dimensionless field in the user's units.
    pub fn to_field(&self, values: Vec<f64>) -> Vec<f64> {
        values.into_iter().map(|value| value * self.amplitude).collect()
    }

    /// The point of the user's box at the given fraction of each side, in the user's units.
    pub fn at_fraction(&self, fraction: &Point) -> Point {
        let mut point = Point::default();
        for &(axis, [low, high]) in &self.bounds {
            point[axis] = low * (1.0 - fraction[axis]) + high * fraction[axis];
        }
        point
    }

    /// A dimensionless point in the user's terms, as `x = 0.5, t = 0`.
    pub fn describe(&self, point: &Point) -> String {
        let coordinate = |&(axis, _): &(usize, _)| {
            format!("{} = {}", AXIS_NAMES[axis], short(self.origin[axis] + point[axis] * self.scale(axis)))
        };
        self.bounds.iter().map(coordinate).collect::<Vec<_>>().join(", ")
    }
}

/// A number to four significant digits, without trailing zeros.
pub fn short(number: f64) -> String {
    let rounded: f64 = format!("{number:.3e}").parse().unwrap_or(number);
    if rounded == 0.0 || (1e-3..1e6).contains(&rounded.abs()) {
        format!("{}", rounded + 0.0)
    } else {
        format!("{rounded:e}")
    }
}

impl Problem {
    /// The space axes, then time.
    pub fn axes(&self) -> Vec<usize> {
        (0..self.dimensions).chain([TIME]).collect()
    }

    /// Whether plane waves of any frequency and direction solve the equation.
    pub fn has_plane_waves(&self) -> bool {
        let uniform = self.speed.as_constant().is_some() && self.density.as_constant().is_some();
        uniform && self.damping.is_zero() && self.source.is_zero()
    }

    /// The size along `axis` in wavelengths, or in periods for time, at the main frequency.
    pub fn cycles(&self, axis: usize) -> f64 {
        self.spectrum.main * self.slowness(axis) * self.extent[axis] / std::f64::consts::TAU
    }

    /// The most radians for each unit of `axis` that a wave of unit angular frequency can have.
    pub fn slowness(&self, axis: usize) -> f64 {
        if axis == TIME { 1.0 } else { 1.0 / self.slowest_speed }
    }

    /// Evenly spread points of the user's box, dimensionless.
    pub fn view_points(&self, count: usize) -> Vec<Point> {
        let fractions = crate::sampling::spread(&self.axes(), count);
        self.frame.to_points(&fractions.iter().map(|fraction| self.frame.at_fraction(fraction)).collect::<Vec<_>>())
    }

    /// Evenly spread points of one part of the box that is solved.
    pub fn survey(&self, place: Place, count: usize) -> Vec<Point> {
        let fractions = crate::sampling::spread(&self.free_axes(place), count);
        fractions.iter().map(|fraction| self.position(place, [0.0, self.extent[TIME]], fraction)).collect()
    }

    /// The axes along which `place` extends.
    pub fn free_axes(&self, place: Place) -> Vec<usize> {
        let fixed = match place {
            Place::Interior => None,
            Place::Start => Some(TIME),
            Place::Face(index) => Some(self.faces[index].axis),
        };
        self.axes().into_iter().filter(|axis| Some(*axis) != fixed).collect()
    }

    /// The point of `place` within the time `span`, at the given fraction of each free axis (0 on the others).
    pub fn position(&self, place: Place, span: [f64; 2], fraction: &Point) -> Point {
        let mut point: Point = std::array::from_fn(|axis| fraction[axis] * self.extent[axis]);
        point[TIME] = span[0] + fraction[TIME] * (span[1] - span[0]);
        if let Place::Face(index) = place {
            point[self.faces[index].axis] = self.faces[index].position;
        }
        point
    }
}
