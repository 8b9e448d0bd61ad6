//! Turns a typed value (number, quantity or formula) into a formula in SI, checking its dimension.

use std::collections::BTreeMap;

use crate::config::schema::Value;
use crate::config::units::{Dimension, Unit, split_quantity};
use crate::error::{Error, Result, require};
use crate::formula::{Formula, Names, parse};

const MAX_CONSTANTS: usize = 1000;

#[derive(Clone, Default)]
pub struct Scope {
    names: Names,
    /// Of the constants that were given with a unit.
    dimensions: BTreeMap<String, Dimension>,
}

impl Scope {
    /// Constants may use one another, in any order.
    pub(super) fn new(constants: &BTreeMap<String, Value>, axes: &[&str]) -> Result<Self> {
        require(constants.len() <= MAX_CONSTANTS, "constants", format!("keep to {MAX_CONSTANTS} constants"))?;
        let mut scope = Self::default();
        for name in constants.keys() {
            let reserved = axes.contains(&name.as_str()) || name == "pi";
            require(!reserved, format!("constants.{name}"), "this name is taken by an axis or by pi; choose another")?;
            // Each name waits for the one after it.
            let mut waiting = vec![name.clone()];
            while let Some(name) = waiting.last().cloned() {
                let key = format!("constants.{name}");
                let text = constants[&name].as_str().filter(|text| split_quantity(text).is_none());
                let needed = text.and_then(|text| parse(text, &scope.names).err()?.unknown_name);
                if let Some(needed) = needed.filter(|needed| constants.contains_key(needed)) {
                    require(
                        !waiting.contains(&needed),
                        key,
                        format!("is defined through itself, by `{needed}`; give one a number"),
                    )?;
                    waiting.push(needed);
                } else {
                    let number = scope.number(&key, &constants[&name], None)?;
                    scope.dimensions.extend(scope.dimension(&constants[&name]).map(|found| (name.clone(), found)));
                    scope.names.insert(name, number.into());
                    waiting.pop();
                }
            }
        }
        Ok(scope)
    }

    pub fn with(mut self, name: &str, formula: Formula) -> Self {
        self.names.insert(name.to_owned(), formula);
        self
    }

    /// The formula of a name that is known to be there.
    pub fn get(&self, name: &str) -> Formula {
        self.names[name].clone()
    }

    pub fn formula(&self, key: &str, value: &Value, expected: Option<Dimension>) -> Result<Formula> {
        if let (Some(found), Some(expected)) = (self.dimension(value), expected) {
            require(found == expected, key, format!("{value} is {found}; give {expected}"))?;
        }
        match value {
            Value::Integer(number) => Ok((*number as f64).into()),
            Value::Float(number) => Ok((*number).into()),
            Value::String(text) => match split_quantity(text) {
                Some((number, unit)) => Unit::parse(unit).map(|unit| unit.to_si(number).into()).ok_or_else(|| {
                    let remedy =
                        "use SI symbols in their own letter case (mm, us, MHz, kPa, kg/m^3), or `*` for a product";
                    Error::setting(key, format!("unknown unit `{unit}`; {remedy}"))
                }),
                None => parse(text, &self.names).map_err(|fault| Error::setting(key, fault)),
            },
            _ => Err(Error::setting(key, "write a number, or a quantity or formula in quotes")),
        }
    }

    pub fn number(&self, key: &str, value: &Value, expected: Option<Dimension>) -> Result<f64> {
        let number = self.formula(key, value, expected)?.as_constant();
        let number = number.ok_or_else(|| Error::setting(key, "must be a constant; remove the coordinates"))?;
        require(number.is_finite(), key, format!("is {number}; give a finite number"))?;
        Ok(number)
    }

    pub(super) fn positive(&self, key: &str, value: &Value, expected: Dimension) -> Result<f64> {
        let number = self.number(key, value, Some(expected))?;
        require(number > 0.0, key, "give a number above 0").map(|()| number)
    }

    /// Known for a quantity, and for products and quotients of constants with units.
    /// A bare number may stand for any SI quantity, so a formula that holds one has no known dimension.
    pub(super) fn dimension(&self, value: &Value) -> Option<Dimension> {
        let text = value.as_str()?;
        if let Some((_, unit)) = split_quantity(text) {
            return Some(Unit::parse(unit)?.dimension);
        }
        let powers = [1].into_iter().chain(text.matches(['*', '/']).map(|symbol| if symbol == "*" { 1 } else { -1 }));
        text.split(['*', '/']).zip(powers).try_fold(Dimension::NONE, |product, (name, power)| {
            Some(product.times(*self.dimensions.get(name.trim())?, power))
        })
    }
}
