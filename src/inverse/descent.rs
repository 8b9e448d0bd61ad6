//! Gauss-Newton from one estimate down to the nearest minimum of the misfit.

use faer::{Col, ColRef, Mat};
use serde::{Deserialize, Serialize};

use super::forward::{Grade, Solved, Solver};
use super::noise::Noise;
use super::residuals::{SLIGHT, are_noise};
use super::step::Linearised;
use crate::config::Constant;
use crate::error::{Error, Result};
use crate::linalg::dense::product;
use crate::norms::rms;
use crate::simd::{difference, dot};

/// Each try is a third as long as the one before.
const TRIES: i32 = 5;
/// A descent may gain this many times what the linear model foresees, in the squared misfit.
pub const OPTIMISM: f64 = 1.5;
/// Minima further apart than this many standard errors are distinct.
const APART: f64 = 4.0;

#[derive(Clone, Serialize, Deserialize)]
pub struct Fit {
    pub estimate: Vec<f64>,
    /// ‖measured − field‖ / ‖measured‖
    pub misfit: f64,
    /// The least misfit that further steps might reach.
    pub hope: f64,
    /// The network's own, as a share of the measurements.
    pub error: f64,
    /// Whether the residuals are noise, if the measurements can tell.
    pub leaves_noise: Option<bool>,
    /// The number of independent measurements, as far as the constants are concerned.
    pub effective_samples: f64,
    /// How the field at the held-out measurements would differ, had they been left out.
    pub held_out_shift: Vec<f64>,
    /// For each constant, unless the measurements cannot determine it.
    pub standard_errors: Vec<Option<f64>>,
    /// Whether a further step would be lost in the noise.
    pub settled: bool,
    /// For each constant, the step of its finite difference.
    pub(super) nudges: Vec<f64>,
}

impl Fit {
    pub(super) fn starting_at(estimate: Vec<f64>, constants: &[Constant]) -> Self {
        let nudge = |(constant, value): (&Constant, &f64)| 1e-3 * constant.scale(*value).unwrap_or(1.0);
        Self {
            nudges: constants.iter().zip(&estimate).map(nudge).collect(),
            estimate,
            misfit: f64::INFINITY,
            hope: 0.0,
            error: 0.0,
            leaves_noise: None,
            effective_samples: 1.0,
            held_out_shift: Vec::new(),
            standard_errors: vec![None; constants.len()],
            settled: false,
        }
    }

    /// Whether it leaves noise, or next to nothing.
    pub fn explains(&self) -> bool {
        self.leaves_noise.unwrap_or(self.misfit < SLIGHT.max(self.error))
    }

    /// The misfit at which twice the log of the likelihood ratio to this fit, N ln(misfit² / own²), is `chi_square`.
    /// What the network's error could hide is granted too.
    pub fn misfit_at(&self, chi_square: f64) -> f64 {
        self.misfit.hypot(self.error) * (0.5 * chi_square / self.effective_samples).exp()
    }

    /// Whether some constant of `other` lies beyond what this fit's standard errors allow.
    pub fn is_apart_from(&self, other: &Self) -> bool {
        let distances = difference(&self.estimate, &other.estimate);
        self.standard_errors.iter().zip(distances).any(|(error, gap)| error.is_some_and(|it| gap.abs() > APART * it))
    }
}

