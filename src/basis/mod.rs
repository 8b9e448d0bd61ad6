//! What a field is made of: the network's inputs and first layer, the hard-constraint transforms, fronts,
//! local networks and free fields.

mod ansatz;
mod first_layer;
pub mod free;
pub mod fronts;
mod inputs;
pub mod local;
mod piece;
mod shapes;
mod transform;

pub use ansatz::{Ansatz, Part, RowMaker};
pub use fronts::Front;
pub use inputs::{Input, inputs};
pub use piece::Piece;
pub use transform::Transform;
