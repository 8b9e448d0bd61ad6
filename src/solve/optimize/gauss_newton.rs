//! Levenberg-Marquardt in f64: each step solves (JᵀJ + λI) δ = −Jᵀr.
//!
//! With fewer rows than parameters, the same step is −Jᵀ(JJᵀ + λI)⁻¹r, so the matrix has the smaller size.

use faer::{Col, ColRef, Mat};

use super::{Optimizer, State, Stop};
use crate::linalg::dense::{Cholesky, gram};
use crate::network::{Columns, Network, Rows};
use crate::simd::{add_scaled, dot};

/// Times that λ is raised in one step before giving up.
const MAX_RETRIES: usize = 25;

pub struct GaussNewton {
    network: Network,
    rows: Vec<Rows>,
    residuals: Vec<f64>,
    /// Jᵀ, so that each residual's derivatives lie together.
    transposed: Mat<f64>,
    damping: Option<f64>,
}

impl GaussNewton {
    pub fn new(network: Network, rows: Vec<Rows>) -> Self {
        Self { residuals: network.residuals(&rows), network, rows, transposed: Mat::new(), damping: None }
    }

    fn moved(&self, scale: f64, step: &Col<f64>) -> Network {
        let mut network = self.network.clone();
        add_scaled(
            &mut network.parameters[self.network.layout.trainable()],
            scale,
            &step.iter().copied().collect::<Vec<_>>(),
        );
        network
    }
}

impl Optimizer for GaussNewton {
    fn set_rows(&mut self, rows: Vec<Rows>) {
        (self.residuals, self.rows) = (self.network.residuals(&rows), rows);
    }

    fn step(&mut self) -> Result<(), Stop> {
        self.transposed.resize_with(self.network.layout.trainable().len(), self.residuals.len(), |_, _| 0.0);
        self.network.jacobian(&self.rows, Columns::Trainable, self.transposed.transpose_mut());
        let jacobian = self.transposed.transpose();
        let tall = jacobian.nrows() >= jacobian.ncols();
        let gram = gram(if tall { jacobian.transpose() } else { jacobian });
        let largest = gram.diagonal().column_vector().norm_max();
        if largest == 0.0 || self.loss() == 0.0 {
            return Err(Stop::ZeroGradient);
        }
        let mut damping = self.damping.unwrap_or(1e-6 * largest).max(1e-16 * largest);
        for _ in 0..MAX_RETRIES {
            if let Some(factor) = Cholesky::new(&gram, damping) {
                let solve = |r: ColRef<f64>| {
                    let times_transposed = |v: ColRef<f64>| crate::linalg::dense::product(jacobian.transpose(), v);
                    if tall {
                        factor.solve(times_transposed(r))
                    } else {
                        times_transposed(factor.solve(r.to_owned()).as_ref())
                    }
                };
                let residuals = ColRef::from_slice(&self.residuals);
                let velocity = solve(residuals);
                // Geodesic acceleration (Transtrum and Sethna, 2012) bends the step along a curved valley,
                // using the second derivative of the residuals in its direction.
                let [ahead, behind] = [-0.1, 0.1].map(|scale| self.moved(scale, &velocity).residuals(&self.rows));
                let bend =
                    solve(Col::from_fn(ahead.len(), |i| (ahead[i] - 2.0 * residuals[i] + behind[i]) / 0.01).as_ref());
                let network = self.moved(-1.0, &(velocity + 0.5 * bend));
                let residuals = network.residuals(&self.rows);
                if dot(&residuals, &residuals) < self.loss() {
                    (self.network, self.residuals, self.damping) = (network, residuals, Some(damping / 3.0));
                    return Ok(());
                }
            }
            damping *= 3.0;
        }
        Err(Stop::NoDescent)
    }

    fn loss(&self) -> f64 {
        dot(&self.residuals, &self.residuals)
    }

    fn network(&self) -> Network {
        self.network.clone()
    }

    fn state(&self) -> State {
        State::of(&self.damping)
    }

    fn restore(&mut self, state: &State) {
        self.damping = state.read();
    }
}
