//! From rows to a model: the stages, their optimisers, and growth. Nothing here can reach a reference solution.

mod draft;
mod event;
mod grow;
mod model;
pub mod optimize;
pub mod store;
mod train;
mod window;

pub use draft::write_training;
pub use event::{Event, HistoryRow, Observer, StageSummary};
pub use model::Model;
pub use train::{Trained, Trainer};
