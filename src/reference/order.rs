//! Spatial orders above the second.

use ndarray::{ArrayViewMut1, Axis};
use rayon::prelude::*;

use super::cells::{beside, cells_around, rough_cells};
use super::conductivity::{host_density, small_inclusions};
use super::ghosts;
use super::grid::BLOCK;
use super::quadrature::indices;
use super::stencil::{Stencil, share};

/// h·∂u/∂x on the edge after node 0 is Σ weightₘ·(uₘ₊₁ − u₋ₘ), in the sense that its difference from edge to edge is
/// the second derivative of `raise_order`.
pub fn flux_weights(reach: usize) -> Vec<f64> {
    let (numerators, divisor): (&[f64], f64) = match reach {
        1 => (&[1.0], 1.0),
        2 => (&[15.0, -1.0], 12.0),
        3 => (&[245.0, -25.0, 2.0], 180.0),
        _ => (&[7175.0, -889.0, 119.0, -9.0], 5040.0),
    };
    numerators.iter().map(|numerator| numerator / divisor).collect()
}

impl Stencil<'_> {
    /// h²∂² = δ² − δ⁴/12 + δ⁶/90 − δ⁸/560. Each further term is the gradient of an energy, the square of a
    /// k-th difference over k + 1 nodes, so it stays symmetric where such windows are left out: where the density
    /// jumps, at a wall, and at faces that the field cannot be mirrored in.
    pub fn raise_order(&mut self) {
        const DIFFERENCES: [(f64, &[f64]); 3] =
            [(12.0, &[1.0, -2.0, 1.0]), (90.0, &[1.0, -3.0, 3.0, -1.0]), (560.0, &[1.0, -4.0, 6.0, -4.0, 1.0])];
        if self.grid.reach == 1 {
            return;
        }
        let densities = self.smooth_densities();
        let flux_weights = flux_weights(self.grid.reach);
        let (grid, problem, mut couplings) = (&self.grid, self.problem, std::mem::take(&mut self.couplings));
        for (axis, line) in grid.lines.iter().enumerate() {
            let mirrors = [0, 1].map(|side| ghosts::mirror_sign(self, 2 * axis + side).is_some());
            let blocks = couplings.axis_chunks_iter_mut(Axis(1), BLOCK).enumerate().par_bridge();
            blocks.for_each(|(block, mut couplings)| {
                for slot in (block * BLOCK..).take(couplings.ncols()).filter(|&slot| self.mass[slot] > 0.0) {
                    if grid.is_stretched(slot, axis) {
                        self.couple_by_fluxes(couplings.column_mut(slot % BLOCK), slot, axis, &flux_weights);
                        continue;
                    }
                    // area/ρ at a node of this line, if differences may use it.
                    let conductivity = |nodes: isize| {
                        let (node, last) = (grid.node(slot, axis) + nodes, line.cells as isize);
                        let blocked = !line.periodic && (node <= 0 && !mirrors[0] || node >= last && !mirrors[1]);
                        let folded = if line.periodic { node } else { last - (last - node.abs()).abs() };
                        let other = self.wrapped(slot, axis, folded - grid.node(slot, axis));
                        let plain = !blocked && self.mass[other] > 0.0;
                        densities[other]
                            .filter(|_| plain)
                            .map(|density| share(problem, grid, other, Some((axis, 0.0))) / density)
                    };
                    // A node on a mirror has half its mass.
                    let halves = if grid.is_on(slot, 2 * axis) || grid.is_on(slot, 2 * axis + 1) { 0.5 } else { 1.0 };
                    for (divisor, weights) in &DIFFERENCES[..grid.reach - 1] {
                        for own in 0..weights.len() {
                            let offsets = || (0..weights.len()).map(|place| place as isize - own as isize);
                            let Some(sum) = offsets().map(conductivity).sum::<Option<f64>>() else { continue };
                            let scale = halves * sum
                                / weights.len() as f64
                                / (divisor * line.spacing.powi(2) * self.mass[slot]);
                            for (nodes, weight) in offsets().zip(*weights).filter(|(nodes, _)| *nodes != 0) {
                                couplings[[self.neighbour(axis, nodes), slot % BLOCK]] -= scale * weights[own] * weight;
                            }
                        }
                    }
                }
            });
        }
        self.couplings = couplings;
    }

    /// A layer stretches the flux through each edge, so its nodes take just the difference of two such fluxes.
    /// Any remainder would go unstretched, and could grow.
    fn couple_by_fluxes(&self, mut couplings: ArrayViewMut1<f64>, slot: usize, axis: usize, weights: &[f64]) {
        let edges = [-1, 1].map(|side| couplings[self.neighbour(axis, side)]);
        // The last node is on a mirror. With an edge to its image it is as plain as the others.
        let is_last = self.grid.is_on(slot, 2 * axis) || self.grid.is_on(slot, 2 * axis + 1);
        let [before, after] = if is_last { [0.5 * (edges[0] + edges[1]); 2] } else { edges };
        for (index, weight) in weights.iter().enumerate() {
            let further = weights.get(index + 1).unwrap_or(&0.0);
            let nodes = index as isize + 1;
            couplings[self.neighbour(axis, -nodes)] = before * weight - after * further;
            couplings[self.neighbour(axis, nodes)] = after * weight - before * further;
        }
    }

    /// By slot; `None` beside a wall or a jump in the density. An inclusion that is smaller than a cell counts as its
    /// host: a patch of lower order around it would scatter more than it does.
    fn smooth_densities(&self) -> Vec<Option<f64>> {
        let (problem, grid) = (self.problem, &self.grid);
        let is_rough = beside(grid, &rough_cells(grid, [&problem.medium.density, &problem.inside.select(1.0, 0.0)]));
        let densities = grid.values(&problem.medium.density, &(0..grid.size).collect::<Vec<_>>(), [0.0; 4]);
        let mut densities: Vec<_> =
            densities.into_iter().zip(is_rough).map(|(density, is_rough)| (!is_rough).then_some(density)).collect();
        let lattice = grid.lattice();
        for inclusion in small_inclusions(problem, grid) {
            let host = host_density(problem, &inclusion);
            let nodes = indices(lattice.corners(&cells_around(grid, &inclusion)));
            nodes.for_each(|node| densities[grid.slot_of(node)] = Some(host));
        }
        densities
    }
}
