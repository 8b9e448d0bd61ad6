// Each kernel has the level `now`, and `next`, which holds the level before that until the step overwrites it.

struct Call {
    // That of `next`.
    level: u32,
    // The items of the list.
    first: u32,
    end: u32,
    // Where this launch's numbers start in an array that several launches share.
    fed: u32,
}

@group(0) @binding(0) var<uniform> call: Call;

// 1 − keep.
fn loss(slot: u32) -> real {
    if IS_LOSSY {
        return losses[slot];
    }
    return real(0);
}

// The gain of this step over that of the later ones, which all coefficients hold. For the first it is 1/(1 + keep).
fn start(slot: u32) -> real {
    if call.level == 1u {
        return 1.0 / (2.0 - loss(slot));
    }
    return real(1);
}

// keep·(u − u⁻)
fn coasting(slot: u32) -> real {
    let change = now[slot] - next[slot];
    if IS_LOSSY {
        return change - losses[slot] * change;
    }
    return change;
}

// Adds a force to a node's step, or else gives the node this value.
fn drive(slot: u32, value: real, is_force: bool) {
    if is_force {
        next[slot] += start(slot) * value;
    } else {
        next[slot] = value;
    }
}
