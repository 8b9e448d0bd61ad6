//! The network's field for one estimate, and how the field at the measurements responds to each map.

use std::cell::RefCell;

use faer::{Mat, MatMut};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::Study;
use crate::assemble::{Loss, Sample};
use crate::basis::{Piece, Transform};
use crate::config::schema::{Optimizer, Precision, Stage};
use crate::config::{Config, Settings};
use crate::error::Result;
use crate::formula::Point;
use crate::journal::Journal;
use crate::network::{Compute, Rows};
use crate::norms::rms;
use crate::plan::{Level, Method};
use crate::problem::{Condition, Place, Problem, Term, UnknownMap};
use crate::sampling::{Stream, random};
use crate::simd::{difference, dot};
use crate::solve::Observer;
use crate::solve::optimize::Factored;
use crate::solve::{Trained, Trainer};

/// Larger than for a final answer, because single splines are rougher than the features.
const REGULARIZATION: f64 = 1e-9;
/// The rise in a speed map's splines over which the residuals' slope is taken.
const RISE: f64 = 0.01;
/// Posing a problem takes about as long as this many operations of a solve.
const POSING: f64 = 5e8;
/// Solves of which this many are affordable are small enough in memory to run side by side.
const SMALL: f64 = 50.0;

/// How large the network is, and about its error as a share of the measurements.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Grade {
    pub level: Level,
    pub error: f64,
    /// Solves that cost as much as the automatic method's whole budget.
    pub affordable: f64,
    /// At the estimate that it was graded on.
    pub misfit: f64,
}

/// What the misfit of a field u follows from, with the measurements d scaled to length 1.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Overlap {
    /// u·d
    pub correlation: f64,
    /// u·u
    pub energy: f64,
}

/// The field at the measurements for one estimate, in units of their length.
#[derive(Clone, Serialize, Deserialize)]
pub struct Trial {
    pub field: Vec<f64>,
    pub error: f64,
    pub overlap: Overlap,
}

pub struct Solver<'a> {
    pub config: &'a Config,
    pub study: &'a Study,
    /// A map's sensitivities need the last factorisation, and an unknown drive leaves it the same from solve to solve.
    factored: RefCell<Option<Factored>>,
}

pub struct Solved {
    problem: Problem,
    trained: Trained,
    /// The measurements less the field.
    pub residuals: Vec<f64>,
}

impl<'a> Solver<'a> {
    pub fn new(config: &'a Config, study: &'a Study) -> Self {
        Self { config, study, factored: RefCell::default() }
    }

    /// Without checkpoints: the search keeps its own.
    fn on_cpu<T>(&self, observer: Observer, work: impl FnOnce(&mut Trainer) -> T) -> T {
        let (compute, journal, factored) =
            (&Compute::cpu(Precision::F64), &mut Journal::none(), &mut *self.factored.borrow_mut());
        // A constant can change the rows by a rounding error, and then the bits would depend on the solve before.
        factored.take_if(|_| !self.config.unknowns.constants.is_empty());
        work(&mut Trainer { compute, observer, journal, factored, start: None })
    }

    /// The automatic method, whatever the file asks of the final training, with the first share of its effort that fits.
    pub fn plan(&self, estimate: &[f64], level: Level, shares: &[f64]) -> Result<(Settings, Problem, Method)> {
        let (typed, problem) = self.study.at(self.config, estimate)?;
        let stage = Stage { regularization: Some(REGULARIZATION), ..Stage::plain(Optimizer::LeastSquares) };
        let mut settings = Settings { seed: typed.seed, stage: vec![stage], ..Settings::default() };
        // Fronts move with a map, and its sensitivities hold all but the network's weights still.
        settings.constraints.fronts = self.study.maps.first().map(|_| false);
        let mut plan = |share: &f64| {
            settings.auto.effort = Some(share * typed.auto.effort.unwrap_or(1.0));
            Method::plan(&settings, &problem, level)
        };
        let method = shares[1..].iter().fold(plan(&shares[0]), |so_far, share| so_far.or_else(|_| plan(share)))?;
        Ok((settings, problem, method))
    }

    /// The share of the automatic method's budget that sizes the network. Each constant takes solves of its own.
    fn effort(&self) -> f64 {
        if self.config.unknowns.constants.is_empty() { 0.3 } else { 0.1 }
    }

    /// From a network's residual to its error as a share of the measurements. Residuals are shares of the field's peak,
    /// and their effects add up along the way.
    fn gain(&self, problem: &Problem) -> f64 {
        2.0 * problem.frame.amplitude / rms(&self.study.all.values)
    }

