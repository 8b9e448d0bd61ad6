//! The terms of the loss in one window of time, and the points at which they are taken.

use std::f64::consts::PI;

use rand::seq::index::{sample, sample_weighted};
use rayon::prelude::*;

use crate::basis::RowMaker;
use crate::basis::{Ansatz, Piece, Transform};
use crate::config::schema::Sampler;
use crate::formula::{Formula, Point, TIME};
use crate::network::{Network, Rows};
use crate::norms::peak;
use crate::plan::Method;
use crate::problem::{Condition, Place, Problem, Term};
use crate::sampling::{Random, draw};

/// Candidates for each point that adaptive sampling keeps.
const CANDIDATES: usize = 4;

/// The width of a softened jump, in radians at the highest frequency.
const RIM: f64 = 3.8;

/// A window is brief below this share of the usual length, as between the edges of a short pulse.
const BRIEF: f64 = 0.25;

/// Σ weight · mean(residual²) over the conditions that are not exact.
pub struct Loss<'a> {
    problem: &'a Problem,
    method: &'a Method,
    span: [f64; 2],
    /// The window before, whose last state is this one's initial state.
    previous: Option<&'a Piece>,
    /// The measurements within the span, dimensionless.
    measured: Vec<(Point, f64)>,
    terms: Vec<LossTerm>,
}

struct LossTerm {
    condition: Condition,
    maker: RowMaker,
    count: usize,
    weight: f64,
}

/// One term at the points of one draw.
pub struct Sample<'a> {
    pub condition: &'a Condition,
    pub points: Vec<Point>,
    /// What its residuals are multiplied by.
    pub scale: f64,
    pub rows: Rows,
}

impl<'a> Loss<'a> {
    pub fn new(
        problem: &'a Problem,
        method: &'a Method,
        transform: &Transform,
        ansatz: &Ansatz,
        span: [f64; 2],
        previous: Option<&'a Piece>,
    ) -> Self {
        let (frame, all) = (&problem.frame, &problem.measurements);
        let is_last = span[1] >= (1.0 - 1e-12) * problem.extent[TIME];
        let mut measured: Vec<(Point, f64)> =
            frame.to_points(&all.points).into_iter().zip(all.values.iter().map(|u| u / frame.amplitude)).collect();
        measured.retain(|(point, _)| span[0] <= point[TIME] && (point[TIME] < span[1] || is_last));
        let data =
            measured.first().map(|_| Condition { term: Term::Data, unit: frame.amplitude, ..Condition::field() });
        let term = |mut condition: Condition| {
            let waived = condition.term == Term::InitialVelocity && !method.constraints.initial_velocity;
            if condition.place == Place::Start && previous.is_some() {
                condition.target = Formula::default();
            } else if waived || transform.exact.contains(&condition.term) {
                return None;
            }
            // Sines cannot follow the rim of a piston, and their attempts radiate. What the filter removes does not travel.
            if let Some(bandwidth) = method.bandwidth(problem).filter(|_| problem.rims.contains(&condition.place)) {
                let softened = condition.target.softened(RIM / bandwidth, frame.interior());
                // It reads the value a little beyond the rim, where the formula need not hold.
                if peak(&softened.values(&problem.survey(condition.place, 4096))).is_finite() {
                    condition.target = softened;
                }
            }
            // A residual moves the field in proportion to the time that it lasts.
            if condition.term == Term::Pde {
                let usual = problem.extent[TIME] / method.network.windows as f64;
                condition.natural_size *= (BRIEF * usual / (span[1] - span[0])).max(1.0);
            }
            let scale = if method.loss.scaled { condition.natural_size.recip() } else { condition.unit };
            let weight = method.loss.weights[problem.term_name(condition.term)] * scale * scale;
            let is_data = condition.term == Term::Data;
            let count = if is_data { method.sampling.data } else { method.sampling.count(problem, condition.place) };
            Some(LossTerm { maker: ansatz.row_maker(&condition), condition, count, weight })
        };
        let terms = problem.conditions().into_par_iter().chain(data).filter_map(term).collect();
        Self { problem, method, span, previous, measured, terms }
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.terms.iter().map(|term| self.problem.term_name(term.condition.term))
    }

    pub fn weights(&self) -> Vec<f64> {
        self.terms.iter().map(|term| term.weight).collect()
    }

    pub fn set_weights(&mut self, weights: &[f64]) {
        self.terms.iter_mut().zip(weights).for_each(|(term, weight)| term.weight = *weight);
    }

    /// Rows for each term, whose squared residuals add up to the loss.
    /// With a `guide`, points gather where its residuals are large.
    pub fn draw(&self, random: &mut Random, guide: Option<&Network>) -> Vec<Rows> {
        self.sample(random, guide).into_iter().map(|sample| sample.rows).collect()
    }

