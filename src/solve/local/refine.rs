//! Refines the boxes of one band until its error is small enough.
//!
//! One frequency, the *pilot*, stands for the band meanwhile.

use faer::{Mat, c64};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::estimate::Errors;
use super::harmonic::{Harmonic, band};
use super::marking::finer;
use super::share;
use crate::assemble::local::{Mesh, Setting};
use crate::basis::local::Band;
use crate::error::{Error, Result};
use crate::formula::Point;
use crate::norms::{peak, rms};
use crate::plan::Cost;
use crate::plan::local::{Frequencies, Resolution};
use crate::solve::optimize::Stop;
use crate::solve::{Event, Observer};

/// A band passes if the root mean square of its frequencies' errors is within this many times what the pilot is allowed.
const LEEWAY: f64 = 2.0;
/// A round helps if it leaves less than this share of the least error so far. After so many that do not, it has stalled.
const PROGRESS: f64 = 0.8;
const PATIENCE: usize = 4;
/// The frequencies of a band are solved side by side if each takes less memory than this.
const SMALL_BYTES: f64 = 5e8;

#[derive(Clone, Copy)]
pub struct Aim {
    /// The error allowed, as a share of the strongest frequency's field.
    pub accuracy: f64,
    /// The size of the strongest field in the earlier bands.
    pub strongest: f64,
    /// The least share of the strongest field of all that this band's can be expected to have.
    pub loudness: f64,
    pub budget: Cost,
}

#[derive(Serialize, Deserialize)]
pub struct Refined {
    pub band: Band,
    /// For each frequency.
    pub errors: Vec<Errors>,
    /// Likewise: the root mean square of the field.
    pub sizes: Vec<f64>,
    pub resolution: Resolution,
    /// The pilot's relative residual in each round.
    pub residuals: Vec<f64>,
    pub operations: f64,
    pub stop: Stop,
}

/// One mesh with its pilot.
struct Round {
    resolution: Resolution,
    mesh: Mesh,
    pilot: Harmonic,
    size: f64,
}

impl Aim {
    fn allowed(&self, size: f64) -> f64 {
        self.accuracy * self.strongest.max(size / self.loudness)
    }
}

/// The root mean square of each row. A point that falls on a source has no value.
pub fn sizes(spectra: &Mat<c64>) -> Vec<f64> {
    let size = |row: faer::RowRef<c64>| {
        rms(&row.iter().map(|value| value.norm_sqr().sqrt()).filter(|size| size.is_finite()).collect::<Vec<f64>>())
    };
    spectra.row_iter().map(size).collect()
}

pub fn refine(
    setting: &Setting,
    survey: &[Point],
    frequencies: Frequencies,
    resolution: Resolution,
    aim: Aim,
    observer: Observer,
) -> Result<Refined> {
    let solve = |(resolution, mesh): (Resolution, Mesh), frequency: usize| {
        let pilot = Harmonic::new(&mesh, &resolution, frequency, true)?;
        let size = sizes(&band(&mesh, &[&pilot]).spectra(survey))[0];
        Ok::<_, Error>(Round { resolution, mesh, pilot, size })
    };
    let first = first_mesh(setting, frequencies, resolution, aim.budget)?;
    let mut round = solve(first, frequencies.count - 1)?;
    let mut operations = round.mesh.cost().operations;
    let mut residuals = Vec::new();
    let mut least = f64::INFINITY;
    let mut idle_rounds = 0;
    loop {
        let error = round.pilot.errors.total();
        residuals.push(share(round.pilot.errors.local, round.size));
        if frequencies.count == 1 {
            observer(Event::Progress(&round.describe()));
        }
        idle_rounds = if error < PROGRESS * least { 0 } else { idle_rounds + 1 };
        least = least.min(error);

        let stop = match aim.allowed(round.size) {
            allowed if error <= allowed => Stop::Tolerance,
            _ if idle_rounds >= PATIENCE => Stop::Stalled,
            allowed => {
                let resolution = finer(&round.resolution, &round.mesh, &round.pilot, round.size, allowed);
                let mesh = Mesh::new(setting, frequencies, &resolution);
                let cost = mesh.cost();
                if operations + frequencies.count as f64 * cost.operations <= aim.budget.operations
                    && cost.bytes <= aim.budget.bytes
                {
                    operations += cost.operations;
                    round = solve((resolution, mesh), round.pilot.frequency)?;
                    continue;
                }
                Stop::Budget
            }
        };

        let others = round.others()?;
        operations += others.len() as f64 * round.mesh.cost().operations;
        let mut harmonics: Vec<&Harmonic> = others.iter().chain([&round.pilot]).collect();
        harmonics.sort_by_key(|harmonic| harmonic.frequency);
        let errors: Vec<Errors> = harmonics.iter().map(|harmonic| harmonic.errors).collect();
        let band = band(&round.mesh, &harmonics);
        let sizes = if others.is_empty() { vec![round.size] } else { sizes(&band.spectra(survey)) };

        // The pilot may have been a poor guide, as where the spectrum has a gap.
        let totals: Vec<f64> = errors.iter().map(Errors::total).collect();
        let worst = (0..totals.len()).max_by(|a, b| totals[*a].total_cmp(&totals[*b])).unwrap_or(0);
        if stop != Stop::Tolerance || rms(&totals) <= LEEWAY * aim.allowed(peak(&sizes)) {
            return Ok(Refined { band, errors, sizes, resolution: round.resolution, residuals, operations, stop });
        }
        operations += round.mesh.cost().operations;
        least = f64::INFINITY;
        round = solve((round.resolution, round.mesh), worst)?;
    }
}

/// That of `resolution`, with fewer digits if it would not fit in memory.
fn first_mesh(
    setting: &Setting,
    frequencies: Frequencies,
    mut resolution: Resolution,
    budget: Cost,
) -> Result<(Resolution, Mesh)> {
    loop {
        let mesh = Mesh::new(setting, frequencies, &resolution);
        let cost = mesh.cost();
        if cost.bytes <= budget.bytes {
            return if crate::solve::can_allocate(cost.bytes) {
                Ok((resolution, mesh))
            } else {
                Err(Error::Memory { stage: "the local networks' solve".into(), bytes: cost.bytes })
            };
        }
        if resolution.digits <= Resolution::FEWEST_DIGITS {
            let remedy = "shrink the domain, raise [auto] effort, or use `pinnwave fdm`";
            return Err(Error::setting(
                "domain",
                format!("too large for the automatic method, which needs about {cost}; {remedy}"),
            ));
        }
        resolution.digits = (resolution.digits - Resolution::STEP).max(Resolution::FEWEST_DIGITS);
    }
}

impl Round {
    fn describe(&self) -> String {
        let networks: usize = self.mesh.elements.iter().map(|element| element.parts.len()).sum();
        let error = share(self.pilot.errors.total(), self.size);
        format!(
            "{networks} local networks, with {} unknowns on their faces: estimated error {error:.1e}",
            self.mesh.unknowns
        )
    }

    fn others(&self) -> Result<Vec<Harmonic>> {
        let others: Vec<usize> =
            (0..self.mesh.frequencies.count).filter(|other| *other != self.pilot.frequency).collect();
        let in_turn = if self.mesh.cost().bytes < SMALL_BYTES { 1 } else { others.len().max(1) };
        let solve = |&frequency: &usize| Harmonic::new(&self.mesh, &self.resolution, frequency, false);
        others.par_iter().with_min_len(in_turn).map(solve).collect()
    }
}
