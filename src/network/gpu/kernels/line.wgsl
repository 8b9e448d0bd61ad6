// The long vectors of L-BFGS. A line starts at the origin and runs along a direction; a trial is a point on it.

struct Term {
    vector: u32,
    weight: f32,
}

// What the host asks for.
struct Order {
    // Of the trial, in directions.
    length: f32,
    // The direction is this times the gradient at the origin, plus each term.
    gradient_weight: f32,
    // Where an accepted step and its change of gradient are stored, and what brings each to unit length.
    step: Term,
    change: Term,
    count: u32,
    terms: array<Term>,
}

@group(0) @binding(0) var<storage, read> order: Order;
// At the trial.
@group(0) @binding(1) var<storage, read_write> parameters: array<vec4f>;
@group(0) @binding(2) var<storage, read> gradient: array<vec4f>;
@group(0) @binding(3) var<storage, read> loss: f32;
// The origin, the gradient there and the direction; then the stored vectors.
@group(0) @binding(4) var<storage, read_write> vectors: array<vec4f>;
@group(0) @binding(5) var<storage, read_write> products: array<vec4f>;

const ORIGIN = 0u;
const ORIGIN_GRADIENT = 1u;
const DIRECTION = 2u;

fn at(vector: u32, quad: u32) -> u32 {
    return vector * arrayLength(&parameters) + quad;
}

// Sets the direction, and moves the parameters to the trial. Each workgroup takes COLUMNS quads.
@compute @workgroup_size(THREADS)
fn advance(
    @builtin(local_invocation_index) thread: u32,
    @builtin(workgroup_id) group: vec3u,
    @builtin(num_workgroups) groups: vec3u,
) {
    let quads = arrayLength(&parameters);
    for (var first = group.x * COLUMNS; first < quads; first += groups.x * COLUMNS) {
        let quad = min(first + thread % COLUMNS, quads - 1u);
        var part = vec4f();
        for (var term = thread / COLUMNS; term < order.count; term += THREADS / COLUMNS) {
            part += order.terms[term].weight * vectors[at(STORED + order.terms[term].vector, quad)];
        }
        let sum = sum_columns(thread, part, COLUMNS);
        if thread < COLUMNS && first + thread < quads {
            let direction = sum + order.gradient_weight * vectors[at(ORIGIN_GRADIENT, quad)];
            vectors[at(DIRECTION, quad)] = direction;
            parameters[quad] = vectors[at(ORIGIN, quad)] + order.length * direction;
        }
        workgroupBarrier();
    }
}

// Inner products of the trial's gradient g, its change y from the origin's g₀, the direction d and each term's v.
// Gradients count in units of the loss, so that their squares neither overflow nor underflow.
//
// Workgroup 0 gives (g·g, y·g, y·y, loss), workgroup 1 gives (d·g, d·y, d·g₀, d·d), and each of the others gives v·g.
@compute @workgroup_size(THREADS)
fn measure(@builtin(local_invocation_index) thread: u32, @builtin(workgroup_id) group: vec3u) {
    if group.x >= 2u + order.count {
        return;
    }
    let unit = 1.0 / max(loss, bitcast<f32>(LEAST_UNIT_BITS));
    var part = vec4f();
    for (var quad = thread; quad < arrayLength(&parameters); quad += THREADS) {
        let g = unit * gradient[quad];
        if group.x >= 2u {
            part.x += dot(vectors[at(STORED + order.terms[group.x - 2u].vector, quad)], g);
            continue;
        }
        let before = vectors[at(ORIGIN_GRADIENT, quad)];
        let y = unit * (gradient[quad] - before);
        let d = vectors[at(DIRECTION, quad)];
        let of_direction = vec4f(dot(d, g), dot(d, y), dot(d, unit * before), dot(d, d));
        part += select(of_direction, vec4f(dot(g, g), dot(y, g), dot(y, y), 0.0), group.x == 0u);
    }
    let sums = sum_columns(thread, part, 1u);
    if thread == 0u {
        products[group.x] = vec4f(sums.xyz, select(sums.w, loss, group.x == 0u));
    }
}

// Stores the step to the trial and the change of gradient, and makes the trial the origin.
@compute @workgroup_size(THREADS)
fn accept(@builtin(global_invocation_id) id: vec3u) {
    let quad = id.x;
    if quad < arrayLength(&parameters) {
        let change = gradient[quad] - vectors[at(ORIGIN_GRADIENT, quad)];
        vectors[at(STORED + order.step.vector, quad)] = order.step.weight * vectors[at(DIRECTION, quad)];
        vectors[at(STORED + order.change.vector, quad)] = order.change.weight * change;
        vectors[at(ORIGIN, quad)] = parameters[quad];
        vectors[at(ORIGIN_GRADIENT, quad)] = gradient[quad];
    }
}
