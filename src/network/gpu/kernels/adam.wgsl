// One step of Adam, with a thread for each quad of parameters.

struct Rates {
    step: f32,
    floor: f32,
}

@group(0) @binding(0) var<storage, read> rates: Rates;
@group(0) @binding(1) var<storage, read> gradient: array<vec4f>;
@group(0) @binding(2) var<storage, read_write> parameters: array<vec4f>;
// The means of the gradient, then those of its square.
@group(0) @binding(3) var<storage, read_write> moments: array<vec4f>;

@compute @workgroup_size(THREADS)
fn adam(@builtin(global_invocation_id) id: vec3u) {
    let quad = id.x;
    let quads = arrayLength(&parameters);
    if quad < quads {
        let next = adam_moments(moments[quad], moments[quads + quad], gradient[quad]);
        moments[quad] = next[0];
        moments[quads + quad] = next[1];
        parameters[quad] -= rates.step * next[0] / (sqrt(next[1]) + rates.floor);
    }
}
