//! Tables of points, as people and spreadsheets save them.

use std::borrow::Cow;
use std::path::Path;

use csv::StringRecord;
use ndarray::{ArrayD, Ix2};

use super::units::{Dimension, Unit};
use crate::error::{Error, Result};
use crate::files::{has_extension, read_array, read_text};
use crate::formula::{Point, TIME};

const MAX_FILE_BYTES: u64 = 1 << 30;
/// Rows that are searched for the header.
const MAX_TITLE_ROWS: usize = 50;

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
    /// The column `u` in SI, if it was asked for.
    pub values: Vec<f64>,
    /// Where each row stands in the file, from 1.
    pub lines: Vec<u64>,
}

/// What a file must hold: a column for each of `axes`, and `u` too if it is `measured`.
#[derive(Clone, Copy)]
pub struct Wanted<'a> {
    pub axes: &'a [Axis],
    pub measured: bool,
}

/// A fault with its remedy, and its line if it has one.
type Fault = (Option<u64>, String);

/// What a column holds.
#[derive(Clone, Copy)]
enum Column<'a> {
    Coordinate(&'a Axis, Option<Unit>),
    Measured(Option<Unit>),
    Text,
    Dropped,
}

/// Reads a CSV or .npy file, and refuses points outside the axes.
pub fn read(path: &Path, wanted: Wanted) -> Result<PointTable> {
    let table = if has_extension(path, "npy") {
        read_array(path, MAX_FILE_BYTES).map_err(|message| (None, message)).and_then(|array| wanted.of_array(array))
    } else {
        wanted.of_text(&read_text(path, MAX_FILE_BYTES)?)
    };
    table.map_err(|(line, message)| {
        Error::input(format!("{}{}", path.display(), line.map_or(String::new(), |line| format!(":{line}"))), message)
    })
}

impl<'a> Wanted<'a> {
    fn names(self) -> Vec<&'a str> {
        self.axes.iter().map(|axis| axis.name.as_str()).chain(self.measured.then_some("u")).collect()
    }

    /// An array has no header, so its columns come in the order of the axes, and then `u`.
    fn of_array(self, array: ArrayD<f64>) -> Result<PointTable, Fault> {
        let (names, shape) = (self.names(), array.shape().to_vec());
        let rows = array.into_dimensionality::<Ix2>().ok();
        let rows =
            rows.filter(|rows| (names.len()..=self.axes.len() + 1).contains(&rows.ncols())).ok_or_else(|| {
                (
                    None,
                    format!(
                        "has the shape {shape:?}; save one row for each point, with the columns {}",
                        names.join(", ")
                    ),
                )
            })?;
        let header = names[..self.axes.len()].iter().map(|name| name.to_string()).collect();
        let (mut table, mut digits) = (PointTable { header, ..Default::default() }, zmij::Buffer::new());
        let coordinates = self.axes.iter().map(|axis| Column::Coordinate(axis, None));
        let columns: Vec<Column> = coordinates.chain(self.measured.then_some(Column::Measured(None))).collect();
        for (row, line) in rows.rows().into_iter().zip(1..) {
            table.begin_row(line);
            for (column, number) in columns.iter().zip(row) {
                table.push(*column, *number, digits.format(*number)).map_err(|message| (Some(line), message))?;
            }
        }
        Ok(table)
    }

    pub(crate) fn of_text(self, text: &str) -> Result<PointTable, Fault> {
        let (delimiter, skipped, header) = self.find_header(text).map_err(|message| (None, message))?;
        let columns = self.columns(&header).map_err(|message| (None, message))?;
        let kept =
            header.iter().zip(&columns).filter(|(_, kind)| matches!(kind, Column::Coordinate(..) | Column::Text));
        let mut table =
            PointTable { header: kept.map(|(title, _)| title.trim().into()).collect(), ..Default::default() };
        let (mut reader, mut record, mut marks) = (reader(text, delimiter), StringRecord::new(), Marks::default());
        reader.records().take(skipped).for_each(drop);
        while reader.read_record(&mut record).map_err(|error| (None, error.to_string()))? {
            if record.iter().all(|cell| cell.trim().is_empty()) || record[0].starts_with("# ") {
                continue;
            }
            // A record's position is that of any empty lines before it.
            let line = record.position().map_or(0, |position| {
                let ends = text.as_bytes()[position.byte() as usize..].iter().take_while(|byte| b"\r\n".contains(byte));
                position.line() + ends.filter(|byte| **byte == b'\n').count() as u64
            });
            if record.iter().skip(columns.len()).any(|cell| !cell.trim().is_empty()) {
                return Err((
                    Some(line),
                    "more cells than the header has; with decimal commas, separate cells by `;`".into(),
                ));
            }
            table.begin_row(line);
            for (index, &column) in columns.iter().enumerate() {
                let cell = record.get(index).unwrap_or_default().trim();
                let name = match column {
                    Column::Coordinate(axis, _) => &axis.name,
                    Column::Measured(_) => "u",
                    Column::Text => {
                        table.cells.push_field(cell);
                        continue;
                    }
                    Column::Dropped => continue,
                };
                let plain = marks.with_point(cell, line);
                let number =
                    plain.parse().map_err(|_| format!("{name} is `{cell}`; write a plain number, or remove the row"));
                number
                    .and_then(|number| table.push(column, number, &plain))
                    .map_err(|message| (Some(line), message))?;
            }
        }
        marks.doubt(delimiter).map_or(Ok(table), Err)
    }

    /// The header is the first row that, under some separator, names every column.
    /// It comes after the separator and the count of records up to and including it.
    fn find_header(self, text: &str) -> Result<(u8, usize, StringRecord), String> {
        let wanted = self.names();
        let names_all = |row: &StringRecord| wanted.iter().all(|name| row.iter().any(|cell| title(cell).0 == *name));
        let found = b",;\t|".iter().find_map(|&delimiter| {
            let mut rows = reader(text, delimiter).into_records().take(MAX_TITLE_ROWS).flatten().enumerate();
            rows.find(|(_, row)| names_all(row)).map(|(index, header)| (delimiter, index + 1, header))
        });
        found.ok_or_else(|| format!("no row names all the columns; start the file with `{}`", wanted.join(",")))
    }

    fn columns(self, header: &StringRecord) -> Result<Vec<Column<'a>>, String> {
        let named = |name: &str| header.iter().filter(|cell| title(cell).0 == name).count();
        if let Some(name) = self.names().into_iter().find(|name| named(name) > 1) {
            return Err(format!("two columns are named `{name}`; keep one"));
        }
        let column = |cell: &str| {
            let (name, unit) = title(cell);
            let unit_of = |dimensions: &[Dimension]| {
                let exact = |text: &str| Unit::parse(text).filter(|unit| dimensions.contains(&unit.dimension));
                // A header in one letter case is still plain, except that MPA may be mPa or MPa.
                let folded = |text: &str| Some(text.to_lowercase().replace("pa", "Pa")).filter(|text| text != "mPa");
                let read = |text| exact(text).or_else(|| exact(&folded(text)?));
                let wrong = || format!("column `{cell}` needs the unit of {}, or none", dimensions[0]);
                unit.map(|text| read(text).ok_or_else(wrong)).transpose()
            };
            Ok(match self.axes.iter().find(|axis| axis.name == name) {
                Some(axis) if axis.index == TIME => Column::Coordinate(axis, unit_of(&[Dimension::TIME])?),
                Some(axis) => Column::Coordinate(axis, unit_of(&[Dimension::LENGTH])?),
                None if name == "u" && self.measured => {
                    Column::Measured(unit_of(&[Dimension::PRESSURE, Dimension::LENGTH])?)
                }
                None if name == "u" || name.is_empty() => Column::Dropped,
                None => Column::Text,
            })
        };
        header.iter().map(column).collect()
    }
}

