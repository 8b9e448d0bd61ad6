use rand::RngExt;

use super::*;
use crate::sampling::{Random, Stream, random};

fn names() -> Names {
    Names::from([("x".to_owned(), Formula::variable(0)), ("t".to_owned(), Formula::variable(TIME))])
}

fn formula(text: &str) -> Formula {
    parse(text, &names()).unwrap()
}

#[test]
fn formulas_follow_written_mathematics() {
    for (text, expected) in [
        ("-x^2", -4.0),
        ("2^3^2", 512.0),
        ("2**-x", 0.25),
        ("1e-6*2E+3", 2e-3),
        ("8/x/2 - 1 - 1", 0.0),
        ("(x > 1) + (x <= 1) + (x == 2) + (x != 2) + (x >= 2)", 3.0),
        ("1 < x < 1.5", 0.0),
        ("min(x, 3, t) + max(x, t) + abs(-x) + sign(t - x)", 3.5),
        ("(t > 1)*sqrt(t - 1)", 0.0),
        ("SIN(pi*t) + j0(0) + j1(0) + log(e)", 3.0),
    ] {
        assert_eq!(formula(text).value([2.0, 0.0, 0.0, 0.5]), expected, "{text}");
    }
}

#[test]
fn faults_name_the_place_and_the_remedy() {
    for (text, expected) in [
        ("sinn(x)", "did you mean `sin`"),
        ("2 x", "write products with `*` (at character 3"),
        ("(x + 1", "expected `)`"),
        ("0,5*x", "decimals with a point"),
        ("x*k", "define it under [constants]"),
        ("", "expected a number"),
        (&"(".repeat(5000), "nests at most"),
        (&"x+".repeat(6000), "at most 10000 characters"),
    ] {
        let message = parse(text, &names()).err().unwrap().to_string();
        assert!(message.contains(expected), "{message}");
    }
}

fn arbitrary_text(random: &mut Random, depth: usize) -> String {
    if depth == 0 {
        return ["x", "t", "0.7", "(x*t)"][random.random_range(0..4)].to_owned();
    }
    let (a, b) = (arbitrary_text(random, depth - 1), arbitrary_text(random, depth - 1));
    match random.random_range(0..8) {
        0 => format!("({a} + {b})"),
        1 => format!("({a} - {b})"),
        2 => format!("{a}*{b}"),
        3 => format!("{a}/(2 + sin({b}))"),
        4 => format!("(2 + cos({a}))^tanh({b})"),
        5 => format!("max({a}, {b} + 0.1)"),
        _ => {
            let functions: Vec<_> = Function::named().filter(|(name, _)| *name != "floor").collect();
            format!("{}(0.7 + sin({a})/2)", functions[random.random_range(0..functions.len())].0)
        }
    }
}

#[test]
fn derivatives_substitution_separation_and_storage_agree_with_evaluation() {
    let mut random = random(3, Stream::Training);
    for _ in 0..400 {
        let text = arbitrary_text(&mut random, 3);
        let (f, x, t) = (formula(&text), random.random::<f64>(), random.random::<f64>());
        let (point, at) = ([x, 0.0, 0.0, t], |x: f64| f.value([x, 0.0, 0.0, t]));
        let difference = (at(x + 1e-6) - at(x - 1e-6)) / 2e-6;
        assert!((f.derivative(0).value(point) - difference).abs() < 1e-7 * (1.0 + difference.abs()), "{text}");
        assert!((f.substitute(0, x).substitute(TIME, t).as_constant().unwrap() - at(x)).abs() < 1e-12, "{text}");
        assert_eq!(Formula::from_rows(&f.to_rows()).unwrap().value(point), at(x), "{text}");
        if let Some(pairs) = f.separated() {
            assert!(pairs.iter().all(|(f, g)| !f.depends_on(TIME) && !g.depends_on(0)), "{text}");
            assert!((pairs.iter().map(|(f, g)| f * g).sum::<Formula>().value(point) - at(x)).abs() < 1e-12, "{text}");
        }
    }
}

#[test]
fn bounds_hold_every_value_in_their_box() {
    let mut random = random(4, Stream::Training);
    let signed = ["(x - t)^2", "1/(x - t)", "cosh(x*t)", "(x > t)*sqrt(x - t)", "abs(x)^t", "x^3*floor(t)", "tan(x)"];
    let texts: Vec<String> =
        (0..300).map(|_| arbitrary_text(&mut random, 2)).chain(signed.map(str::to_owned)).collect();
    for text in texts.iter().flat_map(|text| [text; 10]) {
        let sides = [(); 4].map(|()| Interval::around([(); 2].map(|()| random.random_range(-2.0..2.0))));
        let points: Vec<Point> = (0..50).map(|_| sides.map(|side| random.random_range(side.0..side.1))).collect();
        let program = Program::new(&[formula(text)]);
        let (bounds, seen) = (program.bounds(sides), Interval::around(program.run(&points)));
        assert!(bounds.0 <= seen.0 + 1e-12 && seen.1 <= bounds.1 + 1e-12, "{text}: {seen:?} is not in {bounds:?}");
    }
}

