//! Speed, density and damping: formulas, maps and regions, and the interfaces where they jump.

use std::f64::consts::TAU;

use super::ramps::Steps;
use super::reader::{Reader, SURVEY};
use super::{Frame, Nodes, Place, PowerLaw, Problem, Ramp, Term};
use crate::config::schema::{Region, Value};
use crate::config::units::Dimension;
use crate::error::{Error, Result, require};
use crate::formula::{Formula, Function, SPACE, TIME};

const MAX_REGIONS: usize = 64;
/// An edge is far outside the box if its formula is this many times further from 0 than it changes across the box.
const FAR: f64 = 10.0;

#[derive(Clone)]
pub struct Medium {
    pub speed: Formula,
    pub slowest_speed: f64,
    pub density: Formula,
    pub damping: Formula,
    /// Loss besides the damping. A steady problem has none: its speed and damping give the same wavenumber.
    pub power_law: Option<PowerLaw>,
    /// Along each axis, the finest spacing of any map; infinite without one.
    pub map_spacing: [f64; 3],
    /// Those of every map, and of the density's formula.
    pub ramps: Vec<Ramp>,
    /// Those of a map at whose kinks or jumps the boxes of local networks must end.
    pub map_nodes: Option<[Nodes; 3]>,
    /// Whether a map jumps from one voxel to the next.
    pub has_voxels: bool,
    /// What the boxes cannot follow, with a key and a remedy. A jump of the density within a box leaves no residual.
    pub hidden_jumps: Option<[&'static str; 2]>,
}

impl Default for Medium {
    fn default() -> Self {
        Self {
            speed: 1.0.into(),
            slowest_speed: 1.0,
            density: 1.0.into(),
            damping: Formula::default(),
            power_law: None,
            map_spacing: [f64::INFINITY; 3],
            ramps: Vec::new(),
            map_nodes: None,
            has_voxels: false,
            hidden_jumps: None,
        }
    }
}

impl Medium {
    /// Re k and Im k at the angular frequency `omega`, from c²k² = ω² + iγω. It leaves out any power law.
    pub fn wavenumber(&self, omega: f64) -> [Formula; 2] {
        let modulus = (1.0 + (&self.damping / omega).pow(2.0)).call(Function::Sqrt);
        let stretch = (0.5 + 0.5 * modulus).call(Function::Sqrt);
        [omega * &stretch / &self.speed, &self.damping / (2.0 * &self.speed * stretch)]
    }

    /// The speed, the density and the damping, then the loss, the frequency and the power of any power law.
    pub fn properties(&self) -> Vec<Formula> {
        let law = self.power_law.iter().flat_map(|law| [&law.loss, &law.frequency, &law.power]);
        [&self.speed, &self.density, &self.damping].into_iter().chain(law).cloned().collect()
    }

    pub(super) fn add_map(&mut self, nodes: [Nodes; 3], steps: Steps, ramps: Vec<Ramp>) {
        for (finest, own) in self.map_spacing.iter_mut().zip(nodes).filter(|(_, own)| own.spacing > 0.0) {
            *finest = finest.min(own.spacing);
        }
        self.has_voxels |= steps == Steps::Jumps;
        if steps != Steps::Smooth && !ramps.is_empty() && *self.map_nodes.get_or_insert(nodes) != nodes {
            let remedy = "has maps with steps on different grids; give them one grid and one `interpolation`";
            self.hidden_jumps = Some(["medium", remedy]);
        }
        self.ramps.extend(ramps);
    }

