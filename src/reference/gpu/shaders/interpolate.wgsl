// Cubic interpolation of `next`. A point has the slot of its first node, and along each axis its offset from that.

struct Reading {
    value: real,
    // The largest |u| of the nodes that it reads.
    at_nodes: real,
}

// The weights of four nodes for the cubic through them, `offset` spacings after the first.
fn lagrange(offset: real) -> vec4<real> {
    let gaps = offset - vec4<real>(0, 1, 2, 3);
    return gaps.yxxx * gaps.zzyy * gaps.wwwz / vec4<real>(-6, 2, -2, 6);
}

fn interpolate(point: u32) -> Reading {
    let count = arrayLength(&corners);
    let along_x = lagrange(offsets[point]);
    let along_y = lagrange(offsets[count + point]);
    let along_z = lagrange(offsets[2u * count + point]);
    var value = real(0);
    var largest = vec4<real>();
    for (var z = 0u; z < NODES[2]; z++) {
        for (var y = 0u; y < NODES[1]; y++) {
            let slot = corners[point] + y * STRIDES[1] + z * STRIDES[2];
            let row = vec4(next[slot], next[slot + 1u], next[slot + 2u], next[slot + 3u]);
            value += along_y[y] * along_z[z] * dot(along_x, row);
            largest = max(largest, abs(row));
        }
    }
    return Reading(value, max(max(largest.x, largest.y), max(largest.z, largest.w)));
}
