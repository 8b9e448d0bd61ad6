//! `KEY=VALUE` changes from the command line.

use std::fmt;
use std::str::FromStr;

use toml::{Table, Value};

use super::spelling::word;
use crate::error::{Error, Result};

const MAX_KEY_PARTS: usize = 8;

#[derive(Clone, Debug)]
pub struct Override {
    pub key: String,
    pub text: String,
}

impl Override {
    pub fn new(key: &str, text: impl ToString) -> Self {
        let key = key.trim();
        let key = if key.starts_with("constants.") { key.to_owned() } else { word(key) };
        Self { key, text: text.to_string().trim().to_owned() }
    }

    /// One override for each comma-separated value; commas inside brackets or quotes belong to a value.
    pub fn alternatives(&self) -> Vec<Override> {
        let (mut depth, mut quoted) = (0, false);
        let separates = |c: char| {
            quoted ^= c == '"';
            depth += i32::from("([{".contains(c)) - i32::from(")]}".contains(c));
            c == ',' && depth == 0 && !quoted
        };
        self.text.split(separates).map(|text| Self::new(&self.key, text)).collect()
    }

    /// Whether `key` is this override's key, lies inside it or holds it.
    pub(super) fn touches(&self, key: &str) -> bool {
        self.key.split('.').zip(key.split('.')).all(|(a, b)| a == b)
    }

    pub(super) fn apply(&self, table: &mut Table) -> Result<()> {
        let parts: Vec<&str> = self.key.split('.').collect();
        // A key that is new starts as an empty table, or as a list when an index follows.
        let fresh = |depth: usize| match parts.get(depth + 1).map(|next| next.parse::<usize>()) {
            Some(Ok(_)) => Value::Array(Vec::new()),
            _ => Value::Table(Table::new()),
        };
        let mut slot = table.entry(parts[0]).or_insert_with(|| fresh(0));
        for (depth, part) in parts.iter().enumerate().skip(1) {
            let refuse = |message: String| Error::setting(parts[..depth].join("."), message);
            slot = match (slot, part.parse::<usize>()) {
                (Value::Table(table), _) => table.entry(*part).or_insert_with(|| fresh(depth)),
                (Value::Array(items), index) => {
                    let index = index.ok().filter(|index| *index <= items.len());
                    let index = index.ok_or_else(|| {
                        refuse(format!("is a list of {}; follow it with an index, from 0", items.len()))
                    })?;
                    items.resize_with(items.len().max(index + 1), || fresh(depth));
                    &mut items[index]
                }
                _ => return Err(refuse(format!("is a single value and has no `{part}`; set it whole"))),
            };
        }
        *slot = self.text.parse().unwrap_or_else(|_| Value::String(self.text.clone()));
        Ok(())
    }
}

impl FromStr for Override {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.split_once('=') {
            Some((key, value)) if key.split('.').count() <= MAX_KEY_PARTS => Ok(Self::new(key, value)),
            _ => Err("write KEY=VALUE, as in stage.0.steps=100"),
        }
    }
}

impl fmt::Display for Override {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}={}", self.key, self.text)
    }
}
