//! A model as one safetensors file: the weights, and the transform as tables of operations.
//! Nothing is derived again on loading, so a stored model predicts the same under any later defaults.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use serde::{Deserialize, Serialize};

use super::{Field, Model};
use crate::basis::local::Sum;
use crate::basis::{Ansatz, Part, Piece};
use crate::config::schema::Precision;
use crate::error::{Error, Result};
use crate::formula::{Formula, TIME};
use crate::network::Compute;
use crate::network::{Architecture, Layout, Network};
use crate::problem::Frame;

/// The newest version of the run folder's format. A run is written in the oldest that can hold it.
const FORMAT: u32 = 2;
/// The tensor of bytes that holds local networks, in postcard's encoding.
const LOCAL: &str = "local";
pub const FILE: &str = "weights.safetensors";
/// The metadata entry that holds the `Header`, as TOML.
const ENTRY: &str = "pinnwave";

#[derive(Serialize, Deserialize)]
struct Header {
    format: u32,
    frame: Frame,
    /// Left out for local networks.
    #[serde(flatten)]
    windows: Option<Windows>,
}

#[derive(Serialize, Deserialize)]
struct Windows {
    spans: Vec<[f64; 2]>,
    parts: usize,
    architecture: Architecture,
}

/// The name, shape and place in the parameters of each tensor of a network.
fn network_tensors(layout: &Layout) -> Vec<(String, Vec<usize>, std::ops::Range<usize>)> {
    let layers = layout.layers.iter().enumerate().flat_map(|(index, layer)| {
        let biases = layer.range().end - layer.outputs;
        [
            (format!("layer{index}.weight"), vec![layer.inputs, layer.outputs], layer.offset..biases),
            (format!("layer{index}.bias"), vec![layer.outputs], biases..layer.range().end),
        ]
    });
    let slope =
        layout.architecture.adaptive_slope.map(|_| ("slope".to_owned(), vec![1], layout.count - 1..layout.count));
    layers.chain(slope).collect()
}

fn formula_tensor((name, formula): (String, &Formula)) -> (String, Vec<usize>, Vec<f64>) {
    let rows = formula.to_rows();
    (name, vec![rows.len(), 5], rows.into_flattened())
}

impl Model {
    pub fn format(&self) -> u32 {
        if self.frame.is_steady || matches!(self.field, Field::Local(_)) { 2 } else { 1 }
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let mut tensors = vec![formula_tensor(("inside".to_owned(), &self.inside))];
        for (window, Piece { ansatz, network, .. }) in self.pieces().iter().enumerate() {
            let weights = network_tensors(&network.layout)
                .into_iter()
                .map(|(name, shape, range)| (name, shape, network.parameters[range].to_vec()));
            let parts = ansatz.parts.iter().enumerate().flat_map(|(index, part)| {
                let inputs = part
                    .inputs
                    .iter()
                    .enumerate()
                    .map(move |(input, formula)| (format!("part{index}.input{input}"), formula));
                inputs.chain([(format!("part{index}.factor"), &part.factor)])
            });
            let formulas = parts.chain([("lift".to_owned(), &ansatz.lift)]).map(formula_tensor);
            tensors.extend(
                weights.chain(formulas).map(|(name, shape, values)| (format!("window{window}.{name}"), shape, values)),
            );
        }
        let windows = self.pieces().first().map(|first| Windows {
            spans: self.pieces().iter().map(|piece| piece.span).collect(),
            parts: first.ansatz.parts.len(),
            architecture: first.network.layout.architecture.clone(),
        });
        let header = Header { format: self.format(), frame: self.frame.clone(), windows };
        let metadata = HashMap::from([(ENTRY.to_owned(), toml::to_string(&header).expect("the header is plain data"))]);
        let local = match &self.field {
            Field::Windows(_) => None,
            Field::Local(sum) => Some(postcard::to_vec(sum).expect("networks are plain data")),
        };
        let numbers = tensors
            .iter()
            .map(|(name, shape, values)| (&**name, Dtype::F64, shape.clone(), bytemuck::cast_slice(values)));
        let bytes = local.iter().map(|bytes| (LOCAL, Dtype::U8, vec![bytes.len()], &bytes[..]));
        let view = |(name, kind, shape, bytes)| {
            (name, TensorView::new(kind, shape, bytes).expect("shapes match their values"))
        };
        safetensors::serialize(numbers.chain(bytes).map(view), Some(metadata)).expect("tensors are valid")
    }

