//! A step length that meets the strong Wolfe conditions: bracketing, then cubic interpolation.

const SUFFICIENT_DECREASE: f64 = 1e-4;
const CURVATURE: f64 = 0.9;
const MAX_TRIALS: usize = 25;

#[derive(Clone, Copy, Debug)]
pub struct Trial {
    pub length: f64,
    pub loss: f64,
    pub slope: f64,
}

/// The accepted trial and what `evaluate` kept of it. Short of the conditions, it is the best that lowers the loss.
pub fn strong_wolfe<T>(start: Trial, mut evaluate: impl FnMut(f64) -> (Trial, T)) -> Option<(Trial, T)> {
    // A minimum lies between `best` and `far`, once there is a `far`.
    let (mut best, mut kept, mut far, mut length) = (start, None, None, 1.0);
    for _ in 0..if start.slope < 0.0 { MAX_TRIALS } else { 0 } {
        let (trial, payload) = evaluate(length);
        if trial.loss <= start.loss + SUFFICIENT_DECREASE * length * start.slope && trial.loss < best.loss {
            if trial.slope.abs() <= -CURVATURE * start.slope {
                return Some((trial, payload));
            }
            if trial.slope * (trial.length - best.length) > 0.0 {
                far = Some(best);
            }
            (best, kept) = (trial, Some(payload));
        } else {
            far = Some(trial);
        }
        length = far.map_or(4.0 * length, |far| interpolate(best, far));
    }
    kept.map(|payload| (best, payload))
}

/// The minimum of the cubic through two trials, kept clear of both.
fn interpolate(a: Trial, b: Trial) -> f64 {
    let width = b.length - a.length;
    let skew = a.slope + b.slope - 3.0 * (b.loss - a.loss) / width;
    let root = (skew * skew - a.slope * b.slope).sqrt() * width.signum();
    let fraction = 1.0 - (b.slope + root - skew) / (b.slope - a.slope + 2.0 * root);
    a.length + width * if fraction.is_finite() { fraction.clamp(0.1, 0.9) } else { 0.3 }
}
