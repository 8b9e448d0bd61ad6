//! How far a scale must reach.

use crate::formula::{Point, SPACE};
use crate::problem::Problem;
use crate::run::Sheet;

/// A point source's field is infinite at the point, so scales leave out this share of a sheet's mean side around it.
/// In 3D the field there is about ten times that at the edge.
const NEAR_POINT: f64 = 0.05;

/// The largest finite magnitude, or 1 if there is none above 0.
pub fn reach(values: impl Iterator<Item = f64>) -> f64 {
    values.map(f64::abs).filter(|size| (1e-200..1e200).contains(size)).reduce(f64::max).unwrap_or(1.0)
}

/// Whether each node of `sheet` is far enough from every point source to count towards a scale.
pub fn clear_nodes(problem: &Problem, sheet: &Sheet) -> Vec<bool> {
    let frame = &problem.frame;
    let sources = if problem.dimensions > 1 { &problem.stated().sources.points[..] } else { &[] };
    let area: f64 = sheet.axes.iter().map(|axis| (axis.high - axis.low) / frame.length).product();
    let is_clear = |node: &Point| {
        let squared_distance = |to: &Point| SPACE.map(|axis| (node[axis] - to[axis]).powi(2)).iter().sum::<f64>();
        sources.iter().all(|source| squared_distance(&source.position) > NEAR_POINT.powi(2) * area)
    };
    let clear: Vec<bool> = frame.to_points(&sheet.nodes()).iter().map(is_clear).collect();
    // A dense array of points may leave nothing.
    if clear.contains(&true) { clear } else { vec![true; clear.len()] }
}

/// The `values` at the nodes that are `clear`.
pub fn counted<'a>(values: &'a [f64], clear: &'a [bool]) -> impl Iterator<Item = f64> + 'a {
    values.iter().zip(clear).filter(|(_, is_clear)| **is_clear).map(|(value, _)| *value)
}
