//! Which free fields there are, and which parts hold each.
//!
//! A point's or a bowl's is held by the parts near it. A plane wave's is held by the matched layers, so that they absorb
//! only what is scattered.

use std::f64::consts::TAU;

use faer::c64;

use super::boxes::{Cell, Formulas};
use super::equation::Material;
use super::transform::Transform;
use crate::basis::free::{Cap, FreeField, Shape};
use crate::formula::{Formula, Function, Interval, Point, SPACE, lattice};
use crate::plan::local::{NEAR, SizeLimit};
use crate::problem::{Boundary, PointSource, Problem};
use crate::simd::dot;

#[derive(Default)]
pub struct Emitters {
    pub fields: Vec<FreeField>,
    /// Of each field.
    origins: Vec<Origin>,
}

#[derive(Clone, Copy)]
struct Origin {
    /// Only a part whose formulas give this material at this place holds the field.
    material: Material,
    place: Point,
    /// The fields of one family are copies of one another, whole periods apart.
    family: usize,
}

/// A point source, or its mirror image in a face, or its copy a period away.
#[derive(Clone, Copy)]
struct Image {
    position: Point,
    /// The point itself, or its copy.
    place: Point,
    sign: f64,
    /// Tells the mirror images apart.
    mirrors: usize,
}

impl Emitters {
    pub fn new(problem: &Problem, transform: &Transform) -> Self {
        let mut emitters = Self::default();
        let medium = problem.medium.properties();
        let mut add = |shape: Shape, origin: Origin, signal: &Formula, gain: &dyn Fn(c64) -> c64| {
            let tone = |(omega, value): (c64, c64)| [origin.material.wavenumber(omega), gain(omega) * value];
            let tones = transform.frequencies.all().zip(transform.of_signal(signal)).map(tone);
            emitters.fields.push(FreeField::new(shape, tones));
            emitters.origins.push(origin);
        };
        let mut families = 0..;
        let mut origin_at = |place: Point| Origin {
            material: Material::at(&medium, place),
            place,
            family: families.next().unwrap_or(0),
        };
        for wave in &problem.sources.waves {
            let shape = Shape::Wave { direction: wave.direction, origin: in_space(&wave.origin) };
            add(shape, origin_at(wave.origin), &wave.signal, &|_| c64::ONE);
        }
        for bowl in &problem.sources.bowls {
            let axis = bowl.axis.map(|part| -part);
            let cap = Cap { centre: bowl.focus(), axis, radius: bowl.radius, half_angle: bowl.half_angle };
            add(Shape::Bowl(cap), origin_at(bowl.apex), &bowl.signal, &|omega| -c64::I * omega / (TAU * bowl.speed));
        }
        for point in &problem.sources.points {
            let gain = gain_on_wall(problem, point);
            let images = images(problem, point);
            for material in materials_around(problem, &medium, point) {
                let first = families.start;
                families.start += 1 + images.iter().map(|image| image.mirrors).max().unwrap_or(0);
                for image in &images {
                    let shape =
                        Shape::Point { position: in_space(&image.position), dimensions: problem.dimensions_of_space() };
                    let origin = Origin { material, place: image.place, family: first + image.mirrors };
                    add(shape, origin, &point.signal, &|_| (gain * image.sign).into());
                }
            }
        }
        emitters
    }

    /// The fields that a part of `cell` with these `formulas` holds.
    pub fn held_by(&self, cell: &Cell, formulas: &Formulas) -> Vec<usize> {
        let sides = cell.features.sides;
        let widths = sides.map(Interval::width);
        let reach = NEAR * crate::norms::peak(&widths);
        let is_near = |shape: Shape| match shape {
            Shape::Wave { .. } => cell.absorbs(),
            _ if cell.absorbs() => false,
            Shape::Point { position, .. } => {
                let gaps = SPACE.map(|axis| sides[axis].gap(Interval(position[axis], position[axis])));
                dot(&gaps, &gaps).sqrt() < reach
            }
            Shape::Bowl(cap) => {
                cap.distance(sides.map(|side| side.at(0.5))) < reach + 0.5 * dot(&widths, &widths).sqrt()
            }
        };
        let is_uniform = formulas.medium.iter().all(|property| property.as_constant().is_some());
        let holds = |index: &usize| {
            let (shape, origin) = (self.fields[*index].shape, &self.origins[*index]);
            // A graded medium may be that of a plane wave in all but name. The equation cancels any difference.
            let suits_any = !is_uniform && matches!(shape, Shape::Wave { .. });
            is_near(shape) && (suits_any || Material::at(&formulas.medium, origin.place).is_like(&origin.material))
        };
        (0..self.fields.len()).filter(holds).collect()
    }

