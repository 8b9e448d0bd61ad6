//! L2 and MRE tables, as CSV and for the terminal.

use std::io::{self, Write};

use serde::{Serialize, Serializer};

use super::as_text;
use crate::config::Override;
use crate::config::schema::Enforcement;
use crate::norms::median;
use crate::run::{Experiment, Summary};

/// One row of a table. A run that failed has no figures.
#[derive(Serialize)]
pub struct Run {
    #[serde(serialize_with = "cell")]
    pub name: String,
    pub initial: Enforcement,
    pub boundary: Enforcement,
    pub seed: u64,
    /// The other varied settings, as `KEY=VALUE`.
    #[serde(serialize_with = "cell")]
    pub varied: String,
    pub l2_relative: Option<f64>,
    pub l2_bound: Option<f64>,
    pub mean_residual: Option<f64>,
    pub reference_error: Option<f64>,
    pub train_seconds: Option<f64>,
    /// The inferred constants, as `NAME=VALUE` in SI.
    #[serde(serialize_with = "cell")]
    pub inferred: String,
    #[serde(serialize_with = "optional_cell")]
    pub failure: Option<String>,
    pub unreliable: bool,
}

/// One variant of a sweep over its seeds. Every run that did not fail counts.
#[derive(Serialize)]
pub struct Spread {
    #[serde(serialize_with = "cell")]
    pub name: String,
    pub initial: Enforcement,
    pub boundary: Enforcement,
    #[serde(serialize_with = "cell")]
    pub varied: String,
    pub runs: usize,
    pub failed: usize,
    pub l2_mean: Option<f64>,
    pub l2_std: Option<f64>,
    pub l2_median: Option<f64>,
    pub mre_mean: Option<f64>,
    pub mre_std: Option<f64>,
    pub mre_median: Option<f64>,
    pub seconds_mean: Option<f64>,
    pub seconds_std: Option<f64>,
    pub seconds_median: Option<f64>,
    pub unreliable: usize,
}

/// The mean, the sample standard deviation and the median, each if there are enough values for it.
fn statistics(values: &[f64]) -> [Option<f64>; 3] {
    let (count, mean) = (values.len() as f64, values.iter().sum::<f64>() / values.len() as f64);
    let deviation = (values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / (count - 1.0)).sqrt();
    [(mean, 1), (deviation, 2), (median(values), 1)].map(|(figure, least)| (values.len() >= least).then_some(figure))
}

impl Spread {
    pub fn new(runs: &[Run]) -> Self {
        let of = |figure: fn(&Run) -> Option<f64>| statistics(&runs.iter().filter_map(figure).collect::<Vec<_>>());
        let [l2_mean, l2_std, l2_median] = of(|run| run.l2_relative);
        let [mre_mean, mre_std, mre_median] = of(|run| run.mean_residual);
        let [seconds_mean, seconds_std, seconds_median] = of(|run| run.train_seconds);
        let (name, varied, &Run { initial, boundary, .. }) = (runs[0].name.clone(), runs[0].varied.clone(), &runs[0]);
        Self {
            name,
            initial,
            boundary,
            varied,
            runs: runs.len(),
            failed: runs.iter().filter(|run| run.failure.is_some()).count(),
            l2_mean,
            l2_std,
            l2_median,
            mre_mean,
            mre_std,
            mre_median,
            seconds_mean,
            seconds_std,
            seconds_median,
            unreliable: runs.iter().filter(|run| run.unreliable).count(),
        }
    }
}

impl Run {
    pub fn new(experiment: &Experiment, varied: &[Override], result: Result<&Summary, String>) -> Self {
        let summary = result.as_ref().ok();
        let [initial, boundary] = experiment.approach.enforcement();
        let shown = varied
            .iter()
            .filter(|change| !["constraints.initial", "constraints.boundary"].contains(&change.key.as_str()));
        Self {
            name: experiment.config.name.clone(),
            initial,
            boundary,
            seed: experiment.approach.seed(),
            varied: shown.map(Override::to_string).collect::<Vec<_>>().join(" "),
            l2_relative: summary.map(|summary| summary.score.l2_relative),
            l2_bound: summary.and_then(|summary| summary.score.l2_bound),
            mean_residual: summary.map(|summary| summary.score.mean_residual),
            reference_error: summary.map(|summary| summary.score.reference_error),
            train_seconds: summary.map(|summary| summary.train_seconds),
            inferred: summary
                .iter()
                .flat_map(|summary| &summary.inference.inferred)
                .map(|(name, value)| format!("{name}={value}"))
                .collect::<Vec<_>>()
                .join(" "),
            unreliable: summary.is_some_and(|summary| summary.unreliable),
            failure: result.err(),
        }
    }
}

