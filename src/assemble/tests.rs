use crate::basis::*;
use crate::formula::{Formula, Function, TIME};
use crate::norms::{peak, relative_l2};
use crate::plan::Method;
use crate::problem::{Condition, Place, Problem, Term, fronts};
use crate::testing::{ROUGH, SOLVED, config, field, problem, solved_in_2d};

const HARD: [&str; 3] = ["constraints.initial=hard", "constraints.boundary=hard", "network.hidden=[7, 5]"];
const PAPER: &str = "boundary.x_min={type='dirichlet', value='sin(4*pi*t)'}";

fn method(settings: &[&str]) -> (Problem, Method) {
    let problem = problem(settings);
    let method = Method::plan(&config(settings).settings, &problem, Default::default()).unwrap();
    (problem, method)
}

fn untrained(problem: &Problem, method: &Method, transform: &Transform) -> Piece {
    let span = [0.0, problem.extent[TIME]];
    Piece {
        span,
        ansatz: transform.ansatz(method, span),
        network: method.initial_network(problem, &inputs(problem, method, span)),
    }
}

#[test]
fn hard_constraints_hold_to_rounding_for_an_untrained_network() {
    let mixed: &[&str] =
        &["domain.y=[0, 2]", "boundary.y_min=neumann", "boundary.y_max=neumann", "initial.u=sin(pi*x)*cos(pi*y)"];
    let flat = solved_in_2d();
    let step: &[&str] = &["initial.u=(x > 0.5)", "medium.speed=1 + x^2/3", "medium.damping=1"];
    for settings in SOLVED
        .iter()
        .chain(ROUGH)
        .map(|(settings, _)| *settings)
        .chain([mixed, step])
        .chain(flat.iter().map(|(settings, _)| &settings[..]))
    {
        let (problem, method) = method(&[settings, &HARD].concat());
        let transform = Transform::new(&problem, &method).unwrap();
        assert!(
            transform.exact.contains(&Term::Initial) && transform.exact.contains(&Term::InitialVelocity),
            "{settings:?}"
        );
        let piece = untrained(&problem, &method, &transform);
        for condition in problem.conditions().iter().filter(|condition| transform.exact.contains(&condition.term)) {
            let worst =
                peak(&piece.residuals(condition, &problem.survey(condition.place, 200))) / condition.natural_size;
            assert!(worst < 1e-13, "{:?} is off by {worst} in {settings:?}", condition.term);
        }
    }
}

#[test]
fn values_that_disagree_at_a_corner_are_both_met_everywhere_else() {
    let bump = ["domain.y=[0, 1]", "initial.u=exp(-9*(x - 0.3)^2 - 7*y^2)"];
    for settings in [
        bump.to_vec(),
        [&bump[..], &["boundary.default=neumann"]].concat(),
        [&bump[..], &crate::testing::DISC].concat(),
        vec!["initial.u=1", "constraints.fronts=false"],
    ] {
        let (problem, method) = method(&[&settings[..], &HARD].concat());
        let piece = untrained(&problem, &method, &Transform::new(&problem, &method).unwrap());
        for condition in
            problem.conditions().iter().filter(|condition| matches!(condition.term, Term::Initial | Term::Boundary(_)))
        {
            let worst =
                peak(&piece.residuals(condition, &problem.survey(condition.place, 200))) / condition.natural_size;
            assert!(worst < 1e-12, "{:?} is off by {worst} in {settings:?}", condition.term);
        }
    }
}

#[test]
fn the_polynomial_transforms_are_the_papers() {
    for (initial, boundary, expected) in [
        ("hard", "hard", "x*(1 - x)*t*7 + (1 - x)*sin(4*pi*t)"),
        ("hard", "soft", "t*7"),
        ("soft", "hard", "x*(1 - x)*7 + (1 - x)*sin(4*pi*t)"),
        ("soft", "soft", "7"),
    ] {
        let constraints = format!("constraints={{initial='{initial}', boundary='{boundary}', transform='polynomial'}}");
        let (problem, method) = method(&[PAPER, &constraints, "network.hidden=[3]"]);
        let (transform, points) = (Transform::new(&problem, &method).unwrap(), problem.view_points(50));
        let found = transform.ansatz(&method, [0.0, 1.0]).field(|_| (7.0 / problem.frame.amplitude).into());
        assert!(relative_l2(&found.values(&points), &field(&problem, expected).values(&points)) < 1e-14, "{expected}");
        assert_eq!(transform.left_soft, if initial == "hard" { vec![Term::InitialVelocity] } else { Vec::new() });
    }
}

