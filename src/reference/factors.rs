//! The factors of a node's step: with its stiffness s and its drag d, gain = dt²/(s + d) and keep = (s − d)/(s + d).

use rayon::prelude::*;

use super::clock::Clock;
use super::stencil::Stencil;

pub struct Factors<'a> {
    stencil: &'a Stencil<'a>,
    pub dt: f64,
    /// The clock's factors for the friction and the spring.
    centring: [f64; 2],
    /// By slot, where the medium relaxes; otherwise empty.
    inertias: Vec<f64>,
}

impl<'a> Factors<'a> {
    pub fn new(stencil: &'a Stencil, clock: Clock) -> Self {
        let inertia = |slot: usize| stencil.relaxation.inertia(slot, clock.dt);
        let relaxing = if stencil.problem.medium.power_law.is_some() { stencil.grid.size } else { 0 };
        Self {
            stencil,
            dt: clock.dt,
            centring: [clock.rate_factor(), clock.mean_factor()],
            inertias: (0..relaxing).into_par_iter().map(inertia).collect(),
        }
    }

    pub fn inertia(&self, slot: usize) -> f64 {
        self.inertias.get(slot).copied().unwrap_or(1.0)
    }

    fn spring(&self, slot: usize) -> f64 {
        self.stencil.spring[slot] * self.centring[1]
    }

    /// The nodes that have a spring, in order, each with it.
    pub fn springs(&self) -> Vec<(usize, f64)> {
        let springs = (0..self.stencil.grid.size).into_par_iter().map(|slot| (slot, self.spring(slot)));
        springs.filter(|(_, spring)| *spring != 0.0).collect()
    }

    /// s and d, the node's factors of u⁺ − 2u + u⁻ and of u⁺ − u⁻.
    fn stiffness_and_drag(&self, slot: usize) -> [f64; 2] {
        let friction = self.stencil.friction[slot] * self.centring[0];
        [self.inertia(slot) + 0.5 * self.dt * self.dt * self.spring(slot), 0.5 * self.dt * friction]
    }

    pub fn gain(&self, slot: usize) -> f64 {
        let [stiffness, drag] = self.stiffness_and_drag(slot);
        self.dt.powi(2) / (stiffness + drag)
    }

    /// With u⁻ = u⁺ − 2·dt·v₀, the first step is a step with another gain.
    pub fn first_gain(&self, slot: usize) -> f64 {
        self.dt.powi(2) / (2.0 * self.stiffness_and_drag(slot)[0])
    }

    pub fn keep(&self, slot: usize, is_first: bool) -> f64 {
        let [stiffness, drag] = self.stiffness_and_drag(slot);
        let kept = (stiffness - drag) / if is_first { stiffness } else { stiffness + drag };
        if self.stencil.mass[slot] > 0.0 { kept } else { 0.0 }
    }
}
