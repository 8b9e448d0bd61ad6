//! Results as text and files: tables, fields, pictures, pages, the plan and the verdict.

pub mod field;
pub mod page;
pub mod pictures;
mod plan;
mod roughness;
pub mod slurm;
pub mod table;
mod verdict;
mod vtk;

pub use plan::{Plan, describe_network};
pub use verdict::{Finding, Verdict};

/// A gap or a front weaker than this share of the field is not worth a line.
const NOTABLE: f64 = 1e-6;

/// A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first.
fn as_text(cell: &str) -> std::borrow::Cow<'_, str> {
    let runs = cell.starts_with(['=', '+', '-', '@', '\t', '\r']) && cell.parse::<f64>().is_err();
    if runs { format!("'{cell}").into() } else { cell.into() }
}
