//! How large the boxes may be, and how many sines each needs.

use std::array::from_fn;
use std::f64::consts::PI;

use serde::{Deserialize, Serialize};

use super::{LocalMethod, Sines};
use crate::formula::{Formula, Interval, Point, Program, SPACE, TIME};
use crate::problem::{Narrow, Problem, Ramp, Role, Surface};
use crate::simd::dot;

/// The digits that the boxes get beyond those asked of the field, whose error is that of many boxes together.
const SPARE_DIGITS: f64 = 0.5;
/// However small its box, a field has as much detail as a wave of this many radians on half of it.
const LEAST_PHASE: f64 = 2.5;
/// A box must hold two derivatives of the field as well, and each costs it about one sine more than a face has.
const DERIVATIVES: usize = 2;
/// By dimension, the side of a box in wavelengths. A larger box has fewer unknowns on its faces for each wavelength, but
/// its own cost grows as the cube of its features.
const BOXES: [f64; 3] = [3.0, 2.0, 1.35];
/// From this many wavelengths a side, a uniform medium takes larger boxes: most are alike, and their faces cost the most.
const MANY_WAVELENGTHS: f64 = 30.0;
const LARGE_BOX: f64 = 3.0;
/// A box may be larger than a limit by this many times its distance from it. Sines then gain a digit for every 2 more.
const GRADING: f64 = 1.5;
/// A box that a surface cuts is at most this many times its radius. The field that goes on through it has a pole there.
const RADII: f64 = 1.5;
/// A box at a narrow part of a formula is at most this many times its width.
const WIDTHS: f64 = 3.0;
/// A corner has no radius. Boxes of this share of the domain leave it to the refinement.
const LEAST_RADIUS: f64 = 1e-4;
/// Points of a surface whose curvature is looked at.
const CURVATURE_POINTS: usize = 400;

#[derive(Clone, Serialize, Deserialize)]
pub struct Resolution {
    /// To which each box can hold a wave.
    pub digits: f64,
    /// Radians of the wave on half of a usual box.
    pub phase: f64,
    pub limits: Vec<SizeLimit>,
}

/// Boxes in the `region` are at most of these `sizes`, and those around it grow with their distance.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct SizeLimit {
    pub region: [Interval; 3],
    pub sizes: [f64; 3],
}

impl SizeLimit {
    /// No box is split below this share of the domain, and a point source this near a surface lies on it.
    pub const SMALLEST: f64 = 1e-7;

    pub fn at(point: &Point, sizes: [f64; 3]) -> Self {
        Self { region: SPACE.map(|axis| Interval(point[axis], point[axis])), sizes }
    }

    /// The largest sizes that it allows a box with these `sides`.
    pub fn allowed(&self, sides: &[Interval; 3]) -> [f64; 3] {
        let gaps = SPACE.map(|axis| self.region[axis].gap(sides[axis]));
        self.sizes.map(|size| size + GRADING * dot(&gaps, &gaps).sqrt())
    }
}

impl LocalMethod {
    /// The resolution to start with, for a field that is to be right to the share `accuracy`.
    pub fn resolution(&self, problem: &Problem, accuracy: f64) -> Resolution {
        let mut limits: Vec<SizeLimit> =
            problem.narrows.iter().filter_map(|narrow| at_narrow(problem, narrow)).collect();
        limits.extend(problem.medium.ramps.iter().map(at_ramp));
        if problem.dimensions > 1 {
            limits.extend(problem.surfaces().flat_map(at_bends));
            limits.extend(problem.surfaces().flat_map(|surface| at_points_near(problem, surface)));
        }
        Resolution { digits: Resolution::digits_for(accuracy), phase: self.box_phase(problem), limits }
    }

    pub(super) fn box_phase(&self, problem: &Problem) -> f64 {
        let is_uniform = problem.medium.properties().iter().all(|property| problem.is_stepwise(property));
        let is_wide = (0..problem.dimensions).all(|axis| problem.cycles(axis) > MANY_WAVELENGTHS);
        let is_plane = problem.dimensions == 2 && problem.radius.is_none();
        let wavelengths = if is_plane && is_uniform && is_wide { LARGE_BOX } else { BOXES[problem.dimensions - 1] };
        PI * wavelengths * self.box_scale
    }
}

impl Resolution {
    /// Fewer leave a box too few points to notice what it misses.
    pub const FEWEST_DIGITS: f64 = 2.0;
    /// The digits that one more sine along each axis gives.
    pub const STEP: f64 = 0.8;
    pub const MOST_DIGITS: f64 = 13.0;

