//! The parts into which the interfaces cut the domain.

use std::collections::BTreeMap;

use super::{Place, Problem};
use crate::formula::{Formula, Point, Program};

const SURVEY: usize = 1 << 14;

#[derive(Clone)]
pub struct Zone {
    /// The box around it: the ends along each space axis.
    pub ends: Vec<[f64; 2]>,
    /// The share of that box which it fills.
    pub fill: f64,
    /// The most radians for each unit of length at unit frequency, as the network's inputs measure length.
    pub slowness: f64,
    /// Positive in the zone.
    level: Formula,
}

impl Zone {
    /// Points of the unit cube mapped into the zone's box and the time `span`, without those that miss the zone.
    pub fn positions(&self, span: [f64; 2], fractions: &[Point]) -> Vec<Point> {
        let ends = |axis: usize| {
            if axis == crate::formula::TIME { span } else { self.ends.get(axis).copied().unwrap_or_default() }
        };
        let points: Vec<Point> = fractions
            .iter()
            .map(|f| std::array::from_fn(|axis| ends(axis)[0] + f[axis] * (ends(axis)[1] - ends(axis)[0])))
            .collect();
        points
            .iter()
            .zip(self.level.values(&points))
            .filter(|(_, level)| *level > 0.0)
            .map(|(point, _)| *point)
            .collect()
    }
}

impl Problem {
    pub(super) fn find_zones(&self) -> Vec<Zone> {
        let extent = &self.extent[..self.dimensions];
        if self.interfaces.is_empty() {
            let ends = extent.iter().map(|length| [0.0, *length]).collect();
            return vec![Zone {
                ends,
                fill: self.fill(Place::Start),
                slowness: self.slowness(0),
                level: self.inside.clone(),
            }];
        }
        // Points just beside the interfaces give the boxes their true ends, and find zones too thin for the survey.
        let mut points = self.survey(Place::Start, SURVEY);
        if self.dimensions == 1 {
            points.extend([0.0, extent[0]].map(|x| [x, 0.0, 0.0, 0.0]));
        }
        for surface in &self.interfaces {
            let normals = Program::new(&surface.normal()).run(&surface.points);
            let beside = |(point, normal): (&Point, &[f64])| {
                [-1e-9, 1e-9]
                    .map(|lean| std::array::from_fn(|axis| point[axis] + lean * normal.get(axis).unwrap_or(&0.0)))
            };
            points.extend(surface.points.iter().zip(normals.chunks(3)).flat_map(beside));
        }
        let levels =
            Program::new(&self.interfaces.iter().map(|surface| surface.level.clone()).collect::<Vec<_>>()).run(&points);
        let mut members: BTreeMap<Vec<bool>, Vec<Point>> = BTreeMap::new();
        for (point, levels) in points.iter().zip(levels.chunks(self.interfaces.len())) {
            members.entry(levels.iter().map(|level| *level > 0.0).collect()).or_default().push(*point);
        }
        let zone = |(sides, points): (Vec<bool>, Vec<Point>)| {
            let narrow = |level: Formula, (surface, positive): (&super::Surface, bool)| {
                if positive { surface.level.select(level, 0.0) } else { surface.level.select(0.0, level) }
            };
            // An end that the survey nearly reaches is the face itself.
            let nearly = if self.dimensions == 1 { 0.0 } else { 1e-3 };
            let snap = |end: f64, length: f64| {
                [0.0, length].into_iter().find(|face| (end - face).abs() < nearly * length).unwrap_or(end)
            };
            let ends = |axis: usize| {
                [f64::min, f64::max]
                    .map(|pick| snap(points.iter().map(|point| point[axis]).reduce(pick).unwrap_or(0.0), extent[axis]))
            };
            let slowness = if self.is_stepwise(&self.medium.speed) {
                self.medium.speed.value(points[0]).recip()
            } else {
                self.slowness(0)
            };
            let level = self.interfaces.iter().zip(sides).fold(self.inside.clone(), narrow);
            let zone = Zone { ends: (0..self.dimensions).map(ends).collect(), fill: 1.0, slowness, level };
            Zone {
                fill: zone.positions([0.0; 2], &crate::formula::spread(&self.free_axes(Place::Start), 1024)).len()
                    as f64
                    / 1024.0,
                ..zone
            }
        };
        members.into_iter().map(zone).filter(|zone| zone.fill > 0.0).collect()
    }
}
