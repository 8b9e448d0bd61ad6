use faer::{Mat, c64};
use rand::RngExt;

use super::dense::RidgeQr;
use super::*;
use crate::sampling::{Stream, random};

fn random_matrix(rows: usize, columns: usize, seed: u64) -> Mat<c64> {
    let mut random = random(seed, Stream::Weights);
    Mat::from_fn(rows, columns, |_, _| c64::new(random.random_range(-1.0..1.0), random.random_range(-1.0..1.0)))
}

#[test]
fn a_complex_fit_leaves_a_residual_at_right_angles_to_its_columns() {
    let matrix = random_matrix(300, 110, 1);
    let targets = random_matrix(300, 3, 2);
    let mut stacked = Mat::zeros(410, 110);
    stacked.subrows_mut(0, 300).copy_from(&matrix);
    let qr = RidgeQr::new(stacked, 1e-12);
    let fitted = qr.back_substitute(qr.reduce(targets.as_ref()).0);
    assert!((matrix.adjoint() * (&matrix * fitted - targets)).norm_max() < 1e-11);
}

#[test]
fn an_underdetermined_system_gives_all_its_solutions() {
    let transposed = random_matrix(50, 36, 3);
    let right_sides = random_matrix(36, 2, 4);
    let system = Underdetermined::new(transposed.clone());
    assert_eq!(system.null_space().ncols(), 14);
    assert!((transposed.transpose() * system.null_space()).norm_max() < 1e-12);
    assert!((transposed.transpose() * system.solve(right_sides.clone()) - right_sides).norm_max() < 1e-12);
}

/// A ring of blocks of two kinds, each of which shares a run of unknowns with the next.
#[test]
fn dissection_solves_what_its_blocks_add_up_to() {
    const RUN: usize = 60;
    const BLOCKS: usize = 11;
    fn halved(leaves: std::ops::Range<usize>) -> Tree {
        let middle = leaves.start.midpoint(leaves.end);
        match leaves.len() {
            1 => Tree::Leaf(middle),
            _ => Tree::Merge([halved(leaves.start..middle), halved(middle..leaves.end)].into()),
        }
    }
    let matrices = [5, 6].map(|seed| random_matrix(2 * RUN, 2 * RUN, seed)).map(|root| root.adjoint() * &root);
    let run = |index: usize| index % BLOCKS * RUN..(index % BLOCKS + 1) * RUN;
    let leaf = |index: usize| Piece { matrix: usize::from(index == 3), unknowns: vec![run(index + 1), run(index)] };
    let leaves: Vec<Piece> = (0..BLOCKS).map(leaf).collect();

    let mut whole = Mat::<c64>::zeros(BLOCKS * RUN, BLOCKS * RUN);
    for Piece { matrix, unknowns } in &leaves {
        let unknowns: Vec<usize> = unknowns.iter().cloned().flatten().collect();
        for (row, column) in (0..2 * RUN).flat_map(|row| (0..2 * RUN).map(move |column| (row, column))) {
            whole[(unknowns[row], unknowns[column])] += matrices[*matrix][(row, column)];
        }
    }
    let load = random_matrix(BLOCKS * RUN, 1, 7);
    let mut solution = load.clone();
    let dissection = Dissection::new(&halved(0..BLOCKS), &leaves, 2);
    dissection.factor(matrices.into()).unwrap().solve(solution.col_as_slice_mut(0));
    assert!((whole * solution - load).norm_max() < 1e-10);
}
