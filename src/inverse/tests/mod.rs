mod minima;
mod noise;

use std::io::Write;

use faer::Mat;
use tempfile::NamedTempFile;

use super::forward::{Grade, Solver};
use crate::device::DeviceChoice;
use crate::journal::Journal;
use crate::norms::relative_l2;
use crate::plan::Level;
use crate::run::{Experiment, Outcome};
use crate::simd::difference;
use crate::testing::config;

/// An experiment whose measurements are `field` at four sensors, with a little rough noise.
fn experiment(settings: &[&str], field: impl Fn(f64, f64) -> f64) -> Experiment {
    let times = |x: f64| (0..=100).map(move |i| (x, f64::from(i) / 100.0));
    let points = [0.15, 0.4, 0.65, 0.9].into_iter().flat_map(times).enumerate();
    measured(settings, points.map(|(row, (x, t))| [x, t, field(x, t) + 1e-3 * ((row * row) as f64).sin()]))
}

/// An experiment with these rows of x, t and u.
fn measured(settings: &[&str], rows: impl IntoIterator<Item = [f64; 3]>) -> Experiment {
    let mut file = NamedTempFile::new().unwrap();
    writeln!(file, "x,t,u").unwrap();
    rows.into_iter().for_each(|[x, t, u]| writeln!(file, "{x},{t},{u}").unwrap());
    let data = format!("data.file='{}'", file.path().display());
    Experiment::prepare(config(&[settings, &[&data, "reference.tolerance=1e-3"]].concat()), DeviceChoice::Cpu).unwrap()
}

fn run(experiment: &Experiment) -> Outcome {
    experiment.run(&mut |_| {}, &mut Journal::none()).unwrap()
}

fn standing(x: f64, t: f64) -> f64 {
    use std::f64::consts::PI;
    2.0 * (5.0 * PI * x).sin() * (5.0 * PI * 1.5 * t).cos()
}

#[test]
fn constants_are_found_from_guesses_that_skip_a_cycle_under_any_optimiser() {
    let unknown = ["constants.a={guess=-0.1}", "medium.speed={guess=1}", "initial.u=a*sin(5*pi*x)"];
    for stage in [
        "stage=[]",
        "stage=[{optimizer='adam', steps=3}, {optimizer='lbfgs', steps=3}, {optimizer='gauss_newton', steps=1}]",
    ] {
        let Outcome { summary, history, .. } = run(&experiment(&[&unknown[..], &[stage]].concat(), standing));
        for (name, truth) in [("a", 2.0), ("medium.speed", 1.5)] {
            let error = summary.inference.standard_errors[name].unwrap();
            assert!(
                (summary.inference.inferred[name] - truth).abs() < 4.0 * error && error < 2e-4,
                "{:?}",
                summary.verdict
            );
        }
        assert!(history.iter().all(|row| row.terms["data"] > 0.0));
    }
}

#[test]
fn the_standard_error_of_an_amplitude_is_that_of_a_straight_line_fit() {
    let experiment = experiment(&["constants.a={guess=0}", "medium.speed=1.5", "initial.u=a*sin(5*pi*x)"], standing);
    let shapes: Vec<f64> = experiment.study.all.points.iter().map(|point| standing(point[0], point[3]) / 2.0).collect();
    let expected = 1e-3 / (2.0 * crate::simd::dot(&shapes, &shapes)).sqrt();
    let found = run(&experiment).summary.inference.standard_errors["a"].unwrap();
    assert!((found / expected - 1.0).abs() < 0.15, "{found} is not {expected}");
}

#[test]
fn constants_without_an_effect_of_their_own_are_called_undetermined() {
    let constants = "constants={a={guess=1}, b={guess=3}, idle={guess=7}, c={guess=1.49}}";
    let summary = run(&experiment(&[constants, "medium.speed=c", "initial.u=a*b*sin(5*pi*x)"], standing)).summary;
    let determined = ["a", "b", "idle", "c"].map(|name| summary.inference.standard_errors[name].is_some());
    assert_eq!(determined, [false, false, false, true], "{:?}", summary.verdict);
    assert!(summary.verdict[0].contains("cannot determine a") && summary.inference.inferred["idle"] == 7.0);
    assert!((summary.inference.inferred["a"] * summary.inference.inferred["b"] - 2.0).abs() < 1e-3);
}

#[test]
fn bounds_hold_and_a_wrong_problem_is_called_wrong() {
    let settings = ["constants.a={guess=1, max=1.5}", "medium.speed={guess=1.49}", "initial.u=a*sin(5*pi*x)"];
    let summary = run(&experiment(&settings, standing)).summary;
    assert!(summary.inference.inferred["a"] == 1.5 && (summary.inference.inferred["medium.speed"] - 1.5).abs() < 2e-2);
    let verdict = summary.verdict.join(" ");
    assert!(verdict.contains("at its bound") && verdict.contains("does not explain the measurements"), "{verdict}");
}

