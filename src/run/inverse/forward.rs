//! The network's field for one estimate, and how the field at the measurements responds to each map.

use faer::{Mat, MatMut};
use serde::{Deserialize, Serialize};

use super::Study;
use crate::collocation::{Loss, Piece, Sample, Transform};
use crate::config::schema::{Auto, Optimizer, Precision, Stage};
use crate::config::{Config, Settings};
use crate::error::Result;
use crate::journal::Journal;
use crate::method::{Level, Method};
use crate::network::{Compute, Rows};
use crate::optimize::Factored;
use crate::optimize::dense::multiply;
use crate::problem::{Condition, Place, Problem, Term, UnknownMap};
use crate::run::train::{Trained, Trainer};
use crate::sampling::{Stream, random};
use crate::simd::difference;

/// The share of the automatic method's budget that sizes the network for one solve of the search.
const EFFORT: f64 = 0.1;
/// Larger than for a final answer, because single splines are rougher than the features.
const REGULARIZATION: f64 = 1e-9;
/// The rise in a speed map's splines over which the residuals' slope is taken.
const RISE: f64 = 0.01;

/// How large the network is, and about its error.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Grade {
    pub level: Level,
    pub error: f64,
    /// Solves that cost as much as the automatic method's whole budget.
    pub affordable: f64,
}

pub struct Solver<'a> {
    pub config: &'a Config,
    pub study: &'a Study,
}

pub struct Solved {
    problem: Problem,
    trained: Trained,
    factored: Option<Factored>,
    /// The measurements less the field.
    pub residuals: Vec<f64>,
}

impl Solved {
    /// Lets go of the network and its factorisation.
    pub fn into_residuals(self) -> Vec<f64> {
        self.residuals
    }
}

fn quietly<T>(work: impl FnOnce(&mut Trainer) -> T) -> T {
    let (compute, journal) = (&Compute::cpu(Precision::F64), &mut Journal::none());
    work(&mut Trainer { compute, observer: &mut |_| {}, journal, start: None })
}

impl Solver<'_> {
    /// The automatic method, whatever the file asks of the final training, with the first share of its effort that fits.
    pub fn plan(&self, estimate: &[f64], level: Level, tolerance: f64, shares: &[f64]) -> Result<(Settings, Problem, Method)> {
        let (typed, problem) = self.study.at(self.config, estimate)?;
        let stage = Stage { regularization: Some(REGULARIZATION), ..Stage::plain(Optimizer::LeastSquares) };
        let mut settings = Settings { seed: typed.seed, stage: vec![stage], ..Settings::default() };
        let mut plan = |share: &f64| {
            settings.auto = Auto { tolerance: Some(tolerance), effort: Some(share * typed.auto.effort.unwrap_or(1.0)) };
            Method::plan(&settings, &problem, level)
        };
        let method = shares[1..].iter().fold(plan(&shares[0]), |so_far, share| so_far.or_else(|_| plan(share)))?;
        Ok((settings, problem, method))
    }

    /// Grows the network from `level` until it meets `tolerance` at this estimate, or its share of the budget is spent.
    pub fn grade(&self, estimate: &[f64], level: Level, tolerance: f64) -> Result<Grade> {
        let (settings, problem, method) = self.plan(estimate, level, tolerance, &[EFFORT, 1.0])?;
        let Trained { method, fresh_residual, .. } = quietly(|trainer| trainer.train_and_grow(&settings, &problem, method))?;
        let growth = method.growth.expect("the size is ours to choose");
        Ok(Grade { level: growth.level, error: fresh_residual, affordable: growth.budget / EFFORT / method.work(&problem) })
    }

    pub fn solve(&self, estimate: &[f64], grade: Grade) -> Result<Solved> {
        let ((_, problem, method), mut factored) = (self.plan(estimate, grade.level, 1.0, &[2.0 * EFFORT, 1.0])?, None);
        let trained = quietly(|trainer| trainer.train(&problem, method, &mut factored))?;
        factored.take_if(|_| self.study.maps.is_empty());
        Ok(Solved { residuals: trained.model.misfits(&self.study.fitted), problem, trained, factored })
    }

    /// Fills in the field's derivatives at the measurements by the maps' coefficients. Each coefficient changes some
    /// residuals, and the weights that make up for it follow from the solve's own factorisation, window by window.
    pub fn map_sensitivities(&self, solved: &mut Solved, mut sensitivities: MatMut<f64>) -> Result<()> {
        let Solved { problem, trained: Trained { method, model, .. }, factored, .. } = solved;
        let (transform, points) = (Transform::new(problem, method)?, problem.frame.to_points(&self.study.fitted.points));
        let mut before: Option<(&Piece, Mat<f64>)> = None;
        for (piece, members) in model.pieces.iter().zip(model.members(&points)) {
            let loss = Loss::new(problem, method, &transform, &piece.ansatz, piece.span, before.as_ref().map(|it| it.0));
            let samples = loss.sample(&mut random(method.seed, Stream::Training), None);
            let rows: Vec<Rows> = samples.iter().map(|sample| sample.rows.clone()).collect();
            let (mut targets, mut first) = (Mat::zeros(rows.iter().map(Rows::len).sum(), sensitivities.ncols()), 0);
            for sample in &samples {
                let mut own = targets.subrows_mut(first, sample.points.len());
                first += sample.points.len();
                match before.as_ref().filter(|_| sample.condition.place == Place::Start) {
                    Some((previous, changes)) => {
                        let jacobian = previous.jacobian(sample.condition, &sample.points);
                        own.copy_from(multiply(jacobian.as_ref(), changes.as_ref()) * sample.scale);
                    }
                    None => self.add_splines(problem, piece, sample, own),
                }
            }
            let qr = Factored::of(factored, &piece.network, &rows, REGULARIZATION);
            let changes = qr.back_substitute(qr.reduce(targets.as_ref()).0);
            for members in members.chunks(4096) {
                let own: Vec<_> = members.iter().map(|&index| points[index]).collect();
                let responses = multiply(piece.jacobian(&Condition::field(), &own).as_ref(), changes.as_ref());
                for (&index, row) in members.iter().zip(responses.row_iter()) {
                    sensitivities.as_mut().row_mut(index).copy_from(row * problem.frame.amplitude);
                }
            }
            before = Some((piece, changes));
        }
        Ok(())
    }

    /// What each spline adds to the targets of one term.
    fn add_splines(&self, problem: &Problem, piece: &Piece, sample: &Sample, mut targets: MatMut<f64>) {
        let (Sample { condition, points, scale, .. }, mut first) = (sample, 0);
        for map in &self.study.maps {
            let levers = match map.term {
                Term::Pde => UnknownMap::with_faster(problem, condition, RISE).map(|faster| {
                    let change = difference(&piece.residuals(condition, points), &piece.residuals(&faster, points));
                    change.iter().map(|change| change / RISE).collect()
                }),
                term => (term == condition.term).then(|| vec![map.lever(problem, condition); points.len()]),
            };
            if let Some(levers) = levers {
                for (row, node, spline) in map.splines(problem, points) {
                    targets[(row, first + node)] += scale * levers[row] * spline;
                }
            }
            first += map.nodes.len();
        }
    }
}
