//! Written mathematics to a `Formula`, by recursive descent.

use std::collections::BTreeMap;
use std::f64::consts::{E, PI};

use super::{Formula, Function};
use crate::error::suggest;

pub const MAX_LENGTH: usize = 10_000;
pub const MAX_NESTING: usize = 100;

/// The variables and constants that a formula may name.
pub type Names = BTreeMap<String, Formula>;

#[derive(Debug, thiserror::Error)]
#[error("{problem} (at character {column} of the formula)")]
pub struct SyntaxError {
    problem: String,
    column: usize,
    /// Set when the only fault found is a name that is not defined.
    pub unknown_name: Option<String>,
}

type Parsed = Result<Formula, SyntaxError>;

pub fn parse(text: &str, names: &Names) -> Parsed {
    let mut parser = Parser { text, rest: text.trim_start(), names, depth: 0 };
    if text.len() > MAX_LENGTH {
        return Err(parser.fault(format!("a formula has at most {MAX_LENGTH} characters; shorten it")));
    }
    let formula = parser.comparison()?;
    match parser.rest.chars().next() {
        None => Ok(formula),
        Some(')') => Err(parser.fault("this `)` closes nothing; remove it")),
        Some(',') => Err(parser.fault("unexpected `,`; write decimals with a point")),
        Some(other) => Err(parser.fault(format!("expected an operator before `{other}`; write products with `*`"))),
    }
}

struct Parser<'a> {
    text: &'a str,
    rest: &'a str,
    names: &'a Names,
    depth: usize,
}

impl<'a> Parser<'a> {
    fn fault(&self, problem: impl Into<String>) -> SyntaxError {
        let column = self.text[..self.text.len() - self.rest.len()].chars().count() + 1;
        SyntaxError { problem: problem.into(), column, unknown_name: None }
    }

    fn take(&mut self, length: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(length);
        self.rest = rest.trim_start();
        taken
    }

    /// Consumes the first of `symbols` that comes next.
    fn accept(&mut self, symbols: &[&str]) -> Option<&'a str> {
        let symbol = symbols.iter().find(|symbol| self.rest.starts_with(**symbol))?;
        Some(self.take(symbol.len()))
    }

    /// A chain such as `0 < x < 1` holds where each link does.
    fn comparison(&mut self) -> Parsed {
        let mut left = self.sum()?;
        let mut chain: Option<Formula> = None;
        while let Some(symbol) = self.accept(&["<=", ">=", "==", "!=", "<", ">"]) {
            let right = self.sum()?;
            let (above, below) = (&left - &right, &right - &left);
            let link = match symbol {
                ">" => above.select(1.0, 0.0),
                "<" => below.select(1.0, 0.0),
                ">=" => below.select(0.0, 1.0),
                "<=" => above.select(0.0, 1.0),
                "==" => above.select(0.0, below.select(0.0, 1.0)),
                _ => above.select(1.0, below.select(1.0, 0.0)),
            };
            chain = Some(chain.unwrap_or(1.0.into()) * link);
            left = right;
        }
        Ok(chain.unwrap_or(left))
    }

    fn sum(&mut self) -> Parsed {
        let mut sum = self.product()?;
        while let Some(symbol) = self.accept(&["+", "-", "−"]) {
            let term = self.product()?;
            sum = if symbol == "+" { sum + term } else { sum - term };
        }
        Ok(sum)
    }

    fn product(&mut self) -> Parsed {
        let mut product = self.signed_power()?;
        while let Some(symbol) = self.accept(&["*", "·", "×", "/"]) {
            let factor = self.signed_power()?;
            product = if symbol == "/" { product / factor } else { product * factor };
        }
        Ok(product)
    }

    /// A power binds tighter than a sign on its left, and groups to the right.
    fn signed_power(&mut self) -> Parsed {
        if self.depth == MAX_NESTING {
            return Err(self.fault(format!("a formula nests at most {MAX_NESTING} deep; flatten it")));
        }
        self.depth += 1;
        let value = match self.accept(&["+", "-", "−"]) {
            Some("+") => self.signed_power()?,
            Some(_) => -self.signed_power()?,
            None => {
                let base = self.atom()?;
                if self.accept(&["^", "**"]).is_some() { base.pow(self.signed_power()?) } else { base }
            }
        };
        self.depth -= 1;
        Ok(value)
    }

    fn atom(&mut self) -> Parsed {
        if self.accept(&["("]).is_some() {
            let inner = self.comparison()?;
            return self.close().map(|()| inner);
        }
        if let Some((number, rest)) = leading_number(self.rest) {
            self.rest = rest.trim_start();
            return Ok(number.into());
        }
        let length = self.rest.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(self.rest.len());
        if length == 0 {
            return Err(self.fault("expected a number, a name or `(`"));
        }
        let fault = self.fault("");
        let name = self.take(length);
        if !is_field(name) && self.accept(&["("]).is_some() {
            let arguments = self.arguments()?;
            return call(&name.to_lowercase(), arguments).map_err(|problem| SyntaxError { problem, ..fault });
        }
        match self.names.get(name) {
            Some(value) => Ok(value.clone()),
            None if is_pi(name) => Ok(PI.into()),
            None if name == "e" => Ok(E.into()),
            None => Err(SyntaxError { problem: self.explain_unknown(name), unknown_name: Some(name.into()), ..fault }),
        }
    }

    /// A constant in place of the field or of an axis would make the formula valid, and wrong.
    fn explain_unknown(&self, name: &str) -> String {
        let choices = suggest(name, self.names.keys().map(String::as_str).chain(["pi"]));
        if is_field(name) {
            let remedy = "`damping` gives a term in u_t, and a `robin` face one in u on the boundary";
            format!("`{name}` is the field being solved for, and no formula can depend on it; {remedy}")
        } else if ["x", "y", "z", "t"].contains(&name) {
            format!("unknown name `{name}`: this value cannot vary along such an axis; {choices}")
        } else {
            format!("unknown name `{name}`; define it under [constants], or {choices}")
        }
    }

    fn arguments(&mut self) -> Result<Vec<Formula>, SyntaxError> {
        let mut arguments = vec![self.comparison()?];
        while self.accept(&[","]).is_some() {
            arguments.push(self.comparison()?);
        }
        self.close().map(|()| arguments)
    }

    fn close(&mut self) -> Result<(), SyntaxError> {
        self.accept(&[")"]).map(drop).ok_or_else(|| self.fault("expected `)` or an operator; write products with `*`"))
    }
}

