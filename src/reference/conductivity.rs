//! The 1/ρ that joins a node to the next, where the density varies between them.

use rayon::prelude::*;

use super::cells::{Cells, thinner_than};
use super::grid::Grid;
use super::stencil::half_cell;
use crate::formula::{Detail, Formula};
use crate::problem::Problem;

/// From each of `nodes` to the next along `axis`. `conductivity` is 1/ρ, and 0 where a wall shuts the way.
pub fn conductivities(
    problem: &Problem,
    grid: &Grid,
    cells: &Cells,
    nodes: &[usize],
    axis: usize,
    conductivity: &Formula,
) -> Vec<f64> {
    let offset = half_cell(axis);
    let axes: Vec<usize> = (0..problem.dimensions).collect();
    let across: Vec<usize> = axes.iter().copied().filter(|other| *other != axis).collect();

    // Across the cell's face materials conduct side by side, and along the line to the next node in series.
    let mut means = cells.mean(conductivity, nodes, offset, &across);
    if problem.medium.density.as_constant().is_some() {
        return means;
    }
    let in_series = cells.mean(&problem.medium.density, nodes, offset, &[axis]);
    let middles = grid.values(&problem.medium.density, nodes, offset);
    means
        .par_iter_mut()
        .zip(middles.par_iter().zip(in_series))
        .for_each(|(mean, (middle, in_series))| *mean *= middle / in_series);

    // That face and that line can both miss an inclusion that is smaller than the cell.
    for inclusion in small_inclusions(problem, grid) {
        let touches = |index: &usize| {
            let gap = |axis: usize| (grid.point(nodes[*index], offset)[axis] - inclusion.centre[axis]).abs();
            let is_near = |axis: usize| gap(axis) < 0.5 * grid.lines[axis].spacing + inclusion.widths[axis];
            cells.is_cut[nodes[*index]] && inclusion.narrow_axes().all(is_near)
        };
        let touched: Vec<usize> = (0..nodes.len()).filter(touches).collect();
        let slots: Vec<usize> = touched.iter().map(|&index| nodes[index]).collect();
        let slope = slope_within(problem, &inclusion, axis);
        let flows = cells.mean(&(conductivity * &slope), &slots, offset, &axes);
        let slopes = cells.mean(&slope, &slots, offset, &axes);
        touched.iter().zip(flows.iter().zip(slopes)).for_each(|(&index, (flow, slope))| means[index] = flow / slope);
    }
    means
}

/// The inclusions of the medium that are smaller than a cell.
pub fn small_inclusions(problem: &Problem, grid: &Grid) -> Vec<Detail> {
    let is_small = |detail: &Detail| {
        let fits = |axis: usize| detail.widths[axis] < grid.lines[axis].spacing;
        !detail.is_oblique && detail.narrow_axes().count() > 1 && detail.narrow_axes().all(fits)
    };
    thinner_than(problem, grid, 1.0).into_iter().filter(is_small).collect()
}

/// The density around an inclusion.
pub fn host_density(problem: &Problem, inclusion: &Detail) -> f64 {
    let axis = inclusion.narrowest_axis();
    let mut beside = inclusion.centre;
    beside[axis] += (3.0 * inclusion.width()).copysign(0.5 * problem.extent[axis] - beside[axis]);
    problem.medium.density.value(beside)
}

/// ∂u/∂x in a small ellipse of conductivity σ, over that in its host: σ₀ / (σ₀ + L·(σ − σ₀)), as in Maxwell Garnett's
/// rule. The depolarisation factors L add up to 1, and go as one over the widths: ½ for a disc, and ⅓ for a ball.
fn slope_within(problem: &Problem, inclusion: &Detail, axis: usize) -> Formula {
    let depolarisation =
        inclusion.widths[axis].recip() / inclusion.widths.iter().map(|width| width.recip()).sum::<f64>();
    1.0 / (1.0 + depolarisation * (host_density(problem, inclusion) / &problem.medium.density - 1.0))
}
