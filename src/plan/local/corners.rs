//! The corners of the walls and interfaces in a plane. The field is singular there, and boxes that meet at a corner hold
//! it far better than one that lies round it.

use std::f64::consts::TAU;

use super::SizeLimit;
use crate::formula::{Formula, Point, Program, SPACE};
use crate::problem::{Problem, Surface};

/// A surface's points are at most about this far apart.
const SPACING: f64 = 2e-3;
/// Of Newton's method. One serves for straight edges.
const STEPS: usize = 5;
/// Directions in which the surroundings of a corner are looked at, and at what distance.
const DIRECTIONS: usize = 64;
const REACH: f64 = 1e-6;
/// Over that distance, a smooth property changes by less than this share.
const JUMP: f64 = 1e-3;

/// Where a surface meets another, or a kink in its own formula, and the medium or the wall does turn a corner.
pub fn corners(problem: &Problem) -> Vec<Point> {
    let surfaces: Vec<&Surface> = problem.surfaces().filter(|_| problem.dimensions == 2).collect();
    let mut corners: Vec<Point> = Vec::new();
    for (index, surface) in surfaces.iter().enumerate() {
        let others = surfaces[..index].iter().map(|other| other.level.clone());
        for found in others.chain(surface.level.gates(&SPACE)).flat_map(|other| meetings(surface, &other)) {
            if corners.iter().all(|known| (known[0] - found[0]).hypot(known[1] - found[1]) > SizeLimit::SMALLEST) {
                corners.push(found);
            }
        }
    }
    corners.retain(|corner| turns(problem, corner));
    corners
}

/// The points of `surface` at which `other` is 0 too.
fn meetings(surface: &Surface, other: &Formula) -> Vec<Point> {
    let with_gradient = |level: &Formula| [level.clone(), level.derivative(0), level.derivative(1)];
    let program = Program::new(&[with_gradient(&surface.level), with_gradient(other)].concat());
    let step = |points: Vec<Point>, longest: f64| {
        let moved = |(point, [f, fx, fy, g, gx, gy]): (&Point, &[f64; 6])| {
            let determinant = fx * gy - fy * gx;
            let shift = [(fy * g - gy * f) / determinant, (gx * f - fx * g) / determinant];
            (shift[0].hypot(shift[1]) < longest).then_some([point[0] + shift[0], point[1] + shift[1], 0.0, 0.0])
        };
        points.iter().zip(program.run(&points).as_chunks().0).filter_map(moved).collect()
    };
    let near = (0..STEPS).fold(surface.points.clone(), |points, _| step(points, SPACING));
    step(near, SizeLimit::SMALLEST)
}

/// Whether what lies around a point is other than one material, or two on either side of a line.
fn turns(problem: &Problem, corner: &Point) -> bool {
    let beside = |index: usize| {
        // No direction is a round angle, along which an edge may run.
        let (sine, cosine) = (TAU * (index as f64 + 0.37) / DIRECTIONS as f64).sin_cos();
        [corner[0] + REACH * cosine, corner[1] + REACH * sine, 0.0, 0.0]
    };
    let ring: Vec<Point> = (0..=DIRECTIONS).map(beside).collect();
    let within = |property: &Formula| problem.inside.select(property, 0.0);
    let properties: Vec<Formula> = problem.medium.properties().iter().map(within).collect();
    let values = Program::new(&properties).run(&ring);
    let at = |index: usize| &values[index * properties.len()..][..properties.len()];
    let jumps = |&index: &usize| at(index).iter().zip(at(index + 1)).any(|(a, b)| (a - b).abs() > JUMP * (a + b));
    match (0..DIRECTIONS).filter(jumps).collect::<Vec<usize>>()[..] {
        [] => false,
        [first, second] => second - first != DIRECTIONS / 2,
        _ => true,
    }
}
