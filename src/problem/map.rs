//! Maps as formulas: of a property, of the tissues, and of the initial state.

use ndarray::{ArrayD, Axis, concatenate};

use super::map_file::MapFile;
use super::ramps::Steps;
use super::reader::Reader;
use super::{Medium, Nodes, Ramp};
use crate::config::points;
use crate::config::schema::{Interpolation, Value};
use crate::config::units::Dimension;
use crate::error::{Result, require};
use crate::formula::{Formula, Function};

/// In cells. Pixels that tile the domain leave up to one cell between their last node and a face, and must reach it.
const LAST_PIXEL: f64 = 1.01;

/// A map between its nodes.
struct Interpolant {
    value: Formula,
    /// The entries at the corners of the cell.
    corners: Vec<Formula>,
}

impl Reader<'_> {
    /// It never passes the entries at the corners of a cell, where a cubic would ring at a step.
    pub(super) fn map(&self, key: &str, value: &Value, dimension: Dimension, medium: &mut Medium) -> Result<Formula> {
        let map = self.map_file(key, value)?;
        let least = if [Dimension::SPEED, Dimension::DENSITY].contains(&dimension) { 1e-100 } else { 0.0 };
        map.require_entries(key, |entry| (least..1e100).contains(&entry), "give finite, positive numbers in SI")?;
        let typical = map.entries.sum() / map.entries.len() as f64;
        let interpolation = map.interpolation.unwrap_or_default();
        let steps = match interpolation {
            Interpolation::Nearest => Steps::Jumps,
            // The equation holds the density's slope, which jumps at both ends of a step.
            _ if dimension == Dimension::DENSITY => Steps::Kinks,
            _ => Steps::Smooth,
        };
        let Interpolant { value, corners } = self.interpolant(map, interpolation, steps, medium);
        let lowest = corners.iter().cloned().reduce(|a, b| a.min(&b)).expect("a cell has corners");
        let highest = corners.into_iter().reduce(|a, b| a.max(&b)).expect("a cell has corners");
        let value = if interpolation == Interpolation::Cubic { value.max(&lowest).min(&highest) } else { value };
        Ok(value.as_map(typical))
    }

    /// The label of the nearest voxel. It is no map yet: see `Formula::as_map`.
    pub(super) fn labels(&self, key: &str, value: &Value, medium: &mut Medium) -> Result<Formula> {
        let map = self.map_file(key, value)?;
        let is_nearest = map.interpolation.is_none_or(|typed| typed == Interpolation::Nearest);
        require(is_nearest, format!("{key}.interpolation"), "each point has the label of its voxel; remove it")?;
        map.require_entries(key, |entry| entry.fract() == 0.0, "labels are whole numbers")?;
        Ok(self.interpolant(map, Interpolation::Nearest, Steps::Jumps, medium).value)
    }

    /// A field that is 0 beyond the map's outermost pixels, with its largest size.
    pub(super) fn field_map(&self, key: &str, value: &Value, medium: &mut Medium) -> Result<(Formula, f64)> {
        let map = self.map_file(key, value)?;
        map.require_entries(key, |entry| entry.abs() < 1e100, "give finite numbers in SI")?;
        let interpolation = map.interpolation.unwrap_or_default();
        let remedy = "a field with a jump at every voxel has no end of detail; choose \"cubic\" or \"linear\"";
        require(interpolation != Interpolation::Nearest, format!("{key}.interpolation"), remedy)?;
        let largest = map.entries.fold(0.0, |most, entry| entry.abs().max(most));
        let mut edges = Vec::new();
        for ((own, axis), count) in map.axes.iter().zip(self.frame.space()).zip(map.entries.shape()) {
            let spacing = (own.high - own.low) / (count - 1) as f64;
            let coordinate = &self.coordinates[axis.index];
            let sides = [(own.low - axis.low, coordinate - own.low), (axis.high - own.high, own.high - coordinate)];
            let ends_early = sides.into_iter().filter(|(room, _)| *room > LAST_PIXEL * spacing);
            edges.extend(ends_early.map(|(_, depth)| depth + 0.5 * spacing));
        }
        let field = self.interpolant(map, interpolation, Steps::Smooth, medium).value.as_map(largest);
        Ok((edges.iter().fold(field, |field, edge| edge.select(field, 0.0)), largest))
    }

    /// Beyond the map it goes on as it is at the edge. The `medium` is told of its spacing and its ramps.
    fn interpolant(
        &self,
        map: MapFile,
        interpolation: Interpolation,
        steps: Steps,
        medium: &mut Medium,
    ) -> Interpolant {
        let shape = map.entries.shape().to_vec();
        let entries = extended(map.entries);
        let mut nodes = [Nodes::default(); 3];
        for (axis, count) in map.axes.iter().zip(&shape) {
            let spacing = (axis.high - axis.low) / (count - 1) as f64;
            let first =
                axis.low - self.frame.origin[axis.index] - if steps == Steps::Jumps { 0.5 * spacing } else { 0.0 };
            nodes[axis.index] = Nodes { first: first / self.frame.length, spacing: spacing / self.frame.length };
        }
        medium.add_map(nodes, steps, Ramp::of_map(&entries, nodes, steps));

        let within = |(own, axis): (&points::Axis, &points::Axis)| {
            let coordinate = self.coordinates[axis.index].clone();
            if own == axis { coordinate } else { coordinate.max(&own.low.into()).min(&own.high.into()) }
        };
        let coordinates = map.axes.iter().zip(self.frame.space()).map(within);
        let terms = cubic_terms(map.axes.iter().zip(coordinates).zip(shape), |s, r| kernel(interpolation, s, r));
        let table = Formula::table(entries.iter().copied().collect());
        // The terms count through four nodes along each axis, and the middle two bound the cell.
        let is_corner = |term: &usize| (0..map.axes.len()).all(|digit| matches!(term >> (2 * digit) & 3, 1 | 2));
        let corners = (0..terms.len()).filter(is_corner).map(|term| table.lookup(terms[term].0.clone())).collect();
        Interpolant { value: interpolate(&terms, &table), corners }
    }
}