#[test]
fn a_typed_transform_is_checked_against_each_hard_condition() {
    let outcome = |transform: &str| {
        let (problem, method) =
            method(&[&HARD[..], &["initial.u=sin(pi*x)", &format!("constraints.transform={transform}")]].concat());
        Transform::new(&problem, &method).map(|transform| transform.left_soft).map_err(|error| error.to_string())
    };
    assert_eq!(outcome("sin(pi*x) + t^2*x*(1 - x)*N"), Ok(Vec::new()));
    assert_eq!(outcome("sin(pi*x) + t*x*(1 - x)*N"), Ok(vec![Term::InitialVelocity]));
    assert!(outcome("sin(pi*x) + t*x*N").unwrap_err().contains("hard `x_max` condition"));
    assert!(outcome("t*x*(1 - x)*N").unwrap_err().contains("hard `initial` condition"));
    assert!(outcome("sin(pi*x) + t*x*(1 - x)*N^2").unwrap_err().contains("A + B*N"));
}

#[test]
fn rows_give_the_residuals_of_the_field_written_out_as_a_formula() {
    for ((settings, _), boundary) in
        SOLVED.iter().flat_map(|case| [(case, "constraints.boundary=hard"), (case, "constraints.boundary=soft")])
    {
        let (problem, method) =
            method(&[settings, &[boundary, "constraints.initial=hard", "network.hidden=[1]"][..]].concat());
        let piece = untrained(&problem, &method, &Transform::new(&problem, &method).unwrap());
        let written = piece.ansatz.field(|inputs| {
            let (weights, rest) = piece.network.parameters.split_at(inputs.len());
            (inputs.iter().zip(weights).map(|(input, weight)| input * *weight).sum::<Formula>() + rest[0])
                .call(Function::Tanh)
                * rest[1]
                + rest[2]
        });
        for condition in problem.conditions().iter().chain([&Condition::field()]) {
            let points = problem.survey(condition.place, 40);
            let gaps: Vec<f64> = piece
                .residuals(condition, &points)
                .iter()
                .zip(condition.residual(&written).values(&points))
                .map(|(a, b)| a - b)
                .collect();
            assert!(peak(&gaps) < 1e-10 * condition.natural_size, "{:?} in {settings:?}", condition.term);
        }
    }
}

#[test]
fn closed_forms_meet_every_condition_of_their_problems() {
    for (settings, exact) in
        SOLVED.iter().chain(ROUGH).filter(|(settings, _)| !settings[0].starts_with("initial.u=max"))
    {
        let problem = problem(settings);
        for condition in problem.conditions() {
            let residuals = condition.residual(&field(&problem, exact)).values(&problem.survey(condition.place, 100));
            assert!(peak(&residuals) < 1e-11 * condition.natural_size, "{:?} of {exact}", condition.term);
        }
    }
}

#[test]
fn fronts_leave_a_residual_that_is_smooth_across_them_in_a_graded_damped_medium() {
    let settings = [
        "medium={speed='1 + x/2', density='1 + x^2', damping=3}",
        "boundary.x_min={type='dirichlet', value='cos(3*t)'}",
        "domain.t=[0, 0.5]",
    ];
    let problem = problem(&settings);
    let fronts = fronts::trace(&problem);
    assert_eq!(fronts.iter().map(|front| front.order).collect::<Vec<_>>(), [0]);
    // The front reaches x at t = 2·log(1 + x/2), which is 1.5 times as much in units of the top speed.
    let behind = |lag: f64| {
        problem.equation().residual(&fronts[0].formula).value([
            0.4,
            0.0,
            0.0,
            2.0 * 1.2f64.ln() / problem.frame.duration + lag,
        ])
    };
    assert_eq!(behind(-1e-3), 0.0);
    let order = (behind(2e-3) / behind(1e-3)).log2();
    assert!(order > 3.5, "the residual grows as the power {order} of the time behind the front");
    assert!(problem.survey(Place::Start, 20).iter().all(|point| fronts[0].formula.value(*point) == 0.0));
}

#[test]
fn data_that_agree_send_out_no_fronts() {
    SOLVED.iter().for_each(|(settings, exact)| assert!(fronts::trace(&problem(settings)).is_empty(), "{exact}"));
}
