//! From settings to a valid, dimensionless problem.

use super::boundary::assign;
use super::{Boundary, Face, Frame, Place, Problem, Scope, Spectrum, short};
use crate::config::Settings;
use crate::config::points::AXIS_NAMES;
use crate::config::schema::{self, FaceKind, Value};
use crate::config::units::Dimension;
use crate::error::{Error, Result, require};
use crate::formula::{Formula, Point, TIME};
use crate::norms::peak;

/// Points at which each formula is checked.
const SURVEY: usize = 4096;
/// The most wavelengths along an axis, or periods in the time span.
const MAX_CYCLES: f64 = 1e4;

impl Problem {
    pub fn new(settings: &Settings) -> Result<Self> {
        let constants = Scope::new(&settings.constants)?;
        let bounds = read_bounds(&settings.domain, &constants)?;
        let faces = assign(&settings.boundary, bounds.len() - 1)?;

        // A first reading, with a unit speed and no padding, finds the scales for the second.
        let length =
            bounds.iter().filter(|(axis, _)| *axis != TIME).map(|(_, [low, high])| high - low).fold(0.0, f64::max);
        let mut frame = Frame { bounds, origin: Point::default(), length, duration: length, amplitude: 1.0 };
        let mut padding = vec![0.0; faces.len()];
        let draft = Reader::new(&frame, &padding, &constants).medium(settings)?;
        frame.duration /= peak(&draft.speed.values(&draft.survey(Place::Interior, SURVEY)));
        for (index, _) in faces.iter().enumerate().filter(|(_, (_, face))| face.kind == FaceKind::Absorbing) {
            padding[index] = draft.padding(index);
        }

        let reader = Reader::new(&frame, &padding, &constants);
        let mut problem = reader.medium(settings)?;
        reader.data(settings, &faces, &mut problem)?;
        let amplitude;
        (problem.spectrum, amplitude) = Spectrum::measure(&problem);
        problem.divide_field(amplitude);
        for axis in problem.axes() {
            let (cycles, key) = (problem.cycles(axis), format!("domain.{}", AXIS_NAMES[axis]));
            let remedy = "shorten it, or check the units of the domain, the speed and the frequencies";
            require(
                cycles <= MAX_CYCLES,
                key,
                format!("spans {} cycles of the wave, and the limit is {MAX_CYCLES}; {remedy}", short(cycles)),
            )?;
        }
        Ok(problem)
    }

    /// The depth of medium to add behind an absorbing face.
    ///
    /// u_t + c ∂u/∂n = 0 is exact only in 1D without damping. Otherwise the face moves out until its echo cannot
    /// return in time: c·T/2, or with damping 4c√(T/γ), over which even the slowest part decays by e⁻¹⁶.
    fn padding(&self, face: usize) -> f64 {
        let points = self.survey(Place::Face(face), 64);
        let (span, damping) = (self.extent[TIME], self.damping.values(&points));
        if self.dimensions == 1 && peak(&damping) * span < 1e-9 {
            return 0.0;
        }
        let least_damping = damping.iter().copied().fold(f64::INFINITY, f64::min);
        peak(&self.speed.values(&points)) * (span / 2.0).min(4.0 * (span / least_damping).sqrt())
    }

    fn divide_field(&mut self, amplitude: f64) {
        self.frame.amplitude = amplitude;
        let values = self.faces.iter_mut().filter_map(|face| match &mut face.boundary {
            Boundary::Robin { value, .. } | Boundary::MovingWall { momentum: value } => Some(value),
            _ => None,
        });
        for formula in values.chain([&mut self.source, &mut self.initial_value, &mut self.initial_velocity]) {
            *formula = &*formula / amplitude;
        }
    }
}

fn read_bounds(domain: &schema::Domain, constants: &Scope) -> Result<Vec<(usize, [f64; 2])>> {
    let typed = [&domain.x, &domain.y, &domain.z, &domain.t];
    let dimensions = typed[..TIME].iter().rposition(|axis| axis.is_some()).map_or(1, |last| last + 1);
    let read = |axis: usize| {
        let key = format!("domain.{}", AXIS_NAMES[axis]);
        let Some([low, high]) = typed[axis].as_ref().and_then(Value::as_array).map(Vec::as_slice) else {
            return Err(Error::setting(
                key,
                format!("give the interval under [domain], as in `{} = [0, 1]`", AXIS_NAMES[axis]),
            ));
        };
        let dimension = Some(if axis == TIME { Dimension::TIME } else { Dimension::LENGTH });
        let [low, high] = [constants.number(&key, low, dimension)?, constants.number(&key, high, dimension)?];
        require(low < high, &key, format!("runs from {low} to {high}; put the smaller end first"))?;
        require((1e-30..1e30).contains(&(high - low)), &key, "its length must lie between 1e-30 and 1e30; rescale it")?;
        Ok((axis, [low, high]))
    };
    (0..dimensions).chain([TIME]).map(read).collect()
}

