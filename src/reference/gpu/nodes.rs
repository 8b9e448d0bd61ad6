//! The step of each node, without layers and forces.
//!
//! A plain node's couplings are one number, its strength, times the model node's. Its step moves four numbers: u, u⁻,
//! the strength and u⁺. Any other node is on a list, with all its couplings.

use std::array::from_fn;

use rayon::prelude::*;

use super::batch::{Batch, List};
use super::field::Field;
use super::kernel::{GROUP, Kernel, Source};
use super::sparse::Fixers;
use crate::error::Result;
use crate::reference::factors::Factors;
use crate::reference::stencil::Stencil;

/// Planes through which a thread takes its node. It loads for all before it stores any, which keeps memory busy.
pub const DEPTH: usize = 4;
/// In 3D, the threads of a workgroup along x. The rest lie along y, so that most neighbours come from their cache.
const TILE_WIDTH: usize = 64;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    /// Fixed, or outside the domain.
    Idle,
    Plain,
    Listed,
}

pub struct Nodes {
    plain: Kernel,
    workgroups: [usize; 3],
    listed: Vec<List>,
}

impl Nodes {
    pub fn new(field: &Field, stencil: &Stencil, factors: &Factors, fixers: &Fixers) -> Result<Self> {
        let model = stencil.model();
        let is_even = stencil.is_even(model);
        let kind = |slot: usize| match () {
            _ if stencil.mass[slot] == 0.0 || fixers.holds(slot) => Kind::Idle,
            _ if is_even && stencil.ratio(slot, model) > 0.0 && stencil.is_like(slot, model) => Kind::Plain,
            _ => Kind::Listed,
        };
        let kinds: Vec<Kind> = (0..stencil.grid.size).into_par_iter().map(kind).collect();
        let slots: Vec<usize> = (0..kinds.len()).into_par_iter().filter(|&slot| kinds[slot] == Kind::Listed).collect();
        let parts = slots.chunks(field.store.most_items(stencil.couplings.nrows()));
        let listed = parts.map(|slots| list(field, stencil, factors, slots)).collect::<Result<_>>()?;
        let (plain, workgroups) = plain(field, stencil, factors, &kinds)?;
        Ok(Self { plain, workgroups, listed })
    }

    pub fn step(&self, batch: &mut Batch, level: usize) {
        batch.launch(&self.plain, level, self.workgroups);
        batch.visit_all(&self.listed, level, 0);
    }
}

/// The kernel for the whole grid, and its workgroups.
fn plain(field: &Field, stencil: &Stencil, factors: &Factors, kinds: &[Kind]) -> Result<(Kernel, [usize; 3])> {
    let grid = &stencil.grid;
    let model = stencil.model();
    // If the model is itself no plain node, none is.
    let pairs = if kinds.contains(&Kind::Plain) { stencil.pairs() } else { Vec::new() };
    let unit = pairs.first().map_or(1.0, |pair| pair.1);
    let strengths = field.store.reals(field.length, |slot| match kinds.get(slot) {
        Some(Kind::Plain) => factors.gain(slot) * stencil.ratio(slot, model) * unit,
        Some(Kind::Idle) => 0.0,
        Some(Kind::Listed) | None => -1.0,
    })?;

    // The threads' axes are x, y in 3D, and the grid's last axis in 2D and 3D.
    let lines = match &grid.lines[..] {
        [x, last] => [Some(x), None, Some(last)],
        lines => from_fn(|axis| lines.get(axis)),
    };
    let nodes = lines.map(|line| line.map_or(1, |line| line.cells + 1));
    let strides = lines.map(|line| line.map_or(0, |line| line.stride));
    let width = if lines[1].is_some() { TILE_WIDTH } else { GROUP };
    let tile = [width, GROUP / width, if lines[2].is_some() { DEPTH } else { 1 }];

    // Written out, so that no driver leaves these in loops.
    let term = |(offset, weight): &(usize, f64)| format!(" + {:e} * bend(slot, {offset}u)", weight / unit);
    let pull =
        format!("fn pull(slot: u32) -> real {{ return real(0){}; }}", pairs.iter().map(term).collect::<String>());
    let loads = (0..tile[2]).map(|plane| format!("let node{plane} = load(slot + {plane}u * STRIDES[2]);"));
    let stores = (0..tile[2]).map(|plane| format!("store(node{plane});"));
    let column = format!("fn step_column(slot: u32) {{ {} }}", loads.chain(stores).collect::<String>());
    let kernel = Source::new(field)
        .reads("strengths", &strengths)
        .index("FIRST", grid.reach * strides.iter().sum::<usize>())
        .indices("NODES", nodes)
        .indices("STRIDES", strides)
        .indices("TILE", tile)
        .code(&pull)
        .code(&column)
        .code(include_str!("shaders/plain.wgsl"))
        .build()?;
    Ok((kernel, from_fn(|axis| nodes[axis].div_ceil(tile[axis]))))
}

fn list(field: &Field, stencil: &Stencil, factors: &Factors, slots: &[usize]) -> Result<List> {
    let coupling = |row: usize, item: usize| factors.gain(slots[item]) * stencil.couplings[[row, slots[item]]];
    let couplings = field.store.table(stencil.couplings.nrows(), slots.len(), coupling)?;
    let kernel = Source::new(field)
        .reads("slots", &field.store.indices(slots.len(), |item| slots[item])?)
        .reads("couplings", &couplings)
        .index("PAIRS", stencil.couplings.nrows() / 2)
        .indices("OFFSETS", stencil.pairs().into_iter().map(|pair| pair.0))
        .for_each(include_str!("shaders/listed.wgsl"))?;
    Ok(List { kernel, count: slots.len() })
}
