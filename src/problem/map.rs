//! A property given as a .npy array: entry `[i, j, k]` is at node i along the first axis, and the nodes span the box.

use ndarray::{Axis, concatenate};

use super::reader::Reader;
use super::{Medium, Nodes, Ramp, short};
use crate::config::points;
use crate::config::schema::Value;
use crate::config::units::Dimension;
use crate::error::{Error, Result, require};
use crate::files::read_array;
use crate::formula::{Formula, Function, Interval};

const MAX_FILE_BYTES: u64 = 256 << 20;

impl Reader<'_> {
    /// Catmull-Rom interpolation, which passes through the entries and has a continuous slope, but never beyond the
    /// entries at the corners of its cell: it would ring at a step. Tells the `medium` of its spacing and its ramps.
    pub(super) fn map(&self, key: &str, value: &Value, dimension: Dimension, medium: &mut Medium) -> Result<Formula> {
        let name = value.as_table().filter(|table| table.len() == 1).and_then(|table| table.get("file")?.as_str());
        let name = name.ok_or_else(|| Error::setting(key, "write a number, a formula, or { file = \"map.npy\" }"))?;
        let refuse = |problem: String| Error::setting(key, format!("{name}: {problem}"));
        let mut array = read_array(&self.settings.folder.join(name), MAX_FILE_BYTES).map_err(refuse)?;
        let (axes, shape) = (self.frame.space(), array.shape().to_vec());
        let fits = shape.len() == axes.len() && shape.iter().all(|count| *count >= 2);
        require(
            fits,
            key,
            format!("{name} has the shape {shape:?}; give it {} dimension(s) of 2 entries or more", axes.len()),
        )?;
        if let Some(order) = fitting_order(axes, &shape) {
            let lengths: Vec<String> = axes.iter().map(|axis| short(axis.high - axis.low)).collect();
            return Err(refuse(format!(
                "its shape {shape:?} fits the box of {} only with its axes in the order {order:?}. The first index runs along {}; save array.transpose({order:?}), or, if it is as you meant, resample it",
                lengths.join(" × "),
                axes[0].name
            )));
        }
        let mut nodes = [Nodes::default(); 3];
        for (axis, count) in axes.iter().zip(&shape) {
            let [first, last] = self.frame.view(axis.index);
            let spacing = (last - first) / (count - 1) as f64;
            nodes[axis.index] = Nodes { first, spacing };
            medium.map_spacing[axis.index] = medium.map_spacing[axis.index].min(spacing);
        }
        let least = if [Dimension::SPEED, Dimension::DENSITY].contains(&dimension) { 1e-100 } else { 0.0 };
        if let Some((index, entry)) = array.indexed_iter().find(|(_, entry)| !(least..1e100).contains(*entry)) {
            return Err(refuse(format!(
                "entry {:?} is {entry}; give finite, positive numbers in SI",
                ndarray::Dimension::slice(&index)
            )));
        }

        let typical = array.sum() / array.len() as f64;

        // One more entry on each side, on the line through the last two.
        for axis in (0..shape.len()).map(Axis) {
            let last = array.len_of(axis) - 1;
            let beyond = |edge: usize, inner: usize| {
                (2.0 * &array.index_axis(axis, edge) - array.index_axis(axis, inner)).insert_axis(axis)
            };
            array = concatenate(axis, &[beyond(0, 1).view(), array.view(), beyond(last, last - 1).view()])
                .expect("the shapes agree");
        }
        // The equation holds the density's slope, which jumps at both ends of a step.
        let is_density = dimension == Dimension::DENSITY;
        let ramps = Ramp::of_map(&array, nodes, is_density);
        if is_density && !ramps.is_empty() {
            medium.density_nodes = Some(nodes);
        }
        medium.ramps.extend(ramps);

        let inner = |s: &Formula| 1.0 + s * s * (1.5 * s - 2.5);
        let catmull_rom = |s: &Formula, r: &Formula| [-0.5 * s * r * r, inner(s), inner(r), -0.5 * r * s * s];
        let sides = axes.iter().zip(self.coordinates.iter().cloned()).zip(shape);
        let terms = cubic_terms(sides, catmull_rom);
        let table = Formula::table(array.iter().copied().collect());

        // The terms count through four nodes along each axis, and the middle two bound the cell.
        let is_corner = |term: usize| (0..axes.len()).all(|digit| matches!(term >> (2 * digit) & 3, 1 | 2));
        let corners = (0..terms.len()).filter(|&term| is_corner(term)).map(|term| table.lookup(terms[term].0.clone()));
        let lowest = corners.clone().reduce(|a, b| a.min(&b)).expect("a cell has corners");
        let highest = corners.reduce(|a, b| a.max(&b)).expect("a cell has corners");
        Ok(interpolate(&terms, &table).max(&lowest).min(&highest).as_map(typical))
    }
}

/// Another order of a map's axes that would make its cells square, if they are not.
fn fitting_order(axes: &[points::Axis], shape: &[usize]) -> Option<Vec<usize>> {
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
