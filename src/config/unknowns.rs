//! Values that are left to the measurements: constants with a guess, and whole functions.

use toml::{Table, Value};

use super::inputs::names_file;
use super::schema::{Guess, UnknownMap};
use super::units::{Unit, split_quantity};
use super::{deserialize, visit};
use crate::error::{Error, Result, require};

const MAX_CONSTANTS: usize = 32;
const TABLES: [&str; 5] = ["constants", "medium", "initial", "boundary", "source"];
const NO_GUESS: &str = "takes no guess; only a number that can vary smoothly does, such as a frequency";
const NO_FUNCTION: &str = "only medium.speed, initial.u, initial.u_t and the value of a face can be unknown functions; \
                           for an unknown number, write { guess = ... } in its place";

#[derive(Clone, Default)]
pub struct Unknowns {
    pub constants: Vec<Constant>,
    /// By key.
    pub maps: Vec<(String, UnknownMap)>,
}

/// Numbers are in SI.
#[derive(Clone)]
pub struct Constant {
    /// Its name under `[constants]`, or else its key.
    pub name: String,
    pub guess: f64,
    pub bounds: [f64; 2],
    /// As the guess has it; empty for a bare number.
    pub unit: String,
}

impl Unknowns {
    pub fn is_empty(&self) -> bool {
        self.constants.is_empty() && self.maps.is_empty()
    }

    pub fn names(&self) -> Vec<&str> {
        self.constants.iter().map(|constant| &*constant.name).chain(self.maps.iter().map(|(key, _)| &**key)).collect()
    }

    /// Takes the unknowns out of `table`. Each constant gets its entry of `values`, or else its guess.
    pub(super) fn replace(table: &mut Table, values: &[f64]) -> Result<Self> {
        let mut found = Self::default();
        visit(table, &mut |key, value| {
            spell_out(key, value);
            if value.get("unknown").is_some() && !key.ends_with("constants") {
                require(can_be_function(key), key, NO_FUNCTION)?;
                let map: UnknownMap = deserialize(key, value.clone())?;
                require(map.unknown, format!("{key}.unknown"), "write true, or give the value itself")?;
                require(map.guess.is_some() || key != "medium.speed", key, "add a `guess` of the speed")?;
                *value = map.guess.clone().unwrap_or(0.into());
                found.maps.push((key.to_owned(), map));
            } else if value.get("guess").is_some() && !key.ends_with("constants") {
                let allowed = TABLES.iter().any(|table| key.split('.').next() == Some(table));
                require(allowed, key, "cannot be inferred here; name a constant under [constants] instead")?;
                require(!key.split('.').any(|name| ["elements", "label"].contains(&name)), key, NO_GUESS)?;
                let typed: Guess = deserialize(key, value.clone())?;
                let constant = Constant::new(key, &typed)?;
                *value = match values.get(found.constants.len()) {
                    Some(&number) => constant.typed(number),
                    // As a float, which a key that counts something refuses now and not in the search.
                    None if constant.unit.is_empty() => constant.guess.into(),
                    None => typed.guess,
                };
                found.constants.push(constant);
                require(
                    found.constants.len() <= MAX_CONSTANTS,
                    key,
                    format!("keep to {MAX_CONSTANTS} unknown constants"),
                )?;
            }
            Ok(())
        })?;
        Ok(found)
    }

    /// A key that takes no number refuses the one that stands in for a guess, which the user never typed.
    pub(super) fn explain(&self, error: Error) -> Error {
        match error {
            Error::Setting { key, .. } if self.constants.iter().any(|constant| constant.name == key) => {
                Error::setting(key, NO_GUESS)
            }
            _ => error,
        }
    }
}

fn can_be_function(key: &str) -> bool {
    let parts: Vec<&str> = key.split('.').collect();
    matches!(parts[..], ["medium", "speed"] | ["initial", "u" | "u_t"] | ["boundary", _, "value"])
}

/// The word "unknown" is short for `{ unknown = true }`, and a face of that type is a dirichlet face with such a value.
fn spell_out(key: &str, value: &mut Value) {
    let is_unknown = |value: &Value| value.as_str().is_some_and(|text| text.trim().eq_ignore_ascii_case("unknown"));
    let unknown = || Value::Table(Table::from_iter([("unknown".to_owned(), true.into())]));
    let is_face = key.strip_prefix("boundary.").is_some_and(|name| !name.contains('.'));
    match value {
        Value::Table(face) if is_face && face.get("type").is_some_and(is_unknown) => {
            face.insert("type".into(), "dirichlet".into());
            face.insert("value".into(), unknown());
        }
        _ if is_unknown(value) && !names_file(key) => *value = unknown(),
        _ => {}
    }
}

impl Constant {
    fn new(key: &str, typed: &Guess) -> Result<Self> {
        let read = |name: &str, value: &Value| {
            let quantity = match value {
                Value::Integer(number) => Some((*number as f64, "")),
                Value::Float(number) => Some((*number, "")),
                Value::String(text) => split_quantity(text).or_else(|| Some((text.trim().parse().ok()?, ""))),
                _ => None,
            };
            let known = quantity.and_then(|(number, text)| Some((Unit::parse(text)?, number, text.to_owned())));
            known.filter(|(unit, number, _)| unit.to_si(*number).is_finite()).ok_or_else(|| {
                Error::setting(format!("{key}.{name}"), "write a number, or a quantity such as \"1500 m/s\"")
            })
        };
        let (unit, number, text) = read("guess", &typed.guess)?;
        let bound = |name: &str, value: &Option<Value>, none: f64| {
            let Some(value) = value else { return Ok(none) };
            let (own, number, own_text) = read(name, value)?;
            let agrees = own.dimension.agrees_with(unit.dimension) || text.is_empty() || own_text.is_empty();
            require(agrees, format!("{key}.{name}"), format!("is {}; give {}", own.dimension, unit.dimension))
                .map(|()| own.to_si(number))
        };
        let [low, high] = [bound("min", &typed.min, f64::NEG_INFINITY)?, bound("max", &typed.max, f64::INFINITY)?];
        let guess = unit.to_si(number);
        require(
            low < high && (low..=high).contains(&guess),
            key,
            "keep `min` below `max`, and the guess between them",
        )?;
        Ok(Self { name: key.trim_start_matches("constants.").to_owned(), guess, bounds: [low, high], unit: text })
    }

    /// How large the constant is, going by `value`, the guess and the bounds; `None` if they do not say.
    pub fn scale(&self, value: f64) -> Option<f64> {
        [value.abs().max(self.guess.abs()), self.bounds[1] - self.bounds[0]].into_iter().find(|size| size.is_normal())
    }

    /// An SI number in the unit of the guess.
    pub fn in_unit(&self, number: f64) -> f64 {
        number / Unit::parse(&self.unit).map_or(1.0, |unit| unit.to_si(1.0))
    }

    fn typed(&self, number: f64) -> Value {
        if self.unit.is_empty() { number.into() } else { format!("{:e} {}", self.in_unit(number), self.unit).into() }
    }
}
