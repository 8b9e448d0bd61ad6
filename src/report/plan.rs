//! The problem as understood and the plan for it, for `pinnwave check`.

use std::f64::consts::TAU;
use std::fmt;

use serde::Serialize;

use super::problem::describe_problem;
use crate::formula::TIME;
use crate::plan::{Approach, Cost, Method};
use crate::problem::fronts::Front;
use crate::problem::{Problem, short, time_and_memory};
use crate::run::NOTABLE;
use crate::run::roughness::corner_disagreements;
use crate::run::{Experiment, Statement};

/// What the process holds besides a solver: its code, its threads, and the points at which it scores and draws.
const PROGRAM_BYTES: f64 = 5e7;

#[derive(Serialize)]
pub struct Plan {
    problem: Vec<String>,
    /// Along each space axis, at the main frequency.
    wavelengths: Vec<f64>,
    /// `None` if the field is steady.
    periods: Option<f64>,
    main_frequency: f64,
    disagreements: Vec<String>,
    plan: Vec<String>,
    /// `None` if the problem is refused.
    method: Option<Approach>,
    estimates: Vec<Estimate>,
    pub refusals: Vec<String>,
}

/// What one solver would take on this machine.
#[derive(Serialize)]
struct Estimate {
    of: &'static str,
    seconds: f64,
    bytes: f64,
}

impl Estimate {
    fn new(of: &'static str, cost: Cost) -> Self {
        Self { of, seconds: cost.seconds(), bytes: PROGRAM_BYTES + cost.bytes }
    }
}

impl Plan {
    /// All that can be said without a network.
    pub fn new(statement: &Statement) -> Self {
        let problem = statement.problem.stated();
        Self {
            problem: [describe_problem(problem), describe_study(statement)].concat(),
            wavelengths: (0..problem.dimensions).map(|axis| problem.cycles(axis)).collect(),
            periods: (!problem.frame.is_steady).then(|| problem.cycles(TIME)),
            main_frequency: problem.spectrum.main / TAU / problem.frame.duration,
            disagreements: corner_disagreements(problem),
            plan: Vec::new(),
            method: None,
            estimates: Vec::new(),
            refusals: Vec::new(),
        }
    }

    pub fn add_reference(&mut self, cost: Option<crate::reference::Cost>) {
        let Some(cost) = cost else {
            return self.plan.push("too large for the leapfrog solver, so local networks check the result".to_owned());
        };
        let names = ["leapfrog solver, at least", "leapfrog solver, to its usual budget"];
        let estimate = |index: usize| Estimate {
            of: names[index],
            seconds: cost.seconds[index],
            bytes: PROGRAM_BYTES + cost.bytes[index],
        };
        self.estimates.extend((0..if cost.seconds[1] > cost.seconds[0] { 2 } else { 1 }).map(estimate));
    }

    pub fn add_network(&mut self, experiment: &Experiment) {
        let Experiment { problem, approach, fronts, compute, notes, .. } = experiment;
        // A jump in a derivative above the second is not worth a line.
        let notable = fronts.iter().filter(|front| front.primary && front.order <= 2 && front.size > NOTABLE);
        self.disagreements.extend(notable.map(|front| describe_front(problem, front)));
        self.disagreements.dedup();
        let lines = match approach {
            Approach::Windows(method) => describe_method(experiment, method),
            Approach::Local { auto, .. } => describe_local(problem, auto.tolerance),
        };
        self.plan = [&lines[..], &self.plan, notes].concat();
        self.method = Some(approach.clone());
        let first = approach.first_cost(problem, compute.is_gpu());
        let greatest = approach.greatest_cost(problem, compute.is_gpu());
        self.estimates.extend(match approach.method() {
            Some(Method { growth: None, .. }) => vec![Estimate::new("network", first)],
            _ => vec![Estimate::new("network, first round", first), Estimate::new("network, at full growth", greatest)],
        });
    }
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let wavelengths: Vec<String> = self.wavelengths.iter().map(|count| format!("{count:.1}")).collect();
        let wavelengths = wavelengths.join(" × ");
        let frequency = short(self.main_frequency);
        let size = match self.periods {
            Some(periods) => {
                format!("{wavelengths} wavelengths and {periods:.1} periods, at a main frequency of {frequency}")
            }
            None => format!("{wavelengths} wavelengths"),
        };
        // Without a method no kinks were looked for.
        let is_smooth = self.disagreements.is_empty() && self.method.is_some();
        let none = ["none".to_owned()];
        let disagreements = if is_smooth { &none[..] } else { &self.disagreements };
        let estimate =
            |Estimate { of, seconds, bytes }: &Estimate| format!("{of}: {}", time_and_memory(*seconds, *bytes));
        let estimates: Vec<String> = self.estimates.iter().map(estimate).collect();
        let sections = [
            ("Problem (in SI)", &self.problem[..]),
            ("Size", &[size]),
            ("Disagreements and kinks in the data", disagreements),
            ("Plan", if self.method.is_some() { &self.plan } else { &[] }),
            ("Rough cost on this CPU", &estimates),
        ];
        for (title, lines) in sections.iter().filter(|(_, lines)| !lines.is_empty()) {
            writeln!(f, "{title}")?;
            lines.iter().try_for_each(|line| writeln!(f, "  {line}"))?;
        }
        Ok(())
    }
}

