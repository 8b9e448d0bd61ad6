//! `fdm` and `predict`.

use std::fs::File;
use std::path::Path;
use std::time::Instant;

use serde_json::{Value, json};

use super::arguments::FieldOutput;
use super::{print_json, say};
use crate::config::{Config, Override, examples, points};
use crate::error::{Error, Result, require};
use crate::problem::{Frame, Problem};
use crate::reference::Reference;
use crate::report::field::Sites;
use crate::run::Model;
use crate::run::folder::Folder;

const MAX_GRID_POINTS: usize = 20_000_000;

pub fn fdm(path: Option<&Path>, overrides: &[Override], output: &FieldOutput, json: bool) -> Result<()> {
    let config = path
        .map_or_else(|| examples::load(examples::COMBINATIONS[0], overrides), |path| Config::load(path, overrides))?;
    let solve = || {
        let problem = Problem::new(&config.settings)?;
        let reference = Reference::new(&problem, &config.settings.reference)?;
        let nodes = reference.chosen_nodes().filter(|_| output.points.is_none());
        let count = nodes.iter().flatten().copied().fold(1, usize::saturating_mul);
        require(
            count <= MAX_GRID_POINTS,
            "reference.cells",
            format!("the whole field is {count} values, over {MAX_GRID_POINTS}; choose some with --points"),
        )?;
        let (sites, started) = (sites(output, &problem.frame, nodes)?, Instant::now());
        let solution = reference.solve(&problem.frame.to_points(sites.points()))?;
        let (seconds, cells, steps, error) =
            (started.elapsed().as_secs_f64(), solution.cells, solution.steps, solution.error);
        say(format!(
            "Solved {} on {cells:?} cells and {steps} steps in {seconds:.2} s; its own error is about {error:.1e} (relative L2)",
            config.origin
        ));
        let facts =
            json.then(|| json!({ "reference_error": error, "cells": cells, "steps": steps, "seconds": seconds }));
        deliver(
            output,
            if path.is_some() { &config.name } else { "fdm" },
            &sites,
            &problem.frame.to_field(solution.values),
            facts,
        )
    };
    solve().map_err(|error| config.locate(error))
}

pub fn predict(folder: &Path, output: &FieldOutput, json: bool) -> Result<()> {
    let model = Model::load(folder)?;
    let sites = sites(output, &model.frame, None)?;
    deliver(output, "predict", &sites, &model.predict(sites.points()), json.then(|| json!({})))
}

/// Reads the points, once it is known that the answer has somewhere to go.
fn sites(output: &FieldOutput, frame: &Frame, nodes: Option<Vec<usize>>) -> Result<Sites> {
    if let Some(out) =
        output.out.as_ref().filter(|out| !output.force && out.metadata().is_ok_and(|file| file.len() > 0))
    {
        return Err(Error::input(out.display(), "exists already; name a new file, or add --force to replace it"));
    }
    output
        .points
        .as_ref()
        .map_or_else(|| Ok(Sites::grid(frame, nodes)), |path| points::read(path, &frame.bounds).map(Sites::Table))
}

/// Writes the field where it was asked for. `facts` is what `--json` prints, with the file or the values added.
fn deliver(output: &FieldOutput, name: &str, sites: &Sites, values: &[f64], mut facts: Option<Value>) -> Result<()> {
    let path = match (&output.out, &output.points, &mut facts) {
        (Some(path), ..) => {
            let is_npy = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("npy"));
            let file = path.parent().map_or(Ok(()), std::fs::create_dir_all).and_then(|()| File::create(path));
            let written = file
                .and_then(|file| if is_npy { sites.write_npy(file, values) } else { sites.write_csv(file, values) });
            written.map(|()| path.clone()).map_err(|cause| Error::write(path, cause))?
        }
        (None, None, _) => {
            let folder = Folder::claim(None, name)?;
            folder.write("field.csv", |file| sites.write_csv(file, values)).map(|()| folder.path.join("field.csv"))?
        }
        (None, Some(_), Some(facts)) => {
            facts["u"] = json!(values);
            return print_json(facts);
        }
        (None, Some(_), None) => {
            return sites
                .write_csv(std::io::stdout().lock(), values)
                .map_err(|cause| Error::write(Path::new("standard output"), cause));
        }
    };
    say(format!("Saved to {}", path.display()));
    facts.map_or(Ok(()), |mut facts| {
        facts["file"] = json!(path.to_string_lossy());
        print_json(&facts)
    })
}
