//! `fdm`.

use std::path::Path;
use std::time::Instant;

use rand::RngExt;
use rand_distr::StandardNormal;
use serde_json::json;

use super::arguments::FieldOutput;
use super::output::{deliver, sites};
use super::say;
use crate::config::{Config, Override, examples};
use crate::error::{Error, Result};
use crate::method::DEFAULT_SEED;
use crate::problem::Problem;
use crate::reference::{Reading, Reference};
use crate::sampling::{Stream, random};

pub fn fdm(path: Option<&Path>, overrides: &[Override], noise: f64, output: &FieldOutput, json: bool) -> Result<()> {
    let config = path
        .map_or_else(|| examples::load(examples::COMBINATIONS[0], overrides), |path| Config::load(path, overrides))?;
    if !(0.0..=1.0).contains(&noise) {
        return Err(Error::input("--noise", "give a share from 0 to 1, as in 0.02 for 2%"));
    }
    if !config.unknowns.is_empty() {
        say(format!(
            "note: solving with the guess for {}; --set gives other values",
            config.unknowns.names().join(", ")
        ));
    }
    let solve = || {
        let problem = Problem::new(&config.settings)?;
        let (started, reference) = (Instant::now(), Reference::new(&problem, &config.settings.reference)?);
        let sites = sites(output, &problem.frame, reference.chosen_nodes())?;
        let points = problem.frame.to_points(sites.points());
        let solution = reference.solve(&points, if output.peak { Reading::Peak } else { Reading::Field })?;
        let (seconds, cells, steps, error) =
            (started.elapsed().as_secs_f64(), solution.cells, solution.steps, solution.error);
        say(format!(
            "Solved {} on {cells:?} cells and {steps} steps in {seconds:.2} s; its own error is about {error:.1e} (relative L2)",
            config.origin
        ));
        let facts =
            json.then(|| json!({ "reference_error": error, "cells": cells, "steps": steps, "seconds": seconds, "stepping_seconds": solution.stepping_seconds }));
        let mut values = problem.frame.to_field(&solution.values, &problem.inside, &points);
        if noise > 0.0 {
            let deviation = noise * values.iter().fold(0.0, |most: f64, value| most.max(value.abs()));
            let mut random = random(config.settings.seed.unwrap_or(DEFAULT_SEED), Stream::Noise);
            values.iter_mut().for_each(|value| *value += deviation * random.sample::<f64, _>(StandardNormal));
        }
        deliver(output, if path.is_some() { &config.name } else { "fdm" }, &problem.frame, &sites, &values, facts)
    };
    solve().map_err(|error| config.locate(error))
}
