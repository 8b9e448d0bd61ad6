use super::*;

const UNKNOWN: &str = "string.toml --set medium.speed={guess=1.9} --set data.file=traces.csv";

fn with_traces() -> Desk {
    let desk = Desk::new();
    desk.write("sensors.csv", "x\n0.3\n0.6\n");
    desk.stdout("fdm string.toml --sensors sensors.csv --noise 0.02 --out traces.csv");
    desk
}

#[test]
fn noise_has_its_stated_size_and_follows_the_seed() {
    let desk = with_traces();
    let [clean, noisy, reseeded] = ["", "--noise 0.02", "--noise 0.02 --set seed=1"]
        .map(|options| desk.stdout(&format!("fdm string.toml --sensors sensors.csv {options}")));
    assert!(noisy == desk.text("traces.csv") && noisy != reseeded);
    let squares: Vec<f64> = last_column(&noisy).iter().zip(last_column(&clean)).map(|(a, b)| (a - b).powi(2)).collect();
    assert_close(&[(squares.iter().sum::<f64>() / squares.len() as f64).sqrt()], &[0.02 * 0.951], 0.003);
}

#[test]
fn traces_give_the_same_speed_however_they_are_saved() {
    let desk = with_traces();
    let summary = desk.json(&format!("train {UNKNOWN}"));
    let [speed, error] = ["inferred", "standard_errors"].map(|key| summary[key]["medium.speed"].as_f64().unwrap());
    assert!((speed - 2.0).abs() < 3.0 * error && error < 2e-3, "{summary}");
    assert_eq!([&summary["data"]["held_out"], &summary["data"]["fitted"]], [101, 101]);

    let turned = |line: &str| line.split(',').rev().collect::<Vec<_>>().join("\t").replace('.', ",") + "\r\n";
    let rows: Vec<String> = desk.text("traces.csv").lines().skip(1).map(turned).collect();
    desk.write(
        "lab.txt",
        format!("\u{feff}Tank 2\r\n\r\nU [Pa]\tT (s)\tX\r\n{}", rows.into_iter().rev().collect::<String>()),
    );
    desk.stdout("fdm string.toml --sensors sensors.csv --noise 0.02 --out traces.npy");
    for file in ["lab.txt", "traces.npy"] {
        assert_eq!(
            desk.json(&format!("train {UNKNOWN} --set data.file={file}"))["inferred"],
            summary["inferred"],
            "{file}"
        );
    }
}

#[test]
fn a_scan_finds_the_same_speed_from_afar_on_any_number_of_threads() {
    let desk = with_traces();
    let afar = format!("train {UNKNOWN} --set medium.speed={{guess=7,min=1,max=9}}");
    let [one, three] = [1, 3].map(|threads| desk.json(&format!("{afar} --threads {threads} --out run{threads}")));
    assert_close(&[one["inferred"]["medium.speed"].as_f64().unwrap()], &[2.0], 5e-3);
    assert_eq!(one["scanned"]["medium.speed"], serde_json::json!([1.0, 9.0]));
    for key in ["inferred", "standard_errors", "rivals", "data"] {
        assert_eq!(one[key], three[key]);
    }
}

#[test]
fn bad_measurements_and_unknowns_are_refused() {
    let desk = with_traces();
    for (options, expected) in [
        ("--set medium.speed={guess=3,max=2}", "the guess between them"),
        ("--set medium.speed={guess=1,maks=2}", "medium.speed.maks: unknown key; did you mean `max`?"),
        ("--set medium.speed={guess='1m/s',min='1Hz'}", "give a speed"),
        ("--set medium.speed=unknown", "add a `guess`"),
        ("--set medium.damping=unknown", "can be unknown functions"),
        ("--set initial.u={unknown=true,spacing=1e-4}", "the limit is 3000"),
        ("--set data.file=none.csv", "data.file: none.csv is not there"),
        ("--set data.file=points.csv", "start the file with `x,t,u`"),
    ] {
        desk.assert_refuses(&format!("train {UNKNOWN} {options}"), expected);
    }
    desk.assert_refuses("train string.toml --set medium.speed={guess=1}", "add [data]");
    for (saved, expected) in [
        ("x,t,u\n0.5,0.5,1\n\n0.5,7,1\n", "traces.csv:4: t = 7 is outside the domain"),
        ("x,t,u\n0.5,0.5,\n", "traces.csv:2: u is ``"),
        ("x,t,u\n0.5,0.5,NaN\n", "traces.csv:2: u is `NaN`"),
        ("x;t;u\n0,5;0,5;1.250\n", "traces.csv:2: `1.250` may be a decimal or thousands"),
        ("x;t;u\n0.5;0.5;1,250\n", "traces.csv:2: `1,250` may be a decimal or thousands"),
        ("x,t,u [mV]\n0.5,0.5,1\n", "needs the unit of a pressure"),
    ] {
        desk.write("traces.csv", saved);
        desk.assert_refuses(&format!("train {UNKNOWN}"), expected);
    }
    desk.stdout("init drum");
    desk.write("traces.csv", "x,y,t,u\n0,0,0,1\n0.17,0.17,0,1\n");
    desk.assert_refuses("check drum.toml --set data.file=traces.csv", "traces.csv:3: lies beyond the wall");
}

#[test]
fn a_run_folder_carries_its_inputs_when_it_moves() {
    let desk = with_traces();
    desk.stdout(&format!("train {UNKNOWN} --out run"));
    desk.write("traces.csv", desk.text("traces.csv") + "0.5,0.5,0\n");
    desk.assert_refuses(&format!("train {UNKNOWN} --out run --resume"), "the contents of data.file differ");
    let elsewhere = Desk::new();
    std::fs::rename(desk.0.path().join("run"), elsewhere.0.path().join("moved")).unwrap();
    elsewhere.stdout("train moved/input.toml --out moved --resume");
    elsewhere.stdout("train moved/config.toml --out again");
    assert!(elsewhere.bytes("moved/weights.safetensors") == elsewhere.bytes("again/weights.safetensors"));
}
