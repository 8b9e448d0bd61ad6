//! What the network sees of a point.

use std::f64::consts::{PI, TAU};

use super::Part;
use crate::formula::{Formula, Function, TIME};
use crate::plan::Method;
use crate::problem::Problem;

/// One input of the network that follows an axis.
pub struct Input {
    pub formula: Formula,
    pub axis: usize,
    /// The distance along the axis over which the input changes by 1.
    pub reach: f64,
}

impl Input {
    /// The interval mapped to [−1, 1].
    fn centred(axis: usize, [low, high]: [f64; 2]) -> Self {
        let reach = 0.5 * (high - low);
        Self { formula: (Formula::variable(axis) - low) / reach - 1.0, axis, reach }
    }

    fn raw(axis: usize, low: f64) -> Self {
        Self { formula: Formula::variable(axis) - low, axis, reach: 1.0 }
    }

    /// The axis wound round a circle, which makes any function of the inputs periodic.
    fn periodic_embedding(axis: usize, period: f64) -> [Self; 2] {
        let reach = period / TAU;
        [Function::Cos, Function::Sin].map(|function| Self {
            formula: (Formula::variable(axis) / reach).call(function),
            axis,
            reach,
        })
    }
}

/// The inputs for the space axes and then time. A marker for each interface follows them; see `parts`.
pub fn inputs(problem: &Problem, method: &Method, span: [f64; 2]) -> Vec<Input> {
    let of_axis = |axis: usize| {
        let length = problem.extent[axis];
        let interval =
            if axis == TIME { span } else { [if axis == 0 && problem.has_axis() { -length } else { 0.0 }, length] };
        if method.constraints.embeds(problem, axis) {
            Input::periodic_embedding(axis, length).into()
        } else if method.network.normalize {
            vec![Input::centred(axis, interval)]
        } else {
            vec![Input::raw(axis, interval[0].max(0.0))]
        }
    };
    problem.axes().into_iter().flat_map(of_axis).collect()
}

/// The network's share of the field, before any constraint.
pub(super) fn parts(problem: &Problem, method: &Method, span: [f64; 2]) -> Vec<Part> {
    // Where the speed is constant between interfaces, distances become travel times, so one frequency fits every region.
    let stretch = if problem.is_stepwise(&problem.medium.speed) {
        problem.medium.slowest_speed / &problem.medium.speed
    } else {
        1.0.into()
    };
    let stretched = |input: Input| if input.axis == TIME { input.formula } else { input.formula * &stretch };
    // ±1 on the two sides of an interface lets one network be a different smooth function on each.
    let markers = problem.interfaces.iter().map(|surface| surface.level.select(1.0, -1.0));
    let markers = markers.chain(method.constraints.traces_wall(problem).then(|| 1.0.into()));
    let of_axes = inputs(problem, method, span);
    let time_input = of_axes.len() - 1;
    let inputs: Vec<Formula> = of_axes.into_iter().map(stretched).chain(markers).collect();
    let cosines = azimuths(problem, method);
    let part = |cosine: &f64| Part {
        factor: (1.0 / cosines.len() as f64).into(),
        inputs: [&[*cosine * &inputs[0]], &inputs[1..]].concat(),
    };
    let parts = cosines.iter().map(part);
    match problem.frame.steady_frequency() {
        Some(omega) => parts.flat_map(|part| in_quadrature(&part, time_input, omega)).collect(),
        None => parts.collect(),
    }
}

/// u = N(x, −1)·cos ωt + N(x, +1)·sin ωt: the input for time becomes a marker that tells Re U from Im U.
fn in_quadrature(part: &Part, time_input: usize, omega: f64) -> [Part; 2] {
    [(-1.0, Function::Cos), (1.0, Function::Sin)].map(|(marker, function)| {
        let mut inputs = part.inputs.clone();
        inputs[time_input] = Formula::constant(marker);
        Part { factor: &part.factor * (omega * Formula::variable(TIME)).call(function), inputs }
    })
}

/// The cosines of the angles about the axis of symmetry over which the network is averaged.
///
/// Two make the field even in r. A plane wave averaged over all angles is J₀(kr) times a plane wave along the axis,
/// which solves the equation; the midpoint rule with n angles is off by J₂ₙ(kr).
fn azimuths(problem: &Problem, method: &Method) -> Vec<f64> {
    match method.azimuths(problem) {
        1 => vec![1.0],
        2 => vec![1.0, -1.0],
        count => (0..count).map(|index| (PI * (index as f64 + 0.5) / count as f64).cos()).collect(),
    }
}
