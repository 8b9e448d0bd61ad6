//! The trained field in one window of time.

use faer::Mat;

use super::Ansatz;
use crate::formula::Point;
use crate::network::{Columns, Network};
use crate::optimize::dense::multiply;
use crate::problem::Condition;

#[derive(Clone)]
pub struct Piece {
    pub span: [f64; 2],
    pub ansatz: Ansatz,
    pub network: Network,
}

impl Piece {
    /// The residuals of `condition`, unweighted.
    pub fn residuals(&self, condition: &Condition, points: &[Point]) -> Vec<f64> {
        if points.is_empty() {
            return Vec::new();
        }
        let maker = self.ansatz.row_maker(condition);
        points.chunks(maker.batch()).flat_map(|points| self.network.residuals(&[maker.rows(points)])).collect()
    }

    /// How those residuals respond to each column of `changes` in the output layer, a row for each point.
    pub fn responses(&self, condition: &Condition, points: &[Point], changes: &Mat<f64>) -> Mat<f64> {
        // Stored row by row, as it is worked out.
        let mut transposed = Mat::zeros(self.network.layout.output().range().len(), points.len());
        self.network.jacobian(
            &[self.ansatz.row_maker(condition).rows(points)],
            Columns::OutputLayer,
            transposed.transpose_mut(),
        );
        multiply(changes.transpose(), transposed.as_ref()).transpose().to_owned()
    }
}
