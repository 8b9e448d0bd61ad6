use std::f64::consts::{PI, TAU};

use faer::c64;

use super::*;
use crate::formula::TIME;
use crate::norms::relative_l2;
use crate::testing::{ROUGH, SOLVED, config, field};

const OPEN: &str = "boundary.default=absorbing";

fn solve(settings: &[&str]) -> (Problem, LocallyTrained) {
    let settings = config(settings).settings;
    let problem = Problem::new(&settings).unwrap();
    let method = LocalMethod::new(&settings.auto, &problem).unwrap();
    let trained = LocalTrainer::new(&problem, method, &mut |_| {}, &mut Journal::none()).train().unwrap();
    (problem, trained)
}

/// In the user's units, within any wall.
fn probes(problem: &Problem) -> Vec<Point> {
    problem.view_points(500).iter().map(|point| problem.frame.in_units(point)).collect()
}

/// The error is below `bound`, and the estimate does not understate it by much.
fn assert_close(trained: &LocallyTrained, points: &[Point], exact: &[f64], bound: f64) {
    let error = relative_l2(&trained.model.predict(points), exact);
    assert!(error < bound, "{error:e}");
    assert!(error < 3.0 * trained.estimated_error + 1e-9, "{error:e} against {:e}", trained.estimated_error);
}

/// For a frequency of 1.
fn assert_steady(settings: &[&str], exact: impl Fn(&Point) -> c64, bound: f64) {
    let (problem, trained) = solve(settings);
    let points = probes(&problem);
    let exact: Vec<f64> = points.iter().map(|point| (exact(point) * c64::cis(-TAU * point[TIME])).re).collect();
    assert_close(&trained, &points, &exact, bound);
}

fn assert_formula(settings: &[&str], exact: &str, bound: f64) {
    let (problem, trained) = solve(settings);
    let points = probes(&problem);
    let exact = field(&problem, exact) * problem.frame.amplitude;
    assert_close(&trained, &points, &exact.values(&problem.frame.to_points(&points)), bound);
}

fn bessel(order: i32, x: f64) -> c64 {
    c64::new(libm::jn(order, x), libm::yn(order, x))
}

/// That of a unit point at (x, y), with a wavelength of 1.
fn green(point: &Point, [x, y]: [f64; 2]) -> c64 {
    0.25 * c64::I * bessel(0, TAU * (point[0] - x).hypot(point[1] - y))
}

/// A plane wave along x on a disc of radius 1 about the origin. `ratio` gives ∂U/∂r / U just outside it for each order,
/// and `inside` the shape of that order within.
fn scattered(point: &Point, ratio: impl Fn(i32) -> f64, inside: impl Fn(i32, f64) -> f64) -> c64 {
    let radius = point[0].hypot(point[1]);
    let order = |m: i32| {
        let value = bessel(m, TAU);
        let slope = 0.5 * TAU * (bessel(m - 1, TAU) - bessel(m + 1, TAU));
        let echo = -(slope.re - ratio(m) * value.re) / (slope - ratio(m) * value);
        let radial = if radius < 1.0 {
            (value.re + echo * value) * inside(m, radius)
        } else {
            libm::jn(m, TAU * radius) + echo * bessel(m, TAU * radius)
        };
        c64::I.powi(m) * radial * (f64::from(m) * point[1].atan2(point[0])).cos() * if m == 0 { 1.0 } else { 2.0 }
    };
    (0..45).map(order).sum()
}

