//! A plane wave on the grid, let in along the faces that it enters by.
//!
//! The layers behind those faces hold only what has been scattered, and all other nodes the whole field. A coupling
//! between the two kinds must see its neighbour as its own kind, so the wave at that neighbour is added or taken away.
//! This is the total-field, scattered-field method. The wave itself crosses the box on the grid.

use super::layer::Profile;
use super::stencil::Stencil;
use crate::formula::Point;
use crate::problem::PlaneWave;

/// A node is accelerated by `weight` times the wave at `point`.
pub struct Link {
    pub slot: usize,
    pub weight: f64,
    pub point: Point,
}

impl Stencil<'_> {
    pub fn incident_links(&self, wave: &PlaneWave, dt: f64) -> Vec<Link> {
        let grid = &self.grid;
        let axes = || (0..grid.lines.len()).filter(|&axis| wave.direction[axis] != 0.0);
        // In cells, how far a node lies before the entry along an axis.
        let before_entry = |slot: usize, axis: usize| {
            let line = &grid.lines[axis];
            let in_box = grid.node(slot, axis) - line.layers[0] as isize;
            if wave.direction[axis] > 0.0 { -in_box } else { in_box - line.cells_in_box() as isize }
        };
        let is_whole = |slot: usize| f64::from(axes().all(|axis| before_entry(slot, axis) <= 0));
        let profiles: Vec<Profile> = (0..grid.lines.len()).map(|axis| Profile::new(self.problem, grid, axis)).collect();
        // An entry runs on into the layers where the wave leaves. There x is stretched to x + ∫σ·(dt/2 − 1/iω).
        let link = |slot: usize, other: usize, coupling: f64| {
            let mut link = Link { slot, weight: coupling * (is_whole(slot) - is_whole(other)), point: [0.0; 4] };
            for axis in axes() {
                let node = grid.node(other, axis) as f64;
                let stretch = profiles[axis].integral(node);
                link.point[axis] = grid.lines[axis].coordinate(node) + 0.5 * dt * stretch;
                link.weight *= (-wave.direction[axis] * stretch / wave.speed).exp();
            }
            link
        };
        let reach = grid.reach as isize;
        let mut links = Vec::new();
        for axis in axes() {
            for &slot in self.slots.iter().filter(|&&slot| before_entry(slot, axis).abs() <= reach) {
                let across = (-reach..=reach).filter(|nodes| *nodes != 0).map(|nodes| {
                    link(slot, grid.step(slot, axis, nodes), self.couplings[[self.neighbour(axis, nodes), slot]])
                });
                links.extend(across.filter(|link| link.weight != 0.0));
            }
        }
        links
    }
}
