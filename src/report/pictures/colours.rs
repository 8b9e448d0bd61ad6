//! Colour maps.

#[derive(Clone, Copy, PartialEq)]
pub enum Colours {
    /// Blue through white to red.
    Signed,
    /// Dark to bright, for a size.
    Rising,
    /// For an angle: light at ±π, blue below 0, dark at 0, and red above.
    Cyclic,
}

const SIGNED: [[u8; 3]; 5] = [[5, 48, 97], [80, 155, 200], [250, 250, 250], [218, 105, 85], [103, 0, 31]];
/// After Matplotlib's viridis.
const RISING: [[u8; 3]; 5] = [[68, 1, 84], [59, 82, 139], [33, 145, 140], [94, 201, 98], [253, 231, 37]];
/// After Matplotlib's twilight.
const CYCLIC: [[u8; 3]; 9] = [
    [226, 217, 226],
    [149, 181, 199],
    [98, 118, 186],
    [89, 42, 143],
    [47, 20, 54],
    [116, 30, 79],
    [178, 86, 82],
    [204, 163, 137],
    [226, 217, 226],
];
/// For where the function is not defined.
const GREY: [u8; 3] = [190; 3];

impl Colours {
    /// `fraction` runs from −1 to 1. Beyond those a cyclic map starts again, and the others stay at their ends.
    pub fn at(self, fraction: f64) -> [u8; 3] {
        let (stops, fraction): (&[[u8; 3]], f64) = match self {
            Self::Signed => (&SIGNED, fraction.clamp(-1.0, 1.0)),
            Self::Rising => (&RISING, fraction.clamp(-1.0, 1.0)),
            Self::Cyclic => (&CYCLIC, (fraction + 1.0).rem_euclid(2.0) - 1.0),
        };
        let middle = 0.5 * (stops.len() - 1) as f64;
        let position = middle * fraction + middle;
        let below = (position as usize).min(stops.len() - 2);
        let blend = |channel: usize| {
            let [low, high] = [below, below + 1].map(|stop| f64::from(stops[stop][channel]));
            (low + (position - below as f64) * (high - low)) as u8
        };
        if fraction.is_nan() { GREY } else { [0, 1, 2].map(blend) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn zero_is_white_and_the_signs_are_red_and_blue() {
        let colours = [0.0, 5.0, -1.0, f64::NAN].map(|fraction| Colours::Signed.at(fraction));
        assert_eq!(colours, [[250; 3], [103, 0, 31], [5, 48, 97], GREY]);
    }

    #[test]
    fn a_phase_has_the_same_colour_after_a_whole_turn() {
        let colours = |fractions: [f64; 3]| fractions.map(|fraction| Colours::Cyclic.at(fraction));
        assert_eq!(colours([-1.0, 0.25, -0.5]), colours([1.0, 2.25, 1.5]));
    }
}
