//! A formula of space and time, evaluated on a fixed set of nodes at every step.

use std::ops::Range;

use rayon::prelude::*;

use super::cells::samples;
use super::grid::Grid;
use super::leapfrog::Strip;
use super::update::within;
use crate::formula::{Formula, Point, Program};
use crate::norms::peak;
use crate::problem::Problem;
use crate::simd::add_scaled;

pub enum Forcing {
    /// Σ f(x)·g(t): each weighted f, and the g together.
    Separated(Vec<Sparse>, Program),
    /// In order of the nodes' slots.
    Mixed { program: Program, points: Vec<Point>, nodes: Vec<(usize, f64)> },
}

/// Values where they matter, as runs of slots in order: the first slot of each, and where its values lie.
#[derive(Default)]
pub struct Sparse {
    runs: Vec<(usize, Range<usize>)>,
    values: Vec<f64>,
}

impl Sparse {
    fn new(mut entries: Vec<(usize, f64)>) -> Self {
        entries.sort_by_key(|entry| entry.0);
        let mut sparse = Self::default();
        for run in entries.chunk_by(|a, b| a.0 + 1 == b.0) {
            sparse.runs.push((run[0].0, sparse.values.len()..sparse.values.len() + run.len()));
            sparse.values.extend(run.iter().map(|entry| entry.1));
        }
        sparse
    }

    fn add_to(&self, field: &mut Strip<&mut [f64]>, scale: f64) {
        let (first, end) = (field.first, field.first + field.values.len());
        let runs = &self.runs[self.runs.partition_point(|(start, values)| start + values.len() <= first)..];
        for (start, values) in runs.iter().take_while(|run| run.0 < end) {
            let slots = first.max(*start)..end.min(start + values.len());
            add_scaled(
                &mut field.values[slots.start - first..slots.end - first],
                scale,
                &self.values[values.start + slots.start - start..][..slots.len()],
            );
        }
    }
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
                if count == 1 {
                    points.to_vec()
                } else {
                    nodes.par_iter().map(|node| grid.point(node.0, offset)).collect()
                }
            };
            (1.0 / offsets.len() as f64, offsets.into_iter().map(moved))
        };
        // A source fills the volume, so it affords fewer samples than a face.
        let most = if axes.len() == grid.lines.len() && axes.len() > 1 { 16 } else { 256 };
        let Some(pairs) = formula.separated() else {
            let (share, points) = spread(formula, most / 16);
            let mut all: Vec<_> =
                nodes.iter().cycle().map(|&(slot, weight)| (slot, share * weight)).zip(points.flatten()).collect();
            all.sort_by_key(|(node, _)| node.0);
            let (nodes, points) = all.into_iter().unzip();
            return Self::Mixed { program: Program::new(std::slice::from_ref(formula)), points, nodes };
        };
        let weighted = |(f, _): &(Formula, Formula)| {
            let (mut means, (share, samples)) = (vec![0.0; nodes.len()], spread(f, most));
            samples.for_each(|points| add_scaled(&mut means, share, &f.values(&points)));
            let negligible = 1e-17 * peak(&means);
            let notable = nodes.iter().zip(means).filter(|(_, mean)| mean.is_nan() || mean.abs() > negligible);
            Sparse::new(notable.map(|(&(slot, weight), mean)| (slot, weight * mean)).collect())
        };
        Self::Separated(
            pairs.iter().map(weighted).collect(),
            Program::new(&pairs.iter().map(|(_, g)| g.clone()).collect::<Vec<_>>()),
        )
    }

    /// `scale` times the values at time `t`.
    pub fn at(&self, t: f64, scale: f64) -> Force<'_> {
        let signals = match self {
            Self::Separated(_, in_time) => in_time.run(&[[0.0, 0.0, 0.0, t]]),
            Self::Mixed { .. } => Vec::new(),
        };
        Force { forcing: self, t, scale, signals }
    }

    pub fn is_zero(&self) -> bool {
        matches!(self, Self::Separated(in_space, _) if in_space.iter().all(|f| f.runs.is_empty()))
    }
}

/// A forcing at one time.
pub struct Force<'a> {
    forcing: &'a Forcing,
    t: f64,
    scale: f64,
    /// Each g of a separated forcing.
    signals: Vec<f64>,
}

impl Force<'_> {
    pub fn add_to(&self, field: &mut Strip<&mut [f64]>) {
        match self.forcing {
            Forcing::Separated(in_space, _) => {
                in_space
                    .iter()
                    .zip(&self.signals)
                    .filter(|(_, g)| **g != 0.0)
                    .for_each(|(f, g)| f.add_to(field, self.scale * g));
            }
            Forcing::Mixed { program, points, nodes } => {
                let own = within(nodes, |node| node.0, field);
                let points: Vec<Point> = points[own.clone()].iter().map(|&[x, y, z, _]| [x, y, z, self.t]).collect();
                for (&(slot, weight), value) in nodes[own].iter().zip(program.run(&points)) {
                    field.values[slot - field.first] += self.scale * weight * value;
                }
            }
        }
    }
}
