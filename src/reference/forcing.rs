//! A formula of space and time, evaluated on a fixed set of nodes at every step.

use std::ops::Range;

use rayon::prelude::*;

use super::cells::samples;
use super::clock::Clock;
use super::leapfrog::Strip;
use super::loads::Beyond;
use super::stencil::Stencil;
use super::support::Bundle;
use super::update::within;
use crate::formula::{Formula, Point, Program, TIME};
use crate::norms::peak;
use crate::problem::{Bowl, Place, PlaneWave, PointSource, Problem};
use crate::sampling::sobol;
use crate::simd::add_scaled;

pub enum Forcing {
    /// Σ f(x)·g(t): each weighted f, with its g at each level.
    Separated(Vec<(Sparse, Vec<f64>)>),
    /// In order of the nodes' slots.
    Mixed { program: Program, points: Vec<Point>, nodes: Vec<(usize, f64)>, bundle: Bundle, negligible: f64 },
}

/// The nodes that a formula acts on.
pub struct Target<'a> {
    pub place: Place,
    /// Each slot, with its weight.
    pub nodes: &'a [(usize, f64)],
    /// Where each reads the formula. In the interior that is at the node itself, and this is empty.
    pub points: &'a [Point],
    /// Whether the formula is a force, which counts by its mean over time, and not a value at each level.
    pub is_force: bool,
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

    /// Each slot, with its value.
    pub fn entries(&self) -> impl Iterator<Item = (usize, f64)> {
        self.runs.iter().flat_map(|(first, values)| (*first..).zip(self.values[values.clone()].iter().copied()))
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
    match problem.sources.volume.separated() {
        None if !problem.frame.is_steady => problem.sources.volume.program().cost(),
        _ => 1.0,
    }
}

impl Forcing {
    pub fn new(formula: &Formula, stencil: &Stencil, target: &Target, clock: Clock) -> Self {
        let formula = stencil.problem.frame.nudged(formula.clone(), &[TIME]);
        let Some(pairs) = clock.terms(&formula) else { return Self::mixed(&formula, stencil, target) };
        let slots: Vec<usize> = target.nodes.par_iter().map(|node| node.0).collect();
        let term = |(shape, signal): &(Formula, Formula)| {
            let means = match target.place {
                Place::Interior => stencil.means(shape, target.place, &slots, Beyond::Zero),
                Place::Face(_) => stencil.means(shape, target.place, &slots, Beyond::Continued),
                _ => shape.values(target.points),
            };
            let negligible = negligible(&means);
            let notable =
                target.nodes.par_iter().zip(means).filter(|(_, mean)| mean.is_nan() || mean.abs() > negligible);
            let shape = Sparse::new(notable.map(|(&(slot, weight), mean)| (slot, weight * mean)).collect());
            if shape.runs.is_empty() {
                return None;
            }
            Some((shape, if target.is_force { stencil.step_means(signal, clock) } else { clock.tabulate(signal) }))
        };
        Self::Separated(pairs.iter().filter_map(term).collect())
    }

    /// The problem's point sources; `gain` turns a node's acceleration into its change.
    pub fn of_points(stencil: &Stencil, clock: Clock, gain: impl Fn(usize) -> f64 + Sync) -> Self {
        let term = |point: &PointSource| {
            let forces = stencil.point_forces(&point.position).into_iter();
            let shape = Sparse::new(forces.map(|(slot, force)| (slot, force * gain(slot))).collect());
            (shape, stencil.step_means(&point.flux(stencil.problem), clock))
        };
        Self::Separated(stencil.problem.sources.points.par_iter().map(term).collect())
    }

    /// Likewise its bowls, whose force is the time derivative of this.
    pub fn of_bowls(stencil: &Stencil, clock: Clock, gain: impl Fn(usize) -> f64 + Sync) -> Self {
        let term = |bowl: &Bowl| {
            let forces = stencil.bowl_forces(bowl).into_iter();
            let shape = Sparse::new(forces.map(|(slot, force)| (slot, force * gain(slot))).collect());
            (shape, clock.tabulate(&bowl.signal))
        };
        Self::Separated(stencil.problem.sources.bowls.par_iter().map(term).collect())
    }

    /// Likewise a plane wave.
    pub fn of_wave(wave: &PlaneWave, stencil: &Stencil, clock: Clock, gain: impl Fn(usize) -> f64) -> Self {
        let links = stencil.incident_links(wave, clock.dt);
        let nodes: Vec<(usize, f64)> = links.iter().map(|link| (link.slot, link.weight * gain(link.slot))).collect();
        let points: Vec<Point> = links.iter().map(|link| link.point).collect();
        // As on a wall, each node reads the formula at a point of its own.
        let target = Target { place: Place::Wall, nodes: &nodes, points: &points, is_force: false };
        Self::new(&wave.field(), stencil, &target, clock)
    }

