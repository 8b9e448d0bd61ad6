//! Bounds on a formula over a box, by interval arithmetic. They hold up to rounding, and may be far from tight.

use super::{Function, Op};

#[derive(Clone, Copy, Debug)]
pub struct Interval(pub f64, pub f64);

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

    /// The value nearest to 0.
    fn least(self) -> f64 {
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
        match self {
            Op::Constant(value) => Interval::around([value]),
            Op::Multiply if is_twin => even(),
            Op::Add => Interval::around([a.0 + b.0, a.1 + b.1]),
            Op::Subtract => Interval::around([a.0 - b.1, a.1 - b.0]),
            Op::Multiply => corners(),
            Op::Divide if b.least() != 0.0 => corners(),
            Op::Power if a.0 >= 0.0 => corners(),
            Op::Select if a.0 > 0.0 => b,
            Op::Select if a.1 <= 0.0 => c,
            Op::Select => Interval(b.0.min(c.0), b.1.max(c.1)),
            Op::Call(Sin | Cos | Bessel(_)) => Interval(-1.0, 1.0),
            Op::Call(Cosh) => even(),
            Op::Call(rising @ (Exp | Log | Sqrt | Sinh | Tanh | Atan | Erf | Floor)) => {
                Interval::around([a.0, a.1].map(|a| rising.apply(a)))
            }
            _ => ANY,
        }
    }
}
