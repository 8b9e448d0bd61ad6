//! From a problem to residual rows: the hard-constraint transforms, the points, and each row's coefficients.

mod ansatz;
mod fronts;
mod inputs;
mod loss;
mod piece;
mod shapes;
#[cfg(test)]
mod tests;
mod transform;

pub use ansatz::{Ansatz, Part};
pub use fronts::Front;
pub use inputs::{Input, inputs};
pub use loss::{Loss, Sample};
pub use piece::Piece;
pub use transform::Transform;
