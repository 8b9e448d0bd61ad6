// Follows the largest |u| at a point, as `Crest` in crest.rs does. The rows of `crests` are that, the largest of the
// nodes around the point, and the last four levels, each in the row of its number modulo 4.

fn recent(point: u32, age: u32) -> u32 {
    return (2u + (call.level - age) % 4u) * arrayLength(&corners) + point;
}

fn visit(point: u32) {
    let reading = interpolate(point);
    let middle = crests[recent(point, 2u)];
    let side = select(real(1), real(-1), middle < 0.0);
    let earlier = side * crests[recent(point, 4u)];
    let before = side * crests[recent(point, 3u)];
    let top = side * middle;
    let after = side * crests[recent(point, 1u)];
    let later = side * reading.value;

    var highest = max(crests[point], abs(reading.value));
    let bend = (before - top) + (after - top);
    let beside = max(earlier - 2.0 * before + top, top - 2.0 * after + later);
    if call.level >= 4u && top > before && top >= after && bend < 0.0 && beside < 0.5 * bend {
        highest = max(highest, top - (after - before) * (after - before) / (8.0 * bend));
    }
    crests[point] = highest;
    let around = arrayLength(&corners) + point;
    crests[around] = max(crests[around], reading.at_nodes);
    crests[recent(point, 0u)] = reading.value;
}
