//! A run's progress on standard error: a bar for the steps of a stage on a terminal, and else a line every few seconds.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use indicatif::{HumanDuration, ProgressBar, ProgressStyle};

use super::say;
use crate::config::schema::Optimizer;
use crate::problem::rounded;
use crate::report::describe_network;
use crate::solve::Event;

const TEMPLATE: &str = "{prefix:13} {bar:30} {pos}/{len}  loss {msg}  {eta} left";
pub const LINE_INTERVAL: Duration = Duration::from_secs(5);
const TICK: Duration = Duration::from_millis(500);

/// A thread of its own keeps it going through work that sends no events, such as one large factorisation.
pub struct Progress(Arc<Mutex<Status>>);

struct Status {
    /// Its prefix names the work in hand, also when it is hidden.
    bar: ProgressBar,
    task: &'static str,
    started: Instant,
    last_line: Instant,
}

impl Progress {
    pub fn new() -> Self {
        let now = Instant::now();
        let status =
            Arc::new(Mutex::new(Status { bar: ProgressBar::hidden(), task: "", started: now, last_line: now }));
        let watched = Arc::downgrade(&status);
        std::thread::spawn(move || {
            while watched.upgrade().map(|status| status.lock().expect("no holder panics").tick()).is_some() {
                std::thread::sleep(TICK);
            }
        });
        Self(status)
    }

    pub fn show(&self, event: Event) {
        self.0.lock().expect("no holder panics").show(event);
    }
}

impl Status {
    fn tick(&mut self) {
        if !self.bar.is_hidden() {
            self.bar.tick();
        } else if self.last_line.elapsed() > LINE_INTERVAL {
            let state = match self.bar.position() {
                0 => format!("at work, {} s into the run", self.started.elapsed().as_secs()),
                step => format!("step {step}, loss {}, {} left", self.bar.message(), HumanDuration(self.bar.eta())),
            };
            self.say(format!("{}: {state}", self.bar.prefix()));
        }
    }

    fn say(&mut self, line: String) {
        say(line);
        self.last_line = Instant::now();
    }

    fn return_to_task(&mut self) {
        self.bar.finish_and_clear();
        self.bar = ProgressBar::hidden().with_prefix(self.task);
    }

    fn show(&mut self, event: Event) {
        match event {
            Event::Note(note) => self.say(format!("note: {note}")),
            Event::Progress(line) => self.say(line.to_owned()),
            Event::Task(task) => {
                self.task = task;
                self.return_to_task();
            }
            Event::Stage { stage, window: (window, windows), cost } => {
                let name = stage.optimizer();
                if window == 0 && !stage.uses_device() {
                    self.say(format!("{name}: needs about {cost} of memory"));
                }
                let prefix =
                    if windows > 1 { format!("{name} (window {}/{windows})", window + 1) } else { name.to_string() };
                let style = ProgressStyle::with_template(TEMPLATE).expect("the template is valid");
                // Least squares is mostly one long step, and a bar would show nothing of it.
                let bar = match name {
                    Optimizer::LeastSquares => ProgressBar::hidden(),
                    _ => ProgressBar::no_length(),
                };
                self.bar = bar.with_style(style).with_prefix(prefix);
                self.bar.set_length(stage.steps() as u64);
            }
            Event::Step { step, loss } => {
                self.bar.set_message(format!("{loss:.2e}"));
                self.bar.set_position(step as u64);
            }
            Event::StageEnd(stage) => {
                let name = self.bar.prefix();
                self.return_to_task();
                self.say(format!(
                    "{name}: {} steps in {:.1} s, loss {:.2e}; {}",
                    stage.steps, stage.seconds, stage.loss, stage.stop
                ));
            }
            Event::Search { constants, misfit } => {
                let values: String =
                    constants.iter().map(|(name, value)| format!(", {name} = {}", rounded(*value, 5))).collect();
                self.say(format!("search: misfit {misfit:.3e}{values}"));
            }
            Event::Round { method, residual } => {
                self.return_to_task();
                self.say(format!("{}: residual {residual:.1e} on fresh points", describe_network(method)));
            }
        }
    }
}
