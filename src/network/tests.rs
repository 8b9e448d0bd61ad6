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
        let batch = Batch::new(&network.layout, &rows, Precision::F64);
        let (loss, gradient) = Mlp::new(&network.parameters, Precision::F64).loss_and_gradient(&batch);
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

pub(super) fn assert_matches_f64_on_the_cpu(compute: &Compute, network: &Network, rows: &[Rows]) {
    let exact = Compute::cpu(Precision::F64);
    let [found, expected] = [compute, &exact].map(|compute| compute.gradient(network, rows));
    assert!(relative_l2(&found, &expected) < 1e-4, "{:?}", network.layout.architecture);
    let [found, expected] = [compute, &exact].map(|compute| {
        let mut adam = compute.adam(network, rows);
        let loss = adam.loss();
        (1..=5).for_each(|number| adam.step(AdamRates::new(1e-2, number)));
        (loss, adam.parameters())
    });
    assert!((found.0 / expected.0 - 1.0).abs() < 1e-5, "{} against {}", found.0, expected.0);
    assert!(relative_l2(&found.1, &expected.1) < 1e-4 && relative_l2(&found.1, &network.parameters) > 1e-2);
}

#[test]
fn f32_matches_f64() {
    networks()
        .for_each(|network| assert_matches_f64_on_the_cpu(&Compute::cpu(Precision::F32), &network, &arbitrary_rows()));
}

#[test]
#[cfg(feature = "gpu")]
#[ignore = "needs a wgpu adapter; run with --include-ignored"]
fn wgpu_matches_the_cpu() {
    let gpu = Compute::select(crate::device::DeviceChoice::Gpu, Precision::F32).unwrap();
    networks().for_each(|network| assert_matches_f64_on_the_cpu(&gpu, &network, &arbitrary_rows()));
}

#[test]
fn the_first_adam_step_moves_each_parameter_by_the_learning_rate() {
    let (network, rows, compute) = (networks().next().unwrap(), arbitrary_rows(), Compute::cpu(Precision::F64));
    let mut adam = compute.adam(&network, &rows);
    adam.step(AdamRates::new(1e-3, 1));
    let gradient = compute.gradient(&network, &rows);
    for ((after, before), gradient) in adam.parameters().iter().zip(&network.parameters).zip(gradient) {
        assert!((after - before + 1e-3 * gradient / (gradient.abs() + 1e-8)).abs() < 1e-12);
    }
}
