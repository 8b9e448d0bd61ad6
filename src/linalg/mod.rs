//! Factorisations, with no physics.

pub mod dense;
