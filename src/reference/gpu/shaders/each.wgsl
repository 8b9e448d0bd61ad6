// A thread for each item of a list.

@compute @workgroup_size(GROUP)
fn main(@builtin(global_invocation_id) thread: vec3u) {
    let item = call.first + thread.x;
    if item < call.end {
        visit(item);
    }
}
