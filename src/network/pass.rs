//! One tile through the network and back, on one CPU thread.
//!
//! A layer's jets are a `(channels · points) × units` matrix, channel by channel, so the activation works on flat arrays.

use std::cell::RefCell;

use aligned_vec::AVec;
use faer::MatMut;

use super::activation::Trace;
use super::layout::{Layer, Layout};
use super::product::{Product, Start, by_rows};
use super::rows::{Shape, Tile};
use crate::simd::Real;

const CACHE_LINE: usize = 64;

thread_local! {
    static WORKSPACE: RefCell<Vec<u64>> = const { RefCell::new(Vec::new()) };
}

pub struct Pass<'a, F> {
    layout: &'a Layout,
    parameters: &'a [F],
    tile: &'a Tile<F>,
    traces: Vec<Trace<'a, F>>,
    gradients: [&'a mut [F]; 2],
}

/// Rows in a tile whose jets stay in a core's cache. It depends on the network alone, so results do not depend on the machine.
pub fn tile_rows<F>(layout: &Layout, shape: Shape) -> usize {
    let units: usize = layout.layers.iter().map(|layer| layer.outputs).sum();
    let bytes_a_row = shape.span * (2 * shape.channels() + 1) * units * size_of::<F>();
    ((1 << 19) / bytes_a_row).clamp(8_usize.div_ceil(shape.span), 128)
}

impl<F: Real> Pass<'_, F> {
    /// Runs `tile` forward and hands the pass to `then`.
    pub fn run<R>(layout: &Layout, parameters: &[F], tile: &Tile<F>, then: impl FnOnce(&mut Pass<F>) -> R) -> R {
        let (channels, points) = (tile.shape.channels(), tile.points());
        let padded = |length: usize| length.next_multiple_of(CACHE_LINE / size_of::<F>()) + CACHE_LINE / size_of::<F>();
        let widest = layout.layers.iter().map(|layer| layer.outputs).max().unwrap_or(1);
        let of_layer = |layer: &Layer| 2 * padded(channels * points * layer.outputs) + padded(points * layer.outputs);
        let length = layout.layers.iter().map(of_layer).sum::<usize>() + 2 * padded(channels * points * widest);
        WORKSPACE.with_borrow_mut(|words| {
            words.resize(words.len().max((length * size_of::<F>() + CACHE_LINE) / 8), 0);
            let aligned = words.as_ptr().align_offset(CACHE_LINE);
            let mut free: &mut [F] = bytemuck::cast_slice_mut(&mut words[aligned..]);
            let mut take = |length: usize| {
                let taken;
                (taken, free) = std::mem::take(&mut free).split_at_mut(padded(length));
                &mut taken[..length]
            };
            let gradients = [(); 2].map(|()| take(channels * points * widest));
            let trace = |layer: &Layer| {
                let size = points * layer.outputs;
                Trace { z: take(channels * size), h: take(channels * size), kept: take(size) }
            };
            let mut pass =
                Pass { layout, parameters, tile, traces: layout.layers.iter().map(trace).collect(), gradients };
            pass.forward();
            then(&mut pass)
        })
    }

    /// n·a for a hidden layer with an adaptive slope, else 1.
    pub fn slope(&self, layer: &Layer) -> F {
        let factor = self.layout.architecture.adaptive_slope.filter(|_| layer.hidden);
        factor.map_or(F::of(1.0), |factor| F::of(factor) * self.parameters[self.layout.count - 1])
    }

    /// The jets that enter layer `index`.
    pub fn input(&self, index: usize) -> &[F] {
        index.checked_sub(1).map_or(&self.tile.inputs, |previous| self.traces[previous].h)
    }

    fn forward(&mut self) {
        for (index, layer) in self.layout.layers.iter().enumerate() {
            let (weights, biases) = self.parameters[layer.range()].split_at(layer.inputs * layer.outputs);
            let (z, start) = (std::mem::take(&mut self.traces[index].z), Start::Bias(biases, self.tile.points()));
            let left = by_rows(self.input(index), layer.inputs);
            Product { result: z, start, scale: self.slope(layer), left, right: weights, width: layer.outputs }
                .compute();
            self.traces[index].z = z;
            if let Some(activation) = layer.activation {
                self.traces[index].activate(activation, self.tile.shape);
            }
        }
    }

    pub fn residuals(&self) -> Vec<F> {
        let (tile, output) = (self.tile, &self.traces[self.traces.len() - 1].z);
        let mut at_points = vec![F::of(0.0); tile.points()];
        for (coefficients, jets) in tile.coefficients.chunks(tile.points()).zip(output.chunks(tile.points())) {
            at_points.iter_mut().zip(coefficients.iter().zip(jets)).for_each(|(sum, (c, jet))| *sum += *c * *jet);
        }
        let rows = at_points.chunks(tile.shape.span).zip(&tile.targets);
        rows.map(|(points, target)| points.iter().fold(-*target, |sum, point| sum + *point)).collect()
    }

    /// Carries the gradient of Σ weight(row)·residual(row) from the output down to layer `lowest`.
    /// `visit` gets each layer, its slope, its input jets and the gradient at its jets before the activation.
    pub fn backward(
        &mut self,
        weight: impl Fn(usize) -> F,
        transposed: &[F],
        lowest: usize,
        mut visit: impl FnMut(&Layer, F, &[F], &[F]),
    ) {
        let (tile, [mut here, mut below]) = (self.tile, std::mem::take(&mut self.gradients));
        let (jets, shape) = (tile.coefficients.len(), tile.shape);
        let weights: Vec<F> =
            (0..tile.targets.len()).flat_map(|row| std::iter::repeat_n(weight(row), shape.span)).collect();
        for (seeds, coefficients) in here.chunks_mut(tile.points()).zip(tile.coefficients.chunks(tile.points())) {
            seeds
                .iter_mut()
                .zip(coefficients.iter().zip(&weights))
                .for_each(|(seed, (c, weight))| *seed = *c * *weight);
        }
        for (index, layer) in self.layout.layers.iter().enumerate().skip(lowest).rev() {
            let (gradient, slope) = (&here[..jets * layer.outputs], self.slope(layer));
            visit(layer, slope, self.input(index), gradient);
            if index > lowest {
                let (next, trace) = (&mut below[..jets * layer.inputs], &self.traces[index - 1]);
                let (left, right) =
                    (by_rows(gradient, layer.outputs), &transposed[layer.offset..][..layer.inputs * layer.outputs]);
                Product { result: next, start: Start::Zero, scale: slope, left, right, width: layer.inputs }.compute();
                if let Some(activation) = self.layout.layers[index - 1].activation {
                    trace.deactivate(activation, shape, next);
                }
                std::mem::swap(&mut here, &mut below);
            }
        }
    }
}

/// Starts on a cache line: a vector load that straddles two costs twice as much.
pub fn zeros<F: Real>(length: usize) -> AVec<F> {
    let mut zeros = AVec::new(0);
    zeros.resize(length, F::of(0.0));
    zeros
}

/// The parameters' places filled with the transpose of each weight matrix above layer `lowest`, for the way back.
pub fn transposed<F: Real>(layout: &Layout, parameters: &[F], lowest: usize) -> AVec<F> {
    let mut transposed = zeros(layout.count);
    for layer in &layout.layers[lowest + 1..] {
        let weights = layer.offset..layer.offset + layer.inputs * layer.outputs;
        let mut columns =
            MatMut::from_column_major_slice_mut(&mut transposed[weights.clone()], layer.inputs, layer.outputs);
        columns.copy_from(by_rows(&parameters[weights], layer.outputs));
    }
    transposed
}
