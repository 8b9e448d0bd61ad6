//! Second-order finite volumes in space, and leapfrog in time. At each node
//!
//! ```text
//! u_tt + friction·u_t + spring·u = Σ coupling·(neighbour − u) + force
//! ```
//!
//! A node on a face owns half a cell, and the face's condition gives the flux into it. Friction and spring are centred
//! on (u⁺ ± u⁻)/2, so neither limits the time step. In a uniform 1D medium the longest stable step is exact.

use ndarray::{Array1, Array2, Axis};
use rayon::prelude::*;

use super::forcing::Forcing;
use super::grid::Grid;
use super::probe::Probes;
use crate::formula::{Formula, Point, TIME};
use crate::problem::{Boundary, Problem};
use crate::simd::vectorized;

/// Nodes that one thread updates at a time.
const CHUNK: usize = 1 << 14;

pub struct Leapfrog<'a> {
    problem: &'a Problem,
    pub grid: Grid,
    slots: Vec<usize>,
    /// To the neighbour before and after along each axis, by slot.
    couplings: Array2<f64>,
    friction: Array1<f64>,
    spring: Array1<f64>,
    /// c² / (half a cell), which turns ∂u/∂n into a force, on the nodes of each face.
    faces: Vec<Vec<(usize, f64)>>,
}

impl<'a> Leapfrog<'a> {
    pub fn new(problem: &'a Problem, grid: Grid) -> Self {
        let slots = grid.slots();
        let points: Vec<Point> = slots.iter().map(|&slot| grid.point(slot)).collect();
        let (speed, density) = (problem.speed.values(&points), problem.density.values(&points));
        let mut couplings = Array2::zeros((problem.faces.len(), grid.size));
        let (mut friction, mut spring, mut faces) = (Array1::zeros(grid.size), Array1::zeros(grid.size), Vec::new());
        slots.iter().zip(problem.damping.values(&points)).for_each(|(&slot, damping)| friction[slot] = damping);
        for (index, face) in problem.faces.iter().enumerate() {
            let (axis, h, periodic) = (face.axis, grid.spacing[face.axis], grid.periodic[face.axis]);
            let midway = |point: &Point| {
                let mut point = *point;
                point[axis] = (point[axis] + 0.5 * face.outward * h).rem_euclid(problem.extent[axis]);
                point
            };
            let between = problem.density.values(&points.iter().map(midway).collect::<Vec<_>>());
            let mut on_face = Vec::new();
            for (node, &slot) in slots.iter().enumerate() {
                let c = speed[node];
                if periodic || !grid.is_on(slot, index) {
                    let width = if !periodic && grid.is_on(slot, index ^ 1) { 0.5 * h } else { h };
                    couplings[[index, slot]] = density[node] * c * c / (between[node] * h * width);
                    continue;
                }
                match face.boundary {
                    Boundary::Robin { a, b: 1.0, .. } => spring[slot] += 2.0 * c * c / h * a,
                    Boundary::Absorbing => friction[slot] += 2.0 * c / h,
                    _ => {}
                }
                on_face.push((slot, 2.0 * c * c / h));
            }
            faces.push(on_face);
        }
        Self { problem, grid, slots, couplings, friction, spring, faces }
    }

    /// By Gershgorin's theorem no mode is faster than √(2 Σ coupling), and leapfrog is stable while ω·dt ≤ 2.
    pub fn fewest_steps(&self) -> usize {
        let stiffest = self.couplings.sum_axis(Axis(0)).fold(0.0, |most: f64, sum| most.max(*sum));
        (self.problem.extent[TIME] * (0.5 * stiffest).sqrt() * (1.0 - 1e-13)).ceil() as usize
    }

    /// The field at `points`. Only four time levels are ever held.
    pub fn run(&self, steps: usize, points: &[Point]) -> Vec<f64> {
        let (grid, dt) = (&self.grid, self.problem.extent[TIME] / steps as f64);
        // From rest at u⁻ = u⁺ − 2·dt·v₀, the first step is a step with other coefficients.
        let first_gain = self.spring.mapv(|spring| 0.5 * dt * dt / (1.0 + 0.5 * dt * dt * spring));
        let lag = 0.5 * dt * &self.friction - 0.5 * dt * dt * &self.spring;
        let first = Update::new(self, &first_gain, (1.0 - &lag) * &first_gain * (2.0 / (dt * dt)));
        let gain = (1.0 + 0.5 * dt * &self.friction + 0.5 * dt * dt * &self.spring).mapv(|sum| dt * dt / sum);
        let later = Update::new(self, &gain, (1.0 - &lag) * &gain / (dt * dt));

        let nodes: Vec<Point> = self.slots.iter().map(|&slot| grid.point(slot)).collect();
        let mut levels = [(); 4].map(|()| vec![0.0; grid.size]);
        let start =
            self.problem.initial_value.values(&nodes).into_iter().zip(self.problem.initial_velocity.values(&nodes));
        for (&slot, (u, v)) in self.slots.iter().zip(start) {
            (levels[2][slot], levels[3][slot]) = (u - dt * v, u);
        }
        let (copies, mut probes) = (grid.copies(), Probes::new(points, dt, steps));
        for step in 0..steps {
            copies.iter().for_each(|&(to, from)| levels[3][to] = levels[3][from]);
            levels.rotate_left(1);
            let [_, previous, current, next] = &mut levels;
            (if step == 0 { &first } else { &later }).apply(grid, previous, current, next, step, dt);
            copies.iter().for_each(|&(to, from)| next[to] = next[from]);
            probes.read(grid, &levels, step + 1);
        }
        probes.values
    }
}

