//! Whether a GPU would pay for a run.

/// Operations a second on one core, counted as in `Cost`. It is fixed, and not timed, so that one machine always
/// makes the same choice, and a seed the same bits.
const CORE_RATE: f64 = 4e10;
/// Cores speed a step up as their number to this power.
const SCALING: f64 = 0.8;
/// The same rate for a modest discrete card, and for an integrated one.
const DISCRETE_RATE: f64 = 1e12;
const INTEGRATED_RATE: f64 = 1.5e11;
/// To load the driver, open a card and compile the kernels.
const START_SECONDS: f64 = 1.5;
/// The least that a card takes for a step that it can queue, and for one whose result the host waits for.
const QUEUED_SECONDS: f64 = 6e-5;
const AWAITED_SECONDS: f64 = 3e-4;

/// The part of a run that a GPU could take.
#[derive(Clone, Copy, Default)]
pub struct Workload {
    /// Counted as in `Cost`.
    pub operations: f64,
    /// Steps that a card can queue, and steps whose result the host waits for.
    pub queued_steps: f64,
    pub awaited_steps: f64,
}

impl Workload {
    /// Whether a discrete or an integrated card, with its start, would be done before so many cores.
    pub fn repays(&self, is_discrete: bool, cores: usize) -> bool {
        let rate = if is_discrete { DISCRETE_RATE } else { INTEGRATED_RATE };
        let waits = START_SECONDS + self.queued_steps * QUEUED_SECONDS + self.awaited_steps * AWAITED_SECONDS;
        waits + self.operations / rate < self.operations / (CORE_RATE * (cores as f64).powf(SCALING))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_long_work_in_large_steps_repays_a_card() {
        let adam =
            |steps: f64, each: f64| Workload { operations: steps * each, queued_steps: steps, awaited_steps: 0.0 };
        assert!(adam(1e4, 1e9).repays(true, 8));
        assert!(!adam(1e2, 1e9).repays(true, 8), "it ends before a card starts");
        assert!(!adam(1e8, 1e6).repays(true, 8), "each step is shorter than its launches");
        assert!(!adam(1e4, 1e9).repays(false, 8) && adam(1e4, 1e9).repays(false, 2));
    }
}
