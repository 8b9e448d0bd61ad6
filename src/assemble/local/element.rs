//! One box with all its rows: those of its seams, and then the equation's at the points of each part's sample.

use faer::{Mat, c64};

use super::boxes::{Cell, complex_position};
use super::equation::Equation;
use super::lines::Lattice;
use super::parts::{self, Cut};
use super::seams::{self, Seam, Target, Trace};
use super::{Context, Key};
use crate::basis::free::FreeField;
use crate::basis::local::{Derivatives, Features};
use crate::formula::{Formula, Point, SPACE};
use crate::plan::local::Slab;

/// A smooth field leaves residuals whose squares peak at about 20 times their mean, at the ends of a face.
const CROWDED: f64 = 30.0;
/// The share of a side within which they then count as at its end.
const AT_CORNER: f64 = 0.1;

pub struct Element {
    pub features: Features,
    pub parts: Vec<Part>,
    pub selector: Option<Formula>,
    /// Whether it lies behind an open face.
    pub is_beyond: bool,
    /// Whether a surface cuts it. A network may then be small in its part and large beyond it, where most of its nodes
    /// are, so the equation's rows are fitted too. Otherwise they only check.
    pub is_cut: bool,
    /// κ; see `Cell::scale`.
    pub scale: f64,
    /// What the squares of its rows count for: less in a box that is small beside the wave. Such a box lies at a singularity,
    /// and must not make the others pay for what it cannot fit (Lee et al., SIAM J. Numer. Anal. 44, 1974).
    pub weight: f64,
    pub(super) key: u64,
    seams: Vec<Seam>,
    slabs: [Slab; 3],
    /// That at the first axis's origin, about an axis of symmetry.
    radius: Option<f64>,
}

pub struct Part {
    /// Where the equation is met exactly. They fill the box, with two fewer along each axis than it has sines.
    pub nodes: Equation,
    /// At the points of a rule for the part alone, which has these `weights`.
    pub checks: Equation,
    pub weights: Vec<f64>,
    /// What the equation is multiplied by at each of those points.
    row_weights: Vec<f64>,
    pub free_fields: Vec<usize>,
    pub(super) key: u64,
}

/// What one part adds to some rows.
pub struct Block {
    pub first_row: usize,
    pub part: usize,
    /// With a column for each row, and a row for each feature.
    pub transposed: Mat<c64>,
}

impl Element {
    pub(super) fn new(context: &Context, cell: &Cell, cut: Cut, mut seams: Vec<Seam>) -> Self {
        seams.extend(seams::within(context, cell, &cut));
        let problem = context.problem;
        let features = cell.features;
        let counts = features.sines.map(|sines| sines.count);
        let nodes = Lattice {
            sides: features.sides,
            sines: features.sines,
            counts: counts.map(|count| count.saturating_sub(2)),
        };
        let is_cut = !cut.crossings.is_empty();
        let scale = Cell::scale(cell.wavenumber, &features.sides, counts);
        // A residual R that changes sign over a length ℓ changes the slope by about Rℓ. That is how it counts.
        let row_weight = |(point, weight): (&Point, &f64)| {
            weight.sqrt() * if is_cut { scale.recip() } else { features.finest_length(point).min(scale.recip()) }
        };
        let part = |part: &parts::Part| Part {
            row_weights: part.sample.points.iter().zip(&part.sample.weights).map(row_weight).collect(),
            nodes: Equation::new(context, cell, part, nodes.whole().points),
            checks: Equation::new(context, cell, part, part.sample.points.clone()),
            weights: part.sample.weights.clone(),
            free_fields: part.free_fields.clone(),
            key: key_of_part(cell, &part.formulas.medium, problem.radius.is_some()),
        };
        let mut element = Self {
            features,
            parts: cut.parts.iter().map(part).collect(),
            selector: cut.selector(),
            is_beyond: cell.is_beyond(),
            is_cut,
            scale,
            weight: (cell.wavenumber.max(1.0) / scale).min(1.0),
            key: 0,
            seams,
            slabs: cell.slabs,
            radius: problem.radius.as_ref().map(|radius| radius.value(Point::default())),
        };
        element.key = element.key_of_rows();
        element
    }

    /// How many sums of its features meet the equation at the nodes.
    pub fn freedom(&self) -> usize {
        self.parts.first().map_or(0, |part| self.features.count() - part.nodes.points.len())
    }

    pub fn seam_rows(&self) -> usize {
        self.seams.iter().map(|seam| seam.points.len()).sum()
    }

