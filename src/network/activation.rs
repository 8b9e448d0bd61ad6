//! The fused activation on the CPU: all channels of a layer together, forward and back.

use pulp::Simd;

use super::jet;
use super::rows::Shape;
use crate::config::schema::Activation;
use crate::simd::{Float, Lanes, Real, Sweep};

/// What a layer keeps for the way back.
pub struct Trace<'a, F> {
    /// The jets before the activation.
    pub z: &'a mut [F],
    /// The jets after it.
    pub h: &'a mut [F],
    /// One channel: the cosine or tanh from which the activation's derivatives follow.
    pub kept: &'a mut [F],
}

impl<F: Real> Trace<'_, F> {
    pub fn activate(&mut self, activation: Activation, shape: Shape) {
        let size = self.kept.len();
        Transcend { activation, z: self.z, h: self.h, kept: self.kept }.sweep(size);
        Forward { activation, shape, z: self.z, h: self.h, kept: self.kept }.sweep(size);
    }

    /// Turns the gradient at the jets after the activation into that at the jets before it.
    pub fn deactivate(&self, activation: Activation, shape: Shape, gradient: &mut [F]) {
        Backward { activation, shape, z: self.z, h: self.h, kept: self.kept, gradient }.sweep(self.kept.len());
    }
}

/// `value` is σ itself, which only the sine needs.
#[inline(always)]
fn derivatives<L: Float>(activation: Activation, z: L, value: L, kept: L) -> (L, L, L, L) {
    match activation {
        Activation::Tanh => jet::tanh_derivatives(kept),
        Activation::Sin => jet::sine_derivatives(value, kept),
        Activation::Sigmoid => jet::sigmoid_derivatives(kept),
        Activation::Swish => jet::swish_derivatives(z, kept),
    }
}

/// The one transcendental function that each unit needs. Its long chain of operations has a sweep to itself,
/// so that the processor overlaps many of them.
struct Transcend<'a, F> {
    activation: Activation,
    z: &'a [F],
    h: &'a mut [F],
    kept: &'a mut [F],
}

impl<F: Real> Sweep<F> for Transcend<'_, F> {
    #[inline(always)]
    fn lanes<S: Simd>(&mut self, simd: S, at: usize) {
        let z = Lanes::load(simd, self.z, at);
        let kept = match self.activation {
            Activation::Tanh => z.tanh(),
            Activation::Sigmoid | Activation::Swish => (z * 0.5).tanh(),
            Activation::Sin => {
                let (sin, cos) = z.sin_cos();
                sin.store(self.h, at);
                cos
            }
        };
        kept.store(self.kept, at);
    }
}

struct Forward<'a, F> {
    activation: Activation,
    shape: Shape,
    z: &'a [F],
    h: &'a mut [F],
    kept: &'a [F],
}

impl<F: Real> Sweep<F> for Forward<'_, F> {
    #[inline(always)]
    fn lanes<S: Simd>(&mut self, simd: S, at: usize) {
        let (z, size) = (Lanes::load(simd, self.z, at), self.kept.len());
        let (value, first, second, _) =
            derivatives(self.activation, z, Lanes::load(simd, self.h, at), Lanes::load(simd, self.kept, at));
        value.store(self.h, at);
        let (mut q, mut place) = (z.all(0.0), at + size);
        for direction in 0..self.shape.directions {
            let along = Lanes::load(simd, self.z, place);
            (first * along).store(self.h, place);
            (q, place) = (along.fused(if direction == 0 { along } else { -along }, q), place + size);
        }
        if self.shape.wave {
            jet::wave_channel(first, second, Lanes::load(simd, self.z, place), q).store(self.h, place);
        }
    }
}

struct Backward<'a, F> {
    activation: Activation,
    shape: Shape,
    z: &'a [F],
    h: &'a [F],
    kept: &'a [F],
    gradient: &'a mut [F],
}

impl<F: Real> Sweep<F> for Backward<'_, F> {
    #[inline(always)]
    fn lanes<S: Simd>(&mut self, simd: S, at: usize) {
        let (z, size) = (Lanes::load(simd, self.z, at), self.kept.len());
        let (_, first, second, third) =
            derivatives(self.activation, z, Lanes::load(simd, self.h, at), Lanes::load(simd, self.kept, at));
        let last = at + (1 + self.shape.directions) * size;
        let at_wave = if self.shape.wave { Lanes::load(simd, self.gradient, last) } else { z.all(0.0) };
        let (mut at_value, mut q, mut place) = (first * Lanes::load(simd, self.gradient, at), z.all(0.0), at + size);
        for direction in 0..self.shape.directions {
            let (along, at_along) = (Lanes::load(simd, self.z, place), Lanes::load(simd, self.gradient, place));
            let signed = if direction == 0 { along } else { -along };
            at_value = (second * along).fused(at_along, at_value);
            jet::direction_gradient(first, second, signed, at_along, at_wave).store(self.gradient, place);
            (q, place) = (along.fused(signed, q), place + size);
        }
        if self.shape.wave {
            at_value = at_wave.fused(jet::wave_channel(second, third, Lanes::load(simd, self.z, last), q), at_value);
            (first * at_wave).store(self.gradient, last);
        }
        at_value.store(self.gradient, at);
    }
}
