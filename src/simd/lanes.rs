//! f32 and f64 in vector lanes, with tanh, sine and cosine made of arithmetic alone.

use std::any::{Any, TypeId};
use std::f64::consts::{FRAC_1_PI, LN_2, LOG2_E, PI};
use std::ops::{Add, AddAssign, Div, Mul, MulAssign, Neg, Range, Sub};

use bytemuck::Pod;
use faer::traits::ComplexField;
use pulp::Simd;
use serde::Serialize;
use serde::de::DeserializeOwned;

/// Gives pulp's operations on f32 and on f64 vectors one name; without a method, it declares them.
macro_rules! vector_operations {
    ($($name:ident($($argument:ident),*) $(= $method:ident)?;)*) => {$(
        vector_operations!(@one $name($($argument),*) $($method)?);
    )*};
    (@one $name:ident($($argument:ident),*)) => {
        fn $name<S: Simd>(simd: S, $($argument: Self::Vector<S>),*) -> Self::Vector<S>;
    };
    (@one $name:ident($($argument:ident),*) $method:ident) => {
        #[inline(always)]
        fn $name<S: Simd>(simd: S, $($argument: Self::Vector<S>),*) -> Self::Vector<S> {
            simd.$method($($argument),*)
        }
    };
}

pub trait Real:
    ComplexField + Pod + Default + Div<Output = Self> + AddAssign + MulAssign + Serialize + DeserializeOwned
{
    type Vector<S: Simd>: Pod;
    /// Adding 1.5·2^mantissa rounds to an integer, and leaves that integer in the low bits.
    const ROUNDER: f64;
    /// Terms of the Taylor series that reach full precision: of exp on ±ln 2 / 2, and of sin and cos on ±π/2.
    const TERMS: (usize, usize);

    fn of(value: f64) -> Self;
    fn wide(self) -> f64;
    fn splat<S: Simd>(self, simd: S) -> Self::Vector<S>;
    /// The lowest bits of this number, moved up into the exponent and the sign, plus the bits of 1.
    /// For n + `ROUNDER` that is 2ⁿ.
    fn power_of_two(self) -> Self;
    vector_operations! { plus(a, b); minus(a, b); times(a, b); over(a, b); fused(a, b, c); least(a, b); most(a, b); root(a); }
}

macro_rules! real {
    ($float:ty, $vector:ident, $splat:ident, $terms:expr, $($operations:tt)*) => {
        impl Real for $float {
            type Vector<S: Simd> = S::$vector;
            const ROUNDER: f64 = (3_u64 << (<$float>::MANTISSA_DIGITS - 2)) as f64;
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
            fn splat<S: Simd>(self, simd: S) -> S::$vector {
                simd.$splat(self)
            }
            #[inline(always)]
            fn power_of_two(self) -> Self {
                Self::from_bits((self.to_bits() << (<$float>::MANTISSA_DIGITS - 1)).wrapping_add(Self::to_bits(1.0)))
            }
            vector_operations! { $($operations)* }
        }
    };
}

real! { f32, f32s, splat_f32s, (7, 7),
    plus(a, b) = add_f32s; minus(a, b) = sub_f32s; times(a, b) = mul_f32s; over(a, b) = div_f32s;
    fused(a, b, c) = mul_add_f32s; least(a, b) = min_f32s; most(a, b) = max_f32s; root(a) = sqrt_f32s;
}
real! { f64, f64s, splat_f64s, (13, 11),
    plus(a, b) = add_f64s; minus(a, b) = sub_f64s; times(a, b) = mul_f64s; over(a, b) = div_f64s;
    fused(a, b, c) = mul_add_f64s; least(a, b) = min_f64s; most(a, b) = max_f64s; root(a) = sqrt_f64s;
}

/// One vector of the instruction set `S`, with ordinary operators.
#[derive(Clone, Copy)]
pub struct Lanes<F: Real, S: Simd>(S, F::Vector<S>);

/// What the formulas that are shared with the GPU ask of a number.
pub trait Float:
    Copy
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Neg<Output = Self>
    + Add<f32, Output = Self>
    + Mul<f32, Output = Self>
{
}

impl<F: Real, S: Simd> Float for Lanes<F, S> {}

