//! What acts on few nodes, as sparse matrices. One thread sums a row in order, so the same input gives the same bits.

use rayon::prelude::*;

use super::batch::{Feed, List};
use super::field::Field;
use super::kernel::Source;
use crate::error::Result;
use crate::reference::drives::Drives;
use crate::reference::factors::Factors;
use crate::reference::ghosts::Ghost;
use crate::reference::oblique::Diagonal;
use crate::reference::stencil::Stencil;

pub struct Entry {
    pub slot: usize,
    pub column: usize,
    pub weight: f64,
}

/// What a matrix multiplies.
#[derive(Clone, Copy)]
pub enum Operand<'a> {
    Now,
    Next,
    Fed(&'a Feed),
}

/// By slot, 1 + the place in `Drives::fixed` of the face that fixes the node, or 0.
pub struct Fixers(Vec<u8>);

impl Fixers {
    pub fn new(stencil: &Stencil, drives: &Drives) -> Self {
        let mut fixers = vec![0; stencil.grid.size];
        for ((slots, _), number) in drives.fixed.iter().zip(1..) {
            slots.iter().for_each(|&slot| fixers[slot] = number);
        }
        Self(fixers)
    }

    pub fn of(&self, slot: usize) -> Option<usize> {
        usize::from(self.0[slot]).checked_sub(1)
    }

    pub fn holds(&self, slot: usize) -> bool {
        self.of(slot).is_some()
    }
}

/// Kernels that add each row's sum to its slot as a force, or else put it there. A row's `entries` are adjacent.
pub fn product(field: &Field, entries: &[Entry], operand: Operand, is_force: bool) -> Result<Vec<List>> {
    let store = &field.store;
    let starts_row =
        |&index: &usize| index == 0 || index == entries.len() || entries[index - 1].slot != entries[index].slot;
    let bounds: Vec<usize> = (0..=entries.len()).into_par_iter().filter(starts_row).collect();
    let longest = bounds.windows(2).map(|row| row[1] - row[0]).max().unwrap_or(1);
    let list = |rows: std::ops::Range<usize>| {
        let bounds = &bounds[rows.start..=rows.end];
        let own = &entries[bounds[0]..bounds[rows.len()]];
        let source = match operand {
            Operand::Now => Source::new(field).code("fn operand(column: u32) -> real { return now[column]; }"),
            Operand::Next => Source::new(field).code("fn operand(column: u32) -> real { return next[column]; }"),
            Operand::Fed(feed) => Source::new(field)
                .reads("feed", &feed.values)
                .code("fn operand(column: u32) -> real { return feed[call.fed + column]; }"),
        };
        let kernel = source
            .reads("slots", &store.indices(rows.len(), |row| entries[bounds[row]].slot)?)
            .reads("bounds", &store.indices(bounds.len(), |row| bounds[row] - bounds[0])?)
            .reads("columns", &store.indices(own.len(), |entry| own[entry].column)?)
            .reads("weights", &store.reals(own.len(), |entry| own[entry].weight)?)
            .constant("IS_FORCE", is_force)
            .for_each(include_str!("shaders/sparse.wgsl"))?;
        Ok(List { kernel, count: rows.len() })
    };
    super::store::parts(bounds.len() - 1, store.most_items(longest + 1)).map(list).collect()
}

/// The springs, and the couplings across squares of the grid.
pub fn links(field: &Field, stencil: &Stencil, factors: &Factors, fixers: &Fixers) -> Result<Vec<List>> {
    let entry = |slot: usize, column: usize, weight: f64| Entry { slot, column, weight: weight * factors.gain(slot) };
    let across = |&Diagonal { slot, other, coupling }| [entry(slot, other, coupling), entry(slot, slot, -coupling)];
    let springs = factors.springs().into_iter().map(|(slot, spring)| entry(slot, slot, -spring));
    let all = stencil.diagonals.iter().flat_map(across).chain(springs);
    let mut entries: Vec<Entry> = all.filter(|entry| !fixers.holds(entry.slot)).collect();
    entries.par_sort_by_key(|entry| entry.slot);
    product(field, &entries, Operand::Now, true)
}

/// The ghosts in their order, in as few launches as leave no slot both set by one thread and touched by another.
pub fn ghosts(field: &Field, stencil: &Stencil) -> Result<Vec<List>> {
    let mut waves: Vec<Vec<Entry>> = Vec::new();
    // By slot, the number of the last wave that set it, and of the last that read it.
    let [mut set, mut read] = [(); 2].map(|()| vec![0u16; stencil.grid.size]);
    for &Ghost { slot, ref sources } in &stencil.ghosts {
        let after = sources.iter().map(|source| set[source.0]).fold(set[slot].max(read[slot]), u16::max);
        if usize::from(after) == waves.len() {
            waves.push(Vec::new());
        }
        set[slot] = after + 1;
        for &(column, weight) in sources {
            read[column] = read[column].max(after + 1);
            waves[usize::from(after)].push(Entry { slot, column, weight });
        }
    }
    let lists = waves.iter().map(|entries| product(field, entries, Operand::Next, false));
    Ok(lists.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
}
