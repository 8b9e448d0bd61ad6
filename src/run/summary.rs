//! What a run reports: `summary.json`.

use serde::{Deserialize, Serialize};

use super::Score;
use crate::config::schema::{Enforcement, MethodKind, Precision};
use crate::inverse::Inference;
use crate::solve::StageSummary;

#[derive(Clone, Serialize, Deserialize)]
pub struct Summary {
    pub format: u32,
    pub name: String,
    #[serde(default)]
    pub method: MethodKind,
    pub initial: Enforcement,
    pub boundary: Enforcement,
    pub seed: u64,
    #[serde(flatten)]
    pub score: Score,
    /// The scaled residual on points that training never saw; it needs no reference.
    pub fresh_residual: f64,
    /// The relative L2 error that local networks find from their residuals and their spectrum alone.
    pub estimated_error: Option<f64>,
    pub train_seconds: f64,
    /// "cpu" or "gpu".
    pub device: String,
    pub adapter: Option<String>,
    pub threads: usize,
    pub precision: Precision,
    pub parameters: usize,
    #[serde(flatten)]
    pub inference: Inference,
    pub stages: Vec<StageSummary>,
    pub notes: Vec<String>,
    pub verdict: Vec<String>,
    /// The lines of the verdict that are reasons not to rely on the result.
    #[serde(default)]
    pub doubts: Vec<String>,
    /// Whether a doubt is about something that pinnwave chose or inferred, and not about the user's own experiment.
    #[serde(default)]
    pub unreliable: bool,
}
