//! A trained field over the whole time span.

use rayon::prelude::*;

use crate::collocation::Piece;
use crate::formula::{Formula, Point, TIME};
use crate::problem::{Condition, Frame};

pub struct Model {
    pub frame: Frame,
    /// Positive in the domain.
    pub inside: Formula,
    /// In order of time.
    pub pieces: Vec<Piece>,
}

impl Model {
    /// The residuals of `condition` at dimensionless points, each from the window that holds it.
    pub fn residuals(&self, condition: &Condition, points: &[Point]) -> Vec<f64> {
        let mut members = vec![Vec::new(); self.pieces.len()];
        for (index, point) in points.iter().enumerate() {
            members[self.pieces[1..].partition_point(|piece| piece.span[0] <= point[TIME])].push(index);
        }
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

    /// The largest |u| over time at each position, in the user's units.
    pub fn peak(&self, positions: &[Point]) -> Vec<f64> {
        let samples = self.frame.samples();
        let histories = |positions: &[Point]| {
            let times = (0..samples)
                .map(|sample| self.frame.at_fraction(&[0.0, 0.0, 0.0, sample as f64 / (samples - 1) as f64])[TIME]);
            let points: Vec<Point> =
                positions.iter().flat_map(|&[x, y, z, _]| times.clone().map(move |t| [x, y, z, t])).collect();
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
