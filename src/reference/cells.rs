//! Averages over cells and their faces. Where a wall or an interface cuts a cell they are taken over many points,
//! which places the surface far more finely than the grid could.

use rayon::prelude::*;

use super::grid::Grid;
use crate::formula::{Formula, Point};
use crate::problem::Problem;
use crate::sampling::lattice;

pub struct Cells<'a> {
    grid: &'a Grid,
    /// By slot.
    pub is_cut: Vec<bool>,
}

impl<'a> Cells<'a> {
    pub fn new(problem: &Problem, grid: &'a Grid) -> Self {
        let mut is_cut = vec![false; grid.size];
        for surface in problem.interfaces.iter().chain(problem.wall.iter().map(|wall| &wall.surface)) {
            // A surface that cuts a cell also separates its node from a neighbour.
            let levels = grid.values(&surface.level, &(0..grid.size).collect::<Vec<_>>(), Point::default());
            for (axis, slot) in (0..grid.lines.len())
                .flat_map(|axis| (0..grid.size - grid.lines[axis].stride).map(move |slot| (axis, slot)))
            {
                let next = grid.step(slot, axis, 1);
                if (levels[slot] > 0.0) != (levels[next] > 0.0) && grid.node(next, axis) > grid.node(slot, axis) {
                    (is_cut[slot], is_cut[next]) = (true, true);
                }
            }
        }
        Self { grid, is_cut }
    }

    /// For each slot, the mean of `formula` over the box that spans one cell along `axes`, centred `offset` cells away.
    pub fn mean(&self, formula: &Formula, slots: &[usize], offset: Point, axes: &[usize]) -> Vec<f64> {
        let mut means = self.grid.values(formula, slots, offset);
        if formula.as_constant().is_some() {
            return means;
        }
        let (program, samples) = (formula.program(), samples(axes, [1, 1024, 24, 6][axes.len()]));
        means.par_iter_mut().zip(slots).filter(|(_, slot)| self.is_cut[**slot]).for_each(|(mean, &slot)| {
            let points: Vec<Point> = samples
                .iter()
                .map(|sample| self.grid.point(slot, std::array::from_fn(|axis| offset[axis] + sample[axis])))
                .collect();
            *mean = program.run(&points).iter().sum::<f64>() / points.len() as f64;
        });
        means
    }
}

/// The midpoints of `count` parts of a cell along each of `axes`, in cells from its centre.
pub fn samples(axes: &[usize], count: usize) -> Vec<Point> {
    let centre = |node: Point| {
        std::array::from_fn(|axis| {
            if axes.contains(&axis) { (node[axis] - 0.5) * (count - 1) as f64 / count as f64 } else { 0.0 }
        })
    };
    lattice(axes, |_| count).into_iter().map(centre).collect()
}
