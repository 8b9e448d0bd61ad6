//! A focused transducer: a spherical cap that sends waves out to both sides, and lets them through.

use std::array::from_fn;
use std::f64::consts::TAU;

use super::Problem;
use super::reader::Reader;
use crate::config::points::Axis;
use crate::config::schema;
use crate::config::units::Dimension;
use crate::error::{Result, require};
use crate::formula::{Formula, LEAN, Point, SPACE, lattice};
use crate::simd::dot;

/// Rings, and points on each, at which a bowl must lie in the domain and in one medium.
const CHECKS: usize = 65;

/// s = 2c·δ(cap)·∂signal/∂t. Its free field is Rayleigh's integral, U = −(iω/c)/(2π) · signal · ∫ e^(ikR)/R dS.
///
/// About an axis of symmetry its positions are (r, z, 0), and the third coordinate points out of that plane.
#[derive(Clone)]
pub struct Bowl {
    pub apex: Point,
    /// The unit vector from the apex to the focus.
    pub axis: [f64; 3],
    /// Of the sphere: the distance to the focus.
    pub radius: f64,
    /// The angle at the focus between the apex and the rim.
    pub half_angle: f64,
    /// c at the bowl.
    pub speed: f64,
    pub signal: Formula,
}

impl Bowl {
    pub fn focus(&self) -> [f64; 3] {
        SPACE.map(|i| self.apex[i] + self.radius * self.axis[i])
    }

    /// Two unit vectors at right angles to the axis and to each other. About an axis of symmetry the first is along r.
    pub fn across(&self) -> [[f64; 3]; 2] {
        let least = SPACE.into_iter().min_by(|a, b| self.axis[*a].abs().total_cmp(&self.axis[*b].abs())).unwrap_or(0);
        let first = SPACE.map(|i| f64::from(i == least) - self.axis[least] * self.axis[i]);
        let first = first.map(|part| part / dot(&first, &first).sqrt());
        let cross =
            |i: usize| self.axis[(i + 1) % 3] * first[(i + 2) % 3] - self.axis[(i + 2) % 3] * first[(i + 1) % 3];
        [first, SPACE.map(cross)]
    }

    /// The point of the cap at these angles from the apex and about the axis.
    pub fn point(&self, polar: f64, azimuth: f64) -> Point {
        let [first, second] = self.across();
        let mut point = self.apex;
        for i in SPACE {
            let outward = azimuth.cos() * first[i] + azimuth.sin() * second[i];
            point[i] += self.radius * ((1.0 - polar.cos()) * self.axis[i] + polar.sin() * outward);
        }
        point
    }

    /// Points all over the cap, its rim included, in the problem's coordinates.
    pub fn outline(&self, problem: &Problem) -> Vec<Point> {
        let turns = if problem.radius.is_some() { &[0][..] } else { &[0, 1] };
        lattice(turns, |_| CHECKS).iter().map(|node| self.point(node[0] * self.half_angle, node[1] * TAU)).collect()
    }
}

impl Reader<'_> {
    pub(super) fn bowl(&self, problem: &Problem, key: &str, typed: &schema::Bowl, signal: Formula) -> Result<Bowl> {
        let remedy = "in a plane, give a face an `aperture`";
        require(problem.dimensions_of_space() == 3, key, format!("needs three dimensions, or r and z; {remedy}"))?;
        let axes: Vec<&Axis> = self.frame.space().iter().collect();
        let position = |name: &str, values| {
            let key = format!("{key}.{name}");
            let typed = self.lengths(&key, values, &axes)?;
            self.require_near(&key, &typed)?;
            require(problem.radius.is_none() || typed[0] == 0.0, key, "must lie on the axis; set r to 0")?;
            let scaled = |i: usize| typed.get(i).map_or(0.0, |x| (x - self.frame.origin[i]) / self.frame.length);
            Result::<Point>::Ok(from_fn(scaled))
        };
        let apex = position("apex", &typed.apex)?;
        let focus = position("focus", &typed.focus)?;
        let diameter = self.scope.positive(&format!("{key}.diameter"), &typed.diameter, Dimension::LENGTH)?;

        let span = SPACE.map(|i| focus[i] - apex[i]);
        let radius = dot(&span, &span).sqrt();
        let sine = 0.5 * diameter / self.frame.length / radius;
        let message = "is over twice the distance from the apex to the focus; check the units of all three";
        require(sine <= 1.0 + LEAN, format!("{key}.diameter"), message)?;
        let axis = span.map(|part| part / radius);
        let speed = problem.medium.speed.value(apex);
        let bowl = Bowl { apex, axis, radius, half_angle: sine.min(1.0).asin(), speed, signal };

        let outline = bowl.outline(problem);
        let in_box = |point: &Point| {
            let ends = |axis: usize| self.frame.view(axis);
            (0..problem.dimensions).all(|axis| (ends(axis)[0] - LEAN..=ends(axis)[1] + LEAN).contains(&point[axis]))
        };
        let is_inside = outline.iter().all(in_box) && problem.inside.values(&outline).iter().all(|level| *level > 0.0);
        require(is_inside, key, "reaches beyond the domain; widen that, or check the units")?;
        require(problem.is_uniform_at(&outline), key, "must lie in one uniform medium; move it clear of any region")?;
        Ok(bowl)
    }
}
