//! What each node takes of a source, an initial velocity or a face's value, and each step of a signal.

use std::array::from_fn;

use rayon::prelude::*;

use super::clock::Clock;
use super::ghosts;
use super::leapfrog::Strip;
use super::quadrature::{Index, Integrand, Lattice, indices};
use super::stencil::{Stencil, share};
use crate::formula::{Formula, Interval, Point, SPACE, TIME};
use crate::problem::Place;

/// What a formula is in the absorbing layers.
#[derive(Clone, Copy, PartialEq)]
pub enum Beyond {
    Zero,
    /// As it is on the face.
    Continued,
}

impl Stencil<'_> {
    /// Whether samples at the nodes could miss or misplace part of a formula of space on `place`.
    fn needs_integrals(&self, formula: &Formula, place: Place) -> bool {
        let sides = self.problem.sides(place);
        let switches = |gate: &Formula| gate.select(1.0, 0.0).program().bounds(sides).width() > 0.0;
        formula.gates(&SPACE).iter().any(switches) || !formula.relief(sides).details().is_empty()
    }

    /// A formula of space at `slots`, which lie in the interior or on a face: its value, or its mean around the node.
    pub fn means(&self, formula: &Formula, place: Place, slots: &[usize], beyond: Beyond) -> Vec<f64> {
        let samples = self.grid.values(formula, slots, Point::default());
        let loads = self.needs_integrals(formula, place).then(|| self.loads(formula, place));
        let mean = |(&slot, sample): (&usize, f64)| {
            let in_box = self.grid.share_in_box(slot);
            let inside = match (&loads, place) {
                (None, _) => in_box * sample,
                _ if in_box == 0.0 => 0.0,
                (Some(loads), place) => {
                    loads[self.grid.slot_of(self.grid.nearest_in_box(slot))] / self.measure(slot, place)
                }
            };
            if in_box < 1.0 && beyond == Beyond::Continued { inside + (1.0 - in_box) * sample } else { inside }
        };
        slots.par_iter().zip(samples).map(mean).collect()
    }

    /// The load of a formula that is 1.
    fn measure(&self, slot: usize, place: Place) -> f64 {
        match place {
            Place::Face(face) => share(self.problem, &self.grid, slot, Some((face / 2, 0.0))),
            _ => self.mass[slot],
        }
    }

    /// By slot. In the interior a formula counts by the compliance 1/ρc², as the mass does.
    fn loads(&self, formula: &Formula, place: Place) -> Vec<f64> {
        let (problem, grid) = (self.problem, &self.grid);
        let mut lattice = grid.lattice();
        let mut density = formula * problem.radius.clone().unwrap_or(1.0.into());
        let mut first: Index = [0; 4];
        if let Place::Face(face) = place {
            let axis = face / 2;
            first[axis] = face % 2 * lattice.cells[axis];
            lattice.cells[axis] = 0;
            lattice.sides[axis] = problem.sides(place)[axis];
        } else {
            density = problem.inside.select(density / (&problem.medium.density * problem.medium.speed.pow(2.0)), 0.0);
        }
        let slot = |node: Index| grid.slot_of(from_fn(|axis| first[axis] + node[axis]));
        // Where the medium jumps, and beside the axis, only the node's own half of a cell matches its mass.
        let is_lumped = |cell: Index| {
            let mut corners = indices(lattice.corners(&cell.map(|index| index..index + 1)));
            let is_cut = place == Place::Interior && corners.all(|corner| self.is_cut[slot(corner)]);
            from_fn(|axis| lattice.cells[axis] > 0 && (is_cut || axis == 0 && cell[0] == 0 && problem.has_axis()))
        };
        let mut loads = vec![0.0; grid.size];
        let integrand = Integrand::new(&density, lattice.sides, !problem.narrows.is_empty());
        integrand.loads(&lattice, is_lumped, |node, load| loads[slot(node)] += load);
        loads
    }

    /// By slot. A mode of frequency ω answers a velocity with dt/sin(ω·dt), which has a pole at the grid's fastest.
    /// Only a rough velocity holds that mode, and 1 + dt²·L/4 removes it.
    pub fn initial_velocities(&self, dt: f64) -> Vec<f64> {
        let (formula, grid) = (&self.problem.sources.initial_velocity, &self.grid);
        // In 1D nothing comes in through an open end. In more dimensions a plane wave may run along the face.
        let beyond = if grid.lines.len() == 1 { Beyond::Zero } else { Beyond::Continued };
        let means = self.means(formula, Place::Interior, &self.slots, beyond);
        // A node that owns a sliver of the domain lies outside it, where the formula need not hold.
        let holds = |mean: &f64| self.problem.wall.is_none() || mean.is_finite();
        let mut velocities =
            grid.by_slot(&self.slots, |index, _| Some(means[index]).filter(holds)).into_raw_vec_and_offset().0;
        if !self.needs_integrals(formula, Place::Interior) {
            return velocities;
        }
        for patch in self.patches.iter().filter(|patch| patch.fixes) {
            let rates = patch.boundary.drive().map(|value| value.derivative(TIME).values(&patch.points));
            patch.slots.iter().zip(rates.unwrap_or_default()).for_each(|(&slot, rate)| velocities[slot] = rate);
        }
        ghosts::fill(&self.ghosts, &mut Strip { first: 0, values: &mut velocities });
        let links = || {
            (0..grid.lines.len()).flat_map(|axis| (1..=grid.reach as isize).flat_map(move |n| [(axis, -n), (axis, n)]))
        };
        let smoothed = |_, slot: usize| {
            let pull = |(axis, nodes)| {
                self.couplings[[self.neighbour(axis, nodes), slot]]
                    * (velocities[grid.step(slot, axis, nodes)] - velocities[slot])
            };
            Some(velocities[slot] + 0.25 * dt * dt * links().map(pull).sum::<f64>())
        };
        grid.by_slot(&self.slots, smoothed).to_vec()
    }

    /// A force's signal at each level, as its mean under the hat over the two steps beside it. That is what
    /// u⁺ − 2u + u⁻ is of u_tt, so a pulse within one step still gives its whole impulse, at the right time.
    /// The clock of a steady wave is exact with plain values.
    pub fn step_means(&self, signal: &Formula, clock: Clock) -> Vec<f64> {
        let Clock { dt, steps, frequency: None } = clock else { return clock.tabulate(signal) };
        let sides = from_fn(|axis| Interval(0.0, if axis == TIME { steps as f64 * dt } else { 0.0 }));
        let lattice = Lattice { sides, cells: [0, 0, 0, steps] };
        let mut means = vec![0.0; steps + 1];
        Integrand::new(signal, sides, true).loads(&lattice, |_| [false; 4], |node, load| means[node[TIME]] += load);
        [0, steps].into_iter().for_each(|end| means[end] *= 2.0);
        if self.problem.dimensions > 1 {
            return means;
        }
        // In 1D the grid's fastest mode changes sign at each step, and a short pulse would set it ringing for ever.
        let mirrored = |level: isize| means[steps - steps.abs_diff(level.unsigned_abs())];
        (0..=steps as isize)
            .map(|level| 0.25 * (mirrored(level - 1) + 2.0 * mirrored(level) + mirrored(level + 1)))
            .collect()
    }
}
