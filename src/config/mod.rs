//! What users type: the problem file with its overrides, quantities, and tables of points.

pub mod examples;
mod overrides;
pub mod points;
pub mod schema;
mod spelling;
pub mod units;

use std::io::Read;
use std::path::Path;

use toml::Table;
use toml::de::{DeTable, DeValue};

use crate::error::{Error, Result, suggest};
pub use overrides::Override;
pub use schema::Settings;

const MAX_FILE_BYTES: u64 = 1 << 20;

/// A problem file, which remembers where each setting came from.
#[derive(Clone)]
pub struct Config {
    /// The file's stem, which names the run.
    pub name: String,
    pub origin: String,
    pub settings: Settings,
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
        Self { name, origin, settings: Settings::default(), table, text, overrides: Vec::new() }.with(overrides)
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
        let settings = serde_path_to_error::deserialize(self.table.clone()).map_err(|error| {
            let key = error.path().to_string().replace('[', ".").replace(']', "");
            Error::setting(&key, explain(&key, error.inner().message()))
        })?;
        self.settings = Settings { folder: std::mem::take(&mut self.settings.folder), ..settings };
        Ok(())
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

/// Turns serde's complaint into one with a remedy.
fn explain(key: &str, message: &str) -> String {
    let quoted: Vec<&str> = message.split('`').skip(1).step_by(2).collect();
    match (message.split(" `").next(), &quoted[..]) {
        _ if key == "data" => "this version solves forward problems only; remove this table".into(),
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

/// The error is a message with its remedy.
pub fn read_bytes(path: &Path, limit: u64) -> Result<Vec<u8>, String> {
    let mut bytes = Vec::new();
    let read = std::fs::File::open(path).and_then(|file| file.take(limit + 1).read_to_end(&mut bytes));
    match read.map_err(|cause| format!("cannot read it: {cause}; check the path"))? as u64 {
        length if length > limit => Err(format!("larger than the limit of {} MiB; use a smaller file", limit >> 20)),
        _ => Ok(bytes),
    }
}

/// Follows a byte-order mark, and takes UTF-8 without one.
fn read_text(path: &Path, limit: u64) -> Result<String> {
    let bytes = read_bytes(path, limit).map_err(|message| Error::input(path.display(), message))?;
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}
