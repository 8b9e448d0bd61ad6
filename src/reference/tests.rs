use std::f64::consts::PI;

use super::*;
use crate::formula::TIME;
use crate::norms::{peak, relative_l2};
use crate::testing::{DISC, ROUGH, SOLVED, config, field, problem, solved_in_2d};

/// The true error, and the solver's estimate of it.
pub(super) fn errors(settings: &[&str], exact: &str) -> (f64, f64) {
    let problem = problem(settings);
    let points = problem.view_points(PROBES);
    let solution = Reference::new(&problem, &config(settings).settings.reference)
        .unwrap()
        .solve(&points, Reading::Field, Purpose::Points)
        .unwrap();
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
            let solution = Reference::new(&problem, &Default::default())
                .unwrap()
                .solve(&points, Reading::Field, Purpose::Points)
                .unwrap();
            problem.frame.to_field(&solution.values, &problem.inside, &points)
        });
    assert!(relative_l2(&open, &long) < 1e-5, "{}", relative_l2(&open, &long));
}

/// The field, or its peak, at points in the user's units.
pub(super) fn read(settings: &[&str], points: &[Point], reading: Reading) -> Vec<f64> {
    let (problem, typed) = (problem(settings), config(settings).settings.reference);
    let points = problem.frame.to_points(points);
    problem.frame.to_field(
        &Reference::new(&problem, &typed).unwrap().solve(&points, reading, Purpose::Points).unwrap().values,
        &problem.inside,
        &points,
    )
}

#[test]
fn convergence_is_second_order_on_the_axis() {
    let (settings, exact) = &solved_in_2d()[3];
    assert_second_order(settings, exact, 2, 32);
    let times: Vec<Point> = (0..50).map(|i| [0.0, 0.0, 0.0, 0.02 * f64::from(i)]).collect();
    let exact: Vec<f64> =
        times.iter().map(|point| (2.404825557695773f64.hypot(PI / 2.0) * point[TIME]).cos()).collect();
    let [coarse, fine] = ["reference={cells=[32, 32], steps=96}", "reference={cells=[64, 64], steps=192}"]
        .map(|grid| relative_l2(&read(&[&settings[..], &[grid]].concat(), &times, Reading::Field), &exact));
    assert!((3.7..4.3).contains(&(coarse / fine)), "{coarse} and {fine}");
}

/// A staircase is first order: it would gain a factor of 4 here, and be off by 1e-2.
#[test]
fn curved_walls_and_interfaces_converge_faster_than_a_staircase() {
    for (settings, exact) in solved_in_2d() {
        let [coarse, fine] = ["reference.cells=[35, 35]", "reference.cells=[140, 140]"]
            .map(|grid| errors(&[&settings[..], &[grid]].concat(), exact).0);
        assert!(coarse / fine > 7.0 && fine < 1e-3, "{coarse} and {fine} for {settings:?}");
    }
}

#[test]
fn higher_orders_converge_at_their_order() {
    let settings = [
        "domain={x=[0, 1], y=[0, 1], t=[0, 0.2]}",
        "boundary={x_min='neumann', x_max='dirichlet', default='periodic'}",
        "initial.u=cos(2.5*pi*x)*sin(2*pi*y + 1)",
    ];
    // On nodes, so that interpolation adds nothing.
    let points: Vec<Point> = (0..10).map(|i| [0.1 * f64::from(i), 0.3, 0.0, 0.2]).collect();
    let exact: Vec<f64> = points
        .iter()
        .map(|p| (2.5 * PI * p[0]).cos() * (0.6 * PI + 1.0).sin() * (0.2 * PI * 10.25f64.sqrt()).cos())
        .collect();
    for order in [4, 6, 8] {
        let [coarse, fine] = [10, 20].map(|cells| {
            let grid = format!("reference={{cells=[{cells}, {cells}], steps=20000, order={order}}}");
            relative_l2(&read(&[&settings[..], &[&grid]].concat(), &points, Reading::Field), &exact)
        });
        assert!(((coarse / fine).log2() - f64::from(order)).abs() < 0.3, "order {order}: {coarse} and {fine}");
    }
}

