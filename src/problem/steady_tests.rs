//! Steady waves, plane waves, bowls and power laws, as typed well and badly.

use std::f64::consts::{FRAC_PI_6, TAU};

use faer::c64;

use super::*;
use crate::testing::{config, problem};

const LINE: &str = "domain={x=[0, 1], frequency=2}";
const SQUARE: &str = "domain={x=[0, 1], y=[0, 1], frequency=2}";
const CYLINDER: &str = "domain={r=[0, 1], z=[0, 2], frequency=2}";
const OPEN: &str = "boundary.default=absorbing";

/// U of a dimensionless formula at a position in the user's units.
fn phasor(problem: &Problem, formula: &Formula, position: Point) -> c64 {
    let points = problem.frame.to_points(&problem.frame.in_quadrature(&[position]));
    problem.frame.amplitude * phasors(&formula.values(&points))[0]
}

fn assert_refused(common: &[&str], mistakes: &[(&str, &str)]) {
    for (mistake, message) in mistakes {
        let found = Problem::new(&config(&[common, &[mistake]].concat()).settings).err().map(|error| error.to_string());
        assert!(found.as_ref().is_some_and(|found| found.contains(message)), "{mistake}: {found:?}");
    }
}

#[test]
fn a_value_and_its_phase_are_the_modulus_and_the_argument_of_the_phasor() {
    let problem = problem(&[SQUARE, "boundary.x_min={type='dirichlet', value='1 + y', phase='2*y'}"]);
    let found = phasor(&problem, problem.faces[0].boundary.drive().unwrap(), [0.0, 0.5, 0.0, 0.0]);
    assert!((found - 1.5 * c64::cis(1.0)).norm() < 1e-12, "{found}");
    assert!((problem.frame.at_time(found, -1000.1) - 1.5 * (-0.2 * TAU - 1.0).cos()).abs() < 1e-9);
}

#[test]
fn a_plane_wave_has_its_phase_at_the_origin_wherever_the_box_lies() {
    let wave = "source=[{direction=[-3, 4], amplitude='2 kPa', phase='30 deg'}]";
    let problem = problem(&["domain={x=[0.3, 1], y=[-2, -1.1], frequency=2}", "medium.speed=3", OPEN, wave]);
    let found = phasor(&problem, &problem.sources.waves[0].field(), [0.5, -1.5, 0.0, 0.0]);
    let expected = 2e3 * c64::cis(FRAC_PI_6 + 2.0 * TAU / 3.0 * (-0.6 * 0.5 + 0.8 * -1.5));
    assert!((found - expected).norm() < 1e-9, "{found}");
    assert_eq!(problem.field, Some(Dimension::PRESSURE));
}

#[test]
fn a_steady_power_law_has_its_loss_and_its_dispersion() {
    for (power, dispersion) in [(1.0, -8.0 / TAU * 2f64.ln()), (1.5, 2.0 - 2f64.powf(1.5)), (2.0, 0.0)] {
        let problem = problem(&[LINE, &format!("medium.attenuation={{loss=0.3, frequency=1, power={power}}}")]);
        let omega = problem.frame.steady_frequency().unwrap();
        let [real, imaginary] = problem.medium.wavenumber(omega).map(|part| part.value([0.5; 4]));
        let expected = c64::new(2.0 * TAU + 0.3 * dispersion, 0.3 * 2f64.powf(power));
        assert!((c64::new(real, imaginary) - expected).norm() < 1e-12, "{power}");
    }
}

