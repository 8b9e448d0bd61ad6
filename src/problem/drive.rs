//! Point sources, transducers and their signals, as formulas in SI.

use std::f64::consts::{PI, TAU};

use super::reader::Reader;
use super::{Place, Problem};
use crate::config::points::Axis;
use crate::config::schema::{Aperture, ApertureKind, Face, Signal, SignalKind, Source, Value};
use crate::config::units::Dimension;
use crate::error::{Error, Result, require};
use crate::formula::Function::{Cos, Exp, Floor, Sin, Sqrt};
use crate::formula::{Formula, Point, TIME};

impl Reader<'_> {
    /// The signal, `delay` after the start of the time span; and its frequency, if it has one.
    fn signal(&self, key: &str, signal: &Signal, delay: &Formula) -> Result<(Formula, Option<f64>)> {
        let t = &self.coordinates[self.coordinates.len() - 1] - self.frame.axis(TIME).low - delay;
        let number = |name: &str, value: &Option<Value>, dimension| {
            value.as_ref().map(|value| self.scope.positive(&format!("{key}.{name}"), value, dimension)).transpose()
        };
        let (frequency, cycles) = (
            number("frequency", &signal.frequency, Dimension::RATE)?,
            number("cycles", &signal.cycles, Dimension::NONE)?,
        );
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

    /// The speed in SI at a point given in the user's coordinates.
    fn speed_at(&self, problem: &Problem, position: &[f64]) -> f64 {
        let point: Point = std::array::from_fn(|axis| position.get(axis).copied().unwrap_or(0.0));
        problem.speed.value(self.frame.to_points(&[point])[0]) * self.frame.length / self.frame.duration
    }

    pub(super) fn source(
        &self,
        problem: &Problem,
        key: &str,
        source: &Source,
        dimension: Option<Dimension>,
    ) -> Result<Formula> {
        let Source { value, position, amplitude, delay, width, signal } = source;
        let (Some(position), Some(signal), None) = (position, signal, value) else {
            let plain = value.is_some()
                && position.is_none()
                && signal.is_none()
                && [amplitude, delay, width].iter().all(|typed| typed.is_none());
            require(plain, key, "give either a `value` alone, or a point source's `position` and `signal`")?;
            return self.read(problem, Place::Interior, &format!("{key}.value"), value, dimension);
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
        let (signal, frequency) =
            self.signal(&format!("{key}.signal"), signal, &number("delay", delay, Some(Dimension::TIME), 0.0)?.into())?;

        // c²·δ(x − position), spread into a Gaussian. Dividing by its spectrum at the signal's frequency
        // makes the wave outside it that of a true point.
        let speed = self.speed_at(problem, &position);
        let wavenumber = TAU * frequency.unwrap_or(0.0) / speed;
        let width = number("width", width, Some(Dimension::LENGTH), 1.0 / wavenumber)?;
        require(
            width > 0.0 && width.is_finite(),
            format!("{key}.width"),
            "give a width above 0, or give the signal a `frequency`",
        )?;
        require(
            width * wavenumber <= 3.0,
            format!("{key}.width"),
            "is over half a wavelength, which is no point; narrow it, or write a `value`",
        )?;
        let dimensions = problem.dimensions as i32 + i32::from(problem.radius.is_some());
        let strength =
            number("amplitude", amplitude, None, 1.0)? * speed * speed * (0.5 * (wavenumber * width).powi(2)).exp()
                / (TAU.sqrt() * width).powi(dimensions);
        let square: Formula = self.coordinates.iter().zip(&position).map(|(x, at)| ((x - *at) / width).pow(2.0)).sum();
        let formula = strength * (-0.5 * square).call(Exp) * signal;
        problem
            .require_everywhere(Place::Interior, key, &formula, f64::is_finite, "keep its signal finite")
            .map(|()| formula)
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

    /// The weight over the face, and the delay that makes every part's wave reach the focus together.
    fn aperture(&self, problem: &Problem, face: usize, key: &str, aperture: &Aperture) -> Result<(Formula, Formula)> {
        let (normal, axes) = (problem.faces[face].axis, self.frame.space().iter().collect::<Vec<_>>());
        let across: Vec<&Axis> = axes.iter().copied().filter(|axis| axis.index != normal).collect();
        let radius = self.scope.positive(&format!("{key}.radius"), &aperture.radius, Dimension::LENGTH)?;
        let middle = |axis: &&Axis| if axis.name == "r" { 0.0 } else { 0.5 * (axis.low + axis.high) };
        let centre = aperture.center.as_ref().map_or(Ok(across.iter().map(middle).collect()), |typed| {
            self.lengths(&format!("{key}.center"), typed, &across)
        })?;
        let mut offsets: Vec<Formula> =
            across.iter().zip(&centre).map(|(axis, at)| &self.coordinates[axis.index] - *at).collect();
        let (taper, square) =
            (aperture.taper.unwrap_or(0.0), offsets.iter().map(|offset| (offset / radius).pow(2.0)).sum::<Formula>());
        require((0.0..=1.0).contains(&taper), format!("{key}.taper"), "give a share of the radius, from 0 to 1")?;
        let into_rim = (square.call(Sqrt) - (1.0 - taper)) / taper;
        let weight = if taper > 0.0 {
            (&square - (1.0 - taper).powi(2)).select(0.5 + 0.5 * (PI * into_rim).call(Cos), 1.0)
        } else {
            1.0.into()
        };
        let weight = (1.0 - square).select(weight, 0.0);

        let is_array = aperture.kind == ApertureKind::PhasedArray;
        require(
            is_array == aperture.elements.is_some_and(|count| count > 0),
            key,
            "a phased_array, and nothing else, needs `elements`",
        )?;
        require(
            (aperture.kind == ApertureKind::Piston) == aperture.focus.is_none(),
            key,
            "all but a piston need a `focus`",
        )?;
        let Some(focus) = &aperture.focus else { return Ok((weight, Formula::default())) };
        if let Some(elements) = aperture.elements {
            // Strips side by side along the face's first axis, or rings; each fires as its middle would.
            let (first, pitch) = if across[0].name == "r" {
                (0.0, radius / elements as f64)
            } else {
                (-radius, 2.0 * radius / elements as f64)
            };
            offsets = vec![first + pitch * (((&offsets[0] - first) / pitch).call(Floor) + 0.5)];
        }
        let (mut focus, mut position) = (self.lengths(&format!("{key}.focus"), focus, &axes)?, centre.clone());
        position.insert(normal, [axes[normal].low, axes[normal].high][face % 2]);
        let depth = focus.remove(normal) - position[normal];
        let aside: Vec<f64> =
            focus.iter().zip(&centre).take(offsets.len()).map(|(focus, centre)| focus - centre).collect();
        let distance = (offsets.iter().zip(&aside).map(|(offset, aside)| (offset - *aside).pow(2.0)).sum::<Formula>()
            + depth * depth)
            .call(Sqrt);
        let farthest = depth.hypot(radius + crate::simd::dot(&aside, &aside).sqrt());
        Ok((weight, (farthest - distance) / self.speed_at(problem, &position)))
    }
}
