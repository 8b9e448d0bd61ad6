//! Arithmetic on formulas, references to them and numbers, so that code reads like the mathematics.

use std::iter::Sum;
use std::ops::{Add, Div, Mul, Neg, Sub};

use super::{Formula, Op};

impl From<f64> for Formula {
    fn from(value: f64) -> Self {
        Formula::constant(value)
    }
}

impl From<&Formula> for Formula {
    fn from(formula: &Formula) -> Self {
        formula.clone()
    }
}

impl Default for Formula {
    fn default() -> Self {
        Formula::constant(0.0)
    }
}

macro_rules! binary {
    ($trait:ident, $method:ident, $op:expr) => {
        binary!($trait, $method, $op, [R: Into<Formula>] Formula, R);
        binary!($trait, $method, $op, [R: Into<Formula>] &Formula, R);
        binary!($trait, $method, $op, [] f64, Formula);
        binary!($trait, $method, $op, [] f64, &Formula);
    };
    ($trait:ident, $method:ident, $op:expr, [$($generics:tt)*] $left:ty, $right:ty) => {
        impl<$($generics)*> $trait<$right> for $left {
            type Output = Formula;
            fn $method(self, right: $right) -> Formula {
                Formula::build($op, vec![self.into(), right.into()])
            }
        }
    };
}

binary!(Add, add, Op::Add);
binary!(Sub, sub, Op::Subtract);
binary!(Mul, mul, Op::Multiply);
binary!(Div, div, Op::Divide);

impl Neg for Formula {
    type Output = Formula;
    fn neg(self) -> Formula {
        -1.0 * self
    }
}

impl Sum for Formula {
    /// In pairs, so that a long sum is a shallow tree.
    fn sum<I: Iterator<Item = Formula>>(terms: I) -> Formula {
        fn pairwise(terms: &[Formula]) -> Formula {
            match terms {
                [] => Formula::default(),
                [term] => term.clone(),
                _ => {
                    let (first, second) = terms.split_at(terms.len().div_ceil(2));
                    pairwise(first) + pairwise(second)
                }
            }
        }
        pairwise(&terms.collect::<Vec<_>>())
    }
}
