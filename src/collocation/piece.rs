//! The trained field in one window of time.

use super::Ansatz;
use crate::formula::Point;
use crate::network::Network;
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
        let maker = self.ansatz.row_maker(condition);
        points.chunks(maker.batch()).flat_map(|points| self.network.residuals(&[maker.rows(points)])).collect()
    }
}
