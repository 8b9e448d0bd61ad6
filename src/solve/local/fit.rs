//! Eliminates the networks of each box, which leaves equations on its traces alone.
//!
//! A network is a particular solution plus a sum of solutions without a source, with coefficients x. The box's rows are
//! A·x − M·t − b, for traces t with modes M. With A = QR, the best x is R⁻¹(F·t + g), where F = QᴴM and g = Qᴴb.
//! What is then left is least where  Σ (MᴴM − FᴴF)·t = Σ (Fᴴg − Mᴴb),  summed over the boxes.

use faer::linalg::triangular_solve::solve_upper_triangular_in_place;
use faer::{Mat, MatRef, Par, c64};
use rayon::prelude::*;

use crate::assemble::local::{Block, Element, Mesh};
use crate::formula::Point;
use crate::linalg::Underdetermined;
use crate::linalg::dense::{RidgeQr, multiply};

/// The net flux that a box's residuals add counts this many times. However small the box, that flux acts as a point source
/// and reaches everywhere. A larger factor would need a larger `shift`.
const CONSERVATION: f64 = 30.0;
/// Each unknown of a box adds about one rounding to its matrix, and its factorisation adds these.
const LEAST_ROUNDINGS: usize = 30;

/// The solutions of the equation in every part, at one frequency.
pub struct Spaces {
    /// For each set of equal parts, the weights of the solutions without a source, as columns.
    bases: Vec<Mat<c64>>,
    /// For each part of each element, the number of its set, and the weights of a particular solution if it has a source.
    parts: Vec<Vec<(usize, Option<Vec<c64>>)>>,
}

/// That of a set of equal elements. Its members have a column each.
pub struct Fit {
    /// R
    triangle: Mat<c64>,
    /// F
    response: Mat<c64>,
    /// g
    offsets: Mat<c64>,
    /// The right side of every row of each member that has any.
    targets: Vec<Option<Vec<c64>>>,
    /// Fᴴg − Mᴴb
    pub loads: Mat<c64>,
}

/// The networks of one element.
#[derive(Default)]
pub struct Fitted {
    /// For each part.
    pub weights: Vec<Vec<c64>>,
    /// The sum of the squares of every row's residual.
    pub misfit: f64,
    /// See `Element::integrated_residual`.
    pub integrated_residual: f64,
    /// See `Element::singular_corner`.
    pub singular_corner: Option<Point>,
}

impl Spaces {
    pub fn new(mesh: &Mesh, frequency: usize) -> Self {
        let nodes = |&(element, part): &(usize, usize)| &mesh.elements[element].parts[part].nodes;
        let solve = |members: &Vec<(usize, usize)>| {
            let (element, part) = members[0];
            let system = Underdetermined::new(mesh.elements[element].collocation(part, mesh.frequencies.at(frequency)));
            let driven: Vec<(usize, usize)> =
                members.iter().copied().filter(|member| nodes(member).has_source()).collect();
            let source = |point: usize, member: usize| nodes(&driven[member]).source(frequency, point);
            let particular = system.solve(Mat::from_fn(nodes(&members[0]).points.len(), driven.len(), source));
            (system.null_space(), driven, particular)
        };
        let solved: Vec<_> = mesh.equal_parts.par_iter().with_max_len(1).map(solve).collect();
        let parts = mesh.elements.iter().map(|element| vec![(0, None); element.parts.len()]).collect();
        let mut spaces = Self { bases: Vec::new(), parts };
        for (members, (basis, driven, particular)) in mesh.equal_parts.iter().zip(solved) {
            members.iter().for_each(|&(element, part)| spaces.parts[element][part].0 = spaces.bases.len());
            for (column, (element, part)) in driven.into_iter().enumerate() {
                spaces.parts[element][part].1 = Some(particular.col_as_slice(column).to_vec());
            }
            spaces.bases.push(basis);
        }
        spaces
    }

    fn basis(&self, element: usize, part: usize) -> MatRef<'_, c64> {
        self.bases[self.parts[element][part].0].as_ref()
    }

    /// The weights of one part's particular solutions, with a column for each of `members`.
    fn particular(&self, members: &[usize], part: usize) -> Mat<c64> {
        let mut weights = Mat::zeros(self.basis(members[0], part).nrows(), members.len());
        for (column, &member) in members.iter().enumerate() {
            if let Some(own) = &self.parts[member][part].1 {
                weights.col_as_slice_mut(column).copy_from_slice(own);
            }
        }
        weights
    }
}