pub struct Descent<'a> {
    pub solver: &'a Solver<'a>,
    pub grade: Grade,
    /// Whether differences are central, as standard errors need.
    pub is_final: bool,
    /// The descent is given up when it has no hope of a misfit below this.
    pub bar: f64,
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
        let Self { grade, is_final, bar, .. } = *self;
        let columns = self.solver.for_each(&Vec::from_iter(0..count), grade, |solver, &index| {
            Descent { solver, grade, is_final, bar, solved: None }.column(&fit, index, &residuals)
        });
        for (index, (column, nudge)) in columns.into_iter().enumerate() {
            jacobian.col_mut(index).copy_from(column);
            fit.nudges[index] = nudge;
        }
        let (all, resolution) = (vec![true; count], self.error() / self.best_change());
        let from = fit.estimate.clone();
        let model = Linearised {
            jacobian: jacobian.as_ref(),
            residuals: &residuals,
            estimate: &from,
            maps: &study.maps,
            free: &all,
            resolution,
        };
        let lost =
            || Error::setting("data", "the field is not finite near this estimate; give other guesses, or bounds");
        let mut step = model.step().ok_or_else(lost)?;
        let measured = rms(&study.all.values);
        let noise = Noise::of(&residuals, study.all.traces(), count);
        fit.standard_errors = model.standard_errors(&step, &noise, self.grade.error * measured);
        let samples = (0..count).map(|index| noise.effective_samples(jacobian.col_as_slice(index)));
        fit.effective_samples = samples.fold(residuals.len() as f64, f64::min);
        let may_move = |(i, bounds): (usize, &[f64; 2])| fit.estimate[i] != bounds[usize::from(step.change[i] > 0.0)];
        let free: Vec<bool> = study.bounds.iter().enumerate().map(may_move).collect();
        let model = Linearised { free: &free, ..model };
        if free != all {
            step = model.step().ok_or_else(lost)?;
        }

        let (size, moved) = (rms(&residuals), product(jacobian.as_ref(), ColRef::from_slice(&step.change)));
        let foreseen: Vec<f64> = (ColRef::from_slice(&residuals) - &moved).iter().copied().collect();
        let expected = rms(&foreseen);
        // A step of one standard error in one constant moves the field by one residual's worth.
        let negligible = expected * (0.1 * (fit.estimate.len() - count) as f64 + 0.02).sqrt();
        let floor = 0.1 * self.error() * measured * (residuals.len() as f64).sqrt();
        self.judge(&mut fit, &residuals);
        fit.settled = true;
        fit.hope = (size * size - OPTIMISM * (size * size - expected * expected).max(0.0)).max(0.0).sqrt() / measured;
        let is_precise = self.is_final || count == 0;
        if fit.hope <= self.bar && moved.norm_l2() > if is_precise { negligible } else { 3.0 * negligible }.max(floor) {
            let attempt = |power: i32| self.advance(&fit.estimate, &step.change, 3f64.powi(-power));
            let worst = worst_acceptable(size, expected, self.grade.error * measured);
            let is_better = |(_, solved): &(_, Solved)| rms(&solved.residuals) < worst;
            // While an amplitude is far off, so are the derivatives by all else. Then one constant alone may do better.
            let alone = (count > 1 && fit.misfit > 0.5).then(|| best_alone(&jacobian, count, &residuals)).flatten();
            let alone = alone.and_then(|change| self.advance(&fit.estimate, &change, 1.0)).filter(is_better);
            let steps = alone.into_iter().chain((0..TRIES).filter_map(attempt).find(is_better));
            if let Some((estimate, solved)) = steps.min_by(|a, b| rms(&a.1.residuals).total_cmp(&rms(&b.1.residuals))) {
                // Far from any good fit, steps only creep. And maps that did as foreseen need no further step.
                let creeps = rms(&solved.residuals) > size * if is_precise { 1.0 } else { 0.99 };
                let unforeseen = ColRef::from_slice(&difference(&solved.residuals, &foreseen)).norm_l2();
                (fit.estimate, fit.settled) = (estimate, creeps || count == 0 && unforeseen < 3.0 * negligible);
                self.judge(&mut fit, &solved.residuals);
                self.solved = Some(solved);
            }
        }
        if fit.settled && is_precise {
            fit.held_out_shift = model.without(&study.is_held, &step).unwrap_or_default();
        }
        Ok(fit)
    }

    fn judge(&self, fit: &mut Fit, residuals: &[f64]) {
        let measurements = &self.solver.study.all;
        fit.misfit = rms(residuals) / rms(&measurements.values);
        fit.hope = fit.hope.min(fit.misfit);
        fit.error = self.grade.error;
        fit.leaves_noise = are_noise(measurements, residuals, self.grade.error);
    }

    /// The estimate `length` along `change`, within the bounds, and its solve; `None` if the problem there is not valid.
    fn advance(&self, from: &[f64], change: &[f64], length: f64) -> Option<(Vec<f64>, Solved)> {
        let mut to: Vec<f64> = from.iter().zip(change).map(|(from, change)| from + length * change).collect();
        to.iter_mut().zip(&self.solver.study.bounds).for_each(|(to, [low, high])| *to = to.clamp(*low, *high));
        self.solver.solve(&to, self.grade).ok().map(|solved| (to, solved))
    }

    /// The field's derivative by one constant, or zeros if its effect is lost in the network's error; and the next nudge.
    fn column(&self, fit: &Fit, index: usize, residuals: &[f64]) -> (Col<f64>, f64) {
        let nudged = |by: f64| {
            let mut estimate = fit.estimate.clone();
            estimate[index] += by;
            Some((by, self.solver.solve(&estimate, self.grade).ok()?.residuals))
        };
        let constant = &self.solver.config.unknowns.constants[index];
        let longest = constant.scale(fit.estimate[index]).unwrap_or(1e12);
        let size = rms(&self.solver.study.all.values);
        let mut nudge = fit.nudges[index];
        for attempt in 1.. {
            let Some((by, ahead)) = nudged(nudge).or_else(|| nudged(-nudge)) else { break };
            let change = rms(&difference(residuals, &ahead)) / size;
            let ratio = (self.best_change() / change).clamp(1e-3, 1e3);
            let is_apt = (0.25..4.0).contains(&ratio) || ratio > 1.0 && nudge >= longest || attempt == 8;
            nudge = (nudge * ratio).min(longest);
            if is_apt && change > 3.0 * self.error() {
                let (back, behind) = self.is_final.then(|| nudged(-by)).flatten().unwrap_or((0.0, residuals.to_vec()));
                return (Col::from_fn(ahead.len(), |i| (behind[i] - ahead[i]) / (by - back)), nudge);
            } else if is_apt {
                break;
            }
        }
        (Col::zeros(residuals.len()), nudge)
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
