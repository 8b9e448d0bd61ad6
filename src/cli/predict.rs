//! `predict`.

use std::path::Path;

use serde_json::json;

use super::arguments::FieldOutput;
use super::output::Recording;
use super::say;
use crate::archive::open_run;
use crate::error::Result;

pub fn predict(folder: &Path, output: &FieldOutput, json: bool) -> Result<()> {
    let (model, warnings) = open_run(folder)?;
    warnings.iter().for_each(|warning| say(format!("warning: {warning}")));
    let recording = Recording::new(output, &model.frame, None)?;
    let points = recording.points();
    let answers = if recording.needs_peaks() { model.peak(&points) } else { model.predict(&points) };
    recording.deliver("predict", &recording.values(answers), json.then(|| json!({ "warnings": warnings })))
}
