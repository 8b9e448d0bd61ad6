//! A text as rows of cells.

use csv::StringRecord;

/// Those of spreadsheets, and then NumPy's.
pub const SEPARATORS: [u8; 5] = *b",;\t| ";

/// The part of a file that is still to be read.
#[derive(Clone, Copy)]
pub struct Rest<'a> {
    pub text: &'a str,
    pub lines_before: u64,
}

pub struct Rows<'a> {
    start: Rest<'a>,
    separator: u8,
    reader: csv::Reader<&'a [u8]>,
    record: StringRecord,
}

pub struct Row<'a> {
    /// From 1.
    pub line: u64,
    /// Trimmed. At least one is not empty.
    pub cells: Vec<&'a str>,
}

impl<'a> Rest<'a> {
    pub fn rows(self, separator: u8) -> Rows<'a> {
        let mut builder = csv::ReaderBuilder::new();
        let reader = builder.delimiter(separator).has_headers(false).flexible(true).from_reader(self.text.as_bytes());
        Rows { start: self, separator, reader, record: StringRecord::new() }
    }
}

impl<'a> Rows<'a> {
    /// Skips empty rows. A run of spaces is one separator.
    pub fn read(&mut self) -> Option<Row<'_>> {
        loop {
            let before = self.rest();
            if !self.reader.read_record(&mut self.record).expect("UTF-8 in memory, of any width, can be read") {
                return None;
            }
            if self.record.iter().any(|cell| !cell.trim().is_empty()) {
                // The reader passes over empty lines by itself.
                let ends = before.text.bytes().take_while(|byte| b"\r\n".contains(byte));
                let line = before.lines_before + 1 + ends.filter(|byte| *byte == b'\n').count() as u64;
                let cells = self.record.iter().map(str::trim).filter(|cell| self.separator != b' ' || !cell.is_empty());
                return Some(Row { line, cells: cells.collect() });
            }
        }
    }

    pub fn rest(&self) -> Rest<'a> {
        let position = self.reader.position();
        Rest {
            text: &self.start.text[position.byte() as usize..],
            lines_before: self.start.lines_before + position.line() - 1,
        }
    }
}

impl Row<'_> {
    /// Spreadsheets' errors, such as `#DIV/0!`, have no space after the `#`.
    pub fn looks_like_comment(&self) -> bool {
        self.cells[0] == "#" || self.cells[0].starts_with("# ")
    }

    /// The count of cells up to the last that is not empty.
    pub fn width(&self) -> usize {
        self.cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1)
    }

    pub fn cell(&self, column: usize) -> &str {
        self.cells.get(column).copied().unwrap_or_default()
    }

    /// With either decimal mark.
    pub fn has_number(&self, column: usize) -> bool {
        super::marks::with_point(self.cell(column)).parse::<f64>().is_ok()
    }

    /// The cells as titles or units: without the `#` that NumPy puts before them.
    pub fn labels(&self, separator: u8) -> &[&str] {
        &self.cells[usize::from(separator == b' ' && self.cells[0] == "#")..]
    }
}
