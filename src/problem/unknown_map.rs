//! A function that is left to the measurements: its guess, changed by a sum of cubic B-splines on a lattice.

use std::f64::consts::TAU;

use ndarray::{ArrayD, Dimension as _, indices};

use super::map::{cubic_terms, interpolate};
use super::{Boundary, Condition, Measurements, Place, Problem, Scope, Term};
use crate::config::points::Axis;
use crate::config::units::Dimension;
use crate::config::{Settings, schema};
use crate::error::{Error, Result, require};
use crate::formula::{Formula, Function, Point, Program, TIME};
use crate::norms::peak;

const MAX_LATTICE: f64 = 1e6;
/// Nodes to the wavelength, which leaves little of the splines above the frequencies that they are meant to hold.
const DENSITY: f64 = 3.0;
/// A spline of 1 raises the logarithm of the speed by this much.
const SPEED_STEP: f64 = 0.1;

pub struct UnknownMap {
    pub key: String,
    /// The condition whose target it is; the equation's stands for the speed.
    pub term: Term,
    pub axes: Vec<Axis>,
    /// Nodes along each axis, from end to end of the box.
    shape: Vec<usize>,
    /// For each node that may move, its index in the table and its place in the lattice.
    pub nodes: Vec<(usize, Vec<usize>)>,
    /// Unless it is the speed, the size and the top frequency of the field that it drives, in SI.
    pub(super) drive: Option<(f64, f64)>,
}

/// A map, with a coefficient for each of its nodes.
pub type Filled<'a> = (&'a UnknownMap, &'a [f64]);

impl UnknownMap {
    /// `problem` has the guess in its place.
    pub fn new(
        (key, typed): &(String, schema::UnknownMap),
        settings: &Settings,
        problem: &Problem,
        measurements: &Measurements,
    ) -> Result<Self> {
        let (term, frame) = (role(key, settings, problem)?, &problem.frame);
        let (speed, spacing_key) =
            (problem.medium.slowest_speed * frame.length / frame.duration, format!("{key}.spacing"));
        let frequency = match &typed.spacing {
            Some(spacing) => TAU * speed / (DENSITY * problem.scope.positive(&spacing_key, spacing, Dimension::LENGTH)?),
            None if term == Term::Pde => problem.spectrum.main / frame.duration,
            None => measurements.top_frequency().ok_or_else(|| {
                let remedy = "the measurements have no traces to choose it from; give it, as in { unknown = true, spacing = \"1 mm\" }";
                Error::setting(&spacing_key, remedy)
            })?,
        };
        let place = if let Term::Boundary(place) = term { place } else { Place::Start };
        let axes: Vec<Axis> = problem.free_axes(place).into_iter().map(|axis| frame.axis(axis).clone()).collect();
        let cells = |axis: &Axis| {
            ((axis.high - axis.low) * DENSITY * frequency / TAU / if axis.index == TIME { 1.0 } else { speed }).ceil()
        };
        let size: f64 = axes.iter().map(|axis| cells(axis) + 3.0).product();
        require(size <= MAX_LATTICE, &spacing_key, format!("gives {size:.1e} nodes; make it larger"))?;
        let shape: Vec<usize> = axes.iter().map(|axis| cells(axis) as usize + 1).collect();

        let lattice = indices(shape.iter().map(|count| count + 2).collect::<Vec<_>>());
        let mut nodes: Vec<(usize, Vec<usize>)> =
            lattice.into_iter().map(|node| node.slice().to_vec()).enumerate().collect();
        if let Some(region) = &typed.r#where {
            let position = |(_, node): &(usize, Vec<usize>)| {
                let mut fraction = corner(place);
                for ((axis, count), node) in axes.iter().zip(&shape).zip(node) {
                    fraction[axis.index] = (*node as f64 - 1.0) / (count - 1) as f64;
                }
                frame.at_fraction(&fraction)
            };
            let region = problem.scope.formula(&format!("{key}.where"), region, None)?;
            let mut levels =
                region.values(&frame.to_points(&nodes.iter().map(position).collect::<Vec<_>>())).into_iter();
            nodes.retain(|_| levels.next().is_some_and(|level| level > 0.0));
            require(!nodes.is_empty(), format!("{key}.where"), "holds no node; check its units, or lower `spacing`")?;
        }
        let drive = (term != Term::Pde).then(|| (peak(&measurements.values), frequency));
        Ok(Self { key: key.clone(), term, axes, shape, nodes, drive })
    }

    fn terms(&self, scope: &Scope) -> Vec<(Formula, Formula)> {
        let inner = |s: &Formula| 2.0 / 3.0 + s * s * (0.5 * s - 1.0);
        let b_spline = |s: &Formula, r: &Formula| [r * r * r / 6.0, inner(s), inner(r), s * s * s / 6.0];
        cubic_terms(
            self.axes.iter().map(|axis| (axis, scope.get(&axis.name))).zip(self.shape.iter().copied()),
            b_spline,
        )
    }

    fn spline(&self, scope: &Scope, coefficients: &[f64]) -> Formula {
        let mut entries = vec![0.0; self.shape.iter().map(|count| count + 2).product()];
        self.nodes.iter().zip(coefficients).for_each(|((index, _), value)| entries[*index] = *value);
        interpolate(&self.terms(scope), &Formula::table(entries)).as_map(0.0)
    }

    pub(super) fn speed_factor(&self, scope: &Scope, coefficients: &[f64]) -> Formula {
        (SPEED_STEP * self.spline(scope, coefficients)).call(Function::Exp)
    }

    /// Each spline that is not 0 at a dimensionless point: the point's number, the node's, and the value.
    pub fn splines(&self, problem: &Problem, points: &[Point]) -> Vec<(usize, usize, f64)> {
        let terms: Vec<Formula> = self.terms(&problem.scope).into_iter().flat_map(<[Formula; 2]>::from).collect();
        let found = |(position, &[index, weight]): (usize, &[f64; 2])| {
            let node = self.nodes.binary_search_by_key(&(index.round() as usize), |node| node.0).ok()?;
            Some((2 * position / terms.len(), node, weight))
        };
        Program::new(&terms).run(points).as_chunks().0.iter().enumerate().filter_map(found).collect()
    }

    /// What a spline of 1 adds to the target of its condition: enough to drive a field as large as the measurements.
    pub fn lever(&self, problem: &Problem, condition: &Condition) -> f64 {
        self.drive.map_or(0.0, |(size, _)| condition.natural_size * size / problem.frame.amplitude)
    }

    /// `condition` after the spline of the speed has risen by `rise` everywhere, if it involves the speed.
    pub fn with_faster(problem: &Problem, condition: &Condition, rise: f64) -> Option<Condition> {
        let is_open = |(place, boundary)| matches!(boundary, &Boundary::Absorbing) && place == condition.place;
        (condition.term == Term::Pde || problem.boundaries().any(is_open)).then(|| {
            let mut faster = problem.clone();
            faster.medium.speed = &problem.medium.speed * (SPEED_STEP * rise).exp();
            faster.condition_of(condition.term)
        })
    }

    /// The function in `problem`, in SI, on a regular grid that is finer than the lattice.
    pub fn values(&self, problem: &Problem) -> ArrayD<f64> {
        let (frame, condition) = (&problem.frame, problem.condition_of(self.term));
        let function = match self.term {
            Term::Pde => &problem.medium.speed * (frame.length / frame.duration),
            _ => &condition.target * condition.unit,
        };
        let shape: Vec<usize> =
            self.shape.iter().map(|count| [16, 4, 2][self.axes.len() - 1] * (count - 1) + 1).collect();
        let sides: Vec<(usize, usize)> = self.axes.iter().map(|axis| axis.index).zip(shape.iter().copied()).collect();
        let points = frame.to_points(&frame.grid(&sides, corner(condition.place)));
        ArrayD::from_shape_vec(shape, function.values(&points)).expect("the grid has this shape")
    }
}

