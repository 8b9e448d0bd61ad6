//! Gauss-Newton from one estimate down to the nearest minimum of the misfit.

use faer::{Col, ColRef, Mat};
use serde::{Deserialize, Serialize};

use super::forward::{Grade, Solved, Solver};
use super::step::Linearised;
use crate::config::Constant;
use crate::error::{Error, Result};
use crate::norms::rms;
use crate::optimize::dense::product;
use crate::simd::{difference, dot};

/// Each try is a third as long as the one before.
const TRIES: i32 = 5;

#[derive(Clone, Serialize, Deserialize)]
pub struct Fit {
    pub estimate: Vec<f64>,
    /// ‖measured − field‖ / ‖measured‖
    pub misfit: f64,
    /// Whether the residuals are small, or rough as noise is.
    pub explains: bool,
    /// For each constant, unless the measurements cannot determine it.
    pub standard_errors: Vec<Option<f64>>,
    /// Whether a further step would be lost in the noise.
    pub settled: bool,
    /// For each constant, the step of its finite difference.
    nudges: Vec<f64>,
}

impl Fit {
    pub(super) fn starting_at(estimate: Vec<f64>, constants: &[Constant]) -> Self {
        let nudge = |(constant, value): (&Constant, &f64)| 1e-3 * constant.scale(*value).unwrap_or(1.0);
        let (nudges, standard_errors) =
            (constants.iter().zip(&estimate).map(nudge).collect(), vec![None; constants.len()]);
        Self { estimate, misfit: f64::INFINITY, explains: false, standard_errors, settled: false, nudges }
    }
}

pub struct Descent<'a> {
    pub solver: &'a Solver<'a>,
    pub grade: Grade,
    /// Whether differences are central, as standard errors need.
    pub is_final: bool,
    /// The solve at the estimate that the last step ended on.
    pub solved: Option<Solved>,
}

