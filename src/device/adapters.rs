//! The adapters that this process may use.

use std::sync::{LazyLock, OnceLock};

use pollster::block_on;
use wgpu::{Backends, DeviceType};

use super::allocation::allocated;
use super::card::Card;

pub const NO_ADAPTER: &str = "no wgpu adapter found; install a Vulkan, Metal or DirectX 12 driver, \
    see that CUDA_VISIBLE_DEVICES hides none and that a Slurm job asks for one";

pub struct Adapter {
    pub name: String,
    pub is_software: bool,
    /// Whether it has a memory of its own.
    pub is_discrete: bool,
    /// On the bus.
    address: String,
    handle: wgpu::Adapter,
    card: OnceLock<Result<Card, String>>,
}

/// Discrete cards first, in the order of the bus. A software adapter is listed only on a machine with nothing else.
pub fn adapters() -> &'static [Adapter] {
    static ADAPTERS: LazyLock<Vec<Adapter>> = LazyLock::new(|| {
        let (mut real, software): (Vec<_>, Vec<_>) = discover().into_iter().partition(|found| !found.is_software);
        if real.is_empty() {
            return software;
        }
        real.sort_by_key(|adapter| (!adapter.is_discrete, adapter.address.clone()));
        // A scheduler counts the discrete cards, if there are any.
        let counted = real.iter().filter(|adapter| adapter.is_discrete == real[0].is_discrete);
        let addresses: Vec<&str> = counted.map(|adapter| &*adapter.address).collect();
        let Some(ours) = allocated(&addresses, |name| std::env::var(name).ok()) else { return real };
        real.into_iter().enumerate().filter(|(index, _)| ours.contains(index)).map(|(_, adapter)| adapter).collect()
    });
    &ADAPTERS
}

/// Those of the first graphics API that has a real card, or else any adapter. So none is listed twice, and no more
/// drivers are loaded.
fn discover() -> Vec<Adapter> {
    let mut software = Vec::new();
    for backends in [Backends::VULKAN, Backends::METAL, Backends::DX12, Backends::GL] {
        let description =
            wgpu::InstanceDescriptor { backends, ..wgpu::InstanceDescriptor::new_without_display_handle() };
        let handles = block_on(wgpu::Instance::new(description).enumerate_adapters(backends));
        let found: Vec<Adapter> = handles.into_iter().map(Adapter::new).collect();
        if found.iter().any(|adapter| !adapter.is_software) {
            return found;
        }
        if software.is_empty() {
            software = found;
        }
    }
    software
}

impl Adapter {
    fn new(handle: wgpu::Adapter) -> Self {
        let description = handle.get_info();
        Self {
            name: description.name,
            is_software: description.device_type == DeviceType::Cpu,
            is_discrete: description.device_type == DeviceType::DiscreteGpu,
            address: description.device_pci_bus_id,
            handle,
            card: OnceLock::new(),
        }
    }

    /// It stays open until the process ends. The error has the driver's own words.
    pub fn open(&self) -> Result<&Card, String> {
        let card = self.card.get_or_init(|| Card::open(&self.handle)).as_ref();
        card.map_err(|cause| format!("{} cannot be opened ({cause})", self.name))
    }

    /// A card that no other test shares, once `weaken` has made it take itself for a lesser one.
    #[cfg(test)]
    pub fn lesser(&self, weaken: impl FnOnce(&mut Card)) -> &'static Card {
        let mut card = Card::open(&self.handle).unwrap();
        weaken(&mut card);
        Box::leak(card.into())
    }
}
