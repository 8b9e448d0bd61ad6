//! L2 and MRE tables, as CSV and for the terminal.

use std::io::{self, Write};

use serde::Serialize;

use super::as_text;
use crate::config::Override;
use crate::config::schema::Enforcement;
use crate::run::{Experiment, Summary};

/// One row of a table. A run that failed has no figures.
#[derive(Serialize)]
pub struct Run {
    pub name: String,
    pub initial: Enforcement,
    pub boundary: Enforcement,
    pub seed: u64,
    /// The other varied settings, as `KEY=VALUE`.
    pub varied: String,
    pub l2_relative: Option<f64>,
    pub l2_bound: Option<f64>,
    pub mean_residual: Option<f64>,
    pub reference_error: Option<f64>,
    pub train_seconds: Option<f64>,
    pub failure: Option<String>,
}

impl Run {
    pub fn new(experiment: &Experiment, varied: &[Override], result: Result<&Summary, String>) -> Self {
        let (method, summary) = (&experiment.method, result.as_ref().ok());
        let shown = varied
            .iter()
            .filter(|change| !["constraints.initial", "constraints.boundary"].contains(&change.key.as_str()));
        Self {
            name: as_text(&experiment.config.name).into(),
            initial: method.constraints.initial,
            boundary: method.constraints.boundary,
            seed: method.seed,
            varied: as_text(&shown.map(Override::to_string).collect::<Vec<_>>().join(" ")).into(),
            l2_relative: summary.map(|summary| summary.score.l2_relative),
            l2_bound: summary.and_then(|summary| summary.score.l2_bound),
            mean_residual: summary.map(|summary| summary.score.mean_residual),
            reference_error: summary.map(|summary| summary.score.reference_error),
            train_seconds: summary.map(|summary| summary.train_seconds),
            failure: result.err().map(|failure| as_text(&failure).into()),
        }
    }
}

pub fn write_csv<T: Serialize>(out: impl Write, rows: &[T]) -> io::Result<()> {
    let mut writer = csv::Writer::from_writer(out);
    rows.iter().try_for_each(|row| writer.serialize(row))?;
    writer.flush()
}

pub fn to_text(runs: &[Run]) -> String {
    let figure = |number: Option<f64>| number.map_or("failed".to_owned(), |number| format!("{number:.2e}"));
    let row = |run: &Run| {
        [
            format!("{} {}", run.name, run.varied).trim_end().to_owned(),
            run.initial.to_string(),
            run.boundary.to_string(),
            run.seed.to_string(),
            run.l2_bound.map_or(figure(run.l2_relative), |bound| format!("< {bound:.1e}")),
            figure(run.mean_residual),
            run.train_seconds.map_or(String::new(), |seconds| format!("{seconds:.1}")),
        ]
    };
    let header = ["run", "initial", "boundary", "seed", "L2", "MRE", "seconds"].map(String::from);
    let rows: Vec<_> = [header].into_iter().chain(runs.iter().map(row)).collect();
    let widths: [usize; 7] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0));
    let line = |row: &[String; 7]| {
        row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}  ")).collect::<String>().trim_end().to_owned()
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}