    pub fn rows(&self) -> usize {
        self.seam_rows() + self.parts.iter().map(|part| part.weights.len()).sum::<usize>()
    }

    pub fn fitted_rows(&self) -> usize {
        if self.is_cut { self.rows() } else { self.seam_rows() }
    }

    /// What the squares of the seams' rows add up to, for a misfit of 1 in the value all over them.
    pub fn seam_weight(&self) -> f64 {
        self.seams.iter().flat_map(|seam| (0..seam.points.len()).map(|index| seam.weight(index, self.scale))).sum()
    }

    fn seams(&self) -> impl Iterator<Item = (usize, &Seam)> {
        self.seams.iter().scan(0, |row, seam| Some((std::mem::replace(row, *row + seam.points.len()), seam)))
    }

    /// Each with its first row.
    pub fn traces(&self) -> impl Iterator<Item = (usize, &Trace)> {
        self.seams().filter_map(|(row, seam)| Some((row, seam.trace()?)))
    }

    /// Those of its traces, in order.
    pub fn unknowns(&self) -> impl Iterator<Item = usize> {
        self.traces().flat_map(|(_, trace)| trace.unknowns.clone())
    }

    /// The sum of the seams' rows that is the net flux which their residuals add to the box, scaled to a length of 1.
    pub fn leak(&self) -> Vec<f64> {
        let middle = self.features.sides.map(|side| side.at(0.5));
        let share = |seam: &Seam, index: usize| {
            let (term, point) = (&seam.terms[0], seam.points[index]);
            // A trace has one normal for the boxes on both its sides.
            let ahead: f64 = SPACE.map(|axis| seam.normals[index][axis] * (point[axis] - middle[axis])).iter().sum();
            let outward = if seam.trace().is_some() { ahead.signum() } else { 1.0 };
            let circuit = self.radius.map_or(1.0, |radius| (radius + self.slabs[0].coordinate(point[0])).norm());
            let density = self.parts[term.part].checks.material(0).density;
            if term.slope[index] == 0.0 {
                0.0
            } else {
                outward * circuit * seam.areas[index] / (density * term.slope[index])
            }
        };
        let shares = self.seams.iter().flat_map(|seam| (0..seam.points.len()).map(move |index| share(seam, index)));
        let shares: Vec<f64> = shares.collect();
        let length = crate::simd::dot(&shares, &shares).sqrt().max(f64::MIN_POSITIVE);
        shares.iter().map(|share| share / length).collect()
    }

    /// The left side of the equation at a part's nodes, with a column for each.
    pub fn collocation(&self, part: usize, omega: c64) -> Mat<c64> {
        self.parts[part].nodes.rows(&self.features, &self.slabs, self.radius, omega)
    }

    /// The left sides of the first `rows` rows, which are all of them or those that are fitted.
    pub fn blocks(&self, omega: c64, rows: usize) -> Vec<Block> {
        let rates = self.slabs.map(|slab| slab.stretch.inv());
        let mut blocks = Vec::new();
        for (first_row, seam) in self.seams() {
            blocks.extend(seam.terms.iter().map(|term| {
                let operator = |point: usize| Derivatives {
                    value: term.value[point].into(),
                    first: SPACE.map(|axis| rates[axis] * term.slope[point] * seam.normals[point][axis]),
                    ..Derivatives::default()
                };
                Block { first_row, part: term.part, transposed: self.features.apply(&seam.points, operator) }
            }));
        }
        let mut first_row = self.seam_rows();
        for (number, part) in self.parts.iter().enumerate().filter(|_| rows > self.seam_rows()) {
            let mut transposed = part.checks.rows(&self.features, &self.slabs, self.radius, omega);
            for (point, weight) in part.row_weights.iter().enumerate() {
                transposed.col_as_slice_mut(point).iter_mut().for_each(|entry| *entry *= weight);
            }
            blocks.push(Block { first_row, part: number, transposed });
            first_row += part.weights.len();
        }
        blocks
    }

    /// Whether any row has a right side besides the traces.
    pub fn is_loaded(&self) -> bool {
        let is_loaded = |seam: &Seam| {
            matches!(seam.target, Target::Data(_)) || seam.terms.iter().any(|term| !term.free_fields.is_empty())
        };
        self.seams.iter().any(is_loaded)
            || self.parts.iter().any(|part| part.nodes.has_source() || part.checks.has_source())
    }