pub fn is_pi(name: &str) -> bool {
    ["pi", "π"].contains(&name.to_lowercase().as_str())
}

/// u, or one of its derivatives such as u_tt.
fn is_field(name: &str) -> bool {
    let is_axes = |axes: &str| !axes.is_empty() && axes.chars().all(|axis| "xyzrt".contains(axis));
    name == "u" || name.strip_prefix("u_").is_some_and(is_axes)
}

fn call(name: &str, arguments: Vec<Formula>) -> Result<Formula, String> {
    let smooth = Function::named().find(|(known, _)| *known == name);
    match (name, smooth, &arguments[..]) {
        (_, Some((_, function)), [x]) => Ok(x.call(function)),
        ("abs", _, [x]) => Ok(x.select(x, -x.clone())),
        ("sign", _, [x]) => Ok(x.select(1.0, (-x.clone()).select(-1.0, 0.0))),
        ("max", _, [first, rest @ ..]) if !rest.is_empty() => Ok(rest.iter().fold(first.clone(), |a, b| a.max(b))),
        ("min", _, [first, rest @ ..]) if !rest.is_empty() => Ok(rest.iter().fold(first.clone(), |a, b| a.min(b))),
        ("min" | "max", ..) => Err(format!("`{name}` takes two arguments or more")),
        ("abs" | "sign", ..) | (_, Some(_), _) => {
            Err(format!("`{name}` takes one argument; write decimals with a point"))
        }
        _ => {
            let known = Function::named().map(|(name, _)| name).chain(["abs", "sign", "min", "max"]);
            Err(format!("unknown function `{name}`; {}", suggest(name, known)))
        }
    }
}

/// The unsigned decimal number that `text` starts with, and what follows it.
pub fn leading_number(text: &str) -> Option<(f64, &str)> {
    let end_of = |from: usize, also: char| {
        text[from..].find(|c: char| !c.is_ascii_digit() && c != also).map_or(text.len(), |length| from + length)
    };
    let mut end = end_of(0, '.');
    if let Some(exponent) = text[end..].strip_prefix(['e', 'E']) {
        let digits = text.len() - exponent.strip_prefix(['+', '-']).unwrap_or(exponent).len();
        if end_of(digits, '0') > digits {
            end = end_of(digits, '0');
        }
    }
    Some((text[..end].parse().ok()?, &text[end..]))
}