#[test]
fn a_plane_wave_is_scattered_by_a_disc_as_the_series_says() {
    let lit = ["source=[{direction=[1, 0]}]", OPEN];
    let domain = "domain={x=[-2.5, 2], y=[-2, 2.2], frequency=1}";
    // A fast and dense disc, and a slow one that is as light as air in water.
    for (speed, density) in [(1.5, 1.8), (0.7, 1e-3)] {
        let medium = format!(
            "medium={{speed=1, density=1, region=[{{where='x^2 + y^2 < 1', speed={speed}, density={density}}}]}}"
        );
        let k = TAU / speed;
        let ratio = |m: i32| 0.5 * k * (libm::jn(m - 1, k) - libm::jn(m + 1, k)) / libm::jn(m, k) / density;
        let inside = |m: i32, radius: f64| libm::jn(m, k * radius) / libm::jn(m, k);
        assert_steady(&[&[domain, &medium], &lit[..]].concat(), |point| scattered(point, ratio, inside), 1e-4);
    }
    for (wall, ratio) in [("boundary.wall=neumann", 0.0), ("boundary.wall={type='robin', a=3, b=1}", 3.0)] {
        let settings = [&[domain, "domain.inside='x^2 + y^2 - 1'", wall], &lit[..]].concat();
        assert_steady(&settings, |point| scattered(point, |_| ratio, |_, _| f64::NAN), 1e-4);
    }
}

#[test]
fn a_plane_wave_enters_a_graded_medium() {
    // With ρc constant, it crosses unchanged.
    let slowness = "(1 + 0.5/cosh(4*x)^2)";
    let medium = format!("medium={{speed='1/{slowness}', density='{slowness}'}}");
    for sides in ["boundary={default='absorbing', y_min='neumann', y_max='neumann'}", OPEN] {
        let settings = ["domain={x=[-4, 1], y=[0, 1], frequency=1}", &medium, "source=[{direction=[1, 0]}]", sides];
        assert_formula(&settings, "cos(2*pi*(t - x - (1 + tanh(4*x))/8))", 1e-4);
    }
}

#[test]
fn a_step_in_a_map_reflects_though_it_falls_between_the_points_of_a_box() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("step.npy");
    // The cell of the step runs from 2.3 to 2.301, so it acts as an interface in its middle, to within k times that.
    let entries = ndarray::Array2::from_shape_fn((4001, 2), |(node, _)| if node > 2300 { 3.0 } else { 1.0 });
    ndarray_npy::write_npy(&file, &entries).unwrap();
    let density = format!("medium.density={{file='{}'}}", file.display());
    let faces = "boundary={default='neumann', x_min='absorbing', x_max='absorbing'}";
    let (problem, trained) =
        solve(&["domain={x=[0, 4], y=[0, 0.8], frequency=1}", &density, "source=[{direction=[1, 0]}]", faces]);
    let exact = |[x, _, _, t]: &Point| {
        let echo = if *x < 2.3 { TAU * (4.601 - x - t) } else { TAU * (x - t) };
        (TAU * (x - t)).cos() + 0.5 * echo.cos()
    };
    let points = probes(&problem);
    let error = relative_l2(&trained.model.predict(&points), &points.iter().map(exact).collect::<Vec<f64>>());
    assert!(error < 2e-3, "{error:e}");
}

#[test]
fn a_steep_ramp_of_the_density_reflects_as_an_interface_does() {
    let echo = "cos(2*pi*(x - t)) + 0.5*cos(2*pi*((x < 2.3)*(4.6 - x) + (x >= 2.3)*x - t))";
    let ramp = ["source=[{direction=[1]}]", "domain={x=[0, 4], frequency=1}", OPEN];
    for density in ["2 + tanh((x - 2.3)/1e-5)", "2 + erf((x - 2.3)/1e-5)"] {
        let density = format!("medium.density={density}");
        let (problem, trained) = solve(&[&ramp[..], &[&density]].concat());
        let points = probes(&problem);
        let exact = (field(&problem, echo) * problem.frame.amplitude).values(&problem.frame.to_points(&points));
        let error = relative_l2(&trained.model.predict(&points), &exact);
        assert!(error < 1e-4, "{density}: {error:e}");
    }
}

