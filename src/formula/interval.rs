//! Bounds on a formula over a box, by interval arithmetic. They hold up to rounding, and may be far from tight.

use std::f64::consts::{FRAC_PI_2, PI, TAU};

use super::{Function, Op};

#[derive(Clone, Copy, Debug, serde::Serialize, serde::Deserialize)]
pub struct Interval(pub f64, pub f64);

/// A box in space and time.
pub type Sides = [Interval; 4];

const ANY: Interval = Interval(f64::NEG_INFINITY, f64::INFINITY);

impl Interval {
    /// The least one that holds every value. A NaN could stand for anything.
    pub fn around(values: impl IntoIterator<Item = f64>) -> Self {
        let widen =
            |Self(low, high), value: f64| if value.is_nan() { ANY } else { Self(low.min(value), high.max(value)) };
        values.into_iter().fold(Self(f64::INFINITY, f64::NEG_INFINITY), widen)
    }

    pub fn magnitude(self) -> f64 {
        self.0.abs().max(self.1.abs())
    }

    pub fn width(self) -> f64 {
        self.1 - self.0
    }

    pub fn at(self, fraction: f64) -> f64 {
        self.0 + fraction * self.width()
    }

    pub fn holds(self, value: f64) -> bool {
        (self.0..=self.1).contains(&value)
    }

    /// The distance between two intervals; 0 if they meet.
    pub fn gap(self, other: Self) -> f64 {
        (self.0 - other.1).max(other.0 - self.1).max(0.0)
    }

    pub fn halves(self) -> [Self; 2] {
        [Self(self.0, self.at(0.5)), Self(self.at(0.5), self.1)]
    }

    /// The part within `reach` of `centre`.
    pub fn near(self, centre: f64, reach: f64) -> Self {
        Self(self.0.max(centre - reach), self.1.min(centre + reach))
    }

    /// Whether it holds `phase` plus some multiple of `period`.
    fn passes(self, phase: f64, period: f64) -> bool {
        ((self.1 - phase) / period).floor() * period + phase >= self.0 || !self.width().is_finite()
    }

    /// Bounds on a wave with a crest at `phase`, given its values at the two ends.
    fn wave(self, phase: f64, ends: Self) -> Self {
        let low = if self.passes(phase + PI, TAU) { -1.0 } else { ends.0 };
        let high = if self.passes(phase, TAU) { 1.0 } else { ends.1 };
        Self(low, high)
    }

    /// The value nearest to 0.
    pub fn least(self) -> f64 {
        self.0.max(0.0).min(self.1)
    }
}

impl Op {
    /// `apply` on intervals. `is_twin` says that a and b are one value, so that their product is a square.
    pub(super) fn bounds(self, [a, b, c]: [Interval; 3], is_twin: bool) -> Interval {
        use Function::*;
        let corners =
            || Interval::around([(a.0, b.0), (a.0, b.1), (a.1, b.0), (a.1, b.1)].map(|(a, b)| self.apply(a, b, 0.0)));
        let even = || Interval::around([a.least(), a.magnitude()].map(|a| self.apply(a, a, 0.0)));
        let ends = || Interval::around([a.0, a.1].map(|a| self.apply(a, b.0, 0.0)));
        match self {
            Op::Constant(value) => Interval::around([value]),
            Op::Multiply if is_twin => even(),
            Op::Add => Interval::around([a.0 + b.0, a.1 + b.1]),
            Op::Subtract => Interval::around([a.0 - b.1, a.1 - b.0]),
            Op::Multiply => corners(),
            Op::Divide if b.least() != 0.0 => corners(),
            Op::Power if a.0 >= 0.0 => corners(),
            // A whole power is monotone on either side of 0.
            Op::Power if b.width() == 0.0 && b.0.fract() == 0.0 && (b.0 > 0.0 || a.1 < 0.0) => {
                Interval::around([a.0, a.least(), a.1].map(|a| a.powf(b.0)))
            }
            Op::Select if a.0 > 0.0 => b,
            Op::Select if a.1 <= 0.0 => c,
            Op::Select => Interval(b.0.min(c.0), b.1.max(c.1)),
            Op::Call(Sin) => a.wave(FRAC_PI_2, ends()),
            Op::Call(Cos) => a.wave(0.0, ends()),
            Op::Call(Tan) if !a.passes(FRAC_PI_2, PI) => ends(),
            // |J| and |J′| are at most 1.
            Op::Call(bessel @ Bessel(_)) => Interval(-1.0, 1.0).near(bessel.apply(a.at(0.5)), 0.5 * a.width()),
            Op::Call(Cosh) => even(),
            Op::Call(Exp | Log | Sqrt | Sinh | Tanh | Atan | Erf | Floor) => ends(),
            _ => ANY,
        }
    }
}
