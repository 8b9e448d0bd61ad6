//! How far the field is from the reference, and whether that is too far.

use super::Finding::{self, Doubt, Fact};
use super::advice::Adviser;
use crate::reference::UNRELIABLE;
use crate::run::Score;

pub fn findings(score: &Score, adviser: &Adviser) -> Vec<Finding> {
    let error = score.l2_relative;
    let own = score.reference_error;
    let is_large = |error: f64| error > UNRELIABLE || error.is_nan();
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
        lines.push(Doubt(format!("[reference] exact is {distance:.1e} from the leapfrog solution, so it may not solve this problem. Check it.")));
    }
    lines.extend(score.unresolved.iter().map(|reason| Doubt(format!("{reason} So the field is unchecked."))));
    if is_large(score.l2_bound.unwrap_or(own)) {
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
    if is_large(error) && score.l2_bound.is_none() && score.exact_disagreement.is_none() {
        lines.push(Doubt(format!("This error is large: do not rely on the field. {}", adviser.on_field())));
    }
    lines
}
