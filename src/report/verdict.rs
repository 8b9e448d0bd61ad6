//! What a run's figures mean, and what to change if they are poor.

use crate::config::{Constant, Unknowns};
use crate::method::Method;
use crate::optimize::Stop;
use crate::problem::{rounded, short};
use crate::run::{DataScore, Summary};

/// A relative error above this is called large.
const LARGE: f64 = 2e-2;

/// `settled` is whether any search for `unknowns` came to rest.
pub fn verdict(summary: &Summary, method: &Method, unknowns: &Unknowns, settled: bool) -> Vec<String> {
    let mut lines: Vec<String> = unknowns.constants.iter().map(|constant| of_constant(constant, summary)).collect();
    lines.extend(
        unknowns
            .maps
            .iter()
            .map(|(key, _)| format!("The inferred {key} is in inferred.{key}.npy, and pictured beside it.")),
    );
    if !settled {
        lines.push(
            "The search ran out of steps while still moving: run it again with these values as the guesses.".into(),
        );
    }
    lines.extend(summary.score.data.iter().flat_map(|data| of_data(data, unknowns)));
    [lines, of_field(summary, method)].concat()
}

fn of_constant(constant: &Constant, summary: &Summary) -> String {
    let (Constant { name, unit, .. }, value) = (constant, summary.inferred[&constant.name]);
    let amount = |number: String| format!("{number} {unit}").trim_end().to_owned();
    let rough = amount(short(constant.in_unit(value)));
    let Some(error) = summary.standard_errors[name] else {
        return format!(
            "The measurements cannot determine {name}: it has no effect on them that is its own. The fit left it at {rough}; fix it, or measure elsewhere."
        );
    };
    if constant.bounds.contains(&value) {
        return format!(
            "{name} = {rough} is at its bound, and the best fit lies beyond; widen the bounds if that can be."
        );
    }
    if constant.scale(value).is_some_and(|scale| error > 0.5 * scale) {
        return format!(
            "The measurements cannot determine {name}: its standard error is {}, beside a value of {rough}.",
            amount(short(constant.in_unit(error)))
        );
    }
    // Two digits of the error, and the value to the same place.
    let [value, error] = [value, error].map(|number| constant.in_unit(number));
    let places = (value.abs().log10().floor() - error.log10().floor() + 1.0).clamp(1.0, 12.0) as usize;
    format!("{name} = {} ± {} (one standard error).", rounded(value, places), amount(rounded(error, 1)))
}

fn of_data(data: &DataScore, unknowns: &Unknowns) -> Vec<String> {
    let DataScore { fitted, held_out, fitted_misfit, .. } = data;
    let mut lines = vec![match data.held_out_misfit.zip(data.leapfrog_misfit) {
        Some((misfit, leapfrog)) => format!(
            "The misfit is {misfit:.1e} (relative L2) on {held_out} held-out measurements, where the leapfrog solution's is {leapfrog:.1e}, and {fitted_misfit:.1e} on the {fitted} fitted ones."
        ),
        None => format!(
            "The misfit is {fitted_misfit:.1e} (relative L2) on {fitted} fitted measurements; none is held out."
        ),
    }];
    let worst = data.held_out_misfit.unwrap_or(0.0).max(*fitted_misfit);
    if data.leaves_noise.map_or(worst > 0.3, |is_noise| !is_noise && *fitted_misfit > LARGE) {
        let remedy = if unknowns.is_empty() {
            "Check its values and units, and declare what you do not know as unknown."
        } else {
            "Do not rely on the inferred values. Check what is taken as known, or give other guesses or bounds."
        };
        lines.push(format!("The problem does not explain the measurements: more than noise is left. {remedy}"));
    } else if data.leaves_noise == Some(true) {
        lines.push("What is left of the measurements looks like noise.".into());
    }
    lines
}

fn of_field(summary: &Summary, method: &Method) -> Vec<String> {
    let score = &summary.score;
    let (error, own) = (score.l2_relative, score.reference_error);
    let mut lines = vec![match score.l2_bound {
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
    }];
    if let Some(distance) = score.exact_disagreement {
        lines.push(format!("Warning: [reference] exact is {distance:.1e} from the leapfrog solution, so it may not solve this problem. Check it."));
    }
    if own > LARGE {
        lines.push("The reference is too coarse to judge by. Give it a finer grid with [reference] cells, or smooth the jumps in the data.".into());
    }
    if score.field_size < 0.1 * score.reference_size {
        lines.push(format!(
            "The field is nearly zero: its size is {:.1e}, and the reference's is {:.1e}.",
            score.field_size, score.reference_size
        ));
    }
    if error > LARGE && score.l2_bound.is_none() && score.exact_disagreement.is_none() {
        lines.push(format!("This error is large: do not rely on the field. {}", remedy(summary, method)));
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
