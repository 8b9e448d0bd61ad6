//! `predict`.

use std::path::Path;

use serde_json::json;

use super::arguments::{Arguments, FieldOutput};
use super::output::Recording;
use super::say;
use crate::archive::open_run;
use crate::config::schema::Precision;
use crate::device::DeviceChoice;
use crate::error::Result;
use crate::formula::Point;
use crate::network::Compute;
use crate::norms::peak;
use crate::simd::difference;
use crate::solve::Model;

/// Points at which a GPU's values are compared with the CPU's.
const SAMPLE: usize = 1024;
/// Of the largest value. A network that was trained in f32 is well within it, but least squares can leave large
/// weights that cancel.
const TOLERANCE: f64 = 1e-4;

pub fn predict(folder: &Path, output: &FieldOutput, arguments: &Arguments) -> Result<()> {
    let (model, warnings) = open_run(folder)?;
    warnings.iter().for_each(|warning| say(format!("warning: {warning}")));
    let recording = Recording::new(output, &model.frame, None)?;
    let points = recording.points();
    let moved = if arguments.device.is_gpu() { on_gpu(&model, arguments.device, &points)? } else { None };
    let model = moved.as_ref().unwrap_or(&model);
    let answers = if recording.needs_peaks() { model.peak(&points) } else { model.predict(&points) };
    let facts = arguments.json.then(|| json!({ "warnings": warnings }));
    recording.deliver("predict", &recording.values(answers), facts, |_| Ok(()))
}

/// The model on a card, if that can evaluate it.
fn on_gpu(model: &Model, device: DeviceChoice, points: &[Point]) -> Result<Option<Model>> {
    if model.pieces().first().is_none_or(|piece| piece.network.layout.architecture.hidden.is_empty()) {
        say("note: only a network with hidden layers uses the GPU, so this one is evaluated in f64 on the CPU");
        return Ok(None);
    }
    let moved = Model { compute: Compute::select(device, Precision::F32)?, ..model.clone() };
    // Positions may come without times, so the sample takes its own.
    let times = model.frame.even_times(SAMPLE);
    let positions = points.iter().step_by(points.len().div_ceil(SAMPLE).max(1)).cycle();
    let sample: Vec<Point> = positions.zip(times).map(|(&[x, y, z, _], t)| [x, y, z, t]).collect();
    let [exact, found] = [model, &moved].map(|model| model.predict(&sample));
    // Outside the domain there is no field.
    let (exact, found): (Vec<f64>, Vec<f64>) = exact.into_iter().zip(found).filter(|pair| pair.0.is_finite()).unzip();
    if peak(&difference(&found, &exact)) <= TOLERANCE * peak(&exact) {
        say(format!("Evaluating on the GPU ({}) in f32", moved.compute.adapter().unwrap_or_default()));
        return Ok(Some(moved));
    }
    say("note: f32 is too coarse for these weights, so they are evaluated in f64 on the CPU");
    Ok(None)
}
