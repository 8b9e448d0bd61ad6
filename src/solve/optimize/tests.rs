use faer::{Col, Mat};
use rand::RngExt;

use super::line_search::{Trial, strong_wolfe};
use super::*;
use crate::config::schema::{Activation, Precision};
use crate::linalg::dense::{Cholesky, RidgeQr, gram};
use crate::network::{Architecture, Columns, Shape};
use crate::sampling::{Stream, random};

/// A network, and rows that it meets exactly after its parameters are moved by up to `distance`.
fn fitting_problem(hidden: Vec<usize>, count: usize, distance: f64) -> (Network, Vec<Rows>) {
    let mut random = random(5, Stream::Weights);
    let mut network = Network::glorot(
        Architecture { inputs: 2, features: 0, hidden, activation: Activation::Tanh, adaptive_slope: None },
        &mut random,
    );
    let shape = Shape { span: 1, inputs: 2, directions: 2, wave: true };
    let mut rows = vec![Rows {
        shape,
        data: (0..count * shape.stride()).map(|_| random.random_range(-1.0..1.0)).collect(),
        recurs: true,
    }];
    let residuals = network.residuals(&rows);
    rows[0].targets_mut().zip(residuals).for_each(|(target, residual)| *target += residual);
    network.parameters.iter_mut().for_each(|parameter| *parameter += random.random_range(-distance..distance));
    (network, rows)
}

/// The loss at the end, and the reason if the stage stopped early.
fn run(stage: Stage, precision: Precision, (network, rows): (Network, Vec<Rows>)) -> (f64, Option<Stop>) {
    let mut factored = None;
    let mut optimizer = start(&stage, network, rows, &Compute::cpu(precision), &mut factored);
    let stop = (0..stage.steps()).find_map(|_| optimizer.step().err());
    (optimizer.loss(), stop)
}

#[test]
fn lbfgs_keeps_going_far_below_a_loss_of_1e_12_and_says_why_it_stops() {
    let stage = Stage::Lbfgs { steps: 5000, history: 50 };
    let (loss, stop) = run(stage, Precision::F64, fitting_problem(vec![3], 60, 0.1));
    assert!(loss < 1e-24 && stop.is_some(), "{loss} {stop:?}");
    let (loss, stop) = run(stage, Precision::F32, fitting_problem(vec![3], 60, 0.1));
    assert!(loss < 1e-9 && stop == Some(Stop::NoDescent), "{loss} {stop:?}");
}

#[test]
fn gauss_newton_converges_with_more_or_fewer_rows_than_parameters() {
    for (hidden, count) in [(vec![3], 60), (vec![16, 16], 40)] {
        let (loss, _) = run(Stage::GaussNewton { steps: 40 }, Precision::F64, fitting_problem(hidden, count, 0.1));
        assert!(loss < 1e-24, "{loss}");
    }
}

#[test]
fn least_squares_leaves_no_gradient_in_the_output_layer() {
    let ((network, rows), mut factored) = (fitting_problem(vec![8, 8], 100, 0.3), None);
    let stage = Stage::LeastSquares { steps: 1, regularization: 1e-14 };
    let mut optimizer = start(&stage, network, rows.clone(), &Compute::cpu(Precision::F64), &mut factored);
    assert_eq!([optimizer.step(), optimizer.step()], [Ok(()), Err(Stop::Solved)]);
    let (network, mut jacobian) = (optimizer.network(), Mat::zeros(100, 9));
    network.jacobian(&rows, Columns::OutputLayer, jacobian.as_mut());
    let residuals = Col::from_iter(network.residuals(&rows));
    assert!((optimizer.loss() / residuals.squared_norm_l2() - 1.0).abs() < 1e-10);
    assert!((jacobian.transpose() * residuals).norm_l2() < 1e-11);
}

#[test]
fn the_line_search_meets_the_strong_wolfe_conditions_at_any_scale() {
    for (minimum, scale) in [(1e-6, 1.0), (0.3, 1e-20), (50.0, 1e10), (4e3, 1e-14)] {
        let trial = |length: f64| Trial {
            length,
            loss: scale * (length / minimum - 1.0).cosh(),
            slope: scale / minimum * (length / minimum - 1.0).sinh(),
        };
        let (found, ()) = strong_wolfe(trial(0.0), |length| (trial(length), ())).unwrap();
        assert!(found.loss < trial(0.0).loss && found.slope.abs() <= -0.9 * trial(0.0).slope, "{found:?}");
    }
}

#[test]
fn blocked_factorisations_solve_the_normal_equations_even_with_dependent_columns() {
    let mut random = random(6, Stream::Weights);
    let base = Mat::from_fn(400, 150, |_, _| random.random_range(-1.0..1.0));
    let (a, b) = (Mat::from_fn(400, 230, |i, j| base[(i, j % 150)]), Col::from_fn(400, |i| (i as f64).sin()));
    let stacked = || Mat::from_fn(630, 230, |i, j| if i < 400 { a[(i, j)] } else { 0.0 });
    let solve = |regularization| {
        let qr = RidgeQr::new(stacked(), regularization);
        qr.back_substitute(qr.reduce(b.as_mat()).0).col(0).to_owned()
    };
    assert!((a.transpose() * (&a * solve(1e-8) - &b)).norm_l2() < 1e-9);
    let longest = a.col_iter().map(|column| column.norm_l2()).fold(0.0, f64::max);
    let by_cholesky = Cholesky::new(&gram(a.transpose()), (0.1 * longest).powi(2)).unwrap().solve(a.transpose() * &b);
    assert!((by_cholesky - solve(0.1)).norm_l2() < 1e-12);
}

