use super::*;
use crate::config::schema::DecayKind;
use crate::device::DeviceChoice;
use crate::journal::Journal;
use crate::norms::relative_l2;
use crate::plan::Decay;
use crate::reference::{Purpose, Reading, Reference};
use crate::testing::{NARROW, ROUGH, SOLVED, config, field, solved_in_2d};

const QUICK_NETWORK: [&str; 2] = ["network.hidden=[12, 12]", "sampling={interior=300, boundary=60, initial=30}"];

fn run(settings: &[&str], exact: &str) -> Outcome {
    let exact = format!("reference={{exact='{exact}', tolerance=1e-3}}");
    Experiment::prepare(config(&[settings, &[&exact]].concat()), DeviceChoice::Cpu)
        .unwrap()
        .run(&mut |_| {}, &mut Journal::none())
        .unwrap()
}

fn error(settings: &[&str], exact: &str) -> f64 {
    run(settings, exact).summary.score.l2_relative
}

#[test]
fn the_automatic_method_solves_smooth_and_rough_problems_under_soft_and_hard_constraints() {
    for (settings, exact) in SOLVED.iter().chain(ROUGH) {
        for constraints in ["constraints={}", "constraints={initial='hard', boundary='hard'}"] {
            let error = error(&[settings, &[constraints, "auto.tolerance=1e-5"][..]].concat(), exact);
            assert!(error < 5e-5, "{error} for {exact} with {constraints}");
        }
    }
}

#[test]
fn the_automatic_method_carries_impulses_and_points() {
    for (settings, exact, bound) in NARROW {
        let error = error(&[settings, &["auto.tolerance=1e-6"][..]].concat(), exact);
        assert!(error < *bound, "{error} for {exact}");
    }
}

#[test]
fn curved_walls_the_axis_and_interfaces_are_solved_under_soft_and_hard_constraints() {
    for (settings, exact) in solved_in_2d() {
        for constraints in ["constraints={}", "constraints={initial='hard', boundary='hard'}"] {
            let error = error(&[&settings[..], &[constraints, "auto.tolerance=1e-4"]].concat(), exact);
            assert!(error < 3e-4, "{error} for {settings:?} with {constraints}");
        }
    }
}

#[test]
fn smooth_problems_are_solved_to_near_rounding_through_many_windows() {
    let (settings, exact) = SOLVED[0];
    assert!(error(&[settings, &["domain.t=[0, 20]", "network.windows=25"]].concat(), exact) < 1e-10);
}

#[test]
fn every_kind_of_feature_solves_a_problem_by_least_squares() {
    let (settings, exact) = SOLVED[0];
    for kind in ["fourier", "multiscale", "spatiotemporal", "band", "light_cone"] {
        let error =
            error(&[settings, &[&format!("network.features.type={kind}"), "auto.tolerance=1e-7"]].concat(), exact);
        assert!(error < 1e-5, "{error} with {kind}");
    }
}

#[test]
fn hidden_layers_learn_the_field_with_each_aid() {
    let (settings, exact) = SOLVED[3];
    let stages = "stage=[{optimizer='adam', steps=300, learning_rate=1e-2}, {optimizer='lbfgs', steps=100}, {optimizer='gauss_newton', steps=30}, {optimizer='least_squares'}]";
    let aids: [&[&str]; 8] = [
        &[],
        &["loss.balance=50"],
        &["sampling.redraw=20", "sampling.method=random"],
        &["sampling.redraw=20", "sampling.adaptive=true"],
        &["network.windows=2"],
        &["network.first_layer=light_cone", "network.activation=sin"],
        &["network.features={type='spatiotemporal', count=16}", "network.adaptive_slope=2"],
        &["constraints={initial='hard', boundary='hard'}", "precision=f64"],
    ];
    let errors = aids.map(|aid| error(&[settings, &QUICK_NETWORK, &[stages], aid].concat(), exact));
    assert!(errors.iter().all(|error| *error < 1e-3), "{errors:?}");
    assert!(errors[1..].iter().all(|error| *error != errors[0]), "an aid had no effect: {errors:?}");
}

