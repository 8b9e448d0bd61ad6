//! One window of time as it passes from stage to stage, and the best weights that it has had.

use std::cell::RefCell;
use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::HistoryRow;
use super::draft::draft;
use super::optimize::Optimizer;
use crate::assemble::Loss;
use crate::basis::{Ansatz, Piece};
use crate::config::schema::Optimizer as Kind;
use crate::error::{Error, Result};
use crate::journal::Draft;
use crate::network::{Network, Rows};
use crate::plan::{Cost, Method};
use crate::problem::Problem;
use crate::simd::dot;

pub struct Window<'a> {
    pub problem: &'a Problem,
    pub method: &'a Method,
    /// Of each stage.
    pub costs: &'a [Cost],
    /// The windows before this one.
    pub earlier: &'a [Piece],
    /// Of all the windows.
    pub spans: &'a [[f64; 2]],
    pub ansatz: &'a Ansatz,
    pub leaves_drafts: bool,
    pub loss: Loss<'a>,
    pub network: Network,
    pub rows: Vec<Rows>,
    /// Among the weights whose loss is in the history. Only drafts use it, so it has no effect on training.
    pub best: RefCell<Option<Best>>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Best {
    loss: f64,
    parameters: Vec<f64>,
    /// Whether any step of this window went into them.
    is_trained: bool,
}

impl Best {
    pub fn of(row: &HistoryRow, network: Network) -> Self {
        Self { loss: row.loss(), parameters: network.parameters, is_trained: row.stage > 0 || row.step > 0 }
    }

    /// The one with the lower loss.
    pub fn or_better(self, other: Option<Self>) -> Self {
        other.filter(|other| other.loss < self.loss).unwrap_or(self)
    }
}

impl Window<'_> {
    pub fn require_finite(&self) -> Result<()> {
        let mut terms = self.loss.names().zip(&self.rows);
        terms.find(|(_, rows)| rows.data.iter().any(|number| !number.is_finite())).map_or(Ok(()), |(name, _)| {
            let remedy = "keep the formulas and their first two derivatives finite inside the domain";
            Err(Error::setting("domain", format!("the `{name}` term is NaN or infinite at some points; {remedy}")))
        })
    }

    /// The loss by term. On the CPU it comes from few enough rows to cost little beside the steps.
    fn terms(&self, optimizer: &dyn Optimizer, network: &Network, kind: Kind) -> BTreeMap<String, f64> {
        let lengths = |rows: &[Rows]| rows.iter().map(Rows::len).collect::<Vec<_>>();
        let sampled = || {
            let most = if kind == Kind::LeastSquares { 64 } else { 2048 };
            let rows: Vec<Rows> = self.rows.iter().map(|rows| rows.thinned(most)).collect();
            (network.residuals(&rows), lengths(&rows))
        };
        let (residuals, lengths) = optimizer.residuals().map_or_else(sampled, |all| (all, lengths(&self.rows)));
        let mut terms = BTreeMap::new();
        let mut rest = &residuals[..];
        for (name, length) in self.loss.names().zip(lengths) {
            let own = rest.split_off(..length).expect("each row has a residual");
            *terms.entry(name.to_owned()).or_default() += dot(own, own);
        }
        terms
    }

    /// `network` is the optimiser's.
    pub fn history_row(&self, optimizer: &dyn Optimizer, network: &Network, stage: usize, step: usize) -> HistoryRow {
        let kind = self.method.stages[stage].optimizer();
        HistoryRow {
            window: self.earlier.len(),
            stage,
            optimizer: kind,
            step,
            terms: self.terms(optimizer, network, kind),
        }
    }

    /// The earlier windows, and this one with its best weights, which may be the `latest`.
    pub fn draft(&self, latest: Option<Best>, history: &[HistoryRow]) -> Draft {
        let latest = latest.filter(|latest| latest.loss.is_finite());
        let earlier = self.best.borrow().clone();
        let best = latest.map_or(earlier.clone(), |latest| Some(latest.or_better(earlier)));
        // A later window starts from the weights of the one before, which say nothing of its own times.
        let own = best.filter(|best| best.is_trained || self.earlier.is_empty()).map(|best| Piece {
            span: self.spans[self.earlier.len()],
            ansatz: self.ansatz.clone(),
            network: Network { layout: self.network.layout.clone(), parameters: best.parameters },
        });
        draft(self.problem, self.earlier.iter().cloned().chain(own).collect(), history)
    }
}
