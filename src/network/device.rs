//! The device that a run computes on.

use burn::tensor::Device;

use super::adam::Stepper;
use super::choice::{DeviceChoice, Workload};
#[cfg(feature = "gpu")]
use super::gpu::{Adapter, Card, GpuAdam, Objective, adapters};
use super::layout::Network;
use super::module::{Batch, CpuAdam, Mlp};
use super::rows::Rows;
use crate::config::schema::Precision;
use crate::error::{Error, Result};

/// The most activations that a GPU holds at once, 256 MiB of them. More points than that go through it in batches.
pub const GPU_ACTIVATIONS: usize = 1 << 26;

/// A device, with a precision that it computes correctly.
#[derive(Clone)]
pub struct Compute {
    pub precision: Precision,
    /// The name of the wgpu adapter; the CPU has none.
    pub adapter: Option<String>,
    /// Why `auto` chose as it did.
    pub reason: Option<String>,
    #[cfg(feature = "gpu")]
    pub card: Option<&'static Card>,
}

impl Compute {
    pub fn cpu(precision: Precision) -> Self {
        Self {
            precision,
            adapter: None,
            reason: None,
            #[cfg(feature = "gpu")]
            card: None,
        }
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
            DeviceChoice::Gpu | DeviceChoice::Card(_) => Self::requested_gpu(choice)
                .map_err(|cause| Error::input(format!("--device {choice}"), format!("{cause}, or use --device cpu"))),
        }
    }

    pub fn is_gpu(&self) -> bool {
        self.adapter.is_some()
    }

    /// For burn's tensors.
    pub fn device(&self) -> Device {
        #[cfg(feature = "gpu")]
        if let Some(card) = self.card {
            return card.device().clone();
        }
        Device::flex()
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

#[cfg(feature = "gpu")]
impl Compute {
    fn open(adapter: &'static Adapter) -> Result<Self, String> {
        let card = adapter.open().map_err(|cause| format!("{} cannot be opened ({cause})", adapter.name))?;
        Ok(Self { adapter: Some(adapter.name.clone()), card: Some(card), ..Self::cpu(Precision::F32) })
    }

    fn allowed(choice: DeviceChoice) -> impl Iterator<Item = &'static Adapter> {
        let numbered = adapters().iter().enumerate();
        numbered.filter(move |(number, adapter)| choice.allows(*number, &adapter.name)).map(|(_, adapter)| adapter)
    }

    fn worthwhile_gpu(repays: impl Fn(bool) -> bool) -> Result<Self, String> {
        let adapter = adapters().first().filter(|adapter| !adapter.is_software()).ok_or("no GPU is available")?;
        if !repays(adapter.is_discrete()) {
            return Err(format!("{} would be no faster", adapter.name));
        }
        Ok(Self { reason: Some("the work repays its start".into()), ..Self::open(adapter)? })
    }

    fn requested_gpu(choice: DeviceChoice) -> Result<Self, String> {
        let listed = adapters().iter().enumerate().map(|(number, adapter)| format!("gpu:{number} ({})", adapter.name));
        match Self::allowed(choice).next() {
            Some(adapter) => Self::open(adapter).map_err(|cause| format!("{cause}; check its driver")),
            None if adapters().is_empty() => {
                Err("no wgpu adapter found; install a Vulkan, Metal or DirectX 12 driver, \
                 see that CUDA_VISIBLE_DEVICES hides none and that a Slurm job asks for one"
                    .into())
            }
            None => Err(format!("no such card; choose from {}", listed.collect::<Vec<_>>().join(", "))),
        }
    }

    /// This card and its twins among those that `choice` allows. They all give the same bits.
    pub fn twins(&self, choice: DeviceChoice) -> Vec<Self> {
        let Some(name) = &self.adapter else { return Vec::new() };
        let twins = Self::allowed(choice).filter(|adapter| adapter.name == *name);
        twins.filter_map(|adapter| Self::open(adapter).ok()).collect()
    }
}

#[cfg(not(feature = "gpu"))]
impl Compute {
    fn worthwhile_gpu(_repays: impl Fn(bool) -> bool) -> Result<Self, String> {
        Err("this build has no GPU support".into())
    }

    fn requested_gpu(_choice: DeviceChoice) -> Result<Self, String> {
        Err("this build has no GPU support; build without --no-default-features".into())
    }

    pub fn twins(&self, _choice: DeviceChoice) -> Vec<Self> {
        Vec::new()
    }
}
