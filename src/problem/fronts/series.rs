//! What a wave does just behind a front: the coefficients of Σ a_p sᵖ/p!, with s the time since the front passed.
//!
//! Integrating in time raises p by one, so these behave as power series in the integration operator.

use std::array::from_fn;
use std::ops::{Add, Div, Mul, Sub};

/// Jumps are followed in the value and in this many derivatives.
pub const ORDER: usize = 4;

#[derive(Clone, Copy, Default, Debug)]
pub struct Series(pub [f64; ORDER + 1]);

impl Series {
    /// The integral over time.
    pub fn integral(self) -> Self {
        Self(from_fn(|p| if p == 0 { 0.0 } else { self.0[p - 1] }))
    }

    /// Drops the orders from the first that is not finite, as where data rise like a square root.
    pub fn finite(self) -> Self {
        Self(from_fn(|p| if self.0[..=p].iter().all(|a| a.is_finite()) { self.0[p] } else { 0.0 }))
    }
}

impl Add for Series {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self(from_fn(|p| self.0[p] + other.0[p]))
    }
}

impl Sub for Series {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        Self(from_fn(|p| self.0[p] - other.0[p]))
    }
}

impl Mul<f64> for Series {
    type Output = Self;
    fn mul(self, factor: f64) -> Self {
        Self(self.0.map(|a| a * factor))
    }
}

impl Mul for Series {
    type Output = Self;
    fn mul(self, other: Self) -> Self {
        Self(from_fn(|p| (0..=p).map(|q| self.0[q] * other.0[p - q]).sum()))
    }
}

impl Div for Series {
    type Output = Self;
    fn div(self, divisor: Self) -> Self {
        let mut quotient = Self::default();
        for p in 0..=ORDER {
            quotient.0[p] = (self.0[p] - (quotient * divisor).0[p]) / divisor.0[0];
        }
        quotient
    }
}
