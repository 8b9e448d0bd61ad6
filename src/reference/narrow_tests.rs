//! Points, short pulses, thin layers and small inclusions, against closed forms.

use std::f64::consts::{PI, TAU};

use super::tests::read;
use super::*;
use crate::formula::TIME;
use crate::norms::{peak, relative_l2};
use crate::simd::difference;
use crate::testing::{NARROW, config, field, problem};

/// Of the distance and the time.
type FreeField = fn(f64, f64) -> f64;

const RICKER: &str = "signal={type='ricker', frequency=4}";

fn ricker(t: f64) -> f64 {
    let square = (PI * (4.0 * t - 1.5)).powi(2);
    if t > 0.0 { (1.0 - 2.0 * square) * (-square).exp() } else { 0.0 }
}

/// The field of that signal from a point in the plane: ∫ g(t − r·cosh θ) dθ / 2π.
fn cylindrical(r: f64, t: f64) -> f64 {
    (0..5000).map(|i| ricker(t - r * (1e-3 * (f64::from(i) + 0.5)).cosh())).sum::<f64>() * 1e-3 / TAU
}

fn spherical(r: f64, t: f64) -> f64 {
    ricker(t - r) / (4.0 * PI * r)
}

fn traces(positions: &[[f64; 3]], end: f64) -> Vec<Point> {
    positions.iter().flat_map(|&[x, y, z]| (0..60).map(move |i| [x, y, z, end * f64::from(i) / 60.0])).collect()
}

#[test]
fn narrow_parts_and_points_on_a_line_have_their_effect_and_an_honest_estimate() {
    for (settings, exact, bound) in NARROW {
        let problem = problem(settings);
        let points = problem.view_points(PROBES);
        let reference = Reference::new(&problem, &Default::default()).unwrap();
        let solution = reference.solve(&points, Reading::Field, Purpose::Map).unwrap();
        let error = relative_l2(&solution.values, &field(&problem, exact).values(&points));
        assert!(error < *bound && error < 3.0 * solution.error, "{error} estimated as {} for {exact}", solution.error);
        assert_eq!(solution.unresolved, [""; 0]);
    }
}

#[test]
fn a_point_is_a_point_in_every_dimension_beside_or_on_any_face() {
    let plane = "domain={x=[0, 1], y=[0, 0.5], t=[0, 1.3]}";
    let about_axis = "domain={r=[0, 1], z=[0, 0.5], t=[0, 1.3]}";
    let free_fields: [(_, _, _, FreeField); 2] = [(plane, "y", 0.1317, cylindrical), (about_axis, "z", 0.0, spherical)];
    for (domain, up, x, free) in free_fields {
        for (face, image, height) in [("dirichlet", -1.0, 1e-4), ("neumann", 1.0, 0.0), ("absorbing", 0.0, 0.0)] {
            let faces = format!("boundary={{default='absorbing', {up}_min='{face}'}}");
            let source = format!("source=[{{position=[{x}, {height}], {RICKER}}}]");
            // The first lies on the face, where an open one must not echo what grazes it.
            let points = traces(&[[0.9, 0.0, 0.0], [0.3, 0.4, 0.0]], 1.3);
            let from = |p: &Point, y: f64| free((p[0] - x).hypot(p[1] - y), p[TIME]);
            let exact: Vec<f64> = points.iter().map(|p| from(p, height) + image * from(p, -height)).collect();
            let found = read(&[domain, &faces, &source, "reference.tolerance=2e-3"], &points, Reading::Field);
            assert!(relative_l2(&found, &exact) < 1e-3, "{} for {domain} and {face}", relative_l2(&found, &exact));
        }
    }
    let source = format!("source=[{{position=[0.013, 0.21, 0.2], {RICKER}}}]");
    let room = [
        "domain={x=[0, 0.5], y=[0, 0.4], z=[0, 0.4], t=[0, 0.5]}",
        "boundary.default=neumann",
        "reference.tolerance=1e-2",
    ];
    let points = traces(&[[0.1, 0.25, 0.17]], 0.4);
    let from = |p: &Point, x: f64| spherical((p[0] - x).hypot(0.05), p[TIME]);
    let exact: Vec<f64> = points.iter().map(|p| from(p, 0.013) + from(p, -0.013)).collect();
    let error = relative_l2(&read(&[&room[..], &[&source]].concat(), &points, Reading::Field), &exact);
    assert!(error < 1e-3, "{error}");
}

