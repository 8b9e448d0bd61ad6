// The activation of all channels together, forward and back. The formulas that it calls come from `jet.rs`.

// The compiler drops the branches of activations that the network does not have.
fn is(activation: u32, kind: u32) -> bool {
    return (ACTIVATIONS & kind) != 0u && activation == kind;
}

// A driver's own tanh may overflow, or have only 11 bits. Below 1/4, where 1 − 2/(e^2z + 1) cancels, five terms of
// the Taylor series reach full precision. Above 10 the result rounds to 1.
fn accurate_tanh(z: vec4f) -> vec4f {
    let square = z * z;
    let series = -1.0 / 3.0 + square * (2.0 / 15.0 + square * (-17.0 / 315.0 + square * (62.0 / 2835.0)));
    let growth = exp(2.0 * min(z, vec4f(10.0)));
    return select(1.0 - 2.0 / (growth + 1.0), z + z * square * series, abs(z) < vec4f(0.25));
}

// z less its whole turns, since WGSL's sine is accurate only on [−π, π]. 2π is split in three parts, of which the
// first two have so few bits that their multiples are exact (Cody and Waite).
fn reduced(z: vec4f) -> vec4f {
    let turns = round(z * 0.15915494309189535);
    let coarse = fma(turns, vec4f(-6.28125), z);
    let fine = fma(turns, vec4f(-1.9350051879882812e-3), coarse);
    return fma(turns, vec4f(-3.019915981956753e-7), fine);
}

// What is stored in place of the value z: the costly part of the activation, where the rest follows from it.
fn kept(activation: u32, z: vec4f) -> vec4f {
    if is(activation, TANH) {
        return accurate_tanh(z);
    } else if is(activation, SIN) {
        return reduced(z);
    } else if is(activation, SIGMOID) {
        return accurate_tanh(0.5 * z);
    }
    return z;
}

// σ, σ₁, σ₂ and σ₃, from what was kept.
fn derivatives(activation: u32, value: vec4f) -> array<vec4f, 4> {
    if is(activation, TANH) {
        return tanh_derivatives(value);
    } else if is(activation, SIN) {
        return sine_derivatives(sin(value), cos(value));
    } else if is(activation, SIGMOID) {
        return sigmoid_derivatives(value);
    } else if is(activation, SWISH) {
        return swish_derivatives(value, accurate_tanh(0.5 * value));
    }
    return array(value, vec4f(1.0), vec4f(), vec4f());
}

// z_d with the sign of its square in q.
fn with_sign(direction: u32, along: vec4f) -> vec4f {
    return select(-along, along, direction == 0u);
}

fn activate(activation: u32, z: Jet) -> Jet {
    let sigma = derivatives(activation, z[0]);
    var h: Jet;
    var q = vec4f();
    h[0] = sigma[0];
    for (var direction = 0u; direction < DIRECTIONS; direction++) { // unroll
        let along = z[1u + direction];
        h[1u + direction] = sigma[1] * along;
        q += along * with_sign(direction, along);
    }
    if CHANNELS > 1u + DIRECTIONS {
        h[CHANNELS - 1u] = wave_channel(sigma[1], sigma[2], z[CHANNELS - 1u], q)[0];
    }
    return h;
}

// The gradient at the jet `z` before the activation, from that at the jet after it.
fn deactivate(activation: u32, z: Jet, at_h: Jet) -> Jet {
    let sigma = derivatives(activation, z[0]);
    let at_wave = select(vec4f(), at_h[CHANNELS - 1u], CHANNELS > 1u + DIRECTIONS);
    var at_z: Jet;
    var q = vec4f();
    at_z[0] = sigma[1] * at_h[0];
    for (var direction = 0u; direction < DIRECTIONS; direction++) { // unroll
        let along = z[1u + direction];
        let at_along = at_h[1u + direction];
        at_z[0] += sigma[2] * along * at_along;
        at_z[1u + direction] = direction_gradient(sigma[1], sigma[2], with_sign(direction, along), at_along, at_wave)[0];
        q += along * with_sign(direction, along);
    }
    if CHANNELS > 1u + DIRECTIONS {
        at_z[0] += at_wave * wave_channel(sigma[2], sigma[3], z[CHANNELS - 1u], q)[0];
        at_z[CHANNELS - 1u] = sigma[1] * at_wave;
    }
    return at_z;
}
