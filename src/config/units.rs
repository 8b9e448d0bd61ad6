//! Quantities such as "1500 m/s", in SI.

use std::f64::consts::{LN_10, TAU};
use std::fmt;

use crate::formula::leading_number;

/// Powers of the metre, the second and the kilogram, and then of the cycle, the radian and the neper.
/// SI takes those three for 1, and so cannot tell 1 Hz from 1 rad/s.
#[derive(Clone, Copy, PartialEq, Debug)]
pub struct Dimension([i32; 6]);

impl Dimension {
    pub const LENGTH: Self = Self::of(1, 0, 0);
    pub const TIME: Self = Self::of(0, 1, 0);
    /// That of the damping γ, at which a wave loses energy.
    pub const RATE: Self = Self::of(0, -1, 0);
    pub const FREQUENCY: Self = Self([0, -1, 0, 1, 0, 0]);
    pub const ANGULAR_FREQUENCY: Self = Self([0, -1, 0, 0, 1, 0]);
    /// A loss of amplitude with time.
    pub const DECAY: Self = Self([0, -1, 0, 0, 0, 1]);
    pub const SPEED: Self = Self::of(1, -1, 0);
    pub const DENSITY: Self = Self::of(-3, 0, 1);
    pub const PRESSURE: Self = Self::of(-1, -2, 1);
    pub const LOSS: Self = Self([-1, 0, 0, 0, 0, 1]);
    pub const NONE: Self = Self::of(0, 0, 0);
    pub const ANGLE: Self = Self([0, 0, 0, 0, 1, 0]);
    const WAVENUMBER: Self = Self([-1, 0, 0, 0, 1, 0]);
    /// The logarithm of a ratio of amplitudes.
    pub const LEVEL: Self = Self([0, 0, 0, 0, 0, 1]);

    const fn of(metres: i32, seconds: i32, kilograms: i32) -> Self {
        Self([metres, seconds, kilograms, 0, 0, 0])
    }

    /// This dimension times `other` to the `power`.
    pub fn times(self, other: Self, power: i32) -> Self {
        Self(std::array::from_fn(|i| self.0[i] + power * other.0[i]))
    }

    /// What turns a quantity of this dimension into the `wanted` one, if it can stand for that.
    pub fn factor_to(self, wanted: Self) -> Option<f64> {
        match (self, wanted) {
            // ω = 2πf
            (Self::ANGULAR_FREQUENCY, Self::FREQUENCY) => Some(1.0 / TAU),
            // Under u_tt + γ u_t the amplitude falls as exp(−γt/2).
            (Self::DECAY, Self::RATE) => Some(2.0),
            (Self::DECAY, Self::FREQUENCY) | (Self::WAVENUMBER, Self::LOSS) => None,
            (Self::ANGLE | Self::LEVEL, Self::NONE) => None,
            _ => (self.0[..3] == wanted.0[..3]).then_some(1.0),
        }
    }

    /// Whether numbers of the two dimensions can be compared as they are.
    pub fn agrees_with(self, other: Self) -> bool {
        self.factor_to(other) == Some(1.0) && other.factor_to(self) == Some(1.0)
    }
}

impl fmt::Display for Dimension {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let text = match *self {
            Self::LENGTH => "a length (m)",
            Self::TIME => "a time (s)",
            Self::RATE | Self::FREQUENCY => "a frequency or rate (Hz, 1/s)",
            Self::ANGULAR_FREQUENCY => "an angular frequency (rad/s)",
            Self::DECAY => "a loss with time (dB/us, Np/s)",
            Self::SPEED => "a speed (m/s)",
            Self::DENSITY => "a density (kg/m^3)",
            Self::PRESSURE => "a pressure (Pa)",
            Self::LOSS => "a loss with distance (dB/cm, Np/m)",
            Self::WAVENUMBER => "a wavenumber (rad/m)",
            Self::ANGLE => "an angle (rad, deg)",
            Self::LEVEL => "a level (dB, Np)",
            Self([0, 0, 0, ..]) => "a pure number",
            Self([m, s, kg, ..]) => return write!(f, "a quantity in m^{m} s^{s} kg^{kg}"),
        };
        f.write_str(text)
    }
}

/// Symbol, power of ten and dimension.
const UNITS: [(&str, i32, Dimension); 11] = [
    ("m", 0, Dimension::LENGTH),
    ("s", 0, Dimension::TIME),
    ("g", -3, Dimension::of(0, 0, 1)),
    ("Hz", 0, Dimension::FREQUENCY),
    ("Pa", 0, Dimension::PRESSURE),
    ("bar", 5, Dimension::PRESSURE),
    ("N", 0, Dimension::of(1, -2, 1)),
    ("rad", 0, Dimension::ANGLE),
    ("deg", 0, Dimension::ANGLE),
    ("Np", 0, Dimension::LEVEL),
    ("dB", 0, Dimension::LEVEL),
];
const PREFIXES: [(&str, i32); 11] = [
    ("", 0),
    ("G", 9),
    ("M", 6),
    ("k", 3),
    ("c", -2),
    ("m", -3),
    ("u", -6),
    ("µ", -6),
    ("μ", -6),
    ("n", -9),
    ("p", -12),
];

