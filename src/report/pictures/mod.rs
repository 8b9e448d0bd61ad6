//! The pictures of a run and of a sweep, as PNG.

mod alone;
mod canvas;
mod colours;
mod fields;
mod heat;
mod lines;
mod reach;
mod steady;

use std::collections::BTreeSet;

use ndarray::{ArrayD, Axis as Along};
use rayon::prelude::*;

use super::table::Run;
use crate::config::schema::Optimizer;
use crate::config::units::Dimension;
use crate::formula::TIME;
use crate::norms::median;
use crate::problem::{Problem, Term, UnknownMap};
use crate::run::Outcome;
use crate::solve::HistoryRow;
pub use alone::{of_field, of_medium};
use canvas::{Area, Drawn, Scale, draw, encode};
use colours::Colours;
use heat::{BAR, Heat, panel_size};
use lines::{LEGEND, PALETTE, Plot, Series, range, with_legend};

pub struct Picture {
    /// Of its file.
    pub name: String,
    pub title: String,
    pub png: Vec<u8>,
}

impl Picture {
    fn new(name: &str, title: &str, png: Vec<u8>) -> Self {
        Self { name: format!("{name}.png"), title: title.to_owned(), png }
    }

    fn drawn(name: &str, title: &str, size: (u32, u32), paint: impl FnOnce(&Area) -> Drawn) -> Self {
        Self::new(name, title, encode(size, &[draw(size, paint)]))
    }
}

fn field_unit(problem: &Problem) -> &'static str {
    problem.field.map_or("", |field| if field == Dimension::LENGTH { "m" } else { "Pa" })
}

fn plain(name: &str) -> Scale {
    Scale::new(name, "", 1.0)
}

pub fn of_run(outcome: &Outcome) -> Vec<Picture> {
    let all: &[fn(&Outcome) -> Picture] = match outcome.problem.dimensions {
        _ if outcome.problem.frame.is_steady => &[steady::amplitude, steady::phase, loss],
        2 => &[fields::maps, fields::animation, fields::snapshots, error_in_time, loss],
        _ => &[fields::maps, fields::snapshots, error_in_time, loss],
    };
    let medium = of_medium(&outcome.problem, &outcome.views.planes);
    all.par_iter().map(|picture| picture(outcome)).chain(medium).collect()
}

fn error_in_time(outcome: &Outcome) -> Picture {
    let (span, points) = (outcome.problem.frame.axis(TIME), outcome.views.error_in_time.clone());
    let ranges = [span.low..span.high, range(points.iter().map(|point| point.1), true)];
    let plot = Plot {
        title: "",
        across: &Scale::of_axis(span),
        up: &plain("error / reference (rms)"),
        ranges,
        logarithmic: true,
    };
    Picture::drawn("error", "Error against time", (800, 340), |area| {
        plot.draw(area, &[Series { colour: PALETTE[2], width: 2, points }])
    })
}

/// A panel for each stage. The steps of later windows follow those of earlier ones.
fn loss(outcome: &Outcome) -> Picture {
    let (history, stages) = (&outcome.history, &outcome.summary.stages);
    let terms: BTreeSet<&str> = history.iter().flat_map(|row| row.terms.keys()).map(String::as_str).collect();
    let colours = PALETTE[1..].iter().copied().cycle();
    let entries: Vec<_> = [("total", PALETTE[0])].into_iter().chain(terms.into_iter().zip(colours)).collect();
    let heights = range(history.iter().flat_map(|row| row.terms.values().copied().chain([row.loss()])), true);
    let (columns, rows) = (stages.len().min(3), stages.len().div_ceil(3).min(8));
    let size = ((350 * columns as u32).max(700) + LEGEND, 360 * rows as u32);
    Picture::drawn("loss", "Loss by term and stage", size, |area| {
        for (index, (panel, stage)) in
            with_legend(area, &entries)?.split_evenly((rows, columns)).iter().zip(stages).enumerate()
        {
            let own: Vec<&HistoryRow> = history.iter().filter(|row| row.stage == index).collect();
            let (by_window, mut places, mut before) = (stage.optimizer == Optimizer::LeastSquares, Vec::new(), 0);
            for window in own.chunk_by(|a, b| a.window == b.window) {
                places
                    .extend(window.iter().map(|row| if by_window { row.window + 1 } else { before + row.step } as f64));
                before += window[window.len() - 1].step;
            }
            let series = |&(name, colour): &(&str, _)| {
                let height =
                    |row: &HistoryRow| if name == "total" { Some(row.loss()) } else { row.terms.get(name).copied() };
                let points = places.iter().zip(&own).filter_map(|(place, row)| Some((*place, height(row)?))).collect();
                Series { colour, width: if name == "total" { 3 } else { 2 }, points }
            };
            let (title, across) = (&stage.optimizer.to_string(), &plain(if by_window { "window" } else { "step" }));
            let ranges = [0.0..places.last().map_or(1.0, |last| last.max(1.0) + f64::from(by_window)), heights.clone()];
            Plot { title, across, up: &plain("weighted loss"), ranges, logarithmic: true }
                .draw(panel, &entries.iter().map(series).collect::<Vec<_>>())?;
        }
        Ok(())
    })
}

