//! The first layer's starting weights, which set the frequencies that the network sees.

use std::f64::consts::{FRAC_PI_2, PI, TAU};

use rand::RngExt;
use rand_distr::StandardNormal;

use super::Input;
use crate::config::schema::{FeatureKind, FirstLayer};
use crate::formula::TIME;
use crate::network::Network;
use crate::plan::{Features, MARGIN, Method};
use crate::problem::Problem;
use crate::sampling::{Random, Stream, random, sobol};

impl Method {
    /// Glorot normal weights throughout, with the first layer as the method asks.
    pub fn initial_network(&self, problem: &Problem, inputs: &[Input]) -> Network {
        let mut random = random(self.seed, Stream::Weights);
        let mut network = Network::glorot(self.architecture(problem), &mut random);
        let mut units = Units { problem, inputs, count: network.layout.layers[0].outputs, random };
        let top = problem.spectrum.top;
        let mut first = match (&self.network.features, self.network.first_layer) {
            (Some(features), _) => units.features(features),
            (None, FirstLayer::Glorot) => Vec::new(),
            (None, first_layer) if self.network.activation == crate::config::schema::Activation::Sin => {
                units.sines(1.5 * top, first_layer == FirstLayer::LightCone)
            }
            (None, first_layer) => units.ridges(0.33 * top, first_layer == FirstLayer::LightCone),
        };
        // A marker gives each of its two signs an unrelated phase. In a steady field the input for time is one too.
        let of_time = usize::from(problem.frame.is_steady);
        for unit in &mut first {
            let weights =
                (0..of_time + self.markers(problem)).map(|_| units.random.random_range(-FRAC_PI_2..FRAC_PI_2));
            unit.splice(inputs.len() - of_time..inputs.len(), weights);
        }
        network.set_first_layer(&first);
        network
    }
}

/// Draws first-layer units, each as its weights and then its bias.
struct Units<'a> {
    problem: &'a Problem,
    inputs: &'a [Input],
    count: usize,
    random: Random,
}

impl Units<'_> {
    fn features(&mut self, features: &Features) -> Vec<Vec<f64>> {
        let (main, scales) = (self.problem.spectrum.main, &features.scales);
        if matches!(features.kind, FeatureKind::Band | FeatureKind::LightCone) {
            return self.sines(scales[0] * main, features.kind == FeatureKind::LightCone);
        }
        // sin and cos of each normal frequency. With separate scales in time, each frequency comes with −ω as well,
        // so that the features span the products of a sinusoid in space and one in time.
        let mirrors: &[f64] = if features.time_scales.is_some() { &[1.0, -1.0] } else { &[1.0] };
        let mut units = Vec::new();
        for draw in 0..self.count.div_ceil(2 * mirrors.len()) {
            let in_space = scales[draw % scales.len()];
            let in_time =
                features.time_scales.as_ref().map_or(in_space, |times| times[draw / scales.len() % times.len()]);
            let deviation = |input: &Input| {
                main * input.reach
                    * self.problem.slowness(input.axis)
                    * if input.axis == TIME { in_time } else { in_space }
            };
            let weights: Vec<f64> = self
                .inputs
                .iter()
                .map(|input| deviation(input) * self.random.sample::<f64, _>(StandardNormal))
                .collect();
            let (space, time) = (&weights[..weights.len() - 1], weights[weights.len() - 1]);
            units.extend(
                mirrors
                    .iter()
                    .flat_map(|mirror| [0.0, FRAC_PI_2].map(|phase| [space, &[mirror * time, phase]].concat())),
            );
        }
        units.truncate(self.count);
        units
    }

    fn sines(&mut self, bandwidth: f64, on_light_cone: bool) -> Vec<Vec<f64>> {
        let frequencies = match self.problem.frame.steady_frequency() {
            Some(omega) if on_light_cone => self.frequencies(omega, 0.0, true),
            _ => self.frequencies(bandwidth, MARGIN, on_light_cone),
        };
        frequencies.into_iter().map(|weights| [weights, vec![self.random.random_range(0.0..TAU)]].concat()).collect()
    }

    /// Steps, each through a random point of the domain.
    fn ridges(&mut self, bandwidth: f64, on_light_cone: bool) -> Vec<Vec<f64>> {
        let frequencies = self.frequencies(bandwidth, 0.25 * PI, on_light_cone);
        let mut through_a_point = |weights: Vec<f64>| {
            let bias = weights.iter().map(|weight| weight * self.random.random_range(-1.0..1.0)).sum();
            [weights, vec![bias]].concat()
        };
        frequencies.into_iter().map(&mut through_a_point).collect()
    }

    /// Weights spread evenly over wavenumbers in a ball, and over frequencies up to `bandwidth` or on the cone ω = c|k|.
    fn frequencies(&mut self, bandwidth: f64, margin: f64, on_light_cone: bool) -> Vec<Vec<f64>> {
        let (problem, space) = (self.problem, self.inputs.len() - 1);
        let mut columns: Vec<_> = (0..=space).map(|dimension| sobol(dimension, self.random.random())).collect();
        // A field that is even in r needs one sign of its wavenumber only.
        let coordinate =
            |(dimension, f): (usize, f64)| if dimension == 0 && problem.has_axis() { f } else { 2.0 * f - 1.0 };
        let cube = std::iter::repeat_with(|| {
            columns.iter_mut().filter_map(Iterator::next).enumerate().map(coordinate).collect::<Vec<f64>>()
        });
        let radius = |point: &[f64]| crate::simd::dot(&point[..space], &point[..space]).sqrt();
        let longest = self.inputs.iter().map(|input| input.reach).fold(0.0, f64::max);
        let scaled = |mut point: Vec<f64>| {
            // One frequency cuts a sphere from the cone.
            if on_light_cone && problem.frame.is_steady {
                let length = radius(&point);
                point.iter_mut().for_each(|part| *part /= length);
            }
            // sin(k·x + ωt + b) covers −ω through −k and the phase.
            point[space] = if on_light_cone { radius(&point) } else { 0.5 * (point[space] + 1.0) };
            let highest = |input: &Input| {
                let extra = margin / if on_light_cone { longest } else { input.reach * problem.slowness(input.axis) };
                (bandwidth + extra) * problem.slowness(input.axis) * input.reach
            };
            point.iter().zip(self.inputs).map(|(fraction, input)| fraction * highest(input)).collect()
        };
        cube.filter(|point| radius(point) <= 1.0).take(self.count).map(scaled).collect()
    }
}
