//! What `fdm` and `predict` record between the usual samples, and the status of `fdm`.

use super::*;

const PULSE: &str = "--set initial.u=0 --set boundary.x_max=absorbing --set medium.speed=1 \
    --set boundary.x_min={type='dirichlet',value='sin(pi*t)^2+(0.503<t<0.508)'}";

#[test]
fn a_short_pulse_is_in_the_traces_and_the_peak_of_both_solvers() {
    let desk = Desk::new();
    desk.write("sensors.csv", "x\n0.2\n");
    desk.stdout(&format!("train string.toml --out run --set auto.tolerance=1e-6 {PULSE}"));
    for solver in [format!("fdm string.toml {PULSE}"), "predict run".into()] {
        let trace = last_column(&desk.stdout(&format!("{solver} --sensors sensors.csv")));
        assert!(trace.iter().filter(|u| **u > 1.9).count() >= 3, "{solver}");
        assert_close(&last_column(&desk.stdout(&format!("{solver} --sensors sensors.csv --peak"))), &[2.0], 1e-3);
    }
}

#[test]
fn the_times_of_a_grid_resolve_the_field() {
    let desk = Desk::new();
    let drive = "--set boundary.x_min={type='dirichlet',signal={type='ramped_sine',frequency=1}}";
    let long = "--set initial.u=0 --set domain.t=[0,400] --set boundary.x_max=absorbing";
    desk.stdout(&format!("fdm string.toml {drive} {long} --out field.npy"));
    let field: ndarray::Array2<f64> = ndarray_npy::read_npy(desk.0.path().join("field.npy")).unwrap();
    let mean_square = field.column(0).iter().map(|u| u * u).sum::<f64>() / field.nrows() as f64;
    assert!((mean_square - 0.5).abs() < 0.01, "{mean_square}");
}

#[test]
fn fdm_saves_a_field_that_cannot_be_relied_on_and_exits_with_1() {
    let desk = Desk::new();
    let coarse = "--set reference.cells=[8] --set reference.steps=99 --set initial.u=sin(3*pi*x)";
    let (_, said) = desk.run(&format!("fdm string.toml {coarse} --points points.csv --out field.csv"), 1);
    assert!(desk.has("field.csv") && said.contains("too large to rely on") && said.contains("cells=[16]"), "{said}");
}

#[test]
fn a_point_that_the_network_spreads_is_scored_against_the_true_point() {
    let desk = Desk::new();
    let point = "--set source=[{position=[0.5,0.5],signal={type='ricker',frequency=4}}]";
    let square =
        "--set initial.u=0 --set domain.y=[0,1] --set domain.t=[0,0.5] --set auto={method='windows',tolerance=0.03}";
    let (said, _) = desk.run(&format!("train string.toml {point} {square} --set reference.tolerance=1e-2"), 1);
    assert!(said.contains("give each a `width`"), "{said}");
}
