//! What `fdm` and `predict` ask of a solver, and where they put the answer.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::arguments::FieldOutput;
use super::{print_json, say, sites};
use crate::archive::folder::{Entry, Folder};
use crate::error::{Error, Result};
use crate::formula::{Point, TIME};
use crate::problem::{Frame, phasors};
use crate::report::Values;
use crate::report::field::{Sites, check_ending, images_folder, is_vtk};

pub struct Recording<'a> {
    output: &'a FieldOutput,
    frame: &'a Frame,
    sites: Sites,
}

impl<'a> Recording<'a> {
    /// Reads the points, once it is known that the answer has somewhere to go.
    /// `nodes` is the user's own grid, if there is one, with the time levels last.
    pub fn new(output: &'a FieldOutput, frame: &'a Frame, nodes: Option<Vec<usize>>) -> Result<Self> {
        check_destination(output)?;
        Ok(Self { output, frame, sites: sites::choose(output, frame, nodes)? })
    }

    /// Where the solver must answer, in the user's units. All that is asked of a steady field follows from U.
    pub fn points(&self) -> Cow<'_, [Point]> {
        if self.frame.is_steady {
            self.frame.in_quadrature(self.sites.positions()).into()
        } else {
            self.sites.points().into()
        }
    }

    /// Whether the solver must answer with the largest |u| over time.
    pub fn needs_peaks(&self) -> bool {
        self.output.peak && !self.frame.is_steady
    }

    /// What is recorded, given the solver's `answers` at `points`.
    pub fn values(&self, answers: Vec<f64>) -> Values {
        if !self.frame.is_steady {
            return Values::Real(answers);
        }
        let phasors = phasors(&answers);
        if self.sites.has_times() {
            let pairs = self.sites.points().iter().zip(phasors.iter().cycle());
            Values::Real(pairs.map(|(point, phasor)| self.frame.at_time(*phasor, point[TIME])).collect())
        } else if self.output.peak {
            Values::Real(phasors.iter().map(|phasor| phasor.norm()).collect())
        } else {
            Values::Complex(phasors)
        }
    }

    /// Writes the field where it was asked for. `facts` is what `--json` prints, with the file or the values added.
    pub fn deliver(&self, name: &str, values: &Values, mut facts: Option<Value>) -> Result<()> {
        let Self { output, frame, sites } = self;
        let path = match (&output.out, output.is_table(), &mut facts) {
            (Some(path), ..) => sites.save(path, &frame.axes, values).map(|()| path.clone())?,
            (None, false, _) => {
                let folder = Folder::claim(None, name, Entry::New)?;
                folder.write("field.csv", |file| sites.write_csv(file, values))?;
                folder.path.join("field.csv")
            }
            (None, true, Some(facts)) => {
                values.columns().iter().for_each(|(title, column)| facts[title] = json!(column));
                return print_json(facts);
            }
            (None, true, None) => {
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
}

fn check_destination(output: &FieldOutput) -> Result<()> {
    let Some(out) = &output.out else { return Ok(()) };
    check_ending(out)?;
    let targets = [Some(out.clone()), images_folder(out)].into_iter().flatten();
    let is_taken = |out: &PathBuf| out.metadata().is_ok_and(|found| found.is_dir() || found.len() > 0);
    if let Some(out) = targets.filter(|_| !output.force).find(is_taken) {
        return Err(Error::input(out.display(), "exists already; name a new file, or add --force to replace it"));
    }
    if is_vtk(out) && output.is_table() {
        let remedy = "leave out --points and --sensors, or write .csv or .npy";
        return Err(Error::input("--out", format!("a VTK file holds a grid; {remedy}")));
    }
    Ok(())
}
