//! Formulas of x, y, z and t: parsed, combined, differentiated and evaluated over many points.

mod calculus;
mod details;
mod edges;
mod function;
mod interval;
mod operators;
mod parse;
mod points;
mod program;
mod ramps;
mod relief;
mod roughness;
#[cfg(test)]
mod tests;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use rustc_hash::FxHashSet;

pub use details::Detail;
pub use edges::Scan;
pub use function::Function;
pub use interval::{Interval, Sides};
pub use parse::{Names, is_pi, leading_number, parse};
pub use points::{lattice, spread};
pub use program::Program;
pub use relief::{Relief, point_at};
pub use roughness::{Enclosure, Tile};

/// x, y, z and t. Axes that a problem lacks stay 0.
pub type Point = [f64; 4];
/// The indices of the space axes in a `Point`.
pub const SPACE: [usize; 3] = [0, 1, 2];
/// The index of time in a `Point`.
pub const TIME: usize = 3;
/// The variable that stands for the network's output in a user's transform.
pub const OUTPUT: usize = 4;
/// The variable that switches between a map and its typical value; see `Formula::as_map`.
const MAP: usize = 5;

/// How far to the side of a kink its branch is chosen; see `Formula::one_sided`.
pub const LEAN: f64 = 1e-11;
/// A move that takes a point off any edge at round numbers, diagonals included. It is far above rounding and below `LEAN`.
pub const NUDGE: Point = [1e-13, 0.73e-13, 0.41e-13, 0.57e-13];

/// An immutable expression graph. Equal subexpressions have equal ids, and are worked on once.
#[derive(Clone)]
pub struct Formula(Arc<Node>);

struct Node {
    op: Op,
    arguments: Vec<Formula>,
    id: u64,
    /// One bit for each variable that occurs.
    variables: u8,
    entries: Option<Arc<[f64]>>,
}

#[derive(Clone, Copy, PartialEq, Debug)]
enum Op {
    Constant(f64),
    Variable(usize),
    Add,
    Subtract,
    Multiply,
    Divide,
    Power,
    /// `[gate, a, b]`: a where gate > 0, else b. Every kink and jump is one of these.
    Select,
    Call(Function),
    /// `[table, index]`: the entry of a `Table` nearest to the index.
    Lookup,
    /// A leaf that holds the node's `entries`.
    Table,
}

const TABLE_CODE: u8 = 11;

fn entry(entries: Option<&[f64]>, index: f64) -> f64 {
    entries.and_then(|entries| entries.get((index + 0.5) as usize)).copied().unwrap_or(f64::NAN)
}

impl Op {
    /// The operation on numbers; unused arguments are ignored.
    #[inline(always)]
    fn apply(self, a: f64, b: f64, c: f64) -> f64 {
        match self {
            Op::Constant(value) => value,
            Op::Variable(_) | Op::Lookup | Op::Table => f64::NAN,
            Op::Add => a + b,
            Op::Subtract => a - b,
            Op::Multiply => a * b,
            Op::Divide => a / b,
            Op::Power => a.powf(b),
            Op::Select if a > 0.0 => b,
            Op::Select if a <= 0.0 => c,
            Op::Select => f64::NAN,
            Op::Call(function) => function.apply(a),
        }
    }

    /// The code and parameter under which run folders store the operation.
    fn encode(self) -> (u8, f64) {
        match self {
            Op::Constant(value) => (0, value),
            Op::Variable(index) => (1, index as f64),
            Op::Add => (2, 0.0),
            Op::Subtract => (3, 0.0),
            Op::Multiply => (4, 0.0),
            Op::Divide => (5, 0.0),
            Op::Power => (6, 0.0),
            Op::Select => (7, 0.0),
            Op::Lookup => (10, 0.0),
            Op::Table => (TABLE_CODE, 0.0),
            Op::Call(Function::Bessel(order)) => (8, order.into()),
            Op::Call(function) => (9, Function::ELEMENTARY.iter().take_while(|(_, f)| *f != function).count() as f64),
        }
    }

    /// The operation of a stored code, and how many arguments it takes.
    fn decode(code: u8, parameter: f64) -> Option<(Op, usize)> {
        Some(match code {
            0 => (Op::Constant(parameter), 0),
            1 if parameter as usize <= TIME => (Op::Variable(parameter as usize), 0),
            2..=6 => ([Op::Add, Op::Subtract, Op::Multiply, Op::Divide, Op::Power][usize::from(code) - 2], 2),
            7 => (Op::Select, 3),
            8 => (Op::Call(Function::Bessel(parameter as u8)), 1),
            9 => (Op::Call(Function::ELEMENTARY.get(parameter as usize)?.1), 1),
            10 => (Op::Lookup, 2),
            _ => return None,
        })
    }
}

impl PartialEq for Formula {
    fn eq(&self, other: &Self) -> bool {
        self.0.id == other.0.id
    }
}

impl Eq for Formula {}

impl Hash for Formula {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.0.id.hash(hasher);
    }
}

impl Formula {
    pub fn constant(value: f64) -> Self {
        Self::node(Op::Constant(value), Vec::new())
    }

    pub fn variable(index: usize) -> Self {
        Self::node(Op::Variable(index), Vec::new())
    }

    /// Numbers to `lookup` in.
    pub fn table(entries: Vec<f64>) -> Self {
        let mut hasher = DefaultHasher::new();
        bytemuck::cast_slice::<f64, u8>(&entries).hash(&mut hasher);
        Self(Arc::new(Node {
            op: Op::Table,
            arguments: Vec::new(),
            id: hasher.finish(),
            variables: 0,
            entries: Some(entries.into()),
        }))
    }

