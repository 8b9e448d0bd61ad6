//! All of these need a wgpu adapter.

use rand::RngExt;

use super::*;
use crate::config::schema::{Activation, Precision};
use crate::device::DeviceChoice;
use crate::device::{Card, adapters};
use crate::error::Error;
use crate::network::tests::assert_matches_f64_on_the_cpu;
use crate::network::{AdamRates, Architecture, Compute, Network, Rows, Shape, Stepper};
use crate::norms::relative_l2;
use crate::sampling::{Stream, random};

fn gpu() -> Compute {
    Compute::select(DeviceChoice::Gpu, Precision::F32).unwrap()
}

/// A card of its own, which takes itself for a lesser one.
fn card_with(workgroup_bytes: u32, buffer_bytes: u64) -> &'static Card {
    adapters()[0].lesser(|card| {
        card.limits.max_compute_workgroup_storage_size = workgroup_bytes;
        card.limits.max_storage_buffer_binding_size = buffer_bytes;
    })
}

fn network(inputs: usize, hidden: &[usize], activation: Activation) -> Network {
    let architecture = Architecture { inputs, features: 0, hidden: hidden.into(), activation, adaptive_slope: None };
    Network::glorot(architecture, &mut random(3, Stream::Weights))
}

fn rows(shape: Shape, count: usize) -> Rows {
    let mut random = random(count as u64, Stream::Training);
    Rows { shape, data: (0..count * shape.stride()).map(|_| random.random_range(-1.0..1.0)).collect(), recurs: true }
}

const WAVE: Shape = Shape { span: 1, inputs: 2, directions: 2, wave: true };

#[test]
#[ignore = "needs a wgpu adapter; run with --include-ignored"]
fn any_width_depth_span_and_number_of_channels_matches_the_cpu() {
    let value = Shape { directions: 0, wave: false, ..WAVE };
    let space = Shape { span: 2, inputs: 9, directions: 4, wave: true };
    for (hidden, shape, count) in [
        (&[1][..], value, 1),
        (&[3, 2, 5, 4, 3, 6, 2, 7, 4], Shape { directions: 1, ..WAVE }, 70),
        (&[300, 67], space, 33),
        (&[20], Shape { span: 150, directions: 1, ..value }, 3),
    ] {
        assert_matches_f64_on_the_cpu(&gpu(), &network(shape.inputs, hidden, Activation::Tanh), &[rows(shape, count)]);
    }
}

#[test]
#[ignore = "needs a wgpu adapter; run with --include-ignored"]
fn many_points_match_the_cpu_in_batches_and_within_the_least_limits() {
    let network = network(2, &[70, 33], Activation::Sigmoid);
    let rows = [rows(WAVE, 9000), rows(Shape { span: 3, wave: false, ..WAVE }, 700)];
    let expected = Compute::cpu(Precision::F64).gradient(&network, &rows);
    for (card, is_one_batch) in [(gpu().card.unwrap(), true), (card_with(16 << 10, 4 << 20), false)] {
        let objective = Objective::new(card, &network, &rows);
        assert_eq!(objective.to_loss().len() == 5, is_one_batch);
        assert!(relative_l2(&objective.gradient(), &expected) < 1e-5);
        assert!(relative_l2(&objective.residuals(), &network.residuals(&rows)) < 1e-6);
    }
}

#[test]
#[ignore = "needs a wgpu adapter; run with --include-ignored"]
fn a_sine_is_accurate_many_turns_from_zero() {
    let mut network = network(1, &[1], Activation::Sin);
    network.parameters = vec![1.0, 0.0, 1.0, 0.0];
    let shape = Shape { span: 1, inputs: 1, directions: 0, wave: false };
    let data = (-2000..2000).flat_map(|index| [f64::from(index) * 4.625, 1.0, 0.0]).collect();
    let rows = [Rows { shape, data, recurs: true }];
    assert!(relative_l2(&gpu().residuals(&network, &rows), &network.residuals(&rows)) < 1e-6);
}

#[test]
#[ignore = "needs a wgpu adapter; run with --include-ignored"]
fn a_step_of_the_papers_network_takes_five_launches_and_six_with_a_slope() {
    let plain = network(2, &[128, 128, 64, 64, 64, 64], Activation::Tanh);
    let architecture = Architecture { adaptive_slope: Some(5.0), ..plain.layout.architecture.clone() };
    let sloped = Network::glorot(architecture, &mut random(3, Stream::Weights));
    let launches = |network| GpuAdam::new(gpu().card.unwrap(), network, &[rows(WAVE, 1920)]).launches(0).count();
    assert_eq!([&plain, &sloped].map(launches), [5, 6]);
}

#[test]
#[ignore = "needs a wgpu adapter; run with --include-ignored"]
fn new_rows_leave_no_trace_of_the_old() {
    let network = network(2, &[9, 9], Activation::Tanh);
    let mut objective = Objective::new(gpu().card.unwrap(), &network, &[rows(WAVE, 900)]);
    objective.gradient();
    for count in [50, 2000] {
        objective.set_rows(&[rows(WAVE, count)]);
        assert_eq!(objective.gradient(), gpu().gradient(&network, &[rows(WAVE, count)]));
    }
}

#[test]
#[ignore = "needs a wgpu adapter; run with --include-ignored"]
fn a_lost_device_is_an_error_and_gives_no_numbers() {
    let card = card_with(16 << 10, 1 << 20);
    let mut adam = GpuAdam::new(card, &network(2, &[9, 9], Activation::Tanh), &[rows(WAVE, 50)]);
    adam.step(AdamRates::new(1e-3, 1));
    card.device.destroy();
    let failure = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| adam.parameters())).unwrap_err();
    assert!(matches!(failure.downcast_ref(), Some(Error::Gpu(_))));
}
