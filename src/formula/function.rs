//! The functions of one argument, with their derivatives.

use std::f64::consts::FRAC_2_SQRT_PI;

use super::Formula;

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Function {
    Sin,
    Cos,
    Tan,
    Exp,
    Log,
    Sqrt,
    Sinh,
    Cosh,
    Tanh,
    Atan,
    Erf,
    Floor,
    /// J_n, of the first kind.
    Bessel(u8),
}

use Function::*;

impl Function {
    /// Run folders store a function as its position here, so new ones go last.
    pub(super) const ELEMENTARY: [(&str, Function); 12] = [
        ("sin", Sin),
        ("cos", Cos),
        ("tan", Tan),
        ("exp", Exp),
        ("log", Log),
        ("sqrt", Sqrt),
        ("sinh", Sinh),
        ("cosh", Cosh),
        ("tanh", Tanh),
        ("atan", Atan),
        ("erf", Erf),
        ("floor", Floor),
    ];

    pub(super) fn named() -> impl Iterator<Item = (&'static str, Function)> {
        Self::ELEMENTARY.into_iter().chain([("ln", Log), ("j0", Bessel(0)), ("j1", Bessel(1))])
    }

    pub(super) fn apply(self, x: f64) -> f64 {
        match self {
            Sin => x.sin(),
            Cos => x.cos(),
            Tan => x.tan(),
            Exp => x.exp(),
            Log => x.ln(),
            Sqrt => x.sqrt(),
            Sinh => x.sinh(),
            Cosh => x.cosh(),
            Tanh => x.tanh(),
            Atan => x.atan(),
            Erf => libm::erf(x),
            Floor => x.floor(),
            Bessel(order) => libm::jn(order.into(), x),
        }
    }

    pub(super) fn derivative(self, x: &Formula) -> Formula {
        match self {
            Sin => x.call(Cos),
            Cos => -x.call(Sin),
            Tan => 1.0 + x.call(Tan).pow(2.0),
            Exp => x.call(Exp),
            Log => 1.0 / x,
            Sqrt => 0.5 / x.call(Sqrt),
            Sinh => x.call(Cosh),
            Cosh => x.call(Sinh),
            Tanh => 1.0 - x.call(Tanh).pow(2.0),
            Atan => 1.0 / (1.0 + x * x),
            Erf => FRAC_2_SQRT_PI * (-(x * x)).call(Exp),
            Floor => Formula::default(),
            Bessel(0) => -x.call(Bessel(1)),
            Bessel(order) => 0.5 * (x.call(Bessel(order - 1)) - x.call(Bessel(order + 1))),
        }
    }
}
