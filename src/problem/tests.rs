use std::f64::consts::{PI, TAU};

use super::*;
use crate::norms::relative_l2;
use crate::testing::{DISC, config, problem};

/// A dimensionless formula at a point in the user's units.
fn at(problem: &Problem, formula: &Formula, point: Point) -> f64 {
    formula.value(problem.frame.to_points(&[point])[0])
}

fn speed(problem: &Problem, point: Point) -> f64 {
    at(problem, &problem.medium.speed, point) * problem.frame.length / problem.frame.duration
}

#[test]
fn later_regions_win_and_inherit_what_they_leave_out() {
    let regions = "medium.region=[{where='x > 0.3', speed=2, density=5}, {where='0.6 < x < 0.8', speed=3}, {where='x > 0.3', damping=1}]";
    let problem = problem(&["medium.density=4", regions]);
    let found = [0.1, 0.5, 0.7, 0.9].map(|x| {
        (speed(&problem, [x, 0.0, 0.0, 0.0]).round(), at(&problem, &problem.medium.density, [x, 0.0, 0.0, 0.0]))
    });
    assert_eq!(found, [(1.0, 4.0), (2.0, 5.0), (3.0, 5.0), (2.0, 5.0)]);
    assert_eq!((problem.interfaces.len(), problem.zones.len()), (3, 4));
}

#[test]
fn only_a_real_jump_is_an_interface_and_in_one_dimension_a_kink() {
    assert_eq!(problem(&["medium.speed=1 + (x > 0.5)"]).interfaces.len(), 1);
    assert_eq!(problem(&["medium.speed=1 + abs(x - 0.5)", "domain.y=[0, 1]"]).interfaces.len(), 0);
    assert_eq!(problem(&["medium.speed=1 + abs(x - 0.5)"]).interfaces.len(), 1);
    assert_eq!(problem(&["medium.speed=1 + abs(x - 0.5)^3"]).interfaces.len(), 0);
}

#[test]
fn a_round_wall_has_its_length_and_cuts_off_the_faces() {
    let problem = problem(&DISC);
    let [(Place::Wall, length)] = problem.edges[..] else { panic!("{:?}", problem.edges) };
    assert!(
        (length * problem.frame.length / TAU - 1.0).abs() < 1e-3
            && (problem.fill(Place::Start) - PI / 4.0).abs() < 5e-3
    );
    assert!(crate::norms::peak(&problem.inside.values(&problem.survey(Place::Wall, 500))) < 1e-14);
}

#[test]
fn a_map_matches_its_formula_in_either_memory_order() {
    let (folder, formula) = (tempfile::tempdir().unwrap(), |x: f64, y: f64| 2.0 + (3.0 * x).sin() * (0.5 * y).cos());
    let by_rows = ndarray::Array2::from_shape_fn((41, 61), |(i, j)| formula(i as f64 / 40.0, 1.0 + j as f64 / 30.0));
    ndarray_npy::write_npy(folder.path().join("c.npy"), &by_rows).unwrap();
    ndarray_npy::write_npy(
        folder.path().join("fortran.npy"),
        &by_rows.t().as_standard_layout().mapv(|c| c as f32).reversed_axes(),
    )
    .unwrap();
    for name in ["c.npy", "fortran.npy"] {
        let mut settings = config(&["domain.y=[1, 3]", &format!("medium.speed={{file='{name}'}}")]).settings;
        settings.folder = folder.path().into();
        let problem = Problem::new(&settings).unwrap();
        let points: Vec<Point> = crate::formula::lattice(&[0, 1], |_| 24)
            .iter()
            .map(|fraction| problem.frame.at_fraction(fraction))
            .collect();
        let (found, expected): (Vec<f64>, Vec<f64>) =
            points.iter().map(|point| (speed(&problem, *point), formula(point[0], point[1]))).unzip();
        assert!(relative_l2(&found, &expected) < 1e-5, "{}", relative_l2(&found, &expected));
        let stored = Formula::from_rows(&problem.medium.speed.to_rows()).unwrap();
        assert_eq!(at(&problem, &stored, points[99]), at(&problem, &problem.medium.speed, points[99]));
    }
}

