//! Cholesky's method by nested dissection, for a sum of dense Hermitian blocks (George, SIAM J. Numer. Anal. 10, 345).
//!
//! Each unknown belongs to two blocks. The blocks merge in pairs up a tree, and a merge eliminates the unknowns that its
//! two halves share. Merges of equal halves are equal, so each such *front* is factored and stored once.

use std::ops::Range;

use faer::linalg::triangular_solve::{solve_lower_triangular_in_place, solve_upper_triangular_in_place};
use faer::{Mat, MatMut, MatRef, Par, c64};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::dense::{add_gram, factor_columns, multiply};

/// Which blocks merge with which.
pub enum Tree {
    Leaf(usize),
    Merge(Box<[Tree; 2]>),
}

/// A block, or what is left of some merged ones.
#[derive(Clone)]
pub struct Piece {
    /// Which of the distinct matrices it has.
    pub matrix: usize,
    /// The runs of unknowns that its rows stand for, in order.
    pub unknowns: Vec<Range<usize>>,
}

/// Rows `from..from + length` of a half are rows `to..` of the front.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Run {
    from: usize,
    to: usize,
    length: usize,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Front {
    /// The matrix of each half, and where its rows go.
    halves: [(usize, Vec<Run>); 2],
    pivots: usize,
    size: usize,
    /// Merges from here down to the furthest block.
    height: usize,
}

/// The order of elimination. It depends on where the blocks lie, and not on their numbers.
pub struct Dissection {
    /// How many distinct blocks there are. Front i gives the matrix `blocks + i`.
    blocks: usize,
    /// Each comes after its halves.
    fronts: Vec<Front>,
    /// For each front, the unknowns of every merge that it stands for, one merge after another.
    members: Vec<Vec<usize>>,
}

pub struct Factors<'a> {
    dissection: &'a Dissection,
    /// The pivots' columns of each front.
    columns: Vec<Mat<c64>>,
}

impl Dissection {
    /// `leaves` use `blocks` distinct matrices.
    pub fn new(tree: &Tree, leaves: &[Piece], blocks: usize) -> Self {
        let mut dissection = Self { blocks, fronts: Vec::new(), members: Vec::new() };
        dissection.merge(tree, leaves, &mut FxHashMap::default());
        dissection
    }

    fn merge(&mut self, tree: &Tree, leaves: &[Piece], known: &mut FxHashMap<Front, usize>) -> Piece {
        let halves = match tree {
            Tree::Leaf(index) => return leaves[*index].clone(),
            Tree::Merge(halves) => halves.each_ref().map(|half| self.merge(half, leaves, known)),
        };
        let [first, second] = halves.each_ref().map(|half| half.unknowns.iter().collect::<FxHashSet<_>>());
        let is_shared = |run: &&Range<usize>| first.contains(run) && second.contains(run);
        let inner = halves[0].unknowns.iter().filter(is_shared);
        let outer = halves.iter().flat_map(|half| &half.unknowns).filter(|run| !is_shared(run));

        let mut rows = FxHashMap::default();
        let mut unknowns = Vec::new();
        for run in inner.clone().chain(outer.clone()) {
            rows.insert(run, unknowns.len());
            unknowns.extend(run.clone());
        }
        let height = |half: &Piece| half.matrix.checked_sub(self.blocks).map_or(0, |front| self.fronts[front].height);
        let pivots = inner.map(Range::len).sum();
        let front = Front {
            halves: halves.each_ref().map(|half| (half.matrix, runs(&half.unknowns, &rows, pivots))),
            pivots,
            size: unknowns.len(),
            height: 1 + height(&halves[0]).max(height(&halves[1])),
        };
        let index = *known.entry(front).or_insert_with_key(|front| {
            self.fronts.push(front.clone());
            self.members.push(Vec::new());
            self.fronts.len() - 1
        });
        self.members[index].extend(unknowns);
        Piece { matrix: self.blocks + index, unknowns: outer.cloned().collect() }
    }

    /// Real floating-point operations of `factor`.
    pub fn operations(&self) -> f64 {
        let cube = |size: usize| (size as f64).powi(3);
        self.fronts.iter().map(|front| 4.0 / 3.0 * (cube(front.size) - cube(front.size - front.pivots))).sum()
    }

    /// About the most that `factor` holds at once: the factors, and the fronts of one height with their halves.
    pub fn bytes(&self) -> f64 {
        let factors: usize = self.fronts.iter().map(|front| front.size * front.pivots).sum();
        let level = |height: usize| {
            self.at_height(height)
                .map(|index| (self.fronts[index].size - self.fronts[index].pivots).pow(2))
                .sum::<usize>()
        };
        let at_work = (1..=self.height()).map(|height| level(height) + level(height - 1)).max().unwrap_or(0);
        (size_of::<c64>() * (factors + at_work)) as f64
    }

    fn height(&self) -> usize {
        self.fronts.last().map_or(0, |root| root.height)
    }

    fn at_height(&self, height: usize) -> impl Iterator<Item = usize> {
        (0..self.fronts.len()).filter(move |&index| self.fronts[index].height == height)
    }

