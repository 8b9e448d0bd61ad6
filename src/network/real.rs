//! f32 and f64, with tanh, sine and cosine made of arithmetic alone so that loops over them vectorise.

use std::f64::consts::{FRAC_1_PI, LN_2, LOG2_E, PI};

use super::jet::Float;

pub trait Real: Float + faer::traits::ComplexField + bytemuck::Pod + Send + Sync {
    /// Adding 1.5·2^mantissa rounds to an integer, and leaves that integer in the low bits.
    const ROUNDER: Self;
    /// Terms of the Taylor series that reach full precision: of exp on ±ln 2 / 2, and of sin and cos on ±π/2.
    const TERMS: (usize, usize);

    fn of(value: f64) -> Self;
    fn wide(self) -> f64;
    /// self·a + b, rounded once.
    fn fused(self, a: Self, b: Self) -> Self;
    fn root(self) -> Self;
    /// 2ⁿ, where this number is n + `ROUNDER`.
    fn power_of_two(self) -> Self;
    /// (−1)ⁿ·value, where this number is n + `ROUNDER`.
    fn alternate(self, value: Self) -> Self;
}

macro_rules! real {
    ($float:ty, $bits:ty, $terms:expr) => {
        impl Real for $float {
            const ROUNDER: Self = (3 * (1 as $bits << (<$float>::MANTISSA_DIGITS - 2))) as Self;
            const TERMS: (usize, usize) = $terms;

            #[inline(always)]
            fn of(value: f64) -> Self {
                value as Self
            }
            #[inline(always)]
            fn wide(self) -> f64 {
                self.into()
            }
            #[inline(always)]
            fn fused(self, a: Self, b: Self) -> Self {
                <$float>::mul_add(self, a, b)
            }
            #[inline(always)]
            fn root(self) -> Self {
                <$float>::sqrt(self)
            }
            #[inline(always)]
            fn power_of_two(self) -> Self {
                Self::from_bits((self.to_bits() << (<$float>::MANTISSA_DIGITS - 1)).wrapping_add(Self::to_bits(1.0)))
            }
            #[inline(always)]
            fn alternate(self, value: Self) -> Self {
                Self::from_bits(value.to_bits() ^ self.to_bits() << (<$bits>::BITS - 1))
            }
        }
    };
}

real!(f32, u32, (7, 7));
real!(f64, u64, (13, 11));

const INVERSE_FACTORIALS: [f64; 22] = {
    let mut table = [1.0; 22];
    let mut n = 1;
    while n < 22 {
        table[n] = table[n - 1] / n as f64;
        n += 1;
    }
    table
};

/// Σ xᵏ / (first + step·k)! over k < terms.
#[inline(always)]
fn series<F: Real>(x: F, first: usize, step: usize, terms: usize) -> F {
    let mut sum = F::of(INVERSE_FACTORIALS[first + step * (terms - 1)]);
    for k in (0..terms - 1).rev() {
        sum = sum.fused(x, F::of(INVERSE_FACTORIALS[first + step * k]));
    }
    sum
}

/// n + `ROUNDER` and r with x = n·period + r. `excess` is the part of the period that an f64 cannot hold.
#[inline(always)]
fn reduce<F: Real>(x: F, period: f64, excess: f64, inverse: f64) -> (F, F) {
    let rounded = x.fused(F::of(inverse), F::ROUNDER);
    let (n, high) = (rounded - F::ROUNDER, F::of(period));
    (rounded, n.fused(F::of(high.wide() - period - excess), n.fused(-high, x)))
}

/// (e²ᶻ − 1)/(e²ᶻ + 1), accurate near 0 too.
#[inline(always)]
pub fn tanh<F: Real>(z: F) -> F {
    let limit = F::of(20.0);
    let z = if z > limit { limit } else { z };
    let z = if z < -limit { -limit } else { z };
    let (rounded, r) = reduce(z + z, LN_2, 2.319_046_813_846_299_6e-17, LOG2_E);
    let scale = rounded.power_of_two();
    let grown = (r * series(r, 1, 1, F::TERMS.0)).fused(scale, scale - F::of(1.0));
    grown / (grown + F::of(2.0))
}

#[inline(always)]
pub fn sin_cos<F: Real>(z: F) -> (F, F) {
    let (rounded, r) = reduce(z, PI, 1.224_646_799_147_353_2e-16, FRAC_1_PI);
    let square = -r * r;
    (rounded.alternate(r * series(square, 1, 2, F::TERMS.1)), rounded.alternate(series(square, 0, 2, F::TERMS.1)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn worst_error<F: Real>() -> f64 {
        let errors = (-30_000..30_000).map(|i| F::of((f64::from(i) * 2.1e-4).sinh())).flat_map(|z| {
            let (exact, (sin, cos)): (f64, _) = (z.wide(), sin_cos(z));
            [tanh(z).wide() - f64::tanh(exact), sin.wide() - f64::sin(exact), cos.wide() - f64::cos(exact)]
        });
        crate::norms::peak(&errors.collect::<Vec<_>>())
    }

    #[test]
    fn tanh_sine_and_cosine_are_right_to_a_few_roundings() {
        assert!(worst_error::<f32>() < 3e-7, "{}", worst_error::<f32>());
        assert!(worst_error::<f64>() < 6e-16, "{}", worst_error::<f64>());
        assert!(tanh(f32::NAN).is_nan());
    }
}
