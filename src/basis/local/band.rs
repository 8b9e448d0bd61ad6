//! The trained local networks of some neighbouring frequencies, which share their boxes.

use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, Par, c64};
use serde::{Deserialize, Serialize};

use super::Features;
use crate::basis::free::FreeField;
use crate::formula::{Formula, Point, SPACE};
use crate::plan::local::{Frequencies, MOST_SINES};

/// A point on a face of its box may be located in a neighbour without a network. It is then looked for this far away,
/// which covers the points that a wall admits.
const SLACK: f64 = 2e-6;

#[derive(Clone, Serialize, Deserialize)]
pub struct Band {
    pub frequencies: Frequencies,
    /// Halves the domain down to its boxes. The root is last.
    pub nodes: Vec<Node>,
    pub patches: Vec<Patch>,
    pub free_fields: Vec<FreeField>,
    /// For each frequency, what a weight of 1 stands for.
    pub quanta: Vec<f64>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Node {
    /// The number of a patch.
    Leaf(usize),
    /// The nodes below and above the coordinate `at`.
    Split { axis: usize, at: f64, halves: [usize; 2] },
}

/// One box. It has no networks if it lies beyond a wall or an open face.
#[derive(Clone, Serialize, Deserialize)]
pub struct Patch {
    pub features: Features,
    /// The number of the network that holds a point, if there are several.
    pub selector: Option<Formula>,
    pub networks: Vec<Network>,
}

/// U = Σ weight · feature + Σ free field.
#[derive(Clone, Serialize, Deserialize)]
pub struct Network {
    /// For each frequency.
    pub weights: Vec<Weights>,
    /// Numbers in the band's list.
    pub free_fields: Vec<usize>,
}

/// The real and the imaginary part of each, in quanta. Small whole numbers take few bytes to store.
pub type Weights = Vec<[i64; 2]>;

impl Band {
    /// U at each position, with a column for each position and a row for each frequency. It is NaN beyond a wall.
    pub fn spectra(&self, positions: &[Point]) -> Mat<c64> {
        let mut spectra = Mat::full(self.frequencies.count, positions.len(), f64::NAN.into());
        let mut located: Vec<(usize, usize)> = positions
            .iter()
            .enumerate()
            .filter_map(|(index, position)| Some((self.locate(position)?, index)))
            .collect();
        located.sort_unstable();
        for members in located.chunk_by(|a, b| a.0 == b.0) {
            let patch = &self.patches[members[0].0];
            let points: Vec<Point> = members.iter().map(|member| positions[member.1]).collect();
            let owners = patch.selector.as_ref().map_or(vec![0.0; points.len()], |selector| selector.values(&points));
            for (number, network) in patch.networks.iter().enumerate() {
                let own = members.iter().zip(&owners).filter(|(_, owner)| **owner == number as f64);
                let own: Vec<usize> = own.map(|(member, _)| member.1).collect();
                self.evaluate(&patch.features, network, positions, &own, &mut spectra);
            }
        }
        spectra
    }

    /// Fills in the columns `own` of `spectra`.
    fn evaluate(
        &self,
        features: &Features,
        network: &Network,
        positions: &[Point],
        own: &[usize],
        spectra: &mut Mat<c64>,
    ) {
        let points: Vec<Point> = own.iter().map(|&index| positions[index]).collect();
        let weight = |feature: usize, column: usize| network.weights[column / 2][feature][column % 2] as f64;
        let weights = Mat::from_fn(features.count(), 2 * self.frequencies.count, weight);
        let mut sums = Mat::zeros(weights.ncols(), points.len());
        matmul(&mut sums, Accum::Replace, weights.transpose(), features.values(&points), 1.0, Par::Seq);
        for (column, (&index, point)) in own.iter().zip(&points).enumerate() {
            let spectrum = spectra.col_as_slice_mut(index);
            for ((value, sum), quantum) in
                spectrum.iter_mut().zip(sums.col_as_slice(column).chunks(2)).zip(&self.quanta)
            {
                *value = quantum * c64::new(sum[0], sum[1]);
            }
            network.free_fields.iter().for_each(|&field| self.free_fields[field].add_to(spectrum, point));
        }
    }

    /// The patch that holds a position, or that nearly does.
    fn locate(&self, position: &Point) -> Option<usize> {
        let shifted = |shift: usize| {
            let step = |axis: usize| [0.0, -SLACK, SLACK][shift / 3usize.pow(axis as u32) % 3];
            let position = SPACE.map(|axis| position[axis] + step(axis));
            let mut node = self.nodes[self.nodes.len() - 1];
            loop {
                match node {
                    Node::Leaf(patch) => return patch,
                    Node::Split { axis, at, halves } => node = self.nodes[halves[usize::from(position[axis] > at)]],
                }
            }
        };
        (0..27).map(shifted).find(|&patch| !self.patches[patch].networks.is_empty())
    }

    /// Real numbers that were fitted.
    pub fn parameters(&self) -> usize {
        let of_patch = |patch: &Patch| patch.networks.len() * patch.features.count();
        2 * self.frequencies.count * self.patches.iter().map(of_patch).sum::<usize>()
    }

    /// Whether every number in it that counts or names something fits the rest, as one from a file may not.
    pub fn is_whole(&self) -> bool {
        let count = self.frequencies.count;
        let node_fits = |(index, node): (usize, &Node)| match node {
            Node::Leaf(patch) => *patch < self.patches.len(),
            Node::Split { axis, halves, .. } => *axis < 3 && halves.iter().all(|half| *half < index),
        };
        let patch_fits = |Patch { features, networks, .. }: &Patch| {
            let network_fits = |Network { weights, free_fields }: &Network| {
                let is_full = weights.len() == count && weights.iter().all(|own| own.len() == features.count());
                is_full && free_fields.iter().all(|field| *field < self.free_fields.len())
            };
            features.sines.iter().all(|sines| (1..=MOST_SINES).contains(&sines.count))
                && networks.iter().all(network_fits)
        };
        let has_tree = !self.nodes.is_empty() && self.nodes.iter().enumerate().all(node_fits);
        count > 0 && self.quanta.len() == count && has_tree && self.patches.iter().all(patch_fits)
    }
}
