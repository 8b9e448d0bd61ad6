//! One experiment or a sweep: training, scoring and the run folder.

mod archive;
mod draft;
mod event;
mod experiment;
pub mod folder;
mod grow;
mod inverse;
mod model;
mod score;
pub mod store;
mod summary;
pub mod sweep;
#[cfg(test)]
mod tests;
mod train;
mod views;
mod window;

pub use archive::{open_run, saved_summary};
pub use event::{Event, HistoryRow, Observer, StageSummary};
pub use experiment::{Experiment, Outcome, Statement};
pub use inverse::{DataScore, Inference};
pub use model::Model;
pub use score::Score;
pub use summary::Summary;
pub use views::{SNAPSHOTS, Sheet, Views};
