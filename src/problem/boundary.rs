//! The faces of the box and the curved wall, and their conditions.

use std::collections::BTreeMap;

use super::reader::Reader;
use super::{Place, Problem, Surface};
use crate::config::Settings;
use crate::config::schema::{self, FaceKind, Value};
use crate::config::units::Dimension;
use crate::error::{Error, Result, require, suggest};
use crate::formula::{Formula, SPACE, TIME};

#[derive(Clone)]
pub struct Face {
    pub name: String,
    pub axis: usize,
    /// −1 on the low face and 1 on the high one.
    pub outward: f64,
    pub position: f64,
    /// Set on an absorbing face whose padding is too thin to outlast its echo.
    pub echoes: bool,
    /// From an absorbing face to the nearest place that sends out a wave. Near it, waves graze the face.
    pub clearance: f64,
    pub boundary: Boundary,
}

#[derive(Clone)]
pub struct Wall {
    /// Its level is positive inside.
    pub surface: Surface,
    pub boundary: Boundary,
}

#[derive(Clone)]
pub enum Boundary {
    /// a·u + b·∂u/∂n = value, with a = 1 when b = 0 and b = 1 otherwise.
    /// Dirichlet and Neumann faces are of this form.
    Robin {
        a: f64,
        b: f64,
        value: Formula,
    },
    /// ∂u/∂n = ∂(ρv)/∂t, with the wall at rest before the start. A jump in ρv is an impulse.
    MovingWall {
        momentum: Formula,
    },
    /// u_t + c ∂u/∂n = 0, behind any padding.
    Absorbing,
    Periodic,
    /// The axis of symmetry, or a face that the wall cuts off.
    None,
}

impl Boundary {
    /// a, b and the value in a·u + b·∂u/∂n = value, apart from any impulse.
    pub fn robin(&self) -> Option<(f64, f64, Formula)> {
        match self {
            Boundary::Robin { a, b, value } => Some((*a, *b, value.clone())),
            Boundary::MovingWall { momentum } => Some((0.0, 1.0, momentum.derivative(TIME))),
            _ => None,
        }
    }

    /// The formula that drives the boundary, if it has one.
    pub fn drive(&self) -> Option<&Formula> {
        if let Boundary::Robin { value, .. } | Boundary::MovingWall { momentum: value } = self {
            Some(value)
        } else {
            None
        }
    }

    pub(super) fn drive_mut(&mut self) -> Option<&mut Formula> {
        if let Boundary::Robin { value, .. } | Boundary::MovingWall { momentum: value } = self {
            Some(value)
        } else {
            None
        }
    }
}

impl Reader<'_> {
    /// Gives each face, and the wall, its condition. `field` is the dimension of u, if that is known.
    pub(super) fn boundaries(&self, problem: &mut Problem, field: Option<Dimension>) -> Result<()> {
        for (place, key, typed) in assign(self.settings, problem)? {
            let boundary = self.boundary(problem, place, &key, typed, field)?;
            match (place, &mut problem.wall) {
                (Place::Face(index), _) => problem.faces[index].boundary = boundary,
                (_, wall) => wall.iter_mut().for_each(|wall| wall.boundary = boundary.clone()),
            }
        }
        Ok(())
    }

    fn boundary(
        &self,
        problem: &Problem,
        place: Place,
        key: &str,
        typed: &schema::Face,
        field: Option<Dimension>,
    ) -> Result<Boundary> {
        let (length, duration) = (self.frame.length, self.frame.duration);
        let value = |dimension| {
            self.boundary_value(problem, place, key, typed, dimension).map(|value| self.frame.nudged(value, &SPACE))
        };
        let coefficient = |name: &str, value: &Option<Value>| {
            value.as_ref().map_or(Ok(0.0), |value| self.scope.number(&format!("{key}.{name}"), value, None))
        };
        let robin = |a: f64, b: f64, value: Formula| {
            require(a != 0.0 || b != 0.0, key, "`a` and `b` are both 0; make one of them nonzero")?;
            let unit = if b == 0.0 { a } else { b / length };
            Ok(Boundary::Robin { a: a / unit, b: f64::from(b != 0.0), value: value / unit })
        };
        match typed.kind {
            FaceKind::Dirichlet => robin(1.0, 0.0, value(field)?),
            FaceKind::Neumann => robin(0.0, 1.0, value(field.map(|field| field.times(Dimension::LENGTH, -1)))?),
            FaceKind::Robin => robin(coefficient("a", &typed.a)?, coefficient("b", &typed.b)?, value(None)?),
            FaceKind::Velocity => {
                let remedy =
                    "a velocity face needs the density; add it under [medium], as in `density = \"1000 kg/m^3\"`";
                require(self.settings.medium.density.is_some(), "medium.density", remedy)?;
                Ok(Boundary::MovingWall {
                    momentum: problem.restrict(&problem.medium.density, place)
                        * value(Some(Dimension::SPEED))?
                        * (length / duration),
                })
            }
            FaceKind::Absorbing => Ok(Boundary::Absorbing),
            FaceKind::Periodic => Ok(Boundary::Periodic),
        }
    }
}

