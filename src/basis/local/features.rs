//! The features of a local network: products of one sine along each axis of its box.

use faer::{Mat, c64};
use serde::{Deserialize, Serialize};

use super::sines::Jets;
use crate::formula::{Interval, Point, SPACE};
use crate::plan::local::{MOST_SINES, Sines};

/// They are numbered with the first axis varying fastest.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Features {
    /// Of the box. An axis that the problem lacks has no width.
    pub sides: [Interval; 3],
    pub sines: [Sines; 3],
}

/// value·u + Σ first\[d\]·∂u/∂x_d + Σ second\[d\]·∂²u/∂x_d², at one point.
#[derive(Clone, Copy, Default)]
pub struct Derivatives {
    pub value: c64,
    pub first: [c64; 3],
    pub second: [c64; 3],
}

impl Features {
    pub fn count(&self) -> usize {
        self.sines.iter().map(|sines| sines.count).product()
    }

    /// How fast the coordinate on [−1, 1] changes along `axis`.
    fn rate(&self, axis: usize) -> f64 {
        if self.sides[axis].width() > 0.0 { 2.0 / self.sides[axis].width() } else { 0.0 }
    }

    fn coordinate(&self, point: &Point, axis: usize) -> f64 {
        (point[axis] - self.sides[axis].at(0.5)) * self.rate(axis)
    }

    /// The length over which the last sines turn by a radian at a point. It shrinks towards the faces, as for Tₘ.
    pub fn finest_length(&self, point: &Point) -> f64 {
        let along = |axis: usize| {
            (1.0 - self.coordinate(point, axis).powi(2)).sqrt() / (self.rate(axis) * self.sines[axis].count as f64)
        };
        SPACE.into_iter().map(along).fold(f64::INFINITY, f64::min)
    }

    /// Each feature at each point, with a column for each point.
    pub fn values(&self, points: &[Point]) -> Mat<f64> {
        let mut values = Mat::zeros(self.count(), points.len());
        let mut lines = [[0.0; MOST_SINES]; 3];
        for (index, point) in points.iter().enumerate() {
            SPACE.into_iter().for_each(|axis| self.sines[axis].values(self.coordinate(point, axis), &mut lines[axis]));
            for (line, (j, k)) in values.col_as_slice_mut(index).chunks_mut(self.sines[0].count).zip(self.lines()) {
                line.iter_mut().zip(&lines[0]).for_each(|(value, own)| *value = own * lines[1][j] * lines[2][k]);
            }
        }
        values
    }

    /// Likewise, with `operator` applied; it is given the number of the point.
    pub fn apply(&self, points: &[Point], operator: impl Fn(usize) -> Derivatives) -> Mat<c64> {
        let mut rows = Mat::zeros(self.count(), points.len());
        let mut jets: [Jets; 3] = [[[0.0; MOST_SINES]; 3]; 3];
        // What the derivatives along each axis make of its sines.
        let mut applied = [[c64::ZERO; MOST_SINES]; 3];
        for (index, point) in points.iter().enumerate() {
            let Derivatives { value, first, second } = operator(index);
            for axis in SPACE {
                self.sines[axis].jets(self.coordinate(point, axis), &mut jets[axis]);
                let first = first[axis] * self.rate(axis);
                let second = second[axis] * self.rate(axis).powi(2);
                for m in 0..self.sines[axis].count {
                    applied[axis][m] = first * jets[axis][1][m] + second * jets[axis][2][m];
                }
            }
            let [x, y, z] = jets.each_ref().map(|jets| &jets[0]);
            for (line, (j, k)) in rows.col_as_slice_mut(index).chunks_mut(self.sines[0].count).zip(self.lines()) {
                let plain = y[j] * z[k];
                let across = value * plain + applied[1][j] * z[k] + applied[2][k] * y[j];
                for ((entry, along), own) in line.iter_mut().zip(&applied[0]).zip(x) {
                    *entry = along * plain + across * own;
                }
            }
        }
        rows
    }

    /// The sines along the second and the third axis, for each line of features along the first.
    fn lines(&self) -> impl Iterator<Item = (usize, usize)> {
        (0..self.sines[2].count).flat_map(|k| (0..self.sines[1].count).map(move |j| (j, k)))
    }

    /// Which sine along each axis a feature has.
    pub fn orders(&self, feature: usize) -> [usize; 3] {
        let [first, second, _] = self.sines.map(|sines| sines.count);
        [feature % first, feature / first % second, feature / (first * second)]
    }
}
