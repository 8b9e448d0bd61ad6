//! The focus of a steady field: its highest amplitude, and how far that reaches.

use ndarray::{ArrayViewD, Dimension};

use crate::config::points::Axis;

/// Each size lies between the places where the amplitude has fallen by these decibels, to 1/√2 and to a half.
const LEVELS: [(u8, f64); 2] = [(3, std::f64::consts::FRAC_1_SQRT_2), (6, 0.5)];

/// The amplitude along one axis through the highest node.
struct Profile<'a> {
    axis: &'a Axis,
    amplitudes: Vec<f64>,
    /// The number of that node.
    top: isize,
}

/// Titles with their numbers, in SI: the amplitude, its position, and the sizes. A size that leaves the domain is NaN.
/// The grid of `amplitudes` spans the `axes`. The focus is sought at the nodes that are `allowed`, if there are any.
pub fn focus(axes: &[Axis], amplitudes: ArrayViewD<f64>, allowed: &[bool]) -> Option<Vec<(String, f64)>> {
    let nodes = amplitudes.indexed_iter().zip(allowed).filter(|((_, size), allowed)| **allowed && size.is_finite());
    let ((top, &highest), _) = nodes.max_by(|a, b| a.0.1.total_cmp(b.0.1))?;
    let profile = |(along, axis): (usize, _)| {
        let at = |node: usize| {
            let mut index = top.slice().to_vec();
            index[along] = node;
            amplitudes[&index[..]]
        };
        Profile { axis, amplitudes: (0..amplitudes.shape()[along]).map(at).collect(), top: top[along] as isize }
    };
    let profiles: Vec<Profile> = axes.iter().enumerate().map(profile).collect();
    let peak = highest + profiles.iter().map(|profile| profile.crest().1).sum::<f64>();

    let mut figures = vec![("amplitude".to_owned(), peak)];
    figures.extend(profiles.iter().map(|profile| (profile.axis.name.clone(), profile.position())));
    for (decibels, share) in LEVELS {
        let size = |profile: &Profile| (format!("size_{decibels}db_{}", profile.axis.name), profile.size(share));
        figures.extend(profiles.iter().map(size));
    }
    Some(figures)
}

impl Profile<'_> {
    fn spacing(&self) -> f64 {
        (self.axis.high - self.axis.low) / (self.amplitudes.len() - 1) as f64
    }

    /// So many nodes from the top. It goes on through an axis of symmetry, and is NaN beyond the domain.
    fn at(&self, offset: isize) -> f64 {
        let node = self.top + offset;
        let node = if self.axis.name == "r" && self.axis.low == 0.0 { node.abs() } else { node };
        self.amplitudes.get(node as usize).copied().unwrap_or(f64::NAN)
    }

    /// From the top node to the crest of the parabola through its neighbours: in nodes, and in amplitude.
    fn crest(&self) -> (f64, f64) {
        let [before, top, after] = [-1, 0, 1].map(|offset| self.at(offset));
        let bend = 2.0 * top - before - after;
        let offset = 0.5 * (after - before) / bend;
        if bend > 0.0 && offset.abs() <= 0.5 { (offset, 0.5 * bend * offset * offset) } else { (0.0, 0.0) }
    }

    fn position(&self) -> f64 {
        self.axis.low + self.spacing() * (self.top as f64 + self.crest().0)
    }

    /// The length over which it is above this `share` of its crest.
    fn size(&self, share: f64) -> f64 {
        let level = share * (self.at(0) + self.crest().1);
        let reach = |way: isize| {
            let last = (1..).take_while(|nodes| self.at(way * nodes) > level).count() as isize;
            let [within, beyond] = [last, last + 1].map(|nodes| self.at(way * nodes));
            last as f64 + (within - level) / (within - beyond)
        };
        self.spacing() * (reach(-1) + reach(1))
    }
}
