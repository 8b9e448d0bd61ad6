//! Vector instructions, chosen at run time.

mod lanes;

pub use lanes::{AddOuter, Float, Lanes, Real, Sweep};

/// Runs `work` compiled for the widest vectors that this processor has.
/// The closure, and what it calls, must be `#[inline(always)]` to be compiled that way.
#[inline]
fn vectorized<R>(work: impl FnOnce() -> R) -> R {
    pulp::Arch::new().dispatch(work)
}

/// a · b, summed in independent lanes so that it vectorises.
pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    vectorized(
        #[inline(always)]
        || {
            let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<32>(), b.as_chunks::<32>());
            let mut lanes = [0.0; 32];
            for (a, b) in a.iter().zip(b) {
                for lane in 0..32 {
                    lanes[lane] = a[lane].mul_add(b[lane], lanes[lane]);
                }
            }
            lanes.iter().sum::<f64>() + a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum::<f64>()
        },
    )
}

/// y += scale · x
pub fn add_scaled(y: &mut [f64], scale: f64, x: &[f64]) {
    AddOuter { sums: y, factors: &[1.0], row: x, scale }.sweep(x.len());
}
