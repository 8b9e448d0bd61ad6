//! Vector instructions, chosen at run time.

mod lanes;

pub use lanes::{AddOuter, Float, Lanes, Real, Sweep};

/// The lanes of a processor with neither AVX2 nor NEON: plain arrays, which the compiler puts into SSE2 registers.
pub const PORTABLE: pulp::Scalar128b = pulp::Scalar128b;

/// Does `work` with the widest vectors that this processor has.
#[inline(always)]
pub fn dispatch<W: pulp::WithSimd>(work: W) -> W::Output {
    match pulp::Arch::new() {
        pulp::Arch::Scalar => pulp::Simd::vectorize(PORTABLE, work),
        arch => arch.dispatch(work),
    }
}

pub fn dot<F: Real>(a: &[F], b: &[F]) -> f64 {
    dispatch(Dot(a, &b[..a.len()]))
}

struct Dot<'a, F>(&'a [F], &'a [F]);

impl<F: Real> pulp::WithSimd for Dot<'_, F> {
    type Output = f64;

    #[inline(always)]
    fn with_simd<S: pulp::Simd>(self, simd: S) -> f64 {
        // Four running sums over four quarters, so that neither the additions nor the memory have to wait.
        let (Self(a, b), mut sums) = (self, [Lanes::splat(simd, F::of(0.0)); 4]);
        let vectors = a.len() / (4 * Lanes::<F, S>::COUNT);
        for vector in 0..vectors {
            for (quarter, sum) in sums.iter_mut().enumerate() {
                let at = (quarter * vectors + vector) * Lanes::<F, S>::COUNT;
                *sum = Lanes::load(simd, a, at).fused(Lanes::load(simd, b, at), *sum);
            }
        }
        let mut sum = (sums[0] + sums[1] + (sums[2] + sums[3])).total();
        for at in 4 * vectors * Lanes::<F, S>::COUNT..a.len() {
            sum += a[at].wide() * b[at].wide();
        }
        sum
    }
}

/// y += scale · x
pub fn add_scaled<F: Real>(y: &mut [F], scale: f64, x: &[F]) {
    AddOuter { sums: y, factors: &[F::of(1.0)], row: x, scale: F::of(scale) }.sweep(x.len());
}

/// a − b
pub fn difference(a: &[f64], b: &[f64]) -> Vec<f64> {
    a.iter().zip(b).map(|(a, b)| a - b).collect()
}
