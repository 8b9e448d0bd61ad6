use std::f64::consts::{PI, TAU};

use super::reports::inspect;
use super::*;

/// U = 2·exp(i(4πx + 0.5)).
const DUCT: &str = r#"[domain]
x = [0, 1]
frequency = 2

[medium]
speed = 1

[boundary]
x_min = { type = "dirichlet", value = 2, phase = 0.5 }
x_max = { type = "absorbing" }

[reference]
exact = "2*cos(4*pi*(t - x) - 0.5)"
tolerance = 1e-4

[network]
hidden = [12, 12]

[[stage]]
optimizer = "adam"
steps = 200

[[stage]]
optimizer = "gauss_newton"
steps = 80
"#;

/// A mode of a duct, which leaves at 37° from the normal. No other mode is near its cut-off, where it would resonate.
const MODE: &str = "--set domain={x=[0,1],y=[0,'5/6'],frequency=1} \
    --set boundary={default='dirichlet',x_min={type='dirichlet',value='sin(1.2*pi*y)'},x_max='absorbing'} \
    --set reference={exact='sin(1.2*pi*y)*cos(2*pi*t-1.6*pi*x)',tolerance=1e-1}";

/// Leaves the network as it starts.
const UNTRAINED: &str = "--set stage=[{optimizer='adam',steps=1}] --set sampling={interior=20,boundary=20}";

fn desk() -> Desk {
    let desk = Desk::new();
    desk.write("duct.toml", DUCT);
    desk.write("places.csv", "name,x\na,0\nb,0.1\n");
    desk
}

fn trained() -> Desk {
    let desk = desk();
    desk.stdout("train duct.toml --out run");
    desk
}

fn exact(x: f64, t: f64) -> f64 {
    2.0 * (2.0 * TAU * (t - x) - 0.5).cos()
}

fn numbers(json: &serde_json::Value) -> Vec<f64> {
    json.as_array().unwrap().iter().map(|number| number.as_f64().unwrap()).collect()
}

#[test]
fn a_layered_network_solves_steady_problems_under_soft_and_hard_constraints() {
    let desk = desk();
    for (name, options) in [("line", ""), ("plane", MODE)] {
        for boundary in ["soft", "hard"] {
            let line =
                format!("train duct.toml {options} --set constraints.boundary={boundary} --out {name}-{boundary}");
            let error = desk.json(&line)["l2_relative"].as_f64().unwrap();
            assert!(error < 1e-3, "{error} on the {name} with {boundary} constraints");
        }
    }
    desk.stdout("train line-hard/config.toml --out again");
    assert!(desk.bytes("again/weights.safetensors") == desk.bytes("line-hard/weights.safetensors"));
}

#[test]
fn both_solvers_answer_positions_with_phasors_and_times_with_the_real_field() {
    let desk = trained();
    desk.write("times.csv", "x,t [ms]\n0.1,-7030\n0.6,99125\n");
    for command in ["predict run", "fdm duct.toml"] {
        let table = desk.stdout(&format!("{command} --points places.csv"));
        assert!(table.starts_with("name,x,u_re,u_im,amplitude,phase\na,0,"), "{table}");
        assert_close(&last_column(&table), &[0.5, 0.5 + 0.4 * PI], 1e-3);
        desk.write("answer.csv", &table);
        assert_eq!(desk.stdout(&format!("{command} --points answer.csv")), table);

        let json = desk.json(&format!("{command} --sensors places.csv"));
        assert_close(&numbers(&json["u_re"]), &[exact(0.0, 0.0), exact(0.1, 0.0)], 1e-3);
        assert_close(&numbers(&json["u_im"]), &[exact(0.0, 0.125), exact(0.1, 0.125)], 1e-3);
        assert_close(&numbers(&json["amplitude"]), &[2.0; 2], 1e-3);

        let field = |options: &str| last_column(&desk.stdout(&format!("{command} {options}")));
        assert_close(&field("--points times.csv"), &[exact(0.1, -7.03), exact(0.6, 99.125)], 1e-3);
        assert_close(&field("--sensors places.csv --peak"), &[2.0; 2], 1e-3);
        let snapshots = [exact(0.0, -0.1), exact(0.1, -0.1), exact(0.0, 3.2), exact(0.1, 3.2)];
        assert_close(&field("--sensors places.csv --snapshots -0.1,3.2"), &snapshots, 1e-3);
    }
    assert_eq!(desk.json("fdm duct.toml --points places.csv")["unreliable"], false);
    desk.write("bad.csv", "x,t\n0.1,soon\n");
    desk.assert_refuses("predict run --points bad.csv", "bad.csv:2: t is `soon`");
    desk.write("bad.csv", "depth\n0.1\n");
    desk.assert_refuses("predict run --points bad.csv", "start the file with `x`");
}

