//! The planes on which a run's pictures show the field and the reference.

use crate::config::points::Axis;
use crate::formula::{Point, TIME};
use crate::problem::Problem;
use crate::solve::Model;

/// Times at which pictures show the field side by side.
pub const SNAPSHOTS: usize = 6;
/// Evaluations of one unit of the network that the pictures may cost.
const BUDGET: f64 = 1e9;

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
    pub planes: Vec<Vec<Sheet>>,
    /// Times, and the root-mean-square error about each as a share of the reference's over the whole span.
    pub error_in_time: Vec<(f64, f64)>,
}

impl Views {
    /// Sheets without values, and their points in the user's units.
    pub(super) fn lay_out(problem: &Problem, model: &Model) -> (Vec<Vec<Sheet>>, Vec<Point>) {
        let (planes, times): (&[[usize; 2]], _) = match problem.dimensions {
            1 => (&[[0, TIME]], 1),
            // The axis of symmetry lies across the page.
            2 => (if problem.radius.is_some() { &[[1, 0]] } else { &[[0, 1]] }, 4 * SNAPSHOTS),
            _ => (&[[0, 1], [0, 2], [1, 2]], SNAPSHOTS),
        };
        let (frame, piece, mut points) = (&problem.frame, &model.pieces[0], Vec::new());
        let units: usize = piece.network.layout.layers.iter().map(|layer| layer.outputs).sum();
        let affordable = BUDGET / (units * piece.ansatz.parts.len() * planes.len() * times) as f64;
        let mut sheet = |axes: [usize; 2], time: usize| {
            let wanted =
                axes.map(|axis| (16.0 * problem.cycles(axis)).clamp(if times == 1 { 240.0 } else { 48.0 }, 600.0));
            let shrink = (affordable.clamp(1500.0, 2e5 / times as f64) / (wanted[0] * wanted[1])).sqrt().min(1.0);
            // Whole sixths, so that the snapshots in 1D fall on the grid.
            let shape = wanted.map(|cells| ((shrink * cells) as usize).max(1).next_multiple_of(SNAPSHOTS) + 1);
            let through = [0.5, 0.5, 0.5, (time + 1) as f64 / times as f64];
            points.extend(frame.grid(&[(axes[0], shape[0]), (axes[1], shape[1])], through));
            let (axes, through) = (axes.map(|axis| frame.axis(axis).clone()), frame.at_fraction(&through));
            Sheet { axes, shape, through, prediction: Vec::new(), reference: Vec::new() }
        };
        (planes.iter().map(|&axes| (0..times).map(|time| sheet(axes, time)).collect()).collect(), points)
    }

    /// Shares out the values at the points of `lay_out`.
    pub(super) fn fill(planes: &mut [Vec<Sheet>], prediction: &[f64], reference: &[f64]) {
        let mut first = 0;
        for sheet in planes.iter_mut().flatten() {
            let own = first..first + sheet.shape[0] * sheet.shape[1];
            (sheet.prediction, sheet.reference, first) =
                (prediction[own.clone()].into(), reference[own.clone()].into(), own.end);
        }
    }
}
