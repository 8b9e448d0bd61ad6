//! Training progress on standard error: a bar on a terminal, and a line every few seconds elsewhere.

use std::time::{Duration, Instant};

use indicatif::{HumanDuration, ProgressBar, ProgressStyle};

use super::say;
use crate::config::schema::Optimizer;
use crate::problem::rounded;
use crate::report::describe_network;
use crate::run::Event;

const TEMPLATE: &str = "{prefix:13} {bar:30} {pos}/{len}  loss {msg}  {eta} left";
const LINE_INTERVAL: Duration = Duration::from_secs(5);

pub struct Progress {
    bar: ProgressBar,
    last_line: Instant,
}

impl Progress {
    pub fn new() -> Self {
        Self { bar: ProgressBar::hidden(), last_line: Instant::now() }
    }

    pub fn show(&mut self, event: Event) {
        match event {
            Event::Note(note) => say(format!("note: {note}")),
            Event::Stage { stage, window: (window, windows), bytes } => {
                let name = stage.optimizer();
                if window == 0 && matches!(name, Optimizer::GaussNewton | Optimizer::LeastSquares) {
                    say(format!("{name}: needs {:.0} MB of memory", (bytes / 1e6).ceil()));
                }
                let prefix =
                    if windows > 1 { format!("{name} (window {}/{windows})", window + 1) } else { name.to_string() };
                let style = ProgressStyle::with_template(TEMPLATE).expect("the template is valid");
                self.bar = ProgressBar::new(stage.steps() as u64).with_style(style).with_prefix(prefix);
            }
            Event::Step { step, loss } => {
                self.bar.set_message(format!("{loss:.2e}"));
                self.bar.set_position(step as u64);
                if self.bar.is_hidden() && self.last_line.elapsed() > LINE_INTERVAL {
                    say(format!(
                        "{}: step {step}, loss {loss:.2e}, {} left",
                        self.bar.prefix(),
                        HumanDuration(self.bar.eta())
                    ));
                    self.last_line = Instant::now();
                }
            }
            Event::StageEnd(stage) => {
                self.bar.finish_and_clear();
                say(format!(
                    "{}: {} steps in {:.1} s, loss {:.2e}; {}",
                    self.bar.prefix(),
                    stage.steps,
                    stage.seconds,
                    stage.loss,
                    stage.stop
                ));
            }
            Event::Search { constants, misfit } => {
                let values: String =
                    constants.iter().map(|(name, value)| format!(", {name} = {}", rounded(*value, 5))).collect();
                say(format!("search: misfit {misfit:.3e}{values}"));
            }
            Event::Round { method, residual } => {
                say(format!("{}: residual {residual:.1e} on fresh points", describe_network(method)))
            }
        }
    }
}
