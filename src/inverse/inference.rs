//! What a run learnt from its measurements, as `summary.json` holds it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Found;
use super::residuals::are_noise;
use crate::config::Unknowns;
use crate::norms::{relative_l2, rms};
use crate::problem::Measurements;
use crate::solve::Model;

/// Empty for a forward problem.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Inference {
    /// In SI.
    pub inferred: BTreeMap<String, f64>,
    /// `None` for a constant that the measurements cannot determine.
    pub standard_errors: BTreeMap<String, Option<f64>>,
    /// Other minima of the misfit that fit about as well, the best first.
    #[serde(default)]
    pub rivals: Vec<BTreeMap<String, f64>>,
    /// The values among which rivals were sought, for each constant that could have any.
    #[serde(default)]
    pub scanned: BTreeMap<String, [f64; 2]>,
    /// The constants whose range was more than the budget could scan.
    #[serde(skip)]
    pub cut_short: Vec<String>,
    /// Whether the best fit stands all the same.
    #[serde(skip)]
    pub is_vouched_for: bool,
    /// Whether the constants had more combinations than the budget could scan.
    #[serde(skip)]
    pub skipped_combinations: bool,
    #[serde(skip)]
    pub ran_out_of_steps: bool,
    /// The misfit of the search's own field on all the measurements, and whether it leaves noise. Unlike the final
    /// field's, these do not depend on the file's method.
    #[serde(skip)]
    pub left_by_search: Option<(f64, Option<bool>)>,
}

impl Inference {
    pub fn new(Found { best, rivals, coverage }: &Found, unknowns: &Unknowns) -> Self {
        let names = || unknowns.constants.iter().map(|constant| constant.name.clone());
        let by_name = |estimate: &[f64]| names().zip(estimate.iter().copied()).collect();
        let lines = || names().zip(&coverage.lines);
        Self {
            inferred: by_name(&best.estimate),
            standard_errors: names().zip(best.standard_errors.iter().copied()).collect(),
            rivals: rivals.iter().map(|rival| by_name(&rival.estimate)).collect(),
            scanned: lines()
                .filter(|(_, line)| line.straight.is_none())
                .map(|(name, line)| (name, line.range))
                .collect(),
            cut_short: lines().filter(|(_, line)| line.is_cut_short.contains(&true)).map(|(name, _)| name).collect(),
            is_vouched_for: coverage.vouches_for(best),
            skipped_combinations: coverage.skips_combinations(),
            ran_out_of_steps: !best.settled,
            left_by_search: Some((best.misfit, best.leaves_noise)),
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
    /// Whether what is left of the fitted measurements is noise, if they can tell.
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
            leaves_noise: are_noise(fitted, &misfits, 0.0),
        })
    }
}
