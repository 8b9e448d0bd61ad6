//! The minima of the misfit, against cycle skipping: scans through the guess and then through the best fit, with a
//! coarse descent from each dip that could hold the best fit or a rival.

use super::descent::{Fit, OPTIMISM};
use super::forward::Grade;
use super::grid::{Grid, Start};
use super::line::{Line, Scanner};
use super::search::{CONTENDER, Search};
use crate::error::Result;
use crate::journal::Journal;

const MAX_ROUNDS: usize = 4;
/// The most descents in a round, from the deepest dips.
const MAX_STARTS: usize = 12;
/// A scan follows no change in the field below this share of the measurements, however clean they are.
const FINEST: f64 = 1e-3;
/// A line or a grid may take this share of the automatic method's budget. The lines through the guess take less, as
/// a fair guess needs no more.
const SHARE: f64 = 0.5;
const FIRST_SHARE: f64 = 0.1;
/// If the whole grid is too large, this many nodes along each side take in the cycles next to a fit.
const NEARBY: usize = 13;

/// Where the scans have looked.
#[derive(Default)]
pub struct Coverage {
    /// The last for each constant.
    pub lines: Vec<Line>,
    /// The constants whose every combination was tried.
    combined: Vec<usize>,
}

impl Coverage {
    fn oscillating(&self) -> Vec<&Line> {
        self.lines.iter().filter(|line| line.oscillates()).collect()
    }

    pub fn skips_combinations(&self) -> bool {
        let lines = self.oscillating();
        lines.len() > 1 && lines.iter().any(|line| !self.combined.contains(&line.constant))
    }

    /// Whether the `best` fit stands even if the scans were cut short: it explains the measurements, and beats the
    /// cycles on both sides. Far beyond those, a field is not that like the measurements again.
    pub fn vouches_for(&self, best: &Fit) -> bool {
        best.explains() && self.lines.iter().all(|line| line.surrounds(best.estimate[line.constant]))
    }

    /// Scans each constant, and the combinations of those with which the misfit oscillates. Returns the constants that
    /// the dips differ in, and the dips.
    fn renew(
        &mut self,
        scanner: &Scanner,
        is_at_a_fit: bool,
        journal: &mut Journal,
    ) -> Result<(Vec<usize>, Vec<Start>)> {
        let budget = scanner.budget(if is_at_a_fit { SHARE } else { FIRST_SHARE });
        let line = |constant: usize| journal.step(|journal| scanner.line(constant, budget, journal));
        self.lines = (0..scanner.solver.study.bounds.len()).map(line).collect::<Result<_>>()?;
        let oscillating = self.oscillating();
        // A misfit that barely changes may have dips all the same. They mean little until the other constants are fitted.
        let has_dips = |line: &&Line| line.oscillates() || is_at_a_fit && line.straight.is_none();
        let axes: Vec<usize> = self.lines.iter().filter(has_dips).map(|line| line.constant).collect();
        let mut grids: Vec<Grid> = self.lines.iter().filter(has_dips).map(Grid::along).collect();
        if self.skips_combinations() {
            let nodes = |side: usize| oscillating.iter().map(|line| line.nodes.len().min(side) as f64).product::<f64>();
            let is_affordable = |side: &usize| nodes(*side) <= scanner.budget(SHARE) as f64;
            if is_affordable(&usize::MAX) {
                grids.retain(|_| is_at_a_fit);
                grids.push(Grid::across(&oscillating, usize::MAX, scanner, journal)?);
                self.combined = oscillating.iter().map(|line| line.constant).collect();
            } else if let Some(side) = (3..=NEARBY).rfind(is_affordable).filter(|_| is_at_a_fit) {
                grids.push(Grid::across(&oscillating, side, scanner, journal)?);
            }
        }
        let free_amplitude = self.lines.iter().any(|line| line.is_amplitude && !line.oscillates());
        Ok((axes, grids.iter().flat_map(|grid| grid.minima(scanner.base, free_amplitude)).collect()))
    }

