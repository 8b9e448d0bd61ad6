//! The size of a method, and the limits on that, checked before anything is allocated.

use super::{Method, Stage};
use crate::error::{Result, require};
use crate::network::Layout;
use crate::problem::Problem;

const MAX_LAYERS: usize = 64;
const MAX_WIDTH: usize = 32_768;
const MAX_PARAMETERS: usize = 10_000_000;
const MAX_POINTS: usize = 5_000_000;
const MAX_WINDOWS: usize = 10_000;
const MAX_STAGE_BYTES: f64 = 8.0 * (1u64 << 30) as f64;

impl Method {
    pub(super) fn check_limits(&self, problem: &Problem) -> Result<()> {
        let (network, sampling) = (&self.network, &self.sampling);
        let within = |key: &str, count: usize, most: usize| {
            require((1..=most).contains(&count), key, format!("is {count}, and must be from 1 to {most}"))
        };
        require(network.hidden.len() <= MAX_LAYERS, "network.hidden", format!("keep to {MAX_LAYERS} layers"))?;
        network.hidden.iter().try_for_each(|width| within("network.hidden", *width, MAX_WIDTH))?;
        network.features.iter().try_for_each(|features| within("network.features.count", features.count, MAX_WIDTH))?;
        within("network.windows", network.windows, MAX_WINDOWS)?;
        for (name, count) in [
            ("interior", sampling.interior),
            ("boundary", sampling.boundary),
            ("initial", if problem.frame.is_steady { 1 } else { sampling.initial }),
            ("data", sampling.data),
        ] {
            within(&format!("sampling.{name}"), count, MAX_POINTS)?;
        }
        let parameters = Layout::new(self.architecture(problem)).count.saturating_mul(network.windows);
        require(
            parameters <= MAX_PARAMETERS,
            "network",
            format!("has {parameters} parameters in all; keep to {MAX_PARAMETERS}"),
        )?;
        self.stages.iter().enumerate().try_for_each(|(index, stage)| {
            let bytes = self.cost(problem, stage, false).bytes;
            let message = format!(
                "needs {:.1} GiB, and the limit is 8; use fewer points or a smaller network",
                bytes / f64::from(1 << 30)
            );
            require(bytes <= MAX_STAGE_BYTES, format!("stage.{index}"), message)
        })
    }

    /// The most rows that a window has.
    pub(super) fn rows(&self, problem: &Problem) -> f64 {
        problem.conditions().iter().map(|condition| self.sampling.rows(problem, condition.place) as f64).sum()
    }

    /// About how many measurements a window has.
    pub(super) fn data_rows(&self, problem: &Problem) -> f64 {
        problem.measurements.points.len().div_ceil(self.network.windows).min(self.sampling.data) as f64
    }

    /// Bytes that the optimiser of `stage` holds.
    pub(super) fn optimizer_bytes(&self, problem: &Problem, stage: &Stage) -> f64 {
        let layout = Layout::new(self.architecture(problem));
        let (rows, parameters, outputs) =
            (self.rows(problem), layout.trainable().len() as f64, layout.output().range().len() as f64);
        let data = self.data_rows(problem);
        8.0 * match stage {
            Stage::Adam { .. } => 4.0 * parameters,
            Stage::Lbfgs { history, steps } => 2.0 * (*history.min(steps) + 3) as f64 * parameters,
            Stage::GaussNewton { .. } => (rows + data) * parameters + 2.0 * (rows + data).min(parameters).powi(2),
            Stage::LeastSquares { .. } => (rows + data + outputs * if data > 0.0 { 2.0 } else { 1.0 }) * outputs,
        }
    }
}
