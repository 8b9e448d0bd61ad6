//! `fdm`.

use std::cell::Cell;
use std::path::Path;
use std::time::Instant;

use indicatif::{ProgressBar, ProgressStyle};
use rand::RngExt;
use rand_distr::StandardNormal;
use serde_json::json;

use super::arguments::{Arguments, FieldOutput};
use super::output::Recording;
use super::progress::LINE_INTERVAL;
use super::say;
use crate::config::{Config, Override, examples};
use crate::error::{Error, Result};
use crate::plan::DEFAULT_SEED;
use crate::problem::Problem;
use crate::reference::{Hardware, Purpose, Reading, Reference, Solution, UNRELIABLE};
use crate::sampling::{Stream, random};

pub fn fdm(
    path: Option<&Path>,
    overrides: &[Override],
    noise: f64,
    output: &FieldOutput,
    arguments: &Arguments,
) -> Result<()> {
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
        problem.notes.iter().for_each(|note| say(format!("note: {note}")));
        let started = Instant::now();
        let progress = GridProgress::new();
        let mut reference = Reference::new(&problem, &config.settings.reference)?;
        reference.progress = Box::new(|cells, done, steps| progress.show(cells, done, steps));
        reference.hardware = Hardware::new(arguments.device, config.settings.precision);
        let recording = Recording::new(output, &problem.frame, reference.chosen_nodes())?;
        let points = problem.frame.to_points(&recording.points());
        let reading = if recording.needs_peaks() { Reading::Peak } else { Reading::Field };
        let purpose = if output.is_table() { Purpose::Points } else { Purpose::Map };
        let solution = reference.solve(&points, reading, purpose)?;
        progress.bar.finish_and_clear();

        let seconds = started.elapsed().as_secs_f64();
        let Solution { cells, steps, error, stepping_seconds, adapter, precision, .. } = &solution;
        say(format!(
            "Solved {} on {cells:?} cells and {steps} steps in {seconds:.2} s; its own error is about {error:.1e} (relative L2)",
            config.origin
        ));
        say(format!(
            "The steps took {stepping_seconds:.2} s on {} in {precision}",
            adapter.as_deref().unwrap_or("the CPU")
        ));
        solution.notes.iter().for_each(|note| say(format!("note: {note}")));
        let doubts = doubts(&solution, config.settings.reference.cells.is_some(), problem.frame.is_steady);
        doubts.iter().for_each(say);
        let facts = arguments.json.then(|| {
            json!({
                "reference_error": error, "cells": cells, "steps": steps, "seconds": seconds,
                "stepping_seconds": stepping_seconds, "unreliable": !doubts.is_empty(), "doubts": doubts,
                "device": if adapter.is_some() { "gpu" } else { "cpu" }, "adapter": adapter, "precision": precision,
            })
        });
        let mut values = recording.values(problem.frame.to_field(&solution.values, &problem.inside, &points));
        if noise > 0.0 {
            let deviation = noise * values.largest();
            let mut random = random(config.settings.seed.unwrap_or(DEFAULT_SEED), Stream::Noise);
            values.add(|| deviation * random.sample::<f64, _>(StandardNormal));
        }
        recording.deliver(if path.is_some() { &config.name } else { "fdm" }, &values, facts)?;
        if doubts.is_empty() { Ok(()) } else { Err(Error::Unreliable) }
    };
    solve().map_err(|error| config.locate(error))
}

/// Why the solution cannot be relied on, and what to change.
fn doubts(solution: &Solution, grid_is_given: bool, is_steady: bool) -> Vec<String> {
    let mut doubts = solution.unresolved.clone();
    if solution.error > UNRELIABLE {
        doubts.push(format!("An error of {:.1e} is too large to rely on.", solution.error));
    }
    if !doubts.is_empty() {
        let finer: Vec<usize> = solution.cells.iter().map(|count| 2 * count).collect();
        let remedy = if grid_is_given {
            "leave `cells` out to have the grid refined"
        } else if is_steady {
            "shrink the domain"
        } else {
            "shrink the domain or the time span"
        };
        doubts.push(format!("Give a finer grid, as in --set 'reference.cells={finer:?}', or {remedy}."));
    }
    doubts
}

/// A bar for each grid on a terminal, and a line every few seconds elsewhere.
struct GridProgress {
    bar: ProgressBar,
    last_line: Cell<Instant>,
}

impl GridProgress {
    fn new() -> Self {
        let style = ProgressStyle::with_template("{msg} {bar:30} {pos}/{len}").expect("the template is valid");
        Self { bar: ProgressBar::no_length().with_style(style), last_line: Instant::now().into() }
    }

    fn show(&self, cells: &[usize], done: usize, steps: usize) {
        if done == 1 {
            self.bar.set_length(steps as u64);
            self.bar.set_message(format!("leapfrog on {cells:?} cells"));
        }
        self.bar.set_position(done as u64);
        if self.bar.is_hidden() && self.last_line.get().elapsed() > LINE_INTERVAL {
            say(format!("{}: step {done} of {steps}", self.bar.message()));
            self.last_line.set(Instant::now());
        }
    }
}
