//! The faces of the boxes: those of the domain, and those where two boxes meet, which carry the traces.

use std::array::from_fn;
use std::sync::Arc;

use faer::Mat;
use rayon::prelude::*;

use super::Context;
use super::boxes::{Boxes, Cell};
use super::equation::Material;
use super::lines::{Lattice, Sample, moved, nodes_for};
use super::parts::{Cut, Owner};
use super::seams::{Seam, Surface, Target, Trace, flux_shares};
use crate::basis::local::Features;
use crate::formula::{Formula, Interval, LEAN, Point, SPACE, TIME};
use crate::plan::local::{Sines, Slab};
use crate::problem::Boundary;
use crate::simd::dot;

/// A face has this many more nodes than its boxes have sines along it. With fewer than those, a fit is not determined.
const SPARE_NODES: usize = 2;
/// A mode is dropped if the others leave less than this share of it, as they do on a sliver.
const INDEPENDENT: f64 = 1e-5;
/// The share by which a density must differ across a face to count as jumping there.
const DENSITY_JUMP: f64 = 1e-7;
/// See `Trace::is_major`.
const MAJOR: f64 = 0.3;

/// One side of a box, or the piece of it that one neighbour shares.
struct Face {
    axis: usize,
    /// Along `axis` they have no width, and lie at the end of the first box.
    sides: [Interval; 3],
    /// The boxes below and above it, or only the one.
    cells: [Option<usize>; 2],
}

/// The seams of one face, each with its box and with which side of that the face is.
type Seams = Vec<(usize, usize, Seam)>;

/// The seams on each box's faces, in an order that is the same for equal boxes; and the number of unknowns.
pub fn seams(context: &Context, boxes: &Boxes, cuts: &[Cut]) -> (Vec<Vec<Seam>>, usize) {
    let of_cell = |cell: usize| (0..context.problem.dimensions).flat_map(move |axis| faces(context, boxes, cell, axis));
    let faces: Vec<Face> = (0..boxes.cells.len()).into_par_iter().flat_map_iter(of_cell).collect();
    let found: Vec<Seams> = faces.par_iter().map(|face| face.seams(context, &boxes.cells, cuts)).collect();

    let mut unknowns = 0;
    let mut all: Vec<Vec<(usize, Seam)>> = boxes.cells.iter().map(|_| Vec::new()).collect();
    for seams in found {
        let first = unknowns;
        for (cell, side, mut seam) in seams {
            if let Target::Trace(trace) = &mut seam.target {
                trace.unknowns = first + trace.unknowns.start..first + trace.unknowns.end;
                unknowns = unknowns.max(trace.unknowns.end);
            }
            all[cell].push((side, seam));
        }
    }
    let in_order = |mut seams: Vec<(usize, Seam)>| {
        seams.sort_by_key(|(side, _)| *side);
        seams.into_iter().map(|(_, seam)| seam).collect()
    };
    (all.into_iter().map(in_order).collect(), unknowns)
}

/// Those on the high side of a box along `axis`, and on its low side if nothing lies beyond that.
fn faces(context: &Context, boxes: &Boxes, cell: usize, axis: usize) -> Vec<Face> {
    let sides = boxes.cells[cell].features.sides;
    let ends = [0, boxes.cells.len() - 1].map(|corner| boxes.cells[corner].features.sides[axis]);
    let plane = |at: f64| from_fn(|other| if other == axis { Interval(at, at) } else { sides[other] });
    let is_periodic = matches!(context.problem.faces[2 * axis].boundary, Boundary::Periodic);
    let is_last = sides[axis].1 == ends[1].1;

    let mut faces = Vec::new();
    if sides[axis].0 == ends[0].0 && !is_periodic {
        faces.push(Face { axis, sides: plane(sides[axis].0), cells: [None, Some(cell)] });
    }
    if is_last && !is_periodic {
        faces.push(Face { axis, sides: plane(sides[axis].1), cells: [Some(cell), None] });
        return faces;
    }
    let mut beyond = sides.map(|side| Interval(side.0 + LEAN, side.1 - LEAN));
    let at = LEAN + if is_last { ends[0].0 } else { sides[axis].1 };
    beyond[axis] = Interval(at, at);
    for other in boxes.meeting(&beyond) {
        let theirs = boxes.cells[other].features.sides;
        let mut shared: [Interval; 3] = from_fn(|i| Interval(sides[i].0.max(theirs[i].0), sides[i].1.min(theirs[i].1)));
        shared[axis] = Interval(sides[axis].1, sides[axis].1);
        faces.push(Face { axis, sides: shared, cells: [Some(cell), Some(other)] });
    }
    faces
}

