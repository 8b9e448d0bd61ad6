//! An open adapter: its buffers, its compiled kernels and its queue.
//!
//! Work is queued long before it runs, so a failure has no caller to go back to. It unwinds with an `Error` as its
//! payload, which the command line takes as it does a signal: it saves the journals and ends the process.

use std::sync::{Arc, Mutex, OnceLock};

use burn::cubecl::future::block_on;
use burn::tensor::Device;
use burn::tensor::wgpu::{WgpuSetup, wgpu};
use bytemuck::Pod;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use wgpu::{Buffer, BufferSlice, BufferUsages, Features, SubmissionIndex};

use super::source::Source;
use crate::error::Error;

/// Those that burn's kernels assume wherever the adapter has them.
const FEATURES: Features = Features::SHADER_F64
    .union(Features::SHADER_F16)
    .union(Features::SHADER_INT64)
    .union(Features::SHADER_FLOAT32_ATOMIC)
    .union(Features::SUBGROUP)
    .union(Features::TIMESTAMP_QUERY);

/// Bytes in four numbers, the unit of every buffer.
pub const QUAD: usize = 16;

pub struct Card {
    setup: WgpuSetup,
    pub limits: wgpu::Limits,
    kernels: Mutex<FxHashMap<Source, Kernel>>,
    burn: OnceLock<Device>,
}

#[derive(Clone)]
pub struct Kernel {
    pipeline: wgpu::ComputePipeline,
    layout: wgpu::BindGroupLayout,
}

/// A kernel with its buffers and its grid of workgroups, recorded once and replayed.
#[derive(Clone)]
pub struct Launch {
    pipeline: wgpu::ComputePipeline,
    buffers: wgpu::BindGroup,
    grid: [usize; 2],
}

impl Card {
    /// The error is the driver's own.
    pub(super) fn open(instance: &wgpu::Instance, adapter: &wgpu::Adapter) -> Result<Self, String> {
        let limits = adapter.limits();
        let request = wgpu::DeviceDescriptor {
            required_features: adapter.features() & FEATURES,
            required_limits: limits.clone(),
            memory_hints: wgpu::MemoryHints::MemoryUsage,
            ..Default::default()
        };
        let (device, queue) = block_on(adapter.request_device(&request)).map_err(|cause| with_causes(&cause))?;
        let backend = adapter.get_info().backend;
        let setup = WgpuSetup { instance: instance.clone(), adapter: adapter.clone(), device, queue, backend };
        let card = Self { setup, limits, kernels: Mutex::default(), burn: OnceLock::new() };
        card.catch_failures();
        Ok(card)
    }

    fn catch_failures(&self) {
        self.setup
            .device
            .set_device_lost_callback(|_, cause| fail(Error::Gpu(format!("the device was lost: {cause}"))));
        self.setup.device.on_uncaptured_error(Arc::new(|error| match error {
            wgpu::Error::OutOfMemory { source } => fail(Error::GpuMemory(with_causes(&*source))),
            other => fail(Error::Gpu(other.to_string())),
        }));
    }

    /// The same card, for burn's tensors and cubecl's kernels. Their runtime starts on the first call.
    pub fn device(&self) -> &Device {
        self.burn.get_or_init(|| {
            let device = Device::wgpu_options().setup(self.setup.clone()).init();
            // That runtime sets handlers of its own.
            self.catch_failures();
            device.unwrap_or_else(|cause| fail(Error::Gpu(cause.to_string())))
        })
    }

    /// The most quads in one buffer. Kernels index them in 32 bits.
    pub(super) fn largest_buffer(&self) -> usize {
        let bytes = self.limits.max_buffer_size.min(self.limits.max_storage_buffer_binding_size);
        (bytes / QUAD as u64).min(u32::MAX.into()) as usize
    }

