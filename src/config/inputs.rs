//! The files that a config names, and how two configs differ.

use std::path::{Path, PathBuf};

use toml::{Table, Value};

use super::{Config, visit};

/// A file that a config names.
pub struct Input {
    pub key: String,
    pub path: PathBuf,
    /// The name of its copy in a run folder.
    pub copy: String,
}

/// Whether the text at `key` is a path.
pub(super) fn names_file(key: &str) -> bool {
    key == "data.sensors" || key.ends_with(".file") && !key.starts_with("constants.")
}

impl Config {
    /// The table as it reads beside copies of its files, and those files.
    pub fn self_contained(&self) -> (Table, Vec<Input>) {
        let (mut table, mut inputs) = (self.table.clone(), Vec::new());
        let visited = visit(&mut table, &mut |key, value| {
            if let (true, Value::String(name)) = (names_file(key), value) {
                let owner = key.trim_end_matches(".file");
                let extension = Path::new(name).extension().unwrap_or("txt".as_ref()).display();
                let copy = format!("input.{owner}.{extension}");
                let path = self.settings.folder.join(std::mem::replace(name, copy.clone()));
                inputs.push(Input { key: key.to_owned(), path, copy });
            }
            Ok(())
        });
        visited.expect("the visit cannot fail");
        (table, inputs)
    }
}

/// The first setting in which two tables differ, in words.
pub fn difference(old: &Table, new: &Table) -> Option<String> {
    old.keys().chain(new.keys()).find_map(|key| differs(key, old.get(key), new.get(key)))
}

fn differs(key: &str, old: Option<&Value>, new: Option<&Value>) -> Option<String> {
    let shown = |value: Option<&Value>| value.map_or("not set".to_owned(), Value::to_string);
    match (old, new) {
        (Some(Value::Table(old)), Some(Value::Table(new))) => Some(format!("{key}.{}", difference(old, new)?)),
        (Some(Value::Array(old)), Some(Value::Array(new))) if old.len() == new.len() => {
            (old.iter().zip(new).enumerate())
                .find_map(|(index, (old, new))| differs(&format!("{key}.{index}"), Some(old), Some(new)))
        }
        _ => (old != new).then(|| format!("{key} was {}, and is now {}", shown(old), shown(new))),
    }
}
