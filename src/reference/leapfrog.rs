//! Leapfrog in time, in an order that reads memory seldom.
//!
//! Each new level overwrites the one before last. The grid is cut into slabs across its last axis, and a wavefront
//! takes each slab through several steps while it is in cache. Threads share the grid by regions: first each region
//! goes as far as it can alone, a slab less on either side with each step, and then the seams between them are filled.

use std::ops::Range;
use std::time::Instant;

use rayon::prelude::*;

use super::clock::Clock;
use super::drives::Moment;
use super::factors::Factors;
use super::ghosts::{self, Ghost};
use super::layer::Layer;
use super::relaxation::Memory;
use super::stencil::Stencil;
use super::update::Update;

/// Slots in a slab, unless one plane has more.
const SLAB: usize = 1 << 12;
/// The most steps in one pass over the grid, and the most regions.
const DEPTH: usize = 8;
const REGIONS: usize = 8;

/// Part of a field, addressed by the slots of the whole.
pub struct Strip<T> {
    pub first: usize,
    pub values: T,
}

/// Sees one slab, which is whole planes, at each level in turn, the first included.
pub trait Watcher: Send {
    fn watch(&mut self, level: usize, slab: Strip<&[f64]>);
}

impl Watcher for () {
    fn watch(&mut self, _: usize, _: Strip<&[f64]>) {}
}

struct Slab<'a, W> {
    slots: Range<usize>,
    layers: Vec<Layer>,
    memory: Option<Memory>,
    ghosts: Vec<&'a Ghost>,
    watcher: &'a mut W,
}

/// Neighbouring slabs, with their parts of both levels.
struct Region<'a, 'b, W> {
    slabs: &'b mut [Slab<'a, W>],
    levels: [Strip<&'b mut [f64]>; 2],
}

/// A field on its way through time.
pub struct Leapfrog<'a, W> {
    stencil: &'a Stencil<'a>,
    update: Update<'a>,
    dt: f64,
    /// The last even level and the last odd one.
    levels: [Vec<f64>; 2],
    slabs: Vec<Slab<'a, W>>,
    done: usize,
    /// What the steps themselves have taken.
    pub seconds: f64,
}

impl<'a, W: Watcher> Leapfrog<'a, W> {
    /// At level 0, with a watcher for each of `slabs`.
    pub fn new(stencil: &'a Stencil, clock: Clock, slabs: &[Range<usize>], watchers: &'a mut [W]) -> Self {
        let update = Update::new(stencil, clock);
        let levels = first_levels(stencil, &update.factors);
        let slab = |(slots, watcher): (&Range<usize>, _)| Slab {
            slots: slots.clone(),
            layers: Vec::new(),
            memory: stencil.relaxation.memory(slots.clone(), clock.dt, |slot| update.factors.gain(slot)),
            ghosts: Vec::new(),
            watcher,
        };
        let mut slabs: Vec<Slab<W>> = slabs.iter().zip(watchers).map(slab).collect();
        for ghost in &stencil.ghosts {
            let owner = slabs.partition_point(|slab| slab.slots.end <= ghost.slot);
            slabs[owner].ghosts.push(ghost);
        }
        for Slab { slots, watcher, .. } in &mut slabs {
            watcher.watch(0, Strip { first: slots.start, values: &levels[0][slots.clone()] });
        }
        Self { stencil, update, dt: clock.dt, levels, slabs, done: 0, seconds: 0.0 }
    }

    /// The newest level, and the one before.
    pub fn levels(&self) -> [&[f64]; 2] {
        [0, 1].map(|age| &self.levels[(self.done + age) % 2][..])
    }

    /// Takes so many more steps. `between` is called with all steps done whenever all watchers have seen the same levels.
    pub fn advance(&mut self, steps: usize, mut between: impl FnMut(usize, &mut [&mut W])) {
        // A region must be wider than the seams that reach into it from both sides.
        let count = self.slabs.len();
        let regions = if count < 16 { 1 } else { (count / (8 * DEPTH)).clamp(2, REGIONS).next_multiple_of(2) };
        let deepest = if regions == 1 { DEPTH } else { DEPTH.min(count / regions / 2 - 1) };
        let seams: Vec<usize> = (1..regions).map(|region| region * count / regions).collect();
        let end = self.done + steps;
        while self.done < end {
            if self.done < 2 {
                self.update.set_gains(self.done == 0);
                let layers = |slots: Range<usize>| Layer::all(self.stencil, slots, &self.update.gain, self.dt);
                self.slabs.par_iter_mut().for_each(|slab| slab.layers = layers(slab.slots.clone()));
            }
            let started = Instant::now();
            self.pass(if self.done == 0 { 1 } else { deepest.min(end - self.done) }, &seams);
            self.seconds += started.elapsed().as_secs_f64();
            between(self.done, &mut self.slabs.iter_mut().map(|slab| &mut *slab.watcher).collect::<Vec<_>>());
        }
    }

