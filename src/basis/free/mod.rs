//! Free fields: what a source would send into an unbounded, uniform medium at one frequency.
//!
//! The networks near a source hold only what is added to its free field, so they never meet its singularity.

mod hankel;
mod rayleigh;
#[cfg(test)]
mod tests;

use std::f64::consts::PI;

use faer::c64;
use serde::{Deserialize, Serialize};

use crate::formula::{Point, SPACE};
use hankel::hankel;
pub use rayleigh::Cap;

/// Anything nearer to a point than this lies on it. The field is infinite there, or in 1D has the mean of its two slopes.
const COINCIDENT: f64 = 1e-10;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Shape {
    /// Green's function of Δ + k², in a space of so many dimensions.
    Point { position: [f64; 3], dimensions: usize },
    /// e^(ik·direction·(x − origin))
    Wave { direction: [f64; 3], origin: [f64; 3] },
    /// ∫ e^(ikR)/R dS over the cap.
    Bowl(Cap),
}

#[derive(Clone, Serialize, Deserialize)]
pub struct FreeField {
    pub shape: Shape,
    /// For each frequency of a band, the real and the imaginary part of the wavenumber and of the amplitude.
    pub tones: Vec<[[f64; 2]; 2]>,
}

impl FreeField {
    pub fn new(shape: Shape, tones: impl Iterator<Item = [c64; 2]>) -> Self {
        Self { shape, tones: tones.map(|tone| tone.map(|number| [number.re, number.im])).collect() }
    }

    /// The wavenumber and the amplitude.
    pub fn tone(&self, frequency: usize) -> [c64; 2] {
        self.tones[frequency].map(|[re, im]| c64::new(re, im))
    }

    /// Adds its value at each frequency to the `spectrum` at `point`.
    pub fn add_to(&self, spectrum: &mut [c64], point: &Point) {
        for (frequency, value) in spectrum.iter_mut().enumerate().take(self.tones.len()) {
            *value += self.jet(frequency, SPACE.map(|axis| point[axis].into()), None)[0];
        }
    }

    /// The value, and the slope along any `direction`. Only a plane wave reaches the complex positions of a matched layer.
    pub fn jet(&self, frequency: usize, position: [c64; 3], direction: Option<[f64; 3]>) -> [c64; 2] {
        let [k, amplitude] = self.tone(frequency);
        let real = position.map(|coordinate| coordinate.re);
        let along = |vector: [f64; 3]| direction.map_or(0.0, |direction| dot(direction, vector));
        let jet = match self.shape {
            Shape::Point { position, dimensions } => {
                let offset = SPACE.map(|axis| real[axis] - position[axis]);
                let distance = dot(offset, offset).sqrt();
                let [value, slope] = green(k, distance, dimensions);
                [value, if distance < COINCIDENT { c64::ZERO } else { slope * along(offset) / distance }]
            }
            Shape::Wave { direction, origin } => {
                let distance: c64 = SPACE.map(|axis| direction[axis] * (position[axis] - origin[axis])).iter().sum();
                // In the layer that it comes through it cancels out of every row, and would only overflow.
                let value = (c64::I * k * c64::new(distance.re, distance.im.max(0.0))).exp();
                [value, c64::I * k * along(direction) * value]
            }
            Shape::Bowl(cap) => {
                [cap.integral(k, real), direction.map_or(c64::ZERO, |direction| cap.slope(k, real, direction))]
            }
        };
        jet.map(|part| amplitude * part)
    }
}

fn dot(a: [f64; 3], b: [f64; 3]) -> f64 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

/// The outgoing G with ΔG + k²G = −δ, and ∂G/∂R.
fn green(k: c64, distance: f64, dimensions: usize) -> [c64; 2] {
    let wave = || (c64::I * k * distance).exp();
    match dimensions {
        1 => [0.5 * c64::I / k, (-0.5).into()].map(|factor| factor * wave()),
        _ if distance < COINCIDENT => [f64::NAN.into(); 2],
        2 => {
            let [first, second] = hankel(k * distance);
            [0.25 * c64::I * first, -0.25 * c64::I * k * second]
        }
        _ => {
            let value = wave() / (4.0 * PI * distance);
            [value, value * (c64::I * k - distance.recip())]
        }
    }
}
