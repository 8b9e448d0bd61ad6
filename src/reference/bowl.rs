//! A bowl on the grid: its cap is a sheet of point sources, each shared among the nodes that would read the field there.

use std::collections::BTreeMap;
use std::f64::consts::TAU;

use super::quadrature::gauss_legendre;
use super::stencil::Stencil;
use crate::problem::Bowl;

/// Points of the cap to a cell, along each of its two directions.
const POINTS_IN_CELL: usize = 2;

impl Stencil<'_> {
    /// The slots that a bowl drives, each with its acceleration where ∂signal/∂t is 1.
    pub fn bowl_forces(&self, bowl: &Bowl) -> Vec<(usize, f64)> {
        let cell = self.grid.lines.iter().map(|line| line.spacing).fold(f64::INFINITY, f64::min);
        let bands = (bowl.radius * bowl.half_angle / cell).ceil();
        let band_angle = bowl.half_angle / bands;
        // 2c·δ is the source of a point whose signal is 2/c, and so whose flux is 2/ρc.
        let flux = 2.0 / (bowl.speed * self.problem.medium.density.value(bowl.apex));
        let rule = gauss_legendre(POINTS_IN_CELL);
        let mut fluxes = BTreeMap::new();
        for (band, (place, weight)) in (0..bands as usize).flat_map(|band| rule.iter().map(move |node| (band, node))) {
            let polar = (band as f64 + place) * band_angle;
            let girth = TAU * bowl.radius * polar.sin();
            // About an axis of symmetry one point stands for its ring.
            let count = if self.problem.radius.is_some() { 1 } else { POINTS_IN_CELL * (girth / cell + 2.0) as usize };
            let area = girth / count as f64 * bowl.radius * band_angle * weight;
            for turn in 0..count {
                let point = bowl.point(polar, TAU * turn as f64 / count as f64);
                self.grid.each_node(&point, |slot, share| *fluxes.entry(slot).or_insert(0.0) += share * flux * area);
            }
        }
        self.accelerations(fluxes.into_iter().filter(|&(slot, _)| self.mass[slot] > 0.0))
    }
}
