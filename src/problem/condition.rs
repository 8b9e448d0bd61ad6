//! The equation and every condition in one form: a linear operator on u equals a target, on some part of the box.

use super::{Boundary, Place, Problem, Sources, Surface};
use crate::formula::{Formula, Interval, LEAN, TIME};

/// The cosine of the second angle, near 45°, at which an open face absorbs perfectly.
const OBLIQUE: f64 = 0.7;
/// That condition's ε over the main frequency. Without it, a field that drifts steadily would meet the condition too.
const LEAK: f64 = 0.2;

/// The name of a condition in the loss.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Term {
    Pde,
    Initial,
    InitialVelocity,
    /// A face or the wall.
    Boundary(Place),
    Interface,
    /// The measurements.
    Data,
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

    /// `factor` times the derivative along `direction`.
    pub fn along(direction: &[Formula; 3], factor: &Formula) -> Self {
        (0..TIME).fold(Self::default(), |operator, axis| operator.plus(factor * &direction[axis], axis))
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

/// Where an operator acts, relative to the point of its condition.
#[derive(Clone)]
pub enum Side {
    Here,
    /// Where one axis has this value: the opposite periodic face.
    Across(usize, f64),
    /// Just on the positive (1) or the negative (−1) side of a surface.
    Beside(Surface, f64),
    /// This far along an axis, and this much later.
    Moved(usize, f64, Formula),
}

impl Side {
    /// `u` without its branches for other places, where the side is one point. That spares their derivatives.
    fn narrow(&self, u: &Formula) -> Formula {
        match self {
            Side::Beside(Surface { points, .. }, _) if points.len() == 1 => {
                u.within(0, Interval(points[0][0] - 10.0 * LEAN, points[0][0] + 10.0 * LEAN))
            }
            _ => u.clone(),
        }
    }

    pub fn take(&self, formula: &Formula) -> Formula {
        match self {
            Side::Here => formula.clone(),
            Side::Across(axis, position) => formula.substitute(*axis, *position),
            Side::Beside(surface, side) => surface.beside(formula, *side),
            Side::Moved(axis, distance, delay) => formula
                .substitute(*axis, Formula::variable(*axis) + *distance)
                .substitute(TIME, Formula::variable(TIME) + delay),
        }
    }
}

#[derive(Clone)]
pub struct Condition {
    pub term: Term,
    pub place: Place,
    /// These add up to the left side. All use the same derivatives.
    pub operators: Vec<(Operator, Side)>,
    pub target: Formula,
    /// The size of the left side for a wave of unit amplitude at the main frequency.
    pub natural_size: f64,
    /// What a residual of 1 is in the user's units.
    pub unit: f64,
}

impl Condition {
    /// The condition whose residual is the field itself.
    pub fn field() -> Self {
        let operators = vec![(Operator::identity(), Side::Here)];
        Self {
            term: Term::Pde,
            place: Place::Interior,
            operators,
            target: Formula::default(),
            natural_size: 1.0,
            unit: 1.0,
        }
    }

    /// The left side for the field `u`, less the target.
    pub fn residual(&self, u: &Formula) -> Formula {
        self.operators.iter().map(|(operator, side)| side.take(&operator.apply(&side.narrow(u)))).sum::<Formula>()
            - &self.target
    }
}

impl Problem {
    /// The equation, the initial value and velocity unless the field is steady, the boundaries, then the interfaces.
    pub fn conditions(&self) -> Vec<Condition> {
        let mut conditions = vec![self.equation()];
        if !self.frame.is_steady {
            conditions.extend(self.initial_conditions());
        }
        conditions.extend(self.boundaries().flat_map(|(place, boundary)| self.boundary_conditions(place, boundary)));
        for (index, surface) in self.interfaces.iter().enumerate() {
            let sides = [1.0, -1.0].map(|side| Side::Beside(surface.clone(), side));
            let flux = self.flux_at(surface.points[0][0]);
            conditions.extend(self.continuity(
                Term::Interface,
                Place::Interface(index),
                &surface.normal(),
                sides,
                flux,
            ));
        }
        conditions
    }

    fn initial_conditions(&self) -> [Condition; 2] {
        let Sources { initial_value, initial_velocity, .. } = &self.sources;
        let velocity = Operator::default().plus(1.0, TIME);
        [
            self.condition(Term::Initial, Operator::identity(), initial_value, 1.0, 1.0),
            self.condition(Term::InitialVelocity, velocity, initial_velocity, self.spectrum.main, self.frame.duration),
        ]
    }

    /// u_tt − c²Δu + γ u_t + c² ∇ρ·∇u / ρ = s, where Δ has the term u_r / r about an axis of symmetry.
    pub fn equation(&self) -> Condition {
        let wave =
            Operator { speed: Some(self.medium.speed.clone()), ..Operator::default() }.plus(&self.medium.damping, TIME);
        let spreading =
            |axis| self.radius.as_ref().filter(|_| axis == 0).map_or(Formula::default(), |radius| 1.0 / radius);
        let gradient = |axis| {
            self.medium.speed.pow(2.0) * (self.medium.density.derivative(axis) / &self.medium.density - spreading(axis))
        };
        let operator = (0..self.dimensions).fold(wave, |operator, axis| operator.plus(gradient(axis), axis));
        self.condition(
            Term::Pde,
            operator,
            &self.sources.volume,
            self.spectrum.main.powi(2),
            self.frame.duration.powi(2),
        )
    }

    /// The outward unit normal of a face or the wall.
    pub fn normal(&self, place: Place) -> [Formula; 3] {
        match (place, &self.wall) {
            (Place::Face(index), _) => {
                std::array::from_fn(|axis| if axis == index / 2 { self.faces[index].outward } else { 0.0 }.into())
            }
            (_, wall) => {
                wall.as_ref().map_or_else(Default::default, |wall| wall.surface.normal().map(|inward| -inward))
            }
        }
    }

    fn boundary_conditions(&self, place: Place, boundary: &Boundary) -> Vec<Condition> {
        let (term, normal, omega) = (Term::Boundary(place), self.normal(place), self.spectrum.main);
        match (boundary.robin(), boundary, place) {
            (Some((a, b, value)), ..) => {
                let operator = Operator { value: a.into(), ..Operator::along(&normal, &b.into()) };
                vec![self.condition(term, operator, &value, a.abs() + b * omega, self.frame.length.powf(b))]
            }
            (_, Boundary::Absorbing, Place::Face(index)) if self.frame.is_steady => vec![self.radiation(index, omega)],
            (_, Boundary::Absorbing, Place::Face(index)) => {
                let outgoing =
                    |weight: f64| Operator::along(&normal, &(weight * &self.medium.speed)).plus(weight, TIME);
                let mut condition =
                    self.condition(term, outgoing(1.0), &Formula::default(), omega, self.frame.duration);
                if self.faces[index].echoes {
                    // Higdon's second-order condition applies cos θ ∂_t + c ∂_n + ε as well, here over a short step.
                    let (step, speed) = (0.05 / omega, self.restrict(&self.medium.speed, place));
                    let moved = |side: f64| {
                        Side::Moved(index / 2, side * step * self.faces[index].outward, side * step * OBLIQUE / &speed)
                    };
                    condition.operators = [1.0, -1.0]
                        .map(|side| (outgoing(side / (4.0 * step * omega) + LEAK / 4.0), moved(side)))
                        .into();
                }
                vec![condition]
            }
            // The low periodic face holds the rows of both.
            (_, _, Place::Face(index)) if index % 2 == 0 => {
                let sides = [Side::Here, Side::Across(index / 2, self.extent[index / 2])];
                self.continuity(term, place, &normal, sides, Formula::default()).into()
            }
            _ => Vec::new(),
        }
    }

    /// u, and the normal velocity's rate ∂u/∂n / ρ, agree between two sides, but for the `flux` of any point source there.
    fn continuity(
        &self,
        term: Term,
        place: Place,
        normal: &[Formula; 3],
        sides: [Side; 2],
        flux: Formula,
    ) -> [Condition; 2] {
        let points = self.survey(place, 256);
        let lightest =
            sides.iter().flat_map(|side| side.take(&self.medium.density).values(&points)).fold(f64::INFINITY, f64::min);
        let difference = |operator: &dyn Fn(f64) -> Operator, natural_size: f64, per: f64| Condition {
            operators: [1.0, -1.0].map(operator).into_iter().zip(sides.clone()).collect(),
            target: Formula::default(),
            unit: self.frame.amplitude / per,
            term,
            place,
            natural_size,
        };
        let value = difference(&|sign| Operator { value: sign.into(), ..Operator::default() }, 1.0, 1.0);
        let slope = |sign: f64| Operator::along(normal, &(sign * lightest / &self.medium.density));
        [value, Condition { target: -lightest * flux, ..difference(&slope, self.spectrum.main, self.frame.length) }]
    }

    /// A condition at one point, whose residual has the units of u divided by `per`.
    pub(super) fn condition(
        &self,
        term: Term,
        operator: Operator,
        target: &Formula,
        natural_size: f64,
        per: f64,
    ) -> Condition {
        let place = match term {
            Term::Initial | Term::InitialVelocity => Place::Start,
            Term::Boundary(place) => place,
            Term::Pde | Term::Interface | Term::Data => Place::Interior,
        };
        Condition {
            term,
            place,
            operators: vec![(operator, Side::Here)],
            target: target.clone(),
            natural_size,
            unit: self.frame.amplitude / per,
        }
    }

    /// The key of `term` under `[loss]`.
    pub fn term_name(&self, term: Term) -> &str {
        match term {
            Term::Pde => "pde",
            Term::Initial => "initial",
            Term::InitialVelocity => "initial_velocity",
            Term::Boundary(Place::Face(index)) => &self.faces[index].name,
            Term::Boundary(_) => "wall",
            Term::Interface => "interface",
            Term::Data => "data",
        }
    }
}
