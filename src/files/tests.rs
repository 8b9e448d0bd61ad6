use std::io::Write;

use flate2::write::DeflateEncoder;
use ndarray::{ArrayD, array};
use rawzip::{CompressionMethod, ZipArchiveWriter};

use super::array::{read_array, unpack};

const LIMIT: u64 = 1 << 20;

/// A .npy file. `shape` is as Python prints it.
pub fn npy(dtype: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let header = format!("{{'descr': '{dtype}', 'fortran_order': False, 'shape': {shape}, }}\n");
    [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), data].concat()
}

pub fn npy_of(shape: &str, numbers: &[f64]) -> Vec<u8> {
    npy("<f8", shape, &numbers.iter().flat_map(|number| number.to_le_bytes()).collect::<Vec<u8>>())
}

/// A compressed .npz file.
pub fn npz(arrays: &[(&str, Vec<u8>)]) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut archive = ZipArchiveWriter::new(&mut bytes);
    for (name, array) in arrays {
        let name = format!("{name}.npy");
        let (mut entry, config) =
            archive.new_file(&*name).compression_method(CompressionMethod::DEFLATE).start().unwrap();
        let mut writer = config.wrap(DeflateEncoder::new(&mut entry, Default::default()));
        writer.write_all(array).unwrap();
        let (encoder, descriptor) = writer.finish().unwrap();
        encoder.finish().unwrap();
        entry.finish(descriptor).unwrap();
    }
    archive.finish().unwrap();
    bytes
}

fn read(bytes: &[u8]) -> Result<ArrayD<f64>, String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    read_array(file.path(), LIMIT)
}

#[test]
fn every_real_type_is_read_in_either_byte_order() {
    for (element, little_endian, expected) in [
        ("f8", &(-1.5f64).to_le_bytes()[..], -1.5),
        ("f4", &(-1.5f32).to_le_bytes(), -1.5),
        ("f2", &[0x00, 0xbe], -1.5),
        ("i8", &(-1500i64).to_le_bytes(), -1500.0),
        ("i4", &(-1500i32).to_le_bytes(), -1500.0),
        ("i2", &(-1500i16).to_le_bytes(), -1500.0),
        ("i1", &[0xfd], -3.0),
        ("u8", &(1u64 << 63).to_le_bytes(), 2f64.powi(63)),
        ("u4", &4_000_000_000u32.to_le_bytes(), 4e9),
        ("u2", &60_000u16.to_le_bytes(), 6e4),
        ("u1", &[0xfd], 253.0),
    ] {
        let big_endian: Vec<u8> = little_endian.iter().rev().copied().collect();
        for (order, data) in [("<", little_endian), (">", &big_endian)] {
            let found = read(&npy(&format!("{order}{element}"), "(1,)", data));
            assert_eq!(found, Ok(array![expected].into_dyn()), "{order}{element}");
        }
    }
}

#[test]
fn an_archive_of_one_array_is_that_array() {
    let map = npy("|u1", "(2, 2)", &[1, 2, 3, 4]);
    assert_eq!(read(&npz(&[("speed", map)])), Ok(array![[1.0, 2.0], [3.0, 4.0]].into_dyn()));
}

#[test]
fn an_array_in_fortran_order_keeps_its_indices() {
    let transposed = array![[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]].reversed_axes();
    let mut bytes = Vec::new();
    ndarray_npy::WriteNpyExt::write_npy(&transposed, &mut bytes).unwrap();
    assert!(String::from_utf8_lossy(&bytes).contains("'fortran_order': True"));
    assert_eq!(read(&bytes), Ok(transposed.into_dyn()));
}

#[test]
fn unsound_arrays_are_refused() {
    let one = npy_of("(1,)", &[1.0]);
    let archive = npz(&[("speed", one.clone())]);
    for (bytes, expected) in [
        (npz(&[("x", one.clone()), ("speed", one)]), "holds the arrays [x, speed]"),
        (archive[..archive.len() / 2].to_vec(), "not a sound .npz file"),
        (npy("<c16", "(1,)", &[0; 16]), "of real numbers"),
        (npy_of("(2,)", &[1.0]), "of real numbers"),
        (npy("<f8", "(4294967296, 4294967296)", &[]), "the limit is"),
    ] {
        assert!(read(&bytes).is_err_and(|message| message.contains(expected)), "{expected}");
    }
}

#[test]
fn the_limit_bounds_all_that_an_archive_unpacks_to() {
    let zeros = npy("|u1", "(600000,)", &vec![0; 600_000]);
    let archive = npz(&[("a", zeros.clone()), ("b", zeros)]);
    assert!(archive.len() < 10_000);
    assert!(unpack(archive, LIMIT).is_err_and(|message| message.contains("unpacks to more than the limit")));
}