/// u⁺ = u + keep·(u − u⁻) + gain·(Σ coupling·(neighbour − u) − spring·u + force).
/// In differences, rounding errors do not build up over many steps.
struct Update {
    keep: Vec<f64>,
    couplings: Vec<Vec<f64>>,
    springs: Vec<(usize, f64)>,
    forces: Vec<Forcing>,
    /// Forces that are the time derivative of these.
    impulses: Vec<Forcing>,
    /// Values that the field takes.
    fixed: Vec<Forcing>,
}

impl Update {
    fn new(solver: &Leapfrog, gain: &Array1<f64>, keep: Array1<f64>) -> Self {
        let forcing = |formula: &Formula, nodes: &mut dyn Iterator<Item = (usize, f64)>| {
            let (slots, weights): (Vec<_>, Vec<_>) = nodes.unzip();
            let points = slots.iter().map(|&slot| solver.grid.point(slot)).collect();
            Forcing::new(formula, slots, points, weights)
        };
        let mut update = Self {
            keep: keep.to_vec(),
            couplings: solver.couplings.rows().into_iter().map(|coupling| (&coupling * gain).to_vec()).collect(),
            springs: solver
                .spring
                .indexed_iter()
                .filter(|(_, spring)| **spring != 0.0)
                .map(|(slot, spring)| (slot, spring * gain[slot]))
                .collect(),
            forces: Vec::new(),
            impulses: Vec::new(),
            fixed: Vec::new(),
        };
        if !solver.problem.source.is_zero() {
            update
                .forces
                .push(forcing(&solver.problem.source, &mut solver.slots.iter().map(|&slot| (slot, gain[slot]))));
        }
        for (face, nodes) in solver.problem.faces.iter().zip(&solver.faces) {
            let mut as_force = nodes.iter().map(|&(slot, weight)| (slot, weight * gain[slot]));
            match &face.boundary {
                Boundary::Robin { b: 0.0, value, .. } => {
                    update.fixed.push(forcing(value, &mut nodes.iter().map(|&(slot, _)| (slot, 1.0))))
                }
                Boundary::Robin { value, .. } if !value.is_zero() => update.forces.push(forcing(value, &mut as_force)),
                Boundary::MovingWall { momentum } => update.impulses.push(forcing(momentum, &mut as_force)),
                _ => {}
            }
        }
        update
    }

    fn apply(&self, grid: &Grid, previous: &[f64], current: &[f64], next: &mut [f64], step: usize, dt: f64) {
        let margin = grid.strides[grid.strides.len() - 1];
        let sweep = |(index, next): (usize, &mut [f64])| {
            let kernel = [Self::sweep::<1>, Self::sweep::<2>, Self::sweep::<3>][grid.strides.len() - 1];
            kernel(self, grid, previous, current, next, margin + index * CHUNK);
        };
        let inner = &mut next[margin..grid.size - margin];
        if inner.len() > 4 * CHUNK {
            inner.par_chunks_mut(CHUNK).enumerate().for_each(sweep)
        } else {
            inner.chunks_mut(CHUNK).enumerate().for_each(sweep)
        }

        let t = step as f64 * dt;
        self.springs.iter().for_each(|&(slot, spring)| next[slot] -= spring * current[slot]);
        self.forces.iter().for_each(|force| force.add_to(next, t, 1.0));
        // A difference, with the wall at rest up to the start, turns a jump in its velocity into the right impulse.
        for impulse in &self.impulses {
            let width = if step == 0 { dt } else { 2.0 * dt };
            impulse.add_to(next, t + dt, 1.0 / width);
            if step > 1 {
                impulse.add_to(next, t - dt, -1.0 / width);
            }
        }
        for fixed in &self.fixed {
            fixed.slots.iter().for_each(|&slot| next[slot] = 0.0);
            fixed.add_to(next, t + dt, 1.0);
        }
    }

    fn sweep<const AXES: usize>(&self, grid: &Grid, previous: &[f64], current: &[f64], next: &mut [f64], start: usize) {
        let count = next.len();
        let (u, previous, keep) =
            (&current[start..][..count], &previous[start..][..count], &self.keep[start..][..count]);
        let sides: [[(&[f64], &[f64]); 2]; AXES] = std::array::from_fn(|axis| {
            let neighbours = [start - grid.strides[axis], start + grid.strides[axis]];
            [0, 1]
                .map(|side| (&self.couplings[2 * axis + side][start..][..count], &current[neighbours[side]..][..count]))
        });
        vectorized(
            #[inline(always)]
            move || {
                let (u, previous, keep, next) = (&u[..count], &previous[..count], &keep[..count], &mut next[..count]);
                for i in 0..count {
                    let mut change = keep[i] * (u[i] - previous[i]);
                    for (coupling, neighbour) in sides.as_flattened() {
                        change = coupling[i].mul_add(neighbour[i] - u[i], change);
                    }
                    next[i] = u[i] + change;
                }
            },
        );
    }
}
