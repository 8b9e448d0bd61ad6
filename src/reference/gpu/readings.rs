//! Reads the field at points while it is stepped, as `probe` does on the CPU. Only the results leave the card.

use rayon::prelude::*;

use super::batch::Batch;
use super::field::Field;
use super::kernel::{Kernel, Source};
use super::store::Array;
use crate::error::Result;
use crate::formula::{Point, TIME};
use crate::reference::crest;
use crate::reference::grid::Grid;
use crate::reference::probe::Probes;

/// Levels, and nodes along each axis, that a cubic reads.
const CUBIC: usize = 4;
/// What a point that records its peak holds, as in `shaders/crests.wgsl`: two results, and the last four levels.
const CREST_ROWS: usize = 6;

pub struct Readings {
    /// Those that record their peak, in their order.
    crests: Vec<Part>,
    /// The others, in order of their first levels.
    sums: Vec<Part>,
    /// For each of those, its first level and its place among all points.
    order: Vec<(usize, usize)>,
}

/// As many points as the arrays hold.
struct Part {
    kernel: Kernel,
    results: Array,
    count: usize,
}

/// A kernel that can `interpolate` at each of `count` points.
pub fn interpolating<'a>(
    field: &'a Field,
    grid: &Grid,
    count: usize,
    point: impl Fn(usize) -> Point + Sync,
) -> Result<Source<'a>> {
    let axes = grid.lines.len();
    let corner = |item: usize| (0..axes).map(|axis| grid.along(axis, &point(item)).0 * grid.lines[axis].stride).sum();
    let offset = |axis: usize, item: usize| if axis < axes { grid.along(axis, &point(item)).1 } else { 0.0 };
    Ok(Source::new(field)
        .reads("corners", &field.store.indices(count, corner)?)
        .reads("offsets", &field.store.table(TIME, count, offset)?)
        .indices("NODES", (0..TIME).map(|axis| if axis < axes { CUBIC } else { 1 }))
        .indices("STRIDES", (0..TIME).map(|axis| grid.lines.get(axis).map_or(0, |line| line.stride)))
        .code(include_str!("shaders/interpolate.wgsl")))
}

impl Readings {
    pub fn new(field: &Field, probes: Probes) -> Result<Self> {
        let Probes { grid, points, peaks, .. } = probes;
        let store = &field.store;
        let crests = |points: &[Point]| {
            let results = store.zeros(CREST_ROWS * points.len())?;
            let source = interpolating(field, grid, points.len(), |item| points[item])?;
            let kernel = source.writes("crests", &results).for_each(include_str!("shaders/crests.wgsl"))?;
            Ok(Part { kernel, results, count: points.len() })
        };
        let sums = |order: &[(usize, usize)]| {
            let results = store.zeros(order.len())?;
            let kernel = interpolating(field, grid, order.len(), |item| points[order[item].1])?
                .reads("first_levels", &store.indices(order.len(), |item| order[item].0)?)
                .reads("times", &store.reals(order.len(), |item| probes.in_time(&points[order[item].1]).1)?)
                .writes("sums", &results)
                .for_each(include_str!("shaders/sums.wgsl"))?;
            Ok(Part { kernel, results, count: order.len() })
        };
        let with_first_level = |index: usize| (probes.in_time(&points[index]).0, index);
        let mut order: Vec<_> = (peaks..points.len()).into_par_iter().map(with_first_level).collect();
        order.par_sort_unstable();
        Ok(Self {
            crests: points[..peaks].chunks(store.most_items(CREST_ROWS)).map(crests).collect::<Result<_>>()?,
            sums: order.chunks(store.most_items(TIME)).map(sums).collect::<Result<_>>()?,
            order,
        })
    }

    /// Must see each level in turn, the first included.
    pub fn watch(&self, batch: &mut Batch, level: usize) {
        self.crests.iter().for_each(|part| batch.visit(&part.kernel, level, 0..part.count, 0));
        let mut start = 0;
        for part in &self.sums {
            let order = &self.order[start..start + part.count];
            let finished = order.partition_point(|&(first, _)| first + CUBIC <= level);
            let begun = order.partition_point(|&(first, _)| first <= level);
            batch.visit(&part.kernel, level, finished..begun, 0);
            start += part.count;
        }
    }

    pub fn values(&self, field: &Field) -> Result<Vec<f64>> {
        let mut values = Vec::new();
        for part in &self.crests {
            let results = field.store.read(&part.results, 0..2 * part.count)?;
            let (highest, at_nodes) = results.split_at(part.count);
            values.extend(highest.iter().zip(at_nodes).map(|(&highest, &at_nodes)| crest::height(highest, at_nodes)));
        }
        values.resize(values.len() + self.order.len(), 0.0);
        let mut order = self.order.iter();
        for part in &self.sums {
            let sums = field.store.read(&part.results, 0..part.count)?;
            sums.into_iter().zip(&mut order).for_each(|(sum, &(_, index))| values[index] = sum);
        }
        Ok(values)
    }
}
