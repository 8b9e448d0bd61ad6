//! What `fdm` and `predict` ask of a solver, and where they put the answer.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use ndarray::ArrayViewD;
use serde_json::{Value, json};

use super::arguments::FieldOutput;
use super::{print, print_json, say, sites};
use crate::archive::folder::{Entry, Folder};
use crate::config::points::Axis;
use crate::error::{Error, Result};
use crate::formula::{Formula, Point, TIME};
use crate::problem::{Frame, Scope, phasors, rounded};
use crate::report::Values;
use crate::report::field::{Sites, check_ending, images_folder, is_vtk};
use crate::report::focus::focus;

/// The grid's interpolation is good to fewer.
const FOCUS_PLACES: usize = 5;

pub struct Recording<'a> {
    output: &'a FieldOutput,
    frame: &'a Frame,
    sites: Sites,
    /// With `--focus`, whether it may lie at each site.
    may_focus: Option<Vec<bool>>,
}

impl<'a> Recording<'a> {
    /// Reads the points, once it is known that the answer has somewhere to go.
    /// `nodes` is the user's own grid, if there is one, with the time levels last.
    pub fn new(output: &'a FieldOutput, frame: &'a Frame, nodes: Option<Vec<usize>>) -> Result<Self> {
        check_destination(output)?;
        let sites = sites::choose(output, frame, nodes)?;
        let may_focus = output.focus.as_deref().map(|typed| may_focus(frame, typed, sites.points())).transpose()?;
        Ok(Self { output, frame, sites, may_focus })
    }

    /// Whether the field goes into a new folder.
    pub fn makes_folder(&self) -> bool {
        self.output.out.is_none() && !self.output.is_table() && self.may_focus.is_none()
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
            Values::Real(Values::Complex(phasors).sizes())
        } else {
            Values::Complex(phasors)
        }
    }

    /// Writes the field where it was asked for. `facts` is what `--json` prints, with the file or the values added.
    /// `fill` adds to any new folder.
    pub fn deliver(
        &self,
        name: &str,
        values: &Values,
        mut facts: Option<Value>,
        fill: impl FnOnce(&Folder) -> Result<()>,
    ) -> Result<()> {
        let Self { output, frame, sites, .. } = self;
        if let (Some(allowed), Sites::Product { nodes: Some(nodes), .. }) = (&self.may_focus, sites) {
            let amplitudes = values.sizes();
            let grid = ArrayViewD::from_shape(&nodes[..], &amplitudes).expect("each node has a value");
            return print_focus(focus(frame.space(), grid, allowed), facts);
        }
        let path = match (&output.out, output.is_table(), &mut facts) {
            (Some(path), ..) => sites.save(path, &frame.axes, values).map(|()| path.clone())?,
            (None, false, _) => {
                let folder = Folder::claim(None, name, Entry::New)?;
                folder.write("field.csv", |file| sites.write_csv(file, values))?;
                fill(&folder)?;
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

/// Whether the formula that was `typed` holds at each of the `points`.
fn may_focus(frame: &Frame, typed: &str, points: &[Point]) -> Result<Vec<bool>> {
    if !frame.is_steady {
        return Err(Error::input("--focus", "needs a steady wave; set [domain] frequency, or use --peak"));
    }
    let with_axis = |scope: Scope, axis: &Axis| scope.with(&axis.name, Formula::variable(axis.index));
    let scope = frame.space().iter().fold(Scope::default(), with_axis);
    let place = scope.formula(typed, &typed.into(), None).map_err(|error| Error::input("--focus", error))?;
    let allowed: Vec<bool> = place.values(points).into_iter().map(|value| value > 0.0).collect();
    if allowed.contains(&true) { Ok(allowed) } else { Err(no_focus()) }
}

fn no_focus() -> Error {
    Error::input("--focus", "holds nowhere in the domain; bare numbers are in SI, so write 40 mm as 0.04")
}

fn print_focus(figures: Option<Vec<(String, f64)>>, facts: Option<Value>) -> Result<()> {
    let figures = figures.ok_or_else(no_focus)?;
    if let Some(mut facts) = facts {
        facts["focus"] = figures.into_iter().collect();
        return print_json(&facts);
    }
    let (titles, numbers): (Vec<String>, Vec<String>) =
        figures.into_iter().map(|(title, number)| (title, rounded(number, FOCUS_PLACES))).unzip();
    print(format!("{}\n{}", titles.join(","), numbers.join(",")))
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