#[test]
fn a_film_of_air_reflects_as_its_transfer_matrix_says() {
    let film = "medium={speed=1, density=1, region=[{where='0 < x < 3e-5', speed=0.25, density=1e-3}]}";
    let faces = "boundary={default='absorbing', y_min='neumann', y_max='neumann'}";
    let impedance = 0.25e-3f64;
    let (sine, cosine) = (TAU * 3e-5 / 0.25).sin_cos();
    let transmitted = c64::new(cosine, -0.5 * (impedance + impedance.recip()) * sine).inv();
    let reflected = transmitted * c64::new(0.0, 0.5 * (impedance.recip() - impedance) * sine);
    let exact = |&[x, ..]: &Point| {
        if x < 0.0 {
            c64::cis(TAU * x) + reflected * c64::cis(-TAU * x)
        } else {
            transmitted * c64::cis(TAU * (x - 3e-5))
        }
    };
    assert_steady(
        &["domain={x=[-1, 1.2], y=[0, 0.8], frequency=1}", film, "source=[{direction=[1, 0]}]", faces],
        exact,
        1e-4,
    );
}

#[test]
fn a_point_has_its_images_however_near_the_faces_it_lies() {
    for [x, y] in [[1.3, 0.8], [0.0, 1.0], [1e-4, 2e-3], [0.4, 3.0]] {
        let source = format!("source=[{{position=[{x}, {y}]}}]");
        let faces = "boundary={default='absorbing', x_min='neumann', y_min='dirichlet'}";
        let exact = |point: &Point| {
            green(point, [x, y]) + green(point, [-x, y]) - green(point, [x, -y]) - green(point, [-x, -y])
        };
        assert_steady(&["domain={x=[0, 4], y=[0, 3], frequency=1}", &source, faces], exact, 1e-4);
    }
}

#[test]
fn a_point_near_a_wall_or_an_interface_has_its_image() {
    let domain = "domain={x=[-2, 2], y=[-2, 2], frequency=1}";
    for gap in [0.0, 1e-4, 0.3] {
        let source = format!("source=[{{position=[0.3, {gap}]}}]");
        let settings = [domain, &source, "domain.inside='y'", "boundary={default='absorbing', wall='neumann'}"];
        assert_steady(&settings, |point| green(point, [0.3, gap]) + green(point, [0.3, -gap]), 1e-4);
    }
    // Where only the density jumps, the image is exact.
    for gap in [0.0, 1e-3] {
        let source = format!("source=[{{position=[0.3, {gap}]}}]");
        let medium = "medium={speed=1, density=1, region=[{where='y < 0', density=3}]}";
        let exact = |point: &Point| match (gap > 0.0, point[1] > 0.0) {
            (false, _) => green(point, [0.3, 0.0]),
            (true, true) => green(point, [0.3, gap]) + 0.5 * green(point, [0.3, -gap]),
            (true, false) => 1.5 * green(point, [0.3, gap]),
        };
        assert_steady(&[domain, &source, medium, OPEN], exact, 1e-4);
    }
}

#[test]
fn a_row_of_points_sends_out_its_modes() {
    // One point in each period of 0.7 wavelengths, on the periodic face itself or off it.
    for y in [0.0, 0.2] {
        let source = format!("source=[{{position=[1, {y}]}}]");
        let (_, trained) = solve(&[
            "domain={x=[0, 3], y=[0, 0.7], frequency=1}",
            &source,
            "boundary={default='absorbing', y_min='periodic', y_max='periodic'}",
        ]);
        let exact = |point: &Point| {
            let mode = |m: i32| {
                let across = TAU * f64::from(m) / 0.7;
                let along = c64::from(TAU * TAU - across * across).sqrt();
                c64::I / (2.0 * 0.7 * along)
                    * (c64::I * (along * (point[0] - 1.0).abs() + across * (point[1] - y))).exp()
            };
            (-40..=40).map(mode).sum::<c64>().re
        };
        let points: Vec<Point> =
            (0..40).map(|i| [1.1 + 0.045 * f64::from(i), 0.0175 * f64::from(i), 0.0, 0.0]).collect();
        assert_close(&trained, &points, &points.iter().map(exact).collect::<Vec<f64>>(), 1e-4);
    }
}

