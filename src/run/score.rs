//! How far a model is from the reference, and how far the reference can be trusted.

use serde::{Deserialize, Serialize};

use super::Model;
use crate::error::{Result, require};
use crate::formula::Formula;
use crate::norms::{relative_l2, rms};
use crate::problem::{Condition, Problem};
use crate::reference::{Reading, Reference};

const ERROR_POINTS: usize = 1 << 15;
const RESIDUAL_POINTS: usize = 1 << 13;

#[derive(Clone, Serialize, Deserialize)]
pub struct Score {
    /// ‖u − reference‖ / ‖reference‖ over space and time.
    pub l2_relative: f64,
    /// Set when `l2_relative` is below the reference's own error: then only this bound is known.
    pub l2_bound: Option<f64>,
    /// The mean of |residual of the equation|, in the user's units.
    pub mean_residual: f64,
    /// "exact" or "leapfrog".
    pub reference: String,
    pub reference_error: f64,
    /// Set when the exact solution given is not the leapfrog solver's: their relative distance.
    pub exact_disagreement: Option<f64>,
    /// Root mean squares, in the user's units.
    pub field_size: f64,
    pub reference_size: f64,
}

impl Score {
    /// `exact` is dimensionless.
    pub fn measure(problem: &Problem, model: &Model, reference: &Reference, exact: Option<&Formula>) -> Result<Self> {
        let points = problem.view_points(ERROR_POINTS);
        let (found, leapfrog) =
            (model.residuals(&Condition::field(), &points), reference.solve(&points, Reading::Field)?);
        let exact = exact.map(|exact| exact.values(&points));
        require(
            exact.iter().flatten().all(|value| value.is_finite()),
            "reference.exact",
            "keep it finite on the whole domain",
        )?;
        let (truth, reference_error) = exact.as_ref().map_or((&leapfrog.values, leapfrog.error), |exact| (exact, 0.0));
        let (l2_relative, equation) = (relative_l2(&found, truth), problem.equation());
        let residuals =
            model.residuals(&equation, &points[..points.len().min(RESIDUAL_POINTS / problem.dimensions.pow(2))]);
        Ok(Self {
            l2_relative,
            l2_bound: (l2_relative < reference_error).then_some(l2_relative + reference_error),
            mean_residual: equation.unit * residuals.iter().map(|residual| residual.abs()).sum::<f64>()
                / residuals.len() as f64,
            reference: if exact.is_some() { "exact" } else { "leapfrog" }.into(),
            reference_error,
            exact_disagreement: Some(relative_l2(truth, &leapfrog.values))
                .filter(|distance| *distance > 10.0 * leapfrog.error + 1e-4),
            field_size: rms(&found) * problem.frame.amplitude,
            reference_size: rms(truth) * problem.frame.amplitude,
        })
    }
}
