//! What a field is made of: the network's inputs and first layer, the hard-constraint transforms,
//! local networks and free fields.

mod ansatz;
mod first_layer;
pub mod free;
mod inputs;
pub mod local;
mod piece;
mod shapes;
mod transform;

pub use ansatz::{Ansatz, Part, RowMaker};
pub use inputs::{Input, inputs};
pub use piece::Piece;
pub use transform::Transform;