    pub fn lookup(&self, index: Formula) -> Self {
        Self::build(Op::Lookup, vec![self.clone(), index])
    }

    pub fn call(&self, function: Function) -> Self {
        Self::build(Op::Call(function), vec![self.clone()])
    }

    pub fn pow(&self, exponent: impl Into<Formula>) -> Self {
        Self::build(Op::Power, vec![self.clone(), exponent.into()])
    }

    /// `positive` where this formula is above zero, else `otherwise`.
    pub fn select(&self, positive: impl Into<Formula>, otherwise: impl Into<Formula>) -> Self {
        Self::build(Op::Select, vec![self.clone(), positive.into(), otherwise.into()])
    }

    pub fn min(&self, other: &Formula) -> Self {
        (self - other).select(other, self)
    }

    pub fn max(&self, other: &Formula) -> Self {
        (self - other).select(self, other)
    }

    pub fn as_constant(&self) -> Option<f64> {
        if let Op::Constant(value) = self.0.op { Some(value) } else { None }
    }

    pub fn is_zero(&self) -> bool {
        self.as_constant() == Some(0.0)
    }

    pub fn depends_on(&self, variable: usize) -> bool {
        self.0.variables & (1 << variable) != 0
    }

    pub fn depends_on_any(&self, variables: &[usize]) -> bool {
        variables.iter().any(|&variable| self.depends_on(variable))
    }

    /// To evaluate it many times.
    pub fn program(&self) -> Program {
        Program::new(std::slice::from_ref(self))
    }

    pub fn values(&self, points: &[Point]) -> Vec<f64> {
        self.program().run(points)
    }

    pub fn value(&self, point: Point) -> f64 {
        self.values(&[point])[0]
    }

    fn node(op: Op, arguments: Vec<Formula>) -> Self {
        let mut hasher = DefaultHasher::new();
        let (code, parameter) = op.encode();
        (code, parameter.to_bits()).hash(&mut hasher);
        arguments.iter().for_each(|argument| argument.0.id.hash(&mut hasher));
        let own = if let Op::Variable(index) = op { 1 << index } else { 0 };
        let variables = arguments.iter().fold(own, |bits, argument| bits | argument.0.variables);
        Self(Arc::new(Node { op, arguments, id: hasher.finish(), variables, entries: None }))
    }

    /// A node with constants folded and identities removed, which keeps derivatives small.
    fn build(op: Op, arguments: Vec<Formula>) -> Self {
        let known = |index: usize| arguments.get(index).map_or(Some(0.0), Formula::as_constant);
        let keep = |index: usize| arguments[index].clone();
        match (op, known(0), known(1), known(2)) {
            (Op::Constant(_) | Op::Variable(_), ..) => Self::node(op, arguments),
            (Op::Lookup, _, Some(index), _) => Self::constant(entry(arguments[0].0.entries.as_deref(), index)),
            (_, Some(a), Some(b), Some(c)) => Self::constant(op.apply(a, b, c)),
            (Op::Add, Some(0.0), ..) | (Op::Multiply, Some(1.0), ..) | (Op::Multiply, _, Some(0.0), _) => keep(1),
            (Op::Add | Op::Subtract, _, Some(0.0), _)
            | (Op::Multiply | Op::Divide, Some(0.0), ..)
            | (Op::Multiply | Op::Divide | Op::Power, _, Some(1.0), _) => keep(0),
            (Op::Power, _, Some(0.0), _) => Self::constant(1.0),
            (Op::Power, _, Some(n), _) if n.fract() == 0.0 && (2.0..=16.0).contains(&n) => {
                keep(0).pow((n / 2.0).floor()) * keep(0).pow((n / 2.0).ceil())
            }
            (Op::Select, Some(gate), ..) if !gate.is_nan() => keep(if gate > 0.0 { 1 } else { 2 }),
            (Op::Select, ..) if arguments[1] == arguments[2] => keep(1),
            // (t > 1)*sqrt(t - 1) is 0 before t = 1, not NaN.
            (Op::Multiply, ..) => (arguments[0].gating(&arguments[1]))
                .or_else(|| arguments[1].gating(&arguments[0]))
                .unwrap_or_else(|| Self::node(op, arguments)),
            _ => Self::node(op, arguments),
        }
    }

    /// `self * other` as a selection, if this formula is a comparison.
    fn gating(&self, other: &Formula) -> Option<Formula> {
        let (Op::Select, [gate, a, b]) = (self.0.op, &self.0.arguments[..]) else { return None };
        match (a.as_constant()?, b.as_constant()?) {
            (1.0, 0.0) => Some(gate.select(other, 0.0)),
            (0.0, 1.0) => Some(gate.select(0.0, other)),
            _ => None,
        }
    }

    /// The distinct nodes under `roots` for which `enter` holds, arguments first.
    fn walk(roots: &[Formula], enter: impl Fn(&Formula) -> bool) -> Vec<&Formula> {
        let (mut order, mut seen) = (Vec::new(), FxHashSet::default());
        let mut stack: Vec<_> = roots.iter().rev().map(|root| (root, false)).collect();
        while let Some((formula, arguments_done)) = stack.pop() {
            if arguments_done {
                order.push(formula);
            } else if enter(formula) && seen.insert(formula.0.id) {
                stack.push((formula, true));
                stack.extend(formula.0.arguments.iter().rev().map(|argument| (argument, false)));
            }
        }
        order
    }
}
