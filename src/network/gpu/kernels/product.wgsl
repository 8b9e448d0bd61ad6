// A workgroup's POINTS jets times a layer's weights, for BLOCK quads of the result.
//
// Both factors pass through workgroup memory, SLICE quads of the inner dimension at a time. Each thread keeps
// OWN_POINTS jets of OWN_QUADS quads in registers. The kernel that uses this supplies `fetch`, `enter` and `weights`.

const LANES = BLOCK / OWN_QUADS;

alias Sums = array<array<Jet, OWN_QUADS>, OWN_POINTS>;

// Each row has one quad of padding, which puts adjacent rows into different banks.
var<workgroup> tile: array<vec4f, POINTS * CHANNELS * (SLICE + 1u)>;
var<workgroup> panel: array<vec4f, 4u * SLICE * (BLOCK + 1u)>;

fn in_tile(point: u32, channel: u32, k: u32) -> u32 {
    return (point * CHANNELS + channel) * (SLICE + 1u) + k;
}

fn in_panel(k: u32, part: u32, quad: u32) -> u32 {
    return (part * SLICE + k) * (BLOCK + 1u) + quad;
}

fn own_point(thread: u32, index: u32) -> u32 {
    return seat(thread, LANES).y + index * (THREADS / LANES);
}

fn own_quad(thread: u32, index: u32) -> u32 {
    return seat(thread, LANES).x + index * LANES;
}

// The 4 × 4 weights from one quad of inputs to one quad of outputs, input by input.
fn weight_square(layer: Layer, input: u32, output: u32) -> mat4x4f {
    let quads = layer.output_quads;
    let at = layer.weights + 4u * min(input, layer.input_quads - 1u) * quads + min(output, quads - 1u);
    return mat4x4f(parameters[at], parameters[at + quads], parameters[at + 2u * quads], parameters[at + 3u * quads]);
}

// All loads come first, so that they are in flight together. Beyond a layer's edge they repeat its last quad,
// and nothing uses those copies.
fn stage(layer: Layer, thread: u32, first_point: u32, slice: u32, block: u32) {
    var fetched: array<Jet, TILE_LOADS>;
    for (var load = 0u; load < TILE_LOADS; load++) { // unroll
        let item = (thread + load * THREADS) % (POINTS * SLICE);
        fetched[load] = fetch(layer, first_point + item / SLICE, slice + item % SLICE);
    }
    var squares: array<mat4x4f, PANEL_LOADS>;
    for (var load = 0u; load < PANEL_LOADS; load++) { // unroll
        let cell = panel_cell((thread + load * THREADS) % (SLICE * BLOCK));
        squares[load] = weights(layer, slice + cell.x, block + cell.y);
    }
    workgroupBarrier();
    for (var load = 0u; load < TILE_LOADS; load++) { // unroll
        let item = thread + load * THREADS;
        if item < POINTS * SLICE {
            let jet = enter(layer, fetched[load]);
            for (var channel = 0u; channel < CHANNELS; channel++) { // unroll
                tile[in_tile(item / SLICE, channel, item % SLICE)] = jet[channel];
            }
        }
    }
    for (var load = 0u; load < PANEL_LOADS; load++) { // unroll
        let item = thread + load * THREADS;
        if item < SLICE * BLOCK {
            let cell = panel_cell(item);
            for (var part = 0u; part < 4; part++) { // unroll
                panel[in_panel(cell.x, part, cell.y)] = squares[load][part];
            }
        }
    }
    workgroupBarrier();
}

// `depth` is the inner dimension, in quads.
fn product(layer: Layer, thread: u32, first_point: u32, block: u32, depth: u32) -> Sums {
    var sums = Sums();
    for (var slice = 0u; slice < depth; slice += SLICE) {
        stage(layer, thread, first_point, slice, block);
        let count = min(SLICE, depth - slice);
        for (var k = 0u; k < count; k++) {
            var left: array<Jet, OWN_POINTS>;
            for (var point = 0u; point < OWN_POINTS; point++) { // unroll
                for (var channel = 0u; channel < CHANNELS; channel++) { // unroll
                    left[point][channel] = tile[in_tile(own_point(thread, point), channel, k)];
                }
            }
            for (var part = 0u; part < 4; part++) { // unroll
                for (var quad = 0u; quad < OWN_QUADS; quad++) { // unroll
                    let right = panel[in_panel(k, part, own_quad(thread, quad))];
                    for (var point = 0u; point < OWN_POINTS; point++) { // unroll
                        for (var c = 0u; c < CHANNELS; c++) { // unroll
                            sums[point][quad][c] = fma(vec4f(left[point][c][part]), right, sums[point][quad][c]);
                        }
                    }
                }
            }
        }
    }
    return sums;
}
