//! Physics-informed neural networks for the acoustic wave equation, checked against a leapfrog solver.
//!
//! ```text
//! config → problem → plan → basis → assemble → solve → inverse → run → report → archive → cli
//!             └────────────────→ reference ───────────────────────↗
//! ```

pub mod archive;
pub mod assemble;
pub mod basis;
pub mod cli;
pub mod config;
pub mod device;
pub mod error;
pub mod files;
pub mod formula;
#[cfg(test)]
mod fuzz;
pub mod inverse;
pub mod journal;
pub mod linalg;
pub mod network;
pub mod norms;
pub mod plan;
pub mod problem;
pub mod reference;
pub mod report;
pub mod run;
pub mod sampling;
pub mod simd;
pub mod solve;
#[cfg(test)]
mod testing;