#[test]
fn rows_added_to_a_factorisation_count_as_if_they_had_been_in_it() {
    let (mut network, rows) = fitting_problem(vec![120], 400, 0.3);
    // Steep units are independent, so the ridge plays no part.
    network.parameters.iter_mut().zip(1..).for_each(|(parameter, i)| *parameter = 9.0 * f64::from(i * i).sin());
    let more = |recurs| Rows {
        data: rows[0].data[..70 * rows[0].shape.stride()].iter().map(|x| x.cos()).collect(),
        recurs,
        ..rows[0]
    };
    let [together, added] = [true, false].map(|recurs| {
        let (stage, mut factored) = (Stage::LeastSquares { steps: 1, regularization: 1e-13 }, None);
        let mut optimizer = start(
            &stage,
            network.clone(),
            vec![rows[0].clone(), more(recurs)],
            &Compute::cpu(Precision::F64),
            &mut factored,
        );
        optimizer.step().unwrap();
        [optimizer.loss(), optimizer.network().residuals(&[rows[0].clone(), more(true)]).iter().map(|r| r * r).sum()]
    });
    assert!(
        together.iter().chain(&added).all(|loss| (loss / together[0] - 1.0).abs() < 1e-9),
        "{together:?} {added:?}"
    );
}

#[cfg(feature = "gpu")]
mod on_a_gpu {
    use super::*;
    use crate::device::DeviceChoice;
    use crate::norms::relative_l2;

    fn gpu() -> Compute {
        Compute::select(DeviceChoice::Gpu, Precision::F32).unwrap()
    }

    #[test]
    #[ignore = "needs a wgpu adapter; run with --include-ignored"]
    fn lbfgs_takes_the_steps_of_the_cpu_on_a_loss_of_any_size() {
        for scale in [1e-10, 1.0, 1e10] {
            let (network, mut rows) = fitting_problem(vec![7, 5], 60, 0.3);
            rows[0].scale(scale);
            let [found, expected] = [gpu(), Compute::cpu(Precision::F64)].map(|compute| {
                let (stage, mut factored) = (Stage::Lbfgs { steps: 12, history: 4 }, None);
                let mut optimizer = start(&stage, network.clone(), rows.clone(), &compute, &mut factored);
                (0..7).for_each(|_| optimizer.step().unwrap());
                optimizer.set_rows(vec![rows[0].thinned(30)]);
                (0..5).for_each(|_| optimizer.step().unwrap());
                (optimizer.loss(), optimizer.network().parameters)
            });
            assert!((found.0 / expected.0 - 1.0).abs() < 1e-3, "{} against {}", found.0, expected.0);
            assert!(relative_l2(&found.1, &expected.1) < 1e-4 && relative_l2(&found.1, &network.parameters) > 1e-2);
        }
    }

    #[test]
    #[ignore = "needs a wgpu adapter; run with --include-ignored"]
    fn lbfgs_reaches_the_limit_of_f32_and_ends_on_its_best_point() {
        let (network, rows) = fitting_problem(vec![3], 60, 0.1);
        let (stage, mut factored) = (Stage::Lbfgs { steps: 5000, history: 50 }, None);
        let mut optimizer = start(&stage, network, rows, &gpu(), &mut factored);
        let stop = (0..stage.steps()).find_map(|_| optimizer.step().err());
        assert!(optimizer.loss() < 1e-9 && stop == Some(Stop::NoDescent), "{} {stop:?}", optimizer.loss());
        let at_the_end: f64 = optimizer.residuals().unwrap().iter().map(|residual| residual * residual).sum();
        assert!((at_the_end / optimizer.loss() - 1.0).abs() < 1e-5);
    }

    #[test]
    #[ignore = "needs a wgpu adapter; run with --include-ignored"]
    fn a_state_resumes_to_the_same_bits_and_suits_the_cpu_too() {
        let adam = Stage::Adam { steps: 13, learning_rate: 1e-2, decay: None };
        for stage in [adam, Stage::Lbfgs { steps: 13, history: 4 }] {
            let (network, rows) = fitting_problem(vec![7, 5], 60, 0.3);
            let advance = |compute: &Compute, network: &Network, state: Option<&State>| {
                let mut factored = None;
                let mut optimizer = start(&stage, network.clone(), rows.clone(), compute, &mut factored);
                state.inspect(|state| optimizer.restore(state));
                (0..stage.steps()).for_each(|_| optimizer.step().unwrap());
                let halfway = (optimizer.network(), optimizer.state());
                (0..stage.steps()).for_each(|_| optimizer.step().unwrap());
                (halfway, optimizer.network().parameters)
            };
            let ((halfway, state), whole) = advance(&gpu(), &network, None);
            let resumed = |compute| advance(&compute, &halfway, Some(&state)).0.0.parameters;
            assert_eq!(resumed(gpu()), whole);
            assert!(relative_l2(&resumed(Compute::cpu(Precision::F32)), &whole) < 1e-3);
        }
    }
}