    pub fn load(path: &Path) -> Result<Self> {
        let refuse = |message: &str| Error::input(path.display(), message);
        let bytes = std::fs::read(path)
            .map_err(|cause| refuse(&format!("cannot read it: {cause}; give a folder that `pinnwave train` wrote")))?;
        let damaged = || refuse("damaged, or not written by pinnwave; train the run again");
        let header = read_header(&bytes).ok_or_else(damaged)?;
        if header.get("format").and_then(toml::Value::as_integer).is_some_and(|format| format > FORMAT.into()) {
            return Err(refuse("written in the format of a newer pinnwave; upgrade to read it"));
        }
        header.try_into().ok().and_then(|header| read_model(&bytes, header)).ok_or_else(damaged)
    }
}

fn read_header(bytes: &[u8]) -> Option<toml::Table> {
    SafeTensors::read_metadata(bytes).ok()?.1.metadata().as_ref()?.get(ENTRY)?.parse().ok()
}

fn read_model(bytes: &[u8], Header { frame, windows, .. }: Header) -> Option<Model> {
    let has_bounds = frame.axes.iter().all(|axis| axis.index <= TIME && axis.low < axis.high);
    (has_bounds && (2..=4).contains(&frame.axes.len())).then_some(())?;
    let file = SafeTensors::deserialize(bytes).ok()?;
    let field = match windows {
        Some(windows) => Field::Windows(read_windows(&file, windows, bytes.len())?),
        None => Field::Local(postcard::from_bytes(file.tensor(LOCAL).ok()?.data()).ok().filter(Sum::is_whole)?),
    };
    let inside = Formula::from_rows(numbers(&file, "inside")?.as_chunks().0)?;
    Some(Model { frame, inside, field, compute: Compute::cpu(Precision::F64) })
}

fn numbers(file: &SafeTensors, name: &str) -> Option<Vec<f64>> {
    let tensor = file.tensor(name).ok().filter(|tensor| tensor.dtype() == Dtype::F64)?;
    Some(bytemuck::pod_collect_to_vec::<u8, f64>(tensor.data()))
}

/// No layer can be wider than the file is long.
fn read_windows(
    file: &SafeTensors,
    Windows { spans, parts, architecture }: Windows,
    length: usize,
) -> Option<Vec<Piece>> {
    let widths = architecture.hidden.iter().chain([&architecture.inputs]).all(|width| (1..length).contains(width));
    if !widths || architecture.features > length || spans.is_empty() || parts == 0 {
        return None;
    }
    let layout = Arc::new(Layout::new(architecture));
    let piece = |(window, span): (usize, [f64; 2])| {
        let values = |name: &str| numbers(file, &format!("window{window}.{name}"));
        let formula = |name: &str| Formula::from_rows(values(name)?.as_chunks().0);
        let part = |index: usize| {
            let inputs = (0..layout.architecture.inputs).map(|input| formula(&format!("part{index}.input{input}")));
            Some(Part { factor: formula(&format!("part{index}.factor"))?, inputs: inputs.collect::<Option<_>>()? })
        };
        let tensors = network_tensors(&layout)
            .into_iter()
            .map(|(name, _, range)| values(&name).filter(|values| values.len() == range.len()));
        let network = Network { layout: layout.clone(), parameters: tensors.collect::<Option<Vec<_>>>()?.concat() };
        Some(Piece {
            span,
            network,
            ansatz: Ansatz { lift: formula("lift")?, parts: (0..parts).map(part).collect::<Option<_>>()? },
        })
    };
    spans.into_iter().enumerate().map(piece).collect()
}
