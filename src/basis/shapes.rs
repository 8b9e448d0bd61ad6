//! Builds hard constraints into an ansatz, one face at a time.
//!
//! Each step adds to the lift what the condition still lacks, times a blend that no other condition notices,
//! and changes the network's part so that it contributes nothing to the condition.

use super::{Ansatz, Part};
use crate::formula::{Formula, Function, LEAN, TIME};
use crate::norms::{peak, rms};
use crate::problem::{Boundary, Face, Operator, Place, Problem, Surface, Wall};

/// The family of distance functions and blends.
#[derive(Clone, Copy)]
pub enum Shapes {
    /// The paper's: linear in each coordinate.
    Polynomial,
    /// Levels off within about 1/κ of the face, which keeps the network's target the same size throughout.
    Tanh(f64),
}

impl Shapes {
    /// 0 on the face and 1 at the far side.
    fn ramp(self, depth: &Formula, length: f64) -> Formula {
        match self {
            Shapes::Polynomial => depth / length,
            Shapes::Tanh(kappa) => (kappa * depth).call(Function::Tanh) / (kappa * length).tanh(),
        }
    }

    /// 1 and flat on the face.
    fn fade(self, depth: &Formula) -> Formula {
        match self {
            Shapes::Polynomial => 1.0.into(),
            Shapes::Tanh(kappa) => 1.0 - (kappa * depth).call(Function::Tanh).pow(2.0),
        }
    }

    /// 1 on the face and 0 at the far side; unless polynomial, flat at both.
    fn blend(self, depth: &Formula, length: f64) -> Formula {
        let fraction = depth / length;
        match self {
            Shapes::Polynomial => 1.0 - fraction,
            Shapes::Tanh(_) => (1.0 - &fraction).pow(2.0) * (1.0 + 2.0 * fraction) * self.fade(depth),
        }
    }

    /// u = u₀ at the start, and with `velocity` u_t = v₀ too.
    pub fn fix_start(self, ansatz: &mut Ansatz, problem: &Problem, duration: f64, velocity: bool) {
        let t = Formula::variable(TIME);
        // Kinks in the data and in the lift cancel; one_sided inward takes both from the same side.
        let lack = |datum: &Formula, lift: &Formula| {
            // Less than `LEAN`, so that an interface's conditions still see both of its sides.
            let inward = |axis: usize| 0.3 * LEAN * problem.frame.inward(axis);
            (0..problem.dimensions)
                .fold(datum - lift.substitute(TIME, 0.0), |lack, axis| lack.one_sided(axis, inward(axis)))
        };
        let (mut correction, mut ramp) = (lack(&problem.sources.initial_value, &ansatz.lift), self.ramp(&t, duration));
        if velocity {
            let unit_slope = &ramp / ramp.derivative(TIME).substitute(TIME, 0.0);
            correction =
                correction + unit_slope * lack(&problem.sources.initial_velocity, &ansatz.lift.derivative(TIME));
            ramp = ramp.pow(2.0);
        }
        ansatz.lift = &ansatz.lift + self.fade(&t) * correction;
        ansatz.multiply_parts(&ramp);
    }

    /// The conditions on the two faces of `axis`, except absorbing ones.
    pub fn fix_axis(self, ansatz: &mut Ansatz, problem: &Problem, axis: usize) {
        let (faces, x, mut length) = (&problem.faces[2 * axis..][..2], Formula::variable(axis), problem.extent[axis]);
        let mut depths = [x.clone(), length - &x];
        if axis == 0 && problem.has_axis() {
            // A distance that is even in r keeps the field smooth on the axis.
            (depths[1], length) = ((length * length - &x * &x) / (2.0 * length), 0.5 * length);
        }
        let on = |face: &Face, f: Formula| {
            f.substitute(axis, face.position).one_sided(TIME, LEAN * problem.frame.inward(TIME))
        };
        let (lift, slope) = (ansatz.lift.clone(), ansatz.lift.derivative(axis));
        if matches!(faces[0].boundary, Boundary::Periodic) {
            // The network's inputs are periodic already.
            let [value, slope] = [&lift, &slope].map(|f| on(&faces[1], f.clone()) - on(&faces[0], f.clone()));
            ansatz.lift = lift + self.blend(&x, length) * (value + &x * slope);
            return;
        }
        let robins =
            || faces.iter().zip(&depths).filter_map(|(face, depth)| Some((face, depth, face.boundary.robin()?)));
        let kappa = if let Shapes::Tanh(kappa) = self { kappa.max(1.0 / length) } else { 1.0 };
        for (face, depth, (a, b, value)) in robins() {
            // a·w + b·∂w/∂n = 1 on the face.
            let w = (a - b * kappa * kappa * depth) / (a * a + b * b * kappa * kappa) * self.blend(depth, length);
            ansatz.lift = &ansatz.lift + w * on(face, value - a * &lift - b * face.outward * &slope);
            if b == 0.0 {
                ansatz.multiply_parts(&self.ramp(depth, length));
            }
        }
        let open = robins().filter(|(.., (_, b, _))| *b != 0.0);
        let echoes: Vec<Part> =
            open.flat_map(|(_, depth, (a, ..))| echo(&ansatz.parts, depth, a, self.blend(depth, length))).collect();
        ansatz.parts.extend(echoes);
    }

