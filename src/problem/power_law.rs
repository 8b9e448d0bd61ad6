//! Loss that grows as a power of the frequency, with the dispersion that causality gives it (Kramers and Kronig).

use std::f64::consts::{FRAC_2_PI, FRAC_PI_2, LOG10_E, TAU};

use faer::c64;

use super::reader::SURVEY;
use super::{Place, Problem};
use crate::error::{Error, Result};
use crate::formula::{Formula, Point};

/// Within this of a power of 1, the general formula loses more to rounding than its limit is off.
const NEARLY_LINEAR: f64 = 1e-7;
/// The loss where Im k = Re k: 2π nepers a wavelength.
const DB_PER_WAVELENGTH: f64 = 20.0 * LOG10_E * TAU;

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

impl Problem {
    /// Refuses a loss above the wavenumber at the main frequency. Megahertz that are typed as a bare number give one.
    pub(super) fn check_power_law(&self) -> Result<()> {
        let Some(law) = &self.medium.power_law else { return Ok(()) };
        let loss = &law.loss * (self.spectrum.main / &law.frequency).pow(&law.power);
        self.require_waves(&(loss * &self.medium.speed / self.spectrum.main))
    }

    /// `ratio` is Im k / Re k, which must be below 1 for the medium to carry a wave.
    pub(super) fn require_waves(&self, ratio: &Formula) -> Result<()> {
        let points = [self.survey(Place::Start, SURVEY), self.landmarks(ratio, Place::Start)].concat();
        let is_beyond = |(ratio, _): &(f64, &Point)| !(0.0..1.0).contains(ratio);
        let Some((_, point)) = ratio.values(&points).into_iter().zip(&points).find(is_beyond) else { return Ok(()) };
        let place = self.frame.describe_along(point, 0..self.dimensions);
        let remedy = "check the units of its `loss` and its `frequency`";
        let message = format!("takes over {} dB a wavelength at {place}; {remedy}", DB_PER_WAVELENGTH.floor());
        Err(Error::setting("medium.attenuation", message))
    }
}