#[test]
fn a_mode_near_its_cut_off_leaves_a_duct_without_an_echo() {
    let faces = "boundary={default='neumann', x_min={type='dirichlet', value='cos(pi*y/w)'}, x_max='absorbing'}";
    for width in [0.499, 0.499_99, 0.500_01, 0.501] {
        let along = c64::from(TAU * TAU - (PI / width).powi(2)).sqrt();
        let exact = |point: &Point| (c64::I * along * point[0]).exp() * (PI * point[1] / width).cos();
        let settings = [&format!("constants.w={width}"), "domain={x=[0, 2], y=[0, 'w'], frequency=1}", faces];
        assert_steady(&settings, exact, 1e-4);
    }
}

#[test]
fn a_piston_and_a_bowl_have_their_fields_on_the_axis() {
    let domain = "domain={r=[0, 3], z=[0, 8], frequency=1}";
    let on_axis = |settings: &[&str], exact: &dyn Fn(f64) -> c64| {
        let (_, trained) = solve(settings);
        let points: Vec<Point> = (0..80).map(|i| [0.0, 0.05 + 0.1 * f64::from(i), 0.0, 0.0]).collect();
        assert_close(&trained, &points, &points.iter().map(|point| exact(point[1]).re).collect::<Vec<f64>>(), 1e-4);
    };
    let piston = "boundary={default='absorbing', z_min={type='velocity', value='r < 2'}}";
    on_axis(&[domain, "medium.density=1", piston], &|z| c64::cis(TAU * z) - c64::cis(TAU * z.hypot(2.0)));
    // O'Neil's formula, for a rim of radius 2.4 at a depth of 0.8.
    let bowl = "source=[{bowl={apex=[0, 0], focus=[0, 4], diameter=4.8}}]";
    on_axis(&[domain, bowl, OPEN], &|z| (c64::cis(TAU * z) - c64::cis(TAU * (z - 0.8).hypot(2.4))) / (1.0 - z / 4.0));
}

#[test]
fn graded_media_sources_and_three_dimensions_are_held() {
    // With ρc constant, a wave crosses a graded medium unchanged.
    let graded = [
        "domain={x=[0, 3], y=[0, 1], frequency=2}",
        "medium={speed='1 + x', density='3/(1 + x)'}",
        "boundary={default='neumann', x_min={type='dirichlet', value=1, phase=0.4}, x_max='absorbing'}",
    ];
    assert_formula(&graded, "cos(4*pi*(t - log(1 + x)) - 0.4)", 1e-4);
    let driven = ["domain={x=[0, 1], y=[0, 2], frequency=1.3}", "source=[{value='sin(pi*x)*sin(pi*y)'}]"];
    assert_formula(&driven, "sin(pi*x)*sin(pi*y)*cos(2.6*pi*t)/(pi^2*(2 - 2.6^2))", 1e-4);
    let space = [
        "domain={x=[0, 1], y=[0, 1.2], z=[0, 0.8], frequency=1}",
        "source=[{position=[0.3, 0.5, 0]}]",
        OPEN,
        "boundary.z_min=neumann",
    ];
    let distance = |point: &Point| (point[0] - 0.3).hypot(point[1] - 0.5).hypot(point[2]);
    assert_steady(&space, |point| c64::cis(TAU * distance(point)) / (TAU * distance(point)), 4e-3);
}

/// The wave is so long that U = r^⅔·cos ⅔θ to within (kr)². That has no slope on a right-angled wedge.
#[test]
fn the_boxes_close_in_on_the_tip_of_a_wedge() {
    let angle = "(2*atan(-y/(sqrt(x^2 + y^2) - x)) + 3*pi/4)";
    let exact = format!("(x^2 + y^2)^(1/3)*cos(2/3*{angle})");
    let faces = format!("boundary={{wall='neumann', default={{type='dirichlet', value='{exact}'}}}}");
    let domain = "domain={x=[-1, 0.8], y=[-1.1, 0.9], inside='abs(y) - x', frequency=0.001}";
    assert_formula(&[domain, &faces], &format!("{exact}*cos(0.002*pi*t)"), 1e-4);
}

