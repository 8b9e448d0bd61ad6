//! The noise in the measurements, as the residuals of a fit show it: its colour, and its size from row to row.

use std::ops::Range;

use crate::simd::dot;

/// The most past samples that the autoregression may use. That spans a period even in finely sampled traces.
const MAX_ORDER: usize = 256;
/// This share of white noise keeps the recursion stable on residuals that are smooth to rounding.
const WHITE_FLOOR: f64 = 1e-8;
/// The noise's size is taken over this many independent samples around each row, which gives it to a tenth.
const NEIGHBOURS: f64 = 64.0;

/// How noise is correlated along a trace: as the autoregression r[t] = Σ aₖ r[t − k] + innovation.
pub struct Colour {
    /// aₖ, from the longest lag to the shortest. White noise has none.
    coefficients: Vec<f64>,
    /// The innovations' share of the variance.
    innovation: f64,
    /// The correlation at each lag, from 0 to the length of a trace.
    pub correlations: Vec<f64>,
}

impl Colour {
    /// Solves the Yule-Walker equations by Levinson's recursion, up to the order that Hannan and Quinn's criterion picks.
    pub fn of(traces: &[&[f64]]) -> Self {
        let longest = traces.iter().map(|trace| trace.len()).max().unwrap_or(1);
        let count = traces.iter().map(|trace| trace.len()).sum::<usize>() as f64;
        let mut correlations = autocorrelation(traces, (longest / 4).min(MAX_ORDER));
        let penalty = 2.0 * count.ln().ln();
        let criterion = |order: usize, innovation: f64| count * innovation.ln() + penalty * order as f64;
        let (mut coefficients, mut innovation) = (Vec::new(), 1.0);
        let mut best = (coefficients.clone(), innovation);
        for order in 1..correlations.len() {
            let reflection = (correlations[order] - dot(&coefficients, &correlations[1..order])) / innovation;
            let updated = coefficients.iter().zip(coefficients.iter().rev()).map(|(a, mirror)| a - reflection * mirror);
            coefficients = [reflection].into_iter().chain(updated).collect();
            innovation *= 1.0 - reflection * reflection;
            if criterion(order, innovation) < criterion(best.0.len(), best.1) {
                best = (coefficients.clone(), innovation);
            }
        }
        let (coefficients, innovation) = best;
        correlations.truncate(coefficients.len() + 1);
        for lag in correlations.len()..longest {
            correlations.push(dot(&coefficients, &correlations[lag - coefficients.len()..]));
        }
        Self { coefficients, innovation, correlations }
    }

    /// The samples that count as one when a variance is estimated: Σ ρ² over all lags, and 1 for white noise.
    pub fn span(&self) -> f64 {
        let length = self.correlations.len() as f64;
        let of_lag = |(lag, correlation): (usize, &f64)| (1.0 - lag as f64 / length) * correlation * correlation;
        2.0 * self.correlations.iter().enumerate().map(of_lag).sum::<f64>() - 1.0
    }

    /// The variance of Σ weight · noise along one trace, for noise of variance 1.
    fn variance(&self, weights: &[f64]) -> f64 {
        // Each innovation reaches the sum through the autoregression's response, which rings on beyond the trace.
        let order = self.coefficients.len();
        let mut response = vec![0.0; order];
        for weight in weights.iter().chain(std::iter::repeat_n(&0.0, weights.len())) {
            response.push(weight + dot(&self.coefficients, &response[response.len() - order..]));
        }
        self.innovation * dot(&response, &response)
    }
}

/// The correlation at each lag up to `lags`. A loud trace counts for no more than a quiet one.
fn autocorrelation(traces: &[&[f64]], lags: usize) -> Vec<f64> {
    let mut sums = vec![0.0; lags + 1];
    for trace in traces {
        let variance = (dot(trace, trace) / trace.len() as f64).max(f64::MIN_POSITIVE);
        for (lag, sum) in sums.iter_mut().enumerate().take(trace.len()) {
            *sum += dot(&trace[lag..], &trace[..trace.len() - lag]) / variance;
        }
    }
    sums[0] = ((1.0 + WHITE_FLOOR) * sums[0]).max(f64::MIN_POSITIVE);
    sums.iter().map(|sum| sum / sums[0]).collect()
}

/// Noise of one colour, whose size may differ between sensors and change with time. Sensors are independent.
pub struct Noise {
    pub colour: Colour,
    traces: Vec<Range<usize>>,
    /// For each row. Outside a trace it is the residual's own size, as in White's estimator.
    deviations: Vec<f64>,
}

impl Noise {
    /// `fitted` numbers were chosen to make the `residuals` small, and each took one independent sample out of them.
    pub fn of(residuals: &[f64], traces: Vec<Range<usize>>, fitted: usize) -> Self {
        let colour = Colour::of(&traces.iter().map(|rows| &residuals[rows.clone()]).collect::<Vec<_>>());
        let span = colour.span();
        let mut variances: Vec<f64> = residuals.iter().map(|residual| residual * residual).collect();
        for rows in &traces {
            let energies = running_energy(&residuals[rows.clone()]);
            let width = ((NEIGHBOURS * span) as usize).min(rows.len());
            for (row, variance) in variances[rows.clone()].iter_mut().enumerate() {
                let first = row.saturating_sub(width / 2).min(rows.len() - width);
                *variance = (energies[first + width] - energies[first]) / width as f64;
            }
        }
        let independent = residuals.len() as f64 / span;
        let unbiased = independent / (independent - fitted as f64).max(1.0);
        let deviations = variances.iter().map(|variance| (unbiased * variance).sqrt()).collect();
        Self { colour, traces, deviations }
    }

    /// The variance of Σ weight · noise over all rows.
    pub fn variance(&self, weights: &[f64]) -> f64 {
        let mut scaled: Vec<f64> = weights.iter().zip(&self.deviations).map(|(weight, size)| weight * size).collect();
        let mut in_traces = 0.0;
        for rows in &self.traces {
            in_traces += self.colour.variance(&scaled[rows.clone()]);
            scaled[rows.clone()].fill(0.0);
        }
        in_traces + dot(&scaled, &scaled)
    }

    /// The variance of Σ weight · noise over the `rows` of one trace.
    pub fn variance_in(&self, rows: &Range<usize>, weights: &[f64]) -> f64 {
        let scaled = weights.iter().zip(&self.deviations[rows.clone()]).map(|(weight, size)| weight * size);
        self.colour.variance(&scaled.collect::<Vec<f64>>())
    }

    /// The number of samples of white noise, of this size, that would hide a change of this `shape` as well.
    pub fn effective_samples(&self, shape: &[f64]) -> f64 {
        dot(&self.deviations, &self.deviations) * dot(shape, shape) / self.variance(shape)
    }
}

/// The sum of the squares before each index, up to the length.
pub fn running_energy(values: &[f64]) -> Vec<f64> {
    let sums = values.iter().scan(0.0, |sum, value| {
        *sum += value * value;
        Some(*sum)
    });
    [0.0].into_iter().chain(sums).collect()
}
