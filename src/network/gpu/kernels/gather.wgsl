// Adds up the gradients of the runs. Each workgroup takes COLUMNS quads.

@group(0) @binding(0) var<storage, read> partial: array<vec4f>;
@group(0) @binding(1) var<storage, read_write> gradient: array<vec4f>;

@compute @workgroup_size(THREADS)
fn gather(
    @builtin(local_invocation_index) thread: u32,
    @builtin(workgroup_id) group: vec3u,
    @builtin(num_workgroups) groups: vec3u,
) {
    let quads = arrayLength(&gradient);
    for (var first = group.x * COLUMNS; first < quads; first += groups.x * COLUMNS) {
        let quad = min(first + thread % COLUMNS, quads - 1u);
        var part = vec4f();
        for (var at = thread / COLUMNS * quads + quad; at < arrayLength(&partial); at += THREADS / COLUMNS * quads) {
            part += partial[at];
        }
        let sum = sum_columns(thread, part, COLUMNS);
        if thread < COLUMNS && first + thread < quads {
            gradient[quad] = sum;
        }
        workgroupBarrier();
    }
}
