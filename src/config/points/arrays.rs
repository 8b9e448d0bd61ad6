//! Tables that NumPy saved: one array with a row for each point, or a named array for each column.

use ndarray::{Array2, ArrayD, Axis, Ix2};

use super::columns::Column;
use super::{Fault, Measured, PointTable, STEADY_COLUMNS, Wanted};
use crate::files::array::{StoredArray, array_names};
use crate::formula::TIME;

impl Wanted<'_> {
    pub(crate) fn of_arrays(self, arrays: &[StoredArray]) -> Result<PointTable, Fault> {
        let titled = match arrays {
            [array] => array.numbers().and_then(|array| self.of_whole(array)),
            _ => self.of_named(arrays),
        };
        let (titles, rows) = titled.map_err(|message| (None, message))?;
        let columns = self.columns(&titles).map_err(|message| (None, message))?;
        let mut table = PointTable::new(&titles, &columns);
        let mut digits = zmij::Buffer::new();
        for (row, line) in rows.rows().into_iter().zip(1..) {
            table.begin_row(line);
            for (column, number) in columns.iter().zip(row) {
                table.push(*column, *number, digits.format(*number)).map_err(|message| (Some(line), message))?;
            }
        }
        Ok(table)
    }

    /// Whether the arrays have every column that must be there.
    pub(super) fn is_among(self, arrays: &[StoredArray]) -> bool {
        match arrays {
            [array] => array.numbers().and_then(|array| self.of_whole(array)).is_ok(),
            _ => self.is_named_by(&arrays.iter().map(|array| array.name.clone()).collect::<Vec<_>>()),
        }
    }

    /// The titles of a table that has `width` columns and no header, if it is clear what they are.
    pub(super) fn implied_header(self, width: usize) -> Option<Vec<String>> {
        let mut names = self.names();
        // A field that `fdm` or `predict` wrote may serve as points. Columns without a title are dropped.
        let answers = if self.axes.iter().any(|axis| axis.index == TIME) { 1 } else { STEADY_COLUMNS };
        if self.measured == Measured::Nothing && width == names.len() + answers {
            names.resize(width, "");
        }
        names.extend((self.measured == Measured::Signal).then_some("u"));
        let is_clear = self.measured != Measured::EachSensor && width == names.len();
        is_clear.then(|| names.iter().map(|name| name.to_string()).collect())
    }

    fn of_whole(self, array: ArrayD<f64>) -> Result<(Vec<String>, Array2<f64>), String> {
        if self.measured == Measured::EachSensor {
            return Err("has no titles; with `sensors`, give a CSV with a column `t` and one for each sensor".into());
        }
        let remedy = format!("save one row for each point, with the columns {}", self.names().join(", "));
        let refusal = format!("has the shape {:?}; {remedy}", array.shape());
        let array = if array.ndim() == 1 { array.insert_axis(Axis(1)) } else { array };
        let rows = array.into_dimensionality::<Ix2>().ok();
        rows.and_then(|rows| Some((self.implied_header(rows.ncols())?, rows))).ok_or(refusal)
    }

    /// Arrays that are neither coordinates nor measurements are left unread.
    fn of_named(self, arrays: &[StoredArray]) -> Result<(Vec<String>, Array2<f64>), String> {
        let names: Vec<String> = arrays.iter().map(|array| array.name.clone()).collect();
        if !self.is_named_by(&names) {
            let remedy = format!("name one for each of {}, or save the table as one array", self.names().join(", "));
            return Err(format!("holds the arrays [{}]; {remedy}", array_names(arrays)));
        }
        let columns = self.columns(&names)?;
        let used = arrays.iter().zip(&columns).filter(|(_, column)| Column::quantity(column).is_some());
        let mut titles = Vec::new();
        let mut lists: Vec<ArrayD<f64>> = Vec::new();
        for (array, _) in used {
            let list = array.numbers().map_err(|message| format!("`{}`: {message}", array.name))?;
            if list.ndim() != 1 || list.len() != lists.first().unwrap_or(&list).len() {
                let remedy = "save each column as a 1D array, all of one length";
                return Err(format!("`{}` has the shape {:?}; {remedy}", array.name, list.shape()));
            }
            titles.push(array.name.clone());
            lists.push(list);
        }
        Ok((titles, Array2::from_shape_fn((lists[0].len(), lists.len()), |(row, column)| lists[column][[row]])))
    }
}
