//! The slices into which each axis is first cut: those of the domain, and those behind its open faces.
//!
//! Behind an open face the coordinate turns into the complex plane, so that an outgoing wave dies away without any
//! echo, whatever its angle: a perfectly matched layer (Chew and Weedon, Microw. Opt. Technol. Lett. 7, 599).

use std::array::from_fn;
use std::f64::consts::{FRAC_PI_2, LN_10};

use faer::c64;

use super::{Frequencies, Resolution, SizeLimit};
use crate::formula::{Formula, Interval, LEAN, Point, SPACE, Scan, TIME};
use crate::norms::median;
use crate::problem::{Boundary, Face, Nodes, Place, Problem};

/// A box holds a source's free field if it is nearer to it than this share of its own size.
pub const NEAR: f64 = 0.6;
/// With more flat edges than this along an axis, they cut through the boxes as curved ones do.
const MOST_EDGES: usize = 256;
/// The most radians of the wave across the first slice of a layer.
const FIRST_SLICE: f64 = 10.0;
/// Each slice is this many times as thick as the last. A wave that it cannot resolve has died in those before.
const GROWTH: f64 = 3.5;
/// Waves are taken to meet a face at up to the angle with this cosine, besides those that graze it.
const OBLIQUE: f64 = 0.6;
/// In a duct a mode near its cut-off leaves with any cosine. This one is within 5e-7 of that frequency.
const CUT_OFF: f64 = 1e-3;
const SURVEY: usize = 2048;

#[derive(Clone, Copy)]
pub struct Slab {
    pub span: Interval,
    /// The complex coordinate at the low end, and its rate of change, which has a size of 1.
    pub start: c64,
    pub stretch: c64,
    /// Behind an open face, where the medium is read: just within that face.
    pub source_line: Option<f64>,
}

/// What the slabs follow, at any frequency.
pub struct Grid<'a> {
    problem: &'a Problem,
    /// Along each axis, the faces and the flat edges between them, ascending.
    edges: Vec<Vec<f64>>,
    /// The usual speed between each two of those.
    speeds: Vec<Vec<f64>>,
}

impl Slab {
    fn real(span: Interval, source_line: Option<f64>) -> Self {
        Self { span, start: span.0.into(), stretch: c64::ONE, source_line }
    }

    pub fn coordinate(&self, x: f64) -> c64 {
        self.start + self.stretch * (x - self.span.0)
    }

    pub fn absorbs(&self) -> bool {
        self.stretch != c64::ONE
    }

    /// They meet at one of the `nodes`, if any lies within.
    pub fn halves(&self, nodes: Option<Nodes>) -> [Self; 2] {
        let Interval(low, high) = self.span;
        let middle = self.span.at(0.5);
        let is_within = |node: &f64| (low + SizeLimit::SMALLEST..high - SizeLimit::SMALLEST).contains(node);
        let node = nodes.filter(|_| self.source_line.is_none()).map(|nodes| nodes.nearest(middle)).filter(is_within);
        let cut = node.unwrap_or(middle);
        [Interval(low, cut), Interval(cut, high)].map(|span| Self { span, start: self.coordinate(span.0), ..*self })
    }

    /// Where its formulas are read. An edge that lies on one of its ends does not count as within it.
    pub fn within(&self) -> Interval {
        let inset = LEAN.min(0.5 * self.span.width());
        self.source_line.map_or(Interval(self.span.0 + inset, self.span.1 - inset), |line| Interval(line, line))
    }

    /// Radians on half of it that its sines must hold.
    pub fn phase(&self, wavenumber: f64) -> f64 {
        let phase = wavenumber * self.span.width();
        0.5 * if self.absorbs() { phase.min(FIRST_SLICE) } else { phase }
    }
}

impl<'a> Grid<'a> {
    pub fn new(problem: &'a Problem) -> Self {
        let points = problem.view_points(SURVEY);
        let surveyed = problem.medium.speed.values(&points);
        let corners = super::corners::corners(problem);
        let edges: Vec<Vec<f64>> = (0..problem.dimensions).map(|axis| flat_edges(problem, axis, &corners)).collect();
        let speeds_along = |(axis, edges): (usize, &Vec<f64>)| {
            let between = |ends: &[f64]| {
                let own = points.iter().zip(&surveyed).filter(|(point, _)| (ends[0]..ends[1]).contains(&point[axis]));
                median(&own.map(|(_, speed)| *speed).collect::<Vec<f64>>()).max(problem.medium.slowest_speed)
            };
            edges.windows(2).map(between).collect()
        };
        Self { problem, speeds: edges.iter().enumerate().map(speeds_along).collect(), edges }
    }