/// Leapfrog conserves Σ mass·((u⁺ − u)²/dt² − u⁺·Lu) exactly, if the couplings are symmetric.
#[test]
fn energy_is_conserved_in_a_closed_box() {
    let lumpy = "medium={speed='1 + y/4', density=1, region=[{where='(x - 0.3)^2 + y^2 < 0.1', speed=2, density=7}]}";
    let round = [&DISC[..], &[lumpy, "initial.u=exp(-9*((x + 0.3)^2 + y^2))", "boundary.default=neumann"]].concat();
    let mild = lumpy.replace("density=7", "density=3");
    let laminated = [&round[..], &[&mild]].concat();
    let cylinder = vec![
        "domain={r=[0, 1], z=[0, 1], t=[0, 1]}",
        "initial.u=exp(-20*(r^2 + (z - 0.4)^2))",
        "boundary.default=neumann",
    ];
    let ring = vec![
        "domain.y=[0, 1]",
        "medium.density=2 + sin(2*pi*x)",
        "initial.u=sin(2*pi*x)*y",
        "boundary={default='periodic', y_min='neumann', y_max='neumann'}",
    ];
    for (settings, reach) in [(&round, 1), (&round, 3), (&laminated, 1), (&cylinder, 1), (&cylinder, 2), (&ring, 4)] {
        let problem = problem(settings);
        let stencil = Stencil::new(&problem, Grid::new(&problem, &[30, 30], reach));
        let (grid, dt, mut energies) =
            (&stencil.grid, problem.extent[TIME] / stencil.fewest_steps() as f64, Vec::new());
        for [before, now, after] in
            all_levels(&stencil, dt, 2000, std::slice::from_ref(&(0..grid.size))).array_windows()
        {
            let counted = stencil.slots.iter().filter(|&&slot| !grid.lines[0].periodic || grid.node(slot, 0) < 30);
            let energy = |&i: &usize| {
                stencil.mass[i] * ((after[i] - now[i]).powi(2) - after[i] * (after[i] - 2.0 * now[i] + before[i]))
            };
            energies.push(counted.map(energy).sum::<f64>());
        }
        let drift = peak(&energies[1..].iter().map(|energy| energy / energies[1] - 1.0).collect::<Vec<_>>());
        assert!(energies[1] > 0.0 && drift < 1e-10, "{drift} for {settings:?} at reach {reach}");
    }
}

#[test]
fn an_interface_reflects_and_transmits_by_its_impedances() {
    let medium = "medium={speed=1.5, density=1000, region=[{where='x > 0.5137', speed=2.8, density=1850}]}";
    let settings = [medium, "boundary={x_min={type='dirichlet', value='exp(-((t - 0.1)/0.02)^2)'}, x_max='absorbing'}"];
    let reflection = (2.8 * 1850.0 - 1500.0) / (2.8 * 1850.0 + 1500.0);
    let crests =
        [[0.2, 0.0, 0.0, 0.1 + (2.0 * 0.5137 - 0.2) / 1.5], [0.8, 0.0, 0.0, 0.1 + 0.5137 / 1.5 + (0.8 - 0.5137) / 2.8]];
    assert!(relative_l2(&read(&settings, &crests, Reading::Field), &[reflection, 1.0 + reflection]) < 1e-5);
}

#[test]
fn a_tone_loses_the_set_decibels_per_centimetre() {
    let settings = [
        "domain={x=[0, '3 cm'], t=[0, '90 us']}",
        "medium={speed=1500, attenuation={loss='5 dB/cm', frequency='200 kHz'}}",
        "boundary={x_min={type='dirichlet', signal={type='ramped_sine', frequency='200 kHz', cycles=8}}, x_max='absorbing'}",
    ];
    let last_period = |x: f64| (0..40).map(|i| [x, 0.0, 0.0, 85e-6 + 1.25e-7 * f64::from(i)]).collect::<Vec<Point>>();
    let [near, far] = [0.005, 0.025].map(|x| crate::norms::rms(&read(&settings, &last_period(x), Reading::Field)));
    assert!((20.0 * (near / far).log10() / 2.0 - 5.0).abs() < 1e-3, "{near} and {far}");
}

