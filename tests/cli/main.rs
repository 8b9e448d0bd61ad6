//! The binary as users meet it, each test in an empty folder.

mod arrays;
mod bad_input;
mod checking;
mod devices;
mod fields;
mod focus;
mod inputs;
mod inverse;
mod local;
mod manual;
mod outputs;
mod reports;
mod resuming;
mod steady;
mod stored;
mod sweeps;
mod training;
mod units;
mod verdicts;

use std::path::Path;
use std::process::{Command, Output};

use tempfile::TempDir;

const STRING: &str = r#"[domain]
x = [0, 1]
t = [0, 1]

[medium]
speed = 2

[initial]
u = "sin(pi*x)"

[boundary]
default = { type = "dirichlet" }
"#;

const POINTS: &str = "x,t\n0.5,0.125\n0.25,1\n";

/// The exact field of `STRING` at `POINTS`.
const EXPECTED: [f64; 2] = [std::f64::consts::FRAC_1_SQRT_2; 2];

/// A folder that holds `string.toml` and `points.csv`.
struct Desk(TempDir);

impl Desk {
    fn new() -> Self {
        let desk = Self(TempDir::new().unwrap());
        desk.write("string.toml", STRING);
        desk.write("points.csv", POINTS);
        desk
    }

    fn write(&self, name: impl AsRef<Path>, contents: impl AsRef<[u8]>) {
        std::fs::write(self.0.path().join(name), contents).unwrap();
    }

    fn bytes(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.0.path().join(name)).unwrap()
    }

    fn text(&self, name: &str) -> String {
        String::from_utf8(self.bytes(name)).unwrap()
    }

    fn has(&self, name: &str) -> bool {
        self.0.path().join(name).exists()
    }

    /// `line` is split at spaces.
    fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_pinnwave"));
        command.args(line.split_whitespace()).current_dir(self.0.path());
        command
    }

    fn run(&self, line: &str, status: i32) -> (String, String) {
        let Output { status: found, stdout, stderr } = self.command(line).output().unwrap();
        let [stdout, stderr] = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert_eq!(found.code(), Some(status), "pinnwave {line}\n{stderr}");
        (stdout, stderr)
    }

    fn stdout(&self, line: &str) -> String {
        self.run(line, 0).0
    }

    fn json(&self, line: &str) -> serde_json::Value {
        serde_json::from_str(&self.stdout(&format!("{line} --json"))).unwrap()
    }

    fn assert_refuses(&self, line: &str, expected: &str) {
        let (stdout, stderr) = self.run(line, 2);
        assert!(stdout.is_empty() && stderr.contains(expected), "pinnwave {line}\nexpected {expected:?} in\n{stderr}");
    }
}

fn last_column(csv: &str) -> Vec<f64> {
    csv.lines().skip(1).map(|line| line.rsplit(',').next().unwrap().parse().unwrap()).collect()
}

fn assert_close(found: &[f64], expected: &[f64], tolerance: f64) {
    let close = found.len() == expected.len() && found.iter().zip(expected).all(|(a, b)| (a - b).abs() < tolerance);
    assert!(close, "{found:?} is not {expected:?}");
}
