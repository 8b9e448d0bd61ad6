//! The weights over successive periods that best cancel what is left of the start of a steady wave.
//!
//! Read once a period, the field is U plus a sum of modes, each of which changes by its own factor from one reading to
//! the next. Any mean of readings keeps U. The mean that changes least when it is taken a little later has its zeros at
//! those factors, whether the modes decay or ring for ever. This is reduced rank extrapolation, which for a linear
//! iteration is GMRES, and it needs the field at a few points only.

use faer::{Col, Mat};

use crate::linalg::dense::{Cholesky, gram};
use crate::simd::{add_scaled, difference};

/// The most weights that are fitted. They cancel about half as many modes.
const MOST_WEIGHTS: usize = 64;
/// Of the Gram matrix's trace: just above its rounding.
const RIDGE: f64 = 1e-14;

/// A weight for each reading, oldest first. They add up to 1.
pub struct Filter(pub Vec<f64>);

/// Three means over `width` readings, one after the other: a B-spline. It hides the modes that would look alike at
/// every `width`-th reading.
fn bump(width: usize) -> Vec<f64> {
    let widen = |weights: Vec<f64>, _| {
        let mut wider = vec![0.0; weights.len() + width - 1];
        (0..width).for_each(|shift| add_scaled(&mut wider[shift..][..weights.len()], 1.0 / width as f64, &weights));
        wider
    };
    (0..3).fold(vec![1.0], widen)
}

impl Filter {
    /// A filter of about this `length`, which is a sum of evenly spaced bumps, fitted to the last `readings`.
    pub fn fit(readings: &[Vec<f64>], length: usize) -> Self {
        let spacing = length.div_ceil(MOST_WEIGHTS);
        let count = length / spacing;
        let bump = Self(bump(spacing));
        let smoothed = |index: usize| bump.apply(&readings[..readings.len() - (count - index) * spacing]);
        let means: Vec<Vec<f64>> = (0..=count).map(smoothed).collect();
        let changes: Vec<Vec<f64>> = means.windows(2).map(|pair| difference(&pair[1], &pair[0])).collect();

        // The least ‖Σ γ·change‖ with Σ γ = 1 has γ in proportion to G⁻¹·1.
        let gram = gram(Mat::from_fn(count, changes[0].len(), |index, point| changes[index][point]).as_ref());
        let trace = gram.diagonal().column_vector().sum();
        let factor = Cholesky::new(&gram, RIDGE * trace);
        let shares = factor.map_or(Col::ones(count), |factor| factor.solve(Col::full(count, trace)));
        let mut weights = vec![0.0; (count - 1) * spacing + bump.0.len()];
        for (index, share) in shares.iter().enumerate() {
            add_scaled(&mut weights[index * spacing..][..bump.0.len()], share / shares.sum(), &bump.0);
        }
        Self(weights)
    }

    /// The weighted mean of the last `readings`.
    pub fn apply(&self, readings: &[Vec<f64>]) -> Vec<f64> {
        let mut mean = vec![0.0; readings[0].len()];
        let last = &readings[readings.len() - self.0.len()..];
        last.iter().zip(&self.0).for_each(|(reading, weight)| add_scaled(&mut mean, *weight, reading));
        mean
    }
}
