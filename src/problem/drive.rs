//! Point sources, transducers and their signals, as formulas.

use std::f64::consts::{PI, TAU};

use super::frame::WALL_SLACK;
use super::reader::Reader;
use super::{Place, PointSource, Problem, short};
use crate::config::points::Axis;
use crate::config::schema::{ApertureKind, Face, Signal, SignalKind, Source, Value};
use crate::config::units::Dimension;
use crate::error::{Error, Result, require};
use crate::formula::Function::{Exp, Sin};
use crate::formula::{Formula, Point, TIME};

/// A `[[source]]`, dimensionless.
pub(super) enum Emitter {
    Volume(Formula),
    Point(PointSource),
}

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
        let counts_cycles = !matches!(signal.kind, SignalKind::Ricker | SignalKind::Formula);
        require(
            counts_cycles || cycles.is_none(),
            format!("{key}.cycles"),
            format!("does not apply to a {} signal; remove it", signal.kind),
        )?;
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

    /// A position in the user's coordinates, made dimensionless.
    fn to_point(&self, position: &[f64]) -> Point {
        let point: Point = std::array::from_fn(|axis| position.get(axis).copied().unwrap_or(self.frame.axis(axis).low));
        self.frame.to_points(&[point])[0]
    }

    /// The speed in SI at a point given in the user's coordinates.
    pub(super) fn speed_at(&self, problem: &Problem, position: &[f64]) -> f64 {
        problem.medium.speed.value(self.to_point(position)) * self.frame.length / self.frame.duration
    }

    pub(super) fn source(
        &self,
        problem: &Problem,
        key: &str,
        source: &Source,
        dimension: Option<Dimension>,
    ) -> Result<Emitter> {
        let Source { value, position, amplitude, delay, width, signal } = source;
        let (Some(position), Some(signal), None) = (position, signal, value) else {
            let plain = value.is_some()
                && position.is_none()
                && signal.is_none()
                && [amplitude, delay, width].iter().all(|typed| typed.is_none());
            require(plain, key, "give either a `value` alone, or a point source's `position` and `signal`")?;
            let key = format!("{key}.value");
            let formula = self.read(problem, Place::Interior, &key, value, dimension)?;
            self.require_somewhere(problem, &key, &formula)?;
            return Ok(Emitter::Volume(formula * self.frame.duration.powi(2)));
        };
        let number = |name: &str, value: &Option<Value>, dimension, default: f64| {
            value.as_ref().map_or(Ok(default), |value| self.scope.number(&format!("{key}.{name}"), value, dimension))
        };
        let axes: Vec<&Axis> = self.frame.space().iter().collect();
        let position = self.lengths(&format!("{key}.position"), position, &axes)?;
        let in_box = position.iter().zip(&axes).all(|(x, axis)| (axis.low..=axis.high).contains(x));
        require(in_box, format!("{key}.position"), "lies outside the domain; check its units")?;
        require(
            problem.radius.is_none() || position[0] == 0.0,
            format!("{key}.position"),
            "off the axis a point is a ring; set r to 0, or write a `value`",
        )?;
        let position = self.to_point(&position);
        let is_inside = problem.inside.value(position) > -WALL_SLACK;
        require(is_inside, format!("{key}.position"), "lies beyond the wall; move it inside")?;
        let delay = number("delay", delay, Some(Dimension::TIME), 0.0)?;
        let (signal, frequency) = self.signal(&format!("{key}.signal"), signal, &delay.into())?;
        problem.require_everywhere(Place::Interior, key, &signal, f64::is_finite, "keep its signal finite")?;
        self.require_somewhere(problem, &format!("{key}.signal"), &signal)?;

        // δ is in 1/length for each dimension, and c²·duration² in length².
        let unit = self.frame.length.powi(2 - problem.dimensions_of_space() as i32);
        let signal = number("amplitude", amplitude, None, 1.0)? * unit * signal;
        let frequency = frequency.map(|frequency| TAU * frequency * self.frame.duration);
        let point = PointSource { position, signal, frequency };
        let Some(width) = width else { return Ok(Emitter::Point(point)) };
        let key = format!("{key}.width");
        let width = self.scope.positive(&key, width, Dimension::LENGTH)? / self.frame.length;
        let frequency = frequency.unwrap_or(0.0);
        let is_small = width * frequency / problem.medium.speed.value(position) <= 3.0;
        require(is_small, key, "is over half a wavelength, which is no point; narrow it, or write a `value`")?;
        Ok(Emitter::Volume(point.spread(problem, width, frequency)))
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
        let value = face.value.clone().or(face.signal.as_ref().map(|_| 1.into()));
        let value = self.read(problem, place, &format!("{key}.value"), &value, dimension)?;
        let (weight, delay) = match (&face.aperture, place) {
            (None, _) => (1.0.into(), Formula::default()),
            (Some(aperture), Place::Face(index)) if problem.dimensions > 1 => {
                require(
                    aperture.kind == ApertureKind::Piston || face.signal.is_some(),
                    key,
                    "focusing delays a signal; add `signal`",
                )?;
                require(!value.is_zero(), key, "the aperture sends nothing; add a `value` or a `signal`")?;
                self.aperture(problem, index, &format!("{key}.aperture"), aperture)?
            }
            _ => {
                return Err(Error::setting(
                    format!("{key}.aperture"),
                    "needs a flat face in two or three dimensions; remove it",
                ));
            }
        };
        let signal =
            face.signal.as_ref().map(|signal| self.signal(&format!("{key}.signal"), signal, &delay)).transpose()?;
        let formula = problem.restrict(&(value * weight * signal.map_or(1.0.into(), |(signal, _)| signal)), place);
        problem.require_everywhere(place, key, &formula, f64::is_finite, "keep its signal finite").map(|()| formula)
    }
}
