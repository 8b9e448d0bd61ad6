//! How far a model is from the reference, and how far the reference can be trusted.

use serde::{Deserialize, Serialize};

use super::Views;
use crate::config::Settings;
use crate::error::{Result, require};
use crate::formula::{Formula, Point, TIME};
use crate::inverse::DataScore;
use crate::norms::{relative_l2, rms};
use crate::problem::{Condition, Measurements, Problem};
use crate::reference::{Cost, Purpose, Reading, Reference};
use crate::solve::Model;

const ERROR_POINTS: usize = 1 << 15;
const RESIDUAL_POINTS: usize = 1 << 13;
const TIME_BINS: usize = 64;

#[derive(Clone, Serialize, Deserialize)]
pub struct Score {
    /// ‖u − reference‖ / ‖reference‖ over space and time.
    pub l2_relative: f64,
    /// Set when `l2_relative` is below the reference's own error: then only this bound is known.
    pub l2_bound: Option<f64>,
    /// The mean of |residual of the equation|, in the user's units.
    pub mean_residual: f64,
    /// "exact" or "leapfrog".
    pub reference: String,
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
    problem: &'a Problem,
    reference: Reference<'a>,
    /// Where errors are taken.
    points: Vec<Point>,
    /// Dimensionless, with its values at those points.
    exact: Option<(Vec<f64>, Formula)>,
}

impl<'a> Judge<'a> {
    pub fn new(settings: &Settings, problem: &'a Problem) -> Result<Self> {
        let (key, points) = ("reference.exact", problem.view_points(ERROR_POINTS));
        let exact =
            settings.reference.exact.as_ref().map(|exact| problem.scope.formula(key, exact, None)).transpose()?;
        let exact = exact.map(|exact| exact / problem.frame.amplitude).map(|exact| (exact.values(&points), exact));
        let finite = exact.iter().flat_map(|(values, _)| values).all(|value| value.is_finite());
        require(finite, key, "keep it finite on the whole domain")?;
        Ok(Self { problem, reference: Reference::new(problem, &settings.reference)?, points, exact })
    }

    pub fn cost(&self) -> Cost {
        self.reference.cost()
    }

    pub fn judge(&self, model: &Model, held_out: &Measurements) -> Result<(Score, Views)> {
        let (Self { problem, points, .. }, frame) = (self, &self.problem.frame);
        let (mut planes, pictured) = Views::lay_out(problem, model.pieces[0].cost());
        let [pictured, held] = [&pictured, &held_out.points].map(|points| frame.to_points(points));
        let all = [&points[..], &pictured, &held].concat();
        let (found, leapfrog) =
            (model.residuals(&Condition::field(), &all), self.reference.solve(&all, Reading::Field, Purpose::Map)?);
        let ends = [points.len(), points.len() + pictured.len()];
        let [found, solved] =
            [&found, &leapfrog.values].map(|all| (&all[..ends[0]], &all[ends[0]..ends[1]], &all[ends[1]..]));

        let shown = self.exact.as_ref().map_or_else(|| solved.1.to_vec(), |(_, exact)| exact.values(&pictured));
        let [prediction, shown] = [found.1, &shown].map(|values| frame.to_field(values, &problem.inside, &pictured));
        Views::fill(&mut planes, &prediction, &shown);

        let leapfrog_held = frame.to_field(solved.2, &problem.inside, &held);
        let data = DataScore::new(model, &problem.measurements, held_out, &leapfrog_held);

        let (truth, reference_error) =
            self.exact.as_ref().map_or((solved.0, leapfrog.error), |(exact, _)| (exact, 0.0));
        let (l2_relative, equation) = (relative_l2(found.0, truth), problem.equation());
        let residuals =
            model.residuals(&equation, &points[..points.len().min(RESIDUAL_POINTS / problem.dimensions.pow(2))]);
        let score = Score {
            l2_relative,
            l2_bound: (l2_relative < reference_error).then_some(l2_relative + reference_error),
            mean_residual: equation.unit * residuals.iter().map(|residual| residual.abs()).sum::<f64>()
                / residuals.len() as f64,
            reference: if self.exact.is_some() { "exact" } else { "leapfrog" }.into(),
            reference_error,
            unresolved: if self.exact.is_some() { Vec::new() } else { leapfrog.unresolved.clone() },
            exact_disagreement: Some(relative_l2(truth, solved.0))
                .filter(|distance| *distance > 10.0 * leapfrog.error + 1e-4),
            field_size: rms(found.0) * frame.amplitude,
            reference_size: rms(truth) * frame.amplitude,
            data,
        };
        Ok((score, Views { planes, error_in_time: self.error_in_time(found.0, truth) }))
    }

    fn error_in_time(&self, found: &[f64], truth: &[f64]) -> Vec<(f64, f64)> {
        let mut bins = vec![Vec::new(); TIME_BINS];
        for (point, (found, truth)) in self.points.iter().zip(found.iter().zip(truth)) {
            let bin = (point[TIME] / self.problem.extent[TIME] * TIME_BINS as f64) as usize;
            bins[bin.min(TIME_BINS - 1)].push(found - truth);
        }
        let middles = self.problem.frame.even_times(2 * TIME_BINS + 1).into_iter().skip(1).step_by(2);
        let size = rms(truth);
        middles.zip(bins).map(|(time, errors)| (time, rms(&errors) / size)).collect()
    }
}
