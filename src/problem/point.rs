//! Point sources: s = c²·δ(x − position)·signal(t).

use std::f64::consts::TAU;

use super::Problem;
use crate::formula::{Formula, Function, LEAN, NUDGE, Point};

#[derive(Clone)]
pub struct PointSource {
    pub position: Point,
    pub signal: Formula,
    /// The signal's angular frequency, if it states one.
    pub frequency: Option<f64>,
}

impl PointSource {
    /// The volume that it sends out, as signal/ρ. On an interface, half of the point lies on either side.
    pub fn flux(&self, problem: &Problem) -> Formula {
        let beside = |side: f64| {
            let moved = |axis: usize| self.position[axis] + side * LEAN * NUDGE[axis] / NUDGE[0];
            std::array::from_fn(|axis| {
                if axis < problem.dimensions { moved(axis).clamp(0.0, problem.extent[axis]) } else { 0.0 }
            })
        };
        let densities = problem.medium.density.values(&[beside(-1.0), beside(1.0)]);
        &self.signal * densities.iter().map(|density| 0.5 / density).sum::<f64>()
    }

    /// The source with δ spread into a Gaussian of this deviation. It is divided by the Gaussian's spectrum at
    /// `frequency`, so that at this one frequency the wave outside it is that of the point.
    pub(super) fn spread(&self, problem: &Problem, deviation: f64, frequency: f64) -> Formula {
        let speed = problem.medium.speed.value(self.position);
        let gain = (0.5 * (frequency * deviation / speed).powi(2)).exp();
        let volume = (TAU.sqrt() * deviation).powi(problem.dimensions_of_space() as i32);
        let square = |axis: usize| ((Formula::variable(axis) - self.position[axis]) / deviation).pow(2.0);
        let squared_distance: Formula = (0..problem.dimensions).map(square).sum();
        speed * speed * gain / volume * (-0.5 * squared_distance).call(Function::Exp) * &self.signal
    }
}

impl Problem {
    /// The flux of the point sources at `x`, in 1D. ∂u/∂x / ρ falls by this much across them.
    pub fn flux_at(&self, x: f64) -> Formula {
        let here = self.sources.points.iter().filter(|point| (point.position[0] - x).abs() < 1e-10);
        here.map(|point| point.flux(self)).sum()
    }
}
