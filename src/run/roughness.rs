//! Where a problem's data jump, kink or disagree. A smooth network converges slowly on the field that they make.

use super::NOTABLE;
use crate::formula::{Formula, LEAN, Point, Scan, TIME};
use crate::norms::peak;
use crate::problem::{Condition, Place, Problem, Term};

/// Lines along each axis on which edges are looked for.
const LINES: usize = 16;
/// How far to either side of an edge a formula is read: well beyond `LEAN`, and too near for a smooth change to show.
const BESIDE: f64 = 1e-9;
/// A jump below this share of a formula's peak cannot be the cause of a large error.
const SLIGHT: f64 = 1e-2;

/// The names, as the user knows them, of the data that have a jump or a kink.
pub fn rough_data(problem: &Problem) -> Vec<String> {
    let name = |condition: &Condition| match condition.term {
        Term::Pde => "the source".to_owned(),
        Term::Initial => "the initial u".to_owned(),
        Term::InitialVelocity => "the initial u_t".to_owned(),
        term => format!("the value on {}", problem.term_name(term)),
    };
    let is_rough = |condition: &&Condition| {
        let axes = match condition.term {
            Term::Boundary(_) => vec![TIME],
            _ => problem.free_axes(condition.place),
        };
        let breaks_along = |&axis: &usize| {
            let with_slope = condition.target.derivatives(axis, 1);
            with_slope.iter().any(|formula| jumps(problem, formula, condition.place, axis))
        };
        problem.rims.contains(&condition.place) || axes.iter().any(breaks_along)
    };
    let mut names: Vec<String> = problem.conditions().iter().filter(is_rough).map(name).collect();
    names.dedup();
    names
}

/// Whether `formula` jumps where one of its comparisons turns. One that only ends a smooth pulse does not count.
fn jumps(problem: &Problem, formula: &Formula, place: Place, axis: usize) -> bool {
    let moved = |mut point: Point, to: f64| {
        point[axis] = to;
        point
    };
    let starts: Vec<Point> = problem.survey(place, LINES).into_iter().map(|point| moved(point, 0.0)).collect();
    let length = problem.extent[axis];
    let crossings =
        formula.gates(&[axis]).into_iter().flat_map(|gate| gate.crossings(&starts, axis, length, Scan::Thorough));
    let edges: Vec<Point> =
        crossings.map(|(_, edge)| edge).filter(|edge| (BESIDE..length - BESIDE).contains(&edge[axis])).collect();
    let [before, after] = [-BESIDE, BESIDE].map(|offset| {
        let points: Vec<Point> = edges.iter().map(|&edge| moved(edge, edge[axis] + offset)).collect();
        formula.values(&points)
    });
    let size = peak(&formula.values(&problem.survey(place, 4096)));
    before.iter().zip(after).any(|(before, after)| (after - before).abs() > SLIGHT * size)
}

/// Faces whose condition the initial state does not meet, in value or in rate of change.
pub fn corner_disagreements(problem: &Problem) -> Vec<String> {
    if problem.frame.is_steady {
        return Vec::new();
    }
    let start = &problem.sources.initial_value + Formula::variable(TIME) * &problem.sources.initial_velocity;
    let mut lines = Vec::new();
    for condition in problem.conditions().iter().filter(|condition| matches!(condition.term, Term::Boundary(_))) {
        let points: Vec<_> =
            problem.survey(condition.place, 256).into_iter().map(|[x, y, z, _]| [x, y, z, 0.0]).collect();
        let residual = condition.residual(&start).one_sided(TIME, LEAN);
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
