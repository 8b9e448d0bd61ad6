//! Points in the unit cube. Each function fills the given axes and leaves the others 0.

use std::f64::consts::PI;
use std::sync::OnceLock;

use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};

use crate::config::schema::Sampler;
use crate::formula::{Point, lattice};

pub const MOST_GAUSS_NODES: usize = 128;

pub type Random = Xoshiro256PlusPlus;

/// What random numbers are for; each use has its own stream, so that changing one leaves the others alone.
#[derive(Clone, Copy)]
pub enum Stream {
    Weights,
    Training,
    Check,
    Redraw,
    Holdout,
    Noise,
    Scan,
}

pub fn random(seed: u64, stream: Stream) -> Random {
    random_at(seed, stream, 0)
}

/// The numbers for one of many occasions, which do not depend on those before it.
pub fn random_at(seed: u64, stream: Stream, occasion: u64) -> Random {
    Random::seed_from_u64(Random::seed_from_u64(seed).random::<[u64; 7]>()[stream as usize] ^ occasion)
}

/// `count` points; a grid takes the nearest count that fills it.
pub fn draw(sampler: Sampler, axes: &[usize], count: usize, random: &mut Random) -> Vec<Point> {
    if sampler == Sampler::Grid {
        let side = (count as f64).powf(1.0 / axes.len() as f64).round().max(1.0);
        let centre = |node: Point| {
            std::array::from_fn(
                |axis| if axes.contains(&axis) { (node[axis] * (side - 1.0) + 0.5) / side } else { 0.0 },
            )
        };
        return lattice(axes, |_| side as usize).into_iter().map(centre).collect();
    }
    let mut points = vec![Point::default(); count];
    for (dimension, &axis) in axes.iter().enumerate() {
        let column: Vec<f64> = match sampler {
            Sampler::Sobol => sobol(dimension, random.random()).take(count).collect(),
            Sampler::Halton => {
                let shift: f64 = random.random();
                (0..count).map(|index| (radical_inverse(index, [2, 3, 5, 7][dimension]) + shift).fract()).collect()
            }
            Sampler::Latin => {
                let mut strata: Vec<usize> = (0..count).collect();
                strata.shuffle(random);
                strata.iter().map(|&stratum| (stratum as f64 + random.random::<f64>()) / count as f64).collect()
            }
            Sampler::Random | Sampler::Grid => (0..count).map(|_| random.random()).collect(),
        };
        points.iter_mut().zip(column).for_each(|(point, value)| point[axis] = value);
    }
    points
}

/// The nodes on [−1, 1], ascending, and the weights of Gauss's rule with up to `MOST_GAUSS_NODES` of them.
pub fn gauss_rule(count: usize) -> &'static [(f64, f64)] {
    static RULES: [OnceLock<Vec<(f64, f64)>>; MOST_GAUSS_NODES + 1] = [const { OnceLock::new() }; _];
    let order = count as f64;
    // Pₙ by its recurrence, and its slope.
    let legendre = |x: f64| {
        let raise = |(below, value): (f64, f64), n: f64| (value, ((2.0 * n - 1.0) * x * value - (n - 1.0) * below) / n);
        let (below, value) = (1..=count).map(|n| n as f64).fold((0.0, 1.0), raise);
        (value, order * (x * value - below) / (x * x - 1.0))
    };
    let node = |index: usize| {
        let guess = -(PI * (index as f64 + 0.75) / (order + 0.5)).cos();
        let x = (0..6).fold(guess, |x, _| x - legendre(x).0 / legendre(x).1);
        (x, 2.0 / ((1.0 - x * x) * legendre(x).1.powi(2)))
    };
    RULES[count].get_or_init(|| (0..count).map(node).collect())
}

/// One coordinate of Sobol's sequence in Gray-code order, with its digits flipped by `shift`.
pub fn sobol(dimension: usize, shift: u32) -> impl Iterator<Item = f64> {
    // Joe and Kuo's primitive polynomials (inner coefficients) and first direction numbers.
    const SEEDS: [(u32, &[u32]); 7] = [
        (0, &[1]),
        (1, &[1, 3]),
        (1, &[1, 3, 1]),
        (2, &[1, 1, 1]),
        (1, &[1, 1, 3, 3]),
        (4, &[1, 3, 5, 13]),
        (2, &[1, 1, 5, 5, 17]),
    ];
    let mut directions: [u32; 32] = std::array::from_fn(|bit| 1 << (31 - bit));
    if let Some((polynomial, first)) = dimension.checked_sub(1).map(|index| SEEDS[index]) {
        let degree = first.len();
        for bit in 0..32 {
            directions[bit] = if bit < degree {
                first[bit] << (31 - bit)
            } else {
                let taps = (1..degree).filter(|lag| polynomial >> (degree - 1 - lag) & 1 == 1);
                taps.fold(directions[bit - degree] ^ directions[bit - degree] >> degree, |sum, lag| {
                    sum ^ directions[bit - lag]
                })
            };
        }
    }
    (0..u32::MAX).scan(shift, move |digits, index| {
        let value = (f64::from(*digits) + 0.5) / 2f64.powi(32);
        *digits ^= directions[index.trailing_ones() as usize];
        Some(value)
    })
}

fn radical_inverse(index: usize, base: usize) -> f64 {
    if index == 0 { 0.0 } else { ((index % base) as f64 + radical_inverse(index / base, base)) / base as f64 }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn integration_error(sampler: Sampler) -> f64 {
        let points = draw(sampler, &[0, 1, 3], 4096, &mut random(1, Stream::Training));
        assert_eq!(points.len(), 4096);
        assert!(points.iter().all(|p| p[2] == 0.0 && p.iter().all(|x| (0.0..1.0).contains(x))));
        (points.iter().map(|p| p[0] * p[1] * p[3]).sum::<f64>() / 4096.0 - 0.125).abs()
    }

    #[test]
    fn every_sampler_integrates_as_well_as_its_kind_should() {
        for (sampler, bound) in [
            (Sampler::Grid, 1e-12),
            (Sampler::Sobol, 1e-4),
            (Sampler::Halton, 1e-3),
            (Sampler::Latin, 4e-3),
            (Sampler::Random, 8e-3),
        ] {
            assert!(integration_error(sampler) < bound, "{sampler}: {}", integration_error(sampler));
        }
    }

    #[test]
    fn sobol_and_latin_put_one_point_in_each_stratum() {
        let latin = draw(Sampler::Latin, &[0], 256, &mut random(2, Stream::Training)).iter().map(|p| p[0]).collect();
        for column in (0..8).map(|dimension| sobol(dimension, 77).take(256).collect::<Vec<f64>>()).chain([latin]) {
            let mut strata: Vec<usize> = column.iter().map(|x| (x * 256.0) as usize).collect();
            strata.sort_unstable();
            assert_eq!(strata, (0..256).collect::<Vec<_>>());
        }
    }
}
