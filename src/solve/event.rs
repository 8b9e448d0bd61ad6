//! What training tells of itself, as it goes and afterwards.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::config::schema::Optimizer;
use crate::plan::{Cost, Method, Stage};
use crate::solve::optimize::Stop;

pub enum Event<'a> {
    Note(&'a str),
    /// A part of the run begins: the search, training or scoring.
    Task(&'static str),
    /// A stage begins, in window `window.0` of `window.1`. The cost is that of all windows.
    Stage {
        stage: &'a Stage,
        window: (usize, usize),
        cost: Cost,
    },
    Step {
        step: usize,
        loss: f64,
    },
    StageEnd(&'a StageSummary),
    /// A round of the automatic method has ended.
    Round {
        method: &'a Method,
        residual: f64,
    },
    /// How far local networks have come.
    Progress(&'a str),
    /// The search for the unknowns has reached these constants, in SI.
    Search {
        constants: Vec<(&'a str, f64)>,
        misfit: f64,
    },
}

pub type Observer<'a> = &'a mut (dyn FnMut(Event) + Send);

/// One stage, summed over the windows.
#[derive(Clone, Serialize, Deserialize)]
pub struct StageSummary {
    pub optimizer: Optimizer,
    pub steps: usize,
    pub seconds: f64,
    pub stop: Stop,
    pub loss: f64,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct HistoryRow {
    pub window: usize,
    pub stage: usize,
    pub optimizer: Optimizer,
    pub step: usize,
    /// Each term's weighted share of the loss, by name.
    pub terms: BTreeMap<String, f64>,
}

impl HistoryRow {
    pub fn loss(&self) -> f64 {
        self.terms.values().sum()
    }
}
