//! Points in a box, on a face and on a surface, found along lines that end wherever a comparison turns.

use std::array::from_fn;

use crate::formula::{Formula, Interval, LEAN, Point, SPACE, Scan};
use crate::plan::local::Sines;

/// Parts of a line at whose ends a change of sign is looked for.
const SCAN: Scan = Scan::Even(32);
/// Two comparisons that turn within this of each other name one surface.
const HAIRLINE: f64 = 1e-10;

/// A box or a face, with the sines that vary along each side and the number of nodes there.
#[derive(Clone, Copy)]
pub struct Lattice {
    pub sides: [Interval; 3],
    pub sines: [Sines; 3],
    pub counts: [usize; 3],
}

/// The points of a quadrature rule.
#[derive(Default, Clone)]
pub struct Sample {
    pub points: Vec<Point>,
    pub weights: Vec<f64>,
}

pub struct Crossing {
    pub point: Point,
    /// The number of the comparison.
    pub gate: usize,
    /// That of the line.
    pub axis: usize,
    /// The line's share of the cross-section.
    pub weight: f64,
    /// A point of the line on either side.
    pub beside: [Point; 2],
}

/// One line, with the places where it ends or is cut, and the comparison that cuts it at each.
struct Line {
    start: Point,
    weight: f64,
    cuts: Vec<(f64, usize)>,
}

/// The nodes for the share `fraction` of a side that has `count`. A short piece needs more than its share.
/// The number is even, so that none lies in the middle, where a point source may.
pub fn nodes_for(count: usize, fraction: f64) -> usize {
    ((4.0 + count as f64 * fraction.powf(0.7)) as usize).min(count).next_multiple_of(2)
}

impl Sample {
    /// The points with these numbers.
    pub fn select(&self, members: &[usize]) -> Self {
        Self {
            points: members.iter().map(|&index| self.points[index]).collect(),
            weights: members.iter().map(|&index| self.weights[index]).collect(),
        }
    }
}

impl Lattice {
    fn axes(&self) -> impl Iterator<Item = usize> {
        SPACE.into_iter().filter(|&axis| self.sides[axis].width() > 0.0)
    }

    fn nodes(&self, axis: usize, side: Interval, count: usize) -> impl Iterator<Item = (f64, f64)> {
        let nodes = self.sines[axis].nodes(count);
        nodes.map(move |(x, weight)| (side.at(0.5 * (x + 1.0)), 0.5 * weight * side.width()))
    }

    /// The product of the rules along `axes`, at the low end of the others.
    fn product(&self, axes: impl Iterator<Item = usize>) -> Sample {
        let corner = from_fn(|axis| self.sides.get(axis).map_or(0.0, |side| side.0));
        axes.fold(Sample { points: vec![corner], weights: vec![1.0] }, |so_far, axis| {
            let mut sample = Sample::default();
            for (x, own) in self.nodes(axis, self.sides[axis], self.counts[axis]) {
                sample.points.extend(so_far.points.iter().map(|point| moved(*point, axis, x)));
                sample.weights.extend(so_far.weights.iter().map(|weight| weight * own));
            }
            sample
        })
    }

    pub fn whole(&self) -> Sample {
        self.product(self.axes())
    }

    fn lines(&self, axis: usize, gates: &[Formula]) -> Vec<Line> {
        let side = Interval(self.sides[axis].0 + LEAN, self.sides[axis].1 - LEAN);
        let Sample { points, weights } = self.product(self.axes().filter(|other| *other != axis));
        let starts: Vec<Point> = points.iter().map(|point| moved(*point, axis, side.0)).collect();
        let line = |(&start, weight)| Line { start, weight, cuts: vec![(side.0, 0), (side.1, 0)] };
        let mut lines: Vec<Line> = starts.iter().zip(weights).map(line).collect();
        for (number, gate) in gates.iter().enumerate().filter(|(_, gate)| gate.depends_on(axis)) {
            for (line, point) in gate.crossings(&starts, axis, side.width(), SCAN) {
                lines[line].cuts.push((point[axis], number));
            }
        }
        for line in &mut lines {
            line.cuts.sort_by(|a, b| a.0.total_cmp(&b.0));
            line.cuts.dedup_by(|a, b| a.0 - b.0 < HAIRLINE);
        }
        lines
    }

    /// A rule with nodes of its own between each two cuts, on the lines along the axis that meets the most.
    pub fn sample(&self, gates: &[Formula]) -> Sample {
        let cuts = |lines: &[Line]| lines.iter().map(|line| line.cuts.len().saturating_sub(2)).sum::<usize>();
        let families = self.axes().filter(|_| !gates.is_empty()).map(|axis| (axis, self.lines(axis, gates)));
        let best = families.filter(|(_, lines)| cuts(lines) > 0).max_by_key(|(_, lines)| cuts(lines));
        let Some((axis, lines)) = best else { return self.whole() };
        let mut sample = Sample::default();
        for line in &lines {
            for piece in line.cuts.windows(2).map(|ends| Interval(ends[0].0, ends[1].0)) {
                let count = nodes_for(self.counts[axis], piece.width() / self.sides[axis].width());
                for (x, weight) in self.nodes(axis, piece, count) {
                    sample.points.push(moved(line.start, axis, x));
                    sample.weights.push(weight * line.weight);
                }
            }
        }
        sample
    }

    /// Where the lines along every axis are cut.
    pub fn crossings(&self, gates: &[Formula]) -> Vec<Crossing> {
        let mut crossings = Vec::new();
        for axis in self.axes().filter(|_| !gates.is_empty()) {
            for Line { start, weight, cuts } in self.lines(axis, gates) {
                crossings.extend(cuts.windows(3).map(|cuts| Crossing {
                    point: moved(start, axis, cuts[1].0),
                    gate: cuts[1].1,
                    axis,
                    weight,
                    beside: [cuts[0].0, cuts[2].0].map(|end| moved(start, axis, end.midpoint(cuts[1].0))),
                }));
            }
        }
        crossings
    }
}

pub fn moved(mut point: Point, axis: usize, to: f64) -> Point {
    point[axis] = to;
    point
}
