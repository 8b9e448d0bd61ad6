//! A problem file as typed. Anything may be left out here; `problem` and `method` decide what is valid.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
/// A number, a quantity or a formula.
pub use toml::Value;

/// Declares tables that refuse unknown keys. The `optional` ones may lack any key.
/// Each has a twin in `json`, where `Value` is a type that a JSON Schema can describe.
macro_rules! tables {
    (optional { $(struct $name:ident $fields:tt)* } required { $($required:tt)* }) => {
        tables! { $(#[derive(Default)] #[serde(default, expecting = "a table")] struct $name $fields)* $($required)* }
    };
    ($($(#[$outer:meta])* struct $name:ident { $($(#[$meta:meta])* $field:ident: $type:ty),* $(,)? })*) => {
        $(
            #[derive(Clone, Deserialize)]
            #[serde(deny_unknown_fields)]
            $(#[$outer])*
            pub struct $name { $($(#[$meta])* pub $field: $type),* }
        )*
        #[expect(dead_code, reason = "only their shapes are read")]
        mod json {
            use super::*;
            type Value = serde_json::Value;
            $(
                #[derive(JsonSchema)]
                #[serde(deny_unknown_fields)]
                $(#[$outer])*
                pub struct $name { $($(#[$meta])* $field: $type),* }
            )*
        }
    };
}

/// The JSON Schema of a problem file, for editors.
pub fn json_schema() -> serde_json::Value {
    let mut schema = schemars::generate::SchemaSettings::draft07()
        .into_generator()
        .into_root_schema_for::<json::Settings>()
        .to_value();
    schema["title"] = "pinnwave problem file".into();
    let definitions = &mut schema["definitions"];
    definitions["FaceKind"]["enum"].as_array_mut().expect("it is a choice").push("unknown".into());
    definitions["Face"] = serde_json::json!({ "anyOf": [{ "$ref": "#/definitions/FaceKind" }, definitions["Face"]] });
    schema
}

tables! {
    optional {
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
            data: Option<Data>,
            reference: Reference,
            constraints: Constraints,
            auto: Auto,
            network: Network,
            sampling: Sampling,
            loss: BTreeMap<String, Value>,
            stage: Vec<Stage>,
        }
        struct Domain {
            x: Option<Value>,
            y: Option<Value>,
            z: Option<Value>,
            r: Option<Value>,
            t: Option<Value>,
            frequency: Option<Value>,
            inside: Option<Value>,
        }
        struct Medium {
            speed: Option<Value>,
            density: Option<Value>,
            damping: Option<Value>,
            attenuation: Option<Attenuation>,
            labels: Option<Value>,
            region: Vec<Region>,
        }
        struct Region {
            r#where: Option<Value>,
            label: Option<Value>,
            speed: Option<Value>,
            density: Option<Value>,
            damping: Option<Value>,
            attenuation: Option<Attenuation>,
        }
        struct Attenuation { loss: Option<Value>, frequency: Option<Value>, power: Option<Value> }
        struct Source {
            value: Option<Value>,
            position: Option<Vec<Value>>,
            direction: Option<Vec<Value>>,
            bowl: Option<Bowl>,
            amplitude: Option<Value>,
            phase: Option<Value>,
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
        struct Auto { method: Option<MethodKind>, tolerance: Option<f64>, effort: Option<f64> }
        struct Network {
            hidden: Option<Vec<usize>>,
            activation: Option<Activation>,
            adaptive_slope: Option<f64>,
            first_layer: Option<FirstLayer>,
            normalize: Option<bool>,
            features: Option<Features>,
            windows: Option<usize>,
            start: Option<Start>,
        }
        struct Sampling {
            method: Option<Sampler>,
            interior: Option<usize>,
            boundary: Option<usize>,
            initial: Option<usize>,
            data: Option<usize>,
            crowding: Option<f64>,
            redraw: Option<usize>,
            adaptive: Option<bool>,
        }
        struct Data { file: Option<String>, sensors: Option<String>, holdout: Option<f64> }
        struct UnknownMap { unknown: bool, guess: Option<Value>, spacing: Option<Value>, r#where: Option<Value> }
    }
    required {
        #[serde(expecting = "a table such as { type = \"dirichlet\" }")]
        struct Face {
            #[serde(rename = "type")]
            kind: FaceKind,
            value: Option<Value>,
            phase: Option<Value>,
            a: Option<Value>,
            b: Option<Value>,
            signal: Option<Signal>,
            aperture: Option<Aperture>,
        }
        #[serde(expecting = "a table such as { type = \"ricker\", frequency = \"1 MHz\" }")]
        struct Signal {
            #[serde(rename = "type")]
            kind: SignalKind,
            frequency: Option<Value>,
            cycles: Option<Value>,
            value: Option<Value>,
            file: Option<String>,
            cutoff: Option<Value>,
        }
        #[serde(expecting = "a table such as { file = \"map.npy\" }")]
        struct Map { file: String, origin: Option<Vec<Value>>, spacing: Option<Value>, interpolation: Option<Interpolation> }
        #[serde(expecting = "a table such as { type = \"piston\", radius = \"5 mm\" }")]
        struct Aperture {
            #[serde(rename = "type")]
            kind: ApertureKind,
            radius: Option<Value>,
            center: Option<Vec<Value>>,
            focus: Option<Vec<Value>>,
            elements: Option<Value>,
            taper: Option<f64>,
            pitch: Option<Value>,
            kerf: Option<Value>,
            steering: Option<Value>,
            file: Option<String>,
        }
        #[serde(expecting = "a table such as { apex = [0, 0], focus = [0, \"64 mm\"], diameter = \"64 mm\" }")]
        struct Bowl { apex: Vec<Value>, focus: Vec<Value>, diameter: Value }
        #[serde(expecting = "a table such as { type = \"fourier\" }")]
        struct Features {
            #[serde(rename = "type")]
            kind: FeatureKind,
            count: Option<usize>,
            scales: Option<Vec<f64>>,
            time_scales: Option<Vec<f64>>,
        }
        #[serde(expecting = "a [[stage]] table")]
        struct Stage {
            optimizer: Optimizer,
            steps: Option<usize>,
            learning_rate: Option<f64>,
            decay: Option<Decay>,
            history: Option<usize>,
            regularization: Option<f64>,
        }
        #[serde(expecting = "a table such as { type = \"cosine\" }")]
        struct Decay {
            #[serde(rename = "type")]
            kind: DecayKind,
            steps: Option<usize>,
            rate: Option<f64>,
        }
        #[serde(expecting = "a table such as { guess = 1500 }")]
        struct Guess { guess: Value, min: Option<Value>, max: Option<Value> }
        #[serde(expecting = "a table such as { file = \"results/first/weights.safetensors\" }")]
        struct Start { file: String }
    }
}

impl Stage {
    /// With every key left out.
    pub fn plain(optimizer: Optimizer) -> Self {
        Self { optimizer, steps: None, learning_rate: None, decay: None, history: None, regularization: None }
    }
}

/// Declares choices among snake_case words, which print as they are typed; the first is the default.
macro_rules! choices {
    ($(enum $name:ident { $first:ident, $($variant:ident),* })*) => {$(
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Deserialize, Serialize, JsonSchema)]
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
    enum MethodKind { Windows, Local }
    enum Precision { F32, F64 }
    enum Enforcement { Soft, Hard }
    enum FaceKind { Dirichlet, Neumann, Robin, Velocity, Absorbing, Periodic }
    enum SignalKind { RampedSine, ToneBurst, Ricker, GaussianPulse, Formula, Sampled }
    enum Interpolation { Cubic, Linear, Nearest }
    enum ApertureKind { Piston, Focused, PhasedArray, Array }
    enum Activation { Tanh, Sin, Sigmoid, Swish }
    enum FirstLayer { Wide, Glorot, LightCone }
    enum FeatureKind { Fourier, Multiscale, Spatiotemporal, Band, LightCone }
    enum Sampler { Sobol, Grid, Random, Halton, Latin }
    enum Optimizer { Adam, Lbfgs, GaussNewton, LeastSquares }
    enum DecayKind { InverseTime, Exponential, Cosine }
}
