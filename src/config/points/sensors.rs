//! Which sensor recorded each column of measurements.

use std::collections::HashMap;

use super::PointTable;
use super::columns::is_space_axis;
use super::title::Title;
use crate::formula::Point;

/// The rows of a table by their text in one column, in lower case.
struct Names(HashMap<String, Vec<usize>>);

impl Names {
    fn new(table: &PointTable, column: usize) -> Self {
        let mut rows: HashMap<String, Vec<usize>> = HashMap::new();
        for row in 0..table.points.len() {
            rows.entry(table.cells[row * table.header.len() + column].to_lowercase()).or_default().push(row);
        }
        Self(rows)
    }

    /// The rows that have `title`, with or without its unit.
    fn rows(&self, title: &str) -> &[usize] {
        let found = [title, Title::new(title).name].into_iter().find_map(|name| self.0.get(&name.to_lowercase()));
        found.map_or(&[], Vec::as_slice)
    }

    fn count_among(&self, titles: &[String]) -> usize {
        titles.iter().filter(|title| !self.rows(title).is_empty()).count()
    }
}

/// The position for each of `titles`: by name if `sensors` has a column of names, and else by order.
/// The error is a message with its remedy.
pub fn sensor_positions(titles: &[String], sensors: &PointTable) -> Result<Vec<Point>, String> {
    let names_in = |(column, cell): (usize, &String)| {
        let heading = Title::new(cell);
        let names = Names::new(sensors, column);
        (!is_space_axis(&heading) && (heading.is("name") || names.count_among(titles) > 0)).then_some(names)
    };
    match sensors.header.iter().enumerate().filter_map(names_in).max_by_key(|names| names.count_among(titles)) {
        Some(names) => {
            let position = |title: &String| match names.rows(title) {
                [row] => Ok(sensors.points[*row]),
                [] => Err(format!("names no sensor `{title}`; add it, or remove that column of measurements")),
                _ => Err(format!("names the sensor `{title}` twice; keep one")),
            };
            titles.iter().map(position).collect()
        }
        None if sensors.points.len() == titles.len() => Ok(sensors.points.clone()),
        None => {
            let remedy = "list one for each column, in order, or add a column `name` with their titles";
            Err(format!("has {} position(s) for {} column(s); {remedy}", sensors.points.len(), titles.len()))
        }
    }
}
