//! Steady waves, plane waves, bowls and power laws against closed forms.

use std::f64::consts::{PI, TAU};

use super::tests::{errors, read};
use super::*;
use crate::norms::relative_l2;
use crate::testing::{config, problem};

/// The error must be below `bound`, and its estimate not too hopeful.
fn assert_solves(settings: &[&str], exact: &str, bound: f64) {
    let tolerance = format!("reference.tolerance={bound}");
    let (error, estimate) = errors(&[settings, &[&tolerance]].concat(), exact);
    assert!(error < bound && error < 2.0 * estimate, "{error} estimated as {estimate} for {exact}");
}

/// Likewise on one grid.
fn assert_solves_on(grid: &str, settings: &[&str], exact: &str, bound: f64) {
    let (error, estimate) = errors(&[settings, &[grid]].concat(), exact);
    assert!(error < bound && error < 2.0 * estimate, "{error} estimated as {estimate} for {exact}");
}

#[test]
fn a_steady_string_takes_every_kind_of_end() {
    let line = ["domain={x=[0, 1], frequency=3.3}", "constants.k='6.6*pi'"];
    let cases: [(&[&str], &str); 5] = [
        (&["boundary.x_min={type='dirichlet', value=2, phase=1}"], "2*sin(k*(1 - x))/sin(k)*cos(k*t - 1)"),
        (&["boundary={x_min='neumann', x_max={type='neumann', value='-k*sin(k)'}}"], "cos(k*x)*cos(k*t)"),
        (&["boundary.x_max={type='robin', a=9, b=1, value='9*sin(k) + k*cos(k)'}"], "sin(k*x)*cos(k*t)"),
        (&["medium.density=2", "boundary={x_min={type='velocity', value=1}, x_max='absorbing'}"], "2*cos(k*(t - x))"),
        (&["boundary.default=periodic", "source=[{value='4*pi^2 - k^2', phase='2*pi*x'}]"], "cos(k*t - 2*pi*x)"),
    ];
    cases.iter().for_each(|(settings, exact)| assert_solves(&[&line, *settings].concat(), exact, 1e-5));
}

#[test]
fn a_steady_wave_is_found_beside_a_resonance_and_is_unreliable_at_one() {
    let near = ["domain={x=[0, 1], frequency=2.001}", "boundary.x_min={type='dirichlet', value=1}"];
    assert_solves(&near, "sin(4.002*pi*(1 - x))/sin(4.002*pi)*cos(4.002*pi*t)", 1e-4);

    let at = ["domain={x=[0, 1], frequency=2}", near[1]];
    let problem = problem(&at);
    let reference = Reference::within(&problem, &config(&at).settings.reference, 1e9).unwrap().unwrap();
    assert!(reference.solve(&[], Reading::Field, Purpose::Map).unwrap().error > UNRELIABLE);
}

#[test]
fn a_steady_wave_decays_by_its_power_law_and_leaves_a_lossy_end() {
    let settings = [
        "domain={x=[0, 1], frequency=4}",
        "medium.attenuation={loss=1.5, frequency=4, power=1.3}",
        "boundary={x_min={type='dirichlet', value=1}, x_max='absorbing'}",
    ];
    assert_solves(&settings, "exp(-1.5*x)*cos(8*pi*(t - x))", 1e-5);
    let points = [0.0, 0.3, 1.0].map(|x| [x, 0.0, 0.0, 0.1]);
    assert!(relative_l2(&read(&settings, &points, Reading::Peak), &points.map(|p| (-1.5 * p[0]).exp())) < 1e-5);
}

#[test]
fn a_steady_wave_fills_closed_rooms_and_runs_down_a_duct() {
    let room = [
        "domain={x=[0, 1], y=[0, 1], frequency=2.1}",
        "constants.q='pi*sqrt(4.2^2 - 1)'",
        "boundary.x_min={type='dirichlet', value='sin(pi*y)'}",
    ];
    assert_solves(&room, "sin(pi*y)*sin(q*(1 - x))/sin(q)*cos(4.2*pi*t)", 1e-3);
    assert_solves(&[&room[..], &["boundary.x_max=absorbing"]].concat(), "sin(pi*y)*cos(4.2*pi*t - q*x)", 1e-3);
    let drum = "domain={x=[-1, 1], y=[-1, 1], inside='1 - x^2 - y^2', frequency='1.5/pi'}";
    for wall in ["{type='dirichlet', value='j0(3)'}", "{type='robin', a=2, b=1, value='2*j0(3) - 3*j1(3)'}"] {
        let settings = [drum, &format!("boundary.default={wall}")];
        assert_solves_on("reference.cells=[60, 60]", &settings, "j0(3*sqrt(x^2 + y^2))*cos(3*t)", 1e-2);
    }
}

