//! Whatever moves the field, as sums of products, and the narrow parts of those and of the medium.

use rayon::prelude::*;

use super::{Boundary, Place, Problem};
use crate::error::{Error, Result};
use crate::formula::{Detail, Formula, Point, SPACE, TIME};

/// A load narrower than this share of its side acts by its integral alone, unless the waves are as short.
const IMPULSIVE: f64 = 1.0 / 150.0;
/// A crest lower than this share of its formula's peak need not be resolved.
const NOTABLE: f64 = 1e-3;

/// A part narrower than this share of its side is a pole, or a seam between two edges that were meant to meet.
const HAIRLINE: f64 = 1e-10;
/// It is a pole if it is this many times as high as its formula's mean.
const TOWERING: f64 = 1e4;

/// How a narrow part bears on the field.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Role {
    Medium,
    /// A force, whose integral over a cell or a step is all that matters of it.
    Load,
    /// The field takes its shape, so it must be resolved.
    Shape,
}

/// A short pulse, a thin layer or a small inclusion.
#[derive(Clone, Debug)]
pub struct Narrow {
    /// What it is a part of, as the user knows it.
    pub owner: String,
    pub role: Role,
    pub detail: Detail,
}

/// One product in the initial state, a source or a boundary value.
pub(super) struct Datum {
    pub place: Place,
    /// Of a point source, or where a plane wave or a bowl starts.
    pub position: Option<Point>,
    /// (p, q) such that a size of 1 at frequency ω moves the field by 1/(p + ω^q).
    pub response: (f64, i32),
    /// One of space and one of time, unless they do not separate.
    pub factors: Vec<Factor>,
}

pub(super) struct Factor {
    pub formula: Formula,
    /// Narrowest first.
    pub narrows: Vec<Narrow>,
}

pub(super) fn narrows_of_data(data: &[Datum]) -> Vec<Narrow> {
    data.iter().flat_map(|datum| &datum.factors).flat_map(|factor| factor.narrows.clone()).collect()
}

impl Narrow {
    /// Whether an even survey of the problem may miss it.
    pub(super) fn is_tiny(&self, problem: &Problem) -> bool {
        self.detail.narrow_axes().any(|axis| self.detail.widths[axis] < IMPULSIVE * problem.extent[axis])
    }

    /// Whether it is a load that acts by its integral alone.
    pub fn is_impulse(&self, problem: &Problem) -> bool {
        self.role == Role::Load && self.detail.is_isolated && self.is_tiny(problem)
    }
}

impl Problem {
    pub(super) fn data(&self) -> Vec<Datum> {
        let mut data = self.products("initial.u", &self.sources.initial_value, Place::Start, (0.0, 0));
        data.extend(self.products("initial.u_t", &self.sources.initial_velocity, Place::Start, (0.0, 1)));
        data.extend(self.products("a source", &self.sources.volume, Place::Interior, (0.0, 2)));
        for (place, boundary) in self.boundaries() {
            let response = if let Boundary::Robin { a, b: 1.0, .. } = boundary { (a.abs(), 1) } else { (0.0, 0) };
            let owner = format!("boundary.{}", self.term_name(super::Term::Boundary(place)));
            data.extend(boundary.drive().into_iter().flat_map(|drive| self.products(&owner, drive, place, response)));
        }
        // A point's field goes as the integral of its signal in 1D, and as the signal itself in 3D.
        let response = (0.0, 2 - self.dimensions_of_space() as i32);
        let role = if self.dimensions == 1 { Role::Load } else { Role::Shape };
        data.par_extend(self.sources.points.par_iter().map(|point| Datum {
            place: Place::Interior,
            position: Some(point.position),
            response,
            factors: vec![self.factor("a point's signal", 0.25 * &point.signal, Place::Interior, role)],
        }));
        let waves = self.sources.waves.iter().map(|wave| (wave.origin, &wave.signal));
        let bowls = self.sources.bowls.iter().map(|bowl| (bowl.apex, &bowl.signal));
        data.extend(waves.chain(bowls).map(|(position, signal)| Datum {
            place: Place::Interior,
            position: Some(position),
            response: (0.0, 0),
            factors: vec![self.factor("a source's signal", signal.clone(), Place::Interior, Role::Shape)],
        }));
        data
    }

