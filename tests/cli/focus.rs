//! The focus of a beam, and the pictures of `fdm`.

use std::f64::consts::TAU;

use super::reports::inspect;
use super::*;

/// The wavelength is 1, and the rim has a radius of 2.4 at a depth of 0.8.
const BOWL: &str = r#"[domain]
r = [0, 3]
z = [0, 8]
frequency = 1

[medium]
speed = 1

[[source]]
bowl = { apex = [0, 0], focus = [0, 4], diameter = 4.8 }

[boundary]
default = "absorbing"

[reference]
tolerance = 2e-3
"#;

/// By O'Neil's formula.
fn on_axis(z: f64) -> f64 {
    (2.0 * (0.5 * TAU * (z - (z - 0.8).hypot(2.4))).sin() / (1.0 - z / 4.0)).abs()
}

#[test]
fn both_solvers_find_the_focus_of_a_bowl() {
    let desk = Desk::new();
    desk.write("bowl.toml", BOWL);
    desk.stdout("train bowl.toml --out run");
    let depths = || (0..60_000).map(|step| 1.500_05 + 1e-4 * f64::from(step));
    let depth = depths().max_by(|a, b| on_axis(*a).total_cmp(&on_axis(*b))).unwrap();
    let length = |share: f64| 1e-4 * depths().filter(|z| on_axis(*z) > share * on_axis(depth)).count() as f64;
    for (solver, tolerance) in [("predict run", 2e-3), ("fdm bowl.toml", 1e-2)] {
        let focus = &desk.json(&format!("{solver} --focus z>1.5"))["focus"];
        let found = ["amplitude", "z", "size_3db_z", "size_6db_z"].map(|name| focus[name].as_f64().unwrap());
        let exact = [on_axis(depth), depth, length(0.5f64.sqrt()), length(0.5)];
        assert_close(&[0, 1, 2, 3].map(|index| found[index] / exact[index]), &[1.0; 4], tolerance);
        // That of a flat disc's Airy pattern is 0.7 wavelengths times the focal length over the radius.
        assert!(focus["r"] == 0.0 && (0.9..1.2).contains(&focus["size_6db_r"].as_f64().unwrap()), "{focus}");
    }
    assert!(desk.stdout("predict run --focus").starts_with("amplitude,r,z,size_3db_r,size_3db_z,size_6db_r,"));
    desk.assert_refuses("predict run --focus z>40", "holds nowhere");
    desk.assert_refuses("fdm string.toml --focus", "needs a steady wave");
}

#[test]
fn fdm_leaves_a_folder_with_its_input_and_pictures() {
    let desk = Desk::new();
    desk.write("bowl.toml", BOWL);
    let drum = "string.toml --set domain.y=[0,1] --set initial.u=sin(pi*x)*sin(pi*y) --set reference.tolerance=1e-2";
    for (problem, folder, pictures) in [
        ("bowl.toml", "bowl", &["amplitude", "phase", "medium"][..]),
        ("string.toml", "string", &["snapshots"]),
        ("string.toml --peak", "string-2", &["peak"]),
        (&format!("{drum} --snapshots 0.5"), "string-3", &["snapshots"]),
        (&format!("{drum} --peak"), "string-4", &["peak"]),
    ] {
        let facts = desk.json(&format!("fdm {problem}"));
        let file = |name: &str| format!("results/{folder}/{name}");
        let summary: serde_json::Value = serde_json::from_str(&desk.text(&file("summary.json"))).unwrap();
        assert!(summary["reference_error"] == facts["reference_error"] && desk.has(&file("input.toml")));
        assert!(desk.text(&file("report.html")).matches("<img").count() >= pictures.len());
        for picture in pictures {
            assert!(inspect(&desk.bytes(&file(&format!("{picture}.png")))).1 > 1e-3, "{problem}: {picture}");
        }
    }
}
