//! The trained field in one window of time.

use faer::Mat;
use rayon::prelude::*;

use super::Ansatz;
use crate::config::schema::Precision;
use crate::formula::{Interval, LEAN, Point};
use crate::linalg::dense::multiply;
use crate::network::{Columns, Compute, Network};
use crate::problem::{Condition, Side};

/// With this many points and fronts, the points are taken in strips along x, each with the fronts of its own layers.
const MANY_POINTS: usize = 4096;
const MANY_FRONTS: usize = 100;
const STRIPS: usize = 24;

#[derive(Clone)]
pub struct Piece {
    pub span: [f64; 2],
    pub ansatz: Ansatz,
    pub network: Network,
}

impl Piece {
    /// Of the field at one point, in evaluations of one unit of the network.
    pub fn cost(&self) -> usize {
        self.ansatz.parts.len() * self.network.layout.layers.iter().map(|layer| layer.outputs).sum::<usize>()
    }

    /// The residuals of `condition`, unweighted.
    pub fn residuals(&self, condition: &Condition, points: &[Point]) -> Vec<f64> {
        self.residuals_on(&Compute::cpu(Precision::F64), condition, points)
    }

    pub fn residuals_on(&self, compute: &Compute, condition: &Condition, points: &[Point]) -> Vec<f64> {
        if points.is_empty() {
            return Vec::new();
        }
        let is_local = condition.operators.iter().all(|(_, side)| matches!(side, Side::Here));
        if !is_local || points.len() < MANY_POINTS || self.ansatz.lift.gates(&[0]).len() < MANY_FRONTS {
            return self.residuals_with(compute, &self.ansatz, condition, points);
        }
        let mut order: Vec<usize> = (0..points.len()).collect();
        order.par_sort_by(|a, b| points[*a][0].total_cmp(&points[*b][0]));
        let of_strip = |members: &[usize]| {
            let points: Vec<Point> = members.iter().map(|&index| points[index]).collect();
            let strip = Interval(points[0][0] - LEAN, points[points.len() - 1][0] + LEAN);
            let ansatz = Ansatz { lift: self.ansatz.lift.within(0, strip), ..self.ansatz.clone() };
            self.residuals_with(compute, &ansatz, condition, &points)
        };
        let found: Vec<f64> = order.par_chunks(points.len().div_ceil(STRIPS)).flat_map_iter(of_strip).collect();
        let mut residuals = vec![0.0; points.len()];
        order.iter().zip(found).for_each(|(&index, residual)| residuals[index] = residual);
        residuals
    }

    fn residuals_with(&self, compute: &Compute, ansatz: &Ansatz, condition: &Condition, points: &[Point]) -> Vec<f64> {
        let maker = ansatz.row_maker(condition);
        points
            .chunks(maker.batch())
            .flat_map(|points| compute.residuals(&self.network, &[maker.rows(points)]))
            .collect()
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
