//! What the measurements say of the unknowns, and of the problem.

use std::collections::BTreeMap;

use super::Finding::{self, Doubt, Fact};
use crate::config::{Constant, Unknowns};
use crate::inverse::{DataScore, Inference};
use crate::problem::{rounded, short};
use crate::run::Summary;

/// Where the measurements cannot show what is noise, a misfit above this is taken for more than noise.
const UNEXPLAINED: f64 = 0.3;

pub fn findings(summary: &Summary, unknowns: &Unknowns) -> Vec<Finding> {
    let inference = &summary.inference;
    let mut lines: Vec<Finding> = unknowns.constants.iter().map(|constant| of_constant(constant, inference)).collect();
    for (key, _) in &unknowns.maps {
        lines.push(Fact(format!("The inferred {key} is in inferred.{key}.npy, and pictured beside it.")));
    }
    lines.extend(of_scan(inference, unknowns));
    if inference.ran_out_of_steps {
        lines.push(Doubt(
            "The search ran out of steps while still moving: run it again with these values as the guesses.".into(),
        ));
    }
    lines.extend(summary.score.data.iter().flat_map(|data| of_data(data, inference, unknowns)));
    lines
}

fn of_constant(constant: &Constant, inference: &Inference) -> Finding {
    let (Constant { name, unit, .. }, value) = (constant, inference.inferred[&constant.name]);
    let amount = |number: String| format!("{number} {unit}").trim_end().to_owned();
    let rough = quantity(constant, value);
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
    let room = constant.bounds[1] - constant.bounds[0];
    if constant.scale(value).is_some_and(|scale| error > 0.5 * scale.min(room)) {
        return Doubt(format!(
            "The measurements cannot determine {name}: its standard error is {}, beside a value of {rough}.",
            quantity(constant, error)
        ));
    }
    // Two digits of the error, and the value to the same place.
    let [value, error] = [value, error].map(|number| constant.in_unit(number));
    let places = (value.abs().log10().floor() - error.log10().floor() + 1.0).clamp(1.0, 12.0) as usize;
    Fact(format!("{name} = {} ± {} (one standard error).", rounded(value, places), amount(rounded(error, 1))))
}

/// An SI number in the unit of the constant's guess.
fn quantity(constant: &Constant, value: f64) -> String {
    format!("{} {}", short(constant.in_unit(value)), constant.unit).trim_end().to_owned()
}

fn of_scan(inference: &Inference, unknowns: &Unknowns) -> Vec<Finding> {
    let constants = || unknowns.constants.iter();
    let values = |rival: &BTreeMap<String, f64>| {
        let value = |constant: &Constant| format!("{} = {}", constant.name, quantity(constant, rival[&constant.name]));
        constants().map(value).collect::<Vec<_>>().join(", ")
    };
    let range = |constant: &Constant| {
        let [low, high] = inference.scanned[&constant.name].map(|end| quantity(constant, end));
        format!("{} from {low} to {high}", constant.name)
    };
    let narrow = "Narrow the range with `min` and `max`, or raise [auto] effort.";
    let mut lines = Vec::new();
    if !inference.rivals.is_empty() {
        let rivals: Vec<String> = inference.rivals.iter().map(values).collect();
        lines.push(Doubt(format!(
            "Other values fit the measurements about as well: {}. Rule them out with `min` and `max`, or measure with more sensors, a shorter pulse or less noise.",
            rivals.join("; or ")
        )));
    }
    for constant in constants().filter(|constant| inference.cut_short.contains(&constant.name)) {
        let cut = format!("The budget let the search scan only {}", range(constant));
        lines.push(if inference.is_vouched_for {
            Fact(format!("{cut}, which takes in the cycles around the best fit."))
        } else {
            Doubt(format!("{cut}, and a better fit may lie beyond. {narrow}"))
        });
    }
    if lines.is_empty() && !inference.scanned.is_empty() {
        let scanned = constants().filter(|constant| inference.scanned.contains_key(&constant.name));
        let ranges: Vec<String> = scanned.map(range).collect();
        lines.push(Fact(format!("A scan of {} found no other minimum that fits as well.", ranges.join(" and "))));
    }
    if inference.skipped_combinations {
        lines.push(Fact(format!("The budget did not cover every combination of the constants: far from the best fit, they were scanned one at a time. {narrow}")));
    }
    lines
}

fn of_data(data: &DataScore, inference: &Inference, unknowns: &Unknowns) -> Vec<Finding> {
    let DataScore { fitted, held_out, fitted_misfit, .. } = data;
    let mut lines = vec![Fact(match data.held_out_misfit.zip(data.leapfrog_misfit) {
        Some((misfit, leapfrog)) => format!(
            "The misfit is {misfit:.1e} (relative L2) on {held_out} held-out measurements, where the leapfrog solution's is {leapfrog:.1e}, and {fitted_misfit:.1e} on the {fitted} fitted ones."
        ),
        None => format!(
            "The misfit is {fitted_misfit:.1e} (relative L2) on {fitted} fitted measurements; none is held out."
        ),
    })];
    let (misfit, leaves_noise) = inference.left_by_search.unwrap_or((*fitted_misfit, data.leaves_noise));
    // A few constants cannot overfit, and a held-out sensor may hear little but noise.
    let may_overfit = unknowns.constants.is_empty() || !unknowns.maps.is_empty();
    let worst = data.held_out_misfit.filter(|_| may_overfit).unwrap_or(0.0).max(misfit);
    if !leaves_noise.unwrap_or(worst <= UNEXPLAINED) {
        let remedy = if unknowns.is_empty() {
            "Check its values and units, and declare what you do not know as unknown."
        } else {
            "Do not rely on the inferred values. Check what is taken as known, or give other guesses or bounds."
        };
        lines.push(Doubt(format!("The problem does not explain the measurements: more than noise is left. {remedy}")));
    } else if leaves_noise == Some(true) {
        lines.push(Fact("What is left of the measurements looks like noise.".into()));
    }
    lines
}
