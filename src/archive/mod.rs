//! Runs and sweeps in their folders.

pub mod folder;
mod run;
pub mod sweep;

pub use run::{open_run, saved_summary};