impl Descent<'_> {
    /// The part of the network's error that does not follow the estimate smoothly, and so spoils differences.
    fn error(&self) -> f64 {
        (0.1 * self.grade.error).clamp(1e-8, 3e-3)
    }

    /// The change in the field at which a difference is spoilt as much by curvature as by that error.
    fn best_change(&self) -> f64 {
        self.error().powf(if self.is_final { 1.0 / 3.0 } else { 0.5 })
    }

    pub fn step(&mut self, mut fit: Fit) -> Result<Fit> {
        let (study, count) = (self.solver.study, self.solver.study.bounds.len());
        let solved = self.solved.take().map_or_else(|| self.solver.solve(&fit.estimate, self.grade), Ok)?;
        let mut jacobian = Mat::zeros(solved.residuals.len(), fit.estimate.len());
        if !study.maps.is_empty() {
            self.solver.map_sensitivities(&solved, jacobian.get_mut(.., count..))?;
        }
        let residuals = solved.residuals;
        for index in 0..count {
            jacobian.col_mut(index).copy_from(self.column(&mut fit, index, &residuals));
        }
        let (all, resolution) = (vec![true; count], self.error() / self.best_change());
        let model = Linearised {
            jacobian: jacobian.as_ref(),
            residuals: &residuals,
            estimate: &fit.estimate,
            maps: &study.maps,
            free: &all,
            resolution,
        };
        let lost =
            || Error::setting("data", "the field is not finite near this estimate; give other guesses, or bounds");
        let mut step = model.step().ok_or_else(lost)?;
        // Residuals that follow one another count as fewer.
        let smoothness = study.fitted.smoothness(&residuals).clamp(0.0, 0.99);
        let widen = |error: Option<f64>| Some(error? * ((1.0 + smoothness) / (1.0 - smoothness)).sqrt());
        fit.standard_errors = model.standard_errors(&step).into_iter().map(widen).collect();
        let may_move = |(i, bounds): (usize, &[f64; 2])| fit.estimate[i] != bounds[usize::from(step.change[i] > 0.0)];
        let free: Vec<bool> = study.bounds.iter().enumerate().map(may_move).collect();
        if free != all {
            step = Linearised { free: &free, ..model }.step().ok_or_else(lost)?;
        }

        let (size, moved) = (rms(&residuals), product(jacobian.as_ref(), ColRef::from_slice(&step.change)));
        let foreseen: Vec<f64> = (ColRef::from_slice(&residuals) - &moved).iter().copied().collect();
        let expected = rms(&foreseen);
        // A step of one standard error in one constant moves the field by one residual's worth.
        let negligible = expected * (0.1 * (fit.estimate.len() - count) as f64 + 0.02).sqrt();
        let floor = 0.1 * self.error() * rms(&study.fitted.values) * (residuals.len() as f64).sqrt();
        self.judge(&mut fit, &residuals);
        fit.settled = true;
        if moved.norm_l2() > if self.is_final || count == 0 { negligible } else { 3.0 * negligible }.max(floor) {
            let attempt = |power: i32| self.advance(&fit.estimate, &step.change, 3f64.powi(-power));
            let worst = worst_acceptable(size, expected, self.grade.error * rms(&study.fitted.values));
            let is_better = |(_, solved): &(_, Solved)| rms(&solved.residuals) < worst;
            // While an amplitude is far off, so are the derivatives by all else. Then one constant alone may do better.
            let alone = (count > 1 && fit.misfit > 0.5).then(|| best_alone(&jacobian, count, &residuals)).flatten();
            let alone = alone.and_then(|change| self.advance(&fit.estimate, &change, 1.0)).filter(is_better);
            let steps = alone.into_iter().chain((0..TRIES).filter_map(attempt).find(is_better));
            if let Some((estimate, solved)) = steps.min_by(|a, b| rms(&a.1.residuals).total_cmp(&rms(&b.1.residuals))) {
                // Far from any good fit, steps only creep. And maps that did as foreseen need no further step.
                let creeps = rms(&solved.residuals) > size * if self.is_final || count == 0 { 1.0 } else { 0.99 };
                let surprise = ColRef::from_slice(&difference(&solved.residuals, &foreseen)).norm_l2();
                (fit.estimate, fit.settled) = (estimate, creeps || count == 0 && surprise < 3.0 * negligible);
                self.judge(&mut fit, &solved.residuals);
                self.solved = Some(solved);
            }
        }
        Ok(fit)
    }

    fn judge(&self, fit: &mut Fit, residuals: &[f64]) {
        let measurements = &self.solver.study.fitted;
        fit.misfit = rms(residuals) / rms(&measurements.values);
        fit.explains =
            fit.misfit < self.grade.error.clamp(0.02, 0.1) || measurements.leave_noise(residuals) == Some(true);
    }

    /// The estimate `length` along `change`, within the bounds, and its solve; `None` if the problem there is not valid.
    fn advance(&self, from: &[f64], change: &[f64], length: f64) -> Option<(Vec<f64>, Solved)> {
        let mut to: Vec<f64> = from.iter().zip(change).map(|(from, change)| from + length * change).collect();
        to.iter_mut().zip(&self.solver.study.bounds).for_each(|(to, [low, high])| *to = to.clamp(*low, *high));
        self.solver.solve(&to, self.grade).ok().map(|solved| (to, solved))
    }

    /// The field's derivative by one constant, or zeros if its effect is lost in the network's error.
    fn column(&self, fit: &mut Fit, index: usize, residuals: &[f64]) -> Col<f64> {
        let nudged = |by: f64| {
            let mut estimate = fit.estimate.clone();
            estimate[index] += by;
            Some((by, self.solver.solve(&estimate, self.grade).ok()?.residuals))
        };
        let constant = &self.solver.config.unknowns.constants[index];
        let longest = constant.scale(fit.estimate[index]).unwrap_or(1e12);
        let (size, nudge) = (rms(&self.solver.study.fitted.values), &mut fit.nudges[index]);
        for attempt in 1.. {
            let Some((by, ahead)) = nudged(*nudge).or_else(|| nudged(-*nudge)) else { break };
            let change = rms(&difference(residuals, &ahead)) / size;
            let ratio = (self.best_change() / change).clamp(1e-3, 1e3);
            let is_apt = (0.25..4.0).contains(&ratio) || ratio > 1.0 && *nudge >= longest || attempt == 8;
            *nudge = (*nudge * ratio).min(longest);
            if is_apt && change > 3.0 * self.error() {
                let (back, behind) = self.is_final.then(|| nudged(-by)).flatten().unwrap_or((0.0, residuals.to_vec()));
                return Col::from_fn(ahead.len(), |i| (behind[i] - ahead[i]) / (by - back));
            } else if is_apt {
                break;
            }
        }
        Col::zeros(residuals.len())
    }
}

/// The largest residual, in root mean square, that a step may leave. A smoother map fits a little worse, as the linear
/// model expects. And each estimate gets a network of its own, whose error can hide what a last small step gains.
fn worst_acceptable(before: f64, expected: f64, network_error: f64) -> f64 {
    before.max(expected + 0.5 * (expected - before)).hypot(0.3 * network_error)
}

/// The step in one of the first `count` unknowns that lowers the linearised misfit most.
fn best_alone(jacobian: &Mat<f64>, count: usize, residuals: &[f64]) -> Option<Vec<f64>> {
    let fit = |index: usize| {
        let column = jacobian.col_as_slice(index);
        let change = dot(column, residuals) / dot(column, column);
        change.is_finite().then(|| (change * dot(column, residuals), index, change))
    };
    let (_, index, change) = (0..count).filter_map(fit).max_by(|a, b| a.0.total_cmp(&b.0))?;
    Some((0..jacobian.ncols()).map(|other| if other == index { change } else { 0.0 }).collect())
}

#[cfg(test)]
mod tests {
    use super::worst_acceptable;

    #[test]
    fn a_step_may_lose_what_the_networks_error_hides_and_no_more() {
        assert_eq!(worst_acceptable(0.12, 0.119, 0.0), 0.12);
        let with_error = worst_acceptable(0.12, 0.119, 0.03);
        assert!(0.12_f64.hypot(0.005) < with_error && with_error < 0.12_f64.hypot(0.03));
    }
}
