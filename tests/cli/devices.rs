//! The choice of device, sweeps on a cluster, and what a GPU does when things go wrong.

use super::*;

const LAYERS: &str = "string.toml --set network.hidden=[8,8] --set sampling={interior=100,redraw=7} \
    --set reference.tolerance=1e-2 --set stage=[{optimizer='adam',steps=150},{optimizer='lbfgs',steps=60}]";

/// Makes every graphics driver impossible to find.
const NO_DRIVERS: [(&str, &str); 3] =
    [("VK_ICD_FILENAMES", "none"), ("VK_DRIVER_FILES", "none"), ("__EGL_VENDOR_LIBRARY_FILENAMES", "none")];

#[test]
fn auto_keeps_small_work_on_the_cpu_and_says_why() {
    let desk = Desk::new();
    for (settings, reason) in [("", "too small to repay a GPU"), ("--set precision=f64", "a GPU needs f32")] {
        let log = desk.run(&format!("train {LAYERS} {settings}"), 0).1;
        assert!(log.contains("on the CPU") && log.contains(reason), "{log}");
    }
    desk.assert_refuses("train string.toml --device cuda", "as in gpu:1 or gpu:h100");
}

#[test]
fn fdm_keeps_a_small_job_on_the_cpu_and_says_so() {
    let desk = Desk::new();
    assert!(desk.run("fdm string.toml --points points.csv", 0).1.contains("on the CPU in f64"));
    let facts = desk.json("fdm string.toml --points points.csv --set precision=f32");
    assert_eq!([&facts["device"], &facts["precision"]], ["cpu", "f64"]);
}

#[test]
#[cfg(unix)]
fn a_slurm_script_asks_for_a_card_that_the_login_node_lacks_and_keeps_to_the_array_limit() {
    use std::os::unix::fs::PermissionsExt;

    let desk = Desk::new();
    desk.write("scontrol", "#!/bin/sh\necho 'MaxArraySize            = 4'");
    std::fs::set_permissions(desk.0.path().join("scontrol"), PermissionsExt::from_mode(0o755)).unwrap();
    let sweep = format!("sweep {LAYERS} --vary seed=1 --seeds 5 --slurm 5");
    let script = |device: &str, out: &str| {
        let mut command = desk.command(&format!("{sweep} --device {device} --out {out}"));
        assert!(command.envs(NO_DRIVERS).env("PATH", desk.0.path()).output().unwrap().status.success());
        desk.text(&format!("{out}/sweep.sbatch"))
    };
    let with_card = script("gpu:h100", "plain");
    for expected in ["--gres=gpu:1\n", "--array=1-3\n", "/plain/shard-%a.log\"\n", "--device=gpu:h100", "_ID/3\""] {
        assert!(with_card.contains(expected), "{with_card}");
    }
    let without = script("auto", "100%\"");
    assert!(!without.contains("--gres") && without.contains("--output=\"pinnwave-%A-%a.log\"\n"), "{without}");
    desk.assert_refuses(&format!("{sweep} --device gpu:1"), "Slurm chooses each shard's card");
    desk.assert_refuses(&format!("{sweep} --device gpu --set precision=f64"), "cannot compute f64");
}

#[cfg(all(feature = "gpu", unix))]
mod on_a_gpu {
    use super::*;
    use crate::resuming::until_checkpoint;

    #[test]
    #[ignore = "needs a wgpu adapter; run with --include-ignored"]
    fn a_card_is_chosen_by_number_or_name_and_a_sweep_gives_the_bits_of_single_runs() {
        let desk = Desk::new();
        let single = desk.json(&format!("train {LAYERS} --set seed=2 --device gpu:0"));
        let name = single["adapter"].as_str().unwrap();
        let word = name.split(' ').next().unwrap().to_uppercase();
        let sweep = desk.json(&format!("sweep {LAYERS} --vary seed=1,2 --jobs 2 --device gpu:{word}"));
        assert_eq!(sweep[1]["l2_relative"], single["l2_relative"]);
        desk.assert_refuses(&format!("train {LAYERS} --device gpu:99"), &format!("choose from gpu:0 ({name})"));
    }

