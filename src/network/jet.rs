//! The scalar formulas of the fused kernels, written once for the CPU and the GPU.
//!
//! With σ₁, σ₂, σ₃ the derivatives of the activation at the value z₀, and q = z₁² − z₂² − … over the directions:
//!
//! ```text
//! h₀ = σ,    h_d = σ₁ z_d,    h_wave = σ₁ z_wave + σ₂ q
//! ```

use crate::simd::Float;

/// Adam's 1 − β₁ and 1 − β₂.
pub const MEAN_MIXING: f32 = 0.1;
pub const SQUARE_MIXING: f32 = 0.001;

/// σ, σ₁, σ₂ and σ₃ of tanh, from t = tanh z.
#[inline(always)]
pub fn tanh_derivatives<L: Float>(t: L) -> (L, L, L, L) {
    let first = -(t * t) + 1.0;
    (t, first, t * first * -2.0, first * (first * -6.0 + 4.0))
}

#[inline(always)]
pub fn sine_derivatives<L: Float>(sin: L, cos: L) -> (L, L, L, L) {
    (sin, cos, -sin, -cos)
}

/// The sigmoid is (1 + t)/2 with t = tanh(z/2).
#[inline(always)]
pub fn sigmoid_derivatives<L: Float>(t: L) -> (L, L, L, L) {
    let (value, first, second, third) = tanh_derivatives(t);
    (value * 0.5 + 0.5, first * 0.25, second * 0.125, third * 0.0625)
}

/// Swish is z·sigmoid(z); t = tanh(z/2).
#[inline(always)]
pub fn swish_derivatives<L: Float>(z: L, t: L) -> (L, L, L, L) {
    let (value, first, second, third) = sigmoid_derivatives(t);
    (z * value, value + z * first, first * 2.0 + z * second, second * 3.0 + z * third)
}

/// h_wave from σ₁ and σ₂; from σ₂ and σ₃ it is ∂h_wave/∂z₀.
#[inline(always)]
pub fn wave_channel<L: Float>(first: L, second: L, z_wave: L, q: L) -> L {
    first * z_wave + second * q
}

/// The gradient at z_d, from those at h_d and h_wave; `signed` is z_d with the sign of its square in q.
#[inline(always)]
pub fn direction_gradient<L: Float>(first: L, second: L, signed: L, gradient: L, wave_gradient: L) -> L {
    first * gradient + second * wave_gradient * 2.0 * signed
}

/// Adam's running means of the gradient and of its square.
#[inline(always)]
pub fn adam_moments<L: Float>(mean: L, square: L, gradient: L) -> (L, L) {
    (mean + (gradient - mean) * MEAN_MIXING, square + (gradient * gradient - square) * SQUARE_MIXING)
}
