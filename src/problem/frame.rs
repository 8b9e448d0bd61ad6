//! The user's box, and how the user's units map to ours.

use serde::{Deserialize, Serialize};

use crate::config::points::Axis;
use crate::formula::{Formula, Function, Interval, LEAN, NUDGE, Point, TIME, lattice};

/// Admits points on a curved wall that were rounded.
pub(super) const WALL_SLACK: f64 = 1e-6;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Frame {
    /// The space axes, then time, in the user's units.
    pub axes: Vec<Axis>,
    pub origin: Point,
    pub length: f64,
    pub duration: f64,
    pub amplitude: f64,
    /// Periods of the field's fine detail in the time span, which sets how often outputs sample it.
    pub periods: f64,
    /// Whether the field is steady: u = Re(U e^(−iωt)), and the time span is its first period.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_steady: bool,
    /// The shortest wavelength of a steady field in the user's units, which sets how finely outputs sample it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub wavelength: Option<f64>,
}

impl Frame {
    pub fn space(&self) -> &[Axis] {
        &self.axes[..self.axes.len() - 1]
    }

    /// The axes that the user gave: without time, if the field is steady.
    pub fn typed_axes(&self) -> &[Axis] {
        if self.is_steady { self.space() } else { &self.axes }
    }

    pub fn axis(&self, index: usize) -> &Axis {
        &self.axes[index.min(self.axes.len() - 1)]
    }

    pub fn scale(&self, axis: usize) -> f64 {
        if axis == TIME { self.duration } else { self.length }
    }

    /// The dimensionless angular frequency of a steady field.
    pub fn steady_frequency(&self) -> Option<f64> {
        self.is_steady.then(|| std::f64::consts::TAU / self.view(TIME)[1])
    }

    /// Evenly spaced times that trace the field well.
    pub fn samples(&self) -> usize {
        (16.0 * self.periods).clamp(100.0, 1e6) as usize + 1
    }

    /// `count` evenly spaced times from the start to the end, in the user's units.
    pub fn even_times(&self, count: usize) -> Vec<f64> {
        lattice(&[TIME], |_| count).iter().map(|fraction| self.at_fraction(fraction)[TIME]).collect()
    }

    /// The regular grid along `axes`, of which the last varies fastest, in the user's units.
    /// `through` has the fraction of each other side at which it lies.
    pub fn grid(&self, axes: &[(usize, usize)], through: Point) -> Vec<Point> {
        let order: Vec<usize> = axes.iter().rev().map(|(axis, _)| *axis).collect();
        let nodes = |axis: usize| axes.iter().find(|side| side.0 == axis).map_or(1, |side| side.1);
        let fraction = |node: Point| std::array::from_fn(|i| if order.contains(&i) { node[i] } else { through[i] });
        lattice(&order, nodes).into_iter().map(|node| self.at_fraction(&fraction(node))).collect()
    }

    /// The ends of the user's box along `axis`, dimensionless.
    pub fn view(&self, axis: usize) -> [f64; 2] {
        [self.axis(axis).low, self.axis(axis).high].map(|end| (end - self.origin[axis]) / self.scale(axis))
    }

    /// The user's box without its faces, dimensionless.
    pub fn interior(&self) -> [Interval; 4] {
        let mut sides = [Interval(0.0, 0.0); 4];
        for axis in &self.axes {
            let [low, high] = self.view(axis.index);
            sides[axis.index] = Interval(low + LEAN, high - LEAN);
        }
        sides
    }

    /// ±1, towards the middle of `axis`. It turns at the golden section, which is no round number.
    pub fn inward(&self, axis: usize) -> Formula {
        let [low, high] = self.view(axis);
        1.0 - 2.0 * ((Formula::variable(axis) - low) / (high - low) + 0.618_033_988_75).call(Function::Floor)
    }

    /// `formula` read a hair inward along each of `axes` that it compares. Faces, sensors and nodes lie at round numbers,
    /// as the edges of regions do; and there `x < 1` fails on the face x = 1, and `x < a` and `x > a` both fail at a.
    pub fn nudged(&self, formula: Formula, axes: &[usize]) -> Formula {
        let nudge = |formula: Formula, &axis: &usize| {
            let moved = || Formula::variable(axis) + NUDGE[axis] * self.inward(axis);
            if formula.gates(&[axis]).is_empty() { formula } else { formula.substitute(axis, moved()) }
        };
        axes.iter().fold(formula, nudge)
    }

    /// The user's points made dimensionless. Any that rounding left just outside the box move onto it.
    pub fn to_points(&self, points: &[Point]) -> Vec<Point> {
        let convert = |point: &Point| {
            let mut converted = Point::default();
            for &Axis { index, low, high, .. } in &self.axes {
                converted[index] = (point[index].clamp(low, high) - self.origin[index]) / self.scale(index);
            }
            converted
        };
        points.iter().map(convert).collect()
    }

    /// A dimensionless point in the user's units.
    pub fn in_units(&self, point: &Point) -> Point {
        std::array::from_fn(|axis| self.origin[axis] + point[axis] * self.scale(axis))
    }

    /// A field at dimensionless `points` in the user's units, and NaN where the level set `inside` excludes them.
    pub fn to_field(&self, values: &[f64], inside: &Formula, points: &[Point]) -> Vec<f64> {
        let convert = |(value, level): (&f64, f64)| if level > -WALL_SLACK { value * self.amplitude } else { f64::NAN };
        values.iter().zip(inside.values(points)).map(convert).collect()
    }

    /// The point of the user's box at the given fraction of each side, in the user's units.
    pub fn at_fraction(&self, fraction: &Point) -> Point {
        let mut point = Point::default();
        for &Axis { index, low, high, .. } in &self.axes {
            point[index] = low * (1.0 - fraction[index]) + high * fraction[index];
        }
        point
    }

    /// A dimensionless point in the user's terms, as `x = 0.5, t = 0`.
    pub fn describe(&self, point: &Point) -> String {
        self.describe_along(point, self.typed_axes().iter().map(|axis| axis.index))
    }

    pub fn describe_along(&self, point: &Point, axes: impl Iterator<Item = usize>) -> String {
        let point = self.in_units(point);
        let coordinate = |axis: usize| {
            let value = point[axis];
            // The sum leaves the origin's rounding where 0 is meant.
            let is_zero = value.abs() < 8.0 * f64::EPSILON * self.origin[axis].abs();
            format!("{} = {}", self.axis(axis).name, short(if is_zero { 0.0 } else { value }))
        };
        axes.map(coordinate).collect::<Vec<_>>().join(", ")
    }
}

/// To two digits, as in `12 s and 340 MB`.
pub fn time_and_memory(seconds: f64, bytes: f64) -> String {
    format!("{} s and {} MB", rounded(seconds.max(0.1), 1), rounded((bytes / 1e6).ceil(), 1))
}

/// A number to four significant digits, without trailing zeros.
pub fn short(number: f64) -> String {
    rounded(number, 3)
}

/// A number to `places` digits after its first, without trailing zeros.
pub fn rounded(number: f64, places: usize) -> String {
    let rounded: f64 = format!("{number:.places$e}").parse().unwrap_or(number);
    if rounded == 0.0 || (1e-3..1e6).contains(&rounded.abs()) {
        format!("{}", rounded + 0.0)
    } else {
        format!("{rounded:e}")
    }
}
