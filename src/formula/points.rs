//! Even points in the unit cube. Each function fills the given axes and leaves the others 0.

use super::Point;

/// Evenly spread points that are the same in every run: multiples of powers of the generalised golden ratio.
/// Unlike Sobol's, they leave no gaps along diagonals, which is where wave fronts lie.
pub fn spread(axes: &[usize], count: usize) -> Vec<Point> {
    let ratio = (0..60).fold(2.0, |ratio: f64, _| (1.0 + ratio).powf(1.0 / (axes.len() + 1) as f64));
    let mut stride = Point::default();
    axes.iter().zip(1..).for_each(|(&axis, power)| stride[axis] = ratio.powi(-power));
    (1..=count).map(|index| stride.map(|stride| (stride * index as f64).fract())).collect()
}

/// A regular grid with both ends, and `nodes(axis)` nodes along each axis; the first axis varies fastest.
pub fn lattice(axes: &[usize], nodes: impl Fn(usize) -> usize) -> Vec<Point> {
    axes.iter().fold(vec![Point::default()], |points, &axis| {
        let count = nodes(axis);
        let layer = |index: usize| {
            points.iter().map(move |point| {
                let mut point = *point;
                point[axis] = index as f64 / (count - 1).max(1) as f64;
                point
            })
        };
        (0..count).flat_map(layer).collect()
    })
}
