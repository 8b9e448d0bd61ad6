//! The zero set of a formula: a curved wall, or an interface.

use std::array::from_fn;

use crate::formula::{Detail, Formula, Function, Interval, Point, Program, SPACE, Scan, Sides, TIME, lattice};
use crate::norms::peak;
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
    /// The point `x`, in 1D.
    pub(super) fn at(x: f64) -> Self {
        Self { level: Formula::variable(0) - x, points: vec![[x, 0.0, 0.0, 0.0]], area: 1.0 }
    }

    /// Looks along lines parallel to each axis, in the part of the box that can hold it; `keep` says which of the points found belong.
    pub(super) fn find(
        level: &Formula,
        extent: &[f64],
        keep: impl Fn(&Surface, &[Point]) -> Vec<bool>,
    ) -> Option<Self> {
        let mut surface = Self { level: level.clone(), points: Vec::new(), area: 0.0 };
        let sides = bounding_box(level, extent)?;
        let (side, parts) = [(1, 0), (1024, 512), (64, 128)][extent.len() - 1];
        // The slivers between a round surface and its box are narrow too, but hide nothing.
        let is_thin = |detail: &Detail| {
            let axis = detail.narrowest_axis();
            let Interval(low, high) = sides[axis];
            Interval(low + detail.width(), high - detail.width()).holds(detail.centre[axis])
        };
        let may_hide = extent.len() == 1 || level.select(1.0, 0.0).relief(sides).details().iter().any(is_thin);
        let scan = if may_hide { Scan::Thorough } else { Scan::Even(parts) };
        for axis in (0..extent.len()).filter(|&axis| level.depends_on(axis)) {
            let across: Vec<usize> = (0..extent.len()).filter(|other| *other != axis).collect();
            let start = |node: &Point| {
                from_fn(|i| {
                    let fraction = (node[i] * (side - 1) as f64 + 0.5) / side as f64;
                    sides[i].at(if i == axis { 0.0 } else { fraction })
                })
            };
            let starts: Vec<Point> = lattice(&across, |_| side).iter().map(start).collect();
            let crossings = level.crossings(&starts, axis, sides[axis].width(), scan);
            // First the first crossing of every line, then the second, so that the order follows the surface.
            let mut ranked: Vec<_> =
                crossings.chunk_by(|a, b| a.0 == b.0).flat_map(|line| line.iter().enumerate()).collect();
            ranked.sort_by_key(|(rank, _)| *rank);
            let points: Vec<Point> = ranked.into_iter().map(|(_, (_, point))| *point).collect();
            let share = across.iter().map(|&i| sides[i].width()).product::<f64>() / starts.len() as f64;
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
    pub fn planes(&self, most: usize) -> Option<Vec<Formula>> {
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
        leans.fold(formula.clone(), |formula, (axis, part)| formula.one_sided(axis, side * crate::formula::LEAN * part))
    }
}

/// The least box outside which interval arithmetic rules out a change of sign; `None` if it does so everywhere.
/// It reaches a little further, to meet a surface that lies on a face.
fn bounding_box(level: &Formula, extent: &[f64]) -> Option<Sides> {
    const MARGIN: f64 = 1e-9;
    let program = level.program();
    let may_cross = |sides: Sides| {
        let Interval(low, high) = program.bounds(sides);
        low <= 0.0 && high > 0.0
    };
    let margin =
        |axis: usize| extent.get(axis).filter(|_| level.depends_on(axis)).map_or(0.0, |length| MARGIN * length);
    let mut sides: Sides = from_fn(|axis| Interval(-margin(axis), extent.get(axis).unwrap_or(&0.0) + margin(axis)));
    may_cross(sides).then_some(())?;
    for axis in (0..extent.len()).filter(|&axis| level.depends_on(axis)) {
        // Bisects for the thickest slab that can be cut off at one end.
        let trimmed = |end: f64, mut unsure: f64| {
            let mut clear = end;
            while (unsure - clear).abs() > margin(axis) {
                let middle = clear.midpoint(unsure);
                let slab = from_fn(|other| if other == axis { Interval::around([end, middle]) } else { sides[other] });
                *(if may_cross(slab) { &mut unsure } else { &mut clear }) = middle;
            }
            clear
        };
        let Interval(low, high) = sides[axis];
        sides[axis] = Interval::around([trimmed(low, high), trimmed(high, low)]);
    }
    Some(sides)
}
