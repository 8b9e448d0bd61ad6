//! A regular grid over the user's box and its absorbing layers, stored with x fastest and ghost nodes beyond each face.

use ndarray::Array1;
use rayon::prelude::*;

use super::quadrature::{Index, Lattice};
use crate::formula::{Formula, Interval, NUDGE, Point, SPACE};
use crate::problem::{Boundary, Problem};

/// Nodes that one thread sets up at a time.
pub const BLOCK: usize = 1 << 12;

pub struct Grid {
    pub lines: Vec<Line>,
    /// Ghost nodes beyond each face, which is how far the stencil reaches.
    pub reach: usize,
    /// Slots in a field, ghosts included.
    pub size: usize,
}

/// The grid along one axis.
pub struct Line {
    /// Including the layers.
    pub cells: usize,
    /// Cells of absorbing layer before and after the box.
    pub layers: [usize; 2],
    pub ends: [f64; 2],
    pub spacing: f64,
    pub stride: usize,
    pub periodic: bool,
}

pub fn length(problem: &Problem, axis: usize) -> f64 {
    let [low, high] = problem.frame.view(axis);
    high - low
}

/// So many copies of a value. The system gives memory as zeros, and each page at its first use, which threads can share.
pub fn uniform(value: f64, count: usize) -> Vec<f64> {
    let mut values = vec![0.0; count];
    if value != 0.0 {
        values.par_chunks_mut(BLOCK).for_each(|block| block.fill(value));
    }
    values
}

impl Line {
    pub fn cells_in_box(&self) -> usize {
        self.cells - self.layers[0] - self.layers[1]
    }

    /// The cell of the box that holds `coordinate`.
    pub fn cell_at(&self, coordinate: f64) -> usize {
        (((coordinate - self.ends[0]) / self.spacing) as usize).min(self.cells_in_box() - 1)
    }

    /// The coordinate of a node, or of a place between nodes.
    pub fn coordinate(&self, node: f64) -> f64 {
        self.ends[0] + (node - self.layers[0] as f64) * self.spacing
    }

    /// The coordinate in the box whose medium holds at `coordinate`: a layer continues its face, and any other face is
    /// a mirror, so that the mean over a cell on it is the mean over the half inside.
    pub fn fold(&self, coordinate: f64) -> f64 {
        let ([low, high], inside) = (self.ends, coordinate.clamp(self.ends[0], self.ends[1]));
        match self.layers[usize::from(coordinate > high)] {
            _ if self.periodic => low + (coordinate - low).rem_euclid(high - low),
            0 => 2.0 * inside - coordinate,
            _ => inside,
        }
    }

    /// How far into a layer a node lies, in cells, and which layer that is; negative in the box.
    pub fn depth(&self, node: f64) -> (f64, usize) {
        let depths = [self.layers[0] as f64 - node, node - (self.cells - self.layers[1]) as f64];
        let depth = |side: usize| if self.layers[side] > 0 { depths[side] } else { f64::NEG_INFINITY };
        if depth(0) > depth(1) { (depth(0), 0) } else { (depth(1), 1) }
    }
}

impl Grid {
    /// `cells` counts those in the box.
    pub fn new(problem: &Problem, cells: &[usize], reach: usize) -> Self {
        let (mut lines, mut size) = (Vec::new(), 1);
        for (axis, &inner) in cells.iter().enumerate() {
            let boundary = |side: usize| &problem.faces[2 * axis + side].boundary;
            let spacing = length(problem, axis) / inner as f64;
            let layers = [0, 1].map(|side| super::layer::cells(problem, 2 * axis + side, spacing, reach));
            let cells = inner + layers[0] + layers[1];
            lines.push(Line {
                cells,
                layers,
                ends: problem.frame.view(axis),
                spacing,
                stride: size,
                periodic: matches!(boundary(0), Boundary::Periodic),
            });
            size *= cells + 1 + 2 * reach;
        }
        Self { lines, reach, size }
    }

    /// The node number of `slot` along `axis`: from 0 to `cells`, or beyond for a ghost.
    pub fn node(&self, slot: usize, axis: usize) -> isize {
        let line = &self.lines[axis];
        // A grid has under 2³² slots, and such numbers divide faster.
        (slot as u32 / line.stride as u32 % (line.cells + 1 + 2 * self.reach) as u32) as isize - self.reach as isize
    }

    /// Those along all axes, for fewer divisions.
    pub fn nodes(&self, slot: usize) -> [isize; 3] {
        let mut nodes = [0; 3];
        let mut rest = slot as u32;
        for (node, line) in nodes.iter_mut().zip(&self.lines).rev() {
            let place = if line.stride == 1 { rest } else { rest / line.stride as u32 };
            rest -= place * line.stride as u32;
            *node = place as isize - self.reach as isize;
        }
        nodes
    }

    /// The cells of the box, without the layers.
    pub fn lattice(&self) -> Lattice {
        let side =
            |axis: usize| self.lines.get(axis).map_or(Interval(0.0, 0.0), |line| Interval(line.ends[0], line.ends[1]));
        let cells = |axis: usize| self.lines.get(axis).map_or(0, Line::cells_in_box);
        Lattice { sides: std::array::from_fn(side), cells: std::array::from_fn(cells) }
    }

