//! The fused operations on the CPU: tiles spread over threads, and summed in a fixed order.

use burn::backend::flex::FlexTensor;
use burn::backend::{Flex, TensorMetadata};
use burn::tensor::{DType, Element, TensorData};
use faer::linalg::matmul::matmul;
use faer::{Accum, Par};

use super::jet::adam_moments;
use super::layout::Layout;
use super::module::{Batch, Tiles};
use super::ops::{AdamRates, JetOps};
use super::pass::{Pass, columns, columns_mut, tile_rows};
use super::real::Real;
use super::rows::{Rows, Tile};
use crate::simd::vectorized;

/// The most pieces of work that a batch is cut into.
const MAX_JOBS: usize = 32;

pub(super) fn tiles<F: Real>(layout: &Layout, rows: &[Rows]) -> Vec<Tile<F>> {
    let slices = rows.iter().flat_map(|rows| rows.slices(tile_rows::<F>(layout, rows.shape)));
    slices.map(|slice| Tile::new(slice.0, &[slice])).collect()
}

/// Σ residual² and its gradient, over halves that are split down to `leaf` tiles whatever the number of threads.
fn sum_tiles<F: Real>(layout: &Layout, parameters: &[F], tiles: &[Tile<F>], leaf: usize) -> (f64, Vec<F>) {
    if tiles.len() > leaf {
        let (left, right) = tiles.split_at(balanced_split(tiles));
        let ((loss, mut gradient), other) =
            rayon::join(|| sum_tiles(layout, parameters, left, leaf), || sum_tiles(layout, parameters, right, leaf));
        gradient.iter_mut().zip(other.1).for_each(|(sum, part)| *sum += part);
        return (loss + other.0, gradient);
    }
    let (mut loss, mut gradient) = (0.0, vec![F::of(0.0); layout.count]);
    for tile in tiles {
        Pass::run(layout, parameters, tile, |pass| {
            let residuals = pass.residuals();
            loss += residuals.iter().map(|&residual| residual.wide().powi(2)).sum::<f64>();
            pass.backward(
                |row| F::of(2.0) * residuals[row],
                layout.first_trainable_layer(),
                |layer, slope, input, at_jets| {
                    let (weights, biases) = gradient[layer.range()].split_at_mut(layer.inputs * layer.outputs);
                    let (left, right) = (columns(at_jets, layer.outputs), columns(input, layer.inputs).transpose());
                    matmul(columns_mut(weights, layer.outputs), Accum::Add, left, right, slope, Par::Seq);
                    vectorized(
                        #[inline(always)]
                        || {
                            for site in at_jets.chunks_exact(layer.outputs).take(tile.sites()) {
                                biases.iter_mut().zip(site).for_each(|(bias, part)| *bias = part.fused(slope, *bias));
                            }
                        },
                    );
                },
            );
        });
    }
    (loss, gradient)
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
    let parameters = parameters.storage::<F>();
    // A job must outweigh the gradient that it zeroes and adds.
    let leaf = tiles.len().div_ceil(MAX_JOBS).max(2);
    let (loss, mut gradient) = sum_tiles(layout, parameters, tiles, leaf);
    fill_slope_derivative(layout, parameters, &mut gradient, 0);
    (tensor(vec![F::of(loss)]), tensor(gradient))
}

fn adam<F: Real + Element>(
    parameters: &mut FlexTensor,
    moments: &mut FlexTensor,
    gradient: &FlexTensor,
    rates: AdamRates,
) {
    let (gradient, step, floor) = (gradient.storage::<F>(), F::of(rates.step), F::of(rates.floor));
    let count = gradient.len();
    let (parameters, (means, squares)) =
        (&mut parameters.storage_mut::<F>()[..count], moments.storage_mut::<F>().split_at_mut(count));
    vectorized(
        #[inline(always)]
        || {
            for ((parameter, gradient), (mean, square)) in
                parameters.iter_mut().zip(gradient).zip(means.iter_mut().zip(squares))
            {
                (*mean, *square) = adam_moments(*mean, *square, *gradient);
                *parameter -= step * *mean / (square.root() + floor);
            }
        },
    );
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
            #[cfg(feature = "gpu")]
            Tiles::Gpu(_) => unreachable!("a batch is made for its module's device"),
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
