//! The levels of time of one solve, and the signals on them.
//!
//! A steady wave has a whole number of steps to its period, and its phase turns by θ in each. Leapfrog's second
//! difference takes that for the frequency (2/dt)·sin(θ/2), so the step that makes this ω has no error at all.

use std::f64::consts::TAU;

use crate::formula::{Formula, Function, Point, TIME};
use crate::problem::Problem;

/// Periods over which the drives of a steady wave are turned up.
pub const RAMP: usize = 3;
/// The fewest steps to a period. A centred spring is weaker by cos θ, which must stay well above 0.
pub const FEWEST_IN_PERIOD: usize = 8;

#[derive(Clone, Copy)]
pub struct Clock {
    pub dt: f64,
    /// In the time span, which for a steady wave is one period.
    pub steps: usize,
    /// The angular frequency of a steady wave.
    pub frequency: Option<f64>,
}

/// From 0 to 1 in `RAMP` periods. Its slope is a quadratic B-spline, whose spectrum has a triple zero at each multiple
/// of ω. So it starts no drift and no harmonic, which readings once a period would take for the steady wave.
fn ramp(periods: f64) -> f64 {
    let cube = |knot: f64| (periods.min(RAMP as f64) - knot).max(0.0).powi(3);
    (cube(0.0) - 3.0 * cube(1.0) + 3.0 * cube(2.0)) / 6.0
}

impl Clock {
    pub fn new(problem: &Problem, steps: usize) -> Self {
        let frequency = problem.frame.steady_frequency();
        let exact = |omega: f64| 2.0 * (0.5 * TAU / steps as f64).sin() / omega;
        Self { dt: frequency.map_or(problem.extent[TIME] / steps as f64, exact), steps, frequency }
    }

    /// θ, or 0 if the wave is not steady.
    pub fn turn(self) -> f64 {
        self.frequency.map_or(0.0, |_| TAU / self.steps as f64)
    }

    /// What makes (u⁺ − u⁻)/2dt the exact u_t of a steady wave.
    pub fn rate_factor(self) -> f64 {
        (0.5 * self.turn()).cos().recip()
    }

    /// What makes (u⁺ + u⁻)/2 its exact u.
    pub fn mean_factor(self) -> f64 {
        self.turn().cos().recip()
    }

    /// Pairs (f, g) with `formula` = Σ f(x)·g(t), if it has that form. A steady drive always has.
    pub fn terms(self, formula: &Formula) -> Option<Vec<(Formula, Formula)>> {
        let Some(omega) = self.frequency else { return formula.separated() };
        let angle = omega * Formula::variable(TIME);
        let in_phase = (formula.substitute(TIME, 0.0), angle.call(Function::Cos));
        let in_quadrature = (formula.substitute(TIME, 0.25 * TAU / omega), angle.call(Function::Sin));
        Some(vec![in_phase, in_quadrature])
    }

    /// A table of a formula of time, which `entry` looks up. A steady one has the ramp and one period more.
    pub fn tabulate(self, signal: &Formula) -> Vec<f64> {
        let values = |count: usize, step: f64| {
            signal.values(&(0..count).map(|level| [0.0, 0.0, 0.0, level as f64 * step]).collect::<Vec<Point>>())
        };
        let Some(omega) = self.frequency else { return values(self.steps + 1, self.dt) };
        let period = values(self.steps, self.turn() / omega);
        let ramped = |level: usize| ramp(level as f64 / self.steps as f64) * period[level % self.steps];
        (0..(RAMP + 1) * self.steps).map(ramped).collect()
    }

    /// The place of a `level` in a table.
    pub fn entry(self, level: usize) -> usize {
        if self.frequency.is_some() { level.min(RAMP * self.steps + level % self.steps) } else { level }
    }
}
