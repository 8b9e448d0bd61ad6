// The step of a node with couplings of its own. They hold its gain, in a row for each neighbour.

fn visit(item: u32) {
    let count = arrayLength(&slots);
    let slot = slots[item];
    let u = now[slot];
    var pull = real(0);
    for (var pair = 0u; pair < PAIRS; pair++) {
        pull += couplings[2u * pair * count + item] * (now[slot - OFFSETS[pair]] - u);
        pull += couplings[(2u * pair + 1u) * count + item] * (now[slot + OFFSETS[pair]] - u);
    }
    next[slot] = u + start(slot) * (coasting(slot) + pull);
}
