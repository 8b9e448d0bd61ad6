//! How far the field is from the reference, and what to change if that is far.

use super::Finding::{self, Doubt, Fact};
use super::LARGE;
use crate::method::Method;
use crate::optimize::Stop;
use crate::run::Summary;

pub fn findings(summary: &Summary, method: &Method) -> Vec<Finding> {
    let score = &summary.score;
    let (error, own) = (score.l2_relative, score.reference_error);
    let mut lines = vec![Fact(match score.l2_bound {
        _ if score.reference_size == 0.0 => {
            "The true field is zero: give an initial state, a boundary value or a source.".to_owned()
        }
        _ if score.reference == "exact" => format!("The field is {error:.1e} (relative L2) from the exact solution."),
        Some(bound) => format!(
            "The error is below {bound:.1e} (relative L2): the field is closer to the leapfrog reference than that reference's own error, {own:.1e}."
        ),
        None => format!(
            "The field is {error:.1e} (relative L2) from the leapfrog reference, whose own error is about {own:.1e}."
        ),
    })];
    if let Some(distance) = score.exact_disagreement {
        lines.push(Doubt(format!("Warning: [reference] exact is {distance:.1e} from the leapfrog solution, so it may not solve this problem. Check it.")));
    }
    if own > LARGE {
        lines.push(Doubt("The reference is too coarse to judge by. Give it a finer grid with [reference] cells, or smooth the jumps in the data.".into()));
    }
    if score.field_size < 0.1 * score.reference_size {
        lines.push(Doubt(format!(
            "The field is nearly zero: its size is {:.1e}, and the reference's is {:.1e}.",
            score.field_size, score.reference_size
        )));
    }
    if error > LARGE && score.l2_bound.is_none() && score.exact_disagreement.is_none() {
        lines.push(Doubt(format!("This error is large: do not rely on the field. {}", remedy(summary, method))));
    }
    lines
}

fn remedy(summary: &Summary, method: &Method) -> &'static str {
    let last = summary.stages.last();
    let overfitted =
        method.loss.scaled && last.is_some_and(|stage| summary.fresh_residual.powi(2) > 100.0 * stage.loss);
    if !method.constraints.initial_velocity {
        "Remove `initial_velocity = false`; without that condition a small loss says little."
    } else if method.growth.is_some() && last.is_some_and(|stage| stage.stop == Stop::Budget) {
        "Raise [auto] effort, shrink the domain, or smooth the jumps in the data."
    } else if method.growth.is_some() {
        "Smooth any jumps in the data, use soft constraints, or remove the [sampling] and [auto] settings."
    } else if overfitted {
        "The residual is far larger between the training points than on them: use more points, or set [sampling] redraw."
    } else {
        "Train for more steps, add a gauss_newton stage, or remove [network] and [[stage]] to let pinnwave choose."
    }
}
