//! The faces of the box and their conditions.

use std::collections::BTreeMap;

use crate::config::points::AXIS_NAMES;
use crate::config::schema::{self, FaceKind};
use crate::error::{Error, Result, require, suggest};
use crate::formula::{Formula, TIME};

#[derive(Clone)]
pub struct Face {
    pub axis: usize,
    /// −1 on the low face and 1 on the high one.
    pub outward: f64,
    pub position: f64,
    pub kind: FaceKind,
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
    /// u_t + c ∂u/∂n = 0
    Absorbing,
    Periodic,
}

impl Face {
    pub fn name(&self) -> String {
        face_name(2 * self.axis + usize::from(self.outward > 0.0))
    }

    /// a, b and the value in a·u + b·∂u/∂n = value, apart from any impulse.
    pub fn robin(&self) -> Option<(f64, f64, Formula)> {
        match &self.boundary {
            Boundary::Robin { a, b, value } => Some((*a, *b, value.clone())),
            Boundary::MovingWall { momentum } => Some((0.0, 1.0, momentum.derivative(TIME))),
            Boundary::Absorbing | Boundary::Periodic => None,
        }
    }

    /// The formula that drives the face, if it has one.
    pub fn drive(&self) -> Option<&Formula> {
        match &self.boundary {
            Boundary::Robin { value, .. } | Boundary::MovingWall { momentum: value } => Some(value),
            Boundary::Absorbing | Boundary::Periodic => None,
        }
    }

    /// The distance from the face into the box.
    pub fn depth(&self) -> Formula {
        let coordinate = Formula::variable(self.axis);
        if self.outward > 0.0 { self.position - coordinate } else { coordinate - self.position }
    }
}

pub(super) fn face_name(index: usize) -> String {
    format!("{}_{}", AXIS_NAMES[index / 2], ["min", "max"][index % 2])
}

/// The key and the settings that apply to each face.
pub(super) fn assign(
    typed: &BTreeMap<String, schema::Face>,
    dimensions: usize,
) -> Result<Vec<(String, &schema::Face)>> {
    let names: Vec<String> = (0..2 * dimensions).map(face_name).chain(["default".to_owned()]).collect();
    for (name, face) in typed {
        let key = format!("boundary.{name}");
        require(names.contains(name), &key, format!("the domain has no such face; {}", suggest(name, &names)))?;
        let takes_value = !matches!(face.kind, FaceKind::Absorbing | FaceKind::Periodic);
        require(
            takes_value || face.value.is_none(),
            format!("{key}.value"),
            format!("{} faces take no value; remove it", face.kind),
        )?;
        match (face.kind, &face.a, &face.b) {
            (FaceKind::Robin, Some(_), Some(_)) => {}
            (FaceKind::Robin, ..) => return Err(Error::setting(key, "add both `a` and `b` of a*u + b*du/dn = value")),
            (_, a, b) => require(a.is_none() && b.is_none(), key, "only a robin face takes `a` and `b`; remove them")?,
        }
    }
    let find = |name: &String| {
        let (key, face) = (typed.get_key_value(name).or_else(|| typed.get_key_value("default"))).ok_or_else(|| {
            let remedy = format!("add `{name} = {{ type = \"dirichlet\" }}` or a `default` under [boundary]");
            Error::setting(format!("boundary.{name}"), format!("this face has no condition; {remedy}"))
        })?;
        Ok((format!("boundary.{key}"), face))
    };
    let faces: Vec<_> = names[..2 * dimensions].iter().map(find).collect::<Result<_>>()?;
    for (index, (key, face)) in faces.iter().enumerate() {
        let paired = face.kind != FaceKind::Periodic || faces[index ^ 1].1.kind == FaceKind::Periodic;
        require(paired, key, format!("a periodic face needs its opposite; make {} periodic too", names[index ^ 1]))?;
    }
    Ok(faces)
}
