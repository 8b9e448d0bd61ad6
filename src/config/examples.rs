//! The configs that are embedded in the binary.

use std::path::Path;

use super::{Config, Override};
use crate::error::Result;

/// The paper's problem under its four combinations of initial and boundary constraints.
pub const COMBINATIONS: [&str; 4] = ["soft_soft", "hard_soft", "soft_hard", "hard_hard"];

macro_rules! embed {
    ($($name:literal => $file:literal),* $(,)?) => {
        const EMBEDDED: &[(&str, &str)] = &[$(($name, include_str!(concat!("../../configs/", $file)))),*];
    };
}

embed! {
    "string" => "examples/string.toml",
    "ultrasound" => "examples/ultrasound.toml",
    "water_bone" => "examples/water_bone.toml",
    "interference" => "examples/interference.toml",
    "focused_beam" => "examples/focused_beam.toml",
    "drum" => "examples/drum.toml",
    "soft_soft" => "soft_soft.toml",
    "hard_soft" => "hard_soft.toml",
    "soft_hard" => "soft_hard.toml",
    "hard_hard" => "hard_hard.toml",
}

pub fn names() -> impl Iterator<Item = &'static str> {
    EMBEDDED.iter().map(|(name, _)| *name)
}

/// `name` is one of `names`.
pub fn text(name: &str) -> &'static str {
    EMBEDDED.iter().find(|(known, _)| *known == name).map_or("", |(_, text)| text)
}

/// `configs/NAME.toml` under the current folder if it is there, else the embedded copy.
pub fn load(name: &str, overrides: &[Override]) -> Result<Config> {
    let path = format!("configs/{name}.toml");
    if Path::new(&path).exists() {
        Config::load(Path::new(&path), overrides)
    } else {
        Config::parse(name, &format!("the embedded {path}"), text(name), overrides)
    }
}
