//! Which processor steps a grid, and in what precision.

use std::cell::OnceCell;

use crate::config::schema::Precision;
use crate::device::{self, Card, DeviceChoice};
use crate::error::{Result, require};

// The choice takes the CPU to be a fast one and the card a modest one, so that the card is seldom the slower. It does
// not count this machine's threads, on which no result may depend.
/// Updates of a plain node, as on eight cores.
const CPU_UPDATES_A_SECOND: f64 = 6e9;
/// Likewise in f64, on a card whose memory moves 640 GB/s.
const CARD_UPDATES_A_SECOND: f64 = 2e10;
/// Seconds to start the driver, to compile a grid's kernels, and to launch those of one step.
const OPENING: f64 = 0.7;
const COMPILING: f64 = 0.2;
const LAUNCHING: f64 = 5e-5;

/// What the user asked for.
pub struct Hardware {
    choice: DeviceChoice,
    precision: Option<Precision>,
    /// It is opened when the first grid is worth it.
    pub(super) card: OnceCell<Option<&'static Card>>,
}

/// The size of a solve on one grid.
pub struct Job {
    /// In updates of a plain node.
    pub work: f64,
    pub steps: f64,
}

/// Where a grid is stepped.
pub enum Processor<'a> {
    /// With the reason, if a GPU was wanted and will not do.
    Cpu(Option<String>),
    Gpu(&'a Card, Precision),
}

impl Hardware {
    /// The `precision` applies to a GPU. Without one that is f64 if it can be, as on the CPU.
    pub fn new(choice: DeviceChoice, precision: Option<Precision>) -> Self {
        Self { choice, precision, card: OnceCell::new() }
    }

    /// Whether the CPU takes over a grid that the card fails on.
    pub(super) fn falls_back(&self) -> bool {
        self.choice == DeviceChoice::Auto
    }

    fn is_worth_a_card(&self, job: &Job) -> bool {
        let opening = if self.card.get().is_some() { 0.0 } else { OPENING };
        let stepping = job.work / CARD_UPDATES_A_SECOND + job.steps * LAUNCHING;
        opening + COMPILING + stepping < job.work / CPU_UPDATES_A_SECOND
    }

    pub(super) fn processor(&self, job: &Job) -> Result<Processor<'_>> {
        let is_automatic = self.choice == DeviceChoice::Auto;
        if self.choice == DeviceChoice::Cpu || is_automatic && !self.is_worth_a_card(job) {
            return Ok(Processor::Cpu(None));
        }
        let card = match self.card.get() {
            Some(card) => *card,
            None if is_automatic => device::best().and_then(|adapter| adapter.open().ok()),
            None => Some(self.choice.open()?),
        };
        let Some(card) = self.card.get_or_init(|| card) else { return Ok(Processor::Cpu(None)) };
        let name = &card.name;
        let usual = if card.has_f64 || is_automatic { Precision::F64 } else { Precision::F32 };
        let precision = self.precision.unwrap_or(usual);
        let can_compute = card.has_f64 || precision == Precision::F32;
        if is_automatic && !card.is_discrete {
            let reason = format!("{name} shares the CPU's memory, and is seldom faster; --device gpu uses it");
            return Ok(Processor::Cpu(Some(reason)));
        }
        if is_automatic && !can_compute {
            return Ok(Processor::Cpu(Some(format!("{name} has no f64; --set precision=f32 uses it"))));
        }
        require(can_compute, "precision", format!("{name} has no f64; use \"f32\", or --device cpu"))?;
        Ok(Processor::Gpu(card, precision))
    }
}

/// The relative error that rounding leaves after so many `steps`. In f32 each coefficient is off by up to half a unit
/// in its last place, and so is a wave's phase in each step, alike on every grid.
pub fn rounding(precision: Precision, steps: usize) -> f64 {
    if precision == Precision::F32 { 0.5 * f64::from(f32::EPSILON) * steps as f64 } else { 0.0 }
}
