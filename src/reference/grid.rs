//! A regular grid of nodes, stored with x fastest and one ghost node beyond each face.

use crate::formula::Point;
use crate::problem::{Boundary, Problem};

pub struct Grid {
    pub cells: Vec<usize>,
    pub spacing: Vec<f64>,
    pub strides: Vec<usize>,
    pub periodic: Vec<bool>,
    /// Slots in a field, ghosts included.
    pub size: usize,
}

impl Grid {
    pub fn new(problem: &Problem, cells: Vec<usize>) -> Self {
        let slots = |axes: usize| cells[..axes].iter().map(|count| count + 3).product();
        Self {
            spacing: cells.iter().zip(problem.extent).map(|(&count, length)| length / count as f64).collect(),
            strides: (0..cells.len()).map(slots).collect(),
            periodic: (0..cells.len())
                .map(|axis| matches!(problem.faces[2 * axis].boundary, Boundary::Periodic))
                .collect(),
            size: slots(cells.len()),
            cells,
        }
    }

    /// The node number of `slot` along `axis`: from 0 to `cells`, or −1 and `cells + 1` for ghosts.
    pub fn node(&self, slot: usize, axis: usize) -> isize {
        (slot / self.strides[axis] % (self.cells[axis] + 3)) as isize - 1
    }

    /// The slots of all nodes.
    pub fn slots(&self) -> Vec<usize> {
        let extend = |slots: Vec<usize>, (&count, &stride): (&usize, &usize)| {
            (1..=count + 1).flat_map(|place| slots.iter().map(move |slot| slot + place * stride)).collect()
        };
        self.cells.iter().zip(&self.strides).fold(vec![0], extend)
    }

    /// Whether `slot` is on face `index`, counted as in `Problem::faces`.
    pub fn is_on(&self, slot: usize, face: usize) -> bool {
        self.node(slot, face / 2) == (face % 2 * self.cells[face / 2]) as isize
    }

    pub fn point(&self, slot: usize) -> Point {
        std::array::from_fn(|axis| self.spacing.get(axis).map_or(0.0, |spacing| self.node(slot, axis) as f64 * spacing))
    }

    /// (to, from) for each slot that repeats another across a periodic axis, in the order in which to copy them.
    pub fn copies(&self) -> Vec<(usize, usize)> {
        let across = |axis: usize| {
            let (last, period) = (self.cells[axis] as isize, self.cells[axis] * self.strides[axis]);
            (0..self.size).filter_map(move |slot| match self.node(slot, axis) {
                -1 => Some((slot, slot + period)),
                node => (node == last).then(|| (slot, slot - period)),
            })
        };
        (0..self.cells.len()).filter(|&axis| self.periodic[axis]).flat_map(across).collect()
    }
}
