//! Dense factorisations on faer's kernels. The work is cut into blocks of a fixed size, each done by one thread,
//! so the bits of the result do not depend on the number of threads, as they would with faer's own threading.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::factor as llt;
use faer::linalg::householder;
use faer::linalg::matmul::matmul;
use faer::linalg::triangular_solve::{solve_lower_triangular_in_place, solve_upper_triangular_in_place};
use faer::reborrow::{Reborrow, ReborrowMut};
use faer::traits::{ComplexField, Conjugate};
use faer::{Accum, Col, ColRef, Conj, Mat, MatMut, MatRef, Par};
use rayon::prelude::*;

const BLOCK: usize = 96;

/// f64 or c64.
pub trait Scalar: ComplexField<Real = f64> + Copy + From<f64> {}

impl<T: ComplexField<Real = f64> + Copy + From<f64>> Scalar for T {}

/// Runs `work` on each block of columns, given the index of its first column.
fn for_column_blocks<T: Scalar>(matrix: MatMut<T>, work: impl Fn(usize, MatMut<T>) + Sync) {
    // A narrow matrix still makes two blocks.
    let width = matrix.ncols().div_ceil(2).clamp(16, BLOCK);
    matrix.par_col_chunks_mut(width).enumerate().with_max_len(1).for_each(|(index, block)| work(index * width, block));
}

/// lower += scale · a·aᴴ, on and below the diagonal blocks.
pub fn add_gram<T: Scalar>(lower: MatMut<T>, scale: f64, a: MatRef<T>) {
    for_column_blocks(lower, |first, block| {
        let (below, width) = (a.get(first.., ..), block.ncols());
        matmul(
            block.get_mut(first.., ..),
            Accum::Add,
            below,
            below.subrows(0, width).adjoint(),
            scale.into(),
            Par::Seq,
        );
    });
}

/// The lower triangle of a·aᵀ.
pub fn gram(a: MatRef<f64>) -> Mat<f64> {
    let mut gram = Mat::zeros(a.nrows(), a.nrows());
    add_gram(gram.as_mut(), 1.0, a);
    gram
}

pub fn product(a: MatRef<f64>, v: ColRef<f64>) -> Col<f64> {
    let mut result = Col::zeros(a.nrows());
    matmul(result.as_mat_mut(), Accum::Replace, a, v.as_mat(), 1.0, Par::Seq);
    result
}

pub fn multiply<T: Scalar>(a: MatRef<impl Conjugate<Canonical = T>>, b: MatRef<T>) -> Mat<T> {
    let mut result = Mat::zeros(a.nrows(), b.ncols());
    for_column_blocks(result.as_mut(), |first, block| {
        let columns = b.subcols(first, block.ncols());
        matmul(block, Accum::Replace, a, columns, 1.0.into(), Par::Seq);
    });
    result
}

/// Cholesky's method on the first columns of a Hermitian matrix, which become those of its factor. It reads nothing above
/// the diagonal. `None` if a pivot is not positive.
pub fn factor_columns<T: Scalar>(mut matrix: MatMut<T>) -> Option<()> {
    let pivots = matrix.ncols();
    let mut scratch = MemBuffer::new(llt::cholesky_in_place_scratch::<T>(BLOCK, Par::Seq, Default::default()));
    for first in (0..pivots).step_by(BLOCK) {
        let width = BLOCK.min(pivots - first);
        let (mut diagonal, _, mut panel, rest) = matrix.rb_mut().get_mut(first.., first..).split_at_mut(width, width);
        let stack = MemStack::new(&mut scratch);
        llt::cholesky_in_place(diagonal.rb_mut(), Default::default(), Par::Seq, stack, Default::default()).ok()?;
        for_column_blocks(panel.rb_mut().transpose_mut(), |_, block| {
            solve_lower_triangular_in_place(diagonal.rb().conjugate(), block, Par::Seq)
        });
        add_gram(rest, -1.0, panel.rb());
    }
    Some(())
}

pub struct Cholesky(Mat<f64>);

impl Cholesky {
    /// Factors `lower + shift·I`, if that is positive definite.
    pub fn new(lower: &Mat<f64>, shift: f64) -> Option<Self> {
        let (mut factor, size) = (lower.clone(), lower.nrows());
        (0..size).for_each(|i| factor[(i, i)] += shift);
        factor_columns(factor.as_mut()).map(|()| Self(factor))
    }

    pub fn log_determinant(&self) -> f64 {
        2.0 * self.0.diagonal().column_vector().iter().map(|pivot| pivot.ln()).sum::<f64>()
    }

    pub fn solve(&self, mut b: Col<f64>) -> Col<f64> {
        solve_lower_triangular_in_place(self.0.as_ref(), b.as_mat_mut(), Par::Seq);
        solve_upper_triangular_in_place(self.0.transpose(), b.as_mat_mut(), Par::Seq);
        b
    }
}

/// Householder QR of A stacked on λI, which minimises ‖Ax − b‖² + λ²‖x‖² however ill-conditioned A is.
pub struct RidgeQr<T = f64> {
    factors: Mat<T>,
    /// For each block of columns, the triangular factor of its reflectors.
    blocks: Vec<Mat<T>>,
}

impl<T: Scalar> RidgeQr<T> {
    /// `matrix` is A above a square of zeros; λ is `regularization` times the longest column.
    pub fn new(mut matrix: Mat<T>, regularization: f64) -> Self {
        let (columns, rows) = (matrix.ncols(), matrix.nrows() - matrix.ncols());
        let longest =
            matrix.par_col_iter().map(|column| column.squared_norm_l2()).reduce(|| f64::MIN_POSITIVE, f64::max).sqrt();
        (0..columns).for_each(|i| matrix[(rows + i, i)] = (regularization * longest).into());
        Self::factor(matrix)
    }

