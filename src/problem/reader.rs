//! Reads the user's formulas into dimensionless coordinates, and checks their values.

use super::{Filled, Frame, Place, Problem, Scope, short};
use crate::config::Settings;
use crate::config::points::Axis;
use crate::config::schema::Value;
use crate::config::units::Dimension;
use crate::error::{Error, Result, require};
use crate::formula::{Formula, NUDGE, Point, SPACE, TIME};

/// Points at which each formula is checked.
pub(super) const SURVEY: usize = 4096;

pub(super) struct Reader<'a> {
    pub settings: &'a Settings,
    pub maps: &'a [Filled<'a>],
    pub frame: Frame,
    pub extent: Point,
    /// In the padding, coordinates stay just within the user's nearest face, so the medium goes on as it is there.
    pub scope: Scope,
    /// The user's coordinates, in the order of the axes.
    pub coordinates: Vec<Formula>,
    /// For each padded face, the distance beyond the user's face.
    beyond: Vec<Formula>,
}

impl<'a> Reader<'a> {
    /// `padding` has a depth for each face.
    pub fn new(settings: &'a Settings, frame: &Frame, padding: &[f64], constants: &Scope, maps: &'a [Filled]) -> Self {
        let mut reader = Self {
            settings,
            maps,
            frame: frame.clone(),
            extent: Point::default(),
            scope: constants.clone(),
            coordinates: Vec::new(),
            beyond: Vec::new(),
        };
        for &Axis { index: axis, ref name, low, high } in &frame.axes {
            let scale = frame.scale(axis);
            let [before, after] = if axis == TIME { [0.0; 2] } else { [padding[2 * axis], padding[2 * axis + 1]] };
            let end = before + (high - low) / scale;
            (reader.frame.origin[axis], reader.extent[axis]) = (low - before * scale, end + after);
            let variable = Formula::variable(axis);
            let mut coordinate = reader.frame.origin[axis] + scale * &variable;
            let (low, high) = (low + NUDGE[axis] * scale, high - NUDGE[axis] * scale);
            for (depth, beyond, edge) in [(before, before - &variable, low), (after, &variable - end, high)] {
                if depth > 0.0 {
                    coordinate = beyond.select(edge, coordinate);
                    reader.beyond.push(beyond);
                }
            }
            reader.scope = reader.scope.with(name, coordinate.clone());
            reader.coordinates.push(coordinate);
        }
        reader
    }

    /// The formula in SI, once it is known to be finite all over `place`; 0 if it is left out.
    pub fn read(
        &self,
        problem: &Problem,
        place: Place,
        key: &str,
        value: &Option<Value>,
        dimension: Option<Dimension>,
    ) -> Result<Formula> {
        let Some(value) = value else { return Ok(Formula::default()) };
        let formula = problem.restrict(&self.scope.formula(key, value, dimension)?, place);
        problem.require_everywhere(
            place,
            key,
            &formula,
            |value| value.abs() < 1e100,
            "keep it finite on the whole domain",
        )?;
        Ok(formula)
    }

    /// Refuses a formula that is 0 all over the domain and the time span, unless it says so.
    pub fn require_somewhere(&self, problem: &Problem, key: &str, formula: &Formula) -> Result<()> {
        // What is left of a Gaussian that lies far outside.
        const NOTHING: f64 = 1e-40;
        let reaches = |factor: &Formula| {
            let within =
                if factor.depends_on_any(&SPACE) { problem.inside.select(factor, 0.0) } else { factor.clone() };
            within.relief(problem.sides(Place::Interior)).peak > NOTHING
        };
        let is_somewhere = formula.as_constant().is_some()
            || formula
                .separated()
                .map_or_else(|| reaches(formula), |pairs| pairs.iter().any(|(f, g)| reaches(f) && reaches(g)));
        let and_time = if self.frame.is_steady { "" } else { " and the time span" };
        require(is_somewhere, key, format!("is 0 all over the domain{and_time}. {}", self.units_remedy()))
    }

    /// The angular frequency of a steady problem, in SI.
    pub fn steady_frequency(&self) -> Option<f64> {
        self.frame.steady_frequency().map(|frequency| frequency / self.frame.duration)
    }

    /// For a place or a time that was typed in another unit.
    pub fn units_remedy(&self) -> String {
        let span = |Axis { name, low, high, .. }: &Axis| format!("{name} from {} to {}", short(*low), short(*high));
        let spans: Vec<String> = self.frame.typed_axes().iter().map(span).collect();
        format!(
            "Bare numbers are in SI, and the domain has {}; write 10 mm as 0.01, or name a constant with its unit",
            spans.join(", ")
        )
    }

    /// A list with one length for each of `axes`.
    pub fn lengths(&self, key: &str, values: &[Value], axes: &[&Axis]) -> Result<Vec<f64>> {
        if values.len() != axes.len() {
            let names: Vec<&str> = axes.iter().map(|axis| axis.name.as_str()).collect();
            return Err(Error::setting(key, format!("list the coordinates [{}]", names.join(", "))));
        }
        values.iter().map(|value| self.scope.number(key, value, Some(Dimension::LENGTH))).collect()
    }

    /// Padding only continues the medium, which the reading without it has checked.
    pub fn checks_medium(&self) -> bool {
        self.beyond.is_empty()
    }

    /// `formula` in the user's box, and 0 in the padding.
    pub fn cut_off(&self, formula: Formula) -> Formula {
        self.beyond.iter().fold(formula, |formula, beyond| beyond.select(0.0, formula))
    }
}

impl Problem {
    /// `formula` with the coordinate that `place` fixes, if any, filled in.
    pub(super) fn restrict(&self, formula: &Formula, place: Place) -> Formula {
        match place {
            Place::Start => formula.substitute(TIME, 0.0),
            Place::Face(index) => formula.substitute(self.faces[index].axis, self.faces[index].position),
            _ => formula.clone(),
        }
    }

    pub(super) fn require_everywhere(
        &self,
        place: Place,
        key: &str,
        formula: &Formula,
        valid: impl Fn(f64) -> bool,
        remedy: &str,
    ) -> Result<()> {
        let corners =
            self.positions(place, [0.0, self.extent[TIME]], &crate::formula::lattice(&self.parameters(place), |_| 2));
        let landmarks = if place == Place::Start { self.landmarks(formula, place) } else { Vec::new() };
        let points = [self.survey(place, SURVEY), corners, landmarks].concat();
        match formula.values(&points).into_iter().zip(&points).find(|(value, _)| !valid(*value)) {
            Some((value, point)) => {
                Err(Error::setting(key, format!("is {} at {}; {remedy}", short(value), self.frame.describe(point))))
            }
            None => Ok(()),
        }
    }
}
