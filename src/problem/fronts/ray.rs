//! How a front moves and changes shape along a 1D medium: the progressing-wave expansion
//!
//! ```text
//! u = Σ a_p(x) sᵖ/p!,   s = t ∓ τ(x),   τ = ∫ dx/c
//! a_0 = √(ρc) exp(∓∫ γ/2c dx),   a_p = ±a_0 ∫ D a_{p−1} / (2c a_0) dx,   D a = ρc² (a′/ρ)′
//! ```

use std::array::from_fn;
use std::f64::consts::PI;

use super::series::{ORDER, Series};
use crate::formula::{Formula, Function, LEAN};
use crate::norms::peak;
use crate::problem::Problem;

const CHEBYSHEV_NODES: usize = 128;

/// u and ∫ u_x dt at one place.
#[derive(Clone, Copy, Default)]
pub struct State {
    pub value: Series,
    pub flux: Series,
}

impl State {
    pub fn times(self, strength: Series) -> Self {
        Self { value: self.value * strength, flux: self.flux * strength }
    }
}

/// The front of unit strength that runs one way. Any other is this one times a series.
pub struct Ray {
    /// ±τ
    pub delay: Formula,
    pub amplitudes: [Formula; ORDER + 1],
    fluxes: [Formula; ORDER + 1],
    middle: f64,
    /// At the ends of the layer, where nearly all fronts start and stop.
    at_ends: Vec<(f64, State)>,
}

impl Ray {
    /// In the layer between `ends`; `direction` is 1 to the right and −1 to the left. `None` if the medium is too rough for fronts to be followed.
    pub fn new(problem: &Problem, direction: f64, ends: [f64; 2]) -> Option<Self> {
        let (speed, integral) = (&problem.medium.speed, |f: Formula| antiderivative(&(direction * f), ends));
        let impedance = &problem.medium.density * speed / problem.medium.density.substitute(0, 0.0);
        let leading =
            impedance.call(Function::Sqrt) * integral(-0.5 * &problem.medium.damping / speed)?.call(Function::Exp);
        let mut amplitudes: [Formula; ORDER + 1] = from_fn(|_| leading.clone());
        for p in 1..=ORDER {
            amplitudes[p] = &leading
                * integral(spatial(problem, &amplitudes[p - 1]) / (2.0 * speed * &leading)).unwrap_or_default();
        }
        let slope = |p: usize| p.checked_sub(1).map_or(Formula::default(), |lower| amplitudes[lower].derivative(0));
        let fluxes = from_fn(|p| slope(p) - direction * &amplitudes[p] / speed);
        let middle = ends[0].midpoint(ends[1]);
        let mut ray = Self { middle, delay: integral(1.0 / speed)?, amplitudes, fluxes, at_ends: Vec::new() };
        ray.at_ends = ends.map(|x| (x, ray.at(x))).into();
        Some(ray)
    }

    /// `formula` at x, as it is within the layer.
    pub fn value(&self, formula: &Formula, x: f64) -> f64 {
        formula.one_sided(0, LEAN.copysign(self.middle - x)).value([x, 0.0, 0.0, 0.0])
    }

    pub fn at(&self, x: f64) -> State {
        if let Some((_, state)) = self.at_ends.iter().find(|(end, _)| *end == x) {
            return *state;
        }
        let series = |formulas: &[Formula; ORDER + 1]| Series(from_fn(|p| self.value(&formulas[p], x)));
        State { value: series(&self.amplitudes), flux: series(&self.fluxes) }
    }
}

/// D u = ρc² (u′/ρ)′
pub fn spatial(problem: &Problem, u: &Formula) -> Formula {
    &problem.medium.density * problem.medium.speed.pow(2.0) * (u.derivative(0) / &problem.medium.density).derivative(0)
}

/// An antiderivative of `f` on the interval as a Chebyshev series, if that converges.
fn antiderivative(f: &Formula, [low, high]: [f64; 2]) -> Option<Formula> {
    let (x, length) = (Formula::variable(0) - low, high - low);
    if !f.depends_on(0) {
        return Some(f * x);
    }
    let angle = |node: usize| PI * (node as f64 + 0.5) / CHEBYSHEV_NODES as f64;
    let nodes: Vec<_> =
        (0..CHEBYSHEV_NODES).map(|node| [low + 0.5 * length * (1.0 + angle(node).cos()), 0.0, 0.0, 0.0]).collect();
    let samples = f.values(&nodes);
    let coefficient = |k: usize| {
        samples.iter().enumerate().map(|(node, f)| f * (k as f64 * angle(node)).cos()).sum::<f64>() * 2.0
            / CHEBYSHEV_NODES as f64
    };
    let mut c: Vec<f64> = (0..CHEBYSHEV_NODES).map(coefficient).collect();
    let size = peak(&c);
    if !size.is_finite() || peak(&c[CHEBYSHEV_NODES - 8..]) > 1e-4 * size {
        return None;
    }
    let kept = c.iter().rposition(|c| c.abs() > 1e-12 * size).map_or(0, |last| last + 1);
    c.truncate(kept);
    c.extend([0.0; 2]);
    // ∫ Σ c_k T_k has the coefficients (c_{k−1} − c_{k+1})/2k; Clenshaw's recurrence sums them.
    let y = 2.0 / length * x - 1.0;
    let (next, after) = (1..=kept).rev().fold((Formula::default(), Formula::default()), |(next, after), k| {
        ((c[k - 1] - c[k + 1]) * length / (4 * k) as f64 + 2.0 * &y * &next - after, next)
    });
    Some(y * next - after)
}
