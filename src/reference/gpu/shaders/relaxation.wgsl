// Finishes a node's step with the force that its mechanisms left pending, and takes that step in, as `Memory` in
// relaxation.rs does. `memories` has a row for each mechanism, and then one for that force.

fn visit(item: u32) {
    let count = arrayLength(&slots);
    let slot = slots[item];
    let pending = MECHANISMS * count + item;
    let finished = next[slot] + memories[pending];
    let stride = finished - now[slot];
    var force = real(0);
    for (var mechanism = 0u; mechanism < MECHANISMS; mechanism++) {
        var weight = real(0);
        for (var part = 0u; part < PARTS; part++) {
            weight += shares[part * count + item] * strengths[part * MECHANISMS + mechanism];
        }
        let kappa = KAPPAS[mechanism];
        let at = mechanism * count + item;
        let change = (stride * (1.0 - kappa) - memories[at]) * (2.0 * kappa);
        memories[at] += change;
        force -= change * weight;
    }
    memories[pending] = force;
    next[slot] = finished;
}
