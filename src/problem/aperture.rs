//! The part of a face that a transducer drives, and its focusing.

use std::f64::consts::PI;

use super::reader::Reader;
use super::{Problem, short};
use crate::config::points::Axis;
use crate::config::schema::{Aperture, ApertureKind, FaceKind, Value};
use crate::config::units::Dimension;
use crate::error::{Error, Result, require};
use crate::formula::Formula;
use crate::formula::Function::{Cos, Floor, Sqrt};

/// An aperture may overlap its face, and a focus may lie beyond the domain, by up to this many times their size.
/// Centimetres or millimetres that are typed as bare numbers overshoot by 100 or 1000 times.
const OVERSHOOT: f64 = 10.0;
/// A face's value goes on beyond an absorbing edge as it is there. So an aperture ends this share short of its radius.
pub(super) const RIM: f64 = 1e-8;
const IN_METRES: &str = "a bare number is in metres, so give its unit, as in \"3 mm\"";

/// Where an aperture lies, and how it fades out.
pub(super) struct Seat<'a> {
    pub face: usize,
    /// The face's own axes, and the aperture's middle along each.
    pub across: Vec<&'a Axis>,
    pub centre: Vec<f64>,
    pub taper: f64,
}

/// Tukey's window, at the `square` of the distance from its middle as a share of its radius.
pub(super) fn tapered(square: &Formula, taper: f64) -> Formula {
    if taper == 0.0 {
        return 1.0.into();
    }
    let into_rim = (square.call(Sqrt) - (1.0 - taper)) / taper;
    (square - (1.0 - taper).powi(2)).select(0.5 + 0.5 * (PI * into_rim).call(Cos), 1.0)
}

/// The distance from `point` to the box that `axes` span; 0 inside it.
fn distance_outside(point: &[f64], axes: &[&Axis]) -> f64 {
    point.iter().zip(axes).map(|(at, axis)| at - at.clamp(axis.low, axis.high)).fold(0.0, f64::hypot)
}

fn check_overlap(key: &str, centre: &[f64], radius: f64, face: &[&Axis]) -> Result<()> {
    let side = face.iter().map(|axis| axis.high - axis.low).fold(0.0, f64::max);
    let message = format!("is {} m, on a face of {} m; {IN_METRES}", short(radius), short(side));
    require(radius <= OVERSHOOT * side, format!("{key}.radius"), message)?;
    let gap = distance_outside(centre, face);
    let message = format!("lies {} m off the face, so the aperture misses it; {IN_METRES}", short(gap));
    require(gap < radius, format!("{key}.center"), message)
}

