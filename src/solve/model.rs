//! A trained field over the whole time span.

use rayon::prelude::*;

use crate::basis::Piece;
use crate::basis::local::Sum;
use crate::config::schema::Precision;
use crate::formula::{Formula, Point, TIME};
use crate::network::Compute;
use crate::problem::{Condition, Frame, Measurements, Problem};
use crate::simd::difference;

/// Four samples to a pulse can miss its top by 4%, so any crest above this share of the highest may be the peak.
const NEARLY: f64 = 0.9;
const MOST_CRESTS: usize = 8;
/// Of the step between samples. They leave a smooth crest 1e-8 short.
const HALVINGS: i32 = 10;

#[derive(Clone)]
pub struct Model {
    pub frame: Frame,
    /// Positive in the domain.
    pub inside: Formula,
    pub field: Field,
    /// Where the networks of its windows are evaluated.
    pub compute: Compute,
}

#[derive(Clone)]
pub enum Field {
    /// In order of time.
    Windows(Vec<Piece>),
    Local(Sum),
}

impl Model {
    pub fn of(problem: &Problem, field: Field) -> Self {
        Self {
            frame: problem.frame.clone(),
            inside: problem.inside.clone(),
            field,
            compute: Compute::cpu(Precision::F64),
        }
    }

    /// Its windows of time; local networks have none.
    pub fn pieces(&self) -> &[Piece] {
        if let Field::Windows(pieces) = &self.field { pieces } else { &[] }
    }

    /// How many numbers were fitted.
    pub fn parameters(&self) -> usize {
        match &self.field {
            Field::Windows(pieces) => pieces.iter().map(|piece| piece.network.layout.trainable().len()).sum(),
            Field::Local(sum) => sum.parameters(),
        }
    }

    /// What one value costs, in evaluations of a unit of a network.
    pub fn cost_of_value(&self) -> usize {
        match &self.field {
            Field::Windows(pieces) => pieces[0].cost(),
            Field::Local(sum) => sum.gains.len(),
        }
    }

    /// The dimensionless field at dimensionless points.
    pub fn values(&self, points: &[Point]) -> Vec<f64> {
        match &self.field {
            Field::Windows(_) => self.residuals(&Condition::field(), points),
            Field::Local(sum) => sum.values(points),
        }
    }

    /// For each window, the numbers of the dimensionless points that it holds.
    pub fn members(&self, points: &[Point]) -> Vec<Vec<usize>> {
        let mut members = vec![Vec::new(); self.pieces().len()];
        for (index, point) in points.iter().enumerate() {
            members[self.pieces()[1..].partition_point(|piece| piece.span[0] <= point[TIME])].push(index);
        }
        members
    }

    /// The residuals of `condition` at dimensionless points, each from the window that holds it.
    pub fn residuals(&self, condition: &Condition, points: &[Point]) -> Vec<f64> {
        let members = self.members(points);
        let of_piece = |(piece, members): (&Piece, &Vec<usize>)| {
            piece.residuals_on(
                &self.compute,
                condition,
                &members.iter().map(|&index| points[index]).collect::<Vec<_>>(),
            )
        };
        let found: Vec<f64> = self.pieces().par_iter().zip(&members).flat_map_iter(of_piece).collect();
        let mut residuals = vec![0.0; points.len()];
        members.iter().flatten().zip(found).for_each(|(&index, residual)| residuals[index] = residual);
        residuals
    }

    /// The field in the user's units, at points in the user's units.
    pub fn predict(&self, points: &[Point]) -> Vec<f64> {
        let points = self.frame.to_points(points);
        self.frame.to_field(&self.values(&points), &self.inside, &points)
    }

    /// Each measurement less the field there, in the user's units.
    pub fn misfits(&self, measurements: &Measurements) -> Vec<f64> {
        difference(&measurements.values, &self.predict(&measurements.points))
    }

    /// The largest |u| over time at each position, in the user's units.
    pub fn peak(&self, positions: &[Point]) -> Vec<f64> {
        let times = self.frame.even_times(self.frame.samples());
        positions.chunks((1 << 20) / times.len() + 1).flat_map(|positions| self.peak_near(positions, &times)).collect()
    }

    /// Samples at even `times`, then closes in on the highest crests. It only ever reports a value of the field,
    /// where a curve through the samples would overshoot a jump.
    fn peak_near(&self, positions: &[Point], times: &[f64]) -> Vec<f64> {
        let at = |position: &Point, t: f64| [position[0], position[1], position[2], t];
        let sizes = |points: &[Point]| self.predict(points).into_iter().map(f64::abs).collect::<Vec<f64>>();
        let points: Vec<Point> = positions.iter().flat_map(|position| times.iter().map(|&t| at(position, t))).collect();
        let mut crests: Vec<(usize, f64, f64)> = Vec::new();
        for (index, trace) in sizes(&points).chunks(times.len()).enumerate() {
            crests.extend(highest_crests(trace).into_iter().map(|sample| (index, times[sample], trace[sample])));
        }
        let span = self.frame.axis(TIME);
        for halving in 1..=HALVINGS {
            let step = (times[1] - times[0]) / 2f64.powi(halving);
            let beside = |&(index, t, _): &(usize, f64, f64)| {
                [t - step, t + step].map(|t| at(&positions[index], t.clamp(span.low, span.high)))
            };
            let points: Vec<Point> = crests.iter().flat_map(beside).collect();
            for (number, (point, size)) in points.iter().zip(sizes(&points)).enumerate() {
                let crest = &mut crests[number / 2];
                if size > crest.2 {
                    *crest = (crest.0, point[TIME], size);
                }
            }
        }
        let of_position = |crests: &[(usize, f64, f64)]| crests.iter().map(|crest| crest.2).reduce(f64::max);
        crests.chunk_by(|a, b| a.0 == b.0).filter_map(of_position).collect()
    }
}

/// The samples that are no lower than their neighbours and nearly as high as any; at least one.
fn highest_crests(trace: &[f64]) -> Vec<usize> {
    let is_crest = |&sample: &usize| {
        let mut neighbours = [sample.wrapping_sub(1), sample + 1].into_iter().filter_map(|other| trace.get(other));
        !neighbours.any(|neighbour| *neighbour > trace[sample])
    };
    let mut crests: Vec<usize> = (0..trace.len()).filter(is_crest).collect();
    crests.sort_by(|a, b| trace[*b].total_cmp(&trace[*a]));
    let rivals =
        crests.iter().take(MOST_CRESTS).take_while(|&&sample| trace[sample] > NEARLY * trace[crests[0]]).count();
    crests.truncate(rivals.max(1));
    crests
}
