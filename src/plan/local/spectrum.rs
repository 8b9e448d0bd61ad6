//! The frequencies from which a pulse is summed.
//!
//! With U(ω) = ∫ u e^(iωt) dt at ωⱼ = (j + ½)·2π/P + iσ, the sum (2/P)·Re Σ U(ωⱼ) e^(−iωⱼt) is u(t) − e^(−σP) u(t + P) + …
//! So the decay σ hides what wraps round the period P, even in a closed room. It also raises each error by e^(σt).

use std::f64::consts::TAU;

use faer::c64;
use serde::{Deserialize, Serialize};

use super::LocalMethod;
use crate::formula::TIME;
use crate::problem::Problem;

/// The period, in time spans. A shorter one takes fewer frequencies, and needs each to more digits.
const SPANS: f64 = 2.0;
/// The share of the tolerance that may wrap round.
const WRAPPED: f64 = 0.3;
/// Frequencies that share their boxes: this many, or an eighth of those below them.
const BAND: usize = 8;

/// The complex angular frequencies first + j·spacing + i·decay.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Frequencies {
    pub first: f64,
    pub spacing: f64,
    pub decay: f64,
    pub count: usize,
}

#[derive(Clone, Copy)]
pub struct Comb {
    pub span: f64,
    pub period: f64,
    /// σ
    pub decay: f64,
}

impl LocalMethod {
    pub fn comb(&self, problem: &Problem) -> Comb {
        let span = problem.extent[TIME];
        let period = SPANS * span;
        Comb { span, period, decay: -(WRAPPED * self.tolerance).ln() / period }
    }

    /// The share of the strongest frequency's field to which each must be right.
    pub fn accuracy(&self, problem: &Problem) -> f64 {
        if problem.frame.is_steady {
            return self.tolerance;
        }
        // A field that lasts through the span is this much larger than it is once damped.
        let comb = self.comb(problem);
        let undamped = (2.0 * comb.decay * comb.span).sqrt();
        self.tolerance * undamped / comb.amplification()
    }
}

impl Comb {
    /// `count` of them, from the one numbered `first`.
    pub fn frequencies(&self, first: usize, count: usize) -> Frequencies {
        let spacing = TAU / self.period;
        Frequencies { first: (first as f64 + 0.5) * spacing, spacing, decay: self.decay, count }
    }

    /// Ascending, without end.
    pub fn bands(self) -> impl Iterator<Item = Frequencies> {
        let count = |first: usize| BAND.max(first / BAND);
        let firsts = std::iter::successors(Some(0), move |first| Some(first + count(*first)));
        firsts.map(move |first| self.frequencies(first, count(first)))
    }

    /// The size over the span of errors that are spread evenly over the period, before undamping: that of e^(σt).
    pub fn amplification(&self) -> f64 {
        let exponent = 2.0 * self.decay * self.span;
        (exponent.exp_m1() / (2.0 * self.decay * self.period)).sqrt()
    }
}

impl Frequencies {
    pub fn steady(frequency: f64) -> Self {
        Self { first: frequency, spacing: 0.0, decay: 0.0, count: 1 }
    }

    pub fn at(&self, index: usize) -> c64 {
        c64::new(self.first + index as f64 * self.spacing, self.decay)
    }

    pub fn all(&self) -> impl Iterator<Item = c64> {
        (0..self.count).map(|index| self.at(index))
    }

    pub fn highest(&self) -> c64 {
        self.at(self.count - 1)
    }
}
