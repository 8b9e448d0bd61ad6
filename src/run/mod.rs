//! One experiment: it solves, scores and gives a verdict.

mod experiment;
pub mod roughness;
mod score;
mod summary;
#[cfg(test)]
mod tests;
mod training;
mod verdict;
mod views;

pub use experiment::{Experiment, Outcome, Statement};
pub use score::{Check, Score};
pub use summary::Summary;
pub use verdict::{Finding, Verdict};
pub use views::{SNAPSHOTS, Sheet, Views, lone_sheets};

/// A gap or a front weaker than this share of the field is not worth a line.
pub const NOTABLE: f64 = 1e-6;
