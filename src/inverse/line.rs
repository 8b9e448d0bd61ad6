//! A scan along one constant, in steps that follow how fast the field oscillates with it.
//!
//! As the constant changes, the field at the sensors traces a curve. A wave that shifts by one period takes the curve
//! once round a loop, and the misfit through one minimum, however weak that wave is beside the rest of the field. So
//! the steps are set by how fast the curve bends, and not by how far it moves.

use std::f64::consts::TAU;

use serde::{Deserialize, Serialize};

use super::forward::{Grade, Overlap, Solver, Trial};
use crate::config::units::{Dimension, Unit};
use crate::error::Result;
use crate::formula::Interval;
use crate::journal::{Journal, State};
use crate::simd::{add_scaled, difference, dot};

/// Without bounds, the scan reaches this factor from the guess, and this many cycles if the constant may pass through 0.
const REACH: f64 = 2.0;
const CYCLES: f64 = 2.0;
/// The bend of a step, in radians: a little over four steps to a cycle, so that each minimum lies between two maxima.
const BEND: f64 = 1.3;
/// A step that bends more is taken again, shorter. Unrelated fields give √3.
const SHARPEST: f64 = 1.65;
/// A curve that turns by less over the whole range, in radians, has room for one minimum only.
const STRAIGHT: f64 = 2.0;
/// The first step and the longest, as shares of the range.
const FIRST_STEP: f64 = 1.0 / 32.0;
const LONGEST_STEP: f64 = 0.25;
/// A step is within this factor of the one before.
const STRETCH: f64 = 3.0;
/// Tries at a first step that is neither lost in the network's error nor too long.
const PROBES: usize = 3;
/// A constant is an amplitude if what it changes is the field itself, to this cosine.
const PARALLEL: f64 = 0.99;
/// At an effort of 1, even the largest problem gets the solves for a dozen cycles.
const FEWEST_SOLVES: f64 = 64.0;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Line {
    /// The number of the constant.
    pub constant: usize,
    /// Its values, rising.
    pub nodes: Vec<(f64, Overlap)>,
    /// The values that the scan speaks for.
    pub range: [f64; 2],
    /// For the lower end and the upper, whether the budget ran out before it.
    pub is_cut_short: [bool; 2],
    /// Whether the constant only scales the field.
    pub is_amplitude: bool,
    /// The values between which the curve has room for one minimum only, if they take in the whole range.
    pub straight: Option<[f64; 2]>,
    /// Radians through which the curve turns.
    turn: f64,
}

impl Line {
    pub fn oscillates(&self) -> bool {
        self.turn > STRAIGHT
    }

    /// Whether the scan went on for some cycles past `value`, wherever it was cut short.
    pub fn surrounds(&self, value: f64) -> bool {
        self.goes_past(value, self.is_cut_short)
    }

    /// Likewise wherever it ended short of these `bounds`. Otherwise the next cycle, just beyond, may fit better.
    pub fn leaves_room(&self, value: f64, bounds: [f64; 2]) -> bool {
        self.goes_past(value, [0, 1].map(|side| self.range[side] != bounds[side]))
    }

    fn goes_past(&self, value: f64, on_sides: [bool; 2]) -> bool {
        let below = self.nodes.partition_point(|node| node.0 < value);
        let mut sides = [below, self.nodes.len() - below].into_iter().zip(on_sides);
        sides.all(|(nodes, must)| !must || nodes as f64 * BEND >= CYCLES * TAU)
    }
}

/// Scans through one estimate.
pub struct Scanner<'a> {
    pub solver: &'a Solver<'a>,
    pub grade: Grade,
    pub base: &'a [f64],
    /// A change in the field below this share of the measurements need not be followed.
    pub tolerance: f64,
}

#[derive(Clone, Serialize, Deserialize)]
struct Node {
    value: f64,
    trial: Trial,
}

/// The curve through three nodes, with the first chord stretched to the step of the second.
struct Curve {
    /// The geometric mean of the chords' lengths.
    chord: f64,
    /// The length of their difference.
    deviation: f64,
    angle: f64,
    /// The largest error of the three fields.
    error: f64,
}

impl Curve {
    fn through([first, middle, last]: [&Node; 3]) -> Self {
        let stretch = (last.value - middle.value) / (middle.value - first.value);
        let before = difference(&middle.trial.field, &first.trial.field);
        let mut after = difference(&last.trial.field, &middle.trial.field);
        let lengths = (dot(&before, &before) * dot(&after, &after)).sqrt().max(f64::MIN_POSITIVE);
        let angle = (dot(&before, &after) / lengths).clamp(-1.0, 1.0).acos();
        add_scaled(&mut after, -stretch, &before);
        let error = first.trial.error.max(middle.trial.error).max(last.trial.error);
        Self { chord: (stretch * lengths).sqrt(), deviation: dot(&after, &after).sqrt(), angle, error }
    }

