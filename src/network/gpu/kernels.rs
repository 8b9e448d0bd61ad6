//! The GPU kernels. Jets lie as on the CPU: channel by channel, then point by point, with units adjacent.

use burn::cubecl::{self, prelude::*};

use crate::config::schema::Activation;
use crate::network::jet::on_gpu::{
    adam_moments, direction_gradient, sigmoid_derivatives, sine_derivatives, swish_derivatives, tanh_derivatives,
    wave_channel,
};

/// What a layer's kernels are compiled for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Plan {
    pub inputs: usize,
    pub outputs: usize,
    pub directions: usize,
    pub wave: bool,
    pub channels: usize,
    /// Of this layer on the way forward, and of the one below on the way back.
    pub activation: Option<Activation>,
    /// Whether the adaptive slope applies.
    pub sloped: bool,
}

#[cube]
fn slope(parameters: &[f32], factor: f32, #[comptime] plan: Plan) -> f32 {
    if comptime!(plan.sloped) { factor * parameters[parameters.len() - 1] } else { 1.0f32.runtime() }
}

/// Some drivers' tanh overflows to NaN on large arguments.
#[cube]
fn safe_tanh(z: f32) -> f32 {
    clamp(z, -10.0f32, 10.0f32).tanh()
}

#[cube]
fn derivatives(z: f32, #[comptime] activation: Option<Activation>) -> (f32, f32, f32, f32) {
    if comptime!(activation == Some(Activation::Tanh)) {
        tanh_derivatives(safe_tanh(z))
    } else if comptime!(activation == Some(Activation::Sin)) {
        sine_derivatives(z.sin(), z.cos())
    } else if comptime!(activation == Some(Activation::Sigmoid)) {
        sigmoid_derivatives(safe_tanh(0.5 * z))
    } else {
        swish_derivatives(z, safe_tanh(0.5 * z))
    }
}

/// q = z₁² − z₂² − …
#[cube]
fn interval(z: &Array<f32>, #[comptime] plan: Plan) -> f32 {
    let mut q = z[1] * z[1];
    #[unroll]
    for direction in 1..plan.directions {
        q -= z[1 + direction] * z[1 + direction];
    }
    q
}

/// For each channel, Σ_k jets\[channel, point, k\] · parameters\[start + k·stride\].
#[cube]
fn contract(
    jets: &[f32],
    point: usize,
    parameters: &[f32],
    start: usize,
    stride: usize,
    #[comptime] width: usize,
    #[comptime] channels: usize,
) -> Array<f32> {
    let channel_size = jets.len() / channels;
    let mut sums = Array::<f32>::new(channels);
    #[unroll]
    for channel in 0..channels {
        sums[channel] = 0.0;
    }
    for k in 0..width {
        let weight = parameters[start + k * stride];
        #[unroll]
        for channel in 0..channels {
            sums[channel] += weight * jets[channel * channel_size + point * width + k];
        }
    }
    sums
}

/// One thread for each unit of each point: the product, the bias and the activation.
#[cube(launch)]
pub fn forward(
    parameters: &[f32],
    input: &[f32],
    before: &mut [f32],
    after: &mut [f32],
    offset: usize,
    factor: f32,
    #[comptime] plan: Plan,
) {
    let (index, size) = (ABSOLUTE_POS, before.len() / plan.channels);
    if index < size {
        let (point, unit) = (index / plan.outputs, index % plan.outputs);
        let mut z =
            contract(input, point, parameters, offset + unit, plan.outputs.runtime(), plan.inputs, plan.channels);
        z[0] += parameters[offset + plan.inputs * plan.outputs + unit];
        let slope = slope(parameters, factor, plan);
        #[unroll]
        for channel in 0..plan.channels {
            z[channel] *= slope;
            before[channel * size + index] = z[channel];
        }
        if comptime!(plan.activation.is_some()) {
            let (value, first, second, _) = derivatives(z[0], plan.activation);
            after[index] = value;
            #[unroll]
            for direction in 0..plan.directions {
                after[(1 + direction) * size + index] = first * z[1 + direction];
            }
            if comptime!(plan.wave) {
                let last = comptime!(plan.channels - 1);
                after[last * size + index] = wave_channel(first, second, z[last], interval(&z, plan));
            }
        }
    }
}

/// One thread for each row: its squared residual, and the gradient of that at the output jets.
#[cube(launch)]
pub fn residuals(
    output: &[f32],
    coefficients: &[f32],
    targets: &[f32],
    squares: &mut [f32],
    gradient: &mut [f32],
    #[comptime] span: usize,
    #[comptime] channels: usize,
) {
    let (row, points) = (ABSOLUTE_POS, targets.len() * span);
    if row < targets.len() {
        let mut residual = -targets[row];
        for part in 0..comptime!(channels * span) {
            let jet = part / span * points + row * span + part % span;
            residual += coefficients[jet] * output[jet];
        }
        squares[row] = residual * residual;
        for part in 0..comptime!(channels * span) {
            let jet = part / span * points + row * span + part % span;
            gradient[jet] = 2.0 * residual * coefficients[jet];
        }
    }
}