/// Where only the density jumps, the echo is that of an image, at any angle.
#[test]
fn a_point_beside_an_interface_has_its_image() {
    let settings = [
        "domain={x=[0, 0.6], y=[0, 0.6], t=[0, 1]}",
        "medium={speed=1, density=1, region=[{where='x > 0.3123', density=3}]}",
        "boundary.default=absorbing",
        "reference.tolerance=2e-3",
        &format!("source=[{{position=[0.3122, 0.3], {RICKER}}}]"),
    ];
    let points = traces(&[[0.1, 0.4, 0.0], [0.5, 0.2, 0.0]], 1.0);
    let from = |p: &Point, x: f64| cylindrical((p[0] - x).hypot(p[1] - 0.3), p[TIME]);
    let exact = |p: &Point| from(p, 0.3122) + 0.5 * from(p, if p[0] < 0.3 { 0.3124 } else { 0.3122 });
    let error = relative_l2(&read(&settings, &points, Reading::Field), &points.iter().map(exact).collect::<Vec<_>>());
    assert!(error < 1e-3, "{error}");
}

#[test]
fn a_small_disc_or_ball_of_source_acts_as_a_point() {
    let signal = "(1 - 2*(pi*(4*t - 1.5))^2)*exp(-(pi*(4*t - 1.5))^2)";
    let shapes: [(_, _, f64, FreeField); 2] = [
        ("x=[0, 0.6], y", "((x - 0.213)^2 + (y - 0.32)^2 < 1e-8)/(pi*1e-8)", 0.213, cylindrical),
        ("r=[0, 0.6], z", "(r^2 + (z - 0.32)^2 < 1e-8)/(4*pi/3*1e-12)", 0.0, spherical),
    ];
    for (axes, shape, x, free) in shapes {
        let domain = format!("domain={{{axes}=[0, 0.6], t=[0, 1]}}");
        let source = format!("source=[{{value='{shape}*{signal}'}}]");
        let points = traces(&[[0.5, 0.1, 0.0]], 1.0);
        let found = read(
            &[&domain, &source, "boundary.default=absorbing", "reference.tolerance=1e-2"],
            &points,
            Reading::Field,
        );
        let exact: Vec<f64> = points.iter().map(|p| free((0.5 - x).hypot(0.22), p[TIME])).collect();
        assert!(relative_l2(&found, &exact) < 2e-3, "{} for {shape}", relative_l2(&found, &exact));
    }
}

