//! Formulas as a list of instructions, to evaluate them together over many points or to store them.

use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::{Enclosure, Formula, Interval, Op, Point, Sides, TABLE_CODE, entry};

/// Points that go through one instruction at a time.
const LANES: usize = 128;

pub struct Program {
    instructions: Vec<Instruction>,
    /// The register of each formula.
    results: Vec<usize>,
    registers: usize,
}

struct Instruction {
    op: Op,
    arguments: [usize; 3],
    result: usize,
    /// What a lookup reads.
    entries: Option<Arc<[f64]>>,
}

impl Program {
    pub fn new(formulas: &[Formula]) -> Self {
        let formulas = &formulas.iter().map(Formula::in_full).collect::<Vec<_>>();
        let nodes = Formula::walk(formulas, |_| true);
        let mut uses: FxHashMap<u64, usize> = FxHashMap::default();
        for used in nodes.iter().flat_map(|node| &node.0.arguments).chain(formulas) {
            *uses.entry(used.0.id).or_default() += 1;
        }
        let (mut register_of, mut free, mut registers) = (FxHashMap::default(), Vec::new(), 0);
        let mut instructions = Vec::with_capacity(nodes.len());
        for node in nodes {
            let result = free.pop().unwrap_or(registers);
            registers = registers.max(result + 1);
            let mut arguments = [result; 3];
            for (slot, argument) in arguments.iter_mut().zip(&node.0.arguments) {
                *slot = register_of[&argument.0.id];
                let remaining = uses.entry(argument.0.id).and_modify(|count| *count -= 1).or_default();
                if *remaining == 0 {
                    free.push(*slot);
                }
            }
            register_of.insert(node.0.id, result);
            let entries = node.0.arguments.first().and_then(|table| table.0.entries.clone());
            instructions.push(Instruction { op: node.0.op, arguments, result, entries });
        }
        Self { instructions, results: formulas.iter().map(|formula| register_of[&formula.0.id]).collect(), registers }
    }

    /// Rough arithmetic operations for one point.
    pub fn cost(&self) -> f64 {
        self.instructions.iter().map(|step| if matches!(step.op, Op::Call(_) | Op::Power) { 30.0 } else { 1.0 }).sum()
    }

    /// Every formula at the first point, then at the second, and so on.
    pub fn run(&self, points: &[Point]) -> Vec<f64> {
        let mut values = vec![0.0; points.len() * self.results.len()];
        let lanes = points.len().clamp(1, LANES);
        let scratch = || vec![0.0; (self.registers + 1) * lanes];
        if points.len() <= LANES {
            self.run_lanes(points, &mut scratch(), &mut values);
        } else {
            let chunks = points.par_chunks(LANES).zip(values.par_chunks_mut(LANES * self.results.len().max(1)));
            chunks.for_each_init(scratch, |scratch, (points, values)| self.run_lanes(points, scratch, values));
        }
        values
    }

    /// Bounds on the first formula over the box with these sides.
    pub fn bounds(&self, sides: Sides) -> Interval {
        self.interpret(|axis| sides[axis], Op::bounds)
    }

    /// Likewise, with how much of it is not smooth there.
    pub fn enclose(&self, sides: Sides) -> Enclosure {
        self.interpret(|axis| Enclosure::variable(axis, sides[axis]), Op::enclose)
    }

    /// The first formula in another arithmetic. `apply` is also told whether its first two arguments are one value.
    fn interpret<T: Copy>(&self, variable: impl Fn(usize) -> T, apply: impl Fn(Op, [T; 3], bool) -> T) -> T {
        let mut registers = vec![variable(0); self.registers];
        for &Instruction { op, arguments, result, .. } in &self.instructions {
            registers[result] = match op {
                Op::Variable(axis) => variable(axis),
                _ => apply(op, arguments.map(|register| registers[register]), arguments[0] == arguments[1]),
            };
        }
        registers[self.results[0]]
    }

    fn run_lanes(&self, points: &[Point], scratch: &mut [f64], values: &mut [f64]) {
        let lanes = points.len();
        let (out, registers) = scratch.split_at_mut(lanes);
        for step in &self.instructions {
            let [a, b, c] = step.arguments.map(|register| &registers[register * lanes..][..lanes]);
            // Naming the cheap operations gives each its own vectorised loop.
            macro_rules! each {
                ($op:expr) => {
                    (0..lanes).for_each(|i| out[i] = $op.apply(a[i], b[i], c[i]))
                };
            }
            match step.op {
                Op::Variable(axis) => out.iter_mut().zip(points).for_each(|(out, point)| *out = point[axis]),
                Op::Constant(value) => out.fill(value),
                Op::Lookup => (0..lanes).for_each(|i| out[i] = entry(step.entries.as_deref(), b[i])),
                Op::Add => each!(Op::Add),
                Op::Subtract => each!(Op::Subtract),
                Op::Multiply => each!(Op::Multiply),
                Op::Divide => each!(Op::Divide),
                Op::Select => each!(Op::Select),
                op => each!(op),
            }
            registers[step.result * lanes..][..lanes].copy_from_slice(out);
        }
        for (column, register) in self.results.iter().enumerate() {
            (0..lanes).for_each(|i| values[i * self.results.len() + column] = registers[register * lanes + i]);
        }
    }
}

impl Formula {
    /// One row `[code, parameter, a, b, c]` for each node, where a, b and c number earlier nodes; the last is the formula.
    /// A table's parameter is its length, and its entries fill the rows that follow it.
    pub fn to_rows(&self) -> Vec<[f64; 5]> {
        let roots = [self.in_full()];
        let nodes = Self::walk(&roots, |_| true);
        let number_of: FxHashMap<u64, usize> =
            nodes.iter().enumerate().map(|(number, node)| (node.0.id, number)).collect();
        let mut rows = Vec::new();
        for node in nodes {
            let ((code, parameter), entries) = (node.0.op.encode(), node.0.entries.as_deref().unwrap_or_default());
            let argument = |i: usize| node.0.arguments.get(i).map_or(0.0, |argument| number_of[&argument.0.id] as f64);
            rows.push([
                code.into(),
                if code == TABLE_CODE { entries.len() as f64 } else { parameter },
                argument(0),
                argument(1),
                argument(2),
            ]);
            rows.extend(entries.chunks(5).map(|chunk| std::array::from_fn(|i| chunk.get(i).copied().unwrap_or(0.0))));
        }
        rows
    }

    pub fn from_rows(mut rows: &[[f64; 5]]) -> Option<Formula> {
        let mut nodes: Vec<Formula> = Vec::new();
        while let Some(&[code, parameter, ref arguments @ ..]) = rows.split_off_first() {
            nodes.push(if code as u8 == TABLE_CODE {
                let length = parameter as usize;
                Formula::table(rows.split_off(..length.div_ceil(5))?.as_flattened()[..length].to_vec())
            } else {
                let (op, arity) = Op::decode(code as u8, parameter)?;
                Formula::node(
                    op,
                    arguments[..arity]
                        .iter()
                        .map(|&number| nodes.get(number as usize).cloned())
                        .collect::<Option<_>>()?,
                )
            });
        }
        nodes.pop()
    }
}

impl Serialize for Formula {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.to_rows().serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Formula {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::from_rows(&Vec::deserialize(deserializer)?).ok_or_else(|| de::Error::custom("not a formula"))
    }
}
