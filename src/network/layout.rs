//! The layers, and where each keeps its weights in one flat vector.

use std::ops::Range;
use std::sync::Arc;

use rand::RngExt;
use rand_distr::StandardNormal;
use serde::{Deserialize, Serialize};

use crate::config::schema::Activation;
use crate::sampling::Random;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Architecture {
    pub inputs: usize,
    /// Fixed sine features ahead of the hidden layers; 0 for none.
    pub features: usize,
    pub hidden: Vec<usize>,
    pub activation: Activation,
    /// The factor n of σ(n·a·z), where one trainable a, at first 1/n, serves all hidden layers.
    pub adaptive_slope: Option<f64>,
}

impl std::fmt::Display for Architecture {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let Self { inputs, features, hidden, activation, adaptive_slope } = self;
        let slope = adaptive_slope.map_or(String::new(), |factor| format!(" of adaptive slope {factor}"));
        write!(formatter, "{inputs} inputs, {features} features and {activation} layers {hidden:?}{slope}")
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Layer {
    pub inputs: usize,
    pub outputs: usize,
    /// Where the `inputs × outputs` weights start; the biases follow as one more row.
    pub offset: usize,
    /// The output layer has none.
    pub activation: Option<Activation>,
    pub hidden: bool,
}

impl Layer {
    pub fn range(&self) -> Range<usize> {
        self.offset..self.offset + (self.inputs + 1) * self.outputs
    }
}

/// The features, the hidden layers, the output layer, and last the adaptive slope.
#[derive(Debug)]
pub struct Layout {
    pub architecture: Architecture,
    pub layers: Vec<Layer>,
    pub count: usize,
}

impl Layout {
    pub fn new(architecture: Architecture) -> Self {
        let features = (architecture.features > 0).then_some((architecture.features, Some(Activation::Sin), false));
        let hidden = architecture.hidden.iter().map(|&width| (width, Some(architecture.activation), true));
        let (mut layers, mut inputs, mut offset) = (Vec::new(), architecture.inputs, 0);
        for (outputs, activation, hidden) in features.into_iter().chain(hidden).chain([(1, None, false)]) {
            layers.push(Layer { inputs, outputs, offset, activation, hidden });
            (inputs, offset) = (outputs, offset + (inputs + 1) * outputs);
        }
        Self { count: offset + usize::from(architecture.adaptive_slope.is_some()), architecture, layers }
    }

    pub fn first_trainable_layer(&self) -> usize {
        usize::from(self.architecture.features > 0)
    }

    pub fn trainable(&self) -> Range<usize> {
        self.layers[self.first_trainable_layer()].offset..self.count
    }

    pub fn output(&self) -> &Layer {
        &self.layers[self.layers.len() - 1]
    }

    /// Numbers that one channel of one point needs on the way back: each layer's values before and after its
    /// activation, and the gradients at two layers.
    pub fn activations(&self) -> usize {
        2 * (self.layers.iter().map(|layer| layer.outputs).sum::<usize>() + self.widest())
    }

    pub(super) fn widest(&self) -> usize {
        self.layers.iter().map(|layer| layer.outputs).fold(self.architecture.inputs, usize::max)
    }

    /// The weights and biases that the adaptive slope multiplies.
    pub(super) fn hidden(&self) -> Range<usize> {
        self.trainable().start..self.output().offset
    }
}

#[derive(Clone, Debug)]
pub struct Network {
    pub layout: Arc<Layout>,
    pub parameters: Vec<f64>,
}

impl Network {
    /// Glorot normal weights and zero biases.
    pub fn glorot(architecture: Architecture, random: &mut Random) -> Self {
        let layout = Layout::new(architecture);
        let mut parameters = Vec::with_capacity(layout.count);
        for layer in &layout.layers {
            let deviation = (2.0 / (layer.inputs + layer.outputs) as f64).sqrt();
            parameters
                .extend((0..layer.inputs * layer.outputs).map(|_| deviation * random.sample::<f64, _>(StandardNormal)));
            parameters.resize(layer.range().end, 0.0);
        }
        parameters.extend(layout.architecture.adaptive_slope.map(f64::recip));
        Self { layout: Arc::new(layout), parameters }
    }

    /// Sets each unit of the first layer from its weights followed by its bias.
    pub fn set_first_layer(&mut self, units: &[Vec<f64>]) {
        let width = self.layout.layers[0].outputs;
        for (unit, weights) in units.iter().enumerate() {
            weights.iter().enumerate().for_each(|(input, weight)| self.parameters[input * width + unit] = *weight);
        }
    }
}
