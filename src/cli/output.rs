//! Where `fdm` and `predict` record the field, and where they put it.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::arguments::FieldOutput;
use super::{print_json, say};
use crate::archive::folder::{Entry, Folder};
use crate::config::points::{self, Wanted};
use crate::config::units::Dimension;
use crate::error::{Error, Result};
use crate::formula::{Point, TIME};
use crate::problem::{Frame, Scope};
use crate::report::field::{Sites, check_ending, images_folder, is_vtk};

const MAX_GRID_POINTS: usize = 20_000_000;

/// Reads the points, once it is known that the answer has somewhere to go.
/// `nodes` is the user's own grid, if there is one, with the time levels last.
pub fn sites(output: &FieldOutput, frame: &Frame, nodes: Option<Vec<usize>>) -> Result<Sites> {
    output.out.as_deref().map_or(Ok(()), check_ending)?;
    let targets = output.out.iter().flat_map(|out| [Some(out.clone()), images_folder(out)]).flatten();
    let is_taken = |out: &PathBuf| out.metadata().is_ok_and(|found| found.is_dir() || found.len() > 0);
    if let Some(out) = targets.filter(|_| !output.force).find(is_taken) {
        return Err(Error::input(out.display(), "exists already; name a new file, or add --force to replace it"));
    }
    if output.out.as_ref().is_some_and(|out| is_vtk(out))
        && output.points.as_ref().or(output.sensors.as_ref()).is_some()
    {
        return Err(Error::input(
            "--out",
            "a VTK file holds a grid; leave out --points and --sensors, or write .csv or .npy",
        ));
    }
    if let Some(path) = &output.points {
        return points::read(path, Wanted::points(&frame.axes)).map(Sites::Table);
    }
    let (dimensions, whole) = (frame.space().len(), output.snapshots.is_empty() && !output.peak);
    let usual = if whole { [401, 81, 31] } else { [1001, 101, 41] }[dimensions - 1];
    let usual_nodes = || {
        let nodes = vec![usual; dimensions];
        let levels = if output.sensors.is_some() { frame.samples() } else { grid_levels(frame, usual, whole) };
        [nodes, vec![levels]].concat()
    };
    let mut nodes = nodes.unwrap_or_else(usual_nodes);
    let levels = nodes.pop().unwrap_or(usual);
    let sensors = output.sensors.as_ref().map(|path| points::read(path, Wanted::points(frame.space()))).transpose()?;
    let shape = sensors.as_ref().map_or(nodes.clone(), |table| vec![table.points.len()]);
    let count = shape
        .iter()
        .fold(if whole { levels } else { output.snapshots.len().max(1) }, |count, nodes| count.saturating_mul(*nodes));
    if count > MAX_GRID_POINTS {
        return Err(Error::input(
            "the output",
            format!("would be {count} values, over {MAX_GRID_POINTS}; choose fewer with --points or --snapshots"),
        ));
    }
    let times = if whole {
        frame.even_times(levels)
    } else {
        output.snapshots.iter().map(|typed| snapshot_time(frame, typed)).collect::<Result<_>>()?
    };
    let times = Some(times).filter(|_| !output.peak);
    let grid = || frame.grid(&nodes.iter().copied().enumerate().collect::<Vec<_>>(), Point::default());
    Ok(match sensors {
        Some(table) => Sites::product(frame, table.points, None, times),
        None => Sites::product(frame, grid(), Some(nodes), times),
    })
}

/// The times of a grid with `usual` nodes along each space axis: as many, or more if the field needs them.
fn grid_levels(frame: &Frame, usual: usize, is_recorded: bool) -> usize {
    // Four to a period of the finest detail, in a multiple of the usual steps so that the usual times are among them.
    let steps = ((4.0 * frame.periods) as usize).max(1).next_multiple_of(usual - 1);
    let most = MAX_GRID_POINTS / usual.pow(frame.space().len() as u32) - 1;
    if steps > most && is_recorded {
        say(format!(
            "warning: {} times cannot resolve this field, which needs {}; use --sensors, --snapshots or --peak",
            most + 1,
            steps + 1
        ));
    }
    steps.min(most) + 1
}

fn snapshot_time(frame: &Frame, typed: &str) -> Result<f64> {
    let (span, refuse) = (frame.axis(TIME), |message: String| Error::input("--snapshots", message));
    let time = Scope::default()
        .number(typed, &typed.into(), Some(Dimension::TIME))
        .map_err(|error| refuse(error.to_string()))?;
    if span.holds(time) {
        Ok(time)
    } else {
        Err(refuse(format!(
            "{typed} is outside the time span, {} to {}; give its unit, as in 5us",
            span.low, span.high
        )))
    }
}

/// Writes the field where it was asked for. `facts` is what `--json` prints, with the file or the values added.
pub fn deliver(
    output: &FieldOutput,
    name: &str,
    frame: &Frame,
    sites: &Sites,
    values: &[f64],
    mut facts: Option<Value>,
) -> Result<()> {
    let path = match (&output.out, output.points.as_ref().or(output.sensors.as_ref()), &mut facts) {
        (Some(path), ..) => sites.save(path, &frame.axes, values).map(|()| path.clone())?,
        (None, None, _) => {
            let folder = Folder::claim(None, name, Entry::New)?;
            folder.write("field.csv", |file| sites.write_csv(file, values)).map(|()| folder.path.join("field.csv"))?
        }
        (None, Some(_), Some(facts)) => {
            facts["u"] = json!(values);
            return print_json(facts);
        }
        (None, Some(_), None) => {
            return sites
                .write_csv(std::io::stdout().lock(), values)
                .map_err(|cause| Error::write(Path::new("standard output"), cause));
        }
    };
    say(format!("Saved to {}", path.display()));
    facts.map_or(Ok(()), |mut facts| {
        facts["file"] = json!(path.to_string_lossy());
        print_json(&facts)
    })
}
