//! Reads a `[[source]]`: a formula over the volume, a point, a plane wave or a bowl.

use std::f64::consts::TAU;

use super::frame::WALL_SLACK;
use super::reader::Reader;
use super::{Bowl, Place, PlaneWave, PointSource, Problem};
use crate::config::points::Axis;
use crate::config::schema::{Source, Value};
use crate::config::units::Dimension;
use crate::error::{Error, Result, require};
use crate::formula::{Formula, Point, SPACE};

/// A Gaussian whose deviation is this many radians of the wave, half a wavelength, no longer acts as a point.
const WIDEST_POINT: f64 = 3.0;

/// A `[[source]]`, dimensionless.
pub(super) enum Emitter {
    Volume(Formula),
    Point(PointSource),
    Wave(PlaneWave),
    Bowl(Bowl),
}

impl Reader<'_> {
    /// A position in the user's coordinates, made dimensionless.
    fn to_point(&self, position: &[f64]) -> Point {
        let point: Point = std::array::from_fn(|axis| position.get(axis).copied().unwrap_or(self.frame.axis(axis).low));
        self.frame.to_points(&[point])[0]
    }

    /// The speed in SI at a point given in the user's coordinates.
    pub(super) fn speed_at(&self, problem: &Problem, position: &[f64]) -> f64 {
        problem.medium.speed.value(self.to_point(position)) * self.frame.length / self.frame.duration
    }

    /// `field` is the dimension of u, if it is known.
    pub(super) fn source(
        &self,
        problem: &Problem,
        key: &str,
        source: &Source,
        field: Option<Dimension>,
    ) -> Result<Emitter> {
        let is_point = source.position.is_some();
        require(is_point || source.width.is_none(), key, "only a point, with a `position`, has a `width`; remove it")?;
        match (&source.value, &source.position, &source.direction, &source.bowl) {
            (Some(_), None, None, None) => self.volume(problem, key, source, field).map(Emitter::Volume),
            (None, Some(position), None, None) => self.point(problem, key, source, position),
            (None, None, Some(direction), None) => {
                let (signal, _) = self.emission(problem, key, source, field)?;
                self.plane_wave(problem, key, direction, signal).map(Emitter::Wave)
            }
            (None, None, None, Some(bowl)) => {
                let (signal, _) = self.emission(problem, key, source, field)?;
                self.bowl(problem, &format!("{key}.bowl"), bowl, signal).map(Emitter::Bowl)
            }
            _ => {
                Err(Error::setting(key, "give one of `value`, a point's `position`, a wave's `direction` or a `bowl`"))
            }
        }
    }

    fn volume(&self, problem: &Problem, key: &str, source: &Source, field: Option<Dimension>) -> Result<Formula> {
        let is_plain = source.signal.is_none() && source.amplitude.is_none() && source.delay.is_none();
        let remedy = if self.frame.is_steady {
            "a `value` is the whole amplitude, and takes only a `phase` beside it"
        } else {
            "give either a `value` alone, or a point source's `position` and `signal`"
        };
        require(is_plain, key, remedy)?;
        let (waveform, _) = self.waveform(key, &None, &source.phase, &Formula::default())?;
        problem.require_everywhere(Place::Interior, key, &waveform, f64::is_finite, "keep its phase finite")?;
        let key = format!("{key}.value");
        let dimension = field.map(|field| field.times(Dimension::TIME, -2));
        let formula = self.read(problem, Place::Interior, &key, &source.value, dimension)?;
        self.require_amplitude(&key, &formula)?;
        self.require_somewhere(problem, &key, &formula)?;
        Ok(formula * waveform * self.frame.duration.powi(2))
    }

    /// The amplitude times the waveform, and its dimensionless angular frequency if it has one.
    /// `dimension` is that of the amplitude, if it is known.
    fn emission(
        &self,
        problem: &Problem,
        key: &str,
        source: &Source,
        dimension: Option<Dimension>,
    ) -> Result<(Formula, Option<f64>)> {
        let number = |name: &str, value: &Option<Value>, dimension, default: f64| {
            value.as_ref().map_or(Ok(default), |value| self.scope.number(&format!("{key}.{name}"), value, dimension))
        };
        let remedy = "add a `signal`, as in { type = \"ricker\", frequency = \"1 MHz\" }";
        require(self.frame.is_steady || source.signal.is_some(), key, remedy)?;
        let delay = number("delay", &source.delay, Some(Dimension::TIME), 0.0)?;
        let (signal, frequency) = self.waveform(key, &source.signal, &source.phase, &delay.into())?;
        require(
            !signal.depends_on_any(&SPACE),
            key,
            "its signal or phase cannot vary in space; remove the coordinates",
        )?;
        problem.require_everywhere(Place::Interior, key, &signal, f64::is_finite, "keep its signal finite")?;
        self.require_somewhere(problem, &format!("{key}.signal"), &signal)?;
        let amplitude = number("amplitude", &source.amplitude, dimension, 1.0)?;
        Ok((amplitude * signal, frequency.map(|frequency| TAU * frequency * self.frame.duration)))
    }

    fn point(&self, problem: &Problem, key: &str, source: &Source, position: &[Value]) -> Result<Emitter> {
        let position_key = format!("{key}.position");
        let axes: Vec<&Axis> = self.frame.space().iter().collect();
        let position = self.lengths(&position_key, position, &axes)?;
        let in_box = position.iter().zip(&axes).all(|(x, axis)| (axis.low..=axis.high).contains(x));
        require(in_box, &position_key, "lies outside the domain; check its units")?;
        let is_ring = problem.radius.is_some() && position[0] != 0.0;
        require(!is_ring, &position_key, "off the axis a point is a ring; set r to 0, or write a `value`")?;
        let position = self.to_point(&position);
        require(problem.inside.value(position) > -WALL_SLACK, &position_key, "lies beyond the wall; move it inside")?;

        let (signal, frequency) = self.emission(problem, key, source, None)?;
        // δ is in 1/length for each dimension, and c²·duration² in length².
        let unit = self.frame.length.powi(2 - problem.dimensions_of_space() as i32);
        let point = PointSource { position, signal: unit * signal, frequency };
        let Some(width) = &source.width else { return Ok(Emitter::Point(point)) };
        let key = format!("{key}.width");
        let width = self.scope.positive(&key, width, Dimension::LENGTH)? / self.frame.length;
        let frequency = frequency.unwrap_or(0.0);
        let is_small = width * frequency / problem.medium.speed.value(position) <= WIDEST_POINT;
        require(is_small, key, "is over half a wavelength, which is no point; narrow it, or write a `value`")?;
        Ok(Emitter::Volume(point.spread(problem, width, frequency)))
    }
}

/// A medium that differs by less than this share, as in the tail of a lens, moves the field by less than the usual tolerance.
const UNIFORM: f64 = 1e-5;

impl Problem {
    /// Whether the medium is the same at all of `points`.
    pub(super) fn is_uniform_at(&self, points: &[Point]) -> bool {
        self.medium.properties().iter().all(|property| {
            let values = property.values(points);
            values.iter().all(|value| (value - values[0]).abs() <= UNIFORM * values[0].abs())
        })
    }
}