#[test]
fn an_open_face_returns_under_a_thousandth_at_45_degrees() {
    // The source, the face x = 1 and the probe form a right angle. The twin's box is too large to echo in time.
    let trace: Vec<Point> = (0..300).map(|i| [0.6, 0.8, 0.0, 0.006 * f64::from(i)]).collect();
    let flat = [
        "domain={x=[0, 1], y=[-0.5, 1], t=[0, 1.8]}",
        "domain={x=[-1, 2], y=[-1, 2], t=[0, 1.8]}",
        "exp(-((x - 0.6)^2 + y^2)/0.005)",
    ];
    let round = [
        "domain={r=[0, 1], z=[-0.5, 1], t=[0, 1.8]}",
        "domain={r=[0, 3], z=[-1, 2], t=[0, 1.8]}",
        "exp(-((r - 0.6)^2 + z^2)/0.005)",
    ];
    for [small, large, start] in [flat, round] {
        let start = format!("initial.u={start}");
        let open = read(
            &[small, &start, "boundary.default=absorbing", "reference={cells=[80, 120], steps=260}"],
            &trace,
            Reading::Field,
        );
        let free = read(&[large, &start, "reference={cells=[240, 240], steps=260}"], &trace, Reading::Field);
        let echo = peak(&open.iter().zip(&free).map(|(open, free)| open - free).collect::<Vec<_>>());
        assert!(echo < 1e-3 * peak(&free), "{echo} of {} for {small}", peak(&free));
    }
}

#[test]
fn a_point_source_has_the_field_of_a_true_point_at_its_frequency() {
    let source =
        "source=[{position=[0, 0], amplitude=5, delay=0.25, signal={type='ramped_sine', frequency=2, cycles=2}}]";
    let settings =
        ["domain={r=[0, 1], z=[-1, 1], t=[0, 3]}", "boundary.default=absorbing", "reference.tolerance=1e-3", source];
    let trace: Vec<Point> = (0..20).map(|i| [0.48, 0.64, 0.0, 2.5 + 0.025 * f64::from(i)]).collect();
    let expected: Vec<f64> =
        trace.iter().map(|p| 5.0 * (4.0 * PI * (p[TIME] - 1.05)).sin() / (4.0 * PI * 0.8)).collect();
    assert!(relative_l2(&read(&settings, &trace, Reading::Field), &expected) < 1e-3);
}

impl leapfrog::Watcher for Vec<Vec<f64>> {
    fn watch(&mut self, level: usize, slab: leapfrog::Strip<&[f64]>) {
        assert_eq!(level, self.len());
        self.push(slab.values.to_vec());
    }
}

fn all_levels(stencil: &Stencil, dt: f64, steps: usize, slabs: &[std::ops::Range<usize>]) -> Vec<Vec<f64>> {
    let mut watchers = vec![Vec::<Vec<f64>>::new(); slabs.len()];
    let clock = clock::Clock { dt, steps, frequency: None };
    leapfrog::Leapfrog::new(stencil, clock, slabs, &mut watchers).advance(steps, |_, _| {});
    (0..=steps).map(|level| watchers.iter().flat_map(|slab| &slab[level]).copied().collect()).collect()
}

#[test]
fn taking_slabs_through_several_steps_at_once_changes_nothing() {
    let settings = [
        "domain.y=[0, 1]",
        "medium={speed='1 + 0.2*x*y', density=2, region=[{where='x + y > 1.3', density=3, damping=2}]}",
        "initial.u=cos(3*x + 5*y)",
        "source=[{value='x*y*sin(40*t)'}, {value='sin(9*x + 7*y - 30*t*x)'}]",
        "boundary={x_min={type='velocity', value='y'}, x_max={type='dirichlet', value='y*t'}, y_min='neumann', y_max='absorbing'}",
    ];
    let problem = problem(&settings);
    for (cells, reach) in [([300, 300], 1), ([700, 1200], 2)] {
        let stencil = Stencil::new(&problem, Grid::new(&problem, &cells, reach));
        let (slabs, dt) = (leapfrog::slabs(&stencil), problem.extent[TIME] / stencil.fewest_steps() as f64);
        let whole = std::slice::from_ref(&(0..stencil.grid.size)).to_vec();
        let [cut, whole] = [&slabs, &whole].map(|slabs| all_levels(&stencil, dt, 19, slabs).remove(19));
        assert!(slabs.len() > 16 && peak(&crate::simd::difference(&cut, &whole)) < 1e-13, "{cells:?}");
    }
}