    /// What `draw` gives, with where it comes from.
    pub fn sample<'s>(&'s self, random: &mut Random, guide: Option<&Network>) -> Vec<Sample<'s>> {
        let of_term = |term: &'s LossTerm| {
            if term.condition.term == Term::Data {
                let chosen = sample(random, self.measured.len(), term.count.min(self.measured.len()));
                let (points, values): (Vec<Point>, Vec<f64>) = chosen.iter().map(|index| self.measured[index]).unzip();
                let mut sample = self.weighted(term, term.weight, points);
                sample.rows.targets_mut().zip(values).for_each(|(target, u)| *target += sample.scale * u);
                sample.rows.recurs = false;
                return sample;
            }
            let mut points =
                self.points(term, self.method.sampling.method, term.count * guide.map_or(1, |_| CANDIDATES), random);
            if let Some(network) = guide {
                // Residual-based adaptive distribution (Wu et al., 2023): the chance goes as |r| / mean |r| + 1.
                let sizes: Vec<f64> = network.residuals(&[self.rows(term, &points)]).iter().map(|r| r.abs()).collect();
                let mean = sizes.iter().sum::<f64>() / sizes.len() as f64;
                // Residuals that are not finite leave the points as they are; the stage then reports them.
                let kept = self.method.sampling.rows(self.problem, term.condition.place).min(sizes.len());
                if let Ok(chosen) = sample_weighted(random, sizes.len(), |i| sizes[i] / mean + 1.0, kept) {
                    points = chosen.iter().map(|i| points[i]).collect();
                }
            }
            self.weighted(term, term.weight, points)
        };
        self.terms.iter().map(of_term).collect()
    }

    /// The loss without the measurements, on points that training has not seen, with each term scaled and of weight 1.
    pub fn check(&self, network: &Network, random: &mut Random) -> f64 {
        let of_term = |term: &LossTerm| {
            let points = self.points(term, Sampler::Random, (term.count / 8).clamp(256, 2048), random);
            self.weighted(term, term.condition.natural_size.powi(-2), points).rows
        };
        let rows: Vec<Rows> = self.terms.iter().filter(|term| term.condition.term != Term::Data).map(of_term).collect();
        network.residuals(&rows).iter().map(|r| r * r).sum()
    }

    /// Moves each weight towards where its term's gradient would match their geometric mean, by a factor of 2 at most.
    /// Returns what each term's rows must be multiplied by.
    pub fn balance(&mut self, gradient_norms: &[f64]) -> Vec<f64> {
        let live = || gradient_norms.iter().filter(|norm| norm.is_normal());
        let mean = (live().map(|norm| norm.ln()).sum::<f64>() / live().count() as f64).exp();
        let reweigh = |(term, norm): (&mut LossTerm, &f64)| {
            let factor = if norm.is_normal() { (mean / norm).sqrt().clamp(0.5, 2.0) } else { 1.0 };
            term.weight *= factor;
            factor.sqrt()
        };
        self.terms.iter_mut().zip(gradient_norms).map(reweigh).collect()
    }

    /// A steady condition takes each position at t = 0 and a quarter period later, for its real and imaginary parts.
    fn points(&self, term: &LossTerm, sampler: Sampler, count: usize, random: &mut Random) -> Vec<Point> {
        let place = term.condition.place;
        let mut axes = self.problem.parameters(place);
        if !self.problem.frame.is_steady {
            return self.spread(place, &axes, sampler, count, random);
        }
        axes.retain(|axis| *axis != TIME);
        let positions = self.spread(place, &axes, sampler, if axes.is_empty() { 1 } else { count }, random);
        let at = |t: f64| positions.iter().map(move |&[x, y, z, _]| [x, y, z, t]);
        at(0.0).chain(at(0.25 * self.span[1])).collect()
    }

    /// About `count` points of `place`, drawn along `axes`.
    fn spread(&self, place: Place, axes: &[usize], sampler: Sampler, count: usize, random: &mut Random) -> Vec<Point> {
        let problem = self.problem;
        let crowding = self.method.sampling.crowding;
        // A surface's points are spread already, and have no ends to crowd.
        let first = usize::from(matches!(place, Place::Wall | Place::Interface(_)));
        let mut fractions = |count: f64| {
            let mut fractions = draw(sampler, axes, count.ceil() as usize, random);
            fractions
                .iter_mut()
                .flat_map(|fraction| &mut fraction[first..])
                .for_each(|f| *f += crowding * (0.5 - 0.5 * (PI * *f).cos() - *f));
            fractions
        };
        if !matches!(place, Place::Interior | Place::Start) {
            return problem.positions(place, self.span, &fractions(count as f64 / problem.fill(place)));
        }
        let zones = problem.zones.iter().zip(self.method.zone_shares(problem));
        zones
            .flat_map(|(zone, share)| zone.positions(self.span, &fractions(count as f64 * share / zone.fill)))
            .collect()
    }

    fn rows(&self, term: &LossTerm, points: &[Point]) -> Rows {
        let mut rows = term.maker.rows(points);
        if let Some(previous) = self.previous.filter(|_| term.condition.place == Place::Start) {
            rows.targets_mut()
                .zip(previous.residuals(&term.condition, points))
                .for_each(|(target, state)| *target += state);
        }
        rows
    }

    fn weighted<'s>(&self, term: &'s LossTerm, weight: f64, points: Vec<Point>) -> Sample<'s> {
        let (mut rows, scale) = (self.rows(term, &points), (weight / points.len() as f64).sqrt());
        rows.scale(scale);
        Sample { condition: &term.condition, points, scale, rows }
    }
}
