//! Results as text and files: tables, fields, pictures, pages and the plan.

pub mod field;
pub mod focus;
pub mod page;
pub mod pictures;
mod plan;
mod problem;
pub mod slurm;
pub mod table;
mod values;
mod vtk;

pub use plan::{Plan, describe_network};
pub use values::Values;

/// A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first.
fn as_text(cell: &str) -> std::borrow::Cow<'_, str> {
    let runs = cell.starts_with(['=', '+', '-', '@', '\t', '\r']) && cell.parse::<f64>().is_err();
    if runs { format!("'{cell}").into() } else { cell.into() }
}