#[test]
fn pulses_match_the_closed_forms() {
    for (settings, exact) in SOLVED {
        assert_formula(&[settings, &["auto.tolerance=1e-5"][..]].concat(), exact, 3e-5);
    }
    // A kink's spectrum falls slowly, and the estimate must know what is missing.
    for (settings, exact) in ROUGH {
        assert_formula(&[settings, &["auto={tolerance=3e-3, effort=0.01}"][..]].concat(), exact, 0.1);
    }
}

#[test]
fn a_pulse_from_a_point_spreads_as_a_sphere() {
    let settings = [
        "domain={r=[0, 1], z=[-1, 1], t=[0, 3]}",
        "source=[{position=[0, 0.2], signal={type='formula', value='exp(-((t - 1.2)/0.25)^2)'}}]",
        OPEN,
    ];
    assert_formula(
        &settings,
        "exp(-((t - sqrt(r^2 + (z - 0.2)^2) - 1.2)/0.25)^2)/(4*pi*sqrt(r^2 + (z - 0.2)^2))",
        1e-4,
    );
}

#[test]
fn a_power_law_damps_and_delays_each_frequency_as_it_should() {
    for power in [1.0, 1.5] {
        let medium = format!("medium.attenuation={{loss=0.4, frequency=3, power={power}}}");
        let faces = "boundary={x_min={type='dirichlet', signal={type='ramped_sine', frequency=6, cycles=6}}, x_max='absorbing'}";
        let (_, trained) = solve(&[&medium, faces, "domain.t=[0, 8]", "auto.tolerance=1e-4"]);
        // At twice the stated frequency: α = α₀·2ʸ, and the phase leads by α₀·tan(πy/2)·(2ʸ − 2), or its limit.
        let lead =
            if power == 1.0 { -4.0 / PI * 2f64.ln() } else { (PI * power / 2.0).tan() * (2f64.powf(power) - 2.0) };
        let exact =
            |[x, _, _, t]: &Point| (-0.4 * 2f64.powf(power) * x).exp() * (6.0 * TAU * (t - x) - 0.4 * lead * x).sin();
        let points: Vec<Point> =
            (0..100).map(|i| [0.01 * f64::from(i), 0.0, 0.0, 7.0 + 0.0037 * f64::from(i)]).collect();
        let error = relative_l2(&trained.model.predict(&points), &points.iter().map(exact).collect::<Vec<f64>>());
        assert!(error < 1e-3, "{power}: {error:e}");
    }
}

#[test]
fn a_resonance_is_not_taken_for_an_answer() {
    for settings in [
        ["domain={x=[0, 1], frequency=1.5}", "boundary.x_min={type='dirichlet', value=1}"],
        ["domain={x=[0, 1], frequency=20}", "boundary.x_min={type='dirichlet', value=1}"],
        ["domain={x=[0, 0.625], y=[0, '5/6'], frequency=1}", "source=[{position=[0.2, 0.3]}]"],
    ] {
        let error = solve(&settings).1.estimated_error;
        assert!(error > 0.1, "{settings:?}: {error:e}");
    }
}

#[test]
fn the_stored_networks_are_the_same_on_any_number_of_threads() {
    let settings = [
        "domain={x=[-2, 2], y=[-2, 2], inside='x^2 + y^2 - 0.3', frequency=1}",
        "source=[{position=[1.2, 0.3]}]",
        "boundary={default='absorbing', wall='neumann'}",
    ];
    let bytes = |threads: usize| {
        crate::cli::thread_pool(threads).build().unwrap().install(|| solve(&settings).1.model.to_bytes())
    };
    assert!(bytes(1) == bytes(3));
}
