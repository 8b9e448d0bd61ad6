//! The residuals are linear in the output layer, so one QR factorisation gives its best weights.

use std::ops::Range;
use std::sync::OnceLock;

use faer::{Mat, MatRef};
use serde::{Deserialize, Serialize};

use super::{Optimizer, State, Stop};
use crate::linalg::dense::RidgeQr;
use crate::network::{Columns, Network, Rows};

pub struct LeastSquares<'a> {
    network: Network,
    rows: Vec<Rows>,
    regularization: f64,
    factored: &'a mut Option<Factored>,
    /// The least loss on these rows, once it is reached.
    solved: Option<f64>,
}

/// A factorisation, and what it is made from. The medium does not change with time,
/// so windows with the same features and points differ only in their targets.
#[derive(Serialize, Deserialize)]
pub struct Factored {
    inner_parameters: Vec<f64>,
    regularization: f64,
    rows: Vec<Rows>,
    #[serde(skip)]
    qr: OnceLock<RidgeQr>,
}

impl Factored {
    /// The factorisation for `rows`: the one in `kept` if it fits, or a new one that takes its place.
    pub fn of<'a>(kept: &'a mut Option<Self>, network: &Network, rows: &[Rows], regularization: f64) -> &'a RidgeQr {
        let Range { start, end } = network.layout.output().range();
        let inner_parameters = [&network.parameters[..start], &network.parameters[end..]].concat();
        kept.take_if(|old| {
            let same_rows =
                old.rows.len() == rows.len() && old.rows.iter().zip(rows).all(|(old, new)| old.has_same_operator(new));
            !same_rows || old.inner_parameters != inner_parameters || old.regularization != regularization
        });
        let new = || Self { inner_parameters, regularization, rows: rows.to_vec(), qr: OnceLock::new() };
        let Self { rows, qr, .. } = kept.get_or_insert_with(new);
        qr.get_or_init(|| RidgeQr::new(stacked(network, rows), regularization))
    }
}

/// The rows' derivatives by the output layer, above a square of zeros.
fn stacked(network: &Network, rows: &[Rows]) -> Mat<f64> {
    let (count, columns) = (rows.iter().map(Rows::len).sum(), network.layout.output().range().len());
    let mut matrix = Mat::zeros(count + columns, columns);
    network.jacobian(rows, Columns::OutputLayer, matrix.subrows_mut(0, count));
    matrix
}

impl<'a> LeastSquares<'a> {
    pub fn new(network: Network, rows: Vec<Rows>, regularization: f64, factored: &'a mut Option<Factored>) -> Self {
        Self { network, rows, regularization, factored, solved: None }
    }
}

impl Optimizer for LeastSquares<'_> {
    fn set_rows(&mut self, rows: Vec<Rows>) {
        (self.rows, self.solved) = (rows, None);
    }

    fn step(&mut self) -> Result<(), Stop> {
        if self.solved.is_some() {
            return Err(Stop::Solved);
        }
        let targets = |rows: &[Rows]| rows.iter().flat_map(Rows::targets).collect::<Vec<f64>>();
        let column = |values: &[f64]| MatRef::from_column_major_slice(values, values.len(), 1).to_owned();
        let (recurring, own) = self.rows.split_at(self.rows.partition_point(|rows| rows.recurs));
        let mut qr = Factored::of(self.factored, &self.network, recurring, self.regularization);
        let (mut reduced, mut loss) = qr.reduce(column(&targets(recurring)).as_ref());
        let updated = (!own.is_empty()).then(|| qr.with_rows(stacked(&self.network, own)));
        if let Some(updated) = &updated {
            qr = updated;
            let further = qr.reduce(column(&[&targets(own), reduced.col_as_slice(0)].concat()).as_ref());
            (reduced, loss) = (further.0, loss + further.1);
        }
        let output = self.network.layout.output().range();
        self.network.parameters[output].copy_from_slice(qr.back_substitute(reduced).col_as_slice(0));
        self.solved = Some(loss);
        Ok(())
    }

    fn loss(&self) -> f64 {
        self.solved.unwrap_or_else(|| self.network.residuals(&self.rows).iter().map(|r| r * r).sum())
    }

    fn network(&self) -> Network {
        self.network.clone()
    }

    fn state(&self) -> State {
        State::of(&(self.solved, &*self.factored))
    }

    fn restore(&mut self, state: &State) {
        (self.solved, *self.factored) = state.read();
    }
}
