//! The problem as understood, in the user's terms, for `pinnwave check`.

use std::f64::consts::{LOG10_E, TAU};

use faer::c64;

use crate::config::points::Axis;
use crate::formula::{Formula, Point, TIME};
use crate::problem::{Boundary, Bowl, Narrow, Place, PlaneWave, PointSource, PowerLaw, Problem, Term, short};

/// The most sources of one kind, and the most narrow parts, that get a line each.
const LISTED: usize = 5;
/// Points at which the range of a formula is taken, besides its landmarks.
const SURVEY: usize = 4096;
/// Decibels per centimetre in one neper per metre.
const DB_PER_CM: f64 = 20.0 * LOG10_E / 100.0;

pub fn describe_problem(problem: &Problem) -> Vec<String> {
    let frame = &problem.frame;
    let mut lines = vec![describe_domain(problem), describe_medium(problem)];
    lines.extend(problem.medium.power_law.iter().map(|law| describe_power_law(problem, law)));
    lines.extend(describe_conditions(problem));
    let middles = problem.interfaces.iter().map(|surface| &surface.points[surface.points.len() / 2]);
    lines.extend(middles.map(|middle| format!("an interface through {}", frame.describe(middle))));

    let point = |point: &PointSource| format!("a point source at {}", position(problem, &point.position));
    lines.extend(listed(&problem.sources.points, "point sources", point));
    lines.extend(listed(&problem.sources.waves, "plane waves", |wave| describe_wave(problem, wave)));
    lines.extend(listed(&problem.sources.bowls, "bowls", |bowl| describe_bowl(problem, bowl)));

    let mut alone: Vec<&Narrow> = problem.narrows.iter().filter(|narrow| narrow.detail.is_isolated).collect();
    alone.sort_by(|a, b| a.detail.width().total_cmp(&b.detail.width()));
    lines.extend(alone.iter().take(LISTED).map(|narrow| problem.describe_narrow(narrow)));
    lines
}

fn describe_domain(problem: &Problem) -> String {
    let describe = |Axis { index, name, low, high }: &Axis| {
        if *index == TIME && problem.frame.is_steady {
            format!("a steady wave at {} Hz", short(high.recip()))
        } else {
            format!("{name} from {} to {}", short(*low), short(*high))
        }
    };
    problem.frame.axes.iter().map(describe).collect::<Vec<_>>().join(", ")
}

fn describe_medium(problem: &Problem) -> String {
    let Problem { frame, medium, .. } = problem;
    let range = |formula: &Formula, unit: f64| range(problem, formula, Place::Start, unit);
    let density = range(&medium.density, 1.0);
    let Some(omega) = frame.steady_frequency().filter(|_| !medium.damping.is_zero()) else {
        let speed = range(&medium.speed, frame.length / frame.duration);
        return format!("speed {speed}, density {density}, damping {}", range(&medium.damping, frame.duration.recip()));
    };
    let [wavenumber, loss] = medium.wavenumber(omega);
    let speed = range(&(omega / wavenumber), frame.length / frame.duration);
    format!("phase speed {speed}, density {density}, {}", describe_loss(problem, &loss))
}

fn describe_loss(problem: &Problem, loss: &Formula) -> String {
    let losses = loss.values(&survey(problem, loss, Place::Start));
    let in_unit = |unit: f64| span(losses.iter().map(|loss| unit / problem.frame.length * loss));
    let [nepers, decibels] = [1.0, DB_PER_CM].map(in_unit);
    format!("loss {nepers} Np/m ({decibels} dB/cm)")
}

fn describe_power_law(problem: &Problem, law: &PowerLaw) -> String {
    let mut points = survey(problem, &law.loss, Place::Start);
    let mut losses = law.loss.values(&points).into_iter();
    points.retain(|_| losses.next().is_some_and(|loss| loss > 0.0));
    let frequency = span((&law.frequency / (TAU * problem.frame.duration)).values(&points));
    let power = span(law.power.values(&points));
    format!("{} at {frequency} Hz, which goes as the frequency to the power {power}", describe_loss(problem, &law.loss))
}

