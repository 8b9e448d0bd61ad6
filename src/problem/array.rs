//! A row or a grid of rectangular elements on a face, each with its own weight and delay.

use std::f64::consts::FRAC_PI_2;

use super::aperture::{RIM, Seat, tapered};
use super::reader::Reader;
use super::{Problem, short};
use crate::config::points::{self, Axis, Measured, Wanted};
use crate::config::schema::{Aperture, Value};
use crate::config::units::Dimension;
use crate::error::{Error, Result, require};
use crate::formula::{Formula, TIME};
use crate::simd::dot;

const MAX_ELEMENTS: f64 = 1024.0;

struct Element {
    /// From the array's middle to its own, along each axis of the face.
    offsets: Vec<f64>,
    weight: f64,
    delay: f64,
}

impl Reader<'_> {
    /// The weight over the face, and the delay, of each element.
    pub(super) fn array(
        &self,
        problem: &Problem,
        key: &str,
        typed: &Aperture,
        seat: &Seat,
    ) -> Result<Vec<(Formula, Formula)>> {
        require(problem.radius.is_none(), key, "about an axis of symmetry, use the rings of a `phased_array`")?;
        require(
            typed.radius.is_none(),
            format!("{key}.radius"),
            "an array's size is its `elements` times its `pitch`; remove it",
        )?;
        require(typed.elements.is_some() && typed.pitch.is_some(), key, "add `elements` and `pitch`")?;
        let each = |name: &str, value: &Option<Value>, dimension| {
            self.along_face(&format!("{key}.{name}"), value, dimension, seat)
        };
        let counts = each("elements", &typed.elements, Dimension::NONE)?;
        let pitches = each("pitch", &typed.pitch, Dimension::LENGTH)?;
        let kerfs = each("kerf", &typed.kerf, Dimension::LENGTH)?;
        let angles = each("steering", &typed.steering, Dimension::ANGLE)?;
        let is_countable = counts.iter().all(|count| *count >= 1.0 && count.fract() == 0.0);
        let message = format!("give whole numbers, for 1 to {MAX_ELEMENTS} elements in all");
        require(is_countable && counts.iter().product::<f64>() <= MAX_ELEMENTS, format!("{key}.elements"), message)?;
        let leaves_room = kerfs.iter().zip(&pitches).all(|(kerf, pitch)| (0.0..*pitch).contains(kerf));
        require(leaves_room, key, "give a `pitch` above 0, and a `kerf` from 0 to below that")?;
        let sines: Vec<f64> = angles.iter().map(|angle| angle.sin()).collect();
        let is_ahead = angles.iter().all(|angle| angle.abs() < FRAC_PI_2) && dot(&sines, &sines) < 1.0;
        require(
            is_ahead,
            format!("{key}.steering"),
            "give an angle below 90 degrees, with its unit, as in \"20 deg\"",
        )?;
        require(
            typed.steering.is_none() || typed.focus.is_none(),
            key,
            "a `focus` steers the beam too; remove `steering`",
        )?;
        for (index, axis) in seat.across.iter().enumerate() {
            let reach = 0.5 * (counts[index] * pitches[index] - kerfs[index]);
            let fits = axis.holds(seat.centre[index] - reach) && axis.holds(seat.centre[index] + reach);
            let message = format!(
                "is {} m long, and passes its face along {}. {}",
                short(2.0 * reach),
                axis.name,
                self.units_remedy()
            );
            require(fits, key, message)?;
        }

        let mut elements = laid_out(&counts, &pitches, seat.taper);
        self.aim(problem, key, typed, seat, &sines, &mut elements)?;
        if let Some(name) = &typed.file {
            self.add_table(&format!("{key}.file"), name, &mut elements)?;
        }
        let part = |Element { offsets, weight, delay }: Element| {
            let within = |weight: Formula, (index, axis): (usize, &&Axis)| {
                let offset = &self.coordinates[axis.index] - (seat.centre[index] + offsets[index]);
                let half = 0.5 * (pitches[index] - kerfs[index]) * (1.0 - RIM);
                (half + &offset).select((half - offset).select(weight, 0.0), 0.0)
            };
            (seat.across.iter().enumerate().fold(weight.into(), within), delay.into())
        };
        Ok(elements.into_iter().map(part).collect())
    }

    /// One number for all the axes of a face, or a list; 0 if it is left out.
    fn along_face(&self, key: &str, typed: &Option<Value>, dimension: Dimension, seat: &Seat) -> Result<Vec<f64>> {
        let typed = typed.clone().unwrap_or(0.into());
        let each = typed.as_array().cloned().unwrap_or_else(|| vec![typed; seat.across.len()]);
        let names: Vec<&str> = seat.across.iter().map(|axis| axis.name.as_str()).collect();
        require(each.len() == names.len(), key, format!("give one for all, or list [{}]", names.join(", ")))?;
        each.iter().map(|value| self.scope.number(key, value, Some(dimension))).collect()
    }

    /// Delays the elements so that their waves reach the focus together, or make a front that is tilted by these `sines`.
    /// The first to fire has no delay.
    fn aim(
        &self,
        problem: &Problem,
        key: &str,
        typed: &Aperture,
        seat: &Seat,
        sines: &[f64],
        elements: &mut [Element],
    ) -> Result<()> {
        let middle = self.middle(problem, seat);
        let focus = typed
            .focus
            .as_ref()
            .map(|focus| self.focus(problem, seat.face, &format!("{key}.focus"), focus))
            .transpose()?;
        let lead = |element: &Element| {
            let Some(focus) = &focus else { return -dot(&element.offsets, sines) };
            let mut to_focus = crate::simd::difference(focus, &middle);
            seat.across.iter().zip(&element.offsets).for_each(|(axis, offset)| to_focus[axis.index] -= offset);
            dot(&to_focus, &to_focus).sqrt()
        };
        let most = elements.iter().map(lead).fold(f64::MIN, f64::max);
        let speed = self.speed_at(problem, &middle);
        elements.iter_mut().for_each(|element| element.delay = (most - lead(element)) / speed);
        Ok(())
    }

    /// Each row adds to one element's delay, and multiplies its weight.
    fn add_table(&self, key: &str, name: &str, elements: &mut [Element]) -> Result<()> {
        let span = self.frame.axis(TIME);
        // A steady wave's span is one period, of which a delay may have many.
        let longest = (span.high - span.low) * if self.frame.is_steady { 1e4 } else { 1.0 };
        let delay = [Axis { index: TIME, name: "delay".into(), low: 0.0, high: longest }];
        let wanted = Wanted { axes: &delay, measured: Measured::EachSensor, field: None };
        let table = points::read(&self.settings.folder.join(name), wanted)?;
        let is_weight = |title: &String| title.eq_ignore_ascii_case("weight");
        if table.points.len() != elements.len() || table.measured.len() > 1 || !table.measured.iter().all(is_weight) {
            let remedy =
                format!("give it {} rows, with the column `delay` and at most `weight` beside it", elements.len());
            return Err(Error::setting(key, format!("{name} does not fit the array; {remedy}")));
        }
        for (row, element) in elements.iter_mut().enumerate() {
            let own = table.points[row][TIME];
            require(delay[0].holds(own), key, format!("{name}: {}", delay[0].refusal(own)))?;
            element.delay += own;
            element.weight *= table.values.get(row).unwrap_or(&1.0);
        }
        Ok(())
    }
}

/// With the last axis fastest. Each has the weight of its middle under the `taper`.
fn laid_out(counts: &[f64], pitches: &[f64], taper: f64) -> Vec<Element> {
    let mut elements = vec![Element { offsets: Vec::new(), weight: 1.0, delay: 0.0 }];
    for (&count, pitch) in counts.iter().zip(pitches) {
        let extend = |row: &Element, index: usize| {
            let place = index as f64 + 0.5 - 0.5 * count;
            let window = tapered(&(2.0 * place / count).powi(2).into(), taper).value([0.0; 4]);
            Element { offsets: [&row.offsets[..], &[place * pitch]].concat(), weight: row.weight * window, delay: 0.0 }
        };
        elements = elements.iter().flat_map(|row| (0..count as usize).map(move |index| extend(row, index))).collect();
    }
    elements
}
