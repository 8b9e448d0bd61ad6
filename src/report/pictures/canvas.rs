//! Drawing into memory with a bundled font, and the PNG of it.

use std::sync::Once;

use plotters::coord::Shift;
use plotters::prelude::*;

use crate::config::points::Axis;
use crate::formula::TIME;
use crate::problem::short;

pub type Area<'a> = DrawingArea<BitMapBackend<'a>, Shift>;
pub type Drawn = Result<(), Box<dyn std::error::Error>>;

pub const FONT: (&str, u32) = ("sans-serif", 15);
pub const TITLE: (&str, u32) = ("sans-serif", 17);
/// Hundredths of a second that each frame of an animation stays.
const FRAME_TIME: u16 = 15;

/// The red, green and blue of each pixel.
pub fn draw(size: (u32, u32), paint: impl FnOnce(&Area) -> Drawn) -> Vec<u8> {
    static REGISTERED: Once = Once::new();
    REGISTERED.call_once(|| {
        assert!(plotters::style::register_font(FONT.0, FontStyle::Normal, dejavu::sans::regular()).is_ok());
    });
    let mut pixels = vec![255; 3 * (size.0 * size.1) as usize];
    paint(&BitMapBackend::with_buffer(&mut pixels, size).into_drawing_area()).expect("drawing in memory cannot fail");
    pixels
}

/// More than one frame makes an animated PNG.
pub fn encode((width, height): (u32, u32), frames: &[Vec<u8>]) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, width, height);
    encoder.set_color(png::ColorType::Rgb);
    encoder.set_compression(png::Compression::Fast);
    let write = || {
        if frames.len() > 1 {
            encoder.set_animated(frames.len() as u32, 0)?;
            encoder.set_frame_delay(FRAME_TIME, 100)?;
        }
        let mut writer = encoder.write_header()?;
        frames.iter().try_for_each(|frame| writer.write_image_data(frame))?;
        writer.finish()
    };
    write().expect("the frames have this size");
    bytes
}

/// A quantity's name, and the multiple of its unit that suits numbers of some size.
pub struct Scale {
    pub name: String,
    pub unit: String,
    factor: f64,
    size: f64,
}

impl Scale {
    /// With no `unit`, or a compound one, numbers stay as they are.
    pub fn new(name: &str, unit: &str, size: f64) -> Self {
        let takes_prefix = !unit.is_empty() && !unit.contains('/') && size.is_normal();
        // From 0.3 up, so that a side of 0.5 m is not 500 mm.
        let thousands = if takes_prefix { ((size / 0.3).log10() / 3.0).floor().clamp(-4.0, 3.0) as i32 } else { 0 };
        let prefix = ["p", "n", "µ", "m", "", "k", "M", "G"][(thousands + 4) as usize];
        Self { name: name.to_owned(), unit: format!("{prefix}{unit}"), factor: 1e3_f64.powi(-thousands), size }
    }

    pub fn of_axis(axis: &Axis) -> Self {
        Self::new(&axis.name, if axis.index == TIME { "s" } else { "m" }, axis.low.abs().max(axis.high.abs()))
    }

    pub fn label(&self) -> String {
        if self.unit.is_empty() { self.name.clone() } else { format!("{} [{}]", self.name, self.unit) }
    }

    pub fn tick(&self, value: &f64) -> String {
        // Ticks are sums of steps, so the one at zero carries their rounding.
        short(if value.abs() < 1e-12 * self.size { 0.0 } else { value * self.factor }).replace('-', "−")
    }

    pub fn describe(&self, value: f64) -> String {
        format!("{} = {} {}", self.name, self.tick(&value), self.unit)
    }
}