    /// From SI to the units of `frame`. `speeds` are its values all over the domain.
    pub(super) fn scaled(self, frame: &Frame, speeds: &[f64]) -> Self {
        let slowness = frame.duration / frame.length;
        let scale = |law: PowerLaw| PowerLaw {
            loss: law.loss * frame.length,
            frequency: law.frequency * frame.duration,
            power: law.power,
        };
        Self {
            speed: self.speed * slowness,
            slowest_speed: speeds.iter().copied().fold(f64::INFINITY, f64::min) * slowness,
            damping: self.damping * frame.duration,
            power_law: self.power_law.map(scale),
            ..self
        }
    }
}

/// The medium in SI, as the regions so far have left it.
struct Properties {
    speed: Formula,
    density: Formula,
    damping: Formula,
    /// α of an `attenuation`. A region inherits this, and its own speed then gives its γ.
    loss: Formula,
    /// The angular frequency at which the loss holds.
    frequency: Formula,
    /// The loss that has a `power`.
    law: PowerLaw,
    /// In a steady problem, the real and the imaginary part of what that loss adds to the wavenumber.
    excess: [Formula; 2],
}

impl Reader<'_> {
    /// Leaves the medium in SI, since its top speed gives the unit of time.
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
            r#where: None,
            label: None,
            speed: medium.speed,
            density: medium.density,
            damping: medium.damping,
            attenuation: medium.attenuation,
        };
        let mut properties = Properties {
            speed: 0.0.into(),
            density: 1.0.into(),
            damping: 0.0.into(),
            loss: 0.0.into(),
            frequency: 1.0.into(),
            law: PowerLaw { loss: 0.0.into(), frequency: 1.0.into(), power: 1.0.into() },
            excess: Default::default(),
        };
        self.lay(problem, "medium", &background, &1.0.into(), &mut properties)?;
        for map in self.maps.iter().filter(|map| map.0.term == Term::Pde) {
            properties.speed = properties.speed * map.0.speed_factor(&self.scope, map.1);
        }
        let is_labelled = medium.region.iter().any(|region| region.label.is_some());
        let remedy = "add a [[medium.region]] with a `label` for each tissue";
        require(is_labelled || medium.labels.is_none(), "medium.labels", format!("has no effect; {remedy}"))?;
        let labels =
            medium.labels.map(|typed| self.labels("medium.labels", &typed, &mut problem.medium)).transpose()?;
        let mut places = Vec::new();
        for (index, region) in medium.region.iter().enumerate() {
            let key = format!("medium.region.{index}");
            places.push(match &region.label {
                Some(label) => tissue(&key, region, label, labels.as_ref())?,
                None => self.place(problem, &key, region)?,
            });
            self.lay(problem, &key, region, &places[index], &mut properties)?;
        }
        if self.checks_medium() {
            problem.notes = self.hidden_regions(problem, &places);
        }

        // From c²k² = ω² + iγω with Im k = α:  γ = 2cα √(1 + (cα/ω)²).
        let Properties { mut speed, density, damping, loss, frequency, law, excess } = properties;
        let rate = &speed * loss;
        let mut damping = damping + 2.0 * &rate * (1.0 + (&rate / frequency).pow(2.0)).call(Function::Sqrt);
        if let Some(omega) = self.steady_frequency().filter(|_| !law.loss.is_zero()) {
            let real = omega / &speed + &excess[0];
            let imaginary = &excess[1];
            if self.checks_medium() {
                problem.require_waves(&(imaginary / &real))?;
            }
            speed = omega / (real.pow(2.0) - imaginary.pow(2.0)).call(Function::Sqrt);
            damping = damping + 2.0 * real * imaginary * speed.pow(2.0) / omega;
        } else if !law.loss.is_zero() {
            problem.medium.power_law = Some(law);
        }
        problem.medium.speed = speed;
        problem.medium.density = density;
        problem.medium.damping = damping;
        super::interfaces::fixed_gates(problem).map(drop)
    }

    /// Lays one region over the `properties`, wherever `place` is positive.
    fn lay(
        &self,
        problem: &mut Problem,
        key: &str,
        region: &Region,
        place: &Formula,
        properties: &mut Properties,
    ) -> Result<()> {
        let mut property = |name: &str, value: &Option<Value>, dimension| {
            let read = |value| self.property(problem, &format!("{key}.{name}"), value, dimension, place);
            value.as_ref().map(read).transpose()
        };
        let cover = |old: &mut Formula, new: Formula| *old = place.select(new, &*old);
        if let Some(speed) = property("speed", &region.speed, Dimension::SPEED)? {
            cover(&mut properties.speed, speed);
        }
        if let Some(density) = property("density", &region.density, Dimension::DENSITY)? {
            cover(&mut properties.density, density);
        }
        if let Some(damping) = property("damping", &region.damping, Dimension::RATE)? {
            cover(&mut properties.damping, damping);
        }
        if region.damping.is_some() || region.attenuation.is_some() {
            let [real, imaginary] = &mut properties.excess;
            for loss in [&mut properties.loss, &mut properties.law.loss, real, imaginary] {
                cover(loss, 0.0.into());
            }
        }
        let Some(attenuation) = &region.attenuation else { return Ok(()) };
        let key = format!("{key}.attenuation");
        require(region.damping.is_none(), &key, "give either this or `damping`")?;
        let loss = property("attenuation.loss", &attenuation.loss, Dimension::LOSS)?;
        let (Some(loss), Some(frequency)) = (loss, &attenuation.frequency) else {
            return Err(Error::setting(key, "write { loss = \"0.5 dB/cm\", frequency = \"1 MHz\" }"));
        };
        let frequency = self.scope.positive(&format!("{key}.frequency"), frequency, Dimension::FREQUENCY)?;
        cover(&mut properties.damping, 0.0.into());
        let frequency = TAU * frequency;
        let Some(power) = &attenuation.power else {
            cover(&mut properties.loss, loss);
            cover(&mut properties.frequency, frequency.into());
            return Ok(());
        };
        let key = format!("{key}.power");
        let power = self.scope.number(&key, power, Some(Dimension::NONE))?;
        require((0.0..=2.0).contains(&power), key, "give a number from 0 to 2; tissue has 1 to 1.5, and water 2")?;
        let excess = PowerLaw::excess((self.steady_frequency().unwrap_or(frequency) / frequency).into(), power);
        cover(&mut properties.excess[0], &loss * excess.re);
        cover(&mut properties.excess[1], &loss * excess.im);
        cover(&mut properties.law.loss, loss);
        cover(&mut properties.law.frequency, frequency.into());
        cover(&mut properties.law.power, power.into());
        Ok(())
    }

    /// The formula that is positive in a region.
    fn place(&self, problem: &Problem, key: &str, region: &Region) -> Result<Formula> {
        require(region.r#where.is_some(), key, "add `where`, as in `where = \"x > 0.015\"`")?;
        let key = format!("{key}.where");
        let place = self.read(problem, Place::Interior, &key, &region.r#where, None)?;
        require(!place.depends_on(TIME), &key, "the medium cannot change with time; remove `t`")?;
        let place = self.frame.nudged(place, &SPACE);
        if self.checks_medium() {
            self.check_place(problem, &key, &place)?;
        }
        Ok(place)
    }

    /// Refuses a region that misses the domain, or whose edge does so by far.
    fn check_place(&self, problem: &Problem, key: &str, place: &Formula) -> Result<()> {
        let sides = problem.sides(Place::Start);
        let step = place.select(1.0, 0.0);
        let covered = step.values(&problem.landmarks(&problem.inside.select(&step, 0.0), Place::Start));
        let is_far = |gate: &Formula| {
            let bounds = gate.program().bounds(sides);
            bounds.least().abs() > FAR * bounds.width()
        };
        let gates: Vec<Formula> = step.gates(&SPACE).into_iter().filter(|gate| !problem.is_stepwise(gate)).collect();
        let units = self.units_remedy();
        // A constant, as in `where = 0`, turns a region on or off on purpose.
        let is_switch = place.as_constant().is_some();
        require(is_switch || covered.contains(&1.0), key, format!("holds nowhere in the domain. {units}"))?;
        let is_everywhere = !gates.is_empty() && gates.iter().all(is_far);
        require(!is_everywhere, key, format!("holds everywhere, with its edge far outside the domain. {units}"))
    }

    /// One property in SI, checked wherever `place` is positive.
    fn property(
        &self,
        problem: &mut Problem,
        key: &str,
        value: &Value,
        dimension: Dimension,
        place: &Formula,
    ) -> Result<Formula> {
        let formula = if value.is_table() {
            self.map(key, value, dimension, &mut problem.medium)?
        } else {
            let typed = self.scope.formula(key, value, Some(dimension))?;
            if dimension == Dimension::DENSITY && typed.has_floor() {
                let remedy =
                    "the network cannot see where `floor` jumps; write each jump as a comparison, such as `(x > 0.5)`";
                problem.medium.hidden_jumps = Some(["medium.density", remedy]);
            }
            self.frame.nudged(typed, &SPACE)
        };
        require(!formula.depends_on(TIME), key, "the medium cannot change with time; remove `t`")?;
        let (least, remedy) = if [Dimension::SPEED, Dimension::DENSITY].contains(&dimension) {
            (1e-100, "keep it above 0")
        } else {
            (0.0, "keep it at 0 or above")
        };
        let is_valid = |value: f64| (least..1e100).contains(&value);
        if self.checks_medium() {
            problem.require_everywhere(Place::Start, key, &place.select(&formula, 1.0), is_valid, remedy)?;
        }
        Ok(formula)
    }
}

/// The formula that is positive where the map of `labels` has the region's `label`, or one of a list.
fn tissue(key: &str, region: &Region, label: &Value, labels: Option<&Formula>) -> Result<Formula> {
    require(region.r#where.is_none(), key, "give either `where` or `label`")?;
    let key = format!("{key}.label");
    let labels =
        labels.ok_or_else(|| Error::setting(&key, "add `labels = { file = \"head.nii.gz\" }` under [medium]"))?;
    let listed = label.as_array().map_or(std::slice::from_ref(label), Vec::as_slice);
    let has = |label: &Value| {
        let number =
            label.as_integer().ok_or_else(|| Error::setting(&key, "give a whole number, or a list of them"))?;
        Ok((0.25 - (labels - number as f64).pow(2.0)).select(1.0, 0.0))
    };
    Ok(listed.iter().map(has).sum::<Result<Formula>>()?.as_map(0.0))
}

impl Problem {
    /// The speed all over the domain, in its smallest regions too.
    pub(super) fn speeds(&self) -> Vec<f64> {
        self.medium
            .speed
            .values(&[self.survey(Place::Start, SURVEY), self.landmarks(&self.medium.speed, Place::Start)].concat())
    }
}
