//! A kernel: WGSL from `shaders/`, behind the constants and the arrays that it names.

use std::fmt::Display;

use wgpu::{BindingResource, BufferBindingType};

use super::field::Field;
use super::store::Array;
use crate::config::schema::Precision;
use crate::device::Shader;
use crate::error::Result;

/// Threads in a workgroup. Every adapter allows this many.
pub const GROUP: usize = 256;

/// As `Call` in `shaders/common.wgsl`.
pub type Call = [u32; 4];

#[derive(Clone)]
pub struct Kernel {
    pub pipeline: wgpu::ComputePipeline,
    /// For an even level as `next`, and for an odd one.
    pub groups: [wgpu::BindGroup; 2],
}

/// A kernel in the making.
pub struct Source<'a> {
    field: &'a Field<'a>,
    text: String,
    /// In the order of their bindings, each with whether it is only read.
    arrays: Vec<(Array, bool)>,
}

/// The places in `Source::arrays` of the two levels, which change places at each step.
const NOW: usize = 0;
const NEXT: usize = 1;

impl<'a> Source<'a> {
    pub fn new(field: &'a Field) -> Self {
        let real = match field.store.precision {
            Precision::F32 => "alias real = f32;\n",
            Precision::F64 => "enable wgpu_f64;\nalias real = f64;\n",
        };
        let text = [real, include_str!("shaders/common.wgsl")].concat();
        let source = Self { field, text, arrays: Vec::new() };
        let source = source.reads("now", &field.levels[1]).writes("next", &field.levels[0]);
        source.reads("losses", &field.losses).constant("IS_LOSSY", field.is_lossy).index("GROUP", GROUP)
    }

    pub fn code(mut self, code: &str) -> Self {
        self.text += code;
        self.text += "\n";
        self
    }

    pub fn constant(self, name: &str, value: impl Display) -> Self {
        self.code(&format!("const {name} = {value};"))
    }

    pub fn index(self, name: &str, value: usize) -> Self {
        self.constant(name, format!("{value}u"))
    }

    /// A number for each of the three axes, or a list.
    pub fn indices(self, name: &str, values: impl IntoIterator<Item = usize>) -> Self {
        let values: Vec<String> = values.into_iter().map(|value| format!("{value}u")).collect();
        self.constant(name, format!("array({})", values.join(", ")))
    }

    pub fn reals(self, name: &str, values: &[f64]) -> Self {
        let values: Vec<String> = values.iter().map(|value| format!("{value:e}")).collect();
        self.constant(name, format!("array<real, {}>({})", values.len(), values.join(", ")))
    }

    pub fn reads(self, name: &str, array: &Array) -> Self {
        self.binds(name, array, true)
    }

    pub fn writes(self, name: &str, array: &Array) -> Self {
        self.binds(name, array, false)
    }

    fn binds(mut self, name: &str, array: &Array, is_only_read: bool) -> Self {
        self.arrays.push((array.clone(), is_only_read));
        let access = if is_only_read { "read" } else { "read_write" };
        let binding = self.arrays.len();
        self.code(&format!("@group(0) @binding({binding}) var<storage, {access}> {name}: array<{}>;", array.element))
    }

    /// With a thread for each item of a list, on which it calls the `visit` of this `code`.
    pub fn for_each(self, code: &str) -> Result<Kernel> {
        self.code(code).code(include_str!("shaders/each.wgsl")).build()
    }

    pub fn build(self) -> Result<Kernel> {
        let card = self.field.store.card;
        card.checked(|| {
            let pipeline = card.pipeline(&self.text, || self.shader());
            let groups = [false, true].map(|is_odd| card.bind(&pipeline, self.resources(is_odd)));
            Kernel { pipeline, groups }
        })
    }

    fn shader(&self) -> Shader {
        let storage = self.arrays.iter().map(|&(_, read_only)| BufferBindingType::Storage { read_only });
        Shader {
            text: self.text.clone(),
            entry: "main",
            bindings: [BufferBindingType::Uniform].into_iter().chain(storage).collect(),
            // Each loop counts up to a bound. A second counter in it would keep the driver from unrolling it.
            checks: wgpu::ShaderRuntimeChecks { force_loop_bounding: false, ..wgpu::ShaderRuntimeChecks::checked() },
        }
    }

    fn resources(&self, is_odd: bool) -> impl Iterator<Item = BindingResource<'_>> {
        let mut arrays: Vec<_> = self.arrays.iter().map(|(array, _)| array.buffer.as_entire_binding()).collect();
        if is_odd {
            arrays.swap(NOW, NEXT);
        }
        let call = self.field.calls.slice(..size_of::<Call>() as u64);
        [call.try_into().expect("it is not empty")].into_iter().chain(arrays)
    }
}
