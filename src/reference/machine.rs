//! The memory that this process may use.

use std::fs::read_to_string;
use std::path::Path;
use std::sync::LazyLock;

/// In bytes, as it was at the first call: what is free, within the limit of a container or a batch job. Only Linux says.
pub fn memory() -> Option<f64> {
    static MEMORY: LazyLock<Option<f64>> = LazyLock::new(|| Some(free()?.min(group_limit().unwrap_or(f64::INFINITY))));
    *MEMORY
}

fn free() -> Option<f64> {
    let figures = read_to_string("/proc/meminfo").ok()?;
    let line = figures.lines().find_map(|line| line.strip_prefix("MemAvailable:"))?;
    Some(1024.0 * line.trim_end_matches("kB").trim().parse::<f64>().ok()?)
}

/// The least limit of this process's control group and those above it.
fn group_limit() -> Option<f64> {
    let groups = read_to_string("/proc/self/cgroup").ok()?;
    let own = Path::new("/sys/fs/cgroup").join(groups.lines().find_map(|line| line.strip_prefix("0::/"))?);
    let limit = |group: &Path| read_to_string(group.join("memory.max")).ok()?.trim().parse().ok();
    own.ancestors().filter_map(limit).reduce(f64::min)
}
