//! Shared by the unit tests.

use crate::config::{Config, Override};
use crate::formula::Formula;
use crate::problem::Problem;

/// A unit string with fixed ends and a speed of 1, changed by `KEY=VALUE` settings.
pub fn config(settings: &[&str]) -> Config {
    let base = "domain = { x = [0, 1], t = [0, 1] }\nmedium.speed = 1\nboundary.default = 'dirichlet'";
    let overrides: Vec<Override> = settings.iter().map(|setting| setting.parse().unwrap()).collect();
    Config::parse("test", "test", base, &overrides).unwrap()
}

pub fn problem(settings: &[&str]) -> Problem {
    Problem::new(&config(settings).settings).unwrap()
}

/// A field in the user's units, made dimensionless.
pub fn field(problem: &Problem, text: &str) -> Formula {
    problem.scope.formula("test", &text.into(), None).unwrap() / problem.frame.amplitude
}

/// Problems with closed forms: the settings and the solution. Between them they use every part of the equation.
pub const SOLVED: &[(&[&str], &str)] = &[
    (&["initial.u=sin(pi*x)", "initial.u_t=3*pi*sin(3*pi*x)"], "sin(pi*x)*cos(pi*t) + sin(3*pi*x)*sin(3*pi*t)"),
    (
        &["initial.u=cos(3.643597167425401*x)", "boundary.x_min=neumann", "boundary.x_max={type='robin', a=2, b=1}"],
        "cos(3.643597167425401*x)*cos(3.643597167425401*t)",
    ),
    (
        &["initial.u=sin(2*pi*x + 1)", "initial.u_t=-2*pi*cos(2*pi*x + 1)", "boundary.default=periodic"],
        "sin(2*pi*(x - t) + 1)",
    ),
    (&["initial.u=sin(pi*x)", "initial.u_t=-sin(pi*x)", "medium.damping=2"], "exp(-t)*sin(pi*x)*cos(sqrt(pi^2 - 1)*t)"),
    (&["source.0.value=(2 + pi^2*t^2)*sin(pi*x)"], "t^2*sin(pi*x)"),
    (
        &[
            "initial.u=cos(2*x)",
            "boundary.x_min={type='robin', a=3, b=2, value='3*cos(2*t)'}",
            "boundary.x_max={type='neumann', value='-2*sin(2)*cos(2*t)'}",
        ],
        "cos(2*x)*cos(2*t)",
    ),
    // With ρc constant, a wave crosses a graded medium unchanged: u = f(t − ∫dx/c).
    (
        &[
            "medium.speed=1 + x",
            "medium.density=3/(1 + x)",
            "boundary.x_min={type='velocity', value='sin(5*t)^5'}",
            "boundary.x_max=absorbing",
        ],
        "3*sin(5*max(t - log(1 + x), 0))^5",
    ),
    (
        &[
            "domain.x=['-2 mm', '3 mm']",
            "domain.t=['1 us', '4 us']",
            "medium.speed=1.5 mm/us",
            "initial.u=1e5*sin(pi*(x + 0.002)/0.005)",
        ],
        "1e5*sin(pi*(x + 0.002)/0.005)*cos(pi*1500*(t - 1e-6)/0.005)",
    ),
];

/// Like `SOLVED`, with kinks and steps.
pub const ROUGH: &[(&[&str], &str)] = &[
    (
        &["boundary.x_min={type='dirichlet', value='sin(4*pi*t)'}", "domain.t=[0, 1.7]"],
        "sin(4*pi*max(t - x, 0)) - sin(4*pi*max(t + x - 2, 0))",
    ),
    (
        &["initial.u=max(0, 1 - abs(x - 0.3)/0.1)", "boundary.default=absorbing"],
        "(max(0, 1 - abs(x - t - 0.3)/0.1) + max(0, 1 - abs(x + t - 0.3)/0.1))/2",
    ),
    (
        &[
            "medium.density=2",
            "boundary.x_min={type='velocity', value='(t < 0.4)*cos(3*t)'}",
            "boundary.x_max=absorbing",
        ],
        "2*(0 < t - x < 0.4)*cos(3*(t - x))",
    ),
    // The impedance triples at x = 0.4, so half of the wave comes back.
    (
        &[
            "medium={speed=1, density=1, region=[{where='x > 0.4', speed=2, density=1.5}]}",
            "boundary.x_min={type='dirichlet', value='sin(9*t)'}",
            "boundary.x_max=absorbing",
            "domain.t=[0, 0.8]",
        ],
        "(x < 0.4)*(sin(9*max(t - x, 0)) + sin(9*max(t + x - 0.8, 0))/2) + (x >= 0.4)*1.5*sin(9*max(t - 0.2 - x/2, 0))",
    ),
    (
        &["source.0.value=(t < 0.3)*cos(pi*x)", "boundary.default=neumann"],
        "cos(pi*x)*(cos(pi*max(t - 0.3, 0)) - cos(pi*t))/pi^2",
    ),
    (
        &["boundary.x_min={type='neumann', value=1}", "boundary.x_max=neumann", "domain.t=[0, 1.5]"],
        "max(t - x, 0) + max(t + x - 2, 0)",
    ),
    (
        &["initial.u_t=x", "boundary.default=periodic", "domain.t=[0, 0.5]"],
        "x*t + max(t - x, 0)/2 - max(t + x - 1, 0)/2",
    ),
];

