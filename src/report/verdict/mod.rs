//! What a run's figures mean, and what to change if they are poor.

mod field;
mod search;

use crate::config::Unknowns;
use crate::method::Method;
use crate::run::Summary;

/// A relative error above this is called large.
const LARGE: f64 = 2e-2;

/// One line of a verdict.
pub enum Finding {
    Fact(String),
    /// A reason not to rely on the result.
    Doubt(String),
}

impl Finding {
    pub fn text(&self) -> &str {
        let (Self::Fact(text) | Self::Doubt(text)) = self;
        text
    }
}

pub fn verdict(summary: &Summary, method: &Method, unknowns: &Unknowns) -> Vec<Finding> {
    let mut findings = search::findings(summary, unknowns);
    findings.extend(field::findings(summary, method));
    findings
}
