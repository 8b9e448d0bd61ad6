//! The parts of the domain, and points on them.

use rayon::prelude::*;

use super::{Problem, Surface};
use crate::formula::{Formula, Interval, LEAN, Point, SPACE, Scan, Sides, TIME, spread};
use crate::norms::peak;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Place {
    Interior,
    Start,
    Face(usize),
    Wall,
    Interface(usize),
}

/// The level of `inside` that a point must exceed, so that a face which only touches the wall counts as cut off.
const CLEARANCE: f64 = 1e-12;

impl Problem {
    fn surface(&self, place: Place) -> Option<&Surface> {
        match place {
            Place::Wall => self.wall.as_ref().map(|wall| &wall.surface),
            Place::Interface(index) => Some(&self.interfaces[index]),
            _ => None,
        }
    }

    /// The axes along which formulas vary on `place`.
    pub fn free_axes(&self, place: Place) -> Vec<usize> {
        let fixed = match place {
            Place::Start => Some(TIME),
            Place::Face(index) => Some(self.faces[index].axis),
            _ => None,
        };
        self.axes().into_iter().filter(|axis| Some(*axis) != fixed).collect()
    }

    /// The axes of the unit cube that `positions` reads. A surface has one, which runs through its points.
    pub fn parameters(&self, place: Place) -> Vec<usize> {
        match self.surface(place) {
            Some(surface) if surface.points.len() > 1 => vec![0, TIME],
            Some(_) => vec![TIME],
            None => self.free_axes(place),
        }
    }

    /// Points of the unit cube mapped onto `place` within the time `span`, without those that the wall cuts off.
    pub fn positions(&self, place: Place, span: [f64; 2], fractions: &[Point]) -> Vec<Point> {
        let surface = self.surface(place);
        let position = |fraction: &Point| {
            let mut point = match surface {
                Some(Surface { points, .. }) => {
                    points[((fraction[0] * points.len() as f64) as usize).min(points.len() - 1)]
                }
                None => std::array::from_fn(|axis| fraction[axis] * self.extent[axis]),
            };
            point[TIME] = span[0] + fraction[TIME] * (span[1] - span[0]);
            if let Place::Face(index) = place {
                point[self.faces[index].axis] = self.faces[index].position;
            }
            point
        };
        let points = fractions.iter().map(position).collect();
        if surface.is_some() { points } else { self.within(points) }
    }

    /// The points that the wall does not cut off.
    pub(super) fn within(&self, points: Vec<Point>) -> Vec<Point> {
        let levels = self.inside.values(&points);
        points.into_iter().zip(levels).filter(|(_, level)| *level > CLEARANCE).map(|(point, _)| point).collect()
    }

    /// Evenly spread points of `place`: `count`, less those that the wall cuts off.
    pub fn survey(&self, place: Place, count: usize) -> Vec<Point> {
        self.positions(place, [0.0, self.extent[TIME]], &spread(&self.parameters(place), count))
    }

    /// The user's box, with the coordinate that `place` fixes.
    pub fn sides(&self, place: Place) -> Sides {
        let mut sides = self.frame.interior();
        match place {
            Place::Start => sides[TIME] = Interval(0.0, 0.0),
            Place::Face(index) => sides[index / 2] = Interval(self.faces[index].position, self.faces[index].position),
            _ => {}
        }
        sides
    }

    /// Points of `place` that miss no pulse, layer or inclusion of `formula`.
    pub fn landmarks(&self, formula: &Formula, place: Place) -> Vec<Point> {
        self.within(formula.relief_by_cases(self.sides(place)).points)
    }

    /// Like `survey`, for the user's box without any padding.
    pub fn view_points(&self, count: usize) -> Vec<Point> {
        let points: Vec<Point> =
            spread(&self.axes(), count).iter().map(|fraction| self.frame.at_fraction(fraction)).collect();
        self.within(self.frame.to_points(&points))
    }

    /// The share of `place` that the wall leaves.
    pub fn fill(&self, place: Place) -> f64 {
        if self.inside.as_constant().is_some() { 1.0 } else { self.survey(place, 4096).len() as f64 / 4096.0 }
    }

    pub(super) fn jumps_along(&self, place: Place) -> bool {
        let Some(drive) = self.boundaries().find(|(own, _)| *own == place).and_then(|(_, boundary)| boundary.drive())
        else {
            return false;
        };
        let points = self.survey(place, 256);
        let noticeable = 1e-6 * peak(&drive.values(&points));
        self.free_axes(place).into_iter().filter(|axis| *axis != TIME).any(|axis| {
            let starts: Vec<Point> = points
                .iter()
                .map(|point| std::array::from_fn(|other| if other == axis { 0.0 } else { point[other] }))
                .collect();
            let fixed = drive.gates(&[axis]).into_iter().filter(|gate| !gate.depends_on(TIME));
            let rims: Vec<Point> = fixed
                .flat_map(|gate| gate.crossings(&starts, axis, self.extent[axis], Scan::Thorough))
                .map(|(_, point)| point)
                .collect();
            peak(&(drive.one_sided(axis, LEAN) - drive.one_sided(axis, -LEAN)).values(&rims)) > noticeable
        })
    }

    pub(super) fn find_source_jumps(&self) -> Vec<f64> {
        let jumps_of = |term: &Formula| {
            let gates = term.gates(&[TIME]).into_iter().filter(|gate| !gate.depends_on_any(&SPACE));
            let mut times = gates.map(|gate| gate.select(1.0, 0.0)).sum::<Formula>().switches(TIME, self.extent[TIME]);
            if !times.is_empty() {
                let relief = term.relief(self.sides(Place::Interior));
                let step = term.one_sided(TIME, LEAN) - term.one_sided(TIME, -LEAN);
                times.retain(|&t| peak(&step.substitute(TIME, t).values(&relief.points)) > 1e-6 * relief.peak);
            }
            times
        };
        let signals =
            self.sources.volume.separated().map(|pairs| pairs.into_iter().map(|(_, signal)| signal).collect());
        let terms: Vec<Formula> = signals.unwrap_or_else(|| vec![self.sources.volume.clone()]);
        let mut times: Vec<f64> = terms.par_iter().flat_map_iter(jumps_of).collect();
        times.sort_by(f64::total_cmp);
        times.dedup_by(|a, b| *a - *b < 1e-10 * self.extent[TIME]);
        times
    }

    pub(super) fn find_edges(&self) -> Vec<(Place, f64)> {
        let area = |place: Place| match self.surface(place) {
            Some(surface) => surface.area,
            None => {
                self.fill(place)
                    * self
                        .free_axes(place)
                        .iter()
                        .filter(|axis| **axis != TIME)
                        .map(|&axis| self.extent[axis])
                        .product::<f64>()
            }
        };
        let places = self.boundaries().map(|(place, _)| place).chain((0..self.interfaces.len()).map(Place::Interface));
        places.map(|place| (place, area(place))).collect()
    }
}
