//! What an unfinished run leaves for `predict`: its history, and its best field so far.

use std::io::Write;
use std::path::Path;

use super::{HistoryRow, Model, store};
use crate::collocation::Piece;
use crate::error::Result;
use crate::files::write_whole;
use crate::formula::TIME;
use crate::journal::Draft;
use crate::problem::Problem;
use crate::report::table;

/// `pieces` are the first windows of time, or all of them.
pub fn draft(problem: &Problem, mut pieces: Vec<Piece>, history: &[HistoryRow]) -> Draft {
    let end = problem.extent[TIME];
    // The last window would otherwise be extrapolated over the rest of the span.
    if let Some(last) = pieces.last().filter(|last| last.span[1] < (1.0 - 1e-12) * end) {
        let mut untrained = Piece { span: [last.span[1], end], ..last.clone() };
        untrained.ansatz.lift = f64::NAN.into();
        pieces.push(untrained);
    }
    let model = Model::of(problem, pieces);
    let history = history.to_vec();
    Box::new(move |folder| write_training(folder, &model, &history))
}

/// The history, and the weights if there are any.
pub fn write_training(folder: &Path, model: &Model, history: &[HistoryRow]) -> Result<()> {
    write_whole(&folder.join("history.csv"), |file| table::write_history(file, history))?;
    if model.pieces.is_empty() {
        return Ok(());
    }
    write_whole(&folder.join(store::FILE), |file| file.write_all(&model.to_bytes()))
}

impl Model {
    pub(super) fn of(problem: &Problem, pieces: Vec<Piece>) -> Self {
        Self { frame: problem.frame.clone(), inside: problem.inside.clone(), pieces }
    }

    /// The time, in the user's units, from which a draft has no field.
    pub(super) fn untrained_from(&self) -> Option<f64> {
        let untrained = self.pieces.last().filter(|last| last.ansatz.lift.as_constant().is_some_and(f64::is_nan))?;
        Some(self.frame.origin[TIME] + untrained.span[0] * self.frame.duration)
    }
}
