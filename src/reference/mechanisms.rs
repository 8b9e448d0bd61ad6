//! A power law of loss as a sum of relaxation mechanisms, fitted over the frequencies of the problem.
//!
//! The law has (ck/ω)² = χ = (1 + βE)², where β = cα/ω₀ and E is its excess over ω/ω₀. The fit is
//!
//! ```text
//! χ ≈ 1 + a₀ + Σ aₗ / (1 − iω/rateₗ)
//! ```
//!
//! With no aₗ below 0 the medium can only take energy, so the steps are stable. χ is quadratic in β. So with b as β over
//! its highest value B, two fits serve every place: χ − 1 = b(1 − b)·2BE + b²·(2BE + B²E²).

use faer::{Col, Mat, c64};

use crate::formula::{Formula, Program, TIME};
use crate::linalg::dense::{Cholesky, gram, product};
use crate::problem::{Place, PowerLaw, Problem};

/// The band ends at this many times the frequency of the fine detail.
const BAND: f64 = 2.0;
/// The slowest rate times the time span, and the fastest over the band's end. A power near 2 needs fast ones.
const SLOWEST: f64 = 0.5;
const FASTEST: f64 = 32.0;
/// Likewise the rate of one more, so slow that it acts as a damping. A power near 0 needs it.
const STILL: f64 = 1e-6;
/// From one rate to the next. The ripple of the fit is about exp(−π²/ln ratio), or 1e-4 of the loss.
const RATIO: f64 = 3.0;
/// Frequencies of the fit for each rate.
const SAMPLES: usize = 6;
/// The least 1 + a₀. The fastest waves go as one over its root, so this at most doubles the steps.
const LEAST_INSTANT: f64 = 0.25;
/// Keeps the normal equations, whose diagonal is 1, positive in spite of rounding.
const RIDGE: f64 = 1e-13;
/// Points at which the medium is searched for its laws.
const SURVEY: usize = 4096;

pub struct Mechanisms {
    pub rates: Vec<f64>,
    /// Each a is the sum over these of a share, which is a formula of space, times a fit.
    pub parts: Vec<(Formula, Fit)>,
    /// The relative error that the fit can put into a wave.
    pub misfit: f64,
}

pub struct Fit {
    /// a₀.
    pub instant: f64,
    /// aₗ.
    pub strengths: Vec<f64>,
}

/// One power and one frequency, with the range of β where they hold.
struct Law {
    power: f64,
    frequency: f64,
    betas: [f64; 2],
}

/// None without a power law.
pub fn rates(problem: &Problem) -> Vec<f64> {
    if problem.medium.power_law.is_none() {
        return Vec::new();
    }
    let span = problem.extent[TIME];
    let fastest = FASTEST * band_end(problem);
    let evenly = std::iter::successors(Some(SLOWEST / span), |rate| (*rate < fastest).then_some(RATIO * rate));
    [STILL / span].into_iter().chain(evenly).collect()
}

fn band_end(problem: &Problem) -> f64 {
    BAND * problem.spectrum.top.max(problem.extent[TIME].recip())
}

impl Mechanisms {
    pub fn fit(problem: &Problem) -> Option<Self> {
        let stated = problem.medium.power_law.as_ref()?;
        let beta = &problem.medium.speed * &stated.loss / &stated.frequency;
        let mut mechanisms = Self { rates: rates(problem), parts: Vec::new(), misfit: 0.0 };
        // A solve over the time T cannot tell frequencies within 1/T apart, so they are taken that far above the axis.
        let blur = problem.extent[TIME].recip();
        let count = SAMPLES * mechanisms.rates.len();
        let step = (band_end(problem) / blur).asinh() / count as f64;
        let band: Vec<c64> = (0..=count).map(|index| blur * c64::new((index as f64 * step).sinh(), 1.0)).collect();
        for law in laws(problem, stated, &beta) {
            let differs = |formula: &Formula, value: f64| (formula - value).pow(2.0);
            let is_other = differs(&stated.power, law.power) + differs(&stated.frequency, law.frequency);
            mechanisms.add(&law, is_other.select(0.0, &beta / law.betas[1]), &band, problem.spectrum.main);
        }
        Some(mechanisms)
    }

