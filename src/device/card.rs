//! An open adapter: its buffers, its compiled kernels, its queue and its failures.
//!
//! Work within `checked` gives its failure as an error. Any other work may be queued long before it runs, and has no
//! caller to go back to. Its failure unwinds with an `Error`, on which the command line saves the journals and exits.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, Mutex, Once, OnceLock};

use pollster::block_on;
use rustc_hash::FxHashMap;
use wgpu::{BufferBindingType, ComputePipeline, Features};

use crate::error::{Error, Result};

/// wgpu panics with these words if the device is lost while it waits.
const FAILED_WAIT: &str = "Error in Device::poll";

pub struct Card {
    pub name: String,
    /// Whether it has a memory of its own.
    pub is_discrete: bool,
    pub has_f64: bool,
    pub limits: wgpu::Limits,
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    /// By the hash of their key.
    pipelines: Mutex<FxHashMap<u64, ComputePipeline>>,
    /// Why the device was lost, if it was.
    loss: Arc<OnceLock<String>>,
}

/// A kernel in WGSL. Each of its loops must end, and without `checks` it must keep within its buffers.
pub struct Shader {
    pub text: String,
    pub entry: &'static str,
    /// In their order. A uniform gets its offset at each launch.
    pub bindings: Vec<BufferBindingType>,
    pub checks: wgpu::ShaderRuntimeChecks,
}

impl Card {
    /// The error is the driver's own.
    pub(super) fn open(adapter: &wgpu::Adapter) -> Result<Self, String> {
        let request = wgpu::DeviceDescriptor {
            required_features: adapter.features() & Features::SHADER_F64,
            required_limits: adapter.limits(),
            memory_hints: wgpu::MemoryHints::MemoryUsage,
            ..Default::default()
        };
        let (device, queue) = block_on(adapter.request_device(&request)).map_err(|cause| with_causes(&cause))?;
        let loss = Arc::new(OnceLock::new());
        let [written, read] = [loss.clone(), loss.clone()];
        device.set_device_lost_callback(move |reason, words| drop(written.set(format!("{reason:?}: {words}"))));
        device.on_uncaptured_error(Arc::new(move |error| fail(lost(&read).unwrap_or_else(|| explained(error)))));
        let description = adapter.get_info();
        Ok(Self {
            name: description.name,
            is_discrete: description.device_type == wgpu::DeviceType::DiscreteGpu,
            has_f64: request.required_features.contains(Features::SHADER_F64),
            limits: request.required_limits,
            device,
            queue,
            pipelines: Mutex::default(),
            loss,
        })
    }

    /// In bytes, the most that one binding takes.
    pub fn largest_buffer(&self) -> usize {
        self.limits.max_buffer_size.min(self.limits.max_storage_buffer_binding_size) as usize
    }

    pub fn buffer(&self, bytes: usize, usage: wgpu::BufferUsages) -> wgpu::Buffer {
        let description = wgpu::BufferDescriptor { label: None, size: bytes as u64, usage, mapped_at_creation: false };
        self.device.create_buffer(&description)
    }

    /// It is compiled once for each `key`.
    pub fn pipeline(&self, key: impl Hash, shader: impl FnOnce() -> Shader) -> ComputePipeline {
        let key = BuildHasherDefault::<DefaultHasher>::new().hash_one(key);
        let known = || self.pipelines.lock().expect("no holder panics");
        let found = known().get(&key).cloned();
        found.unwrap_or_else(|| {
            let pipeline = self.compile(shader());
            known().insert(key, pipeline.clone());
            pipeline
        })
    }

