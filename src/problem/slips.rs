//! What a file may mean, but more often says by mistake.

use super::reader::Reader;
use super::{Boundary, Place, Problem, Term};
use crate::config::schema::Region;
use crate::formula::Formula;
use crate::norms::peak;

/// An initial state counts as reaching a face above this share of its peak.
const NOTABLE: f64 = 1e-3;

impl Reader<'_> {
    /// A note on each region that later ones hide. `places` are positive in each.
    pub(super) fn hidden_regions(&self, problem: &Problem, places: &[Formula]) -> Vec<String> {
        let sets = |region: &Region| {
            [region.speed.is_some(), region.density.is_some(), region.damping.is_some() || region.attenuation.is_some()]
        };
        let regions = &self.settings.medium.region;
        let is_hidden = |&index: &usize| {
            let overrides =
                |&later: &usize| sets(&regions[index]).iter().zip(sets(&regions[later])).all(|(own, its)| !own || its);
            let own = places[index].select(1.0, 0.0);
            let covers = (index + 1..regions.len()).filter(overrides).map(|later| &places[later]);
            let left = covers.fold(own.clone(), |left, cover| cover.select(0.0, left));
            left != own && !left.has_map() && left.relief(problem.sides(Place::Start)).peak == 0.0
        };
        let note =
            |index| format!("medium.region.{index} has no effect: later regions cover it, and later regions win");
        (0..regions.len()).filter(is_hidden).map(note).collect()
    }
}

impl Problem {
    pub(super) fn notes_on_faces(&self) -> Vec<String> {
        let start = self.sources.initial_value.relief(self.sides(Place::Start)).peak;
        let note = |(place, boundary): (Place, &Boundary)| {
            let name = self.term_name(Term::Boundary(place));
            if let Some(value) = boundary.drive().filter(|value| value.as_constant().is_none()) {
                let is_silent = value.relief(self.sides(place)).peak == 0.0;
                return is_silent
                    .then(|| format!("the value of boundary.{name} is 0 throughout; bare numbers are in SI"));
            }
            let is_open = matches!(boundary, Boundary::Absorbing) && start > 0.0;
            let reaches =
                is_open && peak(&self.sources.initial_value.values(&self.survey(place, 256))) > NOTABLE * start;
            reaches.then(|| {
                format!("initial.u is not 0 on the absorbing face {name}, and goes on unchanged beyond it; to end it, move the face out")
            })
        };
        self.boundaries().filter_map(note).collect()
    }
}
