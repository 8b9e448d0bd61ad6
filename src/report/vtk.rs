//! A field on a grid as VTK image data, for ParaView.

use std::io::{self, Write};

use base64::prelude::*;
use ndarray::ArrayViewD;

use super::field::Sites;

impl Sites {
    /// One file holds every time. Only a regular grid can be written.
    pub fn write_vti(&self, mut out: impl Write, values: &[f64]) -> io::Result<()> {
        let Self::Product { columns, times, nodes: Some(nodes), .. } = self else {
            return Err(io::ErrorKind::InvalidInput.into());
        };
        let along = |of: &dyn Fn(usize) -> String, none: &str| {
            (0..3).map(|axis| if axis < nodes.len() { of(axis) } else { none.to_owned() }).collect::<Vec<_>>().join(" ")
        };
        let extent = along(&|axis| format!("0 {}", nodes[axis] - 1), "0 0");
        let origin = along(&|axis| format!("{:e}", columns[axis].low), "0");
        let spacing =
            along(&|axis| format!("{:e}", (columns[axis].high - columns[axis].low) / (nodes[axis] - 1) as f64), "1");
        let listed: Vec<String> = times.iter().flatten().map(|time| format!("{time:e}")).collect();
        let steps = times.as_ref().map_or(String::new(), |_| format!(r#" TimeValues="{}""#, listed.join(" ")));
        writeln!(out, r#"<VTKFile type="ImageData" version="1.0" byte_order="LittleEndian" header_type="UInt64">"#)?;
        writeln!(out, r#"<ImageData WholeExtent="{extent}" Origin="{origin}" Spacing="{spacing}"{steps}>"#)?;
        writeln!(out, r#"<Piece Extent="{extent}"><PointData Scalars="u">"#)?;
        for (index, level) in values.chunks(nodes.iter().product()).enumerate() {
            // In VTK the first axis varies fastest.
            let turned = ArrayViewD::from_shape(&nodes[..], level).map_err(io::Error::other)?.reversed_axes();
            let bytes = (8 * level.len() as u64)
                .to_le_bytes()
                .into_iter()
                .chain(turned.iter().flat_map(|value| value.to_le_bytes()));
            let step = times.as_ref().map_or(String::new(), |_| format!(r#" TimeStep="{index}""#));
            let text = BASE64_STANDARD.encode(bytes.collect::<Vec<u8>>());
            writeln!(out, r#"<DataArray type="Float64" Name="u" format="binary"{step}>{text}</DataArray>"#)?;
        }
        writeln!(out, "</PointData></Piece></ImageData></VTKFile>")
    }
}
