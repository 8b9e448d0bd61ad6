//! What the network solves in place of the parts of a problem that no sum of sines can hold.
//! The leapfrog solver takes the problem as stated, so the verdict counts the difference as error.

use super::interfaces::{self, MAX_INTERFACES};
use super::{Boundary, Place, Problem, Surface};
use crate::formula::{Detail, Formula, Interval, LEAN, Point, Sides, point_at};

/// A point this near an interface lies on it, and none is nearer to a face. Its phase is off by k times this.
const CLEARANCE: f64 = 1e-8;
/// In widths, the part of an impulse that its rectangle replaces: for a Gaussian, and for a longer tail. What is left
/// must be nothing even in its fourth derivative, or it sends out fronts of its own.
const REACHES: [f64; 2] = [8.0, 120.0];
/// The longest impulse that is replaced, in radians at the main frequency. The error goes as its fourth power.
const LONGEST_IMPULSE: f64 = 0.5;

impl Problem {
    /// The problem as the file states it.
    pub fn stated(&self) -> &Problem {
        self.stated.as_deref().unwrap_or(self)
    }

    /// Whether the network takes the point sources as small Gaussians.
    pub fn spreads_points(&self) -> bool {
        self.sources.points.len() < self.stated().sources.points.len()
    }

    /// `None` if the network takes the problem as it is.
    pub(super) fn stand_in(&self) -> Option<Problem> {
        let squared = self.with_square_impulses();
        if self.sources.points.is_empty() {
            return squared;
        }
        let problem = squared.unwrap_or_else(|| self.clone());
        Some(problem.with_points_as_interfaces().unwrap_or_else(|| problem.with_points_spread()))
    }

    /// In 1D a point is an interface across which the slope jumps, which is exact.
    fn with_points_as_interfaces(&self) -> Option<Problem> {
        let mut problem = (self.dimensions == 1).then(|| self.clone())?;
        let Problem { sources, interfaces, extent, .. } = &mut problem;
        for point in &mut sources.points {
            let x = point.position[0].clamp(CLEARANCE, extent[0] - CLEARANCE);
            let known = interfaces.iter().map(|surface| surface.points[0][0]).find(|at| (at - x).abs() < CLEARANCE);
            point.position[0] = known.unwrap_or(x);
            if known.is_none() {
                (interfaces.len() < MAX_INTERFACES).then(|| interfaces.push(Surface::at(x)))?;
            }
        }
        Some(problem)
    }

    /// Each point becomes a Gaussian whose deviation is a wavelength over 2π.
    fn with_points_spread(mut self) -> Problem {
        let gaussian = |point: &super::PointSource| {
            let frequency = point.frequency.unwrap_or(self.spectrum.main);
            (point.spread(&self, self.medium.speed.value(point.position) / frequency, frequency), frequency)
        };
        let (gaussians, frequencies): (Vec<Formula>, Vec<f64>) = self.sources.points.iter().map(gaussian).unzip();
        // Along each axis, a Gaussian has ‖f‴‖/‖f″‖ = √2.5 over its deviation.
        let finest = (2.5 * self.dimensions as f64).sqrt() * crate::norms::peak(&frequencies);
        self.spectrum.top = self.spectrum.top.max(finest);
        self.sources.volume = &self.sources.volume + gaussians.into_iter().sum::<Formula>();
        self.sources.points.clear();
        self
    }

