//! About what local networks take, before any box is made, and what they may take.

use super::{Frequencies, Grid, LocalMethod, Resolution};
use crate::error::{Error, Result, require};
use crate::plan::Cost;
use crate::problem::{Problem, Ramp};

/// By dimension, the operations that refinement may always spend at an effort of 1. Two cores do 5e10 in a second.
const BUDGETS: [f64; 3] = [4e11, 1.5e12, 3e12];
/// It may also spend this many times the first solve.
const SOLVES: f64 = 6.0;
/// A first solve may take this many operations, at an effort of 1: about an hour.
const MOST_OPERATIONS: f64 = 2e14;
/// At an effort of 1. More effort allows more.
const MOST_BYTES: f64 = 8e9;
/// A pulse's spectrum is taken to end at this many times the frequency of its fine detail.
const REACH: f64 = 2.0;

impl LocalMethod {
    /// What a box costs besides its factorisations, in operations for each feature: its points, rows and checks.
    pub const OVERHEAD: f64 = 1e4;

    /// Of the first solve, at every frequency.
    pub fn cost(&self, problem: &Problem) -> Cost {
        let problem = problem.stated();
        let grid = Grid::new(problem);
        let digits = Resolution::digits_for(self.accuracy(problem));
        let resolution = Resolution { digits, phase: self.box_phase(problem), limits: Vec::new() };
        let of_band = |frequencies: Frequencies| {
            let one = cost_of_one(problem, &grid, &frequencies, &resolution);
            Cost { operations: one.operations * frequencies.count as f64, ..one }
        };
        if let Some(frequency) = problem.frame.steady_frequency() {
            return of_band(Frequencies::steady(frequency));
        }
        let bands = self.comb(problem).bands().take_while(|band| band.first < REACH * problem.spectrum.top);
        bands.map(of_band).fold(Cost { operations: 0.0, bytes: 0.0 }, Cost::then)
    }

    /// For all solves together.
    pub fn budget(&self, problem: &Problem) -> Cost {
        let operations = self.effort * BUDGETS[problem.dimensions - 1].max(SOLVES * self.cost(problem).operations);
        Cost { operations, bytes: MOST_BYTES * self.effort.max(1.0) }
    }

    pub fn check_limits(&self, problem: &Problem) -> Result<()> {
        let medium = &problem.stated().medium;
        if let Some([key, remedy]) = medium.hidden_jumps {
            return Err(Error::setting(key, format!("{remedy}, or use `pinnwave fdm`")));
        }
        let remedy = "smooth them, write them as regions or comparisons, or use `pinnwave fdm`";
        require(
            medium.ramps.len() < Ramp::MOST,
            "medium",
            format!("has too many steep steps for the automatic method; {remedy}"),
        )?;

        let needs = self.cost(problem);
        let allowed = Cost { operations: MOST_OPERATIONS * self.effort.max(1.0), bytes: self.budget(problem).bytes };
        let sides: Vec<String> = (0..problem.dimensions).map(|axis| format!("{:.1}", problem.cycles(axis))).collect();
        let remedy = "Shrink the domain or the time span, raise [auto] tolerance or effort, or use `pinnwave fdm`";
        let message = format!(
            "too large for the automatic method, which needs about {needs}, and is allowed {allowed}. It spans {} wavelengths. {remedy}",
            sides.join(" × ")
        );
        require(needs.operations <= allowed.operations && needs.bytes <= allowed.bytes, "domain", message)
    }
}

fn cost_of_one(problem: &Problem, grid: &Grid, frequencies: &Frequencies, resolution: &Resolution) -> Cost {
    let dimensions = problem.dimensions as i32;
    let mut counts = grid.slabs(frequencies, resolution).map(|slabs| slabs.len() as f64);
    counts.sort_by(f64::total_cmp);
    let boxes = counts.iter().product::<f64>().max(problem.medium.ramps.len() as f64);
    let features = (resolution.sines(resolution.phase).count as f64).powi(dimensions);
    let unknowns = 2.0 * (resolution.modes(resolution.phase).count as f64).powi(dimensions - 1);

    // In a stepwise medium, only the boxes at a surface or in a layer differ.
    let is_uniform = problem.medium.properties().iter().all(|property| problem.is_stepwise(property));
    let surfaces = problem.interfaces.len() + problem.wall.iter().len() + usize::from(problem.radius.is_some());
    let at_surfaces = 2.0 * surfaces as f64 * counts[1] * counts[2].powi(i32::from(dimensions == 3));
    let distinct = if is_uniform { (at_surfaces + 5f64.powi(dimensions)).min(boxes) } else { boxes };
    let of_boxes = distinct * [0.0, 8.0, 25.0][problem.dimensions - 1] * features.powi(3);

    // Nested dissection of a cube takes a multiple of the cube of its first separator; a long box is several cubes.
    let separator = unknowns * counts[0] * counts[1];
    let cubes = counts[2] / counts[1];
    let of_faces = [0.0, 30.0, 20.0][problem.dimensions - 1] * cubes * separator.powi(3);
    let front_bytes = [0.0, 250.0, 200.0][problem.dimensions - 1] * cubes * separator.powi(2);
    Cost {
        operations: of_boxes + of_faces + boxes * features * LocalMethod::OVERHEAD,
        bytes: front_bytes + 16.0 * distinct * features.powi(2) + 200.0 * boxes * features,
    }
}