#[test]
fn training_does_not_depend_on_the_reference() {
    let [right, wrong] = [SOLVED[0].1, "x*t"].map(|exact| run(SOLVED[0].0, exact));
    assert_eq!(right.model.to_bytes(), wrong.model.to_bytes());
    assert!(
        right.summary.score.exact_disagreement.is_none()
            && wrong.summary.verdict.join(" ").contains("may not solve this problem")
    );
}

#[test]
fn unscaled_weights_count_residuals_in_the_users_units() {
    let settings = [
        "domain={x=[0, 2], t=[0, 3]}",
        "medium.speed=5",
        "source.0.value=7",
        "network.hidden=[4]",
        "network.first_layer=glorot",
    ];
    let only_pde = [
        "loss={scaled=false, pde=2, initial=0, initial_velocity=0, boundary=0}",
        "stage=[{optimizer='adam', steps=0}]",
    ];
    // A slope of nearly zero keeps the field flat, so the residual is the source.
    let flat = ["constraints.transform=1e-9*N", "network.features={type='fourier', count=2, scales=[1e-9]}"];
    let summary = run(&[&settings[..], &only_pde, &flat].concat(), "0").summary;
    assert!((summary.stages[0].loss / 98.0 - 1.0).abs() < 1e-5 && (summary.score.mean_residual - 7.0).abs() < 1e-9);
}

#[test]
fn decays_follow_their_formulas() {
    let factor = |kind, rate| Decay { kind, steps: 2000, rate }.factor(1000);
    assert_eq!(factor(DecayKind::InverseTime, 0.9), 1.0 / 1.45);
    assert_eq!(factor(DecayKind::Exponential, 0.25), 0.5);
    assert!((factor(DecayKind::Cosine, 0.2) - 0.6).abs() < 1e-15);
}

/// The true errors of the network and of the reference, on a grid whose nodes lie on the faces and on every edge.
fn errors_at_round_numbers(settings: &[&str], exact: &str) -> [f64; 2] {
    let Outcome { problem, model, .. } = run(&[settings, &["auto.tolerance=1e-6"]].concat(), exact);
    let sides: Vec<(usize, usize)> = problem.axes().into_iter().map(|axis| (axis, 21)).collect();
    let points = problem.frame.to_points(&problem.frame.grid(&sides, [0.0; 4]));
    let reference = Reference::new(&problem, &config(&["reference.tolerance=1e-4"]).settings.reference).unwrap();
    [model.values(&points), reference.solve(&points, Reading::Field, Purpose::Map).unwrap().values]
        .map(|found| relative_l2(&found, &field(&problem, exact).values(&points)))
}

#[test]
fn it_does_not_matter_whether_a_comparison_includes_its_edge() {
    let drive = "boundary={default='neumann', x_min={type='dirichlet', value='sin(9*t)^5'}, x_max='absorbing'}";
    let layered = "(x < 0.4)*(sin(9*max(t - x, 0))^5 + sin(9*max(t + x - 0.8, 0))^5/2) + (x >= 0.4)*1.5*sin(9*max(t - 0.2 - x/2, 0))^5";
    let slow = "{where='0 < x < 0.4', speed=1, density=1}";
    for medium in [
        "medium={speed=1, density=1, region=[{where='0.4 < x < 1', speed=2, density=1.5}]}",
        "medium={speed='(x < 0.4) + 2*(x > 0.4)', density='1 + (0.4 <= x <= 1)/2'}",
        &format!("medium={{speed=1.5, density=9, region=[{slow}, {{where='x > 0.4', speed=2, density=1.5}}]}}"),
    ] {
        let kinked = [drive, layered].map(|text| text.replace("^5", ""));
        for [drive, exact] in [[drive, layered], kinked.each_ref().map(String::as_str)] {
            let [network, reference] = errors_at_round_numbers(&[medium, drive, "domain.t=[0, 0.8]"], exact);
            assert!(network < 1e-4 && reference < 1e-2, "{network} and {reference} for {medium} and {drive}");
        }
    }
    let triangle = "boundary.x_min={type='dirichlet', value='(0 < t < 0.5)*t + (0.5 < t < 1)*(1.5 - 2*t)'}";
    for constraints in ["constraints={}", "constraints={initial='hard', boundary='hard'}"] {
        let errors = errors_at_round_numbers(&[triangle, constraints], "min(max(t - x, 0), 1.5 - 2*(t - x))");
        assert!(errors.iter().all(|error| *error < 1e-3), "{errors:?} with {constraints}");
    }
    let plucked = ["initial.u=(x < 0.5)*x + (x > 0.5)*(1 - x)", "domain.t=[0, 0.5]"];
    let errors = errors_at_round_numbers(&plucked, "min(x, 1 - x, 0.5 - t)");
    assert!(errors.iter().all(|error| *error < 1e-3), "{errors:?}");
}

