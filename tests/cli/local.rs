//! Runs that local networks solve: their folders and their verdicts.

use std::f64::consts::TAU;

use super::*;

/// A point above a hard floor, with a wavelength of 1.
const FLOOR: &str = r#"[domain]
x = [0, 3]
y = [0, 2]
frequency = 1

[medium]
speed = 1

[[source]]
position = [1.2, 0.7]

[boundary]
default = "absorbing"
y_min = "neumann"
"#;

fn desk() -> Desk {
    let desk = Desk::new();
    desk.write("floor.toml", FLOOR);
    desk.write("places.csv", "x,y,t\n0,0,0\n2.5,1.1,0\n1.21,0.7,0\n");
    desk
}

/// Re (i/4)·H₀ of the point and of its image, at `places.csv`.
fn exact() -> [f64; 3] {
    let of_point = |x: f64, y: f64| -0.25 * libm::y0(TAU * x.hypot(y));
    [[0.0, 0.0], [2.5, 1.1], [1.21, 0.7]].map(|[x, y]| of_point(x - 1.2, y - 0.7) + of_point(x - 1.2, y + 0.7))
}

#[test]
fn a_stored_run_predicts_the_exact_field_and_damage_is_named() {
    let desk = desk();
    desk.stdout("train floor.toml --out run");
    assert_close(&last_column(&desk.stdout("predict run --points places.csv")), &exact(), 1e-5);

    let stored = desk.bytes("run/weights.safetensors");
    desk.write("run/weights.safetensors", &stored[..stored.len() - 40]);
    desk.assert_refuses("predict run --points places.csv", "weights.safetensors");
}

#[test]
fn the_verdict_names_its_check() {
    let desk = desk();
    let wide = "--set domain.x=[0,60] --set domain.y=[0,12]";
    let unstable_in_time = "--set boundary.y_min={type='robin',a=-10,b=1}";
    for (options, check) in [("", "leapfrog"), (wide, "finer_solve"), (unstable_in_time, "finer_solve")] {
        let summary = desk.json(&format!("train floor.toml {options}"));
        assert_eq!(summary["reference"], check);
        assert!(summary["estimated_error"].as_f64().unwrap() < 5e-5, "{summary}");
    }
}

#[test]
fn a_closed_room_at_a_resonance_has_no_answer() {
    let (said, _) = desk().run("train floor.toml --set boundary={default='neumann'} --set domain.y=[0,0.9]", 1);
    assert!(said.contains("do not rely"), "{said}");
}