/// One thread for each input unit of each point: back through the product and the activation below it.
#[cube(launch)]
pub fn backward(
    parameters: &[f32],
    gradient: &[f32],
    before: &[f32],
    below: &mut [f32],
    offset: usize,
    factor: f32,
    #[comptime] plan: Plan,
) {
    let (index, size) = (ABSOLUTE_POS, before.len() / plan.channels);
    if index < size {
        let (point, unit) = (index / plan.inputs, index % plan.inputs);
        let mut g = contract(
            gradient,
            point,
            parameters,
            offset + unit * plan.outputs,
            1usize.runtime(),
            plan.outputs,
            plan.channels,
        );
        let slope = slope(parameters, factor, plan);
        let mut z = Array::<f32>::new(plan.channels);
        #[unroll]
        for channel in 0..plan.channels {
            g[channel] *= slope;
            z[channel] = before[channel * size + index];
        }
        let (_, first, second, third) = derivatives(z[0], plan.activation);
        let mut at_value = first * g[0];
        let mut at_wave = 0.0f32;
        if comptime!(plan.wave) {
            let last = comptime!(plan.channels - 1);
            at_wave = g[last];
            at_value += at_wave * wave_channel(second, third, z[last], interval(&z, plan));
            below[last * size + index] = first * at_wave;
        }
        #[unroll]
        for direction in 0..plan.directions {
            let sign = f32::new(comptime!(if direction == 0 { 1.0f32 } else { -1.0f32 }));
            at_value += second * z[1 + direction] * g[1 + direction];
            below[(1 + direction) * size + index] =
                direction_gradient(first, second, sign * z[1 + direction], g[1 + direction], at_wave);
        }
        below[index] = at_value;
    }
}

/// One thread for each weight or bias and each of `groups` runs of points, whose sum it adds to that group's gradient.
#[cube(launch)]
#[allow(clippy::too_many_arguments)]
pub fn weight_gradient(
    parameters: &[f32],
    input: &[f32],
    gradient: &[f32],
    partial: &mut [f32],
    offset: usize,
    factor: f32,
    groups: usize,
    #[comptime] plan: Plan,
) {
    let count = comptime!((plan.inputs + 1) * plan.outputs);
    let (group, weight) = (ABSOLUTE_POS / count, ABSOLUTE_POS % count);
    if group < groups {
        let points = gradient.len() / comptime!(plan.channels * plan.outputs);
        let (source, unit, run) = (weight / plan.outputs, weight % plan.outputs, points.div_ceil(groups));
        let mut sum = 0.0f32;
        for point in group * run..min((group + 1) * run, points) {
            if source == plan.inputs {
                sum += gradient[point * plan.outputs + unit];
            } else {
                #[unroll]
                for channel in 0..plan.channels {
                    let jet = channel * points + point;
                    sum += input[jet * plan.inputs + source] * gradient[jet * plan.outputs + unit];
                }
            }
        }
        partial[group * parameters.len() + offset + weight] += slope(parameters, factor, plan) * sum;
    }
}

/// One thread for each column of `rows`, summed in order.
#[cube(launch)]
pub fn sum_rows(rows: &[f32], sums: &mut [f32]) {
    let column = ABSOLUTE_POS;
    if column < sums.len() {
        let mut sum = 0.0f32;
        for row in 0..rows.len() / sums.len() {
            sum += rows[row * sums.len() + column];
        }
        sums[column] = sum;
    }
}

pub const CUBE_SIZE: usize = 256;

/// The sum over one cube of each thread's `part`, in a fixed order.
#[cube]
fn cube_sum(part: f32) -> f32 {
    let mut parts = Shared::<[f32]>::new_slice(CUBE_SIZE);
    parts[UNIT_POS as usize] = part;
    sync_cube();
    let mut sum = 0.0f32;
    for thread in 0..CUBE_SIZE {
        sum += parts[thread];
    }
    sum
}

/// One cube adds the squared residuals to the loss.
#[cube(launch)]
pub fn add_loss(squares: &[f32], loss: &mut [f32]) {
    let mut part = 0.0f32;
    for row in range_stepped(UNIT_POS as usize, squares.len(), CUBE_SIZE) {
        part += squares[row];
    }
    let sum = cube_sum(part);
    if UNIT_POS == 0 {
        loss[0] += sum;
    }
}

/// One cube sets the derivative by the slope: a·∂/∂a = Σ θ·∂/∂θ over the hidden layers.
#[cube(launch)]
pub fn slope_gradient(parameters: &[f32], gradient: &mut [f32], start: usize, end: usize) {
    let mut part = 0.0f32;
    for index in range_stepped(start + UNIT_POS as usize, end, CUBE_SIZE) {
        part += parameters[index] * gradient[index];
    }
    let sum = cube_sum(part);
    if UNIT_POS == 0 {
        let last = parameters.len() - 1;
        gradient[last] = sum / parameters[last];
    }
}

#[cube(launch)]
pub fn adam(
    parameters: &[f32],
    moments: &[f32],
    gradient: &[f32],
    new_parameters: &mut [f32],
    new_moments: &mut [f32],
    step: f32,
    floor: f32,
) {
    let (index, count) = (ABSOLUTE_POS, parameters.len());
    if index < count {
        let (mean, square) = adam_moments(moments[index], moments[count + index], gradient[index]);
        new_moments[index] = mean;
        new_moments[count + index] = square;
        new_parameters[index] = parameters[index] - step * mean / (square.sqrt() + floor);
    }
}
