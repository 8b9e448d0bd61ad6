//! The amplitude and the phase of a steady field: the prediction, the reference and the error.

use std::f64::consts::PI;

use faer::c64;

use super::canvas::{Area, Drawn, Scale};
use super::colours::Colours;
use super::fields::{KINDS, title};
use super::heat::{BAR, FRAME, Heat};
use super::lines::{LEGEND, PALETTE, Plot, Series, range, with_legend};
use super::reach::{clear_nodes, counted, reach};
use super::{Picture, field_unit};
use crate::problem::Problem;
use crate::run::{Outcome, Sheet};

/// Pixels to a wavelength. The fringes of an amplitude are half a wavelength apart, and then get four.
const SHARPNESS: f64 = 8.0;
/// The least pixels along the longer side of a panel: beside others, and above them.
const SMALL_SIDE: f64 = 300.0;
const LARGE_SIDE: f64 = 720.0;
/// The most, which suits 300 wavelengths. Panels that are nearly square get fewer, by `MOST_PIXELS`.
const LONGEST_SIDE: f64 = 2400.0;
const MOST_PIXELS: f64 = 1.5e6;
/// A panel is true to scale until its shorter side would be less than this, which is room for its label and ticks.
const SHORTEST_SIDE: f64 = 110.0;
/// Where the field vanishes its phase means nothing, so the scale of its error leaves out this share of the nodes.
const WORST_PHASES: f64 = 0.02;

#[derive(Clone, Copy, PartialEq)]
enum Quantity {
    Amplitude,
    Phase,
}

/// One plane: the prediction, the reference and the error at each node.
struct Plane<'a> {
    sheet: &'a Sheet,
    values: [Vec<f64>; 3],
    clear: Vec<bool>,
}

/// One quantity on every plane, under one pair of scales.
struct Comparison<'a> {
    problem: &'a Problem,
    quantity: Quantity,
    planes: Vec<Plane<'a>>,
    /// Of the fields, and of the error.
    reaches: [f64; 2],
    scales: [Scale; 2],
}

/// How the three panels of a plane lie.
pub struct Layout {
    /// Of one panel, with its colour bar.
    pub panel: (u32, u32),
    rows: u32,
}

pub fn amplitude(outcome: &Outcome) -> Picture {
    Comparison::new(outcome, Quantity::Amplitude).picture("amplitude", "Amplitude")
}

pub fn phase(outcome: &Outcome) -> Picture {
    Comparison::new(outcome, Quantity::Phase).picture("phase", "Phase")
}

impl Quantity {
    /// That of the prediction, that of the reference, and the error.
    fn of(self, found: c64, truth: c64) -> [f64; 3] {
        match self {
            Self::Amplitude => [found.norm(), truth.norm(), (found - truth).norm()],
            Self::Phase => [found.arg(), truth.arg(), (found * truth.conj()).arg()],
        }
    }
}

impl<'a> Plane<'a> {
    /// `sheets` hold Re U and Im U.
    fn new(problem: &Problem, sheets: &'a [Sheet], quantity: Quantity) -> Self {
        let [real, imaginary] = [&sheets[0], &sheets[1]];
        let at_node = |node: usize| {
            let found = c64::new(real.prediction[node], imaginary.prediction[node]);
            let truth = c64::new(real.reference[node], imaginary.reference[node]);
            quantity.of(found, truth)
        };
        let nodes: Vec<[f64; 3]> = (0..real.prediction.len()).map(at_node).collect();
        let values = [0, 1, 2].map(|kind| nodes.iter().map(|node| node[kind]).collect());
        Self { sheet: real, values, clear: clear_nodes(problem, real) }
    }
}

impl<'a> Comparison<'a> {
    fn new(outcome: &'a Outcome, quantity: Quantity) -> Self {
        let problem = &outcome.problem;
        let planes: Vec<Plane> =
            outcome.views.planes.iter().map(|sheets| Plane::new(problem, sheets, quantity)).collect();
        let all = |kind: usize| planes.iter().flat_map(move |plane| counted(&plane.values[kind], &plane.clear));
        let (reaches, names, unit) = match quantity {
            Quantity::Amplitude => ([reach(all(0).chain(all(1))), reach(all(2))], ["|U|", "|ΔU|"], field_unit(problem)),
            Quantity::Phase => ([PI, reach_of_most(all(2))], ["arg U [rad]", "Δ [rad]"], ""),
        };
        let scales = [0, 1].map(|index| Scale::new(names[index], unit, reaches[index]));
        Self { problem, quantity, planes, reaches, scales }
    }

    fn picture(&self, name: &str, title: &str) -> Picture {
        if self.problem.dimensions == 1 {
            let width = (SHARPNESS * self.problem.cycles(0)).clamp(LARGE_SIDE, LONGEST_SIDE) as u32;
            return Picture::drawn(name, title, (width + FRAME.0 + LEGEND, 560), |area| self.draw_curves(area));
        }
        let layouts: Vec<Layout> = self.planes.iter().map(|plane| Layout::new(self.problem, plane.sheet)).collect();
        let width = layouts.iter().map(|layout| layout.size().0).max().unwrap_or_default();
        let height = layouts.iter().map(|layout| layout.size().1).sum();
        Picture::drawn(name, title, (width, height), |area| {
            let mut top = 0;
            for (plane, layout) in self.planes.iter().zip(&layouts) {
                let own = area.clone().shrink((0, top), layout.size());
                let panels = own.split_evenly((layout.rows as usize, layout.columns() as usize));
                panels.iter().enumerate().try_for_each(|(kind, panel)| self.draw_panel(panel, plane, kind))?;
                top += layout.size().1;
            }
            Ok(())
        })
    }