    pub(super) fn zeros(&self, quads: usize) -> Buffer {
        if quads > self.largest_buffer() {
            let [asked, limit] = [quads, self.largest_buffer()].map(|quads| (quads * QUAD) >> 20);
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

    fn buffer(&self, bytes: usize, usage: BufferUsages) -> Buffer {
        let description = wgpu::BufferDescriptor { label: None, size: bytes as u64, usage, mapped_at_creation: false };
        self.setup.device.create_buffer(&description)
    }

    /// It takes effect after the work that has been submitted.
    pub(super) fn write<T: Pod>(&self, place: BufferSlice, values: &[T]) {
        self.setup.queue.write_buffer(place.buffer(), place.offset(), bytemuck::cast_slice(values));
    }

    /// Those that are new are compiled side by side.
    pub(super) fn kernels<const N: usize>(&self, sources: [Source; N]) -> [Kernel; N] {
        let known = || self.kernels.lock().expect("no holder panics");
        let new: Vec<&Source> = sources.iter().filter(|source| !known().contains_key(source)).collect();
        let compiled: Vec<_> = new.into_par_iter().map(|source| (source.clone(), self.compile(source))).collect();
        known().extend(compiled);
        sources.map(|source| known()[&source].clone())
    }

    fn compile(&self, source: &Source) -> Kernel {
        let device = &self.setup.device;
        let label = Some(source.entry);
        let entry = |(read_only, binding)| wgpu::BindGroupLayoutEntry {
            binding,
            visibility: wgpu::ShaderStages::COMPUTE,
            ty: wgpu::BindingType::Buffer {
                ty: wgpu::BufferBindingType::Storage { read_only },
                has_dynamic_offset: false,
                min_binding_size: None,
            },
            count: None,
        };
        let entries: Vec<_> = source.is_read_only().zip(0..).map(entry).collect();
        let layout = device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label, entries: &entries });
        let layouts = wgpu::PipelineLayoutDescriptor { label, bind_group_layouts: &[Some(&layout)], immediate_size: 0 };
        let text = wgpu::ShaderModuleDescriptor { label, source: wgpu::ShaderSource::Wgsl(source.text().into()) };
        // SAFETY: every loop of the kernels ends, and they clamp or test each index that could pass a buffer's end.
        let module = unsafe { device.create_shader_module_trusted(text, wgpu::ShaderRuntimeChecks::unchecked()) };
        let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label,
            layout: Some(&device.create_pipeline_layout(&layouts)),
            module: &module,
            entry_point: label,
            compilation_options: wgpu::PipelineCompilationOptions {
                zero_initialize_workgroup_memory: false,
                ..Default::default()
            },
            cache: None,
        });
        Kernel { pipeline, layout }
    }

    /// `buffers` are in the order of the kernel's bindings.
    pub(super) fn record(&self, kernel: &Kernel, buffers: &[BufferSlice], grid: [usize; 2]) -> Launch {
        let resources = buffers.iter().map(|&buffer| buffer.try_into().expect("none is empty")).zip(0..);
        let entries: Vec<_> = resources.map(|(resource, binding)| wgpu::BindGroupEntry { binding, resource }).collect();
        let group = wgpu::BindGroupDescriptor { label: None, layout: &kernel.layout, entries: &entries };
        Launch { pipeline: kernel.pipeline.clone(), buffers: self.setup.device.create_bind_group(&group), grid }
    }

    fn encode<'a>(&self, launches: impl IntoIterator<Item = &'a Launch>) -> wgpu::CommandEncoder {
        let mut encoder = self.setup.device.create_command_encoder(&Default::default());
        let mut pass = encoder.begin_compute_pass(&Default::default());
        for Launch { pipeline, buffers, grid } in launches {
            pass.set_pipeline(pipeline);
            pass.set_bind_group(0, buffers, &[]);
            pass.dispatch_workgroups(grid[0] as u32, grid[1] as u32, 1);
        }
        drop(pass);
        encoder
    }

    pub(super) fn submit<'a>(&self, launches: impl IntoIterator<Item = &'a Launch>) -> SubmissionIndex {
        self.setup.queue.submit([self.encode(launches).finish()])
    }

    /// The thread sleeps meanwhile.
    pub(super) fn wait(&self, submission: SubmissionIndex) {
        let until = wgpu::PollType::Wait { submission_index: Some(submission), timeout: None };
        self.setup.device.poll(until).unwrap_or_else(|cause| fail(Error::Gpu(with_causes(&cause))));
    }

    /// What `place` holds after the `launches`.
    pub(super) fn read<'a>(&self, launches: impl IntoIterator<Item = &'a Launch>, place: BufferSlice) -> Vec<f32> {
        let copy = self.buffer(place.size() as usize, BufferUsages::MAP_READ | BufferUsages::COPY_DST);
        let mut encoder = self.encode(launches);
        encoder.copy_buffer_to_buffer(place.buffer(), place.offset(), &copy, 0, place.size());
        let (sender, receiver) = std::sync::mpsc::channel();
        encoder.map_buffer_on_submit(&copy, wgpu::MapMode::Read, .., move |_| sender.send(()).unwrap_or(()));
        self.wait(self.setup.queue.submit([encoder.finish()]));
        // Another thread that waits for this card may be the one that maps the copy.
        receiver.recv().ok();
        let bytes = copy.get_mapped_range(..).unwrap_or_else(|cause| fail(Error::Gpu(with_causes(&cause))));
        bytemuck::pod_collect_to_vec(&bytes)
    }

    #[cfg(test)]
    pub(super) fn lose(&self) {
        self.setup.device.destroy();
    }
}

/// `count` quads of a buffer, from quad `first` on.
pub fn quads(buffer: &Buffer, first: usize, count: usize) -> BufferSlice<'_> {
    buffer.slice((first * QUAD) as u64..((first + count) * QUAD) as u64)
}

fn fail(error: Error) -> ! {
    std::panic::panic_any(error)
}

fn with_causes(error: &dyn std::error::Error) -> String {
    let causes = std::iter::successors(Some(error), |error| error.source());
    causes.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}