    /// Whether a scan through the `best` fit would show nothing new: the misfit is as simple there as it seemed, and
    /// oscillates with one constant at most, whose line led to a fit that explains the measurements.
    fn is_conclusive(&self, best: &Fit, bounds: &[[f64; 2]]) -> bool {
        let has_room = |line: &Line| line.leaves_room(best.estimate[line.constant], bounds[line.constant]);
        let holds = |line: &Line, [low, high]: [f64; 2]| (low..=high).contains(&best.estimate[line.constant]);
        let mut curved = self.lines.iter().filter(|line| !line.straight.is_some_and(|ends| holds(line, ends)));
        let first = curved.next();
        curved.next().is_none()
            && first.is_none_or(|line| {
                line.oscillates() && holds(line, line.range) && has_room(line) && self.vouches_for(best)
            })
    }
}

impl Search<'_> {
    /// The minima, the best first. The `grade` rises as the misfit falls.
    pub fn scan(&mut self, guess: Vec<f64>, grade: &mut Grade) -> Result<(Vec<Fit>, Coverage)> {
        let mut minima: Vec<Fit> = Vec::new();
        let mut coverage = Coverage::default();
        if self.solver.study.bounds.is_empty() {
            return Ok((vec![self.descend_from_guess(&guess, *grade)?], coverage));
        }
        for _ in 0..MAX_ROUNDS {
            let best = minima.first().cloned();
            if best.as_ref().is_some_and(|best| coverage.is_conclusive(best, &self.solver.study.bounds)) {
                break;
            }
            let (base, misfit) = best.as_ref().map_or((&guess, grade.misfit), |best| (&best.estimate, best.misfit));
            let tolerance = self.tolerance(misfit).max(FINEST);
            if grade.error > tolerance && (best.is_some() || grade.affordable > 0.0) {
                *grade = self.grade(base, grade.level, tolerance)?;
            }
            let scanner = Scanner { solver: &self.solver, grade: *grade, base, tolerance };
            let (axes, starts) = coverage.renew(&scanner, best.is_some(), self.journal)?;
            self.descend_from(starts, &axes, *grade, &mut minima)?;
            if minima.is_empty() {
                minima.push(self.descend_from_guess(&guess, *grade)?);
            }
            if best.is_some_and(|before| before.misfit <= minima[0].misfit_at(CONTENDER)) {
                break;
            }
        }
        Ok((minima, coverage))
    }

    fn descend_from_guess(&mut self, guess: &[f64], grade: Grade) -> Result<Fit> {
        let fit = Fit::starting_at(guess.to_vec(), &self.solver.config.unknowns.constants);
        self.descend(fit, grade, false, f64::INFINITY)
    }

    /// Adds to the `minima`, and keeps them in order. `axes` are the constants that the starts differ in.
    fn descend_from(
        &mut self,
        mut starts: Vec<Start>,
        axes: &[usize],
        grade: Grade,
        minima: &mut Vec<Fit>,
    ) -> Result<()> {
        let constants = &self.solver.config.unknowns.constants;
        starts.sort_by(|a, b| a.misfit.total_cmp(&b.misfit));
        // The scan held the other unknowns still, so each dip may deepen by as much as any has.
        let mut deepening = 0.0;
        let mut descents = 0;
        for start in starts {
            let bar = minima.first().map_or(f64::INFINITY, |best| best.misfit_at(CONTENDER));
            let is_hopeless = start.misfit - start.margin - OPTIMISM * deepening > bar * bar;
            if is_hopeless || descents == MAX_STARTS || minima.iter().any(|fit| start.leads_to(&fit.estimate, axes)) {
                continue;
            }
            let mut fit = Fit::starting_at(start.estimate.clone(), constants);
            if let Some(best) = minima.first().filter(|best| best.explains()) {
                fit.nudges.clone_from(&best.nudges);
                (0..constants.len()).filter(|i| !axes.contains(i)).for_each(|i| fit.estimate[i] = best.estimate[i]);
            }
            let fit = self.descend(fit, grade, false, bar)?;
            descents += 1;
            if start.leads_to(&fit.estimate, axes) || descents == 1 {
                deepening = (start.misfit - fit.misfit.powi(2)).max(deepening);
            }
            minima.insert(minima.partition_point(|known| known.misfit <= fit.misfit), fit);
        }
        Ok(())
    }
}
