//! The network on a wgpu adapter, in f32 and with every sum in a fixed order.
//!
//! The kernels are WGSL, and go straight to the card's queue. burn's runtime would put a thread in between, which
//! wakes every 150 µs for as long as the card works, and its compiler would add to every start.

mod adam;
mod formulas;
mod launch;
mod line;
mod objective;
mod packing;
mod source;
#[cfg(test)]
mod tests;
mod tiling;

pub use adam::GpuAdam;
pub use line::{Direction, Line, Measures};
pub use objective::Objective;
