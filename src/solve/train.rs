//! Takes one method through its stages, window by window. Nothing here can reach a reference solution.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::Instant;

use serde::{Deserialize, Serialize};

use super::draft::draft;
use super::window::{Best, Window};
use super::{Event, Field, HistoryRow, Model, Observer, StageSummary};
use crate::assemble::Loss;
use crate::basis::{Piece, Transform, inputs};
use crate::config::schema::Optimizer as Kind;
use crate::error::{Error, Result};
use crate::journal::{Draft, Journal, State};
use crate::network::{Compute, Layout, Network, Rows};
use crate::plan::{Cost, Method};
use crate::problem::Problem;
use crate::sampling::{Random, Stream, random, random_at};
use crate::solve::optimize::{self, Factored, Optimizer, Stop};

pub struct Trainer<'a> {
    pub compute: &'a Compute,
    pub observer: Observer<'a>,
    pub journal: &'a mut Journal,
    /// The last least-squares factorisation.
    pub factored: &'a mut Option<Factored>,
    /// A model whose weights take the place of random ones.
    pub start: Option<&'a Model>,
}

pub struct Trained {
    pub method: Method,
    pub model: Model,
    pub stages: Vec<StageSummary>,
    pub history: Vec<HistoryRow>,
    /// The root mean square of the scaled residuals on fresh points, in the worst window.
    pub fresh_residual: f64,
}

impl Trained {
    pub fn draft(&self, problem: &Problem) -> Draft {
        draft(problem, self.model.pieces().to_vec(), &self.history)
    }
}

/// What training has given so far.
#[derive(Default, Serialize, Deserialize)]
struct Record {
    /// The parameters of each finished window.
    windows: Vec<Vec<f64>>,
    stages: Vec<StageSummary>,
    history: Vec<HistoryRow>,
    fresh_loss: f64,
}

/// Where a checkpoint found the window in hand.
#[derive(Serialize, Deserialize)]
struct Cursor<'a> {
    stage: usize,
    steps: usize,
    seconds: f64,
    weights: Vec<f64>,
    parameters: Vec<f64>,
    rows: Cow<'a, [Rows]>,
    best: Option<Best>,
    optimizer: State,
}

