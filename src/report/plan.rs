//! The problem as understood and the plan for it, for `pinnwave check`.

use std::f64::consts::TAU;
use std::fmt;

use serde::Serialize;

use crate::collocation::{Front, Transform};
use crate::config::points::Axis;
use crate::error::Result;
use crate::formula::{Formula, LEAN, TIME};
use crate::method::Method;
use crate::norms::peak;
use crate::problem::{Boundary, Place, Problem, Term, short};
use crate::run::Experiment;

/// Fronts weaker than this share of the field, or in a higher derivative than the second, are not worth a line.
const NOTABLE: f64 = 1e-6;

#[derive(Serialize)]
pub struct Plan {
    problem: Vec<String>,
    /// Along each space axis, at the main frequency.
    wavelengths: Vec<f64>,
    periods: f64,
    main_frequency: f64,
    disagreements: Vec<String>,
    plan: Vec<String>,
    method: Method,
}

impl Plan {
    pub fn new(experiment: &Experiment) -> Result<Self> {
        let Experiment { problem, method, .. } = experiment;
        let transform = Transform::new(problem, method)?;
        let notable = transform.fronts.iter().filter(|front| front.primary && front.order <= 2 && front.size > NOTABLE);
        let mut disagreements: Vec<String> = notable.map(|front| describe_front(problem, front)).collect();
        disagreements.dedup();
        Ok(Self {
            problem: describe_problem(problem),
            wavelengths: (0..problem.dimensions).map(|axis| problem.cycles(axis)).collect(),
            periods: problem.cycles(TIME),
            main_frequency: problem.spectrum.main / TAU / problem.frame.duration,
            disagreements: [corner_disagreements(problem), disagreements].concat(),
            plan: describe_method(experiment, &transform),
            method: method.clone(),
        })
    }
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let wavelengths: Vec<String> = self.wavelengths.iter().map(|count| format!("{count:.1}")).collect();
        let size = format!(
            "{} wavelengths and {:.1} periods, at a main frequency of {}",
            wavelengths.join(" × "),
            self.periods,
            short(self.main_frequency)
        );
        let none = ["none".to_owned()];
        let disagreements = if self.disagreements.is_empty() { &none[..] } else { &self.disagreements };
        for (title, lines) in [
            ("Problem (in SI)", &self.problem[..]),
            ("Size", &[size]),
            ("Disagreements and kinks in the data", disagreements),
            ("Plan", &self.plan),
        ] {
            writeln!(f, "{title}")?;
            lines.iter().try_for_each(|line| writeln!(f, "  {line}"))?;
        }
        Ok(())
    }
}

fn describe_problem(problem: &Problem) -> Vec<String> {
    let frame = &problem.frame;
    let range = |formula: &Formula, place: Place, unit: f64| {
        let values = formula.values(&problem.survey(place, 4096));
        let [low, high] =
            [f64::min, f64::max].map(|pick| short(unit * values.iter().copied().reduce(pick).unwrap_or(0.0)));
        if low == high { low } else { format!("{low} to {high}") }
    };
    let interval = |Axis { name, low, high, .. }: &Axis| format!("{name} from {} to {}", short(*low), short(*high));
    let mut lines = vec![
        frame.axes.iter().map(interval).collect::<Vec<_>>().join(", "),
        format!(
            "speed {}, density {}, damping {}",
            range(&problem.speed, Place::Start, frame.length / frame.duration),
            range(&problem.density, Place::Start, 1.0),
            range(&problem.damping, Place::Start, frame.duration.recip())
        ),
    ];
    let conditions = problem.conditions();
    let target = |term: Term| {
        conditions.iter().find(|c| c.term == term).map_or(String::new(), |c| range(&c.target, c.place, c.unit))
    };
    lines.push(format!(
        "initial u {}, initial u_t {}, source {}",
        target(Term::Initial),
        target(Term::InitialVelocity),
        target(Term::Pde)
    ));
    for (place, boundary) in problem.boundaries() {
        let (term, padded) = (Term::Boundary(place), |face: usize| {
            (frame.view(face / 2)[face % 2] - problem.faces[face].position).abs() * frame.length
        });
        let condition = match (boundary.robin(), boundary, place) {
            (Some((_, 0.0, _)), ..) => format!("u = {}", target(term)),
            (Some((0.0, ..)), ..) => format!("du/dn = {}", target(term)),
            (Some((a, ..)), ..) => format!("{} u + du/dn = {}", short(a / frame.length), target(term)),
            (_, Boundary::Absorbing, Place::Face(face)) if padded(face) > 0.0 => {
                format!("absorbing, behind {} of padding", short(padded(face)))
            }
            (_, Boundary::Absorbing, _) => "absorbing".into(),
            _ => "periodic".into(),
        };
        lines.push(format!("{}: {condition}", problem.term_name(term)));
    }
    lines.extend(
        problem.interfaces.iter().map(|surface| {
            format!("an interface through {}", frame.describe(&surface.points[surface.points.len() / 2]))
        }),
    );
    lines
}

/// Faces whose condition the initial state does not meet, in value or in rate of change.
fn corner_disagreements(problem: &Problem) -> Vec<String> {
    let start = &problem.initial_value + Formula::variable(TIME) * &problem.initial_velocity;
    let mut lines = Vec::new();
    for condition in problem.conditions().iter().filter(|condition| matches!(condition.term, Term::Boundary(_))) {
        let points: Vec<_> =
            problem.survey(condition.place, 256).into_iter().map(|[x, y, z, _]| [x, y, z, 0.0]).collect();
        let residual = condition.residual(&start).leaning(TIME, LEAN);
        let gaps = [
            (peak(&residual.values(&points)), "u"),
            (peak(&residual.derivative(TIME).values(&points)) / problem.spectrum.main, "u_t"),
        ];
        // The rate of an absorbing condition holds u_tt, which the initial state does not give.
        let known = if condition.operators[0].0.first[TIME].is_zero() { 2 } else { 1 };
        if let Some((_, name)) = gaps[..known].iter().find(|(gap, _)| *gap > NOTABLE * condition.natural_size) {
            lines.push(format!(
                "the initial {name} disagrees with {} at their corner",
                problem.term_name(condition.term)
            ));
        }
    }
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

fn describe_method(experiment: &Experiment, transform: &Transform) -> Vec<String> {
    let Experiment { problem, method, notes, .. } = experiment;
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
    let (study, unknowns) = (&experiment.study, &experiment.config.unknowns);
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
    if !transform.fronts.is_empty() {
        lines.push(format!("{} front(s) carry the kinks, reflections included", transform.fronts.len()));
    }
    lines.extend(method.stages.iter().map(|stage| {
        format!(
            "{}: up to {} step(s), {:.0} MB",
            stage.optimizer(),
            stage.steps(),
            (method.memory(problem, stage) / 1e6).ceil()
        )
    }));
    lines.extend(method.growth.map(|growth| {
        format!(
            "then grow until the residual on fresh points is below {:e}, stalls, or {:.1e} operations are spent",
            growth.tolerance, growth.budget
        )
    }));
    [lines, notes.clone()].concat()
}
