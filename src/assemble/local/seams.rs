//! The rows on a box's faces, interfaces and walls. Each is  value·U + slope·∂U/∂n,  summed over some parts.
//!
//! With κ from `Cell::scale`, the squares of the rows add up to  ∫ κ|U|² + |∂U/∂n|²/κ  of what is amiss. A slope is
//! weighed by the lighter side's density over its own, so that any contrast leaves a hard wall for one side and a soft
//! one for the other.

use std::ops::Range;
use std::sync::Arc;

use faer::{Mat, c64};

use super::Context;
use super::boxes::Cell;
use super::equation::Material;
use super::lines::Sample;
use super::parts::{Cut, Owner};
use crate::formula::{Point, Program, SPACE};
use crate::problem::Boundary;
use crate::simd::dot;

pub struct Seam {
    pub points: Vec<Point>,
    /// Each point's share of the surface.
    pub areas: Vec<f64>,
    pub normals: Vec<[f64; 3]>,
    pub terms: Vec<Term>,
    pub target: Target,
}

pub struct Term {
    pub part: usize,
    /// For each point.
    pub value: Vec<f64>,
    pub slope: Vec<f64>,
    /// Those of the part's that count here.
    pub free_fields: Vec<usize>,
}

pub enum Target {
    Zero,
    /// With a row for each frequency.
    Data(Mat<c64>),
    Trace(Trace),
}

/// The value or the flux on a face, as a sum of modes.
pub struct Trace {
    pub unknowns: Range<usize>,
    /// Orthonormal columns, with a row for each point.
    pub modes: Arc<Mat<f64>>,
    /// The first unknown for the field U = 1, whose others are 0.
    pub constant: f64,
    /// Whether it covers much of its face. The high modes on a sliver are barely determined, and bear on nothing.
    pub is_major: bool,
}

/// Points on a surface of a box.
pub struct Surface {
    pub sample: Sample,
    pub normals: Vec<[f64; 3]>,
    /// κ
    pub scale: f64,
}

impl Seam {
    pub fn trace(&self) -> Option<&Trace> {
        if let Target::Trace(trace) = &self.target { Some(trace) } else { None }
    }

    /// The square of the row at one point, for a misfit of 1 in the value or of `scale` in the slope.
    pub fn weight(&self, point: usize, scale: f64) -> f64 {
        self.terms
            .iter()
            .map(|term| term.value[point].powi(2) + (term.slope[point] * scale).powi(2))
            .fold(0.0, f64::max)
    }
}

impl Surface {
    pub fn seam(&self, terms: Vec<Term>, target: Target) -> Seam {
        Seam {
            points: self.sample.points.clone(),
            areas: self.sample.weights.clone(),
            normals: self.normals.clone(),
            terms,
            target,
        }
    }

    /// a·U + b·∂U/∂n/κ for one part, where b may differ from point to point.
    pub fn term(&self, part: usize, free_fields: &[usize], a: f64, b: impl Fn(usize) -> f64) -> Term {
        let roots = self.sample.weights.iter().map(|weight| (weight * self.scale).sqrt());
        Term {
            part,
            value: roots.clone().map(|root| a * root).collect(),
            slope: roots.enumerate().map(|(point, root)| b(point) * root / self.scale).collect(),
            free_fields: free_fields.to_vec(),
        }
    }

    /// The condition of a face or a wall. The axis, and the back of a matched layer, have no slope.
    pub fn boundary(&self, context: &Context, cell: &Cell, cut: &Cut, part: usize, boundary: &Boundary) -> Seam {
        let Some((a, b, _)) = boundary.robin() else {
            return self.seam(vec![self.term(part, &[], 0.0, |_| 1.0)], Target::Zero);
        };
        let size = a.hypot(b * self.scale);
        let term = self.term(part, &cut.parts[part].free_fields, a / size, |_| b * self.scale / size);
        let Some(drive) = boundary.drive().filter(|drive| !drive.is_zero()) else {
            return self.seam(vec![term], Target::Zero);
        };
        let spectra = context.transform.of(&cell.continued(drive), &self.sample.points);
        let entry = |frequency: usize, point: usize| {
            let is_moving = matches!(boundary, Boundary::MovingWall { .. });
            let rate = if is_moving { -c64::I * context.transform.frequencies.at(frequency) } else { c64::ONE };
            rate * spectra[(frequency, point)] * (self.sample.weights[point] * self.scale).sqrt() / size
        };
        self.seam(vec![term], Target::Data(Mat::from_fn(spectra.nrows(), spectra.ncols(), entry)))
    }
}

