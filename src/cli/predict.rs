//! `predict`.

use std::path::Path;

use serde_json::json;

use super::arguments::FieldOutput;
use super::output::{deliver, sites};
use super::say;
use crate::archive::open_run;
use crate::error::Result;

pub fn predict(folder: &Path, output: &FieldOutput, json: bool) -> Result<()> {
    let (model, warnings) = open_run(folder)?;
    warnings.iter().for_each(|warning| say(format!("warning: {warning}")));
    let sites = sites(output, &model.frame, None)?;
    let values = if output.peak { model.peak(sites.points()) } else { model.predict(sites.points()) };
    deliver(output, "predict", &model.frame, &sites, &values, json.then(|| json!({ "warnings": warnings })))
}
