//! The valid, dimensionless problem
//!
//! ```text
//! u_tt + γ u_t = ρ c² ∇·(∇u / ρ) + s
//! ```
//!
//! in a box whose lower corner is the origin. The longest side, the top speed and the field's size are about 1.

mod aperture;
mod array;
mod boundary;
mod bowl;
mod build;
mod condition;
mod data;
mod drive;
mod emitter;
mod frame;
pub mod fronts;
mod interfaces;
mod map;
mod map_file;
mod measurements;
mod medium;
mod open;
mod phasor;
mod place;
mod plane_wave;
mod point;
mod power_law;
mod radiation;
mod ramps;
mod reader;
mod recording;
mod scope;
mod slips;
mod sources;
mod spectrum;
mod stand_in;
#[cfg(test)]
mod steady_tests;
mod surface;
#[cfg(test)]
mod tests;
mod traces;
mod unknown_map;
mod zone;

use std::sync::Arc;

use crate::config::units::Dimension;
use crate::formula::{Formula, Point, TIME};
pub use boundary::{Boundary, Face, Wall};
pub use bowl::Bowl;
pub use condition::{Condition, Operator, Side, Term};
pub use data::{Narrow, Role};
pub use frame::{Frame, rounded, short, time_and_memory};
pub use measurements::Measurements;
pub use medium::Medium;
pub use phasor::phasors;
pub use place::Place;
pub use plane_wave::PlaneWave;
pub use point::PointSource;
pub use power_law::PowerLaw;
pub use ramps::{Nodes, Ramp};
pub use scope::Scope;
pub use sources::Sources;
pub use spectrum::Spectrum;
pub use surface::Surface;
pub use unknown_map::{Filled, UnknownMap};
pub use zone::Zone;

#[derive(Clone)]
pub struct Problem {
    /// The number of space axes.
    pub dimensions: usize,
    /// The far corner of the box that the network covers: the user's, padded behind some absorbing faces.
    pub extent: Point,
    /// The distance from the axis of symmetry, if the first axis is one.
    pub radius: Option<Formula>,
    /// Positive in the domain, with a peak of about 1; 1 if the domain is the box.
    pub inside: Formula,
    pub medium: Medium,
    /// Where the medium jumps.
    pub interfaces: Vec<Surface>,
    pub zones: Vec<Zone>,
    /// The boundaries and the interfaces, each with its size in space: a count in 1D, a length in 2D, an area in 3D.
    pub edges: Vec<(Place, f64)>,
    /// The boundaries whose value jumps somewhere along them, as at the rim of a piston.
    pub rims: Vec<Place>,
    pub sources: Sources,
    /// The times at which the source jumps everywhere at once, as when it is switched off.
    pub source_jumps: Vec<f64>,
    /// The low and the high face of each axis in turn.
    pub faces: Vec<Face>,
    pub wall: Option<Wall>,
    pub narrows: Vec<Narrow>,
    /// On what the file may say by mistake.
    pub notes: Vec<String>,
    /// Set if the network solves this problem in place of that one.
    pub stated: Option<Arc<Problem>>,
    /// What the data term of the loss fits; none in a forward problem.
    pub measurements: Arc<Measurements>,
    /// The dimension of u, if the file shows it.
    pub field: Option<Dimension>,
    pub spectrum: Spectrum,
    pub frame: Frame,
    /// The user's names, as dimensionless formulas that give SI values.
    pub scope: Scope,
}

impl Problem {
    /// The space axes, then time.
    pub fn axes(&self) -> Vec<usize> {
        (0..self.dimensions).chain([TIME]).collect()
    }

    /// That of the space which the waves fill: 3 about an axis.
    pub fn dimensions_of_space(&self) -> usize {
        self.dimensions + usize::from(self.radius.is_some())
    }

    /// Whether the domain reaches the axis of symmetry.
    pub fn has_axis(&self) -> bool {
        self.radius.is_some() && self.frame.origin[0] == 0.0
    }

    /// Whether `formula` changes only by jumps.
    pub fn is_stepwise(&self, formula: &Formula) -> bool {
        !formula.has_map() && (0..self.dimensions).all(|axis| formula.derivative(axis).is_zero())
    }

    /// Whether plane waves of any frequency and direction solve the equation between the interfaces.
    pub fn has_plane_waves(&self) -> bool {
        let uniform = self.is_stepwise(&self.medium.speed) && self.is_stepwise(&self.medium.density);
        let undriven = self.medium.damping.is_zero() && self.sources.volume.is_zero();
        uniform && undriven && (self.radius.is_none() || self.has_axis())
    }

    /// The user's box along `axis` in wavelengths, or in periods for time, at the main frequency.
    pub fn cycles(&self, axis: usize) -> f64 {
        let [low, high] = self.frame.view(axis);
        self.spectrum.main * self.slowness(axis) * (high - low) / std::f64::consts::TAU
    }

    /// The most radians for each unit of `axis` that a wave of unit angular frequency can have.
    pub fn slowness(&self, axis: usize) -> f64 {
        if axis == TIME { 1.0 } else { 1.0 / self.medium.slowest_speed }
    }

    /// The interfaces, then the wall.
    pub fn surfaces(&self) -> impl Iterator<Item = &Surface> {
        self.interfaces.iter().chain(self.wall.iter().map(|wall| &wall.surface))
    }

    /// Whatever drives the field as time goes on: each source's signal or formula, and each boundary's value.
    pub fn drives(&self) -> Vec<Formula> {
        let sources = &self.sources;
        let points = sources.points.iter().map(|point| &point.signal);
        let waves = sources.waves.iter().map(|wave| &wave.signal);
        let bowls = sources.bowls.iter().map(|bowl| &bowl.signal);
        let boundaries = self.boundaries().filter_map(|(_, boundary)| boundary.drive());
        let all = points.chain(waves).chain(bowls).chain(boundaries).chain([&sources.volume]);
        all.filter(|drive| !drive.is_zero()).cloned().collect()
    }

    /// Each face that has a condition, and the wall.
    pub fn boundaries(&self) -> impl Iterator<Item = (Place, &Boundary)> {
        let faces = self.faces.iter().enumerate().map(|(index, face)| (Place::Face(index), &face.boundary));
        let wall = self.wall.iter().map(|wall| (Place::Wall, &wall.boundary));
        faces.chain(wall).filter(|(_, boundary)| !matches!(boundary, Boundary::None))
    }
}
