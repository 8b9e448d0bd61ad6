//! A kernel's text: its constants, the formulas and its files, with the marked loops written out.

use super::formulas::formulas;
use crate::device::Shader;

/// Ends the first line of a loop from 0 up to a number or a constant. Arrays stay in registers only if every index is
/// a constant, and WGSL has no way to ask a driver for that.
const UNROLL: &str = "{ // unroll";

/// The text of a file in `kernels/`.
macro_rules! wgsl {
    ($($name:literal),*) => {
        &[$(include_str!(concat!("kernels/", $name, ".wgsl"))),*]
    };
}
pub(super) use wgsl;

#[derive(Hash)]
pub struct Source {
    pub entry: &'static str,
    pub files: &'static [&'static str],
    pub constants: Vec<(&'static str, usize)>,
}

impl Source {
    /// The kernels clamp or test each index that could pass a buffer's end.
    pub fn shader(&self) -> Shader {
        let mut text = formulas();
        text.extend(self.constants.iter().map(|(name, value)| format!("const {name} = {value}u;\n")));
        self.unroll(&self.lines().collect::<Vec<_>>(), &mut text);
        let binding = |line: &str| wgpu::BufferBindingType::Storage { read_only: line.contains("<storage, read>") };
        let bindings = self.lines().filter(|line| line.starts_with("@group")).map(binding).collect();
        Shader { text, entry: self.entry, bindings, checks: wgpu::ShaderRuntimeChecks::unchecked() }
    }

    fn lines(&self) -> impl Iterator<Item = &'static str> {
        self.files.iter().flat_map(|file| file.lines())
    }

    fn unroll(&self, mut lines: &[&str], text: &mut String) {
        let indent = |line: &str| line.len() - line.trim_start().len();
        while let Some(line) = lines.split_off_first() {
            if !line.ends_with(UNROLL) {
                text.extend([line, "\n"]);
                continue;
            }
            let length = lines.iter().take_while(|inner| indent(inner) > indent(line)).count();
            let (counter, count) = self.range(line);
            for value in 0..count {
                text.push_str(&format!("{{ const {counter} = {value}u;\n"));
                self.unroll(&lines[..length], text);
                text.push_str("}\n");
            }
            lines = &lines[length + 1..];
        }
    }

    /// The name and the bound in `for (var name = 0u; name < bound; name++)`.
    fn range<'a>(&self, line: &'a str) -> (&'a str, usize) {
        let condition = line.split("; ").nth(1).and_then(|condition| condition.split_once(" < "));
        let (counter, bound) = condition.expect("a marked loop has a bound");
        let constant = self.constants.iter().find(|(name, _)| *name == bound).map(|(_, value)| *value);
        (counter, constant.or(bound.parse().ok()).expect("the bound is a constant or a number"))
    }
}