    /// Those of `own` that do not go on as one of `others` across a face. The others' box lies at `shift` from where it
    /// touches this one, as across a periodic face.
    pub fn ending(&self, own: &[usize], others: &[usize], shift: [f64; 3]) -> Vec<usize> {
        let goes_on_as = |field: usize, other: usize| {
            let is_kin = self.origins[field].family == self.origins[other].family;
            match (self.fields[field].shape, self.fields[other].shape) {
                (Shape::Point { position, .. }, Shape::Point { position: theirs, .. }) => {
                    is_kin && SPACE.iter().all(|&axis| (position[axis] + shift[axis] - theirs[axis]).abs() < 1e-12)
                }
                (Shape::Bowl(_), _) => is_kin && shift == [0.0; 3],
                _ => is_kin,
            }
        };
        own.iter().copied().filter(|&field| !others.iter().any(|&other| goes_on_as(field, other))).collect()
    }
}

fn in_space(point: &Point) -> [f64; 3] {
    SPACE.map(|axis| point[axis])
}

/// One, or one for each side of an interface on which the point lies. Each side then has its own free field.
fn materials_around(problem: &Problem, medium: &[Formula], point: &PointSource) -> Vec<Material> {
    let mut materials: Vec<Material> = Vec::new();
    for corner in lattice(&SPACE[..problem.dimensions], |_| 2) {
        let mut probe = point.position;
        for axis in 0..problem.dimensions {
            let [low, high] = problem.frame.view(axis);
            probe[axis] = (probe[axis] + SizeLimit::SMALLEST * (2.0 * corner[axis] - 1.0)).clamp(low, high);
        }
        // The comparisons as they are at the probe, and the smooth parts as they are at the point.
        let beside = medium.iter().map(|property| property.branches(&|gate| Some(gate.value(probe) > 0.0)));
        let material = Material::at(&beside.collect::<Vec<Formula>>(), point.position);
        if !materials.iter().any(|known| known.is_like(&material)) {
            materials.push(material);
        }
    }
    materials
}

/// On a wall, a point coincides with its image.
fn gain_on_wall(problem: &Problem, point: &PointSource) -> f64 {
    let Some(wall) = &problem.wall else { return 1.0 };
    let distance = (&wall.surface.level / wall.surface.steepness().call(Function::Sqrt)).value(point.position);
    if distance < SizeLimit::SMALLEST { 1.0 + reflection(&wall.boundary).unwrap_or(0.0) } else { 1.0 }
}

/// The sign of a point's image, close to a boundary.
fn reflection(boundary: &Boundary) -> Option<f64> {
    boundary.robin().map(|(_, b, _)| if b == 0.0 { -1.0 } else { 1.0 })
}

/// The point, and its images in the nearer face of each axis. They take the singularity out of the faces' conditions.
fn images(problem: &Problem, point: &PointSource) -> Vec<Image> {
    let mut images = vec![Image { position: point.position, place: point.position, sign: 1.0, mirrors: 0 }];
    for axis in usize::from(problem.radius.is_some())..problem.dimensions {
        let ends = problem.frame.view(axis);
        let end = usize::from(point.position[axis] > ends[0].midpoint(ends[1]));
        let boundary = &problem.faces[2 * axis + end].boundary;
        let beyond = |mut image: Image| {
            if let Some(sign) = reflection(boundary) {
                image.position[axis] = 2.0 * ends[end] - image.position[axis];
                return Some(Image { sign: sign * image.sign, mirrors: image.mirrors | 1 << axis, ..image });
            }
            image.position[axis] += ends[1 - end] - ends[end];
            image.place[axis] = image.position[axis];
            matches!(boundary, Boundary::Periodic).then_some(image)
        };
        images.extend(images.clone().into_iter().filter_map(beyond));
    }
    images
}
