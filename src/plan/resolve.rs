//! Fills in whatever the file leaves out of the method, from the problem.

use std::collections::{BTreeMap, BTreeSet};
use std::f64::consts::TAU;

use super::growth::GROWTH;
use super::sizing::{Sizing, bandwidth};
use super::stage::positive;
use super::{Constraints, Features, Growth, Level, Method, NetworkPlan, Sampling, Stage, Weights};
use crate::config::Settings;
use crate::config::schema::{self, DecayKind, Enforcement, FeatureKind, Optimizer, Precision, Value};
use crate::error::{Error, Result, require, suggest};
use crate::formula::TIME;
use crate::problem::{Problem, Term};

/// The most points of one kind that a layered network gets unasked.
const MOST_POINTS: f64 = 20_000.0;

impl Method {
    /// `level` matters only if `growth` comes back set.
    pub(super) fn resolve(settings: &Settings, problem: &Problem, level: Level) -> Result<Self> {
        let typed = &settings.network;
        // Unless something asks for trained hidden layers, one fixed layer and a linear solve do best.
        let trained = settings.stage.iter().any(|stage| stage.optimizer != Optimizer::LeastSquares);
        let styled = typed.activation.is_some() || typed.adaptive_slope.is_some() || typed.first_layer.is_some();
        let hidden = typed.hidden.clone().unwrap_or_else(|| if styled || trained { vec![24; 3] } else { Vec::new() });
        let linear = hidden.is_empty();

        let mut constraints = constraints(&settings.constraints, problem)?;
        let sized = linear.then(|| sizing(settings, problem, &constraints, level));
        let windows = typed.windows.or(sized.as_ref().map(Sizing::windows)).unwrap_or(1);
        let duration = problem.extent[TIME] / windows as f64;
        if linear && settings.constraints.steepness.is_none() {
            // Sines fit a gentle distance function to rounding; a steep one has poles close to the domain.
            constraints.steepness = 0.5 / (problem.spectrum.main * duration.max(1.0));
        }
        let features = features(
            typed.features.as_ref(),
            problem,
            sized.as_ref().map(|sizing| (sizing, sizing.features(duration, &constraints))),
        )?;
        let network = NetworkPlan {
            hidden,
            activation: typed.activation.unwrap_or_default(),
            adaptive_slope: typed
                .adaptive_slope
                .filter(|_| !linear)
                .map(|factor| positive("network.adaptive_slope", factor))
                .transpose()?,
            first_layer: typed.first_layer.unwrap_or_default(),
            normalize: typed.normalize.unwrap_or(true),
            windows,
            features,
        };
        let sampling = sampling(&settings.sampling, problem, &network, sized.as_ref(), &constraints)?;
        let stages = stages(&settings.stage, &network, &sampling)?;
        let precision =
            if stages.iter().any(Stage::uses_device) { settings.precision.unwrap_or_default() } else { Precision::F64 };
        let size_is_free =
            typed.features.as_ref().is_none_or(|features| features.count.is_none() && features.scales.is_none());
        let growth = Growth::new(&settings.auto, problem, level)?;
        Ok(Self {
            seed: settings.seed.unwrap_or(super::DEFAULT_SEED),
            precision,
            constraints,
            network,
            sampling,
            loss: weights(&settings.loss, problem, linear)?,
            stages,
            growth: (linear && !trained && size_is_free).then_some(growth),
        })
    }
}

fn constraints(typed: &schema::Constraints, problem: &Problem) -> Result<Constraints> {
    let transform = typed.transform.as_deref().unwrap_or("auto").trim();
    let transform =
        ["auto", "polynomial"].into_iter().find(|name| name.eq_ignore_ascii_case(transform)).unwrap_or(transform);
    let available = transform == "auto" && problem.dimensions == 1 && !problem.frame.is_steady;
    let fronts = typed.fronts.unwrap_or(available);
    require(available || !fronts, "constraints.fronts", "needs one dimension and transform = \"auto\"; remove it")?;
    Ok(Constraints {
        initial: typed.initial,
        boundary: typed.boundary,
        transform: transform.to_owned(),
        initial_velocity: typed.initial_velocity.unwrap_or(true),
        fronts,
        steepness: positive("constraints.steepness", typed.steepness.unwrap_or(0.5))?,
    })
}

/// Whether u is the network's output plus a lift that vanishes or dies away, so that light-cone features solve the equation.
fn is_plain(constraints: &Constraints) -> bool {
    (constraints.initial, constraints.boundary) == (Enforcement::Soft, Enforcement::Soft)
        && constraints.formula().is_none()
}

