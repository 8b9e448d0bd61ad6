//! The exit status, and the advice that goes with it.

use super::*;

/// A pulse meets a jump in the speed that is written without a comparison.
const FLOOR: &str = r#"[domain]
x = ["0 mm", "30 mm"]
t = ["0 us", "20 us"]
[medium]
speed = "1500 + 1300*floor(x/0.0151)"
[boundary]
x_min = { type = "dirichlet", value = 1, signal = { type = "gaussian_pulse", frequency = "500 kHz" } }
x_max = { type = "absorbing" }
[reference]
tolerance = 1e-2
"#;

#[test]
fn a_doubtful_result_is_saved_and_has_status_1_wherever_it_is_met() {
    let desk = Desk::new();
    desk.write("floor.toml", FLOOR);
    for _ in ["trained", "reported"] {
        let (verdict, _) = desk.run("train floor.toml --out run --resume", 1);
        assert!(verdict.contains("`floor` jumps in [medium]") && !verdict.contains("soft constraints"), "{verdict}");
    }
    let summary: serde_json::Value = serde_json::from_str(&desk.text("run/summary.json")).unwrap();
    assert!(summary["unreliable"] == true && desk.has("run/report.html"));

    desk.write("points.csv", "x,t\n0.01,1e-5\n");
    assert!(desk.run("predict run --points points.csv", 0).1.contains("warning: This error is large"));
    assert_eq!(desk.json("predict run --points points.csv")["warnings"], summary["doubts"]);

    let (table, log) = desk.run("sweep floor.toml --vary medium.speed=1500,1500+1300*floor(x/0.0151) --out both", 1);
    assert_eq!(table.lines().map(|line| line.contains("unreliable")).collect::<Vec<_>>(), [false, false, true]);
    assert!(log.contains("1 cannot be relied on") && desk.text("both/sweep.csv").lines().count() == 3, "{log}");
}

#[test]
fn a_large_error_is_the_result_of_an_experiment_but_a_doubtful_search_is_not() {
    let desk = Desk::new();
    for (method, advice) in [
        ("--set network.features={type='band',count=2} --set sampling.interior=200", "Raise the count"),
        ("--set stage=[{optimizer='adam',steps=2}] --device cpu", "give it more steps"),
    ] {
        let verdict = desk.stdout(&format!("train string.toml {method}"));
        assert!(verdict.contains(advice) && !verdict.contains("[network]") && !verdict.contains("Smooth"), "{verdict}");
    }
    desk.write("sensors.csv", "x\n0.3\n0.6\n");
    desk.stdout("fdm string.toml --sensors sensors.csv --noise 0.02 --out traces.csv");
    let idle = "--set constants.idle={guess=1} --set data.file=traces.csv --set stage=[{optimizer='least_squares'}]";
    assert!(desk.run(&format!("train string.toml {idle}"), 1).0.contains("cannot determine idle"));
}

#[test]
fn an_error_that_only_a_coarse_reference_bounds_cannot_be_relied_on() {
    let (verdict, _) = Desk::new().run("train string.toml --set initial.u=sin(3*pi*x) --set reference.cells=[6]", 1);
    assert!(verdict.contains("too coarse") && verdict.contains("Raise [reference] cells"), "{verdict}");
    assert!(!verdict.contains("Smooth"), "{verdict}");
}

#[test]
fn smoothing_is_advised_for_the_data_that_jump_and_not_for_a_smooth_pulse() {
    let desk = Desk::new();
    let rough = "train string.toml --set constraints.fronts=false --set auto.tolerance=1 --set reference.tolerance=1e-1 \
        --set initial.u=abs(x-0.5)<0.2 --set boundary.x_min={type='dirichlet',value='(t<0.5)*sin(2*pi*t)^4'}";
    let (verdict, _) = desk.run(rough, 1);
    assert!(
        verdict.contains("Smooth the jumps and kinks in the initial u.") && verdict.contains("lower it"),
        "{verdict}"
    );
}

#[test]
fn growth_stops_when_it_makes_things_worse() {
    let desk = Desk::new();
    let pulse = "string.toml --set initial.u=exp(-100*(x-0.5)^2) --set domain.t=[0,1.5] --set reference.tolerance=1e-3";
    desk.write("sensors.csv", "x\n0.3\n0.6\n");
    desk.stdout(&format!("fdm {pulse} --sensors sensors.csv --noise 0.02 --out traces.csv"));
    let (json, verdict) =
        desk.run(&format!("train {pulse} --set data.file=traces.csv --set loss.boundary=0 --json"), 1);
    assert!(json.contains("growing made it worse") && verdict.contains("Nothing imposes x_max and x_min"), "{verdict}");
}
