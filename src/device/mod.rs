//! The GPUs that this process may use, and the user's choice among them. It knows neither networks nor grids.

#[cfg(not(feature = "gpu"))]
mod absent;
#[cfg(feature = "gpu")]
mod adapters;
#[cfg(feature = "gpu")]
mod allocation;
#[cfg(feature = "gpu")]
mod card;
mod choice;

use crate::error::{Error, Result};
#[cfg(not(feature = "gpu"))]
pub use absent::{Adapter, Card, NO_ADAPTER, adapters};
pub use choice::DeviceChoice;
#[cfg(feature = "gpu")]
pub use {
    adapters::{Adapter, NO_ADAPTER, adapters},
    card::{Card, Shader, fail, failure},
};

/// The one that `auto` would take. It is never a software adapter.
pub fn best() -> Option<&'static Adapter> {
    adapters().first().filter(|adapter| !adapter.is_software)
}

impl DeviceChoice {
    pub fn adapters(self) -> impl Iterator<Item = &'static Adapter> {
        let numbered = adapters().iter().enumerate();
        numbered.filter(move |(number, adapter)| self.allows(*number, &adapter.name)).map(|(_, adapter)| adapter)
    }

    /// The first card that it allows.
    pub fn open(self) -> Result<&'static Card> {
        let listed = adapters().iter().enumerate().map(|(number, adapter)| format!("gpu:{number} ({})", adapter.name));
        let opened = match self.adapters().next() {
            Some(adapter) => adapter.open().map_err(|cause| format!("{cause}; check its driver")),
            None if adapters().is_empty() => Err(NO_ADAPTER.into()),
            None => Err(format!("no such card; choose from {}", listed.collect::<Vec<_>>().join(", "))),
        };
        opened.map_err(|cause| Error::input(format!("--device {self}"), format!("{cause}, or use --device cpu")))
    }
}
