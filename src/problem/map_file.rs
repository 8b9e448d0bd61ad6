//! An array or a scan, with its place in the domain. Entry `[i, j, k]` is at node i along the first axis.

use ndarray::ArrayD;

use super::reader::Reader;
use super::short;
use crate::config::points::Axis;
use crate::config::schema::{self, Interpolation, Value};
use crate::config::units::Dimension;
use crate::error::{Error, Result, require};
use crate::files::read_array;
use crate::files::scan::{Scan, is_scan, read_scan};
use crate::formula::Interval;

const MAX_FILE_BYTES: u64 = 256 << 20;
/// A spacing that is typed without its unit leaves the domain within a few cells of a map that has far more.
const MOST_OVERSHOOT: f64 = 100.0;

pub(super) struct MapFile {
    pub name: String,
    pub entries: ArrayD<f64>,
    /// From the first node to the last, in SI.
    pub axes: Vec<Axis>,
    pub interpolation: Option<Interpolation>,
}

impl MapFile {
    /// Refuses an entry that is not `valid`.
    pub fn require_entries(&self, key: &str, valid: impl Fn(f64) -> bool, remedy: &str) -> Result<()> {
        let Some((index, entry)) = self.entries.indexed_iter().find(|(_, entry)| !valid(**entry)) else {
            return Ok(());
        };
        let index = ndarray::Dimension::slice(&index);
        Err(Error::setting(key, format!("{}: entry {index:?} is {entry}; {remedy}", self.name)))
    }
}

impl Reader<'_> {
    pub(super) fn map_file(&self, key: &str, value: &Value) -> Result<MapFile> {
        let typed: schema::Map = crate::config::deserialize(key, value.clone())?;
        let name = &typed.file;
        let refuse = |problem: String| Error::setting(key, format!("{name}: {problem}"));
        let path = self.settings.folder.join(name);
        let (entries, origin, spacing) = if is_scan(&path) {
            let Scan { entries, origin, spacing } = read_scan(&path, MAX_FILE_BYTES).map_err(refuse)?;
            let remedy =
                "resample it onto the scanner's axes, or give an `origin` to lay its own axes along the domain's";
            require(origin.is_some() || typed.origin.is_some(), key, format!("{name} is tilted; {remedy}"))?;
            (entries, origin, Some(spacing))
        } else {
            (read_array(&path, MAX_FILE_BYTES).map_err(refuse)?, None, None)
        };
        let space = self.frame.space();
        let shape = entries.shape();
        let fits = shape.len() == space.len() && shape.iter().all(|count| *count >= 2);
        let remedy = format!("give it {} dimension(s) of 2 entries or more", space.len());
        require(fits, key, format!("{name} has the shape {shape:?}; {remedy}"))?;

        let all: Vec<&Axis> = space.iter().collect();
        let typed_origin = typed.origin.as_ref().map(|typed| self.lengths(&format!("{key}.origin"), typed, &all));
        let typed_spacing = typed.spacing.as_ref().map(|typed| self.spacings(&format!("{key}.spacing"), typed, &all));
        let origin = typed_origin.transpose()?.or(origin);
        let axes = match typed_spacing.transpose()?.or(spacing) {
            Some(spacing) => self.placed(key, shape, origin, &spacing)?,
            None if origin.is_some() => return Err(Error::setting(key, "an `origin` needs a `spacing`; add it")),
            None => spanning(space, shape).map_err(refuse)?,
        };
        Ok(MapFile { name: typed.file, entries, axes, interpolation: typed.interpolation })
    }

    /// One length for all `axes`, or a list.
    fn spacings(&self, key: &str, typed: &Value, axes: &[&Axis]) -> Result<Vec<f64>> {
        let each = typed.as_array().cloned().unwrap_or_else(|| vec![typed.clone(); axes.len()]);
        each.iter().try_for_each(|length| self.scope.positive(key, length, Dimension::LENGTH).map(drop))?;
        self.lengths(key, &each, axes)
    }

    /// Without an `origin` the first node lies at the domain's lowest corner.
    fn placed(&self, key: &str, shape: &[usize], origin: Option<Vec<f64>>, spacing: &[f64]) -> Result<Vec<Axis>> {
        let place = |(index, axis): (usize, &Axis)| {
            let low = origin.as_ref().map_or(axis.low, |origin| origin[index]);
            let high = low + spacing[index] * (shape[index] - 1) as f64;
            let fits = low < axis.high && high > axis.low && high - low <= MOST_OVERSHOOT * (axis.high - axis.low);
            let span = format!("{} from {} to {}", axis.name, short(low), short(high));
            require(fits, key, format!("has {span}; check its `origin` and `spacing`. {}", self.units_remedy()))?;
            Ok(Axis { low, high, ..axis.clone() })
        };
        self.frame.space().iter().enumerate().map(place).collect()
    }
}

/// The domain's own `axes`, unless the array would fit them only transposed.
fn spanning(axes: &[Axis], shape: &[usize]) -> Result<Vec<Axis>, String> {
    let Some(order) = fitting_order(axes, shape) else { return Ok(axes.to_vec()) };
    let lengths: Vec<String> = axes.iter().map(|axis| short(axis.high - axis.low)).collect();
    Err(format!(
        "its shape {shape:?} fits the box of {} only with its axes in the order {order:?}. The first index runs along {}; save array.transpose({order:?}), or, if it is as you meant, give its `spacing`",
        lengths.join(" × "),
        axes[0].name
    ))
}

/// Another order of a map's axes that would make its cells square, if they are not.
fn fitting_order(axes: &[Axis], shape: &[usize]) -> Option<Vec<usize>> {
    // The longest side of a cell over its shortest, whether the entries are nodes or pixels.
    let aspect = |order: &[usize]| {
        let of = |ends: usize| {
            let sides = axes.iter().zip(order).map(|(axis, &own)| (axis.high - axis.low) / (shape[own] - ends) as f64);
            let Interval(shortest, longest) = Interval::around(sides);
            longest / shortest
        };
        of(0).min(of(1))
    };
    let orders: &[&[usize]] = match shape.len() {
        2 => &[&[1, 0]],
        3 => &[&[2, 1, 0], &[1, 0, 2], &[0, 2, 1], &[1, 2, 0], &[2, 0, 1]],
        _ => &[],
    };
    let is_stretched = aspect(&[0, 1, 2]) > 1.1;
    orders.iter().find(|order| is_stretched && aspect(order) < 1.03).map(|order| order.to_vec())
}
