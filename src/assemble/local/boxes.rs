//! The boxes: the slabs' grid, halved wherever a limit on their size asks for it.

use std::array::from_fn;

use faer::c64;

use super::Context;
use crate::basis::local::{Features, Node};
use crate::formula::{Formula, Interval, Point, SPACE, Sides, TIME};
use crate::plan::local::{Sines, SizeLimit, Slab};

/// A box in a slow medium is halved once it is this many times the usual size in wavelengths.
const OVERSIZE: f64 = 1.35;

/// The problem's formulas, without the branches that are ruled out in some place.
#[derive(Clone, PartialEq)]
pub struct Formulas {
    /// See `Medium::properties`.
    pub medium: Vec<Formula>,
    pub volume: Formula,
    pub initial_value: Formula,
    pub initial_velocity: Formula,
}

pub struct Cell {
    pub slabs: [Slab; 3],
    pub features: Features,
    /// The largest |k| in it.
    pub wavenumber: f64,
    pub formulas: Formulas,
    /// Positive within the wall. It is 1 or 0 unless the wall may cut the box.
    pub inside: Formula,
}

#[derive(Default)]
pub struct Boxes {
    pub nodes: Vec<Node>,
    pub cells: Vec<Cell>,
}

enum Branch {
    Leaf(Box<Cell>),
    Split { axis: usize, at: f64, halves: Box<[Branch; 2]> },
}

impl Formulas {
    pub fn map(&self, change: impl Fn(&Formula) -> Formula) -> Self {
        Self {
            medium: self.medium.iter().map(&change).collect(),
            volume: change(&self.volume),
            initial_value: change(&self.initial_value),
            initial_velocity: change(&self.initial_velocity),
        }
    }

    pub fn all(&self) -> impl Iterator<Item = &Formula> {
        self.medium.iter().chain([&self.volume, &self.initial_value, &self.initial_velocity])
    }
}

impl Cell {
    /// Whether it lies behind an open face.
    pub fn is_beyond(&self) -> bool {
        self.slabs.iter().any(|slab| slab.source_line.is_some())
    }

    pub fn absorbs(&self) -> bool {
        self.slabs.iter().any(Slab::absorbs)
    }

    /// `formula` as it goes on behind any open face.
    pub fn continued(&self, formula: &Formula) -> Formula {
        continued(&self.slabs, formula)
    }

    /// The highest wavenumber of what a box with these `sides` and `counts` of sines misses. It weighs a slope against a
    /// value, so that a small box counts as much as a large one.
    pub fn scale(wavenumber: f64, sides: &[Interval; 3], counts: [usize; 3]) -> f64 {
        let own = SPACE
            .into_iter()
            .filter(|&axis| sides[axis].width() > 0.0)
            .map(|axis| counts[axis] as f64 / sides[axis].width());
        wavenumber.max(own.reduce(f64::min).unwrap_or(1.0))
    }
}

pub fn complex_position(slabs: &[Slab; 3], point: &Point) -> [c64; 3] {
    SPACE.map(|axis| slabs[axis].coordinate(point[axis]))
}

fn continued(slabs: &[Slab; 3], formula: &Formula) -> Formula {
    let lines = SPACE.into_iter().filter_map(|axis| Some((axis, slabs[axis].source_line?)));
    lines.fold(formula.clone(), |formula, (axis, line)| formula.substitute(axis, line))
}

impl Boxes {
    pub fn new(context: &Context, slabs: [Vec<Slab>; 3]) -> Self {
        let (problem, sources) = (context.problem, &context.problem.sources);
        let formulas = Formulas {
            medium: problem.medium.properties(),
            volume: sources.volume.clone(),
            initial_value: sources.initial_value.clone(),
            initial_velocity: sources.initial_velocity.clone(),
        };
        let mut boxes = Self::default();
        boxes.add(context.divide(
            slabs.each_ref().map(Vec::as_slice),
            &formulas,
            &problem.inside,
            &context.resolution.limits,
        ));
        boxes
    }

    fn add(&mut self, branch: Branch) -> usize {
        let node = match branch {
            Branch::Leaf(cell) => {
                self.cells.push(*cell);
                Node::Leaf(self.cells.len() - 1)
            }
            Branch::Split { axis, at, halves } => Node::Split { axis, at, halves: halves.map(|half| self.add(half)) },
        };
        self.nodes.push(node);
        self.nodes.len() - 1
    }

    /// The cells that reach into the box with these `sides`.
    pub fn meeting(&self, sides: &[Interval; 3]) -> Vec<usize> {
        let mut found = Vec::new();
        let mut open = vec![self.nodes.len() - 1];
        while let Some(index) = open.pop() {
            match self.nodes[index] {
                Node::Leaf(cell) => found.push(cell),
                Node::Split { axis, at, halves: [below, above] } => {
                    open.extend((sides[axis].1 > at).then_some(above));
                    open.extend((sides[axis].0 < at).then_some(below));
                }
            }
        }
        found
    }
}

