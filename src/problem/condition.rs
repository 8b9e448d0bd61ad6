//! The equation and every condition in one form: a linear operator on u equals a target, on some part of the box.

use super::{Boundary, Problem};
use crate::formula::{Formula, TIME};

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Place {
    Interior,
    Start,
    Face(usize),
}

/// The name of a condition in the loss.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Term {
    Pde,
    Initial,
    InitialVelocity,
    Face(usize),
}

/// value·u + Σ first\[d\]·∂_d u, plus u_tt − c²Δu where `speed` gives c.
#[derive(Clone, Default)]
pub struct Operator {
    pub value: Formula,
    pub first: [Formula; 4],
    pub speed: Option<Formula>,
}

impl Operator {
    pub fn identity() -> Self {
        Self { value: 1.0.into(), ..Self::default() }
    }

    /// This operator plus `factor`·∂/∂`axis`.
    pub fn plus(mut self, factor: impl Into<Formula>, axis: usize) -> Self {
        self.first[axis] = factor.into();
        self
    }

    pub fn apply(&self, u: &Formula) -> Formula {
        let first =
            (0..=TIME).filter(|&axis| !self.first[axis].is_zero()).map(|axis| &self.first[axis] * u.derivative(axis));
        &self.value * u
            + first.sum::<Formula>()
            + self.speed.as_ref().map_or(Formula::default(), |speed| Self::wave(speed, u))
    }

    /// u_tt − c²Δu
    pub fn wave(speed: &Formula, u: &Formula) -> Formula {
        let second = |axis| u.derivative(axis).derivative(axis);
        second(TIME) - speed * speed * (0..TIME).map(second).sum::<Formula>()
    }
}

#[derive(Clone)]
pub struct Condition {
    pub term: Term,
    pub place: Place,
    pub operator: Operator,
    /// A second operator, added in, that acts where one axis has another value: the opposite periodic face.
    pub partner: Option<(Operator, usize, f64)>,
    pub target: Formula,
    /// The size of the left side for a wave of unit amplitude at the main frequency.
    pub natural_size: f64,
    /// What a residual of 1 is in the user's units.
    pub unit: f64,
}

impl Condition {
    /// The condition whose residual is the field itself.
    pub fn field() -> Self {
        let (operator, target) = (Operator::identity(), Formula::default());
        Self { term: Term::Pde, place: Place::Interior, operator, partner: None, target, natural_size: 1.0, unit: 1.0 }
    }

    /// The left side for the field `u`, less the target.
    pub fn residual(&self, u: &Formula) -> Formula {
        let partner =
            self.partner.iter().map(|(operator, axis, position)| operator.apply(u).substitute(*axis, *position));
        self.operator.apply(u) + partner.sum::<Formula>() - &self.target
    }
}

impl Problem {
    /// The equation, the initial value and velocity, then the faces.
    pub fn conditions(&self) -> Vec<Condition> {
        let omega = self.spectrum.main;
        let velocity = Operator::default().plus(1.0, TIME);
        let mut conditions = vec![
            self.equation(),
            self.condition(Term::Initial, Operator::identity(), &self.initial_value, 1.0, 1.0),
            self.condition(Term::InitialVelocity, velocity, &self.initial_velocity, omega, self.frame.duration),
        ];
        conditions.extend((0..self.faces.len()).flat_map(|index| self.face_conditions(index)));
        conditions
    }

    /// u_tt − c²Δu + γ u_t + c² ∇ρ·∇u / ρ = s
    pub fn equation(&self) -> Condition {
        let wave = Operator { speed: Some(self.speed.clone()), ..Operator::default() }.plus(&self.damping, TIME);
        let gradient = |axis| self.speed.pow(2.0) * self.density.derivative(axis) / &self.density;
        let operator = (0..self.dimensions).fold(wave, |operator, axis| operator.plus(gradient(axis), axis));
        self.condition(Term::Pde, operator, &self.source, self.spectrum.main.powi(2), self.frame.duration.powi(2))
    }

    fn face_conditions(&self, index: usize) -> Vec<Condition> {
        let (face, term, zero) = (&self.faces[index], Term::Face(index), Formula::default());
        let (omega, length) = (self.spectrum.main, self.frame.length);
        if let Some((a, b, value)) = face.robin() {
            let operator = Operator { value: a.into(), ..Operator::default() }.plus(b * face.outward, face.axis);
            return vec![self.condition(term, operator, &value, a.abs() + b * omega, length.powf(b))];
        }
        if matches!(face.boundary, Boundary::Absorbing) {
            let outgoing = Operator::default().plus(1.0, TIME).plus(face.outward * &self.speed, face.axis);
            return vec![self.condition(term, outgoing, &zero, omega, self.frame.duration)];
        }
        if face.outward > 0.0 {
            return Vec::new();
        }
        // Periodic: u and the flux ∇u/ρ agree on the two faces. The low face holds both rows.
        let far = self.extent[face.axis];
        let paired = |near: Operator, opposite: Operator, size, per| Condition {
            partner: Some((opposite, face.axis, far)),
            ..self.condition(term, near, &zero, size, per)
        };
        let density_ratio = self.density.substitute(face.axis, 0.0) / &self.density;
        let slope = |factor: Formula| Operator::default().plus(factor, face.axis);
        vec![
            paired(Operator::identity(), Operator { value: (-1.0).into(), ..Operator::default() }, 1.0, 1.0),
            paired(slope(1.0.into()), slope(-density_ratio), omega, length),
        ]
    }

    /// A condition whose residual has the units of u divided by `per`.
    fn condition(&self, term: Term, operator: Operator, target: &Formula, natural_size: f64, per: f64) -> Condition {
        let place = match term {
            Term::Pde => Place::Interior,
            Term::Initial | Term::InitialVelocity => Place::Start,
            Term::Face(index) => Place::Face(index),
        };
        Condition {
            term,
            place,
            operator,
            partner: None,
            target: target.clone(),
            natural_size,
            unit: self.frame.amplitude / per,
        }
    }

    /// The key of `term` under `[loss]`.
    pub fn term_name(&self, term: Term) -> String {
        match term {
            Term::Pde => "pde".into(),
            Term::Initial => "initial".into(),
            Term::InitialVelocity => "initial_velocity".into(),
            Term::Face(index) => self.faces[index].name(),
        }
    }
}