    /// If the formula jumps in space, as at the rim of a focused piston, each node takes several samples of its cell.
    fn mixed(formula: &Formula, stencil: &Stencil, target: &Target) -> Self {
        let (problem, grid) = (stencil.problem, &stencil.grid);
        let mut axes = problem.free_axes(target.place);
        axes.retain(|&axis| axis != TIME && target.place != Place::Wall);
        // A source that fills a plane or a volume cannot afford them.
        let is_sampled = !formula.gates(&axes).is_empty() && (axes.len() < problem.dimensions || axes.len() == 1);
        let offsets = samples(&axes, if is_sampled { 16 / axes.len().pow(2) } else { 1 });
        let mut all = Vec::new();
        for (index, &(slot, weight)) in target.nodes.iter().enumerate() {
            let own_point = target.points.get(index).copied().filter(|_| !is_sampled);
            let in_box = if target.place == Place::Interior { grid.share_in_box(slot) } else { 1.0 };
            let node = (slot, weight * in_box / offsets.len() as f64);
            all.extend(offsets.iter().map(|offset| (node, own_point.unwrap_or_else(|| grid.point(slot, *offset)))));
        }
        all.sort_by_key(|(node, _)| node.0);
        let (nodes, mut points): (_, Vec<Point>) = all.into_iter().unzip();
        // A peak that these scattered times miss only makes the formula count in more places.
        for (point, share) in points.iter_mut().zip(sobol(0, 0)) {
            point[TIME] = share * problem.extent[TIME];
        }
        let program = formula.program();
        let bundle = Bundle::new(&points, 0..points.len());
        let negligible = negligible(&program.run(&points));
        Self::Mixed { program, points, nodes, bundle, negligible }
    }

    /// `scale` times the values at one `level`.
    pub fn at(&self, level: usize, clock: Clock, scale: f64) -> Force<'_> {
        let mut force =
            Force { forcing: self, entry: clock.entry(level), t: level as f64 * clock.dt, scale, support: Vec::new() };
        if let Self::Mixed { program, bundle, negligible, .. } = self {
            bundle.find(program, force.t, *negligible, &mut force.support);
        }
        force
    }

    pub fn is_mixed(&self) -> bool {
        matches!(self, Self::Mixed { .. })
    }

    pub fn is_zero(&self) -> bool {
        matches!(self, Self::Separated(terms) if terms.is_empty())
    }
}

/// A forcing at one time.
pub struct Force<'a> {
    forcing: &'a Forcing,
    /// In the tables of a separated one.
    entry: usize,
    t: f64,
    scale: f64,
    /// The nodes at which a mixed one matters.
    pub support: Vec<Range<usize>>,
}

impl Force<'_> {
    /// The factor of each term of a separated one.
    pub fn amplitudes(&self) -> Vec<f64> {
        let Forcing::Separated(terms) = self.forcing else { return Vec::new() };
        terms.iter().map(|(_, signal)| self.scale * signal[self.entry]).collect()
    }

    /// Visits the slot of each of a mixed one's `samples`, and what it adds there.
    pub fn each_sample(&self, samples: Range<usize>, mut visit: impl FnMut(usize, f64)) {
        let Forcing::Mixed { program, points, nodes, .. } = self.forcing else { return };
        let points: Vec<Point> = points[samples.clone()].iter().map(|&[x, y, z, _]| [x, y, z, self.t]).collect();
        for (&(slot, weight), value) in nodes[samples].iter().zip(program.run(&points)) {
            visit(slot, self.scale * weight * value);
        }
    }

    pub fn add_to(&self, field: &mut Strip<&mut [f64]>) {
        match self.forcing {
            Forcing::Separated(terms) => {
                let sounding = terms.iter().filter(|(_, signal)| signal[self.entry] != 0.0);
                sounding.for_each(|(shape, signal)| shape.add_to(field, self.scale * signal[self.entry]));
            }
            Forcing::Mixed { nodes, .. } => {
                let Range { start, end } = within(nodes, |node| node.0, field);
                let support = &self.support[self.support.partition_point(|range| range.end <= start)..];
                for range in support.iter().take_while(|range| range.start < end) {
                    let own = range.start.max(start)..range.end.min(end);
                    self.each_sample(own, |slot, value| field.values[slot - field.first] += value);
                }
            }
        }
    }
}
