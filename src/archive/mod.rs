//! Runs and sweeps in their folders.

pub mod folder;
mod run;
mod solve;
pub mod sweep;

pub use run::{open_run, saved_summary};
pub use solve::record_solve;
