//! What is recorded at each site: u, or the complex amplitude of a steady field.

use std::borrow::Cow;

use faer::c64;

pub enum Values {
    Real(Vec<f64>),
    Complex(Vec<c64>),
}

/// A title, and a number for each site.
pub type Column<'a> = (&'static str, Cow<'a, [f64]>);

impl Values {
    pub fn columns(&self) -> Vec<Column<'_>> {
        match self {
            Self::Real(values) => vec![("u", values.into())],
            Self::Complex(phasors) => {
                let each = |part: fn(&c64) -> f64| phasors.iter().map(part).collect();
                vec![
                    ("u_re", each(|phasor| phasor.re)),
                    ("u_im", each(|phasor| phasor.im)),
                    ("amplitude", each(|phasor| phasor.norm())),
                    ("phase", each(|phasor| phasor.arg())),
                ]
            }
        }
    }

    /// |u|, or the amplitude.
    pub fn sizes(&self) -> Vec<f64> {
        match self {
            Self::Real(values) => values.iter().map(|value| value.abs()).collect(),
            Self::Complex(phasors) => phasors.iter().map(|phasor| phasor.norm()).collect(),
        }
    }

    /// Adds one draw to each value, or one to each of its two parts.
    pub fn add(&mut self, mut draw: impl FnMut() -> f64) {
        match self {
            Self::Real(values) => values.iter_mut().for_each(|value| *value += draw()),
            Self::Complex(phasors) => phasors.iter_mut().for_each(|phasor| *phasor += c64::new(draw(), draw())),
        }
    }
}
