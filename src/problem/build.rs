//! From settings to a valid, dimensionless problem.

use std::f64::consts::TAU;
use std::sync::Arc;

use rayon::prelude::*;

use super::data::narrows_of_data;
use super::emitter::Emitter;
use super::reader::{Reader, SURVEY};
use super::{
    Boundary, Face, Filled, Frame, Place, Problem, Ramp, Role, Scope, Spectrum, Surface, Wall, interfaces, short,
};
use crate::config::Settings;
use crate::config::points::Axis;
use crate::config::schema::{self, FaceKind, Value};
use crate::config::units::Dimension;
use crate::error::{Error, Result, require};
use crate::formula::{Formula, Point, SPACE, TIME};
use crate::norms::peak;

/// The most wavelengths along an axis, or periods in the time span.
const MAX_CYCLES: f64 = 1e4;
/// Megahertz that are typed as a bare number make a domain a million times shorter, in wavelengths.
const MIN_WAVELENGTHS: f64 = 1e-3;
const MAX_SOURCES: usize = 1000;
/// A survey sizes the grids and the networks, so its points must see this share of a map's largest entry.
const MAP_SURVEY: usize = 1 << 15;
const SEEN: f64 = 0.05;

impl Problem {
    pub fn new(settings: &Settings) -> Result<Self> {
        Self::with_maps(settings, &[])
    }

    /// The problem with each unknown function moved away from its guess.
    pub fn with_maps(settings: &Settings, maps: &[Filled]) -> Result<Self> {
        let typed = typed_axes(&settings.domain)?;
        let constants = Scope::new(&settings.constants, &typed.iter().map(|(name, _)| *name).collect::<Vec<_>>())?;
        let axes = read_axes(&typed, &settings.domain.frequency, &constants)?;
        let is_steady = settings.domain.frequency.is_some();
        if is_steady {
            check_steady(settings)?;
        }
        let length = axes.iter().filter(|axis| axis.index != TIME).map(|axis| axis.high - axis.low).fold(0.0, f64::max);
        let no_padding = vec![0.0; 2 * (axes.len() - 1)];

        // The medium gives the unit of time, in which the rest is read.
        let mut frame = Frame {
            axes,
            origin: Point::default(),
            length,
            duration: length,
            amplitude: 1.0,
            periods: 0.0,
            is_steady,
            wavelength: None,
        };
        let still = Reader::new(settings, &frame, &no_padding, &constants, maps).still_problem()?;
        let speeds = still.speeds();
        frame.duration /= peak(&speeds);
        let mut problem = Reader::new(settings, &frame, &no_padding, &constants, maps).problem(still, &speeds)?;
        let mut data = problem.data();
        problem.refuse_poles(&narrows_of_data(&data))?;
        let (mut spectrum, amplitude) = Spectrum::measure(&problem, &data, maps);
        if let Some(main) = frame.steady_frequency() {
            spectrum = Spectrum { main, top: spectrum.top.max(main) };
        }
        problem.spectrum = spectrum;
        if let Err(error) = problem.check_size() {
            // A pole in the medium would be the cause.
            problem.refuse_poles(&problem.narrows_of_medium())?;
            return Err(error);
        }

        // Padding moves the origin, so the searches wait until the box is settled.
        let openings = problem.openings(&data, maps);
        let depths: Vec<f64> = openings.iter().map(|opening| opening.padding).collect();
        if depths != no_padding {
            problem = Reader::new(settings, &frame, &depths, &constants, maps).padded(problem)?;
            data = problem.data();
        }
        let (interfaces, of_medium) = rayon::join(|| interfaces::find(&problem), || problem.narrows_of_medium());
        problem.interfaces = interfaces?;
        problem.refuse_poles(&of_medium)?;
        problem.medium.ramps.extend(Ramp::of_density(&problem));
        problem.narrows = [of_medium, narrows_of_data(&data)].concat();
        for (face, opening) in problem.faces.iter_mut().zip(openings) {
            face.echoes = opening.echoes;
            face.clearance = opening.clearance;
        }
        problem.notes.extend(problem.notes_on_faces());
        problem.frame.periods = problem.periods();
        problem.frame.wavelength = is_steady.then(|| length * TAU * problem.medium.slowest_speed / spectrum.main);
        problem.divide_field(amplitude);
        maps.iter().for_each(|map| problem.add_drive(map));
        if let Some(stand_in) = problem.stand_in() {
            problem = Problem { stated: Some(Arc::new(problem)), ..stand_in };
        }
        problem.zones = problem.find_zones();
        problem.edges = problem.find_edges();
        problem.source_jumps = problem.find_source_jumps();
        problem.rims =
            problem.boundaries().map(|(place, _)| place).filter(|place| problem.jumps_along(*place)).collect();
        Ok(problem)
    }