    #[test]
    #[ignore = "needs a wgpu adapter; run with --include-ignored"]
    fn a_run_that_is_killed_again_and_again_ends_with_the_same_bits() {
        let desk = Desk::new();
        let train = format!("train {LAYERS} --set loss.balance=21 --device gpu");
        desk.stdout(&format!("{train} --out whole"));
        let mut kills = 0;
        while !desk.has("broken/summary.json") {
            let mut child = until_checkpoint(&desk, &format!("{train} --out broken --resume --checkpoint 0"), "broken");
            std::thread::sleep(std::time::Duration::from_millis(30 * kills));
            child.kill().unwrap();
            assert!(child.wait().unwrap().code().is_none_or(|code| code == 0));
            kills += 1;
        }
        for file in ["weights.safetensors", "history.csv"] {
            assert!(kills > 1 && desk.bytes(&format!("whole/{file}")) == desk.bytes(&format!("broken/{file}")));
        }
    }

    #[test]
    #[ignore = "needs a wgpu adapter; run with --include-ignored"]
    fn points_drawn_ahead_are_those_of_the_cpu() {
        let desk = Desk::new();
        let [gpu, alone, cpu] = ["gpu", "gpu --threads 1", "cpu"].map(|device| {
            desk.json(&format!("train {LAYERS} --device {device}"))["stages"][0]["loss"].as_f64().unwrap()
        });
        assert_eq!(gpu, alone);
        assert_close(&[gpu / cpu], &[1.0], 1e-3);
    }

    #[test]
    #[ignore = "needs a wgpu adapter; run with --include-ignored"]
    fn predict_agrees_with_the_cpu() {
        let desk = Desk::new();
        desk.stdout(&format!("train {LAYERS} --set network.windows=2 --set constraints.boundary=hard --out run"));
        let points: String =
            (0..5000).map(|index| format!("{},{}\n", f64::from(index % 71) / 70.0, f64::from(index) / 5e3)).collect();
        desk.write("many.csv", format!("x,t\n{points}"));
        let (found, log) = desk.run("predict run --points many.csv --device gpu", 0);
        let expected = desk.stdout("predict run --points many.csv");
        assert!(log.contains("Evaluating on the GPU") && found != expected, "{log}");
        assert_close(&last_column(&found), &last_column(&expected), 1e-5);
    }

    #[test]
    #[ignore = "needs a wgpu adapter; run with --include-ignored"]
    fn fdm_runs_on_wgpu_when_told_to() {
        let desk = Desk::new();
        let line = "fdm string.toml --points points.csv --device gpu --set precision=f32";
        assert_close(&last_column(&desk.stdout(line)), &EXPECTED, 1e-4);
        let facts = desk.json(line);
        assert_eq!([&facts["device"], &facts["precision"]], ["gpu", "f32"]);
        assert!(facts["adapter"].is_string());
    }

    /// The history would take 3.9 GB in one array, far more than lavapipe allows.
    #[test]
    #[ignore = "needs a wgpu adapter; run with --include-ignored"]
    fn a_full_card_is_an_error_that_leaves_a_checkpoint() {
        let desk = Desk::new();
        let line = "train string.toml --set network.hidden=[700,700] --set sampling={interior=8,boundary=4,initial=4} \
            --set stage=[{optimizer='adam',steps=2},{optimizer='lbfgs',history=1000}] --device gpu --checkpoint 0 --out run";
        let log = desk.run(line, 1).1;
        assert!(
            log.contains("the GPU ran out of memory") && log.contains("--resume") && !log.contains("panic"),
            "{log}"
        );
        assert!(desk.has("run/checkpoint.bin"));
    }
}