    fn compile(&self, Shader { text, entry, bindings, checks }: Shader) -> ComputePipeline {
        let label = Some(entry);
        let describe = |(ty, binding)| wgpu::BindGroupLayoutEntry {
            binding,
            visibility: wgpu::ShaderStages::COMPUTE,
            ty: wgpu::BindingType::Buffer {
                ty,
                has_dynamic_offset: ty == BufferBindingType::Uniform,
                min_binding_size: None,
            },
            count: None,
        };
        let entries: Vec<_> = bindings.into_iter().zip(0..).map(describe).collect();
        let group = self.device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label, entries: &entries });
        let layout = wgpu::PipelineLayoutDescriptor { label, bind_group_layouts: &[Some(&group)], immediate_size: 0 };
        let source = wgpu::ShaderModuleDescriptor { label, source: wgpu::ShaderSource::Wgsl(text.into()) };
        // SAFETY: a `Shader` needs none of the checks that it goes without.
        let module = unsafe { self.device.create_shader_module_trusted(source, checks) };
        self.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label,
            layout: Some(&self.device.create_pipeline_layout(&layout)),
            module: &module,
            entry_point: label,
            compilation_options: wgpu::PipelineCompilationOptions {
                zero_initialize_workgroup_memory: false,
                ..Default::default()
            },
            cache: None,
        })
    }

    /// The `resources` are in the order of the kernel's bindings.
    pub fn bind<'a>(
        &self,
        pipeline: &ComputePipeline,
        resources: impl IntoIterator<Item = wgpu::BindingResource<'a>>,
    ) -> wgpu::BindGroup {
        let entry = |(resource, binding)| wgpu::BindGroupEntry { binding, resource };
        let entries: Vec<_> = resources.into_iter().zip(0..).map(entry).collect();
        let layout = pipeline.get_bind_group_layout(0);
        self.device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout: &layout, entries: &entries })
    }

    /// Does `work` with the device, and gives the driver's words if that fails.
    pub fn checked<T>(&self, work: impl FnOnce() -> T) -> Result<T> {
        use wgpu::ErrorFilter::{Internal, OutOfMemory, Validation};
        let [invalid, internal, memory] =
            [Validation, Internal, OutOfMemory].map(|kind| self.device.push_error_scope(kind));
        let result = work();
        // A buffer that memory could not hold also makes each use of it invalid.
        let error = [memory, internal, invalid].map(|scope| block_on(scope.pop())).into_iter().flatten().next();
        lost(&self.loss).or(error.map(explained)).map_or(Ok(result), Err)
    }

    pub fn submit(&self, record: impl FnOnce(&mut wgpu::CommandEncoder)) -> Result<wgpu::SubmissionIndex> {
        let submission = self.checked(|| {
            let mut encoder = self.device.create_command_encoder(&Default::default());
            record(&mut encoder);
            self.queue.submit([encoder.finish()])
        })?;
        submission.ok_or_else(|| Error::Gpu("it took no more work".into()))
    }

    /// Sleeps until one submission is done, or all are.
    pub fn wait(&self, submission_index: Option<wgpu::SubmissionIndex>) -> Result<()> {
        static QUIET: Once = Once::new();
        QUIET.call_once(|| {
            let usual = panic::take_hook();
            panic::set_hook(Box::new(move |panic| {
                if !panic.payload_as_str().is_some_and(|words| words.starts_with(FAILED_WAIT)) {
                    usual(panic);
                }
            }));
        });
        let poll = || self.device.poll(wgpu::PollType::Wait { submission_index, timeout: None });
        match self.checked(|| panic::catch_unwind(AssertUnwindSafe(poll)))? {
            Ok(status) => status.map(drop).map_err(failure),
            Err(panic) => Err(Error::Gpu(on_one_line(panic.downcast_ref().map_or(FAILED_WAIT, String::as_str)))),
        }
    }
}

pub fn fail(error: Error) -> ! {
    panic::panic_any(error)
}

pub fn failure(cause: impl std::error::Error) -> Error {
    Error::Gpu(with_causes(&cause))
}

fn lost(loss: &OnceLock<String>) -> Option<Error> {
    loss.get().map(|cause| Error::Gpu(format!("the device was lost: {cause}")))
}

fn explained(error: wgpu::Error) -> Error {
    match error {
        wgpu::Error::OutOfMemory { source } => Error::GpuMemory(with_causes(&*source)),
        other => Error::Gpu(on_one_line(&other.to_string())),
    }
}

fn with_causes(error: &dyn std::error::Error) -> String {
    let causes = std::iter::successors(Some(error), |error| error.source());
    causes.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}

fn on_one_line(words: &str) -> String {
    words.split_whitespace().collect::<Vec<_>>().join(" ")
}