#[test]
fn signals_follow_their_formulas_from_the_start_of_the_span() {
    let gaussian = |t: f64| (TAU * (t - 18f64.sqrt())).sin() * (-8.0 * ((t - 18f64.sqrt()) / 3.0).powi(2)).exp();
    let shapes: [(&str, &dyn Fn(f64) -> f64); 5] = [
        ("type='ramped_sine', cycles=2", &|t| (TAU * t).sin() * (PI / 4.0 * t.min(2.0)).sin().powi(2)),
        ("type='tone_burst'", &|t| (TAU * t).sin() * (PI / 3.0 * t.min(3.0)).sin().powi(2)),
        ("type='ricker'", &|t| (1.0 - 2.0 * (PI * (t - 1.5)).powi(2)) * (-(PI * (t - 1.5)).powi(2)).exp()),
        ("type='gaussian_pulse'", &gaussian),
        ("type='formula', value='t^2'", &|t| t * t),
    ];
    for (signal, shape) in shapes {
        let problem = problem(&[
            "domain.t=[10, 16]",
            &format!("boundary.x_min={{type='dirichlet', value=3, signal={{{signal}, frequency=1}}}}"),
        ]);
        for t in [0.3, 1.4, 2.6, 4.1] {
            let found = at(&problem, problem.faces[0].boundary.drive().unwrap(), [0.0, 0.0, 0.0, 10.0 + t])
                * problem.frame.amplitude;
            assert!((found - 3.0 * shape(t)).abs() < 1e-12, "{signal} at {t}");
        }
    }
}

#[test]
fn every_part_of_a_focused_aperture_reaches_the_focus_together() {
    for (aperture, elements) in
        [("type='focused'", [0.23, 0.5, 0.71]), ("type='phased_array', elements=6", [0.25, 0.45, 0.75])]
    {
        let face = format!(
            "boundary.y_min={{type='dirichlet', signal={{type='formula', value='t'}}, aperture={{{aperture}, radius=0.3, focus=[0.6, 0.8]}}}}"
        );
        let problem = problem(&["domain.y=[0, 1]", "medium.speed=2", &face]);
        let sent = |x: f64, t: f64| {
            at(&problem, problem.faces[2].boundary.drive().unwrap(), [x, 0.0, 0.0, t]) * problem.frame.amplitude
        };
        for x in elements {
            assert!(
                (sent(x, 1.0 - (x - 0.6).hypot(0.8) / 2.0) - (1.0 - 0.4f64.hypot(0.8) / 2.0)).abs() < 1e-12,
                "{aperture} at {x}"
            );
        }
        assert_eq!((sent(0.19, 0.9), sent(0.21, 0.9) == sent(0.29, 0.9)), (0.0, aperture.contains("array")));
        assert!(problem.jumps_along(Place::Face(2)) && !problem.jumps_along(Place::Face(3)));
    }
}

#[test]
fn flat_sides_are_interfaces_of_their_own_however_they_are_written() {
    for (region, interfaces, zones) in [
        ("0.2 < x + y < 0.6", 2, 3),
        ("abs(x + y - 0.4) < 0.2", 2, 3),
        ("(x + y - 0.4)^2 < 0.04", 2, 3),
        ("(0.3 < x < 0.7)*(0.3 < y < 0.7)", 4, 9),
        ("max(abs(x - 0.5), abs(y - 0.5)) < 0.2", 4, 9),
        ("(x - 0.5)^2 + (y - 0.5)^2 < 0.01", 1, 2),
    ] {
        let problem = problem(&["domain.y=[0, 1]", &format!("medium.region=[{{where='{region}', speed=2}}]")]);
        assert_eq!([problem.interfaces.len(), problem.zones.len()], [interfaces, zones], "{region}");
    }
}

#[test]
fn a_region_inherits_the_loss_and_not_the_damping_that_gives_it() {
    let lossy = "medium.attenuation={loss='0.4 Np/m', frequency=50}";
    let problem = problem(&[lossy, "medium.region=[{where='x > 0.3', speed=2}, {where='x > 0.6', damping=7}]"]);
    let found =
        [0.1, 0.5, 0.9].map(|x| at(&problem, &problem.medium.damping, [x, 0.0, 0.0, 0.0]) / problem.frame.duration);
    assert!(relative_l2(&found, &[0.8, 1.6, 7.0]) < 1e-5, "{found:?}");
}