    /// The right side of every row, without the traces and less the free fields.
    pub fn targets(&self, frequency: usize, free_fields: &[FreeField]) -> Vec<c64> {
        let mut targets = Vec::with_capacity(self.rows());
        for seam in &self.seams {
            targets.extend(seam.points.iter().enumerate().map(|(index, point)| {
                let mut target =
                    if let Target::Data(data) = &seam.target { data[(frequency, index)] } else { c64::ZERO };
                for term in &seam.terms {
                    let normal = (term.slope[index] != 0.0).then_some(seam.normals[index]);
                    for &field in &term.free_fields {
                        let [value, slope] =
                            free_fields[field].jet(frequency, complex_position(&self.slabs, point), normal);
                        target -= term.value[index] * value + term.slope[index] * slope;
                    }
                }
                target
            }));
        }
        for part in &self.parts {
            let target = |(point, weight): (usize, &f64)| weight * part.checks.source(frequency, point);
            targets.extend(part.row_weights.iter().enumerate().map(target));
        }
        targets
    }

    /// ∫ c²|R| over the box, from the residuals of all its rows: the size of the wave equation's own residual.
    pub fn integrated_residual(&self, residuals: &[c64]) -> f64 {
        let points = self
            .parts
            .iter()
            .flat_map(|part| part.weights.iter().enumerate().map(move |(index, weight)| (part, index, weight)));
        let share = |((part, index, weight), residual): ((&Part, usize, &f64), &c64)| {
            weight * part.checks.material(index).speed.powi(2) * residual.norm_sqr().sqrt() / part.row_weights[index]
        };
        points.zip(&residuals[self.seam_rows()..]).map(share).sum()
    }

    /// The corner of the box at which these `residuals` crowd, if they do.
    pub fn singular_corner(&self, residuals: &[c64]) -> Option<Point> {
        let misfit = |seam: &Seam, first_row: usize, index: usize| {
            residuals[first_row + index].norm_sqr() / seam.weight(index, self.scale)
        };
        let misfits = self.seams().flat_map(|(row, seam)| {
            (0..seam.points.len()).map(move |index| (misfit(seam, row, index), seam.points[index]))
        });
        let (worst, mut point) = misfits.filter(|(misfit, _)| misfit.is_finite()).max_by(|a, b| a.0.total_cmp(&b.0))?;
        let mean = residuals[..self.seam_rows()].iter().map(c64::norm_sqr).sum::<f64>() / self.seam_weight();
        for (x, side) in point.iter_mut().zip(self.features.sides) {
            *x = [side.0, side.1].into_iter().find(|end| (end - *x).abs() <= AT_CORNER * side.width())?;
        }
        (worst > CROWDED * mean).then_some(point)
    }

    /// Of the part of it that lies in the user's domain.
    pub fn volume(&self) -> f64 {
        if self.is_beyond { 0.0 } else { self.parts.iter().flat_map(|part| &part.weights).sum() }
    }

    fn key_of_rows(&self) -> u64 {
        let mut key = Key::default();
        let sides = self.features.sides;
        let add_points = |key: &mut Key, points: &[Point]| {
            let fractions = |point: &Point| {
                SPACE.map(|axis| (point[axis] - sides[axis].0) / sides[axis].width().max(f64::MIN_POSITIVE))
            };
            key.add_numbers(points.iter().flat_map(fractions));
        };
        key.add(self.is_cut);
        key.add_numbers([self.scale.ln(), self.weight.ln()]);
        for part in &self.parts {
            key.add(part.key);
            add_points(&mut key, if self.is_cut { &part.checks.points } else { &[] });
        }
        for seam in &self.seams {
            add_points(&mut key, &seam.points);
            key.add_numbers(seam.normals.iter().flatten().copied());
            for term in &seam.terms {
                key.add(term.part);
                key.add_numbers(term.value.iter().copied().chain(term.slope.iter().map(|slope| slope * self.scale)));
            }
            key.add_numbers(seam.trace().iter().flat_map(|trace| trace.modes.row(0).iter().copied()));
        }
        key.finish()
    }
}

/// Where a box lies matters only along an axis on which its medium depends, and along a radius.
fn key_of_part(cell: &Cell, medium: &[Formula], has_radius: bool) -> u64 {
    let mut key = Key::default();
    key.add(medium);
    for (axis, (slab, sines)) in cell.slabs.iter().zip(cell.features.sines).enumerate() {
        key.add(sines.count);
        key.add_numbers([slab.span.width().ln(), sines.angle, slab.stretch.im]);
        if axis == 0 && has_radius || medium.iter().any(|property| property.depends_on(axis)) {
            key.add([slab.start.re, slab.start.im].map(f64::to_bits));
        }
    }
    key.finish()
}
