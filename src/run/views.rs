//! The planes on which a run's pictures show the field and the reference.

use crate::config::points::Axis;
use crate::formula::{Point, TIME};
use crate::problem::Problem;

/// Times at which pictures show the field side by side.
pub const SNAPSHOTS: usize = 6;
/// Evaluations of one unit of the network that the pictures may cost.
const BUDGET: f64 = 1e9;
/// The nodes of a sheet that it gets whatever they cost.
const FEWEST_NODES: f64 = 1500.0;
/// Cells to a wavelength, or to a period, if they can be afforded.
const CELLS_PER_CYCLE: f64 = 16.0;
/// The most nodes at all the times of one plane.
const MOST_NODES: f64 = 2e5;
/// The most nodes on all the planes of a steady field: over six to a wavelength at 100 × 100 wavelengths.
const MOST_STEADY_NODES: f64 = 4e5;
/// The most on one plane of a peak map, which the leapfrog solver reads at every step.
const MOST_PEAK_NODES: f64 = 2e4;
/// The fewest cells along each side of a steady field's plane and along a line, and the most along either.
const STEADY_CELLS: [f64; 3] = [120.0, 720.0, 4800.0];

/// A regular grid over two axes, of which the second varies fastest. Values are in the user's units.
pub struct Sheet {
    pub axes: [Axis; 2],
    pub shape: [usize; 2],
    /// Where it lies along the other axes.
    pub through: Point,
    pub prediction: Vec<f64>,
    pub reference: Vec<f64>,
}

pub struct Views {
    /// In 1D, space and time. Otherwise, for each plane through the middle of the box, a sheet at each of even times.
    /// A steady field has two sheets for each plane, Re U and Im U; in 1D they are one node wide in time.
    pub planes: Vec<Vec<Sheet>>,
    /// Times, and the root-mean-square error about each as a share of the reference's over the whole span.
    pub error_in_time: Vec<(f64, f64)>,
}

impl Sheet {
    /// Without values. `time` is a fraction of the span.
    fn new(problem: &Problem, axes: [usize; 2], shape: [usize; 2], time: f64) -> Self {
        let frame = &problem.frame;
        let through = frame.at_fraction(&[0.5, 0.5, 0.5, time]);
        let axes = axes.map(|axis| frame.axis(axis).clone());
        Self { axes, shape, through, prediction: Vec::new(), reference: Vec::new() }
    }

    /// In the user's units.
    pub fn nodes(&self) -> Vec<Point> {
        let node = |index: usize| {
            let mut point = self.through;
            let places = [index / self.shape[1], index % self.shape[1]];
            for side in (0..2).filter(|&side| self.shape[side] > 1) {
                let Axis { index, low, high, .. } = self.axes[side];
                let fraction = places[side] as f64 / (self.shape[side] - 1) as f64;
                point[index] = low * (1.0 - fraction) + high * fraction;
            }
            point
        };
        (0..self.shape[0] * self.shape[1]).map(node).collect()
    }
}

impl Views {
    /// Sheets without values, and their points in the user's units.
    /// `cost` is that of the field at one point, in evaluations of one unit of a network.
    pub(super) fn lay_out(problem: &Problem, cost: usize) -> (Vec<Vec<Sheet>>, Vec<Point>) {
        let planes = planes(problem);
        let affordable = BUDGET / (cost * planes.len()) as f64;
        let sheets = |&axes: &[usize; 2]| {
            if problem.frame.is_steady {
                steady_sheets(problem, axes, (affordable / 2.0).min(MOST_STEADY_NODES / planes.len() as f64))
            } else {
                let times = [1, 4 * SNAPSHOTS, SNAPSHOTS][problem.dimensions - 1];
                sheets_in_time(problem, axes, times, affordable.min(MOST_NODES))
            }
        };
        let planes: Vec<Vec<Sheet>> = planes.iter().map(sheets).collect();
        let points = planes.iter().flatten().flat_map(Sheet::nodes).collect();
        (planes, points)
    }

    /// Shares out the values at the points of `lay_out`.
    pub fn fill(planes: &mut [Vec<Sheet>], prediction: &[f64], reference: &[f64]) {
        let mut first = 0;
        for sheet in planes.iter_mut().flatten() {
            let own = first..first + sheet.shape[0] * sheet.shape[1];
            first = own.end;
            sheet.prediction = prediction[own.clone()].into();
            sheet.reference = reference[own].into();
        }
    }
}

/// Those of a field that is shown alone, without values: as in `Views`, but at fewer times, or at one for its `peak`.
pub fn lone_sheets(problem: &Problem, is_peak: bool) -> Vec<Vec<Sheet>> {
    let planes = planes(problem);
    let affordable = MOST_STEADY_NODES / planes.len() as f64;
    let sheets = |&axes: &[usize; 2]| match problem.dimensions {
        _ if problem.frame.is_steady => steady_sheets(problem, axes, affordable),
        _ if is_peak => steady_sheets(problem, axes, affordable.min(MOST_PEAK_NODES)).split_off(1),
        1 => sheets_in_time(problem, axes, 1, affordable),
        _ => sheets_in_time(problem, axes, SNAPSHOTS, affordable),
    };
    planes.iter().map(sheets).collect()
}

fn planes(problem: &Problem) -> &'static [[usize; 2]] {
    match problem.dimensions {
        1 => &[[0, TIME]],
        // The axis of symmetry lies across the page.
        2 if problem.radius.is_some() => &[[1, 0]],
        2 => &[[0, 1]],
        _ => &[[0, 1], [0, 2], [1, 2]],
    }
}

/// `affordable` counts the nodes of all the sheets.
fn sheets_in_time(problem: &Problem, axes: [usize; 2], times: usize, affordable: f64) -> Vec<Sheet> {
    let fewest = if times == 1 { 240.0 } else { 48.0 };
    let wanted = axes.map(|axis| (CELLS_PER_CYCLE * problem.cycles(axis)).clamp(fewest, 600.0));
    let cells = shrunk(wanted, affordable / times as f64);
    // Whole sixths, so that the snapshots in 1D fall on the grid.
    let shape = cells.map(|cells| cells.next_multiple_of(SNAPSHOTS) + 1);
    (1..=times).map(|time| Sheet::new(problem, axes, shape, time as f64 / times as f64)).collect()
}

/// At the start and a quarter period later. `affordable` counts the nodes of one sheet.
fn steady_sheets(problem: &Problem, axes: [usize; 2], affordable: f64) -> Vec<Sheet> {
    let [on_plane, on_line, most] = STEADY_CELLS;
    let wanted = |axis: usize, fewest: f64| (CELLS_PER_CYCLE * problem.cycles(axis)).clamp(fewest, most);
    let shape = if problem.dimensions == 1 {
        [wanted(0, on_line) as usize + 1, 1]
    } else {
        shrunk(axes.map(|axis| wanted(axis, on_plane)), affordable).map(|cells| cells + 1)
    };
    [0.0, 0.25].map(|time| Sheet::new(problem, axes, shape, time)).into()
}

/// The `wanted` cells along each side, in proportion fewer if they would be over `affordable` in all.
fn shrunk(wanted: [f64; 2], affordable: f64) -> [usize; 2] {
    let share = (affordable.max(FEWEST_NODES) / (wanted[0] * wanted[1])).sqrt().min(1.0);
    wanted.map(|cells| ((share * cells) as usize).max(1))
}