#[test]
fn a_region_or_a_drive_that_ends_on_a_face_includes_it() {
    let settings = [
        "domain={x=[0, 1], y=[0, 0.2], t=[0, 1]}",
        "medium={speed=3, region=[{where='(0 < x < 1)*(0 < y < 0.2)', speed=2}]}",
        "boundary={default='neumann', x_min={type='dirichlet', value='(0 < y < 0.2)*sin(5*t)^6'}, x_max='absorbing'}",
    ];
    let errors = errors_at_round_numbers(&settings, "sin(5*max(t - x/2, 0))^6");
    assert!(errors.iter().all(|error| *error < 1e-3), "{errors:?}");
}

#[test]
fn kinks_pass_through_every_kind_of_layer() {
    let rough = [
        "boundary.x_min={type='dirichlet', value='sin(9*t)'}",
        "initial.u=min(x, 1 - x)",
        "auto.tolerance=1e-5",
        "reference.tolerance=1e-3",
    ];
    for settings in [
        ["medium.region=[{where='x < 0.6', speed=2, damping=1}]", "constraints={}"],
        ["medium.region=[{where='abs(x - 0.5) < 0.1', speed=2}]", "constraints={}"],
        ["medium.speed=max(1, 2*x - 0.2)", "constraints={}"],
        ["medium.region=[{where='x > 0.75', speed=2}, {where='x < 0.2', speed=0.8}]", "constraints.initial=hard"],
    ] {
        let experiment = Experiment::prepare(config(&[&rough[..], &settings].concat()), DeviceChoice::Cpu).unwrap();
        let summary = experiment.run(&mut |_| {}, &mut Journal::none()).unwrap().summary;
        assert!(
            summary.fresh_residual < 1e-4 && summary.score.l2_relative < 5e-4,
            "{settings:?}: {:?}",
            summary.verdict
        );
    }
}

#[test]
fn sixteen_layers_need_only_their_stronger_echoes() {
    let layer = |i: i32| {
        format!(
            "{{where='x > {}', speed={}}}",
            0.17 + 0.04 * f64::from(i) + 0.003 * f64::from(i).sin(),
            [1.13, 1.0][i as usize % 2]
        )
    };
    let regions = format!("medium.region=[{}]", (0..16).map(layer).collect::<Vec<_>>().join(", "));
    let faces = "boundary={x_min={type='dirichlet', signal={type='tone_burst', frequency=4}}, x_max='absorbing'}";
    let experiment = Experiment::prepare(config(&[&regions, faces, "auto.tolerance=1e-3"]), DeviceChoice::Cpu).unwrap();
    let score = experiment.run(&mut |_| {}, &mut Journal::none()).unwrap().summary.score;
    assert!(experiment.fronts.len() < 2000 && score.l2_relative < 2e-3, "{} fronts", experiment.fronts.len());
}

#[test]
fn a_thousand_points_are_planned_for() {
    let point = |i: i32| {
        format!(
            "{{position=[{}], delay={}, signal={{type='ricker', frequency=4}}}}",
            0.25 + 5e-4 * f64::from(i),
            2e-4 * f64::from(i)
        )
    };
    let sources = format!("source=[{}]", (0..1000).map(point).collect::<Vec<_>>().join(", "));
    let problem = Experiment::prepare(config(&[&sources]), DeviceChoice::Cpu).unwrap().problem;
    assert!(problem.spreads_points() && problem.stated().sources.points.len() == 1000);
}
