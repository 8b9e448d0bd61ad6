//! Whether a grid resolves the narrow parts of a problem.

use std::array::from_fn;

use super::Solution;
use crate::formula::{Detail, Formula, Point};
use crate::problem::{Medium, Narrow, Place, Problem, Role};

/// A pulse of the field takes this many cells or steps. With fewer, two grids can both miss it.
const FEWEST_ACROSS: f64 = 4.0;

/// The narrow part that asks most of the grid, and how many times finer it would have to be.
pub fn worst<'a>(problem: &'a Problem, grid: &Solution) -> Option<(f64, &'a Narrow)> {
    problem.narrows.iter().map(|narrow| (shortfall(problem, narrow, grid), narrow)).max_by(|a, b| a.0.total_cmp(&b.0))
}

/// A sentence on that part, if the grid is too coarse for it.
pub fn unresolved(problem: &Problem, grid: &Solution) -> Option<String> {
    let (shortfall, narrow) = worst(problem, grid).filter(|(shortfall, _)| *shortfall > 1.0)?;
    let name = problem.describe_narrow(narrow);
    Some(format!("The leapfrog grid cannot resolve {name}: it would have to be {} times as fine.", shortfall.ceil()))
}

/// Averages serve for what follows an axis.
fn shortfall(problem: &Problem, Narrow { role, detail, .. }: &Narrow, grid: &Solution) -> f64 {
    let across = match role {
        Role::Shape => FEWEST_ACROSS,
        _ if detail.is_oblique => 1.0,
        _ => return 0.0,
    };
    let axes = problem.axes().into_iter();
    axes.map(|axis| across * grid.spacings[axis] / detail.widths[axis]).fold(0.0, f64::max)
}

/// The problem with each of these parts of its medium moved one cell towards the middle.
pub fn displaced(problem: &Problem, thin: &[Detail], spacings: &Point) -> Problem {
    let sides = problem.sides(Place::Start);
    let mut origins: [Formula; 3] = from_fn(Formula::variable);
    for detail in thin {
        let axis = detail.narrowest_axis();
        let x = Formula::variable(axis);
        let step = spacings[axis].copysign(sides[axis].at(0.5) - detail.centre[axis]);
        // What would come from beyond a face comes from further in.
        let face = if step > 0.0 { sides[axis].0 } else { sides[axis].1 };
        let origin = ((&x - step - face) * step).select(&x - step, &x + 2.0 * step);
        let within = |inner: Formula, other: usize| {
            let offset = Formula::variable(other) - detail.centre[other];
            let reach = 3.0 * detail.widths[other] + 2.0 * spacings[other];
            (reach * reach - &offset * &offset).select(inner, &origins[axis])
        };
        origins[axis] = detail.narrow_axes().fold(origin, within);
    }
    let mut problem = problem.clone();
    let levels = problem.interfaces.iter_mut().map(|surface| &mut surface.level);
    let Medium { speed, density, damping, power_law, .. } = &mut problem.medium;
    let law = power_law.iter_mut().flat_map(|law| [&mut law.loss, &mut law.frequency, &mut law.power]);
    for formula in levels.chain([speed, density, damping]).chain(law) {
        *formula = formula.at(&origins);
    }
    problem
}