    /// Takes `depth` steps in one pass over the grid.
    fn pass(&mut self, depth: usize, seams: &[usize]) {
        let Self { update, levels, slabs, done, .. } = self;
        let moments: Vec<Moment> = (*done..*done + depth).map(|step| update.drives.moment(step)).collect();
        let ends: Vec<usize> = [&[0], seams, &[slabs.len()]].concat();
        let mut alone = Region::all(slabs, levels, ends.windows(2).map(|ends| ends[0]..ends[1]));
        alone.par_iter_mut().with_max_len(1).enumerate().for_each(|(index, region)| {
            let length = region.slabs.len();
            let [before, after] = [index > 0, index < seams.len()].map(usize::from);
            region.advance(update, &moments, |lag| before * (lag + 1)..length - after * (lag + 1));
        });
        let mut at_seams = Region::all(slabs, levels, seams.iter().map(|seam| seam - depth - 1..seam + depth + 1));
        at_seams
            .par_iter_mut()
            .with_max_len(1)
            .for_each(|region| region.advance(update, &moments, |lag| depth - lag..depth + lag + 2));
        *done += depth;
    }
}

/// Level 0, and the level that a steady velocity would put before it. In a medium that relaxes, the initial velocity is
/// an impulse, as from a source at the start.
pub fn first_levels(stencil: &Stencil, factors: &Factors) -> [Vec<f64>; 2] {
    let (grid, problem) = (&stencil.grid, stencil.problem);
    let values = grid.either_side(&problem.sources.initial_value, &stencil.slots);
    // A node that owns a sliver of the domain lies outside it, where the formula need not hold.
    let holds = |value: &f64| problem.wall.is_none() || value.is_finite();
    let now = grid.by_slot(&stencil.slots, |index, _| Some(values[index]).filter(holds)).into_raw_vec_and_offset().0;
    let mut before: Vec<f64> = now.par_iter().copied().collect();
    if !problem.sources.initial_velocity.is_zero() {
        let velocities = stencil.initial_velocities(factors.dt);
        let step_back = |(slot, u): (usize, &mut f64)| *u -= factors.dt * velocities[slot] / factors.inertia(slot);
        before.par_iter_mut().enumerate().for_each(step_back);
    }
    let mut levels = [now, before];
    ghosts::fill(&stencil.ghosts, &mut Strip { first: 0, values: &mut levels[0] });
    levels
}

/// The slots of each slab. If a ghost would follow from another slab, as across a periodic last axis or beside a
/// curved wall, the grid stays whole.
pub fn slabs(stencil: &Stencil) -> Vec<Range<usize>> {
    let (grid, plane) = (&stencil.grid, stencil.grid.plane());
    let length = (SLAB / plane).max(grid.reach) * plane;
    // The first and the last slab also hold the ghost planes, and what those mirror.
    let rim = length.max((2 * grid.reach + 1) * plane);
    let mut starts: Vec<usize> = [0].into_iter().chain((rim..grid.size.saturating_sub(rim)).step_by(length)).collect();
    let owner = |slot: usize| starts.partition_point(|start| *start <= slot);
    if stencil.ghosts.iter().any(|ghost| ghost.sources.iter().any(|source| owner(source.0) != owner(ghost.slot))) {
        starts.truncate(1);
    }
    starts.iter().zip(starts[1..].iter().chain([&grid.size])).map(|(start, end)| *start..*end).collect()
}

impl<'a, T> Strip<&'a mut [T]> {
    /// Splits off `slots`, and drops what comes before them.
    fn take(&mut self, slots: Range<usize>) -> Strip<&'a mut [T]> {
        let taken = self.values.split_off_mut(..slots.end - self.first).expect("the slots lie within the field");
        let values = &mut taken[slots.start - std::mem::replace(&mut self.first, slots.end)..];
        Strip { first: slots.start, values }
    }
}

impl<'a, 'b, W: Watcher> Region<'a, 'b, W> {
    /// `ranges` of slabs are in order, and apart.
    fn all(
        slabs: &'b mut [Slab<'a, W>],
        levels: &'b mut [Vec<f64>; 2],
        ranges: impl Iterator<Item = Range<usize>>,
    ) -> Vec<Self> {
        let (mut slabs, mut levels) = (
            Strip { first: 0, values: slabs },
            levels.each_mut().map(|level| Strip { first: 0, values: &mut level[..] }),
        );
        let region = |range: Range<usize>| {
            let slabs = slabs.take(range).values;
            let slots = slabs[0].slots.start..slabs[slabs.len() - 1].slots.end;
            Self { slabs, levels: levels.each_mut().map(|level| level.take(slots.clone())) }
        };
        ranges.map(region).collect()
    }

    /// Takes the slabs `active(lag)` through the step of each moment. Each step follows one slab behind the one before.
    fn advance(&mut self, update: &Update, moments: &[Moment], active: impl Fn(usize) -> Range<usize>) {
        for front in 0..self.slabs.len() + moments.len() - 1 {
            for (lag, moment) in
                moments.iter().enumerate().take(front + 1).filter(|(lag, _)| active(*lag).contains(&(front - lag)))
            {
                let (Slab { slots, layers, memory, ghosts, watcher }, [even, odd]) =
                    (&mut self.slabs[front - lag], &mut self.levels);
                let (current, next) = if moment.step % 2 == 0 { (even, odd) } else { (odd, even) };
                let current = Strip { first: current.first, values: &*current.values };
                let mut next = Strip { first: next.first, values: &mut *next.values }.take(slots.clone());
                update.propagate(&current, &mut next);
                layers.iter_mut().for_each(|layer| layer.apply(&current, &mut next));
                memory.iter().for_each(|memory| memory.apply(&mut next));
                update.drive(&current, &mut next, moment);
                memory.iter_mut().for_each(|memory| memory.remember(&current, &next));
                ghosts::fill(ghosts.iter().copied(), &mut next);
                watcher.watch(moment.step + 1, Strip { first: next.first, values: next.values });
            }
        }
    }
}