macro_rules! operators {
    ($($trait:ident $method:ident $operation:ident),*) => {$(
        impl<F: Real, S: Simd> $trait for Lanes<F, S> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self(self.0, F::$operation(self.0, self.1, other.1))
            }
        }

        impl<F: Real, S: Simd> $trait<f32> for Lanes<F, S> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: f32) -> Self {
                self.$method(self.all(other.into()))
            }
        }
    )*};
}

operators!(Add add plus, Sub sub minus, Mul mul times, Div div over);

impl<F: Real, S: Simd> Neg for Lanes<F, S> {
    type Output = Self;
    #[inline(always)]
    fn neg(self) -> Self {
        self * -1.0
    }
}

const INVERSE_FACTORIALS: [f64; 22] = {
    let mut table = [1.0; 22];
    let mut n = 1;
    while n < 22 {
        table[n] = table[n - 1] / n as f64;
        n += 1;
    }
    table
};

impl<F: Real, S: Simd> Lanes<F, S> {
    pub const COUNT: usize = size_of::<F::Vector<S>>() / size_of::<F>();

    #[inline(always)]
    pub fn splat(simd: S, value: F) -> Self {
        Self(simd, value.splat(simd))
    }

    /// `value` in every lane of a vector like this one.
    #[inline(always)]
    pub fn all(self, value: f64) -> Self {
        Self::splat(self.0, F::of(value))
    }

    #[inline(always)]
    pub fn load(simd: S, values: &[F], at: usize) -> Self {
        // SAFETY: the slice holds a whole vector.
        unsafe { Self::read(simd, values[at..at + Self::COUNT].as_ptr()) }
    }

    /// # Safety
    /// `COUNT` numbers must be readable from `first` on.
    #[inline(always)]
    pub unsafe fn read(simd: S, first: *const F) -> Self {
        Self(simd, unsafe { first.cast::<F::Vector<S>>().read_unaligned() })
    }

    #[inline(always)]
    pub fn store(self, values: &mut [F], at: usize) {
        values[at..at + Self::COUNT].copy_from_slice(bytemuck::cast_slice(&[self.1]));
    }

    /// The sum of the lanes.
    #[inline(always)]
    pub fn total(self) -> f64 {
        bytemuck::cast_slice::<_, F>(&[self.1]).iter().map(|lane| lane.wide()).sum()
    }

    /// self·a + b, rounded once. Portable lanes round twice, as their processor would have to emulate the instruction.
    #[inline(always)]
    pub fn fused(self, a: Self, b: Self) -> Self {
        if TypeId::of::<S>() == super::PORTABLE.type_id() {
            return self * a + b;
        }
        Self(self.0, F::fused(self.0, self.1, a.1, b.1))
    }

    #[inline(always)]
    pub fn root(self) -> Self {
        Self(self.0, F::root(self.0, self.1))
    }

    /// Σ xᵏ / (first + step·k)! over k < terms.
    #[inline(always)]
    fn series(self, first: usize, step: usize, terms: usize) -> Self {
        let mut sum = self.all(INVERSE_FACTORIALS[first + step * (terms - 1)]);
        for k in 2..terms + 1 {
            sum = sum.fused(self, self.all(INVERSE_FACTORIALS[first + step * (terms - k)]));
        }
        sum
    }

    /// n + `ROUNDER` and r with x = n·period + r. `excess` is the part of the period that an f64 cannot hold.
    #[inline(always)]
    fn reduce(self, period: f64, excess: f64, inverse: f64) -> (Self, Self) {
        let rounded = self.fused(self.all(inverse), self.all(F::ROUNDER));
        let n = rounded - self.all(F::ROUNDER);
        (rounded, n.fused(self.all(F::of(period).wide() - period - excess), n.fused(self.all(-period), self)))
    }

    /// (e²ᶻ − 1)/(e²ᶻ + 1), accurate near 0 too.
    #[inline(always)]
    pub fn tanh(self) -> Self {
        let z = Self(self.0, F::most(self.0, self.all(-20.0).1, F::least(self.0, self.all(20.0).1, self.1)));
        let (mut scale, r) = (z + z).reduce(LN_2, 2.319_046_813_846_299_6e-17, LOG2_E);
        for lane in bytemuck::cast_slice_mut::<_, F>(std::slice::from_mut(&mut scale.1)) {
            *lane = lane.power_of_two();
        }
        let grown = (r * r.series(1, 1, F::TERMS.0)).fused(scale, scale - 1.0);
        grown / (grown + 2.0)
    }

