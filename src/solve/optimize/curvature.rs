//! What L-BFGS remembers: steps s, the changes y of the gradient over them, and their inner products.
//!
//! The two-loop recursion runs on those products alone. So a step reads the long vectors twice, in parallel and in
//! the precision that they were measured in: once against the new gradient, and once to add up the direction.

use pulp::Simd;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::simd::{Lanes, Real, Sweep, add_scaled, difference, dot};

/// Vectors that one thread adds up, and that it reads side by side.
const LEAF: usize = 50;
const STREAMS: usize = 8;

/// `V` holds a long vector, or says where it is.
#[derive(Default, Serialize, Deserialize)]
pub struct Curvature<V> {
    /// Oldest first.
    pairs: Vec<Pair<V>>,
    /// s·g and y·g for each pair, with the current gradient g.
    projections: [Vec<f64>; 2],
}

#[derive(Serialize, Deserialize)]
struct Pair<V> {
    /// s and y.
    vectors: [Vector<V>; 2],
    /// This y times each s, and times each y, up to its own.
    products: [Vec<f64>; 2],
}

/// Stored at unit length, so that products neither overflow nor underflow.
#[derive(Serialize, Deserialize)]
pub struct Vector<V> {
    pub length: f64,
    pub unit: V,
}

/// A new s and y, and their products with y and with the new gradient.
pub struct Learnt<V> {
    pub vectors: [Vector<V>; 2],
    pub with_change: [f64; 2],
    pub with_gradient: [f64; 2],
}

impl<V> Vector<V> {
    /// From its product with itself.
    pub fn with_square(square: f64, unit: V) -> Self {
        Self { length: square.sqrt().max(f64::MIN_POSITIVE), unit }
    }
}

impl<F: Real> Vector<Vec<F>> {
    fn new(values: &[f64]) -> Self {
        let mut vector = Self::with_square(dot(values, values), Vec::new());
        let scale = vector.length.recip();
        vector.unit.extend(values.iter().map(|value| F::of(value * scale)));
        vector
    }

    fn dot(&self, other: &Self) -> f64 {
        self.length * other.length * dot(&self.unit, &other.unit)
    }
}

impl<V> Curvature<V> {
    pub fn is_empty(&self) -> bool {
        self.pairs.is_empty()
    }

    /// Each pair's s and y, oldest first.
    pub fn vectors(&self) -> impl Iterator<Item = &Vector<V>> {
        self.pairs.iter().flat_map(|pair| &pair.vectors)
    }

    /// With each of those vectors in turn held in another way.
    #[cfg(feature = "gpu")]
    pub fn map<W>(&self, mut hold: impl FnMut(&V) -> W) -> Curvature<W> {
        let mut vector = |Vector { length, unit }: &Vector<V>| Vector { length: *length, unit: hold(unit) };
        let pair = |pair: &Pair<V>| Pair {
            vectors: pair.vectors.each_ref().map(&mut vector),
            products: pair.products.clone(),
        };
        Curvature { pairs: self.pairs.iter().map(pair).collect(), projections: self.projections.clone() }
    }

    pub fn set_projections(&mut self, projections: [Vec<f64>; 2]) {
        self.projections = projections;
    }

    /// Takes in a step, and the earlier pairs' `projections` on the gradient after it. At most `history` pairs stay.
    pub fn take_in(&mut self, learnt: Learnt<V>, projections: [Vec<f64>; 2], history: usize) {
        let Learnt { vectors, with_change, with_gradient } = learnt;
        let before = std::mem::replace(&mut self.projections, projections);
        if with_change[0] <= 0.0 {
            return;
        }
        let products =
            [0, 1].map(|kind| [difference(&self.projections[kind], &before[kind]), vec![with_change[kind]]].concat());
        self.projections.iter_mut().zip(with_gradient).for_each(|(list, product)| list.push(product));
        self.pairs.push(Pair { vectors, products });
        if self.pairs.len() > history {
            self.pairs.remove(0);
            for list in self.pairs.iter_mut().flat_map(|pair| &mut pair.products).chain(&mut self.projections) {
                list.remove(0);
            }
        }
    }

    /// H·g as scale·g + Σ weight · unit vector, if there is any pair to give H its scale.
    pub fn combination(&self) -> Option<(f64, Vec<(f64, &V)>)> {
        let (newest, count) = (self.pairs.last()?, self.pairs.len());
        let scale = newest.products[0][count - 1] / newest.products[1][count - 1];
        // The first loop gives q = g − Σ αy; `along_changes` follows y·q.
        let ([mut shares, mut along_changes], mut excesses) = (self.projections.clone(), Vec::with_capacity(count));
        for (i, Pair { products: [with_steps, _], .. }) in self.pairs.iter().enumerate().rev() {
            let share = shares[i] / with_steps[i];
            add_scaled(&mut shares[..i], -share, &with_steps[..i]);
            shares[i] = share;
        }
        for (i, Pair { products: [_, with_changes], .. }) in self.pairs.iter().enumerate() {
            add_scaled(&mut along_changes[..i], -shares[i], &with_changes[..i]);
            along_changes[i] -= dot(with_changes, &shares[..=i]);
        }
        // The second gives H·g = scale·q + Σ (α − β)s.
        for (i, Pair { products: [with_steps, _], .. }) in self.pairs.iter().enumerate() {
            excesses.push(shares[i] - (scale * along_changes[i] + dot(&with_steps[..i], &excesses)) / with_steps[i]);
        }
        let weights = excesses.iter().zip(&shares).flat_map(|(excess, share)| [*excess, -scale * share]);
        let terms = weights.zip(self.vectors()).map(|(weight, vector)| (weight * vector.length, &vector.unit));
        Some((scale, terms.collect()))
    }
}