    /// Each smooth impulse becomes a rectangle, whose edges fronts, interfaces and windows of time carry exactly.
    fn with_square_impulses(&self) -> Option<Problem> {
        let is_short = |detail: &Detail| detail.width() * self.spectrum.main < LONGEST_IMPULSE;
        let impulses = self.narrows.iter().filter(|narrow| narrow.is_impulse(self) && is_short(&narrow.detail));
        let impulses: Vec<Detail> = impulses.map(|narrow| narrow.detail).collect();
        impulses.first()?;
        let square = |formula: &mut Formula, place: Place| {
            let sides = self.sides(place);
            let factor = |factor: &Formula| {
                let own = factor.relief(sides).details().into_iter();
                let own = own.filter(|own| impulses.iter().any(|impulse| impulse.is_near(&own.centre, 0.5)));
                own.fold(factor.clone(), |factor, detail| squared(&factor, &detail, &sides).unwrap_or(factor))
            };
            if let Some(pairs) = formula.separated() {
                *formula = pairs.iter().map(|(in_space, in_time)| factor(in_space) * factor(in_time)).sum();
            }
        };
        let mut problem = self.clone();
        square(&mut problem.sources.volume, Place::Interior);
        square(&mut problem.sources.initial_velocity, Place::Start);
        for (index, face) in problem.faces.iter_mut().enumerate() {
            if let Boundary::Robin { b: 1.0, value, .. } = &mut face.boundary {
                square(value, Place::Face(index));
            }
        }
        if self.dimensions == 1 {
            problem.sources.points.iter_mut().for_each(|point| square(&mut point.signal, Place::Interior));
            problem.interfaces = interfaces::find(&problem).ok()?;
        }
        Some(problem)
    }
}

/// `formula` with an impulse replaced by the rectangle of the same area, centre and variance.
/// `None` if the formula has several variables, or the impulse is a rectangle already.
fn squared(formula: &Formula, impulse: &Detail, sides: &Sides) -> Option<Formula> {
    const SAMPLES: usize = 120_000;
    let axis = impulse.narrowest_axis();
    (0..4).all(|other| other == axis || !formula.depends_on(other)).then_some(())?;
    let program = formula.program();
    let [near, far] = REACHES.map(|reach| impulse.surroundings(reach, sides));
    let is_flat = |flank: Interval| {
        let mut sides = far;
        sides[axis] = flank;
        program.enclose(sides).roughness() < 1e-9 * impulse.height
    };
    let has_no_tail = is_flat(Interval(far[axis].0, near[axis].0)) && is_flat(Interval(near[axis].1, far[axis].1));
    let around = if has_no_tail { near } else { far };
    let span = around[axis];
    let sample = |index: usize| point_at(&around, &[(index as f64 + 0.5) / SAMPLES as f64; 4]);
    let points: Vec<Point> = (0..SAMPLES).map(sample).collect();
    let values = program.run(&points);

    // The level beside the impulse, from the ends that no face cuts short.
    let ends = [(span.0 > sides[axis].0, values[0]), (span.1 < sides[axis].1, values[SAMPLES - 1])];
    let ends: Vec<f64> = ends.iter().filter(|end| end.0).map(|end| end.1).collect();
    let base = ends.iter().sum::<f64>() / ends.len() as f64;
    let moment = |of: &dyn Fn(f64) -> f64| {
        let terms = points.iter().zip(&values).map(|(point, value)| of(point[axis]) * (value - base));
        terms.sum::<f64>() * span.width() / SAMPLES as f64
    };
    let area = moment(&|_| 1.0);
    let centre = moment(&|x| x) / area;
    let half_width = (3.0 * moment(&|x| (x - centre).powi(2)) / area).sqrt();
    // A half sine is 13% wider than at half its height, and a Gaussian 47%.
    (2.0 * half_width > 1.05 * impulse.width()).then_some(())?;
    let half_width = half_width.min(centre - span.0).min(span.1 - centre);

    let x = Formula::variable(axis);
    let between = |low: f64, high: f64, inner: Formula, outer: &Formula| {
        let below_high = if high < sides[axis].1 - LEAN { (high - &x).select(inner, outer) } else { inner };
        if low > sides[axis].0 + LEAN { (&x - low).select(below_high, outer) } else { below_high }
    };
    let rectangle =
        between(centre - half_width, centre + half_width, (base + 0.5 * area / half_width).into(), &base.into());
    Some(between(span.0, span.1, rectangle, formula))
}
