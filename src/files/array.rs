//! NumPy's arrays of real numbers: a .npy file holds one, and a .npz file is a zip archive of them.

use std::io::Read;
use std::path::Path;

use flate2::bufread::DeflateDecoder;
use half::f16;
use ndarray::{ArrayD, IxDyn, ShapeBuilder};
use ndarray_npy::npy::header::Header;
use rawzip::{CompressionMethod, ZipArchive};

use super::read_bytes;

const ZIP_SIGNATURE: &[u8] = b"PK";
const NOT_AN_ARRAY: &str = "not a .npy array of real numbers; save it with numpy.save";

/// An array as it is stored.
pub struct StoredArray {
    /// Its name in a .npz file; empty in a .npy file.
    pub name: String,
    bytes: Vec<u8>,
    limit: u64,
}

/// The only array of a file. Each error here is a message with its remedy.
pub fn read_array(path: &Path, limit: u64) -> Result<ArrayD<f64>, String> {
    match &read_arrays(path, limit)?[..] {
        [array] => array.numbers(),
        arrays => Err(format!("holds the arrays [{}]; save the one that is meant by itself", array_names(arrays))),
    }
}

/// `limit` bounds the bytes of the file, and those that it unpacks to.
pub fn read_arrays(path: &Path, limit: u64) -> Result<Vec<StoredArray>, String> {
    unpack(read_bytes(path, limit)?, limit)
}

pub fn array_names(arrays: &[StoredArray]) -> String {
    arrays.iter().map(|array| &*array.name).collect::<Vec<_>>().join(", ")
}

pub(crate) fn unpack(bytes: Vec<u8>, limit: u64) -> Result<Vec<StoredArray>, String> {
    if !bytes.starts_with(ZIP_SIGNATURE) {
        return Ok(vec![StoredArray { name: String::new(), bytes, limit }]);
    }
    let archive = ZipArchive::from_slice(&bytes).map_err(damaged)?;
    let mut room = limit;
    let mut arrays = Vec::new();
    for record in archive.entries() {
        let record = record.map_err(damaged)?;
        let entry = archive.get_entry(record.wayfinder()).map_err(damaged)?;
        let contents: Box<dyn Read> = match record.compression_method() {
            CompressionMethod::STORE => Box::new(entry.data()),
            _ => Box::new(DeflateDecoder::new(entry.data())),
        };
        // An archive may understate its sizes, so count what comes out.
        let mut bytes = Vec::new();
        entry.verifying_reader(contents).take(room + 1).read_to_end(&mut bytes).map_err(damaged)?;
        let too_large = || format!("unpacks to more than the limit of {} MiB; use smaller arrays", limit >> 20);
        room = room.checked_sub(bytes.len() as u64).ok_or_else(too_large)?;
        let name = String::from_utf8_lossy(record.file_path().as_ref()).trim_end_matches(".npy").to_owned();
        arrays.push(StoredArray { name, bytes, limit });
    }
    Ok(arrays)
}

fn damaged(cause: impl std::fmt::Display) -> String {
    format!("not a sound .npz file ({cause}); save it with numpy.savez")
}

impl StoredArray {
    pub fn numbers(&self) -> Result<ArrayD<f64>, String> {
        let mut data = &self.bytes[..];
        let header = Header::from_reader(&mut data).map_err(|_| NOT_AN_ARRAY)?;
        let count = header.shape.iter().fold(1, |count: usize, length| count.saturating_mul(*length));
        // Narrow types grow when they become f64, so allow no more entries than an f32 array could have.
        let most = self.limit as usize / size_of::<f32>();
        if count > most {
            return Err(format!("has the shape {:?}, and the limit is {most} entries; thin it", header.shape));
        }
        let numbers = header.type_descriptor.as_string().and_then(|dtype| widen(dtype, data, count));
        let shape = IxDyn(&header.shape).set_f(header.layout.is_fortran());
        numbers.and_then(|numbers| ArrayD::from_shape_vec(shape, numbers).ok()).ok_or_else(|| NOT_AN_ARRAY.into())
    }
}

/// `dtype` has the byte order, the kind and the width, as in `<f8`.
fn widen(dtype: &str, data: &[u8], count: usize) -> Option<Vec<f64>> {
    let (order, element) = dtype.split_at_checked(1)?;
    macro_rules! each {
        ($element:ty, $to_f64:expr) => {{
            let from_bytes = if order == ">" { <$element>::from_be_bytes } else { <$element>::from_le_bytes };
            let (entries, rest) = data.as_chunks();
            let is_whole = entries.len() == count && rest.is_empty();
            is_whole.then(|| entries.iter().copied().map(from_bytes).map($to_f64).collect())
        }};
    }
    match element {
        "f8" => each!(f64, f64::from),
        "f4" => each!(f32, f64::from),
        "f2" => each!(f16, f16::to_f64_const),
        "i8" => each!(i64, |entry| entry as f64),
        "i4" => each!(i32, f64::from),
        "i2" => each!(i16, f64::from),
        "i1" => each!(i8, f64::from),
        "u8" => each!(u64, |entry| entry as f64),
        "u4" => each!(u32, f64::from),
        "u2" => each!(u16, f64::from),
        "u1" => each!(u8, f64::from),
        _ => None,
    }
}
