//! The narrow parts of a formula: its short pulses, thin layers and small inclusions.

use std::array::from_fn;

use super::relief::point_at;
use super::{Interval, Point, Relief, Sides};

/// A detail is narrower than this share of a side. Even the coarsest survey sees anything wider.
const NARROW: f64 = 1.0 / 32.0;
/// A flank is steep if this share of the height is rough there. The samples beside a pole see little of its height.
const STEEP: f64 = 0.01;
/// A chord that is this many times as long a few widths away only grazes a larger body.
const GRAZING: f64 = 10.0;
const MAX_DETAILS: usize = 256;
/// The most places in a box that are measured up; the steepest come first.
const MAX_SEEDS: usize = 256;
/// Enclosures for one line, which is enough for the 10,000 periods that a problem may span.
const LINE_BUDGET: usize = 200_000;
/// Where each smooth segment of a line is sampled.
const SAMPLES: [f64; 5] = [0.02, 0.26, 0.5, 0.74, 0.98];

#[derive(Clone, Copy, Debug)]
pub struct Detail {
    pub centre: Point,
    /// Along each axis, the full width at half the height; infinite where it is not narrow.
    pub widths: Point,
    pub height: f64,
    /// Whether it stands alone, unlike a crest of a wave.
    pub is_isolated: bool,
    /// Whether it is a layer that follows no axis, or a pulse that moves.
    pub is_oblique: bool,
}

/// A crest or a trough along a line.
#[derive(Clone, Copy)]
struct Pulse {
    /// Where it is above half its height.
    span: Interval,
    height: f64,
    is_isolated: bool,
}

impl Detail {
    pub fn narrow_axes(&self) -> impl Iterator<Item = usize> {
        (0..4).filter(|&axis| self.widths[axis].is_finite())
    }

    pub fn narrowest_axis(&self) -> usize {
        (0..4).min_by(|a, b| self.widths[*a].total_cmp(&self.widths[*b])).expect("there are four axes")
    }

    pub fn width(&self) -> f64 {
        self.widths[self.narrowest_axis()]
    }

    /// The part of a box within `reach` widths of the centre.
    pub fn surroundings(&self, reach: f64, sides: &Sides) -> Sides {
        from_fn(|axis| sides[axis].near(self.centre[axis], reach * self.widths[axis]))
    }

    pub fn is_near(&self, point: &Point, reach: f64) -> bool {
        self.narrow_axes().all(|axis| (point[axis] - self.centre[axis]).abs() <= reach * self.widths[axis])
    }
}

impl Relief {
    /// Narrowest first.
    pub fn details(&self) -> Vec<Detail> {
        let mut details = match self.axes[..] {
            [axis] => self.details_along(axis),
            _ => self.details_at_finds(),
        };
        details.sort_by(|a, b| a.width().total_cmp(&b.width()));
        details.truncate(MAX_DETAILS);
        details
    }

    fn details_along(&self, axis: usize) -> Vec<Detail> {
        let middle = point_at(&self.sides, &[0.5; 4]);
        let detail = |pulse: &Pulse| {
            let mut detail = Self::blank(middle);
            detail.take(axis, pulse);
            detail
        };
        self.pulses(middle, axis, self.sides[axis]).iter().map(detail).collect()
    }

    fn details_at_finds(&self) -> Vec<Detail> {
        let share = |sides: &Sides| {
            self.axes.iter().map(|&axis| sides[axis].width() / self.sides[axis].width()).fold(1.0, f64::min)
        };
        // Each find has two points, its lowest and its highest, at the end of the list.
        let extremes = self.points[self.points.len() - 2 * self.finds.len()..].chunks(2);
        let mut finds: Vec<_> = self.finds.iter().zip(extremes).collect();
        finds.retain(|((sides, height), _)| share(sides) <= NARROW && *height > self.faint());
        finds.sort_by(|(a, _), (b, _)| (b.1 / share(&b.0)).total_cmp(&(a.1 / share(&a.0))));
        let mut details: Vec<Detail> = Vec::new();
        let mut measured = 0;
        for seed in finds.iter().flat_map(|(_, extremes)| *extremes) {
            // A Gaussian has fallen to rounding at four widths.
            if measured < MAX_SEEDS && !details.iter().any(|known| known.is_near(seed, 4.0)) {
                let is_new = |found: &Detail| !details.iter().any(|known| known.is_near(&found.centre, 0.5));
                details.extend(self.detail_at(*seed).filter(is_new));
                measured += 1;
            }
        }
        details
    }

    fn blank(centre: Point) -> Detail {
        Detail { centre, widths: [f64::INFINITY; 4], height: 0.0, is_isolated: true, is_oblique: false }
    }

    /// Moves to the middle along each axis in turn. So a short chord near the rim of a large disc is no detail.
    fn detail_at(&self, seed: Point) -> Option<Detail> {
        let mut detail = Self::blank(seed);
        for _ in 0..3 {
            detail = Self::blank(detail.centre);
            for &axis in &self.axes {
                self.pulse_near(detail.centre, axis, 1.0).inspect(|pulse| detail.take(axis, pulse));
            }
            detail.narrow_axes().next()?;
        }
        let across = detail.narrowest_axis();
        let others = self.axes.iter().filter(|&&axis| axis != across);
        let beside = |(axis, step): (usize, f64)| {
            let mut aside = detail.centre;
            aside[axis] += step * detail.width();
            self.sides[axis].holds(aside[axis]).then(|| self.pulse_near(aside, across, 6.0)).flatten()
        };
        let neighbours: Vec<Pulse> = others.flat_map(|&axis| [(axis, -4.0), (axis, 4.0)]).filter_map(beside).collect();
        if neighbours.iter().any(|pulse| pulse.span.width() > GRAZING * detail.width()) {
            return None;
        }
        let drifts = |pulse: &Pulse| (pulse.span.at(0.5) - detail.centre[across]).abs() > 0.1 * detail.width();
        let is_oblique = neighbours.iter().any(drifts);
        Some(Detail { is_oblique, ..detail })
    }

