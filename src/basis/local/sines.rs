//! The fixed first layer of a local network along one axis.

use crate::plan::local::{MOST_SINES, Sines};
use crate::sampling::gauss_rule;

/// The values of the sums, and their first and second derivatives.
pub type Jets = [[f64; MOST_SINES]; 3];

impl Sines {
    /// Fills in the `values` at x.
    pub fn values(&self, x: f64, values: &mut [f64; MOST_SINES]) {
        let y = (self.angle * x).sin() / self.angle.sin();
        values[0] = 1.0;
        values[1] = y;
        for m in 2..self.count {
            values[m] = 2.0 * y * values[m - 1] - values[m - 2];
        }
    }

    /// Fills in the `jets` at x.
    pub fn jets(&self, x: f64, [values, slopes, bends]: &mut Jets) {
        self.values(x, values);
        let y = values[1];
        let slope = self.angle * (self.angle * x).cos() / self.angle.sin();
        let bend = -self.angle.powi(2) * y;
        slopes[..2].copy_from_slice(&[0.0, slope]);
        bends[..2].copy_from_slice(&[0.0, bend]);
        for m in 2..self.count {
            slopes[m] = 2.0 * (slope * values[m - 1] + y * slopes[m - 1]) - slopes[m - 2];
            bends[m] = 2.0 * (bend * values[m - 1] + 2.0 * slope * slopes[m - 1] + y * bends[m - 1]) - bends[m - 2];
        }
    }

    /// `count` nodes on [−1, 1] with their weights: Gauss's, in the variable of the polynomials.
    pub fn nodes(self, count: usize) -> impl Iterator<Item = (f64, f64)> {
        let top = self.angle.sin();
        gauss_rule(count).iter().map(move |&(y, weight)| {
            let turn = (top * y).asin();
            (turn / self.angle, weight * top / (self.angle * turn.cos()))
        })
    }
}
