//! The runs of a sweep.

use crate::config::{Config, Override};
use crate::error::{Error, Result};
use crate::method::DEFAULT_SEED;

const MAX_RUNS: usize = 10_000;

pub struct Variant {
    pub config: Config,
    /// The varied keys and their values here.
    pub varied: Vec<Override>,
}

/// Every config under every combination of the `varied` values, each with `seeds` seeds counting up from its own.
pub fn expand(configs: &[Config], varied: &[Vec<Override>], seeds: usize) -> Result<Vec<Variant>> {
    if varied.iter().map(Vec::len).chain([configs.len(), seeds]).fold(1, usize::saturating_mul) > MAX_RUNS {
        return Err(Error::input("sweep", format!("more than {MAX_RUNS} runs; use fewer values or seeds")));
    }
    let combinations = varied.iter().fold(vec![Vec::new()], |so_far: Vec<Vec<Override>>, values| {
        so_far
            .iter()
            .flat_map(|chosen| values.iter().map(|value| [&chosen[..], std::slice::from_ref(value)].concat()))
            .collect()
    });
    let mut variants = Vec::new();
    for (config, varied) in configs.iter().flat_map(|config| combinations.iter().map(move |varied| (config, varied))) {
        let config = config.with(varied)?;
        for offset in 0..seeds as u64 {
            let seed = Override::new("seed", config.settings.seed.unwrap_or(DEFAULT_SEED) + offset);
            variants.push(Variant { config: config.with(&[seed])?, varied: varied.clone() });
        }
    }
    Ok(variants)
}

/// What to vary for the four combinations of constraints, in the order soft–soft, hard–soft, soft–hard, hard–hard.
pub fn constraint_combinations() -> Vec<Vec<Override>> {
    ["constraints.boundary", "constraints.initial"].map(|key| Override::new(key, "soft,hard").alternatives()).into()
}
