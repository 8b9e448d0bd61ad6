//! The network as a burn module on a device, for the optimisers that need only the loss and its gradient.

use std::sync::Arc;

use burn::backend::Dispatch;
use burn::module::{Module, Param};
use burn::tensor::{DType, Tensor, TensorData, Transaction};

use super::cpu::tiles;
use super::device::Compute;
use super::jet::{MEAN_MIXING, SQUARE_MIXING};
use super::layout::Layout;
use super::ops::{AdamRates, JetOps};
use super::rows::{Rows, Tile};
use crate::config::schema::Precision;
use crate::simd::Real;

const ADAM_EPSILON: f64 = 1e-8;

/// All layers share one parameter tensor, so that an update is one kernel.
#[derive(Module, Debug)]
pub struct Mlp {
    parameters: Param<Tensor<1>>,
}

/// Rows in the precision and the memory of one device.
#[derive(Clone)]
pub struct Batch {
    pub(super) layout: Arc<Layout>,
    pub(super) tiles: Arc<Tiles>,
}

pub(super) enum Tiles {
    Single(Vec<Tile<f32>>),
    Double(Vec<Tile<f64>>),
    #[cfg(feature = "gpu")]
    Gpu(Vec<super::gpu::DeviceTile>),
}

impl Batch {
    pub fn new(layout: &Arc<Layout>, rows: &[Rows], compute: &Compute) -> Self {
        let tiles = match compute.precision {
            #[cfg(feature = "gpu")]
            _ if compute.is_gpu() => Tiles::Gpu(super::gpu::upload(layout, rows, &compute.device)),
            Precision::F32 => Tiles::Single(tiles(layout, rows)),
            Precision::F64 => Tiles::Double(tiles(layout, rows)),
        };
        Self { layout: layout.clone(), tiles: Arc::new(tiles) }
    }
}

pub struct AdamState {
    moments: Tensor<1>,
    pub steps: usize,
}

impl AdamState {
    /// `moments` has the means of the gradient, then those of its square.
    pub fn new(moments: &[f64], steps: usize, compute: &Compute) -> Self {
        Self { moments: upload(moments, compute), steps }
    }

    pub fn moments(&self) -> Vec<f64> {
        download(self.moments.clone())
    }
}

impl Mlp {
    pub fn new(parameters: &[f64], compute: &Compute) -> Self {
        Self { parameters: Param::from_tensor(upload(parameters, compute).autodiff()) }
    }

    /// The loss: the sum of the squared residuals.
    pub fn forward(&self, batch: &Batch) -> Tensor<1> {
        Tensor::from_dispatch(Dispatch::loss_and_gradient(self.parameters.val().into_dispatch(), batch.clone()).0)
    }

    fn gradient(&self, loss: &Tensor<1>) -> Tensor<1> {
        self.parameters.val().grad_remove(&mut loss.backward()).expect("the loss depends on the parameters")
    }

    pub fn loss_and_gradient(&self, batch: &Batch) -> (f64, Vec<f64>) {
        let loss = self.forward(batch);
        let gradient = self.gradient(&loss);
        // One wait for the device brings both.
        let [loss, gradient] = Transaction::default()
            .register(loss.inner())
            .register(gradient)
            .execute()
            .try_into()
            .expect("two were asked for");
        (widen(loss)[0], widen(gradient))
    }

    pub fn loss(&self, batch: &Batch) -> f64 {
        download(self.forward(batch))[0]
    }

    /// Takes one step. Nothing is read back from the device.
    pub fn adam_step(&mut self, batch: &Batch, state: &mut AdamState, learning_rate: f64) {
        let gradient = self.gradient(&self.forward(batch));
        state.steps += 1;
        // The moments start at zero; dividing by 1 − βⁿ removes that bias.
        let filled = |mixing: f32| 1.0 - (1.0 - f64::from(mixing)).powf(state.steps as f64);
        let spread = filled(SQUARE_MIXING).sqrt();
        let rates = AdamRates { step: learning_rate * spread / filled(MEAN_MIXING), floor: ADAM_EPSILON * spread };
        let [parameters, moments, gradient] =
            [self.parameters.val().inner(), state.moments.clone(), gradient].map(Tensor::into_dispatch);
        let (parameters, moments) = Dispatch::adam(parameters, moments, gradient, rates);
        state.moments = Tensor::from_dispatch(moments);
        self.parameters =
            Param::initialized(self.parameters.id, Tensor::from_dispatch(parameters).autodiff().require_grad());
    }

    pub fn parameters(&self) -> Vec<f64> {
        download(self.parameters.val())
    }
}

fn upload(values: &[f64], compute: &Compute) -> Tensor<1> {
    let (data, dtype) = match compute.precision {
        Precision::F32 => {
            (TensorData::new(values.iter().map(|&value| f32::of(value)).collect(), [values.len()]), DType::F32)
        }
        Precision::F64 => (TensorData::new(values.to_vec(), [values.len()]), DType::F64),
    };
    Tensor::from_data(data, (&compute.device, dtype))
}

fn download(tensor: Tensor<1>) -> Vec<f64> {
    widen(tensor.into_data())
}

fn widen(data: TensorData) -> Vec<f64> {
    match data.dtype() {
        DType::F64 => bytemuck::pod_collect_to_vec(data.as_bytes()),
        _ => bytemuck::pod_collect_to_vec::<u8, f32>(data.as_bytes()).into_iter().map(f64::from).collect(),
    }
}
