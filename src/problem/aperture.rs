//! The part of a face that a transducer drives, and its focusing.

use std::f64::consts::PI;

use super::Problem;
use super::reader::Reader;
use crate::config::points::Axis;
use crate::config::schema::{Aperture, ApertureKind};
use crate::config::units::Dimension;
use crate::error::{Result, require};
use crate::formula::Formula;
use crate::formula::Function::{Cos, Floor, Sqrt};

impl Reader<'_> {
    /// The weight over the face, and the delay that makes every part's wave reach the focus together.
    pub(super) fn aperture(
        &self,
        problem: &Problem,
        face: usize,
        key: &str,
        aperture: &Aperture,
    ) -> Result<(Formula, Formula)> {
        let (normal, axes) = (problem.faces[face].axis, self.frame.space().iter().collect::<Vec<_>>());
        let across: Vec<&Axis> = axes.iter().copied().filter(|axis| axis.index != normal).collect();
        let radius = self.scope.positive(&format!("{key}.radius"), &aperture.radius, Dimension::LENGTH)?;
        let middle = |axis: &&Axis| if axis.name == "r" { 0.0 } else { 0.5 * (axis.low + axis.high) };
        let centre = aperture.center.as_ref().map_or(Ok(across.iter().map(middle).collect()), |typed| {
            self.lengths(&format!("{key}.center"), typed, &across)
        })?;
        let mut offsets: Vec<Formula> =
            across.iter().zip(&centre).map(|(axis, at)| &self.coordinates[axis.index] - *at).collect();
        let (taper, square) =
            (aperture.taper.unwrap_or(0.0), offsets.iter().map(|offset| (offset / radius).pow(2.0)).sum::<Formula>());
        require((0.0..=1.0).contains(&taper), format!("{key}.taper"), "give a share of the radius, from 0 to 1")?;
        let into_rim = (square.call(Sqrt) - (1.0 - taper)) / taper;
        let weight = if taper > 0.0 {
            (&square - (1.0 - taper).powi(2)).select(0.5 + 0.5 * (PI * into_rim).call(Cos), 1.0)
        } else {
            1.0.into()
        };
        let weight = (1.0 - square).select(weight, 0.0);

        let is_array = aperture.kind == ApertureKind::PhasedArray;
        require(
            is_array == aperture.elements.is_some_and(|count| count > 0),
            key,
            "a phased_array, and nothing else, needs `elements`",
        )?;
        require(
            (aperture.kind == ApertureKind::Piston) == aperture.focus.is_none(),
            key,
            "all but a piston need a `focus`",
        )?;
        let Some(focus) = &aperture.focus else { return Ok((weight, Formula::default())) };
        if let Some(elements) = aperture.elements {
            // Strips side by side along the face's first axis, or rings; each fires as its middle would.
            let (first, pitch) = if across[0].name == "r" {
                (0.0, radius / elements as f64)
            } else {
                (-radius, 2.0 * radius / elements as f64)
            };
            offsets = vec![first + pitch * (((&offsets[0] - first) / pitch).call(Floor) + 0.5)];
        }
        let (mut focus, mut position) = (self.lengths(&format!("{key}.focus"), focus, &axes)?, centre.clone());
        position.insert(normal, [axes[normal].low, axes[normal].high][face % 2]);
        let depth = focus.remove(normal) - position[normal];
        let aside: Vec<f64> =
            focus.iter().zip(&centre).take(offsets.len()).map(|(focus, centre)| focus - centre).collect();
        let distance = (offsets.iter().zip(&aside).map(|(offset, aside)| (offset - *aside).pow(2.0)).sum::<Formula>()
            + depth * depth)
            .call(Sqrt);
        let farthest = depth.hypot(radius + crate::simd::dot(&aside, &aside).sqrt());
        Ok((weight, (farthest - distance) / self.speed_at(problem, &position)))
    }
}
