//! The first terms of the field's series in time, which the equation gives from the initial state and the source.

use super::SURVEY;
use crate::basis::local::Onset;
use crate::formula::{Formula, Function, LEAN, TIME};
use crate::norms::{peak, rms};
use crate::plan::local::Comb;
use crate::problem::{Place, Problem};

/// Up to the fifth derivative in time, which takes the fourth in space. Each term more makes a formula several times longer.
const TERMS: usize = 6;
/// The series is taken to serve from this many times the frequency of the field's fine detail.
const REACH: f64 = 2.0;
/// βP is at least this, so that nothing of the onset wraps round the period.
const LEAST_DECAY: f64 = 30.0;
/// On the axis the terms are 0/0, so they are read this many radians of the wave away from it.
const OFF_AXIS: f64 = 1e-3;
/// A term's bound is this many times the most that a survey finds.
const SAFETY: f64 = 3.0;

pub fn onset(problem: &Problem, comb: &Comb) -> Onset {
    let rate = problem.spectrum.main.max(LEAST_DECAY / comb.period);
    let derivatives = derivatives(problem);
    let points =
        [problem.view_points(SURVEY), problem.landmarks(&(&derivatives[0] + &derivatives[1]), Place::Start)].concat();
    let radius =
        (Formula::variable(0) * Formula::variable(0) + (OFF_AXIS / problem.spectrum.top).powi(2)).call(Function::Sqrt);
    let mut onset = Onset { rate, terms: Vec::new() };
    let mut largest: f64 = 0.0;
    for order in 0..TERMS {
        // The derivative of u·e^(βt), by Leibniz's rule.
        let binomial =
            |below: usize| (0..below).map(|index| (order - index) as f64 / (index + 1) as f64).product::<f64>();
        let share = |below: usize| binomial(below) * rate.powi((order - below) as i32) * &derivatives[below];
        let term: Formula = (0..=order).map(share).sum();
        let term = if problem.has_axis() { term.substitute(0, &radius) } else { term };
        let values: Vec<f64> = term.values(&points).into_iter().filter(|value| value.is_finite()).collect();
        // The terms of rough data grow, and would do harm.
        let size = rms(&values) / (REACH * problem.spectrum.top + rate).powi(order as i32);
        if size > largest && largest > 0.0 {
            break;
        }
        largest = largest.max(size);
        onset.terms.push((term, SAFETY * peak(&values)));
    }
    onset.terms.truncate(if largest > 0.0 { TERMS } else { 0 });
    onset
}

/// ∂ᵐu/∂tᵐ just after the start.
fn derivatives(problem: &Problem) -> Vec<Formula> {
    let sources = &problem.sources;
    let equation = problem.equation();
    let forcing = sources.volume.derivatives(TIME, TERMS - 3);
    let mut derivatives = vec![sources.initial_value.clone(), sources.initial_velocity.clone()];
    for (order, forcing) in forcing.iter().enumerate() {
        // u_tt is the source less the rest of the equation, which takes only u and u_t.
        let known = &derivatives[order] + Formula::variable(TIME) * &derivatives[order + 1];
        let rest = equation.operators[0].0.apply(&known);
        derivatives.push((forcing.one_sided(TIME, LEAN) - rest).substitute(TIME, 0.0));
    }
    derivatives
}