impl Trainer<'_> {
    pub fn train(&mut self, problem: &Problem, method: Method) -> Result<Trained> {
        let trained = self.train_round(problem, method, true)?;
        self.journal.keep(|| trained.draft(problem))?;
        Ok(trained)
    }

    /// Only the first round leaves drafts as it goes: a whole earlier round is worth more than part of a later one.
    pub fn train_round(&mut self, problem: &Problem, method: Method, is_first: bool) -> Result<Trained> {
        let (transform, Self { compute, observer, journal, factored, start }) =
            (Transform::new(problem, &method)?, self);
        let (layout, spans) = (Arc::new(Layout::new(method.architecture(problem))), method.spans(problem));
        let piece = |(parameters, &span): (&Vec<f64>, &[f64; 2])| Piece {
            span,
            ansatz: transform.ansatz(&method, span),
            network: Network { layout: layout.clone(), parameters: parameters.clone() },
        };
        let costs: Vec<Cost> =
            method.stages.iter().map(|stage| method.cost(problem, stage, compute.is_gpu())).collect();
        let mut pieces: Vec<Piece> = Vec::new();
        let record = journal.step(|journal| {
            let (mut record, mut cursor): (Record, _) =
                journal.resumed().map_or_else(Default::default, |(record, cursor)| (record, Some(cursor)));
            pieces.extend(record.windows.iter().zip(&spans).map(piece));
            let mut trainer = Trainer { compute, observer, journal, factored, start: *start };
            for (index, &span) in spans.iter().enumerate().skip(pieces.len()) {
                let ansatz = transform.ansatz(&method, span);
                let loss = Loss::new(problem, &method, &transform, &ansatz, span, pieces.last());
                let network = start.map(|model| &model.pieces()[index]).or(pieces.last()).map_or_else(
                    || method.initial_network(problem, &inputs(problem, &method, span)),
                    |piece| piece.network.clone(),
                );
                // Every window draws the same pattern of points, so that least squares can reuse its factorisation.
                let rows = loss.draw(&mut random(method.seed, Stream::Training), None);
                let mut window = Window {
                    problem,
                    method: &method,
                    costs: &costs,
                    earlier: &pieces,
                    spans: &spans,
                    ansatz: &ansatz,
                    leaves_drafts: is_first,
                    loss,
                    network,
                    rows,
                    best: None.into(),
                };
                if let Err(error) = trainer.run_window(&mut window, cursor.take(), &mut record) {
                    if is_first && matches!(error, Error::Diverged { .. }) {
                        trainer.journal.keep(|| window.draft(None, &record.history))?;
                    }
                    return Err(error);
                }
                let network = window.network;
                pieces.push(Piece { span, ansatz, network });
            }
            Ok(record)
        })?;
        pieces.extend(record.windows.iter().zip(&spans).skip(pieces.len()).map(piece));
        let model = Model::of(problem, Field::Windows(pieces));
        let Record { stages, history, fresh_loss, .. } = record;
        Ok(Trained { method, model, stages, history, fresh_residual: fresh_loss.sqrt() })
    }

    fn run_window(&mut self, window: &mut Window, mut cursor: Option<Cursor>, record: &mut Record) -> Result<()> {
        for index in cursor.as_ref().map_or(0, |cursor| cursor.stage)..window.method.stages.len() {
            let summary = self.run_stage(window, index, cursor.take(), record)?;
            (self.observer)(Event::StageEnd(&summary));
            match record.stages.get_mut(index) {
                Some(sum) => {
                    *sum = StageSummary {
                        steps: sum.steps + summary.steps,
                        seconds: sum.seconds + summary.seconds,
                        ..summary
                    }
                }
                None => record.stages.push(summary),
            }
        }
        let fresh = window.loss.check(&window.network, &mut random(window.method.seed, Stream::Check));
        if let Some(last) = record.stages.last().filter(|_| !fresh.is_finite()) {
            return Err(diverged(last.optimizer, last.steps));
        }
        record.fresh_loss = record.fresh_loss.max(fresh);
        record.windows.push(window.network.parameters.clone());
        Ok(())
    }

    fn run_stage(
        &mut self,
        window: &mut Window,
        index: usize,
        cursor: Option<Cursor>,
        record: &mut Record,
    ) -> Result<StageSummary> {
        let started = Instant::now();
        let stage = &window.method.stages[index];
        let cost = window.costs[index];
        (self.observer)(Event::Stage { stage, window: (window.earlier.len(), window.spans.len()), cost });
        // A failed allocation would abort the process. A factorisation in hand is most of what the stage needs.
        if self.factored.is_none() && !can_allocate(cost.bytes) {
            return Err(Error::Memory { stage: stage.optimizer().to_string(), bytes: cost.bytes });
        }
        let (steps, earlier_seconds, state) = cursor.map_or((0, 0.0, None), |cursor| {
            window.loss.set_weights(&cursor.weights);
            window.network.parameters = cursor.parameters;
            window.rows = cursor.rows.into_owned();
            window.best = cursor.best.into();
            (cursor.steps, cursor.seconds, Some(cursor.optimizer))
        });
        window.require_finite()?;
        let mut optimizer =
            optimize::start(stage, window.network.clone(), window.rows.clone(), self.compute, self.factored);
        state.inspect(|state| optimizer.restore(state));
        let Self { compute, observer, journal, .. } = self;
        StageRun { compute, observer, journal, record, optimizer, index, steps, earlier_seconds, started }
            .finish(window)
    }
}

/// A stage at work.
struct StageRun<'a> {
    compute: &'a Compute,
    observer: Observer<'a>,
    journal: &'a mut Journal,
    record: &'a mut Record,
    optimizer: Box<dyn Optimizer + 'a>,
    index: usize,
    steps: usize,
    /// Those of an earlier process.
    earlier_seconds: f64,
    started: Instant,
}

