//! The fused operations on the CPU: tiles spread over threads, and summed in a fixed order.

use aligned_vec::AVec;
use burn::backend::flex::FlexTensor;
use burn::backend::{Flex, TensorMetadata};
use burn::tensor::{DType, Element, TensorData};
use pulp::Simd;

use super::adam::AdamRates;
use super::jet::adam_moments;
use super::layout::{Layer, Layout};
use super::module::{Batch, Tiles};
use super::ops::JetOps;
use super::pass::{Pass, tile_rows, transposed, zeros};
use super::product::{Product, Start, by_rows};
use super::rows::{Rows, Tile};
use crate::simd::{Lanes, Real, Sweep};

/// The most pieces of work that a batch is cut into.
const MAX_JOBS: usize = 32;

pub(super) fn tiles<F: Real>(layout: &Layout, rows: &[Rows]) -> Vec<Tile<F>> {
    let slices = rows.iter().flat_map(|rows| rows.slices(tile_rows::<F>(layout, rows.shape)));
    slices.map(|slice| Tile::new(slice.0, &[slice])).collect()
}

/// The loss as a function of any run of tiles.
struct Objective<'a, F> {
    layout: &'a Layout,
    parameters: &'a [F],
    transposed: AVec<F>,
    /// The most tiles in one job.
    leaf: usize,
}

impl<F: Real> Objective<'_, F> {
    /// Σ residual² and its gradient, over halves that are split the same way whatever the number of threads.
    fn sum(&self, tiles: &[Tile<F>]) -> (f64, AVec<F>) {
        if tiles.len() <= self.leaf {
            let mut gradient = zeros(self.layout.count);
            return (tiles.iter().map(|tile| self.add_tile(tile, &mut gradient)).sum(), gradient);
        }
        let (left, right) = tiles.split_at(balanced_split(tiles));
        let ((loss, mut gradient), other) = rayon::join(|| self.sum(left), || self.sum(right));
        SumRows { sums: &mut gradient, rows: &other.1, scale: F::of(1.0) }.sweep(other.1.len());
        (loss + other.0, gradient)
    }

    fn add_tile(&self, tile: &Tile<F>, gradient: &mut [F]) -> f64 {
        let add_layer = |layer: &Layer, scale: F, input: &[F], at_jets: &[F]| {
            let (weights, biases) = gradient[layer.range()].split_at_mut(layer.inputs * layer.outputs);
            // A single column is also a single row, and vectors run along rows.
            let (left, right, width) = match layer.outputs {
                1 => (by_rows(at_jets, at_jets.len()), input, layer.inputs),
                _ => (by_rows(input, layer.inputs).transpose(), at_jets, layer.outputs),
            };
            Product { result: weights, start: Start::Result, scale, left, right, width }.compute();
            SumRows { sums: biases, rows: &at_jets[..tile.points() * layer.outputs], scale }.sweep(layer.outputs);
        };
        Pass::run(self.layout, self.parameters, tile, |pass| {
            let residuals = pass.residuals();
            pass.backward(
                |row| F::of(2.0) * residuals[row],
                &self.transposed,
                self.layout.first_trainable_layer(),
                add_layer,
            );
            residuals.iter().map(|residual| residual.wide().powi(2)).sum()
        })
    }
}

/// The cut that leaves about as many jets on either side.
fn balanced_split<F>(tiles: &[Tile<F>]) -> usize {
    let half = tiles.iter().map(|tile| tile.coefficients.len()).sum::<usize>() / 2;
    let before = tiles.iter().scan(0, |sum, tile| {
        Some(std::mem::replace(sum, *sum + tile.coefficients.len()) + tile.coefficients.len() / 2)
    });
    before.take_while(|middle| *middle < half).count().clamp(1, tiles.len() - 1)
}

/// Scaling a by 1 + ε does what scaling every hidden weight and bias would, so a·∂/∂a = Σ θ·∂/∂θ.
pub(super) fn fill_slope_derivative<F: Real>(layout: &Layout, parameters: &[F], derivatives: &mut [F], first: usize) {
    if layout.architecture.adaptive_slope.is_some() {
        let sum: f64 = layout.hidden().map(|i| (parameters[i] * derivatives[i - first]).wide()).sum();
        derivatives[layout.count - 1 - first] = F::of(sum) / parameters[layout.count - 1];
    }
}

