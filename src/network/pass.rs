//! One tile through the network and back, on one CPU thread.
//!
//! A layer's jets are a `(channels · sites) × units` matrix, channel by channel, so the activation works on flat arrays.

use std::cell::RefCell;

use faer::linalg::matmul::matmul;
use faer::{Accum, MatMut, MatRef, Par};

use super::jet;
use super::layout::{Layer, Layout};
use super::real::{Real, sin_cos, tanh};
use super::rows::{Shape, Tile};
use crate::config::schema::Activation;
use crate::simd::vectorized;

const CACHE_LINE: usize = 64;

thread_local! {
    static WORKSPACE: RefCell<Vec<u64>> = const { RefCell::new(Vec::new()) };
}

/// What a layer keeps for the way back.
struct Trace<'a, F> {
    /// The jets before the activation.
    z: &'a mut [F],
    /// The jets after it.
    h: &'a mut [F],
    /// σ₁, σ₂, σ₃ and q.
    ladder: [&'a mut [F]; 4],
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
    let bytes_a_row = shape.span * (2 * shape.channels() + 4) * units * size_of::<F>();
    ((768 << 10) / bytes_a_row).clamp(8, 128) / 8 * 8
}

impl<F: Real> Pass<'_, F> {
    /// Runs `tile` forward and hands the pass to `then`.
    pub fn run<R>(layout: &Layout, parameters: &[F], tile: &Tile<F>, then: impl FnOnce(&mut Pass<F>) -> R) -> R {
        let (channels, sites) = (tile.shape.channels(), tile.sites());
        let padded = |length: usize| length.next_multiple_of(CACHE_LINE / size_of::<F>()) + CACHE_LINE / size_of::<F>();
        let widest = layout.layers.iter().map(|layer| layer.outputs).max().unwrap_or(1);
        let of_layer = |layer: &Layer| 2 * padded(channels * sites * layer.outputs) + 4 * padded(sites * layer.outputs);
        let length = layout.layers.iter().map(of_layer).sum::<usize>() + 2 * padded(channels * sites * widest);
        WORKSPACE.with_borrow_mut(|words| {
            words.resize(words.len().max((length * size_of::<F>() + CACHE_LINE) / 8), 0);
            let aligned = words.as_ptr().align_offset(CACHE_LINE);
            let mut free: &mut [F] = bytemuck::cast_slice_mut(&mut words[aligned..]);
            let mut take = |length: usize| {
                let taken;
                (taken, free) = std::mem::take(&mut free).split_at_mut(padded(length));
                &mut taken[..length]
            };
            let gradients = [(); 2].map(|()| take(channels * sites * widest));
            let trace = |layer: &Layer| {
                let size = sites * layer.outputs;
                Trace { z: take(channels * size), h: take(channels * size), ladder: [(); 4].map(|()| take(size)) }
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
            let slope = self.slope(layer);
            let z = std::mem::take(&mut self.traces[index].z);
            let weights = MatRef::from_column_major_slice(weights, layer.outputs, layer.inputs);
            matmul(
                columns_mut(z, layer.outputs),
                Accum::Replace,
                weights,
                columns(self.input(index), layer.inputs),
                slope,
                Par::Seq,
            );
            let (trace, shape, sites) = (&mut self.traces[index], self.tile.shape, self.tile.sites());
            trace.z = z;
            vectorized(
                #[inline(always)]
                || {
                    for values in trace.z.chunks_exact_mut(layer.outputs).take(sites) {
                        values.iter_mut().zip(biases).for_each(|(z, bias)| *z = bias.fused(slope, *z));
                    }
                    if let Some(activation) = layer.activation {
                        activate(activation, shape, trace);
                    }
                },
            );
        }
    }

    pub fn residuals(&self) -> Vec<F> {
        let (tile, output) = (self.tile, &self.traces[self.traces.len() - 1].z);
        let mut at_sites = vec![F::of(0.0); tile.sites()];
        for (coefficients, jets) in tile.coefficients.chunks(tile.sites()).zip(output.chunks(tile.sites())) {
            at_sites.iter_mut().zip(coefficients.iter().zip(jets)).for_each(|(sum, (c, jet))| *sum += *c * *jet);
        }
        let rows = at_sites.chunks(tile.shape.span).zip(&tile.targets);
        rows.map(|(sites, target)| sites.iter().fold(-*target, |sum, site| sum + *site)).collect()
    }

    /// Carries the gradient of Σ weight(row)·residual(row) from the output down to layer `lowest`.
    /// `visit` gets each layer, its slope, its input jets and the gradient at its jets before the activation.
    pub fn backward(
        &mut self,
        weight: impl Fn(usize) -> F,
        lowest: usize,
        mut visit: impl FnMut(&Layer, F, &[F], &[F]),
    ) {
        let (tile, [mut here, mut below]) = (self.tile, std::mem::take(&mut self.gradients));
        let (jets, shape) = (tile.coefficients.len(), tile.shape);
        let weights: Vec<F> =
            (0..tile.targets.len()).flat_map(|row| std::iter::repeat_n(weight(row), shape.span)).collect();
        for (seeds, coefficients) in here.chunks_mut(tile.sites()).zip(tile.coefficients.chunks(tile.sites())) {
            seeds
                .iter_mut()
                .zip(coefficients.iter().zip(&weights))
                .for_each(|(seed, (c, weight))| *seed = *c * *weight);
        }
        for (index, layer) in self.layout.layers.iter().enumerate().skip(lowest).rev() {
            let (gradient, slope) = (&here[..jets * layer.outputs], self.slope(layer));
            visit(layer, slope, self.input(index), gradient);
            if index > lowest {
                let weights = MatRef::from_row_major_slice(
                    &self.parameters[layer.offset..][..layer.inputs * layer.outputs],
                    layer.inputs,
                    layer.outputs,
                );
                let (next, trace) = (&mut below[..jets * layer.inputs], &mut self.traces[index - 1]);
                matmul(
                    columns_mut(next, layer.inputs),
                    Accum::Replace,
                    weights,
                    columns(gradient, layer.outputs),
                    slope,
                    Par::Seq,
                );
                vectorized(
                    #[inline(always)]
                    || deactivate(shape, trace, next),
                );
                std::mem::swap(&mut here, &mut below);
            }
        }
    }
}

/// A matrix with one column for each channel of each site.
pub fn columns<F>(jets: &[F], units: usize) -> MatRef<'_, F> {
    MatRef::from_column_major_slice(jets, units, jets.len() / units)
}

