//! `predict`.

use std::path::Path;

use serde_json::json;

use super::arguments::FieldOutput;
use super::output::{deliver, sites};
use crate::error::Result;
use crate::run::{Model, store};

pub fn predict(folder: &Path, output: &FieldOutput, json: bool) -> Result<()> {
    let model = Model::load(&folder.join(store::FILE))?;
    let sites = sites(output, &model.frame, None)?;
    let values = if output.peak { model.peak(sites.points()) } else { model.predict(sites.points()) };
    deliver(output, "predict", &model.frame, &sites, &values, json.then(|| json!({})))
}
