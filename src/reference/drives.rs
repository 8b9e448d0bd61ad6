//! What sets the field in motion after the start: sources, moving walls, and the values of faces.

use rayon::prelude::*;

use super::clock::Clock;
use super::factors::Factors;
use super::forcing::{Force, Forcing, Target};
use super::stencil::Stencil;
use crate::problem::{Boundary, Place};

pub struct Drives<'a> {
    clock: Clock,
    /// They hold the gain of the steps after the first.
    forces: Vec<Forcing>,
    /// Forces that are the time derivative of these.
    impulses: Vec<Forcing>,
    /// Nodes, and the values that they take unless those are 0. Where two share a node, the later holds.
    pub fixed: Vec<(&'a [usize], Option<Forcing>)>,
}

/// What drives the field in one step.
pub struct Moment<'a> {
    pub step: usize,
    /// Each with the place of its forcing in `Drives::forcings`.
    pub forces: Vec<(usize, Force<'a>)>,
    /// For each of `Drives::fixed`.
    pub values: Vec<Option<Force<'a>>>,
}

impl<'a> Drives<'a> {
    pub fn new(stencil: &'a Stencil, clock: Clock, factors: &Factors) -> Self {
        let sources = &stencil.problem.sources;
        let gain = |slot: usize| factors.gain(slot);
        let mut drives = Self { clock, forces: Vec::new(), impulses: Vec::new(), fixed: Vec::new() };
        if !sources.volume.is_zero() {
            let nodes: Vec<_> = stencil.slots.par_iter().map(|&slot| (slot, gain(slot))).collect();
            let target = Target { place: Place::Interior, nodes: &nodes, points: &[], is_force: true };
            drives.forces.push(Forcing::new(&sources.volume, stencil, &target, clock));
        }
        if !sources.points.is_empty() {
            drives.forces.push(Forcing::of_points(stencil, clock, gain));
        }
        if !sources.bowls.is_empty() {
            drives.impulses.push(Forcing::of_bowls(stencil, clock, gain));
        }
        for wave in &sources.waves {
            drives.forces.push(Forcing::of_wave(wave, stencil, clock, gain));
        }
        for (patch, drive) in stencil.patches.iter().filter_map(|patch| Some((patch, patch.boundary.drive()?))) {
            let weigh = |(&slot, weight): (&usize, &f64)| (slot, if patch.fixes { 1.0 } else { weight * gain(slot) });
            let nodes: Vec<_> = patch.slots.iter().zip(&patch.weights).map(weigh).collect();
            let is_force = matches!(patch.boundary, Boundary::Robin { b: 1.0, .. });
            let target = Target { place: patch.place, nodes: &nodes, points: &patch.points, is_force };
            let forcing = Forcing::new(drive, stencil, &target, clock);
            match patch.boundary {
                _ if patch.fixes => drives.fixed.push((&patch.slots, Some(forcing).filter(|values| !values.is_zero()))),
                _ if forcing.is_zero() => {}
                Boundary::MovingWall { .. } => drives.impulses.push(forcing),
                _ => drives.forces.push(forcing),
            }
        }
        drives
    }

    /// All that act as forces.
    pub fn forcings(&self) -> impl Iterator<Item = &Forcing> {
        self.forces.iter().chain(&self.impulses)
    }

    /// Those, and the values of the faces.
    pub fn all(&self) -> impl Iterator<Item = &Forcing> {
        self.forcings().chain(self.fixed.iter().flat_map(|(_, values)| values))
    }

    pub fn moment(&self, step: usize) -> Moment<'_> {
        let clock = self.clock;
        let mut forces: Vec<_> = self.forces.iter().map(|force| force.at(step, clock, 1.0)).enumerate().collect();
        // A difference, with the wall at rest up to the start, turns a jump in its velocity into the right impulse.
        for (impulse, place) in self.impulses.iter().zip(self.forces.len()..) {
            let width = if step == 0 { clock.dt } else { 2.0 * clock.dt / clock.rate_factor() };
            forces.push((place, impulse.at(step + 1, clock, 1.0 / width)));
            forces.extend((step > 1).then(|| (place, impulse.at(step - 1, clock, -1.0 / width))));
        }
        let values = self.fixed.iter().map(|(_, values)| Some(values.as_ref()?.at(step + 1, clock, 1.0)));
        Moment { step, forces, values: values.collect() }
    }
}
