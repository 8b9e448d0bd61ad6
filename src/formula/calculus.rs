//! Derivatives, substitution, and the places where a formula is not smooth.

use std::collections::{HashMap, HashSet};

use super::{Formula, Function, Interval, OUTPUT, Op, Point, SPACE, TIME};

/// Intervals that are searched for a change of sign of each gate.
const SWITCH_SCAN: usize = 4096;

impl Formula {
    /// Rebuilds, from the leaves up, every node that depends on `variables`; `outside` stands in for the others.
    fn rewrite(
        &self,
        variables: &[usize],
        outside: impl Fn(&Formula) -> Formula,
        rule: impl Fn(&Formula, Vec<Formula>) -> Formula,
    ) -> Formula {
        let mut done: HashMap<u64, Formula> = HashMap::new();
        for formula in Self::walk(std::slice::from_ref(self), |formula| formula.depends_on_any(variables)) {
            let arguments = formula.0.arguments.iter();
            let rewritten = arguments.map(|old| done.get(&old.0.id).cloned().unwrap_or_else(|| outside(old))).collect();
            done.insert(formula.0.id, rule(formula, rewritten));
        }
        done.remove(&self.0.id).unwrap_or_else(|| outside(self))
    }

    /// The derivative wherever it exists: a jump contributes nothing.
    pub fn derivative(&self, variable: usize) -> Formula {
        self.rewrite(
            &[variable],
            |_| Formula::default(),
            |f, d| {
                let a = &f.0.arguments;
                match f.0.op {
                    Op::Constant(_) | Op::Variable(_) => 1.0.into(),
                    Op::Add | Op::Subtract => Formula::build(f.0.op, d),
                    Op::Multiply => &d[0] * &a[1] + &a[0] * &d[1],
                    Op::Divide => (&d[0] - f * &d[1]) / &a[1],
                    Op::Power => &a[1] * a[0].pow(&a[1] - 1.0) * &d[0] + f * a[0].call(Function::Log) * &d[1],
                    Op::Select => a[0].select(&d[1], &d[2]),
                    Op::Lookup | Op::Table => Formula::default(),
                    Op::Call(function) => function.derivative(&a[0]) * &d[0],
                }
            },
        )
    }

    /// This formula, then its first derivative, its second, and so on.
    pub fn derivatives(&self, variable: usize, highest: usize) -> Vec<Formula> {
        let mut all = vec![self.clone()];
        (0..highest).for_each(|order| all.push(all[order].derivative(variable)));
        all
    }

    pub fn substitute(&self, variable: usize, replacement: impl Into<Formula>) -> Formula {
        let replacement = replacement.into();
        self.rewrite(&[variable], Formula::clone, |f, arguments| match f.0.op {
            Op::Variable(_) => replacement.clone(),
            op => Formula::build(op, arguments),
        })
    }

    /// The smooth parts taken at the position `moved` in space, while each kink and jump stays where it is.
    pub fn displaced(&self, moved: &[Formula; 3]) -> Formula {
        self.rewrite(&SPACE, Formula::clone, |f, mut arguments| match f.0.op {
            Op::Variable(axis) => moved[axis].clone(),
            op => {
                if op == Op::Select {
                    arguments[0] = f.0.arguments[0].clone();
                }
                Formula::build(op, arguments)
            }
        })
    }

    /// Takes each kink and jump from the side on which `variable + lean` lies; the smooth parts do not move.
    pub fn leaning(&self, variable: usize, lean: impl Into<Formula>) -> Formula {
        let moved = Formula::variable(variable) + lean;
        self.rewrite(&[variable], Formula::clone, |f, mut arguments| {
            if f.0.op == Op::Select {
                arguments[0] = f.0.arguments[0].substitute(variable, &moved);
            }
            Formula::build(f.0.op, arguments)
        })
    }

    /// With each fixed edge within the box of `sides`, between a value and 0, spread over about `width`.
    ///
    /// The step is filtered by e⁻ˢ Σ sᵐ/m! over m < 8, with s = (k·width)²/2, which passes k < 2.5/width to within 2%.
    /// That is the normal distribution function less its density times a sum of Hermite polynomials.
    pub fn softened(&self, width: f64, sides: [Interval; 4]) -> Formula {
        let y = Formula::variable(OUTPUT);
        let mut hermite = vec![1.0.into(), y.clone()];
        (1..13).for_each(|n| hermite.push(&y * &hermite[n] - n as f64 * &hermite[n - 1]));
        let ripple: Formula =
            (1..8).map(|m| (1..=m).map(|i| -0.5 / i as f64).product::<f64>() * &hermite[2 * m - 1]).sum();
        let density = (-0.5 * &y * &y).call(Function::Exp) / std::f64::consts::TAU.sqrt();
        let step = 0.5 + 0.5 * (&y / 2f64.sqrt()).call(Function::Erf) - density * ripple;
        let is_edge = |gate: &Formula| {
            let Interval(low, high) = gate.program().bounds(sides);
            !gate.depends_on(TIME) && low < 0.0 && high > 0.0
        };
        self.rewrite(&SPACE, Formula::clone, |f, arguments| match (f.0.op, &arguments[..]) {
            (Op::Variable(_), _) => f.clone(),
            (Op::Select, [gate, a, b]) if (a.is_zero() || b.is_zero()) && is_edge(gate) => {
                let steepness: Formula = (0..TIME).map(|axis| gate.derivative(axis).pow(2.0)).sum();
                b + (a - b) * step.substitute(OUTPUT, gate / (width * (steepness + 1e-20).call(Function::Sqrt)))
            }
            (op, _) => Formula::build(op, arguments),
        })
    }

