//! Curves and dots on a pair of axes.

use std::ops::Range;

use plotters::prelude::*;

use super::canvas::{Area, Drawn, FONT, Scale, TITLE};

/// Okabe and Ito's colours, which stay apart for colour-blind readers.
pub const PALETTE: [RGBColor; 8] = [
    RGBColor(0, 0, 0),
    RGBColor(213, 94, 0),
    RGBColor(0, 114, 178),
    RGBColor(0, 158, 115),
    RGBColor(230, 159, 0),
    RGBColor(204, 121, 167),
    RGBColor(86, 180, 233),
    RGBColor(140, 140, 140),
];
pub const LEGEND: u32 = 170;

pub struct Series {
    pub colour: RGBColor,
    /// Of the line; 0 for dots.
    pub width: u32,
    pub points: Vec<(f64, f64)>,
}

pub struct Plot<'a> {
    pub title: &'a str,
    pub across: &'a Scale,
    pub up: &'a Scale,
    pub ranges: [Range<f64>; 2],
    /// Whether the second axis counts powers of ten.
    pub logarithmic: bool,
}

/// A range with room for all the finite `values`: whole powers of ten if it is `logarithmic`.
pub fn range(values: impl Iterator<Item = f64>, logarithmic: bool) -> Range<f64> {
    let values = values.map(|value| if logarithmic { value.log10() } else { value }).filter(|value| value.is_finite());
    let (low, high) =
        values.map(|value| (value, value)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap_or_default();
    match 0.05 * (high - low).max(1e-6 * high.abs()) {
        _ if logarithmic => (low - 0.05).floor()..(high + 0.05).ceil(),
        margin if margin > 1e-200 => low - margin..high + margin,
        _ => -1.0..1.0,
    }
}

impl Plot<'_> {
    pub fn draw(&self, area: &Area, series: &[Series]) -> Drawn {
        let [across, up] = self.ranges.clone();
        let ticks = if self.logarithmic { ((up.end - up.start) as usize + 1).min(10) } else { 6 };
        let mut builder = ChartBuilder::on(area);
        builder.caption(self.title, TITLE).margin(6).margin_right(20).x_label_area_size(44).y_label_area_size(70);
        let mut chart = builder.build_cartesian_2d(across, up)?;
        let tick = |y: &f64| if self.logarithmic { format!("1e{}", y.round() + 0.0) } else { self.up.tick(y) };
        let labels = (area.dim_in_pixel().0 as usize / 70).min(
            (self.ranges[0].end - self.ranges[0].start + 1.0).min(99.0) as usize
                * if self.across.unit.is_empty() { 1 } else { 99 },
        );
        let mut mesh = chart.configure_mesh();
        mesh.max_light_lines(0)
            .bold_line_style(RGBColor(228, 228, 228))
            .label_style(FONT)
            .x_labels(labels)
            .y_labels(ticks);
        mesh.x_desc(self.across.label()).y_desc(self.up.label());
        mesh.x_label_formatter(&|x| self.across.tick(x)).y_label_formatter(&tick).draw()?;
        for Series { colour, width, points } in series {
            let points = points.iter().map(|&(x, y)| (x, if self.logarithmic { y.log10() } else { y }));
            let points: Vec<(f64, f64)> = points.filter(|(_, y)| y.is_finite()).collect();
            if *width == 0 || points.len() == 1 {
                chart.draw_series(points.into_iter().map(|point| Circle::new(point, 4, colour.filled())))?;
            } else {
                chart.draw_series(LineSeries::new(points, colour.stroke_width(*width)))?;
            }
        }
        Ok(())
    }
}

/// Draws a key to the colours on the right of `area`, and returns the rest of it.
pub fn with_legend<'a>(area: &Area<'a>, entries: &[(&str, RGBColor)]) -> Result<Area<'a>, Box<dyn std::error::Error>> {
    let (rest, legend) = area.split_horizontally(area.dim_in_pixel().0 - LEGEND);
    for ((name, colour), top) in entries.iter().zip((40..).step_by(22)) {
        legend.draw(&Rectangle::new([(4, top + 5), (28, top + 9)], colour.filled()))?;
        legend.draw_text(name, &FONT.into(), (36, top))?;
    }
    Ok(rest)
}
