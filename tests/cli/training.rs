use super::*;

const SHORT: &str = "--set stage.0.steps=30 --set stage.1.steps=10 --set stage.2.steps=2";

#[test]
fn a_run_folder_holds_everything_and_predicts_without_the_problem_file() {
    let desk = Desk::new();
    let summary = desk.json("train string.toml");
    assert_eq!(summary, serde_json::from_str::<serde_json::Value>(&desk.text("results/string/summary.json")).unwrap());
    for key in ["l2_relative", "mean_residual", "reference_error", "train_seconds"] {
        assert!(summary[key].is_f64(), "{key}");
    }
    assert_eq!(
        [&summary["device"], &summary["precision"], &summary["stages"][0]["optimizer"]],
        ["cpu", "f64", "least_squares"]
    );
    assert!(summary["inferred"].is_object() && summary["stages"][0]["stop"].is_string());
    assert!(
        desk.text("results/string/metrics.csv").contains("l2_relative")
            && desk.text("results/string/history.csv").contains("loss")
    );
    std::fs::remove_file(desk.0.path().join("string.toml")).unwrap();
    assert_close(&last_column(&desk.stdout("predict results/string --points points.csv")), &EXPECTED, 1e-11);
}

#[test]
fn the_resolved_config_repeats_the_run() {
    let desk = Desk::new();
    desk.stdout("init hard_hard");
    for (index, line) in
        ["string.toml --set medium.damping=1 --set auto.tolerance=1e-4", &format!("hard_hard.toml {SHORT}")]
            .iter()
            .enumerate()
    {
        desk.stdout(&format!("train {line} --out first{index} --device cpu"));
        desk.stdout(&format!("train first{index}/config.toml --out second{index} --device cpu"));
        assert!(
            desk.bytes(&format!("first{index}/weights.safetensors"))
                == desk.bytes(&format!("second{index}/weights.safetensors")),
            "{line}"
        );
    }
}

#[test]
fn a_seed_gives_the_same_bits_on_any_number_of_threads() {
    let desk = Desk::new();
    desk.stdout("init soft_soft");
    for (index, line) in [
        "string.toml --set medium.damping=1 --set auto.effort=0.1",
        &format!("soft_soft.toml {SHORT} --set sampling.redraw=7"),
    ]
    .iter()
    .enumerate()
    {
        let weights = ["--threads 1", "--threads 2", "--threads 5", "--set seed=2"].map(|option| {
            let out = format!("run{index}{}", option.replace(' ', ""));
            desk.stdout(&format!("train {line} {option} --device cpu --out {out}"));
            desk.bytes(&format!("{out}/weights.safetensors"))
        });
        assert!(weights[0] == weights[1] && weights[0] == weights[2] && weights[0] != weights[3], "{line}");
    }
}

#[test]
fn nothing_is_overwritten() {
    let desk = Desk::new();
    (0..2).for_each(|_| drop(desk.stdout("train string.toml")));
    assert!(desk.has("results/string/summary.json") && desk.has("results/string-2/summary.json"));
    desk.assert_refuses("train string.toml --out results/string", "nothing is overwritten");
    desk.assert_refuses("fdm string.toml --out points.csv", "--force");
    desk.assert_refuses("init", "string.toml");
    assert_eq!([desk.text("points.csv"), desk.text("string.toml")], [POINTS, STRING]);
}

#[test]
fn the_default_sweep_uses_the_embedded_configs_unless_the_folder_has_its_own() {
    let desk = Desk::new();
    std::fs::create_dir(desk.0.path().join("configs")).unwrap();
    desk.stdout("init hard_soft");
    desk.write("configs/hard_soft.toml", desk.text("hard_soft.toml"));
    let (table, log) = desk.run(&format!("sweep {SHORT}"), 0);
    assert!(
        log.contains("Training the embedded configs/soft_soft.toml") && log.contains("Training configs/hard_soft.toml"),
        "{log}"
    );
    let csv = desk.text("results/sweep/sweep.csv");
    let rows: Vec<_> = csv.lines().skip(1).map(|line| line.split(',').take(3).collect::<Vec<_>>().join(" ")).collect();
    assert_eq!(rows, ["soft_soft soft soft", "hard_soft hard soft", "soft_hard soft hard", "hard_hard hard hard"]);
    assert_eq!(table.lines().count(), 5);
}

