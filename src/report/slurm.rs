//! The Slurm script of a sweep.

use std::path::Path;

pub const FILE: &str = "sweep.sbatch";
/// Slurm's own default for `MaxArraySize`, which every index must be below.
const DEFAULT_ARRAY_SIZE: usize = 1001;

/// One word of the shell, whatever it holds.
fn quoted(word: &str) -> String {
    format!("'{}'", word.replace('\'', r"'\''"))
}

/// The tasks that an array counted from 1 may have, from what `scontrol show config` prints.
pub fn most_shards(settings: &str) -> usize {
    let size =
        settings.lines().find_map(|line| line.strip_prefix("MaxArraySize")?.split('=').nth(1)?.trim().parse().ok());
    size.unwrap_or(DEFAULT_ARRAY_SIZE).saturating_sub(1).max(1)
}

/// Where Slurm writes its own messages, such as that a task ran out of time: the shard's log, if `#SBATCH` can name it.
/// Those lines have rules of their own for quotes, `%` and much else, so only a plain path goes into one.
fn slurm_log(folder: &Path) -> String {
    let is_plain = |text: &&str| text.chars().all(|letter| letter.is_alphanumeric() || "/._-+,@: ".contains(letter));
    folder.to_str().filter(is_plain).map_or("pinnwave-%A-%a.log".into(), |folder| format!("{folder}/shard-%a.log"))
}

/// A job array that runs `command` from `start`, one shard to a task, with the logs in `out`.
pub fn script(command: &[String], start: &Path, out: &Path, shards: usize, threads: usize, needs_gpu: bool) -> String {
    let command = command.iter().map(|word| quoted(word)).collect::<Vec<_>>().join(" ");
    let log = slurm_log(&start.join(out));
    let gpu = if needs_gpu { "#SBATCH --gres=gpu:1\n" } else { "" };
    let [start, out] = [start, out].map(|path| quoted(&path.to_string_lossy()));
    format!(
        r#"#!/bin/sh
#SBATCH --job-name=pinnwave
#SBATCH --array=1-{shards}
#SBATCH --cpus-per-task={threads}
{gpu}#SBATCH --requeue
#SBATCH --output="{log}"
#SBATCH --open-mode=append
# Give sbatch any other options, such as --time, --mem or --partition. A requeued or resubmitted task goes on from its
# checkpoint, and the last task to finish merges the tables.
cd -- {start} || exit
exec >>{out}/"shard-$SLURM_ARRAY_TASK_ID.log" 2>&1
exec {command} --shard "$SLURM_ARRAY_TASK_ID/{shards}"
"#
    )
}
