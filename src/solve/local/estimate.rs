//! The error of one frequency's field, from its residuals.
//!
//! It has two parts. The *local* one is what each box cannot hold, which is about its residual. The other is *pollution*:
//! least squares shrinks whatever it cannot fit, as if a box with the relative residual δ added δ² to the diagonal of the
//! traces' matrix N. That moves the traces t by N⁻¹·δ²t, which grows with the size of the domain and near a resonance.

use faer::c64;
use serde::{Deserialize, Serialize};

use super::fit::{Fitted, shift};
use super::share;
use crate::assemble::local::{Element, Mesh};
use crate::linalg::Factors;

/// The true pollution over this model's. It is 0.1 to 1 at smooth surfaces and rims, and up to 4 at sharp corners.
const POLLUTION: f64 = 2.0;

/// Root mean squares over the domain, in the units of the field.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Errors {
    pub local: f64,
    pub pollution: f64,
    /// The mean size of the equation's own residual.
    pub mean_residual: f64,
}

pub struct Estimator<'a> {
    mesh: &'a Mesh,
    factors: &'a Factors<'a>,
    fitted: &'a [Fitted],
    volume: f64,
    /// For each element, what turns a sum of squares on its seams into its share of a mean square over the domain.
    weights: Vec<f64>,
    /// δ²t of each element.
    shrinkages: Vec<Vec<c64>>,
    /// N⁻¹·δ²t
    pollution: Vec<c64>,
}

impl Errors {
    pub fn total(&self) -> f64 {
        self.local + self.pollution
    }
}

fn major_unknowns(element: &Element) -> impl Iterator<Item = usize> {
    element.traces().filter(|(_, trace)| trace.is_major).flat_map(|(_, trace)| trace.unknowns.clone())
}

fn squares(element: &Element, values: &[c64]) -> f64 {
    major_unknowns(element).map(|unknown| values[unknown].norm_sqr()).sum()
}

/// δ²t for one element, on its major unknowns. Its networks hold a constant exactly, so only the rest of t is shrunk.
fn shrinkage(element: &Element, misfit: f64, traces: &[c64]) -> Vec<c64> {
    let major = || element.traces().map(|(_, trace)| trace).filter(|trace| trace.is_major);
    let overlap: c64 = major().map(|trace| trace.constant * traces[trace.unknowns.start]).sum();
    let mean = overlap / major().map(|trace| trace.constant.powi(2)).sum::<f64>();
    let mut varying = Vec::new();
    for trace in major() {
        varying.push(traces[trace.unknowns.start] - mean * trace.constant);
        varying.extend(&traces[trace.unknowns.clone()][1..]);
    }
    let of_rounding = shift(element);
    let of_misfit = share(misfit, misfit + varying.iter().map(c64::norm_sqr).sum::<f64>());
    varying
        .iter()
        .zip(major_unknowns(element))
        .map(|(varying, unknown)| element.weight * (of_misfit * varying + of_rounding * traces[unknown]))
        .collect()
}

impl<'a> Estimator<'a> {
    pub fn new(mesh: &'a Mesh, factors: &'a Factors, traces: &[c64], fitted: &'a [Fitted]) -> Self {
        let volume: f64 = mesh.elements.iter().map(Element::volume).sum();
        let weight = |element: &Element| element.volume() / volume / element.seam_weight().max(f64::MIN_POSITIVE);
        let shrink = |(element, fitted): (&Element, &Fitted)| shrinkage(element, fitted.misfit, traces);
        let shrinkages: Vec<Vec<c64>> = mesh.elements.iter().zip(fitted).map(shrink).collect();
        let mut pollution = vec![c64::ZERO; traces.len()];
        for (element, own) in mesh.elements.iter().zip(&shrinkages) {
            major_unknowns(element).zip(own).for_each(|(unknown, own)| pollution[unknown] += own);
        }
        factors.solve(&mut pollution);
        Self {
            mesh,
            factors,
            fitted,
            volume,
            weights: mesh.elements.iter().map(weight).collect(),
            shrinkages,
            pollution,
        }
    }

    fn local_squares(&self) -> impl Iterator<Item = f64> {
        self.fitted.iter().zip(&self.weights).map(|(fitted, weight)| weight * fitted.misfit)
    }

    pub fn errors(&self) -> Errors {
        let polluted = self
            .mesh
            .elements
            .iter()
            .zip(&self.weights)
            .map(|(element, weight)| weight * squares(element, &self.pollution));
        let within = self.mesh.elements.iter().zip(self.fitted).filter(|(element, _)| !element.is_beyond);
        Errors {
            local: self.local_squares().sum::<f64>().sqrt(),
            pollution: POLLUTION * polluted.sum::<f64>().sqrt(),
            mean_residual: within.map(|(_, fitted)| fitted.integrated_residual).sum::<f64>() / self.volume,
        }
    }

    /// Each element's share of the error. That of the pollution e is ⟨z, δ²t⟩/‖e‖, with the dual solution z = N⁻¹e.
    pub fn shares(&self) -> Vec<f64> {
        let mut dual = vec![c64::ZERO; self.pollution.len()];
        for (element, weight) in self.mesh.elements.iter().zip(&self.weights) {
            major_unknowns(element).for_each(|unknown| dual[unknown] += weight * self.pollution[unknown]);
        }
        self.factors.solve(&mut dual);
        let influence = |(element, own): (&Element, &Vec<c64>)| {
            major_unknowns(element).zip(own).map(|(unknown, own)| dual[unknown].conj() * own).sum::<c64>().norm()
        };
        let influences: Vec<f64> = self.mesh.elements.iter().zip(&self.shrinkages).map(influence).collect();
        let all: f64 = influences.iter().sum();
        let errors = self.errors();
        let own =
            |(square, influence): (f64, f64)| share(square, errors.local) + share(errors.pollution * influence, all);
        self.local_squares().zip(influences).map(own).collect()
    }
}
