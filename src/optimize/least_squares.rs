//! The residuals are linear in the output layer, so one QR factorisation gives its best weights.

use faer::Mat;

use super::dense::RidgeQr;
use super::{Optimizer, Stop};
use crate::network::{Columns, Network, Rows};

pub struct LeastSquares<'a> {
    network: Network,
    rows: Vec<Rows>,
    regularization: f64,
    factored: &'a mut Option<Factored>,
    /// The least loss on these rows, once it is reached.
    solved: Option<f64>,
}

/// A factorisation, and what it was made from. The medium does not change with time,
/// so windows with the same features and points differ only in their targets.
pub struct Factored {
    inner_parameters: Vec<f64>,
    rows: Vec<Rows>,
    qr: RidgeQr,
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
        let (network, rows, output) = (&self.network, &self.rows, self.network.layout.output().range());
        let targets: Vec<f64> = rows.iter().flat_map(Rows::targets).collect();
        let inner_parameters = [&network.parameters[..output.start], &network.parameters[output.end..]].concat();
        self.factored.take_if(|old| {
            let same_rows =
                old.rows.len() == rows.len() && old.rows.iter().zip(rows).all(|(old, new)| old.has_same_operator(new));
            !same_rows || old.inner_parameters != inner_parameters
        });
        let factored = self.factored.get_or_insert_with(|| {
            let mut matrix = Mat::zeros(targets.len() + output.len(), output.len());
            network.jacobian(rows, Columns::OutputLayer, matrix.subrows_mut(0, targets.len()));
            Factored { inner_parameters, rows: rows.clone(), qr: RidgeQr::new(matrix, self.regularization) }
        });
        let (weights, loss) = factored.qr.solve(&targets);
        self.network.parameters[output].copy_from_slice(&weights);
        self.solved = Some(loss);
        Ok(())
    }

    fn loss(&self) -> f64 {
        self.solved.unwrap_or_else(|| self.network.residuals(&self.rows).iter().map(|r| r * r).sum())
    }

    fn network(&self) -> Network {
        self.network.clone()
    }
}