#[test]
fn millimetres_and_microseconds_typed_as_bare_numbers_are_refused() {
    for (slip, message) in [
        ("medium.region=[{where='x > 10', speed=2}]", "medium.region.0.where: holds nowhere"),
        ("medium.region=[{where='x < 10', speed=2}]", "medium.region.0.where: holds everywhere"),
        ("source=[{value='exp(-((x - 10)/0.5)^2)*sin(t)'}]", "source.0.value: is 0 all over"),
        ("source=[{value='x*(t > 5)'}]", "source.0.value: is 0 all over"),
        (
            "source=[{position=[0.01], delay=5, signal={type='ricker', frequency=1e6}}]",
            "source.0.signal: is 0 all over",
        ),
        ("boundary.x_min={type='dirichlet', signal={type='ricker', frequency=0.5}}", "frequency: is 0.5 Hz"),
        ("initial.u_t=abs(x - 10) < 1", "initial.u_t: is 0 all over"),
    ] {
        let refusal = Problem::new(&config(&["domain={x=[0, 0.03], t=[0, 2e-5]}", slip]).settings).err().unwrap();
        assert!(refusal.to_string().contains(message), "{refusal}");
    }
}

#[test]
fn a_map_keeps_to_its_own_values_and_is_refused_if_it_fits_only_transposed() {
    let folder = tempfile::tempdir().unwrap();
    let steps = ndarray::Array2::from_shape_fn((41, 11), |(i, j)| if i > 20 && j > 3 { 5.0 } else { 0.0 });
    ndarray_npy::write_npy(folder.path().join("steps.npy"), &steps).unwrap();
    let on = |domain: &str| {
        let mut settings = config(&[domain, "medium.damping={file='steps.npy'}"]).settings;
        settings.folder = folder.path().into();
        Problem::new(&settings)
    };
    let problem = on("domain.y=[0, 0.25]").unwrap();
    let range = crate::formula::Interval::around(problem.medium.damping.values(&problem.survey(Place::Start, 20_000)));
    assert_eq!([range.0, range.1, problem.interfaces.len() as f64], [0.0, 5.0, 0.0]);
    assert!(on("domain.y=[0, 4]").err().unwrap().to_string().contains("only with its axes in the order [1, 0]"));
}

#[test]
fn wavelengths_are_counted_at_the_signals_frequency() {
    let point = "source=[{position=[0.5, 0.9], signal={type='ramped_sine', frequency=35}}]";
    let problem = problem(&["domain.y=[0, 1]", "medium.speed=1 + 3*y", point]);
    assert!((problem.stated().cycles(0) / 35.0 - 1.0).abs() < 0.02, "{}", problem.stated().cycles(0));
}

#[test]
fn what_may_be_a_slip_gets_a_note() {
    let notes = |settings: &[&str]| problem(settings).notes.concat();
    let regions =
        |later: &str| format!("medium.region=[{{where='0.4 < x < 0.5', speed=2}}, {{where='x > 0.3', {later}}}]");
    assert!(
        notes(&[&regions("speed=3")]).contains("region.0 has no effect") && notes(&[&regions("damping=3")]).is_empty()
    );
    assert!(notes(&["boundary.x_min={type='dirichlet', value='t > 2'}"]).contains("x_min is 0 throughout"));
    assert!(notes(&["initial.u=exp(-9*x)", "boundary.default=absorbing"]).contains("absorbing face x_min"));
}

#[test]
fn a_pole_is_refused_and_a_seam_between_edges_is_not() {
    for source in ["source=[{value='sin(t)/(x - 0.5)'}]", "source=[{value='1/(x - 0.5 + t*x*(x - 0.5))'}]"] {
        let refusal = Problem::new(&config(&[source]).settings).err().unwrap().to_string();
        assert!(refusal.contains("poles") && refusal.contains("x = 0.5"), "{refusal}");
    }
    assert!(problem(&["initial.u=(x < 0.33333333333)*x + (x > 1/3)*(1 - x)/2"]).narrows.is_empty());
}
