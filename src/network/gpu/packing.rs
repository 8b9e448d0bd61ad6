//! Parameters and rows as `jets.wgsl` lays them out.

use std::sync::Arc;

use super::tiling::code;
use crate::network::{Layout, Rows, Shape};
use crate::simd::Real;

/// Where the parameters lie once each layer is padded to whole quads. The padding is zero, and so is its gradient.
pub struct Packing {
    pub layout: Arc<Layout>,
    /// The quad at which each layer starts, and the one after the last.
    starts: Vec<usize>,
    /// Of each parameter.
    places: Vec<usize>,
    /// Any adaptive slope has the last to itself.
    pub quads: usize,
}

impl Packing {
    pub fn new(layout: &Arc<Layout>) -> Self {
        let mut starts = Vec::new();
        let mut places = Vec::with_capacity(layout.count);
        let mut end = 0;
        for layer in &layout.layers {
            let width = layer.outputs.next_multiple_of(4);
            let biases = layer.inputs.next_multiple_of(4);
            for row in (0..layer.inputs).chain([biases]) {
                places.extend((0..layer.outputs).map(|unit| end + row * width + unit));
            }
            starts.push(end / 4);
            end += (biases + 1) * width;
        }
        starts.push(end / 4);
        places.extend(layout.architecture.adaptive_slope.map(|_| end));
        Self { layout: layout.clone(), starts, places, quads: end / 4 + 1 }
    }

    /// Of one or more whole vectors.
    pub fn pack<F: Real>(&self, values: &[F]) -> Vec<f32> {
        let mut packed = vec![0.0; 4 * self.quads * (values.len() / self.places.len())];
        for (packed, values) in packed.chunks_mut(4 * self.quads).zip(values.chunks(self.places.len())) {
            self.places.iter().zip(values).for_each(|(place, value)| packed[*place] = value.wide() as f32);
        }
        packed
    }

    pub fn unpack<F: From<f32>>(&self, packed: &[f32]) -> Vec<F> {
        let mut values = Vec::with_capacity(packed.len());
        for packed in packed.chunks(4 * self.quads) {
            values.extend(self.places.iter().map(|place| F::from(packed[*place])));
        }
        values
    }

    /// The `Sloped` of `total.wgsl`.
    pub fn sloped(&self) -> [u32; 2] {
        let hidden = [self.layout.first_trainable_layer(), self.layout.layers.len() - 1];
        hidden.map(|layer| self.layout.architecture.adaptive_slope.map_or(0, |_| self.starts[layer] as u32))
    }

    /// Quads for one channel of one point, over the inputs and all layers.
    pub fn jet_quads(&self) -> usize {
        let outputs = self.layout.layers.iter().map(|layer| layer.outputs.div_ceil(4));
        self.layout.architecture.inputs.div_ceil(4) + outputs.sum::<usize>()
    }

    /// The `Batch` of `jets.wgsl`.
    pub fn describe(&self, points: usize, shape: Shape, is_first: bool) -> Vec<u32> {
        let mut words = [points, is_first.into(), self.layout.first_trainable_layer()].map(|word| word as u32).to_vec();
        let mut input = 0;
        let mut entry = None;
        for (layer, &weights) in self.layout.layers.iter().zip(&self.starts) {
            let [input_quads, output_quads] = [layer.inputs, layer.outputs].map(|units| units.div_ceil(4));
            let output = input + points * shape.channels() * input_quads;
            let exit = layer.activation;
            let fields = [layer.inputs, input_quads, output_quads, weights, input, output, code(entry), code(exit)];
            let slope_factor = self.layout.architecture.adaptive_slope.filter(|_| layer.hidden).unwrap_or(0.0);
            words.extend(fields.map(|word| word as u32));
            words.push((slope_factor as f32).to_bits());
            input = output;
            entry = exit;
        }
        words
    }
}

/// Whole rows, point by point. All points have the same channels; those that a row lacks count for nothing.
#[derive(Default)]
pub struct Points {
    pub inputs: Vec<f32>,
    pub coefficients: Vec<f32>,
    /// The `Row` of `backward.wgsl`, for each point.
    pub rows: Vec<[u32; 4]>,
}

/// The channels and the span that hold any of the rows.
pub fn common_shape(rows: &[Rows]) -> Shape {
    rows.iter().fold(rows[0].shape, |all, Rows { shape, .. }| Shape {
        span: all.span.max(shape.span),
        directions: all.directions.max(shape.directions),
        wave: all.wave || shape.wave,
        ..all
    })
}

impl Points {
    /// Each batch ends with the row that brings it to `size` points, and is padded to a multiple of `granule`.
    pub fn batches(rows: &[Rows], shape: Shape, size: usize, granule: usize) -> Vec<Self> {
        let each = rows.iter().flat_map(|rows| rows.slices(1));
        let mut each = each.enumerate().peekable();
        let mut batches = Vec::new();
        while each.peek().is_some() {
            let mut batch = Self::default();
            batch.resize(shape, (size + shape.span).next_multiple_of(granule));
            let mut filled = 0;
            while let Some((number, (own, row))) = each.next_if(|_| filled < size) {
                batch.put(shape, filled, number, own, row);
                filled += own.span;
            }
            batch.resize(shape, filled.next_multiple_of(granule));
            batches.push(batch);
        }
        batches
    }

    fn resize(&mut self, shape: Shape, points: usize) {
        self.inputs.resize(points * shape.channels() * shape.inputs.next_multiple_of(4), 0.0);
        self.coefficients.resize(points * shape.channels(), 0.0);
        self.rows.resize(points, [0; 4]);
    }

    fn put(&mut self, shape: Shape, first_point: usize, number: usize, own: Shape, row: &[f64]) {
        let (entries, target) = (&row[..row.len() - 1], row[row.len() - 1] as f32);
        for (point, jet) in (first_point..).zip(entries.chunks(own.channels() * own.entry())) {
            self.rows[point] = [number as u32, first_point as u32, own.span as u32, target.to_bits()];
            for (channel, entry) in jet.chunks(own.entry()).enumerate() {
                let slot =
                    point * shape.channels() + if channel > own.directions { 1 + shape.directions } else { channel };
                let inputs = &mut self.inputs[slot * shape.inputs.next_multiple_of(4)..][..shape.inputs];
                inputs.iter_mut().zip(entry).for_each(|(input, value)| *input = *value as f32);
                self.coefficients[slot] = entry[own.inputs] as f32;
            }
        }
    }
}
