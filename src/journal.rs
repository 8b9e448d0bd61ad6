//! Checkpoints. A run is a fixed sequence of deterministic steps, so a journal of their results, and the state of the
//! step in hand, is all that it needs to go on to the same bits.
//!
//! The journal holds a recent state in memory at all times. Another thread can therefore save it at any moment, and no
//! step has to look out for a signal.

use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::{Duration, Instant};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::files::write_whole;

const FILE: &str = "checkpoint.bin";
/// The steps may differ between versions, so a checkpoint's first line names the one that wrote it.
const SIGNATURE: &str = concat!("pinnwave ", env!("CARGO_PKG_VERSION"), " checkpoint 3");
/// States are taken, and checkpoints written, at least this many times as far apart as that takes.
const THRIFT: u32 = 20;
/// Between the states that are taken into memory: the work that a signal costs, besides the step in hand.
const STATE_INTERVAL: Duration = Duration::from_millis(500);

/// Any value, to the bit.
#[derive(Serialize, Deserialize)]
pub struct State(Vec<u8>);

impl State {
    pub fn of(value: &impl Serialize) -> Self {
        Self(postcard::to_vec(value).expect("states are plain data"))
    }

    pub fn read<T: DeserializeOwned>(&self) -> T {
        postcard::from_bytes(&self.0).expect("a checkpoint that passed its checks holds what was written")
    }
}

/// Writes the best results so far into a folder. It is called along with a checkpoint.
pub type Draft = Box<dyn Fn(&Path) -> Result<()> + Send>;

/// When to write checkpoints, and the journals that are open.
#[derive(Clone)]
pub struct Schedule {
    interval: Duration,
    ledgers: Arc<Mutex<Vec<Weak<Mutex<Ledger>>>>>,
}

impl Schedule {
    pub fn new(interval: Duration) -> Self {
        Self { interval, ledgers: Arc::default() }
    }

    /// Saves every open journal, and calls `end` while none can change or be opened.
    pub fn save_all(&self, end: impl FnOnce(Result<()>)) {
        let open = lock(&self.ledgers);
        let ledgers: Vec<_> = open.iter().filter_map(Weak::upgrade).collect();
        let mut locked: Vec<_> = ledgers.iter().map(|ledger| lock(ledger)).collect();
        let saved: Vec<Result<()>> = locked.iter_mut().map(|ledger| ledger.save()).collect();
        end(saved.into_iter().collect());
    }
}

/// What was whole before a panic is still worth saving.
fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

#[derive(Default, Serialize, Deserialize)]
struct Contents {
    results: Vec<State>,
    unfinished: Option<State>,
    /// Of work, up to the last result or state.
    seconds: f64,
}

impl Contents {
    fn read(path: &Path) -> Result<Self> {
        let refuse = |message: &str| Error::input(path.display(), message);
        let damaged = || refuse("truncated or damaged; delete it to start the run again");
        let bytes = match std::fs::read(path) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(Self::default()),
            bytes => bytes.map_err(|cause| refuse(&format!("cannot read it: {cause}")))?,
        };
        let line_end = bytes.iter().position(|byte| *byte == b'\n').ok_or_else(damaged)?;
        let signature = String::from_utf8_lossy(&bytes[..line_end]);
        if signature.starts_with("pinnwave ") && signature != SIGNATURE {
            return Err(refuse(&format!(
                "written by another version (`{}`; this is `{SIGNATURE}`), and left as it is; finish the run with \
                 that version, or start it again with this one in another --out",
                signature.escape_debug()
            )));
        }
        let whole = bytes.split_last_chunk().filter(|(body, sum)| crc32fast::hash(body).to_le_bytes() == **sum);
        whole.and_then(|(body, _)| postcard::from_bytes(body.get(line_end + 1..)?).ok()).ok_or_else(damaged)
    }

    fn write(&self, path: &Path) -> Result<()> {
        let mut body = format!("{SIGNATURE}\n").into_bytes();
        postcard::to_extend(self, &mut body).expect("states are plain data");
        let sum = crc32fast::hash(&body).to_le_bytes();
        write_whole(path, |file| file.write_all(&body).and_then(|()| file.write_all(&sum)))
    }
}

/// The part of a journal that another thread may save.
struct Ledger {
    folder: PathBuf,
    contents: Contents,
    /// Whether the folder needs no newer checkpoint.
    is_saved: bool,
    /// One that is not yet in the folder.
    draft: Option<Draft>,
}

impl Ledger {
    fn save(&mut self) -> Result<()> {
        if !self.is_saved {
            self.contents.write(&self.folder.join(FILE))?;
            self.is_saved = true;
        }
        self.draft.take().map_or(Ok(()), |draft| draft(&self.folder))
    }
}

