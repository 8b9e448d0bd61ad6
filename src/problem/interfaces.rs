//! The fixed surfaces across which the medium jumps, by a region or by a comparison in a formula.

use rayon::prelude::*;

use super::{Place, Problem, Surface};
use crate::error::{Result, require};
use crate::formula::{Formula, Function, Point, SPACE, TIME};

pub(super) const MAX_INTERFACES: usize = 32;

/// In 1D they cost little, and fronts need smooth layers. So the edges of a source count too, and so do kinks in the
/// medium, unless those are too many.
pub(super) fn find(problem: &Problem) -> Result<Vec<Surface>> {
    let medium = problem.medium.properties();
    let with_slopes = || medium.iter().flat_map(|property| property.derivatives(0, 1)).collect::<Vec<_>>();
    let with_kinks = (problem.dimensions == 1).then(|| where_these_jump(problem, &with_slopes()).ok()).flatten();
    with_kinks.map_or_else(|| where_these_jump(problem, &medium), Ok)
}

/// The comparisons that may make an interface. Refuses more than can be searched.
pub(super) fn fixed_gates(problem: &Problem) -> Result<Vec<Formula>> {
    let source = (problem.dimensions == 1).then(|| problem.sources.volume.clone());
    let all: Formula = problem.medium.properties().into_iter().chain(source).sum();
    let gates: Vec<Formula> = all.gates(&SPACE).into_iter().filter(|gate| !gate.depends_on(TIME)).collect();
    require(gates.len() <= 16 * MAX_INTERFACES, "medium", "has too many comparisons; use a map")?;
    Ok(gates)
}

fn where_these_jump(problem: &Problem, medium: &[Formula]) -> Result<Vec<Surface>> {
    let (extent, span) = (&problem.extent[..problem.dimensions], problem.extent[TIME]);
    let snapshots =
        || [0.19, 0.43, 0.71, 0.97].map(|fraction| problem.sources.volume.substitute(TIME, fraction * span)).into();
    let shapes = |pairs: Vec<(Formula, Formula)>| pairs.into_iter().map(|(shape, _)| shape).collect();
    let sources: Vec<Formula> = if problem.dimensions == 1 {
        problem.sources.volume.separated().map_or_else(snapshots, shapes)
    } else {
        Vec::new()
    };
    let with_size =
        |property: &'_ Formula| (property.clone(), property.relief_by_cases(problem.sides(Place::Start)).peak);
    let switched = medium.iter().chain(&sources).filter(|property| !property.gates(&SPACE).is_empty());
    let properties: Vec<(Formula, f64)> = switched.map(with_size).collect();
    let in_domain = |_: &Surface, points: &[Point]| {
        let clear_of_faces =
            |point: &Point| extent.iter().zip(point).all(|(length, x)| (1e-9..1.0 - 1e-9).contains(&(x / length)));
        points
            .iter()
            .zip(problem.inside.values(points))
            .map(|(point, level)| level > 0.0 && clear_of_faces(point))
            .collect()
    };
    let jumps_across = |surface: &Surface| {
        properties.iter().any(|(property, size)| {
            let [before, after] = [-1.0, 1.0].map(|side| surface.beside(property, side).values(&surface.points));
            before.iter().zip(after).any(|(before, after)| (after - before).abs() > 1e-8 * size)
        })
    };
    let gates = fixed_gates(problem)?;
    let locate = |level: &Formula| Surface::find(level, extent, in_domain);
    // The sign of one level cannot tell the two sides of a slab apart, nor the sides of a corner, so each plane gets its own.
    let planes = |surface: Surface| match surface.planes(if problem.dimensions == 1 { 4 * MAX_INTERFACES } else { 8 }) {
        Some(planes) if planes.len() > 1 => planes.iter().filter_map(locate).collect(),
        _ => vec![surface],
    };
    let levels = gates.par_iter().filter(|gate| !problem.is_stepwise(gate));
    let surfaces: Vec<Surface> = levels.filter_map(locate).flat_map_iter(planes).filter(jumps_across).collect();
    let mut found: Vec<Surface> = Vec::new();
    for surface in surfaces {
        // Neighbouring regions name their common surface twice.
        let repeats = |known: &Surface| {
            (&known.level / known.steepness().call(Function::Sqrt))
                .values(&surface.points)
                .iter()
                .all(|distance| distance.abs() < 1e-10)
        };
        if !found.iter().any(repeats) {
            found.push(surface);
        }
    }
    require(
        found.len() <= MAX_INTERFACES,
        "medium",
        format!("jumps across more than {MAX_INTERFACES} surfaces; use a map"),
    )
    .map(|()| found)
}
