//! One network for a steady field: its conditions, its hard constraints and its points.

use std::f64::consts::{SQRT_2, TAU};

use super::Loss;
use crate::basis::{Piece, Transform, inputs};
use crate::formula::{Formula, Function, TIME};
use crate::norms::peak;
use crate::plan::Method;
use crate::problem::{Condition, Place, Problem, Term};
use crate::sampling::{Stream, random};
use crate::testing::{config, problem};

const LINE: &str = "domain={x=[0, 1], frequency=2}";
const SQUARE: &str = "domain={x=[0, 1], y=[0, 1], frequency=1}";
const LAYERS: &str = "medium={speed=1, density=1, region=[{where='x > 0.4', speed=2, density=1.5}]}";

/// The settings and the field.
const SOLVED: &[(&[&str], &str)] = &[
    (
        &[
            LINE,
            "medium.attenuation={loss=0.7, frequency=2, power=1.3}",
            "boundary={x_min={type='dirichlet', value=2, phase='90 deg'}, x_max='absorbing'}",
        ],
        "2*exp(-0.7*x)*sin(4*pi*(t - x))",
    ),
    // The impedance triples, so half of the wave comes back.
    (
        &[LINE, LAYERS, "source=[{direction=[1]}]", "boundary.default=absorbing"],
        "(x < 0.4)*(cos(4*pi*(t - x)) + cos(4*pi*(t + x - 0.8))/2) + (x >= 0.4)*1.5*cos(4*pi*(t - 0.2 - x/2))",
    ),
    (&[LINE, "source=[{position=[0.3]}]", "boundary.default=absorbing"], "sin(4*pi*(t - abs(x - 0.3)))/(8*pi)"),
    (
        &[
            LINE,
            "medium.density=3",
            "boundary={x_min={type='velocity', value=1}, x_max='neumann'}",
            "domain.x=[0, 0.125]",
        ],
        "3*sin(4*pi*x)*sin(4*pi*t)",
    ),
    (
        &[SQUARE, "source=[{direction=[-3, 4], amplitude=2, phase=1}]", "boundary.default=absorbing"],
        "2*cos(2*pi*(t + 0.6*x - 0.8*y) - 1)",
    ),
    // Layers that cross the open sides, along which the wave runs.
    (
        &[SQUARE, LAYERS, "source=[{direction=[1, 0]}]", "boundary.default=absorbing"],
        "(x < 0.4)*(cos(2*pi*(t - x)) + cos(2*pi*(t + x - 0.8))/2) + (x >= 0.4)*1.5*cos(2*pi*(t - 0.2 - x/2))",
    ),
];

fn planned(settings: &[&str]) -> (Problem, Method) {
    let settings = [settings, &["network.hidden=[7, 5]"]].concat();
    let problem = problem(&settings);
    let method = Method::plan(&config(&settings).settings, &problem, Default::default()).unwrap();
    (problem, method)
}

#[test]
fn closed_forms_meet_every_condition() {
    for (settings, exact) in SOLVED {
        let problem = problem(settings);
        // The padding continues the field, and not its value at the face.
        let scope = (0..problem.dimensions).fold(problem.scope.clone(), |scope, axis| {
            let coordinate = problem.frame.origin[axis] + problem.frame.length * Formula::variable(axis);
            scope.with(&problem.frame.axis(axis).name, coordinate)
        });
        let exact = scope.formula("test", &(*exact).into(), None).unwrap() / problem.frame.amplitude;
        for condition in problem.conditions() {
            let worst = peak(&condition.residual(&exact).values(&problem.survey(condition.place, 200)));
            assert!(worst < 1e-8 * condition.natural_size, "{:?} is off by {worst} in {settings:?}", condition.term);
        }
    }
}

#[test]
fn an_open_face_has_a_small_echo_at_every_angle_up_to_sixty_degrees() {
    let problem = problem(&[SQUARE, "boundary={default='dirichlet', x_max='absorbing'}"]);
    let open = problem.conditions().into_iter().find(|condition| condition.term == Term::Boundary(Place::Face(1)));
    let open = open.unwrap();
    let points = problem.survey(open.place, 500);
    for degrees in (0..=60).step_by(5) {
        let (sine, cosine) = f64::from(degrees).to_radians().sin_cos();
        let [leaving, returning] = [cosine, -cosine].map(|along| {
            let travel = along * Formula::variable(0) + sine * Formula::variable(1);
            let wave = (TAU * (Formula::variable(TIME) - travel)).call(Function::Cos);
            peak(&open.residual(&wave).values(&points))
        });
        assert!(leaving < if degrees <= 45 { 2e-4 } else { 1.2e-3 } * returning, "{degrees}°");
    }
}

#[test]
fn hard_boundaries_hold_for_an_untrained_network_whose_field_is_steady() {
    for (settings, _) in SOLVED {
        let (problem, method) = planned(&[settings, &["constraints.boundary=hard"][..]].concat());
        let transform = Transform::new(&problem, &method).unwrap();
        let span = [0.0, problem.extent[TIME]];
        let network = method.initial_network(&problem, &inputs(&problem, &method, span));
        let piece = Piece { span, ansatz: transform.ansatz(&method, span), network };
        for condition in problem.conditions().iter().filter(|condition| transform.exact.contains(&condition.term)) {
            let worst = peak(&piece.residuals(condition, &problem.survey(condition.place, 200)));
            assert!(worst < 1e-12 * condition.natural_size, "{:?} is off by {worst} in {settings:?}", condition.term);
        }
        let points = [0.0, 0.25, 0.125].map(|share| [0.3, 0.6, 0.0, share * span[1]]);
        let field = piece.residuals(&Condition::field(), &points);
        assert!((field[0] + field[1] - SQRT_2 * field[2]).abs() < 1e-12, "{settings:?}");
    }
}

#[test]
fn points_are_spent_on_space_alone() {
    let (problem, method) = planned(&[SOLVED[0].0, &["sampling={method='grid', interior=30}"]].concat());
    let transform = Transform::new(&problem, &method).unwrap();
    let span = [0.0, problem.extent[TIME]];
    let ansatz = transform.ansatz(&method, span);
    let loss = Loss::new(&problem, &method, &transform, &ansatz, span, None);
    assert_eq!(loss.names().collect::<Vec<_>>(), ["pde", "x_min", "x_max"]);
    let samples = loss.sample(&mut random(0, Stream::Training), None);
    assert_eq!(samples.iter().map(|sample| sample.points.len()).collect::<Vec<_>>(), [60, 2, 2]);
    assert!(samples[0].points.iter().all(|point| [0.0, 0.25 * span[1]].contains(&point[TIME])));
}
