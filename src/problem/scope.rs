//! Turns a typed value (number, quantity or formula) into a formula in SI, checking its dimension.

use std::collections::BTreeMap;

use crate::config::schema::Value;
use crate::config::units::{Dimension, Unit, split_quantity};
use crate::error::{Error, Result, require};
use crate::formula::{Formula, Names, is_pi, parse};

const MAX_CONSTANTS: usize = 1000;

#[derive(Clone, Default)]
pub struct Scope {
    names: Names,
    /// Of the constants that were given with a unit.
    dimensions: BTreeMap<String, Dimension>,
    /// Of the constants that are in rad/s or Np/s, or are made from one that is.
    origins: BTreeMap<String, Dimension>,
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
                    scope.origins.extend(scope.origin(&constants[&name]).map(|found| (name.clone(), found)));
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
        let factor = expected.map_or(Ok(1.0), |expected| self.conversion(key, value, expected))?;
        Ok(self.as_typed(key, value)? * factor)
    }

    /// What `value` must be multiplied by to be of the `expected` dimension, as rad/s must to be a frequency.
    fn conversion(&self, key: &str, value: &Value, expected: Dimension) -> Result<f64> {
        let refuse = |message: String| Error::setting(key, message);
        match (self.dimension(value), self.origin(value)) {
            (Some(found), _) => {
                found.factor_to(expected).ok_or_else(|| refuse(format!("{value} is {found}; give {expected}")))
            }
            // The formula's bare numbers may or may not be that conversion.
            (None, Some(origin)) if origin.factor_to(expected).is_some_and(|factor| factor != 1.0) => {
                let remedy = format!("name that constant alone, or give it as {expected}");
                Err(refuse(format!("{value} is made from {origin}, so its own unit is unclear; {remedy}")))
            }
            _ => Ok(1.0),
        }
    }

    fn as_typed(&self, key: &str, value: &Value) -> Result<Formula> {
        let level = "write it as a ratio or a quantity: 6 dB is a factor of 2, and 120 dB in air is \"20 Pa\"";
        let is_decibels = self.dimension(value) == Some(Dimension::LEVEL) && value.to_string().contains("dB");
        require(!is_decibels, key, format!("decibels serve only in a loss such as dB/cm; {level}"))?;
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

    /// rad/s or Np/s, if `value` is in that unit, or is a formula that does not show what became of it.
    fn origin(&self, value: &Value) -> Option<Dimension> {
        if let Some(found) = self.dimension(value) {
            return [Dimension::ANGULAR_FREQUENCY, Dimension::DECAY].contains(&found).then_some(found);
        }
        let words: Vec<&str> = value.as_str()?.split(|c: char| !c.is_alphanumeric() && c != '_').collect();
        // Whoever writes `w/(2*pi)` has done the conversion.
        let has_pi = words.iter().any(|word| is_pi(word));
        let mut origins = words.iter().filter_map(|word| self.origins.get(*word).copied());
        origins.find(|origin| !(has_pi && *origin == Dimension::ANGULAR_FREQUENCY))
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
