//! A survey of a formula over a box that misses nothing: even points, and more wherever its bounds say that they hide something.

use std::array::from_fn;

use super::{Formula, Interval, Op, Point, Program, Sides, lattice, spread};
use crate::norms::peak;

const EVEN_POINTS: usize = 256;
/// Halvings before a box's samples are trusted, so that a large jump seldom shares a box with a small inclusion.
const FIRST_LEVELS: usize = 8;
/// The most boxes that go on to the next level; the roughest do.
const BEAM: usize = 1024;
/// What is lower than these shares of the mean size, or of the peak, is not looked for.
const SHARE_OF_MEAN: f64 = 1e-4;
const SHARE_OF_PEAK: f64 = 1e-10;
/// The most comparisons in a formula by cases: two for each region that a medium may have. A sum of n steps needs 2ⁿ.
const MAX_SPLITS: usize = 128;

pub struct Relief {
    /// Without the formula's maps.
    pub program: Program,
    pub(super) sides: Sides,
    /// Those along which the formula can change.
    pub(super) axes: Vec<usize>,
    /// Among them are points in every pulse, layer and inclusion.
    pub points: Vec<Point>,
    /// The largest finite magnitude at those points.
    pub peak: f64,
    /// The mean magnitude at the even ones.
    pub mean: f64,
    /// The boxes at which the search ended, each with the range of its samples.
    pub(super) finds: Vec<(Sides, f64)>,
    /// In a search by cases, the range of the values at `points`. A box whose bounds exceed it is searched further.
    range: Option<Interval>,
}

/// The point of a box at the given fraction of each side.
pub fn point_at(sides: &Sides, fraction: &Point) -> Point {
    from_fn(|axis| sides[axis].at(fraction[axis]))
}

impl Formula {
    pub fn relief(&self, sides: Sides) -> Relief {
        self.survey(sides, false)
    }

    fn survey(&self, sides: Sides, is_by_cases: bool) -> Relief {
        let sketch = self.sketch();
        let axes: Vec<usize> = (0..4).filter(|&axis| sketch.depends_on(axis) && sides[axis].width() > 0.0).collect();
        let program = sketch.program();
        let count = if axes.is_empty() { 1 } else { EVEN_POINTS };
        let points: Vec<Point> = spread(&axes, count).iter().map(|fraction| point_at(&sides, fraction)).collect();
        let mut sizes = program.run(&points);
        sizes.retain(|size| size.is_finite());
        let mean = sizes.iter().map(|size| size.abs()).sum::<f64>() / count as f64;
        let range = is_by_cases.then(|| Interval::around(sizes.iter().copied()));
        let mut relief = Relief { program, sides, axes, points, peak: peak(&sizes), mean, finds: Vec::new(), range };
        let mut boxes = vec![sides];
        for level in 0.. {
            boxes = relief.search(&boxes, level);
            if boxes.is_empty() {
                break;
            }
        }
        relief
    }

    /// A relief for the formula's values, rather than its details.
    ///
    /// Arithmetic on formulas that jump at the same edge has bounds far wider than its values, so the search would follow
    /// that edge down to rounding. With a number for each case the bounds are tight, and the search can go on until
    /// it has the lowest value and the highest.
    pub fn relief_by_cases(&self, sides: Sides) -> Relief {
        let mut splits = MAX_SPLITS;
        self.sketch().by_cases(&mut splits).map_or_else(|| self.relief(sides), |cases| cases.survey(sides, true))
    }

    /// The same formula as comparisons that pick among numbers, if it is stepwise and so many `splits` are enough.
    fn by_cases(&self, splits: &mut usize) -> Option<Formula> {
        if self.as_constant().is_some() {
            return Some(self.clone());
        }
        let gate = self.outermost_gate()?;
        *splits = splits.checked_sub(1)?;
        let mut case = |is_open: bool| self.branches(&|other| (other == gate).then_some(is_open)).by_cases(splits);
        Some(gate.select(case(true)?, case(false)?))
    }

    /// That of the first term which varies; `None` if a variable comes before any comparison.
    fn outermost_gate(&self) -> Option<&Formula> {
        if self.0.op == Op::Select {
            return self.0.arguments.first();
        }
        self.0.arguments.iter().find(|argument| argument.as_constant().is_none())?.outermost_gate()
    }
}

impl Relief {
    /// The height below which nothing is looked for.
    pub(super) fn faint(&self) -> f64 {
        (SHARE_OF_MEAN * self.mean).max(SHARE_OF_PEAK * self.peak)
    }

    /// Samples the boxes, and returns the halves of those that still hide something.
    fn search(&mut self, boxes: &[Sides], level: usize) -> Vec<Sides> {
        // The corners and the middle, moved off the round numbers where poles and edges lie.
        let mut fractions = lattice(&self.axes, |_| 2);
        fractions.push([0.5; 4]);
        let inside = |sides: &Sides, fraction: &Point| point_at(sides, &fraction.map(|f| 0.0137 + 0.9783 * f));
        let points: Vec<Point> =
            boxes.iter().flat_map(|sides| fractions.iter().map(move |fraction| inside(sides, fraction))).collect();
        let values = self.program.run(&points);
        self.peak =
            values.iter().filter(|value| value.is_finite()).fold(self.peak, |peak, value| peak.max(value.abs()));

        let mut hiding: Vec<(f64, [Sides; 2])> = Vec::new();
        let samples = points.chunks(fractions.len()).zip(values.chunks(fractions.len()));
        for (sides, (points, values)) in boxes.iter().zip(samples) {
            let enclosure = self.program.enclose(*sides);
            let seen = Interval::around(values.iter().copied());
            let range = self.range.map(|Interval(low, high)| Interval(low.min(seen.0), high.max(seen.1)));
            let may_exceed = range.is_some_and(|range| enclosure.bounds.0 < range.0 || enclosure.bounds.1 > range.1);
            // The rough part makes most of the range, and the samples span most of it.
            let is_seen =
                level >= FIRST_LEVELS && seen.width().min(enclosure.roughness()) >= 0.5 * enclosure.bounds.width();
            let may_hide = enclosure.roughness() > self.faint() && (may_exceed || !is_seen);
            match enclosure.halves(sides).filter(|_| may_hide) {
                Some(halves) => hiding.push((enclosure.roughness(), halves)),
                None => {
                    let first_at = |end: f64| points[values.iter().position(|value| *value == end).unwrap_or(0)];
                    self.points.extend([seen.0, seen.1].map(first_at));
                    self.finds.push((*sides, seen.width()));
                    self.range = range;
                }
            }
        }
        hiding.sort_by(|a, b| b.0.total_cmp(&a.0));
        hiding.into_iter().take(BEAM / 2).flat_map(|(_, halves)| halves).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_search_by_cases_is_short_and_finds_a_speck_beside_an_edge() {
        let disc = |centre: f64, radius: f64| {
            radius * radius - (Formula::variable(0) - centre).pow(2.0) - (Formula::variable(1) - centre).pow(2.0)
        };
        let speed = disc(0.614, 1e-6).select(7.0, disc(0.4, 0.3).select(3.0, 2.0));
        let formula = (&speed + 1.0) / speed;
        let sides = [Interval(0.0, 1.0); 4];
        let relief = formula.relief_by_cases(sides);
        assert!(formula.values(&relief.points).contains(&(8.0 / 7.0)));
        assert_eq!(relief.peak, 1.5);
        assert!(relief.finds.len() < formula.relief(sides).finds.len() / 10);
    }
}
