//! What sets the field in motion from within the domain. It is kept apart from the medium, which many shots can share.

use super::PointSource;
use crate::formula::Formula;

#[derive(Clone, Default)]
pub struct Sources {
    /// s in the equation, without the points.
    pub volume: Formula,
    pub points: Vec<PointSource>,
    pub initial_value: Formula,
    pub initial_velocity: Formula,
}
