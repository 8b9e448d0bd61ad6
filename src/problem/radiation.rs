//! The condition on an open face of a steady problem: the field, less any plane wave that comes in, only leaves.

use std::f64::consts::FRAC_PI_2;

use super::{Condition, Operator, Place, PlaneWave, Problem, Side, Term};
use crate::formula::Function::{Cos, Exp, Sin};
use crate::formula::{Formula, TIME};
use crate::norms::peak;

/// The cosines of the angles from the normal at which waves leave without an echo. The last admits a wave that runs
/// along the face, and the others hold the echo to 2e-4 up to 45°, and 1.2e-3 up to 60°.
const COSINES: [f64; 5] = [1.0, 0.9, 0.7, 0.45, 0.0];
/// The longest step, in radians. At twice this, a wave that comes straight in would meet the condition too.
const LONGEST_STEP: f64 = FRAC_PI_2;
/// Points of a face at which its greatest wavenumber is sought.
const SURVEY: usize = 256;

/// The real and the imaginary part.
type Complex = [Formula; 2];

impl Problem {
    pub(super) fn radiation(&self, face: usize, omega: f64) -> Condition {
        let place = Place::Face(face);
        let wavenumber = self.medium.wavenumber(omega).map(|part| self.restrict(&part, place));
        let padding = (self.faces[face].position - self.frame.view(face / 2)[face % 2]).abs();
        let outgoing = if self.faces[face].echoes && padding > 0.0 {
            self.higdon(face, omega, &wavenumber, padding)
        } else {
            self.sommerfeld(face, omega, &wavenumber)
        };
        // A wave that leaves along the normal, or runs along the face, meets the condition in whatever medium.
        let heading = |wave: &PlaneWave| wave.direction[face / 2] * self.faces[face].outward;
        let waves = self.sources.waves.iter().filter(|wave| ![0.0, 1.0].contains(&heading(wave)));
        Condition { target: outgoing.residual(&waves.map(PlaneWave::field).sum()), ..outgoing }
    }

    /// ∂U/∂n − ikU = 0, which is exact in 1D.
    fn sommerfeld(&self, face: usize, omega: f64, [real, imaginary]: &Complex) -> Condition {
        let place = Place::Face(face);
        let operator = times(&[imaginary.clone(), -real.clone()], omega).plus(self.faces[face].outward, face / 2);
        let size = peak(&real.values(&self.survey(place, SURVEY)));
        self.condition(Term::Boundary(place), operator, &Formula::default(), size, self.frame.length)
    }

    /// Π (1 − e^(ikh cos θ) S) U = 0, where S moves the point a step h back into the padding. Each factor is exact for
    /// its angle θ at any step, so the steps can be long, and the condition needs no derivative in space.
    /// Higdon, Math. Comp. 47, 437 (1986).
    fn higdon(&self, face: usize, omega: f64, [real, imaginary]: &Complex, padding: f64) -> Condition {
        let place = Place::Face(face);
        let greatest = peak(&real.values(&self.survey(place, SURVEY)));
        let step = (padding / COSINES.len() as f64).min(LONGEST_STEP / greatest);
        let root = |cosine: f64| {
            let decay = (-cosine * step * imaginary).call(Exp);
            [Cos, Sin].map(|part| &decay * (cosine * step * real).call(part))
        };
        let coefficients = COSINES.map(root).iter().fold(vec![[1.0.into(), 0.0.into()]], with_root);
        let term = |(coefficient, steps): (&Complex, i32)| {
            let distance = -f64::from(steps) * step * self.faces[face].outward;
            (times(coefficient, omega), Side::Moved(face / 2, distance, Formula::default()))
        };
        // What a wave leaves that comes straight in.
        let natural_size = COSINES.iter().map(|cosine| 2.0 * (0.5 * greatest * step * (1.0 + cosine)).sin()).product();
        Condition {
            term: Term::Boundary(place),
            place,
            operators: coefficients.iter().zip(0..).map(term).collect(),
            target: Formula::default(),
            natural_size,
            unit: self.frame.amplitude,
        }
    }
}

/// The operator on u that multiplies U by `factor`. Since u_t stands for −iωU, i is −∂_t/ω.
fn times([real, imaginary]: &Complex, omega: f64) -> Operator {
    Operator { value: real.clone(), ..Operator::default() }.plus(imaginary / -omega, TIME)
}

/// The coefficients of a polynomial in S, lowest first, times 1 − root·S.
fn with_root(polynomial: Vec<Complex>, [a, b]: &Complex) -> Vec<Complex> {
    let zero = [Complex::default()];
    let pairs = polynomial.iter().chain(&zero).zip(zero.iter().chain(&polynomial));
    pairs.map(|([real, imaginary], [c, d])| [real - (a * c - b * d), imaginary - (a * d + b * c)]).collect()
}
