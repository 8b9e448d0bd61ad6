//! Ending the process in the middle of its work, with that work saved.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::{flag, low_level};

use super::arguments::Destination;
use super::say;
use crate::archive::folder::Folder;
use crate::error::Error;
use crate::journal::Schedule;

/// Between looks for a signal.
const POLL: Duration = Duration::from_millis(20);

/// From here on, a signal or a full GPU saves the journals of this schedule and ends the process, whatever the other
/// threads are doing. A second Ctrl-C does not wait for that.
pub fn watch(destination: &Destination, folder: &Folder) -> Schedule {
    let schedule = Schedule::new(Duration::from_secs(destination.checkpoint.into()));
    on_signal(schedule.clone(), Error::Interrupted { folder: folder.path.display().to_string() });
    on_full_gpu(schedule.clone());
    schedule
}

fn on_signal(schedule: Schedule, reason: Error) {
    let signalled = Arc::new(AtomicBool::new(false));
    flag::register_conditional_shutdown(SIGINT, 1, signalled.clone())
        .and_then(|_| flag::register(SIGINT, signalled.clone()))
        .and_then(|_| flag::register(SIGTERM, signalled.clone()))
        .expect("these signals can be caught");
    std::thread::spawn(move || {
        while !signalled.load(Ordering::Relaxed) {
            std::thread::sleep(POLL);
        }
        save_and_exit(&schedule, reason);
    });
}

/// wgpu reports it only by a panic, on a thread of its own.
fn on_full_gpu(schedule: Schedule) {
    let usual = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| match panic.payload_as_str() {
        Some(message) if message.contains("wgpu error: Out of Memory") => save_and_exit(&schedule, Error::GpuMemory),
        _ => usual(panic),
    }));
}

fn save_and_exit(schedule: &Schedule, reason: Error) {
    schedule.save_all(|saved| {
        say(format!("error: {}", saved.err().unwrap_or(reason)));
        // Without the clean-up at exit, which would pull the graphics driver from under the threads still at work.
        low_level::exit(1)
    });
}
