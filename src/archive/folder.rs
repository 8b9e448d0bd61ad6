//! Output folders. A lock, which ends with its process, keeps a second process out.

use std::fs::{self, File, TryLockError};
use std::io::Write;
use std::path::{Path, PathBuf};

use toml::Table;

use crate::config::difference;
use crate::error::{Error, Result};
use crate::files::{DRAFT, write_whole};

const LOCK: &str = ".lock";

/// What a folder may hold already.
#[derive(Clone, Copy, PartialEq)]
pub enum Entry {
    New,
    /// Earlier work of the kind that leaves this file.
    Resume(&'static str),
    /// Likewise, while other shards work in it.
    Shared(&'static str),
}

pub struct Folder {
    pub path: PathBuf,
    created: bool,
    _lock: File,
}

/// Whether there is nothing in a folder but what a killed process may have left.
fn is_bare(path: &Path) -> bool {
    let is_ours = |name: &str| name.starts_with(LOCK) || name.starts_with('.') && name.ends_with(DRAFT);
    fs::read_dir(path)
        .is_ok_and(|mut all| all.all(|entry| entry.is_ok_and(|entry| is_ours(&entry.file_name().to_string_lossy()))))
}

impl Folder {
    /// `chosen`; or without it, `results/NAME` or the first of `NAME-2`, `NAME-3`, … that is free.
    pub fn claim(chosen: Option<&Path>, name: &str, entry: Entry) -> Result<Self> {
        if let Some(path) = chosen {
            return Self::try_claim(path, entry)?.map_err(|reason| Error::input(path.display(), reason));
        }
        let numbered = (2..).map(|number| format!("{name}-{number}"));
        let paths = [name.to_owned()].into_iter().chain(numbered).map(|name| Path::new("results").join(name));
        let mut claims = paths.map(|path| Self::try_claim(&path, Entry::New).map(Result::ok));
        claims.find_map(Result::transpose).expect("the names never run out")
    }

    /// The inner error says why the folder is taken.
    fn try_claim(path: &Path, entry: Entry) -> Result<Result<Self, &'static str>> {
        let taken = || match entry {
            _ if !path.exists() || is_bare(path) => None,
            Entry::New => Some(
                "is taken, and nothing is overwritten; give --out a new or empty folder, or add --resume to continue a run",
            ),
            Entry::Resume(mark) | Entry::Shared(mark) => (!path.join(mark).exists())
                .then_some("holds other files, and nothing that this command can continue; choose another --out"),
        };
        let refuse = |cause| Error::input(path.display(), format!("cannot write there: {cause}; choose another --out"));
        if let Some(reason) = taken() {
            return Ok(Err(reason));
        }
        let (created, is_shared) = (!path.exists(), matches!(entry, Entry::Shared(_)));
        let lock = fs::create_dir_all(path).and_then(|()| open_lock(&path.join(LOCK))).map_err(refuse)?;
        match if is_shared { lock.try_lock_shared() } else { lock.try_lock() } {
            // Another process may have come and gone since the first look.
            Ok(()) => {
                Ok(taken().map_or(Ok(Self { path: path.to_owned(), created: created && !is_shared, _lock: lock }), Err))
            }
            Err(TryLockError::WouldBlock) => {
                Ok(Err("another pinnwave is at work there; wait for it, or choose another --out"))
            }
            Err(TryLockError::Error(cause)) => Err(refuse(cause)),
        }
    }

    /// Runs `work` while no other shard runs any.
    pub fn in_turn<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let path = self.path.join(format!("{LOCK}-turn"));
        let turn = open_lock(&path).and_then(|turn| turn.lock().map(|()| turn));
        turn.map_err(|cause| Error::write(&path, cause)).and_then(|_turn| work())
    }

    pub fn write(&self, name: &str, fill: impl FnOnce(&mut File) -> std::io::Result<()>) -> Result<()> {
        write_whole(&self.path.join(name), fill)
    }

    /// Records `table` under `name`, or refuses it if an earlier process recorded another.
    pub fn record(&self, name: &str, table: &Table) -> Result<()> {
        let path = self.path.join(name);
        if !path.exists() {
            return self.write(name, |file| write!(file, "{table}"));
        }
        let recorded = fs::read_to_string(&path).ok().and_then(|text| text.parse().ok());
        let recorded = recorded.ok_or_else(|| Error::input(path.display(), "damaged; start again in a new folder"))?;
        difference(&recorded, table).map_or(Ok(()), |change| Err(self.changed(change)))
    }

    pub fn changed(&self, change: impl std::fmt::Display) -> Error {
        Error::input(
            self.path.display(),
            format!("was started with other settings: {change}; undo that, or choose another --out"),
        )
    }
}

fn open_lock(path: &Path) -> std::io::Result<File> {
    File::options().read(true).append(true).create(true).open(path)
}

impl Drop for Folder {
    /// A folder that we made and never filled goes too.
    fn drop(&mut self) {
        if self.created && is_bare(&self.path) {
            fs::remove_file(self.path.join(LOCK)).and_then(|()| fs::remove_dir(&self.path)).ok();
        }
    }
}