#[test]
fn a_sweep_varies_constraints_or_what_it_is_told_and_keeps_names_as_text() {
    let desk = Desk::new();
    desk.write("=1+1.toml", STRING);
    let runs = desk.json("sweep =1+1.toml --set auto.tolerance=1e-3");
    let combinations: Vec<_> = runs
        .as_array()
        .unwrap()
        .iter()
        .map(|run| format!("{} {}", run["initial"], run["boundary"]).replace('"', ""))
        .collect();
    assert_eq!(combinations, ["soft soft", "hard soft", "soft hard", "hard hard"]);
    assert!(desk.text("results/sweep/sweep.csv").lines().skip(1).all(|line| line.starts_with("'=1+1,")));
    let runs = desk.json("sweep string.toml --vary domain.t=[0,1],[0,2] --seeds 2");
    assert_eq!([&runs[1]["varied"], &runs[2]["varied"]], ["domain.t=[0,1]", "domain.t=[0,2]"]);
    assert_eq!([&runs[2]["seed"], &runs[3]["seed"]], [12345, 12346]);
}

#[test]
fn a_diverged_run_fails_and_a_sweep_goes_on() {
    let desk = Desk::new();
    let adam = "string.toml --device cpu --set stage.0.optimizer=adam --set stage.0.steps=200";
    let (_, log) = desk.run(&format!("train {adam} --set stage.0.learning_rate=1e30"), 1);
    assert!(log.contains("lower the learning_rate") && desk.has("results/string/input.toml"), "{log}");
    let (table, _) = desk.run(&format!("sweep {adam} --vary stage.0.learning_rate=1e30,1e-3"), 1);
    assert_eq!(table.lines().map(|line| line.contains("failed")).collect::<Vec<_>>(), [false, true, false]);
}

#[test]
fn the_verdict_is_plain_about_bounds_large_errors_and_empty_fields() {
    let desk = Desk::new();
    assert!(desk.stdout("train string.toml").contains("The error is below"));
    assert!(
        desk.stdout("train string.toml --set reference.exact=sin(pi*x)*cos(2*pi*t)")
            .contains("from the exact solution")
    );
    let lost = desk.run("train string.toml --set loss.initial=0", 1).0;
    assert!(lost.contains("nearly zero") && lost.contains("This error is large"), "{lost}");
    assert!(desk.stdout("train string.toml --set initial.u=0").contains("The true field is zero"));
}

#[test]
fn check_shows_the_size_the_disagreements_and_the_plan() {
    let desk = Desk::new();
    desk.stdout("init soft_soft");
    let report = desk.stdout("check soft_soft.toml");
    for expected in [
        "2.0 wavelengths and 2.0 periods",
        "initial u_t disagrees with x_min",
        "a kink sets out from x = 0, t = 0",
        "gauss_newton",
    ] {
        assert!(report.contains(expected), "{report}");
    }
    assert_eq!(desk.json("check string.toml")["disagreements"], serde_json::json!([]));
}

#[test]
#[cfg(target_os = "linux")]
fn without_an_adapter_auto_takes_the_cpu_and_gpu_is_refused() {
    let desk = Desk::new();
    let run = |device: &str| {
        let mut command = desk.command(&format!(
            "train string.toml --set stage.0.optimizer=adam --set stage.0.steps=1 --device {device}"
        ));
        let output = command
            .envs(["VK_ICD_FILENAMES", "VK_DRIVER_FILES", "__EGL_VENDOR_LIBRARY_FILENAMES"].map(|name| (name, "none")))
            .output()
            .unwrap();
        (output.status.code(), String::from_utf8(output.stderr).unwrap())
    };
    assert!(matches!(run("auto"), (Some(0), log) if log.contains("on the CPU")));
    assert!(matches!(run("gpu"), (Some(2), log) if log.contains("use --device cpu")));
}

#[test]
#[cfg(feature = "gpu")]
#[ignore = "needs a wgpu adapter; run with --include-ignored"]
fn wgpu_trains_as_the_cpu_does_and_repeats_itself() {
    let desk = Desk::new();
    desk.stdout("init hard_soft");
    let [gpu, again, cpu] =
        ["gpu", "gpu", "cpu"].map(|device| desk.json(&format!("train hard_soft.toml {SHORT} --device {device}")));
    assert_eq!([&gpu["device"], &cpu["device"]], ["gpu", "cpu"]);
    assert_eq!(gpu["l2_relative"], again["l2_relative"]);
    for (stage, tolerance) in [(0, 1e-4), (1, 1e-2)] {
        let [gpu, cpu] = [&gpu, &cpu].map(|summary| summary["stages"][stage]["loss"].as_f64().unwrap());
        assert_close(&[gpu / cpu], &[1.0], tolerance);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn running_out_of_memory_is_an_error_and_no_panic() {
    let desk = Desk::new();
    let capped = "ulimit -v 2000000; exec $0 train string.toml --threads 1 --set network.features=$1 --out run";
    let arguments = ["-c", capped, env!("CARGO_BIN_EXE_pinnwave"), "{type='band',count=12000}"];
    let output = Command::new("sh").args(arguments).current_dir(desk.0.path()).output().unwrap();
    let log = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.code() == Some(1) && log.contains("out of memory: least_squares needs"), "{log}");
}
