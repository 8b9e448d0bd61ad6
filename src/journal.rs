//! Checkpoints. A run is a fixed sequence of deterministic steps, so a journal of their results, and the state of the
//! step in hand, is all that it needs to go on to the same bits.

use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::files::write_whole;

pub const FILE: &str = "checkpoint.bin";
/// The steps may differ between versions, so a checkpoint starts with the one that wrote it.
const SIGNATURE: &str = concat!("pinnwave ", env!("CARGO_PKG_VERSION"), " checkpoint 1\n");
/// Checkpoints are at least this many times as far apart as they take to write.
const THRIFT: u32 = 20;

/// Any value, to the bit.
#[derive(Serialize, Deserialize)]
pub struct State(Vec<u8>);

impl State {
    pub fn of(value: &impl Serialize) -> Self {
        Self(postcard::to_allocvec(value).expect("states are plain data"))
    }

    pub fn read<T: DeserializeOwned>(&self) -> T {
        postcard::from_bytes(&self.0).expect("a checkpoint that passed its checks holds what was written")
    }
}

/// When to write a checkpoint.
#[derive(Clone)]
pub struct Schedule {
    pub interval: Duration,
    /// Set by a signal: write one now, and stop.
    pub stop: Arc<AtomicBool>,
}

#[derive(Default, Serialize, Deserialize)]
struct Contents {
    results: Vec<State>,
    unfinished: Option<State>,
    seconds: f64,
}

pub struct Journal {
    contents: Contents,
    /// Steps begun in this process.
    begun: usize,
    opened: Instant,
    due: Instant,
    store: Option<(PathBuf, Schedule)>,
}

impl Journal {
    /// One that keeps nothing.
    pub fn none() -> Self {
        Self { contents: Contents::default(), begun: 0, opened: Instant::now(), due: Instant::now(), store: None }
    }

    /// The journal of the run in `folder`, with whatever an earlier process left there.
    pub fn open(folder: &Path, schedule: &Schedule) -> Result<Self> {
        let path = folder.join(FILE);
        let refuse = |fault: &str| Error::input(path.display(), format!("{fault}; delete it to start the run again"));
        let contents = match std::fs::read(&path) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => Contents::default(),
            Err(cause) => return Err(refuse(&format!("cannot read it: {cause}"))),
            Ok(bytes) => {
                let whole = bytes.split_last_chunk().filter(|(body, sum)| crc32fast::hash(body).to_le_bytes() == **sum);
                let body = whole.ok_or_else(|| refuse("truncated or damaged"))?.0.strip_prefix(SIGNATURE.as_bytes());
                body.and_then(|body| postcard::from_bytes(body).ok())
                    .ok_or_else(|| refuse("written by another version of pinnwave, which can finish the run"))?
            }
        };
        let due = Instant::now() + schedule.interval;
        Ok(Self { contents, due, store: Some((folder.to_owned(), schedule.clone())), ..Self::none() })
    }

    /// Seconds of work, with those of earlier processes up to their last checkpoint.
    pub fn seconds(&self) -> f64 {
        self.contents.seconds + self.opened.elapsed().as_secs_f64()
    }

    /// The result of `work`, which runs unless an earlier process finished it. Steps do not nest.
    pub fn step<T: Serialize + DeserializeOwned>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.begun += 1;
        if let Some(result) = self.contents.results.get(self.begun - 1) {
            return Ok(result.read());
        }
        let result = work(self)?;
        self.contents.results.extend(self.store.as_ref().map(|_| State::of(&result)));
        self.save_if_due(|| None).map(|()| result)
    }

    /// The last state that an earlier process offered in this step.
    pub fn resumed<T: DeserializeOwned>(&mut self) -> Option<T> {
        self.contents.unfinished.take().map(|state| state.read())
    }

    /// Writes a checkpoint with the state of the step in hand, if one is due.
    pub fn offer(&mut self, state: impl FnOnce() -> State) -> Result<()> {
        self.save_if_due(|| Some(state()))
    }

    fn save_if_due(&mut self, unfinished: impl FnOnce() -> Option<State>) -> Result<()> {
        let Some((folder, schedule)) = &self.store else { return Ok(()) };
        let (stopping, started) = (schedule.stop.load(Ordering::Relaxed), Instant::now());
        if stopping || started >= self.due {
            let contents = (&self.contents.results, unfinished(), self.seconds());
            let body = postcard::to_extend(&contents, SIGNATURE.as_bytes().to_vec()).expect("states are plain data");
            write_whole(&folder.join(FILE), |file| {
                file.write_all(&body).and_then(|()| file.write_all(&crc32fast::hash(&body).to_le_bytes()))
            })?;
            self.due = Instant::now() + schedule.interval.max(THRIFT * started.elapsed());
        }
        if stopping { Err(Error::Interrupted { folder: folder.display().to_string() }) } else { Ok(()) }
    }
}
