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
use crate::archive::record_solve;
use crate::config::{Config, Override, examples};
use crate::error::{Error, Result};
use crate::formula::Point;
use crate::plan::DEFAULT_SEED;
use crate::problem::Problem;
use crate::reference::{Hardware, Purpose, Reading, Reference, Solution, UNRELIABLE};
use crate::report::{page, pictures};
use crate::run::{Sheet, Views, lone_sheets};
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
    solve(&config, if path.is_some() { &config.name } else { "fdm" }, noise, output, arguments)
        .map_err(|error| config.locate(error))
}

/// `name` is that of any new folder.
fn solve(config: &Config, name: &str, noise: f64, output: &FieldOutput, arguments: &Arguments) -> Result<()> {
    let problem = Problem::new(&config.settings)?;
    problem.notes.iter().for_each(|note| say(format!("note: {note}")));
    let started = Instant::now();
    let progress = GridProgress::new();
    let mut reference = Reference::new(&problem, &config.settings.reference)?;
    reference.progress = Box::new(|cells, done, steps| progress.show(cells, done, steps));
    reference.hardware = Hardware::new(arguments.device, config.settings.precision);

    let recording = Recording::new(output, &problem.frame, reference.chosen_nodes())?;
    let is_peak = recording.needs_peaks();
    let mut planes = if recording.makes_folder() { lone_sheets(&problem, is_peak) } else { Vec::new() };
    let mut points: Vec<Point> = planes.iter().flatten().flat_map(Sheet::nodes).collect();
    let pictured = points.len();
    points.extend_from_slice(&recording.points());
    let points = problem.frame.to_points(&points);
    let reading = if is_peak { Reading::Peak } else { Reading::Field };
    let purpose = if output.is_table() { Purpose::Points } else { Purpose::Map };
    let solution = reference.solve(&points, reading, purpose)?;
    progress.bar.finish_and_clear();

    let seconds = started.elapsed().as_secs_f64();
    let Solution { cells, steps, error, stepping_seconds, adapter, precision, .. } = &solution;
    let doubts = doubts(&solution, config.settings.reference.cells.is_some(), problem.frame.is_steady);
    let lines = [describe(&solution, &config.origin, seconds), doubts.clone()].concat();
    lines.iter().for_each(say);
    let facts = json!({
        "reference_error": error, "cells": cells, "steps": steps, "seconds": seconds,
        "stepping_seconds": stepping_seconds, "unreliable": !doubts.is_empty(), "doubts": doubts,
        "device": if adapter.is_some() { "gpu" } else { "cpu" }, "adapter": adapter, "precision": precision,
    });

    let mut field = problem.frame.to_field(&solution.values, &problem.inside, &points);
    let mut values = recording.values(field.split_off(pictured));
    if noise > 0.0 {
        let deviation = noise * values.sizes().into_iter().fold(0.0, f64::max);
        let mut random = random(config.settings.seed.unwrap_or(DEFAULT_SEED), Stream::Noise);
        values.add(|| deviation * random.sample::<f64, _>(StandardNormal));
    }
    recording.deliver(name, &values, arguments.json.then(|| facts.clone()), |folder| {
        Views::fill(&mut planes, &field, &field);
        let mut pictures = pictures::of_field(&problem, &planes, is_peak);
        pictures.extend(pictures::of_medium(&problem, &planes));
        record_solve(folder, config, &lines, &facts, &pictures)?;
        say(format!("The pictures are in {}", folder.path.join(page::FILE).display()));
        Ok(())
    })?;
    if doubts.is_empty() { Ok(()) } else { Err(Error::Unreliable) }
}

fn describe(solution: &Solution, origin: &str, seconds: f64) -> Vec<String> {
    let Solution { cells, steps, error, stepping_seconds, adapter, precision, notes, .. } = solution;
    let device = adapter.as_deref().unwrap_or("the CPU");
    let mut lines = vec![
        format!(
            "Solved {origin} on {cells:?} cells and {steps} steps in {seconds:.2} s; its own error is about {error:.1e} (relative L2)"
        ),
        format!("The steps took {stepping_seconds:.2} s on {device} in {precision}"),
    ];
    lines.extend(notes.iter().map(|note| format!("note: {note}")));
    lines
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