impl Reader<'_> {
    /// Refuses a position, in the user's coordinates, that lies so far outside the domain that its unit must be missing.
    pub(super) fn require_near(&self, key: &str, position: &[f64]) -> Result<()> {
        let gap = distance_outside(position, &self.frame.space().iter().collect::<Vec<_>>());
        let message = format!("lies {} m outside a domain of {} m; {IN_METRES}", short(gap), short(self.frame.length));
        require(gap <= OVERSHOOT * self.frame.length, key, message)
    }

    /// The focus in the user's coordinates. Delays depend on distances alone, so one behind the face would be mirrored.
    pub(super) fn focus(&self, problem: &Problem, face: usize, key: &str, typed: &[Value]) -> Result<Vec<f64>> {
        let axes: Vec<&Axis> = self.frame.space().iter().collect();
        let focus = self.lengths(key, typed, &axes)?;
        self.require_near(key, &focus)?;
        let normal = axes[problem.faces[face].axis];
        let depth = [focus[normal.index] - normal.low, normal.high - focus[normal.index]][face % 2];
        let remedy = "give its position in the domain's coordinates, in front of the face";
        require(depth > 0.0, key, format!("lies on or behind the face {}; {remedy}", problem.faces[face].name))?;
        Ok(focus)
    }

    /// Nothing is sent from beyond an absorbing face, so an aperture must not reach there.
    fn check_open_faces(&self, key: &str, centre: &[f64], radius: f64, face: &[&Axis]) -> Result<()> {
        let faces = &self.settings.boundary;
        for (axis, at) in face.iter().zip(centre) {
            let room_below = if axis.name == "r" && axis.low == 0.0 { f64::INFINITY } else { at - axis.low };
            for (end, room) in [("min", room_below), ("max", axis.high - at)] {
                let name = format!("{}_{end}", axis.name);
                let is_open =
                    faces.get(&name).or(faces.get("default")).is_some_and(|face| face.kind == FaceKind::Absorbing);
                let message =
                    format!("reaches {} m beyond the absorbing face {name}; widen the domain", short(radius - room));
                require(!is_open || radius * (1.0 - 0.1 * RIM) <= room, key, message)?;
            }
        }
        Ok(())
    }

    /// The weight over the face and the delay, of each part that sends its own signal.
    pub(super) fn aperture(
        &self,
        problem: &Problem,
        face: usize,
        key: &str,
        aperture: &Aperture,
    ) -> Result<Vec<(Formula, Formula)>> {
        let normal = problem.faces[face].axis;
        let across: Vec<&Axis> = self.frame.space().iter().filter(|axis| axis.index != normal).collect();
        let middle = |axis: &&Axis| if axis.name == "r" { 0.0 } else { 0.5 * (axis.low + axis.high) };
        let centre = aperture.center.as_ref().map_or(Ok(across.iter().map(middle).collect()), |typed| {
            self.lengths(&format!("{key}.center"), typed, &across)
        })?;
        let taper = aperture.taper.unwrap_or(0.0);
        require((0.0..=1.0).contains(&taper), format!("{key}.taper"), "give a share of the radius, from 0 to 1")?;
        let seat = Seat { face, across, centre, taper };
        if aperture.kind == ApertureKind::Array {
            return self.array(problem, key, aperture, &seat);
        }
        let Aperture { pitch, kerf, steering, file, .. } = aperture;
        let has_others = pitch.is_some() || kerf.is_some() || steering.is_some() || file.is_some();
        require(!has_others, key, "only an `array` has a `pitch`, `kerf`, `steering` or `file`; remove it")?;
        self.disc(problem, key, aperture, &seat).map(|whole| vec![whole])
    }

    /// The middle of an aperture, in the user's coordinates.
    pub(super) fn middle(&self, problem: &Problem, seat: &Seat) -> Vec<f64> {
        let normal = &self.frame.space()[problem.faces[seat.face].axis];
        let mut position = seat.centre.clone();
        position.insert(normal.index, [normal.low, normal.high][seat.face % 2]);
        position
    }

    /// The weight, and the delay that makes every part's wave reach the focus together.
    fn disc(&self, problem: &Problem, key: &str, aperture: &Aperture, seat: &Seat) -> Result<(Formula, Formula)> {
        let &Seat { face, ref across, ref centre, taper } = seat;
        let radius = aperture.radius.as_ref().ok_or_else(|| Error::setting(key, "add the key `radius`"))?;
        let radius = self.scope.positive(&format!("{key}.radius"), radius, Dimension::LENGTH)?;
        check_overlap(key, centre, radius, across)?;
        self.check_open_faces(key, centre, radius, across)?;
        let mut offsets: Vec<Formula> =
            across.iter().zip(centre).map(|(axis, at)| &self.coordinates[axis.index] - *at).collect();
        let square: Formula = offsets.iter().map(|offset| (offset / radius).pow(2.0)).sum();
        let weight = (1.0 - RIM - &square).select(tapered(&square, taper), 0.0);

        let elements = aperture.elements.as_ref().map(|typed| typed.as_integer().filter(|count| *count > 0));
        let is_array = aperture.kind == ApertureKind::PhasedArray;
        require(
            if is_array { elements.flatten().is_some() } else { elements.is_none() },
            key,
            "a phased_array needs a number of `elements`, and a disc has none",
        )?;
        require(
            (aperture.kind == ApertureKind::Piston) == aperture.focus.is_none(),
            key,
            "all but a piston need a `focus`",
        )?;
        let Some(focus) = &aperture.focus else { return Ok((weight, Formula::default())) };
        if let Some(elements) = elements.flatten() {
            // Strips side by side along the face's first axis, or rings; each fires as its middle would.
            let (first, pitch) = if across[0].name == "r" {
                (0.0, radius / elements as f64)
            } else {
                (-radius, 2.0 * radius / elements as f64)
            };
            offsets = vec![first + pitch * (((&offsets[0] - first) / pitch).call(Floor) + 0.5)];
        }
        let mut focus = self.focus(problem, face, &format!("{key}.focus"), focus)?;
        let position = self.middle(problem, seat);
        let normal = problem.faces[face].axis;
        let depth = focus.remove(normal) - position[normal];
        let aside: Vec<f64> =
            focus.iter().zip(centre).take(offsets.len()).map(|(focus, centre)| focus - centre).collect();
        let distance = (offsets.iter().zip(&aside).map(|(offset, aside)| (offset - *aside).pow(2.0)).sum::<Formula>()
            + depth * depth)
            .call(Sqrt);
        let farthest = depth.hypot(radius + crate::simd::dot(&aside, &aside).sqrt());
        Ok((weight, (farthest - distance) / self.speed_at(problem, &position)))
    }
}
