//! The field at one frequency, on one mesh.

use faer::{Mat, c64};
use rayon::prelude::*;

use super::estimate::{Errors, Estimator};
use super::fit::{Fit, Fitted, Spaces};
use crate::assemble::local::{Element, Mesh};
use crate::basis::free::FreeField;
use crate::basis::local::{Band, Network, Patch};
use crate::error::{Error, Result};
use crate::plan::local::{Frequencies, Resolution};

/// The ridge of each box's fit is this many digits below the box's own error.
const RIDGE_DIGITS: f64 = 3.0;
/// Weights are rounded to this share of the error. Some hundreds of them then add a few percent to it.
const QUANTUM: f64 = 0.01;
/// The largest weight is at most this many quanta, so that it fits in an i64.
const MOST_QUANTA: f64 = 1e17;

pub struct Harmonic {
    /// Its number in the mesh's band.
    pub frequency: usize,
    /// For each element.
    pub fitted: Vec<Fitted>,
    pub errors: Errors,
    /// Each element's share of the error, if they were asked for.
    pub shares: Vec<f64>,
}

impl Harmonic {
    pub fn new(mesh: &Mesh, resolution: &Resolution, frequency: usize, wants_shares: bool) -> Result<Self> {
        let spaces = Spaces::new(mesh, frequency);
        let ridge = 10f64.powf(-resolution.digits - RIDGE_DIGITS);
        let sets = || mesh.equal_elements.par_iter().with_max_len(1);
        let (fits, matrices): (Vec<Fit>, Vec<Mat<c64>>) =
            sets().map(|members| Fit::new(mesh, &spaces, members, frequency, ridge)).unzip();
        let factors = mesh.dissection.factor(matrices).ok_or_else(|| {
            let remedy = "look for poles in the formulas; or, if the domain is closed, add some damping";
            Error::setting("domain", format!("the field is not finite, or not determined; {remedy}"))
        })?;

        let mut traces = vec![c64::ZERO; mesh.unknowns];
        for (members, fit) in mesh.equal_elements.iter().zip(&fits) {
            for (column, &member) in members.iter().enumerate() {
                let loads = mesh.elements[member].unknowns().zip(fit.loads.col_as_slice(column));
                loads.for_each(|(unknown, load)| traces[unknown] += load);
            }
        }
        factors.solve(&mut traces);

        let finish = |(members, fit): (&Vec<usize>, &Fit)| {
            members.iter().copied().zip(fit.finish(mesh, &spaces, members, frequency, &traces)).collect::<Vec<_>>()
        };
        let mut fitted: Vec<(usize, Fitted)> = sets().zip(&fits).flat_map_iter(finish).collect();
        fitted.sort_by_key(|(element, _)| *element);
        let fitted: Vec<Fitted> = fitted.into_iter().map(|(_, fitted)| fitted).collect();
        let estimator = Estimator::new(mesh, &factors, &traces, &fitted);
        let errors = estimator.errors();
        let shares = if wants_shares { estimator.shares() } else { Vec::new() };
        Ok(Self { frequency, fitted, errors, shares })
    }

    fn quantum(&self) -> f64 {
        let weights = self.fitted.iter().flat_map(|fitted| fitted.weights.iter().flatten());
        let largest = weights.map(|weight| weight.l1_norm()).fold(f64::MIN_POSITIVE, f64::max);
        (QUANTUM * self.errors.local).max(largest / MOST_QUANTA).max(f64::MIN_POSITIVE)
    }
}

/// The networks of `harmonics`, whose frequencies follow one another.
pub fn band(mesh: &Mesh, harmonics: &[&Harmonic]) -> Band {
    let own = harmonics[0].frequency..harmonics[0].frequency + harmonics.len();
    let quanta: Vec<f64> = harmonics.iter().map(|harmonic| harmonic.quantum()).collect();
    let patch = |(index, element): (usize, &Element)| {
        let network = |part: usize| {
            let rounded = |(harmonic, quantum): (&&Harmonic, &f64)| {
                let weights = harmonic.fitted[index].weights[part].iter().map(|weight| weight / quantum);
                weights.map(|weight| [weight.re, weight.im].map(|part| part.round() as i64)).collect()
            };
            Network {
                weights: harmonics.iter().zip(&quanta).map(rounded).collect(),
                free_fields: element.parts[part].free_fields.clone(),
            }
        };
        let parts = if element.is_beyond { 0 } else { element.parts.len() };
        let selector = element.selector.clone().filter(|_| parts > 0);
        Patch { features: element.features, selector, networks: (0..parts).map(network).collect() }
    };
    let field = |field: &FreeField| FreeField { shape: field.shape, tones: field.tones[own.clone()].to_vec() };
    Band {
        frequencies: Frequencies { first: mesh.frequencies.at(own.start).re, count: own.len(), ..mesh.frequencies },
        nodes: mesh.nodes.clone(),
        patches: mesh.elements.par_iter().enumerate().map(patch).collect(),
        free_fields: mesh.free_fields.iter().map(field).collect(),
        quanta,
    }
}
