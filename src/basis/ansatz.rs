//! The field in terms of the network N:  u = lift + Σ factor · N(inputs).

use crate::formula::{Formula, Point, Program, TIME};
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

/// Makes the rows of one condition at any points.
pub struct RowMaker {
    shape: Shape,
    program: Program,
}

impl RowMaker {
    pub fn rows(&self, points: &[Point]) -> Rows {
        Rows { shape: self.shape, data: self.program.run(points), recurs: true }
    }

    /// Points whose rows take about 16 MB.
    pub fn batch(&self) -> usize {
        (1 << 21) / self.shape.stride() + 1
    }
}

impl Ansatz {
    pub(super) fn multiply_parts(&mut self, factor: &Formula) {
        self.parts.iter_mut().for_each(|part| part.factor = &part.factor * factor);
    }

    /// The field that a network given as a formula would make.
    pub fn field(&self, network: impl Fn(&[Formula]) -> Formula) -> Formula {
        &self.lift + self.parts.iter().map(|part| &part.factor * network(&part.inputs)).sum::<Formula>()
    }

    pub fn row_maker(&self, condition: &Condition) -> RowMaker {
        let (first, inputs) = (&condition.operators[0].0, &self.parts[0].inputs);
        let wave = first.speed.is_some();
        let varies = |axis: usize| inputs.iter().any(|input| input.depends_on(axis));
        // The wave channel counts its first direction as time, even where no input varies with that.
        let needed = |&axis: &usize| {
            if wave { axis == TIME || varies(axis) } else { varies(axis) && !first.first[axis].is_zero() }
        };
        let directions: Vec<usize> = [TIME, 0, 1, 2].into_iter().filter(needed).collect();
        let mut formulas = Vec::new();
        for (operator, side) in &condition.operators {
            formulas.extend(
                self.parts
                    .iter()
                    .flat_map(|part| jet_entries(operator, part, &directions))
                    .map(|formula| side.take(&formula)),
            );
        }
        formulas.push(-condition.residual(&self.lift));
        let shape = Shape {
            span: self.parts.len() * condition.operators.len(),
            inputs: inputs.len(),
            directions: directions.len(),
            wave,
        };
        RowMaker { shape, program: Program::new(&formulas) }
    }
}

/// For each channel, the jet of the inputs and then the coefficient of the network's jet in L(m·N):
///
/// ```text
/// L(m N) = L(m) N + Σ_d (first_d m ± 2 ∂̂_d m) ∂̂_d N + m □N,     ∂̂_t = ∂_t,  ∂̂_x = c ∂_x
/// ```
///
/// Scaling the directions by c lets the network use one wave operator □ at every point.
fn jet_entries(operator: &Operator, part: &Part, directions: &[usize]) -> Vec<Formula> {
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