    /// The factorisation with further rows B, given above a square of zeros. It is that of B stacked on R,
    /// so its right side is that of B above the reduced one of A.
    pub fn with_rows(&self, mut matrix: Mat<T>) -> Self {
        let (columns, rows) = (matrix.ncols(), matrix.nrows() - matrix.ncols());
        matrix.subrows_mut(rows, columns).copy_from_triangular_upper(self.factors.subrows(0, columns));
        Self::factor(matrix)
    }

    /// `matrix` ends in an upper triangular square.
    fn factor(mut matrix: Mat<T>) -> Self {
        let (columns, rows) = (matrix.ncols(), matrix.nrows() - matrix.ncols());
        // Below its own rows of that square, a panel is still zero.
        let height = |first: usize| rows + BLOCK.min(columns - first);
        let mut blocks = vec![factor_panel(matrix.get_mut(..height(0), ..BLOCK.min(columns)))];
        for next in (BLOCK..columns).step_by(BLOCK) {
            let (done, rest) = matrix.get_mut(next - BLOCK.., next - BLOCK..).split_at_col_mut(BLOCK);
            let (panel, block) = (done.rb().subrows(0, rows + BLOCK), blocks[blocks.len() - 1].as_ref());
            let update = |columns: MatMut<T>| reflect(panel, block, columns.subrows_mut(0, rows + BLOCK));
            // One thread factors the next panel while the others bring the rest up to date.
            let (mut ahead, rest) = rest.split_at_col_mut(BLOCK.min(columns - next));
            let look_ahead = || {
                update(ahead.rb_mut());
                factor_panel(ahead.subrows_mut(BLOCK, height(next)))
            };
            blocks.push(rayon::join(look_ahead, || for_column_blocks(rest, |_, columns| update(columns))).0);
        }
        Self { factors: matrix, blocks }
    }

    /// For each column b, the z for which Rx = z solves the problem; and the sum of the minima.
    pub fn reduce(&self, b: MatRef<T>) -> (Mat<T>, f64) {
        let (columns, rows) = (self.factors.ncols(), self.factors.nrows() - self.factors.ncols());
        let mut x = Mat::zeros(rows + columns, b.ncols());
        x.subrows_mut(0, b.nrows()).copy_from(b);
        for_column_blocks(x.as_mut(), |_, mut x| {
            for (first, block) in (0..columns).step_by(BLOCK).zip(&self.blocks) {
                let active = first..rows + first + block.ncols();
                let panel = self.factors.get(active.clone(), first..first + block.ncols());
                reflect(panel, block.as_ref(), x.rb_mut().get_mut(active, ..));
            }
        });
        (x.subrows(0, columns).to_owned(), x.get(columns.., ..).squared_norm_l2())
    }

    /// R, with other numbers below its diagonal.
    pub fn triangle(&self) -> MatRef<'_, T> {
        self.factors.subrows(0, self.factors.ncols())
    }

    /// R⁻¹z
    pub fn back_substitute(&self, mut z: Mat<T>) -> Mat<T> {
        let triangle = self.triangle();
        for_column_blocks(z.as_mut(), |_, z| solve_upper_triangular_in_place(triangle, z, Par::Seq));
        z
    }
}

/// Leaves R and the reflectors V in `panel`, and returns the T of Q = I − V·T⁻¹·Vᴴ.
/// faer's own QR skips columns that look dependent, which here are the ones that λ is for.
fn factor_panel<T: Scalar>(mut panel: MatMut<T>) -> Mat<T> {
    let (width, half) = (panel.ncols(), panel.ncols() / 2);
    if width == 1 {
        let (head, tail) = panel.col_mut(0).split_at_row_mut(1);
        return Mat::full(1, 1, householder::make_householder_in_place(head.get_mut(0), tail).tau.into());
    }
    let (mut left, mut right) = panel.rb_mut().split_at_col_mut(half);
    let mut block = Mat::zeros(width, width);
    block.get_mut(..half, ..half).copy_from(factor_panel(left.rb_mut()));
    reflect(left.rb(), block.get(..half, ..half), right.rb_mut());
    block.get_mut(half.., half..).copy_from(factor_panel(right.rb_mut().get_mut(half.., ..)));
    // The corner is V₁ᴴV₂, where the top of V₂ has ones on its diagonal and R above.
    let top =
        Mat::from_fn(
            width - half,
            width - half,
            |i, j| if i > j { right[(half + i, j)] } else { f64::from(i == j).into() },
        );
    for (rows, second) in [(half..width, top.as_ref()), (width..left.nrows(), right.rb().get(width.., ..))] {
        matmul(
            block.get_mut(..half, half..),
            Accum::Add,
            left.rb().get(rows, ..).adjoint(),
            second,
            1.0.into(),
            Par::Seq,
        );
    }
    block
}

/// target ← Qᴴ·target, for the Q of one panel.
fn reflect<T: Scalar>(panel: MatRef<T>, block: MatRef<T>, target: MatMut<T>) {
    let needed = householder::apply_block_householder_transpose_on_the_left_in_place_scratch::<T>(
        panel.nrows(),
        block.nrows(),
        target.ncols(),
    );
    let mut scratch = MemBuffer::new(needed);
    householder::apply_block_householder_transpose_on_the_left_in_place_with_conj(
        panel,
        block,
        Conj::Yes,
        target,
        Par::Seq,
        MemStack::new(&mut scratch),
    );
}