/// The key and the settings that apply to each boundary that needs a condition.
fn assign<'a>(settings: &'a Settings, problem: &Problem) -> Result<Vec<(Place, String, &'a schema::Face)>> {
    let needed = |index: usize| !(index == 0 && problem.has_axis()) && problem.fill(Place::Face(index)) > 0.0;
    let faces = problem
        .faces
        .iter()
        .enumerate()
        .filter(|(index, _)| needed(*index))
        .map(|(index, face)| (face.name.as_str(), Place::Face(index)));
    let places: Vec<(&str, Place)> = faces.chain(problem.wall.iter().map(|_| ("wall", Place::Wall))).collect();
    let names: Vec<&str> = places.iter().map(|(name, _)| *name).chain(["default"]).collect();
    let typed: &BTreeMap<_, _> = &settings.boundary;
    for (name, face) in typed {
        let key = format!("boundary.{name}");
        let is_idle = problem.faces.iter().any(|face| face.name == *name) && !names.contains(&name.as_str());
        require(
            !is_idle,
            &key,
            "this face is the axis, or lies outside the wall, so it takes no condition; remove it",
        )?;
        require(
            names.contains(&name.as_str()),
            &key,
            format!("the domain has no such face; {}", suggest(name, &names)),
        )?;
        let driven = face.value.is_some() || face.phase.is_some() || face.signal.is_some() || face.aperture.is_some();
        let takes_value = !matches!(face.kind, FaceKind::Absorbing | FaceKind::Periodic);
        require(
            takes_value || !driven,
            &key,
            format!("{} faces take no value, phase, signal or aperture; remove it", face.kind),
        )?;
        match (face.kind, &face.a, &face.b) {
            (FaceKind::Robin, Some(_), Some(_)) => {}
            (FaceKind::Robin, ..) => return Err(Error::setting(key, "add both `a` and `b` of a*u + b*du/dn = value")),
            (_, a, b) => require(a.is_none() && b.is_none(), key, "only a robin face takes `a` and `b`; remove them")?,
        }
    }
    let find = |name: &str| typed.get_key_value(name).or_else(|| typed.get_key_value("default"));
    let settings_of = |&(name, place): &(&str, Place)| {
        let remedy = format!("add `{name} = {{ type = \"dirichlet\" }}` or a `default` under [boundary]");
        let (key, face) = find(name).ok_or_else(|| {
            Error::setting(format!("boundary.{name}"), format!("this face has no condition; {remedy}"))
        })?;
        let key = format!("boundary.{key}");
        match (place, face.kind) {
            (Place::Wall, FaceKind::Absorbing | FaceKind::Periodic) => {
                return Err(Error::setting(
                    key,
                    format!("a curved wall cannot be {}; give `wall` another type, or remove `inside`", face.kind),
                ));
            }
            (Place::Face(index), FaceKind::Periodic) => {
                let opposite = &problem.faces[index ^ 1].name;
                require(
                    problem.radius.is_none() || index > 1,
                    &key,
                    "the radius cannot be periodic; choose another type",
                )?;
                let paired =
                    needed(index ^ 1) && find(opposite).is_some_and(|(_, face)| face.kind == FaceKind::Periodic);
                require(paired, &key, format!("a periodic face needs its opposite; make {opposite} periodic too"))?;
            }
            _ => {}
        }
        Ok((place, key, face))
    };
    places.iter().map(settings_of).collect()
}