#[test]
fn a_steady_point_on_the_axis_sends_out_a_spherical_wave() {
    let settings = [
        "domain={r=[0, 1], z=[-1, 1], frequency=2}",
        "boundary.default=absorbing",
        "source=[{position=[0, 0], phase=0.5}]",
        "reference={cells=[48, 96], order=8}",
    ];
    let points: Vec<Point> = (0..20).map(f64::from).map(|i| [0.05 * i, 0.9 - 0.08 * i, 0.0, 0.02 * i]).collect();
    let exact = |&[r, z, _, t]: &Point| (2.0 * TAU * (t - r.hypot(z)) - 0.5).cos() / (4.0 * PI * r.hypot(z));
    let error = relative_l2(&read(&settings, &points, Reading::Field), &points.iter().map(exact).collect::<Vec<_>>());
    assert!(error < 1e-2, "{error}");
}

#[test]
fn a_plane_wave_crosses_an_empty_box_unchanged() {
    let open = "boundary.default=absorbing";
    let steady = ["domain={x=[1, 2], y=[-1, 0], frequency=3}", open, "source=[{direction=[-3, 4]}]"];
    assert_solves_on("reference={cells=[48, 48], order=8}", &steady, "cos(6*pi*(t + 0.6*x - 0.8*y))", 1e-3);
    let round = ["domain={r=[0, 1], z=[0, 1], frequency=2}", open, "source=[{direction=[0, -1]}]"];
    assert_solves_on("reference={cells=[32, 32], order=8}", &round, "cos(4*pi*(t + z))", 1e-3);
    let source = "source=[{direction=[3, 4], signal={type='formula', value='exp(-((t - 0.4)/0.1)^2)'}}]";
    let pulsed = ["domain={x=[0, 1], y=[0, 1], t=[0, 2]}", open, source];
    assert_solves(&pulsed, "exp(-((t - 0.6*x - 0.8*y - 0.4)/0.1)^2)", 1e-3);
}

/// The impedance triples, so half of the wave comes back, and leaves where it came in.
#[test]
fn a_plane_wave_is_reflected_by_a_half_space() {
    let medium = "medium={speed=1, density=1, region=[{where='x > 0.4', speed=2, density=1.5}]}";
    let exact = "(x < 0.4)*(cos(4*pi*(t - x)) + cos(4*pi*(t + x - 0.8))/2) + (x >= 0.4)*1.5*cos(4*pi*(t - 0.2 - x/2))";
    let open = "boundary.default=absorbing";
    assert_solves(&["domain={x=[0, 1], frequency=2}", medium, open, "source=[{direction=[1]}]"], exact, 1e-4);
    let wide = ["domain={x=[0, 1], y=[0, 0.2], frequency=2}", medium, open, "source=[{direction=[1, 0]}]"];
    assert_solves_on("reference={cells=[60, 6], order=8}", &wide, exact, 1e-2);
}

