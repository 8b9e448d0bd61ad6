//! The zero set of a formula: a curved wall, or an interface.

use std::array::from_fn;

use crate::formula::{Formula, Function, Point, Program, SPACE, TIME};
use crate::norms::peak;
use crate::sampling::lattice;
use crate::simd::{difference, dot};

#[derive(Clone)]
pub struct Surface {
    pub level: Formula,
    /// Points on it, exact to rounding. Neighbours in the list are mostly neighbours in space.
    pub points: Vec<Point>,
    /// A count in 1D, a length in 2D and an area in 3D.
    pub area: f64,
}

impl Surface {
    /// Looks along lines parallel to each axis through the box; `keep` says which of the points found belong.
    pub(super) fn find(
        level: &Formula,
        extent: &[f64],
        keep: impl Fn(&Surface, &[Point]) -> Vec<bool>,
    ) -> Option<Self> {
        let mut surface = Self { level: level.clone(), points: Vec::new(), area: 0.0 };
        let (side, intervals) = [(1, 8192), (1024, 512), (64, 128)][extent.len() - 1];
        for axis in (0..extent.len()).filter(|&axis| level.depends_on(axis)) {
            // Lines start a little outside the box, to meet a surface that lies on a face.
            let (across, reach) =
                ((0..extent.len()).filter(|other| *other != axis).collect::<Vec<_>>(), 1e-9 * extent[axis]);
            let start = |node: &Point| {
                from_fn(|i| {
                    if across.contains(&i) {
                        (node[i] * (side - 1) as f64 + 0.5) / side as f64 * extent[i]
                    } else if i == axis {
                        -reach
                    } else {
                        0.0
                    }
                })
            };
            let starts: Vec<Point> = lattice(&across, |_| side).iter().map(start).collect();
            let crossings =
                level.crossings(&starts, axis, extent[axis] + 2.0 * reach, crate::formula::Scan::Even(intervals));
            // First the first crossing of every line, then the second, so that the order follows the surface.
            let mut ranked: Vec<_> =
                crossings.chunk_by(|a, b| a.0 == b.0).flat_map(|line| line.iter().enumerate()).collect();
            ranked.sort_by_key(|(rank, _)| *rank);
            let points: Vec<Point> = ranked.into_iter().map(|(_, (_, point))| *point).collect();
            let share = across.iter().map(|&i| extent[i]).product::<f64>() / starts.len() as f64;
            let (slants, kept) = (surface.normal()[axis].values(&points), keep(&surface, &points));
            // The lines along an axis meet the area ∫|n_axis| dA, and Σ n_axis² = 1.
            for ((point, slant), _) in
                points.into_iter().zip(slants).zip(kept).filter(|((_, slant), kept)| *kept && slant.is_finite())
            {
                surface.area += share * slant.abs();
                surface.points.push(point);
            }
        }
        (!surface.points.is_empty()).then_some(surface)
    }

    /// |∇level|²
    pub fn steepness(&self) -> Formula {
        (0..TIME).map(|axis| self.level.derivative(axis).pow(2.0)).sum()
    }

    /// The unit normal towards where the level is positive.
    pub fn normal(&self) -> [Formula; 3] {
        let length = self.steepness().call(Function::Sqrt);
        from_fn(|axis| self.level.derivative(axis) / &length)
    }

    /// A level for each plane, if the surface is made of at most `most`. In 1D each point is one.
    pub(super) fn planes(&self, most: usize) -> Option<Vec<Formula>> {
        let normal = self.normal();
        let bends: Vec<Formula> = normal.iter().flat_map(|part| SPACE.map(|axis| part.derivative(axis))).collect();
        let is_flat = peak(&Program::new(&bends).run(&self.points)) < 1e-6;
        let mut planes: Vec<Vec<f64>> = Vec::new();
        for (point, normal) in self.points.iter().zip(Program::new(&normal).run(&self.points).chunks(TIME)) {
            let plane = [normal, &[-dot(normal, point)]].concat();
            if planes.iter().all(|known| peak(&difference(known, &plane)) > 1e-10) {
                (is_flat && planes.len() < most).then(|| planes.push(plane))?;
            }
        }
        let level = |plane: &Vec<f64>| {
            SPACE.map(|axis| plane[axis] * Formula::variable(axis)).into_iter().sum::<Formula>() + plane[TIME]
        };
        Some(planes.iter().map(level).collect())
    }

    /// `formula` as it is just on the positive (`side` 1) or the negative (−1) side.
    pub fn beside(&self, formula: &Formula, side: f64) -> Formula {
        let leans = self.normal().into_iter().enumerate().filter(|(_, part)| !part.is_zero());
        leans.fold(formula.clone(), |formula, (axis, part)| formula.leaning(axis, side * crate::formula::LEAN * part))
    }
}
