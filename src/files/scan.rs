//! NIfTI-1 volumes, as scanners and segmentation tools save them: .nii, or .nii.gz.

use std::array::from_fn;
use std::io::Read;
use std::path::Path;

use flate2::read::MultiGzDecoder;
use ndarray::{ArrayD, Axis};
use nifti::{InMemNiftiObject, IntoNdArray, NiftiHeader, NiftiObject, Unit};

use super::{has_extension, read_bytes};

/// The sine of the angle from which an axis counts as tilted. It moves the far end of 500 voxels by half of one.
const TILTED: f64 = 1e-3;

/// A volume whose indices ascend along the scanner's x, y and z. An axis with one entry is left out.
pub struct Scan {
    pub entries: ArrayD<f64>,
    /// The middle of the first voxel, in metres; `None` if the volume is tilted.
    pub origin: Option<Vec<f64>>,
    pub spacing: Vec<f64>,
}

pub fn is_scan(path: &Path) -> bool {
    has_extension(path, "nii") || has_extension(path, "gz")
}

/// `limit` bounds the bytes of the file, and those that it unpacks to. The error is a message with its remedy.
pub fn read_scan(path: &Path, limit: u64) -> Result<Scan, String> {
    let bytes = read_bytes(path, limit)?;
    if has_extension(path, "gz") {
        decode(MultiGzDecoder::new(&bytes[..]).take(limit), limit)
    } else {
        decode(&bytes[..], limit)
    }
}

fn decode(source: impl Read, limit: u64) -> Result<Scan, String> {
    let damaged = |cause| format!("not a sound NIfTI-1 volume within {} MiB ({cause}); save it again", limit >> 20);
    let object = InMemNiftiObject::from_reader(source).map_err(damaged)?;
    let header = object.header().clone();
    let shape: Vec<usize> = header.dim().map_err(damaged)?.iter().map(|count| usize::from(*count)).collect();
    // Narrow types grow when they become f64, so allow no more entries than an f32 array could have.
    let most = limit as usize / size_of::<f32>();
    if shape.iter().product::<usize>() > most || shape.iter().skip(3).any(|count| *count > 1) {
        return Err(format!("has the shape {shape:?}; save one volume of at most {most} entries"));
    }
    let mut entries = object.into_volume().into_ndarray::<f64>().map_err(damaged)?;
    while entries.ndim() > 3 {
        entries = entries.remove_axis(Axis(3));
    }
    while entries.ndim() < 3 {
        entries.insert_axis_inplace(Axis(entries.ndim()));
    }
    oriented(entries, &header).ok_or_else(|| "its header gives no sound spacing or orientation; save it again".into())
}

fn oriented(entries: ArrayD<f64>, header: &NiftiHeader) -> Option<Scan> {
    let (steps, mut origin) = placement(header);
    let lengths = steps.map(|step| step.iter().map(|part| part * part).sum::<f64>().sqrt());
    // For each of the scanner's axes, the index that runs along it.
    let cosine = |index: usize, axis: usize| (steps[index][axis] / lengths[index]).abs();
    let along = |axis: usize| (0..3).find(|&index| cosine(index, axis) > std::f64::consts::FRAC_1_SQRT_2);
    let order = [along(0)?, along(1)?, along(2)?];
    if order[0] == order[1] || order[1] == order[2] || order[0] == order[2] {
        return None;
    }
    let is_upright = (0..3).all(|axis| (0..3).all(|index| index == order[axis] || cosine(index, axis) < TILTED));

    let mut entries = entries.permuted_axes(&order[..]);
    for axis in (0..3).filter(|&axis| steps[order[axis]][axis] < 0.0) {
        entries.invert_axis(Axis(axis));
        origin[axis] -= lengths[order[axis]] * (entries.len_of(Axis(axis)) as f64 - 1.0);
    }
    let kept: Vec<usize> = (0..3).filter(|&axis| entries.len_of(Axis(axis)) > 1).collect();
    let metres = match header.xyzt_to_space() {
        Ok(Unit::Meter) => 1.0,
        Ok(Unit::Micron) => 1e-6,
        _ => 1e-3,
    };
    Some(Scan {
        entries: entries.squeeze(),
        origin: is_upright.then(|| kept.iter().map(|&axis| metres * origin[axis]).collect()),
        spacing: kept.iter().map(|&axis| metres * lengths[order[axis]]).collect(),
    })
}

/// The step in the scanner's coordinates along each index, and the position of the first voxel. The standard prefers the
/// header's matrix, then its quaternion, and then its spacings alone.
fn placement(header: &NiftiHeader) -> ([[f64; 3]; 3], [f64; 3]) {
    if header.sform_code > 0 {
        let rows = [header.srow_x, header.srow_y, header.srow_z].map(|row| row.map(f64::from));
        return (from_fn(|index| rows.map(|row| row[index])), rows.map(|row| row[3]));
    }
    let used = |part: f32| if header.qform_code > 0 { f64::from(part) } else { 0.0 };
    let [b, c, d] = [header.quatern_b, header.quatern_c, header.quatern_d].map(used);
    let a = (1.0 - b * b - c * c - d * d).max(0.0).sqrt();
    let turned = [
        [a * a + b * b - c * c - d * d, 2.0 * (b * c + a * d), 2.0 * (b * d - a * c)],
        [2.0 * (b * c - a * d), a * a + c * c - b * b - d * d, 2.0 * (c * d + a * b)],
        [2.0 * (b * d + a * c), 2.0 * (c * d - a * b), a * a + d * d - b * b - c * c],
    ];
    let mut spacings: [f64; 3] = from_fn(|index| header.pixdim[index + 1].into());
    if used(header.pixdim[0]) < 0.0 {
        spacings[2] = -spacings[2];
    }
    let steps = from_fn(|index| turned[index].map(|part| part * spacings[index]));
    (steps, [header.quatern_x, header.quatern_y, header.quatern_z].map(used))
}