#[test]
fn kinks_are_found_and_can_be_taken_from_either_side() {
    let triangle = formula("min(x/0.3, (1 - x)/0.7)");
    let kinks = triangle.switches(0, 1.0);
    assert!(kinks.len() == 1 && (kinks[0] - 0.3).abs() < 1e-15);
    let slopes = [-1e-11, 1e-11].map(|lean| triangle.derivative(0).one_sided(0, lean).value([0.3, 0.0, 0.0, 0.0]));
    assert_eq!(slopes, [1.0 / 0.3, -1.0 / 0.7]);
}

#[test]
fn softening_keeps_the_long_waves_of_an_edge_and_removes_the_short() {
    let points: Vec<Point> = (0..4000).map(|i| [-2.0 + 1e-3 * f64::from(i), 0.0, 0.0, 0.0]).collect();
    let slopes = formula("x > 0").softened(0.1, [Interval(-2.0, 2.0); 4]).derivative(0).values(&points);
    let gain =
        |k: f64| points.iter().zip(&slopes).map(|(point, slope)| 1e-3 * slope * (k * point[0]).cos()).sum::<f64>();
    assert!((gain(0.0) - 1.0).abs() < 1e-12 && (gain(25.0) - 1.0).abs() < 0.02 && gain(60.0).abs() < 0.01);
}

#[test]
fn travelling_sines_and_pulses_in_space_and_time_separate() {
    for (text, count) in [("sin(3*(x - 2*t))", 2), ("cos(x^2 + t)", 2), ("exp(-x^2 - (t - 1)^2/3)", 1)] {
        let (whole, point) = (formula(text), [0.3, 0.0, 0.0, 0.8]);
        let pairs = whole.separated().unwrap();
        let sum: Formula = pairs.iter().map(|(f, g)| f * g).sum();
        assert!(pairs.len() == count && (sum.value(point) - whole.value(point)).abs() < 1e-14, "{text}");
    }
    assert!(formula("exp(-(x - t)^2)").separated().is_none());
}

const UNIT: Sides = [Interval(0.0, 1.0); 4];

#[test]
fn a_pulse_is_found_and_measured_however_narrow_and_whatever_it_rides_on() {
    let mut random = random(5, Stream::Training);
    for _ in 0..200 {
        let width = 10f64.powf(random.random_range(-8.0..-2.5));
        let centre: f64 = random.random_range(0.1..0.9);
        let s = format!("((t - {centre})/{width})");
        let shapes = [
            format!("(abs({s}) < 0.5)"),
            format!("(-0.5 < {s} < 0.5)"),
            format!("exp(-4*log(2)*{s}^2)"),
            format!("1/(1 + 4*{s}^2)"),
            format!("max(0, 1 - abs({s}))"),
            format!("(tanh(20*({s} + 0.5)) - tanh(20*({s} - 0.5)))/2"),
        ];
        let shape = &shapes[random.random_range(0..shapes.len())];
        let text = format!("{shape}{}", ["", " + sin(3*t)", "*-2 + (t > 0.95)"][random.random_range(0..3)]);
        let details = formula(&text).relief(UNIT).details();
        let [found] = details[..] else { panic!("{details:?} in {text}") };
        let is_right = (found.centre[TIME] - centre).abs() < 0.1 * width && (found.width() / width - 1.0).abs() < 0.2;
        assert!(is_right && found.is_isolated, "{found:?} in {text}");
    }
}

#[test]
fn edges_kinks_and_large_shapes_are_no_details() {
    for text in
        ["x > 0.3", "abs(x - 0.5)", "sin(9*t) + 0.01*(t < 0.4)", "(x - 0.5)^2 + (t - 0.4)^2 < 0.09", "sin(20*x*t)"]
    {
        assert!(formula(text).relief(UNIT).details().is_empty(), "{text}");
    }
}

#[test]
fn the_pole_of_a_shell_is_no_sliver() {
    let details = formula("0.57 < sqrt(x^2 + (t - 0.875)^2) < 0.625").relief(UNIT).details();
    assert!(details.iter().all(|detail| detail.width() > 0.01), "{details:?}");
}

#[test]
fn small_inclusions_and_thin_layers_are_found_in_a_plane() {
    let only = |text: &str| formula(text).relief(UNIT).details()[0];
    for text in ["(x - 0.43)^2 + (t - 0.52)^2 < 1e-10", "(0.42999 < x < 0.43001)*(0.51999 < t < 0.52001)"] {
        let found = only(&format!("cos(x) + (x + t > 1.5) + ({text})"));
        assert!(found.is_near(&[0.43, 0.0, 0.0, 0.52], 0.01) && !found.is_oblique, "{found:?}");
        assert!([0, TIME].iter().all(|&axis| (found.widths[axis] / 2e-5 - 1.0).abs() < 0.01), "{found:?}");
    }
    assert!(!only("(1 + t)*(abs(x - 0.3) < 1e-5)").is_oblique && only("abs(x - 0.3 - t/4) < 1e-5").is_oblique);
    assert_eq!(formula("abs(x - 0.3) < 1e-9").switches(0, 1.0).len(), 3);
}