/// The first `rows` rows for networks with these `weights`: one matrix for each part, with a column for each case.
fn apply(blocks: &[Block], rows: usize, weights: &[Mat<c64>]) -> Mat<c64> {
    let mut sums = Mat::zeros(rows, weights.first().map_or(0, Mat::ncols));
    for Block { first_row, part, transposed } in blocks {
        let mut own = sums.subrows_mut(*first_row, transposed.ncols());
        own += multiply(transposed.transpose(), weights[*part].as_ref());
    }
    sums
}

/// M, with the rows that are fitted.
fn modes(element: &Element) -> Mat<c64> {
    let mut modes = Mat::zeros(element.fitted_rows(), element.traces().map(|(_, trace)| trace.unknowns.len()).sum());
    let mut column = 0;
    for (row, trace) in element.traces() {
        let (height, width) = trace.modes.shape();
        modes
            .submatrix_mut(row, column, height, width)
            .copy_from(Mat::from_fn(height, width, |i, j| c64::from(trace.modes[(i, j)])));
        column += width;
    }
    modes
}

/// The share of MᴴM's diagonal that is added to a box's matrix, which is otherwise definite only to rounding. Any more would
/// damp what barely shows on the faces, such as a bubble's breathing.
pub fn shift(element: &Element) -> f64 {
    f64::EPSILON * element.unknowns().count().max(LEAST_ROUNDINGS) as f64
}

/// Stretches `rows` along the direction `leak`.
fn conserve(rows: &mut Mat<c64>, leak: &[f64]) {
    let gain = CONSERVATION - 1.0;
    for index in 0..rows.ncols() {
        let column = rows.col_as_slice_mut(index);
        let along: c64 = column.iter().zip(leak).map(|(entry, share)| entry * share).sum();
        column.iter_mut().zip(leak).for_each(|(entry, share)| *entry += gain * share * along);
    }
}

/// MᴴM once `conserve` has stretched the orthonormal `modes`.
fn conserved_gram(modes: &Mat<c64>, leak: &[f64]) -> Mat<c64> {
    let overlap = |mode: usize| modes.col_as_slice(mode).iter().zip(leak).map(|(entry, share)| entry.re * share).sum();
    let along: Vec<f64> = (0..modes.ncols()).map(overlap).collect();
    Mat::from_fn(along.len(), along.len(), |i, j| {
        (f64::from(i == j) + (CONSERVATION.powi(2) - 1.0) * along[i] * along[j]).into()
    })
}

