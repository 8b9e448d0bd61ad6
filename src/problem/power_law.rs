//! Loss that grows as a power of the frequency, with the dispersion that causality gives it (Kramers and Kronig).

use std::f64::consts::{FRAC_2_PI, FRAC_PI_2};

use faer::c64;

use crate::formula::Formula;

/// Within this of a power of 1, the general formula loses more to rounding than its limit is off.
const NEARLY_LINEAR: f64 = 1e-7;

/// The wavenumber is k = ω/c + loss · excess(ω/frequency, power). Each is a formula of space.
#[derive(Clone)]
pub struct PowerLaw {
    /// α at `frequency`; 0 wherever no power law holds.
    pub loss: Formula,
    /// Angular.
    pub frequency: Formula,
    pub power: Formula,
}

impl PowerLaw {
    /// i·wʸ + tan(πy/2)·(wʸ − w) for a real `ratio` w, continued to the upper half-plane. It is i at w = 1.
    /// Waters et al., J. Acoust. Soc. Am. 108, 556 (2000).
    pub fn excess(ratio: c64, power: f64) -> c64 {
        if (power - 1.0).abs() < NEARLY_LINEAR {
            return ratio * (c64::I - FRAC_2_PI * ratio.ln());
        }
        let raised = ratio.powf(power);
        c64::I * raised + (FRAC_PI_2 * power).tan() * (raised - ratio)
    }
}
