//! Takes one method through its stages, window by window. Nothing here can reach a reference solution.

use std::time::Instant;

use serde::{Deserialize, Serialize};

use super::Model;
use crate::collocation::{Loss, Piece, Transform, inputs};
use crate::config::schema::Optimizer as Kind;
use crate::error::{Error, Result};
use crate::method::{Method, Stage};
use crate::network::{Batch, Compute, Mlp, Network, Rows};
use crate::optimize::{self, Factored, Stop};
use crate::problem::Problem;
use crate::sampling::{Random, Stream, random};

pub enum Event<'a> {
    Note(&'a str),
    /// A stage begins, in window `window.0` of `window.1`; its optimiser needs `bytes`.
    Stage {
        stage: &'a Stage,
        window: (usize, usize),
        bytes: f64,
    },
    Step {
        step: usize,
        loss: f64,
    },
    StageEnd(&'a StageSummary),
    /// A round of the automatic method has ended.
    Round {
        method: &'a Method,
        residual: f64,
    },
}

pub type Observer<'a> = &'a mut (dyn FnMut(Event) + Send);

/// One stage, summed over the windows.
#[derive(Clone, Serialize, Deserialize)]
pub struct StageSummary {
    pub optimizer: Kind,
    pub steps: usize,
    pub seconds: f64,
    pub stop: Stop,
    pub loss: f64,
}

#[derive(Serialize)]
pub struct HistoryRow {
    pub window: usize,
    pub stage: usize,
    pub optimizer: Kind,
    pub step: usize,
    pub loss: f64,
}

pub struct Trained {
    pub method: Method,
    pub model: Model,
    pub stages: Vec<StageSummary>,
    pub history: Vec<HistoryRow>,
    /// The root mean square of the scaled residuals on fresh points, in the worst window.
    pub fresh_residual: f64,
}

struct Trainer<'a> {
    problem: &'a Problem,
    method: &'a Method,
    compute: &'a Compute,
    windows: usize,
    observer: Observer<'a>,
    history: Vec<HistoryRow>,
    factored: Option<Factored>,
}

pub fn train(
    problem: &Problem,
    method: Method,
    transform: &Transform,
    compute: &Compute,
    observer: Observer,
) -> Result<Trained> {
    let spans = method.spans(problem);
    let mut trainer = Trainer {
        problem,
        method: &method,
        compute,
        windows: spans.len(),
        observer,
        history: Vec::new(),
        factored: None,
    };
    let (mut pieces, mut stages, mut fresh_loss) = (Vec::<Piece>::new(), Vec::<StageSummary>::new(), 0.0_f64);
    for (window, span) in spans.into_iter().enumerate() {
        let ansatz = transform.ansatz(&method, span);
        let mut loss = Loss::new(problem, &method, transform, &ansatz, span, pieces.last());
        let mut network = pieces.last().map_or_else(
            || method.initial_network(problem, &inputs(problem, &method, span)),
            |last| last.network.clone(),
        );
        // Every window draws the same pattern of points, so that least squares can reuse its factorisation.
        let mut points = random(method.seed, Stream::Training);
        let mut rows = loss.draw(&mut points, None);
        for index in 0..method.stages.len() {
            let summary = trainer.run_stage((window, index), &mut loss, &mut network, &mut rows, &mut points)?;
            match stages.get_mut(index) {
                Some(sum) => {
                    *sum = StageSummary {
                        steps: sum.steps + summary.steps,
                        seconds: sum.seconds + summary.seconds,
                        ..summary
                    }
                }
                None => stages.push(summary),
            }
        }
        let fresh = loss.check(&network, &mut random(method.seed, Stream::Check));
        if let Some(last) = stages.last().filter(|_| !fresh.is_finite()) {
            return Err(Error::Diverged { stage: last.optimizer, step: last.steps });
        }
        fresh_loss = fresh_loss.max(fresh);
        pieces.push(Piece { span, ansatz, network });
    }
    let (history, model) =
        (trainer.history, Model { frame: problem.frame.clone(), inside: problem.inside.clone(), pieces });
    Ok(Trained { method, model, stages, history, fresh_residual: fresh_loss.sqrt() })
}

impl Trainer<'_> {
    fn run_stage(
        &mut self,
        (window, index): (usize, usize),
        loss: &mut Loss,
        network: &mut Network,
        rows: &mut Vec<Rows>,
        points: &mut Random,
    ) -> Result<StageSummary> {
        let (method, stage, started) = (self.method, &self.method.stages[index], Instant::now());
        (self.observer)(Event::Stage {
            stage,
            window: (window, self.windows),
            bytes: method.memory(self.problem, stage),
        });
        if let Some(name) = loss
            .names()
            .zip(&*rows)
            .find(|(_, rows)| rows.data.iter().any(|number| !number.is_finite()))
            .map(|(name, _)| name)
        {
            let remedy = "keep the formulas and their first two derivatives finite inside the domain";
            return Err(Error::setting(
                "domain",
                format!("the `{name}` term is NaN or infinite at some points; {remedy}"),
            ));
        }
        let mut optimizer = optimize::start(stage, network.clone(), rows.clone(), self.compute, &mut self.factored);
        // Reading Adam's loss costs a step, and on a GPU a wait.
        let interval = match stage.optimizer() {
            Kind::Adam => 100,
            Kind::Lbfgs => 10,
            Kind::GaussNewton | Kind::LeastSquares => 1,
        };
        let mut record = |step: usize, loss: f64| {
            self.history.push(HistoryRow { window, stage: index, optimizer: stage.optimizer(), step, loss });
            (self.observer)(Event::Step { step, loss });
            if loss.is_finite() { Ok(loss) } else { Err(Error::Diverged { stage: stage.optimizer(), step }) }
        };
        let (mut steps, mut stop) =
            (0, if stage.optimizer() == Kind::LeastSquares { Stop::Solved } else { Stop::StepLimit });
        while steps < stage.steps() {
            let due = |every: usize| steps > 0 && steps.is_multiple_of(every);
            if due(method.loss.balance) {
                let factors = loss.balance(&gradient_norms(&optimizer.network(), rows, self.compute));
                rows.iter_mut().zip(factors).for_each(|(rows, factor)| rows.scale(factor));
            }
            if due(method.sampling.redraw) {
                *rows = loss.draw(points, method.sampling.adaptive.then(|| optimizer.network()).as_ref());
            }
            if due(method.loss.balance) || due(method.sampling.redraw) {
                optimizer.set_rows(rows.clone());
            }
            if due(interval) || steps == 0 && stage.optimizer() != Kind::LeastSquares {
                record(steps, optimizer.loss())?;
            }
            if let Err(reason) = optimizer.step() {
                stop = reason;
                break;
            }
            steps += 1;
        }
        let loss = record(steps, optimizer.loss())?;
        *network = optimizer.network();
        let summary =
            StageSummary { optimizer: stage.optimizer(), steps, seconds: started.elapsed().as_secs_f64(), stop, loss };
        (self.observer)(Event::StageEnd(&summary));
        Ok(summary)
    }
}

/// The length of each term's gradient.
fn gradient_norms(network: &Network, rows: &[Rows], compute: &Compute) -> Vec<f64> {
    let mlp = Mlp::new(&network.parameters, compute);
    let norm = |term| crate::norms::rms(&mlp.loss_and_gradient(&Batch::new(&network.layout, term, compute)).1);
    rows.chunks(1).map(norm).collect()
}