    /// The shortest chord that tells of the field, and not of the network's error.
    fn floor(&self, tolerance: f64) -> f64 {
        tolerance.max(self.error)
    }

    /// About the radians by which an oscillation advances in a step, or the e-folds of a decay.
    fn bend(&self, tolerance: f64) -> f64 {
        self.deviation / self.chord.max(self.floor(tolerance))
    }

    /// The angle, which counts for less as the chords sink into the floor.
    fn turn(&self, tolerance: f64) -> f64 {
        self.angle * (self.chord / self.floor(tolerance)).powi(2).min(1.0)
    }
}

/// The scan on its way to one end of the range.
#[derive(Serialize, Deserialize)]
struct Walk {
    behind: Node,
    here: Node,
    /// Signed.
    step: f64,
    end: f64,
}

impl Walk {
    fn is_over(&self) -> bool {
        (self.end - self.here.value) * self.step <= 0.0
    }

    fn next(&self) -> f64 {
        // A last step may be a little longer, to spare a very short one.
        let is_last = (self.end - self.here.value) / self.step < SHARPEST / BEND;
        if is_last { self.end } else { self.here.value + self.step }
    }

    /// Moves on to the field at `next` and returns the angle turned, or else shortens the step.
    fn advance(&mut self, trial: Option<Trial>, tolerance: f64, longest: f64) -> Option<f64> {
        let value = self.next();
        let [before, step] = [self.here.value - self.behind.value, value - self.here.value];
        let may_shorten = step / before > 1.0 / STRETCH;
        self.step = 0.5 * step;
        let Some(trial) = trial else {
            // The problem is not valid there, so the range ends sooner.
            self.end = self.here.value + if may_shorten { self.step } else { 0.0 };
            return None;
        };
        let ahead = Node { value, trial };
        let curve = Curve::through([&self.behind, &self.here, &ahead]);
        let bend = curve.bend(tolerance);
        if bend > SHARPEST && may_shorten {
            return None;
        }
        let fitting = BEND / bend * 0.5 * (before + step).abs();
        self.step = fitting.clamp(step.abs() / STRETCH, step.abs() * STRETCH).min(longest).copysign(step);
        self.behind = std::mem::replace(&mut self.here, ahead);
        Some(curve.turn(tolerance))
    }
}

#[derive(Default, Serialize, Deserialize)]
struct Progress {
    line: Line,
    walks: Vec<Walk>,
    solves: usize,
}