/// A map of three axes is cut halfway along its last.
pub fn of_map(map: &UnknownMap, values: &ArrayD<f64>, problem: &Problem) -> Picture {
    let (name, title) = (format!("inferred.{}", map.key), format!("Inferred {}", map.key));
    let plane = if values.ndim() > 2 { values.index_axis(Along(2), values.shape()[2] / 2) } else { values.view() };
    let flat: Vec<f64> = plane.iter().copied().collect();
    let (symbol, unit, centre) = match map.term {
        Term::Pde => ("c", "m/s", median(&flat)),
        Term::Initial => ("u", field_unit(problem), 0.0),
        Term::InitialVelocity => ("u_t", "", 0.0),
        _ => ("value", "", 0.0),
    };
    let reach = reach::reach(flat.iter().map(|value| value - centre)).max(1e-3 * centre);
    let scale = Scale::new(symbol, unit, reach);
    if let [axis] = &map.axes[..] {
        let place = |index: usize| axis.low + (axis.high - axis.low) * index as f64 / (flat.len() - 1) as f64;
        let points = flat.iter().enumerate().map(|(index, value)| (place(index), *value)).collect();
        let ranges = [axis.low..axis.high, range(flat.iter().copied(), false)];
        let plot = Plot { title: "", across: &Scale::of_axis(axis), up: &scale, ranges, logarithmic: false };
        return Picture::drawn(&name, &title, (800, 340), |area| {
            plot.draw(area, &[Series { colour: PALETTE[2], width: 2, points }])
        });
    }
    let (heat, (width, height)) = (
        Heat {
            axes: &map.axes,
            shape: plane.shape(),
            values: &flat,
            colours: Colours::Signed,
            centre,
            reach,
            marks: &[],
        },
        panel_size(&map.axes, 420),
    );
    Picture::drawn(&name, &title, (width + BAR, height), |area| heat.draw_with_bar(area, "", &scale))
}

/// Each run's error above the number of its variant, with a bar at the median.
pub fn of_sweep(variants: &[&[Run]]) -> Picture {
    let mut series = Vec::new();
    for (runs, number) in variants.iter().zip(1..) {
        let (errors, middle): (Vec<f64>, _) =
            (runs.iter().filter_map(|run| run.l2_relative).collect(), f64::from(number));
        let place = |index: usize| middle + 0.4 * ((index as f64 + 0.5) / errors.len() as f64 - 0.5);
        series.push(Series {
            colour: PALETTE[1],
            width: 2,
            points: [-0.3, 0.3].map(|side| (middle + side, median(&errors))).into(),
        });
        series.push(Series {
            colour: PALETTE[2],
            width: 0,
            points: errors.iter().enumerate().map(|(index, error)| (place(index), *error)).collect(),
        });
    }
    let heights = range(series.iter().flat_map(|series| &series.points).map(|point| point.1), true);
    let ranges = [0.5..variants.len() as f64 + 0.5, heights];
    Picture::drawn("spread", "The error of each run", (800 + LEGEND, 380), |area| {
        let area = with_legend(area, &[("one seed", PALETTE[2]), ("median", PALETTE[1])])?;
        Plot { title: "", across: &plain("variant"), up: &plain("relative L2"), ranges, logarithmic: true }
            .draw(&area, &series)
    })
}
