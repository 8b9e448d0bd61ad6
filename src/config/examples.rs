//! The configs that are embedded in the binary.

use std::path::Path;

use super::{Config, Override};
use crate::error::Result;

/// The paper's problem under its four combinations of initial and boundary constraints.
pub const COMBINATIONS: [&str; 4] = ["soft_soft", "hard_soft", "soft_hard", "hard_hard"];

macro_rules! embed {
    ($($folder:literal: [$($name:literal),*]),* $(,)?) => {
        const EMBEDDED: &[(&str, &str)] = &[$($(($name, include_str!(concat!("../../configs/", $folder, $name)))),*),*];
    };
}

embed! {
    "examples/": ["string.toml", "ultrasound.toml", "water_bone.toml", "interference.toml", "focused_beam.toml", "drum.toml"],
    "examples/": ["skull.toml"],
    "examples/": ["hidden_layer.toml", "speed_anomaly.toml", "photoacoustic.toml"],
    "examples/": ["hidden_layer.csv", "speed_anomaly.csv", "photoacoustic.csv"],
    "": ["soft_soft.toml", "hard_soft.toml", "soft_hard.toml", "hard_hard.toml"],
}

pub fn names() -> impl Iterator<Item = &'static str> {
    EMBEDDED.iter().filter_map(|(file, _)| file.strip_suffix(".toml"))
}

/// The name and the text of an example's problem file, and of any measurements.
pub fn files(name: &str) -> Vec<(&'static str, &'static str)> {
    EMBEDDED.iter().copied().filter(|(file, _)| file.split('.').next() == Some(name)).collect()
}

/// `configs/NAME.toml` under the current folder if it is there, else the embedded copy.
pub fn load(name: &str, overrides: &[Override]) -> Result<Config> {
    let path = format!("configs/{name}.toml");
    if Path::new(&path).exists() {
        Config::load(Path::new(&path), overrides)
    } else {
        Config::parse(name, &format!("the embedded {path}"), files(name)[0].1, overrides)
    }
}
