//! A field at the user's points or on a grid, as CSV or .npy.

use std::io::{self, Write};

use ndarray::ArrayViewD;
use ndarray_npy::WriteNpyExt;

use super::as_text;
use crate::config::points::{Axis, PointTable};
use crate::formula::{Point, TIME};
use crate::problem::Frame;
use crate::sampling::lattice;

/// Where a field is wanted, in the user's units.
pub enum Sites {
    Table(PointTable),
    /// Every position at every time, laid out as an array of `shape`.
    Array {
        columns: Vec<Axis>,
        shape: Vec<usize>,
        points: Vec<Point>,
    },
}

/// Positions in space, and the shape of the array that they form.
pub struct Positions(pub Vec<Point>, pub Vec<usize>);

impl Positions {
    /// The regular grid with `nodes` along each axis; the last axis varies fastest.
    pub fn grid(frame: &Frame, nodes: Vec<usize>) -> Self {
        let fractions = lattice(&(0..nodes.len()).rev().collect::<Vec<_>>(), |axis| nodes[axis]);
        Self(fractions.iter().map(|fraction| frame.at_fraction(fraction)).collect(), nodes)
    }
}

impl Sites {
    /// Without `times` there is no time column, as for a peak map.
    pub fn array(frame: &Frame, Positions(positions, shape): Positions, times: Option<&[f64]>) -> Self {
        let Some(times) = times else {
            return Self::Array { columns: frame.space().to_vec(), shape, points: positions };
        };
        let points = times.iter().flat_map(|&t| positions.iter().map(move |&[x, y, z, _]| [x, y, z, t])).collect();
        Self::Array { columns: frame.axes.clone(), shape: [vec![times.len()], shape].concat(), points }
    }

    pub fn even_times(frame: &Frame, count: usize) -> Vec<f64> {
        lattice(&[TIME], |_| count).iter().map(|fraction| frame.at_fraction(fraction)[TIME]).collect()
    }

    pub fn points(&self) -> &[Point] {
        let (Self::Table(PointTable { points, .. }) | Self::Array { points, .. }) = self;
        points
    }

    /// One row for each point, with the shortest digits that read back as the same number.
    pub fn write_csv(&self, out: impl Write, values: &[f64]) -> io::Result<()> {
        let (mut writer, mut digits) =
            (csv::WriterBuilder::new().buffer_capacity(1 << 16).from_writer(out), zmij::Buffer::new());
        let header: Vec<_> = match self {
            Self::Table(table) => table.header.iter().map(|title| as_text(title)).collect(),
            Self::Array { columns, .. } => columns.iter().map(|axis| axis.name.as_str().into()).collect(),
        };
        writer.write_record(header.iter().map(|title| title.as_bytes()).chain([&b"u"[..]])).map_err(io_cause)?;
        for (row, value) in values.iter().enumerate() {
            for column in 0..header.len() {
                match self {
                    Self::Table(table) => writer.write_field(&*as_text(&table.cells[row * header.len() + column])),
                    Self::Array { columns, points, .. } => {
                        writer.write_field(digits.format(points[row][columns[column].index]))
                    }
                }
                .map_err(io_cause)?;
            }
            writer.write_record([digits.format(*value)]).map_err(io_cause)?;
        }
        writer.flush()
    }

    /// The values alone: a vector for a table, else an array with time first.
    pub fn write_npy(&self, out: impl Write, values: &[f64]) -> io::Result<()> {
        let shape = match self {
            Self::Table(_) => vec![values.len()],
            Self::Array { shape, .. } => shape.clone(),
        };
        ArrayViewD::from_shape(shape, values).map_err(io::Error::other)?.write_npy(out).map_err(io::Error::other)
    }
}

/// Keeps the kind of an I/O error, so that a closed pipe is still known as one.
fn io_cause(error: csv::Error) -> io::Error {
    match error.into_kind() {
        csv::ErrorKind::Io(cause) => cause,
        other => io::Error::other(format!("{other:?}")),
    }
}
