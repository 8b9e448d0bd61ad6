// Adds what a layer's stretching changes along one axis, as `Stretch` in layer.rs does.

// What dividing `value` by s adds to it. The four memories are those of the slopes along the edges before and after,
// of the second derivative, and of u_r / r.
fn remember(item: u32, place: u32, which: u32, value: real) -> real {
    let at = which * arrayLength(&slots) + item;
    let memory = memories[at] - rates[4u * place + which] * (memories[at] + value);
    memories[at] = memory;
    return memory;
}

fn visit(item: u32) {
    let count = arrayLength(&slots);
    let slot = slots[item];
    let place = slot / STRIDE % PLACES;
    let share = start(slot);
    let before = share * couplings[item];
    let after = share * couplings[count + item];
    var slopes = vec2<real>();
    for (var nodes = 0u; nodes < REACH; nodes++) {
        let inner = nodes * STRIDE;
        let outer = inner + STRIDE;
        slopes += FLUX_WEIGHTS[nodes] * vec2(now[slot + inner] - now[slot - outer], now[slot + outer] - now[slot - inner]);
    }
    let edges = vec2(remember(item, place, 0u, slopes[0]), remember(item, place, 1u, slopes[1]));
    let stretched = slopes + edges;
    var second = after * stretched[1] - before * stretched[0];
    var change = after * edges[1] - before * edges[0];
    if IS_RADIAL {
        let first = share * couplings[2u * count + item] * (stretched[0] + stretched[1]);
        second -= first;
        change += remember(item, place, 3u, first);
    }
    next[slot] += change + remember(item, place, 2u, second);
}
