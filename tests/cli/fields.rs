use super::*;

#[test]
fn fdm_without_a_config_solves_the_papers_problem() {
    let desk = Desk::new();
    assert!(desk.run("fdm", 0).1.contains("the embedded configs/soft_soft.toml"));
    let csv = desk.text("results/fdm/field.csv");
    let exact = |line: &str| {
        let cells: Vec<f64> = line.split(',').map(|cell| cell.parse().unwrap()).collect();
        (4.0 * std::f64::consts::PI * (cells[1] - cells[0]).max(0.0)).sin()
    };
    assert!(csv.starts_with("x,t,u\n"));
    assert_close(&last_column(&csv), &csv.lines().skip(1).map(exact).collect::<Vec<_>>(), 1e-3);
}

#[test]
fn a_given_grid_is_dumped_as_an_array_indexed_by_time_then_space() {
    let desk = Desk::new();
    desk.stdout("fdm string.toml --set reference.cells=[20] --set reference.steps=40 --out field.npy");
    let field: ndarray::Array2<f64> = ndarray_npy::read_npy(desk.0.path().join("field.npy")).unwrap();
    assert_eq!(field.dim(), (41, 21));
    assert_close(&[field[[5, 10]], field[[40, 5]]], &EXPECTED, 1e-12);
}

#[test]
fn points_are_read_as_people_and_spreadsheets_save_them() {
    let desk = Desk::new();
    let utf16 = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<u8>>();
    for saved in [
        "\u{feff}X;T\r\n0,5;0,125\r\n;\r\n0,25;1\r\n".into(),
        "Probe positions, 2 March\n\n t , x \n0.125, 0.5\n1, .25".into(),
        "x [mm]\tt (ms)\tu\n500\t125\t9\n250\t1e3\t9\n".into(),
        "X [MM],T [MS]\n500,125\n250,1000\n".into(),
        "# x,t\n\"0.5\",\"0,125\"\n0.25,1,\n".into(),
        utf16("\u{feff}x\tt\n0.5\t0.125\n0.25\t1\n"),
    ] {
        desk.write("points.csv", &saved);
        assert_close(&last_column(&desk.stdout("fdm string.toml --points points.csv")), &EXPECTED, 1e-6);
    }
}

#[test]
fn other_columns_come_back_as_text() {
    let desk = Desk::new();
    desk.write("points.csv", "name,x,t\n=SUM(A1),0,0\n");
    assert_eq!(desk.stdout("fdm string.toml --points points.csv"), "name,x,t,u\n'=SUM(A1),0,0,0.0\n");
}

#[test]
fn bad_points_are_refused_with_their_line() {
    let desk = Desk::new();
    for (saved, expected) in [
        ("x,t\n0.5,0.5\n2,0.5\n", "points.csv:3: x = 2 is outside the domain"),
        ("x,t\n0.5,soon\n", "points.csv:2: t is `soon`"),
        ("x,t\n#DIV/0!,0\n", "points.csv:2: x is `#DIV/0!`"),
        ("x,t\nnan,0\n", "outside the domain"),
        ("x,t\n0,5,0,5\n", "separate cells by `;`"),
        ("x [mm],t\n\"1,000\",0\n", "decimal or thousands"),
        ("x [s],t\n0,0\n", "needs the unit of a length"),
        ("0.5,0.5\n", "start the file with `x,t`"),
    ] {
        desk.write("points.csv", saved);
        desk.assert_refuses("fdm string.toml --points points.csv", expected);
    }
}

#[test]
fn a_problem_file_may_be_spelled_in_other_ways() {
    let desk = Desk::new();
    let respelled = STRING
        .replace("[medium]", "[Medium]")
        .replace("speed = 2", "Speed = '200 cm/s'")
        .replace("{ type = \"dirichlet\" }", "'Dirichlet'");
    desk.write("other.toml", format!("\u{feff}seed = 1e3\n{respelled}").replace('\n', "\r\n"));
    assert_eq!(desk.stdout("fdm other.toml --points points.csv"), desk.stdout("fdm string.toml --points points.csv"));
}

#[test]
fn a_damaged_run_folder_is_refused() {
    let desk = Desk::new();
    desk.assert_refuses("predict nowhere", "give a folder that `pinnwave train` wrote");
    desk.stdout("train string.toml --out run");
    let whole = desk.bytes("run/weights.safetensors");
    desk.write("run/weights.safetensors", &whole[..whole.len() / 2]);
    desk.assert_refuses("predict run", "damaged");
}

