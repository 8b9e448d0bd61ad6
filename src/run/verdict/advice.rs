//! What to change after a poor result. Each piece of advice rests on a fact of the run's problem or method.

use crate::config::Config;
use crate::config::schema::{Enforcement, Optimizer};
use crate::plan::Method;
use crate::problem::{Narrow, Problem};
use crate::run::Summary;
use crate::run::roughness::{corner_disagreements, rough_data};
use crate::solve::optimize::Stop;

/// A mean square residual on fresh points of this many times the loss shows that the points are too few.
const OVERFIT: f64 = 100.0;

pub struct Adviser<'a> {
    pub summary: &'a Summary,
    pub config: &'a Config,
    pub problem: &'a Problem,
    pub method: Option<&'a Method>,
}

/// The sentences whose condition holds.
fn those_that_apply<const N: usize>(advice: [(bool, &str); N]) -> Vec<String> {
    advice.into_iter().filter(|(applies, _)| *applies).map(|(_, sentence)| sentence.to_owned()).collect()
}

impl Adviser<'_> {
    pub fn on_reference(&self) -> String {
        let typed = &self.config.settings.reference;
        let met_tolerance = typed.tolerance.is_some_and(|tolerance| self.summary.score.reference_error <= tolerance);
        let grid = match typed.cells {
            Some(_) => "Raise [reference] cells.",
            None if met_tolerance => "Lower [reference] tolerance.",
            None => "Give it a finer grid with [reference] cells.",
        };
        [grid.to_owned()].into_iter().chain(self.smoothing()).collect::<Vec<_>>().join(" ")
    }

    pub fn on_field(&self) -> String {
        // No method makes up for a missing condition.
        let missing = self.method.map(on_missing_conditions).unwrap_or_default();
        if !missing.is_empty() {
            return missing.join(" ");
        }
        let on_method = match self.method {
            Some(method) if method.growth.is_none() => self.on_stages(method),
            _ => self.on_growth(),
        };
        let advice = [self.on_problem(), on_method].concat();
        if advice.is_empty() {
            return "No setting is a likely cause; `pinnwave fdm` solves the same file on a grid.".into();
        }
        advice.join(" ")
    }

    fn on_problem(&self) -> Vec<String> {
        // Interfaces and fronts are found from comparisons, and `floor` jumps without one.
        let has_floor = |table: &&str| self.config.table.get(*table).is_some_and(mentions_floor);
        let floors = ["medium", "initial", "boundary", "source", "constants"].into_iter().filter(has_floor);
        let mut advice: Vec<String> = floors
            .map(|table| format!("The network cannot see where `floor` jumps in [{table}]: write each jump as a comparison, such as `(x > 0.5)`."))
            .collect();
        if self.method.is_some() && self.problem.spreads_points() {
            advice.push("This network can only spread point sources: give each a `width`, or use the automatic method or `pinnwave fdm`.".into());
        }
        let is_small = |narrow: &&Narrow| narrow.detail.is_isolated;
        advice.extend(self.problem.narrows.iter().find(is_small).map(|narrow| {
            format!(
                "The network may not resolve {}; `pinnwave fdm` takes finer detail.",
                self.problem.describe_narrow(narrow)
            )
        }));
        if self.method.is_none_or(|method| !method.constraints.fronts) {
            advice.extend(self.smoothing());
            let corners = corner_disagreements(self.problem);
            advice.extend(corners.first().map(|corner| format!("Make the data agree: {corner}.")));
        }
        advice
    }

    fn smoothing(&self) -> Option<String> {
        let rough = rough_data(self.problem);
        (!rough.is_empty()).then(|| format!("Smooth the jumps and kinks in {}.", rough.join(" and ")))
    }

    fn on_growth(&self) -> Vec<String> {
        let is_set = |table: &str| self.config.table.contains_key(table);
        let stop = self.summary.stages.last().map(|stage| stage.stop);
        let is_loose = self.config.settings.auto.tolerance.is_some() && stop == Some(Stop::Tolerance);
        let misfits_data = self.summary.score.data.as_ref().is_some_and(|data| data.leaves_noise != Some(true));
        those_that_apply([
            (stop == Some(Stop::Budget), "Growth spent its budget: raise [auto] effort, or shrink the domain."),
            (
                self.method.is_none() && self.problem.frame.is_steady && stop != Some(Stop::Budget),
                "A room or a bubble may be near a resonance, or a duct at the cut-off of a mode: add damping, or change the frequency.",
            ),
            (is_loose, "Growth stopped at your [auto] tolerance: lower it."),
            ([self.summary.initial, self.summary.boundary].contains(&Enforcement::Hard), "Try soft constraints."),
            (is_set("sampling"), "Try it without [sampling], so that the points grow with the network."),
            (is_set("loss"), "Try the default [loss] weights."),
            (misfits_data, "The field also fits the measurements: check that they agree with the problem."),
        ])
    }

    fn on_stages(&self, method: &Method) -> Vec<String> {
        let Some(last) = self.summary.stages.last() else { return Vec::new() };
        if method.loss.scaled && self.summary.fresh_residual.powi(2) > OVERFIT * last.loss {
            let advice = "The residual is far larger between the training points than on them: use more points.";
            return vec![advice.to_owned()];
        }
        let has_layers = !method.network.hidden.is_empty();
        let was_cut_short = last.stop == Stop::StepLimit;
        let or_windows = if self.problem.frame.is_steady { "" } else { ", or use more windows" };
        let is_first_order =
            self.summary.stages.iter().all(|stage| matches!(stage.optimizer, Optimizer::Adam | Optimizer::Lbfgs));
        those_that_apply([
            (was_cut_short, "The last stage reached its step limit: give it more steps."),
            (has_layers && is_first_order, "Add a gauss_newton stage."),
            (!has_layers && is_first_order, "Add a least_squares stage."),
            (has_layers && !was_cut_short, &format!("Widen the hidden layers{or_windows}.")),
            (!has_layers && !was_cut_short, &format!("Raise the count or the scales of the features{or_windows}.")),
        ])
    }
}

fn on_missing_conditions(method: &Method) -> Vec<String> {
    let mut advice = those_that_apply([(
        !method.constraints.initial_velocity,
        "Remove `initial_velocity = false`; without that condition a small loss says little.",
    )]);
    let is_hard = |term: &str| match term {
        "pde" | "interface" => false,
        "initial" | "initial_velocity" => method.constraints.initial == Enforcement::Hard,
        _ => method.constraints.boundary == Enforcement::Hard,
    };
    let weights = method.loss.weights.iter();
    let unweighted = weights.filter(|(term, weight)| **weight == 0.0 && *term != "data" && !is_hard(term));
    let terms: Vec<&str> = unweighted.map(|(term, _)| term.as_str()).collect();
    if !terms.is_empty() {
        advice.push(format!("Nothing imposes {}: give a [loss] weight above 0.", terms.join(" and ")));
    }
    advice
}

fn mentions_floor(value: &toml::Value) -> bool {
    value.to_string().split("floor").skip(1).any(|rest| rest.trim_start().starts_with('('))
}
