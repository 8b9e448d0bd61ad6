//! One experiment or a sweep: training, scoring and the run folder.

mod experiment;
pub mod folder;
mod grow;
mod model;
mod score;
mod store;
pub mod sweep;
#[cfg(test)]
mod tests;
mod train;

pub use experiment::{Experiment, Outcome, Summary};
pub use model::Model;
pub use score::Score;
pub use train::{Event, HistoryRow, Observer, StageSummary};
