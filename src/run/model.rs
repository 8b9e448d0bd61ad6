//! A trained field over the whole time span.

use rayon::prelude::*;

use crate::collocation::Piece;
use crate::formula::{Point, TIME};
use crate::problem::{Condition, Frame};

pub struct Model {
    pub frame: Frame,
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
        self.frame.to_field(self.residuals(&Condition::field(), &self.frame.to_points(points)))
    }
}
