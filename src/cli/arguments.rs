//! The command line.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, value_parser};

use crate::config::{Override, examples};
use crate::device::DeviceChoice;

/// Physics-informed neural networks for the acoustic wave equation, checked against a leapfrog solver
#[derive(Parser)]
#[command(
    version,
    after_help = "Examples:
  pinnwave init && pinnwave train string.toml
  pinnwave train configs/soft_soft.toml --set stage.0.steps=100
  pinnwave sweep string.toml --vary medium.damping=0,2 --seeds 3
  pinnwave predict results/string --points sensors.csv"
)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
    /// Where Adam, L-BFGS and `fdm` run: auto, cpu, gpu, or a card by number or name, as in gpu:1 or gpu:h100
    #[arg(long, global = true, default_value_t)]
    pub device: DeviceChoice,
    /// CPU threads [default: all]; results do not depend on it
    #[arg(long, global = true, value_name = "N", value_parser = value_parser!(u16).range(1..=1024))]
    pub threads: Option<u16>,
    /// Print the result as JSON
    #[arg(long, global = true)]
    pub json: bool,
}

#[derive(Subcommand)]
pub enum Command {
    /// Train a network on a problem, and score it
    #[command(after_help = "Examples:
  pinnwave train string.toml --set constraints.initial=hard
  pinnwave train string.toml --out results/string --resume
  pinnwave train results/first/config.toml --from results/first")]
    Train(Train),
    /// Train several variants, and tabulate their errors
    #[command(after_help = "Examples:
  pinnwave sweep --seeds 10
  pinnwave sweep string.toml --vary network.hidden=[16,16],[32,32] --vary precision=f32,f64
  pinnwave sweep --seeds 100 --slurm 20 --out results/many")]
    Sweep(Sweep),
    /// Solve a problem with the leapfrog solver
    #[command(after_help = "Examples:
  pinnwave fdm drum.toml --out drum.pvd
  pinnwave fdm string.toml --sensors positions.csv --noise 0.02 --out traces.csv")]
    Fdm {
        /// The problem file [default: the paper's problem]
        config: Option<PathBuf>,
        /// Add Gaussian noise whose deviation is this share of the largest |u| written, drawn from the config's seed
        #[arg(long, value_name = "SHARE", default_value_t = 0.0, hide_default_value = true)]
        noise: f64,
        #[command(flatten)]
        set: Set,
        #[command(flatten)]
        output: FieldOutput,
    },
    /// Evaluate a trained run
    #[command(after_help = "Examples:
  pinnwave predict results/string --points points.csv
  pinnwave predict results/drum --snapshots 1ms,2ms --out field.npy")]
    Predict {
        /// A folder that `train` wrote
        run_dir: PathBuf,
        #[command(flatten)]
        output: FieldOutput,
    },
    /// Show how a problem is understood, the plan for it, and what that will cost
    Check {
        /// The problem file
        config: PathBuf,
        #[command(flatten)]
        set: Set,
    },
    /// Write an example problem into the current folder
    Init {
        /// The example
        #[arg(default_value = "string", value_parser = examples::names().collect::<Vec<_>>())]
        example: String,
    },
    /// Print a script that completes pinnwave's commands in a shell
    #[command(after_help = "Example:\n  source <(pinnwave completions bash)")]
    Completions { shell: clap_complete::Shell },
    /// Print the JSON Schema of a problem file, for editors
    #[command(after_help = "Example:\n  pinnwave schema > pinnwave.schema.json")]
    Schema,
}

#[derive(Args)]
pub struct Set {
    /// Change a setting, as in stage.0.steps=100
    #[arg(long = "set", value_name = "KEY=VALUE")]
    pub overrides: Vec<Override>,
}

#[derive(Args)]
pub struct Destination {
    /// A new or empty folder [default: results/NAME]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// Continue the work in --out from its last checkpoint
    #[arg(long, requires = "out")]
    pub resume: bool,
    /// Seconds between checkpoints
    #[arg(long, value_name = "SECONDS", default_value_t = 10)]
    pub checkpoint: u32,
}

/// Shards count from 1; 0 is another name for the last, so counting from 0 covers them all too.
fn shard(text: &str) -> Result<(usize, usize), &'static str> {
    let numbers =
        text.split_once('/').and_then(|(shard, count)| shard.trim().parse().ok().zip(count.trim().parse().ok()));
    numbers.filter(|(shard, count)| *count > 0 && shard <= count).ok_or("write I/N with I from 1 to N, as in 2/3")
}

#[derive(Args)]
pub struct Train {
    /// The problem file
    pub config: PathBuf,
    /// Start from the weights of another run with the same network
    #[arg(long, value_name = "RUN_DIR")]
    pub from: Option<PathBuf>,
    #[command(flatten)]
    pub destination: Destination,
    #[command(flatten)]
    pub set: Set,
}

#[derive(Args)]
pub struct Sweep {
    /// Problem files, each run under the four constraint combinations unless --vary is given
    /// [default: the four configs for the paper's problem]
    #[arg(value_name = "CONFIG")]
    pub configs: Vec<PathBuf>,
    /// Run each value of a setting
    #[arg(long, value_name = "KEY=A,B")]
    pub vary: Vec<Override>,
    /// Seeds for each variant, counting up from the config's
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u32).range(1..))]
    pub seeds: u32,
    /// Runs at work together, which share the threads [default: one for each thread, if memory allows]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..=1024))]
    pub jobs: Option<u16>,
    /// Do only the I-th of N shares of the runs; all shards take the same --out
    #[arg(long, value_name = "I/N", requires = "out", value_parser = shard)]
    pub shard: Option<(usize, usize)>,
    /// Run nothing, but write a Slurm job array of N shards, each with --threads CPUs [default: 1],
    /// and with a card under --device gpu
    #[arg(long, value_name = "N", conflicts_with = "shard", value_parser = value_parser!(u32).range(1..))]
    pub slurm: Option<u32>,
    #[command(flatten)]
    pub destination: Destination,
    #[command(flatten)]
    pub set: Set,
}

#[derive(Args)]
pub struct FieldOutput {
    /// A CSV or .npy file with a column for each axis and t, which a steady wave does not need [default: a regular grid]
    #[arg(long, value_name = "FILE", conflicts_with_all = ["sensors", "snapshots", "peak"])]
    pub points: Option<PathBuf>,
    /// A CSV with a column for each space axis: record these positions, not a grid
    #[arg(long, value_name = "FILE")]
    pub sensors: Option<PathBuf>,
    /// Record at these times only, as in 2us,5us
    #[arg(long, value_name = "T,T", value_delimiter = ',', allow_hyphen_values = true, conflicts_with = "peak")]
    pub snapshots: Vec<String>,
    /// Record the largest |u| over time: the amplitude of a steady wave
    #[arg(long)]
    pub peak: bool,
    /// Print a steady wave's highest amplitude, its position and its sizes; optionally only where a formula holds, as in 'z > 0.04'
    #[arg(long, value_name = "WHERE", num_args = 0..=1, default_missing_value = "1", conflicts_with_all = ["points", "sensors", "snapshots", "peak", "out"])]
    pub focus: Option<String>,
    /// A .csv, .npy, .vti or .pvd file [default: standard output with --points or --sensors, else a new folder under results/]
    #[arg(long, value_name = "FILE")]
    pub out: Option<PathBuf>,
    /// Replace the --out file if it exists
    #[arg(long, requires = "out")]
    pub force: bool,
}

impl FieldOutput {
    /// Whether the user lists the positions.
    pub fn is_table(&self) -> bool {
        self.points.is_some() || self.sensors.is_some()
    }
}
