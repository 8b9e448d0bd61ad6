//! Factorisations, with no physics.

pub mod dense;
mod dissection;
mod null_space;
#[cfg(test)]
mod tests;

pub use dissection::{Dissection, Factors, Piece, Tree};
pub use null_space::Underdetermined;
