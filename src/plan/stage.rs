//! The stages of training.

use std::f64::consts::PI;

use serde::Serialize;

use crate::config::schema::{self, DecayKind, Optimizer};
use crate::error::{Result, require};

#[derive(Clone, Copy, Serialize)]
#[serde(tag = "optimizer", rename_all = "snake_case")]
pub enum Stage {
    Adam {
        steps: usize,
        learning_rate: f64,
        decay: Option<Decay>,
    },
    Lbfgs {
        steps: usize,
        history: usize,
    },
    GaussNewton {
        steps: usize,
    },
    /// `regularization` is Tikhonov's λ, relative to the longest column of the matrix.
    LeastSquares {
        steps: usize,
        regularization: f64,
    },
}

#[derive(Clone, Copy, Serialize)]
pub struct Decay {
    #[serde(rename = "type")]
    pub kind: DecayKind,
    pub steps: usize,
    pub rate: f64,
}

impl Decay {
    /// What the learning rate is multiplied by at `step`.
    pub fn factor(&self, step: usize) -> f64 {
        let progress = step as f64 / self.steps as f64;
        match self.kind {
            DecayKind::InverseTime => 1.0 / (1.0 + self.rate * progress),
            DecayKind::Exponential => self.rate.powf(progress),
            DecayKind::Cosine => self.rate + (1.0 - self.rate) * 0.5 * (1.0 + (PI * progress.min(1.0)).cos()),
        }
    }
}

impl Stage {
    pub(super) fn resolve(index: usize, typed: &schema::Stage, is_last: bool) -> Result<Self> {
        let key = |name: &str| format!("stage.{index}.{name}");
        for (name, given, owner) in [
            ("learning_rate", typed.learning_rate.is_some(), Optimizer::Adam),
            ("decay", typed.decay.is_some(), Optimizer::Adam),
            ("history", typed.history.is_some(), Optimizer::Lbfgs),
            ("regularization", typed.regularization.is_some(), Optimizer::LeastSquares),
        ] {
            require(
                !given || typed.optimizer == owner,
                key(name),
                format!("applies to {owner} only, not {}; remove it", typed.optimizer),
            )?;
        }
        let steps = |default: usize| typed.steps.unwrap_or(default);
        Ok(match typed.optimizer {
            Optimizer::Adam => {
                let learning_rate = positive(key("learning_rate"), typed.learning_rate.unwrap_or(1e-3))?;
                let decay = typed.decay.as_ref().map(|decay| {
                    let cosine = decay.kind == DecayKind::Cosine;
                    let (length, rate) = if cosine { (steps(3000).max(1), 0.0) } else { (2000, 0.9) };
                    let decay = Decay {
                        kind: decay.kind,
                        steps: decay.steps.unwrap_or(length),
                        rate: decay.rate.unwrap_or(rate),
                    };
                    require(decay.steps > 0, key("decay.steps"), "give 1 or more")?;
                    let highest = if decay.kind == DecayKind::InverseTime { f64::MAX } else { 1.0 };
                    require(
                        (0.0..=highest).contains(&decay.rate),
                        key("decay.rate"),
                        "would raise the learning rate; give 0 to 1",
                    )
                    .map(|()| decay)
                });
                Stage::Adam { steps: steps(3000), learning_rate, decay: decay.transpose()? }
            }
            Optimizer::Lbfgs => {
                let history = typed.history.unwrap_or(100);
                require((1..=1000).contains(&history), key("history"), "give 1 to 1000")?;
                Stage::Lbfgs { steps: steps(2000), history }
            }
            Optimizer::GaussNewton => Stage::GaussNewton { steps: steps(200) },
            Optimizer::LeastSquares => {
                // The least regularised weights are large and cancel, which a later stage could not preserve.
                let regularization = typed.regularization.unwrap_or(if is_last { 1e-14 } else { 1e-4 });
                Stage::LeastSquares {
                    steps: steps(1),
                    regularization: positive(key("regularization"), regularization)?,
                }
            }
        })
    }

    pub fn optimizer(&self) -> Optimizer {
        match self {
            Stage::Adam { .. } => Optimizer::Adam,
            Stage::Lbfgs { .. } => Optimizer::Lbfgs,
            Stage::GaussNewton { .. } => Optimizer::GaussNewton,
            Stage::LeastSquares { .. } => Optimizer::LeastSquares,
        }
    }

    pub fn steps(&self) -> usize {
        let (Stage::Adam { steps, .. }
        | Stage::Lbfgs { steps, .. }
        | Stage::GaussNewton { steps }
        | Stage::LeastSquares { steps, .. }) = *self;
        steps
    }

    /// Whether the stage runs on the chosen device in the chosen precision; the others need f64 on the CPU.
    pub fn uses_device(&self) -> bool {
        matches!(self, Stage::Adam { .. } | Stage::Lbfgs { .. })
    }
}

pub(super) fn positive(key: impl std::fmt::Display, number: f64) -> Result<f64> {
    require(number > 0.0 && number.is_finite(), key, format!("is {number}; give a finite number above 0"))
        .map(|()| number)
}