    /// Refuses a domain of too many or too few waves, and a loss that leaves none.
    fn check_size(&self) -> Result<()> {
        for axis in &self.frame.axes {
            let cycles = self.cycles(axis.index);
            let remedy = "shorten it, or check the units of the domain, the speed and the frequencies";
            let message =
                format!("spans {} cycles of the wave, and the limit is {MAX_CYCLES}; {remedy}", short(cycles));
            require(cycles <= MAX_CYCLES, format!("domain.{}", axis.name), message)?;
        }
        let wavelengths = peak(&(0..self.dimensions).map(|axis| self.cycles(axis)).collect::<Vec<_>>());
        let message =
            format!("makes the domain {} wavelengths long; give its unit, as in \"0.5 MHz\"", short(wavelengths));
        require(!self.frame.is_steady || wavelengths >= MIN_WAVELENGTHS, "domain.frequency", message)?;
        self.check_power_law()
    }

    /// Periods of the field's fine detail in the time span. A pulse of the field counts as a quarter of one.
    fn periods(&self) -> f64 {
        let pulses = self.narrows.iter().filter(|narrow| narrow.role == Role::Shape);
        let shortest = pulses.map(|pulse| 4.0 * pulse.detail.width()).fold(TAU / self.spectrum.top, f64::min);
        self.extent[TIME] / shortest
    }

    fn divide_field(&mut self, amplitude: f64) {
        self.frame.amplitude = amplitude;
        let boundaries = self
            .faces
            .iter_mut()
            .map(|face| &mut face.boundary)
            .chain(self.wall.iter_mut().map(|wall| &mut wall.boundary));
        for formula in boundaries.filter_map(Boundary::drive_mut).chain(self.sources.formulas_mut()) {
            *formula = &*formula / amplitude;
        }
    }
}

fn typed_axes(domain: &schema::Domain) -> Result<Vec<(&str, &Option<Value>)>> {
    let mut axes = vec![("x", &domain.x), ("y", &domain.y), ("z", &domain.z)];
    if domain.r.is_some() {
        require(
            domain.x.is_none() && domain.y.is_none(),
            "domain.r",
            "an axisymmetric domain has r and z; remove x and y",
        )?;
        axes = vec![("r", &domain.r), ("z", &domain.z)];
    } else {
        axes.truncate(axes.iter().rposition(|(_, typed)| typed.is_some()).map_or(1, |last| last + 1));
    }
    Ok([axes, vec![("t", &domain.t)]].concat())
}

/// A steady field has no start and no end.
fn check_steady(settings: &Settings) -> Result<()> {
    require(settings.domain.t.is_none(), "domain.frequency", "give either this, for a steady wave, or the span `t`")?;
    let has_start = settings.initial.u.is_some() || settings.initial.u_t.is_some();
    require(!has_start, "initial", "a steady wave has no initial state; remove it, or give `t` for `frequency`")?;
    require(settings.data.is_none(), "data", "measurements are fitted in time; give the span `t` for `frequency`")
}

