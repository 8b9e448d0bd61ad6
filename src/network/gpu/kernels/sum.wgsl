// Sums over a workgroup, in a fixed order.

var<workgroup> parts: array<vec4f, THREADS>;

// Adds up the parts of the threads that are a multiple of `columns` apart. The first `columns` threads get the sums.
fn sum_columns(thread: u32, part: vec4f, columns: u32) -> vec4f {
    parts[thread] = part;
    for (var half = THREADS / 2u; half >= columns; half /= 2u) {
        workgroupBarrier();
        if thread < half {
            parts[thread] += parts[thread + half];
        }
    }
    return parts[thread];
}

fn sum_quad(quad: vec4f) -> f32 {
    return (quad.x + quad.y) + (quad.z + quad.w);
}