    pub fn digits_for(accuracy: f64) -> f64 {
        (SPARE_DIGITS - accuracy.log10()).clamp(Self::FEWEST_DIGITS, Self::MOST_DIGITS)
    }

    /// The sines along a face with `phase` radians on each half. The count is a fit to the errors of plane waves of up
    /// to 13 radians, at 2 to 10 digits, and is right to within one.
    pub fn modes(&self, phase: f64) -> Sines {
        let counted = phase.max(LEAST_PHASE);
        let count = 0.75 * counted + (0.65 + 0.25 * counted.sqrt()) * self.digits + 1.0;
        Sines::new(count.round() as usize, phase)
    }

    /// Those across a box.
    pub fn sines(&self, phase: f64) -> Sines {
        Sines::new(self.modes(phase).count + DERIVATIVES, phase)
    }
}

/// The comparisons in a formula cut the boxes exactly, so only a smooth narrow part, or a small body, needs small ones.
fn at_narrow(problem: &Problem, Narrow { detail, role, .. }: &Narrow) -> Option<SizeLimit> {
    let is_narrow = |axis: usize| detail.widths[axis].is_finite();
    let narrow_axes = SPACE.into_iter().filter(|&axis| is_narrow(axis)).count();
    let is_stepwise = problem.medium.properties().iter().all(|property| problem.is_stepwise(property));
    let is_layer =
        *role == Role::Medium && is_stepwise && (narrow_axes < problem.dimensions.max(2) || detail.is_oblique);
    let at = |axis: usize| Interval(detail.centre[axis], detail.centre[axis]);
    let region = SPACE.map(|axis| if is_narrow(axis) { at(axis) } else { Interval(f64::MIN, f64::MAX) });
    let sizes = SPACE.map(|axis| WIDTHS * detail.widths[axis]);
    (narrow_axes > 0 && !is_layer && !is_narrow(TIME)).then_some(SizeLimit { region, sizes })
}

fn at_ramp(&Ramp { block, axis }: &Ramp) -> SizeLimit {
    let mut limit = SizeLimit { region: block, sizes: [f64::MAX; 3] };
    limit.region[axis] = Interval(block[axis].at(0.5), block[axis].at(0.5));
    // A box of just that size must not be split by rounding.
    limit.sizes[axis] = block[axis].width() + SizeLimit::SMALLEST;
    limit
}

fn at_bends(surface: &Surface) -> Vec<SizeLimit> {
    let stride = surface.points.len().div_ceil(CURVATURE_POINTS);
    let points: Vec<Point> = surface.points.iter().copied().step_by(stride).collect();
    // ∇n has the principal curvatures as its eigenvalues. Its trace and that of its square give the larger.
    let gradient = surface.normal().map(|part| SPACE.map(|axis| part.derivative(axis)));
    let trace: Formula = SPACE.map(|i| gradient[i][i].clone()).into_iter().sum();
    let square: Formula = (0..9).map(|entry| &gradient[entry / 3][entry % 3] * &gradient[entry % 3][entry / 3]).sum();
    let limit = |(point, traces): (&Point, &[f64])| {
        let curvature = 0.5 * (traces[0].abs() + (2.0 * traces[1] - traces[0].powi(2)).abs().sqrt());
        (curvature > RADII).then(|| SizeLimit::at(point, [RADII * curvature.recip().max(LEAST_RADIUS); 3]))
    };
    points.iter().zip(Program::new(&[trace, square]).run(&points).chunks(2)).filter_map(limit).collect()
}

/// A point near a surface has an image behind it. The surface feels that only close by, where no node might lie.
fn at_points_near(problem: &Problem, surface: &Surface) -> Vec<SizeLimit> {
    let positions: Vec<Point> = problem.sources.points.iter().map(|point| point.position).collect();
    let gradient: [Formula; 3] = from_fn(|axis| surface.level.derivative(axis));
    let program = Program::new(&[&gradient[..], std::slice::from_ref(&surface.level)].concat());
    let limit = |(position, values): (&Point, &[f64])| {
        let (gradient, level) = values.split_at(3);
        let distance = level[0].abs() / dot(gradient, gradient).sqrt();
        (SizeLimit::SMALLEST..1.0).contains(&distance).then(|| SizeLimit::at(position, [WIDTHS * distance; 3]))
    };
    positions.iter().zip(program.run(&positions).chunks(4)).filter_map(limit).collect()
}
