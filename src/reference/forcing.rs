//! A formula of space and time, evaluated on a fixed set of nodes at every step.

use std::ops::Range;

use rayon::prelude::*;

use super::cells::samples;
use super::leapfrog::Strip;
use super::stencil::Stencil;
use super::support::Bundle;
use super::update::within;
use crate::formula::{Formula, Point, Program, TIME};
use crate::norms::peak;
use crate::problem::Problem;
use crate::sampling::sobol;
use crate::simd::add_scaled;

pub enum Forcing {
    /// Σ f(x)·g(t): each weighted f, and the g together.
    Separated(Vec<Sparse>, Program),
    /// In order of the nodes' slots.
    Mixed { program: Program, points: Vec<Point>, nodes: Vec<(usize, f64)>, bundle: Bundle, negligible: f64 },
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

/// The size that is lost in rounding beside these values. Beside a pole nothing is, so that the solve meets it.
fn negligible(values: &[f64]) -> f64 {
    Some(1e-17 * peak(values)).filter(|size| size.is_finite()).unwrap_or(0.0)
}

/// The time of a node update with the problem's source, as a multiple of one without.
pub fn cost(problem: &Problem) -> f64 {
    match problem.source.separated() {
        Some(_) => 1.0,
        None => problem.source.program().cost(),
    }
}

impl Forcing {
    /// `formula` at `points`, times the weight of each node. If it jumps along `axes`, as at the rim of a piston,
    /// each node gets the mean over its cell.
    pub fn new(formula: &Formula, stencil: &Stencil, nodes: &[(usize, f64)], points: &[Point], axes: &[usize]) -> Self {
        let (grid, formula) = (&stencil.grid, &stencil.problem.frame.nudged(formula.clone(), &[TIME]));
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
            let (nodes, mut points): (_, Vec<Point>) = all.into_iter().unzip();
            // A peak that these scattered times miss only makes the formula count in more places.
            for (point, share) in points.iter_mut().zip(sobol(0, 0)) {
                point[TIME] = share * stencil.problem.extent[TIME];
            }
            let (program, bundle) = (formula.program(), Bundle::new(&points, 0..points.len()));
            let negligible = negligible(&program.run(&points));
            return Self::Mixed { program, points, nodes, bundle, negligible };
        };
        let weighted = |(f, _): &(Formula, Formula)| {
            let (mut means, (share, samples)) = (vec![0.0; nodes.len()], spread(f, most));
            samples.for_each(|points| add_scaled(&mut means, share, &f.values(&points)));
            let negligible = negligible(&means);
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
        let mut force = Force { forcing: self, t, scale, signals: Vec::new(), support: Vec::new() };
        match self {
            Self::Separated(_, in_time) => force.signals = in_time.run(&[[0.0, 0.0, 0.0, t]]),
            Self::Mixed { program, bundle, negligible, .. } => bundle.find(program, t, *negligible, &mut force.support),
        }
        force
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
    /// The nodes at which a mixed one matters.
    support: Vec<Range<usize>>,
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
            Forcing::Mixed { program, points, nodes, .. } => {
                let Range { start, end } = within(nodes, |node| node.0, field);
                let support = &self.support[self.support.partition_point(|range| range.end <= start)..];
                for range in support.iter().take_while(|range| range.start < end) {
                    let own = range.start.max(start)..range.end.min(end);
                    let points: Vec<Point> =
                        points[own.clone()].iter().map(|&[x, y, z, _]| [x, y, z, self.t]).collect();
                    for (&(slot, weight), value) in nodes[own].iter().zip(program.run(&points)) {
                        field.values[slot - field.first] += self.scale * weight * value;
                    }
                }
            }
        }
    }
}
