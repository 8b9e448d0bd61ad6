//! The misfit on a grid of the constants with which it oscillates, and the minima to descend from.

use super::forward::Overlap;
use super::line::{Line, Scanner};
use crate::error::Result;
use crate::journal::Journal;

/// The share of the automatic method's budget for one step of the journal, which takes about a second.
const BATCH: f64 = 0.02;
/// A parabola through three nodes may miss the bottom of a cycle by this share of their rise.
const PARABOLA_ERROR: f64 = 0.25;

/// Where a descent may start. Misfits are squared.
pub struct Start {
    pub estimate: Vec<f64>,
    /// That of the minimum, as interpolated.
    pub misfit: f64,
    /// By how much that may be too high.
    pub margin: f64,
    /// For each constant of the grid, its number and the values at the nodes on either side.
    cell: Vec<(usize, [f64; 2])>,
}

impl Start {
    /// Whether an `estimate` lies in this dip, going by the constants that are `axes`.
    pub fn leads_to(&self, estimate: &[f64], axes: &[usize]) -> bool {
        axes.iter().all(|&axis| {
            let [low, high] =
                self.cell.iter().find(|side| side.0 == axis).map_or([self.estimate[axis]; 2], |side| side.1);
            (low..=high).contains(&estimate[axis])
        })
    }
}

pub struct Grid {
    /// Each constant's number and values. The first varies fastest.
    axes: Vec<(usize, Vec<f64>)>,
    /// `None` where the problem is not valid.
    overlaps: Vec<Option<Overlap>>,
}

impl Grid {
    pub fn along(line: &Line) -> Self {
        let (values, overlaps) = line.nodes.iter().map(|&(value, overlap)| (value, Some(overlap))).unzip();
        Self { axes: vec![(line.constant, values)], overlaps }
    }

    /// The combinations of the nodes of `lines`; of each, the `side` nodes that are nearest to the base.
    pub fn across(lines: &[&Line], side: usize, scanner: &Scanner, journal: &mut Journal) -> Result<Self> {
        let axis = |line: &&Line| {
            let middle = line.nodes.partition_point(|node| node.0 < scanner.base[line.constant]);
            let first = middle.saturating_sub(side / 2).min(line.nodes.len().saturating_sub(side));
            (line.constant, line.nodes[first..].iter().take(side).map(|node| node.0).collect())
        };
        let mut grid = Self { axes: lines.iter().map(axis).collect(), overlaps: Vec::new() };
        let count = grid.axes.iter().map(|(_, values)| values.len()).product();
        let estimates: Vec<Vec<f64>> = (0..count).map(|node| grid.estimate(node, scanner.base)).collect();
        for batch in estimates.chunks(((BATCH * scanner.grade.affordable) as usize).max(2)) {
            let trials = || scanner.solver.trials(batch, scanner.grade).into_iter();
            grid.overlaps.extend(journal.step(|_| Ok(Vec::from_iter(trials().map(|trial| Some(trial?.overlap)))))?);
        }
        Ok(grid)
    }

    /// For each axis, the place of `node` along it, and the distance in nodes between neighbours.
    fn places(&self, node: usize) -> impl Iterator<Item = (usize, usize)> {
        self.axes.iter().scan(1, move |stride, (_, values)| {
            let own = std::mem::replace(stride, *stride * values.len());
            Some((node / own % values.len(), own))
        })
    }

    fn estimate(&self, node: usize, base: &[f64]) -> Vec<f64> {
        let mut estimate = base.to_vec();
        for ((constant, values), (place, _)) in self.axes.iter().zip(self.places(node)) {
            estimate[*constant] = values[place];
        }
        estimate
    }

    /// Each node that is lower than its neighbours. With a `free_amplitude`, each field counts at its best size and sign.
    pub fn minima(&self, base: &[f64], free_amplitude: bool) -> Vec<Start> {
        let misfit = |Overlap { correlation, energy }: Overlap| {
            let gain = if free_amplitude { correlation / energy.max(f64::MIN_POSITIVE) } else { 1.0 };
            1.0 - gain * (2.0 * correlation - gain * energy)
        };
        let misfits: Vec<Option<f64>> = self.overlaps.iter().map(|overlap| overlap.map(misfit)).collect();
        (0..misfits.len()).filter_map(|node| self.minimum_at(node, &misfits, base)).collect()
    }

    fn minimum_at(&self, node: usize, misfits: &[Option<f64>], base: &[f64]) -> Option<Start> {
        let (here, at_node) = (misfits[node]?, self.estimate(node, base));
        let mut start = Start { estimate: at_node.clone(), misfit: here, margin: 0.0, cell: Vec::new() };
        for ((constant, values), (place, stride)) in self.axes.iter().zip(self.places(node)) {
            let below = place.checked_sub(1).and_then(|place| Some((values[place], misfits[node - stride]?)));
            let above = values.get(place + 1).and_then(|&value| Some((value, misfits[node + stride]?)));
            if below.is_some_and(|(_, misfit)| misfit <= here) || above.is_some_and(|(_, misfit)| misfit < here) {
                return None;
            }
            let own = (values[place], here);
            let [low, high] = [below, above].map(|neighbour| neighbour.unwrap_or(own));
            start.cell.push((*constant, [low.0, high.0]));
            start.margin += PARABOLA_ERROR * (low.1.max(high.1) - here);
            // In a slanting valley each axis would make the same correction, so only the best is made.
            let bottom = below.and(above).map(|_| vertex([low, own, high]));
            if let Some((value, misfit)) = bottom.filter(|bottom| bottom.1 < start.misfit) {
                start.estimate.clone_from(&at_node);
                start.estimate[*constant] = value;
                start.misfit = misfit;
            }
        }
        Some(start)
    }
}

/// The lowest point of the parabola through three points.
fn vertex([(x0, y0), (x1, y1), (x2, y2)]: [(f64, f64); 3]) -> (f64, f64) {
    let [left, right] = [(y1 - y0) / (x1 - x0), (y2 - y1) / (x2 - x1)];
    let curvature = (right - left) / (x2 - x0);
    let slope = left + curvature * (x1 - x0);
    (x1 - 0.5 * slope / curvature, y1 - 0.25 * slope * slope / curvature)
}
