// Adds one of a point's four levels to its value.

fn visit(point: u32) {
    sums[point] += lagrange(times[point])[call.level - first_levels[point]] * interpolate(point).value;
}
