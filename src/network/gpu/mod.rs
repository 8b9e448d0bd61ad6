//! The fused operations on wgpu, in f32: three launches a layer, and sums in a fixed order.

mod kernels;

use burn::backend::ops::FloatTensorOps;
use burn::cubecl::calculate_cube_count_elemwise;
use burn::cubecl::prelude::{BufferArg, CubeCount, CubeDim};
use burn::tensor::{DType, Device, TensorData};
use burn_cubecl::CubeBackend;
use burn_cubecl::ops::numeric::{empty_device_contiguous_dtype, mul, zeros_client};
use burn_cubecl::tensor::CubeTensor;

use super::device::GPU_ACTIVATIONS;
use super::layout::{Layer, Layout};
use super::module::{Batch, Tiles};
use super::ops::{AdamRates, JetOps};
use super::rows::{Rows, Shape, Tile};
use kernels::{CUBE_SIZE, Plan};

/// Numbers in the largest buffer. wgpu promises bindings of 128 MiB.
const MAX_BUFFER: usize = 1 << 24;
const MAX_GROUPS: usize = 64;

pub(super) struct DeviceTile {
    shape: Shape,
    inputs: CubeTensor,
    coefficients: CubeTensor,
    targets: CubeTensor,
}

/// All terms go into the same tiles, padded to one shape, because a launch costs more than the padding.
pub(super) fn upload(layout: &Layout, rows: &[Rows], device: &Device) -> Vec<DeviceTile> {
    let burn::backend::DispatchDevice::Cube(device) = device.as_dispatch() else {
        unreachable!("a GPU is a cubecl device")
    };
    let shape = rows.iter().fold(rows[0].shape, |all, Rows { shape, .. }| Shape {
        span: all.span.max(shape.span),
        directions: all.directions.max(shape.directions),
        wave: all.wave || shape.wave,
        ..all
    });
    let jets = (MAX_BUFFER / layout.widest()).min(GPU_ACTIVATIONS / layout.activations());
    let each: Vec<_> = rows.iter().flat_map(|rows| rows.slices(1)).collect();
    let send = |values: Vec<f32>| {
        let length = values.len();
        CubeBackend::float_from_data(TensorData::new(values, [length]), device)
    };
    let tile = |slices| {
        let Tile { inputs, coefficients, targets, .. } = Tile::new(shape, slices);
        DeviceTile { shape, inputs: send(inputs), coefficients: send(coefficients), targets: send(targets) }
    };
    each.chunks((jets / (shape.span * shape.channels())).max(1)).map(tile).collect()
}

fn length(tensor: &CubeTensor) -> usize {
    tensor.meta.num_elements()
}

fn buffer(tensor: &CubeTensor) -> BufferArg {
    tensor.clone().into_buffer_arg()
}

fn empty(like: &CubeTensor, length: usize) -> CubeTensor {
    empty_device_contiguous_dtype(like.client.clone(), like.device.clone(), [length].into(), DType::F32)
}

fn zeros(like: &CubeTensor, length: usize) -> CubeTensor {
    zeros_client(like.client.clone(), like.device.clone(), [length].into(), DType::F32)
}

/// Launches a kernel on at least `threads` threads: first its buffers, then its other arguments.
macro_rules! launch {
    ($kernel:ident, $threads:expr, [$first:expr $(, $buffer:expr)*] $(, $argument:expr)*) => {{
        let cube = CubeDim::new_1d(CUBE_SIZE as u32);
        let cubes: CubeCount = calculate_cube_count_elemwise(&$first.client, $threads, cube);
        kernels::$kernel::launch(&$first.client, cubes, cube, buffer(&$first) $(, buffer(&$buffer))* $(, $argument)*)
    }};
}

/// Adds one tile's part to `loss` and to each group's row of `partial`.
fn run_tile(layout: &Layout, parameters: &CubeTensor, tile: &DeviceTile, loss: &CubeTensor, partial: &CubeTensor) {
    let (shape, rows, jets) = (tile.shape, length(&tile.targets), length(&tile.coefficients));
    let (points, groups) = (rows * shape.span, length(partial) / layout.count);
    let factor = layout.architecture.adaptive_slope.unwrap_or(1.0) as f32;
    let plan = |layer: &Layer| Plan {
        inputs: layer.inputs,
        outputs: layer.outputs,
        directions: shape.directions,
        wave: shape.wave,
        channels: shape.channels(),
        activation: layer.activation,
        sloped: layer.hidden && layout.architecture.adaptive_slope.is_some(),
    };
    let (mut before, mut after) = (Vec::new(), vec![tile.inputs.clone()]);
    for (index, layer) in layout.layers.iter().enumerate() {
        let [z, h] = [(); 2].map(|()| empty(parameters, jets * layer.outputs));
        launch!(forward, points * layer.outputs, [parameters, after[index], z, h], layer.offset, factor, plan(layer));
        before.push(z);
        after.push(h);
    }
    let (squares, mut gradient) = (empty(parameters, rows), empty(parameters, jets));
    launch!(
        residuals,
        rows,
        [before[before.len() - 1], tile.coefficients, tile.targets, squares, gradient],
        shape.span,
        shape.channels()
    );
    launch!(add_loss, 1, [squares, loss]);
    let lowest = layout.first_trainable_layer();
    for (index, layer) in layout.layers.iter().enumerate().skip(lowest).rev() {
        let threads = groups * layer.range().len();
        launch!(
            weight_gradient,
            threads,
            [parameters, after[index], gradient, partial],
            layer.offset,
            factor,
            groups,
            plan(layer)
        );
        if index > lowest {
            let (below, plan) = (
                empty(parameters, jets * layer.inputs),
                Plan { activation: layout.layers[index - 1].activation, ..plan(layer) },
            );
            launch!(
                backward,
                points * layer.inputs,
                [parameters, gradient, before[index - 1], below],
                layer.offset,
                factor,
                plan
            );
            gradient = below;
        }
    }
}

impl JetOps for CubeBackend {
    fn loss_and_gradient(parameters: CubeTensor, batch: Batch) -> (CubeTensor, CubeTensor) {
        let (layout, Tiles::Gpu(tiles)) = (&batch.layout, &*batch.tiles) else {
            unreachable!("a batch is made for its module's device")
        };
        let groups = (MAX_BUFFER / layout.count).clamp(1, MAX_GROUPS);
        let (loss, partial, gradient) =
            (zeros(&parameters, 1), zeros(&parameters, groups * layout.count), empty(&parameters, layout.count));
        tiles.iter().for_each(|tile| run_tile(layout, &parameters, tile, &loss, &partial));
        launch!(sum_rows, layout.count, [partial, gradient]);
        if layout.architecture.adaptive_slope.is_some() {
            launch!(slope_gradient, 1, [parameters, gradient], layout.hidden().start, layout.hidden().end);
        }
        (loss, gradient)
    }

    fn scale(values: CubeTensor, factor: CubeTensor) -> CubeTensor {
        mul(values, factor)
    }

    fn adam(
        parameters: CubeTensor,
        moments: CubeTensor,
        gradient: CubeTensor,
        rates: AdamRates,
    ) -> (CubeTensor, CubeTensor) {
        let (new_parameters, new_moments) =
            (empty(&parameters, length(&parameters)), empty(&moments, length(&moments)));
        launch!(
            adam,
            length(&parameters),
            [parameters, moments, gradient, new_parameters, new_moments],
            rates.step as f32,
            rates.floor as f32
        );
        (new_parameters, new_moments)
    }
}
