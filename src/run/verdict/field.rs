//! How far the field is from the reference, and whether that is too far.

use super::Finding::{self, Doubt, Fact};
use super::advice::Adviser;
use crate::reference::UNRELIABLE;
use crate::run::{Check, Score};

pub fn findings(score: &Score, adviser: &Adviser) -> Vec<Finding> {
    let error = score.l2_relative;
    let own = score.reference_error;
    let is_large = |error: f64| error > UNRELIABLE || error.is_nan();
    let other =
        if score.reference == Check::FinerSolve { "a finer solve by local networks" } else { "the leapfrog reference" };
    let mut lines = vec![Fact(match (score.reference, score.l2_bound) {
        _ if score.reference_size == 0.0 => {
            "The true field is zero: give an initial state, a boundary value or a source.".to_owned()
        }
        (Check::Exact, _) => format!("The field is {error:.1e} (relative L2) from the exact solution."),
        (Check::Estimate, _) => {
            "No second solution fits in memory, so this verdict rests on the estimate alone.".to_owned()
        }
        (_, Some(bound)) if !is_large(bound) => format!(
            "The error is below {bound:.1e} (relative L2): the field is closer to {other} than that reference's own error, {own:.1e}."
        ),
        _ => {
            format!("The field is {error:.1e} (relative L2) from {other}, whose own error is about {own:.1e}.")
        }
    })];
    if score.reference == Check::FinerSolve {
        lines.push(Fact(
            "The leapfrog solver could not check it in the time of the solve; `pinnwave fdm` spends longer.".into(),
        ));
    }
    let estimate = adviser.summary.estimated_error;
    lines.extend(estimate.map(|error| Fact(format!("The networks' own estimate of their error is {error:.1e}."))));
    if let Some(distance) = score.exact_disagreement {
        lines.push(Doubt(format!(
            "[reference] exact is {distance:.1e} from a numerical solution, so it may not solve this problem. Check it."
        )));
    }
    lines.extend(score.unresolved.iter().map(|reason| Doubt(format!("{reason} So the field is unchecked."))));
    let is_leapfrog = score.reference == Check::Leapfrog;
    if is_leapfrog && is_large(score.l2_bound.unwrap_or(own)) {
        lines.push(Doubt(format!(
            "The reference is too coarse to judge by: do not rely on the field. {}",
            adviser.on_reference()
        )));
    }
    if score.field_size < 0.1 * score.reference_size {
        lines.push(Doubt(format!(
            "The field is nearly zero: its size is {:.1e}, and the reference's is {:.1e}.",
            score.field_size, score.reference_size
        )));
    }
    let is_far = is_large(error) && score.l2_bound.is_none() && score.exact_disagreement.is_none();
    // Two solves by one method can share a fault that they both know of, such as a spectrum that never ends.
    let is_own_check = matches!(score.reference, Check::FinerSolve | Check::Estimate);
    if is_far || is_own_check && is_large(estimate.unwrap_or(own).max(score.l2_bound.unwrap_or(0.0))) {
        lines.push(Doubt(format!("This error is large: do not rely on the field. {}", adviser.on_field())));
    }
    lines
}
