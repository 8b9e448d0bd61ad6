//! Tables of points, as people, spreadsheets and NumPy save them.

mod arrays;
mod columns;
mod header;
mod marks;
mod rows;
mod sensors;
#[cfg(test)]
mod tests;
mod text;
mod title;

use std::path::Path;

use csv::StringRecord;

use super::units::Dimension;
use crate::error::{Error, Result};
use crate::files::array::{StoredArray, read_arrays};
use crate::files::{has_extension, read_text};
use crate::formula::{Point, TIME};
use columns::Column;
use header::Header;
pub use sensors::sensor_positions;

const MAX_FILE_BYTES: u64 = 1 << 30;
/// In seconds, a bound on the times of a steady field that no clock reaches.
const ANY_TIME: f64 = 1e12;
/// Those of a steady field: u_re, u_im, amplitude and phase.
pub const STEADY_COLUMNS: usize = 4;

/// One axis of the user's box.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Axis {
    /// Its place in a `Point`.
    pub index: usize,
    pub name: String,
    pub low: f64,
    pub high: f64,
}

impl Axis {
    /// The slack admits ends that were rounded when they were typed or saved.
    pub fn holds(&self, coordinate: f64) -> bool {
        let slack = 1e-6 * (self.high - self.low);
        (self.low - slack..=self.high + slack).contains(&coordinate)
    }

    /// The message for a row that the axis does not hold.
    pub fn refusal(&self, coordinate: f64) -> String {
        let Self { index, name, low, high } = self;
        let usual = if *index == TIME { "us" } else { "mm" };
        let remedy = format!("remove the row, or give the unit in the header, as in `{name} [{usual}]`");
        format!("{name} = {coordinate} is outside the domain, {low} to {high}; {remedy}")
    }
}

/// The rows of a points file.
#[derive(Default)]
pub struct PointTable {
    /// Without any column `u`.
    pub header: Vec<String>,
    /// Every cell under that header, row after row; coordinates have a decimal point.
    pub cells: StringRecord,
    /// In SI.
    pub points: Vec<Point>,
    /// The titles of the columns that hold measurements.
    pub measured: Vec<String>,
    /// The cells of those columns in SI, row after row.
    pub values: Vec<f64>,
    /// Where each row stands in the file, from 1.
    pub lines: Vec<u64>,
}

/// What a file must hold: a column for each of `axes`, and any measurements.
#[derive(Clone, Copy)]
pub struct Wanted<'a> {
    pub axes: &'a [Axis],
    pub measured: Measured,
    /// The dimension of u, if the problem shows it.
    pub field: Option<Dimension>,
}

/// Which columns hold measurements.
#[derive(Clone, Copy, PartialEq)]
pub enum Measured {
    Nothing,
    ColumnU,
    /// Every column but the time.
    EachSensor,
    /// Likewise, in any unit. Two columns of numbers need no titles.
    Signal,
}

impl<'a> Wanted<'a> {
    pub fn points(axes: &'a [Axis]) -> Self {
        Self { axes, measured: Measured::Nothing, field: None }
    }
}

/// A fault with its remedy, and its line if it has one.
type Fault = (Option<u64>, String);

/// Reads a text, .npy or .npz file, and refuses points outside the axes. Only measurements may be at any time.
pub fn read(path: &Path, wanted: Wanted) -> Result<PointTable> {
    Contents::open(path)?.table(path, wanted)
}

/// Reads the points of a steady field, which may be at any time or at none. Also gives the axes that the table has.
pub fn read_steady<'a>(path: &Path, axes: &'a [Axis]) -> Result<(PointTable, &'a [Axis])> {
    let contents = Contents::open(path)?;
    let has_times = contents.has_columns(Wanted::points(axes));
    let columns = if has_times { axes } else { &axes[..axes.len() - 1] };
    let widen = |axis: Axis| if axis.index == TIME { Axis { low: -ANY_TIME, high: ANY_TIME, ..axis } } else { axis };
    let widened: Vec<Axis> = columns.iter().cloned().map(widen).collect();
    Ok((contents.table(path, Wanted::points(&widened))?, columns))
}

enum Contents {
    Arrays(Vec<StoredArray>),
    Text(String),
}

impl Contents {
    fn open(path: &Path) -> Result<Self> {
        if has_extension(path, "npy") || has_extension(path, "npz") {
            read_arrays(path, MAX_FILE_BYTES).map(Self::Arrays).map_err(|message| Error::input(path.display(), message))
        } else {
            read_text(path, MAX_FILE_BYTES).map(Self::Text)
        }
    }

    fn has_columns(&self, wanted: Wanted) -> bool {
        match self {
            Self::Arrays(arrays) => wanted.is_among(arrays),
            Self::Text(text) => Header::exists(text, wanted),
        }
    }

    fn table(&self, path: &Path, wanted: Wanted) -> Result<PointTable> {
        let table = match self {
            Self::Arrays(arrays) => wanted.of_arrays(arrays),
            Self::Text(text) => wanted.of_text(text),
        };
        table.map_err(|(line, message)| {
            let line = line.map_or(String::new(), |line| format!(":{line}"));
            Error::input(format!("{}{line}", path.display()), message)
        })
    }
}

impl PointTable {
    fn new(titles: &[String], columns: &[Column]) -> Self {
        let mut table = Self::default();
        for (title, column) in titles.iter().zip(columns) {
            match column {
                Column::Coordinate(..) | Column::Text => table.header.push(title.clone()),
                Column::Measured(_) => table.measured.push(title.clone()),
                Column::Dropped => {}
            }
        }
        table
    }

    fn begin_row(&mut self, line: u64) {
        self.lines.push(line);
        self.points.push(Point::default());
    }

    /// Adds to the row the `number` that was typed as `cell`.
    fn push(&mut self, column: Column, number: f64, cell: &str) -> Result<(), String> {
        match column {
            Column::Coordinate(axis, unit) => {
                let coordinate = unit.to_si(number);
                let is_recorded_time = axis.index == TIME && !self.measured.is_empty() && coordinate.is_finite();
                if !axis.holds(coordinate) && !is_recorded_time {
                    return Err(axis.refusal(coordinate));
                }
                self.points[self.lines.len() - 1][axis.index] = coordinate;
                self.cells.push_field(cell);
            }
            Column::Measured(unit) if unit.to_si(number).abs() < 1e100 => self.values.push(unit.to_si(number)),
            Column::Measured(_) => return Err(format!("u is `{cell}`; write a finite number, or remove the row")),
            Column::Text | Column::Dropped => {}
        }
        Ok(())
    }
}
