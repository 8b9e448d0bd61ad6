//! Integrals of a formula over the cells of a lattice, however narrow its parts are.

use std::array::from_fn;
use std::ops::Range;
use std::sync::LazyLock;

use rayon::prelude::*;

use crate::formula::{Enclosure, Formula, Interval, LEAN, Point, Program, Relief, Sides, Tile};
use crate::sampling::gauss_rule;

/// Roughness below this share of a formula's peak is not followed.
const SLIGHT: f64 = 1e-9;
/// Values below this share count as 0.
const NEGLIGIBLE: f64 = 1e-14;
/// Gauss points along each axis of a tile, by the number of axes along which the formula varies there.
const ORDERS: [usize; 5] = [1, 8, 4, 3, 2];
/// Where a formula is smooth over this many cells, two points along each axis of a cell are enough.
const GENTLE: usize = 4;
/// Enclosures that the rough cells of one lattice share, and the most for one cell.
const SHARED_BUDGET: usize = 1 << 15;
const MOST_BUDGET: usize = 1 << 13;
/// Cells that one thread integrates at a time.
const BATCH: usize = 512;

/// A node or a cell of a lattice.
pub type Index = [usize; 4];

/// A box cut into equal cells. An axis with no cells is fixed.
pub struct Lattice {
    pub sides: Sides,
    pub cells: Index,
}

/// Some cells of a lattice.
struct Block {
    cells: [Range<usize>; 4],
    enclosure: Enclosure,
    /// Whether the formula is smooth over each cell and a few of its neighbours.
    is_gentle: bool,
    is_rough: bool,
}

pub struct Integrand {
    program: Program,
    relief: Relief,
    /// The fewest enclosures for a rough cell.
    least_budget: usize,
}

/// Every index within the ranges, with the first axis fastest.
pub fn indices(ranges: [Range<usize>; 4]) -> impl Iterator<Item = Index> {
    let count = ranges.iter().map(Range::len).product();
    (0..count).map(move |mut rest: usize| {
        from_fn(|axis| {
            let own = rest % ranges[axis].len();
            rest /= ranges[axis].len();
            ranges[axis].start + own
        })
    })
}

/// The places in [0, 1] and the weights of Gauss's rule.
pub fn gauss_legendre(order: usize) -> Vec<(f64, f64)> {
    gauss_rule(order).iter().map(|(x, weight)| (0.5 * (x + 1.0), 0.5 * weight)).collect()
}

/// Adds the points of a product rule on `sides`, with weights that sum to `weight`.
fn add_rule(rule: &mut Vec<(Point, f64)>, sides: &Sides, varies: [bool; 4], order: usize, weight: f64) {
    static RULES: LazyLock<[Vec<(f64, f64)>; 8]> = LazyLock::new(|| from_fn(|index| gauss_legendre(index + 1)));
    let rules = varies.map(|varies| &RULES[if varies { order - 1 } else { 0 }]);
    for index in indices(rules.map(|rule| 0..rule.len())) {
        let nodes: [(f64, f64); 4] = from_fn(|axis| rules[axis][index[axis]]);
        let point = from_fn(|axis| sides[axis].at(nodes[axis].0));
        rule.push((point, weight * nodes.iter().map(|node| node.1).product::<f64>()));
    }
}

/// The volume of `part` over that of `whole`, which may be flat.
fn share(part: &Sides, whole: &Sides) -> f64 {
    part.iter()
        .zip(whole)
        .filter(|(_, whole)| whole.width() > 0.0)
        .map(|(part, whole)| part.width() / whole.width())
        .product()
}

impl Lattice {
    /// The box of some cells. It stops a hair short of the faces, where padding and regions end.
    fn sides_of(&self, cells: &[Range<usize>; 4]) -> Sides {
        from_fn(|axis| {
            let (side, count) = (self.sides[axis], self.cells[axis] as f64);
            let end = |node: usize| side.at(node as f64 / count).clamp(side.0 + LEAN, side.1 - LEAN);
            if count > 0.0 { Interval(end(cells[axis].start), end(cells[axis].end)) } else { side }
        })
    }

    /// The nodes at the corners of some cells.
    pub fn corners(&self, cells: &[Range<usize>; 4]) -> [Range<usize>; 4] {
        from_fn(|axis| cells[axis].start..(cells[axis].end + 1).min(self.cells[axis] + 1))
    }
}

impl Integrand {
    /// `has_thin_parts` if any may be thinner than a cell, and so take many halvings to reach.
    pub fn new(formula: &Formula, sides: Sides, has_thin_parts: bool) -> Self {
        let least_budget = if has_thin_parts { 256 } else { 32 };
        Self { program: formula.program(), relief: formula.relief(sides), least_budget }
    }

    /// The enclosures for each of so many rough cells.
    pub fn budget(&self, cells: usize) -> usize {
        (SHARED_BUDGET / cells.max(1)).clamp(self.least_budget, MOST_BUDGET)
    }

    /// Adds points and weights that sum to `weight`, whose weighted sum is the formula's mean over the box.
    pub fn add_rule(&self, rule: &mut Vec<(Point, f64)>, whole: &Sides, budget: usize, weight: f64) {
        for Tile { sides, enclosure } in self.relief.program.tiles(*whole, SLIGHT * self.relief.peak, budget) {
            let varies = enclosure.variation.map(|variation| variation > 0.0);
            let order = ORDERS[varies.iter().filter(|varies| **varies).count()];
            add_rule(rule, &sides, varies, order, weight * share(&sides, whole));
        }
    }

