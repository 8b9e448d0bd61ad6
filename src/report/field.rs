//! A field at the user's points or on a grid, as CSV, .npy or VTK.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use faer::c64;
use ndarray::{Array2, ArrayViewD};
use ndarray_npy::WriteNpyExt;
use ndarray_npy::npy::header::{Header, Layout};
use rayon::prelude::*;

use super::{Values, as_text, vtk};
use crate::config::points::{Axis, PointTable};
use crate::error::{Error, Result};
use crate::files::{has_extension, write_whole};
use crate::formula::{Point, TIME};
use crate::problem::{Frame, rounded};

/// Rows that one thread turns into text at a time.
const BLOCK: usize = 1 << 13;

/// Where a field is wanted, in the user's units.
pub enum Sites {
    Table {
        columns: Vec<Axis>,
        table: PointTable,
    },
    /// Every position at every time.
    Product {
        columns: Vec<Axis>,
        /// `None` for a peak map, and for the phasors of a steady field.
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
        let (Self::Table { table: PointTable { points, .. }, .. } | Self::Product { points, .. }) = self;
        points
    }

    /// The points of the first time, which the later times repeat. All the rows of a table.
    pub fn positions(&self) -> &[Point] {
        match self {
            Self::Product { times: Some(times), points, .. } => &points[..points.len() / times.len()],
            _ => self.points(),
        }
    }

    fn columns(&self) -> &[Axis] {
        let (Self::Table { columns, .. } | Self::Product { columns, .. }) = self;
        columns
    }

    pub fn has_times(&self) -> bool {
        self.columns().iter().any(|axis| axis.index == TIME)
    }

    /// Writes the file in the format of its ending. A .pvd file comes with a folder of images, one for each time.
    pub fn save(&self, path: &Path, axes: &[Axis], values: &Values) -> Result<()> {
        let create = |folder: &Path| std::fs::create_dir_all(folder).map_err(|cause| Error::write(path, cause));
        path.parent().map_or(Ok(()), create)?;
        let (times, nodes) = match self {
            Self::Product { times, nodes: Some(nodes), .. } if is_vtk(path) => (times, nodes),
            _ if has_extension(path, "npy") => return write_whole(path, |file| self.write_npy(file, values)),
            _ => return write_whole(path, |file| self.write_csv(file, values)),
        };
        let columns = values.columns();
        let levels = times.as_deref().unwrap_or(&[0.0]).iter().zip(columns[0].1.chunks(nodes.iter().product()));
        let Some(folder) = images_folder(path) else {
            let arrays: Vec<(String, &[f64])> = match times {
                Some(_) => levels.map(|(time, level)| (format!("u at t = {}", rounded(*time, 9)), level)).collect(),
                None => columns.iter().map(|(title, column)| (title.to_string(), &**column)).collect(),
            };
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
    pub fn write_csv(&self, mut out: impl Write, values: &Values) -> io::Result<()> {
        let answers = values.columns();
        let header: Vec<_> = match self {
            Self::Table { table, .. } => table.header.iter().map(|title| as_text(title)).collect(),
            Self::Product { columns, .. } => columns.iter().map(|axis| axis.name.as_str().into()).collect(),
        };
        // A table that was written earlier may serve as points. Its answers give way to the new ones.
        let is_kept = |column: &usize| answers.iter().all(|(title, _)| *title != header[*column]);
        let kept: Vec<usize> = (0..header.len()).filter(is_kept).collect();
        let rows = self.points().len();
        let text = |first: usize| -> csv::Result<Vec<u8>> {
            let mut writer = csv::Writer::from_writer(Vec::new());
            let mut digits = zmij::Buffer::new();
            if first == 0 {
                let titles = kept.iter().map(|&column| &*header[column]);
                writer.write_record(titles.chain(answers.iter().map(|(title, _)| *title)))?;
            }
            for row in first..rows.min(first + BLOCK) {
                for &column in &kept {
                    match self {
                        Self::Table { table, .. } => {
                            writer.write_field(&*as_text(&table.cells[row * header.len() + column]))
                        }
                        Self::Product { columns, points, .. } => {
                            writer.write_field(digits.format(points[row][columns[column].index]))
                        }
                    }?;
                }
                answers.iter().try_for_each(|(_, answer)| writer.write_field(digits.format(answer[row])))?;
                writer.write_record(None::<&str>)?;
            }
            Ok(writer.into_inner().map_err(csv::IntoInnerError::into_error)?)
        };
        let firsts: Vec<usize> = (0..rows.max(1)).step_by(BLOCK).collect();
        for firsts in firsts.chunks(64) {
            let blocks: Vec<Vec<u8>> = firsts.par_iter().copied().map(text).collect::<Result<_, _>>()?;
            blocks.iter().try_for_each(|block| out.write_all(block))?;
        }
        out.flush()
    }

    /// A grid is an array with time first. Anything else has a row for each point: its coordinates, then its values.
    fn write_npy(&self, out: impl Write, values: &Values) -> io::Result<()> {
        let Self::Product { nodes: Some(nodes), times, .. } = self else {
            return self.rows(values).write_npy(out).map_err(io::Error::other);
        };
        let shape: Vec<usize> = times.iter().map(Vec::len).chain(nodes.iter().copied()).collect();
        match values {
            Values::Real(values) => {
                let array = ArrayViewD::from_shape(shape, values).map_err(io::Error::other)?;
                array.write_npy(out).map_err(io::Error::other)
            }
            Values::Complex(phasors) => write_complex_npy(out, shape, phasors),
        }
    }

    fn rows(&self, values: &Values) -> Array2<f64> {
        let axes = self.columns();
        let answers = values.columns();
        let entry = |(row, column): (usize, usize)| match axes.get(column) {
            Some(axis) => self.points()[row][axis.index],
            None => answers[column - axes.len()].1[row],
        };
        Array2::from_shape_fn((self.points().len(), axes.len() + answers.len()), entry)
    }
}

/// NumPy's complex128: the real part and then the imaginary part of each entry.
fn write_complex_npy(mut out: impl Write, shape: Vec<usize>, entries: &[c64]) -> io::Result<()> {
    let type_descriptor = "'<c16'".parse().expect("it is a Python string");
    Header { type_descriptor, layout: Layout::Standard, shape }.write(&mut out).map_err(io::Error::other)?;
    let parts = entries.iter().flat_map(|entry| [entry.re, entry.im]);
    out.write_all(&parts.flat_map(f64::to_le_bytes).collect::<Vec<u8>>())?;
    out.flush()
}
