// The field at a point on one level.

fn visit(point: u32) {
    readings[call.fed + point] = interpolate(point).value;
}