#[test]
fn a_steady_problem_refuses_whatever_belongs_to_time() {
    assert_refused(
        &[SQUARE],
        &[
            ("domain.t=[0, 1]", "domain.frequency: give either"),
            ("domain.frequency=0", "domain.frequency: give a number above 0"),
            ("domain.frequency=3 mm", "is a length"),
            ("medium.speed=1e6", "domain.frequency: makes the domain 2e-6 wavelengths long"),
            ("domain.frequency=2 MHz", "domain.x: spans 2e6 cycles"),
            ("initial.u=x", "initial: a steady wave has no initial state"),
            ("data.file=traces.csv", "data: measurements are fitted in time"),
            ("boundary.x_min={type='dirichlet', value='sin(t)'}", "x_min.value: a steady wave is"),
            ("boundary.x_min={type='dirichlet', phase='t'}", "x_min.phase: a steady wave is"),
            ("boundary.x_min={type='dirichlet', phase='1 us'}", "give an angle"),
            ("boundary.x_min={type='dirichlet', signal={type='ricker', frequency=2}}", "x_min.signal: a steady"),
            ("boundary.x_min={type='dirichlet', aperture={type='piston', radius=0.2}}", "add a `value`"),
            ("boundary.x_min={type='absorbing', phase=1}", "take no value, phase"),
            ("source=[{value='x*cos(t)'}]", "source.0.value: a steady wave is"),
            ("source=[{value='x', amplitude=2}]", "takes only a `phase`"),
            ("source=[{value='x > 10'}]", "is 0 all over the domain. Bare numbers"),
            ("source=[{position=[0.5, 0.5], phase='x'}]", "cannot vary in space"),
        ],
    );
    assert_refused(&[], &[("boundary.x_min={type='dirichlet', phase=1}", "applies to a steady wave only")]);
}

#[test]
fn a_plane_wave_is_refused_where_it_cannot_come_in() {
    assert_refused(
        &[SQUARE, OPEN, "source=[{direction=[1, 0]}]"],
        &[
            ("source.0.direction=[1]", "list 2 number(s)"),
            ("source.0.direction=[0, 0]", "is zero"),
            ("source.0.direction=['30 deg', 0]", "is an angle"),
            ("source.0.position=[0, 0]", "give one of"),
            ("source.0.width=0.1", "only a point"),
            ("source.0.amplitude=1 m/s", "give a pressure"),
            ("boundary.x_min=neumann", "comes in through x_min"),
            ("boundary.y_max=dirichlet", "y_max would scatter"),
            ("medium.region=[{where='y > 0.5', speed=2}]", "the same all over x_min"),
            ("medium.damping=1", "lossless"),
            (CYLINDER, "runs along z"),
            ("domain={x=[0, 1], y=[0, 1], t=[0, 1]}", "add a `signal`"),
        ],
    );
    let walled = [SQUARE, OPEN, "boundary.wall=neumann", "source=[{direction=[1, 0]}]"];
    assert_refused(&walled, &[("domain.inside=x^2 + y^2 - 0.1", "the same all over x_min")]);
}

#[test]
fn a_bowl_is_refused_unless_it_fits_the_domain_and_one_medium() {
    assert_refused(
        &[CYLINDER, OPEN, "source=[{bowl={apex=[0, 0], focus=[0, 1], diameter=1}}]"],
        &[
            (SQUARE, "needs three dimensions"),
            ("source.0.bowl.apex=[0]", "list the coordinates [r, z]"),
            ("source.0.bowl.focus=[0.1, 1]", "focus: must lie on the axis"),
            ("source.0.bowl.focus=[0, 0]", "over twice the distance"),
            ("source.0.bowl.diameter=64", "over twice the distance"),
            ("source.0.bowl.diameter=0", "above 0"),
            ("source.0.bowl.focus=[0, 1000]", "focus: lies"),
            ("source.0.bowl.apex=[0, -0.1]", "reaches beyond the domain"),
            ("source.0.amplitude=40 mm/s", "give a pressure"),
            ("medium.region=[{where='z > 0.1', speed=2}]", "one uniform medium"),
        ],
    );
}

#[test]
fn a_power_law_is_refused_if_no_wave_could_cross_it() {
    let pulse = "boundary.x_min={type='dirichlet', signal={type='tone_burst', frequency='1 MHz'}}";
    let in_time = ["domain={x=[0, 0.03], t=[0, 2e-5]}", pulse];
    for domain in [&in_time[..], &["domain={x=[0, 0.03], frequency='1 MHz'}"]] {
        let tissue = "medium={speed=1500, attenuation={loss='0.5 dB/cm', frequency='1 MHz', power=1.2}}";
        assert_refused(
            &[domain, &[tissue]].concat(),
            &[
                ("medium.attenuation.power=3", "power: give a number from 0 to 2"),
                ("medium.attenuation.power=x", "must be a constant"),
                ("medium.attenuation.frequency=1", "takes over 54 dB a wavelength"),
                ("medium.attenuation.loss=-1", "0 or above"),
                ("medium.attenuation={power=1}", "write { loss"),
                ("medium.damping=1", "give either this or `damping`"),
            ],
        );
    }
}