impl PointTable {
    fn begin_row(&mut self, line: u64) {
        self.lines.push(line);
        self.points.push(Point::default());
    }

    fn push(&mut self, column: Column, number: f64, cell: &str) -> Result<(), String> {
        let to_si = |unit: Option<Unit>| unit.map_or(number, |unit| unit.to_si(number));
        match column {
            Column::Coordinate(axis, unit) if axis.holds(to_si(unit)) => {
                self.points[self.lines.len() - 1][axis.index] = to_si(unit);
                self.cells.push_field(cell);
            }
            Column::Coordinate(Axis { index, name, low, high }, unit) => {
                let usual = if *index == TIME { "us" } else { "mm" };
                let remedy = format!("remove the row, or give the unit in the header, as in `{name} [{usual}]`");
                return Err(format!("{name} = {} is outside the domain, {low} to {high}; {remedy}", to_si(unit)));
            }
            Column::Measured(unit) if to_si(unit).abs() < 1e100 => self.values.push(to_si(unit)),
            _ => return Err(format!("u is `{cell}`; write a finite number, or remove the row")),
        }
        Ok(())
    }
}

fn reader(text: &str, delimiter: u8) -> csv::Reader<&[u8]> {
    csv::ReaderBuilder::new().delimiter(delimiter).has_headers(false).flexible(true).from_reader(text.as_bytes())
}

/// The name in `t [us]`, `T (us)` or NumPy's `# t`, and the unit if there is one.
fn title(cell: &str) -> (String, Option<&str>) {
    let cell = cell.trim().trim_start_matches('#').trim_matches([' ', '"']);
    let (name, unit) = cell.split_once(['[', '(']).map_or((cell, None), |(name, unit)| (name, Some(unit)));
    (name.trim().to_lowercase(), unit.map(|unit| unit.trim_end_matches([']', ')'])))
}

/// How a file uses points and commas in its numbers. Only the whole file can tell whether 1,250 is 1250.
#[derive(Default)]
struct Marks {
    /// For the point and then the comma: whether it is seen where it can only be a decimal mark.
    decimal: [bool; 2],
    /// Likewise, the first number in which it might group thousands.
    doubtful: [Option<(u64, String)>; 2],
}

impl Marks {
    fn with_point<'a>(&mut self, cell: &'a str, line: u64) -> Cow<'a, str> {
        let Some(at) = cell.bytes().position(|byte| byte == b'.' || byte == b',') else {
            return cell.replace('−', "-").into();
        };
        let (mark, whole) = (usize::from(cell.as_bytes()[at] == b','), cell[..at].trim_start_matches(['-', '−']));
        if cell.len() == at + 4
            && (1..=3).contains(&whole.len())
            && !whole.starts_with('0')
            && !cell.contains(['e', 'E'])
        {
            self.doubtful[mark].get_or_insert_with(|| (line, cell.to_owned()));
        } else {
            self.decimal[mark] = true;
        }
        if mark == 0 && cell.is_ascii() { cell.into() } else { cell.replace(',', ".").replace('−', "-").into() }
    }

    fn doubt(self, delimiter: u8) -> Option<Fault> {
        let seen = [0, 1].map(|mark| self.decimal[mark] || self.doubtful[mark].is_some());
        // A semicolon file comes from a locale with decimal commas.
        let unclear = [seen[1], seen[0] || !self.decimal[1] && delimiter != b';'];
        let (line, cell) =
            self.doubtful.into_iter().zip(unclear).filter(|(_, unclear)| *unclear).find_map(|(first, _)| first)?;
        Some((
            Some(line),
            format!("`{cell}` may be a decimal or thousands; use decimal points and no grouping throughout"),
        ))
    }
}
