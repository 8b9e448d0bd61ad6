//! How far a model is from the reference, and how far the reference can be trusted.

use serde::{Deserialize, Serialize};

use super::Views;
use super::training::Training;
use crate::config::Settings;
use crate::error::{Result, require};
use crate::formula::{Formula, Point, SPACE, TIME};
use crate::inverse::DataScore;
use crate::journal::Journal;
use crate::norms::{relative_l2, rms};
use crate::plan::local::LocalMethod;
use crate::problem::{Measurements, Problem};
use crate::reference::{Cost, Purpose, Reading, Reference, UNRELIABLE};
use crate::solve::{Event, LocalTrainer, Observer};

pub const ERROR_POINTS: usize = 1 << 15;
const TIME_BINS: usize = 64;
/// The leapfrog solver may spend the first share of what local networks did. If that buys no grid it may spend the second,
/// which a finer solve would cost too. It may always spend so many operations: a second or so.
const ALLOWANCES: [f64; 2] = [0.4, 1.5];
const LEAST_ALLOWANCE: f64 = 6e10;
/// A reference that is this many times its own error from a field disagrees with it, however coarse it is.
const DISAGREEMENT: f64 = 3.0;
/// A grid cannot hold a point's field within this many cells of it.
const NEAR_CELLS: f64 = 8.0;

/// What a verdict rests on.
#[derive(Clone, Copy, PartialEq, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Check {
    /// The file's own formula.
    Exact,
    Leapfrog,
    /// Local networks on other boxes and at a lower tolerance, where the leapfrog solver would cost too much.
    FinerSolve,
    /// The estimate of the local networks alone, where a finer solve would not fit either.
    Estimate,
}

/// What local networks know of themselves.
#[derive(Clone, Copy)]
pub struct Backing {
    pub estimated_error: f64,
    pub operations: f64,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Score {
    /// ‖u − reference‖ / ‖reference‖ over space and time.
    pub l2_relative: f64,
    /// Set when `l2_relative` is below the reference's own error: then only this bound is known.
    pub l2_bound: Option<f64>,
    /// The mean of |residual of the equation|, in the user's units.
    pub mean_residual: f64,
    pub reference: Check,
    pub reference_error: f64,
    /// What the leapfrog grid could not resolve, where that is the reference.
    #[serde(default)]
    pub unresolved: Vec<String>,
    /// Set when the exact solution given is not the leapfrog solver's: their relative distance.
    pub exact_disagreement: Option<f64>,
    /// Root mean squares, in the user's units.
    pub field_size: f64,
    pub reference_size: f64,
    pub data: Option<DataScore>,
}

/// What a model of one problem is held against.
pub struct Judge<'a> {
    settings: &'a Settings,
    problem: &'a Problem,
    /// Where errors are taken.
    points: Vec<Point>,
    /// Dimensionless.
    exact: Option<Formula>,
}

/// A second solution at the judge's points, and then at any others.
struct Second {
    check: Check,
    values: Vec<f64>,
    error: f64,
    unresolved: Vec<String>,
    /// Those of the judge's points at which it counts.
    counted: Vec<usize>,
}

impl Second {
    fn counted_of(&self, values: &[f64]) -> Vec<f64> {
        self.counted.iter().map(|&index| values[index]).collect()
    }

    fn distance(&self, values: &[f64]) -> f64 {
        relative_l2(&self.counted_of(values), &self.counted_of(&self.values))
    }

    /// Whether it shows a field with these `values` to be right, or to be wrong.
    fn decides(&self, values: &[f64]) -> bool {
        let distance = self.distance(values);
        self.unresolved.is_empty() && (distance + self.error <= UNRELIABLE || distance > DISAGREEMENT * self.error)
    }
}

impl<'a> Judge<'a> {
    pub fn new(settings: &'a Settings, problem: &'a Problem) -> Result<Self> {
        let key = "reference.exact";
        let points = problem.view_points(ERROR_POINTS);
        let exact =
            settings.reference.exact.as_ref().map(|exact| problem.scope.formula(key, exact, None)).transpose()?;
        let exact = exact.map(|exact| exact / problem.frame.amplitude);
        let is_finite = exact.iter().flat_map(|exact| exact.values(&points)).all(f64::is_finite);
        require(is_finite, key, "keep it finite on the whole domain").map(|()| Self {
            settings,
            problem,
            points,
            exact,
        })
    }

    /// What the leapfrog solver would take with no allowance; `None` if the problem is too large for it.
    pub fn cost(&self) -> Result<Option<Cost>> {
        Ok(Reference::within(self.problem, &self.settings.reference, f64::INFINITY)?.map(|reference| reference.cost()))
    }

