//! The largest |u| of a trace that arrives one level at a time.

/// The cubic between two nodes overshoots a jump by up to 6%. Of a wave with 40 nodes to the wavelength, a crest stands
/// less than this share above its nodes.
const OVERSHOOT: f64 = 3e-3;

#[derive(Clone, Default)]
pub struct Crest {
    /// The last five levels, oldest first.
    recent: [f64; 5],
    levels: usize,
    highest: f64,
}

impl Crest {
    pub fn follow(&mut self, value: f64) {
        self.recent.rotate_left(1);
        self.recent[4] = value;
        self.levels += 1;
        self.highest = self.highest.max(value.abs());
        let [earlier, before, top, after, later] = self.recent.map(|value| value * self.recent[2].signum());
        if self.levels >= 5 && top > before && top >= after {
            // The top of the parabola through three levels. At a jump the curvature is that of one level alone.
            let bends = [earlier - 2.0 * before + top, before - 2.0 * top + after, top - 2.0 * after + later];
            if bends[0].max(bends[2]) < 0.5 * bends[1] {
                self.highest = self.highest.max(top - (after - before).powi(2) / (8.0 * bends[1]));
            }
        }
    }

    pub fn highest(&self) -> f64 {
        self.highest
    }
}

/// The peak at a point whose crest stood so high. `at_nodes` is the largest |u| that any node around it has had.
pub fn height(highest: f64, at_nodes: f64) -> f64 {
    if highest > (1.0 + OVERSHOOT) * at_nodes { at_nodes } else { highest }
}
