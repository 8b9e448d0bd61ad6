//! A model as one safetensors file: the weights, and the transform as tables of operations.
//! Nothing is derived again on loading, so a stored model predicts the same under any later defaults.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use serde::{Deserialize, Serialize};

use super::Model;
use crate::basis::{Ansatz, Part, Piece};
use crate::error::{Error, Result};
use crate::formula::{Formula, TIME};
use crate::network::{Architecture, Layout, Network};
use crate::problem::Frame;

/// The version of the run folder's format.
pub const FORMAT: u32 = 1;
pub const FILE: &str = "weights.safetensors";
/// The metadata entry that holds the `Header`, as TOML.
const ENTRY: &str = "pinnwave";

#[derive(Serialize, Deserialize)]
struct Header {
    format: u32,
    spans: Vec<[f64; 2]>,
    parts: usize,
    frame: Frame,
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
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut tensors = vec![formula_tensor(("inside".to_owned(), &self.inside))];
        for (window, Piece { ansatz, network, .. }) in self.pieces.iter().enumerate() {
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
        let header = Header {
            format: FORMAT,
            spans: self.pieces.iter().map(|piece| piece.span).collect(),
            parts: self.pieces[0].ansatz.parts.len(),
            frame: self.frame.clone(),
            architecture: self.pieces[0].network.layout.architecture.clone(),
        };
        let metadata = HashMap::from([(ENTRY.to_owned(), toml::to_string(&header).expect("the header is plain data"))]);
        let view = |shape: &[usize], values| {
            TensorView::new(Dtype::F64, shape.to_vec(), bytemuck::cast_slice(values))
                .expect("shapes match their values")
        };
        safetensors::serialize(tensors.iter().map(|(name, shape, values)| (name, view(shape, values))), Some(metadata))
            .expect("tensors are valid")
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

fn read_model(bytes: &[u8], header: Header) -> Option<Model> {
    let Header { spans, parts, frame, architecture, .. } = header;
    let widths = architecture.hidden.iter().chain([&architecture.inputs]).all(|width| (1..bytes.len()).contains(width));
    let bounds =
        (2..=4).contains(&frame.axes.len()) && frame.axes.iter().all(|axis| axis.index <= TIME && axis.low < axis.high);
    if !widths || !bounds || architecture.features > bytes.len() || spans.is_empty() || parts == 0 {
        return None;
    }
    let (file, layout) = (SafeTensors::deserialize(bytes).ok()?, Arc::new(Layout::new(architecture)));
    let tensor = |name: &str| {
        let tensor = file.tensor(name).ok().filter(|tensor| tensor.dtype() == Dtype::F64)?;
        Some(bytemuck::pod_collect_to_vec::<u8, f64>(tensor.data()))
    };
    let piece = |(window, span): (usize, [f64; 2])| {
        let values = |name: &str| tensor(&format!("window{window}.{name}"));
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
    Some(Model {
        frame,
        inside: Formula::from_rows(tensor("inside")?.as_chunks().0)?,
        pieces: spans.into_iter().enumerate().map(piece).collect::<Option<_>>()?,
    })
}