pub struct Journal {
    /// `None` if it keeps nothing.
    ledger: Option<Arc<Mutex<Ledger>>>,
    /// Steps begun in this process.
    begun: usize,
    opened: Instant,
    earlier_seconds: f64,
    interval: Duration,
    state_due: Instant,
    checkpoint_due: Instant,
}

impl Journal {
    /// One that keeps nothing.
    pub fn none() -> Self {
        let now = Instant::now();
        Self {
            ledger: None,
            begun: 0,
            opened: now,
            earlier_seconds: 0.0,
            interval: Duration::ZERO,
            state_due: now,
            checkpoint_due: now,
        }
    }

    /// The journal of the run in `folder`, with whatever an earlier process left there.
    pub fn open(folder: &Path, schedule: &Schedule) -> Result<Self> {
        let contents = Contents::read(&folder.join(FILE))?;
        let earlier_seconds = contents.seconds;
        let ledger = Arc::new(Mutex::new(Ledger { folder: folder.to_owned(), contents, is_saved: true, draft: None }));
        lock(&schedule.ledgers).push(Arc::downgrade(&ledger));
        Ok(Self {
            ledger: Some(ledger),
            earlier_seconds,
            interval: schedule.interval,
            checkpoint_due: Instant::now() + schedule.interval,
            ..Self::none()
        })
    }

    fn ledger(&self) -> Option<MutexGuard<'_, Ledger>> {
        self.ledger.as_deref().map(lock)
    }

    /// Seconds of work, with those of earlier processes up to their last checkpoint.
    pub fn seconds(&self) -> f64 {
        self.earlier_seconds + self.opened.elapsed().as_secs_f64()
    }

    /// Whether it holds no work.
    pub fn is_empty(&self) -> bool {
        self.ledger().is_none_or(|ledger| ledger.contents.results.is_empty() && ledger.contents.unfinished.is_none())
    }

    /// The result of `work`, which runs unless an earlier process finished it. Steps do not nest.
    pub fn step<T: Serialize + DeserializeOwned>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.begun += 1;
        if let Some(result) = self.ledger().and_then(|ledger| Some(ledger.contents.results.get(self.begun - 1)?.read()))
        {
            return Ok(result);
        }
        let result = work(self)?;
        self.change(|ledger| {
            ledger.contents.results.push(State::of(&result));
            ledger.contents.unfinished = None;
        })?;
        Ok(result)
    }

    /// The last state that an earlier process offered in this step.
    pub fn resumed<T: DeserializeOwned>(&self) -> Option<T> {
        self.ledger()?.contents.unfinished.as_ref().map(State::read)
    }

    /// Takes the state of the step in hand, and any better draft, if it is time to.
    pub fn offer(&mut self, take: impl FnOnce() -> (State, Option<Draft>)) -> Result<()> {
        let started = Instant::now();
        if self.ledger.is_none() || started < self.state_due.min(self.checkpoint_due) {
            return Ok(());
        }
        let (state, draft) = take();
        self.state_due = Instant::now() + STATE_INTERVAL.max(THRIFT * started.elapsed());
        self.change(|ledger| {
            ledger.contents.unfinished = Some(state);
            ledger.draft = draft.or(ledger.draft.take());
        })
    }

    /// Takes a draft of what the steps so far have given, unless an earlier process got further.
    pub fn keep(&mut self, draft: impl FnOnce() -> Draft) -> Result<()> {
        let Some(mut ledger) = self.ledger().filter(|ledger| ledger.contents.results.len() <= self.begun) else {
            return Ok(());
        };
        ledger.draft = Some(draft());
        // The draft goes with the checkpoint of the same steps, which may have been written already.
        if ledger.is_saved { ledger.save() } else { Ok(()) }
    }

    /// Writes the checkpoint and the draft now.
    pub fn save(&self) -> Result<()> {
        self.ledger().map_or(Ok(()), |mut ledger| ledger.save())
    }

    /// Lets `conclude` write the results, which no draft may then replace, and removes the checkpoint.
    pub fn close(self, conclude: impl FnOnce() -> Result<()>) -> Result<()> {
        let Some(mut ledger) = self.ledger() else { return conclude() };
        conclude()?;
        ledger.draft = None;
        ledger.is_saved = true;
        std::fs::remove_file(ledger.folder.join(FILE)).ok();
        Ok(())
    }

    /// Records more work, and writes a checkpoint if one is due.
    fn change(&mut self, record: impl FnOnce(&mut Ledger)) -> Result<()> {
        let Some(mut ledger) = self.ledger.as_deref().map(lock) else { return Ok(()) };
        record(&mut ledger);
        ledger.contents.seconds = self.seconds();
        ledger.is_saved = false;
        let started = Instant::now();
        if started >= self.checkpoint_due {
            ledger.save()?;
            self.checkpoint_due = Instant::now() + self.interval.max(THRIFT * started.elapsed());
        }
        Ok(())
    }
}
