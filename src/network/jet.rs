//! The scalar formulas of the fused kernels, written once for the CPU and the GPU.
//!
//! With σ₁, σ₂, σ₃ the derivatives of the activation at the value z₀, and q = z₁² − z₂² − … over the directions:
//!
//! ```text
//! h₀ = σ,    h_d = σ₁ z_d,    h_wave = σ₁ z_wave + σ₂ q
//! ```

/// Adam's 1 − β₁ and 1 − β₂.
pub const MEAN_MIXING: f32 = 0.1;
pub const SQUARE_MIXING: f32 = 0.001;

/// `$F` is the type of a number; constants stand to the right of an operator, where both kinds of number take them.
macro_rules! formulas {
    (#[$attribute:meta] $F:ident $(where $L:ident: $Bound:ident)?) => {
        /// σ, σ₁, σ₂ and σ₃ of tanh, from t = tanh z.
        #[$attribute]
        pub fn tanh_derivatives$(<$L: $Bound>)?(t: $F) -> ($F, $F, $F, $F) {
            let first = -(t * t) + 1.0_f32;
            (t, first, t * first * -2.0_f32, first * (first * -6.0_f32 + 4.0_f32))
        }

        #[$attribute]
        pub fn sine_derivatives$(<$L: $Bound>)?(sin: $F, cos: $F) -> ($F, $F, $F, $F) {
            (sin, cos, -sin, -cos)
        }

        /// The sigmoid is (1 + t)/2 with t = tanh(z/2).
        #[$attribute]
        pub fn sigmoid_derivatives$(<$L: $Bound>)?(t: $F) -> ($F, $F, $F, $F) {
            let (value, first, second, third) = tanh_derivatives(t);
            (value * 0.5_f32 + 0.5_f32, first * 0.25_f32, second * 0.125_f32, third * 0.0625_f32)
        }

        /// Swish is z·sigmoid(z); t = tanh(z/2).
        #[$attribute]
        pub fn swish_derivatives$(<$L: $Bound>)?(z: $F, t: $F) -> ($F, $F, $F, $F) {
            let (value, first, second, third) = sigmoid_derivatives(t);
            (z * value, value + z * first, first * 2.0_f32 + z * second, second * 3.0_f32 + z * third)
        }

        /// h_wave from σ₁ and σ₂; from σ₂ and σ₃ it is ∂h_wave/∂z₀.
        #[$attribute]
        pub fn wave_channel$(<$L: $Bound>)?(first: $F, second: $F, z_wave: $F, q: $F) -> $F {
            first * z_wave + second * q
        }

        /// The gradient at z_d, from those at h_d and h_wave; `signed` is z_d with the sign of its square in q.
        #[$attribute]
        pub fn direction_gradient$(<$L: $Bound>)?(first: $F, second: $F, signed: $F, gradient: $F, wave_gradient: $F) -> $F {
            first * gradient + second * wave_gradient * 2.0_f32 * signed
        }

        /// Adam's running means of the gradient and of its square.
        #[$attribute]
        pub fn adam_moments$(<$L: $Bound>)?(mean: $F, square: $F, gradient: $F) -> ($F, $F) {
            (mean + (gradient - mean) * MEAN_MIXING, square + (gradient * gradient - square) * SQUARE_MIXING)
        }
    };
}

pub mod on_cpu {
    use super::{MEAN_MIXING, SQUARE_MIXING};
    use crate::simd::Float;

    formulas!(#[inline(always)] L where L: Float);
}

#[cfg(feature = "gpu")]
pub mod on_gpu {
    use burn::cubecl::{self, prelude::*};

    use super::{MEAN_MIXING, SQUARE_MIXING};

    formulas!(
        #[cube]
        f32
    );
}