/// Reads formulas into the dimensionless coordinates of one frame.
struct Reader {
    frame: Frame,
    extent: Point,
    /// In the padding, coordinates stay at the user's nearest face, so the medium goes on as it is there.
    scope: Scope,
    /// Formulas that are positive in the padding.
    outside: Vec<Formula>,
}

impl Reader {
    fn new(frame: &Frame, padding: &[f64], constants: &Scope) -> Self {
        let mut reader =
            Self { frame: frame.clone(), extent: Point::default(), scope: constants.clone(), outside: Vec::new() };
        for &(axis, [low, high]) in &frame.bounds {
            let scale = frame.scale(axis);
            let [before, after] = if axis == TIME { [0.0; 2] } else { [padding[2 * axis], padding[2 * axis + 1]] };
            let end = before + (high - low) / scale;
            reader.frame.origin[axis] = low - before * scale;
            reader.extent[axis] = end + after;
            let variable = Formula::variable(axis);
            let mut coordinate = reader.frame.origin[axis] + scale * &variable;
            for (depth, beyond, edge) in [(before, before - &variable, low), (after, &variable - end, high)] {
                if depth > 0.0 {
                    coordinate = beyond.select(edge, coordinate);
                    reader.outside.push(beyond);
                }
            }
            reader.scope = reader.scope.with(AXIS_NAMES[axis], coordinate);
        }
        reader
    }

    /// The formula in SI, once it is known to be finite all over `place`.
    fn read(
        &self,
        problem: &Problem,
        place: Place,
        key: &str,
        value: &Option<Value>,
        dimension: Option<Dimension>,
    ) -> Result<Formula> {
        let Some(value) = value else { return Ok(Formula::default()) };
        let formula = self.scope.formula(key, value, dimension)?;
        let formula = match place {
            Place::Interior => formula,
            Place::Start => formula.substitute(TIME, 0.0),
            Place::Face(index) => formula.substitute(problem.faces[index].axis, problem.faces[index].position),
        };
        problem.require_everywhere(
            place,
            key,
            &formula,
            |value| value.abs() < 1e100,
            "keep it finite on the whole domain",
        )?;
        Ok(formula)
    }

    /// The problem with its medium, and nothing yet that moves it.
    fn medium(&self, settings: &Settings) -> Result<Problem> {
        let dimensions = self.frame.bounds.len() - 1;
        let face = |index: usize| Face {
            axis: index / 2,
            outward: [-1.0, 1.0][index % 2],
            position: [0.0, self.extent[index / 2]][index % 2],
            kind: FaceKind::Absorbing,
            boundary: Boundary::Absorbing,
        };
        let mut problem = Problem {
            dimensions,
            extent: self.extent,
            speed: Formula::default(),
            slowest_speed: 1.0,
            density: 1.0.into(),
            damping: Formula::default(),
            source: Formula::default(),
            initial_value: Formula::default(),
            initial_velocity: Formula::default(),
            faces: (0..2 * dimensions).map(face).collect(),
            spectrum: Spectrum::default(),
            frame: self.frame.clone(),
            scope: self.scope.clone(),
        };
        let medium = &settings.medium;
        require(
            medium.speed.is_some(),
            "medium.speed",
            "add the speed of sound under [medium], as in `speed = \"1500 m/s\"`",
        )?;
        let property = |key: &str, value: &Option<Value>, dimension: Dimension| {
            let formula = self.read(&problem, Place::Interior, key, value, Some(dimension))?;
            require(!formula.depends_on(TIME), key, "the medium cannot change with time; remove `t`")?;
            let may_vanish = dimension == Dimension::RATE;
            let remedy = if may_vanish { "keep it at 0 or above" } else { "keep it above 0" };
            problem.require_everywhere(
                Place::Start,
                key,
                &formula,
                |value| value > 1e-100 || may_vanish && value >= 0.0,
                remedy,
            )?;
            Ok::<_, Error>(formula)
        };
        let speed = property("medium.speed", &medium.speed, Dimension::SPEED)?;
        let damping = property("medium.damping", &medium.damping, Dimension::RATE)?;
        if medium.density.is_some() {
            problem.density = property("medium.density", &medium.density, Dimension::DENSITY)?;
            problem.require_continuous("medium.density", &problem.density)?;
        }
        problem.speed = speed * (self.frame.duration / self.frame.length);
        problem.damping = damping * self.frame.duration;
        let speeds = problem.speed.values(&problem.survey(Place::Start, SURVEY));
        problem.slowest_speed = speeds.into_iter().fold(f64::INFINITY, f64::min);
        Ok(problem)
    }