    /// Where the initial and boundary values disagree and no front carries the difference, whichever was imposed last
    /// has spoilt the other. With d the distance to the boundary, d²/(d² + t²) is 1 and flat at the start, and 0 and flat
    /// on the boundary, so it mends one without touching the other.
    pub fn mend_corners(ansatz: &mut Ansatz, problem: &Problem) {
        let faces = problem.faces.iter().filter(|face| face.boundary.robin().is_some());
        let depths = faces
            .map(|face| Formula::variable(face.axis) - face.position)
            .chain(problem.wall.iter().map(|wall| depth(&wall.surface)));
        // 1/d² adds up over the boundaries; the tiny term keeps the corner itself finite.
        let nearness: Formula = depths.map(|depth| 1.0 / (depth.pow(2.0) + 1e-40)).sum();
        let at_start = 1.0 / (1.0 + Formula::variable(TIME).pow(2.0) * nearness);
        let is_off = |gap: &Formula, place: Place| peak(&gap.values(&problem.survey(place, 1024))) > 1e-10;
        if let Some((wall, (a, b, value))) = problem.wall.as_ref().and_then(|wall| Some((wall, wall.boundary.robin()?)))
        {
            let operator = Operator { value: a.into(), ..Operator::along(&problem.normal(Place::Wall), &b.into()) };
            let (gap, depth) = (value - operator.apply(&ansatz.lift), depth(&wall.surface));
            if is_off(&gap, Place::Wall) {
                ansatz.lift = &ansatz.lift
                    + (1.0 - &at_start)
                        * gap.displaced(&toward(&depth, 1.0))
                        * if b == 0.0 { 1.0.into() } else { -depth };
            }
        }
        let gap = &problem.sources.initial_value - ansatz.lift.substitute(TIME, 0.0);
        if is_off(&gap, Place::Start) {
            ansatz.lift = &ansatz.lift + at_start * gap;
        }
    }

    /// The condition on a curved wall. A lift has no simple trace there, so this comes first, while the lift is 0;
    /// what the initial state adds later meets the wall's condition with a value of 0, if the data agree.
    pub fn fix_wall(self, ansatz: &mut Ansatz, wall: &Wall) {
        let (Wall { surface, .. }, Some((a, b, value))) = (wall, wall.boundary.robin()) else { return };
        let slope = slope(surface);
        if b == 0.0 {
            ansatz.lift = value;
            return ansatz.multiply_parts(&self.ramp(&(&surface.level / slope), 1.0 / slope));
        }
        let depth = depth(surface);
        ansatz.lift = -(&depth * value);
        // (1 + a·d)·M₁(nearest point of the wall) + d²·M₂, where the sign of the last input tells M₁ from M₂.
        // `echo` would do with one function, but on a closed wall that one is too rough to fit.
        let mut traces = moved(&ansatz.parts, &depth, 1.0, &(1.0 + a * &depth));
        traces.iter_mut().filter_map(|part| part.inputs.last_mut()).for_each(|last| *last = -last.clone());
        ansatz.multiply_parts(&(slope * depth).pow(2.0));
        ansatz.parts.extend(traces);
    }
}

/// With d the depth, M(d) − (2 + a·d)·M(d/2) has a·u + ∂u/∂n = 0 at d = 0 for any M, and can be any such function.
/// Unlike the usual distance-function form, it needs no third derivatives. This is the second term, times `blend`.
fn echo(parts: &[Part], depth: &Formula, a: f64, blend: Formula) -> Vec<Part> {
    moved(parts, depth, 0.5, &(-(2.0 + a * depth) * blend))
}

/// The typical slope of the level on the surface.
fn slope(surface: &Surface) -> f64 {
    rms(&surface.steepness().call(Function::Sqrt).values(&surface.points))
}

/// The distance to first order at the surface, and smooth where the level is flat.
fn depth(surface: &Surface) -> Formula {
    &surface.level / (surface.steepness() + slope(surface).powi(2) * &surface.level).call(Function::Sqrt)
}

/// The position `share` of the way to where the depth is 0.
fn toward(depth: &Formula, share: f64) -> [Formula; 3] {
    std::array::from_fn(|axis| Formula::variable(axis) - share * depth * depth.derivative(axis))
}

/// `weight` times the parts, taken `share` of the way to where the depth is 0.
fn moved(parts: &[Part], depth: &Formula, share: f64, weight: &Formula) -> Vec<Part> {
    let position = toward(depth, share);
    let part = |part: &Part| Part {
        factor: weight * part.factor.displaced(&position),
        inputs: part.inputs.iter().map(|input| input.displaced(&position)).collect(),
    };
    parts.iter().map(part).collect()
}