/// The lowest corner of `place`, as a fraction of each side.
fn corner(place: Place) -> Point {
    std::array::from_fn(|axis| f64::from(place == Place::Face(2 * axis + 1)))
}

fn role(key: &str, settings: &Settings, problem: &Problem) -> Result<Term> {
    let is_plain = |name: &str| {
        let (face, kinds) = (&settings.boundary[name], [schema::FaceKind::Dirichlet, schema::FaceKind::Neumann]);
        kinds.contains(&face.kind) && face.signal.is_none() && face.aperture.is_none()
    };
    let face =
        problem.faces.iter().position(|face| key == format!("boundary.{}.value", face.name) && is_plain(&face.name));
    match (key, face) {
        ("medium.speed", _) => {
            let whole = settings.medium.region.iter().all(|region| region.speed.is_none());
            require(whole, key, "cannot be unknown while a region sets the speed; put the region into the guess")
                .map(|()| Term::Pde)
        }
        ("initial.u", _) => Ok(Term::Initial),
        ("initial.u_t", _) => Ok(Term::InitialVelocity),
        (_, Some(face)) => Ok(Term::Boundary(Place::Face(face))),
        _ => Err(Error::setting(
            key,
            "only medium.speed, the initial state, and the plain value of a named dirichlet or neumann face can be unknown functions; for a constant, write { guess = ... }",
        )),
    }
}

impl Problem {
    fn condition_of(&self, term: Term) -> Condition {
        self.conditions().into_iter().find(|condition| condition.term == term).expect("a map's term has a condition")
    }

    /// Adds a map to the initial state or the boundary that it belongs to.
    pub(super) fn add_drive(&mut self, &(map, coefficients): &Filled) {
        let change = map.lever(self, &self.condition_of(map.term)) * map.spline(&self.scope, coefficients);
        let target = match map.term {
            Term::Initial => Some(&mut self.sources.initial_value),
            Term::InitialVelocity => Some(&mut self.sources.initial_velocity),
            Term::Boundary(Place::Face(face)) => Boundary::drive_mut(&mut self.faces[face].boundary),
            _ => None,
        };
        target.into_iter().for_each(|target| *target = &*target + &change);
    }
}
