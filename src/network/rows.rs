//! Residuals in the one form that the network understands:
//!
//! ```text
//! residual = Σ_point Σ_channel coefficient · jet(network)(inputs at the point) − target
//! ```

use serde::{Deserialize, Serialize};

use crate::simd::Real;

#[derive(Clone, Copy, PartialEq, Debug, Serialize, Deserialize)]
pub struct Shape {
    /// Points in each row.
    pub span: usize,
    pub inputs: usize,
    /// First-derivative channels. They follow the value.
    pub directions: usize,
    /// Whether the wave channel comes last.
    pub wave: bool,
}

impl Shape {
    pub fn channels(&self) -> usize {
        1 + self.directions + usize::from(self.wave)
    }

    /// Numbers for one channel of one point: the inputs, then the coefficient.
    pub fn entry(&self) -> usize {
        self.inputs + 1
    }

    /// Numbers for one row: an entry for each channel of each point, then the target.
    pub fn stride(&self) -> usize {
        self.span * self.channels() * self.entry() + 1
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Rows {
    pub shape: Shape,
    pub data: Vec<f64>,
    /// Whether every window of time has rows like these. Those that do not come last.
    pub recurs: bool,
}

impl Rows {
    pub fn len(&self) -> usize {
        self.data.len() / self.shape.stride()
    }

    pub fn is_empty(&self) -> bool {
        self.data.is_empty()
    }

    pub fn targets(&self) -> impl Iterator<Item = f64> {
        self.data.chunks(self.shape.stride()).map(|row| row[row.len() - 1])
    }

    pub fn targets_mut(&mut self) -> impl Iterator<Item = &mut f64> {
        self.data.chunks_mut(self.shape.stride()).filter_map(|row| row.last_mut())
    }

    /// Multiplies every residual by `factor`.
    pub fn scale(&mut self, factor: f64) {
        let shape = self.shape;
        for row in self.data.chunks_mut(shape.stride()) {
            row.chunks_mut(shape.entry()).filter_map(|entry| entry.last_mut()).for_each(|last| *last *= factor);
        }
    }

    /// Whether only the targets differ, apart from rounding.
    pub fn has_same_operator(&self, other: &Rows) -> bool {
        let stride = self.shape.stride();
        let close = |(a, b): (&f64, &f64)| (a - b).abs() <= 1e-12 * (1.0 + a.abs());
        let same = |(a, b): (&[f64], &[f64])| a.iter().zip(b).take(stride - 1).all(close);
        (self.shape, self.len()) == (other.shape, other.len())
            && self.data.chunks(stride).zip(other.data.chunks(stride)).all(same)
    }

    /// At most `count` rows, evenly picked, and scaled to stand for all.
    pub fn thinned(&self, count: usize) -> Rows {
        let picked = self.data.chunks(self.shape.stride()).step_by(self.len().div_ceil(count).max(1));
        let mut rows = Rows { data: picked.flatten().copied().collect(), ..*self };
        rows.scale((self.len() as f64 / rows.len() as f64).sqrt());
        rows
    }

    /// Runs of at most `count` rows.
    pub(super) fn slices(&self, count: usize) -> impl Iterator<Item = (Shape, &[f64])> {
        self.data.chunks(count * self.shape.stride()).map(|data| (self.shape, data))
    }
}

/// Some rows laid out for the kernels: channel by channel, then point by point.
#[derive(Debug)]
pub(super) struct Tile<F> {
    pub shape: Shape,
    pub inputs: Vec<F>,
    pub coefficients: Vec<F>,
    pub targets: Vec<F>,
}

impl<F: Real> Tile<F> {
    /// Rows of a smaller shape than `shape` are padded with channels and points that count for nothing.
    pub fn new(shape: Shape, slices: &[(Shape, &[f64])]) -> Self {
        let rows: Vec<_> =
            slices.iter().flat_map(|(own, data)| data.chunks(own.stride()).map(move |row| (own, row))).collect();
        let points = rows.len() * shape.span;
        let mut coefficients = vec![F::of(0.0); shape.channels() * points];
        let mut inputs = vec![F::of(0.0); coefficients.len() * shape.inputs];
        for (index, (own, row)) in rows.iter().enumerate() {
            for (position, entry) in row[..row.len() - 1].chunks(own.entry()).enumerate() {
                let (point, channel) = (index * shape.span + position / own.channels(), position % own.channels());
                let slot = if channel > own.directions { 1 + shape.directions } else { channel } * points + point;
                coefficients[slot] = F::of(entry[own.inputs]);
                (0..own.inputs).for_each(|input| inputs[slot * shape.inputs + input] = F::of(entry[input]));
            }
        }
        Self { shape, inputs, coefficients, targets: rows.iter().map(|(_, row)| F::of(row[row.len() - 1])).collect() }
    }

    pub fn points(&self) -> usize {
        self.targets.len() * self.shape.span
    }
}