/// Every point of a bowl of depth h is equally far from its focus, so there u = h/c·∂signal/∂t.
#[test]
fn a_bowl_has_its_known_gain_at_the_focus() {
    let open = "boundary.default=absorbing";
    let bowl = "bowl={apex=[0, 0], focus=[0, 0.5], diameter=0.6}";
    let times = |count: u32, step: f64| (0..count).map(move |i| step * f64::from(i));
    let assert_trace = |settings: &[&str], [x, y, z]: [f64; 3], times: Vec<f64>, slope: &dyn Fn(f64) -> f64, bound| {
        let found = read(settings, &times.iter().map(|&t| [x, y, z, t]).collect::<Vec<_>>(), Reading::Field);
        let error = relative_l2(&found, &times.iter().map(|t| 0.1 * slope(t - 0.5)).collect::<Vec<_>>());
        assert!(error < bound, "{error} for {settings:?}");
    };
    let of_cosine = |t: f64| -2.0 * TAU * (2.0 * TAU * t).sin();
    let grid = "reference={cells=[32, 48], order=8}";
    let steady = ["domain={r=[0, 0.5], z=[0, 0.75], frequency=2}", open, &format!("source=[{{{bowl}}}]"), grid];
    assert_trace(&steady, [0.0, 0.5, 0.0], times(4, 0.1).collect(), &of_cosine, 5e-3);

    let signal = "signal={type='formula', value='exp(-((t - 0.5)/0.14)^2)'}";
    let of_pulse = |t: f64| -2.0 * (t - 0.5) / 0.14f64.powi(2) * (-((t - 0.5) / 0.14).powi(2)).exp();
    let source = format!("source=[{{{bowl}, {signal}}}]");
    let pulsed = ["domain={r=[0, 0.5], z=[0, 0.75], t=[0, 1.5]}", open, &source, grid];
    assert_trace(&pulsed, [0.0, 0.5, 0.0], times(30, 0.05).collect(), &of_pulse, 1e-2);

    // The walls are too far to echo in time.
    let source = format!("source=[{{bowl={{apex=[-0.3, 0, -0.4], focus=[0, 0, 0], diameter=0.6}}, {signal}}}]");
    let room = "domain={x=[-0.9, 0.6], y=[-0.6, 0.6], z=[-0.9, 0.6], t=[0, 1.1]}";
    let tilted = [room, &source, "reference={cells=[30, 24, 30], order=4}"];
    assert_trace(&tilted, [0.0; 3], times(22, 0.05).collect(), &of_pulse, 5e-2);
}

#[test]
fn a_tone_in_time_has_the_loss_and_the_speed_of_its_power_law() {
    for (power, loss) in [(0.5, 0.3), (1.0, 0.3), (1.5, 0.3), (2.0, 0.02)] {
        let settings = [
            "domain.t=[0, 6]",
            &format!("medium.attenuation={{loss={loss}, frequency=2, power={power}}}"),
            "boundary={x_min={type='dirichlet', signal={type='ramped_sine', frequency=3, cycles=6}}, x_max='absorbing'}",
            "reference.tolerance=1e-3",
        ];
        let k = 3.0 * TAU + loss * crate::problem::PowerLaw::excess(1.5.into(), power);
        let points: Vec<Point> = (0..=50).map(|i| [0.02 * f64::from(i), 0.0, 0.0, 6.0]).collect();
        let exact: Vec<f64> = points.iter().map(|p| -(-k.im * p[0]).exp() * (k.re * p[0]).sin()).collect();
        let error = relative_l2(&read(&settings, &points, Reading::Field), &exact);
        assert!(error < 1e-3, "{error} at the power {power}");
    }
}

#[test]
fn mechanisms_fit_every_power_and_never_give_energy() {
    for power in [0.0, 0.3, 0.7, 1.0, 1.1, 1.5, 1.9, 2.0] {
        // Towards the powers 0 and 2, no medium that only takes energy follows the law's strong losses.
        let most = if (0.3..=1.5).contains(&power) { 1.0 } else { 0.03 };
        let law = format!("medium.attenuation={{loss='{most}*(0.1 + x)', frequency=10, power={power}}}");
        let fitted = mechanisms::Mechanisms::fit(&problem(&[&law, "initial.u=sin(20*pi*x)"])).unwrap();
        assert!(fitted.parts.iter().flat_map(|(_, fit)| &fit.strengths).all(|strength| *strength >= 0.0));
        assert!(fitted.misfit < 1e-3, "{} at the power {power}", fitted.misfit);
    }
}

#[test]
fn a_relaxed_medium_stays_at_rest() {
    let law = "medium.region=[{where='x > 0.3', attenuation={loss=1, frequency=2, power=1.2}}]";
    let settings = [law, "initial.u=x", "boundary.x_max={type='dirichlet', value=1}", "reference.cells=[50]"];
    assert!(errors(&settings, "x").0 < 1e-12);
}