impl Scanner<'_> {
    /// The solves that this `share` of the automatic method's budget pays for.
    pub fn budget(&self, share: f64) -> usize {
        let effort = self.solver.config.settings.auto.effort.unwrap_or(1.0);
        (share * self.grade.affordable).max(FEWEST_SOLVES * effort) as usize
    }

    /// One step of the journal, of about `budget` solves at most. It has no nodes if the constant has no size to go by.
    pub fn line(&self, constant: usize, budget: usize, journal: &mut Journal) -> Result<Line> {
        let Progress { mut line, mut walks, mut solves } = journal.resumed().unwrap_or_else(|| self.set_out(constant));
        let longest = LONGEST_STEP * (line.range[1] - line.range[0]);
        while solves < budget && !walks.iter().all(Walk::is_over) {
            let going: Vec<&mut Walk> = walks.iter_mut().filter(|walk| !walk.is_over()).collect();
            let trials = self.trials(constant, going.iter().map(|walk| walk.next()));
            solves += trials.len();
            for (walk, trial) in going.into_iter().zip(trials) {
                if let Some(angle) = walk.advance(trial, self.tolerance, longest) {
                    line.turn += angle;
                    line.nodes.push((walk.here.value, walk.here.trial.overlap));
                }
            }
            journal.offer(|| (State::of(&(&line, &walks, solves)), None))?;
        }
        line.nodes.sort_by(|a, b| a.0.total_cmp(&b.0));
        for (side, walk) in walks.iter().enumerate() {
            line.range[side] = walk.here.value;
            line.is_cut_short[side] = !walk.is_over();
        }
        Ok(line)
    }

    fn trials(&self, constant: usize, values: impl Iterator<Item = f64>) -> Vec<Option<Trial>> {
        let estimate = |value: f64| [&self.base[..constant], &[value], &self.base[constant + 1..]].concat();
        self.solver.trials(&values.map(estimate).collect::<Vec<_>>(), self.grade)
    }

    /// The first three nodes, and a walk to each end unless the curve is too straight to need them.
    fn set_out(&self, constant: usize) -> Progress {
        let mut line = Line { constant, range: self.range(constant), ..Line::default() };
        if line.range[0] >= line.range[1] {
            return Progress { line, ..Progress::default() };
        }
        let Some(nodes) = self.probe(constant, line.range[1] - line.range[0]) else {
            let line = Line { range: [self.base[constant]; 2], is_cut_short: [true; 2], ..line };
            return Progress { line, ..Progress::default() };
        };
        line.nodes = nodes.iter().map(|node| (node.value, node.trial.overlap)).collect();
        let curve = Curve::through(nodes.each_ref());
        let [low, middle, high] = nodes;
        let step = high.value - middle.value;
        let field = &high.trial.field;
        let change = difference(field, &low.trial.field);
        line.is_amplitude = dot(&change, field).abs() > PARALLEL * (dot(&change, &change) * dot(field, field)).sqrt();

        // An oscillation bends the curve sideways, and a decay along itself.
        let is_looping = curve.deviation > curve.error && 2.0 * curve.angle * curve.chord > curve.deviation;
        if is_looping && self.is_offset(constant) {
            let reach = CYCLES * TAU / curve.angle * step;
            let [min, max] = self.solver.study.bounds[constant];
            line.range[0] = line.range[0].min(middle.value - reach).max(min);
            line.range[1] = line.range[1].max(middle.value + reach).min(max);
        }
        let straight = STRAIGHT * step * curve.chord / curve.deviation;
        if line.range[1] - line.range[0] < straight {
            line.straight = Some([middle.value - straight, middle.value + straight]);
            return Progress { line, ..Progress::default() };
        }
        line.turn = curve.turn(self.tolerance);
        let step = step * (BEND / curve.bend(self.tolerance)).min(STRETCH);
        let walk = |here: Node, step: f64, end: f64| Walk { behind: middle.clone(), here, step, end };
        let walks = vec![walk(low, -step, line.range[0]), walk(high, step, line.range[1])];
        Progress { line, walks, solves: 0 }
    }

    /// The bounds, and where there is none, `REACH` from the guess and from the base. A length may be a position, whose
    /// size says nothing of how far off it is, so it takes in the whole box.
    fn range(&self, constant: usize) -> [f64; 2] {
        let typed = &self.solver.config.unknowns.constants[constant];
        let around = [typed.guess, self.base[constant]].map(|value| [value / REACH, value * REACH]).concat();
        let is_length = Unit::parse(&typed.unit).is_some_and(|unit| unit.dimension == Dimension::LENGTH);
        let positions = self.solver.study.box_ends.iter().filter(|_| is_length);
        let Interval(low, high) = Interval::around(around.iter().chain(positions).copied());
        let [min, max] = self.solver.study.bounds[constant];
        [if typed.bounds[0].is_finite() { min } else { low.max(min) }, if max.is_finite() { max } else { high }]
    }

    /// Three even nodes about the base, for a range of this `width`.
    fn probe(&self, constant: usize, width: f64) -> Option<[Node; 3]> {
        let [min, max] = self.solver.study.bounds[constant];
        let size = Some(self.base[constant].abs()).filter(|size| size.is_normal());
        let mut step = FIRST_STEP * size.map_or(width, |size| size.min(width));
        let mut found: Option<[Node; 3]> = None;
        for _ in 0..PROBES {
            let middle = self.base[constant].clamp(min + step, max - step);
            let values = [middle - step, middle, middle + step];
            let trials = values.into_iter().zip(self.trials(constant, values.into_iter()));
            let nodes: Vec<Node> = trials.filter_map(|(value, trial)| Some(Node { value, trial: trial? })).collect();
            let Ok(nodes) = <[Node; 3]>::try_from(nodes) else {
                step /= STRETCH;
                continue;
            };
            let curve = Curve::through(found.insert(nodes).each_ref());
            if curve.bend(self.tolerance) > SHARPEST {
                step /= STRETCH;
            } else if curve.chord < curve.floor(self.tolerance) && self.is_offset(constant) {
                step *= STRETCH * STRETCH;
            } else {
                break;
            }
        }
        found
    }

    /// Whether the constant is unbounded and may be 0, as a delay may. Then its size says nothing of how far off it is.
    fn is_offset(&self, constant: usize) -> bool {
        let [min, max] = self.solver.study.bounds[constant];
        (max - min).is_infinite() && min == self.solver.config.unknowns.constants[constant].bounds[0] && min <= 0.0
    }
}
