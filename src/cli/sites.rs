//! Where and when `fdm` and `predict` record the field.

use super::arguments::FieldOutput;
use super::say;
use crate::config::points::{self, STEADY_COLUMNS, Wanted};
use crate::config::units::Dimension;
use crate::error::{Error, Result};
use crate::formula::{Point, TIME};
use crate::problem::{Frame, Scope};
use crate::report::field::{Sites, images_folder};

const MAX_VALUES: usize = 20_000_000;
/// By dimension, the nodes along each axis of a grid that is recorded at all times.
const FILM_NODES: [usize; 3] = [401, 81, 31];
/// Likewise at a few times, or none.
const STILL_NODES: [usize; 3] = [1001, 101, 41];
/// A steady field's grid has this many nodes to a wavelength. Straight lines between them miss a crest by at most 5%.
const NODES_PER_WAVELENGTH: f64 = 10.0;
/// With fewer than this, neither the waves nor the fringes of their amplitude, half as long, can be seen.
const FEWEST_PER_WAVELENGTH: f64 = 4.0;
/// Images in the series that shows one period of a steady field.
const FRAMES: usize = 12;

/// `nodes` is the user's own grid, if there is one, with the time levels last.
pub fn choose(output: &FieldOutput, frame: &Frame, mut nodes: Option<Vec<usize>>) -> Result<Sites> {
    if let Some(path) = &output.points {
        let (table, columns) = if frame.is_steady {
            points::read_steady(path, &frame.axes)?
        } else {
            (points::read(path, Wanted::points(&frame.axes))?, &frame.axes[..])
        };
        return Ok(Sites::Table { columns: columns.to_vec(), table });
    }
    let levels = nodes.as_mut().and_then(Vec::pop);
    let is_film = output.snapshots.is_empty() && !output.peak && !frame.is_steady;
    let usual = if is_film { FILM_NODES } else { STILL_NODES }[frame.space().len() - 1];
    let usual_levels = || if output.sensors.is_some() { frame.samples() } else { film_levels(frame, usual) };
    let levels = is_film.then(|| levels.unwrap_or_else(usual_levels));
    let few_times = few_times(output, frame)?;
    let without_times = if output.peak { 1 } else { STEADY_COLUMNS };
    let per_position = levels.or(few_times.as_ref().map(Vec::len)).unwrap_or(without_times);
    let times = || levels.map(|levels| frame.even_times(levels)).or(few_times);

    if let Some(path) = &output.sensors {
        let positions = points::read(path, Wanted::points(frame.space()))?.points;
        check_size(&[positions.len()], per_position)?;
        return Ok(Sites::product(frame, positions, None, times()));
    }
    let nodes = nodes.unwrap_or_else(|| match frame.wavelength {
        Some(wavelength) => steady_nodes(frame, wavelength, usual, MAX_VALUES / per_position),
        None => vec![usual; frame.space().len()],
    });
    check_size(&nodes, per_position)?;
    let positions = frame.grid(&nodes.iter().copied().enumerate().collect::<Vec<_>>(), Point::default());
    Ok(Sites::product(frame, positions, Some(nodes), times()))
}

fn check_size(shape: &[usize], per_position: usize) -> Result<()> {
    let count = shape.iter().fold(per_position, |count, nodes| count.saturating_mul(*nodes));
    if count <= MAX_VALUES {
        return Ok(());
    }
    let message = format!("would be {count} values, over {MAX_VALUES}; choose fewer with --points or --snapshots");
    Err(Error::input("the output", message))
}

/// The snapshots, or the times in a steady field's series of images.
fn few_times(output: &FieldOutput, frame: &Frame) -> Result<Option<Vec<f64>>> {
    if !output.snapshots.is_empty() {
        return output.snapshots.iter().map(|typed| snapshot_time(frame, typed)).collect::<Result<_>>().map(Some);
    }
    let is_series = frame.is_steady && !output.peak && output.out.as_deref().and_then(images_folder).is_some();
    // The end of the period is left out, so that the series loops evenly.
    Ok(is_series.then(|| frame.even_times(FRAMES + 1)[..FRAMES].to_vec()))
}

fn snapshot_time(frame: &Frame, typed: &str) -> Result<f64> {
    let span = frame.axis(TIME);
    let refuse = |message: String| Error::input("--snapshots", message);
    let time = Scope::default()
        .number(typed, &typed.into(), Some(Dimension::TIME))
        .map_err(|error| refuse(error.to_string()))?;
    if frame.is_steady || span.holds(time) {
        Ok(time)
    } else {
        Err(refuse(format!(
            "{typed} is outside the time span, {} to {}; give its unit, as in 5us",
            span.low, span.high
        )))
    }
}

/// The times of a grid with `usual` nodes along each space axis: as many, or more if the field needs them.
fn film_levels(frame: &Frame, usual: usize) -> usize {
    // Four to a period of the finest detail, in a multiple of the usual steps so that the usual times are among them.
    let steps = ((4.0 * frame.periods) as usize).max(1).next_multiple_of(usual - 1);
    let most = MAX_VALUES / usual.pow(frame.space().len() as u32) - 1;
    if steps > most {
        say(format!(
            "warning: {} times cannot resolve this field, which needs {}; use --sensors, --snapshots or --peak",
            most + 1,
            steps + 1
        ));
    }
    steps.min(most) + 1
}

/// The `usual` nodes along each axis, or more if the wavelength needs them, but at `most` this many in all.
fn steady_nodes(frame: &Frame, wavelength: f64, usual: usize, most: usize) -> Vec<usize> {
    /// Steps come in tens, so that nodes lie at round coordinates.
    const ROUND: usize = 10;
    /// The grid is thinned by this factor until it fits.
    const THINNING: f64 = 0.98;
    let nodes_at = |density: f64| -> Vec<usize> {
        let steps = frame.space().iter().map(|axis| (density * (axis.high - axis.low) / wavelength).round() as usize);
        steps.map(|steps| usual.max(steps.next_multiple_of(ROUND) + 1)).collect()
    };
    let can_stay = |nodes: &[usize]| nodes.iter().product::<usize>() <= most || nodes.iter().all(|&n| n == usual);
    let mut density = NODES_PER_WAVELENGTH;
    while !can_stay(&nodes_at(density)) {
        density *= THINNING;
    }
    if density < FEWEST_PER_WAVELENGTH {
        say(format!(
            "warning: {density:.1} nodes to a wavelength cannot resolve this field; use --points or --sensors"
        ));
    }
    nodes_at(density)
}
