//! A problem file as typed. Anything may be left out here; `problem` and `method` decide what is valid.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
/// A number, a quantity or a formula.
pub use toml::Value;

/// Declares tables that refuse unknown keys and default the missing ones.
macro_rules! tables {
    ($(struct $name:ident { $($(#[$meta:meta])* $field:ident: $type:ty),* $(,)? })*) => {$(
        #[derive(Clone, Default, Deserialize)]
        #[serde(default, deny_unknown_fields, expecting = "a table")]
        pub struct $name { $($(#[$meta])* pub $field: $type),* }
    )*};
}

tables! {
    struct Settings {
        /// What the paths in the file are relative to.
        #[serde(skip)]
        folder: std::path::PathBuf,
        seed: Option<u64>,
        precision: Option<Precision>,
        constants: BTreeMap<String, Value>,
        domain: Domain,
        medium: Medium,
        initial: Initial,
        boundary: BTreeMap<String, Face>,
        source: Vec<Source>,
        reference: Reference,
        constraints: Constraints,
        auto: Auto,
        network: Network,
        sampling: Sampling,
        loss: BTreeMap<String, Value>,
        stage: Vec<Stage>,
    }
    struct Domain { x: Option<Value>, y: Option<Value>, z: Option<Value>, r: Option<Value>, t: Option<Value>, inside: Option<Value> }
    struct Medium {
        speed: Option<Value>,
        density: Option<Value>,
        damping: Option<Value>,
        attenuation: Option<Attenuation>,
        region: Vec<Region>,
    }
    struct Region {
        r#where: Option<Value>,
        speed: Option<Value>,
        density: Option<Value>,
        damping: Option<Value>,
        attenuation: Option<Attenuation>,
    }
    struct Attenuation { loss: Option<Value>, frequency: Option<Value> }
    struct Source {
        value: Option<Value>,
        position: Option<Vec<Value>>,
        amplitude: Option<Value>,
        delay: Option<Value>,
        width: Option<Value>,
        signal: Option<Signal>,
    }
    struct Initial { u: Option<Value>, u_t: Option<Value> }
    struct Reference { exact: Option<Value>, cells: Option<Vec<usize>>, steps: Option<usize>, order: Option<usize>, tolerance: Option<f64> }
    struct Constraints {
        initial: Enforcement,
        boundary: Enforcement,
        transform: Option<String>,
        initial_velocity: Option<bool>,
        fronts: Option<bool>,
        steepness: Option<f64>,
    }
    struct Auto { tolerance: Option<f64>, effort: Option<f64> }
    struct Network {
        hidden: Option<Vec<usize>>,
        activation: Option<Activation>,
        adaptive_slope: Option<f64>,
        first_layer: Option<FirstLayer>,
        normalize: Option<bool>,
        features: Option<Features>,
        windows: Option<usize>,
    }
    struct Sampling {
        method: Option<Sampler>,
        interior: Option<usize>,
        boundary: Option<usize>,
        initial: Option<usize>,
        crowding: Option<f64>,
        redraw: Option<usize>,
        adaptive: Option<bool>,
    }
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table such as { type = \"dirichlet\" }")]
pub struct Face {
    #[serde(rename = "type")]
    pub kind: FaceKind,
    pub value: Option<Value>,
    pub a: Option<Value>,
    pub b: Option<Value>,
    pub signal: Option<Signal>,
    pub aperture: Option<Aperture>,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table such as { type = \"ricker\", frequency = \"1 MHz\" }")]
pub struct Signal {
    #[serde(rename = "type")]
    pub kind: SignalKind,
    pub frequency: Option<Value>,
    pub cycles: Option<Value>,
    pub value: Option<Value>,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table such as { type = \"piston\", radius = \"5 mm\" }")]
pub struct Aperture {
    #[serde(rename = "type")]
    pub kind: ApertureKind,
    pub radius: Value,
    pub center: Option<Vec<Value>>,
    pub focus: Option<Vec<Value>>,
    pub elements: Option<usize>,
    pub taper: Option<f64>,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table such as { type = \"fourier\" }")]
pub struct Features {
    #[serde(rename = "type")]
    pub kind: FeatureKind,
    pub count: Option<usize>,
    pub scales: Option<Vec<f64>>,
    pub time_scales: Option<Vec<f64>>,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a [[stage]] table")]
pub struct Stage {
    pub optimizer: Optimizer,
    pub steps: Option<usize>,
    pub learning_rate: Option<f64>,
    pub decay: Option<Decay>,
    pub history: Option<usize>,
    pub regularization: Option<f64>,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table such as { type = \"cosine\" }")]
pub struct Decay {
    #[serde(rename = "type")]
    pub kind: DecayKind,
    pub steps: Option<usize>,
    pub rate: Option<f64>,
}

/// Declares choices among snake_case words, which print as they are typed; the first is the default.
macro_rules! choices {
    ($(enum $name:ident { $first:ident, $($variant:ident),* })*) => {$(
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Deserialize, Serialize)]
        #[serde(rename_all = "snake_case")]
        pub enum $name { #[default] $first, $($variant),* }

        impl std::fmt::Display for $name {
            fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
                self.serialize(formatter)
            }
        }
    )*};
}

choices! {
    enum Precision { F32, F64 }
    enum Enforcement { Soft, Hard }
    enum FaceKind { Dirichlet, Neumann, Robin, Velocity, Absorbing, Periodic }
    enum SignalKind { RampedSine, ToneBurst, Ricker, GaussianPulse, Formula }
    enum ApertureKind { Piston, Focused, PhasedArray }
    enum Activation { Tanh, Sin, Sigmoid, Swish }
    enum FirstLayer { Wide, Glorot, LightCone }
    enum FeatureKind { Fourier, Multiscale, Spatiotemporal, Band, LightCone }
    enum Sampler { Sobol, Grid, Random, Halton, Latin }
    enum Optimizer { Adam, Lbfgs, GaussNewton, LeastSquares }
    enum DecayKind { InverseTime, Exponential, Cosine }
}
