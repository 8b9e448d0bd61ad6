//! The rows of local networks, for a band of frequencies that share their boxes.
//!
//! At one frequency the equation is  ρ∇·(∇U/ρ) + k²U = f.  Each network meets it at its nodes exactly. The other
//! conditions are rows on the box's *seams*: its faces, and the interfaces and walls that cut it. On a face between two
//! boxes, both fit the same unknown *traces* of U and of its flux. Only the traces couple the boxes.

mod boxes;
mod element;
mod emitters;
mod equation;
mod faces;
mod lines;
mod parts;
mod seams;
mod transform;

use std::hash::{DefaultHasher, Hash, Hasher};

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::basis::free::FreeField;
use crate::basis::local::Node;
use crate::formula::Point;
use crate::linalg::{Dissection, Piece, Tree};
use crate::plan::Cost;
use crate::plan::local::{Frequencies, Grid, LocalMethod, Resolution};
use crate::problem::Problem;
use boxes::Boxes;
pub use element::{Block, Element};
use emitters::Emitters;
use parts::Cut;
pub use seams::Trace;
use transform::Transform;
pub use transform::{Breaks, spectrum_of};

/// What every mesh of one problem shares.
pub struct Setting<'a> {
    pub problem: &'a Problem,
    pub grid: Grid<'a>,
    pub breaks: Breaks,
}

pub struct Mesh {
    pub frequencies: Frequencies,
    pub nodes: Vec<Node>,
    pub elements: Vec<Element>,
    pub free_fields: Vec<FreeField>,
    /// The parts, as (element, part), in sets whose equations are the same. Each set is solved once.
    pub equal_parts: Vec<Vec<(usize, usize)>>,
    /// Likewise the elements whose rows are the same.
    pub equal_elements: Vec<Vec<usize>>,
    /// Of all the traces.
    pub unknowns: usize,
    pub dissection: Dissection,
}

/// What the rows of every box are made from.
struct Context<'a> {
    problem: &'a Problem,
    resolution: &'a Resolution,
    transform: Transform,
    emitters: Emitters,
}

impl<'a> Setting<'a> {
    pub fn new(problem: &'a Problem) -> Self {
        Self { problem, grid: Grid::new(problem), breaks: Breaks::new(problem) }
    }
}

impl Mesh {
    pub fn new(setting: &Setting, frequencies: Frequencies, resolution: &Resolution) -> Self {
        let problem = setting.problem;
        let transform = Transform::new(problem, &setting.breaks, frequencies);
        let emitters = Emitters::new(problem, &transform);
        let context = Context { problem, resolution, transform, emitters };

        let boxes = Boxes::new(&context, setting.grid.slabs(&frequencies, resolution));
        let cuts: Vec<Cut> = boxes.cells.par_iter().map(|cell| Cut::new(&context, cell)).collect();
        let (seams, unknowns) = faces::seams(&context, &boxes, &cuts);
        let element = |((cell, cut), seams)| Element::new(&context, cell, cut, seams);
        let elements: Vec<Element> = boxes.cells.par_iter().zip(cuts).zip(seams).map(element).collect();

        let parts = elements.iter().enumerate().flat_map(|(index, element)| {
            element.parts.iter().enumerate().map(move |(number, part)| (part.key, (index, number)))
        });
        let equal_parts = sets(parts);
        let equal_elements = sets(elements.iter().enumerate().map(|(index, element)| (element.key, index)));
        let dissection = dissect(&boxes.nodes, &elements, &equal_elements);
        let free_fields = context.emitters.fields;
        Self {
            frequencies,
            nodes: boxes.nodes,
            elements,
            free_fields,
            equal_parts,
            equal_elements,
            unknowns,
            dissection,
        }
    }

    /// Of a solve at one frequency.
    pub fn cost(&self) -> Cost {
        let mut cost = Cost { operations: self.dissection.operations(), bytes: self.dissection.bytes() };
        let complex = size_of::<faer::c64>() as f64;
        for members in &self.equal_parts {
            let element = &self.elements[members[0].0];
            let features = element.features.count() as f64;
            cost.operations += 4.0 * features * (element.parts[0].nodes.points.len() as f64).powi(2);
            cost.bytes += complex * features * element.freedom() as f64;
        }
        for members in &self.equal_elements {
            let element = &self.elements[members[0]];
            let columns = (element.parts.len() * element.freedom()) as f64;
            let traces = element.traces().map(|(_, trace)| trace.unknowns.len()).sum::<usize>() as f64;
            let features = element.features.count() as f64;
            cost.operations += 8.0 * element.fitted_rows() as f64 * columns * (features + columns + 2.0 * traces);
            cost.operations += (members.len() * element.parts.len()) as f64 * features * LocalMethod::OVERHEAD;
            cost.bytes += complex * (columns + traces).powi(2);
        }
        let points = |element: &Element| element.rows() + element.parts.len() * element.features.count();
        cost.bytes += (3 * size_of::<Point>() * self.elements.iter().map(points).sum::<usize>()) as f64;
        cost
    }
}

/// The members with equal keys, in the order in which the keys first come.
fn sets<T>(keyed: impl Iterator<Item = (u64, T)>) -> Vec<Vec<T>> {
    let mut numbers = FxHashMap::default();
    let mut sets: Vec<Vec<T>> = Vec::new();
    for (key, member) in keyed {
        let number = *numbers.entry(key).or_insert(sets.len());
        sets.resize_with(sets.len().max(number + 1), Vec::new);
        sets[number].push(member);
    }
    sets
}

/// The halving that made the boxes is also the order of their dissection.
fn dissect(nodes: &[Node], elements: &[Element], equal: &[Vec<usize>]) -> Dissection {
    fn tree(nodes: &[Node], index: usize) -> Tree {
        match nodes[index] {
            Node::Leaf(element) => Tree::Leaf(element),
            Node::Split { halves, .. } => Tree::Merge(halves.map(|half| tree(nodes, half)).into()),
        }
    }
    let leaf = |element: &Element| Piece {
        matrix: 0,
        unknowns: element.traces().map(|(_, trace)| trace.unknowns.clone()).collect(),
    };
    let mut leaves: Vec<Piece> = elements.iter().map(leaf).collect();
    for (matrix, members) in equal.iter().enumerate() {
        members.iter().for_each(|&member| leaves[member].matrix = matrix);
    }
    Dissection::new(&tree(nodes, nodes.len() - 1), &leaves, equal.len())
}

/// Tells boxes apart by numbers of about 1, which count as equal if rounding alone parts them.
#[derive(Default)]
struct Key(DefaultHasher);

impl Key {
    fn add(&mut self, item: impl Hash) {
        item.hash(&mut self.0);
    }

    fn add_numbers(&mut self, numbers: impl IntoIterator<Item = f64>) {
        const STEPS: f64 = (1u64 << 32) as f64;
        self.add(numbers.into_iter().map(|number| (number * STEPS).round() as i64).collect::<Vec<i64>>());
    }

    fn finish(&self) -> u64 {
        self.0.finish()
    }
}
