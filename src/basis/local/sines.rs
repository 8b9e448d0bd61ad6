//! The fixed first layer of a local network along one axis.

use serde::{Deserialize, Serialize};

use crate::sampling::gauss_rule;

/// The top frequency of the sines over that of the wave. Fits of plane waves are best from 1.2 to 1.4.
const OVERSHOOT: f64 = 1.25;
/// Any other function is fitted to no better than tan(angle/2)ⁿ, so the angle stays well below π/2.
const WIDEST: f64 = 0.85;
/// At this angle the sines are polynomials in all but name.
const NARROWEST: f64 = 0.05;
/// The most that a network has along one axis.
pub const MOST_SINES: usize = 48;

/// The sines of the frequencies 0, α, 2α, … on [−1, 1], even and odd in turn.
///
/// As they stand they are nearly dependent. Tₘ(sin αx / sin α), with Chebyshev's Tₘ, is a sum of the first m + 1 of them,
/// and those sums are well conditioned (Kosloff and Tal-Ezer, J. Comput. Phys. 104, 457).
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Sines {
    pub count: usize,
    /// α
    pub angle: f64,
}

/// The values of the sums, and their first and second derivatives.
pub type Jets = [[f64; MOST_SINES]; 3];

impl Sines {
    /// Along an axis that the problem lacks.
    pub const CONSTANT: Self = Self { count: 1, angle: NARROWEST };

    /// For waves of up to `phase` radians on half of the interval.
    pub fn new(count: usize, phase: f64) -> Self {
        Self { count: count.min(MOST_SINES), angle: (OVERSHOOT * phase / count as f64).clamp(NARROWEST, WIDEST) }
    }

    /// Fills in the `values` at x.
    pub fn values(&self, x: f64, values: &mut [f64; MOST_SINES]) {
        let y = (self.angle * x).sin() / self.angle.sin();
        values[0] = 1.0;
        values[1] = y;
        for m in 2..self.count {
            values[m] = 2.0 * y * values[m - 1] - values[m - 2];
        }
    }

    /// Fills in the `jets` at x.
    pub fn jets(&self, x: f64, [values, slopes, bends]: &mut Jets) {
        self.values(x, values);
        let y = values[1];
        let slope = self.angle * (self.angle * x).cos() / self.angle.sin();
        let bend = -self.angle.powi(2) * y;
        slopes[..2].copy_from_slice(&[0.0, slope]);
        bends[..2].copy_from_slice(&[0.0, bend]);
        for m in 2..self.count {
            slopes[m] = 2.0 * (slope * values[m - 1] + y * slopes[m - 1]) - slopes[m - 2];
            bends[m] = 2.0 * (bend * values[m - 1] + 2.0 * slope * slopes[m - 1] + y * bends[m - 1]) - bends[m - 2];
        }
    }

    /// `count` nodes on [−1, 1] with their weights: Gauss's, in the variable of the polynomials.
    pub fn nodes(self, count: usize) -> impl Iterator<Item = (f64, f64)> {
        let top = self.angle.sin();
        gauss_rule(count).iter().map(move |&(y, weight)| {
            let turn = (top * y).asin();
            (turn / self.angle, weight * top / (self.angle * turn.cos()))
        })
    }
}
