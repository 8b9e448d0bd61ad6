//! Vector instructions, chosen at run time.

/// Runs `work` compiled for the widest vectors that this processor has.
/// The closure, and what it calls, must be `#[inline(always)]` to be compiled that way.
#[inline]
pub fn vectorized<R>(work: impl FnOnce() -> R) -> R {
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
    vectorized(
        #[inline(always)]
        || {
            for (y, x) in y.iter_mut().zip(x) {
                *y = x.mul_add(scale, *y);
            }
        },
    )
}