    pub fn judge(&self, training: &Training, held_out: &Measurements, observer: Observer) -> Result<(Score, Views)> {
        let (problem, frame, model) = (self.problem, &self.problem.frame, &training.model);
        let (mut planes, pictured) = Views::lay_out(problem, model.cost_of_value());
        let [pictured, held] = [&pictured, &held_out.points].map(|points| frame.to_points(points));
        let all = [&self.points[..], &pictured, &held].concat();
        let in_pictures = self.points.len()..self.points.len() + pictured.len();
        let found = model.values(&all);
        let solved = self.second_solution(training, &all, &found, observer)?;

        let held_values = frame.to_field(&solved.values[in_pictures.end..], &problem.inside, &held);
        let data = DataScore::new(model, &problem.measurements, held_out, &held_values);
        let exact = self.exact.as_ref().map(|exact| self.second(Check::Exact, exact.values(&all), 0.0));
        let exact_disagreement =
            exact.as_ref().filter(|_| solved.check != Check::Estimate).map(|exact| solved.distance(&exact.values));
        let exact_disagreement = exact_disagreement.filter(|distance| *distance > 10.0 * solved.error + 1e-4);
        let truth = exact.unwrap_or(solved);

        let [prediction, shown] =
            [&found, &truth.values].map(|all| frame.to_field(&all[in_pictures.clone()], &problem.inside, &pictured));
        Views::fill(&mut planes, &prediction, &shown);
        let l2_relative = if truth.check == Check::Estimate { truth.error } else { truth.distance(&found) };
        let score = Score {
            l2_relative,
            l2_bound: (l2_relative < truth.error).then_some(l2_relative + truth.error),
            mean_residual: problem.equation().unit * training.mean_residual,
            reference: truth.check,
            reference_error: truth.error,
            unresolved: truth.unresolved.clone(),
            exact_disagreement,
            field_size: rms(&truth.counted_of(&found)) * frame.amplitude,
            reference_size: rms(&truth.counted_of(&truth.values)) * frame.amplitude,
            data,
        };
        Ok((score, Views { planes, error_in_time: self.error_in_time(&found, &truth) }))
    }

    fn second(&self, check: Check, values: Vec<f64>, error: f64) -> Second {
        Second { check, values, error, unresolved: Vec::new(), counted: (0..self.points.len()).collect() }
    }

    /// The leapfrog solver shares nothing with a network but the problem, so it goes first.
    fn second_solution(
        &self,
        training: &Training,
        points: &[Point],
        found: &[f64],
        observer: Observer,
    ) -> Result<Second> {
        let typed = &self.settings.reference;
        let spent = training.backing.map_or(f64::INFINITY, |backing| backing.operations);
        let within =
            |share: f64| Reference::within(self.problem, typed, LEAST_ALLOWANCE.max(share * spent)).transpose();
        if let Some(reference) = ALLOWANCES.into_iter().find_map(within).transpose()? {
            observer(Event::Task("scoring against the leapfrog solver"));
            let leapfrog = self.leapfrog(&reference, points, training.backing.is_some());
            // A steady field can exist where steps in time blow up, as over a robin face that carries a surface wave.
            let decides = leapfrog.as_ref().is_ok_and(|leapfrog| leapfrog.decides(found));
            if training.backing.is_none() || typed.cells.is_some() || decides {
                return leapfrog;
            }
        }
        observer(Event::Task("scoring against a finer solve"));
        let method = LocalMethod::new(&self.settings.auto, self.problem)?.finer();
        let solve = || LocalTrainer::new(self.problem, method, &mut |_| {}, &mut Journal::none()).train();
        match (method.check_limits(self.problem).and_then(|()| solve()), training.backing) {
            (Ok(finer), _) => Ok(self.second(Check::FinerSolve, finer.model.values(points), finer.estimated_error)),
            (Err(_), Some(backing)) => Ok(self.second(Check::Estimate, found.to_vec(), backing.estimated_error)),
            (Err(error), None) => Err(error),
        }
    }

    /// Against a field that `holds_points` exactly, it does not count close to them.
    fn leapfrog(&self, reference: &Reference, points: &[Point], holds_points: bool) -> Result<Second> {
        let problem = self.problem.stated();
        let solution = reference.solve(points, Reading::Field, Purpose::Map)?;
        let length = |axis: usize| problem.frame.view(axis)[1] - problem.frame.view(axis)[0];
        let cell =
            solution.cells.iter().enumerate().map(|(axis, count)| length(axis) / *count as f64).fold(0.0, f64::max);
        let singular = if holds_points && problem.dimensions > 1 { &problem.sources.points[..] } else { &[] };
        let is_clear = |&index: &usize| {
            let square =
                |source: &Point| SPACE.map(|axis| (points[index][axis] - source[axis]).powi(2)).iter().sum::<f64>();
            singular.iter().all(|source| square(&source.position) > (NEAR_CELLS * cell).powi(2))
        };
        let counted: Vec<usize> = (0..self.points.len()).filter(is_clear).collect();
        let error = if counted.is_empty() { f64::INFINITY } else { solution.error };
        Ok(Second { check: Check::Leapfrog, values: solution.values, error, unresolved: solution.unresolved, counted })
    }

    fn error_in_time(&self, found: &[f64], truth: &Second) -> Vec<(f64, f64)> {
        let mut bins = vec![Vec::new(); TIME_BINS];
        for &index in &truth.counted {
            let bin = (self.points[index][TIME] / self.problem.extent[TIME] * TIME_BINS as f64) as usize;
            bins[bin.min(TIME_BINS - 1)].push(found[index] - truth.values[index]);
        }
        let middles = self.problem.frame.even_times(2 * TIME_BINS + 1).into_iter().skip(1).step_by(2);
        let size = rms(&truth.counted_of(&truth.values));
        middles.zip(bins).map(|(time, errors)| (time, rms(&errors) / size)).collect()
    }
}
