// One row of a sparse matrix, times the `operand`.

fn visit(row: u32) {
    var sum = real(0);
    for (var entry = bounds[row]; entry < bounds[row + 1u]; entry++) {
        sum += weights[entry] * operand(columns[entry]);
    }
    drive(slots[row], sum, IS_FORCE);
}
