//! What the next round changes. The fewest boxes that hold most of the error are *marked* (Dörfler, SIAM J. Numer. Anal.
//! 33, 1106) and halved. If they are many, and each does about as well as it was meant to, all get more sines instead.

use faer::c64;

use super::harmonic::Harmonic;
use crate::assemble::local::{Element, Mesh};
use crate::formula::{Interval, SPACE};
use crate::norms::peak;
use crate::plan::local::{Resolution, SizeLimit};

/// A round aims to leave this share of the error allowed, or of the error that there is if that is more.
const OF_ALLOWED: f64 = 0.5;
const OF_ERROR: f64 = 0.1;
/// The marked boxes are many if they are over this share of all, and more than a few.
const MANY: f64 = 0.25;
const FEW: usize = 8;
/// A box whose residual is this many times what its digits should leave holds more detail than a wave does.
const ROUGH: f64 = 20.0;
/// The most digits that a round adds.
const MOST_DIGITS: f64 = 2.0;
/// A box is halved along each axis whose last sines weigh at least this share of those of its worst axis.
const SHORT: f64 = 0.03;
const LAST_SINES: usize = 3;
/// Halving the boxes at a corner divides their error by 2 to 4. A round halves them at most so often.
const GAIN: f64 = 4.0;
const MOST_HALVINGS: f64 = 5.0;
/// A little over a half, which rounding cannot make less.
const HALF: f64 = 0.55;

/// `size` is that of the pilot's field, and `allowed` the error that it may have.
pub fn finer(resolution: &Resolution, mesh: &Mesh, pilot: &Harmonic, size: f64, allowed: f64) -> Resolution {
    let error = pilot.errors.total();
    let marked = marked(pilot, (OF_ALLOWED * allowed / error).max(OF_ERROR));
    let boxes = mesh.elements.iter().filter(|element| !element.parts.is_empty()).count();
    let are_many = marked.len() as f64 > MANY * boxes as f64 && marked.len() > FEW;
    let is_rough = |index: &&usize| {
        let residual = (pilot.fitted[**index].misfit / mesh.elements[**index].seam_weight()).sqrt();
        residual > ROUGH * size * 10f64.powf(-resolution.digits)
    };
    let of_rough: f64 = marked.iter().filter(is_rough).map(|&index| pilot.shares[index]).sum();

    let mut resolution = resolution.clone();
    if are_many && of_rough < 0.5 * error && resolution.digits < Resolution::MOST_DIGITS {
        resolution.digits += (error / (OF_ALLOWED * allowed)).log10().clamp(Resolution::STEP, MOST_DIGITS);
        return resolution;
    }
    for &index in &marked {
        let (element, fitted) = (&mesh.elements[index], &pilot.fitted[index]);
        resolution.limits.push(halving(element, &fitted.weights));
        // In a plane a corner is a point, and the boxes can close in on it several steps at a time.
        let widths = element.features.sides.map(Interval::width);
        if let Some(point) = fitted.singular_corner.filter(|_| widths[1] > 0.0 && widths[2] == 0.0 && is_rough(&&index))
        {
            let halvings =
                (pilot.shares[index] * marked.len() as f64 / allowed).log(GAIN).ceil().clamp(1.0, MOST_HALVINGS);
            resolution.limits.push(SizeLimit::at(&point, [2.0 * HALF * peak(&widths) / halvings.exp2(); 3]));
        }
    }
    resolution
}

/// The fewest elements without which the share `wanted` of the error is left.
fn marked(pilot: &Harmonic, wanted: f64) -> Vec<usize> {
    let shares = &pilot.shares;
    let mut order: Vec<usize> = (0..shares.len()).collect();
    order.sort_by(|a, b| shares[*b].total_cmp(&shares[*a]));
    // The local errors add as squares, so their shares must fall by the square of what is wanted of their sum.
    let left = pilot.errors.local * wanted.powi(2) + pilot.errors.pollution * wanted;
    let mut rest = pilot.errors.total();
    order.retain(|&element| {
        let is_needed = rest > left;
        rest -= shares[element];
        is_needed
    });
    order
}

/// The limit that halves a box along the axes on which its networks, with these `weights`, fall short.
fn halving(element: &Element, weights: &[Vec<c64>]) -> SizeLimit {
    let features = &element.features;
    let widths = features.sides.map(Interval::width);
    let tail = |axis: usize| {
        let is_last = |feature: &usize| features.orders(*feature)[axis] + LAST_SINES >= features.sines[axis].count;
        let last = (0..features.count()).filter(|_| widths[axis] > 0.0).filter(is_last);
        last.map(|feature| weights[0][feature].norm_sqr()).sum::<f64>().sqrt()
    };
    // The weights of a cut box say little, since they are free beyond their part. It is kept about square.
    let is_short = match element.is_cut || weights.is_empty() {
        true => widths.map(|width| width > HALF * peak(&widths)),
        false => {
            let tails = SPACE.map(tail);
            tails.map(|own| own > SHORT * peak(&tails))
        }
    };
    let centre = std::array::from_fn(|axis| features.sides.get(axis).map_or(0.0, |side| side.at(0.5)));
    SizeLimit::at(&centre, SPACE.map(|axis| if is_short[axis] { HALF * widths[axis] } else { f64::MAX }))
}
