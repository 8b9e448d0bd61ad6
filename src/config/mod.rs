//! What users type: the problem file with its overrides, quantities, and tables of points.

pub mod examples;
mod inputs;
mod overrides;
pub mod points;
pub mod schema;
mod spelling;
#[cfg(test)]
mod tests;
pub mod units;
mod unknowns;

use std::path::Path;

use serde::de::DeserializeOwned;
use toml::de::{DeTable, DeValue};
use toml::{Table, Value};

use crate::error::{Error, Result, suggest};
use crate::files::read_text;
pub use inputs::{Input, difference};
pub use overrides::Override;
pub use schema::Settings;
pub use unknowns::{Constant, Unknowns};

const MAX_FILE_BYTES: u64 = 1 << 20;

/// A problem file, which remembers where each setting came from.
#[derive(Clone)]
pub struct Config {
    /// The file's stem, which names the run.
    pub name: String,
    pub origin: String,
    /// With each unknown at its guess.
    pub settings: Settings,
    pub unknowns: Unknowns,
    pub table: Table,
    text: String,
    overrides: Vec<Override>,
}

impl Config {
    pub fn load(path: &Path, overrides: &[Override]) -> Result<Self> {
        let name = path.file_stem().unwrap_or_default().to_string_lossy();
        let mut config = Self::parse(&name, &path.display().to_string(), &read_text(path, MAX_FILE_BYTES)?, overrides)?;
        config.settings.folder = path.parent().unwrap_or(path).to_owned();
        Ok(config)
    }

    pub fn parse(name: &str, origin: &str, text: &str, overrides: &[Override]) -> Result<Self> {
        let table = text.parse().map_err(|error: toml::de::Error| {
            let place = format!("{origin}:{}", line_at(text, error.span().map_or(0, |span| span.start)));
            Error::input(place, format!("not valid TOML: {}; formulas and quantities go in quotes", error.message()))
        })?;
        let (name, origin, text) = (name.to_owned(), origin.to_owned(), text.to_owned());
        let (settings, unknowns) = Default::default();
        Self { name, origin, settings, unknowns, table, text, overrides: Vec::new() }.with(overrides)
    }

    /// A copy with further overrides.
    pub fn with(&self, overrides: &[Override]) -> Result<Self> {
        let mut config = self.clone();
        config.overrides.extend_from_slice(overrides);
        config.read_settings(overrides).map_err(|error| config.locate(error))?;
        Ok(config)
    }

    fn read_settings(&mut self, overrides: &[Override]) -> Result<()> {
        spelling::standardize(&mut self.table)?;
        for change in overrides {
            change.apply(&mut self.table)?;
            spelling::standardize(&mut self.table)?;
        }
        (self.settings, self.unknowns) = self.settings_at(&[])?;
        Ok(())
    }

    /// The settings with the unknown constants at `values`, in SI.
    pub fn settings_at(&self, values: &[f64]) -> Result<(Settings, Unknowns)> {
        let mut table = self.table.clone();
        let unknowns = Unknowns::replace(&mut table, values)?;
        let settings = deserialize("", table.into()).map_err(|error| unknowns.explain(error))?;
        Ok((Settings { folder: self.settings.folder.clone(), ..settings }, unknowns))
    }

    /// Adds to a bad setting its file and line, or the override that made it.
    pub fn locate(&self, error: Error) -> Error {
        let Error::Setting { key, message } = error else { return error };
        let place = match (self.overrides.iter().rfind(|change| change.touches(&key)), self.line_of(&key)) {
            (Some(change), _) => format!("{} (with {change})", self.origin),
            (None, Some(line)) => format!("{}:{line}", self.origin),
            (None, None) => self.origin.clone(),
        };
        Error::input(place, format!("{key}: {message}"))
    }

    /// The line of `key`, or of the nearest table around it.
    fn line_of(&self, key: &str) -> Option<usize> {
        let root = DeValue::Table(DeTable::parse(&self.text).ok()?.into_inner());
        let (mut value, mut line) = (&root, None);
        for part in key.split('.') {
            let inner = match value {
                DeValue::Table(table) => {
                    table.iter().find(|(name, _)| name.get_ref().eq_ignore_ascii_case(part)).map(|(_, inner)| inner)
                }
                _ => part.parse::<usize>().ok().and_then(|index| value.get(index)),
            };
            let Some(inner) = inner else { break };
            (value, line) = (inner.get_ref(), Some(line_at(&self.text, inner.span().start)));
        }
        line
    }
}

/// `key` is where `value` stands in the file.
pub fn deserialize<T: DeserializeOwned>(key: &str, value: Value) -> Result<T> {
    serde_path_to_error::deserialize(value).map_err(|error| {
        let inner = error.path().to_string().replace('[', ".").replace(']', "");
        Error::setting(format!("{key}.{inner}").trim_matches('.'), explain(error.inner().message()))
    })
}

type Visitor<'a> = &'a mut dyn FnMut(&str, &mut Value) -> Result<()>;

/// Shows `visitor` each value with its dotted key, and then what is inside it.
fn visit(table: &mut Table, visitor: Visitor) -> Result<()> {
    fn descend(key: &str, value: &mut Value, visitor: Visitor) -> Result<()> {
        visitor(key, value)?;
        let inside: Vec<(String, &mut Value)> = match value {
            Value::Table(table) => table.iter_mut().map(|(name, inner)| (name.clone(), inner)).collect(),
            Value::Array(items) => {
                items.iter_mut().enumerate().map(|(index, item)| (index.to_string(), item)).collect()
            }
            _ => Vec::new(),
        };
        inside.into_iter().try_for_each(|(name, inner)| descend(&format!("{key}.{name}"), inner, visitor))
    }
    table.iter_mut().try_for_each(|(key, value)| descend(key, value, visitor))
}

/// Turns serde's complaint into one with a remedy.
fn explain(message: &str) -> String {
    let quoted: Vec<&str> = message.split('`').skip(1).step_by(2).collect();
    match (message.split(" `").next(), &quoted[..]) {
        (Some("unknown field"), [typed, valid @ ..]) => format!("unknown key; {}", suggest(typed, valid)),
        (Some("unknown variant"), [typed, valid @ ..]) => {
            format!("unknown choice `{typed}`; {}", suggest(typed, valid))
        }
        (Some("missing field"), [missing]) => format!("add the key `{missing}`"),
        _ => (message.replace("usize", "a whole number, 0 or more").replace("u64", "a whole number, 0 or more"))
            .replace("f64", "a number")
            .replace("a sequence", "a list in [ ], or tables headed [[like this]]"),
    }
}

fn line_at(text: &str, offset: usize) -> usize {
    1 + text.bytes().take(offset).filter(|byte| *byte == b'\n').count()
}
