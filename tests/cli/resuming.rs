#![cfg(unix)]

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use super::*;

const STAGES: &str = "string.toml --device cpu --set network={hidden=[8,8],windows=2} --set sampling={interior=200,redraw=7,adaptive=true} \
    --set loss.balance=9 --set reference.tolerance=1e-2 --set stage=[{optimizer='adam',steps=900},{optimizer='lbfgs',steps=500},\
    {optimizer='gauss_newton',steps=60},{optimizer='least_squares',steps=30}]";

/// Starts `line`, and waits for a checkpoint other than the one that `folder` has, or for the end.
pub fn until_checkpoint(desk: &Desk, line: &str, folder: &str) -> Child {
    let checkpoint = || std::fs::read(desk.0.path().join(folder).join("checkpoint.bin")).ok();
    let (before, mut child) =
        (checkpoint(), desk.command(line).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap());
    while checkpoint() == before && child.try_wait().unwrap().is_none() {
        std::thread::sleep(std::time::Duration::from_micros(300));
    }
    child
}

fn signal(child: &Child, name: &str) {
    assert!(Command::new("sh").args(["-c", &format!("kill -{name} {}", child.id())]).status().unwrap().success());
}

fn stop(mut child: Child) {
    signal(&child, "TERM");
    assert_eq!(child.wait().unwrap().code(), Some(1));
}

#[test]
fn a_run_that_is_killed_again_and_again_ends_with_the_same_bits() {
    let desk = Desk::new();
    desk.write("sensors.csv", "x\n0.3\n0.6\n");
    desk.stdout("fdm string.toml --sensors sensors.csv --noise 0.02 --out traces.csv");
    let growing = "string.toml --set medium.damping=1 --set domain.t=[0,9] --set auto.tolerance=1e-9";
    let inverse = "string.toml --set medium={speed={guess=1.2},damping=0.01} --set data.file=traces.csv";
    let local = "string.toml --set auto.method=local --set initial.u=exp(-200*(x-0.5)^2)";
    for (index, settings) in [STAGES, growing, inverse, local].iter().enumerate() {
        let [whole, broken] = ["whole", "broken"].map(|name| format!("{name}{index}"));
        desk.stdout(&format!("train {settings} --out {whole}"));
        let (line, mut kills) = (format!("train {settings} --out {broken} --resume --checkpoint 0"), 0);
        while !desk.has(&format!("{broken}/summary.json")) {
            let mut child = until_checkpoint(&desk, &line, &broken);
            std::thread::sleep(std::time::Duration::from_millis(3 * kills));
            child.kill().unwrap();
            assert!(child.wait().unwrap().code().is_none_or(|code| code == 0));
            kills += 1;
        }
        for file in ["weights.safetensors", "history.csv"] {
            assert!(
                kills > 1 && desk.bytes(&format!("{whole}/{file}")) == desk.bytes(&format!("{broken}/{file}")),
                "{settings}"
            );
        }
    }
}

#[test]
fn signals_damage_and_a_full_disk_lose_nothing_that_was_saved() {
    let desk = Desk::new();
    let line = format!("train {STAGES} --set stage.0.steps=1e9 --out run --resume --checkpoint 0");
    for name in ["INT", "TERM"] {
        let mut child = until_checkpoint(&desk, &line, "run");
        desk.assert_refuses(&line, "another pinnwave is at work there");
        signal(&child, name);
        assert_eq!(child.wait().unwrap().code(), Some(1));
    }
    let saved = desk.bytes("run/checkpoint.bin");
    desk.assert_refuses(&format!("{line} --set stage.1.steps=5"), "stage.1.steps was 500, and is now 5");
    if Path::new("/dev/full").exists() {
        std::os::unix::fs::symlink("/dev/full", desk.0.path().join("run/.checkpoint.bin.part")).unwrap();
        assert!(desk.run(&line, 1).1.contains("cannot write run/checkpoint.bin: No space left"));
    }
    assert!(desk.bytes("run/checkpoint.bin") == saved);
    desk.write("run/checkpoint.bin", &saved[..saved.len() - 9]);
    desk.assert_refuses(&line, "run/checkpoint.bin: truncated or damaged; delete it");
    desk.assert_refuses("train string.toml --out . --resume", "nothing that this command can continue");
}

#[test]
fn a_checkpoint_of_another_version_is_left_alone() {
    let desk = Desk::new();
    let line = format!("train {STAGES} --set stage.0.steps=1e9 --out run --resume --checkpoint 0");
    stop(until_checkpoint(&desk, &line, "run"));
    let theirs = b"pinnwave 0.0.1 checkpoint 1\nin a layout of its own";
    desk.write("run/checkpoint.bin", theirs);
    let (_, log) = desk.run(&line, 2);
    assert!(log.contains("0.0.1") && log.contains("another --out") && !log.contains("delete"), "{log}");
    assert!(desk.bytes("run/checkpoint.bin") == theirs && desk.has("run/input.toml"));
}

