//! The output transform of a run, checked against every condition that is declared hard.

use super::shapes::Shapes;
use super::{Ansatz, inputs};
use crate::config::schema::{Enforcement, Value};
use crate::error::{Error, Result, require};
use crate::formula::{Formula, Function, OUTPUT, TIME};
use crate::norms::peak;
use crate::plan::Method;
use crate::problem::fronts::{self, Front};
use crate::problem::{Boundary, Condition, Place, Problem, Term, short};

const KEY: &str = "constraints.transform";
/// The largest scaled residual that counts as meeting a condition.
const TOLERANCE: f64 = 1e-9;

pub struct Transform<'a> {
    problem: &'a Problem,
    pub fronts: Vec<Front>,
    /// The user's lift and factor, if the transform is a formula.
    typed: Option<(Formula, Formula)>,
    /// The terms that hold exactly, and so stay out of the loss.
    pub exact: Vec<Term>,
    /// The terms that are declared hard, but that the transform leaves to the loss.
    pub left_soft: Vec<Term>,
}

impl<'a> Transform<'a> {
    pub fn new(problem: &'a Problem, method: &Method) -> Result<Self> {
        let constraints = &method.constraints;
        let fronts = if constraints.fronts { fronts::trace(problem) } else { Vec::new() };
        let typed = constraints.formula().map(|text| read_formula(problem, text)).transpose()?;
        let declared = |condition: &Condition| match condition.term {
            Term::Pde | Term::Interface | Term::Data => false,
            Term::Initial => constraints.initial == Enforcement::Hard,
            Term::InitialVelocity => constraints.initial == Enforcement::Hard && constraints.initial_velocity,
            Term::Boundary(_) => constraints.boundary == Enforcement::Hard,
        };
        let conditions: Vec<Condition> = problem.conditions().into_iter().filter(declared).collect();
        let mut transform = Self {
            problem,
            fronts,
            typed,
            exact: conditions.iter().map(|condition| condition.term).collect(),
            left_soft: Vec::new(),
        };
        transform.exact.dedup();

        let optional = |term: Term| match term {
            Term::Boundary(Place::Face(index)) => matches!(problem.faces[index].boundary, Boundary::Absorbing),
            _ => term == Term::InitialVelocity,
        };
        for condition in conditions.iter().filter(|condition| optional(condition.term)) {
            if transform.violation(method, condition).is_some() {
                transform.exact.retain(|term| *term != condition.term);
                transform.left_soft.push(condition.term);
            }
        }
        for condition in conditions.iter().filter(|condition| !optional(condition.term)) {
            if let Some(violation) = transform.violation(method, condition) {
                let (name, term) = (&constraints.transform, problem.term_name(condition.term));
                let remedy = if name == "auto" {
                    "make the data agree where the faces meet"
                } else {
                    "use \"auto\", mend the transform"
                };
                let message = format!(
                    "\"{name}\" does not meet the hard `{term}` condition: {violation}; {remedy}, or make the condition soft"
                );
                return Err(Error::setting(KEY, message));
            }
        }
        Ok(transform)
    }

    /// Where and by how much `condition` fails for an arbitrary network, if it does.
    fn violation(&self, method: &Method, condition: &Condition) -> Option<String> {
        let arbitrary = |inputs: &[Formula]| {
            let phase: Formula =
                inputs.iter().zip(1..).map(|(input, place)| (0.5 + (0.618 * f64::from(place)).fract()) * input).sum();
            (phase + 0.4).call(Function::Sin)
        };
        // Later windows are built the same way, so the first speaks for all; a formula must hold throughout.
        let span = if self.typed.is_some() { [0.0, self.problem.extent[TIME]] } else { method.spans(self.problem)[0] };
        let points = self.problem.positions(
            condition.place,
            span,
            &crate::formula::spread(&self.problem.parameters(condition.place), 1024),
        );
        let residuals = condition.residual(&self.ansatz(method, span).field(arbitrary)).values(&points);
        let (worst, point) =
            residuals.iter().map(|residual| residual.abs()).zip(&points).max_by(|a, b| a.0.total_cmp(&b.0))?;
        let met = worst <= TOLERANCE * condition.natural_size;
        (!met).then(|| {
            format!("it is off by {} at {}", short(worst * condition.unit), self.problem.frame.describe(point))
        })
    }

    /// The ansatz for one window of time. Only the first window has initial conditions.
    pub fn ansatz(&self, method: &Method, span: [f64; 2]) -> Ansatz {
        let (problem, constraints) = (self.problem, &method.constraints);
        let present = self.fronts.iter().filter(|front| front.origin[TIME] < span[1] && front.gone > span[0]);
        let mut ansatz = Ansatz {
            lift: present.map(|front| front.formula.clone()).sum(),
            parts: inputs::parts(problem, method, span),
        };
        if let Some((lift, factor)) = &self.typed {
            ansatz.multiply_parts(factor);
            return Ansatz { lift: lift.clone(), ..ansatz };
        }
        let automatic = constraints.transform == "auto";
        let shapes =
            if automatic { Shapes::Tanh(constraints.steepness * problem.spectrum.main) } else { Shapes::Polynomial };
        if let Some(wall) = problem.wall.as_ref().filter(|_| constraints.boundary == Enforcement::Hard) {
            shapes.fix_wall(&mut ansatz, wall);
        }
        if constraints.initial == Enforcement::Hard && span[0] == 0.0 {
            shapes.fix_start(&mut ansatz, problem, span[1], automatic && self.exact.contains(&Term::InitialVelocity));
        }
        if constraints.boundary == Enforcement::Hard {
            (0..problem.dimensions).for_each(|axis| shapes.fix_axis(&mut ansatz, problem, axis));
            if automatic && constraints.initial == Enforcement::Hard && span[0] == 0.0 {
                Shapes::mend_corners(&mut ansatz, problem);
            }
        }
        ansatz
    }
}

/// The lift and the factor of a formula that is affine in N, in the user's units.
/// The factor is scaled to a peak of 1, so that the network's output stays near 1 in any units.
fn read_formula(problem: &Problem, text: &str) -> Result<(Formula, Formula)> {
    let formula = problem.scope.clone().with("N", Formula::variable(OUTPUT)).formula(KEY, &Value::from(text), None)?;
    let (lift, factor) = (formula.substitute(OUTPUT, 0.0) / problem.frame.amplitude, formula.derivative(OUTPUT));
    let affine = !factor.depends_on(OUTPUT) && !factor.is_zero();
    require(affine, KEY, "must be \"auto\", \"polynomial\" or a formula of the form A + B*N, such as \"t*N\"")?;
    let points = problem.survey(Place::Interior, 1024);
    let size = peak(&factor.values(&points));
    require(
        size > 0.0 && (size + peak(&lift.values(&points))).is_finite(),
        KEY,
        "must be finite, and depend on N, inside the domain",
    )?;
    if let Some(omega) = problem.frame.steady_frequency() {
        let unsteadiness = &lift + lift.derivative(TIME).derivative(TIME) / omega.powi(2);
        let is_steady = !factor.depends_on(TIME) && peak(&unsteadiness.values(&points)) <= TOLERANCE;
        require(is_steady, KEY, "for a steady wave, A in A + B*N must go as cos(ωt − phase), and B must have no `t`")?;
    }
    Ok((lift, factor / size))
}