/// With a `frequency`, the time span is one period.
fn read_axes(typed: &[(&str, &Option<Value>)], frequency: &Option<Value>, constants: &Scope) -> Result<Vec<Axis>> {
    let read = |(index, &(name, typed)): (usize, &(&str, &Option<Value>))| {
        let key = format!("domain.{name}");
        if let ("t", Some(frequency)) = (name, frequency) {
            let period = constants.positive("domain.frequency", frequency, Dimension::FREQUENCY)?.recip();
            require((1e-30..1e30).contains(&period), "domain.frequency", "keep it between 1e-30 and 1e30")?;
            return Ok(Axis { index: TIME, name: name.to_owned(), low: 0.0, high: period });
        }
        let Some([low, high]) = typed.as_ref().and_then(Value::as_array).map(Vec::as_slice) else {
            let otherwise = if name == "t" { ", or the `frequency` of a steady wave" } else { "" };
            let remedy = format!("give the interval under [domain], as in `{name} = [0, 1]`{otherwise}");
            return Err(Error::setting(key, remedy));
        };
        let (index, dimension) = if name == "t" { (TIME, Dimension::TIME) } else { (index, Dimension::LENGTH) };
        let [low, high] =
            [constants.number(&key, low, Some(dimension))?, constants.number(&key, high, Some(dimension))?];
        require(low < high, &key, format!("runs from {low} to {high}; put the smaller end first"))?;
        require((1e-30..1e30).contains(&(high - low)), &key, "its length must lie between 1e-30 and 1e30; rescale it")?;
        require(name != "r" || low >= 0.0, &key, "a radius cannot be negative; start it at 0")?;
        Ok(Axis { index, name: name.to_owned(), low, high })
    };
    typed.iter().enumerate().map(read).collect()
}

