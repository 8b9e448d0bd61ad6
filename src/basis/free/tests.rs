use super::*;
use crate::sampling::gauss_rule;

#[test]
fn hankel_functions_match_bessel_functions() {
    for x in [1e-6, 0.3, 1.99, 2.01, 7.0, 400.0] {
        let expected = [c64::new(libm::j0(x), libm::y0(x)), c64::new(libm::j1(x), libm::y1(x))];
        for (found, expected) in hankel(x.into()).into_iter().zip(expected) {
            assert!((found / expected - 1.0).norm() < 1e-12, "{x}: {found} against {expected}");
        }
    }
    // H₀(ix) = 2K₀(x)/(iπ), with K₀ from Abramowitz and Stegun's table 9.8.
    for (x, scaled) in [(1.0f64, 1.144_463_079_7), (5.0, 0.547_807_564_3)] {
        let found = hankel(c64::new(0.0, x))[0] * c64::I * PI / 2.0 * x.exp();
        assert!((found - scaled).norm() < 1e-9, "{x}: {found}");
    }
}

#[test]
fn the_rim_integral_is_the_integral_over_the_cap() {
    let k = c64::new(25.0, 0.7);
    for half_angle in [0.3, 1.1, PI / 2.0] {
        let cap = Cap { centre: [0.0, 0.0, 1.0], axis: [0.0, 0.0, -1.0], radius: 1.0, half_angle };
        let positions =
            [[0.0, 0.0, 1.0], [0.0, 0.0, 0.4], [0.3, 0.1, 0.7], [0.5, 0.0, 1.0], [0.2, 0.4, 2.5], [1.4, 0.0, -0.3]];
        for position in positions {
            let ring = |&(node, weight): &(f64, f64)| {
                let (sine, cosine) = (0.5 * half_angle * (node + 1.0)).sin_cos();
                let term = |index: usize| {
                    let (y, x) = (PI * index as f64 / 128.0).sin_cos();
                    let offset = [sine * x - position[0], sine * y - position[1], 1.0 - cosine - position[2]];
                    4.0 * PI * green(k, dot(offset, offset).sqrt(), 3)[0]
                };
                0.5 * half_angle * weight * sine * PI / 128.0 * (0..256).map(term).sum::<c64>()
            };
            let expected: c64 = gauss_rule(100).iter().map(ring).sum();
            let found = cap.integral(k, position);
            assert!((found - expected).norm() < 1e-7, "{half_angle} at {position:?}: {found} against {expected}");
        }
    }
}
