// A batch of points on its way through the layers.
//
// A quad is four adjacent units. Each layer's jets are a matrix with a row for each channel of each point, and with
// its units padded to whole quads. Its weights are padded likewise, and its biases follow them as one more row.

alias Jet = array<vec4f, CHANNELS>;

struct Layer {
    inputs: u32,
    input_quads: u32,
    output_quads: u32,
    // Where its weights start in `parameters`, and its input and output in `jets` and `gradients`.
    weights: u32,
    input: u32,
    output: u32,
    // The activations before and after it.
    entry: u32,
    exit: u32,
    // The factor n of the adaptive slope n·a, or 0 if it has none.
    slope_factor: f32,
}

struct Batch {
    points: u32,
    is_first: u32,
    first_trainable_layer: u32,
    layers: array<Layer>,
}

@group(0) @binding(0) var<storage, read> batch: Batch;
@group(0) @binding(1) var<storage, read> parameters: array<vec4f>;
// Before each activation, with the value as `kept` leaves it.
@group(0) @binding(2) var<storage, read_write> jets: array<vec4f>;
// Of the loss, at the jets before each activation.
@group(0) @binding(3) var<storage, read_write> gradients: array<vec4f>;

// Where a jet's value lies in a matrix of `quads` columns. Each further channel is one row on.
fn place(start: u32, quads: u32, point: u32, quad: u32) -> u32 {
    return start + point * CHANNELS * quads + quad;
}

fn load_jet(at: u32, quads: u32) -> Jet {
    var jet: Jet;
    for (var channel = 0u; channel < CHANNELS; channel++) { // unroll
        jet[channel] = jets[at + channel * quads];
    }
    return jet;
}

fn load_gradient(at: u32, quads: u32) -> Jet {
    var jet: Jet;
    for (var channel = 0u; channel < CHANNELS; channel++) { // unroll
        jet[channel] = gradients[at + channel * quads];
    }
    return jet;
}

fn biases(layer: Layer) -> u32 {
    return layer.weights + 4u * layer.input_quads * layer.output_quads;
}

fn slope(layer: Layer) -> f32 {
    return select(layer.slope_factor * parameters[arrayLength(&parameters) - 1u].x, 1.0, layer.slope_factor == 0.0);
}

// A thread's place across `lanes` columns and down the rows. Of any four adjacent threads, two share a column and two
// a row, and such pairs read workgroup memory at twice the rate.
fn seat(thread: u32, lanes: u32) -> vec2u {
    return vec2u(thread / 2u % lanes, thread % 2u + thread / (2u * lanes) * 2u);
}
