//! Tables that are saved as text.

use super::columns::Column;
use super::header::Header;
use super::marks::{Marks, with_point};
use super::rows::Row;
use super::{Fault, Measured, PointTable, Wanted};

impl Wanted<'_> {
    pub(crate) fn of_text(self, text: &str) -> Result<PointTable, Fault> {
        let header = Header::find(text, self).map_err(|message| (None, message))?;
        let mut columns = self.columns(&header.titles).map_err(|message| (None, message))?;
        if matches!(self.measured, Measured::EachSensor | Measured::Signal) {
            drop_notes(&mut columns, &header);
        }
        let mut table = PointTable::new(&header.titles, &columns);
        let mut marks = Marks::default();
        let mut rows = header.body.rows(header.separator);
        while let Some(row) = rows.read() {
            self.add_row(&mut table, &mut marks, &columns, &row).map_err(|message| (Some(row.line), message))?;
        }
        marks.doubt(header.separator == b';' && columns.len() > 1).map_or(Ok(table), Err)
    }

    fn add_row(self, table: &mut PointTable, marks: &mut Marks, columns: &[Column], row: &Row) -> Result<(), String> {
        if row.looks_like_comment() {
            let is_filled = |(index, column): (usize, &Column)| column.quantity().is_none() || row.has_number(index);
            if !columns.iter().enumerate().all(is_filled) {
                return Ok(());
            }
            // It has a label such as `# 1`, or it was struck out. One more point does no harm, but a measurement may.
            if self.measured != Measured::Nothing {
                return Err("may be a comment or a measurement; remove the row, or its `#`".into());
            }
        }
        if row.width() > columns.len() {
            return Err("more cells than the header has; with decimal commas, separate cells by `;`".into());
        }
        table.begin_row(row.line);
        for (index, &column) in columns.iter().enumerate() {
            let cell = row.cell(index);
            match column.quantity() {
                Some(name) => {
                    marks.note(cell, row.line);
                    let plain = with_point(cell);
                    let refusal = |_| format!("{name} is `{cell}`; write a plain number, or remove the row");
                    table.push(column, plain.parse().map_err(refusal)?, &plain)?;
                }
                None if matches!(column, Column::Text) => table.cells.push_field(cell),
                None => {}
            }
        }
        Ok(())
    }
}

/// A column without a single number holds remarks, and belongs to no sensor.
fn drop_notes(columns: &mut [Column], header: &Header) {
    let mut notes: Vec<usize> =
        (0..columns.len()).filter(|&place| matches!(columns[place], Column::Measured(_))).collect();
    let mut rows = header.body.rows(header.separator);
    while let Some(row) = rows.read().filter(|_| !notes.is_empty()) {
        notes.retain(|&place| !row.has_number(place));
    }
    notes.into_iter().for_each(|place| columns[place] = Column::Dropped);
}