/// For each of two sides, the lighter density over its own at each point.
pub fn flux_shares(sides: [Vec<Material>; 2], count: usize) -> [Vec<f64>; 2] {
    let density = |side: usize, point: usize| sides[side][point % sides[side].len()].density;
    [0, 1].map(|side| (0..count).map(|point| (density(1 - side, point) / density(side, point)).min(1.0)).collect())
}

/// Those of the interfaces and the wall that cut a box.
pub fn within(context: &Context, cell: &Cell, cut: &Cut) -> Vec<Seam> {
    let mut pairs: Vec<[Owner; 2]> = cut.crossings.iter().map(|(_, [a, b])| [*a.min(b), *a.max(b)]).collect();
    pairs.sort();
    pairs.dedup();
    let of_pair = |pair: [Owner; 2]| match (pair, &context.problem.wall) {
        ([Owner::Part(first), Owner::Part(second)], _) => {
            interface(&surface(cell, cut, pair), cut, [first, second]).into()
        }
        ([Owner::Part(part), Owner::Wall], Some(wall)) => {
            vec![surface(cell, cut, pair).boundary(context, cell, cut, part, &wall.boundary)]
        }
        _ => Vec::new(),
    };
    pairs.into_iter().flat_map(of_pair).collect()
}

/// The surface between a pair, with normals that point from the first to the second.
fn surface(cell: &Cell, cut: &Cut, pair: [Owner; 2]) -> Surface {
    let own = cut.crossings.iter().filter(|(_, sides)| *sides == pair || *sides == [pair[1], pair[0]]);
    let points: Vec<Point> = own.clone().map(|(crossing, _)| crossing.point).collect();
    let gradients: Vec<_> = cut.gates().iter().flat_map(|gate| SPACE.map(|axis| gate.derivative(axis))).collect();
    let scale = Cell::scale(cell.wavenumber, &cell.features.sides, cell.features.sines.map(|sines| sines.count));
    let mut surface = Surface { sample: Sample::default(), normals: Vec::new(), scale };
    for ((crossing, sides), all) in own.zip(Program::new(&gradients).run(&points).chunks(gradients.len())) {
        let gradient = &all[3 * crossing.gate..][..3];
        let forward = if *sides == pair { 1.0 } else { -1.0 };
        let length = dot(gradient, gradient).sqrt().copysign(forward * gradient[crossing.axis]);
        let normal = SPACE.map(|axis| gradient[axis] / length);
        if normal.iter().all(|part| part.is_finite()) {
            surface.sample.points.push(crossing.point);
            // The lines along an axis meet the area ∫|n_axis| dA, and Σ n_axis² = 1.
            surface.sample.weights.push(crossing.weight * normal[crossing.axis].abs());
            surface.normals.push(normal);
        }
    }
    surface
}

/// U and its flux agree between two parts.
fn interface(surface: &Surface, cut: &Cut, parts: [usize; 2]) -> [Seam; 2] {
    let points = &surface.sample.points;
    let shares = flux_shares(parts.map(|part| Material::in_part(&cut.parts[part], points)), points.len());
    let terms = |a: f64, b: f64| {
        let term = |(side, sign): (usize, f64)| {
            let free_fields = &cut.parts[parts[side]].free_fields;
            surface.term(parts[side], free_fields, sign * a, |point| sign * b * shares[side][point])
        };
        [(0, 1.0), (1, -1.0)].map(term).into()
    };
    [terms(1.0, 0.0), terms(0.0, 1.0)].map(|terms| surface.seam(terms, Target::Zero))
}