impl Fit {
    /// With the members' matrix MᴴM − FᴴF. `ridge` keeps the weights of a sliver from growing without bound.
    pub fn new(mesh: &Mesh, spaces: &Spaces, members: &[usize], frequency: usize, ridge: f64) -> (Self, Mat<c64>) {
        let element = &mesh.elements[members[0]];
        let (rows, freedom) = (element.fitted_rows(), element.freedom());
        let columns = freedom * element.parts.len();
        if columns == 0 {
            let (none, targets) = (Mat::zeros(0, members.len()), vec![None; members.len()]);
            return (
                Self { triangle: Mat::new(), response: Mat::new(), offsets: none.clone(), targets, loads: none },
                Mat::new(),
            );
        }
        let blocks = element.blocks(mesh.frequencies.at(frequency), rows);
        let mut stacked = Mat::zeros(rows + columns, columns);
        for Block { first_row, part, transposed } in &blocks {
            let own = multiply(transposed.transpose(), spaces.basis(members[0], *part));
            stacked.submatrix_mut(*first_row, part * freedom, own.nrows(), freedom).copy_from(own);
        }
        let leak = element.leak();
        let mut modes = modes(element);
        let mut matrix = conserved_gram(&modes, &leak);
        conserve(&mut stacked, &leak);
        conserve(&mut modes, &leak);
        // An uncut box has no sliver. If it is thin, its slopes make some columns so long that a ridge would swamp the rest.
        let qr = RidgeQr::new(stacked, if element.is_cut { ridge } else { f64::EPSILON });
        let response = qr.reduce(modes.as_ref()).0;
        let raised = 1.0 + shift(element);
        (0..matrix.nrows()).for_each(|index| matrix[(index, index)] *= raised);
        matrix -= multiply(response.adjoint(), response.as_ref());
        matrix *= faer::Scale(c64::from(element.weight));

        let targets_of = |&member: &usize| {
            let own = &mesh.elements[member];
            own.is_loaded().then(|| own.targets(frequency, &mesh.free_fields))
        };
        let targets: Vec<Option<Vec<c64>>> = members.par_iter().map(targets_of).collect();
        let loaded: Vec<usize> = (0..members.len()).filter(|&column| targets[column].is_some()).collect();
        let mut offsets = Mat::zeros(columns, members.len());
        let mut loads = Mat::zeros(matrix.nrows(), members.len());
        if !loaded.is_empty() {
            let own: Vec<usize> = loaded.iter().map(|&column| members[column]).collect();
            let particular: Vec<Mat<c64>> =
                (0..element.parts.len()).map(|part| spaces.particular(&own, part)).collect();
            let given: Vec<&Vec<c64>> = targets.iter().flatten().collect();
            let mut left =
                Mat::from_fn(rows, own.len(), |row, column| given[column][row]) - apply(&blocks, rows, &particular);
            conserve(&mut left, &leak);
            let reduced = qr.reduce(left.as_ref()).0;
            let own_loads = multiply(response.adjoint(), reduced.as_ref()) - multiply(modes.adjoint(), left.as_ref());
            for (index, &column) in loaded.iter().enumerate() {
                offsets.col_mut(column).copy_from(reduced.col(index));
                loads.col_mut(column).copy_from(own_loads.col(index) * faer::Scale(c64::from(element.weight)));
            }
        }
        (Self { triangle: qr.triangle().to_owned(), response, offsets, targets, loads }, matrix)
    }

    /// Each member's networks, once the `traces` are known.
    pub fn finish(
        &self,
        mesh: &Mesh,
        spaces: &Spaces,
        members: &[usize],
        frequency: usize,
        traces: &[c64],
    ) -> Vec<Fitted> {
        let element = &mesh.elements[members[0]];
        let mut own_traces = Mat::zeros(self.response.ncols(), members.len());
        for (column, &member) in members.iter().enumerate() {
            let unknowns = mesh.elements[member].unknowns();
            own_traces
                .col_as_slice_mut(column)
                .iter_mut()
                .zip(unknowns)
                .for_each(|(own, unknown)| *own = traces[unknown]);
        }
        let mut coefficients = multiply(self.response.as_ref(), own_traces.as_ref()) + &self.offsets;
        solve_upper_triangular_in_place(self.triangle.as_ref(), coefficients.as_mut(), Par::Seq);
        let weights_of = |part: usize| {
            let own = coefficients.subrows(part * element.freedom(), element.freedom());
            multiply(spaces.basis(members[0], part), own) + spaces.particular(members, part)
        };
        let weights: Vec<Mat<c64>> = (0..element.parts.len()).map(weights_of).collect();
        if weights.is_empty() {
            return members.iter().map(|_| Fitted::default()).collect();
        }

        let mut residuals =
            apply(&element.blocks(mesh.frequencies.at(frequency), element.rows()), element.rows(), &weights);
        let mut fitted_rows = residuals.subrows_mut(0, element.fitted_rows());
        fitted_rows -= multiply(modes(element).as_ref(), own_traces.as_ref());
        let fitted = |(column, &member): (usize, &usize)| {
            let own = residuals.col_as_slice_mut(column);
            own.iter_mut()
                .zip(self.targets[column].iter().flatten())
                .for_each(|(residual, target)| *residual -= target);
            Fitted {
                weights: weights.iter().map(|weights| weights.col_as_slice(column).to_vec()).collect(),
                misfit: own.iter().map(c64::norm_sqr).sum(),
                integrated_residual: mesh.elements[member].integrated_residual(own),
                singular_corner: mesh.elements[member].singular_corner(own),
            }
        };
        members.iter().enumerate().map(fitted).collect()
    }
}