fn describe_study(statement: &Statement) -> Vec<String> {
    let study = &statement.study;
    let unknowns = &statement.config.unknowns;
    let mut lines = Vec::new();
    if !study.fitted.values.is_empty() {
        lines.push(format!(
            "{} measurements fitted, and {} held out",
            study.fitted.values.len(),
            study.held_out.values.len()
        ));
    }
    lines.extend(
        unknowns
            .constants
            .iter()
            .map(|constant| format!("infer {}, from a guess of {}", constant.name, short(constant.guess))),
    );
    lines.extend(study.maps.iter().map(|map| format!("infer {} on {} nodes", map.key, map.nodes.len())));
    lines
}

fn describe_front(problem: &Problem, front: &Front) -> String {
    format!(
        "a {} sets out from {}",
        ["step", "kink", "jump in curvature"][front.order],
        problem.frame.describe(&front.origin)
    )
}

pub fn describe_network(method: &Method) -> String {
    let network = &method.network;
    let features = network.features.iter().map(|features| format!("{} {} features", features.count, features.kind));
    let hidden = (!network.hidden.is_empty()).then(|| format!("{} layers {:?}", network.activation, network.hidden));
    let windows =
        if network.windows > 1 { format!(" in each of {} windows of time", network.windows) } else { String::new() };
    features.chain(hidden).collect::<Vec<_>>().join(", then ") + &windows
}

fn describe_local(problem: &Problem, tolerance: f64) -> Vec<String> {
    let frequencies =
        if problem.frame.is_steady { "" } else { ", for each frequency until the spectrum has died away" };
    vec![
        format!("local networks: one for each material in each small box{frequencies}"),
        format!("refine until the estimated error is below {tolerance:e}, stalls, or the effort is spent"),
    ]
}

fn describe_method(experiment: &Experiment, method: &Method) -> Vec<String> {
    let Experiment { config, problem, fronts, compute, .. } = experiment;
    let (constraints, sampling) = (&method.constraints, &method.sampling);
    let mut lines = vec![
        format!(
            "{} initial and {} boundary constraints, transform {}",
            constraints.initial, constraints.boundary, constraints.transform
        ),
        describe_network(method),
        format!(
            "{} interior, {} boundary and {} initial points ({})",
            sampling.interior, sampling.boundary, sampling.initial, sampling.method
        ),
    ];
    if !config.unknowns.is_empty() {
        let search = "first search for the unknowns, with tens to hundreds of solves that the cost below leaves out";
        lines.insert(0, search.to_owned());
    }
    if !fronts.is_empty() {
        lines.push(format!("{} front(s) carry the kinks, reflections included", fronts.len()));
    }
    lines.extend(method.stages.iter().map(|stage| {
        let cost = method.cost(problem, stage, compute.is_gpu());
        format!("{}: up to {} step(s), about {cost}", stage.optimizer(), stage.steps())
    }));
    lines.extend(method.growth.map(|growth| {
        let tolerance = growth.tolerance;
        format!("then grow until the residual on fresh points is below {tolerance:e}, stalls, or the effort is spent")
    }));
    lines
}
