//! Local networks: the domain is cut into boxes, and each material in each box has a small network of fixed sines.
//! They hold one frequency at a time, and a pulse is a sum of frequencies.

mod band;
mod features;
mod sines;
mod sum;

pub use band::{Band, Network, Node, Patch, Weights};
pub use features::{Derivatives, Features};
pub use sum::{Onset, Sum};