#[test]
fn a_moving_source_drags_its_pulse_along() {
    // u = g(x − 0.3 − t/2) needs the source (1/4 − 1)·g″.
    let (s, g) = ("((x - 0.3 - t/2)/0.03)", "exp(-((x - 0.3 - t/2)/0.03)^2)");
    let settings = [
        format!("source=[{{value='-0.75*(4*{s}^2 - 2)*{g}/0.03^2'}}]"),
        format!("initial={{u='{g}', u_t='{s}*{g}/0.03'}}").replace("t/2", "0"),
    ];
    let (error, _) = errors(&settings.each_ref().map(String::as_str), g);
    assert!(error < 1e-5, "{error}");
}

#[test]
fn an_allowance_limits_the_grid_and_refuses_no_problem() {
    let cells = |settings: &[&str], operations: f64| {
        let settings = [&["domain.y=[0, 1]", "initial.u=sin(pi*x)*sin(pi*y)"], settings].concat();
        let problem = problem(&settings);
        let reference = Reference::within(&problem, &config(&settings).settings.reference, operations).unwrap();
        reference.map(|reference| reference.solve(&[], Reading::Field, Purpose::Map).unwrap().cells[0])
    };
    assert_eq!(cells(&[], 1e3), None);
    assert_eq!(cells(&[], 1e8), Some(48));
    assert_eq!(cells(&["reference.cells=[20, 20]"], 1e3), Some(20));
    assert!(cells(&["reference.tolerance=1e-3"], 1e3).is_some());
    assert_eq!(cells(&["domain.z=[0, 1]", "initial.u=sin(900*x)"], f64::INFINITY), None);
}

/// With the means over faces and lines alone, the error would be 1e-3.
#[test]
fn an_oblique_interface_of_the_density_conducts_as_a_laminate() {
    // As in `solved_in_2d`, turned so that ξ runs across the interface and η along it.
    let exact = "sin(2*η)*((ξ < 0)*sin(sqrt(21)*ξ) + (ξ >= 0)*2*sqrt(21)*sin(1.5*ξ))*cos(5*t)"
        .replace('ξ', "(0.6*x + 0.8*y - 0.71)")
        .replace('η', "(0.8*x - 0.6*y)");
    let settings = [
        "domain.y=[0, 1]",
        "medium={speed=1, density=1, region=[{where='0.6*x + 0.8*y > 0.71', speed=2, density=3}]}",
        &format!("initial.u={exact}"),
        &format!("boundary.default={{type='dirichlet', value='{exact}'}}"),
    ];
    // On nodes, since a cubic across the kink is of lower order.
    let points: Vec<Point> = crate::formula::lattice(&[0, 1, TIME], |_| 11);
    let problem = problem(&settings);
    let truth = field(&problem, &exact).values(&problem.frame.to_points(&points));
    let truth: Vec<f64> = truth.iter().map(|value| value * problem.frame.amplitude).collect();
    let error =
        relative_l2(&read(&[&settings[..], &["reference.cells=[120, 120]"]].concat(), &points, Reading::Field), &truth);
    assert!(error < 4e-4, "{error}");
}

#[test]
fn the_ends_of_a_periodic_axis_can_meet_in_an_interface() {
    // With ρc constant nothing is reflected, and a lap takes 3/4.
    let exact = "sin(8*pi/3*(t - min(x, 0.25 + x/2)))";
    let settings = [
        "medium={speed=1, density=2, region=[{where='x > 0.5', speed=2, density=1}]}",
        "boundary.default=periodic",
        &format!("initial={{u='{exact}', u_t='8*pi/3*{}'}}", exact.replace("sin", "cos")),
        "reference.cells=[400]",
    ];
    let (error, _) = errors(&settings, exact);
    assert!(error < 2e-4, "{error}");
}
