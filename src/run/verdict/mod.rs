//! What a run's figures mean, and what to change if they are poor.

mod advice;
mod field;
mod search;

use crate::config::Config;
use crate::plan::Method;
use crate::problem::Problem;
use crate::run::Summary;
use advice::Adviser;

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

    fn is_doubt(&self) -> bool {
        matches!(self, Self::Doubt(_))
    }
}

pub struct Verdict {
    pub lines: Vec<String>,
    /// Those of the lines that are doubts.
    pub doubts: Vec<String>,
    pub unreliable: bool,
}

impl Verdict {
    /// `method` is that of the windows; local networks have none.
    pub fn new(summary: &Summary, config: &Config, problem: &Problem, method: Option<&Method>) -> Self {
        let of_search = search::findings(summary, &config.unknowns);
        let doubts_search = !config.unknowns.is_empty() && of_search.iter().any(Finding::is_doubt);
        let mut findings = of_search;
        findings.extend(field::findings(&summary.score, &Adviser { summary, config, problem, method }));
        let text = |finding: &Finding| finding.text().to_owned();
        let doubts: Vec<String> = findings.iter().filter(|finding| finding.is_doubt()).map(text).collect();
        // A method that the user spelled out is an experiment, and a large error is then its result.
        let is_automatic = method.is_none_or(|method| method.growth.is_some()) && config.settings.stage.is_empty();
        Self {
            lines: findings.iter().map(text).collect(),
            unreliable: doubts_search || is_automatic && !doubts.is_empty(),
            doubts,
        }
    }
}