#[test]
fn a_whole_sensor_is_held_out_of_the_score_and_not_of_the_search() {
    // The amplitude is 2 at one sensor, and 2.4 at the other.
    let trace = |x: f64, gain: f64| (0..=100).map(|i| f64::from(i) / 100.0).map(move |t| [x, t, gain * standing(x, t)]);
    let with = |holdout: &str| {
        let settings = ["constants.a={guess=1}", "medium.speed=1.5", "initial.u=a*sin(5*pi*x)", holdout];
        measured(&settings, trace(0.1, 1.0).chain(trace(0.5, 1.2)))
    };
    let experiment = with("data.holdout=0.1");
    let held = &experiment.study.held_out.points;
    assert!(held.len() == 101 && held.iter().all(|point| point[0] == held[0][0]));
    let [some, none] = [&experiment, &with("data.holdout=0")].map(|experiment| run(experiment).summary);
    assert_eq!(some.inference.inferred, none.inference.inferred);
    assert_eq!(some.inference.standard_errors, none.inference.standard_errors);
    assert!((some.inference.inferred["a"] - 2.2).abs() < 1e-2);
    // The other sensor alone would be 0.4 off, and not 0.2.
    let misfit = some.score.data.unwrap().held_out_misfit.unwrap();
    assert!((0.15..0.23).contains(&misfit), "{misfit}");
}

#[test]
fn measurements_stand_in_for_a_missing_condition() {
    let settings = [
        "medium.speed=1.5",
        "initial.u=sin(5*pi*x)",
        "loss={initial=1e-8, data=1}",
        "reference.exact=2*sin(5*pi*x)*cos(7.5*pi*t)",
    ];
    let error = run(&experiment(&settings, standing)).summary.score.l2_relative;
    assert!(error < 2e-2, "{error}");
}

#[test]
fn the_sensitivities_to_maps_match_finite_differences() {
    let settings = [
        "medium.speed={unknown=true, guess=1, spacing=0.2}",
        "initial={u={unknown=true, guess='exp(-((x - 0.5)/0.13)^2)', spacing=0.2}, u_t={unknown=true, spacing=0.15, where='0.3 < x < 0.7'}}",
        "boundary={x_min={type='neumann', value={unknown=true, spacing=0.2}}, x_max='absorbing'}",
        "domain.t=[0, 2]",
    ];
    let Experiment { config, study, .. } = &experiment(&settings, |x, t| (3.0 * (x - t)).sin());
    let (solver, grade) = (
        Solver::new(config, study),
        Grade { level: Level { bandwidth: 3.0, richness: 0.0 }, error: 0.0, affordable: 0.0, misfit: 1.0 },
    );
    let guess = study.guess(config);
    let mut jacobian = Mat::zeros(study.all.values.len(), guess.len());
    solver.map_sensitivities(&solver.solve(&guess, grade).unwrap(), jacobian.as_mut()).unwrap();
    let mut first = 0;
    for map in &study.maps {
        let column = first + map.nodes.len() / 2;
        let [behind, ahead] = [-0.05, 0.05].map(|nudge| {
            let mut estimate = guess.clone();
            estimate[column] += nudge;
            solver.solve(&estimate, grade).unwrap().residuals
        });
        let slope: Vec<f64> = difference(&behind, &ahead).iter().map(|change| change / 0.1).collect();
        let error = relative_l2(jacobian.col_as_slice(column), &slope);
        assert!(error < 2e-2, "{error} for {}", map.key);
        first += map.nodes.len();
    }
}

#[test]
fn an_unknown_start_boundary_and_speed_are_recovered() {
    let pulse = |s: f64| (-(s / 0.1).powi(2)).exp();
    let error = |settings: &[&str], field: &dyn Fn(f64, f64) -> f64, truth: &dyn Fn(f64) -> f64| {
        let experiment = experiment(&[&["boundary.default=absorbing"], settings].concat(), field);
        let values = experiment.study.maps[0].values(&run(&experiment).problem);
        let truth: Vec<f64> = (0..values.len()).map(|i| truth(i as f64 / (values.len() - 1) as f64)).collect();
        // What a boundary does at the very end reaches no sensor.
        let heard = ..truth.len() * 4 / 5;
        relative_l2(&values.as_slice().unwrap()[heard], &truth[heard])
    };
    let start =
        error(&["initial.u=unknown"], &|x, t| 0.5 * (pulse(x - t - 0.5) + pulse(x + t - 0.5)), &|x| pulse(x - 0.5));
    let face = error(&["boundary.x_min=unknown"], &|x, t| pulse(t - x - 0.4), &|t| pulse(t - 0.4));
    let drive = "boundary.x_min={type='dirichlet', value='exp(-((t - 0.4)/0.1)^2)'}";
    let speed = error(&[drive, "medium.speed={unknown=true, guess=2}"], &|x, t| pulse(t - x / 2.1 - 0.4), &|_| 2.1);
    assert!(start < 1e-2 && face < 1e-2 && speed < 1e-2, "{start} {face} {speed}");
}
