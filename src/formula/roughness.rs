//! How much of a formula could hide between a few samples of a box.
//!
//! A formula is **smooth** in a box if no comparison in it switches there, and no function's argument moves by more than
//! that function's own scale, such as a radian for a sine. Its **roughness** bounds the size of the part that is not.
//! This needs no samples, so no pulse is too narrow for it.

use std::array::from_fn;
use std::collections::VecDeque;

use super::{Function, Interval, Op, Program, Sides};

/// How far an argument may move, in units of its function's scale. A few Gauss points integrate a sine over two radians.
const SMOOTH_SPAN: f64 = 2.0;
/// Stands for an unbounded size, so that products with zero stay numbers.
const HUGE: f64 = 1e100;
/// A side is not halved below this share of its coordinate, or of 1: rounding decides there.
const FINEST: f64 = 1e-13;

/// What is known of a formula over a box.
#[derive(Clone, Copy)]
pub struct Enclosure {
    pub bounds: Interval,
    /// About how much it changes along each axis.
    pub variation: [f64; 4],
    /// By the axis that it is due to.
    roughness: [f64; 4],
}

/// One of the boxes that tile a larger one.
pub struct Tile {
    pub sides: Sides,
    pub enclosure: Enclosure,
}

/// At most `HUGE`, which also stands for NaN.
fn capped(size: f64) -> f64 {
    if size < HUGE { size } else { HUGE }
}

impl Enclosure {
    pub(super) fn variable(axis: usize, side: Interval) -> Self {
        let variation = from_fn(|other| if other == axis { side.width() } else { 0.0 });
        Self { bounds: side, variation, roughness: [0.0; 4] }
    }

    pub fn roughness(&self) -> f64 {
        self.roughness.iter().sum()
    }

    /// Of the axes that `may_split`, the one that most of the roughness is due to; among equals, the longest.
    pub fn roughest_axis(&self, sides: &Sides, may_split: impl Fn(usize) -> bool) -> Option<usize> {
        let rank = |axis: &usize| (self.roughness[*axis], sides[*axis].width());
        let rough = (0..4).filter(|&axis| self.roughness[axis] > 0.0 && may_split(axis));
        rough.max_by(|a, b| rank(a).partial_cmp(&rank(b)).expect("sizes are finite"))
    }

    /// The box cut in two across its roughest axis, unless it is too small for that.
    pub fn halves(&self, sides: &Sides) -> Option<[Sides; 2]> {
        let may_split = |axis: usize| sides[axis].width() > FINEST * sides[axis].magnitude().max(1.0);
        let axis = self.roughest_axis(sides, may_split)?;
        Some(sides[axis].halves().map(|half| from_fn(|other| if other == axis { half } else { sides[other] })))
    }

    /// With these bounds, and the changes of each term times its factor.
    #[inline(always)]
    fn sum<const N: usize>(bounds: Interval, terms: [(Self, f64); N]) -> Self {
        let mut variation = [0.0; 4];
        let mut roughness = [0.0; 4];
        for (term, factor) in terms {
            let factor = capped(factor);
            variation = from_fn(|axis| variation[axis] + factor * term.variation[axis]);
            roughness = from_fn(|axis| roughness[axis] + factor * term.roughness[axis]);
        }
        Self { bounds, variation: variation.map(capped), roughness: roughness.map(capped) }
    }

    /// A function of this with the given `bounds`, whose argument moves by `span` times its scale.
    fn through(self, bounds: Interval, span: f64) -> Self {
        let variation: f64 = self.variation.iter().sum();
        let slope = if variation > 0.0 { capped(bounds.width()) / variation } else { 0.0 };
        let mut result = Self::sum(bounds, [(self, slope)]);
        if span > SMOOTH_SPAN || span.is_nan() {
            result.roughness = result.variation;
        }
        result
    }
}

