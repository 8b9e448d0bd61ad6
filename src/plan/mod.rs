//! The method with every choice made. It serialises to the keys that a file would use to make the same choices.

mod approach;
mod cost;
mod growth;
mod limits;
pub mod local;
mod refusals;
mod resolve;
mod sizing;
mod stage;

use std::collections::BTreeMap;

use serde::Serialize;

use crate::config::schema::{Activation, Enforcement, FeatureKind, FirstLayer, Precision, Sampler};
use crate::formula::TIME;
use crate::network::Architecture;
use crate::problem::{Boundary, Place, Problem};
pub use approach::Approach;
pub use cost::Cost;
pub use growth::{Growth, Level};
pub use sizing::MARGIN;
pub use stage::{Decay, Stage};

pub const DEFAULT_SEED: u64 = 12345;

#[derive(Clone, Serialize)]
pub struct Method {
    pub seed: u64,
    /// Of the Adam and L-BFGS stages; the others are always f64.
    pub precision: Precision,
    pub constraints: Constraints,
    pub network: NetworkPlan,
    pub sampling: Sampling,
    pub loss: Weights,
    #[serde(rename = "stage")]
    pub stages: Vec<Stage>,
    /// Set when the size of the network is ours to choose.
    #[serde(skip)]
    pub growth: Option<Growth>,
}

#[derive(Clone, Serialize)]
pub struct Constraints {
    pub initial: Enforcement,
    pub boundary: Enforcement,
    pub transform: String,
    pub initial_velocity: bool,
    pub fronts: bool,
    /// κ of the automatic transform's distances, as a multiple of the main frequency.
    pub steepness: f64,
}

#[derive(Clone, Serialize)]
pub struct NetworkPlan {
    pub hidden: Vec<usize>,
    pub activation: Activation,
    pub adaptive_slope: Option<f64>,
    pub first_layer: FirstLayer,
    pub normalize: bool,
    pub windows: usize,
    pub features: Option<Features>,
}

/// Scales are multiples of the main frequency.
#[derive(Clone, Serialize)]
pub struct Features {
    #[serde(rename = "type")]
    pub kind: FeatureKind,
    pub count: usize,
    pub scales: Vec<f64>,
    pub time_scales: Option<Vec<f64>>,
}

/// Counts are for one window.
#[derive(Clone, Serialize)]
pub struct Sampling {
    pub method: Sampler,
    pub interior: usize,
    pub boundary: usize,
    /// 0 for a steady field.
    #[serde(skip_serializing_if = "is_zero")]
    pub initial: usize,
    /// The most measurements.
    pub data: usize,
    pub crowding: f64,
    /// Steps between draws; 0 for never.
    pub redraw: usize,
    pub adaptive: bool,
}

#[derive(Clone, Serialize)]
pub struct Weights {
    /// By term name.
    #[serde(flatten)]
    pub weights: BTreeMap<String, f64>,
    pub scaled: bool,
    /// Steps between rebalancings; 0 for never.
    pub balance: usize,
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}

impl Constraints {
    /// The transform, if it is the user's own formula.
    pub fn formula(&self) -> Option<&str> {
        Some(self.transform.as_str()).filter(|text| !["auto", "polynomial"].contains(text))
    }

    /// Whether a hard condition on a curved wall's slope gives the network a second function, for the wall's values.
    pub fn traces_wall(&self, problem: &Problem) -> bool {
        let sets_slope = problem.wall.as_ref().and_then(|wall| wall.boundary.robin()).is_some_and(|(_, b, _)| b != 0.0);
        sets_slope && self.boundary == Enforcement::Hard && self.formula().is_none()
    }

    /// Whether `axis` is made periodic through the network's inputs.
    pub fn embeds(&self, problem: &Problem, axis: usize) -> bool {
        self.boundary == Enforcement::Hard
            && axis != TIME
            && matches!(problem.faces[2 * axis].boundary, Boundary::Periodic)
    }
}

