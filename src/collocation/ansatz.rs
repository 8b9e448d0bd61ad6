//! The field in terms of the network N:  u = lift + Σ factor · N(inputs).

use std::f64::consts::TAU;

use crate::formula::{Formula, Function, Point, Program, TIME};
use crate::network::{Rows, Shape};
use crate::problem::{Condition, Operator};

#[derive(Clone)]
pub struct Ansatz {
    pub lift: Formula,
    pub parts: Vec<Part>,
}

#[derive(Clone)]
pub struct Part {
    pub factor: Formula,
    pub inputs: Vec<Formula>,
}

impl Part {
    pub fn substitute(&self, axis: usize, replacement: &Formula) -> Self {
        let moved = |formula: &Formula| formula.substitute(axis, replacement);
        Self { factor: moved(&self.factor), inputs: self.inputs.iter().map(moved).collect() }
    }
}

/// One input of the network.
pub struct Input {
    pub formula: Formula,
    pub axis: usize,
    /// The distance along the axis over which the input changes by 1.
    pub reach: f64,
}

impl Input {
    /// The interval mapped to [−1, 1].
    pub fn centred(axis: usize, [low, high]: [f64; 2]) -> Self {
        let reach = 0.5 * (high - low);
        Self { formula: (Formula::variable(axis) - low) / reach - 1.0, axis, reach }
    }

    pub fn raw(axis: usize, low: f64) -> Self {
        Self { formula: Formula::variable(axis) - low, axis, reach: 1.0 }
    }

    /// The axis wound round a circle, which makes any function of the inputs periodic.
    pub fn wound(axis: usize, period: f64) -> [Self; 2] {
        let reach = period / TAU;
        [Function::Cos, Function::Sin].map(|function| Self {
            formula: (Formula::variable(axis) / reach).call(function),
            axis,
            reach,
        })
    }
}

/// Makes the rows of one condition at any points.
pub struct RowMaker {
    shape: Shape,
    program: Program,
}

impl RowMaker {
    pub fn rows(&self, points: &[Point]) -> Rows {
        Rows { shape: self.shape, data: self.program.run(points) }
    }
}

impl Ansatz {
    /// The field that a network given as a formula would make.
    pub fn field(&self, network: impl Fn(&[Formula]) -> Formula) -> Formula {
        &self.lift + self.parts.iter().map(|part| &part.factor * network(&part.inputs)).sum::<Formula>()
    }

    pub fn row_maker(&self, condition: &Condition) -> RowMaker {
        let (operator, wave) = (&condition.operator, condition.operator.speed.is_some());
        // The wave channel counts its first direction as time.
        let varies = |axis: usize| self.parts[0].inputs.iter().any(|input| input.depends_on(axis));
        let directions: Vec<usize> = [TIME, 0, 1, 2]
            .into_iter()
            .filter(|&axis| if wave { varies(axis) } else { !operator.first[axis].is_zero() })
            .collect();
        let mut formulas: Vec<Formula> = self.parts.iter().flat_map(|part| site(operator, part, &directions)).collect();
        if let Some((operator, axis, position)) = &condition.partner {
            let sites = self.parts.iter().flat_map(|part| site(operator, part, &directions));
            formulas.extend(sites.map(|formula| formula.substitute(*axis, *position)));
        }
        formulas.push(-condition.residual(&self.lift));
        let span = self.parts.len() * (1 + usize::from(condition.partner.is_some()));
        RowMaker {
            shape: Shape { span, inputs: self.parts[0].inputs.len(), directions: directions.len(), wave },
            program: Program::new(&formulas),
        }
    }
}

/// For each channel, the jet of the inputs and then the coefficient of the network's jet in L(m·N):
///
/// ```text
/// L(m N) = L(m) N + Σ_d (first_d m ± 2 ∂̂_d m) ∂̂_d N + m □N,     ∂̂_t = ∂_t,  ∂̂_x = c ∂_x
/// ```
///
/// Scaling the directions by c lets the network use one wave operator □ at every point.
fn site(operator: &Operator, part: &Part, directions: &[usize]) -> Vec<Formula> {
    let m = &part.factor;
    let mut formulas = [&part.inputs[..], &[operator.apply(m)]].concat();
    for &axis in directions {
        let (scale, sign) = match &operator.speed {
            None => (1.0.into(), 0.0),
            Some(_) if axis == TIME => (1.0.into(), 1.0),
            Some(speed) => (speed.clone(), -1.0),
        };
        formulas.extend(part.inputs.iter().map(|input| &scale * input.derivative(axis)));
        formulas.push(&operator.first[axis] * m / &scale + 2.0 * sign * &scale * m.derivative(axis));
    }
    if let Some(speed) = &operator.speed {
        formulas.extend(part.inputs.iter().map(|input| Operator::wave(speed, input)));
        formulas.push(m.clone());
    }
    formulas
}
