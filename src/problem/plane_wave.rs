//! A plane wave that comes in through the open faces.

use std::array::from_fn;

use super::reader::{Reader, SURVEY};
use super::{Boundary, Place, Problem};
use crate::config::schema::Value;
use crate::config::units::Dimension;
use crate::error::{Result, require};
use crate::formula::{Formula, Point, SPACE, TIME};
use crate::simd::dot;

/// u = signal(t − direction·(x − origin)/speed), in the uniform and lossless medium through which it enters.
#[derive(Clone)]
pub struct PlaneWave {
    /// Of its `direction` in the file.
    key: String,
    /// A unit vector.
    pub direction: [f64; 3],
    /// The corner of the box that it reaches first.
    pub origin: Point,
    pub speed: f64,
    pub signal: Formula,
}

impl Reader<'_> {
    pub(super) fn plane_wave(
        &self,
        problem: &Problem,
        key: &str,
        typed: &[Value],
        signal: Formula,
    ) -> Result<PlaneWave> {
        let key = format!("{key}.direction");
        let count = problem.dimensions;
        require(typed.len() == count, &key, format!("list {count} number(s), one for each space axis"))?;
        let read = |value| self.scope.number(&key, value, Some(Dimension::NONE));
        let components: Vec<f64> = typed.iter().map(read).collect::<Result<_>>()?;
        let length = components.iter().copied().fold(0.0, f64::hypot);
        require(length > 0.0, &key, "is zero; point it the way that the wave travels")?;
        // cos(pi/2) is meant as 0.
        let unit = |component: &f64| if component.abs() < 1e-12 * length { 0.0 } else { component / length };
        let direction: [f64; 3] = from_fn(|axis| components.get(axis).map_or(0.0, unit));
        let is_radial = problem.radius.is_some() && direction[0] != 0.0;
        require(!is_radial, &key, "about an axis a plane wave runs along z; write [0, 1] or [0, -1]")?;

        let first_end = |axis: usize| self.frame.view(axis)[usize::from(direction[axis] < 0.0)];
        let origin: Point = from_fn(|axis| if axis < count { first_end(axis) } else { 0.0 });
        let speed = problem.medium.speed.value(origin);
        // A steady wave has its phase at the origin of the user's coordinates.
        let corner = SPACE.map(|axis| origin[axis] + self.frame.origin[axis] / self.frame.length);
        let delay = if self.frame.is_steady { dot(&direction, &corner) / speed } else { 0.0 };
        let signal = signal.substitute(TIME, Formula::variable(TIME) - delay);
        Ok(PlaneWave { key, direction, origin, speed, signal })
    }
}

impl PlaneWave {
    /// The wave itself, with nothing in its way.
    pub fn field(&self) -> Formula {
        let along = |axis: usize| self.direction[axis] * (Formula::variable(axis) - self.origin[axis]);
        let distance: Formula = SPACE.map(along).into_iter().sum();
        self.signal.substitute(TIME, Formula::variable(TIME) - distance / self.speed)
    }

    /// Faces and the medium go on without end beyond an open face. Up to where the wave enters, it must solve the
    /// problem that they make.
    pub(super) fn check_entry(&self, problem: &Problem) -> Result<()> {
        let is_open = |index: usize| matches!(problem.faces[index].boundary, Boundary::Absorbing);
        let heading = |index: usize| self.direction[index / 2] * problem.faces[index].outward;
        for entry in (0..problem.faces.len()).filter(|&index| heading(index) < 0.0) {
            let name = &problem.faces[entry].name;
            require(is_open(entry), &self.key, format!("the wave comes in through {name}; make that absorbing"))?;
            let points = [vec![self.origin], problem.survey(Place::Face(entry), SURVEY)].concat();
            let is_clear = problem.is_uniform_at(&points) && problem.fill(Place::Face(entry)) == 1.0;
            let remedy = "keep regions, gradients and walls clear of that face, or send the wave in through another";
            require(is_clear, &self.key, format!("the medium must be the same all over {name}; {remedy}"))?;
            for (index, side) in problem.faces.iter().enumerate().filter(|(_, side)| side.axis != entry / 2) {
                let guides = match &side.boundary {
                    Boundary::Periodic | Boundary::None | Boundary::MovingWall { .. } => true,
                    Boundary::Robin { a, .. } => *a == 0.0,
                    Boundary::Absorbing => false,
                };
                let remedy = "make it absorbing, or make it neumann or periodic and send the wave along it";
                let message = format!("{} would scatter the wave before it enters; {remedy}", side.name);
                require(is_open(index) || guides && heading(index) == 0.0, &self.key, message)?;
            }
        }
        let medium = &problem.medium;
        let mut losses = medium.power_law.iter().map(|law| &law.loss).chain([&medium.damping]);
        let remedy = "start the loss in a region further in, or drive the face with a `value`";
        let is_lossless = losses.all(|loss| loss.value(self.origin) == 0.0);
        require(is_lossless, &self.key, format!("the wave must enter through a lossless medium; {remedy}"))
    }
}
