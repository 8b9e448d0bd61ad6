//! One Gauss-Newton step for the constants and the maps together.
//!
//! A map's coefficients are S·z, with z white and S a Gaussian blur. The blur's width and the variance of z are those
//! that maximise the marginal likelihood of the linearised model, so there is no weight to tune.

use faer::{Col, ColRef, Mat, MatRef};

use super::noise::Noise;
use crate::linalg::dense::{Cholesky, gram, multiply, product};
use crate::problem::UnknownMap;
use crate::simd::{difference, dot};

/// Widths of the blur, in nodes.
const WIDTHS: [f64; 6] = [0.4, 1.0, 1.5, 2.2, 3.3, 5.0];
/// The most that the network's error could move a constant counts as this many standard errors.
const WORST_CASE: f64 = 3.0;

#[derive(Clone, Copy)]
pub struct Linearised<'a> {
    /// The derivatives of the field at the measurements: by the constants, then by the maps' coefficients.
    pub jacobian: MatRef<'a, f64>,
    pub residuals: &'a [f64],
    pub estimate: &'a [f64],
    pub maps: &'a [UnknownMap],
    /// For each constant, whether it may move.
    pub free: &'a [bool],
    /// The relative error of the constants' columns.
    pub resolution: f64,
}

pub struct Step {
    pub change: Vec<f64>,
    /// From the variables of the solve to the estimate.
    mixing: Mat<f64>,
    factor: Cholesky,
    /// The weight of ‖z‖².
    penalty: f64,
    /// −2 log of the marginal likelihood, apart from a constant.
    deviance: f64,
}

/// The last of `steps` before the deviance first rises.
fn likeliest(steps: impl Iterator<Item = Step>) -> Option<Step> {
    let mut best: Option<Step> = None;
    for step in steps {
        if best.as_ref().is_some_and(|best| step.deviance > best.deviance) {
            break;
        }
        best = Some(step);
    }
    best
}

impl Linearised<'_> {
    /// `None` if the derivatives are not finite.
    pub fn step(&self) -> Option<Step> {
        let (constants, size) = (self.free.len(), self.estimate.len());
        // The solve is for the change in the constants, but for the whole of the maps.
        let maps = Col::from_fn(size, |i| if i < constants { 0.0 } else { self.estimate[i] });
        let target = ColRef::from_slice(self.residuals) + product(self.jacobian, maps.as_ref());
        let lower = gram(self.jacobian.transpose());
        let normal = Mat::from_fn(size, size, |i, j| lower[(i.max(j), i.min(j))]);
        let projected = product(self.jacobian.transpose(), target.as_ref());
        let of_width = |&width: &f64| {
            let mixing = self.mixing(width, &normal);
            let mut system = multiply(mixing.transpose(), multiply(normal.as_ref(), mixing.as_ref()).as_ref());
            let (right, diagonal) =
                (product(mixing.transpose(), projected.as_ref()), system.diagonal().column_vector().to_owned());
            let strongest = 100.0 * diagonal.get(constants..).norm_max().max(f64::MIN_POSITIVE);
            let of_penalty = |penalty: f64| {
                (0..size).for_each(|i| {
                    system[(i, i)] = diagonal[i] + if i < constants { self.resolution.powi(2) } else { penalty }
                });
                let factor = Cholesky::new(&system, 0.0)?;
                let solution = factor.solve(right.clone());
                let left = (target.squared_norm_l2() - solution.transpose() * &right).max(f64::MIN_POSITIVE);
                let deviance = self.residuals.len() as f64 * left.ln() + factor.log_determinant()
                    - (size - constants) as f64 * penalty.ln();
                let change = (product(mixing.as_ref(), solution.as_ref()) - &maps).iter().copied().collect();
                Some(Step { change, mixing: mixing.clone(), factor, penalty, deviance })
            };
            likeliest(
                (0..if self.maps.is_empty() { 1 } else { 18 })
                    .map(|power| strongest / 4f64.powi(power))
                    .map_while(of_penalty),
            )
        };
        likeliest(WIDTHS[..if self.maps.is_empty() { 1 } else { WIDTHS.len() }].iter().filter_map(of_width))
    }

    /// How the field at the `held` rows would differ from that after `step`, had they been left out of the fit.
    pub fn without(&self, held: &[bool], step: &Step) -> Option<Vec<f64>> {
        let (left_out, kept): (Vec<usize>, Vec<usize>) = (0..held.len()).partition(|&row| held[row]);
        left_out.first()?;
        let jacobian = Mat::from_fn(kept.len(), self.estimate.len(), |i, j| self.jacobian[(kept[i], j)]);
        let residuals: Vec<f64> = kept.iter().map(|&row| self.residuals[row]).collect();
        let other = Linearised { jacobian: jacobian.as_ref(), residuals: &residuals, ..*self }.step()?;
        let moved = product(self.jacobian, ColRef::from_slice(&difference(&other.change, &step.change)));
        Some(left_out.iter().map(|&row| moved[row]).collect())
    }

    /// Scales each constant's column to unit length, and blurs each map.
    fn mixing(&self, width: f64, normal: &Mat<f64>) -> Mat<f64> {
        let (mut mixing, mut first) = (Mat::zeros(normal.nrows(), normal.ncols()), self.free.len());
        for i in (0..first).filter(|&i| self.free[i] && normal[(i, i)] > 0.0) {
            mixing[(i, i)] = normal[(i, i)].sqrt().recip();
        }
        for UnknownMap { nodes, .. } in self.maps {
            let blur = |i: usize, j: usize| {
                let squared: usize = nodes[i].1.iter().zip(&nodes[j].1).map(|(a, b)| a.abs_diff(*b).pow(2)).sum();
                let exponent = squared as f64 / (width * width);
                if exponent < 30.0 { (-exponent).exp() } else { 0.0 }
            };
            mixing.submatrix_mut(first, first, nodes.len(), nodes.len()).copy_from(Mat::from_fn(
                nodes.len(),
                nodes.len(),
                blur,
            ));
            first += nodes.len();
        }
        mixing
    }

    /// The standard error of each constant, or `None` if it has no effect that the other unknowns could not have.
    /// It covers the `noise`, the maps' freedom, and the `network_error`, a root mean square like the residuals'.
    pub fn standard_errors(&self, step: &Step, noise: &Noise, network_error: f64) -> Vec<Option<f64>> {
        let (constants, count) = (self.free.len(), self.residuals.len() as f64);
        let variance = dot(self.residuals, self.residuals) / count;
        let of_constant = |index: usize| {
            let scale = step.mixing[(index, index)];
            let column = step.factor.solve(Col::from_fn(self.estimate.len(), |i| f64::from(i == index)));
            let influence = product(self.jacobian, product(step.mixing.as_ref(), column.as_ref()).as_ref());
            let from_noise = noise.variance(&influence.iter().copied().collect::<Vec<f64>>());
            // Unlike noise, that error need not average out. At worst it has the very shape of the influence.
            let from_network = influence.squared_norm_l2() * count * (network_error / WORST_CASE).powi(2);
            let from_maps = variance * step.penalty * column.get(constants..).squared_norm_l2();
            let is_independent = scale > 0.0 && column[index].sqrt() * 3.0 * self.resolution < 1.0;
            is_independent.then(|| scale * (from_noise + from_network + from_maps).sqrt())
        };
        (0..constants).map(of_constant).collect()
    }
}