    /// `matrices` are the distinct blocks; only their lower triangles are read. `None` if their sum is not definite.
    pub fn factor(&self, mut matrices: Vec<Mat<c64>>) -> Option<Factors<'_>> {
        matrices.resize(self.blocks + self.fronts.len(), Mat::new());
        let mut last_use = vec![0; matrices.len()];
        for front in &self.fronts {
            front.halves.iter().for_each(|(matrix, _)| last_use[*matrix] = front.height.max(last_use[*matrix]));
        }
        let mut columns = vec![Mat::new(); self.fronts.len()];
        for height in 1..=self.height() {
            let level: Vec<usize> = self.at_height(height).collect();
            let factor = |&index: &usize| self.fronts[index].factor(&matrices);
            let factored: Vec<[Mat<c64>; 2]> = level.par_iter().with_max_len(1).map(factor).collect::<Option<_>>()?;
            for (index, [own, complement]) in level.into_iter().zip(factored) {
                columns[index] = own;
                matrices[self.blocks + index] = complement;
            }
            let spent = matrices.iter_mut().zip(&last_use).filter(|(_, last)| **last == height);
            spent.for_each(|(matrix, _)| *matrix = Mat::new());
        }
        Some(Factors { dissection: self, columns })
    }
}

/// Where the `unknowns` of a half go among the `rows` of a front, in as few runs as can be. None reaches past the `pivots`.
fn runs(unknowns: &[Range<usize>], rows: &FxHashMap<&Range<usize>, usize>, pivots: usize) -> Vec<Run> {
    let mut runs: Vec<Run> = Vec::new();
    let mut from = 0;
    for range in unknowns {
        match runs.last_mut() {
            Some(last) if last.to + last.length == rows[range] && rows[range] != pivots => last.length += range.len(),
            _ => runs.push(Run { from, to: rows[range], length: range.len() }),
        }
        from += range.len();
    }
    runs
}

impl Front {
    /// The pivots' columns of the factor, and the Schur complement.
    fn factor(&self, matrices: &[Mat<c64>]) -> Option<[Mat<c64>; 2]> {
        let outer = self.size - self.pivots;
        let mut columns = Mat::zeros(self.size, self.pivots);
        let mut complement = Mat::zeros(outer, outer);
        for (matrix, runs) in &self.halves {
            extend_add(columns.as_mut(), complement.as_mut(), matrices[*matrix].as_ref(), runs);
        }
        factor_columns(columns.as_mut())?;
        add_gram(complement.as_mut(), -1.0, columns.subrows(self.pivots, outer));
        Some([columns, complement])
    }
}

/// Adds the lower triangle of `half` to that of a front, which is held as its pivots' `columns` and the `rest`.
/// Above the diagonal, all of them may hold anything.
fn extend_add(mut columns: MatMut<c64>, mut rest: MatMut<c64>, half: MatRef<c64>, runs: &[Run]) {
    let pivots = columns.ncols();
    for (index, first) in runs.iter().enumerate() {
        for second in &runs[index..] {
            let block = half.submatrix(second.from, first.from, second.length, first.length);
            let [across, down] = if second.to >= first.to { [first, second] } else { [second, first] };
            let (front, skipped) = if across.to < pivots { (columns.as_mut(), 0) } else { (rest.as_mut(), pivots) };
            let mut target = front.submatrix_mut(down.to - skipped, across.to - skipped, down.length, across.length);
            if second.to >= first.to { target += block } else { target += block.adjoint() }
        }
    }
}

impl Factors<'_> {
    /// Solves for one right side, in place. All the merges of a front go through its factor together.
    pub fn solve(&self, values: &mut [c64]) {
        let fronts = self.columns.iter().zip(&self.dissection.members).filter(|(columns, _)| columns.ncols() > 0);
        for (columns, members) in fronts.clone() {
            let (triangle, below) = columns.split_at_row(columns.ncols());
            let unknowns = MatRef::from_column_major_slice(members, columns.nrows(), members.len() / columns.nrows());
            let (inner, outer) = unknowns.split_at_row(columns.ncols());
            let mut reduced = gather(values, inner);
            solve_lower_triangular_in_place(triangle, reduced.as_mut(), Par::Seq);
            scatter(values, outer, &multiply(below, reduced.as_ref()), |value, change| *value -= change);
            scatter(values, inner, &reduced, |value, new| *value = new);
        }
        for (columns, members) in fronts.rev() {
            let (triangle, below) = columns.split_at_row(columns.ncols());
            let unknowns = MatRef::from_column_major_slice(members, columns.nrows(), members.len() / columns.nrows());
            let (inner, outer) = unknowns.split_at_row(columns.ncols());
            let mut solved = gather(values, inner) - multiply(below.adjoint(), gather(values, outer).as_ref());
            solve_upper_triangular_in_place(triangle.adjoint(), solved.as_mut(), Par::Seq);
            scatter(values, inner, &solved, |value, new| *value = new);
        }
    }
}

fn gather(values: &[c64], unknowns: MatRef<usize>) -> Mat<c64> {
    Mat::from_fn(unknowns.nrows(), unknowns.ncols(), |row, column| values[unknowns[(row, column)]])
}

fn scatter(values: &mut [c64], unknowns: MatRef<usize>, entries: &Mat<c64>, apply: impl Fn(&mut c64, c64)) {
    for (unknowns, entries) in unknowns.col_iter().zip(entries.col_iter()) {
        unknowns.iter().zip(entries.iter()).for_each(|(&unknown, &entry)| apply(&mut values[unknown], entry));
    }
}