#[test]
fn a_steady_field_goes_to_numpy_and_vtk() {
    let desk = trained();
    for options in ["grid.npy", "grid.vti", "grid.pvd", "table.npy --points places.csv"] {
        desk.stdout(&format!("predict run --out {options}"));
    }
    let grid = desk.bytes("grid.npy");
    let (header, entries) = grid.split_at(grid.len() - 16 * 1001);
    let header = String::from_utf8_lossy(header);
    assert!(header.contains("'<c16'") && header.contains("(1001,)"), "{header}");
    let parts: Vec<f64> = bytemuck::pod_collect_to_vec(entries);
    assert_close(&parts[200..202], &[exact(0.1, 0.0), exact(0.1, 0.125)], 1e-3);

    let image = desk.text("grid.vti");
    assert!(["u_re", "u_im", "amplitude", "phase"].iter().all(|name| image.contains(&format!("Name=\"{name}\""))));
    assert!(desk.has("grid.images/11.vti") && !desk.has("grid.images/12.vti"));
    assert_close(&last_column(&desk.stdout("predict run --points table.npy")), &[0.5, 0.5 + 0.4 * PI], 1e-3);
}

#[test]
fn noise_goes_to_both_parts_and_the_amplitude_follows() {
    let desk = desk();
    let [clean, noisy] =
        ["0", "0.1"].map(|share| desk.json(&format!("fdm duct.toml --points places.csv --noise {share}")));
    assert!(clean["u_re"] != noisy["u_re"] && clean["u_im"] != noisy["u_im"]);
    let [real, imaginary, amplitude] = ["u_re", "u_im", "amplitude"].map(|name| numbers(&noisy[name])[1]);
    assert_close(&[real.hypot(imaginary)], &[amplitude], 1e-12);
}

#[test]
fn the_grid_and_the_pictures_follow_the_wavelength() {
    let desk = desk();
    let long = "--set domain={x=[0,30],y=[0,1],frequency=2} --set boundary.default=neumann \
        --set reference={exact='2*cos(4*pi*(t-x)-0.5)',cells=[240,8]}";
    desk.stdout(&format!("train duct.toml {long} {UNTRAINED} --out run"));
    desk.stdout("predict run --out grid.vti");
    assert!(desk.text("grid.vti").contains(r#"WholeExtent="0 600 0 100 0 0""#));
    let picture = png::Decoder::new(std::io::Cursor::new(desk.bytes("run/phase.png"))).read_info().unwrap();
    assert!(picture.info().width > 8 * 60);
}

#[test]
fn a_steady_run_has_pictures_of_amplitude_and_phase_in_place_of_those_over_time() {
    let desk = desk();
    for (index, axes) in ["x=[0,1]", "x=[0,1],y=[0,1]", "r=[0,1],z=[0,1]", "x=[0,1],y=[0,1],z=[0,1]"].iter().enumerate()
    {
        let problem = format!(
            "--set domain={{{axes},frequency=0.3}} --set boundary={{default={{type='dirichlet',value=1}}}} \
             --set medium.damping=2 --set reference={{tolerance=1e-1}}"
        );
        desk.stdout(&format!("train duct.toml {problem} {UNTRAINED} --out run{index}"));
        for name in ["amplitude", "phase"] {
            let (_, coloured) = inspect(&desk.bytes(&format!("run{index}/{name}.png")));
            assert!(coloured > if index == 0 { 1e-3 } else { 0.1 }, "{name} with {axes}");
        }
        assert_eq!(desk.text(&format!("run{index}/report.html")).matches("src=\"data:").count(), 3);
    }
}

#[test]
fn check_describes_steady_waves_and_their_sources_as_they_were_typed() {
    let desk = desk();
    let plan = desk.stdout("check duct.toml");
    assert!(plan.contains("a steady wave at 2 Hz") && plan.contains("x_min: u = amplitude 2, phase 0.5"), "{plan}");
    assert!(!plan.contains("initial u"), "{plan}");

    let sources = "--set domain={r=[0,1],z=[-1,2],frequency=2} --set boundary={default='absorbing'} --set reference={} \
        --set medium.region=[{where='z>1',attenuation={loss=0.5,frequency=1,power=2}}] \
        --set source=[{direction=[0,3],phase=1},{bowl={apex=[0,0],focus=[0,1],diameter=0.8},amplitude=5}]";
    let (plan, refusal) = desk.run(&format!("check duct.toml {sources}"), 2);
    for line in [
        "phase speed 1, density 1, loss 0 to 2 Np/m",
        "a plane wave along [0, 1]: amplitude 1, phase 1",
        "a bowl 0.8 across, with its apex at r = 0, z = 0 and its focus at r = 0, z = 1: amplitude 5, phase 0",
    ] {
        assert!(plan.contains(line), "{plan}");
    }
    assert!(refusal.contains("source.1.bowl") && refusal.contains("leave out [network] and [[stage]]"), "{refusal}");
}

#[test]
fn a_sweep_of_a_steady_problem_varies_its_boundary_constraints() {
    assert_eq!(desk().json(&format!("sweep duct.toml {UNTRAINED}")).as_array().unwrap().len(), 2);
}