    fn draw_panel(&self, area: &Area, plane: &Plane, kind: usize) -> Drawn {
        let is_error = kind == 2;
        let end = self.reaches[usize::from(is_error)];
        let (colours, centre, reach) = match self.quantity {
            Quantity::Amplitude => (Colours::Rising, 0.5 * end, 0.5 * end),
            Quantity::Phase => (if is_error { Colours::Signed } else { Colours::Cyclic }, 0.0, end),
        };
        let Sheet { axes, shape, .. } = plane.sheet;
        let heat = Heat { axes, shape, values: &plane.values[kind], colours, centre, reach, marks: &[] };
        heat.draw_with_bar(
            area,
            &title(self.problem.frame.typed_axes(), plane.sheet, KINDS[kind]),
            &self.scales[usize::from(is_error)],
        )
    }

    /// In 1D: the two fields, and the error below them.
    fn draw_curves(&self, area: &Area) -> Drawn {
        let Plane { sheet, values, .. } = &self.planes[0];
        let axis = &sheet.axes[0];
        let nodes = sheet.nodes();
        let colours = [PALETTE[0], PALETTE[6], PALETTE[1]];
        let curves = |kind: usize, width: u32| -> Vec<Series> {
            let points: Vec<(f64, f64)> = nodes.iter().map(|node| node[0]).zip(values[kind].iter().copied()).collect();
            let is_joined = |a: &(f64, f64), b: &(f64, f64)| self.quantity != Quantity::Phase || (a.1 - b.1).abs() < PI;
            let stretches = points.chunk_by(is_joined).filter(|stretch| stretch.len() > 1);
            stretches.map(|stretch| Series { colour: colours[kind], width, points: stretch.to_vec() }).collect()
        };
        let is_amplitude = self.quantity == Quantity::Amplitude;
        let top = 1.08 * self.reaches[0];
        let heights = [if is_amplitude { 0.0..top } else { -top..top }, range(values[2].iter().copied(), is_amplitude)];
        let entries = [0, 1, 2].map(|kind| (KINDS[kind], colours[kind]));
        let panels = with_legend(area, &entries)?.split_evenly((2, 1));
        let series = [[curves(1, 4), curves(0, 1)].into_iter().flatten().collect(), curves(2, 2)];
        for (index, heights) in heights.into_iter().enumerate() {
            let logarithmic = is_amplitude && index == 1;
            // Powers of ten take no prefix.
            let plain = Scale::new(&self.scales[1].name, field_unit(self.problem), 1.0);
            let up = if logarithmic { &plain } else { &self.scales[index] };
            let ranges = [axis.low..axis.high, heights];
            Plot { title: "", across: &Scale::of_axis(axis), up, ranges, logarithmic }
                .draw(&panels[index], &series[index])?;
        }
        Ok(())
    }
}

/// The magnitude that all but the worst of the phases' errors stay within.
fn reach_of_most(errors: impl Iterator<Item = f64>) -> f64 {
    let mut sizes: Vec<f64> = errors.map(f64::abs).filter(|size| size.is_finite()).collect();
    sizes.sort_unstable_by(f64::total_cmp);
    sizes.truncate(sizes.len() - (WORST_PHASES * sizes.len() as f64) as usize);
    reach(sizes.into_iter())
}

impl Layout {
    /// Side by side if that leaves the waves sharp, and otherwise one above the other.
    pub fn new(problem: &Problem, sheet: &Sheet) -> Self {
        let lengths = sheet.axes.each_ref().map(|axis| axis.high - axis.low);
        let shares = lengths.map(|length| length / lengths[0].max(lengths[1]));
        let cycles = sheet.axes.iter().map(|axis| problem.cycles(axis.index)).fold(0.0, f64::max);
        let longest = LONGEST_SIDE.min((MOST_PIXELS / (shares[0] * shares[1])).sqrt());
        let sharp = (SHARPNESS * cycles).clamp(SMALL_SIDE, longest);
        let is_wide = sharp * shares[1] < 0.5 * SMALL_SIDE;
        let is_stacked = is_wide || sharp * shares[0] > SMALL_SIDE;
        let side = if is_stacked { sharp.max(LARGE_SIDE) } else { sharp };
        let [width, height] = shares.map(|share| (side * share).max(SHORTEST_SIDE) as u32);
        Self { panel: (width + FRAME.0 + BAR, height + FRAME.1), rows: if is_stacked { 3 } else { 1 } }
    }

    fn columns(&self) -> u32 {
        3 / self.rows
    }

    fn size(&self) -> (u32, u32) {
        (self.panel.0 * self.columns(), self.panel.1 * self.rows)
    }
}
