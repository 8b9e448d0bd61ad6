use super::*;
use crate::testing::{ROUGH, SOLVED, config, field, problem};

/// The true error, and the solver's estimate of it.
fn errors(settings: &[&str], exact: &str) -> (f64, f64) {
    let problem = problem(settings);
    let points = problem.view_points(PROBES);
    let solution =
        Reference::new(&problem, &config(settings).settings.reference).unwrap().solve(&points, Reading::Field).unwrap();
    (relative_l2(&solution.values, &field(&problem, exact).values(&points)), solution.error)
}

fn assert_second_order(settings: &[&str], exact: &str, dimensions: usize, cells: usize) {
    let [coarse, fine] = [cells, 2 * cells].map(|cells| {
        let grid = format!("reference={{cells={:?}, steps={}}}", vec![cells; dimensions], 3 * cells);
        errors(&[settings, &[&grid]].concat(), exact)
    });
    let order = (coarse.0 / fine.0).log2();
    assert!((1.9..2.1).contains(&order), "order {order} for {exact}");
    assert!((0.9..1.1).contains(&(fine.1 / fine.0)), "estimated {} for an error of {}", fine.1, fine.0);
}

#[test]
fn convergence_is_second_order_for_every_kind_of_face_and_medium() {
    SOLVED.iter().for_each(|(settings, exact)| assert_second_order(settings, exact, 1, 100));
}

#[test]
fn convergence_is_second_order_in_two_and_three_dimensions() {
    let flat =
        ["domain.y=[0, 2]", "boundary.y_min=periodic", "boundary.y_max=periodic", "initial.u=sin(pi*x)*cos(pi*y + 1)"];
    assert_second_order(&flat, "sin(pi*x)*cos(pi*y + 1)*cos(sqrt(2)*pi*t)", 2, 32);
    let solid = [
        "domain.y=[0, 1]",
        "domain.z=[0, 0.5]",
        "boundary.default=neumann",
        "initial.u=cos(pi*x)*cos(pi*y)*cos(2*pi*z)",
    ];
    assert_second_order(&solid, "cos(pi*x)*cos(pi*y)*cos(2*pi*z)*cos(sqrt(6)*pi*t)", 3, 16);
}

#[test]
fn the_chosen_grid_is_accurate_and_its_estimate_is_not_too_hopeful() {
    for (problems, bound) in [(SOLVED, 1e-6), (ROUGH, 2e-2)] {
        for (settings, exact) in problems {
            let (error, estimate) = errors(settings, exact);
            assert!(error < bound && error < 2.0 * estimate + 1e-12, "{error} estimated as {estimate} for {exact}");
        }
    }
}

#[test]
fn a_damped_wave_leaves_an_absorbing_end_as_if_the_medium_went_on() {
    let points: Vec<Point> = (0..200).map(|i| [0.005 * f64::from(i), 0.0, 0.0, 1.5]).collect();
    let [open, long] =
        [["domain.x=[0, 1]", "boundary.x_max=absorbing"], ["domain.x=[0, 2]", "boundary.x_max=dirichlet"]].map(|end| {
            let problem = problem(
                &[&end[..], &["domain.t=[0, 1.5]", "medium.damping=4", "initial.u=exp(-((x - 0.5)/0.1)^2)"]].concat(),
            );
            let points = problem.frame.to_points(&points);
            let solution =
                Reference::new(&problem, &Default::default()).unwrap().solve(&points, Reading::Field).unwrap();
            problem.frame.to_field(&solution.values, &problem.inside, &points)
        });
    assert!(relative_l2(&open, &long) < 1e-5, "{}", relative_l2(&open, &long));
}
