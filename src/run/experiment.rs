//! A config that has been checked in full, and what running it gives.

use super::Verdict;
use super::score::Judge;
use super::training::Training;
use super::{Summary, Views};
use crate::basis::Transform;
use crate::config::schema::Precision;
use crate::config::{Config, Settings};
use crate::device::DeviceChoice;
use crate::error::{Error, Result, require};
use crate::inverse::{Inference, Study};
use crate::journal::Journal;
use crate::network::Compute;
use crate::plan::{Approach, Method, Stage};
use crate::problem::fronts::Front;
use crate::problem::{Problem, Term};
use crate::solve::LocalTrainer;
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
    pub approach: Approach,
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
    pub approach: Approach,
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

    /// The one that a run would start with.
    pub fn approach(&self) -> Result<Approach> {
        Approach::choose(&self.config, &self.settings, &self.problem).map_err(|error| self.config.locate(error))
    }

    /// Refuses bad settings under `[reference]`, and says what the leapfrog solver would take if it can solve the problem.
    pub fn check_reference(&self) -> Result<Option<crate::reference::Cost>> {
        Judge::new(&self.settings, &self.problem)
            .and_then(|judge| judge.cost())
            .map_err(|error| self.config.locate(error))
    }
}

/// The model that `[network] start` names, if its weights fit the method's network.
fn load_start(settings: &Settings, problem: &Problem, method: &Method) -> Result<Option<Model>> {
    let (key, Some(start)) = ("network.start", &settings.network.start) else { return Ok(None) };
    let remedy = "start from that run's config.toml, which has its [network]";
    require(method.growth.is_none(), key, format!("the automatic method chooses its own network; {remedy}"))?;
    let model = Model::load(&settings.folder.join(&start.file))?;
    let message = "that run used local networks, whose weights suit no other network; leave out --from";
    let first = model.pieces().first().ok_or_else(|| Error::setting(key, message))?;
    let theirs = (&first.network.layout.architecture, model.pieces().len());
    let ours = (&method.architecture(problem), method.spans(problem).len());
    let message =
        format!("has {} in {} window(s), and this network has {} in {}; {remedy}", theirs.0, theirs.1, ours.0, ours.1);
    if theirs == ours { Ok(Some(model)) } else { Err(Error::setting(key, message)) }
}

/// Where the network does not take the problem as the file gives it.
fn notes_on(method: &Method, transform: &Transform, problem: &Problem) -> Vec<String> {
    let left_soft = |term: &Term| match term {
        Term::InitialVelocity => {
            "the transform leaves u_t free at the start, so the initial velocity stays a loss term".to_owned()
        }
        _ => format!("no transform makes an absorbing face hard, so {} stays a loss term", problem.term_name(*term)),
    };
    let mut notes: Vec<String> = transform.left_soft.iter().map(left_soft).collect();
    if problem.spreads_points() {
        notes.push(
            "the network spreads each point over a third of a wavelength, and is scored against true points".into(),
        );
    }
    if !method.constraints.initial_velocity {
        notes.push("the initial velocity is not imposed, so the problem has many solutions".into());
    }
    notes
}

impl Experiment {
    /// Finds every fault that can be found without training.
    pub fn prepare(config: Config, device: DeviceChoice) -> Result<Self> {
        let statement = Statement::new(config)?;
        let approach = statement.approach()?;
        statement.check_reference()?;
        Self::new(statement, approach, device)
    }

    pub fn new(statement: Statement, approach: Approach, device: DeviceChoice) -> Result<Self> {
        let config = statement.config.clone();
        Self::check(statement, approach, device).map_err(|error| config.locate(error))
    }

