//! The steep, smooth ramps of a formula, such as a step that is written with `tanh`.

use super::{Formula, Interval, SPACE, Sides};

/// A box hides a ramp if its steepest slope would cross its whole range this many times.
const STEEP: f64 = 8.0;
/// No box is halved below this. A ramp that is narrower still has no end of boxes along it, or is a pole.
const SMALLEST: f64 = 1e-9;

impl Formula {
    /// The boxes that are left once `sides` are halved until none hides a ramp, where the formula changes by more than
    /// the share `notable` of its value. The search ends at `most` of them.
    pub fn ramps(&self, sides: Sides, notable: f64, most: usize) -> Vec<Sides> {
        let formula = self.sketch();
        let program = formula.program();
        let slopes = SPACE.map(|axis| formula.derivative(axis).program());
        let mut found = Vec::new();
        let mut open = vec![sides];
        while let Some(own) = open.pop().filter(|_| found.len() < most) {
            let range = program.bounds(own);
            if range.width() <= notable * range.least() {
                continue;
            }
            // Bounds that are not finite could hide anything.
            let is_gentle = |axis: usize| {
                let rise = slopes[axis].bounds(own).magnitude() * own[axis].width();
                own[axis].width() < SMALLEST || rise.is_finite() && rise <= STEEP * range.width()
            };
            let steep = SPACE.into_iter().filter(|&axis| !is_gentle(axis));
            let half = |axis: usize, half: Interval| std::array::from_fn(|i| if i == axis { half } else { own[i] });
            match steep.max_by(|a, b| own[*a].width().total_cmp(&own[*b].width())) {
                Some(axis) => open.extend(own[axis].halves().map(|side| half(axis, side))),
                None => found.push(own),
            }
        }
        found
    }
}
