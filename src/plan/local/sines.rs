//! How many sines a local network has along one axis, and how fast they are.

use serde::{Deserialize, Serialize};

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

impl Sines {
    /// Along an axis that the problem lacks.
    pub const CONSTANT: Self = Self { count: 1, angle: NARROWEST };

    /// For waves of up to `phase` radians on half of the interval.
    pub fn new(count: usize, phase: f64) -> Self {
        Self { count: count.min(MOST_SINES), angle: (OVERSHOOT * phase / count as f64).clamp(NARROWEST, WIDEST) }
    }
}
