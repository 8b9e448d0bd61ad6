//! What a run learnt from its measurements, as `summary.json` holds it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Fit;
use crate::config::Unknowns;
use crate::norms::{relative_l2, rms};
use crate::problem::Measurements;
use crate::run::Model;

/// Empty for a forward problem.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Inference {
    /// In SI.
    pub inferred: BTreeMap<String, f64>,
    /// `None` for a constant that the measurements cannot determine.
    pub standard_errors: BTreeMap<String, Option<f64>>,
    #[serde(skip)]
    pub ran_out_of_steps: bool,
}

impl Inference {
    pub fn new(fit: &Fit, unknowns: &Unknowns) -> Self {
        let names = || unknowns.constants.iter().map(|constant| constant.name.clone());
        Self {
            inferred: names().zip(fit.estimate.iter().copied()).collect(),
            standard_errors: names().zip(fit.standard_errors.iter().copied()).collect(),
            ran_out_of_steps: !fit.settled,
        }
    }
}

/// Each misfit is ‖measured − field‖ / ‖measured‖.
#[derive(Clone, Serialize, Deserialize)]
pub struct DataScore {
    pub fitted: usize,
    pub held_out: usize,
    pub fitted_misfit: f64,
    pub held_out_misfit: Option<f64>,
    /// That of the leapfrog solution, on the held-out measurements.
    pub leapfrog_misfit: Option<f64>,
    /// Whether what is left of the fitted measurements is rough as noise is, if they can tell.
    pub leaves_noise: Option<bool>,
}

impl DataScore {
    /// `leapfrog` is that solver's field at the `held_out` measurements. `None` if there are no measurements.
    pub fn new(model: &Model, fitted: &Measurements, held_out: &Measurements, leapfrog: &[f64]) -> Option<Self> {
        fitted.values.first()?;
        let misfits = model.misfits(fitted);
        let held_out_misfit = |field: &[f64]| field.first().map(|_| relative_l2(field, &held_out.values));
        Some(Self {
            fitted: misfits.len(),
            held_out: held_out.values.len(),
            fitted_misfit: rms(&misfits) / rms(&fitted.values).max(f64::MIN_POSITIVE),
            held_out_misfit: held_out_misfit(&model.predict(&held_out.points)),
            leapfrog_misfit: held_out_misfit(leapfrog),
            leaves_noise: fitted.leave_noise(&misfits),
        })
    }
}
