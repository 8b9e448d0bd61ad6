//! The nodes that remember earlier steps: those in absorbing layers, and those in a medium that relaxes.

use rayon::prelude::*;

use super::batch::List;
use super::field::Field;
use super::kernel::Source;
use super::sparse::Fixers;
use crate::error::Result;
use crate::reference::factors::Factors;
use crate::reference::layer::Stretching;
use crate::reference::stencil::Stencil;

/// The nodes that are not fixed, and for which the condition `holds`.
fn free_nodes(stencil: &Stencil, fixers: &Fixers, holds: impl Fn(usize) -> bool + Sync) -> Vec<usize> {
    stencil.slots.par_iter().copied().filter(|&slot| holds(slot) && !fixers.holds(slot)).collect()
}

pub fn layers(field: &Field, stencil: &Stencil, factors: &Factors, fixers: &Fixers) -> Result<Vec<List>> {
    let (grid, store) = (&stencil.grid, &field.store);
    let mut lists = Vec::new();
    for (axis, line) in grid.lines.iter().enumerate().filter(|(_, line)| line.layers != [0; 2]) {
        let stretching = Stretching::new(stencil, axis, factors.dt);
        let is_radial = stretching.radius.is_some();
        let [coupling_rows, memory_rows] = [2, 3].map(|rows| rows + usize::from(is_radial));
        let places = line.cells + 1 + 2 * grid.reach;
        let rates =
            store.table(places, 4, |place, rate| stretching.rates(place as isize - grid.reach as isize)[rate])?;
        let stretched = free_nodes(stencil, fixers, |slot| grid.is_stretched(slot, axis));
        for slots in stretched.chunks(store.most_items(memory_rows)) {
            let coupling = |row: usize, item: usize| stretching.couplings(slots[item], factors.gain(slots[item]))[row];
            let kernel = Source::new(field)
                .reads("slots", &store.indices(slots.len(), |item| slots[item])?)
                .reads("couplings", &store.table(coupling_rows, slots.len(), coupling)?)
                .reads("rates", &rates)
                .writes("memories", &store.zeros(memory_rows * slots.len())?)
                .constant("IS_RADIAL", is_radial)
                .index("STRIDE", line.stride)
                .index("PLACES", places)
                .index("REACH", grid.reach)
                .reals("FLUX_WEIGHTS", &stretching.flux_weights)
                .for_each(include_str!("shaders/layer.wgsl"))?;
            lists.push(List { kernel, count: slots.len() });
        }
    }
    Ok(lists)
}

pub fn relaxation(field: &Field, stencil: &Stencil, factors: &Factors, fixers: &Fixers) -> Result<Vec<List>> {
    let (parts, store) = (&stencil.relaxation.parts, &field.store);
    if parts.is_empty() {
        return Ok(Vec::new());
    }
    let kappas = stencil.relaxation.kappas(factors.dt);
    let strengths = store.table(parts.len(), kappas.len(), |part, mechanism| parts[part].1.strengths[mechanism])?;
    let memory_rows = kappas.len() + 1;
    let list = |slots: &[usize]| {
        let share =
            |part: usize, item: usize| parts[part].0[slots[item]] * factors.gain(slots[item]) / factors.dt.powi(2);
        let kernel = Source::new(field)
            .reads("slots", &store.indices(slots.len(), |item| slots[item])?)
            .reads("shares", &store.table(parts.len(), slots.len(), share)?)
            .reads("strengths", &strengths)
            .writes("memories", &store.zeros(memory_rows * slots.len())?)
            .index("PARTS", parts.len())
            .index("MECHANISMS", kappas.len())
            .reals("KAPPAS", &kappas)
            .for_each(include_str!("shaders/relaxation.wgsl"))?;
        Ok(List { kernel, count: slots.len() })
    };
    let relaxing = free_nodes(stencil, fixers, |slot| parts.iter().any(|(shares, _)| shares[slot] != 0.0));
    relaxing.chunks(store.most_items(memory_rows.max(parts.len()))).map(list).collect()
}
