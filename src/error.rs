//! The ways a command can fail: bad input, or a run that goes wrong or is stopped.

use std::fmt::Display;
use std::path::Path;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A bad setting, known by its dotted key; `Config::locate` adds the file and line.
    #[error("{key}: {message}")]
    Setting { key: String, message: String },
    /// Bad input at a place that the user can find: a file, a line or an argument.
    #[error("{place}: {message}")]
    Input { place: String, message: String },
    #[error("{stage} diverged by step {step}: the loss is NaN or infinite; {remedy}")]
    Diverged { stage: String, step: usize, remedy: &'static str },
    #[error("out of memory: {stage} needs about {:.0} MB; use fewer points, a smaller network or a lower [auto] effort", .bytes / 1e6)]
    Memory { stage: String, bytes: f64 },
    #[error("the GPU ran out of memory ({0}); use a coarser grid, a smaller network or lbfgs history, or --device cpu")]
    GpuMemory(String),
    /// With the driver's own words.
    #[error("the GPU failed ({0}); try again, or use another card or --device cpu")]
    Gpu(String),
    #[error("cannot write {path}: {cause}")]
    Write { path: String, cause: std::io::Error },
    #[error("stopped by a signal; the work so far is saved in {folder}, and --out with --resume continues it")]
    Interrupted { folder: String },
    /// A run that would fail again as it stands.
    #[error(transparent)]
    Abandoned(Box<Error>),
    /// The results are saved, and the reasons have been given.
    #[error("do not rely on this result")]
    Unreliable,
    #[error("{failed} of {total} runs failed, and {unreliable} cannot be relied on")]
    Sweep { failed: usize, unreliable: usize, total: usize },
}

impl Error {
    pub fn setting(key: impl Display, message: impl Display) -> Self {
        Self::Setting { key: key.to_string(), message: message.to_string() }
    }

    pub fn input(place: impl Display, message: impl Display) -> Self {
        Self::Input { place: place.to_string(), message: message.to_string() }
    }

    pub fn write(path: &Path, cause: impl Into<std::io::Error>) -> Self {
        Self::Write { path: path.display().to_string(), cause: cause.into() }
    }

    pub fn is_bad_input(&self) -> bool {
        match self {
            Self::Abandoned(cause) => cause.is_bad_input(),
            _ => matches!(self, Self::Setting { .. } | Self::Input { .. }),
        }
    }
}

/// Refuses the setting `key` unless `holds`.
pub fn require(holds: bool, key: impl Display, message: impl Display) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::setting(key, message)) }
}

/// The remedy for a name that is not among `valid`: the nearest one, and the whole list.
pub fn suggest<S: AsRef<str>>(typed: &str, valid: impl IntoIterator<Item = S>) -> String {
    let valid: Vec<String> = valid.into_iter().map(|name| name.as_ref().to_owned()).collect();
    let likeness = |name: &str| strsim::jaro_winkler(&typed.to_lowercase(), &name.to_lowercase());
    let choices = format!("choose from {}", valid.join(", "));
    match valid.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b))) {
        Some(nearest) if likeness(nearest) > 0.7 => format!("did you mean `{nearest}`? Otherwise {choices}"),
        _ => choices,
    }
}
