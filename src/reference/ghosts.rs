//! Slots that follow from others: across periodic faces, in mirrors, and just beyond a curved wall.

use rayon::prelude::*;

use super::leapfrog::Strip;
use super::stencil::Stencil;
use crate::problem::Boundary;

/// Cubic interpolation reaches this many steps along the axes beyond a wall, for each dimension.
const RINGS: usize = 2;

/// slot = Σ weight · source. Each may use the ones listed before it.
pub struct Ghost {
    pub slot: usize,
    pub sources: Vec<(usize, f64)>,
}

pub fn fill<'a>(ghosts: impl IntoIterator<Item = &'a Ghost>, field: &mut Strip<&mut [f64]>) {
    for ghost in ghosts {
        field.values[ghost.slot - field.first] =
            ghost.sources.iter().map(|&(source, weight)| weight * field.values[source - field.first]).sum();
    }
}

/// The field is odd about a flat face where it is 0, and even where its slope is, as at the far side of a layer.
pub fn mirror_sign(Stencil { problem, grid, .. }: &Stencil, face: usize) -> Option<f64> {
    let radial = face < 2 && problem.radius.is_some();
    match &problem.faces[face].boundary {
        Boundary::Robin { a, b, value } if a * b == 0.0 && value.is_zero() && !radial => Some(b - a),
        Boundary::Absorbing if grid.lines[face / 2].layers[face % 2] > 0 => Some(1.0),
        _ => None,
    }
}

pub fn list(stencil: &Stencil) -> Vec<Ghost> {
    let (grid, mut ghosts) = (&stencil.grid, beyond_wall(stencil));
    for (axis, line) in grid.lines.iter().enumerate().filter(|(_, line)| line.periodic || grid.reach > 1) {
        let last = line.cells as isize;
        ghosts.par_extend((0..grid.size).into_par_iter().filter_map(|slot| {
            let (source, sign) = match grid.node(slot, axis) {
                node if line.periodic && !(0..last).contains(&node) => (node.rem_euclid(last), 1.0),
                node if node < 0 => (-node, mirror_sign(stencil, 2 * axis)?),
                node if node > last => (2 * last - node, mirror_sign(stencil, 2 * axis + 1)?),
                _ => return None,
            };
            Some(Ghost { slot, sources: vec![(grid.step(slot, axis, source - grid.node(slot, axis)), sign)] })
        }));
    }
    ghosts
}

/// The field continued along straight lines, for interpolation only: nothing is coupled to these nodes.
fn beyond_wall(stencil: &Stencil) -> Vec<Ghost> {
    let (grid, mut ghosts) = (&stencil.grid, Vec::new());
    if stencil.problem.wall.is_none() {
        return ghosts;
    }
    let mut known: Vec<bool> = stencil.mass.iter().map(|mass| *mass > 0.0).collect();
    let mut unknown: Vec<usize> = grid.slots().into_iter().filter(|&slot| !known[slot]).collect();
    for _ in 0..RINGS * grid.lines.len() {
        let continued = |&slot: &usize| {
            let directions = (0..grid.lines.len()).flat_map(|axis| [(axis, -1), (axis, 1)]);
            let is_known = |slot: usize| known.get(slot) == Some(&true);
            let pairs = directions.map(|(axis, side)| [side, 2 * side].map(|nodes| grid.step(slot, axis, nodes)));
            let pairs: Vec<[usize; 2]> = pairs.filter(|pair| pair.iter().copied().all(is_known)).collect();
            let share = 1.0 / pairs.len() as f64;
            (!pairs.is_empty()).then(|| Ghost {
                slot,
                sources: pairs.iter().flat_map(|&[near, far]| [(near, 2.0 * share), (far, -share)]).collect(),
            })
        };
        let ring: Vec<Ghost> = unknown.iter().filter_map(continued).collect();
        ring.iter().for_each(|ghost| known[ghost.slot] = true);
        unknown.retain(|&slot| !known[slot]);
        ghosts.extend(ring);
    }
    ghosts
}
