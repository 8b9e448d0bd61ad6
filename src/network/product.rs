//! The small matrix products of a tile.
//!
//! Its matrices are in cache already, so this keeps a block of the result in registers and reads the factors where
//! they lie. faer's general kernels pack them first, which costs a fifth more at these sizes.

use faer::linalg::matmul::matmul;
use faer::{Accum, MatMut, MatRef, Par};
use pulp::{Simd, WithSimd};

use crate::simd::{Lanes, Real};

/// `for $i in 0..$count`, for a count up to 8, written out. An array stays in registers only if every index is a constant.
macro_rules! unrolled {
    ($i:ident < $count:ident, $body:expr) => {
        unrolled!($i < $count, $body, 0 1 2 3 4 5 6 7)
    };
    ($i:ident < $count:ident, $body:expr, $($index:literal)*) => {{
        $(if const { $index < $count } {
            let $i = const { $index % $count };
            $body;
        })*
    }};
}

/// What the product is added to.
#[derive(Clone, Copy)]
pub enum Start<'a, F> {
    Zero,
    Result,
    /// This row, scaled like the product, for the first so many rows; zero for the others.
    Bias(&'a [F], usize),
}

/// result = start + scale · left · right, where `result` and `right` are stored by rows, each `width` long.
pub struct Product<'a, F> {
    pub result: &'a mut [F],
    pub start: Start<'a, F>,
    pub scale: F,
    pub left: MatRef<'a, F>,
    pub right: &'a [F],
    pub width: usize,
}

/// A matrix stored by rows.
pub fn by_rows<F>(values: &[F], width: usize) -> MatRef<'_, F> {
    MatRef::from_row_major_slice(values, values.len() / width, width)
}

impl<F: Real> Product<'_, F> {
    pub fn compute(self) {
        assert!(
            self.result.len() == self.left.nrows() * self.width && self.right.len() == self.left.ncols() * self.width
        );
        crate::simd::dispatch(self);
    }

    /// For rows narrower than a vector, as the output layer's are.
    fn narrow(self) {
        let (rows, adds) = (self.left.nrows(), matches!(self.start, Start::Result));
        let result = MatMut::from_row_major_slice_mut(self.result, rows, self.width);
        matmul(
            result,
            if adds { Accum::Add } else { Accum::Replace },
            self.left,
            by_rows(self.right, self.width),
            self.scale,
            Par::Seq,
        );
        if let Start::Bias(bias, rows) = self.start {
            self.result
                .iter_mut()
                .zip(bias.iter().cycle())
                .take(rows * self.width)
                .for_each(|(sum, bias)| *sum += *bias * self.scale);
        }
    }

    /// All rows of `VECTORS` vectors of columns, from vector `first` on.
    #[inline(always)]
    fn panel<S: Simd, const ROWS: usize, const VECTORS: usize>(&mut self, simd: S, first: usize) {
        // A last vector that would overhang moves back over its neighbour, and both write the same numbers there.
        let mut columns = [0; VECTORS];
        for (index, column) in columns.iter_mut().enumerate() {
            *column = ((first + index) * Lanes::<F, S>::COUNT).min(self.width - Lanes::<F, S>::COUNT);
        }
        let (mut row, rows) = (0, self.left.nrows());
        while row + ROWS <= rows {
            row += self.block::<S, ROWS, VECTORS>(simd, row, columns);
        }
        while row + 2 <= rows {
            row += self.block::<S, 2, VECTORS>(simd, row, columns);
        }
        if row < rows {
            self.block::<S, 1, VECTORS>(simd, row, columns);
        }
    }

    #[inline(always)]
    fn block<S: Simd, const ROWS: usize, const VECTORS: usize>(
        &mut self,
        simd: S,
        row: usize,
        columns: [usize; VECTORS],
    ) -> usize {
        let (zero, scale, width) = (Lanes::splat(simd, F::of(0.0)), Lanes::splat(simd, self.scale), self.width);
        let (left, mut sums, mut right) = (self.left.subrows(row, ROWS), [[zero; VECTORS]; ROWS], [zero; VECTORS]);
        for k in 0..left.ncols() {
            unrolled!(j < VECTORS, {
                // SAFETY: `compute` checked that `right` has a row k, and `panel` keeps each vector within a row.
                right[j] = unsafe { Lanes::read(simd, self.right.as_ptr().add(k * width + columns[j])) };
            });
            unrolled!(i < ROWS, {
                // SAFETY: `left` has ROWS rows, and k counts its columns.
                let factor = Lanes::splat(simd, unsafe { *left.ptr_inbounds_at(i, k) });
                unrolled!(j < VECTORS, sums[i][j] = factor.fused(right[j], sums[i][j]));
            });
        }
        unrolled!(i < ROWS, {
            let (result, mut sums) = (&mut self.result[(row + i) * width..][..width], sums[i]);
            match self.start {
                Start::Result => {
                    unrolled!(j < VECTORS, sums[j] = sums[j].fused(scale, Lanes::load(simd, result, columns[j])))
                }
                Start::Bias(bias, rows) if row + i < rows => {
                    unrolled!(j < VECTORS, sums[j] = (sums[j] + Lanes::load(simd, bias, columns[j])) * scale)
                }
                Start::Zero | Start::Bias(..) => unrolled!(j < VECTORS, sums[j] = sums[j] * scale),
            }
            unrolled!(j < VECTORS, sums[j].store(result, columns[j]));
        });
        ROWS
    }
}

