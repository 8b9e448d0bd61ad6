//! The device that the user asks for.

use crate::config::schema::Precision;
use crate::error::{Error, Result};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum DeviceChoice {
    /// A real GPU if the work repays its start, else the CPU.
    #[default]
    Auto,
    /// Any wgpu adapter, even a software one.
    Gpu,
    /// The adapter with this number, or those with this in their name.
    Card(&'static str),
    Cpu,
}

impl DeviceChoice {
    /// Whether nothing but a GPU will do.
    pub fn is_gpu(self) -> bool {
        matches!(self, Self::Gpu | Self::Card(_))
    }

    /// WGSL claims f64, but its tanh, sin and exp return garbage.
    pub fn admit(self, precision: Precision) -> Result<()> {
        let message = "wgpu cannot compute f64 functions correctly; use \"f32\", or --device cpu";
        if self.is_gpu() && precision == Precision::F64 { Err(Error::setting("precision", message)) } else { Ok(()) }
    }

    /// Whether it allows the adapter that has this number and name.
    pub fn allows(self, number: usize, name: &str) -> bool {
        match self {
            Self::Auto | Self::Gpu => true,
            Self::Card(card) => self.number().map_or(name.to_lowercase().contains(card), |chosen| chosen == number),
            Self::Cpu => false,
        }
    }

    /// A longer number is part of a name, as in `gpu:4090`.
    pub fn number(self) -> Option<usize> {
        if let Self::Card(card) = self { card.parse().ok().filter(|_| card.len() <= 2) } else { None }
    }
}

impl std::str::FromStr for DeviceChoice {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match &*text.to_lowercase() {
            "auto" => Ok(Self::Auto),
            "gpu" => Ok(Self::Gpu),
            "cpu" => Ok(Self::Cpu),
            other => match other.strip_prefix("gpu:").map(str::trim) {
                None | Some("") => {
                    Err("write auto, cpu, gpu, or gpu: and a card's number or name, as in gpu:1 or gpu:h100")
                }
                Some(card) => Ok(Self::Card(card.to_owned().leak())),
            },
        }
    }
}

impl std::fmt::Display for DeviceChoice {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Auto => formatter.write_str("auto"),
            Self::Gpu => formatter.write_str("gpu"),
            Self::Card(card) => write!(formatter, "gpu:{card}"),
            Self::Cpu => formatter.write_str("cpu"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_card_is_chosen_by_its_number_or_part_of_its_name() {
        let names = ["NVIDIA H100 80GB HBM3", "NVIDIA GeForce RTX 4090"];
        let allowed = |typed: &str| {
            let choice: DeviceChoice = typed.parse().unwrap();
            assert_eq!(choice.to_string(), typed.to_lowercase());
            (0..2).filter(|number| choice.allows(*number, names[*number])).collect::<Vec<_>>()
        };
        assert_eq!(["GPU", "gpu:nvidia"].map(allowed), [[0, 1], [0, 1]]);
        assert_eq!(["gpu:0", "gpu:H100", "gpu:1", "gpu:4090"].map(allowed), [[0], [0], [1], [1]]);
        assert!(["cpu", "gpu:2", "gpu:radeon"].map(allowed).iter().all(Vec::is_empty));
        assert!(["gpu:", "cuda", ""].iter().all(|typed| typed.parse::<DeviceChoice>().is_err()));
    }
}
