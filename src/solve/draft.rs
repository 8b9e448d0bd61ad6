//! What an unfinished run leaves for `predict`: its history, and its best field so far.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::path::Path;

use super::{Field, HistoryRow, Model, store};
use crate::basis::Piece;
use crate::error::Result;
use crate::files::write_whole;
use crate::formula::TIME;
use crate::journal::Draft;
use crate::problem::Problem;

/// `pieces` are the first windows of time, or all of them.
pub fn draft(problem: &Problem, mut pieces: Vec<Piece>, history: &[HistoryRow]) -> Draft {
    let end = problem.extent[TIME];
    // The last window would otherwise be extrapolated over the rest of the span.
    if let Some(last) = pieces.last().filter(|last| last.span[1] < (1.0 - 1e-12) * end) {
        let mut untrained = Piece { span: [last.span[1], end], ..last.clone() };
        untrained.ansatz.lift = f64::NAN.into();
        pieces.push(untrained);
    }
    let model = Model::of(problem, Field::Windows(pieces));
    let history = history.to_vec();
    Box::new(move |folder| write_training(folder, &model, &history))
}

/// The history, and the weights if there are any.
pub fn write_training(folder: &Path, model: &Model, history: &[HistoryRow]) -> Result<()> {
    write_whole(&folder.join("history.csv"), |file| write_history(file, history))?;
    if matches!(&model.field, Field::Windows(pieces) if pieces.is_empty()) {
        return Ok(());
    }
    write_whole(&folder.join(store::FILE), |file| file.write_all(&model.to_bytes()))
}

/// The loss, and a column for each of its terms.
fn write_history(out: impl Write, history: &[HistoryRow]) -> io::Result<()> {
    let names: BTreeSet<&String> = history.iter().flat_map(|row| row.terms.keys()).collect();
    let mut writer = csv::Writer::from_writer(out);
    writer.serialize((["window", "stage", "optimizer", "step", "loss"], &names))?;
    for row in history {
        let terms: Vec<Option<&f64>> = names.iter().map(|name| row.terms.get(*name)).collect();
        writer.serialize((row.window, row.stage, row.optimizer, row.step, row.loss(), terms))?;
    }
    writer.flush()
}

impl Model {
    /// The time, in the user's units, from which a draft has no field.
    pub fn untrained_from(&self) -> Option<f64> {
        let untrained = self.pieces().last().filter(|last| last.ansatz.lift.as_constant().is_some_and(f64::is_nan))?;
        Some(self.frame.origin[TIME] + untrained.span[0] * self.frame.duration)
    }
}