impl Op {
    /// `bounds`, with the variation and the roughness. Inlined, because copying the arguments costs more than using them.
    #[inline(always)]
    pub(super) fn enclose(self, [a, b, c]: [Enclosure; 3], is_twin: bool) -> Enclosure {
        use Function::*;
        // Half of a medium's operations are of these kinds, which need no arithmetic.
        let bounds = match self {
            Op::Constant(value) => return Enclosure::sum(Interval::around([value]), []),
            Op::Select if a.bounds.0 > 0.0 => return b,
            Op::Select if a.bounds.1 <= 0.0 => return c,
            _ => self.bounds([a.bounds, b.bounds, c.bounds], is_twin),
        };
        // Powers and logarithms change on the scale of their argument's distance from 0.
        let relative = |of: Interval| of.width() / of.least().abs();
        match self {
            Op::Constant(_) | Op::Variable(_) | Op::Lookup | Op::Table => Enclosure::sum(bounds, []),
            Op::Add | Op::Subtract => Enclosure::sum(bounds, [(a, 1.0), (b, 1.0)]),
            Op::Multiply => Enclosure::sum(bounds, [(a, b.bounds.magnitude()), (b, a.bounds.magnitude())]),
            Op::Divide => {
                let inverse = self.bounds([Interval(1.0, 1.0), b.bounds, b.bounds], false);
                let inverse = b.through(inverse, relative(b.bounds));
                Enclosure::sum(bounds, [(a, inverse.bounds.magnitude()), (inverse, a.bounds.magnitude())])
            }
            Op::Power => {
                let by_base = b.bounds.magnitude().max(1.0) * relative(a.bounds);
                let by_exponent = b.bounds.width() * a.bounds.magnitude().ln().abs();
                Enclosure::sum(bounds, [(a, 1.0), (b, 1.0)]).through(bounds, by_base + by_exponent)
            }
            Op::Select => {
                let jump = Op::Subtract.bounds([b.bounds, c.bounds, c.bounds], false).magnitude();
                let switch = a.through(Interval(0.0, jump), f64::INFINITY);
                Enclosure::sum(bounds, [(switch, 1.0), (b, 1.0), (c, 1.0)])
            }
            Op::Call(Floor) => a.through(bounds, f64::INFINITY),
            Op::Call(Log | Sqrt) => a.through(bounds, relative(a.bounds)),
            Op::Call(Tanh | Erf | Atan) => a.through(bounds, a.bounds.width() / a.bounds.least().abs().max(1.0)),
            Op::Call(Tan) => a.through(bounds, a.bounds.width() * bounds.magnitude().max(1.0)),
            Op::Call(Sin | Cos | Exp | Sinh | Cosh | Bessel(_)) => a.through(bounds, a.bounds.width()),
        }
    }
}

impl Program {
    /// Tiles of the box, each with a roughness of at most `negligible`, as far as `budget` enclosures can get.
    pub fn tiles(&self, sides: Sides, negligible: f64, budget: usize) -> Vec<Tile> {
        let mut waiting = VecDeque::from([sides]);
        let mut tiles = Vec::new();
        let mut spent = 1;
        while let Some(sides) = waiting.pop_front() {
            let enclosure = self.enclose(sides);
            match enclosure.halves(&sides).filter(|_| enclosure.roughness() > negligible && spent < budget) {
                Some(halves) => {
                    waiting.extend(halves);
                    spent += 2;
                }
                None => tiles.push(Tile { sides, enclosure }),
            }
        }
        tiles
    }

    /// The tiles of a line, as intervals along its `axis`, in order.
    pub(super) fn segments(&self, line: Sides, axis: usize, negligible: f64, budget: usize) -> Vec<Interval> {
        let mut segments: Vec<Interval> =
            self.tiles(line, negligible, budget).iter().map(|tile| tile.sides[axis]).collect();
        segments.sort_by(|a, b| a.0.total_cmp(&b.0));
        segments
    }
}
