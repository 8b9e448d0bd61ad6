//! A config that has been checked in full, and what running it gives.

use super::Verdict;
use super::score::Judge;
use super::{Summary, Views};
use crate::basis::{Front, Transform};
use crate::config::schema::Precision;
use crate::config::{Config, Settings};
use crate::error::{Error, Result, require};
use crate::inverse::{Inference, Study};
use crate::journal::Journal;
use crate::network::{Compute, DeviceChoice};
use crate::plan::{Level, Method, Stage};
use crate::problem::{Problem, Term};
use crate::solve::Trainer;
use crate::solve::{Event, HistoryRow, Model, Observer};

/// A valid problem, which either solver may still refuse. Its faults come back with their file and line.
pub struct Statement {
    pub config: Config,
    pub study: Study,
    /// With each unknown at its guess, as in `problem`.
    pub settings: Settings,
    pub problem: Problem,
}

pub struct Experiment {
    pub config: Config,
    pub study: Study,
    /// With each unknown at its guess.
    pub problem: Problem,
    /// Before any growth.
    pub method: Method,
    /// Those that the transform carries.
    pub fronts: Vec<Front>,
    pub compute: Compute,
    /// What the user should know about how the config was taken.
    pub notes: Vec<String>,
    start: Option<Model>,
}

pub struct Outcome {
    /// With each unknown as it was inferred.
    pub problem: Problem,
    pub method: Method,
    pub model: Model,
    pub history: Vec<HistoryRow>,
    pub summary: Summary,
    pub views: Views,
}

/// The settings, and the problem with its measurements, for one estimate of the unknowns.
fn pose(config: &Config, study: &Study, estimate: &[f64]) -> Result<(Settings, Problem)> {
    let (settings, problem) = study.at(config, estimate)?;
    Ok((settings, Problem { measurements: study.fitted.clone(), ..problem }))
}

impl Statement {
    pub fn new(config: Config) -> Result<Self> {
        let study = Study::new(&config).map_err(|error| config.locate(error))?;
        let (settings, problem) = pose(&config, &study, &study.guess(&config)).map_err(|error| config.locate(error))?;
        Ok(Self { config, study, settings, problem })
    }

    /// The method that a run would start with.
    pub fn method(&self) -> Result<Method> {
        Method::plan(&self.settings, &self.problem, Level::default()).map_err(|error| self.config.locate(error))
    }

    /// Refuses a problem whose field could not be scored, and else says what the leapfrog solver will take.
    pub fn check_reference(&self) -> Result<crate::reference::Cost> {
        Judge::new(&self.settings, &self.problem).map(|judge| judge.cost()).map_err(|error| self.config.locate(error))
    }
}

/// The model that `[network] start` names, if its weights fit the method's network.
fn load_start(settings: &Settings, problem: &Problem, method: &Method) -> Result<Option<Model>> {
    let (key, Some(start)) = ("network.start", &settings.network.start) else { return Ok(None) };
    let remedy = "start from that run's config.toml, which has its [network]";
    require(method.growth.is_none(), key, format!("the automatic method chooses its own network; {remedy}"))?;
    let model = Model::load(&settings.folder.join(&start.file))?;
    let theirs = (&model.pieces[0].network.layout.architecture, model.pieces.len());
    let ours = (&method.architecture(problem), method.spans(problem).len());
    let message =
        format!("has {} in {} window(s), and this network has {} in {}; {remedy}", theirs.0, theirs.1, ours.0, ours.1);
    if theirs == ours { Ok(Some(model)) } else { Err(Error::setting(key, message)) }
}

impl Experiment {
    /// Finds every fault that can be found without training.
    pub fn prepare(config: Config, device: DeviceChoice) -> Result<Self> {
        let statement = Statement::new(config)?;
        let method = statement.method()?;
        statement.check_reference()?;
        Self::new(statement, method, device)
    }

    pub fn new(statement: Statement, method: Method, device: DeviceChoice) -> Result<Self> {
        let config = statement.config.clone();
        Self::check(statement, method, device).map_err(|error| config.locate(error))
    }

    fn check(statement: Statement, method: Method, device: DeviceChoice) -> Result<Self> {
        let Statement { config, study, settings, problem } = statement;
        if !config.unknowns.is_empty() {
            study.check(&config)?;
        }
        let left_soft = |term: &Term| match term {
            Term::InitialVelocity => {
                "the transform leaves u_t free at the start, so the initial velocity stays a loss term".to_owned()
            }
            _ => {
                format!("no transform makes an absorbing face hard, so {} stays a loss term", problem.term_name(*term))
            }
        };
        let transform = Transform::new(&problem, &method)?;
        let mut notes: Vec<String> = transform.left_soft.iter().map(left_soft).collect();
        let fronts = transform.fronts;
        notes.extend(problem.notes.iter().cloned().chain(study.note()));
        if problem.spreads_points() {
            notes.push(
                "the network spreads each point over a third of a wavelength, and is scored against true points".into(),
            );
        }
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
        let start = load_start(&settings, &problem, &method)?;
        Ok(Self { config, study, problem, method, fronts, compute, notes, start })
    }

    /// Faults in settings come back without their file and line.
    pub fn run(&self, observer: Observer, journal: &mut Journal) -> Result<Outcome> {
        let (config, study) = (&self.config, &self.study);
        self.notes.iter().for_each(|note| observer(Event::Note(note)));
        let search = || {
            observer(Event::Task("search"));
            study.search(config, observer, journal)
        };
        let fit = (!config.unknowns.is_empty()).then(search).transpose()?;
        let (settings, problem, method) = match &fit {
            Some(fit) => {
                let (settings, problem) = pose(config, study, &fit.best.estimate)?;
                let method = Method::plan(&settings, &problem, Level::default())?;
                (settings, problem, method)
            }
            None => (config.settings.clone(), self.problem.clone(), self.method.clone()),
        };
        // The inferred values may call for another network than the guesses did.
        let start = self.start.as_ref().filter(|_| load_start(&settings, &problem, &method).is_ok());
        observer(Event::Task("training"));
        let trained = Trainer { compute: &self.compute, observer, journal, factored: &mut None, start }
            .train_and_grow(&settings, &problem, method)?;
        let train_seconds = journal.seconds();
        observer(Event::Task("scoring against the leapfrog solver"));
        let (score, views) = Judge::new(&settings, &problem)?.judge(&trained.model, &study.unseen(fit.as_ref()))?;
        let method = trained.method;
        let mut summary = Summary {
            format: crate::solve::store::FORMAT,
            name: config.name.clone(),
            initial: method.constraints.initial,
            boundary: method.constraints.boundary,
            seed: method.seed,
            score,
            fresh_residual: trained.fresh_residual,
            train_seconds,
            device: if self.compute.is_gpu() { "gpu" } else { "cpu" }.into(),
            adapter: self.compute.adapter.clone(),
            threads: rayon::current_num_threads(),
            precision: method.precision,
            parameters: trained.model.pieces.iter().map(|piece| piece.network.layout.trainable().len()).sum(),
            inference: fit.map(|fit| Inference::new(&fit, &config.unknowns)).unwrap_or_default(),
            stages: trained.stages,
            notes: self.notes.clone(),
            verdict: Vec::new(),
            doubts: Vec::new(),
            unreliable: false,
        };
        let verdict = Verdict::new(&summary, config, &problem, &method);
        summary.verdict = verdict.lines;
        summary.doubts = verdict.doubts;
        summary.unreliable = verdict.unreliable;
        Ok(Outcome { problem, method, model: trained.model, history: trained.history, summary, views })
    }
}