/// Short pulses, narrow loads and points: the settings, the solution, and the error that either solver may leave.
pub const NARROW: &[(&[&str], &str, f64)] = &[
    (
        &["source.0.value=sin(pi*x)*(0.3 < t < 0.301)/0.001"],
        "sin(pi*x)*(cos(pi*max(t - 0.301, 0)) - cos(pi*max(t - 0.3, 0)))/(0.001*pi^2)",
        1e-5,
    ),
    (
        &["initial.u=sin(pi*x)", "source.0.value=sin(pi*x)*exp(-((t - 0.3)/1e-5)^2)/(1e-5*sqrt(pi))"],
        "sin(pi*x)*(cos(pi*t) + sin(pi*max(t - 0.3, 0))/pi)",
        1e-5,
    ),
    (
        &["initial={u='sin(pi*x)', u_t='(abs(x - 0.4) < 3e-5)/6e-5'}", "domain.t=[0, 0.35]"],
        "sin(pi*x)*cos(pi*t) + max(0, min(1, 0.5 + (t - abs(x - 0.4))/6e-5))/2",
        5e-3,
    ),
    (
        &["boundary={x_min={type='neumann', value='exp(-((t - 0.2)/2e-4)^2)'}, x_max='absorbing'}"],
        "1e-4*sqrt(pi)*(1 + erf((t - x - 0.2)/2e-4))",
        5e-3,
    ),
    (
        &["initial.u_t=exp(-((x - 0.45)/1e-5)^2)/(1e-5*sqrt(pi))", "boundary.default=absorbing"],
        "(1 + erf((t - abs(x - 0.45))/1e-5))/4",
        5e-3,
    ),
    (
        &["boundary={x_min={type='neumann', value='exp(-t/1e-5)'}, x_max='absorbing'}"],
        "1e-5*(1 - exp(-max(t - x, 0)/1e-5))",
        1e-2,
    ),
    // A signal that starts with a jump, beside a fixed end and its image.
    (
        &["source=[{position=[0.013], signal={type='formula', value='cos(9*t)'}}]", "boundary.x_max=absorbing"],
        "(sin(9*max(t - abs(x - 0.013), 0)) - sin(9*max(t - x - 0.013, 0)))/18",
        1e-3,
    ),
    (
        &[
            "source=[{position=[0], signal={type='formula', value='sin(9*t)'}}]",
            "boundary={x_min='neumann', x_max='absorbing'}",
        ],
        "(1 - cos(9*max(t - x, 0)))/9",
        1e-5,
    ),
    (
        &["source=[{position=[1], signal={type='formula', value='sin(9*t)'}}]", "boundary.default=absorbing"],
        "(1 - cos(9*max(t + x - 1, 0)))/18",
        1e-5,
    ),
    // The impedance triples just beyond the point, so half of the wave comes back.
    (
        &[
            "medium={speed=1, density=1, region=[{where='x > 0.40001', speed=2, density=1.5}]}",
            "source=[{position=[0.4], signal={type='formula', value='sin(9*t)'}}]",
            "boundary.default=absorbing",
        ],
        "((x < 0.40001)*(1.5 - cos(9*max(t - abs(x - 0.4), 0)) - cos(9*max(t + x - 0.40002, 0))/2) + (x > 0.40001)*1.5*(1 - cos(9*max(t - 1e-5 - (x - 0.40001)/2, 0))))/18",
        1e-4,
    ),
];

/// The unit disc, in place of the string.
pub const DISC: [&str; 3] = ["domain.x=[-1, 1]", "domain.y=[-1, 1]", "domain.inside=1 - x^2 - y^2"];

/// Closed forms in two dimensions: a fixed, a free and an elastic drum; a cylinder; and a wave that meets an interface.
pub fn solved_in_2d() -> Vec<(Vec<&'static str>, &'static str)> {
    let drum = |settings: &[&'static str]| {
        ([&DISC, settings, &["initial.u=j0(k*sqrt(x^2 + y^2))"]].concat(), "j0(k*sqrt(x^2 + y^2))*cos(k*t)")
    };
    let cylinder = vec![
        "domain={r=[0, 1], z=[0, 1], t=[0, 1]}",
        "constants.k=2.404825557695773",
        "boundary.z_min=neumann",
        "initial.u=j0(k*r)*cos(pi*z/2)",
    ];
    // ω = 5 and k_y = 2 on both sides, so k_x is √21 on the left and 3/2 on the right; u and u_x/ρ agree at x = 0.
    let layered = vec![
        "domain={x=['-pi/2/sqrt(21)', 'pi/1.5'], y=[0, 'pi/2'], t=[0, 1]}",
        "medium={speed=1, density=1, region=[{where='x > 0', speed=2, density=3}]}",
        "boundary={default='dirichlet', x_min={type='dirichlet', value='-sin(2*y)*cos(5*t)'}}",
        "initial.u=sin(2*y)*((x < 0)*sin(sqrt(21)*x) + (x > 0)*2*sqrt(21)*sin(1.5*x))",
    ];
    vec![
        drum(&["constants.k=2.404825557695773"]),
        drum(&["constants.k=3.831705970207512", "boundary.default=neumann"]),
        drum(&["constants.k=3", "boundary.default={type='robin', a=2, b=1, value='(2*j0(k) - k*j1(k))*cos(k*t)'}"]),
        (cylinder, "j0(k*r)*cos(pi*z/2)*cos(sqrt(k^2 + pi^2/4)*t)"),
        (layered, "sin(2*y)*((x < 0)*sin(sqrt(21)*x) + (x > 0)*2*sqrt(21)*sin(1.5*x))*cos(5*t)"),
    ]
}
