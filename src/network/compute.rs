//! The device that a run computes on.

use super::adam::Stepper;
#[cfg(feature = "gpu")]
use super::gpu::{GpuAdam, Objective};
use super::layout::Network;
use super::module::{Batch, CpuAdam, Mlp};
use super::rows::Rows;
use super::workload::Workload;
use crate::config::schema::Precision;
use crate::device::{self, Card, DeviceChoice};
use crate::error::Result;

/// The most activations that a GPU holds at once, 256 MiB of them. More points than that go through it in batches.
pub const GPU_ACTIVATIONS: usize = 1 << 26;

/// A device, with a precision that it computes correctly.
#[derive(Clone)]
pub struct Compute {
    pub precision: Precision,
    /// The CPU has none.
    pub card: Option<&'static Card>,
    /// Why `auto` chose as it did.
    pub reason: Option<String>,
}

impl Compute {
    pub fn cpu(precision: Precision) -> Self {
        Self { precision, card: None, reason: None }
    }

    fn gpu(card: &'static Card) -> Self {
        Self { precision: Precision::F32, card: Some(card), reason: None }
    }

    /// `auto` takes any real card.
    pub fn select(choice: DeviceChoice, precision: Precision) -> Result<Self> {
        Self::choose(choice, precision, |_| true)
    }

    /// `auto` takes a real card if `work` repays it. The threads in use play no part, so results do not depend on them.
    pub fn for_work(choice: DeviceChoice, precision: Precision, work: Workload) -> Result<Self> {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        Self::choose(choice, precision, |is_discrete| work.repays(is_discrete, cores))
    }

    fn choose(choice: DeviceChoice, precision: Precision, repays: impl Fn(bool) -> bool) -> Result<Self> {
        choice.admit(precision)?;
        match choice {
            DeviceChoice::Cpu => Ok(Self::cpu(precision)),
            DeviceChoice::Auto => {
                let gpu = match precision {
                    Precision::F64 => Err("a GPU needs f32".into()),
                    // Even looking for a card takes time.
                    Precision::F32 if !repays(true) => Err("the work is too small to repay a GPU".into()),
                    Precision::F32 => Self::worthwhile_gpu(repays),
                };
                Ok(gpu.unwrap_or_else(|reason| Self { reason: Some(reason), ..Self::cpu(precision) }))
            }
            DeviceChoice::Gpu | DeviceChoice::Card(_) => choice.open().map(Self::gpu),
        }
    }

    fn worthwhile_gpu(repays: impl Fn(bool) -> bool) -> Result<Self, String> {
        let adapter = device::best().ok_or("no GPU is available")?;
        if !repays(adapter.is_discrete) {
            return Err(format!("{} would be no faster", adapter.name));
        }
        Ok(Self { reason: Some("the work repays its start".into()), ..Self::gpu(adapter.open()?) })
    }

    /// This card and its twins among those that `choice` allows. They all give the same bits.
    pub fn twins(&self, choice: DeviceChoice) -> Vec<Self> {
        let Some(name) = self.adapter() else { return Vec::new() };
        let twins = choice.adapters().filter(|adapter| adapter.name == name);
        twins.filter_map(|adapter| adapter.open().ok()).map(Self::gpu).collect()
    }

    pub fn is_gpu(&self) -> bool {
        self.card.is_some()
    }

    /// The card's name.
    pub fn adapter(&self) -> Option<&'static str> {
        self.card.map(|card| &*card.name)
    }

    /// With its moments at zero.
    pub fn adam(&self, network: &Network, rows: &[Rows]) -> Box<dyn Stepper> {
        #[cfg(feature = "gpu")]
        if let Some(card) = self.card {
            return Box::new(GpuAdam::new(card, network, rows));
        }
        Box::new(CpuAdam::new(network, rows, self.precision))
    }

    /// Of the sum of the squared residuals.
    pub fn gradient(&self, network: &Network, rows: &[Rows]) -> Vec<f64> {
        #[cfg(feature = "gpu")]
        if let Some(card) = self.card {
            return Objective::new(card, network, rows).gradient();
        }
        let batch = Batch::new(&network.layout, rows, self.precision);
        Mlp::new(&network.parameters, self.precision).loss_and_gradient(&batch).1
    }

    /// The CPU finds them in f64.
    pub fn residuals(&self, network: &Network, rows: &[Rows]) -> Vec<f64> {
        #[cfg(feature = "gpu")]
        if let Some(card) = self.card {
            return Objective::new(card, network, rows).residuals();
        }
        network.residuals(rows)
    }
}
