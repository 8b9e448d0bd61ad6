//! What all kernels of one solve share on the card.

use rayon::prelude::*;
use wgpu::BufferUsages;

use super::batch::{CALL_SPACING, MOST_CALLS};
use super::nodes::DEPTH;
use super::store::{self, Array, Store};
use crate::error::Result;
use crate::reference::factors::Factors;
use crate::reference::leapfrog::first_levels;
use crate::reference::stencil::Stencil;

pub struct Field<'a> {
    pub store: Store<'a>,
    /// The last even level and the last odd one.
    pub levels: [Array; 2],
    /// Numbers in a level: its slots, and the planes that the last threads reach beyond them.
    pub length: usize,
    /// By slot, 1 − keep, if the field `is_lossy`. In f32 keep itself would round a weak loss away.
    pub losses: Array,
    pub is_lossy: bool,
    /// The arguments of a batch's launches.
    pub calls: wgpu::Buffer,
}

impl<'a> Field<'a> {
    /// At level 0.
    pub fn new(store: Store<'a>, stencil: &Stencil, factors: &Factors) -> Result<Self> {
        let (grid, sources) = (&stencil.grid, &stencil.problem.sources);
        let length = grid.size + DEPTH * grid.plane();
        let levels = [store.zeros(length)?, store.zeros(length)?];
        if !(sources.initial_value.is_zero() && sources.initial_velocity.is_zero()) {
            let [now, before] = first_levels(stencil, factors);
            store.fill(&levels[0], grid.size, |slot| now[slot])?;
            // With twice the velocity, the first step is any other step times `start` in `shaders/common.wgsl`.
            store.fill(&levels[1], grid.size, |slot| before[slot] + (before[slot] - now[slot]))?;
        }
        let is_lossy = stencil.slots.par_iter().any(|&slot| stencil.friction[slot] != 0.0);
        let losses = store.zeros(if is_lossy { length } else { 1 })?;
        if is_lossy {
            store.fill(&losses, grid.size, |slot| 1.0 - factors.keep(slot, false))?;
        }
        let calls =
            store::buffer(store.card, MOST_CALLS * CALL_SPACING, BufferUsages::UNIFORM | BufferUsages::COPY_DST)?;
        Ok(Self { store, levels, length, losses, is_lossy, calls })
    }
}