    /// The nearest pulse along `axis`, if it is within `reach` of its own widths.
    fn pulse_near(&self, point: Point, axis: usize, reach: f64) -> Option<Pulse> {
        let window = self.sides[axis].near(point[axis], 4.0 * NARROW * self.sides[axis].width());
        let distance = |pulse: &Pulse| (pulse.span.at(0.5) - point[axis]).abs() / pulse.span.width();
        let nearest = self.pulses(point, axis, window).into_iter().min_by(|a, b| distance(a).total_cmp(&distance(b)));
        nearest.filter(|pulse| distance(pulse) <= reach)
    }

    /// The narrow pulses, in order, within a `window` of the line through `point` along `axis`.
    fn pulses(&self, point: Point, axis: usize, window: Interval) -> Vec<Pulse> {
        let segments = self.program.segments(line(point, axis, window), axis, self.faint(), LINE_BUDGET);
        let places = segments.iter().flat_map(|segment| SAMPLES.map(|fraction| segment.at(fraction)));
        let points: Vec<Point> =
            places.map(|x| from_fn(|other| if other == axis { x } else { point[other] })).collect();
        let samples = points.iter().map(|point| point[axis]).zip(self.program.run(&points));
        let samples: Vec<(f64, f64)> = samples.filter(|(_, value)| value.is_finite()).collect();

        // A ripple of a smooth curve, or a jump against a slope, has a flank that is smooth over a few widths.
        let has_steep_flanks = |pulse: &Pulse| {
            let Interval(low, high) = window.near(pulse.span.at(0.5), 4.0 * pulse.span.width());
            let is_steep = |flank| self.program.enclose(line(point, axis, flank)).roughness() > STEEP * pulse.height;
            (pulse.span.0 == window.0 || is_steep(Interval(low, pulse.span.at(0.5))))
                && (pulse.span.1 == window.1 || is_steep(Interval(pulse.span.at(0.5), high)))
        };
        let turns = turning_points(&samples, self.faint());
        let mut pulses: Vec<Pulse> =
            (0..turns.len()).filter_map(|turn| pulse(&samples, &turns, turn, window)).collect();
        pulses.retain(|pulse| pulse.span.width() < NARROW * self.sides[axis].width());
        // The crests and troughs of a wave touch, and are of like width.
        for next in 1..pulses.len() {
            let [before, after] = [pulses[next - 1].span, pulses[next].span];
            let Interval(narrower, wider) = Interval::around([before.width(), after.width()]);
            if after.0 - before.1 < narrower && wider < 5.0 * narrower {
                pulses[next - 1].is_isolated = false;
                pulses[next].is_isolated = false;
            }
        }
        pulses.retain(has_steep_flanks);
        pulses
    }
}

impl Detail {
    fn take(&mut self, axis: usize, pulse: &Pulse) {
        self.centre[axis] = pulse.span.at(0.5);
        self.widths[axis] = pulse.span.width();
        self.height = self.height.max(pulse.height);
        self.is_isolated &= pulse.is_isolated;
    }
}

/// The box that is a `window` of the line through `point` along `axis`.
pub(super) fn line(point: Point, axis: usize, window: Interval) -> Sides {
    from_fn(|other| if other == axis { window } else { Interval(point[other], point[other]) })
}

/// The samples at which the values turn back by more than `faint`, with both ends: lows and highs in turn.
fn turning_points(samples: &[(f64, f64)], faint: f64) -> Vec<usize> {
    let mut turns = vec![0];
    let mut heading = 0.0;
    for (index, (_, value)) in samples.iter().enumerate() {
        let last = turns.len() - 1;
        let change = value - samples[turns[last]].1;
        if heading * change > 0.0 {
            turns[last] = index;
        } else if change.abs() > faint {
            turns.push(index);
            heading = change.signum();
        }
    }
    turns
}

/// The pulse at one turning point. Its height is the lesser swing to a neighbouring one.
fn pulse(samples: &[(f64, f64)], turns: &[usize], turn: usize, window: Interval) -> Option<Pulse> {
    let neighbours = [turn.wrapping_sub(1), turn + 1].into_iter().filter_map(|other| turns.get(other));
    let top = turns[turn];
    let height = neighbours.map(|&other| (samples[other].1 - samples[top].1).abs()).reduce(f64::min)?;
    let fall = |index: usize| (samples[index].1 - samples[top].1).abs() / height;
    let halfway = |inner: usize, outer: usize| {
        let fraction = (0.5 - fall(inner)) / (fall(outer) - fall(inner));
        samples[inner].0 + fraction * (samples[outer].0 - samples[inner].0)
    };
    let low = (0..top).rev().find(|&index| fall(index) > 0.5).map_or(window.0, |index| halfway(index + 1, index));
    let high =
        (top..samples.len()).find(|&index| fall(index) > 0.5).map_or(window.1, |index| halfway(index - 1, index));
    Some(Pulse { span: Interval(low, high), height, is_isolated: true })
}
