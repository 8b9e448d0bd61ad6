//! The parts into which interfaces and walls cut a box. Every formula is smooth in a part, so one network holds it.
//!
//! A point's *pattern* has a bit for the sign of each comparison. A part is a set of patterns that touch and that
//! leave the formulas the same.

use rustc_hash::FxHashMap;

use super::Context;
use super::boxes::{Cell, Formulas};
use super::lines::{Crossing, Lattice, Sample};
use crate::formula::{Formula, Point, Program, SPACE, TIME};

type Pattern = u64;

/// Lines that look for a surface, for each sine across them. In a plane they are cheap, and a corner of a box gets few.
const LINES: [f64; 3] = [1.0, 2.0, 1.2];

/// What lies at a point of a box.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Owner {
    Part(usize),
    Wall,
    /// A sliver that no line of the box met. The part around it reaches over it.
    Nobody,
}

pub struct Part {
    /// With every comparison as it is in the part, so that they go on smoothly over the whole box.
    pub formulas: Formulas,
    /// A point within it.
    pub home: Point,
    pub sample: Sample,
    /// Numbers in the emitters' list.
    pub free_fields: Vec<usize>,
}

pub struct Cut {
    /// The wall's level, then the comparisons that may turn within the box.
    gates: Vec<Formula>,
    owners: Vec<(Pattern, usize)>,
    pub parts: Vec<Part>,
    /// Each with what lies on its two sides, which differ.
    pub crossings: Vec<(Crossing, [Owner; 2])>,
}

impl Cut {
    pub fn new(context: &Context, cell: &Cell) -> Self {
        let mut cut =
            Self { gates: gates(context, cell), owners: Vec::new(), parts: Vec::new(), crossings: Vec::new() };
        let sines = cell.features.sines;
        let lattice = |counts| Lattice { sides: cell.features.sides, sines, counts };
        let lines =
            |count: usize| ((LINES[context.problem.dimensions - 1] * count as f64) as usize).next_multiple_of(2);
        let is_plain = cut.gates.iter().all(|gate| gate.as_constant().is_some());
        let turning = if is_plain { &[] } else { &cut.gates[..] };
        let crossings = lattice(sines.map(|sines| lines(sines.count))).crossings(turning);
        // One more node than sines, so that none is a node at which the equation was met.
        let sample =
            lattice(sines.map(|sines| sines.count + 1)).sample(if crossings.is_empty() { &[] } else { turning });

        let beside: Vec<Point> = crossings.iter().flat_map(|crossing| crossing.beside).collect();
        let points = [&sample.points[..], &beside].concat();
        let patterns = cut.patterns(&points);
        let (of_sample, of_sides) = patterns.split_at(sample.points.len());
        cut.find_parts(context, cell, &points, &patterns, of_sides.as_chunks().0);
        for number in 0..cut.parts.len() {
            let own = (0..of_sample.len()).filter(|&index| cut.owner(of_sample[index]) == Owner::Part(number));
            cut.parts[number].sample = sample.select(&own.collect::<Vec<usize>>());
        }
        let sides = of_sides.chunks(2).map(|pair| [cut.owner(pair[0]), cut.owner(pair[1])]);
        cut.crossings = crossings.into_iter().zip(sides).filter(|(_, [first, second])| first != second).collect();
        cut
    }

    fn find_parts(
        &mut self,
        context: &Context,
        cell: &Cell,
        points: &[Point],
        patterns: &[Pattern],
        touching: &[[Pattern; 2]],
    ) {
        let mut found: Vec<(Pattern, Point, Formulas)> = Vec::new();
        for (&pattern, &point) in patterns.iter().zip(points).filter(|(pattern, _)| *pattern & 1 == 1) {
            if found.iter().all(|known| known.0 != pattern) {
                let is_open = |gate: &Formula| Some(pattern >> self.gates.iter().position(|own| own == gate)? & 1 == 1);
                found.push((pattern, point, cell.formulas.map(|formula| formula.branches(&is_open))));
            }
        }
        // Each pattern's leader is the first of its part.
        let mut leaders: Vec<usize> = (0..found.len()).collect();
        for pair in touching {
            let numbers = pair.map(|pattern| found.iter().position(|known| known.0 == pattern));
            if let [Some(first), Some(second)] = numbers
                && found[first].2 == found[second].2
            {
                let joined = [leaders[first], leaders[second]];
                leaders
                    .iter_mut()
                    .filter(|leader| joined.contains(leader))
                    .for_each(|leader| *leader = joined[0].min(joined[1]));
            }
        }
        let mut numbers = FxHashMap::default();
        for ((pattern, home, formulas), leader) in found.into_iter().zip(leaders) {
            let number = *numbers.entry(leader).or_insert_with(|| {
                let free_fields = context.emitters.held_by(cell, &formulas);
                self.parts.push(Part { formulas, home, sample: Sample::default(), free_fields });
                self.parts.len() - 1
            });
            self.owners.push((pattern, number));
        }
    }

    pub fn gates(&self) -> &[Formula] {
        &self.gates
    }

    fn patterns(&self, points: &[Point]) -> Vec<Pattern> {
        let pattern =
            |levels: &[f64]| levels.iter().rev().fold(0, |bits, level| bits << 1 | Pattern::from(*level > 0.0));
        if let [only] = &self.gates[..]
            && let Some(level) = only.as_constant()
        {
            return vec![pattern(&[level]); points.len()];
        }
        Program::new(&self.gates).run(points).chunks(self.gates.len()).map(pattern).collect()
    }

    fn owner(&self, pattern: Pattern) -> Owner {
        match self.owners.iter().find(|known| known.0 == pattern) {
            Some((_, part)) => Owner::Part(*part),
            None if pattern & 1 == 0 => Owner::Wall,
            None => Owner::Nobody,
        }
    }

    pub fn owners(&self, points: &[Point]) -> Vec<Owner> {
        self.patterns(points).into_iter().map(|pattern| self.owner(pattern)).collect()
    }

    /// The number of the part at each point, if there are several.
    pub fn selector(&self) -> Option<Formula> {
        (self.parts.len() > 1).then(|| self.select_among(&self.owners))
    }

    fn select_among(&self, owners: &[(Pattern, usize)]) -> Formula {
        let (first, part) = owners[0];
        let Some(other) = owners.iter().find(|owner| owner.1 != part) else { return (part as f64).into() };
        let bit = (first ^ other.0).trailing_zeros();
        let (open, shut): (Vec<_>, Vec<_>) = owners.iter().partition(|owner| owner.0 >> bit & 1 == 1);
        self.gates[bit as usize].select(self.select_among(&open), self.select_among(&shut))
    }
}

/// A comparison that moves, or that only combines others, is no surface. Any beyond a pattern's bits stay in the formulas.
fn gates(context: &Context, cell: &Cell) -> Vec<Formula> {
    let mut gates = vec![cell.inside.clone()];
    for gate in cell.formulas.all().flat_map(|formula| formula.gates(&SPACE)) {
        if !gates.contains(&gate) && !gate.depends_on(TIME) && !context.problem.is_stepwise(&gate) {
            gates.push(gate);
        }
    }
    gates.truncate(Pattern::BITS as usize);
    gates
}
