//! The equation at one frequency, at some points of a part:  ΔU − ∇ρ·∇U/ρ + k²U = f.

use faer::{Mat, c64};

use super::Context;
use super::boxes::{Cell, complex_position};
use super::parts::Part;
use super::transform::notable;
use crate::basis::local::{Derivatives, Features};
use crate::formula::{Formula, Point, Program, SPACE};
use crate::plan::local::Slab;
use crate::problem::PowerLaw;

/// The medium at a point.
#[derive(Clone, Copy)]
pub struct Material {
    pub speed: f64,
    pub density: f64,
    damping: f64,
    /// The loss, the frequency and the power of a power law.
    law: [f64; 3],
    /// −∇ρ/ρ
    drift: [f64; 3],
}

pub struct Equation {
    pub points: Vec<Point>,
    /// One for each point, or one for all.
    materials: Vec<Material>,
    /// f, with a row for each frequency; `None` if it is 0.
    source: Option<Mat<c64>>,
}

impl Material {
    /// `medium` is as `Medium::properties` gives it.
    pub fn at(medium: &[Formula], point: Point) -> Self {
        Self::all(medium, &[point])[0]
    }

    fn all(medium: &[Formula], points: &[Point]) -> Vec<Self> {
        let drift = SPACE.map(|axis| -medium[1].derivative(axis) / &medium[1]);
        let formulas = [&drift[..], medium].concat();
        let material = |values: &[f64]| Self {
            drift: [values[0], values[1], values[2]],
            speed: values[3],
            density: values[4],
            damping: values[5],
            law: values[6..].try_into().unwrap_or_default(),
        };
        Program::new(&formulas).run(points).chunks(formulas.len()).map(material).collect()
    }

    /// One for each point of a part, or one for all. Beyond the part its formulas may have no sensible value.
    pub fn in_part(part: &Part, points: &[Point]) -> Vec<Self> {
        let medium = &part.formulas.medium;
        let home = Self::at(medium, part.home);
        if medium.iter().all(|property| property.as_constant().is_some()) {
            return vec![home];
        }
        let is_sensible = |material: &Self| {
            let sum = material.damping + material.law[0] + material.drift.iter().sum::<f64>();
            material.speed > 0.0 && material.density > 0.0 && (sum + material.speed + material.density).is_finite()
        };
        Self::all(medium, points)
            .into_iter()
            .map(|material| if is_sensible(&material) { material } else { home })
            .collect()
    }

    pub fn is_like(&self, other: &Self) -> bool {
        let numbers = |own: &Self| {
            [own.speed, own.density, own.damping, own.law[0], own.law[0] * own.law[1], own.law[0] * own.law[2]]
        };
        numbers(self).iter().zip(numbers(other)).all(|(own, its)| (own - its).abs() <= 1e-9 * own.abs())
    }

    fn squared_wavenumber(&self, omega: c64) -> c64 {
        let [loss, frequency, power] = self.law;
        if loss == 0.0 {
            omega * (omega + c64::I * self.damping) / self.speed.powi(2)
        } else {
            (omega / self.speed + loss * PowerLaw::excess(omega / frequency, power)).powi(2)
        }
    }

    /// That of a wave which dies away as it goes.
    pub fn wavenumber(&self, omega: c64) -> c64 {
        let root = self.squared_wavenumber(omega).sqrt();
        if root.re + root.im < 0.0 { -root } else { root }
    }
}

impl Equation {
    pub(super) fn new(context: &Context, cell: &Cell, part: &Part, points: Vec<Point>) -> Self {
        let mut equation = Self { materials: Material::in_part(part, &points), points, source: None };
        equation.add_data(context, part);
        if equation.materials.len() > 1 {
            part.free_fields.iter().for_each(|&field| equation.add_free_field(context, cell, field));
        }
        equation.source.take_if(|source| source.norm_max() == 0.0);
        equation
    }

    pub fn material(&self, point: usize) -> &Material {
        &self.materials[point % self.materials.len()]
    }

    /// The transform of u_tt + γu_t leaves the initial state behind:  f = −(ŝ + u_t)/c² + (ik²/ω)·u.
    fn add_data(&mut self, context: &Context, part: &Part) {
        let formulas = &part.formulas;
        if [&formulas.volume, &formulas.initial_value, &formulas.initial_velocity].iter().all(|data| data.is_zero()) {
            return;
        }
        let volume = context.transform.of(&formulas.volume, &self.points);
        let start =
            Program::new(&[formulas.initial_value.clone(), formulas.initial_velocity.clone()]).run(&self.points);
        let entry = |frequency: usize, point: usize| {
            let omega = context.transform.frequencies.at(frequency);
            let material = self.material(point);
            let [value, velocity] = [start[2 * point], start[2 * point + 1]].map(notable);
            let of_value =
                if value == 0.0 { c64::ZERO } else { c64::I * material.squared_wavenumber(omega) / omega * value };
            of_value - (volume[(frequency, point)] + velocity) / material.speed.powi(2)
        };
        self.source = Some(Mat::from_fn(volume.nrows(), volume.ncols(), entry));
    }

    /// In a graded medium a free field F leaves the residual (k² − k₀²)F − ∇ρ·∇F/ρ, which the network must cancel.
    fn add_free_field(&mut self, context: &Context, cell: &Cell, field: usize) {
        let field = &context.emitters.fields[field];
        let frequencies = context.transform.frequencies;
        let source = self.source.get_or_insert_with(|| Mat::zeros(frequencies.count, self.points.len()));
        for (index, (point, material)) in self.points.iter().zip(&self.materials).enumerate() {
            let drift = Some(material.drift).filter(|drift| *drift != [0.0; 3]);
            for (frequency, omega) in frequencies.all().enumerate() {
                let [value, slope] = field.jet(frequency, complex_position(&cell.slabs, point), drift);
                let residual = (material.squared_wavenumber(omega) - field.tone(frequency)[0].powi(2)) * value + slope;
                source[(frequency, index)] -= c64::new(notable(residual.re), notable(residual.im));
            }
        }
    }

    /// The left side for each feature, with a column for each point. `radius` is that at the first axis's origin.
    pub fn rows(&self, features: &Features, slabs: &[Slab; 3], radius: Option<f64>, omega: c64) -> Mat<c64> {
        let rates = slabs.map(|slab| slab.stretch.inv());
        let squares: Vec<c64> = self.materials.iter().map(|material| material.squared_wavenumber(omega)).collect();
        features.apply(&self.points, |index| {
            let mut first = SPACE.map(|axis| rates[axis] * self.material(index).drift[axis]);
            if let Some(radius) = radius {
                first[0] += rates[0] / (radius + slabs[0].coordinate(self.points[index][0]));
            }
            Derivatives { value: squares[index % squares.len()], first, second: rates.map(|rate| rate * rate) }
        })
    }

    pub fn has_source(&self) -> bool {
        self.source.is_some()
    }

    pub fn source(&self, frequency: usize, point: usize) -> c64 {
        self.source.as_ref().map_or(c64::ZERO, |source| source[(frequency, point)])
    }
}
