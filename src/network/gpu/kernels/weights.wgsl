// The gradient by the weights: Σ input jet ⊗ gradient at the output jet, over all channels and points.
//
// Each workgroup takes one square of SIDE × SIDE quads of one layer, and one run of points, DEPTH at a time.
// Each thread keeps OWN × OWN quads of that square in registers.

const LANES = SIDE / OWN;
const THREADS = LANES * LANES;

// A gradient for each run.
@group(0) @binding(4) var<storage, read_write> partial: array<vec4f>;

var<workgroup> left: array<vec4f, DEPTH * CHANNELS * SIDE>;
var<workgroup> right: array<vec4f, DEPTH * CHANNELS * SIDE>;

struct Square {
    layer: Layer,
    // Its first quads.
    input: u32,
    output: u32,
}

// They are numbered layer by layer, and row by row.
fn find_square(number: u32) -> Square {
    var rest = number;
    var index = batch.first_trainable_layer;
    var counts = vec2u();
    loop {
        counts = (vec2u(batch.layers[index].input_quads, batch.layers[index].output_quads) + SIDE - 1u) / SIDE;
        if rest < counts.x * counts.y {
            break;
        }
        rest -= counts.x * counts.y;
        index++;
    }
    return Square(batch.layers[index], rest / counts.y * SIDE, rest % counts.y * SIDE);
}

// All loads come first, so that they are in flight together.
fn stage(square: Square, thread: u32, first_point: u32) {
    let layer = square.layer;
    let input = min(square.input + thread % SIDE, layer.input_quads - 1u);
    let output = min(square.output + thread % SIDE, layer.output_quads - 1u);
    var z: array<Jet, LOADS>;
    var at_z: array<Jet, LOADS>;
    for (var load = 0u; load < LOADS; load++) { // unroll
        let point = first_point + (thread + load * THREADS) / SIDE % DEPTH;
        z[load] = load_jet(place(layer.input, layer.input_quads, point, input), layer.input_quads);
        at_z[load] = load_gradient(place(layer.output, layer.output_quads, point, output), layer.output_quads);
    }
    workgroupBarrier();
    for (var load = 0u; load < LOADS; load++) { // unroll
        let point = (thread + load * THREADS) / SIDE;
        if point < DEPTH {
            let h = activate(layer.entry, z[load]);
            for (var channel = 0u; channel < CHANNELS; channel++) { // unroll
                let at = place(0u, SIDE, point, thread % SIDE) + channel * SIDE;
                left[at] = h[channel];
                right[at] = at_z[load][channel];
            }
        }
    }
    workgroupBarrier();
}

// The first batch starts the sums, and the others add to them.
fn add(at: u32, part: vec4f) {
    if batch.is_first == 1u {
        partial[at] = part;
    } else {
        partial[at] += part;
    }
}

@compute @workgroup_size(THREADS)
fn weights(
    @builtin(local_invocation_index) thread: u32,
    @builtin(workgroup_id) group: vec3u,
    @builtin(num_workgroups) groups: vec3u,
) {
    let square = find_square(group.x);
    let layer = square.layer;
    let lane = seat(thread, LANES);
    // A thread beyond the layer's edge only helps to stage.
    let depth = select(0u, DEPTH, square.input + lane.y < layer.input_quads);
    var sums: array<array<mat4x4f, OWN>, OWN>;
    var bias_sums: array<vec4f, OWN>;
    for (var first_point = group.y * DEPTH; first_point < batch.points; first_point += groups.y * DEPTH) {
        stage(square, thread, first_point);
        for (var point = 0u; point < depth; point++) {
            for (var channel = 0u; channel < CHANNELS; channel++) { // unroll
                let row = (point * CHANNELS + channel) * SIDE;
                var at_z: array<vec4f, OWN>;
                for (var j = 0u; j < OWN; j++) { // unroll
                    at_z[j] = right[row + lane.x + j * LANES];
                    if channel == 0u {
                        bias_sums[j] += at_z[j];
                    }
                }
                for (var i = 0u; i < OWN; i++) { // unroll
                    let h = left[row + lane.y + i * LANES];
                    for (var j = 0u; j < OWN; j++) { // unroll
                        for (var part = 0u; part < 4; part++) { // unroll
                            sums[i][j][part] = fma(vec4f(h[part]), at_z[j], sums[i][j][part]);
                        }
                    }
                }
            }
        }
    }
    let scale = slope(layer);
    for (var j = 0u; j < OWN; j++) { // unroll
        let quad = square.output + lane.x + j * LANES;
        let column = group.y * arrayLength(&parameters) + quad;
        if quad < layer.output_quads {
            for (var i = 0u; i < OWN; i++) { // unroll
                for (var part = 0u; part < 4; part++) { // unroll
                    let input = 4u * (square.input + lane.y + i * LANES) + part;
                    if input < layer.inputs {
                        add(column + layer.weights + input * layer.output_quads, scale * sums[i][j][part]);
                    }
                }
            }
            if square.input + lane.y == 0u {
                add(column + biases(layer), scale * bias_sums[j]);
            }
        }
    }
}
