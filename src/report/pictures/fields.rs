//! The prediction, the reference and their difference.

use rayon::prelude::*;

use super::canvas::{Area, Drawn, Scale, draw, encode};
use super::colours::Colours;
use super::heat::{BAR, Heat, panel_size};
use super::lines::{LEGEND, PALETTE, Plot, Series, with_legend};
use super::reach::{clear_nodes, counted, reach};
use super::{Picture, field_unit};
use crate::config::points::Axis;
use crate::formula::TIME;
use crate::problem::Frame;
use crate::run::{Outcome, SNAPSHOTS, Sheet};
use crate::simd::difference;

pub const KINDS: [&str; 3] = ["prediction", "reference", "error"];

/// Some sheets under one pair of colour scales, one for the fields and one for the error.
struct Comparison<'a> {
    frame: &'a Frame,
    sheets: Vec<(&'a Sheet, [Vec<f64>; 3])>,
    reaches: [f64; 3],
    scales: [Scale; 3],
}

/// The `name`, and where the sheet lies along any other of the `axes`.
pub fn title(axes: &[Axis], sheet: &Sheet, name: &str) -> String {
    let others = axes.iter().filter(|axis| !sheet.axes.contains(axis));
    let places = others.map(|axis| Scale::of_axis(axis).describe(sheet.through[axis.index]));
    [name.to_owned()].into_iter().chain(places).collect::<Vec<_>>().join(", ")
}

impl<'a> Comparison<'a> {
    fn new(outcome: &'a Outcome, sheets: impl Iterator<Item = &'a Sheet>) -> Self {
        let values = |sheet: &Sheet| {
            [sheet.prediction.clone(), sheet.reference.clone(), difference(&sheet.prediction, &sheet.reference)]
        };
        let sheets: Vec<_> = sheets.map(|sheet| (sheet, values(sheet))).collect();
        let clear: Vec<Vec<bool>> = sheets.iter().map(|(sheet, _)| clear_nodes(&outcome.problem, sheet)).collect();
        let all = |kind: usize| sheets.iter().zip(&clear).flat_map(move |((_, all), clear)| counted(&all[kind], clear));
        let reaches = [0..2, 0..2, 2..3].map(|kinds| reach(kinds.flat_map(all)));
        let scales =
            [0, 1, 2].map(|kind| Scale::new(["u", "u", "Δu"][kind], field_unit(&outcome.problem), reaches[kind]));
        Self { frame: &outcome.problem.frame, sheets, reaches, scales }
    }

    fn heat(&self, index: usize, kind: usize) -> Heat<'_> {
        let (sheet, values) = &self.sheets[index];
        Heat {
            axes: &sheet.axes,
            shape: &sheet.shape,
            values: &values[kind],
            colours: Colours::Signed,
            centre: 0.0,
            reach: self.reaches[kind],
            marks: &[],
        }
    }

    fn row_size(&self, side: u32) -> (u32, u32) {
        let (width, height) = panel_size(&self.sheets[0].0.axes, side);
        (3 * width + 2 * BAR, height)
    }

    /// One sheet as three panels side by side.
    fn draw_row(&self, area: &Area, index: usize) -> Drawn {
        let width = (area.dim_in_pixel().0 - 2 * BAR) / 3;
        let panels = area.split_by_breakpoints([width, 2 * width + BAR], [0_u32; 0]);
        let title = |kind: usize| title(self.frame.typed_axes(), self.sheets[index].0, KINDS[kind]);
        self.heat(index, 0).draw(&panels[0], &title(0))?;
        (1..3)
            .try_for_each(|kind| self.heat(index, kind).draw_with_bar(&panels[kind], &title(kind), &self.scales[kind]))
    }

    /// The rows of all sheets, each drawn by itself.
    fn rows(&self, side: u32) -> Vec<Vec<u8>> {
        (0..self.sheets.len())
            .into_par_iter()
            .map(|index| draw(self.row_size(side), |area| self.draw_row(area, index)))
            .collect()
    }

    fn stacked(&self, name: &str, title: &str) -> Picture {
        let (width, height) = self.row_size(270);
        Picture::new(name, title, encode((width, height * self.sheets.len() as u32), &[self.rows(270).concat()]))
    }
}

/// Space and time in 1D; otherwise each plane, at the time when the reference is strongest.
pub fn maps(outcome: &Outcome) -> Picture {
    let planes = &outcome.views.planes;
    let clear = clear_nodes(&outcome.problem, &planes[0][0]);
    let energy = |time: &usize| {
        counted(&planes[0][*time].reference, &clear).filter(|u| u.is_finite()).map(|u| u * u).sum::<f64>()
    };
    let time = (0..planes[0].len()).max_by(|a, b| energy(a).total_cmp(&energy(b))).unwrap_or(0);
    let title = if planes.len() > 1 { "Slices through the middle" } else { "Prediction, reference and error" };
    Comparison::new(outcome, planes.iter().map(|sheets| &sheets[time])).stacked("maps", title)
}

pub fn snapshots(outcome: &Outcome) -> Picture {
    let (sheets, title) = (&outcome.views.planes[0], "Snapshots at six times");
    if outcome.problem.dimensions > 1 {
        let every = sheets.len() / SNAPSHOTS;
        return Comparison::new(outcome, sheets.iter().skip(every - 1).step_by(every)).stacked("snapshots", title);
    }
    let Sheet { axes: [x, _], shape: [nodes, levels], prediction, reference, .. } = &sheets[0];
    let (frame, size) = (&outcome.problem.frame, 1.08 * reach(prediction.iter().chain(reference).copied()));
    let (across, up) = (Scale::of_axis(x), Scale::new("field u", field_unit(&outcome.problem), size));
    Picture::drawn("snapshots", title, (1050 + LEGEND, 520), |area| {
        let panels = with_legend(area, &[(KINDS[1], PALETTE[6]), (KINDS[0], PALETTE[0])])?.split_evenly((2, 3));
        for (panel, sixth) in panels.iter().zip(1..) {
            let level = (levels - 1) * sixth / SNAPSHOTS;
            let curve = |values: &[f64], colour, width| {
                let point = |node: usize| {
                    (x.low + (x.high - x.low) * node as f64 / (nodes - 1) as f64, values[node * levels + level])
                };
                Series { colour, width, points: (0..*nodes).map(point).collect() }
            };
            let title = &Scale::of_axis(frame.axis(TIME)).describe(frame.even_times(*levels)[level]);
            Plot { title, across: &across, up: &up, ranges: [x.low..x.high, -size..size], logarithmic: false }
                .draw(panel, &[curve(reference, PALETTE[6], 4), curve(prediction, PALETTE[0], 1)])?;
        }
        Ok(())
    })
}

pub fn animation(outcome: &Outcome) -> Picture {
    let comparison = Comparison::new(outcome, outcome.views.planes[0].iter());
    Picture::new("animation", "The field over time", encode(comparison.row_size(220), &comparison.rows(220)))
}
