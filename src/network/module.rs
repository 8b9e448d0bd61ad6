//! The network as a burn module on the CPU, for the optimisers that need only the loss and its gradient.

use std::sync::Arc;

use burn::backend::Dispatch;
use burn::module::{Module, Param};
use burn::tensor::{DType, Device, Tensor, TensorData, Transaction};

use super::adam::{AdamRates, Stepper};
use super::cpu::tiles;
use super::layout::{Layout, Network};
use super::ops::JetOps;
use super::rows::{Rows, Tile};
use crate::config::schema::Precision;
use crate::simd::Real;

/// All layers share one parameter tensor, so that an update is one kernel.
#[derive(Module, Debug)]
pub struct Mlp {
    parameters: Param<Tensor<1>>,
}

/// Rows in one precision.
#[derive(Clone)]
pub struct Batch {
    pub(super) layout: Arc<Layout>,
    pub(super) tiles: Arc<Tiles>,
}

pub(super) enum Tiles {
    Single(Vec<Tile<f32>>),
    Double(Vec<Tile<f64>>),
}

impl Batch {
    pub fn new(layout: &Arc<Layout>, rows: &[Rows], precision: Precision) -> Self {
        let tiles = match precision {
            Precision::F32 => Tiles::Single(tiles(layout, rows)),
            Precision::F64 => Tiles::Double(tiles(layout, rows)),
        };
        Self { layout: layout.clone(), tiles: Arc::new(tiles) }
    }
}

impl Mlp {
    pub fn new(parameters: &[f64], precision: Precision) -> Self {
        Self { parameters: Param::from_tensor(upload(parameters, precision).autodiff()) }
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
        let [loss, gradient] = Transaction::default()
            .register(loss.inner())
            .register(gradient)
            .execute()
            .try_into()
            .expect("two were asked for");
        (widen(loss)[0], widen(gradient))
    }

    pub fn parameters(&self) -> Vec<f64> {
        download(self.parameters.val())
    }
}

pub struct CpuAdam {
    mlp: Mlp,
    batch: Batch,
    moments: Tensor<1>,
    precision: Precision,
}

impl CpuAdam {
    pub fn new(network: &Network, rows: &[Rows], precision: Precision) -> Self {
        Self {
            mlp: Mlp::new(&network.parameters, precision),
            batch: Batch::new(&network.layout, rows, precision),
            moments: upload(&vec![0.0; 2 * network.parameters.len()], precision),
            precision,
        }
    }
}

impl Stepper for CpuAdam {
    fn set_rows(&mut self, rows: &[Rows]) {
        self.batch = Batch::new(&self.batch.layout, rows, self.precision);
    }

    fn step(&mut self, rates: AdamRates) {
        let Self { mlp, batch, .. } = self;
        let gradient = mlp.gradient(&mlp.forward(batch));
        let [parameters, moments, gradient] =
            [mlp.parameters.val().inner(), self.moments.clone(), gradient].map(Tensor::into_dispatch);
        let (parameters, moments) = Dispatch::adam(parameters, moments, gradient, rates);
        self.moments = Tensor::from_dispatch(moments);
        mlp.parameters =
            Param::initialized(mlp.parameters.id, Tensor::from_dispatch(parameters).autodiff().require_grad());
    }

    fn loss(&self) -> f64 {
        download(self.mlp.forward(&self.batch))[0]
    }

    fn parameters(&self) -> Vec<f64> {
        self.mlp.parameters()
    }

    fn moments(&self) -> Vec<f64> {
        download(self.moments.clone())
    }

    fn set_moments(&mut self, moments: &[f64]) {
        self.moments = upload(moments, self.precision);
    }
}

fn upload(values: &[f64], precision: Precision) -> Tensor<1> {
    let (data, dtype) = match precision {
        Precision::F32 => {
            (TensorData::new(values.iter().map(|&value| f32::of(value)).collect(), [values.len()]), DType::F32)
        }
        Precision::F64 => (TensorData::new(values.to_vec(), [values.len()]), DType::F64),
    };
    Tensor::from_data(data, (&Device::flex(), dtype))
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
