//! Rayleigh's integral over a spherical cap, as an integral round its rim.
//!
//! The line from the sphere's centre to the point meets the sphere at a pole. R depends only on the angle θ from that
//! pole, and with φ about it dS = (a/d)·R dR dφ, for a sphere of radius a and a point at d from its centre. So
//!
//! ```text
//! ∫ e^(ikR)/R dS = (a/d) ∮ (e^(ikR) − e^(ikR₀))/(ik) dφ
//! ```
//!
//! where R₀ is the distance to the pole. The integrand is smooth and periodic, which suits the trapezoidal rule.

use std::f64::consts::TAU;

use faer::c64;
use serde::{Deserialize, Serialize};

use super::dot;
use crate::formula::SPACE;

/// Nodes on half of the rim, besides those that the phase along it needs.
const SPARE_NODES: f64 = 12.0;
/// A point at δ from a rim of radius b gets this many times b/δ more, for an error of e^(−2 × this).
const CLOSE_NODES: f64 = 10.0;
/// Very near the rim the integrand has a kink, and this many nodes leave an error of 1e-6.
const MOST_CLOSE_NODES: f64 = 2000.0;
/// Of the central difference, in radians. It balances truncation and rounding at about 1e-10.
const DIFFERENCE: f64 = 3e-5;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Cap {
    pub centre: [f64; 3],
    /// The unit vector from the centre to the apex.
    pub axis: [f64; 3],
    pub radius: f64,
    /// At the centre, between the apex and the rim.
    pub half_angle: f64,
}

impl Cap {
    /// The distance from the centre along the axis, and that from the axis.
    fn cylindrical(&self, position: [f64; 3]) -> [f64; 2] {
        let offset = SPACE.map(|i| position[i] - self.centre[i]);
        let along = dot(offset, self.axis);
        let across = SPACE.map(|i| offset[i] - along * self.axis[i]);
        [along, dot(across, across).sqrt()]
    }

    /// From a position to the nearest point of the cap.
    pub fn distance(&self, position: [f64; 3]) -> f64 {
        let [along, across] = self.cylindrical(position);
        let nearest = across.atan2(along).min(self.half_angle);
        (along - self.radius * nearest.cos()).hypot(across - self.radius * nearest.sin())
    }

    pub(super) fn integral(&self, k: c64, position: [f64; 3]) -> c64 {
        let a = self.radius;
        let (rim_sine, rim_cosine) = self.half_angle.sin_cos();
        let [along, across] = self.cylindrical(position);
        // The pole on the cap's side keeps its antipode away from the rim. Behind the centre, d is then negative.
        let d = along.hypot(across).copysign(along);
        let (pole_sine, pole_cosine) = (across / along).atan().sin_cos();
        let (pole_sine, pole_cosine) = if d == 0.0 { (0.0, 1.0) } else { (pole_sine, pole_cosine) };
        let to_pole = (a - d).abs();

        let rim = a * rim_sine;
        let to_rim = (along - a * rim_cosine).hypot(across - rim);
        let swing = (along - a * rim_cosine).hypot(across + rim) - to_rim;
        let close = (CLOSE_NODES * rim / to_rim).min(MOST_CLOSE_NODES);
        let nodes = (0.5 * k.norm() * swing + SPARE_NODES + close).ceil();

        // The integrand over 1 − cos θ, without its factor e^(ikR₀).
        let reduced = |cosine: f64| {
            let distance = (to_pole * to_pole + 2.0 * a * d * (1.0 - cosine)).max(0.0).sqrt();
            2.0 * a * a / (distance + to_pole) * relative_exponential(c64::I * k * (distance - to_pole))
        };
        // φ turns abruptly where the rim of a hemisphere passes the antipode. So the value there is taken out, and
        // integrated exactly: ∮ (1 − cos θ) dφ is the cap's solid angle.
        let at_antipode = reduced(-1.0);
        let term = |index: usize| {
            let turn = (0.5 * TAU * (index as f64 + 0.5) / nodes).cos();
            let cosine = pole_cosine * rim_cosine + pole_sine * rim_sine * turn;
            // (1 − cos θ) dφ for each radian of the rim.
            let swept = rim_sine * (pole_cosine * rim_sine - pole_sine * rim_cosine * turn) / (1.0 + cosine);
            swept * (reduced(cosine) - at_antipode)
        };
        let mean = (0..nodes as usize).map(term).sum::<c64>() / nodes + (1.0 - rim_cosine) * at_antipode;
        TAU * mean * (c64::I * k * to_pole).exp()
    }

    pub(super) fn slope(&self, k: c64, position: [f64; 3], direction: [f64; 3]) -> c64 {
        let step = DIFFERENCE / k.norm().max(self.radius.recip());
        let at = |side: f64| self.integral(k, SPACE.map(|i| position[i] + side * step * direction[i]));
        (at(1.0) - at(-1.0)) / (2.0 * step)
    }
}

/// (eᶻ − 1)/z
fn relative_exponential(z: c64) -> c64 {
    if z.norm_sqr() < 1e-6 { 1.0 + z / 2.0 * (1.0 + z / 3.0 * (1.0 + z / 4.0)) } else { (z.exp() - 1.0) / z }
}
