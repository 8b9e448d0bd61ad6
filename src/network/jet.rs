//! The scalar formulas of the fused kernels, written once for the CPU and the GPU.
//!
//! With σ₁, σ₂, σ₃ the derivatives of the activation at the value z₀, and q = z₁² − z₂² − … over the directions:
//!
//! ```text
//! h₀ = σ,    h_d = σ₁ z_d,    h_wave = σ₁ z_wave + σ₂ q
//! ```

#[cfg(feature = "gpu")]
pub use burn::cubecl::prelude::Float;
#[cfg(feature = "gpu")]
use burn::cubecl::{self, prelude::*};

/// The part of cubecl's `Float` that the formulas use.
#[cfg(not(feature = "gpu"))]
pub trait Float:
    Copy + num_traits::NumOps + num_traits::NumAssignOps + std::ops::Neg<Output = Self> + PartialOrd + From<f32>
{
    #[inline(always)]
    fn new(value: f32) -> Self {
        value.into()
    }
}
#[cfg(not(feature = "gpu"))]
impl Float for f32 {}
#[cfg(not(feature = "gpu"))]
impl Float for f64 {}

/// σ, σ₁, σ₂ and σ₃ of tanh, from t = tanh z.
#[cfg_attr(feature = "gpu", cube)]
#[inline(always)]
pub fn tanh_ladder<F: Float>(t: F) -> (F, F, F, F) {
    let first = F::new(1.0_f32) - t * t;
    (t, first, F::new(-2.0_f32) * t * first, first * (F::new(4.0_f32) - F::new(6.0_f32) * first))
}

#[cfg_attr(feature = "gpu", cube)]
#[inline(always)]
pub fn sine_ladder<F: Float>(sin: F, cos: F) -> (F, F, F, F) {
    (sin, cos, -sin, -cos)
}

/// The sigmoid is (1 + t)/2 with t = tanh(z/2).
#[cfg_attr(feature = "gpu", cube)]
#[inline(always)]
pub fn sigmoid_ladder<F: Float>(t: F) -> (F, F, F, F) {
    let (value, first, second, third) = tanh_ladder::<F>(t);
    (
        F::new(0.5_f32) + F::new(0.5_f32) * value,
        F::new(0.25_f32) * first,
        F::new(0.125_f32) * second,
        F::new(0.0625_f32) * third,
    )
}

/// Swish is z·sigmoid(z); t = tanh(z/2).
#[cfg_attr(feature = "gpu", cube)]
#[inline(always)]
pub fn swish_ladder<F: Float>(z: F, t: F) -> (F, F, F, F) {
    let (value, first, second, third) = sigmoid_ladder::<F>(t);
    (z * value, value + z * first, F::new(2.0_f32) * first + z * second, F::new(3.0_f32) * second + z * third)
}

/// h_wave from σ₁ and σ₂; from σ₂ and σ₃ it is ∂h_wave/∂z₀.
#[cfg_attr(feature = "gpu", cube)]
#[inline(always)]
pub fn wave_channel<F: Float>(first: F, second: F, z_wave: F, q: F) -> F {
    first * z_wave + second * q
}

/// The gradient at z_d, from those at h_d and h_wave; `sign` is that of z_d² in q.
#[cfg_attr(feature = "gpu", cube)]
#[inline(always)]
pub fn direction_gradient<F: Float>(first: F, second: F, sign: F, z: F, gradient: F, wave_gradient: F) -> F {
    first * gradient + F::new(2.0_f32) * sign * second * z * wave_gradient
}

/// Adam's running means of the gradient and of its square.
#[cfg_attr(feature = "gpu", cube)]
#[inline(always)]
pub fn adam_moments<F: Float>(mean: F, square: F, gradient: F) -> (F, F) {
    (mean + F::new(ADAM_MIXING.0) * (gradient - mean), square + F::new(ADAM_MIXING.1) * (gradient * gradient - square))
}

/// 1 − β₁ and 1 − β₂.
pub const ADAM_MIXING: (f32, f32) = (0.1, 0.001);
