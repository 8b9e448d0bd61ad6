//! Fewer equations than unknowns: all the solutions of E·x = s.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::lu::partial_pivoting::factor as lu;
use faer::linalg::triangular_solve::{solve_lower_triangular_in_place, solve_unit_upper_triangular_in_place};
use faer::{Mat, Par, c64};

/// P·Eᵀ = L·U. The pivots pick the unknowns that the equations fix, and the rest are free.
pub struct Underdetermined {
    factors: Mat<c64>,
    /// The row of the factors that each unknown has.
    places: Vec<usize>,
}

impl Underdetermined {
    /// `transposed` has a column for each equation.
    pub fn new(mut transposed: Mat<c64>) -> Self {
        let (unknowns, equations) = transposed.shape();
        let mut order = vec![0; unknowns];
        let mut places = vec![0; unknowns];
        let needed = lu::lu_in_place_scratch::<usize, c64>(unknowns, equations, Par::Seq, Default::default());
        let mut scratch = MemBuffer::new(needed);
        let stack = MemStack::new(&mut scratch);
        lu::lu_in_place(transposed.as_mut(), &mut order, &mut places, Par::Seq, stack, Default::default());
        Self { factors: transposed, places }
    }

    /// A basis of the solutions of E·x = 0, as columns: each has one free unknown at 1.
    pub fn null_space(&self) -> Mat<c64> {
        let equations = self.factors.ncols();
        let fixed = -self.factors.get(equations.., ..).transpose();
        self.complete(fixed, |free, column| f64::from(free == column).into())
    }

    /// For each column s, the solution whose free unknowns are 0.
    pub fn solve(&self, mut right_sides: Mat<c64>) -> Mat<c64> {
        let square = self.factors.subrows(0, self.factors.ncols());
        solve_lower_triangular_in_place(square.transpose(), right_sides.as_mut(), Par::Seq);
        self.complete(right_sides, |_, _| c64::ZERO)
    }

    /// Solves L₁ᵀ·y = `fixed`, adds the `free` unknowns, and undoes P.
    fn complete(&self, mut fixed: Mat<c64>, free: impl Fn(usize, usize) -> c64) -> Mat<c64> {
        let equations = self.factors.ncols();
        solve_unit_upper_triangular_in_place(self.factors.subrows(0, equations).transpose(), fixed.as_mut(), Par::Seq);
        Mat::from_fn(self.places.len(), fixed.ncols(), |unknown, column| match self.places[unknown] {
            place if place < equations => fixed[(place, column)],
            place => free(place - equations, column),
        })
    }
}