    pub fn sum(&self, rule: &[(Point, f64)]) -> f64 {
        self.terms(rule).sum()
    }

    fn terms(&self, rule: &[(Point, f64)]) -> impl Iterator<Item = f64> {
        let points: Vec<Point> = rule.iter().map(|node| node.0).collect();
        self.program.run(&points).into_iter().zip(rule).map(|(value, node)| value * node.1)
    }

    /// The cells in which the formula is not smooth.
    pub fn rough_cells(&self, lattice: &Lattice) -> Vec<[Range<usize>; 4]> {
        let blocks = self.blocks(lattice, lattice.cells.map(|count| 0..count.max(1)));
        blocks.into_iter().filter(|block| block.is_rough).map(|block| block.cells).collect()
    }

    /// Halves `cells` until the formula is smooth in a block, or rough along none of its long sides.
    fn blocks(&self, lattice: &Lattice, cells: [Range<usize>; 4]) -> Vec<Block> {
        let sides = lattice.sides_of(&cells);
        let enclosure = self.relief.program.enclose(sides);
        let is_rough = enclosure.roughness() > SLIGHT * self.relief.peak;
        let Some(axis) = enclosure.roughest_axis(&sides, |axis| is_rough && cells[axis].len() > 1) else {
            let is_long = |axis: usize| enclosure.variation[axis] == 0.0 || cells[axis].len() >= GENTLE;
            return vec![Block { is_gentle: !is_rough && (0..4).all(is_long), is_rough, cells, enclosure }];
        };
        let Range { start, end } = cells[axis];
        let half = |range: Range<usize>| {
            let mut cells = cells.clone();
            cells[axis] = range;
            self.blocks(lattice, cells)
        };
        let (mut first, second) = rayon::join(|| half(start..start.midpoint(end)), || half(start.midpoint(end)..end));
        first.extend(second);
        first
    }

    /// Gives `add` parts of each node's load, ∫ formula · φ in cells, where φ falls linearly from 1 at the node to 0 at
    /// its neighbours. That keeps the size and the place of what is narrower than a cell. Along the axes that `is_lumped`
    /// names for a cell, φ is 1 in the node's half of it.
    pub fn loads(
        &self,
        lattice: &Lattice,
        is_lumped: impl Fn(Index) -> [bool; 4] + Sync,
        mut add: impl FnMut(Index, f64),
    ) {
        let mut blocks = self.blocks(lattice, lattice.cells.map(|count| 0..count.max(1)));
        blocks.retain(|block| block.enclosure.bounds.magnitude() > NEGLIGIBLE * self.relief.peak);
        let size = |block: &Block| block.cells.iter().map(Range::len).product::<usize>();
        let budget = self.budget(blocks.iter().filter(|block| block.is_rough).map(size).sum());
        let mut cells = blocks.iter().flat_map(|block| indices(block.cells.clone()).map(move |cell| (block, cell)));
        loop {
            let round: Vec<(&Block, Index)> = cells.by_ref().take(64 * BATCH).collect();
            if round.is_empty() {
                return;
            }
            let of_batch = |batch: &[(&Block, Index)]| self.loads_of(lattice, batch, &is_lumped, budget);
            let loads: Vec<Vec<(Index, f64)>> = round.par_chunks(BATCH).map(of_batch).collect();
            loads.into_iter().flatten().for_each(|(node, load)| add(node, load));
        }
    }

    fn loads_of(
        &self,
        lattice: &Lattice,
        cells: &[(&Block, Index)],
        is_lumped: impl Fn(Index) -> [bool; 4],
        budget: usize,
    ) -> Vec<(Index, f64)> {
        let mut rule = Vec::new();
        let mut parts = Vec::new();
        for &(block, cell) in cells {
            let first = rule.len();
            let whole = lattice.sides_of(&cell.map(|index| index..index + 1));
            let lumped = is_lumped(cell);
            for half in indices(lumped.map(|lumped| 0..1 + usize::from(lumped))) {
                let sides: Sides =
                    from_fn(|axis| if lumped[axis] { whole[axis].halves()[half[axis]] } else { whole[axis] });
                let weight = share(&sides, &whole);
                if block.is_gentle {
                    add_rule(&mut rule, &sides, block.enclosure.variation.map(|variation| variation > 0.0), 2, weight);
                } else {
                    self.add_rule(&mut rule, &sides, budget, weight);
                }
            }
            parts.push((cell, whole, lumped, first..rule.len()));
        }
        let terms: Vec<f64> = self.terms(&rule).collect();
        let mut loads = Vec::new();
        for (cell, whole, lumped, nodes) in parts {
            for corner in indices(lattice.corners(&cell.map(|index| index..index + 1))) {
                let along = |point: &Point, axis: usize| {
                    let fraction = (point[axis] - whole[axis].0) / whole[axis].width();
                    let fraction = if lumped[axis] { fraction.round() } else { fraction };
                    if corner[axis] > cell[axis] { fraction } else { 1.0 - fraction }
                };
                let free = || (0..4).filter(|&axis| lattice.cells[axis] > 0);
                let term = |node: usize| terms[node] * free().map(|axis| along(&rule[node].0, axis)).product::<f64>();
                loads.push((corner, nodes.clone().map(term).sum()));
            }
        }
        loads
    }
}
