// The step of the plain nodes. A strength of 0 marks an idle node, which becomes 0, and one below 0 a listed node.
// `pull` is the model's couplings times each `bend`, and `step_column` loads and then stores TILE[2] nodes.

struct Node {
    slot: u32,
    strength: real,
    u: real,
    change: real,
}

fn bend(slot: u32, offset: u32) -> real {
    return (now[slot - offset] - now[slot]) + (now[slot + offset] - now[slot]);
}

fn load(slot: u32) -> Node {
    let strength = strengths[slot];
    return Node(slot, strength, now[slot], coasting(slot) + strength * pull(slot));
}

fn store(node: Node) {
    let stepped = node.u + start(node.slot) * node.change;
    if node.strength >= 0.0 {
        next[node.slot] = select(real(0), stepped, node.strength > 0.0);
    }
}

@compute @workgroup_size(TILE[0], TILE[1])
fn main(@builtin(global_invocation_id) thread: vec3u) {
    if thread.x < NODES[0] && thread.y < NODES[1] {
        step_column(FIRST + thread.x + thread.y * STRIDES[1] + thread.z * TILE[2] * STRIDES[2]);
    }
}
