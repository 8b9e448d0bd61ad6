//! A search finds the best minimum, and names its rivals.

use std::time::Duration;

use super::noise::{burst, filters, noise, ramped};
use super::{measured, run};
use crate::journal::{Journal, Schedule};
use crate::run::{Experiment, Summary};
use crate::solve::Observer;

const BURST: &str = "boundary.x_min={type='dirichlet', value=1, signal={type='tone_burst', frequency=1}}";
const RAMPED: &str = "boundary.x_min={type='dirichlet', value=1, signal={type='ramped_sine', frequency=1}}";
const WHITE: &[f64] = &[1.0];

/// A duct five wavelengths long with an open end, heard at `sensors` for twelve periods.
fn duct(
    settings: &[&str],
    sensors: &[f64],
    field: impl Fn(f64, f64) -> f64,
    filter: &[f64],
    deviation: f64,
) -> Experiment {
    let points = sensors.iter().flat_map(|&x| (0..=240).map(move |i| (x, f64::from(i) / 20.0)));
    let noise = noise(filter, deviation, 241 * sensors.len(), 0);
    let rows = points.zip(noise).map(|((x, t), noise)| [x, t, field(x, t) + noise]);
    measured(&[&["domain={x=[0, 5], t=[0, 12]}", "boundary.x_max=absorbing"], settings].concat(), rows)
}

/// Each constant is within three standard errors of its truth, and the verdict has no doubt of it.
fn assert_finds(experiment: &Experiment, truths: &[(&str, f64)]) -> Summary {
    let summary = run(experiment).summary;
    let inference = &summary.inference;
    let is_near = |&(name, truth): &(&str, f64)| {
        (inference.inferred[name] - truth).abs() < 3.0 * inference.standard_errors[name].unwrap()
    };
    let verdict = summary.verdict.join(" ");
    assert!(truths.iter().all(is_near), "{verdict}");
    assert!(verdict.contains("found no other minimum") && !verdict.contains("does not explain"), "{verdict}");
    summary
}

#[test]
fn a_skipped_cycle_is_found_out_even_where_it_leaves_what_looks_like_noise() {
    for speed in ["medium.speed={guess=1.28, min=0.7, max=1.5}", "medium.speed={guess=0.82}"] {
        assert_finds(&duct(&[RAMPED, speed], &[4.5], |x, t| ramped(t - x), WHITE, 0.15), &[("medium.speed", 1.0)]);
    }
}

#[test]
fn an_interface_is_found_from_an_echo_as_faint_as_the_noise() {
    let settings =
        [BURST, "constants.depth={guess=2.5, min=1.5, max=4}", "medium.region=[{where='x > depth', speed=1.06}]"];
    let echoes = |x: f64, t: f64| {
        let reflection = 0.06 / 2.06;
        burst(t - x) + reflection * (burst(t - 6.0 + x) - burst(t - 6.0 - x))
    };
    assert_finds(&duct(&settings, &[1.0], echoes, WHITE, 0.015), &[("depth", 3.0)]);
}

#[test]
fn an_echo_that_is_lost_in_the_noise_gives_no_depth() {
    let region = "medium.region=[{where='x > depth', speed=1.02}]";
    let settings = [BURST, "constants.depth={guess=2.5, min=1.5, max=4}", region];
    let echoes = |x: f64, t: f64| burst(t - x) + 0.02 / 2.02 * (burst(t - 6.0 + x) - burst(t - 6.0 - x));
    let verdict = run(&duct(&settings, &[1.0], echoes, WHITE, 0.1)).summary.verdict.join(" ");
    assert!(verdict.contains("cannot determine depth") || verdict.contains("Other values fit"), "{verdict}");
}

#[test]
fn two_constants_that_skip_cycles_together_are_found() {
    let face = "boundary.x_min={type='dirichlet', value='sin(2*pi*(t - delay))*exp(-(t - delay)^2)'}";
    let unknown =
        ["constants.delay={guess=5.2, min=3.5, max=5.5}", "medium.speed={guess=1.4, min=0.85, max=1.5}", face];
    let pulse = |s: f64| (std::f64::consts::TAU * s).sin() * (-s * s).exp();
    let experiment = duct(&unknown, &[1.0, 4.0], |x, t| pulse(t - 4.0 - x), WHITE, 0.1);
    let summary = assert_finds(&experiment, &[("delay", 4.0), ("medium.speed", 1.0)]);
    assert!(!summary.inference.skipped_combinations);
}

