//! A config that has been checked in full, and what running it gives.

use std::collections::BTreeMap;
use std::time::Instant;

use serde::{Deserialize, Serialize};

use super::grow::train_and_grow;
use super::{Event, HistoryRow, Model, Observer, Score, StageSummary};
use crate::collocation::Transform;
use crate::config::Config;
use crate::config::schema::{Enforcement, Precision};
use crate::error::{Result, require};
use crate::formula::Formula;
use crate::method::{Method, Stage};
use crate::network::{Compute, DeviceChoice};
use crate::problem::{Problem, Term};
use crate::reference::Reference;
use crate::report::verdict;

pub struct Experiment {
    pub config: Config,
    pub problem: Problem,
    /// Before any growth.
    pub method: Method,
    pub compute: Compute,
    /// What the user should know about how the config was taken.
    pub notes: Vec<String>,
    exact: Option<Formula>,
}

pub struct Outcome {
    pub method: Method,
    pub model: Model,
    pub history: Vec<HistoryRow>,
    pub summary: Summary,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Summary {
    pub format: u32,
    pub name: String,
    pub initial: Enforcement,
    pub boundary: Enforcement,
    pub seed: u64,
    #[serde(flatten)]
    pub score: Score,
    /// The scaled residual on points that training never saw; it needs no reference.
    pub fresh_residual: f64,
    pub train_seconds: f64,
    /// "cpu" or "gpu".
    pub device: String,
    pub adapter: Option<String>,
    pub precision: Precision,
    pub parameters: usize,
    pub inferred: BTreeMap<String, f64>,
    pub stages: Vec<StageSummary>,
    pub notes: Vec<String>,
    pub verdict: Vec<String>,
}

impl Experiment {
    /// Finds every fault that can be found without training.
    pub fn prepare(config: Config, device: DeviceChoice) -> Result<Self> {
        Self::check(&config, device).map_err(|error| config.locate(error))
    }

    fn check(config: &Config, device: DeviceChoice) -> Result<Self> {
        let settings = &config.settings;
        let problem = Problem::new(settings)?;
        let method = Method::plan(settings, &problem)?;
        Reference::new(&problem, &settings.reference)?;
        let exact = settings
            .reference
            .exact
            .as_ref()
            .map(|exact| problem.scope.formula("reference.exact", exact, None))
            .transpose()?;
        let finite = |exact: &Formula| exact.values(&problem.view_points(1024)).iter().all(|value| value.is_finite());
        require(exact.iter().all(finite), "reference.exact", "keep it finite on the whole domain")?;

        let left_soft = |term: &Term| match term {
            Term::InitialVelocity => {
                "the transform leaves u_t free at the start, so the initial velocity stays a loss term".to_owned()
            }
            _ => {
                format!("no transform makes an absorbing face hard, so {} stays a loss term", problem.term_name(*term))
            }
        };
        let mut notes: Vec<String> = Transform::new(&problem, &method)?.left_soft.iter().map(left_soft).collect();
        if !method.constraints.initial_velocity {
            notes.push("the initial velocity is not imposed, so the problem has many solutions".into());
        }
        let compute = if method.stages.iter().any(Stage::uses_device) {
            Compute::select(device, method.precision)?
        } else {
            if device == DeviceChoice::Gpu {
                Compute::select(device, settings.precision.unwrap_or_default())?;
            }
            if device == DeviceChoice::Gpu || settings.precision == Some(Precision::F32) {
                notes.push("only adam and lbfgs stages use the GPU or f32, so this run is in f64 on the CPU".into());
            }
            Compute::cpu(Precision::F64)
        };
        Ok(Self {
            config: config.clone(),
            exact: exact.map(|exact| exact / problem.frame.amplitude),
            problem,
            method,
            compute,
            notes,
        })
    }

    pub fn run(&self, observer: Observer) -> Result<Outcome> {
        self.train_and_score(observer).map_err(|error| self.config.locate(error))
    }

    fn train_and_score(&self, observer: Observer) -> Result<Outcome> {
        let (settings, problem, started) = (&self.config.settings, &self.problem, Instant::now());
        self.notes.iter().for_each(|note| observer(Event::Note(note)));
        let trained = train_and_grow(settings, problem, self.method.clone(), &self.compute, observer)?;
        let train_seconds = started.elapsed().as_secs_f64();
        let method = trained.method;
        let mut summary = Summary {
            format: super::store::FORMAT,
            name: self.config.name.clone(),
            initial: method.constraints.initial,
            boundary: method.constraints.boundary,
            seed: method.seed,
            score: Score::measure(
                problem,
                &trained.model,
                &Reference::new(problem, &settings.reference)?,
                self.exact.as_ref(),
            )?,
            fresh_residual: trained.fresh_residual,
            train_seconds,
            device: if self.compute.is_gpu() { "gpu" } else { "cpu" }.into(),
            adapter: self.compute.adapter.clone(),
            precision: method.precision,
            parameters: trained.model.pieces.iter().map(|piece| piece.network.layout.trainable().len()).sum(),
            inferred: BTreeMap::new(),
            stages: trained.stages,
            notes: self.notes.clone(),
            verdict: Vec::new(),
        };
        summary.verdict = verdict(&summary, &method);
        Ok(Outcome { method, model: trained.model, history: trained.history, summary })
    }
}
