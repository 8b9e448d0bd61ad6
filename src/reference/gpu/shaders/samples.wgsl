// What the CPU found for one node of a mixed forcing.

fn visit(item: u32) {
    drive(slots[item], feed[item], IS_FORCE);
}