fn sizing<'a>(settings: &Settings, problem: &'a Problem, constraints: &Constraints, level: Level) -> Sizing<'a> {
    let typed = settings.network.features.as_ref();
    let is_steady = problem.frame.is_steady;
    let has_light_cone = problem.has_plane_waves() && is_plain(constraints) && !is_steady;
    let best = if has_light_cone { FeatureKind::LightCone } else { FeatureKind::Band };
    let kind = typed.map_or(best, |features| features.kind);
    let typed_scale = typed.and_then(|features| features.scales.as_ref()?.iter().copied().reduce(f64::max));
    let axes = problem.dimensions + usize::from(kind != FeatureKind::LightCone && !is_steady);
    let richness = GROWTH.powf(level.richness / axes as f64);
    Sizing {
        problem,
        kind,
        richness,
        bandwidth: typed_scale.map_or(bandwidth(problem, level), |scale| scale * problem.spectrum.main),
    }
}

fn features(
    typed: Option<&schema::Features>,
    problem: &Problem,
    sized: Option<(&Sizing, usize)>,
) -> Result<Option<Features>> {
    let Some(kind) = typed.map(|features| features.kind).or(sized.map(|(sizing, _)| sizing.kind)) else {
        return Ok(None);
    };
    let top = sized.map_or(1.2 * problem.spectrum.top, |(sizing, _)| sizing.bandwidth) / problem.spectrum.main;
    // A normal distribution reaches about twice its deviation.
    let usual = match kind {
        FeatureKind::Band | FeatureKind::LightCone => vec![top],
        FeatureKind::Fourier => vec![top / 2.0],
        FeatureKind::Multiscale | FeatureKind::Spatiotemporal => vec![top / 6.0, top / 2.0],
    };
    let list = |name: &str, given: Option<&Vec<f64>>, most: usize| {
        let (key, scales) = (format!("network.features.{name}"), given.unwrap_or(&usual));
        require((1..=most).contains(&scales.len()), &key, format!("{kind} features take from 1 to {most} scales"))?;
        scales.iter().map(|scale| positive(&key, *scale)).collect::<Result<Vec<_>>>()
    };
    let time_scales = typed.and_then(|features| features.time_scales.as_ref());
    let separate = kind == FeatureKind::Spatiotemporal;
    require(
        separate || time_scales.is_none(),
        "network.features.time_scales",
        "applies to spatiotemporal features only; remove it",
    )?;
    Ok(Some(Features {
        kind,
        count: typed.and_then(|features| features.count).or(sized.map(|(_, count)| count)).unwrap_or(64),
        scales: list(
            "scales",
            typed.and_then(|features| features.scales.as_ref()),
            if usual.len() == 1 { 1 } else { 16 },
        )?,
        time_scales: separate.then(|| list("time_scales", time_scales, 16)).transpose()?,
    }))
}

fn sampling(
    typed: &schema::Sampling,
    problem: &Problem,
    network: &NetworkPlan,
    sized: Option<&Sizing>,
    constraints: &Constraints,
) -> Result<Sampling> {
    let duration = problem.extent[TIME] / network.windows as f64;
    let [interior, boundary, initial] = match (sized, &network.features) {
        (Some(sizing), Some(features)) => {
            // More features than the bandwidth needs still have to be pinned down.
            let surplus = (features.count as f64 / sizing.features(duration, constraints) as f64).max(1.0);
            let [boundary, initial] = sizing.edge_points(duration).map(|count| (count as f64 * surplus) as usize);
            let solves_equation =
                features.kind == FeatureKind::LightCone && problem.has_plane_waves() && is_plain(constraints);
            [
                if solves_equation {
                    64
                } else {
                    (features.count as f64 * if problem.dimensions == 1 { 2.0 } else { 1.5 }) as usize
                },
                boundary,
                initial,
            ]
        }
        _ if problem.frame.is_steady => steady_points(problem),
        _ => {
            // About 20 points a wavelength in 1D, and fewer in more dimensions, where they multiply.
            let density = [20.0, 8.0, 4.0][problem.dimensions - 1];
            let along = |axis: usize| {
                density * (problem.cycles(axis) / if axis == TIME { network.windows as f64 } else { 1.0 }).max(2.0)
            };
            let interior = problem.axes().into_iter().map(along).product::<f64>();
            let edge = |axis: usize| 2.0 * interior / along(axis);
            [interior, 2.0 * (0..problem.dimensions).map(edge).sum::<f64>(), edge(TIME)]
                .map(|count| count.min(MOST_POINTS).round() as usize)
        }
    };
    let crowding = typed.crowding.unwrap_or(sized.map_or(0.0, |_| if problem.dimensions == 1 { 0.7 } else { 0.3 }));
    require((0.0..=1.0).contains(&crowding), "sampling.crowding", "give a number from 0 to 1")?;
    let adaptive = typed.adaptive.unwrap_or(false);
    Ok(Sampling {
        method: typed.method.unwrap_or_default(),
        interior: typed.interior.unwrap_or(interior),
        boundary: typed.boundary.unwrap_or(boundary),
        initial: if problem.frame.is_steady { 0 } else { typed.initial.unwrap_or(initial) },
        data: typed.data.unwrap_or(if sized.is_some() { 2000 } else { 20_000 }),
        crowding,
        redraw: typed.redraw.unwrap_or(if !adaptive {
            0
        } else if sized.is_some() {
            1
        } else {
            500
        }),
        adaptive,
    })
}

