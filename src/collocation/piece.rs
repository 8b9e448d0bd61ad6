//! The trained field in one window of time.

use faer::Mat;

use super::Ansatz;
use crate::formula::Point;
use crate::network::{Columns, Network};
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

    /// The derivatives of those residuals by the output layer, a row for each point.
    pub fn jacobian(&self, condition: &Condition, points: &[Point]) -> Mat<f64> {
        let mut jacobian = Mat::zeros(points.len(), self.network.layout.output().range().len());
        self.network.jacobian(&[self.ansatz.row_maker(condition).rows(points)], Columns::OutputLayer, jacobian.as_mut());
        jacobian
    }
}