#[test]
fn a_rival_that_fits_about_as_well_is_named() {
    // Only the onset tells one cycle from the next, and the noise hides it.
    let settings = [RAMPED, "medium.speed={guess=1, min=0.9, max=1.5}"];
    let summary = run(&duct(&settings, &[4.5], |x, t| ramped(t - x), WHITE, 1.0)).summary;
    let inference = &summary.inference;
    let mut speeds = [&inference.inferred, &inference.rivals[0]].map(|values| values["medium.speed"]);
    speeds.sort_by(f64::total_cmp);
    assert!((speeds[0] - 1.0).abs() < 0.03 && (speeds[1] - 4.5 / 3.5).abs() < 0.04, "{speeds:?}");
    assert!(summary.verdict[1].starts_with("Other values fit the measurements about as well: medium.speed = "));
}

#[test]
fn a_range_beyond_the_budget_is_called_so() {
    let settings = [BURST, "medium.speed={guess=1, min=0.4, max=4}", "auto.effort=0.01"];
    let summary = run(&duct(&settings, &[4.5], |x, t| burst(t - x), WHITE, 0.1)).summary;
    assert!(
        summary.verdict[1].contains("scan only medium.speed from") && summary.verdict[1].contains("may lie beyond"),
        "{:?}",
        summary.verdict
    );
}

#[test]
fn a_speed_stands_in_coloured_noise_and_in_none() {
    let error = |filter: &[f64], deviation: f64| {
        let experiment = duct(&[BURST, "medium.speed={guess=1.1}"], &[3.0], |x, t| burst(t - x), filter, deviation);
        assert_finds(&experiment, &[("medium.speed", 1.0)]).inference.standard_errors["medium.speed"].unwrap()
    };
    let [white, _, in_band] = filters().map(|filter| error(&filter, 0.02));
    assert!(in_band > 2.0 * white, "{in_band} {white}");
    assert!(error(WHITE, 0.0) < 1e-2 * white);
}

#[test]
fn a_search_that_goes_on_from_any_checkpoint_ends_on_the_same_bits() {
    let settings = [BURST, "medium.speed={guess=1.2, min=0.9, max=1.5}"];
    let Experiment { config, study, .. } = &duct(&settings, &[3.0], |x, t| burst(t - x), WHITE, 0.1);
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("checkpoint.bin");
    let schedule = Schedule::new(Duration::from_secs(3600));
    let search = |observer: Observer| {
        study.search(config, observer, &mut Journal::open(folder.path(), &schedule).unwrap()).unwrap().best.estimate
    };
    let mut checkpoints = Vec::new();
    let unbroken = search(&mut |_| {
        schedule.save_all(Result::unwrap);
        checkpoints.extend(std::fs::read(&file));
    });
    checkpoints.dedup();
    assert!(checkpoints.len() > 2);
    for checkpoint in &checkpoints {
        std::fs::write(&file, checkpoint).unwrap();
        assert_eq!(search(&mut |_| {}), unbroken);
    }
}

#[test]
fn a_scan_goes_on_past_a_best_fit_near_its_end_and_takes_a_position_through_the_whole_box() {
    let found = |settings: &[&str], sensor: f64, field: fn(f64, f64) -> f64| {
        let Experiment { config, study, .. } = &duct(settings, &[sensor], field, WHITE, 0.2);
        study.search(config, &mut |_| {}, &mut Journal::none()).unwrap().best.estimate[0]
    };
    let speed = found(&[BURST, "medium.speed={guess=0.47}"], 3.0, |x, t| burst(t - x));
    assert!((speed - 1.0).abs() < 0.02, "{speed}");
    let wall = [BURST, "constants.depth={guess='0.6 m'}", "medium.region=[{where='x > depth', speed=3}]"];
    let depth = found(&wall, 0.2, |x, t| {
        let echo = |late: f64| burst(t + x - late) - burst(t - x - late);
        burst(t - x) + 0.5 * echo(5.0) - 0.25 * echo(10.0)
    });
    assert!((depth - 2.5).abs() < 0.02, "{depth}");
}
