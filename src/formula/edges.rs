//! The places where a formula has a kink or a jump.

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::details::line;
use super::{Formula, Interval, MAP, Op, Point, Sides};

/// Enclosures for one line. Each crossing takes about 90.
const LINE_BUDGET: usize = 1 << 14;

/// Where a line is sampled for a change of sign.
#[derive(Clone, Copy)]
pub enum Scan {
    /// At the ends of so many equal parts.
    Even(usize),
    /// Wherever interval arithmetic cannot rule one out, which finds crossings however close together.
    Thorough,
}

impl Formula {
    /// The distinct formulas whose sign picks a branch, among those that depend on any of `variables`.
    pub fn gates(&self, variables: &[usize]) -> Vec<Formula> {
        let varies = |formula: &Formula| formula.depends_on_any(variables);
        let roots = [self.sketch()];
        let selections = Self::walk(&roots, varies).into_iter().filter(|f| f.0.op == Op::Select);
        let mut seen = FxHashSet::default();
        selections.map(|f| f.0.arguments[0].clone()).filter(|gate| varies(gate) && seen.insert(gate.0.id)).collect()
    }

    /// Whether it jumps in space by `floor`, which has no gate.
    pub fn has_floor(&self) -> bool {
        let roots = [self.sketch()];
        let varying = Self::walk(&roots, |formula| formula.depends_on_any(&super::SPACE));
        varying.iter().any(|formula| formula.0.op == Op::Call(super::Function::Floor))
    }

    /// The points where this formula turns positive or stops being so, on the lines from `starts` along `axis`.
    /// They come line by line, each with the number of its line.
    pub fn crossings(&self, starts: &[Point], axis: usize, length: f64, scan: Scan) -> Vec<(usize, Point)> {
        let program = self.program();
        let step = self.select(1.0, 0.0).program();
        let places = |start: &Point| -> Vec<f64> {
            match scan {
                Scan::Even(parts) => (0..=parts).map(|i| start[axis] + length * i as f64 / parts as f64).collect(),
                Scan::Thorough => {
                    let window = Interval(start[axis], start[axis] + length);
                    let segments = step.segments(line(*start, axis, window), axis, 0.0, LINE_BUDGET);
                    segments.iter().map(|segment| segment.0).chain([window.1]).collect()
                }
            }
        };
        let moved = |mut point: Point, place: f64| {
            point[axis] = place;
            point
        };
        // Each bracket has its line, its two ends, and whether the formula is positive at the first.
        let brackets_on = |(number, start): (usize, &Point)| {
            let points: Vec<Point> = places(start).into_iter().map(|place| moved(*start, place)).collect();
            let open: Vec<bool> = program.run(&points).iter().map(|value| *value > 0.0).collect();
            let changes = (1..points.len()).filter(|&i| open[i] != open[i - 1]);
            changes.map(|i| (number, [points[i - 1][axis], points[i][axis]], open[i - 1])).collect::<Vec<_>>()
        };
        let mut brackets: Vec<_> = starts.par_iter().enumerate().flat_map_iter(brackets_on).collect();
        for _ in 0..f64::MANTISSA_DIGITS {
            let middles: Vec<Point> =
                brackets.iter().map(|(number, ends, _)| moved(starts[*number], ends[0].midpoint(ends[1]))).collect();
            for (((_, ends, open), middle), value) in brackets.iter_mut().zip(&middles).zip(program.run(&middles)) {
                ends[usize::from((value > 0.0) != *open)] = middle[axis];
            }
        }
        brackets.into_iter().map(|(number, ends, _)| (number, moved(starts[number], ends[0]))).collect()
    }

    /// The same formula within `side` along `axis`, without the branches that comparisons of that axis rule out there.
    pub fn within(&self, axis: usize, side: Interval) -> Formula {
        self.branches(&|gate| (gate.0.variables == 1 << axis).then(|| gate.sign_within([side; 4])).flatten())
    }

    /// Whether it is positive all over the box, if interval arithmetic shows that it is so everywhere or nowhere.
    pub fn sign_within(&self, sides: Sides) -> Option<bool> {
        let Interval(low, high) = self.program().bounds(sides);
        (low > 0.0 || high <= 0.0).then_some(low > 0.0)
    }

    /// With one branch only of each comparison for which `is_open` has an answer. Maps stay as they are.
    pub fn branches(&self, is_open: &impl Fn(&Formula) -> Option<bool>) -> Formula {
        self.pruned(is_open, &mut FxHashMap::default())
    }

    /// From the root down, so that a branch which is ruled out is never visited.
    fn pruned(&self, is_open: &impl Fn(&Formula) -> Option<bool>, done: &mut FxHashMap<u64, Formula>) -> Formula {
        if let Some(known) = done.get(&self.0.id) {
            return known.clone();
        }
        let pruned = match (self.0.op, &self.0.arguments[..]) {
            (_, []) => self.clone(),
            (Op::Select, [gate, ..]) if gate.0.op == Op::Variable(MAP) => self.clone(),
            (Op::Select, [gate, a, b])
                if !gate.has_map()
                    && let Some(open) = is_open(gate) =>
            {
                if open { a } else { b }.pruned(is_open, done)
            }
            (op, arguments) => {
                Formula::build(op, arguments.iter().map(|argument| argument.pruned(is_open, done)).collect())
            }
        };
        done.insert(self.0.id, pruned.clone());
        pruned
    }

    /// Where a kink or jump may lie along `axis`, with the other axes at 0, strictly within `length`; ascending.
    pub fn switches(&self, axis: usize, length: f64) -> Vec<f64> {
        let crossings = self
            .gates(&[axis])
            .into_iter()
            .flat_map(|gate| gate.crossings(&[Point::default()], axis, length, Scan::Thorough));
        let mut found: Vec<f64> = crossings.map(|(_, point)| point[axis]).collect();
        found.retain(|position| (1e-10..1.0 - 1e-10).contains(&(position / length)));
        found.sort_by(f64::total_cmp);
        found.dedup_by(|a, b| (*a - *b).abs() < 1e-10 * length);
        found
    }
}