    /// Ascending along each axis. An axis that the problem lacks has one, of no width.
    pub fn slabs(&self, frequencies: &Frequencies, resolution: &Resolution) -> [Vec<Slab>; 3] {
        let within: Vec<Vec<Slab>> =
            (0..self.edges.len()).map(|axis| self.within(axis, frequencies, resolution)).collect();
        let size = within.iter().flatten().map(|slab| slab.span.width()).fold(0.0, f64::max);
        from_fn(|axis| {
            let Some(within) = within.get(axis) else { return vec![Slab::real(Interval(0.0, 0.0), None)] };
            let [mut below, above] = [0, 1].map(|end| self.behind(2 * axis + end, size, frequencies, resolution));
            below.reverse();
            [&below[..], within, &above].concat()
        })
    }

    fn within(&self, axis: usize, frequencies: &Frequencies, resolution: &Resolution) -> Vec<Slab> {
        // Two periodic faces meet as those of two boxes. And a resonance shows only in the faces' equations, so there
        // must be a face.
        let is_periodic = matches!(self.problem.faces[2 * axis].boundary, Boundary::Periodic);
        let is_whole = axis == 0 && self.edges[0].len() == 2;
        let fewest = if is_periodic || is_whole { 2.0 } else { 1.0 };
        let divide = |(ends, speed): (&[f64], &f64)| {
            let whole = Interval(ends[0], ends[1]);
            let phase = 0.5 * frequencies.highest().norm() / speed * whole.width();
            let count = (phase / resolution.phase - 1e-9).ceil().max(fewest) as usize;
            let nodes = self.problem.medium.map_nodes.map(|nodes| nodes[axis]);
            // A face moves to a node of the map by less than half a slab, so the faces keep their order.
            let nodes = nodes.filter(|nodes| nodes.spacing < 0.9 * whole.width() / count as f64);
            let line = move |index: usize| match whole.at(index as f64 / count as f64) {
                _ if index == count => whole.1,
                even => nodes.filter(|_| index > 0).map_or(even, |nodes| nodes.nearest(even)),
            };
            (0..count).map(move |index| Slab::real(Interval(line(index), line(index + 1)), None))
        };
        self.edges[axis].windows(2).zip(&self.speeds[axis]).flat_map(divide).collect()
    }

    /// Those behind a face, going outward. `size` is that of the largest box within.
    fn behind(&self, index: usize, size: f64, frequencies: &Frequencies, resolution: &Resolution) -> Vec<Slab> {
        let face = &self.problem.faces[index];
        if !matches!(face.boundary, Boundary::Absorbing) {
            return Vec::new();
        }
        let mut position = self.problem.frame.view(face.axis)[index % 2];
        let source_line = Some(position - face.outward * LEAN);
        let mut coordinate = c64::from(position);
        let mut next = |thickness: f64, stretch: c64| {
            let near = (position, coordinate);
            position += face.outward * thickness;
            coordinate += face.outward * thickness * stretch;
            let start = if face.outward > 0.0 { near.1 } else { coordinate };
            Slab { span: Interval::around([near.0, position]), start, stretch, source_line }
        };
        let mut slabs = Vec::from_iter(self.margin(index, size).map(|margin| next(margin, c64::ONE)));
        let (stretch, thicknesses) = self.layer(index, size, frequencies, resolution);
        slabs.extend(thicknesses.into_iter().map(|thickness| next(thickness, stretch)));
        slabs
    }

    /// A layer holds no point's or bowl's free field, so it must not be near one.
    fn margin(&self, index: usize, size: f64) -> Option<f64> {
        let (problem, axis) = (self.problem, index / 2);
        let position = problem.frame.view(axis)[index % 2];
        let points = problem.sources.points.iter().map(|point| point.position);
        let places = points.chain(problem.sources.bowls.iter().flat_map(|bowl| bowl.outline(problem)));
        let clearance = places.map(|place| (place[axis] - position).abs()).fold(f64::INFINITY, f64::min);
        let room = if index == 0 && problem.radius.is_some() { 0.5 * problem.frame.axis(0).low } else { f64::INFINITY };
        (clearance < NEAR * size).then(|| (NEAR * size).min(room / problem.frame.length))
    }

