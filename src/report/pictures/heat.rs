//! A function of two axes in colour.

use plotters::element::BitMapElement;
use plotters::prelude::*;

use super::canvas::{Area, Drawn, FONT, Scale, TITLE};
use super::colours::Colours;
use crate::config::points::Axis;
use crate::formula::{Point, TIME};

/// Pixels beside and above the coloured rectangle: for the ticks and the title, and for a colour bar.
pub const FRAME: (u32, u32) = (72, 84);
pub const BAR: u32 = 88;

#[derive(Clone, Copy)]
pub struct Heat<'a> {
    pub axes: &'a [Axis],
    pub shape: &'a [usize],
    /// The second axis varies fastest.
    pub values: &'a [f64],
    pub colours: Colours,
    /// The value in the middle of the colours, and how far from it the colours end.
    pub centre: f64,
    pub reach: f64,
    /// Positions to mark with a dot.
    pub marks: &'a [(Point, RGBColor)],
}

/// The size of a panel whose coloured part fits in a square, and is true to scale unless it is very oblong.
pub fn panel_size(axes: &[Axis], side: u32) -> (u32, u32) {
    let ratio = (axes[1].high - axes[1].low) / (axes[0].high - axes[0].low);
    let ratio = if axes[1].index == TIME { 1.0 } else { ratio.clamp(0.4, 1.6) };
    ((f64::from(side) / ratio.max(1.0)) as u32 + FRAME.0, (f64::from(side) * ratio.min(1.0)) as u32 + FRAME.1)
}

/// Fills a rectangle; `colour` gets the fractions of its width and height, from the lower left.
fn paint<'a>(
    (width, height): (u32, u32),
    corner: (f64, f64),
    colour: impl Fn(f64, f64) -> [u8; 3],
) -> BitMapElement<'a, (f64, f64)> {
    let mut pixels = Vec::with_capacity(3 * (width * height) as usize);
    for (row, column) in (0..height).rev().flat_map(|row| (0..width).map(move |column| (row, column))) {
        pixels.extend(colour((f64::from(column) + 0.5) / f64::from(width), (f64::from(row) + 0.5) / f64::from(height)));
    }
    BitMapElement::with_owned_buffer(corner, (width, height), pixels).expect("each pixel has a colour")
}

impl Heat<'_> {
    /// Bilinear, from −1 to 1.
    fn shade(&self, across: f64, up: f64) -> f64 {
        let [(i, s), (j, r)] = [(across, 0), (up, 1)].map(|(fraction, axis)| {
            let position = fraction * (self.shape[axis] - 1) as f64;
            (position as usize, position - (position as usize) as f64)
        });
        let first = self.values[i * self.shape[1] + j];
        let turn = 2.0 * self.reach;
        let corner = |i: usize, j: usize| {
            let value = self.values[i * self.shape[1] + j];
            // An angle goes to its neighbour the short way round.
            if self.colours == Colours::Cyclic { value - turn * ((value - first) / turn).round() } else { value }
        };
        let along = |i: usize| (1.0 - r) * corner(i, j) + r * corner(i, j + 1);
        ((1.0 - s) * along(i) + s * along(i + 1) - self.centre) / self.reach
    }

    pub fn draw(&self, area: &Area, title: &str) -> Drawn {
        let ([x, y], [across, up]) = ([0, 1].map(|i| &self.axes[i]), [0, 1].map(|i| Scale::of_axis(&self.axes[i])));
        let mut chart = ChartBuilder::on(area)
            .caption(title, TITLE)
            .margin(6)
            .margin_right(14)
            .x_label_area_size(44)
            .y_label_area_size(52)
            .build_cartesian_2d(x.low..x.high, y.low..y.high)?;
        let size = chart.plotting_area().dim_in_pixel();
        chart.draw_series([paint(size, (x.low, y.high), |across, up| self.colours.at(self.shade(across, up)))])?;
        let dot =
            |(point, colour): &(Point, RGBColor)| Circle::new((point[x.index], point[y.index]), 3, colour.filled());
        chart.draw_series(self.marks.iter().map(dot))?;
        let mut mesh = chart.configure_mesh();
        mesh.disable_mesh().label_style(FONT).x_labels(size.0 as usize / 50 + 2).y_labels(size.1 as usize / 50 + 2);
        mesh.x_desc(across.label()).y_desc(up.label());
        Ok(mesh.x_label_formatter(&|x| across.tick(x)).y_label_formatter(&|y| up.tick(y)).draw()?)
    }

    fn draw_bar(&self, area: &Area, scale: &Scale) -> Drawn {
        // Ticks are chosen among numbers near 1; an error may be below the rounding of those.
        let decade = 10f64.powf(self.reach.log10().floor());
        let range = (self.centre - self.reach) / decade..(self.centre + self.reach) / decade;
        area.draw_text(&scale.label(), &FONT.into(), (0, 10))?;
        let mut builder = ChartBuilder::on(area);
        builder.margin_top(34).margin_bottom(50).right_y_label_area_size(BAR - 14);
        let mut chart = builder.build_cartesian_2d(0.0..1.0, range.clone())?;
        let size = chart.plotting_area().dim_in_pixel();
        chart.draw_series([paint(size, (0.0, range.end), |_, up| self.colours.at(2.0 * up - 1.0))])?;
        let mut mesh = chart.configure_mesh();
        mesh.disable_mesh().label_style(FONT).y_labels((size.1 as usize / 20).min(7));
        Ok(mesh.y_label_formatter(&|y| format!("  {}", scale.tick(&(y * decade)))).draw()?)
    }

    /// The panel, with its colour bar on the right.
    pub fn draw_with_bar(&self, area: &Area, title: &str, scale: &Scale) -> Drawn {
        let (panel, bar) = area.split_horizontally(area.dim_in_pixel().0 - BAR);
        self.draw(&panel, title).and_then(|()| self.draw_bar(&bar, scale))
    }
}
