//! Speed, density and damping: formulas, maps and regions, and the interfaces where they jump.

use std::f64::consts::TAU;

use super::reader::{Reader, SURVEY};
use super::{Place, Problem, Term};
use crate::config::schema::{Region, Value};
use crate::config::units::Dimension;
use crate::error::{Error, Result, require};
use crate::formula::{Formula, Function, SPACE, TIME};

const MAX_REGIONS: usize = 64;

impl Reader<'_> {
    pub(super) fn medium(&self, problem: &mut Problem) -> Result<()> {
        let medium = self.settings.medium.clone();
        require(
            medium.speed.is_some(),
            "medium.speed",
            "add the speed of sound under [medium], as in `speed = \"1500 m/s\"`",
        )?;
        require(medium.region.len() <= MAX_REGIONS, "medium.region", format!("keep to {MAX_REGIONS} regions"))?;
        let has_density = medium.density.is_some() || medium.region.iter().all(|region| region.density.is_none());
        require(has_density, "medium.density", "a region sets the density, so [medium] needs one too; add it")?;

        // The background is a region that covers everything.
        let background = Region {
            r#where: Some(1.into()),
            speed: medium.speed,
            density: medium.density,
            damping: medium.damping,
            attenuation: medium.attenuation,
        };
        let regions =
            medium.region.iter().enumerate().map(|(index, region)| (format!("medium.region.{index}"), region));
        let (mut speed, mut density, mut damping) = (Formula::default(), Formula::constant(1.0), Formula::default());
        for (key, region) in [("medium".to_owned(), &background)].into_iter().chain(regions) {
            require(region.r#where.is_some(), &key, "add `where`, as in `where = \"x > 0.015\"`")?;
            let place = self
                .frame
                .nudged(self.read(problem, Place::Interior, &format!("{key}.where"), &region.r#where, None)?, &SPACE);
            require(!place.depends_on(TIME), format!("{key}.where"), "the medium cannot change with time; remove `t`")?;
            let property = |name: &str, value: &Option<Value>, dimension| {
                value
                    .as_ref()
                    .map(|value| self.property(problem, &format!("{key}.{name}"), value, dimension, &place))
                    .transpose()
            };
            let over = |new: Option<Formula>, old: Formula| new.map_or(old.clone(), |new| place.select(new, old));
            speed = over(property("speed", &region.speed, Dimension::SPEED)?, speed);
            for map in self.maps.iter().filter(|map| map.0.term == Term::Pde && key == "medium") {
                speed = speed * map.0.speed_factor(&self.scope, map.1);
            }
            density = over(property("density", &region.density, Dimension::DENSITY)?, density);
            damping = over(property("damping", &region.damping, Dimension::RATE)?, damping);
            if let Some(attenuation) = &region.attenuation {
                require(region.damping.is_none(), format!("{key}.attenuation"), "give either this or `damping`")?;
                let (Some(loss), Some(frequency)) =
                    (property("attenuation.loss", &attenuation.loss, Dimension::LOSS)?, &attenuation.frequency)
                else {
                    return Err(Error::setting(
                        format!("{key}.attenuation"),
                        "write { loss = \"0.5 dB/cm\", frequency = \"1 MHz\" }",
                    ));
                };
                // From c²k² = ω² + iγω with Im k = α:  γ = 2cα √(1 + (cα/ω)²).
                let (rate, omega) = (
                    &speed * loss,
                    TAU * self.scope.positive(
                        &format!("{key}.attenuation.frequency"),
                        frequency,
                        Dimension::FREQUENCY,
                    )?,
                );
                damping = over(Some(2.0 * &rate * (1.0 + (&rate / omega).pow(2.0)).call(Function::Sqrt)), damping);
            }
        }
        (problem.speed, problem.density, problem.damping) =
            (speed * (self.frame.duration / self.frame.length), density, damping * self.frame.duration);
        problem.interfaces = super::interfaces::find(problem)?;
        // A region too small for the survey still shows beside its interface.
        let beside = problem
            .interfaces
            .iter()
            .flat_map(|surface| [-1.0, 1.0].map(|side| surface.beside(&problem.speed, side).values(&surface.points)));
        problem.slowest_speed = beside
            .chain([problem.speed.values(&problem.survey(Place::Start, SURVEY))])
            .flatten()
            .fold(f64::INFINITY, f64::min);
        Ok(())
    }

    /// One property in SI, checked wherever `place` is positive.
    fn property(
        &self,
        problem: &Problem,
        key: &str,
        value: &Value,
        dimension: Dimension,
        place: &Formula,
    ) -> Result<Formula> {
        let formula = if value.is_table() {
            self.map(key, value, dimension)?
        } else {
            self.frame.nudged(self.scope.formula(key, value, Some(dimension))?, &SPACE)
        };
        require(!formula.depends_on(TIME), key, "the medium cannot change with time; remove `t`")?;
        let (least, remedy) = if [Dimension::RATE, Dimension::LOSS].contains(&dimension) {
            (0.0, "keep it at 0 or above")
        } else {
            (1e-100, "keep it above 0")
        };
        problem.require_everywhere(
            Place::Start,
            key,
            &place.select(&formula, 1.0),
            |value| (least..1e100).contains(&value),
            remedy,
        )?;
        Ok(formula)
    }
}
