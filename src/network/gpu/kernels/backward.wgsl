// Each workgroup takes the gradient of the loss at its points back through every layer.

// The row that a point is part of. A point that only pads the batch has a span of 0.
struct Row {
    number: u32,
    first_point: u32,
    span: u32,
    goal: f32,
}

@group(0) @binding(4) var<storage, read> rows: array<Row>;
@group(0) @binding(5) var<storage, read> coefficients: array<f32>;
@group(0) @binding(6) var<storage, read_write> residuals: array<f32>;

// The residual of each point's row, and the gradient of its square at the point's output jet.
fn seed(thread: u32, first_point: u32) {
    let output = batch.layers[arrayLength(&batch.layers) - 1u].output;
    for (var point = first_point + thread; point < first_point + POINTS; point += THREADS) {
        let row = rows[point];
        var residual = -row.goal;
        for (var part = row.first_point; part < row.first_point + row.span; part++) {
            for (var channel = 0u; channel < CHANNELS; channel++) { // unroll
                residual += coefficients[part * CHANNELS + channel] * jets[output + part * CHANNELS + channel].x;
            }
        }
        if row.span > 0u && point == row.first_point {
            residuals[row.number] = residual;
        }
        for (var channel = 0u; channel < CHANNELS; channel++) { // unroll
            let at = point * CHANNELS + channel;
            gradients[output + at] = vec4f(2.0 * residual * coefficients[at], 0.0, 0.0, 0.0);
        }
    }
}

fn fetch(layer: Layer, point: u32, quad: u32) -> Jet {
    let quads = layer.output_quads;
    return load_gradient(place(layer.output, quads, point, min(quad, quads - 1u)), quads);
}

fn enter(layer: Layer, gradient: Jet) -> Jet {
    return gradient;
}

// Adjacent threads read adjacent weights.
fn panel_cell(item: u32) -> vec2u {
    return vec2u(item % SLICE, item / SLICE);
}

fn weights(layer: Layer, k: u32, quad: u32) -> mat4x4f {
    return transpose(weight_square(layer, quad, k));
}

fn finish(layer: Layer, point: u32, quad: u32, z: Jet, sum: Jet) {
    let quads = layer.input_quads;
    if quad < quads {
        let at = place(layer.input, quads, point, quad);
        let at_z = deactivate(layer.entry, z, sum);
        let scale = slope(layer);
        for (var channel = 0u; channel < CHANNELS; channel++) { // unroll
            gradients[at + channel * quads] = scale * at_z[channel];
        }
    }
}

@compute @workgroup_size(THREADS)
fn backward(@builtin(local_invocation_index) thread: u32, @builtin(workgroup_id) group: vec3u) {
    let first_point = group.x * POINTS;
    seed(thread, first_point);
    for (var index = arrayLength(&batch.layers) - 1u; index > batch.first_trainable_layer; index--) {
        let layer = batch.layers[index];
        let quads = layer.input_quads;
        storageBarrier();
        for (var block = 0u; block < quads; block += BLOCK) {
            let sums = product(layer, thread, first_point, block, layer.output_quads);
            for (var own = 0u; own < OWN_POINTS; own++) { // unroll
                let point = first_point + own_point(thread, own);
                var z: array<Jet, OWN_QUADS>;
                for (var quad = 0u; quad < OWN_QUADS; quad++) { // unroll
                    z[quad] = load_jet(place(layer.input, quads, point, min(block + own_quad(thread, quad), quads - 1u)), quads);
                }
                for (var quad = 0u; quad < OWN_QUADS; quad++) { // unroll
                    finish(layer, point, block + own_quad(thread, quad), z[quad], sums[own][quad]);
                }
            }
        }
    }
}

// For the residuals alone.
@compute @workgroup_size(THREADS)
fn compare(@builtin(local_invocation_index) thread: u32, @builtin(workgroup_id) group: vec3u) {
    seed(thread, group.x * POINTS);
}