/// The weights of four nodes, at s within the middle cell, with r = 1 − s. The cubic is Catmull and Rom's, which passes
/// through the entries and has a continuous slope.
fn kernel(interpolation: Interpolation, s: &Formula, r: &Formula) -> [Formula; 4] {
    let inner = |s: &Formula| 1.0 + s * s * (1.5 * s - 2.5);
    let none = Formula::default;
    match interpolation {
        Interpolation::Cubic => [-0.5 * s * r * r, inner(s), inner(r), -0.5 * r * s * s],
        Interpolation::Linear => [none(), r.clone(), s.clone(), none()],
        Interpolation::Nearest => [none(), (s - 0.5).select(0.0, 1.0), (s - 0.5).select(1.0, 0.0), none()],
    }
}

/// With one more entry on each side, on the line through the last two.
fn extended(mut entries: ArrayD<f64>) -> ArrayD<f64> {
    for axis in (0..entries.ndim()).map(Axis) {
        let last = entries.len_of(axis) - 1;
        let beyond = |edge: usize, inner: usize| {
            (2.0 * &entries.index_axis(axis, edge) - entries.index_axis(axis, inner)).insert_axis(axis)
        };
        entries = concatenate(axis, &[beyond(0, 1).view(), entries.view(), beyond(last, last - 1).view()])
            .expect("the shapes agree");
    }
    entries
}

/// The index and the weight of each entry that counts at a point, in a table with one more entry beyond each end.
/// Each side is an axis, its coordinate and its nodes; `kernel` weighs four nodes, given s within the cell and 1 − s.
pub(super) fn cubic_terms<'a>(
    sides: impl Iterator<Item = ((&'a points::Axis, Formula), usize)>,
    kernel: impl Fn(&Formula, &Formula) -> [Formula; 4],
) -> Vec<(Formula, Formula)> {
    let mut terms = vec![(Formula::default(), Formula::constant(1.0))];
    for ((axis, coordinate), count) in sides {
        let cells = (count - 1) as f64;
        let position = (coordinate - axis.low) * (cells / (axis.high - axis.low));
        // Shrinking the position a little keeps both ends of the box within the first and the last cell.
        let cell = ((&position - 0.5 * cells) * (1.0 - 1e-8) + 0.5 * cells).call(Function::Floor);
        let weights = kernel(&(&position - &cell), &(1.0 + &cell - &position));
        let extend = |(index, weight): &(Formula, Formula)| {
            [0, 1, 2, 3].map(|node| (index * (count + 2) as f64 + &cell + node as f64, weight * &weights[node]))
        };
        terms = terms.iter().flat_map(extend).collect();
    }
    terms
}

pub(super) fn interpolate(terms: &[(Formula, Formula)], table: &Formula) -> Formula {
    terms.iter().map(|(index, weight)| weight * table.lookup(index.clone())).sum()
}