    /// The distinct formulas whose sign picks a branch, among those that depend on any of `variables`.
    pub fn gates(&self, variables: &[usize]) -> Vec<Formula> {
        let varies = |formula: &Formula| formula.depends_on_any(variables);
        let selections = Self::walk(std::slice::from_ref(self), varies).into_iter().filter(|f| f.0.op == Op::Select);
        let mut seen = HashSet::new();
        selections.map(|f| f.0.arguments[0].clone()).filter(|gate| varies(gate) && seen.insert(gate.0.id)).collect()
    }

    /// The points where this formula turns positive or stops being so, on the lines from `starts` along `axis`.
    /// Each line is cut into `intervals` to look for them. They come line by line, each with the number of its line.
    pub fn crossings(&self, starts: &[Point], axis: usize, length: f64, intervals: usize) -> Vec<(usize, Point)> {
        let (program, step) = (self.program(), length / intervals as f64);
        let moved = |mut point: Point, distance: f64| {
            point[axis] += distance;
            point
        };
        let scan: Vec<Point> =
            starts.iter().flat_map(|start| (0..=intervals).map(|i| moved(*start, step * i as f64))).collect();
        let open: Vec<bool> = program.run(&scan).iter().map(|value| *value > 0.0).collect();
        let changes: Vec<usize> =
            (1..scan.len()).filter(|i| i % (intervals + 1) != 0 && open[*i] != open[i - 1]).collect();
        let mut points: Vec<Point> = changes.iter().map(|i| scan[i - 1]).collect();
        for half in (1..=52).map(|power| step * 0.5f64.powi(power)) {
            let middles: Vec<Point> = points.iter().map(|point| moved(*point, half)).collect();
            for (index, value) in program.run(&middles).into_iter().enumerate() {
                if (value > 0.0) == open[changes[index] - 1] {
                    points[index] = middles[index];
                }
            }
        }
        changes.iter().map(|i| i / (intervals + 1)).zip(points).collect()
    }

    /// Where a kink or jump may lie along `axis`, with the other axes at 0, strictly within `length`; ascending.
    pub fn switches(&self, axis: usize, length: f64) -> Vec<f64> {
        let crossings = self
            .gates(&[axis])
            .into_iter()
            .flat_map(|gate| gate.crossings(&[Point::default()], axis, length, SWITCH_SCAN));
        let mut found: Vec<f64> = crossings.map(|(_, point)| point[axis]).collect();
        found.retain(|position| (1e-10..1.0 - 1e-10).contains(&(position / length)));
        found.sort_by(f64::total_cmp);
        found.dedup_by(|a, b| (*a - *b).abs() < 1e-10 * length);
        found
    }

    /// Pairs (f, g) with this formula = Σ f(x, y, z) · g(t), if its sums and products show such a form.
    pub fn separated(&self) -> Option<Vec<(Formula, Formula)>> {
        self.separated_within(32)
    }

    fn separated_within(&self, depth: usize) -> Option<Vec<(Formula, Formula)>> {
        if !self.depends_on(TIME) {
            return Some(vec![(self.clone(), 1.0.into())]);
        }
        if self.0.variables == 1 << TIME {
            return Some(vec![(1.0.into(), self.clone())]);
        }
        let a = &self.0.arguments;
        let part = |formula: &Formula| formula.separated_within(depth.checked_sub(1)?);
        let product = |left: &Formula, right: &Formula| {
            let (left, right) = (part(left)?, part(right)?);
            let pairs = left.iter().flat_map(|(f, g)| right.iter().map(move |(h, k)| (f * h, g * k)));
            (left.len() * right.len() <= 64).then(|| pairs.collect())
        };
        let unmixed = |formula: &Formula| !formula.depends_on(TIME) || formula.0.variables == 1 << TIME;
        match self.0.op {
            Op::Add => Some([part(&a[0])?, part(&a[1])?].concat()),
            Op::Subtract => Some([part(&a[0])?, part(&-a[1].clone())?].concat()),
            Op::Multiply => product(&a[0], &a[1]),
            Op::Divide if unmixed(&a[1]) => product(&a[0], &(1.0 / &a[1])),
            Op::Call(function @ (Function::Exp | Function::Sin | Function::Cos)) => {
                // The argument must be f(x, y, z) + g(t).
                let terms = part(&a[0])?.into_iter().map(|(f, g)| f * g);
                let (g, f): (Vec<_>, Vec<_>) = terms.partition(|term| term.depends_on(TIME));
                let [f, g]: [Formula; 2] = [f, g].map(|terms| terms.into_iter().sum());
                let rule = |first: Function, second: Function| (f.call(first), g.call(second));
                unmixed(&g).then(|| match function {
                    Function::Exp => vec![rule(function, function)],
                    Function::Sin => vec![rule(function, Function::Cos), rule(Function::Cos, function)],
                    _ => vec![rule(function, function), (-f.call(Function::Sin), g.call(Function::Sin))],
                })
            }
            Op::Select if unmixed(&a[0]) => {
                let branch = |(f, g): (Formula, Formula), open: bool| {
                    let gated = |h: Formula| if open { a[0].select(h, 0.0) } else { a[0].select(0.0, h) };
                    if a[0].depends_on(TIME) { (f, gated(g)) } else { (gated(f), g) }
                };
                let open = part(&a[1])?.into_iter().map(|pair| branch(pair, true));
                Some(open.chain(part(&a[2])?.into_iter().map(|pair| branch(pair, false))).collect())
            }
            _ => None,
        }
    }
}
