// Each workgroup takes its points through every layer.

@group(0) @binding(4) var<storage, read> inputs: array<vec4f>;

fn fetch(layer: Layer, point: u32, quad: u32) -> Jet {
    let quads = layer.input_quads;
    return load_jet(place(layer.input, quads, point, min(quad, quads - 1u)), quads);
}

fn enter(layer: Layer, z: Jet) -> Jet {
    return activate(layer.entry, z);
}

// Adjacent threads read adjacent weights.
fn panel_cell(item: u32) -> vec2u {
    return vec2u(item / BLOCK, item % BLOCK);
}

fn weights(layer: Layer, k: u32, quad: u32) -> mat4x4f {
    return weight_square(layer, k, quad);
}

fn finish(layer: Layer, point: u32, quad: u32, sum: Jet) {
    let quads = layer.output_quads;
    if quad < quads {
        let at = place(layer.output, quads, point, quad);
        let scale = slope(layer);
        jets[at] = kept(layer.exit, scale * (sum[0] + parameters[biases(layer) + quad]));
        for (var channel = 0u; channel < CHANNELS; channel++) { // unroll
            if channel > 0u {
                jets[at + channel * quads] = scale * sum[channel];
            }
        }
    }
}

@compute @workgroup_size(THREADS)
fn forward(@builtin(local_invocation_index) thread: u32, @builtin(workgroup_id) group: vec3u) {
    let first_point = group.x * POINTS;
    let own_inputs = POINTS * CHANNELS * batch.layers[0].input_quads;
    for (var item = thread; item < own_inputs; item += THREADS) {
        jets[group.x * own_inputs + item] = inputs[group.x * own_inputs + item];
    }
    for (var index = 0u; index < arrayLength(&batch.layers); index++) {
        let layer = batch.layers[index];
        storageBarrier();
        for (var block = 0u; block < layer.output_quads; block += BLOCK) {
            let sums = product(layer, thread, first_point, block, layer.input_quads);
            for (var point = 0u; point < OWN_POINTS; point++) { // unroll
                for (var quad = 0u; quad < OWN_QUADS; quad++) { // unroll
                    finish(layer, first_point + own_point(thread, point), block + own_quad(thread, quad), sums[point][quad]);
                }
            }
        }
    }
}