/// Rayleigh's limit: straight back, a thin wire sends πa²·(1 − κ′/κ + 2(ρ′ − ρ)/(ρ′ + ρ)) times the field of a point
/// whose signal is the incident u_tt.
#[test]
fn a_wire_far_smaller_than_a_cell_has_rayleighs_echo() {
    let base = [
        "domain={x=[0, 0.8], y=[0, 1], t=[0, 1.15]}",
        "boundary={default='absorbing', x_min={type='neumann', value='(t - 0.3)/0.005*exp(-(t - 0.3)^2/0.01)'}}",
        "reference={cells=[80, 100], steps=520, order=4}",
    ];
    let points = traces(&[[0.3, 0.5, 0.0]], 1.15);
    let without = read(&base, &points, Reading::Field);
    // The incident wave is −exp(−s²), with s = (t − 0.3 − x)/0.1.
    let incident_tt = |t: f64| (200.0 - 4e4 * (t - 0.9).powi(2)) * (-(t - 0.9).powi(2) / 0.01).exp();
    let incident_t = |t: f64| 200.0 * (t - 0.9) * (-(t - 0.9).powi(2) / 0.01).exp();
    let spread = |g: &dyn Fn(f64) -> f64, r: f64, t: f64| {
        (0..3000).map(|i| g(t - r * (1e-3 * (f64::from(i) + 0.5)).cosh())).sum::<f64>() * 1e-3 / TAU
    };
    for (speed, density) in [(1.1, 1.0), (3.9, 7.8)] {
        let wire = format!("{{where='(x - 0.6)^2 + (y - 0.5)^2 < 2e-4^2', speed={speed}, density={density}}}");
        let medium = format!("medium={{speed=1, density=1, region=[{wire}]}}");
        let echo = difference(&read(&[&base[..], &[&medium]].concat(), &points, Reading::Field), &without);
        let exact = |p: &Point| {
            let monopole = (1.0 - 1.0 / (density * speed * speed)) * spread(&incident_tt, 0.3, p[TIME]);
            let slope = (spread(&incident_t, 0.3001, p[TIME]) - spread(&incident_t, 0.2999, p[TIME])) / 2e-4;
            PI * 4e-8 * (monopole - 2.0 * (density - 1.0) / (density + 1.0) * slope)
        };
        let error = relative_l2(&echo, &points.iter().map(exact).collect::<Vec<_>>());
        assert!(error < 0.05, "{error} for {wire}");
    }
}

/// 2 µm of air in water lets through 1/|cos kd − (i/2)(Z/Z′ + Z′/Z) sin kd|, which is 0.03 at 500 kHz.
#[test]
fn a_gap_of_air_far_thinner_than_a_cell_stops_the_wave() {
    let settings = [
        "domain={x=[0, '30 mm'], t=[0, '20 us']}",
        "medium={speed=1500, density=1000, region=[{where='abs(x - 0.008) < 1e-6', speed=343, density=1.2}]}",
        "boundary={x_min={type='dirichlet', signal={type='gaussian_pulse', frequency='500 kHz'}}, x_max='absorbing'}",
    ];
    let through = read(&settings, &[[0.015, 0.0, 0.0, 0.0]], Reading::Peak)[0];
    assert!((through - 0.032).abs() < 5e-4, "{through}");
}

#[test]
fn a_peak_is_right_at_a_jump_and_at_a_node() {
    let pulse = ["boundary={x_min={type='dirichlet', value='sin(pi*t)^2 + (0.503 < t < 0.508)'}, x_max='absorbing'}"];
    let peaks = read(&pulse, &[[0.2, 0.0, 0.0, 0.0], [0.3137, 0.0, 0.0, 0.0]], Reading::Peak);
    assert!(peak(&difference(&peaks, &[2.0; 2])) < 1e-3, "{peaks:?}");
    let peaks = read(&["initial.u=sin(3*pi*x)"], &[[1.0 / 3.0, 0.0, 0.0, 0.0], [0.17, 0.0, 0.0, 0.0]], Reading::Peak);
    assert!(peak(&difference(&peaks, &[0.0, (0.51 * PI).sin()])) < 1e-5, "{peaks:?}");
}

#[test]
fn what_a_grid_cannot_resolve_is_named() {
    let cases: [(&[&str], _); 3] = [
        (
            &["boundary.x_min={type='dirichlet', value='sin(t) + (0.3 < t < 0.30001)'}"],
            "boundary.x_min, 1e-5 s long at t = 0.3",
        ),
        (
            &["initial.u=sin(pi*x) + (abs(x - 0.4) < 1e-3)", "reference.cells=[50]"],
            "initial.u, 0.002 m wide at x = 0.4",
        ),
        (&["domain.y=[0, 1]", "medium.speed=1 + (abs(x - 0.3 - y/3) < 1e-5)", "reference.cells=[20, 20]"], "the speed"),
    ];
    for (settings, name) in cases {
        let problem = problem(settings);
        let reference = Reference::new(&problem, &config(settings).settings.reference).unwrap();
        let unresolved = reference.solve(&[], Reading::Field, Purpose::Map).unwrap().unresolved;
        assert!(unresolved.concat().contains(name), "{unresolved:?}");
    }
}

