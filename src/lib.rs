//! Physics-informed neural networks for the acoustic wave equation, checked against a leapfrog solver.
//!
//! ```text
//! config → problem → method → collocation → optimize ⇄ network
//!             └────→ reference ──→ run (score) ──→ report → cli
//! ```

pub mod cli;
pub mod collocation;
pub mod config;
pub mod error;
pub mod files;
pub mod formula;
#[cfg(test)]
mod fuzz;
pub mod journal;
pub mod method;
pub mod network;
pub mod norms;
pub mod optimize;
pub mod problem;
pub mod reference;
pub mod report;
pub mod run;
pub mod sampling;
pub mod simd;
#[cfg(test)]
mod testing;
