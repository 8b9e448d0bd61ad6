//! A trained field over the whole time span.

use rayon::prelude::*;

use crate::collocation::Piece;
use crate::formula::{Formula, Point, TIME};
use crate::problem::{Condition, Frame, Measurements};
use crate::simd::difference;

pub struct Model {
    pub frame: Frame,
    /// Positive in the domain.
    pub inside: Formula,
    /// In order of time.
    pub pieces: Vec<Piece>,
}

impl Model {
    /// For each window, the numbers of the dimensionless points that it holds.
    pub fn members(&self, points: &[Point]) -> Vec<Vec<usize>> {
        let mut members = vec![Vec::new(); self.pieces.len()];
        for (index, point) in points.iter().enumerate() {
            members[self.pieces[1..].partition_point(|piece| piece.span[0] <= point[TIME])].push(index);
        }
        members
    }

    /// The residuals of `condition` at dimensionless points, each from the window that holds it.
    pub fn residuals(&self, condition: &Condition, points: &[Point]) -> Vec<f64> {
        let members = self.members(points);
        let of_piece = |(piece, members): (&Piece, &Vec<usize>)| {
            piece.residuals(condition, &members.iter().map(|&index| points[index]).collect::<Vec<_>>())
        };
        let found: Vec<f64> = self.pieces.par_iter().zip(&members).flat_map_iter(of_piece).collect();
        let mut residuals = vec![0.0; points.len()];
        members.iter().flatten().zip(found).for_each(|(&index, residual)| residuals[index] = residual);
        residuals
    }

    /// The field in the user's units, at points in the user's units.
    pub fn predict(&self, points: &[Point]) -> Vec<f64> {
        let points = self.frame.to_points(points);
        self.frame.to_field(&self.residuals(&Condition::field(), &points), &self.inside, &points)
    }

    /// Each measurement less the field there, in the user's units.
    pub fn misfits(&self, measurements: &Measurements) -> Vec<f64> {
        difference(&measurements.values, &self.predict(&measurements.points))
    }

    /// The largest |u| over time at each position, in the user's units.
    pub fn peak(&self, positions: &[Point]) -> Vec<f64> {
        let (samples, times) = (self.frame.samples(), self.frame.even_times(self.frame.samples()));
        let histories = |positions: &[Point]| {
            let points: Vec<Point> =
                positions.iter().flat_map(|&[x, y, z, _]| times.iter().map(move |&t| [x, y, z, t])).collect();
            self.predict(&points).chunks(samples).map(crest).collect::<Vec<_>>()
        };
        positions.chunks((1 << 20) / samples + 1).flat_map(histories).collect()
    }
}

/// The top of the parabola through the highest sample and its neighbours.
fn crest(history: &[f64]) -> f64 {
    let top = (0..history.len()).max_by(|&a, &b| history[a].abs().total_cmp(&history[b].abs())).unwrap_or(0);
    match history.get(top.wrapping_sub(1)..top + 2) {
        Some(&[before, at, after]) if before + after != 2.0 * at => {
            (at - (after - before).powi(2) / (8.0 * (before - 2.0 * at + after))).abs()
        }
        _ => history[top].abs(),
    }
}