/// On the axis, a piston in a baffle gives its own wave less that from its rim.
#[test]
fn a_piston_that_fills_an_open_domain_has_its_rim() {
    let piston = format!("{{type='velocity', {RICKER}, aperture={{type='piston', radius=0.3}}}}");
    let faces = format!("boundary={{default='absorbing', z_min={piston}}}");
    let settings =
        ["domain={r=[0, 0.3], z=[0, 0.5], t=[0, 1.2]}", "medium.density=1", &faces, "reference.tolerance=2e-3"];
    let points = traces(&[[0.0, 0.4, 0.0]], 1.2);
    let exact: Vec<f64> = points.iter().map(|p| ricker(p[TIME] - 0.4) - ricker(p[TIME] - 0.5)).collect();
    let error = relative_l2(&read(&settings, &points, Reading::Field), &exact);
    assert!(error < 2e-3, "{error}");
    let narrower = config(&[&settings[..], &["domain.r=[0, 0.2]"]].concat());
    assert!(Problem::new(&narrower.settings).err().unwrap().to_string().contains("beyond the absorbing face r_max"));
}

/// Modes near their cut-off cross the duct many times for each step along it.
#[test]
fn the_open_ends_of_a_duct_do_not_echo() {
    let source = format!("source=[{{position=[0.2, 0.07], {RICKER}}}]");
    let faces = "boundary={default='dirichlet', x_min='absorbing', x_max='absorbing'}";
    let settings = ["domain={x=[0, 0.5], y=[0, 0.1875], t=[0, 6]}", faces, &source, "reference.tolerance=5e-3"];
    let points = traces(&[[0.4, 0.1, 0.0]], 6.0);
    let from = |p: &Point, y: f64| cylindrical(0.2f64.hypot(0.1 - y), p[TIME]);
    let pair = |p: &Point, shift: f64| from(p, shift + 0.07) - from(p, shift - 0.07);
    let exact: Vec<f64> = points.iter().map(|p| (-17..=17).map(|n| pair(p, 0.375 * f64::from(n))).sum()).collect();
    let error = relative_l2(&read(&settings, &points, Reading::Field), &exact);
    assert!(error < 3e-3, "{error}");
}

#[test]
fn a_thin_gap_across_a_plane_stops_the_wave_as_on_a_line() {
    let gap = "medium={speed=1, density=1, region=[{where='abs(x - 0.27) < 3e-5', speed=0.23, density=0.0012}]}";
    let faces = format!("boundary={{default='neumann', x_min={{type='dirichlet', {RICKER}}}, x_max='absorbing'}}");
    let through = |more: &[&str]| read(&[&[gap, &faces], more].concat(), &[[0.5, 0.0, 0.0, 0.0]], Reading::Peak)[0];
    let on_line = through(&[]);
    let in_plane = through(&["domain.y=[0, 0.01]", "reference.cells=[800, 8]"]);
    assert!(on_line < 0.15 && (in_plane / on_line - 1.0).abs() < 0.01, "{on_line} and {in_plane}");
}

#[test]
fn a_seismic_section_is_within_reach() {
    let settings = [
        "domain={x=[0, 12000], y=[0, 3000], t=[0, 3]}",
        "medium.speed=1000 + 3700*y/3000",
        "boundary={default='absorbing', y_min='dirichlet'}",
        "source=[{position=[6000, 30], signal={type='ricker', frequency=5}}]",
    ];
    let problem = problem(&settings);
    let reference = Reference::new(&problem, &Default::default()).unwrap();
    assert!(problem.stated().cycles(0) < 70.0 && reference.order == 8 && reference.cost().seconds[0] < 20.0);
}
