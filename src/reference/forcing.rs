//! A formula of space and time, evaluated on a fixed set of nodes at every step.

use super::cells::samples;
use super::grid::Grid;
use crate::formula::{Formula, Point, Program, TIME};
use crate::norms::peak;
use crate::problem::Problem;

pub enum Forcing {
    /// Σ f(x)·g(t): the nodes where each weighted f matters, with its values, and the g together.
    Separated(Vec<Vec<(usize, f64)>>, Program),
    Mixed {
        program: Program,
        points: Vec<Point>,
        nodes: Vec<(usize, f64)>,
    },
}

/// The time of a node update with the problem's source, as a multiple of one without.
pub fn cost(problem: &Problem) -> f64 {
    match problem.source.separated() {
        Some(_) => 1.0,
        None => Program::new(std::slice::from_ref(&problem.source)).cost(),
    }
}

impl Forcing {
    /// `formula` at `points`, times the weight of each node. If it jumps along `axes`, as at the rim of a piston,
    /// each node gets the mean over its cell.
    pub fn new(formula: &Formula, grid: &Grid, nodes: &[(usize, f64)], points: &[Point], axes: &[usize]) -> Self {
        let spread = |formula: &Formula, most: usize| {
            let count =
                if formula.gates(axes).is_empty() { 1 } else { (most as f64).powf(1.0 / axes.len() as f64) as usize };
            let offsets = samples(axes, count);
            let moved = move |offset: Point| {
                if count == 1 { points.to_vec() } else { nodes.iter().map(|node| grid.point(node.0, offset)).collect() }
            };
            (1.0 / offsets.len() as f64, offsets.into_iter().map(moved))
        };
        // A source fills the volume, so it affords fewer samples than a face.
        let most = if axes.len() == grid.lines.len() && axes.len() > 1 { 16 } else { 256 };
        let Some(pairs) = formula.separated() else {
            let (share, points) = spread(formula, most / 16);
            let points: Vec<Point> = points.flatten().collect();
            let nodes = nodes.iter().cycle().take(points.len()).map(|&(slot, weight)| (slot, share * weight)).collect();
            return Self::Mixed { program: Program::new(std::slice::from_ref(formula)), points, nodes };
        };
        let weighted = |(f, _): &(Formula, Formula)| {
            let (mut means, (share, samples)) = (vec![0.0; nodes.len()], spread(f, most));
            samples.for_each(|points| crate::simd::add_scaled(&mut means, share, &f.values(&points)));
            let negligible = 1e-17 * peak(&means);
            nodes
                .iter()
                .zip(means)
                .filter(|(_, mean)| mean.is_nan() || mean.abs() > negligible)
                .map(|(&(slot, weight), mean)| (slot, weight * mean))
                .collect()
        };
        Self::Separated(
            pairs.iter().map(weighted).collect(),
            Program::new(&pairs.iter().map(|(_, g)| g.clone()).collect::<Vec<_>>()),
        )
    }

    /// Adds `scale` times the values at time `t` to `field`.
    pub fn add_to(&self, field: &mut [f64], t: f64, scale: f64) {
        match self {
            Self::Separated(in_space, in_time) => {
                for (f, g) in in_space.iter().zip(in_time.run(&[[0.0, 0.0, 0.0, t]])).filter(|(_, g)| *g != 0.0) {
                    f.iter().for_each(|&(slot, f)| field[slot] += scale * g * f);
                }
            }
            Self::Mixed { program, points, nodes } => {
                let mut points = points.clone();
                points.iter_mut().for_each(|point| point[TIME] = t);
                nodes
                    .iter()
                    .zip(program.run(&points))
                    .for_each(|(&(slot, weight), value)| field[slot] += scale * weight * value);
            }
        }
    }
}