/// The initial state and the source, then each boundary.
fn describe_conditions(problem: &Problem) -> Vec<String> {
    let conditions = problem.conditions();
    let target = |term: Term| {
        let condition = conditions.iter().find(|condition| condition.term == term);
        condition.map_or(String::new(), |found| describe_drive(problem, &found.target, found.place, found.unit))
    };
    let mut lines = Vec::new();
    if !problem.frame.is_steady {
        let [value, velocity, source] = [Term::Initial, Term::InitialVelocity, Term::Pde].map(target);
        lines.push(format!("initial u {value}, initial u_t {velocity}, source {source}"));
    } else if !problem.sources.volume.is_zero() {
        lines.push(format!("source = {}", target(Term::Pde)));
    }
    for (place, boundary) in problem.boundaries() {
        let term = Term::Boundary(place);
        let condition = match (boundary.robin(), boundary) {
            (Some((_, 0.0, _)), _) => format!("u = {}", target(term)),
            (Some((0.0, ..)), _) => format!("du/dn = {}", target(term)),
            (Some((a, ..)), _) => format!("{} u + du/dn = {}", short(a / problem.frame.length), target(term)),
            (_, Boundary::Absorbing) => "absorbing".into(),
            _ => "periodic".into(),
        };
        lines.push(format!("{}: {condition}", problem.term_name(term)));
    }
    lines
}

/// The range of its values; or, if it is steady, that of its amplitude and of its phase.
fn describe_drive(problem: &Problem, drive: &Formula, place: Place, unit: f64) -> String {
    if !problem.frame.is_steady || drive.is_zero() {
        return range(problem, drive, place, unit);
    }
    let [real, imaginary] = [0.0, 0.25].map(|share| drive.substitute(TIME, share * problem.extent[TIME]));
    let points = survey(problem, &real, place);
    let parts = real.values(&points).into_iter().zip(imaginary.values(&points));
    let phasors: Vec<c64> = parts.map(|(real, imaginary)| unit * c64::new(real, imaginary)).collect();
    // To a microradian, so that rounding does not turn 0 into 1e-16, nor π into −π.
    let phase = |phasor: &c64| (1e6 * (phasor * c64::cis(-1e-9)).arg()).round() / 1e6;
    let phases = span(phasors.iter().filter(|phasor| phasor.norm() > 0.0).map(phase));
    format!("amplitude {}, phase {phases}", span(phasors.iter().map(|phasor| phasor.norm())))
}

fn describe_wave(problem: &Problem, wave: &PlaneWave) -> String {
    let direction: Vec<String> = wave.direction[..problem.dimensions].iter().copied().map(short).collect();
    let frame = &problem.frame;
    // A steady wave has its phase at the origin of the user's coordinates.
    let at_origin = |field: Formula, axis: usize| field.substitute(axis, -frame.origin[axis] / frame.length);
    let signal =
        if frame.is_steady { (0..problem.dimensions).fold(wave.field(), at_origin) } else { wave.signal.clone() };
    format!("a plane wave along [{}]: {}", direction.join(", "), describe_signal(problem, &signal))
}

fn describe_bowl(problem: &Problem, bowl: &Bowl) -> String {
    let [x, y, z] = bowl.focus();
    let radius = bowl.radius * problem.frame.length;
    format!(
        "a bowl {} across, with its apex at {} and its focus at {}: {}",
        short(2.0 * radius * bowl.half_angle.sin()),
        position(problem, &bowl.apex),
        position(problem, &[x, y, z, 0.0]),
        describe_signal(problem, &bowl.signal)
    )
}

fn describe_signal(problem: &Problem, signal: &Formula) -> String {
    let drive = describe_drive(problem, signal, Place::Interior, problem.frame.amplitude);
    if problem.frame.is_steady { drive } else { format!("signal {drive}") }
}

/// A line for each of the first few sources, and one for the rest.
fn listed<T>(sources: &[T], plural: &str, describe: impl Fn(&T) -> String) -> Vec<String> {
    let rest = (sources.len() > LISTED).then(|| format!("and {} more {plural}", sources.len() - LISTED));
    sources.iter().take(LISTED).map(describe).chain(rest).collect()
}

fn position(problem: &Problem, point: &Point) -> String {
    problem.frame.describe_along(point, 0..problem.dimensions)
}

fn survey(problem: &Problem, formula: &Formula, place: Place) -> Vec<Point> {
    [problem.survey(place, SURVEY), problem.landmarks(formula, place)].concat()
}

fn range(problem: &Problem, formula: &Formula, place: Place, unit: f64) -> String {
    span(formula.values(&survey(problem, formula, place)).into_iter().map(|value| unit * value))
}

/// As `1 to 2`, or as `1` if that is all.
fn span(values: impl IntoIterator<Item = f64>) -> String {
    let values: Vec<f64> = values.into_iter().collect();
    let [low, high] = [f64::min, f64::max].map(|pick| short(values.iter().copied().reduce(pick).unwrap_or(0.0)));
    if low == high { low } else { format!("{low} to {high}") }
}