impl<F: Real> Curvature<Vec<F>> {
    pub fn set_gradient(&mut self, gradient: &[f64]) {
        self.set_projections(self.project(&Vector::new(gradient)));
    }

    fn project(&self, gradient: &Vector<Vec<F>>) -> [Vec<f64>; 2] {
        let of_pair = |pair: &Pair<Vec<F>>| (pair.vectors[0].dot(gradient), pair.vectors[1].dot(gradient));
        <(Vec<f64>, Vec<f64>)>::into(self.pairs.par_iter().with_min_len(16).map(of_pair).unzip())
    }

    /// Takes in a step that changed the gradient from `old` to `new`, and keeps at most `history` pairs.
    pub fn learn(&mut self, step: &[f64], old: &[f64], new: &[f64], history: usize) {
        let gradient = Vector::new(new);
        let projections = self.project(&gradient);
        let vectors = [Vector::new(step), Vector::new(&difference(new, old))];
        let with_change = [0, 1].map(|kind| vectors[kind].dot(&vectors[1]));
        let with_gradient = [0, 1].map(|kind| vectors[kind].dot(&gradient));
        self.take_in(Learnt { vectors, with_change, with_gradient }, projections, history);
    }

    /// −H·g, if there is any pair to give H its scale.
    pub fn direction(&self, gradient: &[f64]) -> Option<Vec<f64>> {
        let (scale, terms) = self.combination()?;
        let size = scale * dot(gradient, gradient).sqrt();
        let terms: Vec<(f64, &[F])> = terms.into_iter().map(|(weight, unit)| (weight / size, &unit[..])).collect();
        let parts = gradient.iter().zip(sum(&terms));
        Some(parts.map(|(gradient, sum)| -scale * gradient - size * sum.wide()).collect())
    }
}

/// Σ weight · vector, in an order that does not depend on the number of threads.
fn sum<F: Real>(terms: &[(f64, &[F])]) -> Vec<F> {
    if terms.len() <= LEAF {
        let mut sums = vec![F::of(0.0); terms[0].1.len()];
        // The dot products went from first to last, so the last vectors are the ones still in cache.
        terms.rchunks(STREAMS).for_each(|terms| AddTerms { sums: &mut sums, terms }.sweep(terms[0].1.len()));
        return sums;
    }
    let (left, right) = terms.split_at(terms.len() / 2);
    let (mut left, right) = rayon::join(|| sum(left), || sum(right));
    add_scaled(&mut left, 1.0, &right);
    left
}

struct AddTerms<'a, F> {
    sums: &'a mut [F],
    terms: &'a [(f64, &'a [F])],
}

impl<F: Real> Sweep<F> for AddTerms<'_, F> {
    #[inline(always)]
    fn lanes<S: Simd>(&mut self, simd: S, at: usize) {
        let mut sum = Lanes::load(simd, self.sums, at);
        for (weight, vector) in self.terms {
            sum = Lanes::load(simd, vector, at).fused(sum.all(*weight), sum);
        }
        sum.store(self.sums, at);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_direction_is_that_of_the_bfgs_updates_written_out() {
        let wave = |seed: usize| (0..5).map(|i| ((i * i + 1) as f64 * (seed as f64 + 0.7)).sin()).collect::<Vec<f64>>();
        let gradient_at = |x: &[f64]| x.iter().zip(1..).map(|(x, k)| f64::from(k) * x + x.powi(3)).collect::<Vec<_>>();
        let (mut curvature, mut pairs) = (Curvature::<Vec<f64>>::default(), Vec::new());
        for [from, to] in (0..6).map(|seed| [wave(seed), wave(seed + 1)]) {
            curvature.learn(&difference(&to, &from), &gradient_at(&from), &gradient_at(&to), 3);
            let column = |values: Vec<f64>| faer::Mat::from_fn(5, 1, |i, _| values[i]);
            pairs.push([difference(&to, &from), difference(&gradient_at(&to), &gradient_at(&from))].map(column));
        }
        let (identity, [s, y]) = (faer::Mat::<f64>::identity(5, 5), &pairs[5]);
        let start = &identity * ((s.transpose() * y)[(0, 0)] / y.squared_norm_l2());
        let inverse = pairs[3..].iter().fold(start, |inverse, [s, y]| {
            let rho = (s.transpose() * y)[(0, 0)].recip();
            let shear = &identity - y * s.transpose() * rho;
            shear.transpose() * inverse * &shear + s * s.transpose() * rho
        });
        let gradient = gradient_at(&wave(6));
        let sum = inverse * faer::ColRef::from_slice(&gradient)
            + faer::ColRef::from_slice(&curvature.direction(&gradient).unwrap());
        assert!(sum.norm_max() < 1e-12, "{sum:?}");
    }
}
