//! What the network's kernels need of a card: buffers of quads, and launches that are recorded once and replayed.

use bytemuck::Pod;
use rayon::prelude::*;
use wgpu::{Buffer, BufferSlice, BufferUsages, ComputePipeline, SubmissionIndex};

use super::source::Source;
use crate::device::{Card, fail, failure};
use crate::error::Error;

/// Bytes in four numbers, the unit of every buffer.
pub const QUAD: usize = 16;

/// A kernel with its buffers and its grid of workgroups.
#[derive(Clone)]
pub struct Launch {
    pipeline: ComputePipeline,
    buffers: wgpu::BindGroup,
    grid: [usize; 2],
}

impl Card {
    /// In one buffer. Kernels index them in 32 bits.
    pub(super) fn most_quads(&self) -> usize {
        (self.largest_buffer() / QUAD).min(u32::MAX as usize)
    }

    pub(super) fn zeros(&self, quads: usize) -> Buffer {
        if quads > self.most_quads() {
            let [asked, limit] = [quads, self.most_quads()].map(|quads| (quads * QUAD) >> 20);
            fail(Error::GpuMemory(format!("an array needs {asked} MiB, and this card allows {limit} MiB")));
        }
        self.buffer(quads.max(1) * QUAD, BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST)
    }

    /// A buffer of exactly these values.
    pub(super) fn upload<T: Pod>(&self, values: &[T]) -> Buffer {
        let buffer = self.buffer(size_of_val(values), BufferUsages::STORAGE | BufferUsages::COPY_DST);
        self.write(buffer.slice(..), values);
        buffer
    }

    /// It takes effect after the work that has been submitted.
    pub(super) fn write<T: Pod>(&self, place: BufferSlice, values: &[T]) {
        self.queue.write_buffer(place.buffer(), place.offset(), bytemuck::cast_slice(values));
    }

    /// Those that are new are compiled side by side.
    pub(super) fn kernels<const N: usize>(&self, sources: [Source; N]) -> [ComputePipeline; N] {
        let kernels: Vec<_> = sources.par_iter().map(|source| self.pipeline(source, || source.shader())).collect();
        kernels.try_into().expect("there is one for each source")
    }

    /// `buffers` are in the order of the kernel's bindings.
    pub(super) fn record(&self, kernel: &ComputePipeline, buffers: &[BufferSlice], grid: [usize; 2]) -> Launch {
        let resources = buffers.iter().map(|&buffer| buffer.try_into().expect("none is empty"));
        Launch { pipeline: kernel.clone(), buffers: self.bind(kernel, resources), grid }
    }

    pub(super) fn replay<'a>(&self, launches: impl IntoIterator<Item = &'a Launch>) -> SubmissionIndex {
        self.submit(|encoder| encode(encoder, launches)).unwrap_or_else(|error| fail(error))
    }

    pub(super) fn finish(&self, submission: SubmissionIndex) {
        self.wait(Some(submission)).unwrap_or_else(|error| fail(error));
    }

    /// What `place` holds after the `launches`.
    pub(super) fn read<'a>(&self, launches: impl IntoIterator<Item = &'a Launch>, place: BufferSlice) -> Vec<f32> {
        let copy = self.buffer(place.size() as usize, BufferUsages::MAP_READ | BufferUsages::COPY_DST);
        let (sender, receiver) = std::sync::mpsc::channel();
        let submission = self.submit(|encoder| {
            encode(encoder, launches);
            encoder.copy_buffer_to_buffer(place.buffer(), place.offset(), &copy, 0, place.size());
            encoder.map_buffer_on_submit(&copy, wgpu::MapMode::Read, .., move |_| sender.send(()).unwrap_or(()));
        });
        self.finish(submission.unwrap_or_else(|error| fail(error)));
        // Another thread that waits for this card may be the one that maps the copy.
        receiver.recv().ok();
        let bytes = copy.get_mapped_range(..).unwrap_or_else(|cause| fail(failure(cause)));
        bytemuck::pod_collect_to_vec(&bytes)
    }
}

fn encode<'a>(encoder: &mut wgpu::CommandEncoder, launches: impl IntoIterator<Item = &'a Launch>) {
    let mut pass = encoder.begin_compute_pass(&Default::default());
    for Launch { pipeline, buffers, grid } in launches {
        pass.set_pipeline(pipeline);
        pass.set_bind_group(0, buffers, &[]);
        pass.dispatch_workgroups(grid[0] as u32, grid[1] as u32, 1);
    }
}

/// `count` quads of a buffer, from quad `first` on.
pub fn quads(buffer: &Buffer, first: usize, count: usize) -> BufferSlice<'_> {
    buffer.slice((first * QUAD) as u64..((first + count) * QUAD) as u64)
}
