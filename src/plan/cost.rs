//! About how long a method takes, and how much memory. Times are for people to read: no result depends on one.

use std::sync::LazyLock;
use std::time::Instant;

use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, Par};

use super::{Method, Stage, rows_per_point};
use crate::config::schema::{Enforcement, Precision};
use crate::network::{GPU_ACTIVATIONS, Layout, Workload};
use crate::problem::{Condition, Face, Problem, time_and_memory};

/// The share of a bare matrix product's rate that training reaches.
const EFFICIENCY: f64 = 0.5;
/// Threads speed training up as their number to this power, since small steps and panels do not divide well.
const SCALING: f64 = 0.8;
/// An activation and its derivatives, forward and back, take as long as this many operations for each channel.
const ACTIVATION: f64 = 60.0;
/// A window's rows are held by the window, the optimiser, and the journal's old state, new state and checkpoint.
const ROW_COPIES: f64 = 5.0;

#[derive(Clone, Copy)]
pub struct Cost {
    /// Floating-point operations in f64, or what else takes as long.
    pub operations: f64,
    pub bytes: f64,
}

impl Cost {
    /// On this machine's CPU, with the threads that are in use.
    pub fn seconds(&self) -> f64 {
        static RATE: LazyLock<f64> = LazyLock::new(product_rate);
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let threads = rayon::current_num_threads().min(cores) as f64;
        self.operations / (EFFICIENCY * *RATE * threads.powf(SCALING))
    }

    /// The cost of doing this and then `next`.
    pub fn then(self, next: Self) -> Self {
        Self { operations: self.operations + next.operations, bytes: self.bytes.max(next.bytes) }
    }
}

impl std::fmt::Display for Cost {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(&time_and_memory(self.seconds(), self.bytes))
    }
}

/// Operations a second in a matrix product on one thread. The best of a few short tries is not upset by other work.
fn product_rate() -> f64 {
    const SIZE: usize = 192;
    const TRIES: usize = 8;
    let factor = Mat::<f64>::ones(SIZE, SIZE);
    let mut product = factor.clone();
    let rate = |_| {
        let started = Instant::now();
        matmul(&mut product, Accum::Replace, &factor, &factor, 1.0, Par::Seq);
        2.0 * SIZE.pow(3) as f64 / started.elapsed().as_secs_f64()
    };
    (0..TRIES).map(rate).fold(0.0, f64::max)
}

impl Method {
    /// Of `stage` over all windows, if it takes all its steps. `on_gpu` adds the device's memory, but not its speed.
    pub fn cost(&self, problem: &Problem, stage: &Stage, on_gpu: bool) -> Cost {
        let layout = Layout::new(self.architecture(problem));
        let jets = self.jets(problem);
        let row_bytes = 8.0 * jets * (layout.architecture.inputs + 1) as f64;
        // On the CPU, activations live in tiles that fit in cache. A GPU holds them for a large batch, in f32.
        let activations = if on_gpu && stage.uses_device() { jets * layout.activations() as f64 } else { 0.0 };
        let activation_bytes = 4.0 * activations.min(GPU_ACTIVATIONS as f64);
        Cost {
            operations: self.operations(problem, stage, &layout, jets),
            bytes: self.optimizer_bytes(problem, stage) + ROW_COPIES * row_bytes + activation_bytes,
        }
    }

    /// Of the stages that a GPU could take.
    pub fn workload(&self, problem: &Problem) -> Workload {
        let mut work = Workload::default();
        for stage in self.stages.iter().filter(|stage| stage.uses_device()) {
            let steps = if let Stage::Adam { .. } = stage { &mut work.queued_steps } else { &mut work.awaited_steps };
            *steps += stage.steps() as f64 * self.network.windows as f64;
            work.operations += self.cost(problem, stage, false).operations;
        }
        work
    }

    fn operations(&self, problem: &Problem, stage: &Stage, layout: &Layout, jets: f64) -> f64 {
        let rows = self.rows(problem) + self.data_rows(problem);
        let parameters = layout.trainable().len() as f64;
        let units: usize = layout.layers.iter().map(|layer| layer.outputs).sum();
        // Each weight takes a multiply-add forward, and two on the way back.
        let gradient = jets * (6.0 * layout.count as f64 + ACTIVATION * units as f64);
        let speed = if self.precision == Precision::F32 { 2.0 } else { 1.0 };
        let steps = stage.steps() as f64;
        let of_window = match *stage {
            Stage::Adam { .. } => steps * gradient / speed,
            // The two-loop recursion reads the history twice, at the pace of memory and not of arithmetic.
            Stage::Lbfgs { history, .. } => steps * (gradient + 32.0 * history as f64 * parameters) / speed,
            // A Jacobian and a few trial residuals; the Gram matrix; and about two Cholesky factorisations.
            Stage::GaussNewton { .. } => {
                let side = rows.min(parameters);
                steps * (5.0 * gradient + rows * parameters * side + 2.0 * side.powi(3) / 3.0)
            }
            Stage::LeastSquares { .. } if self.network.hidden.is_empty() => return self.work(problem),
            Stage::LeastSquares { .. } => {
                let solves = stage.steps().checked_div(self.sampling.redraw).unwrap_or(1).max(1) as f64;
                solves * (gradient + 2.0 * rows * (layout.output().range().len() as f64).powi(2))
            }
        };
        of_window * self.network.windows as f64
    }

    /// About how many values and derivatives of the network the rows of a window take.
    fn jets(&self, problem: &Problem) -> f64 {
        let of_condition = |condition: &Condition| {
            let operator = &condition.operators[0].0;
            let derivatives = match operator.speed {
                Some(_) => problem.dimensions + 2,
                None => operator.first.iter().filter(|coefficient| !coefficient.is_zero()).count(),
            };
            self.sampling.rows(problem, condition.place) as f64 * (condition.operators.len() * (1 + derivatives)) as f64
        };
        let jets = problem.conditions().iter().map(of_condition).sum::<f64>() + self.data_rows(problem);
        jets * self.parts(problem) as f64
    }

    /// About how often the ansatz takes the network at each point: each hard condition on a slope adds a copy,
    /// and a steady field takes it for Re U and for Im U.
    fn parts(&self, problem: &Problem) -> usize {
        let is_hard = self.constraints.boundary == Enforcement::Hard && self.constraints.formula().is_none();
        let adds_copy = |face: &&Face| is_hard && face.boundary.robin().is_some_and(|(_, b, _)| b != 0.0);
        let copies: usize = problem.faces.chunks(2).map(|ends| 1 + ends.iter().filter(adds_copy).count()).product();
        copies
            * self.azimuths(problem)
            * rows_per_point(problem)
            * (1 + usize::from(self.constraints.traces_wall(problem)))
    }
}
