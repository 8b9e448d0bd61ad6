//! A steady field as its complex amplitude U, its phasor: u = Re(U e^(−iωt)) = |U| cos(ωt − arg U).

use std::f64::consts::TAU;

use faer::c64;

use super::Frame;
use crate::formula::{Point, TIME};

impl Frame {
    /// Each position at the two times at which u is Re U and Im U: 0, and a quarter period. In the user's units.
    pub fn in_quadrature(&self, positions: &[Point]) -> Vec<Point> {
        let times = [0.0, self.axis(TIME).high / 4.0];
        positions.iter().flat_map(|&[x, y, z, _]| times.map(|t| [x, y, z, t])).collect()
    }

    /// u at any `time`, in the user's units.
    pub fn at_time(&self, phasor: c64, time: f64) -> f64 {
        let (sine, cosine) = (TAU * (time / self.axis(TIME).high).fract()).sin_cos();
        phasor.re * cosine + phasor.im * sine
    }
}

/// U at each position, from u at the points of `Frame::in_quadrature`.
pub fn phasors(values: &[f64]) -> Vec<c64> {
    values.as_chunks().0.iter().map(|&[real, imaginary]| c64::new(real, imaginary)).collect()
}
