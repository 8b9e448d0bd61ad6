//! Tables of points, as people and spreadsheets save them.

use std::path::Path;

use csv::StringRecord;

use super::units::{Dimension, Unit};
use crate::error::{Error, Result};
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

/// The rows of a points file, without any column `u`.
#[derive(Default)]
pub struct PointTable {
    pub header: Vec<String>,
    /// Every cell, row after row; coordinates have a decimal point.
    pub cells: StringRecord,
    /// In SI.
    pub points: Vec<Point>,
}

/// The columns that hold coordinates, as the header names them.
struct Columns {
    delimiter: u8,
    header: StringRecord,
    /// For each column, its axis and unit.
    axes: Vec<Option<(Axis, Option<Unit>)>>,
    /// Records up to and including the header.
    skipped: usize,
}

/// Reads the points, and refuses any outside `bounds`.
pub fn read(path: &Path, bounds: &[Axis]) -> Result<PointTable> {
    let text = super::read_text(path, MAX_FILE_BYTES)?;
    let columns = find_header(&text, bounds).map_err(|message| Error::input(path.display(), message))?;
    let kept: Vec<usize> =
        (0..columns.header.len()).filter(|&i| !["u", ""].contains(&&*title(&columns.header[i]).0)).collect();
    let mut table = PointTable {
        header: kept.iter().map(|&i| columns.header[i].trim().to_owned()).collect(),
        ..Default::default()
    };
    let (mut reader, mut record) = (reader(&text, columns.delimiter), StringRecord::new());
    reader.records().take(columns.skipped).for_each(drop);
    while reader.read_record(&mut record).map_err(|error| Error::input(path.display(), error))? {
        if record.iter().all(|cell| cell.trim().is_empty()) || record[0].starts_with("# ") {
            continue;
        }
        let line = record.position().map_or(0, |position| position.line());
        let refuse = |message: String| Error::input(format!("{}:{line}", path.display()), message);
        if record.iter().skip(columns.header.len()).any(|cell| !cell.trim().is_empty()) {
            return Err(refuse("more cells than the header has; with decimal commas, separate cells by `;`".into()));
        }
        let mut point = Point::default();
        for &column in &kept {
            let cell = record.get(column).unwrap_or_default().trim();
            let Some((own, unit)) = &columns.axes[column] else {
                table.cells.push_field(cell);
                continue;
            };
            let &Axis { index: axis, ref name, low, high } = own;
            let cell = decimal_point(cell, columns.delimiter).map_err(refuse)?;
            let number: f64 = cell.parse().map_err(|_| refuse(format!("{name} is `{cell}`; write a plain number")))?;
            point[axis] = unit.map_or(number, |unit| unit.to_si(number));
            if !own.holds(point[axis]) {
                let remedy = format!(
                    "remove the row, or give the unit in the header, as in `{name} [{}]`",
                    if axis == TIME { "us" } else { "mm" }
                );
                return Err(refuse(format!(
                    "{name} = {} is outside the domain, {low} to {high}; {remedy}",
                    point[axis]
                )));
            }
            table.cells.push_field(&cell);
        }
        table.points.push(point);
    }
    Ok(table)
}

fn reader(text: &str, delimiter: u8) -> csv::Reader<&[u8]> {
    csv::ReaderBuilder::new().delimiter(delimiter).has_headers(false).flexible(true).from_reader(text.as_bytes())
}

/// The header is the first row that, under some separator, names every axis.
fn find_header(text: &str, bounds: &[Axis]) -> Result<Columns, String> {
    let wanted: Vec<&str> = bounds.iter().map(|axis| axis.name.as_str()).collect();
    let names_all = |row: &StringRecord| wanted.iter().all(|name| row.iter().any(|cell| title(cell).0 == *name));
    let found = b",;\t|".iter().find_map(|&delimiter| {
        let mut rows = reader(text, delimiter).into_records().take(MAX_TITLE_ROWS).flatten().enumerate();
        rows.find(|(_, row)| names_all(row)).map(|(index, header)| (delimiter, index + 1, header))
    });
    let (delimiter, skipped, header) =
        found.ok_or_else(|| format!("no row names all the columns; start the file with `{}`", wanted.join(",")))?;
    let mut axes: Vec<Option<(Axis, Option<Unit>)>> = Vec::new();
    for cell in &header {
        let (name, unit) = title(cell);
        let Some(axis) = bounds.iter().find(|axis| axis.name == name) else {
            axes.push(None);
            continue;
        };
        if axes.iter().flatten().any(|(seen, _)| seen == axis) {
            return Err(format!("two columns are named `{name}`; keep one"));
        }
        let dimension = if axis.index == TIME { Dimension::TIME } else { Dimension::LENGTH };
        let read_unit = |text| Unit::parse(text).filter(|unit| unit.dimension == dimension);
        let unit = unit.map(|text| read_unit(text).ok_or(format!("column `{cell}` needs the unit of {dimension}")));
        axes.push(Some((axis.clone(), unit.transpose()?)));
    }
    Ok(Columns { delimiter, header, axes, skipped })
}

/// The name in `t [us]`, `T (us)` or NumPy's `# t`, and the unit if there is one.
fn title(cell: &str) -> (String, Option<&str>) {
    let cell = cell.trim().trim_start_matches('#').trim_matches([' ', '"']);
    let (name, unit) = cell.split_once(['[', '(']).map_or((cell, None), |(name, unit)| (name, Some(unit)));
    (name.trim().to_lowercase(), unit.map(|unit| unit.trim_end_matches([']', ')'])))
}

fn decimal_point(cell: &str, delimiter: u8) -> Result<std::borrow::Cow<'_, str>, String> {
    if !cell.contains([',', '−']) {
        return Ok(cell.into());
    }
    // A semicolon file comes from a locale with decimal commas; elsewhere 1,250 may be 1250.
    let groups_thousands = cell
        .split_once(',')
        .is_some_and(|(whole, rest)| rest.len() == 3 && !whole.trim_start_matches('-').starts_with('0'));
    if groups_thousands && delimiter != b';' {
        return Err(format!("`{cell}` may be a decimal or thousands; write it with a point and no separator"));
    }
    Ok(cell.replace(',', ".").replace('−', "-").into())
}
