use rand::RngExt;

use super::*;
use crate::config::schema::{Activation, Precision};
use crate::norms::relative_l2;
use crate::sampling::{Stream, random};

const ACTIVATIONS: [Activation; 4] = [Activation::Tanh, Activation::Sin, Activation::Sigmoid, Activation::Swish];

/// Each activation, plain and with features and an adaptive slope; no parameter is at its starting value.
fn networks() -> impl Iterator<Item = Network> {
    ACTIVATIONS.into_iter().flat_map(|activation| {
        [(0, None), (6, Some(3.0))].map(|(features, adaptive_slope)| {
            let mut random = random(7, Stream::Weights);
            let mut network = Network::glorot(
                Architecture { inputs: 3, features, hidden: vec![19, 5], activation, adaptive_slope },
                &mut random,
            );
            network.parameters.iter_mut().for_each(|parameter| *parameter += random.random_range(-0.2..0.2));
            network
        })
    })
}

/// Arbitrary rows of every kind of shape, enough for several tiles.
fn arbitrary_rows() -> Vec<Rows> {
    let mut random = random(8, Stream::Training);
    let rows = [(1, 3, true, 300), (2, 2, true, 11), (1, 0, false, 40), (3, 1, false, 9)].map(
        |(span, directions, wave, count)| {
            let shape = Shape { span, inputs: 3, directions, wave };
            Rows {
                shape,
                data: (0..count * shape.stride()).map(|_| random.random_range(-1.0..1.0)).collect(),
                recurs: true,
            }
        },
    );
    rows.into()
}

fn loss_and_gradient(network: &Network, rows: &[Rows], compute: &Compute) -> (f64, Vec<f64>) {
    Mlp::new(&network.parameters, compute).loss_and_gradient(&Batch::new(&network.layout, rows, compute))
}

/// The central difference of the residuals by one parameter.
fn residual_slopes(network: &Network, rows: &[Rows], parameter: usize) -> Vec<f64> {
    let [before, after] = [-1e-5, 1e-5].map(|step| {
        let mut moved = network.clone();
        moved.parameters[parameter] += step;
        moved.residuals(rows)
    });
    after.iter().zip(before).map(|(after, before)| (after - before) / 2e-5).collect()
}

#[test]
fn jets_match_finite_differences_for_every_activation() {
    let (point, step) = ([0.3, -0.5, 0.8], 1e-4);
    for network in networks() {
        let value = |axis: usize, shift: f64| {
            let mut data = vec![point[0], point[1], point[2], 1.0, 0.0];
            data[axis] += shift;
            network.residuals(&[Rows {
                shape: Shape { span: 1, inputs: 3, directions: 0, wave: false },
                data,
                recurs: true,
            }])[0]
        };
        let jet = |channel: usize| {
            let inputs = [point, [1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0], [0.0; 3]];
            let entries = inputs
                .iter()
                .enumerate()
                .flat_map(|(index, inputs)| inputs.iter().copied().chain([f64::from(index == channel)]));
            network.residuals(&[Rows {
                recurs: true,
                shape: Shape { span: 1, inputs: 3, directions: 3, wave: true },
                data: entries.chain([0.0]).collect(),
            }])[0]
        };
        let second = |axis| (value(axis, step) - 2.0 * value(axis, 0.0) + value(axis, -step)) / (step * step);
        assert!((jet(0) - value(0, 0.0)).abs() < 1e-14);
        for axis in 0..3 {
            assert!((jet(1 + axis) - (value(axis, step) - value(axis, -step)) / (2.0 * step)).abs() < 1e-7);
        }
        assert!((jet(4) - (second(0) - second(1) - second(2))).abs() < 1e-6, "{:?}", network.layout.architecture);
    }
}

#[test]
fn gradients_and_jacobians_match_finite_differences_for_every_activation() {
    let rows = arbitrary_rows();
    for network in networks() {
        let (residuals, trainable) = (network.residuals(&rows), network.layout.trainable());
        let (loss, gradient) = loss_and_gradient(&network, &rows, &Compute::cpu(Precision::F64));
        assert!((loss / crate::simd::dot(&residuals, &residuals) - 1.0).abs() < 1e-13);
        assert!(gradient[..trainable.start].iter().all(|frozen| *frozen == 0.0));
        let mut jacobian = faer::Mat::zeros(residuals.len(), trainable.len());
        network.jacobian(&rows, Columns::Trainable, jacobian.as_mut());
        for (column, parameter) in trainable.enumerate() {
            let slopes = residual_slopes(&network, &rows, parameter);
            assert!(
                relative_l2(jacobian.col_as_slice(column), &slopes) < 1e-6,
                "{parameter} of {:?}",
                network.layout.architecture
            );
            let expected = 2.0 * crate::simd::dot(&slopes, &residuals);
            assert!((gradient[parameter] - expected).abs() < 1e-6 * (1.0 + expected.abs()));
        }
    }
}

fn assert_matches_f64_on_the_cpu(compute: &Compute) {
    let (rows, exact) = (arbitrary_rows(), Compute::cpu(Precision::F64));
    for network in networks() {
        let [found, expected] = [compute, &exact].map(|compute| loss_and_gradient(&network, &rows, compute));
        assert!((found.0 / expected.0 - 1.0).abs() < 1e-5, "{} against {}", found.0, expected.0);
        assert!(relative_l2(&found.1, &expected.1) < 1e-4, "{:?}", network.layout.architecture);
        let [found, expected] = [compute, &exact].map(|compute| {
            let (mut mlp, mut state) = (
                Mlp::new(&network.parameters, compute),
                AdamState::new(&vec![0.0; 2 * network.parameters.len()], 0, compute),
            );
            let batch = Batch::new(&network.layout, &rows, compute);
            (0..5).for_each(|_| mlp.adam_step(&batch, &mut state, 1e-2));
            mlp.parameters()
        });
        assert!(relative_l2(&found, &expected) < 1e-4 && relative_l2(&found, &network.parameters) > 1e-2);
    }
}

#[test]
fn f32_matches_f64() {
    assert_matches_f64_on_the_cpu(&Compute::cpu(Precision::F32));
}

#[test]
#[cfg(feature = "gpu")]
#[ignore = "needs a wgpu adapter; run with --include-ignored"]
fn wgpu_matches_the_cpu() {
    assert_matches_f64_on_the_cpu(&Compute::select(DeviceChoice::Gpu, Precision::F32).unwrap());
}

#[test]
fn the_first_adam_step_moves_each_parameter_by_the_learning_rate() {
    let (network, rows, compute) = (networks().next().unwrap(), arbitrary_rows(), Compute::cpu(Precision::F64));
    let mut mlp = Mlp::new(&network.parameters, &compute);
    mlp.adam_step(
        &Batch::new(&network.layout, &rows, &compute),
        &mut AdamState::new(&vec![0.0; 2 * network.parameters.len()], 0, &compute),
        1e-3,
    );
    let gradient = loss_and_gradient(&network, &rows, &compute).1;
    for ((after, before), gradient) in mlp.parameters().iter().zip(&network.parameters).zip(gradient) {
        assert!((after - before + 1e-3 * gradient / (gradient.abs() + 1e-8)).abs() < 1e-12);
    }
}
