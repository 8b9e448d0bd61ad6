//! Pictures of one quantity with nothing to compare it with: the medium, or the leapfrog solver's field.

use std::f64::consts::PI;

use plotters::style::{RED, RGBColor, WHITE};

use super::canvas::{Area, Drawn, Scale};
use super::colours::Colours;
use super::fields::title;
use super::heat::{BAR, Heat, panel_size};
use super::lines::{PALETTE, Plot, Series, range};
use super::reach::{clear_nodes, counted, reach};
use super::steady::Layout;
use super::{Picture, field_unit};
use crate::formula::{Interval, Point, TIME};
use crate::problem::Problem;
use crate::run::Sheet;

/// In pixels, the width of a page, and the side of a panel over space and time.
const PAGE: u32 = 1400;
const SIDE: u32 = 560;
/// The colours of a uniform medium reach this share of its speed to each side.
const LEAST_CONTRAST: f64 = 0.01;

/// Some sheets, each with its values, under one colour scale.
struct Gallery<'a> {
    problem: &'a Problem,
    panels: Vec<(&'a Sheet, Vec<f64>)>,
    colours: Colours,
    /// The values at the two ends of the colours.
    ends: Interval,
    scale: Scale,
    marks: Vec<(Point, RGBColor)>,
}

/// The speed on each plane, with the sources in red and any measurements in white, wherever they lie across the plane.
/// There is none if that would show nothing.
pub fn of_medium(problem: &Problem, planes: &[Vec<Sheet>]) -> Option<Picture> {
    if problem.dimensions == 1 {
        return None;
    }
    let problem = problem.stated();
    let frame = &problem.frame;
    let speed = problem.inside.select(&problem.medium.speed * (frame.length / frame.duration), f64::NAN);
    let speeds = |sheet: &Sheet| speed.values(&frame.to_points(&sheet.nodes()));
    let panels: Vec<_> = planes.iter().map(|sheets| (&sheets[0], speeds(&sheets[0]))).collect();
    let seen = panels.iter().flat_map(|(_, speeds)| speeds).copied().filter(|speed| speed.is_finite());
    let Interval(slowest, fastest) = Interval::around(seen);
    let ends = Interval(slowest * (1.0 - LEAST_CONTRAST), fastest * (1.0 + LEAST_CONTRAST));

    let points = problem.sources.points.iter().map(|point| point.position);
    let sources = points.chain(problem.sources.bowls.iter().flat_map(|bowl| bowl.outline(problem)));
    let mut sensors: Vec<Point> = problem.measurements.points.iter().map(|&[x, y, z, _]| [x, y, z, 0.0]).collect();
    sensors.sort_by_key(|sensor| sensor.map(f64::to_bits));
    sensors.dedup();
    let marks =
        sensors.into_iter().map(|sensor| (sensor, WHITE)).chain(sources.map(|point| (frame.in_units(&point), RED)));
    let scale = Scale::new("c", "m/s", fastest);
    let gallery = Gallery { problem, panels, colours: Colours::Rising, ends, scale, marks: marks.collect() };
    let is_blank = gallery.marks.is_empty() && fastest <= slowest;
    (!is_blank).then(|| gallery.picture("medium", "The medium, with sources in red and sensors in white"))
}

/// Each sheet's `prediction` is the field, or its largest size over time if it `is_peak`.
pub fn of_field(problem: &Problem, planes: &[Vec<Sheet>], is_peak: bool) -> Vec<Picture> {
    if problem.frame.is_steady {
        let each = |of: fn(f64, f64) -> f64| {
            let parts = |sheets: &[Sheet]| {
                sheets[0]
                    .prediction
                    .iter()
                    .zip(&sheets[1].prediction)
                    .map(|(real, imaginary)| of(*imaginary, *real))
                    .collect()
            };
            planes.iter().map(|sheets| (&sheets[0], parts(sheets))).collect()
        };
        let amplitude = Gallery::of_field(problem, each(f64::hypot), "|U|", Colours::Rising);
        let phase = Gallery {
            panels: each(f64::atan2),
            colours: Colours::Cyclic,
            ends: Interval(-PI, PI),
            scale: Scale::new("arg U [rad]", "", PI),
            marks: Vec::new(),
            problem,
        };
        return vec![amplitude.picture("amplitude", "Amplitude"), phase.picture("phase", "Phase")];
    }
    let panels = planes.iter().flatten().map(|sheet| (sheet, sheet.prediction.clone())).collect();
    vec![if is_peak {
        Gallery::of_field(problem, panels, "|u|", Colours::Rising).picture("peak", "The peak over time")
    } else {
        Gallery::of_field(problem, panels, "u", Colours::Signed).picture("snapshots", "The field over time")
    }]
}

impl<'a> Gallery<'a> {
    fn of_field(problem: &'a Problem, panels: Vec<(&'a Sheet, Vec<f64>)>, name: &str, colours: Colours) -> Self {
        let own =
            |(sheet, values): &(&Sheet, Vec<f64>)| counted(values, &clear_nodes(problem, sheet)).collect::<Vec<_>>();
        let top = reach(panels.iter().flat_map(own));
        let ends = Interval(if colours == Colours::Signed { -top } else { 0.0 }, top);
        Self { problem, panels, colours, ends, scale: Scale::new(name, field_unit(problem), top), marks: Vec::new() }
    }

    fn panel_size(&self, sheet: &Sheet) -> (u32, u32) {
        if sheet.axes[1].index != TIME {
            return Layout::new(self.problem, sheet).panel;
        }
        let (width, height) = panel_size(&sheet.axes, SIDE);
        (width + BAR, height)
    }

    fn picture(&self, name: &str, title: &str) -> Picture {
        let sizes: Vec<(u32, u32)> = self.panels.iter().map(|(sheet, _)| self.panel_size(sheet)).collect();
        let width = sizes.iter().map(|size| size.0).max().unwrap_or(PAGE);
        let height = sizes.iter().map(|size| size.1).max().unwrap_or_default();
        let columns = ((PAGE / width) as usize).clamp(1, sizes.len());
        let rows = sizes.len().div_ceil(columns);
        Picture::drawn(name, title, (width * columns as u32, height * rows as u32), |area| {
            let mut panels = area.split_evenly((rows, columns)).into_iter().zip(&self.panels).zip(&sizes);
            panels.try_for_each(|((area, (sheet, values)), size)| self.draw(&area.shrink((0, 0), *size), sheet, values))
        })
    }

    fn draw(&self, area: &Area, sheet: &Sheet, values: &[f64]) -> Drawn {
        let Sheet { axes, shape, .. } = sheet;
        if shape[1] == 1 {
            let points = sheet.nodes().iter().map(|node| node[0]).zip(values.iter().copied()).collect();
            let ranges = [axes[0].low..axes[0].high, range(values.iter().copied().chain([0.0]), false)];
            let plot =
                Plot { title: "", across: &Scale::of_axis(&axes[0]), up: &self.scale, ranges, logarithmic: false };
            return plot.draw(area, &[Series { colour: PALETTE[2], width: 2, points }]);
        }
        let frame = &self.problem.frame;
        // Only a field has a time.
        let shown = if self.colours == Colours::Signed { frame.typed_axes() } else { frame.space() };
        let [centre, reach] = [self.ends.at(0.5), 0.5 * self.ends.width()];
        let heat = Heat { axes, shape, values, colours: self.colours, centre, reach, marks: &self.marks };
        heat.draw_with_bar(area, &title(shown, sheet, &self.scale.name), &self.scale)
    }
}