    #[inline(always)]
    pub fn sin_cos(self) -> (Self, Self) {
        let (rounded, r) = self.reduce(PI, 1.224_646_799_147_353_2e-16, FRAC_1_PI);
        // n − 2·round(n/2) is 0 or ±1, which gives (−1)ⁿ.
        let (n, rounder) = (rounded - self.all(F::ROUNDER), self.all(F::ROUNDER));
        let odd = (n.fused(self.all(0.5), rounder) - rounder).fused(self.all(-2.0), n);
        let (sign, square) = ((odd * odd).fused(self.all(-2.0), self.all(1.0)), -r * r);
        (sign * r * square.series(1, 2, F::TERMS.1), sign * square.series(0, 2, F::TERMS.1))
    }
}

/// Work on flat arrays, written for any instruction set.
pub trait Sweep<F: Real>: Sized {
    /// Handles the lanes that start at `at`.
    fn lanes<S: Simd>(&mut self, simd: S, at: usize);

    /// Covers `0..size` with the widest vectors that this processor has, and the rest one by one.
    #[inline(always)]
    fn sweep(self, size: usize) {
        self.sweep_aligned(0..size);
    }

    /// Likewise for slices that hold the entries `range` of longer arrays, with the vectors aligned as in those.
    #[inline(always)]
    fn sweep_aligned(self, range: Range<usize>) {
        struct Work<W, F>(W, Range<usize>, std::marker::PhantomData<F>);
        impl<F: Real, W: Sweep<F>> pulp::WithSimd for Work<W, F> {
            type Output = ();
            #[inline(always)]
            fn with_simd<S: Simd>(self, simd: S) {
                let (Self(mut work, range, _), count) = (self, Lanes::<F, S>::COUNT);
                let head = (range.start.next_multiple_of(count) - range.start).min(range.len());
                let whole = (range.len() - head) / count;
                for block in 0..whole {
                    work.lanes(simd, head + block * count);
                }
                for at in (0..head).chain(head + whole * count..range.len()) {
                    work.lanes(pulp::Scalar, at);
                }
            }
        }
        super::dispatch(Work(self, range, std::marker::PhantomData));
    }
}

/// To each row of `sums`, adds its factor times `row`: an outer product.
pub struct AddOuter<'a, F> {
    pub sums: &'a mut [F],
    pub factors: &'a [F],
    pub row: &'a [F],
    pub scale: F,
}

impl<F: Real> Sweep<F> for AddOuter<'_, F> {
    #[inline(always)]
    fn lanes<S: Simd>(&mut self, simd: S, at: usize) {
        let row = Lanes::load(simd, self.row, at) * Lanes::splat(simd, self.scale);
        for (index, factor) in self.factors.iter().enumerate() {
            let place = index * self.row.len() + at;
            row.fused(Lanes::splat(simd, *factor), Lanes::load(simd, self.sums, place)).store(self.sums, place);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn worst_error<F: Real>() -> f64 {
        let errors = (-30_000..30_000)
            .map(|i| Lanes::splat(pulp::Scalar, F::of((f64::from(i) * 2.1e-4).sinh())))
            .flat_map(|z| {
                let [exact, tanh, sin, cos] =
                    [z, z.tanh(), z.sin_cos().0, z.sin_cos().1].map(|lanes| bytemuck::cast::<_, F>(lanes.1).wide());
                [tanh - exact.tanh(), sin - exact.sin(), cos - exact.cos()]
            });
        crate::norms::peak(&errors.collect::<Vec<_>>())
    }

    /// Without a fused product, the reduction of an angle adds a rounding of the angle's own size.
    #[test]
    fn portable_lanes_are_right_to_the_rounding_of_their_argument() {
        for z in (-3000..3000).map(|i| (f64::from(i) * 2.1e-3).sinh()) {
            let lanes = Lanes::splat(crate::simd::PORTABLE, z);
            let (sin, cos) = lanes.sin_cos();
            for (found, exact) in [(lanes.tanh(), z.tanh()), (sin, z.sin()), (cos, z.cos())] {
                assert!((found.total() / 2.0 - exact).abs() < f64::EPSILON * (3.0 + z.abs()), "at {z}");
            }
        }
    }

    #[test]
    fn tanh_sine_and_cosine_are_right_to_a_few_roundings() {
        assert!(worst_error::<f32>() < 3e-7, "{}", worst_error::<f32>());
        assert!(worst_error::<f64>() < 6e-16, "{}", worst_error::<f64>());
    }
}