#[test]
fn a_run_that_diverges_keeps_its_best_weights_also_after_a_stop() {
    let desk = Desk::new();
    let stages = "[{optimizer='gauss_newton',steps=150},{optimizer='adam',steps=200,learning_rate=1e30}]";
    let line =
        format!("train string.toml --device cpu --set network.hidden=[12,12] --set stage={stages} --resume --out");
    stop(until_checkpoint(&desk, &format!("{line} broken --checkpoint 0"), "broken"));
    for out in ["whole", "broken"] {
        assert!(desk.run(&format!("{line} {out}"), 1).1.contains("adam diverged"));
        assert!(desk.has(&format!("{out}/input.toml")) && desk.text(&format!("{out}/history.csv")).contains("adam"));
        let (field, log) = desk.run(&format!("predict {out} --points points.csv"), 0);
        assert_close(&last_column(&field), &EXPECTED, 1e-2);
        assert!(log.contains("unfinished"), "{log}");
    }
    assert!(desk.bytes("whole/weights.safetensors") == desk.bytes("broken/weights.safetensors"));
}

#[test]
fn a_stopped_run_has_no_field_at_times_that_it_has_not_reached() {
    let desk = Desk::new();
    let line = format!("train {STAGES} --set stage.0.steps=1e9 --out run --checkpoint 0");
    stop(until_checkpoint(&desk, &line, "run"));
    let (field, log) = desk.run("predict run --points points.csv", 0);
    assert!(matches!(last_column(&field)[..], [early, late] if early.is_finite() && late.is_nan()), "{field}");
    assert!(log.contains("unfinished") && log.contains("from t = 0.5 on"), "{log}");
    desk.write("sensors.csv", "x\n0.3\n");
    assert!(last_column(&desk.stdout("predict run --sensors sensors.csv --peak"))[0].is_nan());
}

/// Starts `line`, and stops it once it has printed each of `cues` in turn.
fn stop_after(desk: &Desk, line: &str, cues: &[&str]) {
    let mut child = desk.command(line).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let mut log = BufReader::new(child.stderr.take().unwrap()).lines();
    assert!(cues.iter().all(|cue| log.any(|line| line.unwrap().contains(cue))));
    stop(child);
}

#[test]
fn a_signal_does_not_wait_for_a_factorisation_or_for_the_scoring() {
    let desk = Desk::new();
    let large = "train string.toml --threads 1 --set network.features={type='band',count=5000} --out large";
    stop_after(&desk, large, &["least_squares: needs"]);
    desk.assert_refuses("predict large --points points.csv", "has trained no field yet");

    let slow = "train string.toml --threads 1 --set reference.cells=[200000] --out slow";
    stop_after(&desk, slow, &["scoring against the leapfrog solver: at work"]);
    let (field, log) = desk.run("predict slow --points points.csv", 0);
    assert_close(&last_column(&field), &EXPECTED, 1e-11);
    assert!(log.contains("unfinished") && desk.has("slow/checkpoint.bin"), "{log}");
}

#[test]
fn stopped_growth_keeps_its_best_round() {
    let desk = Desk::new();
    // Growth cannot meet this tolerance, and the scoring is slow, so the run is still at work when the signal comes.
    let line = "train string.toml --set auto.tolerance=1e-30 --set reference.cells=[200000] --out run";
    stop_after(&desk, line, &["on fresh points", "least_squares: needs"]);
    assert_close(&last_column(&desk.stdout("predict run --points points.csv")), &EXPECTED, 1e-6);
    assert!(desk.text("run/history.csv").contains("least_squares"));
}

#[test]
fn a_run_starts_from_the_weights_of_another() {
    let desk = Desk::new();
    let settings = "string.toml --set network.hidden=[8] --set stage=[{optimizer='gauss_newton',steps=20}]";
    let first = desk.json(&format!("train {settings} --out first"));
    let second = desk.json(&format!("train {settings} --set stage.0.steps=0 --from first --out second"));
    assert_eq!(first["l2_relative"], second["l2_relative"]);
    assert_eq!(desk.json("train second/config.toml")["l2_relative"], first["l2_relative"]);
    desk.assert_refuses(&format!("train {settings} --set network.hidden=[9] --from first"), "layers [8]");
    desk.assert_refuses("train string.toml --from first", "chooses its own network");
}
