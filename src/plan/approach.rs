//! The choice between one network for each window of time, and local networks for each frequency.

use serde::Serialize;

use super::local::LocalMethod;
use super::{Cost, DEFAULT_SEED, Level, Method};
use crate::config::schema::{Enforcement, MethodKind};
use crate::config::{Config, Settings};
use crate::error::{Error, Result};
use crate::formula::{Formula, Interval, SPACE};
use crate::norms::peak;
use crate::problem::{Boundary, Place, Problem, fronts};

/// The tables that describe a network of the user's own, or that only such a network can serve.
const OWN_NETWORK: [&str; 6] = ["network", "stage", "sampling", "loss", "constraints", "data"];
/// Windows reach far more digits on a problem that suits them, so their first round may cost this many times as much.
/// They are also kept on a problem that does not, if local networks would cost this many times their whole budget.
const PREFERENCE: f64 = 3.0;
/// Likewise they are kept if that round costs fewer operations than this, about a second.
const TRIFLING: f64 = 5e10;

const SURVEY: usize = 4096;

/// It serialises to the keys that a file would use to make the same choices.
#[derive(Clone, Serialize)]
#[serde(untagged)]
pub enum Approach {
    Windows(Box<Method>),
    Local { seed: u64, auto: LocalMethod },
}

impl Approach {
    /// `settings` are the config's, with any unknowns as `problem` has them.
    pub fn choose(config: &Config, settings: &Settings, problem: &Problem) -> Result<Self> {
        let windows = || Method::plan(settings, problem, Level::default()).map(|method| Self::Windows(method.into()));
        let local = || {
            let auto = LocalMethod::new(&settings.auto, problem)?;
            auto.check_limits(problem).map(|()| Self::Local { seed: settings.seed.unwrap_or(DEFAULT_SEED), auto })
        };
        let own = OWN_NETWORK.into_iter().find(|table| config.table.contains_key(*table));
        match (settings.auto.method, own) {
            (Some(MethodKind::Local), Some(table)) => Err(Error::setting(
                "auto.method",
                format!("local networks take no [{table}]; remove that, or this key"),
            )),
            (Some(MethodKind::Local), None) => local(),
            (Some(MethodKind::Windows), _) | (None, Some(_)) => windows(),
            (None, None) if needs_local(problem) => local(),
            (None, None) => match (windows(), local()) {
                (Ok(windows), Ok(local)) => Ok(if windows.beats(&local, problem) { windows } else { local }),
                (Ok(windows), Err(_)) => Ok(windows),
                (Err(_), local) => local,
            },
        }
    }

    /// Whether these windows should be taken over those `local` networks.
    fn beats(&self, local: &Self, problem: &Problem) -> bool {
        let [own, theirs] = [self, local].map(|approach| approach.first_cost(problem, false).operations);
        let has_full_band =
            self.method().and_then(|method| method.growth).is_some_and(|growth| growth.level.bandwidth >= 0.0);
        let is_worthwhile = own <= TRIFLING.max(PREFERENCE * theirs) || carries_kinks(problem);
        let is_out_of_reach = theirs > PREFERENCE * self.greatest_cost(problem, false).operations;
        has_full_band && suits_windows(problem) && is_worthwhile || is_out_of_reach
    }

    pub fn method(&self) -> Option<&Method> {
        if let Self::Windows(method) = self { Some(method) } else { None }
    }

    pub fn kind(&self) -> MethodKind {
        if self.method().is_some() { MethodKind::Windows } else { MethodKind::Local }
    }

    pub fn seed(&self) -> u64 {
        match self {
            Self::Windows(method) => method.seed,
            Self::Local { seed, .. } => *seed,
        }
    }

    /// How the initial state and the boundaries are imposed.
    pub fn enforcement(&self) -> [Enforcement; 2] {
        self.method().map_or_else(Default::default, |method| [method.constraints.initial, method.constraints.boundary])
    }

    /// Before any growth or refinement.
    pub fn first_cost(&self, problem: &Problem, on_gpu: bool) -> Cost {
        match self {
            Self::Windows(method) => method.first_cost(problem, on_gpu),
            Self::Local { auto, .. } => auto.cost(problem),
        }
    }

    /// About the most that training is likely to take.
    pub fn greatest_cost(&self, problem: &Problem, on_gpu: bool) -> Cost {
        match self {
            Self::Windows(method) => method.greatest_cost(problem, on_gpu),
            Self::Local { auto, .. } => Cost { operations: auto.budget(problem).operations, ..auto.cost(problem) },
        }
    }
}

/// Whether windows would solve only a likeness of the problem, or none.
fn needs_local(problem: &Problem) -> bool {
    let sources = &problem.sources;
    let has_free_fields = problem.spreads_points() || !sources.waves.is_empty() || !sources.bowls.is_empty();
    problem.frame.is_steady || problem.medium.power_law.is_some() || has_free_fields
}

/// Whether the fronts of windows would carry a jump or a kink, for which no number of frequencies would be enough.
fn carries_kinks(problem: &Problem) -> bool {
    fronts::trace(problem).iter().any(|front| front.order <= 1)
}

/// Whether sines that span the whole box can hold the field. They cannot if it has a singularity nearby: behind a
/// surface that bulges into the domain, at a rim, in a steep gradient, or between the cells of an initial map. Nor have they an exact open face, but in 1D.
fn suits_windows(problem: &Problem) -> bool {
    let is_steep =
        [&problem.medium.speed, &problem.medium.density].into_iter().any(|property| is_steep(problem, property));
    let starts_from_map = problem.sources.initial_value.has_map() || problem.sources.initial_velocity.has_map();
    if is_steep || starts_from_map {
        return false;
    }
    if problem.dimensions == 1 {
        return true;
    }
    let is_open = problem.faces.iter().any(|face| matches!(face.boundary, Boundary::Absorbing));
    let bulges = problem.wall.iter().any(|wall| {
        let spread: Formula =
            SPACE.into_iter().zip(wall.surface.normal()).map(|(axis, part)| part.derivative(axis)).sum();
        spread.values(&wall.surface.points).iter().any(|curvature| *curvature > 1e-9)
    });
    !is_open && !bulges && problem.interfaces.is_empty() && problem.rims.is_empty()
}

/// Whether `property` goes through its whole range within a radian of the shortest wave.
fn is_steep(problem: &Problem, property: &Formula) -> bool {
    if problem.is_stepwise(property) {
        return false;
    }
    let points = [problem.survey(Place::Start, SURVEY), problem.landmarks(property, Place::Start)].concat();
    let steepest = peak(&SPACE.map(|axis| peak(&property.derivative(axis).values(&points))));
    steepest > Interval::around(property.values(&points)).width() * problem.spectrum.top * problem.slowness(0)
}