    fn products(&self, owner: &str, formula: &Formula, place: Place, response: (f64, i32)) -> Vec<Datum> {
        if formula.is_zero() {
            return Vec::new();
        }
        let is_force = response.1 > 0;
        // Values on a flat face are averaged along it; on a curved wall they are sampled.
        let is_averaged = matches!(place, Place::Face(_)) || is_force && place != Place::Wall;
        let role = |is_load: bool| if is_load { Role::Load } else { Role::Shape };
        let datum = |factors| Datum { place, position: None, response, factors };
        let Some(pairs) = formula.separated() else {
            return vec![datum(vec![self.factor(owner, formula.clone(), place, Role::Shape)])];
        };
        let product = |(in_space, in_time)| {
            let in_space = self.factor(owner, in_space, place, role(is_averaged));
            datum(vec![in_space, self.factor(owner, in_time, place, role(is_force))])
        };
        pairs.into_par_iter().map(product).collect()
    }

    fn factor(&self, owner: &str, formula: Formula, place: Place, role: Role) -> Factor {
        Factor { narrows: self.narrows_of(owner, &formula, place, role), formula }
    }

    fn narrows_of(&self, owner: &str, formula: &Formula, place: Place, role: Role) -> Vec<Narrow> {
        let relief = formula.relief(self.sides(place));
        let counts = |detail: &Detail| {
            let is_inside = !formula.depends_on_any(&SPACE) || self.inside.value(detail.centre) > 0.0;
            let is_seam = self.is_hairline(detail) && detail.height < TOWERING * relief.mean;
            !is_seam
                && (is_inside || detail.narrow_axes().count() < self.dimensions)
                && (role != Role::Shape || detail.height > NOTABLE * relief.peak)
        };
        relief.details().into_iter().filter(counts).map(|detail| Narrow { owner: owner.into(), role, detail }).collect()
    }

    fn is_hairline(&self, detail: &Detail) -> bool {
        detail.narrow_axes().any(|axis| detail.widths[axis] < HAIRLINE * self.extent[axis])
    }

    pub(super) fn refuse_poles(&self, narrows: &[Narrow]) -> Result<()> {
        let Some(pole) = narrows.iter().find(|narrow| self.is_hairline(&narrow.detail)) else { return Ok(()) };
        let remedy = "look for poles in the formulas, and write a point as a [[source]] with a `position`";
        Err(Error::setting("domain", format!("no solver can hold {}; {remedy}", self.describe_narrow(pole))))
    }

    pub(super) fn narrows_of_medium(&self) -> Vec<Narrow> {
        let medium = [
            ("the density", &self.medium.density),
            ("the speed", &self.medium.speed),
            ("the damping", &self.medium.damping),
        ];
        let medium: Vec<_> =
            medium.into_iter().chain(self.medium.power_law.iter().map(|law| ("the loss", &law.loss))).collect();
        medium.par_iter().flat_map_iter(|(name, f)| self.narrows_of(name, f, Place::Start, Role::Medium)).collect()
    }

    /// A narrow part in the user's terms, as `a part of the speed, 2e-6 m wide at x = 0.008`.
    pub fn describe_narrow(&self, Narrow { owner, detail, .. }: &Narrow) -> String {
        let axis = detail.narrowest_axis();
        let width = super::short(detail.width() * self.frame.scale(axis));
        let size = if axis == TIME { "s long" } else { "m wide" };
        let place = self.frame.describe_along(&detail.centre, detail.narrow_axes());
        format!("a part of {owner}, {width} {size} at {place}")
    }
}
