//! The name and the unit in a column's title.

use crate::config::units::{Dimension, Unit};

/// What a column of numbers can hold.
const DIMENSIONS: [Dimension; 3] = [Dimension::LENGTH, Dimension::TIME, Dimension::PRESSURE];

/// How people mark a pure number.
pub const NO_UNIT: &str = "-";

/// Words for units, and their symbols. A word comes before any other that is a part of it.
const WORDS: [(&str, &str); 18] = [
    ("mega", "M"),
    ("kilo", "k"),
    ("centi", "c"),
    ("milli", "m"),
    ("microns", "um"),
    ("micro", "u"),
    ("nano", "n"),
    ("seconds", "s"),
    ("second", "s"),
    ("secs", "s"),
    ("sec", "s"),
    ("metres", "m"),
    ("metre", "m"),
    ("meters", "m"),
    ("meter", "m"),
    ("pascals", "pa"),
    ("pascal", "pa"),
    ("pa", "Pa"),
];

pub struct Title<'a> {
    pub name: &'a str,
    pub unit: Option<&'a str>,
    /// Whether the unit has no brackets, so that it might be a part of the name.
    pub is_suffixed: bool,
}

impl<'a> Title<'a> {
    /// Reads `t`, `t [us]`, `Time (s)`, `t_s`, `t/ms`, `t in ms` and NumPy's `# t`.
    pub fn new(cell: &'a str) -> Self {
        let cell = cell.trim().trim_start_matches('#').trim_matches([' ', '"']);
        let bracketed = cell.strip_suffix([']', ')']).and_then(|open| open.split_once(['[', '(']));
        if let Some((name, unit)) = bracketed.filter(|(_, unit)| !unit.contains(['[', '('])) {
            let unit = Some(unit.trim()).filter(|unit| !["", NO_UNIT].contains(unit));
            return Self { name: name.trim_end_matches([' ', '_']), unit, is_suffixed: false };
        }
        // The parser would take the label in `probe_m1` for a metre.
        let is_unit = |suffix: &str| suffix.chars().all(char::is_alphabetic) && column_unit(suffix).is_some();
        match cell.rsplit_once(['_', '/', ' ']).filter(|(_, suffix)| is_unit(suffix)) {
            Some((name, unit)) => Self {
                name: name.trim_end_matches(" in").trim_end_matches([' ', '/']),
                unit: Some(unit),
                is_suffixed: true,
            },
            None => Self { name: cell, unit: None, is_suffixed: false },
        }
    }

    pub fn is(&self, name: &str) -> bool {
        self.name.eq_ignore_ascii_case(name)
    }
}

/// The unit of a length, a time or a pressure, as a symbol or in words.
pub fn column_unit(text: &str) -> Option<Unit> {
    let parse = |text: &str| Unit::parse(text).filter(|unit| DIMENSIONS.contains(&unit.dimension));
    let folded = || {
        let lower = text.to_lowercase();
        // A header in one letter case is still plain, except that MPA may be mPa or MPa.
        (lower != "mpa").then(|| WORDS.iter().fold(lower, |text, (word, symbol)| text.replace(word, symbol)))
    };
    parse(text).or_else(|| parse(&folded()?))
}
