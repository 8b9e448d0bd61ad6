//! What sets the field in motion from within the domain. It is kept apart from the medium, which many shots can share.

use super::{Bowl, PlaneWave, PointSource};
use crate::formula::Formula;

#[derive(Clone, Default)]
pub struct Sources {
    /// s in the equation, without the points and the bowls.
    pub volume: Formula,
    pub points: Vec<PointSource>,
    pub waves: Vec<PlaneWave>,
    pub bowls: Vec<Bowl>,
    pub initial_value: Formula,
    pub initial_velocity: Formula,
}

impl Sources {
    /// Every formula to which the field is proportional.
    pub fn formulas_mut(&mut self) -> impl Iterator<Item = &mut Formula> {
        let of_points = self.points.iter_mut().map(|point| &mut point.signal);
        let of_waves = self.waves.iter_mut().map(|wave| &mut wave.signal);
        let of_bowls = self.bowls.iter_mut().map(|bowl| &mut bowl.signal);
        let others = [&mut self.volume, &mut self.initial_value, &mut self.initial_velocity];
        of_points.chain(of_waves).chain(of_bowls).chain(others)
    }
}
