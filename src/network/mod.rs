//! The multi-layer perceptron, and the jets that it carries forward. It knows no physics.
//!
//! A **jet** stacks, for one point, a value, its derivatives along some directions and, optionally,
//! the wave operator ∂₁² − ∂₂² − ∂₃² − … in those directions. A layer is then one matrix product for all channels.

mod activation;
mod adam;
mod compute;
mod cpu;
#[cfg(feature = "gpu")]
pub mod gpu;
mod jet;
mod layout;
mod module;
mod ops;
mod pass;
mod product;
mod rows;
mod sensitivity;
#[cfg(test)]
mod tests;
mod workload;

pub use adam::{AdamRates, Stepper};
pub use compute::{Compute, GPU_ACTIVATIONS};
pub use layout::{Architecture, Layer, Layout, Network};
pub use module::{Batch, Mlp};
pub use rows::{Rows, Shape};
pub use sensitivity::Columns;
pub use workload::Workload;