fn loss_and_gradient<F: Real + Element>(
    layout: &Layout,
    parameters: &FlexTensor,
    tiles: &[Tile<F>],
) -> (FlexTensor, FlexTensor) {
    let parameters = &*AVec::<F>::from_slice(0, parameters.storage());
    // A job must outweigh the gradient that it zeroes and adds.
    let leaf = tiles.len().div_ceil(MAX_JOBS).max(3);
    let transposed = transposed(layout, parameters, layout.first_trainable_layer());
    let (loss, mut gradient) = Objective { layout, parameters, transposed, leaf }.sum(tiles);
    fill_slope_derivative(layout, parameters, &mut gradient, 0);
    (tensor(vec![F::of(loss)]), tensor(gradient.to_vec()))
}

/// sums += scale · Σ rows
struct SumRows<'a, F> {
    sums: &'a mut [F],
    rows: &'a [F],
    scale: F,
}

impl<F: Real> Sweep<F> for SumRows<'_, F> {
    #[inline(always)]
    fn lanes<S: Simd>(&mut self, simd: S, at: usize) {
        // Two running sums, so that neither waits for the other.
        let ([mut even, mut odd], width) = ([Lanes::splat(simd, F::of(0.0)); 2], self.sums.len());
        for place in (at..self.rows.len()).step_by(width) {
            (even, odd) = (odd, even + Lanes::load(simd, self.rows, place));
        }
        (even + odd).fused(Lanes::splat(simd, self.scale), Lanes::load(simd, self.sums, at)).store(self.sums, at);
    }
}

struct AdamStep<'a, F> {
    parameters: &'a mut [F],
    moments: &'a mut [F],
    gradient: &'a [F],
    rates: AdamRates,
}

impl<F: Real> Sweep<F> for AdamStep<'_, F> {
    #[inline(always)]
    fn lanes<S: Simd>(&mut self, simd: S, at: usize) {
        let (second, gradient) = (self.gradient.len() + at, Lanes::load(simd, self.gradient, at));
        let (mean, square) =
            adam_moments(Lanes::load(simd, self.moments, at), Lanes::load(simd, self.moments, second), gradient);
        mean.store(self.moments, at);
        square.store(self.moments, second);
        let step = mean * mean.all(self.rates.step) / (square.root() + mean.all(self.rates.floor));
        (Lanes::load(simd, self.parameters, at) - step).store(self.parameters, at);
    }
}

fn adam<F: Real + Element>(
    parameters: &mut FlexTensor,
    moments: &mut FlexTensor,
    gradient: &FlexTensor,
    rates: AdamRates,
) {
    let gradient = gradient.storage::<F>();
    AdamStep { parameters: parameters.storage_mut(), moments: moments.storage_mut(), gradient, rates }
        .sweep(gradient.len());
}

fn scale<F: Real + Element>(values: &mut FlexTensor, factor: &FlexTensor) {
    let factor = factor.storage::<F>()[0];
    values.storage_mut::<F>().iter_mut().for_each(|value| *value *= factor);
}

fn tensor<F: Element>(values: Vec<F>) -> FlexTensor {
    let length = values.len();
    FlexTensor::from_data(TensorData::new(values, [length]))
}

impl JetOps for Flex {
    fn loss_and_gradient(parameters: FlexTensor, batch: Batch) -> (FlexTensor, FlexTensor) {
        match &*batch.tiles {
            Tiles::Single(tiles) => loss_and_gradient(&batch.layout, &parameters, tiles),
            Tiles::Double(tiles) => loss_and_gradient(&batch.layout, &parameters, tiles),
        }
    }

    fn scale(mut values: FlexTensor, factor: FlexTensor) -> FlexTensor {
        (if TensorMetadata::dtype(&values) == DType::F64 { scale::<f64> } else { scale::<f32> })(&mut values, &factor);
        values
    }

    fn adam(
        mut parameters: FlexTensor,
        mut moments: FlexTensor,
        gradient: FlexTensor,
        rates: AdamRates,
    ) -> (FlexTensor, FlexTensor) {
        (if TensorMetadata::dtype(&gradient) == DType::F64 { adam::<f64> } else { adam::<f32> })(
            &mut parameters,
            &mut moments,
            &gradient,
            rates,
        );
        (parameters, moments)
    }
}
