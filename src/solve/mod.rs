//! From rows to a model: the stages, their optimisers, and growth. Nothing here can reach a reference solution.

mod draft;
mod event;
mod grow;
mod local;
mod model;
pub mod optimize;
pub mod store;
mod train;
mod window;

pub use draft::write_training;
pub use event::{Event, HistoryRow, Observer, StageSummary};
pub use local::{LocalTrainer, LocallyTrained};
pub use model::{Field, Model};
use train::can_allocate;
pub use train::{Trained, Trainer};