impl Sampling {
    /// Boundaries and interfaces share the boundary points by area.
    pub fn count(&self, problem: &Problem, place: Place) -> usize {
        match place {
            Place::Interior => self.interior,
            Place::Start => self.initial,
            // In 1D a face or an interface is one point, and a steady field has no times to spread points over.
            _ if problem.frame.is_steady && problem.dimensions == 1 => 1,
            _ => {
                let edges = &problem.edges;
                let [own, all] = [false, true]
                    .map(|all| edges.iter().filter(|edge| all || edge.0 == place).map(|edge| edge.1).sum::<f64>());
                (self.boundary as f64 * own / all).round().max(1.0) as usize
            }
        }
    }

    /// Those of one condition on `place`.
    pub fn rows(&self, problem: &Problem, place: Place) -> usize {
        self.count(problem, place) * rows_per_point(problem)
    }
}

/// A steady condition has a real and an imaginary part.
fn rows_per_point(problem: &Problem) -> usize {
    if problem.frame.is_steady { 2 } else { 1 }
}

impl Method {
    pub fn architecture(&self, problem: &Problem) -> Architecture {
        let embedded = problem.axes().into_iter().filter(|&axis| self.constraints.embeds(problem, axis)).count();
        Architecture {
            inputs: problem.dimensions + 1 + embedded + self.markers(problem),
            features: self.network.features.as_ref().map_or(0, |features| features.count),
            hidden: self.network.hidden.clone(),
            activation: self.network.activation,
            adaptive_slope: self.network.adaptive_slope,
        }
    }

    /// Inputs of ±1, which follow the coordinates.
    pub fn markers(&self, problem: &Problem) -> usize {
        problem.interfaces.len() + usize::from(self.constraints.traces_wall(problem))
    }

    /// The highest angular frequency that the network can hold, if it is a sum of sines with one.
    pub fn bandwidth(&self, problem: &Problem) -> Option<f64> {
        let is_limited = |features: &&Features| {
            self.network.hidden.is_empty() && matches!(features.kind, FeatureKind::Band | FeatureKind::LightCone)
        };
        self.network.features.as_ref().filter(is_limited).map(|features| features.scales[0] * problem.spectrum.main)
    }

    /// Each zone's share of the interior and initial points. A small zone has more to pin down than its size suggests.
    pub fn zone_shares(&self, problem: &Problem) -> Vec<f64> {
        let bandwidth = self.bandwidth(problem).unwrap_or(problem.spectrum.top);
        let sizing = sizing::Sizing { problem, kind: FeatureKind::Band, bandwidth, richness: 1.0 };
        let total: f64 = sizing.zone_freedoms(0.0).sum();
        sizing.zone_freedoms(0.0).map(|freedom| freedom / total).collect()
    }

    /// Angles about the axis of symmetry at which the network is taken for each point.
    pub fn azimuths(&self, problem: &Problem) -> usize {
        let on_light_cone =
            self.network.features.as_ref().is_some_and(|features| features.kind == FeatureKind::LightCone);
        match self.bandwidth(problem).filter(|_| on_light_cone) {
            _ if !problem.has_axis() => 1,
            Some(bandwidth) => {
                let phase = bandwidth * problem.slowness(0) * problem.extent[0] + 2.0 * sizing::MARGIN;
                (0.5 * phase + 3.5 * phase.cbrt() + 2.0) as usize
            }
            None => 2,
        }
    }

    /// The windows of time, in order. A sum of sines cannot follow a jump in the source, so a window ends at each.
    pub fn spans(&self, problem: &Problem) -> Vec<[f64; 2]> {
        let (end, jumps) =
            (problem.extent[TIME], if self.network.hidden.is_empty() { &problem.source_jumps[..] } else { &[] });
        let divide = |ends: &[f64]| {
            let (first, length) = (ends[0], ends[1] - ends[0]);
            let count = (length / end * self.network.windows as f64).ceil();
            (0..count as usize).map(move |index| [index, index + 1].map(|edge| first + length * (edge as f64 / count)))
        };
        [&[0.0], jumps, &[end]].concat().windows(2).flat_map(divide).collect()
    }
}
