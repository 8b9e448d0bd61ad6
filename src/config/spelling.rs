//! Brings the ways in which people spell a setting to one: letter case, hyphens, `1e4` for a count.

use toml::{Table, Value};

use crate::error::{Result, require};

/// Keys whose value is one of a few words.
const CHOICES: [&str; 9] =
    ["type", "interpolation", "optimizer", "activation", "method", "precision", "initial", "boundary", "first_layer"];

pub fn standardize(table: &mut Table) -> Result<()> {
    standardize_table(table, "")
}

fn standardize_table(table: &mut Table, path: &str) -> Result<()> {
    for (typed, mut value) in std::mem::take(table) {
        // Constants keep their case: T and t differ.
        let key = if path == "constants." { typed } else { word(&typed) };
        if path != "constants." || value.is_table() {
            standardize_value(&mut value, &key, path)?;
        }
        require(!table.contains_key(&key), format!("{path}{key}"), "given twice, in different spellings; keep one")?;
        table.insert(key, value);
    }
    Ok(())
}

fn standardize_value(value: &mut Value, key: &str, path: &str) -> Result<()> {
    if path == "boundary." && value.is_str() {
        *value = Value::Table(Table::from_iter([("type".to_owned(), value.clone())]));
    }
    match value {
        Value::Table(table) => standardize_table(table, &format!("{path}{key}."))?,
        Value::Array(items) => items.iter_mut().try_for_each(|item| standardize_value(item, key, path))?,
        Value::String(text) if CHOICES.contains(&key) => *text = word(text).replace("l_bfgs", "lbfgs"),
        Value::Float(number) if number.fract() == 0.0 && number.abs() < 1e15 => *value = Value::Integer(*number as i64),
        _ => {}
    }
    Ok(())
}

pub fn word(text: &str) -> String {
    text.trim().to_lowercase().replace(['-', ' '], "_")
}
