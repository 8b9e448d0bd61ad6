//! `fdm` and `predict`.

use std::fs::File;
use std::path::Path;
use std::time::Instant;

use serde_json::{Value, json};

use super::arguments::FieldOutput;
use super::{print_json, say};
use crate::config::units::Dimension;
use crate::config::{Config, Override, examples, points};
use crate::error::{Error, Result};
use crate::formula::TIME;
use crate::problem::{Frame, Problem, Scope};
use crate::reference::{Reading, Reference};
use crate::report::field::{Positions, Sites};
use crate::run::Model;
use crate::run::folder::Folder;

const MAX_GRID_POINTS: usize = 20_000_000;

pub fn fdm(path: Option<&Path>, overrides: &[Override], output: &FieldOutput, json: bool) -> Result<()> {
    let config = path
        .map_or_else(|| examples::load(examples::COMBINATIONS[0], overrides), |path| Config::load(path, overrides))?;
    let solve = || {
        let problem = Problem::new(&config.settings)?;
        let reference = Reference::new(&problem, &config.settings.reference)?;
        let (sites, started) = (sites(output, &problem.frame, reference.chosen_nodes())?, Instant::now());
        let points = problem.frame.to_points(sites.points());
        let solution = reference.solve(&points, if output.peak { Reading::Peak } else { Reading::Field })?;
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
            &problem.frame.to_field(&solution.values, &problem.inside, &points),
            facts,
        )
    };
    solve().map_err(|error| config.locate(error))
}

pub fn predict(folder: &Path, output: &FieldOutput, json: bool) -> Result<()> {
    let model = Model::load(folder)?;
    let sites = sites(output, &model.frame, None)?;
    let values = if output.peak { model.peak(sites.points()) } else { model.predict(sites.points()) };
    deliver(output, "predict", &sites, &values, json.then(|| json!({})))
}

/// Reads the points, once it is known that the answer has somewhere to go.
/// `nodes` is the user's own grid, if there is one, with the time levels last.
fn sites(output: &FieldOutput, frame: &Frame, nodes: Option<Vec<usize>>) -> Result<Sites> {
    if let Some(out) =
        output.out.as_ref().filter(|out| !output.force && out.metadata().is_ok_and(|file| file.len() > 0))
    {
        return Err(Error::input(out.display(), "exists already; name a new file, or add --force to replace it"));
    }
    if let Some(path) = &output.points {
        return points::read(path, &frame.axes).map(Sites::Table);
    }
    let (dimensions, whole) = (frame.space().len(), output.snapshots.is_empty() && !output.peak);
    let usual = if whole { [401, 81, 31] } else { [1001, 101, 41] }[dimensions - 1];
    let mut nodes = nodes.unwrap_or_else(|| {
        [vec![usual; dimensions], vec![if output.sensors.is_some() { frame.samples() } else { usual }]].concat()
    });
    let levels = nodes.pop().unwrap_or(usual);
    let sensors = output.sensors.as_ref().map(|path| points::read(path, frame.space())).transpose()?;
    let shape = sensors.as_ref().map_or(nodes, |table| vec![table.points.len()]);
    let count = shape
        .iter()
        .fold(if whole { levels } else { output.snapshots.len().max(1) }, |count, nodes| count.saturating_mul(*nodes));
    if count > MAX_GRID_POINTS {
        return Err(Error::input(
            "the output",
            format!("would be {count} values, over {MAX_GRID_POINTS}; choose fewer with --points or --snapshots"),
        ));
    }
    let times = if whole {
        Sites::even_times(frame, levels)
    } else {
        output.snapshots.iter().map(|typed| snapshot_time(frame, typed)).collect::<Result<_>>()?
    };
    let positions = match sensors {
        Some(table) => Positions(table.points, shape),
        None => Positions::grid(frame, shape),
    };
    Ok(Sites::array(frame, positions, Some(&times[..]).filter(|_| !output.peak)))
}

fn snapshot_time(frame: &Frame, typed: &str) -> Result<f64> {
    let (span, refuse) = (frame.axis(TIME), |message: String| Error::input("--snapshots", message));
    let time = Scope::default()
        .number(typed, &typed.into(), Some(Dimension::TIME))
        .map_err(|error| refuse(error.to_string()))?;
    if span.holds(time) {
        Ok(time)
    } else {
        Err(refuse(format!(
            "{typed} is outside the time span, {} to {}; give its unit, as in 5us",
            span.low, span.high
        )))
    }
}

/// Writes the field where it was asked for. `facts` is what `--json` prints, with the file or the values added.
fn deliver(output: &FieldOutput, name: &str, sites: &Sites, values: &[f64], mut facts: Option<Value>) -> Result<()> {
    let path = match (&output.out, output.points.as_ref().or(output.sensors.as_ref()), &mut facts) {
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
