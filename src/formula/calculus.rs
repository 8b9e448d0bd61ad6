//! Derivatives, substitution and separation of variables.

use rustc_hash::FxHashMap;

use super::{Formula, Function, Interval, MAP, OUTPUT, Op, SPACE, TIME};

impl Formula {
    /// Rebuilds, from the leaves up, every node that depends on `variables`; `outside` stands in for the others.
    fn rewrite(
        &self,
        variables: &[usize],
        outside: impl Fn(&Formula) -> Formula,
        rule: impl Fn(&Formula, Vec<Formula>) -> Formula,
    ) -> Formula {
        let mut done: FxHashMap<u64, Formula> = FxHashMap::default();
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
        if !self.depends_on(variable) {
            return self.clone();
        }
        let replacement = replacement.into();
        self.rewrite(&[variable], Formula::clone, |f, arguments| match f.0.op {
            Op::Variable(_) => replacement.clone(),
            op => Formula::build(op, arguments),
        })
    }

    /// This formula at another position in space.
    pub fn at(&self, position: &[Formula; 3]) -> Formula {
        self.rewrite(&SPACE, Formula::clone, |f, arguments| match f.0.op {
            Op::Variable(axis) => position[axis].clone(),
            op => Formula::build(op, arguments),
        })
    }

    /// This formula as the values of a map, for which the search for edges and details takes the number `typical`.
    /// The seams between a map's cells are no edges, and interval arithmetic cannot see into its table.
    pub fn as_map(&self, typical: f64) -> Formula {
        Formula::variable(MAP).select(typical, self)
    }

    pub fn has_map(&self) -> bool {
        self.depends_on(MAP)
    }

    /// With each map at its typical value.
    pub(super) fn sketch(&self) -> Formula {
        self.substitute(MAP, 1.0)
    }

    /// With each map as it is.
    pub(super) fn in_full(&self) -> Formula {
        self.substitute(MAP, 0.0)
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
    pub fn one_sided(&self, variable: usize, lean: impl Into<Formula>) -> Formula {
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

    /// Pairs (f, g) with this formula = Σ f(x, y, z) · g(t), if its sums and products show such a form.
    pub fn separated(&self) -> Option<Vec<(Formula, Formula)>> {
        self.separated_within(32)
    }

    fn separated_within(&self, depth: usize) -> Option<Vec<(Formula, Formula)>> {
        if !self.depends_on(TIME) {
            return Some(vec![(self.clone(), 1.0.into())]);
        }
        if !self.depends_on_any(&SPACE) {
            return Some(vec![(1.0.into(), self.clone())]);
        }
        let a = &self.0.arguments;
        let part = |formula: &Formula| formula.separated_within(depth.checked_sub(1)?);
        let product = |left: &Formula, right: &Formula| {
            let (left, right) = (part(left)?, part(right)?);
            let pairs = left.iter().flat_map(|(f, g)| right.iter().map(move |(h, k)| (f * h, g * k)));
            (left.len() * right.len() <= 64).then(|| pairs.collect())
        };
        let unmixed = |formula: &Formula| !formula.depends_on(TIME) || !formula.depends_on_any(&SPACE);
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
