//! The adapters that this process may use.

use std::sync::{LazyLock, OnceLock};

use burn::cubecl::future::block_on;
use burn::tensor::wgpu::wgpu::{self, Backends, DeviceType};

use super::allocation::allocated;
use super::card::Card;

pub struct Adapter {
    pub name: String,
    kind: DeviceType,
    address: String,
    instance: wgpu::Instance,
    adapter: wgpu::Adapter,
    card: OnceLock<Result<Card, String>>,
}

/// Discrete cards first, in the order of the bus. A software adapter is listed only on a machine with nothing else.
pub fn adapters() -> &'static [Adapter] {
    static ADAPTERS: LazyLock<Vec<Adapter>> = LazyLock::new(|| {
        let (mut real, software): (Vec<_>, Vec<_>) = discover().into_iter().partition(|found| !found.is_software());
        if real.is_empty() {
            return software;
        }
        real.sort_by_key(|adapter| (!adapter.is_discrete(), adapter.address.clone()));
        // A scheduler counts the discrete cards, if there are any.
        let counted = real.iter().filter(|adapter| adapter.is_discrete() == real[0].is_discrete());
        let addresses: Vec<&str> = counted.map(|adapter| &*adapter.address).collect();
        let Some(ours) = allocated(&addresses, |name| std::env::var(name).ok()) else { return real };
        real.into_iter().enumerate().filter(|(index, _)| ours.contains(index)).map(|(_, adapter)| adapter).collect()
    });
    &ADAPTERS
}

/// Those of the first graphics API that has a real card, so that none is listed twice and no more drivers are loaded.
fn discover() -> Vec<Adapter> {
    let mut found = Vec::new();
    for backends in [Backends::VULKAN, Backends::METAL, Backends::DX12, Backends::GL] {
        let description =
            wgpu::InstanceDescriptor { backends, ..wgpu::InstanceDescriptor::new_without_display_handle() };
        let instance = wgpu::Instance::new(description);
        for adapter in block_on(instance.enumerate_adapters(backends)) {
            let wgpu::AdapterInfo { name, device_type: kind, device_pci_bus_id: address, .. } = adapter.get_info();
            found.push(Adapter { name, kind, address, instance: instance.clone(), adapter, card: OnceLock::new() });
        }
        if found.iter().any(|adapter| !adapter.is_software()) {
            break;
        }
    }
    found
}

impl Adapter {
    pub fn is_software(&self) -> bool {
        self.kind == DeviceType::Cpu
    }

    pub fn is_discrete(&self) -> bool {
        self.kind == DeviceType::DiscreteGpu
    }

    /// It stays open until the process ends. The error is the driver's own.
    pub fn open(&self) -> Result<&Card, &String> {
        self.card.get_or_init(|| self.open_anew()).as_ref()
    }

    pub(super) fn open_anew(&self) -> Result<Card, String> {
        Card::open(&self.instance, &self.adapter)
    }
}
