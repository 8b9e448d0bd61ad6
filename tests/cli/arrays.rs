//! Arrays of elements, against Rayleigh's integral over each.

use std::f64::consts::TAU;

use super::*;

/// The wavelength is 1, and ρc is 1.
const ARRAY: &str = r#"[domain]
x = [-2, 2]
y = [0, 3]
frequency = 1

[medium]
speed = 1
density = 1

[boundary]
default = "absorbing"
y_min = { type = "velocity", value = 1, aperture = { type = "array", elements = 4, pitch = 0.5, kerf = 0.1, center = [0.2] } }

[auto]
tolerance = 1e-3

[reference]
tolerance = 1e-2
"#;

const MIDDLES: [f64; 4] = [-0.55, -0.05, 0.45, 0.95];

/// That of U = (k/2) Σ weight · e^(iω·delay) ∫ H₀(kR) dx.
fn phase([x, y]: [f64; 2], weights: [f64; 4], delays: [f64; 4]) -> f64 {
    let [mut real, mut imaginary] = [0.0; 2];
    for (element, node) in (0..4).flat_map(|element| (0..200).map(move |node| (element, node))) {
        let radians = TAU * y.hypot(x - MIDDLES[element] - 0.002 * (f64::from(node) - 99.5));
        let (sine, cosine) = (TAU * delays[element]).sin_cos();
        real += weights[element] * (cosine * libm::j0(radians) - sine * libm::y0(radians));
        imaginary += weights[element] * (sine * libm::j0(radians) + cosine * libm::y0(radians));
    }
    imaginary.atan2(real)
}

#[test]
fn an_array_is_steered_focused_tapered_or_told_by_a_table() {
    let desk = Desk::new();
    desk.write("array.toml", ARRAY);
    desk.write("elements.csv", "Delay [ms],Weight\n100,1\n0,-0.5\n250,0\n30,2\n");
    let points = [[0.3, 0.6], [1.1, 2.2], [0.7, 1.4]];
    desk.write_points("x,y", &points);
    let distances = MIDDLES.map(|x| f64::hypot(x - 1.0, 2.0));
    let hann = [-3.0, -1.0, 1.0, 3.0].map(|place: f64| (TAU * place / 16.0).cos().powi(2));
    for (options, weights, delays) in [
        (&["steering=30deg"][..], [1.0; 4], [0.0, 0.25, 0.5, 0.75]),
        (&["focus=[1,2]", "taper=1"], hann, distances.map(|distance| distances[0] - distance)),
        (&["file='elements.csv'"], [1.0, -0.5, 0.0, 2.0], [0.1, 0.0, 0.25, 0.03]),
    ] {
        let options: String = options.iter().map(|option| format!(" --set boundary.y_min.aperture.{option}")).collect();
        let exact = points.map(|point| phase(point, weights, delays));
        let [networks, leapfrog] = desk.by_both_solvers(&format!("array.toml{options}"));
        assert_close(&networks, &exact, 3e-3);
        assert_close(&leapfrog, &exact, 3e-2);
    }
    for (option, expected) in [
        ("pitch=300", "passes its face along x"),
        ("steering=20", "as in \"20 deg\""),
        ("kerf=0.5", "from 0 to below that"),
        ("elements=[4,4]", "or list [x]"),
        ("elements=2.5", "whole numbers"),
        ("type=piston", "only an `array` has"),
    ] {
        desk.assert_refuses(&format!("fdm array.toml --set boundary.y_min.aperture.{option}"), expected);
    }
}
