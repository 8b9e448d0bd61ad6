//! A field on a grid as VTK image data, for ParaView.

use std::io::{self, Write};

use base64::prelude::*;
use ndarray::ArrayViewD;

use crate::config::points::Axis;

/// One image with `nodes` along `axes`, of which the last varies fastest in the arrays, each of which has a name.
pub fn write_image(mut out: impl Write, axes: &[Axis], nodes: &[usize], arrays: &[(String, &[f64])]) -> io::Result<()> {
    let along = |of: &dyn Fn(usize) -> String, none: &str| {
        (0..3).map(|axis| if axis < nodes.len() { of(axis) } else { none.to_owned() }).collect::<Vec<_>>().join(" ")
    };
    let extent = along(&|axis| format!("0 {}", nodes[axis] - 1), "0 0");
    let origin = along(&|axis| axes[axis].low.to_string(), "0");
    let spacing = along(&|axis| ((axes[axis].high - axes[axis].low) / (nodes[axis] - 1) as f64).to_string(), "1");
    writeln!(out, r#"<VTKFile type="ImageData" version="1.0" byte_order="LittleEndian" header_type="UInt64">"#)?;
    writeln!(out, r#"<ImageData WholeExtent="{extent}" Origin="{origin}" Spacing="{spacing}">"#)?;
    writeln!(out, r#"<Piece Extent="{extent}"><PointData Scalars="{}">"#, arrays[0].0)?;
    for (name, values) in arrays {
        // In VTK the first axis varies fastest.
        let turned = ArrayViewD::from_shape(nodes, values).map_err(io::Error::other)?.reversed_axes();
        let length = (8 * values.len() as u64).to_le_bytes();
        let bytes: Vec<u8> = length.into_iter().chain(turned.iter().flat_map(|value| value.to_le_bytes())).collect();
        let text = BASE64_STANDARD.encode(bytes);
        writeln!(out, r#"<DataArray type="Float64" Name="{name}" format="binary">{text}</DataArray>"#)?;
    }
    writeln!(out, "</PointData></Piece></ImageData></VTKFile>")
}

/// The index of a series of images: the time and the file of each.
pub fn write_series(mut out: impl Write, images: &[(f64, String)]) -> io::Result<()> {
    writeln!(out, r#"<VTKFile type="Collection" version="1.0"><Collection>"#)?;
    for (time, file) in images {
        writeln!(out, r#"<DataSet timestep="{time}" file="{}"/>"#, html_escape::encode_double_quoted_attribute(file))?;
    }
    writeln!(out, "</Collection></VTKFile>")
}
