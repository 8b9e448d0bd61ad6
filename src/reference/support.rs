//! Where a formula of space and time matters at each moment, so that a moving source is evaluated only around itself.

use std::ops::Range;

use crate::formula::{Interval, Point, Program, TIME};

/// Points in the smallest bundle, and the parts of a larger one.
const LEAF: usize = 128;
const PARTS: usize = 8;

/// Consecutive points, and the box that holds them.
pub struct Bundle {
    points: Range<usize>,
    sides: [Interval; 4],
    parts: Vec<Bundle>,
}

impl Bundle {
    pub fn new(all: &[Point], points: Range<usize>) -> Self {
        let length = LEAF * PARTS.pow((points.len().saturating_sub(1) / LEAF).max(1).ilog(PARTS));
        let part = |start: usize| Self::new(all, start..points.end.min(start + length));
        let parts: Vec<Self> =
            if points.len() > LEAF { points.clone().step_by(length).map(part).collect() } else { Vec::new() };
        let side = |axis: usize| match parts[..] {
            [] => Interval::around(all[points.clone()].iter().map(|point| point[axis])),
            _ => Interval::around(parts.iter().flat_map(|part| [part.sides[axis].0, part.sides[axis].1])),
        };
        Self { sides: std::array::from_fn(side), points, parts }
    }

    /// Adds, in order, ranges that hold every point at which the formula exceeds `negligible` at time `t`.
    pub fn find(&self, formula: &Program, t: f64, negligible: f64, found: &mut Vec<Range<usize>>) {
        let mut sides = self.sides;
        sides[TIME] = Interval(t, t);
        if self.points.is_empty() || formula.bounds(sides).magnitude() <= negligible {
            return;
        }
        match found.last_mut() {
            _ if !self.parts.is_empty() => self.parts.iter().for_each(|part| part.find(formula, t, negligible, found)),
            Some(last) if last.end == self.points.start => last.end = self.points.end,
            _ => found.push(self.points.clone()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::formula::lattice;
    use crate::testing::{field, problem};

    #[test]
    fn the_support_of_a_moving_pulse_holds_all_of_it_and_little_else() {
        let pulse = field(&problem(&["domain.y=[0, 1]"]), "exp(-((x - t)^2 + (y - 0.5)^2)/0.01^2)*sin(9*t)");
        let (program, mut points) = (Program::new(&[pulse]), lattice(&[0, 1], |_| 500));
        let bundle = Bundle::new(&points, 0..points.len());
        for t in [0.02, 0.5, 0.9] {
            let mut found = Vec::new();
            bundle.find(&program, t, 1e-17, &mut found);
            points.iter_mut().for_each(|point| point[TIME] = t);
            let mut left_out = program.run(&points);
            found.iter().for_each(|range| left_out[range.clone()].fill(0.0));
            assert!(crate::norms::peak(&left_out) <= 1e-17);
            assert!(found.iter().map(Range::len).sum::<usize>() < points.len() / 10);
        }
    }
}
