//! `check`.

use std::path::Path;

use super::arguments::Arguments;
use super::{print, print_json, say};
use crate::config::{Config, Override};
use crate::device::DeviceChoice;
use crate::error::{Error, Result};
use crate::report::Plan;
use crate::run::{Experiment, Statement};

/// Describes any valid problem, and then gives each solver's refusal.
pub fn check(path: &Path, overrides: &[Override], arguments: &Arguments) -> Result<()> {
    // Looking for a GPU takes time, and only an explicit request can fail.
    let device = if arguments.device == DeviceChoice::Auto { DeviceChoice::Cpu } else { arguments.device };
    let statement = Statement::new(Config::load(path, overrides)?)?;
    let mut plan = Plan::new(&statement);
    let reference = statement.check_reference().map(|cost| plan.add_reference(cost));
    let experiment = statement.approach().and_then(|approach| Experiment::new(statement, approach, device));
    let network = experiment.map(|experiment| plan.add_network(&experiment));
    let mut refusals: Vec<Error> = [network, reference].into_iter().filter_map(Result::err).collect();
    plan.refusals = refusals.iter().map(Error::to_string).collect();
    let printed = if arguments.json { print_json(&plan) } else { print(plan.to_string().trim_end()) };
    let last = refusals.pop();
    refusals.iter().for_each(|refusal| say(format!("error: {refusal}")));
    last.map_or(printed, Err)
}