pub fn columns_mut<F>(jets: &mut [F], units: usize) -> MatMut<'_, F> {
    let count = jets.len() / units;
    MatMut::from_column_major_slice_mut(jets, units, count)
}

#[inline(always)]
fn direction_sign<F: Real>(direction: usize) -> F {
    F::of(if direction == 0 { 1.0 } else { -1.0 })
}

#[inline(always)]
fn activate<F: Real>(activation: Activation, shape: Shape, trace: &mut Trace<F>) {
    let [first, second, third, q] = &mut trace.ladder;
    let size = q.len();
    let (first, second, third) = (&mut first[..size], &mut second[..size], &mut third[..size]);
    let (z, h) = (&trace.z[..size], &mut trace.h[..size]);
    macro_rules! climb {
        ($z:ident => $ladder:expr) => {
            for i in 0..size {
                let $z = z[i];
                (h[i], first[i], second[i], third[i]) = $ladder;
            }
        };
    }
    match activation {
        Activation::Tanh => climb!(z => jet::tanh_ladder(tanh(z))),
        Activation::Sin => climb!(z => { let (sin, cos) = sin_cos(z); jet::sine_ladder(sin, cos) }),
        Activation::Sigmoid => climb!(z => jet::sigmoid_ladder(tanh(F::of(0.5) * z))),
        Activation::Swish => climb!(z => jet::swish_ladder(z, tanh(F::of(0.5) * z))),
    }
    for (direction, (z, h)) in trace.z.chunks_exact(size).zip(trace.h.chunks_exact_mut(size)).skip(1).enumerate() {
        let (z, h, sign) = (&z[..size], &mut h[..size], direction_sign::<F>(direction));
        if direction == shape.directions {
            (0..size).for_each(|i| h[i] = jet::wave_channel(first[i], second[i], z[i], q[i]));
        } else if direction == 0 {
            (0..size).for_each(|i| (h[i], q[i]) = (first[i] * z[i], z[i] * z[i]));
        } else {
            (0..size).for_each(|i| (h[i], q[i]) = (first[i] * z[i], (sign * z[i]).fused(z[i], q[i])));
        }
    }
}

/// Turns the gradient at the jets after the activation into that at the jets before it.
#[inline(always)]
fn deactivate<F: Real>(shape: Shape, trace: &Trace<F>, gradient: &mut [F]) {
    let size = trace.ladder[0].len();
    let [first, second, third, q] = [0, 1, 2, 3].map(|i| &trace.ladder[i][..size]);
    let (value, rest) = gradient.split_at_mut(size);
    let (directions, wave) = rest.split_at_mut(shape.directions * size);
    let channel = |index: usize| &trace.z[index * size..][..size];
    if shape.wave {
        let (z, wave) = (channel(1 + shape.directions), &wave[..size]);
        (0..size).for_each(|i| {
            value[i] = first[i].fused(value[i], wave[i] * jet::wave_channel(second[i], third[i], z[i], q[i]))
        });
    } else {
        (0..size).for_each(|i| value[i] *= first[i]);
    }
    for (direction, gradient) in directions.chunks_exact_mut(size).enumerate() {
        let (z, gradient) = (channel(1 + direction), &mut gradient[..size]);
        // Without a wave channel, a zero sign removes its part.
        let (sign, wave) = if shape.wave { (direction_sign::<F>(direction), &wave[..size]) } else { (F::of(0.0), z) };
        for i in 0..size {
            value[i] = (second[i] * z[i]).fused(gradient[i], value[i]);
            gradient[i] = jet::direction_gradient(first[i], second[i], sign, z[i], gradient[i], wave[i]);
        }
    }
    wave.iter_mut().zip(first).for_each(|(wave, first)| *wave *= *first);
}
