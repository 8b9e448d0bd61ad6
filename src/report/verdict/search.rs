//! What the measurements say of the unknowns, and of the problem.

use super::Finding::{self, Doubt, Fact};
use super::LARGE;
use crate::config::{Constant, Unknowns};
use crate::problem::{rounded, short};
use crate::run::{DataScore, Inference, Summary};

pub fn findings(summary: &Summary, unknowns: &Unknowns) -> Vec<Finding> {
    let inference = &summary.inference;
    let mut lines: Vec<Finding> = unknowns.constants.iter().map(|constant| of_constant(constant, inference)).collect();
    for (key, _) in &unknowns.maps {
        lines.push(Fact(format!("The inferred {key} is in inferred.{key}.npy, and pictured beside it.")));
    }
    if inference.ran_out_of_steps {
        lines.push(Doubt(
            "The search ran out of steps while still moving: run it again with these values as the guesses.".into(),
        ));
    }
    lines.extend(summary.score.data.iter().flat_map(|data| of_data(data, unknowns)));
    lines
}

fn of_constant(constant: &Constant, inference: &Inference) -> Finding {
    let (Constant { name, unit, .. }, value) = (constant, inference.inferred[&constant.name]);
    let amount = |number: String| format!("{number} {unit}").trim_end().to_owned();
    let rough = amount(short(constant.in_unit(value)));
    let Some(error) = inference.standard_errors[name] else {
        return Doubt(format!(
            "The measurements cannot determine {name}: it has no effect on them that is its own. The fit left it at {rough}; fix it, or measure elsewhere."
        ));
    };
    if constant.bounds.contains(&value) {
        return Doubt(format!(
            "{name} = {rough} is at its bound, and the best fit lies beyond; widen the bounds if that can be."
        ));
    }
    if constant.scale(value).is_some_and(|scale| error > 0.5 * scale) {
        return Doubt(format!(
            "The measurements cannot determine {name}: its standard error is {}, beside a value of {rough}.",
            amount(short(constant.in_unit(error)))
        ));
    }
    // Two digits of the error, and the value to the same place.
    let [value, error] = [value, error].map(|number| constant.in_unit(number));
    let places = (value.abs().log10().floor() - error.log10().floor() + 1.0).clamp(1.0, 12.0) as usize;
    Fact(format!("{name} = {} ± {} (one standard error).", rounded(value, places), amount(rounded(error, 1))))
}

fn of_data(data: &DataScore, unknowns: &Unknowns) -> Vec<Finding> {
    let DataScore { fitted, held_out, fitted_misfit, .. } = data;
    let mut lines = vec![Fact(match data.held_out_misfit.zip(data.leapfrog_misfit) {
        Some((misfit, leapfrog)) => format!(
            "The misfit is {misfit:.1e} (relative L2) on {held_out} held-out measurements, where the leapfrog solution's is {leapfrog:.1e}, and {fitted_misfit:.1e} on the {fitted} fitted ones."
        ),
        None => format!(
            "The misfit is {fitted_misfit:.1e} (relative L2) on {fitted} fitted measurements; none is held out."
        ),
    })];
    let worst = data.held_out_misfit.unwrap_or(0.0).max(*fitted_misfit);
    if data.leaves_noise.map_or(worst > 0.3, |is_noise| !is_noise && *fitted_misfit > LARGE) {
        let remedy = if unknowns.is_empty() {
            "Check its values and units, and declare what you do not know as unknown."
        } else {
            "Do not rely on the inferred values. Check what is taken as known, or give other guesses or bounds."
        };
        lines.push(Doubt(format!("The problem does not explain the measurements: more than noise is left. {remedy}")));
    } else if data.leaves_noise == Some(true) {
        lines.push(Fact("What is left of the measurements looks like noise.".into()));
    }
    lines
}
