// One workgroup adds up the loss, and the derivative by the adaptive slope a: a·∂/∂a = Σ θ·∂/∂θ over the hidden layers.

// The quads that the slope multiplies; none if there is no slope.
struct Sloped {
    start: u32,
    end: u32,
}

@group(0) @binding(0) var<storage, read> sloped: Sloped;
@group(0) @binding(1) var<storage, read> parameters: array<vec4f>;
@group(0) @binding(2) var<storage, read> residuals: array<vec4f>;
@group(0) @binding(3) var<storage, read_write> gradient: array<vec4f>;
@group(0) @binding(4) var<storage, read_write> loss: f32;

@compute @workgroup_size(THREADS)
fn total(@builtin(local_invocation_index) thread: u32) {
    var squares = vec4f();
    for (var quad = thread; quad < arrayLength(&residuals); quad += THREADS) {
        squares += residuals[quad] * residuals[quad];
    }
    var products = vec4f();
    for (var quad = sloped.start + thread; quad < sloped.end; quad += THREADS) {
        products += parameters[quad] * gradient[quad];
    }
    let sums = sum_columns(thread, vec4f(sum_quad(squares), sum_quad(products), 0.0, 0.0), 1u);
    if thread == 0u {
        loss = sums.x;
        if sloped.start < sloped.end {
            let last = arrayLength(&parameters) - 1u;
            gradient[last].x = sums.y / parameters[last].x;
        }
    }
}
