//! Decimal points and decimal commas.

use std::borrow::Cow;

use super::Fault;

/// A number as Rust reads it, whichever decimal mark and minus sign it has.
pub fn with_point(cell: &str) -> Cow<'_, str> {
    if cell.is_ascii() && !cell.contains(',') { cell.into() } else { cell.replace(',', ".").replace('−', "-").into() }
}

/// How a file uses points and commas in its numbers. Only the whole file can tell whether 1,250 is 1250.
#[derive(Default)]
pub struct Marks {
    /// For the point and then the comma: whether it is seen where it can only be a decimal mark.
    decimal: [bool; 2],
    /// Likewise, the first number in which it might group thousands.
    doubtful: [Option<(u64, String)>; 2],
}

impl Marks {
    pub fn note(&mut self, cell: &str, line: u64) {
        let Some(at) = cell.bytes().position(|byte| byte == b'.' || byte == b',') else { return };
        let mark = usize::from(cell.as_bytes()[at] == b',');
        let whole = cell[..at].trim_start_matches(['-', '−']);
        if cell.len() == at + 4
            && (1..=3).contains(&whole.len())
            && !whole.starts_with('0')
            && !cell.contains(['e', 'E'])
        {
            self.doubtful[mark].get_or_insert_with(|| (line, cell.to_owned()));
        } else {
            self.decimal[mark] = true;
        }
    }

    /// A file with semicolons comes from a locale with decimal commas.
    pub fn doubt(self, has_semicolons: bool) -> Option<Fault> {
        let seen = [0, 1].map(|mark| self.decimal[mark] || self.doubtful[mark].is_some());
        let unclear = [seen[1], seen[0] || !self.decimal[1] && !has_semicolons];
        let (line, cell) =
            self.doubtful.into_iter().zip(unclear).filter(|(_, unclear)| *unclear).find_map(|(first, _)| first)?;
        Some((
            Some(line),
            format!("`{cell}` may be a decimal or thousands; use decimal points and no grouping throughout"),
        ))
    }
}
