#![cfg(unix)]

use std::process::{Child, Stdio};

use super::*;

const STAGES: &str = "string.toml --device cpu --set network={hidden=[8,8],windows=2} --set sampling={interior=200,redraw=7,adaptive=true} \
    --set loss.balance=9 --set reference.tolerance=1e-2 --set stage=[{optimizer='adam',steps=900},{optimizer='lbfgs',steps=500},\
    {optimizer='gauss_newton',steps=60},{optimizer='least_squares',steps=30}]";

/// Starts `line`, and waits for a checkpoint other than the one that `folder` has, or for the end.
fn until_checkpoint(desk: &Desk, line: &str, folder: &str) -> Child {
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

#[test]
fn a_run_that_is_killed_again_and_again_ends_with_the_same_bits() {
    let desk = Desk::new();
    desk.write("sensors.csv", "x\n0.3\n0.6\n");
    desk.stdout("fdm string.toml --sensors sensors.csv --noise 0.02 --out traces.csv");
    let growing = "string.toml --set medium.damping=1 --set domain.t=[0,9] --set auto.tolerance=1e-9";
    let inverse = "string.toml --set medium={speed={guess=1.2},damping=0.01} --set data.file=traces.csv";
    for (index, settings) in [STAGES, growing, inverse].iter().enumerate() {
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