    /// The stretch of a layer, and the thickness of each slice.
    fn layer(&self, index: usize, size: f64, frequencies: &Frequencies, resolution: &Resolution) -> (c64, Vec<f64>) {
        let problem = self.problem;
        let speeds = problem.medium.speed.values(&problem.survey(Place::Face(index), 64));
        let Interval(slowest, fastest) = if speeds.is_empty() { Interval(1.0, 1.0) } else { Interval::around(speeds) };
        let lowest = frequencies.at(0) / fastest;
        // Half-way between what damps a travelling wave best, and what damps an evanescent one.
        let angle = 0.5 * (FRAC_PI_2 - frequencies.at(frequencies.count / 2).arg());

        // An echo has crossed twice. One that grazes a face of length L loses only about 4·(Im kD)²/kL nepers.
        let nepers = LN_10 * resolution.digits;
        let cosine = self.least_cosine(index, frequencies);
        let grazing = (0.25 * nepers * lowest.norm() * self.length_along(index)).sqrt();
        let depth = grazing.max(0.5 * nepers / cosine) / (lowest * c64::cis(angle)).im;

        let thickest = (FIRST_SLICE * slowest / frequencies.highest().norm()).min(2.0 * size);
        let count = (1.0 + (GROWTH - 1.0) * depth / thickest).log(GROWTH).ceil() as i32;
        let first = depth * (GROWTH - 1.0) / (GROWTH.powi(count) - 1.0);
        (c64::cis(angle), (0..count).map(|slice| first * GROWTH.powi(slice)).collect())
    }

    fn axes_along(&self, face: usize) -> impl Iterator<Item = usize> {
        (0..self.problem.dimensions).filter(move |axis| *axis != face / 2)
    }

    /// That of the angle at which a wave can meet a face, without grazing it.
    fn least_cosine(&self, face: usize, frequencies: &Frequencies) -> f64 {
        let is_open = |face: &Face| matches!(face.boundary, Boundary::Absorbing);
        let is_duct = self.axes_along(face).any(|axis| !self.problem.faces[2 * axis..][..2].iter().any(is_open));
        // At ω + iσ, no mode's wavenumber along the duct is below √(2σω)/c.
        let damped = (2.0 * frequencies.decay / frequencies.at(0).norm()).sqrt();
        match self.problem.dimensions {
            1 => 1.0,
            _ if is_duct => damped.clamp(CUT_OFF, OBLIQUE),
            _ => OBLIQUE,
        }
    }

    /// How far a wave can run along a face.
    fn length_along(&self, face: usize) -> f64 {
        let sides = self.axes_along(face).map(|axis| self.problem.frame.view(axis));
        sides.map(|[low, high]| high - low).fold(0.0, f64::max)
    }
}

/// The ends of an axis, and the planes across it on which the medium, a source or a boundary value has a jump or a kink,
/// or that pass through `corners`. Boxes that end there need not be cut, and their nodes crowd at a corner or a rim.
fn flat_edges(problem: &Problem, axis: usize, corners: &[Point]) -> Vec<f64> {
    let sources = &problem.sources;
    let drives = problem.boundaries().filter_map(|(_, boundary)| boundary.drive());
    let data = [&sources.volume, &sources.initial_value, &sources.initial_velocity].into_iter().chain(drives).cloned();
    let gates = data.chain(problem.medium.properties()).flat_map(|formula| formula.gates(&SPACE));
    let walls = problem.wall.iter().filter_map(|wall| wall.surface.planes(MOST_EDGES)).flatten();
    let is_flat = |gate: &Formula| (0..=TIME).all(|other| gate.depends_on(other) == (other == axis));

    let [low, high] = problem.frame.view(axis);
    let start: Point = from_fn(|other| if other == axis { low } else { 0.0 });
    let crossings = |gate: Formula| gate.crossings(&[start], axis, high - low, Scan::Thorough);
    let mut edges: Vec<f64> =
        gates.chain(walls).filter(is_flat).flat_map(crossings).map(|(_, point)| point[axis]).collect();
    edges.extend(corners.iter().map(|corner| corner[axis]));
    edges.retain(|edge| (low + SizeLimit::SMALLEST..high - SizeLimit::SMALLEST).contains(edge));
    edges.sort_by(f64::total_cmp);
    edges.dedup_by(|a, b| *a - *b < SizeLimit::SMALLEST);
    [&[low][..], if edges.len() <= MOST_EDGES { &edges[..] } else { &[] }, &[high]].concat()
}