impl Face {
    fn seams(&self, context: &Context, cells: &[Cell], cuts: &[Cut]) -> Seams {
        let present = || (0..2).filter_map(|end| Some((end, &cells[self.cells[end]?], &cuts[self.cells[end]?])));
        if present().all(|(_, _, cut)| cut.parts.is_empty()) {
            return Vec::new();
        }
        let wavenumber = present().map(|(_, cell, _)| cell.wavenumber).fold(0.0, f64::max);
        let any = present().map(|(_, cell, _)| cell).next().expect("a face has a box");
        let lattice = self.lattice(context, any, wavenumber, present().map(|(_, cell, _)| cell));
        let just_within = |end: usize, cell: &Cell| self.position(end, cell) + [-LEAN, LEAN][end];
        let on_face = |(end, cell, cut): (usize, &Cell, &Cut)| {
            let gates = cut.gates().iter().cloned().chain(self.rims(context, cell));
            gates.map(|gate| gate.substitute(self.axis, just_within(end, cell))).collect::<Vec<Formula>>()
        };
        let mut gates: Vec<Formula> = present().flat_map(on_face).filter(|gate| gate.as_constant().is_none()).collect();
        gates.dedup();
        let sample = lattice.sample(&gates);

        let mut owners = vec![[Owner::Nobody; 2]; sample.points.len()];
        for (end, cell, cut) in present() {
            let points = self.moved(&sample.points, just_within(end, cell));
            owners.iter_mut().zip(cut.owners(&points)).for_each(|(owners, owner)| owners[end] = owner);
        }
        let mut pairs = owners.clone();
        pairs.sort();
        pairs.dedup();

        let scale = Cell::scale(wavenumber, &self.sides, lattice.sines.map(|sines| sines.count));
        let mut seams = Seams::new();
        for pair in pairs {
            let own = sample.select(&(0..owners.len()).filter(|&index| owners[index] == pair).collect::<Vec<usize>>());
            let surface = |end: usize, cell: usize, outward: f64| Surface {
                sample: Sample {
                    points: self.moved(&own.points, self.position(end, &cells[cell])),
                    weights: own.weights.clone(),
                },
                normals: vec![from_fn(|axis| if axis == self.axis { outward } else { 0.0 }); own.points.len()],
                scale,
            };
            if let ([Owner::Part(below), Owner::Part(above)], [Some(first), Some(second)]) = (pair, self.cells) {
                let is_major = own.weights.iter().sum::<f64>() > MAJOR * sample.weights.iter().sum::<f64>();
                let is_whole = own.points.len() == sample.points.len();
                let sides = if is_whole { self.sides } else { around(&own.points) };
                let modes = modes(&Features { sides, sines: self.sines(context, any, wavenumber, &sides) }, &own);
                let surfaces = [surface(0, first, 1.0), surface(1, second, 1.0)];
                self.join(
                    context,
                    cuts,
                    &surfaces,
                    [(first, below), (second, above)],
                    (modes.into(), is_major),
                    &mut seams,
                );
                continue;
            }
            for (end, cell, cut) in present() {
                let (Owner::Part(part), Some(index)) = (pair[end], self.cells[end]) else { continue };
                let boundary = match (self.cells[1 - end], pair[1 - end], &context.problem.wall) {
                    (None, ..) => &context.problem.faces[2 * self.axis + 1 - end].boundary,
                    (_, Owner::Wall, Some(wall)) => &wall.boundary,
                    _ => continue,
                };
                let seam = surface(end, index, [1.0, -1.0][end]).boundary(context, cell, cut, part, boundary);
                seams.push((index, 2 * self.axis + 1 - end, seam));
            }
        }
        seams
    }

    /// Where the box below (`end` 0) or above has this face. The two differ across a period.
    fn position(&self, end: usize, cell: &Cell) -> f64 {
        let side = cell.features.sides[self.axis];
        [side.1, side.0][end]
    }

    fn moved(&self, points: &[Point], to: f64) -> Vec<Point> {
        points.iter().map(|point| moved(*point, self.axis, to)).collect()
    }

    /// The fixed edges of the value on a face of the domain.
    fn rims(&self, context: &Context, cell: &Cell) -> Vec<Formula> {
        let outer = self.cells.iter().position(Option::is_none);
        let drive = outer.and_then(|end| context.problem.faces[2 * self.axis + end].boundary.drive());
        let gates = drive.map(|drive| cell.continued(drive).gates(&SPACE)).unwrap_or_default();
        gates.into_iter().filter(|gate| !gate.depends_on(TIME)).collect()
    }

    /// Those of the traces on a piece of the face with these `sides`.
    fn sines(&self, context: &Context, cell: &Cell, wavenumber: f64, sides: &[Interval; 3]) -> [Sines; 3] {
        SPACE.map(|axis| {
            let slab = Slab { span: sides[axis], ..cell.slabs[axis] };
            let modes = context.resolution.modes(slab.phase(wavenumber));
            match slab {
                _ if slab.span.width() == 0.0 => Sines::CONSTANT,
                // As in the box, what dies away takes polynomials, and they need one more.
                _ if slab.absorbs() => Sines::new(modes.count + 1, 0.0),
                _ => modes,
            }
        })
    }