    /// `share` is b, and `main` the problem's main frequency.
    fn add(&mut self, law: &Law, share: Formula, band: &[c64], main: f64) {
        let [least, most] = law.betas;
        let excess = |omega: c64| most * PowerLaw::excess(omega / law.frequency, law.power) * law.frequency / omega;
        // An error in χ turns a wave's phase by ω/2 of it in unit time, for as long as the wave lasts.
        let lifetime = |omega: c64, b: f64| (omega * (1.0 + b * excess(omega))).im.max(omega.im).recip();
        // Even a pulse with a flat spectrum has only √(ω/main) of its norm below ω.
        let weight = |omega: c64| (omega.norm() / main).sqrt().min(1.0);
        let effect = |omega: c64, b: f64| 0.5 * omega.norm() * lifetime(omega, b) * weight(omega);
        let fit = |square: f64, b: f64| {
            let sample = |&omega: &c64| (omega, excess(omega) * (2.0 + square * excess(omega)), effect(omega, b));
            Fit::new(&self.rates, &band.iter().map(sample).collect::<Vec<_>>())
        };
        let weak = fit(0.0, least / most);
        let strong = fit(1.0, 1.0);
        for b in [least / most, (least / most).sqrt(), 0.5 * (1.0 + least / most), 1.0] {
            for &omega in band {
                let fitted = 1.0 + b * (1.0 - b) * weak.at(&self.rates, omega) + b * b * strong.at(&self.rates, omega);
                let gap = (fitted - (1.0 + b * excess(omega)).powi(2)).norm();
                self.misfit = self.misfit.max(gap * effect(omega, b));
            }
        }
        self.parts.extend([(&share * (1.0 - &share), weak), (share.pow(2.0), strong)]);
    }
}

/// The laws that hold anywhere in the medium.
fn laws(problem: &Problem, stated: &PowerLaw, beta: &Formula) -> Vec<Law> {
    let formulas = [stated.power.clone(), stated.frequency.clone(), beta.clone()];
    let mut points = problem.survey(Place::Start, SURVEY);
    points.extend(formulas.iter().flat_map(|formula| problem.landmarks(formula, Place::Start)));
    let mut laws: Vec<Law> = Vec::new();
    for &[power, frequency, beta] in Program::new(&formulas).run(&points).as_chunks().0 {
        match laws.iter_mut().find(|law| law.power == power && law.frequency == frequency) {
            _ if beta <= 0.0 => {}
            Some(law) => law.betas = [law.betas[0].min(beta), law.betas[1].max(beta)],
            None => laws.push(Law { power, frequency, betas: [beta; 2] }),
        }
    }
    laws
}

fn response(rate: f64, omega: c64) -> c64 {
    rate / (rate - c64::I * omega)
}

impl Fit {
    /// Least squares over `samples` of ω, χ − 1 and a weight. The term that is furthest below its bound is held there,
    /// and the others are fitted again, until none is below.
    fn new(rates: &[f64], samples: &[(c64, c64, f64)]) -> Self {
        let least = LEAST_INSTANT - 1.0;
        let weighted = |of: &dyn Fn(c64, c64) -> c64| -> Col<f64> {
            let values = samples.iter().map(|&(omega, target, weight)| weight * of(omega, target));
            values.flat_map(|value| [value.re, value.im]).collect()
        };
        let target = weighted(&|_, target| target - least);
        // The instant term is a mechanism that is infinitely fast.
        let mut terms: Vec<Col<f64>> = rates.iter().map(|&rate| weighted(&|omega, _| response(rate, omega))).collect();
        terms.push(weighted(&|_, _| c64::ONE));
        let sizes: Vec<f64> = terms.iter().map(|term| term.norm_l2()).collect();
        let mut free: Vec<usize> = (0..terms.len()).collect();
        let mut strengths = vec![0.0; terms.len()];
        while !free.is_empty() {
            let rows = Mat::from_fn(free.len(), target.nrows(), |row, at| terms[free[row]][at] / sizes[free[row]]);
            let Some(factor) = Cholesky::new(&gram(rows.as_ref()), RIDGE) else { break };
            let found = factor.solve(product(rows.as_ref(), target.as_ref()));
            let lowest = (0..free.len()).min_by(|a, b| found[*a].total_cmp(&found[*b])).unwrap_or(0);
            if found[lowest] >= 0.0 {
                free.iter().zip(found.iter()).for_each(|(&term, found)| strengths[term] = found / sizes[term]);
                break;
            }
            free.remove(lowest);
        }
        Self { instant: least + strengths.pop().unwrap_or(0.0), strengths }
    }

    /// χ − 1.
    fn at(&self, rates: &[f64], omega: c64) -> c64 {
        let terms = rates.iter().zip(&self.strengths).map(|(rate, strength)| strength * response(*rate, omega));
        self.instant + terms.sum::<c64>()
    }
}
