//! Residuals one by one, and their derivatives by the parameters, in f64 on the CPU.

use std::ops::Range;

use faer::MatMut;
use rayon::prelude::*;

use super::cpu::fill_slope_derivative;
use super::layout::{Architecture, Layout, Network};
use super::pass::{Pass, tile_rows, transposed};
use super::rows::{Rows, Shape, Tile};
use crate::simd::{AddOuter, Sweep};

const FEATURE_BLOCK: usize = 128;

/// The parameters that a Jacobian covers.
#[derive(Clone, Copy, PartialEq)]
pub enum Columns {
    Trainable,
    OutputLayer,
}

impl Columns {
    fn lowest_layer(self, layout: &Layout) -> usize {
        if self == Columns::Trainable { layout.first_trainable_layer() } else { layout.layers.len() - 1 }
    }

    fn range(self, layout: &Layout) -> Range<usize> {
        match self {
            Columns::Trainable => layout.trainable(),
            Columns::OutputLayer => layout.output().range(),
        }
    }
}

impl Network {
    fn slices<'a>(&self, rows: &'a [Rows]) -> Vec<(Shape, &'a [f64])> {
        rows.iter().flat_map(|rows| rows.slices(tile_rows::<f64>(&self.layout, rows.shape))).collect()
    }

    pub fn residuals(&self, rows: &[Rows]) -> Vec<f64> {
        let terms = self.summands();
        let of_slice = |slice: &(Shape, &[f64])| {
            let mut tile = Tile::new(slice.0, &[*slice]);
            for term in &terms {
                // What is left to match after this term is the target of the next.
                tile.targets = Pass::run(&term.layout, &term.parameters, &tile, |pass| pass.residuals())
                    .iter()
                    .map(|residual| -residual)
                    .collect();
            }
            tile.targets.into_iter().map(|left| -left)
        };
        terms[0].slices(rows).par_iter().flat_map_iter(of_slice).collect()
    }

    /// Networks that add up to this one. A wide layer of features alone comes apart into blocks that fit in cache.
    fn summands(&self) -> Vec<Network> {
        let (architecture, output) = (&self.layout.architecture, self.layout.output());
        if !architecture.hidden.is_empty() || architecture.features <= FEATURE_BLOCK {
            return vec![self.clone()];
        }
        let block = |first: usize| {
            let features = FEATURE_BLOCK.min(architecture.features - first);
            let rows = self.parameters[..output.range().end - 1]
                .chunks(architecture.features)
                .flat_map(|row| &row[first..first + features]);
            let bias = if first == 0 { self.parameters[output.range().end - 1] } else { 0.0 };
            Network {
                layout: Layout::new(Architecture { features, ..architecture.clone() }).into(),
                parameters: rows.copied().chain([bias]).collect(),
            }
        };
        (0..architecture.features).step_by(FEATURE_BLOCK).map(block).collect()
    }

    /// Writes the derivatives of each residual into a row of `jacobian`, which may be stored either way round.
    pub fn jacobian(&self, rows: &[Rows], columns: Columns, jacobian: MatMut<f64>) {
        let transposed = transposed(&self.layout, &self.parameters, columns.lowest_layer(&self.layout));
        let mut rest = Some(jacobian);
        let jobs: Vec<_> = (self.slices(rows).into_iter())
            .filter_map(|slice| {
                let (block, below) = rest.take()?.split_at_row_mut(slice.1.len() / slice.0.stride());
                rest = Some(below);
                Some((slice, block))
            })
            .collect();
        jobs.into_par_iter().for_each_init(Vec::new, |scratch, (slice, mut block)| {
            self.tile_jacobian(&Tile::new(slice.0, &[slice]), columns, &transposed, scratch);
            block.copy_from(faer::MatRef::from_row_major_slice(scratch, block.nrows(), block.ncols()));
        });
    }

    /// A row's derivative by a layer's weights is Σ input jet ⊗ gradient at the output jet, over its channels and points.
    fn tile_jacobian(&self, tile: &Tile<f64>, columns: Columns, transposed: &[f64], jacobian: &mut Vec<f64>) {
        let (layout, range) = (&*self.layout, columns.range(&self.layout));

        jacobian.clear();
        jacobian.resize(tile.targets.len() * range.len(), 0.0);
        Pass::run(layout, &self.parameters, tile, |pass| {
            pass.backward(
                |_| 1.0,
                transposed,
                columns.lowest_layer(layout),
                |layer, slope, input, at_jets| {
                    for (jet, (input, gradient)) in
                        input.chunks(layer.inputs).zip(at_jets.chunks(layer.outputs)).enumerate()
                    {
                        let row = jet % tile.points() / tile.shape.span;
                        let block =
                            &mut jacobian[row * range.len() + layer.offset - range.start..][..layer.range().len()];
                        let (weights, biases) = block.split_at_mut(layer.inputs * layer.outputs);
                        add_outer_product(weights, slope, input, gradient);
                        if jet < tile.points() {
                            biases.iter_mut().zip(gradient).for_each(|(bias, part)| *bias += slope * part);
                        }
                    }
                },
            );
        });
        if columns == Columns::Trainable {
            jacobian
                .chunks_mut(range.len())
                .for_each(|row| fill_slope_derivative(layout, &self.parameters, row, range.start));
        }
    }
}

fn add_outer_product(sum: &mut [f64], scale: f64, left: &[f64], right: &[f64]) {
    // Against a single number the product is the same either way round; the long side should be the inner loop.
    let (left, right) = if right.len() == 1 { (right, left) } else { (left, right) };
    AddOuter { sums: sum, factors: left, row: right, scale }.sweep(right.len());
}