impl Context<'_> {
    fn divide(&self, slabs: [&[Slab]; 3], formulas: &Formulas, inside: &Formula, limits: &[SizeLimit]) -> Branch {
        let ends = slabs.map(|slabs| [slabs[0], slabs[slabs.len() - 1]]);
        let sides = ends.map(|[first, last]| Interval(first.span.0, last.span.1));
        let read: Sides = from_fn(|axis| match ends.get(axis) {
            Some([first, last]) => Interval(first.within().0, last.within().1),
            None => Interval(0.0, 0.0),
        });
        let is_open = |gate: &Formula| gate.sign_within(read).filter(|_| !gate.depends_on(TIME));
        let formulas = formulas.map(|formula| formula.branches(&is_open));
        let inside = is_open(inside).map_or_else(|| inside.branches(&is_open), |open| f64::from(open).into());
        let binds =
            |limit: &&SizeLimit| limit.allowed(&sides).iter().zip(&sides).any(|(size, side)| side.width() > *size);
        let limits: Vec<SizeLimit> = limits.iter().filter(binds).copied().collect();

        let halve = |axis: usize, own: &[Slab]| {
            let (below, above) = own.split_at(own.len() / 2);
            let half =
                |half| self.divide(from_fn(|i| if i == axis { half } else { slabs[i] }), &formulas, &inside, &limits);
            let halves = rayon::join(|| half(below), || half(above));
            Branch::Split { axis, at: above[0].span.0, halves: Box::new(halves.into()) }
        };
        let longest = SPACE.into_iter().max_by_key(|&axis| slabs[axis].len()).unwrap_or(0);
        if slabs[longest].len() > 1 {
            return halve(longest, slabs[longest]);
        }
        let slabs = ends.map(|[own, _]| own);
        let wavenumber = self.largest_wavenumber(&formulas, read);
        match self.axis_to_halve(&slabs, wavenumber, &limits).filter(|_| !inside.is_zero()) {
            Some(axis) => halve(axis, &slabs[axis].halves(self.problem.medium.map_nodes.map(|nodes| nodes[axis]))),
            None => Branch::Leaf(self.cell(slabs, wavenumber, &formulas, &inside).into()),
        }
    }

    fn largest_wavenumber(&self, formulas: &Formulas, sides: Sides) -> f64 {
        // Interval arithmetic cannot see into a map, and may be far too wide. The problem's own survey bounds the speed.
        let speed = formulas.medium[0].program().bounds(sides).0.max(self.problem.medium.slowest_speed);
        let damping = formulas.medium[2].value(sides.map(|side| side.at(0.5)));
        let omega = self.transform.frequencies.highest();
        (omega * (omega + c64::I * damping.max(0.0))).norm().sqrt() / speed
    }

    fn axis_to_halve(&self, slabs: &[Slab; 3], wavenumber: f64, limits: &[SizeLimit]) -> Option<usize> {
        let sides = slabs.map(|slab| slab.span);
        let mut excess = slabs
            .map(|slab| if slab.absorbs() { 0.0 } else { slab.phase(wavenumber) / (OVERSIZE * self.resolution.phase) });
        for allowed in limits.iter().map(|limit| limit.allowed(&sides)) {
            excess = SPACE.map(|axis| excess[axis].max(sides[axis].width() / allowed[axis].max(SizeLimit::SMALLEST)));
        }
        SPACE.into_iter().filter(|&axis| excess[axis] > 1.0).max_by(|a, b| excess[*a].total_cmp(&excess[*b]))
    }

    fn cell(&self, slabs: [Slab; 3], wavenumber: f64, formulas: &Formulas, inside: &Formula) -> Cell {
        let sines = |slab: Slab| match self.resolution.sines(slab.phase(wavenumber)) {
            _ if slab.span.width() == 0.0 => Sines::CONSTANT,
            // What dies away suits polynomials better than sines.
            sines if slab.absorbs() => Sines::new(sines.count, 0.0),
            sines => sines,
        };
        let mut cell = Cell {
            slabs,
            features: Features { sides: slabs.map(|slab| slab.span), sines: slabs.map(sines) },
            wavenumber,
            formulas: formulas.map(|formula| continued(&slabs, formula)),
            inside: continued(&slabs, inside),
        };
        // Nothing is sent from behind an open face. In more dimensions than one, a plane wave may run along it.
        if cell.is_beyond() {
            cell.formulas.volume = Formula::default();
        }
        if cell.is_beyond() && self.problem.dimensions == 1 {
            cell.formulas.initial_velocity = Formula::default();
        }
        cell
    }
}
