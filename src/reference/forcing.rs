//! A formula of space and time, evaluated on a fixed set of nodes at every step.

use crate::formula::{Formula, Point, Program, TIME};
use crate::problem::Problem;

pub struct Forcing {
    pub slots: Vec<usize>,
    form: Form,
}

enum Form {
    /// Σ f(x)·g(t): each weighted f on the nodes, and the g together.
    Separated(Vec<Vec<f64>>, Program),
    Mixed {
        program: Program,
        points: Vec<Point>,
        weights: Vec<f64>,
    },
}

/// The time of a node update with the problem's source, as a multiple of one without.
pub fn cost(problem: &Problem) -> f64 {
    match problem.source.separated() {
        _ if problem.source.is_zero() => 1.0,
        Some(pairs) => 1.0 + pairs.len() as f64,
        None => Program::new(std::slice::from_ref(&problem.source)).cost(),
    }
}

impl Forcing {
    /// `formula` times `weights`, on the nodes at `points`.
    pub fn new(formula: &Formula, slots: Vec<usize>, points: Vec<Point>, weights: Vec<f64>) -> Self {
        let form = match formula.separated() {
            Some(pairs) => {
                let (in_space, in_time): (Vec<_>, Vec<_>) = pairs.into_iter().unzip();
                let weighted =
                    |f: &Formula| f.values(&points).iter().zip(&weights).map(|(f, weight)| f * weight).collect();
                Form::Separated(in_space.iter().map(weighted).collect(), Program::new(&in_time))
            }
            None => Form::Mixed { program: Program::new(std::slice::from_ref(formula)), points, weights },
        };
        Self { slots, form }
    }

    /// Adds `scale` times the values at time `t` to `field`.
    pub fn add_to(&self, field: &mut [f64], t: f64, scale: f64) {
        let mut add = |values: &[f64], scale: f64| {
            self.slots.iter().zip(values).for_each(|(slot, value)| field[*slot] += scale * value)
        };
        match &self.form {
            Form::Separated(in_space, in_time) => {
                in_space.iter().zip(in_time.run(&[[0.0, 0.0, 0.0, t]])).for_each(|(f, g)| add(f, scale * g))
            }
            Form::Mixed { program, points, weights } => {
                let mut points = points.clone();
                points.iter_mut().for_each(|point| point[TIME] = t);
                add(
                    &program.run(&points).iter().zip(weights).map(|(value, weight)| value * weight).collect::<Vec<_>>(),
                    scale,
                );
            }
        }
    }
}
