//! A point source on the grid.
//!
//! By reciprocity, the field of a point is the field of the nodes around it, weighted as they would be to interpolate
//! there. So the weights are those of a cubic through nodes on the point's own side of every wall and interface.

use std::array::from_fn;
use std::f64::consts::TAU;

use super::probe::lagrange;
use super::quadrature::{Index, Integrand, indices};
use super::stencil::Stencil;
use crate::formula::{Formula, Interval, Point, Program};

/// The cubic's four nodes may start this many nodes before or after the usual ones, and so lie all on one side.
const MOST_SHIFT: usize = 2;

/// The first node and the weights along one axis.
type Weights = (usize, Vec<f64>);

impl Stencil<'_> {
    /// The slots that a flux of 1 at `position` drives, each with its acceleration.
    pub fn point_forces(&self, position: &Point) -> Vec<(usize, f64)> {
        let nodes = self.cubic_weights(position).unwrap_or_else(|| self.linear_weights(position));
        self.accelerations(nodes.into_iter())
    }

    /// What a flux into each of some slots does to it.
    pub fn accelerations(&self, fluxes: impl Iterator<Item = (usize, f64)>) -> Vec<(usize, f64)> {
        let around_axis = if self.problem.radius.is_some() { TAU } else { 1.0 };
        let volume = around_axis * self.grid.lines.iter().map(|line| line.spacing).product::<f64>();
        fluxes.map(|(slot, flux)| (slot, flux / (volume * self.mass[slot]))).collect()
    }

    /// The nodes of a product of weights, each with its own.
    fn product(&self, axes: &[Weights]) -> Vec<(Index, f64)> {
        let ranges = from_fn(|axis| axes.get(axis).map_or(0..1, |(first, weights)| *first..first + weights.len()));
        let weight =
            |node: Index| axes.iter().zip(node).map(|((first, weights), node)| weights[node - first]).product();
        indices(ranges).map(|node| (node, weight(node))).collect()
    }

    /// `None` if there is no room for the nodes, as within a thin layer.
    fn cubic_weights(&self, position: &Point) -> Option<Vec<(usize, f64)>> {
        let (problem, grid) = (self.problem, &self.grid);
        let levels: Vec<Formula> = problem.interfaces.iter().map(|surface| surface.level.clone()).collect();
        let sides = Program::new(&levels.iter().map(|level| level.select(1.0, 0.0)).collect::<Vec<_>>());
        let own_sides = sides.run(&[*position]);
        let shifted = |shift: Index| {
            let along = |(axis, line): (usize, &super::grid::Line)| {
                let first = (line.cell_at(position[axis]) + shift[axis]).checked_sub(1 + MOST_SHIFT)?;
                let offset = (position[axis] - line.ends[0]) / line.spacing - first as f64;
                (first + 3 <= line.cells_in_box()).then(|| (first, lagrange(offset).to_vec()))
            };
            let nodes = self.product(&grid.lines.iter().enumerate().map(along).collect::<Option<Vec<_>>>()?);
            let nodes: Vec<(usize, f64)> =
                nodes.into_iter().map(|(node, weight)| (grid.slot_of(node), weight)).collect();
            let points: Vec<Point> = nodes.iter().map(|&(slot, _)| grid.point(slot, Point::default())).collect();
            let is_inside = problem.inside.values(&points).iter().all(|level| *level > 0.0);
            let is_live = nodes.iter().all(|&(slot, _)| self.mass[slot] > 0.0);
            (is_inside && is_live && sides.run(&points) == own_sides.repeat(points.len())).then_some(nodes)
        };
        let ranges = from_fn(|axis| if axis < grid.lines.len() { 0..2 * MOST_SHIFT + 1 } else { 0..1 });
        let mut shifts: Vec<Index> = indices(ranges).collect();
        shifts.sort_by_key(|shift| shift.iter().map(|shift| shift.abs_diff(MOST_SHIFT).pow(2)).sum::<usize>());
        shifts.into_iter().find_map(shifted)
    }

    /// Between the nearest nodes, u is linear in ∫ρ dx, since ∂u/∂x / ρ is continuous.
    fn linear_weights(&self, position: &Point) -> Vec<(usize, f64)> {
        let density = Integrand::new(&self.problem.medium.density, self.grid.lattice().sides, true);
        let along = |(axis, line): (usize, &super::grid::Line)| {
            let first = line.cell_at(position[axis]);
            let inertia_to = |node: usize| {
                let span = Interval::around([position[axis], line.ends[0] + node as f64 * line.spacing]);
                let sides =
                    from_fn(|other| if other == axis { span } else { Interval(position[other], position[other]) });
                let mut rule = Vec::new();
                density.add_rule(&mut rule, &sides, density.budget(1), span.width());
                density.sum(&rule)
            };
            (first, vec![inertia_to(first + 1), inertia_to(first)])
        };
        let nodes = self.product(&self.grid.lines.iter().enumerate().map(along).collect::<Vec<_>>());
        let mut nodes: Vec<(usize, f64)> =
            nodes.into_iter().map(|(node, weight)| (self.grid.slot_of(node), weight)).collect();
        nodes.retain(|&(slot, _)| self.mass[slot] > 0.0);
        let sum: f64 = nodes.iter().map(|(_, weight)| weight).sum();
        nodes.into_iter().map(|(slot, weight)| (slot, weight / sum)).collect()
    }
}