pub fn write_csv<T: Serialize>(out: impl Write, rows: &[T]) -> io::Result<()> {
    let mut writer = csv::Writer::from_writer(out);
    rows.iter().try_for_each(|row| writer.serialize(row))?;
    writer.flush()
}

fn cell<S: Serializer>(text: &str, serializer: S) -> Result<S::Ok, S::Error> {
    as_text(text).serialize(serializer)
}

fn optional_cell<S: Serializer>(text: &Option<String>, serializer: S) -> Result<S::Ok, S::Error> {
    text.as_deref().map(as_text).serialize(serializer)
}

/// Rows of cells for people to read, under a header.
pub type Cells = Vec<Vec<String>>;

pub fn cells<const N: usize>(header: [&str; N], rows: impl Iterator<Item = [String; N]>) -> Cells {
    [header.map(String::from)].into_iter().chain(rows).map(Vec::from).collect()
}

fn figure(number: Option<f64>, otherwise: &str) -> String {
    number.map_or(otherwise.to_owned(), |number| format!("{number:.2e}"))
}

/// The error, or its bound if only that is known.
pub fn error(l2: Option<f64>, bound: Option<f64>) -> String {
    bound.map_or(figure(l2, "failed"), |bound| format!("< {bound:.1e}"))
}

fn seconds(seconds: Option<f64>) -> String {
    seconds.map_or(String::new(), |seconds| format!("{seconds:.1}"))
}

pub fn of_runs(runs: &[Run]) -> Cells {
    let row = |run: &Run| {
        [
            format!("{} {}", run.name, run.varied).trim_end().to_owned(),
            run.initial.to_string(),
            run.boundary.to_string(),
            run.seed.to_string(),
            error(run.l2_relative, run.l2_bound) + if run.unreliable { " (unreliable)" } else { "" },
            figure(run.mean_residual, "failed"),
            seconds(run.train_seconds),
        ]
    };
    cells(["run", "initial", "boundary", "seed", "L2", "MRE", "seconds"], runs.iter().map(row))
}

pub fn of_spreads(spreads: &[Spread]) -> Cells {
    let row = |(spread, number): (&Spread, usize)| {
        let unreliable =
            if spread.unreliable > 0 { format!(" ({} unreliable)", spread.unreliable) } else { String::new() };
        [
            number.to_string(),
            format!("{} {}", spread.name, spread.varied).trim_end().to_owned(),
            spread.initial.to_string(),
            spread.boundary.to_string(),
            format!("{} of {}{unreliable}", spread.runs - spread.failed, spread.runs),
            figure(spread.l2_mean, ""),
            figure(spread.l2_std, ""),
            figure(spread.l2_median, ""),
            figure(spread.mre_median, ""),
            seconds(spread.seconds_median),
        ]
    };
    let header = [
        "",
        "variant",
        "initial",
        "boundary",
        "finished",
        "mean L2",
        "deviation",
        "median L2",
        "median MRE",
        "seconds",
    ];
    cells(header, spreads.iter().zip(1..).map(row))
}

pub fn to_text(rows: &Cells) -> String {
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let widths: Vec<usize> = (0..rows[0].len()).map(width).collect();
    let line = |row: &Vec<String>| {
        row.iter()
            .zip(&widths)
            .map(|(cell, width)| format!("{cell:width$}  "))
            .collect::<String>()
            .trim_end()
            .to_owned()
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    #[test]
    fn statistics_keep_outliers_and_need_enough_values() {
        assert_eq!(super::statistics(&[1.0, 1.0, 1.0, 101.0]), [Some(26.0), Some(50.0), Some(1.0)]);
        assert_eq!([super::statistics(&[2.0]), super::statistics(&[])], [[Some(2.0), None, Some(2.0)], [None; 3]]);
    }
}
