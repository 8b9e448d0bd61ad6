//! The command line.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, value_parser};

use crate::config::{Override, examples};
use crate::network::DeviceChoice;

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
    /// Where Adam and L-BFGS run
    #[arg(long, global = true, value_enum, default_value_t, ignore_case = true)]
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
    Train(Train),
    /// Train several variants, and tabulate their errors
    Sweep(Sweep),
    /// Solve a problem with the leapfrog solver
    Fdm {
        /// The problem file [default: the paper's problem]
        config: Option<PathBuf>,
        #[command(flatten)]
        set: Set,
        #[command(flatten)]
        output: FieldOutput,
    },
    /// Evaluate a trained run
    Predict {
        /// A folder that `train` wrote
        run_dir: PathBuf,
        #[command(flatten)]
        output: FieldOutput,
    },
    /// Show how a problem is understood, and the plan for it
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
}

#[derive(Args)]
pub struct Set {
    /// Change a setting, as in stage.0.steps=100
    #[arg(long = "set", value_name = "KEY=VALUE")]
    pub overrides: Vec<Override>,
}

#[derive(Args)]
pub struct Train {
    /// The problem file
    pub config: PathBuf,
    /// A new or empty folder [default: results/NAME]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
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
    /// A new or empty folder [default: results/sweep]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    #[command(flatten)]
    pub set: Set,
}

#[derive(Args)]
pub struct FieldOutput {
    /// A CSV with a column for each axis and t [default: a regular grid]
    #[arg(long, value_name = "FILE", conflicts_with_all = ["sensors", "snapshots", "peak"])]
    pub points: Option<PathBuf>,
    /// A CSV with a column for each space axis: record these positions, not a grid
    #[arg(long, value_name = "FILE")]
    pub sensors: Option<PathBuf>,
    /// Record at these times only, as in 2us,5us
    #[arg(long, value_name = "T,T", value_delimiter = ',', allow_hyphen_values = true, conflicts_with = "peak")]
    pub snapshots: Vec<String>,
    /// Record the largest |u| over time
    #[arg(long)]
    pub peak: bool,
    /// A .csv or .npy file [default: standard output with --points or --sensors, else a new folder under results/]
    #[arg(long, value_name = "FILE")]
    pub out: Option<PathBuf>,
    /// Replace the --out file if it exists
    #[arg(long, requires = "out")]
    pub force: bool,
}