    /// Adds the initial state, the sources and the boundary conditions.
    fn data(&self, settings: &Settings, faces: &[(String, &schema::Face)], problem: &mut Problem) -> Result<()> {
        let Frame { length, duration, .. } = self.frame;
        let inside =
            |formula: Formula| self.outside.iter().fold(formula, |formula, beyond| beyond.select(0.0, formula));
        // The field is a pressure or a displacement; the first value with a unit settles which.
        let values = faces.iter().filter(|(_, face)| face.kind == FaceKind::Dirichlet).map(|(_, face)| &face.value);
        let mut typed =
            [&settings.initial.u].into_iter().chain(values).flatten().filter_map(|value| self.scope.dimension(value));
        let field = typed.next().map(|found| if found == Dimension::LENGTH { found } else { Dimension::PRESSURE });
        let per = |dimension: Dimension, power: i32| field.map(|field| field.times(dimension, -power));

        problem.initial_value = self.read(problem, Place::Start, "initial.u", &settings.initial.u, field)?;
        let velocity =
            self.read(problem, Place::Start, "initial.u_t", &settings.initial.u_t, per(Dimension::TIME, 1))?;
        problem.initial_velocity = inside(velocity * duration);
        for (index, source) in settings.source.iter().enumerate() {
            let (key, value) = (format!("source.{index}.value"), Some(source.value.clone()));
            let source = self.read(problem, Place::Interior, &key, &value, per(Dimension::TIME, 2))?;
            problem.source = &problem.source + inside(source * (duration * duration));
        }
        for (index, (key, typed)) in faces.iter().enumerate() {
            let value =
                |dimension| self.read(problem, Place::Face(index), &format!("{key}.value"), &typed.value, dimension);
            let coefficient = |name: &str, value: &Option<Value>| {
                value.as_ref().map_or(Ok(0.0), |value| self.scope.number(&format!("{key}.{name}"), value, None))
            };
            let robin = |a: f64, b: f64, value: Formula| {
                require(a != 0.0 || b != 0.0, key, "`a` and `b` are both 0; make one of them nonzero")?;
                let unit = if b == 0.0 { a } else { b / length };
                Ok::<_, Error>(Boundary::Robin { a: a / unit, b: f64::from(b != 0.0), value: value / unit })
            };
            let boundary = match typed.kind {
                FaceKind::Dirichlet => robin(1.0, 0.0, value(field)?)?,
                FaceKind::Neumann => robin(0.0, 1.0, value(per(Dimension::LENGTH, 1))?)?,
                FaceKind::Robin => robin(coefficient("a", &typed.a)?, coefficient("b", &typed.b)?, value(None)?)?,
                FaceKind::Velocity => {
                    let remedy =
                        "a velocity face needs the density; add it under [medium], as in `density = \"1000 kg/m^3\"`";
                    require(settings.medium.density.is_some(), "medium.density", remedy)?;
                    let face = &problem.faces[index];
                    let density = problem.density.substitute(face.axis, face.position);
                    Boundary::MovingWall { momentum: density * value(Some(Dimension::SPEED))? * (length / duration) }
                }
                FaceKind::Absorbing => Boundary::Absorbing,
                FaceKind::Periodic => Boundary::Periodic,
            };
            problem.faces[index] = Face { kind: typed.kind, boundary, ..problem.faces[index].clone() };
        }
        Ok(())
    }
}

impl Problem {
    fn require_everywhere(
        &self,
        place: Place,
        key: &str,
        formula: &Formula,
        valid: impl Fn(f64) -> bool,
        remedy: &str,
    ) -> Result<()> {
        let corners = crate::sampling::lattice(&self.free_axes(place), |_| 2);
        let mut points = self.survey(place, SURVEY);
        points.extend(corners.iter().map(|corner| self.position(place, [0.0, self.extent[TIME]], corner)));
        match formula.values(&points).into_iter().zip(&points).find(|(value, _)| !valid(*value)) {
            Some((value, point)) => {
                Err(Error::setting(key, format!("is {} at {}; {remedy}", short(value), self.frame.describe(point))))
            }
            None => Ok(()),
        }
    }

    /// The equation holds ∇ρ, and residuals at points cannot see the spike that a jump puts there.
    fn require_continuous(&self, key: &str, formula: &Formula) -> Result<()> {
        for axis in 0..self.dimensions {
            for start in self.survey(Place::Face(2 * axis), if self.dimensions == 1 { 1 } else { 16 }) {
                for position in formula.switches(start, axis, self.extent[axis]) {
                    let mut point = start;
                    point[axis] = position;
                    let [before, after] = [-1e-11, 1e-11].map(|lean| formula.leaning(axis, lean).value(point));
                    let message = format!("jumps at {}; write a smooth step with tanh", self.frame.describe(&point));
                    require((after - before).abs() < 1e-9 * before, key, message)?;
                }
            }
        }
        Ok(())
    }
}
