//! The choice of device.

use burn::tensor::Device;

use crate::config::schema::Precision;
use crate::error::{Error, Result};

/// The most activations that a GPU holds at once, 256 MiB of them. More points than that go through it in batches.
pub const GPU_ACTIVATIONS: usize = 1 << 26;

#[derive(Clone, Copy, Debug, Default, PartialEq, clap::ValueEnum)]
pub enum DeviceChoice {
    /// A real GPU if there is one and the precision is f32, else the CPU
    #[default]
    Auto,
    /// Any wgpu adapter, even a software one
    Gpu,
    Cpu,
}

/// A device, with a precision that it computes correctly.
#[derive(Clone)]
pub struct Compute {
    pub(crate) device: Device,
    pub precision: Precision,
    /// The name of the wgpu adapter; the CPU has none.
    pub adapter: Option<String>,
}

impl Compute {
    pub fn cpu(precision: Precision) -> Self {
        Self { device: Device::flex(), precision, adapter: None }
    }

    pub fn select(choice: DeviceChoice, precision: Precision) -> Result<Self> {
        match (choice, precision) {
            (DeviceChoice::Cpu, _) | (DeviceChoice::Auto, Precision::F64) => Ok(Self::cpu(precision)),
            (DeviceChoice::Auto, Precision::F32) => Ok(gpu(false).unwrap_or_else(|| Self::cpu(precision))),
            // WGSL claims f64, but its tanh, sin and exp return garbage.
            (DeviceChoice::Gpu, Precision::F64) => Err(Error::setting(
                "precision",
                "wgpu cannot compute f64 functions correctly; use \"f32\", or --device cpu",
            )),
            (DeviceChoice::Gpu, Precision::F32) => gpu(true).ok_or_else(|| Error::input("--device gpu", NO_ADAPTER)),
        }
    }

    pub fn is_gpu(&self) -> bool {
        self.adapter.is_some()
    }
}

const NO_ADAPTER: &str = if cfg!(feature = "gpu") {
    "no wgpu adapter found; install a Vulkan, Metal or DirectX 12 driver, or use --device cpu"
} else {
    "this build has no GPU support; build without --no-default-features, or use --device cpu"
};

/// Each adapter can be opened only once in a process, so what was found is kept.
#[cfg(feature = "gpu")]
fn gpu(accept_software: bool) -> Option<Compute> {
    use std::sync::LazyLock;

    use burn::tensor::DeviceKind;

    fn open(kind: DeviceKind) -> Option<Compute> {
        let (device, setup) = Device::wgpu_options().device_kind(kind).init_with_setup().ok()?;
        Some(Compute { device, precision: Precision::F32, adapter: Some(setup.adapter.get_info().name) })
    }
    static REAL: LazyLock<Option<Compute>> =
        LazyLock::new(|| open(DeviceKind::DiscreteGpu(0)).or_else(|| open(DeviceKind::IntegratedGpu(0))));
    static ANY: LazyLock<Option<Compute>> = LazyLock::new(|| REAL.clone().or_else(|| open(DeviceKind::DefaultDevice)));
    if accept_software { ANY.clone() } else { REAL.clone() }
}

#[cfg(not(feature = "gpu"))]
fn gpu(_accept_software: bool) -> Option<Compute> {
    None
}
