//! Measurements of the field.

use std::path::PathBuf;

use super::Problem;
use super::frame::WALL_SLACK;
use crate::config::Settings;
use crate::config::points::{self, Axis, Measured, PointTable, Wanted, sensor_positions};
use crate::error::{Error, Result, require};
use crate::formula::{Point, TIME};
use crate::norms::peak;

const MAX_MEASUREMENTS: usize = 2_000_000;
/// A recording may well outlast the span. But times in ms that are read as seconds leave a thousandth of it inside.
const LEAST_SHARE_IN_SPAN: f64 = 0.005;

/// In SI, sorted by position and then by time, so the order of a file's rows has no effect.
#[derive(Clone, Default)]
pub struct Measurements {
    pub points: Vec<Point>,
    pub values: Vec<f64>,
    /// Samples of the file that lie before or after the time span.
    pub left_out: usize,
}

impl FromIterator<(Point, f64)> for Measurements {
    fn from_iter<I: IntoIterator<Item = (Point, f64)>>(rows: I) -> Self {
        let (points, values) = rows.into_iter().unzip();
        Self { points, values, left_out: 0 }
    }
}

impl Measurements {
    pub fn read(settings: &Settings, name: &str, problem: &Problem) -> Result<Self> {
        let file = DataFile::new(settings, "data.file", name)?;
        let span = problem.frame.axis(TIME);
        let (table, sensors) = match settings.data.as_ref().and_then(|data| data.sensors.as_ref()) {
            None => (file.read(problem, &problem.frame.axes, Measured::ColumnU)?, None),
            Some(sensors) => {
                let traces = file.read(problem, std::slice::from_ref(span), Measured::EachSensor)?;
                let sensors = DataFile::new(settings, "data.sensors", sensors)?.positions(problem, &traces.measured)?;
                (traces, Some(sensors))
            }
        };
        let kept = file.rows_within(span, &table)?;
        let width = table.measured.len();
        let count = kept.len() * width;
        require(count <= MAX_MEASUREMENTS, "data.file", format!("has {count} rows; thin it to {MAX_MEASUREMENTS}"))?;
        let sample = |row: usize, column: usize| {
            let mut point = sensors.as_ref().map_or(table.points[row], |sensors| sensors[column]);
            point[TIME] = table.points[row][TIME];
            (point, table.values[row * width + column])
        };
        let mut samples: Vec<(Point, f64)> =
            kept.iter().flat_map(|&row| (0..width).map(move |column| sample(row, column))).collect();
        samples.sort_by(|a, b| a.partial_cmp(b).expect("the numbers are finite"));
        let all = Self { left_out: table.values.len() - count, ..samples.into_iter().collect() };
        require(peak(&all.values) > 0.0, "data.file", format!("{name} has no row in which u is not 0; check it"))?;
        Ok(all)
    }

    /// What the user should know about how the file was read.
    pub fn note(&self) -> Option<String> {
        let total = self.left_out + self.values.len();
        (self.left_out > 0).then(|| {
            format!("{} of the {total} measurements lie outside the time span, and are left out", self.left_out)
        })
    }
}

/// A file that `[data]` names.
struct DataFile(PathBuf);

impl DataFile {
    fn new(settings: &Settings, key: &str, name: &str) -> Result<Self> {
        let path = settings.folder.join(name);
        require(path.exists(), key, format!("{} is not there; paths are relative to this file", path.display()))?;
        Ok(Self(path))
    }

    fn refuse(&self, line: u64, message: impl std::fmt::Display) -> Error {
        Error::input(format!("{}:{line}", self.0.display()), message)
    }

    fn read(&self, problem: &Problem, axes: &[Axis], measured: Measured) -> Result<PointTable> {
        let table = points::read(&self.0, Wanted { axes, measured, field: problem.field })?;
        if measured != Measured::EachSensor {
            let levels = problem.inside.values(&problem.frame.to_points(&table.points));
            if let Some(row) = levels.iter().position(|level| *level <= -WALL_SLACK) {
                return Err(self.refuse(table.lines[row], "lies beyond the wall; remove the row"));
            }
        }
        Ok(table)
    }

    /// Where the sensor of each of the columns `titles` is.
    fn positions(&self, problem: &Problem, titles: &[String]) -> Result<Vec<Point>> {
        let sensors = self.read(problem, problem.frame.space(), Measured::Nothing)?;
        sensor_positions(titles, &sensors).map_err(|message| Error::input(self.0.display(), message))
    }

    /// The rows in the time span. If there are hardly any, or they hold one time alone, the unit must be wrong.
    fn rows_within(&self, span: &Axis, table: &PointTable) -> Result<Vec<usize>> {
        let time = |row: usize| table.points[row][TIME];
        let (kept, outside): (Vec<usize>, Vec<usize>) = (0..table.points.len()).partition(|&row| span.holds(time(row)));
        let has_duration = kept.iter().any(|&row| time(row) != time(kept[0]));
        let is_plausible = has_duration && kept.len() as f64 >= LEAST_SHARE_IN_SPAN * table.points.len() as f64;
        match outside.first() {
            Some(&row) if !is_plausible => Err(self.refuse(table.lines[row], span.refusal(time(row)))),
            _ => Ok(kept),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{config, problem};

    fn read(saved: &str) -> Result<Measurements> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, saved).unwrap();
        Measurements::read(&config(&[]).settings, file.path().to_str().unwrap(), &problem(&[]))
    }

    #[test]
    fn samples_before_and_after_the_span_are_left_out_and_counted() {
        let found = read("x,t,u\n0.5,-1,1\n0.5,0,2\n0.5,1,3\n0.5,2,4\n0.5,3,5").unwrap();
        assert_eq!(found.values, [2.0, 3.0]);
        assert!(found.note().unwrap().starts_with("3 of the 5 measurements"));
    }

    #[test]
    fn milliseconds_without_their_unit_are_not_taken_for_a_long_recording() {
        let rows: String = (0..4000).map(|step| format!("0.5,{},1\n", f64::from(step) / 4.0)).collect();
        let message = read(&format!("x,t,u\n{rows}")).err().unwrap().to_string();
        assert!(message.contains(":7: t = 1.25 is outside the domain"), "{message}");
        assert_eq!(read(&format!("x,t [ms],u\n{rows}")).unwrap().note(), None);
    }
}
