//! Arguments, progress and exit codes. Nothing else prints.

mod arguments;
mod check;
mod fdm;
mod output;
mod predict;
mod progress;
mod sites;
mod stop;
mod sweep;
mod train;

use std::io::{ErrorKind, Write};
use std::path::Path;
use std::process::ExitCode;
use std::time::Duration;

use clap::{CommandFactory, Parser};

use crate::config::{examples, schema};
use crate::error::{Error, Result};
use crate::journal::Schedule;
use arguments::{Arguments, Command};

/// Formulas are trees, and the deepest that is allowed takes this much stack to take apart.
const STACK_BYTES: usize = 64 << 20;

pub(crate) fn thread_pool(threads: usize) -> rayon::ThreadPoolBuilder {
    rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK_BYTES)
}

pub fn main() -> ExitCode {
    let arguments = Arguments::parse();
    stop::on_gpu_failure(Schedule::new(Duration::ZERO), None);
    let pool = thread_pool(arguments.threads.unwrap_or(0).into()).build_global();
    // Running on a worker spares every parallel step a hand-over between threads. The pool is the global one because
    // its threads never end: one that ends during exit races with the graphics driver's own clean-up.
    let result =
        pool.map_err(|cause| Error::input("--threads", cause)).and_then(|()| rayon::scope(|_| execute(&arguments)));
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(Error::Write { cause, .. }) if cause.kind() == ErrorKind::BrokenPipe => ExitCode::SUCCESS,
        Err(error) => {
            say(format!("error: {error}"));
            ExitCode::from(if error.is_bad_input() { 2 } else { 1 })
        }
    }
}

fn execute(arguments: &Arguments) -> Result<()> {
    match &arguments.command {
        Command::Train(train) => train::train(train, arguments),
        Command::Sweep(sweep) => sweep::sweep(sweep, arguments),
        Command::Fdm { config, noise, set, output } => {
            fdm::fdm(config.as_deref(), &set.overrides, *noise, output, arguments)
        }
        Command::Predict { run_dir, output } => predict::predict(run_dir, output, arguments),
        Command::Check { config, set } => check::check(config, &set.overrides, arguments),
        Command::Init { example } => init(example),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(*shell, &mut Arguments::command(), "pinnwave", &mut script);
            print(String::from_utf8_lossy(&script))
        }
        Command::Schema => print_json(&schema::json_schema()),
    }
}

fn init(example: &str) -> Result<()> {
    let files = examples::files(example);
    if let Some((name, _)) = files.iter().find(|(name, _)| Path::new(name).exists()) {
        return Err(Error::input(name, "exists already; move it, or use another folder"));
    }
    for (name, text) in &files {
        std::fs::write(name, text).map_err(|cause| Error::write(Path::new(name), cause))?;
    }
    let names: Vec<&str> = files.iter().map(|(name, _)| *name).collect();
    print(format!("Wrote {}. Run it with: pinnwave train {example}.toml", names.join(" and ")))
}

/// A line of progress. A closed standard error must not end a run.
fn say(line: impl std::fmt::Display) {
    writeln!(std::io::stderr(), "{line}").ok();
}

fn print(text: impl std::fmt::Display) -> Result<()> {
    writeln!(std::io::stdout(), "{text}").map_err(|cause| Error::write(Path::new("standard output"), cause))
}

fn print_json(value: &impl serde::Serialize) -> Result<()> {
    print(serde_json::to_string_pretty(value).expect("reports are plain data"))
}
