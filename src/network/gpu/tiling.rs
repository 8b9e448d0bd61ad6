//! How the work is cut into workgroups and threads. It depends on the network, the rows and the card's limits alone,
//! so a resumed run adds everything up in the same order.

use super::launch::QUAD;
use super::packing::Packing;
use super::source::{Source, wgsl};
use crate::config::schema::Activation;
use crate::device::Card;
use crate::network::Shape;

/// In a workgroup that takes points through the layers. Several fit on a multiprocessor, and hide each other's waits.
const THREADS: usize = 128;
/// Quads of a layer's output that such a workgroup forms at once, and of its input that it stages at once.
const BLOCK: usize = 16;
const SLICE: usize = 8;
/// Jet rows by quads that a thread keeps in registers. Those 64 sums take one load for 16 multiply-adds.
const OWN_ROWS: usize = 8;
const OWN_QUADS: usize = 2;
/// With fewer workgroups than about two for each multiprocessor of a large card, threads take smaller shares.
const FEW_GROUPS: usize = 256;
/// Threads along each side of a square of weights, and the jet rows that they stage at once.
const LANES: usize = 8;
const DEPTH: usize = 32;
/// Workgroups for the weights' gradient: a few waves of them on a large card.
const WEIGHT_GROUPS: usize = 2048;
/// A run of points must outweigh the gradient that it writes, so it is staged at least this many times.
const LEAST_STAGES: usize = 4;
/// Quads in the gradients of all runs together, 64 MiB.
const MOST_PARTIAL: usize = 1 << 22;

/// In a workgroup that works along vectors of parameters. WebGPU promises as many.
pub const VECTOR_THREADS: usize = 256;
/// Quads that such a workgroup sums down many vectors: 256 adjacent bytes of each.
pub const COLUMNS: usize = 16;

#[derive(Clone, Copy)]
pub struct Tiling {
    shape: Shape,
    /// A bit for each that the network has.
    activations: usize,
    threads: usize,
    block: usize,
    slice: usize,
    own_points: usize,
    own_quads: usize,
}

/// An activation's bit; none is 0.
pub fn code(activation: Option<Activation>) -> usize {
    activation.map_or(0, |activation| 1 << activation as usize)
}

impl Tiling {
    pub fn new(card: &Card, packing: &Packing, shape: Shape, points: usize) -> Self {
        let layers = &packing.layout.layers;
        let widest = packing.layout.widest().div_ceil(4).next_power_of_two();
        let fine = Self {
            shape,
            activations: layers.iter().fold(0, |bits, layer| bits | code(layer.activation)),
            threads: THREADS,
            block: BLOCK.min(widest),
            slice: SLICE.min(widest),
            own_points: 1,
            own_quads: 1,
        };
        let coarse = Self { own_points: fine.points_in(OWN_ROWS), own_quads: OWN_QUADS.min(widest), ..fine };
        let mut tiling = if points >= FEW_GROUPS * coarse.points() { coarse } else { fine };
        while tiling.workgroup_bytes() > card.limits.max_compute_workgroup_storage_size as usize {
            if tiling.slice > 1 {
                tiling.slice /= 2;
            } else {
                tiling.threads /= 2;
            }
        }
        tiling
    }

    /// The power of two of points that fills at most so many jet rows.
    fn points_in(&self, rows: usize) -> usize {
        1 << (rows / self.shape.channels()).max(1).ilog2()
    }

    /// In a workgroup.
    pub fn points(&self) -> usize {
        self.threads / (self.block / self.own_quads) * self.own_points
    }

    /// A batch is padded to a multiple of this many points.
    pub fn granule(&self) -> usize {
        self.points().max(self.points_in(DEPTH))
    }

    /// The tile and the panel of `product.wgsl`.
    fn workgroup_bytes(&self) -> usize {
        QUAD * (self.points() * self.shape.channels() * (self.slice + 1) + 4 * self.slice * (self.block + 1))
    }

    /// Quads along the side of a square of weights.
    fn side(&self) -> usize {
        LANES * if self.block > LANES { self.own_quads } else { 1 }
    }

    /// The squares of weights, and the runs of points, in a batch of so many `points`.
    pub fn weights_grid(&self, packing: &Packing, points: usize) -> [usize; 2] {
        let along = |units: usize| units.div_ceil(4 * self.side());
        let trainable = &packing.layout.layers[packing.layout.first_trainable_layer()..];
        let squares: usize = trainable.iter().map(|layer| along(layer.inputs) * along(layer.outputs)).sum();
        let stages = points / self.points_in(DEPTH);
        let runs = (WEIGHT_GROUPS / squares).min(stages / LEAST_STAGES).min(MOST_PARTIAL / packing.quads);
        [squares, runs.max(1)]
    }

    fn source(&self, entry: &'static str, files: &'static [&'static str], own: &[(&'static str, usize)]) -> Source {
        let common = [
            ("CHANNELS", self.shape.channels()),
            ("DIRECTIONS", self.shape.directions),
            ("ACTIVATIONS", self.activations),
            ("TANH", code(Some(Activation::Tanh))),
            ("SIN", code(Some(Activation::Sin))),
            ("SIGMOID", code(Some(Activation::Sigmoid))),
            ("SWISH", code(Some(Activation::Swish))),
        ];
        Source { entry, files, constants: [&common, own].concat() }
    }

    /// The kernels `forward`, `backward`, `compare` and `weights`.
    pub fn sources(&self) -> [Source; 4] {
        let product = [
            ("THREADS", self.threads),
            ("POINTS", self.points()),
            ("BLOCK", self.block),
            ("SLICE", self.slice),
            ("OWN_POINTS", self.own_points),
            ("OWN_QUADS", self.own_quads),
            ("TILE_LOADS", (self.points() * self.slice).div_ceil(self.threads)),
            ("PANEL_LOADS", (self.slice * self.block).div_ceil(self.threads)),
        ];
        let depth = self.points_in(DEPTH);
        let square = [
            ("SIDE", self.side()),
            ("OWN", self.side() / LANES),
            ("DEPTH", depth),
            ("LOADS", (depth * self.side()).div_ceil(LANES * LANES)),
        ];
        let backward = wgsl!["jets", "activation", "product", "backward"];
        [
            self.source("forward", wgsl!["jets", "activation", "product", "forward"], &product),
            self.source("backward", backward, &product),
            self.source("compare", backward, &product),
            self.source("weights", wgsl!["jets", "activation", "weights"], &square),
        ]
    }
}

/// A kernel that works along vectors of parameters.
pub fn vector_source(entry: &'static str, files: &'static [&'static str]) -> Source {
    Source { entry, files, constants: vec![("THREADS", VECTOR_THREADS), ("COLUMNS", COLUMNS)] }
}

/// For a kernel whose workgroups take `COLUMNS` quads at a time, and go on to further ones if the grid is too small.
pub fn column_grid(card: &Card, packing: &Packing) -> [usize; 2] {
    [packing.quads.div_ceil(COLUMNS).min(card.limits.max_compute_workgroups_per_dimension as usize), 1]
}
