//! Measurements of the field.

use super::Problem;
use super::frame::WALL_SLACK;
use crate::config::Settings;
use crate::config::points::{self, Wanted};
use crate::error::{Error, Result, require};
use crate::formula::Point;
use crate::norms::peak;

const MAX_MEASUREMENTS: usize = 2_000_000;

/// In SI, sorted by position and then by time, so the order of a file's rows has no effect.
#[derive(Clone, Default)]
pub struct Measurements {
    pub points: Vec<Point>,
    pub values: Vec<f64>,
}

impl FromIterator<(Point, f64)> for Measurements {
    fn from_iter<I: IntoIterator<Item = (Point, f64)>>(rows: I) -> Self {
        let (points, values) = rows.into_iter().unzip();
        Self { points, values }
    }
}

impl Measurements {
    pub fn read(settings: &Settings, name: &str, problem: &Problem) -> Result<Self> {
        let path = settings.folder.join(name);
        require(
            path.exists(),
            "data.file",
            format!("{} is not there; paths are relative to this file", path.display()),
        )?;
        let table = points::read(&path, Wanted { axes: &problem.frame.axes, measured: true })?;
        let levels = problem.inside.values(&problem.frame.to_points(&table.points));
        if let Some((_, line)) = levels.iter().zip(&table.lines).find(|(level, _)| **level <= -WALL_SLACK) {
            return Err(Error::input(format!("{}:{line}", path.display()), "lies beyond the wall; remove the row"));
        }
        let count = table.values.len();
        require(count <= MAX_MEASUREMENTS, "data.file", format!("has {count} rows; thin it to {MAX_MEASUREMENTS}"))?;
        require(peak(&table.values) > 0.0, "data.file", format!("{name} has no row in which u is not 0; check it"))?;
        let mut rows: Vec<(Point, f64)> = table.points.into_iter().zip(table.values).collect();
        rows.sort_by(|a, b| a.partial_cmp(b).expect("the numbers are finite"));
        Ok(rows.into_iter().collect())
    }
}
