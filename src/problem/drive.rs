//! How sources and faces vary in time: their signals, or the cosine of a steady wave.

use std::f64::consts::{PI, TAU};

use super::reader::Reader;
use super::recording::Recording;
use super::{Place, Problem, short};
use crate::config::schema::{ApertureKind, Face, Signal, SignalKind, Value};
use crate::config::units::Dimension;
use crate::error::{Error, Result, require};
use crate::formula::Function::{Cos, Exp, Sin};
use crate::formula::{Formula, TIME};

impl Reader<'_> {
    /// The signal, `delay` after the start of the time span; and its frequency, if it has one.
    fn signal(&self, key: &str, signal: &Signal, delay: &Formula) -> Result<(Formula, Option<f64>)> {
        let t = &self.coordinates[self.coordinates.len() - 1] - self.frame.axis(TIME).low - delay;
        let number = |name: &str, value: &Option<Value>, dimension| {
            value.as_ref().map(|value| self.scope.positive(&format!("{key}.{name}"), value, dimension)).transpose()
        };
        let (frequency, cycles) = (
            number("frequency", &signal.frequency, Dimension::FREQUENCY)?,
            number("cycles", &signal.cycles, Dimension::NONE)?,
        );
        let span = self.frame.axis(TIME).high - self.frame.axis(TIME).low;
        if let Some(frequency) = frequency.filter(|frequency| frequency * span < 1e-3) {
            let message = format!(
                "is {} Hz, whose period is over a thousand time spans; give its unit, as in \"0.5 MHz\"",
                short(frequency)
            );
            return Err(Error::setting(format!("{key}.frequency"), message));
        }
        let counts_cycles = !matches!(signal.kind, SignalKind::Ricker | SignalKind::Formula | SignalKind::Sampled);
        require(
            counts_cycles || cycles.is_none(),
            format!("{key}.cycles"),
            format!("does not apply to a {} signal; remove it", signal.kind),
        )?;
        for (name, is_set) in [("file", signal.file.is_some()), ("cutoff", signal.cutoff.is_some())] {
            let applies = !is_set || signal.kind == SignalKind::Sampled;
            require(applies, format!("{key}.{name}"), "applies to a sampled signal only; remove it")?;
        }
        let (phase, cycles) = (&t * frequency.unwrap_or(0.0), cycles.unwrap_or(3.0));
        let sine = |phase: &Formula| (TAU * phase).call(Sin);
        let shape = match (signal.kind, &signal.value, frequency) {
            (SignalKind::Formula, Some(value), _) => {
                self.scope.clone().with("t", t.clone()).formula(&format!("{key}.value"), value, None)?
            }
            (SignalKind::Formula, None, _) => return Err(Error::setting(key, "add `value`, a formula of t")),
            (_, Some(_), _) => {
                return Err(Error::setting(format!("{key}.value"), "applies to a formula signal only; remove it"));
            }
            (SignalKind::Sampled, ..) => {
                self.recording(key, signal, number("cutoff", &signal.cutoff, Dimension::FREQUENCY)?)?.at(&t)
            }
            (.., None) => return Err(Error::setting(key, "add the `frequency`")),
            (SignalKind::RampedSine, ..) => {
                sine(&phase) * (cycles - &phase).select(sine(&(&phase / (4.0 * cycles))).pow(2.0), 1.0)
            }
            (SignalKind::ToneBurst, ..) => {
                sine(&phase) * (cycles - &phase).select(sine(&(&phase / (2.0 * cycles))).pow(2.0), 0.0)
            }
            (SignalKind::Ricker, ..) => {
                let square = (PI * (phase - 1.5)).pow(2.0);
                (1.0 - 2.0 * &square) * (-square).call(Exp)
            }
            // The envelope is above 1/e² for `cycles` periods, and starts at 1e-7.
            (SignalKind::GaussianPulse, ..) => {
                let (width, from_peak) = (cycles / 8f64.sqrt(), phase - 2f64.sqrt() * cycles);
                sine(&from_peak) * (-(&from_peak / width).pow(2.0)).call(Exp)
            }
        };
        Ok((t.select(shape, 0.0), frequency))
    }

    fn recording(&self, key: &str, signal: &Signal, cutoff: Option<f64>) -> Result<Recording> {
        let name =
            signal.file.as_ref().ok_or_else(|| Error::setting(key, "add `file`, a table of times and values"))?;
        let mut recording = Recording::read(&self.settings.folder.join(name))?;
        let span = self.frame.axis(TIME).high - self.frame.axis(TIME).low;
        let remedy = "give the unit of its times in the header, as in `t [us]`";
        let message = format!("{name} lasts {} s, over a thousand time spans; {remedy}", short(recording.duration()));
        require(recording.duration() < 1e3 * span, format!("{key}.file"), message)?;
        if let Some(cutoff) = cutoff {
            let message = "leaves less than a period of the signal; give its unit, as in \"10 MHz\"";
            require(cutoff * recording.duration() >= 1.0, format!("{key}.cutoff"), message)?;
            recording.low_pass(cutoff);
        }
        Ok(recording)
    }

    /// cos(ω(t − delay) − phase) in a steady problem, and otherwise the `signal`; with its frequency, if it has one.
    pub(super) fn waveform(
        &self,
        key: &str,
        signal: &Option<Signal>,
        phase: &Option<Value>,
        delay: &Formula,
    ) -> Result<(Formula, Option<f64>)> {
        let (signal_key, phase_key) = (format!("{key}.signal"), format!("{key}.phase"));
        let Some(omega) = self.steady_frequency() else {
            require(phase.is_none(), phase_key, "applies to a steady wave only; remove it, or set [domain] frequency")?;
            return signal.as_ref().map_or(Ok((1.0.into(), None)), |signal| self.signal(&signal_key, signal, delay));
        };
        require(signal.is_none(), signal_key, "a steady wave has no signal; remove it, and give a `phase` if need be")?;
        let phase = phase.as_ref().map(|phase| self.scope.formula(&phase_key, phase, Some(Dimension::ANGLE)));
        let phase = phase.transpose()?.unwrap_or_default();
        self.require_amplitude(&phase_key, &phase)?;
        // One term for time and one for space, so that the two separate.
        let angle = omega * self.scope.get("t") - (omega * delay + phase);
        Ok((angle.call(Cos), Some(omega / TAU)))
    }

    pub(super) fn require_amplitude(&self, key: &str, formula: &Formula) -> Result<()> {
        let remedy = "a steady wave is value · cos(ωt − phase), and neither of those may vary in time; remove `t`";
        require(!self.frame.is_steady || !formula.depends_on(TIME), key, remedy)
    }

    /// `value` times the aperture's weight times the signal, of which any may be left out.
    pub(super) fn boundary_value(
        &self,
        problem: &Problem,
        place: Place,
        key: &str,
        face: &Face,
        dimension: Option<Dimension>,
    ) -> Result<Formula> {
        let value = face.value.clone().or((face.signal.is_some() || face.phase.is_some()).then(|| 1.into()));
        let value = self.read(problem, place, &format!("{key}.value"), &value, dimension)?;
        self.require_amplitude(&format!("{key}.value"), &value)?;
        let parts = match (&face.aperture, place) {
            (None, _) => vec![(1.0.into(), Formula::default())],
            (Some(aperture), Place::Face(index)) if problem.dimensions > 1 => {
                require(
                    aperture.kind == ApertureKind::Piston || face.signal.is_some() || self.frame.is_steady,
                    key,
                    "focusing and arrays delay a signal; add `signal`",
                )?;
                let or_signal = if self.frame.is_steady { "" } else { " or a `signal`" };
                require(!value.is_zero(), key, format!("the aperture sends nothing; add a `value`{or_signal}"))?;
                self.aperture(problem, index, &format!("{key}.aperture"), aperture)?
            }
            _ => {
                return Err(Error::setting(
                    format!("{key}.aperture"),
                    "needs a flat face in two or three dimensions; remove it",
                ));
            }
        };
        let sent = |(weight, delay): &(Formula, Formula)| {
            Ok(&value * weight * self.waveform(key, &face.signal, &face.phase, delay)?.0)
        };
        let formula = problem.restrict(&parts.iter().map(sent).sum::<Result<Formula>>()?, place);
        problem.require_everywhere(place, key, &formula, f64::is_finite, "keep its signal finite").map(|()| formula)
    }
}
