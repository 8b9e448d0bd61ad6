//! What each column of a table holds, going by its title.

use super::title::{Title, column_unit};
use super::{Axis, Measured, Wanted};
use crate::config::units::{Dimension, Unit};
use crate::formula::TIME;

#[derive(Clone, Copy)]
pub enum Column<'a> {
    Coordinate(&'a Axis, Unit),
    Measured(Unit),
    Text,
    Dropped,
}

impl Column<'_> {
    /// What the column is called in messages, if it holds numbers.
    pub fn quantity(&self) -> Option<&str> {
        match self {
            Self::Coordinate(axis, _) => Some(&axis.name),
            Self::Measured(_) => Some("u"),
            Self::Text | Self::Dropped => None,
        }
    }
}

/// Whether `title` is one that people give to the axis or the field `name`.
fn stands_for(title: &Title, name: &str) -> bool {
    let is_time_unit = |unit: &str| column_unit(unit).is_some_and(|unit| unit.dimension == Dimension::TIME);
    title.is(name)
        || match name {
            "t" => title.is("time") || title.is("times") || title.is("") && title.unit.is_some_and(is_time_unit),
            "u" => title.is("displacement") || is_pressure(title),
            _ => false,
        }
}

pub fn is_space_axis(title: &Title) -> bool {
    ["x", "y", "z", "r"].iter().any(|name| title.is(name))
}

fn is_pressure(title: &Title) -> bool {
    title.is("p") || title.is("pressure")
}

/// The column for `name`. Among rivals, such as `t`, `T` and `time`, only the very name wins.
fn find(titles: &[Title], name: &str) -> Result<usize, String> {
    let mut rivals: Vec<usize> = (0..titles.len()).filter(|&index| stands_for(&titles[index], name)).collect();
    if rivals.len() > 1 {
        rivals.retain(|&index| titles[index].name == name && !titles[index].is_suffixed);
    }
    match rivals[..] {
        [index] => Ok(index),
        _ => Err(format!("two columns stand for `{name}`; keep one")),
    }
}

/// The title's unit, which must have one of `dimensions`; SI if it has none.
fn unit_of(cell: &str, dimensions: &[Dimension]) -> Result<Unit, String> {
    let Some(text) = Title::new(cell).unit else { return Ok(Unit::ONE) };
    let unit = column_unit(text).filter(|unit| dimensions.contains(&unit.dimension));
    unit.ok_or_else(|| format!("column `{cell}` needs the unit of {}, or none", dimensions[0]))
}

impl<'a> Wanted<'a> {
    /// The columns that must be there, in the order that holds where there are no titles.
    pub(super) fn names(self) -> Vec<&'a str> {
        let field = (self.measured == Measured::ColumnU).then_some("u");
        self.axes.iter().map(|axis| axis.name.as_str()).chain(field).collect()
    }

    pub(super) fn is_named_by(self, header: &[String]) -> bool {
        self.names().iter().all(|name| header.iter().any(|cell| stands_for(&Title::new(cell), name)))
    }

    /// `header` names every column that must be there.
    pub(super) fn columns(self, header: &[String]) -> Result<Vec<Column<'a>>, String> {
        let titles: Vec<Title> = header.iter().map(|cell| Title::new(cell)).collect();
        let places: Vec<usize> = self.names().iter().map(|name| find(&titles, name)).collect::<Result<_, _>>()?;
        let column = |(place, (cell, title)): (usize, (&String, &Title))| match places
            .iter()
            .position(|wanted| *wanted == place)
            .map(|index| self.axes.get(index))
        {
            Some(Some(axis)) => {
                let dimension = if axis.index == TIME { Dimension::TIME } else { Dimension::LENGTH };
                Ok(Column::Coordinate(axis, unit_of(cell, &[dimension])?))
            }
            Some(None) => self.measured_column(cell),
            None => self.other_column(cell, title),
        };
        header.iter().zip(&titles).enumerate().map(column).collect()
    }

    fn measured_column(self, cell: &str) -> Result<Column<'a>, String> {
        let title = Title::new(cell);
        let named = [(is_pressure(&title), Dimension::PRESSURE), (title.is("displacement"), Dimension::LENGTH)];
        let named = named.into_iter().find_map(|(is_so, dimension)| is_so.then_some(dimension));
        let unit = match (self.field, named) {
            (Some(field), Some(named)) if field != named => {
                return Err(format!("column `{cell}` is {named}, and this problem's u is {field}; convert it"));
            }
            (Some(dimension), _) | (_, Some(dimension)) => unit_of(cell, &[dimension]),
            (None, None) => unit_of(cell, &[Dimension::PRESSURE, Dimension::LENGTH]),
        };
        // An oscilloscope's volts stay as they are.
        let unit = if self.measured == Measured::Signal { unit.or(Ok(Unit::ONE)) } else { unit };
        unit.map(Column::Measured)
    }

    /// A column that is none of `names`.
    fn other_column(self, cell: &str, title: &Title) -> Result<Column<'a>, String> {
        let is_stray_axis = is_space_axis(title) && !self.axes.iter().any(|axis| title.is(&axis.name));
        match self.measured {
            Measured::EachSensor if is_stray_axis => {
                Err(format!("column `{cell}` gives positions, and so does `sensors` under [data]; remove one"))
            }
            _ if is_stray_axis => {
                Err(format!("column `{cell}` is an axis that the problem does not have; remove or rename it"))
            }
            Measured::Signal if title.unit.is_some() => self.measured_column(cell),
            _ if title.is("") => Ok(Column::Dropped),
            Measured::EachSensor | Measured::Signal => self.measured_column(cell),
            _ if title.is("u") && !title.is_suffixed => Ok(Column::Dropped),
            _ => Ok(Column::Text),
        }
    }
}
