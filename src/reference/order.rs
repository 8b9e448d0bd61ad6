//! Spatial orders above the second.

use ndarray::{Array1, ArrayViewMut1};
use rayon::prelude::*;

use super::cells::{beside, cells_around, rough_cells};
use super::conductivity::{host_density, small_inclusions};
use super::ghosts;
use super::quadrature::indices;
use super::stencil::{Stencil, blocks, share};

/// The furthest that a stencil reaches.
const MOST_REACH: usize = 4;

/// A number for each node along an axis, from `MOST_REACH` before a node to as many after it.
type Around = [f64; 2 * MOST_REACH + 1];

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

/// h²∂² = δ² − δ⁴/12 + δ⁶/90 − δ⁸/560. Each further term is the gradient of an energy, the square of a k-th difference
/// over k + 1 nodes, so it stays symmetric where such windows are left out: those with a node that has no conductivity.
/// This gives h² times what these terms add to the conductance to each node.
fn further_terms(conductivities: &Around, reach: usize) -> Around {
    const DIFFERENCES: [(f64, &[f64]); 3] =
        [(12.0, &[1.0, -2.0, 1.0]), (90.0, &[1.0, -3.0, 3.0, -1.0]), (560.0, &[1.0, -4.0, 6.0, -4.0, 1.0])];
    let mut terms = Around::default();
    for (divisor, weights) in &DIFFERENCES[..reach - 1] {
        for own in 0..weights.len() {
            let window = &conductivities[MOST_REACH - own..][..weights.len()];
            if !window.contains(&0.0) {
                let scale = window.iter().sum::<f64>() / (weights.len() as f64 * divisor) * weights[own];
                terms[MOST_REACH - own..].iter_mut().zip(*weights).for_each(|(term, weight)| *term -= scale * weight);
            }
        }
    }
    terms
}

impl Stencil<'_> {
    /// Adds the `further_terms`, but for where the density jumps, at a wall, and at faces that the field cannot be
    /// mirrored in.
    pub fn raise_order(&mut self) {
        let reach = self.grid.reach;
        if reach == 1 {
            return;
        }
        let densities = self.smooth_densities();
        let flux_weights = flux_weights(reach);
        let mut couplings = std::mem::take(&mut self.couplings);
        let grid = &self.grid;
        for (axis, line) in grid.lines.iter().enumerate() {
            // area/ρ at each node that differences may use.
            let conductivities = grid.by_slot(&self.slots, |_, slot| {
                (densities[slot] > 0.0).then(|| share(self.problem, grid, slot, Some((axis, 0.0))) / densities[slot])
            });
            let mirrors = [0, 1].map(|side| ghosts::mirror_sign(self, 2 * axis + side).is_some());
            let last = line.cells as isize;
            // From a node to the one that holds the field so many further on, unless a face is in the way.
            let holder = |own: isize, nodes: isize| match own + nodes {
                node if line.periodic => Some(node.rem_euclid(last) - own),
                node if node <= 0 && !mirrors[0] || node >= last && !mirrors[1] => None,
                node => Some(last - (last - node.abs()).abs() - own),
            };
            blocks(&mut couplings).for_each(|(first, mut block)| {
                // Most nodes have the conductivities of the one before.
                let mut known = (Around::default(), Around::default());
                for slot in (first..first + block.ncols()).filter(|&slot| self.mass[slot] > 0.0) {
                    if grid.is_stretched(slot, axis) {
                        self.couple_by_fluxes(block.column_mut(slot - first), slot, axis, &flux_weights);
                        continue;
                    }
                    let own = grid.node(slot, axis);
                    let neighbours = || (-(reach as isize)..=reach as isize).zip(MOST_REACH - reach..);
                    let mut around = Around::default();
                    for (nodes, place) in neighbours() {
                        around[place] =
                            holder(own, nodes).map_or(0.0, |nodes| conductivities[grid.step(slot, axis, nodes)]);
                    }
                    if around != known.0 {
                        known = (around, further_terms(&around, reach));
                    }
                    // A node on a mirror has half its mass.
                    let halves = if !line.periodic && (own == 0 || own == last) { 0.5 } else { 1.0 };
                    let scale = halves / (line.spacing.powi(2) * self.mass[slot]);
                    for (nodes, place) in neighbours().filter(|(nodes, _)| *nodes != 0) {
                        block[[self.neighbour(axis, nodes), slot - first]] += scale * known.1[place];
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

    /// By slot; 0 beside a wall or a jump in the density. An inclusion that is smaller than a cell counts as its
    /// host: a patch of lower order around it would scatter more than it does.
    fn smooth_densities(&self) -> Array1<f64> {
        let (problem, grid) = (self.problem, &self.grid);
        let is_rough = beside(grid, &rough_cells(grid, [&problem.medium.density, &problem.inside.select(1.0, 0.0)]));
        let values = grid.values(&problem.medium.density, &self.slots, [0.0; 4]);
        let mut densities = grid.by_slot(&self.slots, |index, slot| (!is_rough[slot]).then_some(values[index]));
        let lattice = grid.lattice();
        for inclusion in small_inclusions(problem, grid) {
            let host = host_density(problem, &inclusion);
            let nodes = indices(lattice.corners(&cells_around(grid, &inclusion)));
            nodes.for_each(|node| densities[grid.slot_of(node)] = host);
        }
        densities
    }
}
