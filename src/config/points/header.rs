//! Finds a text's header among any title rows, with its units and the separator of the rows below.

use super::columns::Column;
use super::rows::{Rest, Row, SEPARATORS};
use super::title::{NO_UNIT, Title, column_unit};
use super::{Measured, Wanted};
use crate::config::units::Dimension;

/// Rows that are searched for the header, and that show the separator.
const FIRST_ROWS: usize = 50;

pub struct Header<'a> {
    pub titles: Vec<String>,
    /// That of the `body`.
    pub separator: u8,
    pub body: Rest<'a>,
}

impl<'a> Header<'a> {
    /// The header is a row that, under some separator, names every column. A title row such as `Time,12:03` may do so
    /// too, so the first choice is one with numbers below it.
    pub fn find(text: &'a str, wanted: Wanted) -> Result<Self, String> {
        let whole = Rest { text, lines_before: 0 };
        let mut candidates: Vec<Self> =
            SEPARATORS.iter().flat_map(|&separator| Self::candidates(whole, separator, wanted)).collect();
        if candidates.is_empty() {
            let of_signal = || SEPARATORS.iter().find_map(|&separator| Self::of_signal(whole, separator, wanted));
            return Self::implied(whole, wanted).or_else(of_signal).ok_or_else(|| missing(wanted));
        }
        let best = candidates.iter().position(|header| header.has_numbers(wanted)).unwrap_or(0);
        candidates.swap_remove(best).with_row_of_units(wanted)
    }

    /// Whether any row names every column, or the text has no titles and a column for each.
    pub fn exists(text: &'a str, wanted: Wanted) -> bool {
        let whole = Rest { text, lines_before: 0 };
        let is_named = SEPARATORS.iter().any(|&separator| !Self::candidates(whole, separator, wanted).is_empty());
        is_named || Self::implied(whole, wanted).is_some()
    }

    fn candidates(whole: Rest<'a>, separator: u8, wanted: Wanted) -> Vec<Self> {
        let mut rows = whole.rows(separator);
        let mut candidates = Vec::new();
        for _ in 0..FIRST_ROWS {
            let Some(row) = rows.read() else { break };
            let titles = titles(&row, separator);
            // One title shows no separator, and `numpy.savetxt` writes its header as typed, whatever the rows have.
            let may_differ = titles.len() == 1 || row.cells[0].starts_with('#');
            if wanted.is_named_by(&titles) {
                let body = rows.rest();
                let mut options = [separator].into_iter().chain(SEPARATORS).filter(|_| may_differ);
                let separator = options.find(|option| splits_into(body, *option, titles.len())).unwrap_or(separator);
                candidates.push(Self { titles, separator, body });
            }
        }
        candidates
    }

    /// What `numpy.savetxt` writes by default is an array: numbers between spaces, and no header.
    fn implied(whole: Rest<'a>, wanted: Wanted) -> Option<Self> {
        let mut rows = whole.rows(b' ');
        let first = rows.read().filter(|row| row.cells.iter().all(|cell| cell.parse::<f64>().is_ok()))?;
        Some(Self { titles: wanted.implied_header(first.width())?, separator: b' ', body: whole })
    }

    /// An oscilloscope has titles of its own above its times and values. They must not give the times in another unit.
    fn of_signal(whole: Rest<'a>, separator: u8, wanted: Wanted) -> Option<Self> {
        let is_other_unit = |cell: &&str| {
            let unit = column_unit(Title::new(cell).unit.unwrap_or(cell));
            unit.is_some_and(|unit| unit.dimension == Dimension::TIME && unit.to_si(1.0) != 1.0)
        };
        let mut rows = whole.rows(separator);
        for _ in (0..FIRST_ROWS).filter(|_| wanted.measured == Measured::Signal) {
            let body = rows.rest();
            let row = rows.read().filter(|row| !row.cells.iter().any(is_other_unit))?;
            if row.width() == 2 && row.has_number(0) && row.has_number(1) {
                return Some(Self { titles: wanted.implied_header(2)?, separator, body });
            }
        }
        None
    }

    /// The places of the columns that pass `test`.
    fn places(&self, wanted: Wanted, test: impl Fn(&Column) -> bool) -> Vec<usize> {
        let columns = wanted.columns(&self.titles).unwrap_or_default();
        (0..columns.len()).filter(|&place| test(&columns[place])).collect()
    }

    /// Whether the first row has coordinates, or the second after a row of units.
    fn has_numbers(&self, wanted: Wanted) -> bool {
        let places = self.places(wanted, |column| matches!(column, Column::Coordinate(..)));
        let mut rows = self.units(wanted).map_or(self.body, |(_, below)| below).rows(self.separator);
        !places.is_empty() && rows.read().is_some_and(|row| places.iter().all(|&place| row.has_number(place)))
    }

    /// The first row, if it holds units and no numbers: the unit of each column that has one, and the rows below.
    fn units(&self, wanted: Wanted) -> Option<(Vec<(usize, String)>, Rest<'a>)> {
        let places = self.places(wanted, |column| column.quantity().is_some());
        let mut rows = self.body.rows(self.separator);
        let row = rows.read().filter(|row| !places.iter().any(|&place| row.has_number(place)))?;
        let unit = |place: usize| {
            let unit = row.labels(self.separator).get(place)?.trim_matches(['#', ' ', '[', ']', '(', ')']);
            (!unit.is_empty()).then(|| (place, unit.to_owned()))
        };
        let mut units: Vec<(usize, String)> = places.into_iter().filter_map(unit).collect();
        let has_units = units.iter().any(|(_, unit)| unit == NO_UNIT || column_unit(unit).is_some());
        units.retain(|(_, unit)| unit != NO_UNIT);
        has_units.then(|| (units, rows.rest()))
    }

    /// Moves a row of units into the titles.
    fn with_row_of_units(mut self, wanted: Wanted) -> Result<Self, String> {
        let Some((units, body)) = self.units(wanted) else { return Ok(self) };
        for (column, unit) in units {
            let title = &mut self.titles[column];
            match Title::new(title).unit {
                None => *title = format!("{title} [{unit}]"),
                Some(own) if column_unit(own) == column_unit(&unit) => {}
                Some(_) => return Err(format!("column `{title}` has the unit `{unit}` below it; keep one of the two")),
            }
        }
        Ok(Self { body, ..self })
    }
}

/// Between spaces, the unit in `x [mm]` is no title of its own.
fn titles(row: &Row, separator: u8) -> Vec<String> {
    let is_unit_of = |_: &&str, next: &&str| separator == b' ' && next.starts_with(['[', '(']);
    row.labels(separator).chunk_by(is_unit_of).map(|words| words.join(" ")).collect()
}

/// Whether the widest of the first rows has `width` cells.
fn splits_into(body: Rest, separator: u8, width: usize) -> bool {
    let mut rows = body.rows(separator);
    let widths = std::iter::from_fn(|| rows.read().map(|row| if row.looks_like_comment() { 0 } else { row.width() }));
    widths.take(FIRST_ROWS).max() == Some(width)
}

fn missing(wanted: Wanted) -> String {
    let remedy = match wanted.measured {
        Measured::Nothing => "`",
        Measured::ColumnU => "`, or, if each sensor has a column, add `sensors = \"positions.csv\"` under [data]",
        Measured::Signal => ",u`",
        Measured::EachSensor => "` and a title for each sensor",
    };
    format!("no row names all the columns; start the file with `{}{remedy}", wanted.names().join(","))
}
