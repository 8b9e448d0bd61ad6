//! Reading with a limit, and writing all or nothing.

pub mod array;
pub mod scan;
#[cfg(test)]
pub mod tests;

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

use crate::error::{Error, Result};
pub use array::read_array;

/// The ending of a file that is still being written.
pub const DRAFT: &str = ".part";

/// The error is a message with its remedy.
pub fn read_bytes(path: &Path, limit: u64) -> Result<Vec<u8>, String> {
    let too_large = || format!("larger than the limit of {} MiB; use a smaller file", limit >> 20);
    if path.metadata().is_ok_and(|file| file.len() > limit) {
        return Err(too_large());
    }
    // A pipe has no length until it is read.
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|file| file.take(limit + 1).read_to_end(&mut bytes));
    let length = read.map_err(|cause| format!("cannot read it: {cause}; check the path"))?;
    if length as u64 > limit { Err(too_large()) } else { Ok(bytes) }
}

/// Follows a byte-order mark, and takes UTF-8 without one.
pub fn read_text(path: &Path, limit: u64) -> Result<String> {
    let bytes = read_bytes(path, limit).map_err(|message| Error::input(path.display(), message))?;
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    if is_malformed {
        let remedy = "save it again as UTF-8, which Excel calls \"CSV UTF-8\"";
        return Err(Error::input(path.display(), format!("is not UTF-8 text; {remedy}")));
    }
    Ok(text.into_owned())
}

pub fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|found| found.eq_ignore_ascii_case(extension))
}

/// The file appears whole or not at all, even if the disk fills or the power fails.
pub fn write_whole(path: &Path, fill: impl FnOnce(&mut File) -> io::Result<()>) -> Result<()> {
    // A pipe, a device or a link is written through, not replaced.
    if path.symlink_metadata().is_ok_and(|entry| !entry.is_file()) {
        return File::create(path).and_then(|mut file| fill(&mut file)).map_err(|cause| Error::write(path, cause));
    }
    let draft = path.with_file_name(format!(".{}{DRAFT}", path.file_name().unwrap_or_default().display()));
    let written = File::create(&draft)
        .and_then(|mut file| fill(&mut file).and_then(|()| file.sync_all()))
        .and_then(|()| fs::rename(&draft, path));
    written.map_err(|cause| {
        fs::remove_file(&draft).ok();
        Error::write(path, cause)
    })
}