/// A unit: a power of ten times the SI unit of its dimension.
#[derive(Clone, Copy, PartialEq, Debug)]
pub struct Unit {
    decade: i32,
    /// The power of the decibel, which is ln 10 / 20 nepers.
    decibels: i32,
    /// The power of the degree, which is π/180 radians.
    degrees: i32,
    pub dimension: Dimension,
}

impl Unit {
    /// Leaves a number as it is.
    pub const ONE: Self = Self { decade: 0, decibels: 0, degrees: 0, dimension: Dimension::NONE };

    /// Reads `kg/m^3`, `m s^-1`, `1/s` and the like. Letter case matters: mHz is not MHz.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.replace('²', "^2").replace('³', "^3").replace("**", "^");
        let mut unit = Self::ONE;
        for (part, product) in text.split('/').enumerate() {
            for factor in product.split([' ', '*', '·']).filter(|factor| !["", "1"].contains(factor)) {
                let (symbol, power) =
                    factor.split_at(factor.find(|c: char| !c.is_alphabetic()).unwrap_or(factor.len()));
                let power: i8 = if power.is_empty() { 1 } else { power.trim_start_matches('^').parse().ok()? };
                let power = i32::from(power) * if part == 0 { 1 } else { -1 };
                let (decade, dimension) = UNITS.iter().find_map(|(name, decade, dimension)| {
                    let prefix = PREFIXES.iter().find(|(prefix, _)| symbol.strip_suffix(name) == Some(prefix))?;
                    Some((prefix.1 + decade, *dimension))
                })?;
                let decibels = unit.decibels + if symbol.ends_with("dB") { power } else { 0 };
                unit = Self {
                    decibels,
                    degrees: unit.degrees + if symbol.ends_with("deg") { power } else { 0 },
                    decade: unit.decade + power * decade,
                    dimension: unit.dimension.times(dimension, power),
                };
            }
        }
        Some(unit)
    }

    pub fn to_si(self, number: f64) -> f64 {
        // Dividing by an exact power of ten makes "30 mm" the same number as 0.03.
        let number = number * (LN_10 / 20.0).powi(self.decibels) * (TAU / 360.0).powi(self.degrees);
        let scale = 10f64.powi(self.decade.abs());
        if self.decade < 0 { number / scale } else { number * scale }
    }
}

/// The number and the rest of `text`, if it has the shape of a quantity: a number, then a word or `1/`.
pub fn split_quantity(text: &str) -> Option<(f64, &str)> {
    let text = text.trim();
    let (number, rest) = leading_number(text.strip_prefix(['-', '+']).unwrap_or(text))?;
    let rest = rest.trim_start();
    let is_unit = rest.starts_with(char::is_alphabetic) || rest.starts_with("1/");
    is_unit.then_some((if text.starts_with('-') { -number } else { number }, rest))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quantities_convert_to_si() {
        for (text, value, dimension) in [
            ("30 mm", 0.03, Dimension::LENGTH),
            ("-2.5cm", -0.025, Dimension::LENGTH),
            ("19 µs", 19e-6, Dimension::TIME),
            ("3 MHz", 3e6, Dimension::FREQUENCY),
            ("3 mHz", 3e-3, Dimension::FREQUENCY),
            ("4 1/ms", 4e3, Dimension::RATE),
            ("1.5 mm/us", 1500.0, Dimension::SPEED),
            ("343 m s^-1", 343.0, Dimension::SPEED),
            ("1.85 g/cm³", 1850.0, Dimension::DENSITY),
            ("1e3 kg/m^3", 1000.0, Dimension::DENSITY),
            ("90 deg", TAU / 4.0, Dimension::ANGLE),
            ("2 N/m2", 2.0, Dimension::PRESSURE),
        ] {
            let (number, unit) = split_quantity(text).unwrap();
            let unit = Unit::parse(unit).unwrap();
            assert_eq!((unit.to_si(number), unit.dimension), (value, dimension), "{text}");
        }
    }

    #[test]
    fn unknown_units_and_formulas_are_not_quantities() {
        assert_eq!(Unit::parse("mhz"), None);
        assert_eq!(Unit::parse("m^"), None);
        assert_eq!(split_quantity("2*m"), None);
        assert_eq!(split_quantity("1e-6"), None);
    }
}