#[test]
fn both_solvers_record_traces_snapshots_and_the_peak_map() {
    let desk = Desk::new();
    desk.stdout("train string.toml --out run");
    desk.write("sensors.csv", "x [cm]\n50\n25\n");
    let root_half = EXPECTED[0];
    for solver in ["fdm string.toml", "predict run"] {
        let traces = desk.stdout(&format!("{solver} --sensors sensors.csv"));
        assert!(traces.starts_with("x,t,u\n0.5,0.0,") && traces.lines().count() == 1 + 2 * 101, "{traces}");
        assert_close(&last_column(&traces)[100..102], &[-1.0, -root_half], 1e-6);
        assert_close(
            &last_column(&desk.stdout(&format!("{solver} --sensors sensors.csv --peak"))),
            &[1.0, root_half],
            1e-5,
        );
        desk.stdout(&format!("{solver} --snapshots 125ms,1 --out field.npy --force"));
        let field: ndarray::Array2<f64> = ndarray_npy::read_npy(desk.0.path().join("field.npy")).unwrap();
        assert_close(&[field[[0, 500]], field[[1, 250]]], &EXPECTED, 1e-6);
        desk.assert_refuses(&format!("{solver} --snapshots 5"), "outside the time span");
    }
}

#[test]
fn the_field_is_nan_beyond_a_curved_wall() {
    let desk = Desk::new();
    desk.stdout("init drum");
    desk.write("points.csv", "x,y,t\n0.17,0.17,0.001\n0.18,0,0.001\n");
    desk.stdout("train drum.toml --out run --set auto.tolerance=1e-2 --set reference.tolerance=1e-2");
    for solver in ["fdm drum.toml --set reference.tolerance=1e-2", "predict run"] {
        let values = last_column(&desk.stdout(&format!("{solver} --points points.csv")));
        assert!(values[0].is_nan() && values[1].abs() < 1e-6, "{values:?}");
    }
}

#[test]
fn an_ending_that_is_not_written_is_refused() {
    let desk = Desk::new();
    desk.assert_refuses("fdm string.toml --out x.png", "--out: a field is not written as .png; end the name in .csv");
    assert!(!desk.has("x.png"));
    let csv = desk.stdout("fdm string.toml --points points.csv");
    for name in ["plain", "LOUD.CSV"] {
        desk.stdout(&format!("fdm string.toml --points points.csv --out {name}"));
        assert_eq!(desk.text(name), csv);
    }
    #[cfg(unix)]
    assert_eq!(desk.stdout("fdm string.toml --points points.csv --out /dev/stdout"), csv);
}

#[test]
fn text_that_is_not_utf8_is_refused_with_the_way_to_save_it() {
    let desk = Desk::new();
    desk.write("points.csv", b"name,x,t\nM\xfcller,0,0\n");
    desk.assert_refuses("fdm string.toml --points points.csv", "points.csv: is not UTF-8 text; save it again as UTF-8");
}

#[test]
fn a_recording_with_a_column_for_each_sensor_gives_the_speed_and_moves_with_its_run() {
    let desk = Desk::new();
    let mode = |x: f64, t: f64| (std::f64::consts::PI * x).sin() * (std::f64::consts::TAU * t).cos();
    let row = |ms: i32| format!("{ms},{},{}\n", mode(0.3, f64::from(ms) / 1e3), mode(0.6, f64::from(ms) / 1e3));
    desk.write("scope.csv", format!("Time,near,far\nms,,\n{}", (-200..1300).step_by(20).map(row).collect::<String>()));
    desk.write("receivers.csv", "name,x\nfar,0.6\nnear,0.3\n");
    let train = "train string.toml --set medium.speed={guess=1.9} --set data.file=scope.csv --out run";
    desk.assert_refuses(train, "add `sensors = ");
    let summary = desk.json(&format!("{train} --set data.sensors=receivers.csv"));
    assert_close(&[summary["inferred"]["medium.speed"].as_f64().unwrap()], &[2.0], 1e-5);
    let elsewhere = Desk::new();
    std::fs::rename(desk.0.path().join("run"), elsewhere.0.path().join("moved")).unwrap();
    assert!(elsewhere.stdout("check moved/input.toml").contains("Plan"));
}