impl StageRun<'_> {
    fn finish(mut self, window: &mut Window) -> Result<StageSummary> {
        let (method, index) = (window.method, self.index);
        let stage = &method.stages[index];
        let periods = [method.sampling.redraw, method.loss.balance];
        // Points that depend on no step are drawn while a GPU takes the steps before them.
        let can_draw_ahead = self.compute.is_gpu() && stage.uses_device() && !method.sampling.adaptive;
        let mut drawn = None;
        let mut stop = None;
        while stop.is_none() && self.steps < stage.steps() {
            self.renew_rows(window, drawn.take());
            let next_due = periods.into_iter().filter_map(|every| (self.steps + 1).checked_next_multiple_of(every));
            let end = next_due.fold(stage.steps(), usize::min);
            let draws_ahead = can_draw_ahead && end < stage.steps() && !is_due(end, method.loss.balance);
            stop = rayon::in_place_scope(|scope| {
                if draws_ahead {
                    scope.spawn(|_| drawn = Some(window.loss.draw(&mut redraw_stream(method, index, end), None)));
                }
                self.step_until(window, end)
            })?;
        }
        window.network = self.optimizer.network();
        self.log(window)?;
        let kind = stage.optimizer();
        let stop = stop.unwrap_or(if kind == Kind::LeastSquares { Stop::Solved } else { Stop::StepLimit });
        let loss = self.finite(window, self.optimizer.loss())?;
        Ok(StageSummary { optimizer: kind, steps: self.steps, stop, loss, seconds: self.seconds() })
    }

    /// Balances the terms and redraws the points, if either is due. The new rows may have been `drawn` already.
    fn renew_rows(&mut self, window: &mut Window, drawn: Option<Vec<Rows>>) {
        let method = window.method;
        let [balances, redraws] = [method.loss.balance, method.sampling.redraw].map(|every| is_due(self.steps, every));
        if balances {
            let network = self.optimizer.network();
            let norm = |term| crate::norms::rms(&self.compute.gradient(&network, term));
            let factors = window.loss.balance(&window.rows.chunks(1).map(norm).collect::<Vec<_>>());
            window.rows.iter_mut().zip(factors).for_each(|(rows, factor)| rows.scale(factor));
        }
        if redraws {
            let guide = method.sampling.adaptive.then(|| self.optimizer.network());
            let draw = || window.loss.draw(&mut redraw_stream(method, self.index, self.steps), guide.as_ref());
            window.rows = drawn.unwrap_or_else(draw);
        }
        if balances || redraws {
            self.optimizer.set_rows(window.rows.clone());
        }
    }

    /// Gives the reason if it stops short of step `end`.
    fn step_until(&mut self, window: &Window, end: usize) -> Result<Option<Stop>> {
        let stage = &window.method.stages[self.index];
        // Logging the loss costs about a step, and on a GPU a wait.
        let interval = if stage.uses_device() { 100 } else { (stage.steps() / 50).clamp(1, 10) };
        while self.steps < end {
            if is_due(self.steps, interval) || self.steps == 0 && stage.optimizer() != Kind::LeastSquares {
                self.log(window)?;
            }
            if let Err(reason) = self.optimizer.step() {
                return Ok(Some(reason));
            }
            self.steps += 1;
            self.offer_state(window)?;
        }
        Ok(None)
    }

    fn log(&mut self, window: &Window) -> Result<()> {
        let network = self.optimizer.network();
        let row = window.history_row(&*self.optimizer, &network, self.index, self.steps);
        let loss = self.finite(window, row.loss())?;
        (self.observer)(Event::Step { step: self.steps, loss });
        window.best.replace_with(|best| Some(Best::of(&row, network).or_better(best.take())));
        self.record.history.push(row);
        Ok(())
    }

    fn offer_state(&mut self, window: &Window) -> Result<()> {
        let seconds = self.seconds();
        self.journal.offer(|| {
            let network = self.optimizer.network();
            let cursor = Cursor {
                stage: self.index,
                steps: self.steps,
                seconds,
                weights: window.loss.weights(),
                parameters: network.parameters.clone(),
                rows: Cow::Borrowed(&window.rows),
                best: window.best.borrow().clone(),
                optimizer: self.optimizer.state(),
            };
            let draft = window.leaves_drafts.then(|| {
                let row = window.history_row(&*self.optimizer, &network, self.index, self.steps);
                window.draft(Some(Best::of(&row, network)), &self.record.history)
            });
            (State::of(&(&*self.record, cursor)), draft)
        })
    }

    fn finite(&self, window: &Window, loss: f64) -> Result<f64> {
        let kind = window.method.stages[self.index].optimizer();
        if loss.is_finite() { Ok(loss) } else { Err(diverged(kind, self.steps)) }
    }

    fn seconds(&self) -> f64 {
        self.earlier_seconds + self.started.elapsed().as_secs_f64()
    }
}

/// Whether something that is done `every` so many steps is due. With 0 it never is.
fn is_due(step: usize, every: usize) -> bool {
    step > 0 && step.is_multiple_of(every)
}

fn redraw_stream(method: &Method, stage: usize, step: usize) -> Random {
    random_at(method.seed, Stream::Redraw, ((stage as u64) << 48) + step as u64)
}

fn diverged(stage: Kind, step: usize) -> Error {
    let remedy = match stage {
        Kind::Adam => "lower the learning_rate or the loss weights",
        Kind::Lbfgs | Kind::GaussNewton => "lower the loss weights",
        Kind::LeastSquares => "check the loss weights, or raise the stage's regularization",
    };
    Error::Diverged { stage: stage.to_string(), step, remedy }
}

/// Whether the system would grant that much memory. None of it is touched.
pub fn can_allocate(bytes: f64) -> bool {
    let mut probe = Vec::<u8>::new();
    let is_granted = probe.try_reserve_exact(bytes as usize).is_ok();
    // An allocation that is never used could be optimised away.
    std::hint::black_box(probe);
    is_granted
}
