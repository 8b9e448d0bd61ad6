//! Conditions × basis → rows: the linear equations that a solver makes small.

pub mod local;
mod loss;
#[cfg(test)]
mod steady_tests;
#[cfg(test)]
mod tests;

pub use loss::{Loss, Sample};