    /// Grows the network from `level` until its error at this estimate is below `tolerance`, or its share is spent.
    pub fn grade(&self, estimate: &[f64], level: Level, tolerance: f64, observer: Observer) -> Result<Grade> {
        let (mut settings, problem, method) = self.plan(estimate, level, &[self.effort(), 1.0])?;
        let gain = self.gain(&problem);
        settings.auto.tolerance = Some(tolerance / gain);
        let method = Method::plan(&settings, &problem, method.growth.map_or(level, |growth| growth.level))?;
        let Trained { method, model, fresh_residual, .. } =
            self.on_cpu(observer, |trainer| trainer.train_and_grow(&settings, &problem, method))?;
        let growth = method.growth.expect("the size is ours to choose");
        Ok(Grade {
            level: growth.level,
            error: gain * fresh_residual,
            affordable: growth.budget / self.effort() / (method.work(&problem) + POSING),
            misfit: rms(&model.misfits(&self.study.all)) / rms(&self.study.all.values),
        })
    }

    pub fn solve(&self, estimate: &[f64], grade: Grade) -> Result<Solved> {
        let (_, problem, method) = self.plan(estimate, grade.level, &[2.0 * self.effort(), 1.0])?;
        let trained = self.on_cpu(&mut |_| {}, |trainer| trainer.train(&problem, method))?;
        Ok(Solved { residuals: trained.model.misfits(&self.study.all), problem, trained })
    }

    /// `work` for each of `items`, with a solver of its own.
    pub fn for_each<I: Sync, T: Send>(
        &self,
        items: &[I],
        grade: Grade,
        work: impl Fn(&Solver, &I) -> T + Sync,
    ) -> Vec<T> {
        let Self { config, study, .. } = *self;
        let in_turn = if grade.affordable > SMALL { 1 } else { usize::MAX };
        items.par_iter().with_min_len(in_turn).map(|item| work(&Solver::new(config, study), item)).collect()
    }

    /// `None` for each estimate whose problem is not valid.
    pub fn trials(&self, estimates: &[Vec<f64>], grade: Grade) -> Vec<Option<Trial>> {
        self.for_each(estimates, grade, |solver, estimate| {
            let Solved { problem, trained, residuals } = solver.solve(estimate, grade).ok()?;
            let measured = &solver.study.all.values;
            let length = dot(measured, measured).sqrt();
            let field: Vec<f64> = difference(measured, &residuals).iter().map(|u| u / length).collect();
            let overlap = Overlap { correlation: dot(&field, measured) / length, energy: dot(&field, &field) };
            let error = solver.gain(&problem) * trained.fresh_residual;
            overlap.energy.is_finite().then_some(Trial { field, error, overlap })
        })
    }

    /// Fills in the field's derivatives at the measurements by the maps' coefficients. Each coefficient changes some
    /// residuals, and the weights that make up for it follow from the solve's own factorisation, window by window.
    pub fn map_sensitivities(&self, solved: &Solved, mut sensitivities: MatMut<f64>) -> Result<()> {
        let (Solved { problem, trained: Trained { method, model, .. }, .. }, factored) =
            (solved, &mut self.factored.borrow_mut());
        let (transform, points) = (Transform::new(problem, method)?, problem.frame.to_points(&self.study.all.points));
        let mut before: Option<(&Piece, Mat<f64>)> = None;
        for (piece, members) in model.pieces().iter().zip(model.members(&points)) {
            let loss =
                Loss::new(problem, method, &transform, &piece.ansatz, piece.span, before.as_ref().map(|it| it.0));
            let samples = loss.sample(&mut random(method.seed, Stream::Training), None);
            let rows: Vec<Rows> = samples.iter().map(|sample| sample.rows.clone()).collect();
            let (mut targets, mut first) = (Mat::zeros(rows.iter().map(Rows::len).sum(), sensitivities.ncols()), 0);
            for sample in &samples {
                let mut own = targets.subrows_mut(first, sample.points.len());
                first += sample.points.len();
                match before.as_ref().filter(|_| sample.condition.place == Place::Start) {
                    Some((previous, changes)) => {
                        own.copy_from(previous.responses(sample.condition, &sample.points, changes) * sample.scale)
                    }
                    None => self.add_splines(problem, piece, sample, own),
                }
            }
            let qr = Factored::of(factored, &piece.network, &rows, REGULARIZATION);
            let changes = qr.back_substitute(qr.reduce(targets.as_ref()).0);
            for members in members.chunks(4096) {
                let own: Vec<_> = members.iter().map(|&index| points[index]).collect();
                let responses = piece.responses(&Condition::field(), &own, &changes);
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
            let faster = (map.term == Term::Pde).then(|| UnknownMap::with_faster(problem, condition, RISE)).flatten();
            let splines =
                if faster.is_some() || map.term == condition.term { map.splines(problem, points) } else { Vec::new() };
            let by_point: Vec<_> = splines.chunk_by(|a, b| a.0 == b.0).collect();
            let levers = faster.map_or_else(
                || vec![map.lever(problem, condition); by_point.len()],
                |faster| {
                    let reached: Vec<Point> = by_point.iter().map(|splines| points[splines[0].0]).collect();
                    let change = difference(&piece.residuals(condition, &reached), &piece.residuals(&faster, &reached));
                    change.iter().map(|change| change / RISE).collect()
                },
            );
            for (splines, lever) in by_point.iter().zip(levers) {
                splines.iter().for_each(|&(row, node, spline)| targets[(row, first + node)] += scale * lever * spline);
            }
            first += map.nodes.len();
        }
    }
}