    fn check(statement: Statement, approach: Approach, device: DeviceChoice) -> Result<Self> {
        let Statement { config, study, settings, problem } = statement;
        if !config.unknowns.is_empty() {
            study.check(&config)?;
        }
        let method = approach.method();
        let transform = method.map(|method| Transform::new(&problem, method)).transpose()?;
        let mut notes: Vec<String> = problem.notes.iter().cloned().chain(study.note()).collect();
        if let Some((method, transform)) = method.zip(transform.as_ref()) {
            notes.extend(notes_on(method, transform, &problem));
        }
        let compute = match method.filter(|method| method.stages.iter().any(Stage::uses_device)) {
            Some(method) => Compute::for_work(device, method.precision, method.workload(&problem))?,
            None => {
                if device.is_gpu() {
                    Compute::select(device, settings.precision.unwrap_or_default())?;
                }
                if device.is_gpu() || settings.precision == Some(Precision::F32) {
                    notes
                        .push("only adam and lbfgs stages use the GPU or f32, so this run is in f64 on the CPU".into());
                }
                Compute::cpu(Precision::F64)
            }
        };
        let start = method.map_or(Ok(None), |method| load_start(&settings, &problem, method))?;
        let fronts = transform.map(|transform| transform.fronts).unwrap_or_default();
        Ok(Self { config, study, problem, approach, fronts, compute, notes, start })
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
        let (settings, problem, approach) = match &fit {
            Some(fit) => {
                let (settings, problem) = pose(config, study, &fit.best.estimate)?;
                let approach = Approach::choose(config, &settings, &problem)?;
                (settings, problem, approach)
            }
            None => (config.settings.clone(), self.problem.clone(), self.approach.clone()),
        };
        observer(Event::Task("training"));
        let (training, train_seconds) = self.train(&settings, &problem, approach, observer, journal)?;
        observer(Event::Task("scoring"));
        let (score, views) =
            Judge::new(&settings, &problem)?.judge(&training, &study.unseen(fit.as_ref()), observer)?;
        let Training { approach, model, stages, history, fresh_residual, backing, .. } = training;
        let [initial, boundary] = approach.enforcement();
        let mut summary = Summary {
            format: model.format(),
            name: config.name.clone(),
            method: approach.kind(),
            initial,
            boundary,
            seed: approach.seed(),
            score,
            fresh_residual,
            estimated_error: backing.map(|backing| backing.estimated_error),
            train_seconds,
            device: if self.compute.is_gpu() { "gpu" } else { "cpu" }.into(),
            adapter: self.compute.adapter().map(String::from),
            threads: rayon::current_num_threads(),
            precision: approach.method().map_or(Precision::F64, |method| method.precision),
            parameters: model.parameters(),
            inference: fit.map(|fit| Inference::new(&fit, &config.unknowns)).unwrap_or_default(),
            stages,
            notes: self.notes.clone(),
            verdict: Vec::new(),
            doubts: Vec::new(),
            unreliable: false,
        };
        let verdict = Verdict::new(&summary, config, &problem, approach.method());
        summary.verdict = verdict.lines;
        summary.doubts = verdict.doubts;
        summary.unreliable = verdict.unreliable;
        Ok(Outcome { problem, approach, model, history, summary, views })
    }

    /// With the seconds that the run has taken by then.
    fn train(
        &self,
        settings: &Settings,
        problem: &Problem,
        approach: Approach,
        observer: Observer,
        journal: &mut Journal,
    ) -> Result<(Training, f64)> {
        match approach {
            Approach::Windows(method) => {
                // The inferred values may call for another network than the guesses did.
                let start = self.start.as_ref().filter(|_| load_start(settings, problem, &method).is_ok());
                let mut trainer = Trainer { compute: &self.compute, observer, journal, factored: &mut None, start };
                let trained = trainer.train_and_grow(settings, problem, *method)?;
                let seconds = journal.seconds();
                Ok((Training::of_windows(trained, problem), seconds))
            }
            Approach::Local { auto, .. } => {
                let trained = LocalTrainer::new(problem, auto, observer, journal).train()?;
                journal.keep(|| trained.draft())?;
                observer(Event::StageEnd(&trained.stage));
                Ok((Training::of_local(trained, approach), journal.seconds()))
            }
        }
    }
}