impl Reader<'_> {
    /// The domain and its medium in SI, with nothing yet that moves it.
    fn still_problem(&self) -> Result<Problem> {
        let dimensions = self.frame.space().len();
        let face = |index: usize| Face {
            name: format!("{}_{}", self.frame.axes[index / 2].name, ["min", "max"][index % 2]),
            axis: index / 2,
            outward: [-1.0, 1.0][index % 2],
            position: [0.0, self.extent[index / 2]][index % 2],
            echoes: false,
            clearance: 0.0,
            boundary: Boundary::None,
        };
        let mut problem = Problem {
            dimensions,
            extent: self.extent,
            radius: self
                .settings
                .domain
                .r
                .as_ref()
                .map(|_| Formula::variable(0) + self.frame.origin[0] / self.frame.length),
            inside: 1.0.into(),
            medium: Default::default(),
            interfaces: Vec::new(),
            zones: Vec::new(),
            edges: Vec::new(),
            rims: Vec::new(),
            source_jumps: Vec::new(),
            sources: Default::default(),
            faces: (0..2 * dimensions).map(face).collect(),
            wall: None,
            narrows: Vec::new(),
            notes: Vec::new(),
            stated: None,
            measurements: Default::default(),
            field: None,
            spectrum: Spectrum::default(),
            frame: self.frame.clone(),
            scope: self.scope.clone(),
        };
        self.wall(&mut problem)?;
        self.medium(&mut problem).map(|()| problem)
    }

    fn wall(&self, problem: &mut Problem) -> Result<()> {
        let (key, Some(_)) = ("domain.inside", &self.settings.domain.inside) else { return Ok(()) };
        require(problem.dimensions > 1, key, "needs two or three dimensions; in one, change the interval")?;
        let level = self.read(problem, Place::Interior, key, &self.settings.domain.inside, None)?;
        require(!level.depends_on(TIME), key, "the wall cannot move; remove `t`")?;
        let smooth = !problem.is_stepwise(&level);
        require(smooth, key, "must pass through 0 at the wall; write `1 - x^2 - y^2`, not `x^2 + y^2 < 1`")?;
        let highest = level.values(&problem.survey(Place::Start, SURVEY)).into_iter().fold(0.0, f64::max);
        require(
            highest > 0.0,
            key,
            "is nowhere positive in the box, so the domain is empty; check its sign and units",
        )?;
        problem.inside = level / highest;
        require(problem.fill(Place::Start) > 0.01, key, "leaves under 1% of the box; shrink the box to fit")?;
        let surface =
            Surface::find(&problem.inside, &problem.extent[..problem.dimensions], |_, points| vec![true; points.len()]);
        let surface =
            surface.ok_or_else(|| Error::setting(key, "has no surface in the box; remove it, or check its units"))?;
        problem.wall = Some(Wall { surface, boundary: Boundary::None });
        Ok(())
    }

    /// One half of the initial state. A formula of t, such as a wave that has yet to arrive, may well be 0 at the start.
    fn start(
        &self,
        problem: &mut Problem,
        key: &str,
        value: &Option<Value>,
        dimension: Option<Dimension>,
    ) -> Result<Formula> {
        if let Some(table) = value.as_ref().filter(|value| value.is_table()) {
            let (formula, largest) = self.field_map(key, table, &mut problem.medium)?;
            let seen = peak(&formula.values(&problem.survey(Place::Start, MAP_SURVEY)));
            let remedy = "crop the domain to it, or write its small parts as a formula";
            require(seen > SEEN * largest, key, format!("the map is nearly 0 almost all over the domain; {remedy}"))?;
            return Ok(formula);
        }
        let start = self.read(problem, Place::Start, key, value, dimension)?;
        let typed = value.as_ref().map(|value| self.scope.formula(key, value, None)).transpose()?;
        if let Some(typed) = typed.filter(|typed| !typed.depends_on(TIME)) {
            self.require_somewhere(problem, key, &typed)?;
        }
        Ok(start)
    }

    /// The problem that was read as `unpadded`, in this reader's larger box.
    fn padded(&self, unpadded: Problem) -> Result<Problem> {
        let still = self.still_problem()?;
        let speeds = still.speeds();
        Ok(Problem { spectrum: unpadded.spectrum, notes: unpadded.notes, ..self.problem(still, &speeds)? })
    }

    /// Adds the sources and the boundaries to the `still` problem, whose medium has these `speeds`.
    fn problem(&self, still: Problem, speeds: &[f64]) -> Result<Problem> {
        let settings = self.settings;
        let duration = self.frame.duration;
        let mut problem = Problem {
            extent: self.extent,
            medium: still.medium.scaled(&self.frame, speeds),
            frame: self.frame.clone(),
            scope: self.scope.clone(),
            ..still
        };
        // The field is a pressure or a displacement; the first value with a unit settles which.
        let values = settings.boundary.values().filter(|face| face.kind == FaceKind::Dirichlet).map(|face| &face.value);
        let waves = settings.source.iter().filter(|source| source.direction.is_some() || source.bowl.is_some());
        let values = [&settings.initial.u].into_iter().chain(values).chain(waves.map(|source| &source.amplitude));
        let mut typed = values.flatten().filter_map(|value| self.scope.dimension(value));
        let field = typed.next().map(|found| if found == Dimension::LENGTH { found } else { Dimension::PRESSURE });
        let is_pushed = settings.boundary.values().any(|face| face.kind == FaceKind::Velocity);
        problem.field = field.or(is_pushed.then_some(Dimension::PRESSURE));
        let rate = field.map(|field| field.times(Dimension::TIME, -1));

        problem.sources.initial_value = self.start(&mut problem, "initial.u", &settings.initial.u, field)?;
        let velocity = self.start(&mut problem, "initial.u_t", &settings.initial.u_t, rate)? * duration;
        // In 1D nothing comes in through an absorbing end. In more dimensions a plane wave may run along the face.
        problem.sources.initial_velocity = if problem.dimensions == 1 { self.cut_off(velocity) } else { velocity };
        require(settings.source.len() <= MAX_SOURCES, "source", format!("keep to {MAX_SOURCES} sources"))?;
        let read = |(index, source)| self.source(&problem, &format!("source.{index}"), source, field);
        let emitters: Vec<Result<Emitter>> = settings.source.par_iter().enumerate().map(read).collect();
        let mut volumes = Vec::new();
        for emitter in emitters {
            match emitter? {
                Emitter::Volume(source) => volumes.push(self.frame.nudged(self.cut_off(source), &SPACE)),
                Emitter::Point(point) => problem.sources.points.push(point),
                Emitter::Wave(wave) => problem.sources.waves.push(wave),
                Emitter::Bowl(bowl) => problem.sources.bowls.push(bowl),
            }
        }
        problem.sources.volume = volumes.into_iter().sum();
        self.boundaries(&mut problem, field)?;
        problem.sources.waves.iter().try_for_each(|wave| wave.check_entry(&problem)).map(|()| problem)
    }
}