impl<F: Real> WithSimd for Product<'_, F> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        if self.width < Lanes::<F, S>::COUNT {
            return self.narrow();
        }
        // Panels are cut from the far end, so that the one with the overhang has a neighbour in it.
        let mut remaining = self.width.div_ceil(Lanes::<F, S>::COUNT);
        while remaining > 0 {
            let vectors = remaining.min(if S::REGISTER_COUNT >= 32 { 4 } else { 2 });
            remaining -= vectors;
            match vectors {
                4 => self.panel::<S, 6, 4>(simd, remaining),
                3 => self.panel::<S, 8, 3>(simd, remaining),
                2 if S::REGISTER_COUNT >= 32 => self.panel::<S, 8, 2>(simd, remaining),
                2 => self.panel::<S, 6, 2>(simd, remaining),
                _ => self.panel::<S, 8, 1>(simd, remaining),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn products_of_every_small_shape_match_their_definition() {
        let numbers = |count: usize, step: usize| (0..count).map(|i| (i * step % 13) as f32 - 6.0).collect::<Vec<_>>();
        for (rows, width) in [1, 2, 7, 19].into_iter().flat_map(|rows| (1..100).map(move |width| (rows, width))) {
            let (left, right, bias, before) =
                (numbers(rows * 5, 3), numbers(5 * width, 5), numbers(width, 7), numbers(rows * width, 2));
            let left = by_rows(&left, rows).transpose();
            for (start, vectorized) in [Start::Zero, Start::Result, Start::Bias(&bias, 2)]
                .into_iter()
                .flat_map(|start| [(start, true), (start, false)])
            {
                let mut result = before.clone();
                let product = Product { result: &mut result, start, scale: 2.0, left, right: &right, width };
                if vectorized {
                    product.compute()
                } else {
                    product.with_simd(pulp::Scalar)
                }
                for (index, (i, j)) in (0..rows * width).map(|index| (index / width, index % width)).enumerate() {
                    let base = match start {
                        Start::Result => before[index],
                        Start::Bias(..) if i < 2 => 2.0 * bias[j],
                        _ => 0.0,
                    };
                    assert_eq!(
                        result[index],
                        base + 2.0 * (0..5).map(|k| left[(i, k)] * right[k * width + j]).sum::<f32>()
                    );
                }
            }
        }
    }
}
