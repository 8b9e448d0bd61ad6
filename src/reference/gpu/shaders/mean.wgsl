// Adds a level to a weighted mean.

fn visit(slot: u32) {
    mean[slot] += feed[call.fed] * next[slot];
}
