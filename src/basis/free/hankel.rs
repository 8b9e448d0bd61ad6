//! Hankel's functions H₀⁽¹⁾ and H₁⁽¹⁾ in the first quadrant, to about 1e-13.

use std::f64::consts::{EULER_GAMMA, FRAC_2_PI, FRAC_PI_4, PI};
use std::sync::LazyLock;

use faer::c64;

/// The series serves up to this |z|, and the integral beyond.
const SMALL: f64 = 2.0;
/// Of the series. The next is below 1/(13!)².
const TERMS: usize = 13;
/// Of the trapezoidal rule, whose error is e^(−2π√|z|/step): the integrand's branch points are √|z| off the line.
const STEP: f64 = 0.3;
/// e^(−s²) is below 1e-14 beyond this many steps.
const STEPS: usize = 20;

pub fn hankel(z: c64) -> [c64; 2] {
    if z.norm_sqr() < SMALL * SMALL { series(z) } else { integral(z) }
}

/// H₀ = Σ (−z²/4)ᵐ/m!² · (1 + (2i/π)(ln(z/2) + γ − Σ_{j≤m} 1/j)), and H₁ = −H₀′ (DLMF 10.8.2).
fn series(z: c64) -> [c64; 2] {
    let imaginary = FRAC_2_PI * c64::I;
    let mut power = c64::ONE;
    let mut bracket = 1.0 + imaginary * ((0.5 * z).ln() + EULER_GAMMA);
    let mut value = c64::ZERO;
    let mut slope = c64::ZERO;
    for m in (0..TERMS).map(|m| m as f64) {
        value += power * bracket;
        slope += power * (2.0 * m * bracket + imaginary);
        power *= -0.25 * z * z / (m + 1.0).powi(2);
        bracket -= imaginary / (m + 1.0);
    }
    [value, -slope / z]
}

/// Hₙ = √(2/πz) e^(i(z − nπ/2 − π/4)) / Γ(n + ½) · ∫ e^(−s²) s²ⁿ (1 + is²/2z)^(n − ½) ds (Watson, §6.12).
fn integral(z: c64) -> [c64; 2] {
    static RULE: LazyLock<[(f64, f64); STEPS]> = LazyLock::new(|| {
        let squares: [f64; STEPS] = std::array::from_fn(|index| ((index as f64 + 0.5) * STEP).powi(2));
        squares.map(|square| (square, 2.0 * STEP * (-square).exp() / PI.sqrt()))
    });
    let rate = 0.5 * c64::I / z;
    let mut sums = [c64::ZERO; 2];
    for &(square, weight) in &*RULE {
        // Its real part is 1 or more, so this root loses nothing.
        let base = 1.0 + rate * square;
        let size = base.norm_sqr().sqrt();
        let real = (0.5 * (size + base.re)).sqrt();
        let root = c64::new(real, 0.5 * base.im / real);
        sums[0] += weight / size * root.conj();
        sums[1] += 2.0 * weight * square * root;
    }
    let wave = (FRAC_2_PI / z).sqrt() * (c64::I * (z - FRAC_PI_4)).exp();
    [wave * sums[0], -c64::I * wave * sums[1]]
}
