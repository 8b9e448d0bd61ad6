//! A field at the user's points or on a grid, as CSV, .npy or VTK.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use ndarray::{Array2, ArrayViewD};
use ndarray_npy::WriteNpyExt;
use rayon::prelude::*;

use super::{as_text, vtk};
use crate::config::points::{Axis, PointTable};
use crate::error::{Error, Result};
use crate::files::{has_extension, write_whole};
use crate::formula::Point;
use crate::problem::{Frame, rounded};

/// Rows that one thread turns into text at a time.
const BLOCK: usize = 1 << 13;

/// Where a field is wanted, in the user's units.
pub enum Sites {
    Table(PointTable),
    /// Every position at every time.
    Product {
        columns: Vec<Axis>,
        /// `None` for a peak map.
        times: Option<Vec<f64>>,
        /// The nodes along each space axis, if the positions are a regular grid whose last axis varies fastest.
        nodes: Option<Vec<usize>>,
        points: Vec<Point>,
    },
}

/// Refuses a file whose ending promises a format that is not written. One with no ending, a pipe and a device get CSV.
pub fn check_ending(path: &Path) -> Result<()> {
    let is_stream = path.metadata().is_ok_and(|found| !found.is_file() && !found.is_dir());
    let is_written = is_vtk(path) || has_extension(path, "csv") || has_extension(path, "npy");
    match path.extension() {
        Some(ending) if !is_written && !is_stream => {
            let remedy = "end the name in .csv, .npy, .vti or .pvd";
            Err(Error::input("--out", format!("a field is not written as .{}; {remedy}", ending.display())))
        }
        _ => Ok(()),
    }
}

/// Whether the file is of a kind that holds a grid only.
pub fn is_vtk(path: &Path) -> bool {
    has_extension(path, "vti") || has_extension(path, "pvd")
}

/// Where the images of a .pvd file go.
pub fn images_folder(path: &Path) -> Option<PathBuf> {
    has_extension(path, "pvd").then(|| path.with_extension("images"))
}

impl Sites {
    pub fn product(frame: &Frame, positions: Vec<Point>, nodes: Option<Vec<usize>>, times: Option<Vec<f64>>) -> Self {
        let Some(each) = &times else {
            return Self::Product { columns: frame.space().to_vec(), times, nodes, points: positions };
        };
        let points = each.iter().flat_map(|&t| positions.iter().map(move |&[x, y, z, _]| [x, y, z, t])).collect();
        Self::Product { columns: frame.axes.clone(), times, nodes, points }
    }

    pub fn points(&self) -> &[Point] {
        let (Self::Table(PointTable { points, .. }) | Self::Product { points, .. }) = self;
        points
    }

    /// Writes the file in the format of its ending. A .pvd file comes with a folder of images, one for each time.
    pub fn save(&self, path: &Path, axes: &[Axis], values: &[f64]) -> Result<()> {
        let create = |folder: &Path| std::fs::create_dir_all(folder).map_err(|cause| Error::write(path, cause));
        path.parent().map_or(Ok(()), create)?;
        let (times, nodes) = match self {
            Self::Product { times, nodes: Some(nodes), .. } if is_vtk(path) => (times, nodes),
            _ if has_extension(path, "npy") => return write_whole(path, |file| self.write_npy(file, axes, values)),
            _ => return write_whole(path, |file| self.write_csv(file, values)),
        };
        let levels = times.as_deref().unwrap_or(&[0.0]).iter().zip(values.chunks(nodes.iter().product()));
        let Some(folder) = images_folder(path) else {
            let name =
                |time: &f64| if times.is_some() { format!("u at t = {}", rounded(*time, 9)) } else { "u".into() };
            let arrays: Vec<_> = levels.map(|(time, level)| (name(time), level)).collect();
            return write_whole(path, |file| vtk::write_image(file, axes, nodes, &arrays));
        };
        create(&folder)?;
        let mut images = Vec::new();
        for (index, (time, level)) in levels.enumerate() {
            let name = format!("{index}.vti");
            write_whole(&folder.join(&name), |file| vtk::write_image(file, axes, nodes, &[("u".into(), level)]))?;
            images.push((*time, format!("{}/{name}", folder.file_name().unwrap_or_default().display())));
        }
        write_whole(path, |file| vtk::write_series(file, &images))
    }

    /// One row for each point, with the shortest digits that read back as the same number.
    pub fn write_csv(&self, mut out: impl Write, values: &[f64]) -> io::Result<()> {
        let header: Vec<_> = match self {
            Self::Table(table) => table.header.iter().map(|title| as_text(title)).collect(),
            Self::Product { columns, .. } => columns.iter().map(|axis| axis.name.as_str().into()).collect(),
        };
        let text = |first: usize| -> csv::Result<Vec<u8>> {
            let (mut writer, mut digits) = (csv::Writer::from_writer(Vec::new()), zmij::Buffer::new());
            if first == 0 {
                writer.write_record(header.iter().map(|title| title.as_bytes()).chain([&b"u"[..]]))?;
            }
            for (row, value) in values.iter().enumerate().skip(first).take(BLOCK) {
                for column in 0..header.len() {
                    match self {
                        Self::Table(table) => writer.write_field(&*as_text(&table.cells[row * header.len() + column])),
                        Self::Product { columns, points, .. } => {
                            writer.write_field(digits.format(points[row][columns[column].index]))
                        }
                    }?;
                }
                writer.write_record([digits.format(*value)])?;
            }
            Ok(writer.into_inner().map_err(csv::IntoInnerError::into_error)?)
        };
        let firsts: Vec<usize> = (0..values.len().max(1)).step_by(BLOCK).collect();
        for firsts in firsts.chunks(64) {
            let blocks: Vec<Vec<u8>> = firsts.par_iter().copied().map(text).collect::<Result<_, _>>()?;
            blocks.iter().try_for_each(|block| out.write_all(block))?;
        }
        out.flush()
    }

    /// A grid is an array with time first. Anything else has a row for each point: its coordinates along `axes`, then u.
    fn write_npy(&self, out: impl Write, axes: &[Axis], values: &[f64]) -> io::Result<()> {
        let rows = |axes: &[Axis]| {
            let entry = |(row, column): (usize, usize)| {
                axes.get(column).map_or(values[row], |axis: &Axis| self.points()[row][axis.index])
            };
            Array2::from_shape_fn((values.len(), axes.len() + 1), entry)
        };
        match self {
            Self::Table(_) => rows(axes).write_npy(out),
            Self::Product { columns, nodes: None, .. } => rows(columns).write_npy(out),
            Self::Product { nodes: Some(nodes), times, .. } => {
                let shape: Vec<usize> = times.iter().map(Vec::len).chain(nodes.iter().copied()).collect();
                ArrayViewD::from_shape(shape, values).map_err(io::Error::other)?.write_npy(out)
            }
        }
        .map_err(io::Error::other)
    }
}
