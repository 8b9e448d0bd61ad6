//! Inverse problems: the unknowns with which the network's field best fits the measurements.
//!
//! For any values of the unknowns, one linear solve gives the network that meets the equation and its conditions.
//! That eliminates the field, and Gauss-Newton steps then move the unknowns alone.

mod descent;
mod forward;
mod grid;
mod inference;
mod line;
mod noise;
mod residuals;
mod scan;
mod search;
mod step;
#[cfg(test)]
mod tests;

use crate::config::{Config, Constant, Settings};
use crate::error::{Error, Result, require};
use crate::plan::DEFAULT_SEED;
use crate::problem::{Filled, Measurements, Problem, UnknownMap};
use crate::sampling::{Stream, random};
pub use inference::{DataScore, Inference};
use search::Found;

const MAX_NODES: usize = 3000;
/// Entries in the matrix of each measurement's derivatives by the unknowns.
const MAX_SENSITIVITIES: usize = 1 << 28;

/// A config's measurements and unknowns. An *estimate* lists the constants in SI, then each map's coefficients.
#[derive(Default)]
pub struct Study {
    /// Each constant's own, and 0 below if the problem is not valid beyond that, as for a damping.
    bounds: Vec<[f64; 2]>,
    /// Of each space axis, in SI.
    box_ends: Vec<f64>,
    pub maps: Vec<UnknownMap>,
    /// The search uses every measurement, as one sensor may be all that determines an unknown.
    all: Measurements,
    /// For each of those, whether it is held out.
    is_held: Vec<bool>,
    /// What the final training fits.
    pub fitted: std::sync::Arc<Measurements>,
    pub held_out: Measurements,
}

impl Study {
    pub fn new(config: &Config) -> Result<Self> {
        let (settings, unknowns) = (&config.settings, &config.unknowns);
        let Some(data) = &settings.data else {
            let message =
                format!("inferring {} takes measurements; add [data] with a `file`", unknowns.names().join(", "));
            return require(unknowns.is_empty(), "data", message).map(|()| Self::default());
        };
        let name =
            data.file.as_ref().ok_or_else(|| Error::setting("data", "add `file`, as in `file = \"sensors.csv\"`"))?;
        let share = data.holdout.unwrap_or(0.1);
        require((0.0..=0.5).contains(&share), "data.holdout", "give a share from 0 to 0.5")?;
        let guessed = Problem::new(settings)?;
        let all = Measurements::read(settings, name, &guessed)?;
        let maps: Vec<UnknownMap> = unknowns
            .maps
            .iter()
            .map(|typed| UnknownMap::new(typed, settings, &guessed, &all))
            .collect::<Result<_>>()?;
        let nodes: usize = maps.iter().map(|map| map.nodes.len()).sum();
        if let Some(map) = maps.first().filter(|_| nodes > MAX_NODES) {
            let remedy = "raise `spacing`, or narrow the function down with `where`";
            return Err(Error::setting(
                &map.key,
                format!("the unknown functions have {nodes} nodes, and the limit is {MAX_NODES}; {remedy}"),
            ));
        }
        let most = MAX_SENSITIVITIES / (nodes + unknowns.constants.len()).max(1);
        require(
            all.values.len() <= most,
            "data.file",
            format!("has too many rows for these unknowns; thin it to {most}"),
        )?;
        let is_held = all.hold_out(share, &mut random(settings.seed.unwrap_or(DEFAULT_SEED), Stream::Holdout));
        let [fitted, held_out] = all.split(&is_held);
        require(
            all.values.len() > unknowns.constants.len(),
            "data.file",
            "has too few rows; give more than there are unknowns",
        )?;
        let bounds = |(index, constant): (usize, &Constant)| {
            let mut values: Vec<f64> = unknowns.constants.iter().map(|constant| constant.guess).collect();
            values[index] = -1e-3 * constant.scale(0.0).unwrap_or(1.0);
            let is_valid = config.settings_at(&values).and_then(|(settings, _)| Problem::new(&settings)).is_ok();
            let [low, high] = constant.bounds;
            [if is_valid || constant.guess < 0.0 { low } else { low.max(0.0) }, high]
        };
        Ok(Self {
            bounds: unknowns.constants.iter().enumerate().map(bounds).collect(),
            box_ends: guessed.frame.space().iter().flat_map(|axis| [axis.low, axis.high]).collect(),
            maps,
            all,
            is_held,
            fitted: fitted.into(),
            held_out,
        })
    }

    /// The held-out measurements, to score a field by. Each is moved away from that field by as much as the search
    /// drew the field towards it, so the misfit is that of a search that never saw them.
    pub fn unseen(&self, found: Option<&Found>) -> Measurements {
        let mut unseen = self.held_out.clone();
        let shifts = found.iter().flat_map(|found| &found.best.held_out_shift);
        unseen.values.iter_mut().zip(shifts).for_each(|(value, shift)| *value -= shift);
        unseen
    }

    /// What the user should know about how the measurements were read.
    pub fn note(&self) -> Option<String> {
        self.all.note()
    }

    pub fn guess(&self, config: &Config) -> Vec<f64> {
        let coefficients = self.maps.iter().flat_map(|map| map.nodes.iter().map(|_| 0.0));
        config.unknowns.constants.iter().map(|constant| constant.guess).chain(coefficients).collect()
    }

    /// The settings and the problem that an estimate makes, without the measurements.
    pub fn at<'a>(&'a self, config: &Config, estimate: &[f64]) -> Result<(Settings, Problem)> {
        let (constants, mut coefficients) = estimate.split_at(config.unknowns.constants.len());
        let fill = |map: &'a UnknownMap| {
            (map, coefficients.split_off(..map.nodes.len()).expect("each node has a coefficient"))
        };
        let (maps, settings): (Vec<Filled>, _) =
            (self.maps.iter().map(fill).collect(), config.settings_at(constants)?.0);
        Problem::with_maps(&settings, &maps).map(|problem| (settings, problem))
    }
}