/// Interior, boundary and initial points for a layered network and a steady field, whose padding counts too.
fn steady_points(problem: &Problem) -> [usize; 3] {
    // To a wavelength. With no axis of time to fill, they are dense enough that a network cannot slip between them.
    let density = [50.0, 10.0, 5.0][problem.dimensions - 1];
    let cycles = |axis: usize| problem.spectrum.main * problem.slowness(axis) * problem.extent[axis] / TAU;
    let sides: Vec<f64> = (0..problem.dimensions).map(|axis| density * cycles(axis).max(2.0)).collect();
    let interior: f64 = sides.iter().product();
    let boundary: f64 = sides.iter().map(|side| 2.0 * interior / side).sum();
    [interior, 2.0 * boundary, 0.0].map(|count| count.min(MOST_POINTS).round() as usize)
}

fn stages(typed: &[schema::Stage], network: &NetworkPlan, sampling: &Sampling) -> Result<Vec<Stage>> {
    let plain = schema::Stage::plain;
    let usual = match network.hidden[..] {
        // Adaptive points need a first solution to adapt to.
        [] => vec![schema::Stage { steps: sampling.adaptive.then_some(2), ..plain(Optimizer::LeastSquares) }],
        [width] if width >= 200 => vec![plain(Optimizer::LeastSquares)],
        _ => {
            let decay = Some(schema::Decay { kind: DecayKind::Cosine, steps: None, rate: None });
            let adam = schema::Stage { learning_rate: Some(3e-3), decay, ..plain(Optimizer::Adam) };
            vec![adam, plain(Optimizer::Lbfgs), plain(Optimizer::GaussNewton)]
        }
    };
    let stages = if typed.is_empty() { &usual } else { typed };
    stages.iter().enumerate().map(|(index, stage)| Stage::resolve(index, stage, index + 1 == stages.len())).collect()
}

fn weights(typed: &BTreeMap<String, Value>, problem: &Problem, linear: bool) -> Result<Weights> {
    let mut terms =
        if problem.frame.is_steady { vec![Term::Pde] } else { vec![Term::Pde, Term::Initial, Term::InitialVelocity] };
    terms.extend(
        problem
            .boundaries()
            .map(|(place, _)| Term::Boundary(place))
            .chain(problem.interfaces.first().map(|_| Term::Interface))
            .chain(problem.measurements.points.first().map(|_| Term::Data)),
    );
    let others = ["boundary", "interface", "data", "scaled", "balance"];
    let names: BTreeSet<&str> = terms.iter().map(|term| problem.term_name(*term)).chain(others).collect();
    if let Some(unknown) = typed.keys().find(|name| !names.contains(name.as_str())) {
        return Err(Error::setting(format!("loss.{unknown}"), format!("unknown key; {}", suggest(unknown, &names))));
    }
    let scaled = typed
        .get("scaled")
        .map_or(Some(true), Value::as_bool)
        .ok_or_else(|| Error::setting("loss.scaled", "write true or false"))?;
    let balance = match typed.get("balance") {
        None | Some(Value::Boolean(false)) => Some(0),
        Some(Value::Boolean(true)) => Some(500),
        Some(steps) => steps.as_integer().and_then(|steps| usize::try_from(steps).ok()),
    };
    let weight = |term: Term| {
        let name = problem.term_name(term).to_owned();
        let given = typed
            .get_key_value(&name)
            .or(typed.get_key_value("boundary").filter(|_| matches!(term, Term::Boundary(_))));
        let Some((key, value)) = given else {
            let usual = match term {
                _ if !scaled || !linear => 1.0,
                // An error in the equation adds up over every period that follows.
                Term::Pde => 10.0,
                // The misfit beside a jump stays on the face, and must not be traded for misfit that travels.
                Term::Boundary(place) if problem.rims.contains(&place) => 0.03,
                // These features meet the equation far better than any measurement is known.
                Term::Data => 1e-4,
                _ => 1.0,
            };
            return Ok((name, usual));
        };
        let key = format!("loss.{key}");
        let weight = problem.scope.number(&key, value, None)?;
        require(weight >= 0.0, key, "give a weight of 0 or more").map(|()| (name, weight))
    };
    Ok(Weights {
        weights: terms.into_iter().map(weight).collect::<Result<_>>()?,
        scaled,
        balance: balance
            .ok_or_else(|| Error::setting("loss.balance", "write true, false or the steps between rebalancings"))?,
    })
}
