//! The launches of many steps, gathered into one submission.

use std::ops::Range;

use super::field::Field;
use super::kernel::{Call, GROUP, Kernel};
use super::store::{Array, parts};
use crate::error::Result;

/// Launches in a submission, and the bytes between their arguments, which suit every adapter's alignment.
pub const MOST_CALLS: usize = 1 << 10;
pub const CALL_SPACING: usize = 256;
/// Workgroups along one axis of a launch. Every adapter allows this many.
const MOST_GROUPS: usize = (1 << 16) - 1;

struct Launch {
    pipeline: wgpu::ComputePipeline,
    group: wgpu::BindGroup,
    call: Call,
    workgroups: [usize; 3],
}

/// Numbers that the CPU hands to the launches of a batch, and for some of them a slot.
pub struct Feed {
    pub values: Array,
    pub slots: Array,
    pub capacity: usize,
}

pub struct Batch {
    pub feed: Feed,
    launches: Vec<Launch>,
    values: Vec<f64>,
    slots: Vec<u32>,
    /// The submission that may still be running.
    running: Option<wgpu::SubmissionIndex>,
}

/// A kernel with the length of its list.
pub struct List {
    pub kernel: Kernel,
    pub count: usize,
}

impl Batch {
    /// It can feed so many numbers at once.
    pub fn new(field: &Field, capacity: usize) -> Result<Self> {
        let feed =
            Feed { values: field.store.zeros(capacity)?, slots: field.store.indices(capacity, |_| 0)?, capacity };
        Ok(Self { feed, launches: Vec::new(), values: Vec::new(), slots: Vec::new(), running: None })
    }

    /// Launches a kernel whose `next` is this `level`.
    pub fn launch(&mut self, kernel: &Kernel, level: usize, workgroups: [usize; 3]) {
        self.push(kernel, [level, 0, 0, 0], workgroups);
    }

    /// Likewise on some `items` of a list. `fed` is what `feed` gave, for a kernel that reads the feed.
    pub fn visit(&mut self, kernel: &Kernel, level: usize, items: Range<usize>, fed: usize) {
        for part in parts(items.len(), MOST_GROUPS * GROUP) {
            let call = [level, items.start + part.start, items.start + part.end, fed];
            self.push(kernel, call, [part.len().div_ceil(GROUP), 1, 1]);
        }
    }

    /// Likewise on whole lists.
    pub fn visit_all(&mut self, lists: &[List], level: usize, fed: usize) {
        lists.iter().for_each(|list| self.visit(&list.kernel, level, 0..list.count, fed));
    }

    fn push(&mut self, kernel: &Kernel, call: [usize; 4], workgroups: [usize; 3]) {
        let group = kernel.groups[call[0] % 2].clone();
        self.launches.push(Launch {
            pipeline: kernel.pipeline.clone(),
            group,
            call: call.map(|x| x as u32),
            workgroups,
        });
    }

    /// Where in the feed the next launches find `values`, and their `slots` if they have any.
    pub fn feed(&mut self, field: &Field, values: &[f64], slots: &[u32]) -> Result<usize> {
        if self.values.len() + values.len() > self.feed.capacity {
            self.submit(field)?;
        }
        let start = self.values.len();
        self.values.extend(values);
        if !slots.is_empty() {
            self.slots.resize(start, 0);
            self.slots.extend(slots);
        }
        Ok(start)
    }

    /// Sends what is gathered, and waits for the submission before it. So the card has work while more is gathered.
    pub fn submit(&mut self, field: &Field) -> Result<()> {
        let card = field.store.card;
        field.store.post(&self.feed.values, &self.values)?;
        card.checked(|| card.queue.write_buffer(&self.feed.slots.buffer, 0, bytemuck::cast_slice(&self.slots)))?;
        for launches in self.launches.chunks(MOST_CALLS) {
            let submission = card.submit(|encoder| record(encoder, field, launches))?;
            if let Some(earlier) = self.running.replace(submission) {
                card.wait(Some(earlier))?;
            }
        }
        self.launches.clear();
        self.values.clear();
        self.slots.clear();
        Ok(())
    }
}

fn record(encoder: &mut wgpu::CommandEncoder, field: &Field, launches: &[Launch]) {
    let mut calls = vec![0; launches.len() * CALL_SPACING];
    let mut pass = encoder.begin_compute_pass(&Default::default());
    for (launch, offset) in launches.iter().zip((0..).step_by(CALL_SPACING)) {
        calls[offset..][..size_of::<Call>()].copy_from_slice(bytemuck::bytes_of(&launch.call));
        pass.set_pipeline(&launch.pipeline);
        pass.set_bind_group(0, &launch.group, &[offset as u32]);
        let [x, y, z] = launch.workgroups.map(|count| count as u32);
        pass.dispatch_workgroups(x, y, z);
    }
    field.store.card.queue.write_buffer(&field.calls, 0, &calls);
}