    fn lattice<'a>(
        &self,
        context: &Context,
        any: &Cell,
        wavenumber: f64,
        cells: impl Iterator<Item = &'a Cell> + Clone,
    ) -> Lattice {
        let sines = self.sines(context, any, wavenumber, &self.sides);
        let count = |axis: usize| {
            let needed = |cell: &Cell| {
                let share = self.sides[axis].width() / cell.features.sides[axis].width();
                nodes_for(cell.features.sines[axis].count + SPARE_NODES, share)
            };
            cells.clone().map(needed).fold(sines[axis].count + SPARE_NODES, usize::max).next_multiple_of(2)
        };
        Lattice { sides: self.sides, sines, counts: SPACE.map(count) }
    }

    /// Both sides fit a trace of the value, and one of the flux. `parts` has the box and the part on each side.
    fn join(
        &self,
        context: &Context,
        cuts: &[Cut],
        surfaces: &[Surface; 2],
        parts: [(usize, usize); 2],
        (modes, is_major): (Arc<Mat<f64>>, bool),
        seams: &mut Seams,
    ) {
        let own = parts.map(|(cell, part)| &cuts[cell].parts[part]);
        let points = surfaces.each_ref().map(|surface| &surface.sample.points);
        let shares = match own[0].formulas.medium[1].as_constant() {
            Some(density) if own[1].formulas.medium[1].as_constant() == Some(density) => {
                [0, 1].map(|_| vec![1.0; points[0].len()])
            }
            _ => {
                // The voxels of a map may meet on this face.
                let within = |end: usize| self.moved(points[end], points[end][0][self.axis] + [-LEAN, LEAN][end]);
                flux_shares([0, 1].map(|end| Material::in_part(own[end], &within(end))), points[0].len())
            }
        };
        let is_seamless = shares.iter().flatten().all(|share| *share > 1.0 - DENSITY_JUMP);
        let used =
            seams.iter().filter_map(|(.., seam)| seam.trace()).map(|trace| trace.unknowns.end).max().unwrap_or(0);
        for (end, (cell, part)) in parts.into_iter().enumerate() {
            // A free field that both sides hold is left out of the traces, unless they weigh its flux differently.
            let shift = SPACE.map(|axis| points[1 - end][0][axis] - points[end][0][axis]);
            let others = if is_seamless { &own[1 - end].free_fields[..] } else { &[] };
            let ending = context.emitters.ending(&own[end].free_fields, others, shift);
            let value = surfaces[end].term(part, &ending, 1.0, |_| 0.0);
            let flux = surfaces[end].term(part, &ending, 0.0, |point| shares[end][point]);
            for (index, term) in [value, flux].into_iter().enumerate() {
                let first = used + index * modes.ncols();
                let trace = Trace {
                    unknowns: first..first + modes.ncols(),
                    modes: modes.clone(),
                    constant: dot(&term.value, &term.value).sqrt(),
                    is_major,
                };
                seams.push((cell, 2 * self.axis + 1 - end, surfaces[end].seam(vec![term], Target::Trace(trace))));
            }
        }
    }
}

/// The least box that holds the points.
fn around(points: &[Point]) -> [Interval; 3] {
    SPACE.map(|axis| Interval::around(points.iter().map(|point| point[axis])))
}

/// An orthonormal basis of the `features` at the weighted points, by Gram and Schmidt's method. On a face in 3D the
/// wavenumbers fill a disc, so the features that are high along both axes are left out.
fn modes(features: &Features, sample: &Sample) -> Mat<f64> {
    let height = |feature: &usize| {
        let shares: [f64; 3] =
            from_fn(|axis| features.orders(*feature)[axis] as f64 / features.sines[axis].count as f64);
        dot(&shares, &shares)
    };
    let mut order: Vec<usize> = (0..features.count()).filter(|feature| height(feature) < 1.0).collect();
    order.sort_by(|a, b| height(a).total_cmp(&height(b)));
    let values = features.values(&sample.points);
    let roots: Vec<f64> = sample.weights.iter().map(|weight| weight.sqrt()).collect();
    let mut modes: Vec<Vec<f64>> = Vec::new();
    for feature in order {
        let mut mode: Vec<f64> = values.row(feature).iter().zip(&roots).map(|(value, root)| value * root).collect();
        let before = dot(&mode, &mode).sqrt();
        // Twice, which leaves them orthogonal to rounding.
        for known in modes.iter().chain(&modes) {
            let overlap = dot(known, &mode);
            mode.iter_mut().zip(known).for_each(|(own, known)| *own -= overlap * known);
        }
        let length = dot(&mode, &mode).sqrt();
        if length > INDEPENDENT * before {
            modes.push(mode.iter().map(|value| value / length).collect());
        }
    }
    Mat::from_fn(sample.points.len(), modes.len(), |point, mode| modes[mode][point])
}
