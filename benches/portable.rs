//! Times the code that other processors run, beside what this one runs, on one thread. Prints one JSON line.
//!
//!     cargo run --release --example portable
//!
//! On ARM, and on x86 without AVX2, faer hands its products to the `gemm` crate. No run on a recent x86 reaches that
//! crate, so only this shows whether it is built optimised.

use std::hint::black_box;
use std::time::Instant;

use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, Par};
use pinnwave::simd::{self, Lanes, Real};
use pulp::{Simd, WithSimd};

const SIDE: usize = 512;
const ANGLES: usize = 1 << 16;

/// The fastest of a few rounds.
fn seconds(mut work: impl FnMut()) -> f64 {
    let round = |_| {
        let start = Instant::now();
        work();
        start.elapsed().as_secs_f64()
    };
    (0..10).map(round).fold(f64::INFINITY, f64::min)
}

/// GFLOP/s of a square product.
fn products<F: Real>() -> serde_json::Value {
    let factor = Mat::from_fn(SIDE, SIDE, |row, column| F::of(((3 * row + column) % 7) as f64));
    let mut native = Mat::<F>::zeros(SIDE, SIDE);
    let mut portable = native.clone();
    let rate = |seconds: f64| 2.0 * (SIDE as f64).powi(3) / seconds / 1e9;
    let native_rate = rate(seconds(|| matmul(&mut native, Accum::Replace, &factor, &factor, F::of(1.0), Par::Seq)));
    let portable_rate = rate(seconds(|| square_by_gemm(&mut portable, &factor)));
    assert!(native == portable, "whole numbers multiply exactly");
    serde_json::json!({ "native": native_rate, "portable": portable_rate })
}

/// The call that faer makes.
#[rustfmt::skip]
fn square_by_gemm<F: Real>(result: &mut Mat<F>, factor: &Mat<F>) {
    // SAFETY: both matrices are SIDE × SIDE, with these strides.
    unsafe {
        gemm::gemm(
            SIDE, SIDE, SIDE,
            result.as_ptr_mut(), result.col_stride(), 1, false,
            factor.as_ptr(), factor.col_stride(), 1,
            factor.as_ptr(), factor.col_stride(), 1,
            F::of(0.0), F::of(1.0), false, false, false, gemm::Parallelism::None,
        );
    }
}

/// Σ sin + cos of the angles, as the features of the automatic method need them.
struct Sines<'a>(&'a [f64]);

impl WithSimd for Sines<'_> {
    type Output = f64;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> f64 {
        let mut sum = Lanes::splat(simd, 0.0);
        for at in (0..self.0.len()).step_by(Lanes::<f64, S>::COUNT) {
            let (sin, cos) = Lanes::load(simd, self.0, at).sin_cos();
            sum = sum + sin + cos;
        }
        sum.total()
    }
}

/// Nanoseconds for a sine and a cosine.
fn sines() -> serde_json::Value {
    let angles: Vec<f64> = (0..ANGLES).map(|index| index as f64 * 1e-3).collect();
    let each = |sum: fn(&[f64]) -> f64| seconds(|| _ = black_box(sum(black_box(&angles)))) * 1e9 / ANGLES as f64;
    serde_json::json!({
        "native": each(|angles| simd::dispatch(Sines(angles))),
        "portable": each(|angles| simd::PORTABLE.vectorize(Sines(angles))),
        "library": each(|angles| angles.iter().map(|angle| angle.sin() + angle.cos()).sum()),
    })
}

fn main() {
    println!("{}", serde_json::json!({ "f32": products::<f32>(), "f64": products::<f64>(), "sines": sines() }));
}
