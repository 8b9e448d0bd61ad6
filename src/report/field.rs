//! A field at the user's points or on a grid, as CSV or .npy.

use std::io::{self, Write};

use ndarray::ArrayViewD;
use ndarray_npy::WriteNpyExt;

use super::as_text;
use crate::config::points::{AXIS_NAMES, PointTable};
use crate::formula::Point;
use crate::problem::Frame;
use crate::sampling::lattice;

/// Where a field is wanted, in the user's units.
pub enum Sites {
    Table(PointTable),
    /// `nodes` has a count for each of `axes`.
    Grid {
        axes: Vec<usize>,
        nodes: Vec<usize>,
        points: Vec<Point>,
    },
}

impl Sites {
    pub fn grid(frame: &Frame, nodes: Option<Vec<usize>>) -> Self {
        let axes: Vec<usize> = frame.bounds.iter().map(|(axis, _)| *axis).collect();
        let nodes = nodes.unwrap_or_else(|| vec![[401, 81, 31][axes.len() - 2]; axes.len()]);
        let fractions = lattice(&axes, |axis| nodes[axis.min(nodes.len() - 1)]);
        Self::Grid { points: fractions.iter().map(|fraction| frame.at_fraction(fraction)).collect(), axes, nodes }
    }

    pub fn points(&self) -> &[Point] {
        let (Self::Table(PointTable { points, .. }) | Self::Grid { points, .. }) = self;
        points
    }

    /// One row for each point, with the shortest digits that read back as the same number.
    pub fn write_csv(&self, out: impl Write, values: &[f64]) -> io::Result<()> {
        let (mut writer, mut digits) =
            (csv::WriterBuilder::new().buffer_capacity(1 << 16).from_writer(out), zmij::Buffer::new());
        let header: Vec<_> = match self {
            Self::Table(table) => table.header.iter().map(|title| as_text(title)).collect(),
            Self::Grid { axes, .. } => axes.iter().map(|&axis| AXIS_NAMES[axis].into()).collect(),
        };
        writer.write_record(header.iter().map(|title| title.as_bytes()).chain([&b"u"[..]])).map_err(io_cause)?;
        for (row, value) in values.iter().enumerate() {
            for column in 0..header.len() {
                match self {
                    Self::Table(table) => writer.write_field(&*as_text(&table.cells[row * header.len() + column])),
                    Self::Grid { axes, points, .. } => writer.write_field(digits.format(points[row][axes[column]])),
                }
                .map_err(io_cause)?;
            }
            writer.write_record([digits.format(*value)]).map_err(io_cause)?;
        }
        writer.flush()
    }

    /// The values alone: a vector for a table, and for a grid an array indexed `[t, z, y, x]`.
    pub fn write_npy(&self, out: impl Write, values: &[f64]) -> io::Result<()> {
        let shape = match self {
            Self::Table(_) => vec![values.len()],
            Self::Grid { nodes, .. } => nodes.iter().rev().copied().collect(),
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