    /// The slot that holds a node of the `lattice`. The last node of a periodic axis is its first.
    pub fn slot_of(&self, node: Index) -> usize {
        let along = |(line, node): (&Line, usize)| {
            let node = if line.periodic { node % line.cells } else { node };
            (node + line.layers[0] + self.reach) * line.stride
        };
        self.lines.iter().zip(node).map(along).sum()
    }

    /// The node of the `lattice` that is nearest to `slot`.
    pub fn nearest_in_box(&self, slot: usize) -> Index {
        let nodes = self.nodes(slot);
        let along = |axis: usize, line: &Line| {
            (nodes[axis] - line.layers[0] as isize).clamp(0, line.cells_in_box() as isize) as usize
        };
        std::array::from_fn(|axis| self.lines.get(axis).map_or(0, |line| along(axis, line)))
    }

    /// The share of a node's cell that is in no layer. A layer starts halfway through its first node's cell.
    pub fn share_in_box(&self, slot: usize) -> f64 {
        let layered = self.lines.iter().enumerate().filter(|(_, line)| line.layers != [0; 2]);
        layered.map(|(axis, line)| (0.5 - line.depth(self.node(slot, axis) as f64).0).clamp(0.0, 1.0)).product()
    }

    /// Whether a layer acts on `slot` along `axis`. Its first cells, as many as the stencil reaches, are plain.
    pub fn is_stretched(&self, slot: usize, axis: usize) -> bool {
        self.lines[axis].depth(self.node(slot, axis) as f64).0 >= self.reach as f64
    }

    /// The slot that lies `nodes` further along `axis`.
    pub fn step(&self, slot: usize, axis: usize, nodes: isize) -> usize {
        slot.wrapping_add_signed(nodes * self.lines[axis].stride as isize)
    }

    /// Slots in a plane across the last axis.
    pub fn plane(&self) -> usize {
        self.lines[self.lines.len() - 1].stride
    }

    /// The slots of all nodes.
    pub fn slots(&self) -> Vec<usize> {
        let extend = |starts: Vec<usize>, line: &Line| {
            let nodes = || (0..=line.cells).map(|node| (self.reach + node) * line.stride);
            let mut slots = vec![0; starts.len() * (line.cells + 1)];
            slots.par_chunks_mut(line.cells + 1).zip(starts).for_each(|(slots, start)| {
                slots.iter_mut().zip(nodes()).for_each(|(slot, offset)| *slot = start + offset);
            });
            slots
        };
        self.lines.iter().rev().fold(vec![0], extend)
    }

    /// Whether `slot` is at the end of the grid on the side of `face`, counted as in `Problem::faces`.
    pub fn is_on(&self, slot: usize, face: usize) -> bool {
        let line = &self.lines[face / 2];
        !line.periodic && self.node(slot, face / 2) == (face % 2 * line.cells) as isize
    }

    /// Where the medium and the data are read for `slot`, moved by `offset` cells.
    pub fn point(&self, slot: usize, offset: Point) -> Point {
        let mut point = Point::default();
        for (axis, (line, node)) in self.lines.iter().zip(self.nodes(slot)).enumerate() {
            point[axis] = line.fold(line.coordinate(node as f64 + offset[axis]));
        }
        point
    }

    pub fn points(&self, slots: &[usize]) -> Vec<Point> {
        slots.par_iter().with_min_len(BLOCK).map(|&slot| self.point(slot, Point::default())).collect()
    }

    /// A field with `value(index, slot)` at each of `slots`, which are in order, and 0 elsewhere.
    pub fn by_slot(&self, slots: &[usize], value: impl Fn(usize, usize) -> Option<f64> + Sync) -> Array1<f64> {
        let mut field = vec![0.0; self.size];
        field.par_chunks_mut(BLOCK).enumerate().for_each(|(block, field)| {
            let [first, end] = [block, block + 1].map(|block| slots.partition_point(|slot| *slot < block * BLOCK));
            (first..end).for_each(|index| field[slots[index] % BLOCK] = value(index, slots[index]).unwrap_or(0.0));
        });
        field.into()
    }

    /// `formula` at each slot; where a jump or the seam between two pieces runs through one, the mean of both sides.
    pub fn either_side(&self, formula: &Formula, slots: &[usize]) -> Vec<f64> {
        let beside = |side: f64| {
            let cells = |axis: usize| self.lines.get(axis).map_or(0.0, |line| side * NUDGE[axis] / line.spacing);
            self.values(formula, slots, std::array::from_fn(cells))
        };
        if formula.gates(&SPACE).is_empty() {
            return beside(0.0);
        }
        beside(-1.0).par_iter().zip(beside(1.0)).map(|(before, after)| 0.5 * (before + after)).collect()
    }

    /// `formula` at each slot, moved by `offset` cells.
    pub fn values(&self, formula: &Formula, slots: &[usize], offset: Point) -> Vec<f64> {
        if let Some(constant) = formula.as_constant() {
            return uniform(constant, slots.len());
        }
        let (program, mut values) = (formula.program(), vec![0.0; slots.len()]);
        values.par_chunks_mut(BLOCK).zip(slots.par_chunks(BLOCK)).for_each(|(values, slots)| {
            values
                .copy_from_slice(&program.run(&slots.iter().map(|&slot| self.point(slot, offset)).collect::<Vec<_>>()));
        });
        values
    }
}
