//! The Slurm script of a sweep.

use std::path::Path;

pub const FILE: &str = "sweep.sbatch";

/// One word of the shell, whatever it holds.
fn quoted(word: &str) -> String {
    format!("'{}'", word.replace('\'', r"'\''"))
}

/// A job array that runs `command` from `start`, one shard to a task, with the logs in `out`.
/// Slurm has its own rules for the text in `#SBATCH` lines, so the user's stays out of them.
pub fn script(command: &[String], start: &Path, out: &Path, shards: usize, threads: usize) -> String {
    let command = command.iter().map(|word| quoted(word)).collect::<Vec<_>>().join(" ");
    let [start, out] = [start, out].map(|path| quoted(&path.to_string_lossy()));
    format!(
        r#"#!/bin/sh
#SBATCH --job-name=pinnwave
#SBATCH --array=1-{shards}
#SBATCH --cpus-per-task={threads}
#SBATCH --requeue
#SBATCH --output=/dev/null
# Give sbatch any other options, such as --time, --mem or --partition. A requeued or resubmitted task goes on from its
# checkpoint, and the last task to finish merges the tables.
cd -- {start} || exit
exec >>{out}/"shard-$SLURM_ARRAY_TASK_ID.log" 2>&1
exec {command} --shard "$SLURM_ARRAY_TASK_ID/{shards}"
"#
    )
}
