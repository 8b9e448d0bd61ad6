//! What either approach gives, in one form.

use super::score::Backing;
use crate::plan::Approach;
use crate::problem::Problem;
use crate::solve::{HistoryRow, LocallyTrained, Model, StageSummary, Trained};

/// Points at which a window's residual is taken in 1D. Each costs more in more dimensions.
const RESIDUAL_POINTS: usize = 1 << 13;

pub struct Training {
    /// After any growth.
    pub approach: Approach,
    pub model: Model,
    pub stages: Vec<StageSummary>,
    pub history: Vec<HistoryRow>,
    pub fresh_residual: f64,
    /// The mean of |residual of the equation|, dimensionless.
    pub mean_residual: f64,
    /// Set for local networks.
    pub backing: Option<Backing>,
}

impl Training {
    pub fn of_windows(trained: Trained, problem: &Problem) -> Self {
        let Trained { method, model, stages, history, fresh_residual } = trained;
        let mut points = problem.view_points(super::score::ERROR_POINTS);
        points.truncate(RESIDUAL_POINTS / problem.dimensions.pow(2));
        let residuals = model.residuals(&problem.equation(), &points);
        let mean_residual = residuals.iter().map(|residual| residual.abs()).sum::<f64>() / residuals.len() as f64;
        Self {
            approach: Approach::Windows(method.into()),
            model,
            stages,
            history,
            fresh_residual,
            mean_residual,
            backing: None,
        }
    }

    pub fn of_local(trained: LocallyTrained, approach: Approach) -> Self {
        let LocallyTrained { model, stage, history, estimated_error, residual, mean_residual, operations } = trained;
        let backing = Some(Backing { estimated_error, operations });
        Self { approach, model, stages: vec![stage], history, fresh_residual: residual, mean_residual, backing }
    }
}
