//! The formulas of `jet.rs` as WGSL. They run on a kind of number that writes down each operation.

use std::cell::RefCell;
use std::ops::{Add, Mul, Neg, Sub};

use crate::network::jet;
use crate::simd::Float;

/// Each function takes quads, and returns an array of quads.
pub fn formulas() -> String {
    [
        function("tanh_derivatives", |[t]| <[_; 4]>::from(jet::tanh_derivatives(t)).into()),
        function("sine_derivatives", |[sin, cos]| <[_; 4]>::from(jet::sine_derivatives(sin, cos)).into()),
        function("sigmoid_derivatives", |[t]| <[_; 4]>::from(jet::sigmoid_derivatives(t)).into()),
        function("swish_derivatives", |[z, t]| <[_; 4]>::from(jet::swish_derivatives(z, t)).into()),
        function("wave_channel", |[a, b, c, d]| vec![jet::wave_channel(a, b, c, d)]),
        function("direction_gradient", |[a, b, c, d, e]| vec![jet::direction_gradient(a, b, c, d, e)]),
        function("adam_moments", |[a, b, c]| <[_; 2]>::from(jet::adam_moments(a, b, c)).into()),
    ]
    .concat()
}

fn function<const N: usize>(name: &str, formula: impl Fn([Symbol; N]) -> Vec<Symbol>) -> String {
    // An argument takes a number, but needs no statement.
    let statements = RefCell::new(vec![String::new(); N]);
    let arguments = std::array::from_fn(|number| Symbol { statements: &statements, number });
    let results: Vec<String> = formula(arguments).iter().map(Symbol::to_string).collect();
    let arguments = arguments.map(|argument| format!("{argument}: vec4f")).join(", ");
    let body = statements.borrow().concat();
    format!(
        "fn {name}({arguments}) -> array<vec4f, {}> {{\n{body}return array({});\n}}\n",
        results.len(),
        results.join(", ")
    )
}

/// The result of one statement.
#[derive(Clone, Copy)]
struct Symbol<'a> {
    statements: &'a RefCell<Vec<String>>,
    number: usize,
}

impl Symbol<'_> {
    fn define(self, expression: String) -> Self {
        let symbol = Self { number: self.statements.borrow().len(), ..self };
        self.statements.borrow_mut().push(format!("let {symbol} = {expression};\n"));
        symbol
    }
}

impl std::fmt::Display for Symbol<'_> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "v{}", self.number)
    }
}

macro_rules! operators {
    ($($trait:ident<$Other:ty> $method:ident $sign:literal),*) => {$(
        impl<'a> $trait<$Other> for Symbol<'a> {
            type Output = Self;

            fn $method(self, other: $Other) -> Self {
                self.define(format!("{self} {} {other}", $sign))
            }
        }
    )*};
}

operators!(Add<Symbol<'a>> add "+", Sub<Symbol<'a>> sub "-", Mul<Symbol<'a>> mul "*", Add<f32> add "+", Mul<f32> mul "*");

impl Neg for Symbol<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        self.define(format!("-{self}"))
    }
}

impl Float for Symbol<'_> {}
