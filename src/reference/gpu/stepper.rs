//! A field on its way through time on the card.

use std::time::Instant;

use super::batch::{Batch, List};
use super::field::Field;
use super::forces::{self, Driver};
use super::memories;
use super::nodes::Nodes;
use super::sparse::{self, Fixers};
use super::store::Store;
use crate::config::schema::Precision;
use crate::device::Card;
use crate::error::Result;
use crate::reference::clock::Clock;
use crate::reference::drives::Drives;
use crate::reference::factors::Factors;
use crate::reference::stencil::Stencil;

/// Updates of a node in one submission: milliseconds on a fast card, and on a slow one well short of the two seconds
/// after which a desktop resets it.
const BATCH_UPDATES: usize = 1 << 28;
/// The most steps in one. The card waits while the first is gathered.
const BATCH_STEPS: usize = 64;

pub struct Stepper<'a> {
    pub field: Field<'a>,
    pub batch: Batch,
    drives: Drives<'a>,
    fixers: Fixers,
    nodes: Nodes,
    /// Layers, springs and diagonals.
    additions: Vec<List>,
    /// For each of `Drives::forcings`, and of `Drives::fixed`.
    forces: Vec<Driver>,
    values: Vec<Option<Driver>>,
    relaxation: Vec<List>,
    ghosts: Vec<List>,
    batch_steps: usize,
    pub done: usize,
    /// What the steps themselves have taken.
    pub seconds: f64,
}

impl<'a> Stepper<'a> {
    /// At level 0.
    pub fn new(card: &'a Card, precision: Precision, stencil: &'a Stencil, clock: Clock) -> Result<Self> {
        let factors = Factors::new(stencil, clock);
        let field = Field::new(Store::new(card, precision)?, stencil, &factors)?;
        let drives = Drives::new(stencil, clock, &factors);
        let fixers = Fixers::new(stencil, &drives);
        let batch = Batch::new(&field, forces::feed_capacity(&field, &drives))?;
        let mut additions = memories::layers(&field, stencil, &factors, &fixers)?;
        additions.extend(sparse::links(&field, stencil, &factors, &fixers)?);
        let driver = |forcing, fixer| Driver::new(&field, &batch.feed, &fixers, forcing, fixer);
        let values =
            drives.fixed.iter().enumerate().map(|(face, (_, values))| Some(driver(values.as_ref()?, Some(face))));
        Ok(Self {
            nodes: Nodes::new(&field, stencil, &factors, &fixers)?,
            additions,
            forces: drives.forcings().map(|forcing| driver(forcing, None)).collect::<Result<_>>()?,
            values: values.map(Option::transpose).collect::<Result<_>>()?,
            relaxation: memories::relaxation(&field, stencil, &factors, &fixers)?,
            ghosts: sparse::ghosts(&field, stencil)?,
            batch_steps: (BATCH_UPDATES / stencil.grid.size).clamp(1, BATCH_STEPS),
            field,
            batch,
            drives,
            fixers,
            done: 0,
            seconds: 0.0,
        })
    }

    /// What the user should know about how it runs.
    pub fn note(&self) -> Option<String> {
        let note = "a source that is no sum of products f(x)·g(t) was evaluated on the CPU at each step";
        self.drives.all().any(|forcing| forcing.is_mixed()).then(|| note.into())
    }

    /// Takes so many more steps. `watch` may add launches that read each new level, and `progress` is told all steps done.
    pub fn advance(&mut self, steps: usize, watch: impl Fn(&mut Batch, usize), progress: &dyn Fn(usize)) -> Result<()> {
        let started = Instant::now();
        let end = self.done + steps;
        while self.done < end {
            self.step()?;
            watch(&mut self.batch, self.done);
            if self.done == 1 || self.done == end || self.done.is_multiple_of(self.batch_steps) {
                self.batch.submit(&self.field)?;
                progress(self.done);
            }
        }
        self.field.store.card.wait(None)?;
        self.seconds += started.elapsed().as_secs_f64();
        Ok(())
    }

    fn step(&mut self) -> Result<()> {
        let Self { field, batch, fixers, .. } = self;
        let moment = self.drives.moment(self.done);
        let level = self.done + 1;
        self.nodes.step(batch, level);
        batch.visit_all(&self.additions, level, 0);
        for (forcing, force) in &moment.forces {
            self.forces[*forcing].apply(batch, field, fixers, force, level)?;
        }
        batch.visit_all(&self.relaxation, level, 0);
        for (driver, values) in self.values.iter().flatten().zip(moment.values.iter().flatten()) {
            driver.apply(batch, field, fixers, values, level)?;
        }
        batch.visit_all(&self.ghosts, level, 0);
        self.done = level;
        Ok(())
    }
}
