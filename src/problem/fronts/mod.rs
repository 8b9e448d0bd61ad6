//! Kinks and jumps in 1D, followed from the data along the characteristics.
//!
//! A smooth network cannot hold a kink, and residuals at points cannot see one that fails to move. So each place where
//! the data are rough, or disagree at a corner, sends out a **front**: a known term that has the right jumps in u and
//! its first four derivatives and dies away behind them. What is left for the network is smooth, and the data that
//! are left agree at the corners.

mod ray;
mod series;

use std::array::from_fn;
use std::collections::BTreeMap;
use std::f64::consts::PI;

use crate::formula::{Formula, Function, LEAN, Point, TIME};
use crate::norms::peak;
use crate::problem::{Boundary, Face, Place, Problem};
use ray::{Ray, State, spatial};
use series::{ORDER, Series};

/// The size below which a front is dropped, and the most fronts at that size. Echoes multiply between many layers, and
/// each costs time at every point, so the first of these that holds them all is taken. The last is cut off in time.
const SELECTIONS: [(f64, usize); 5] = [(1e-11, 500), (1e-8, 500), (1e-6, 500), (1e-4, 3000), (1e-2, 3000)];

pub struct Front {
    pub origin: Point,
    /// The lowest derivative of u that jumps: 0 for a step, 1 for a kink.
    pub order: usize,
    /// The jumps as a share of the field's size, with each derivative divided by the main frequency.
    pub size: f64,
    /// Whether the data cause it, and not another front that reaches an end.
    pub primary: bool,
    /// From this time on it is below rounding everywhere.
    pub gone: f64,
    pub formula: Formula,
}

/// A front as it sets out.
#[derive(Clone)]
struct Launch {
    layer: usize,
    /// 0 to the left and 1 to the right; also the end of its layer that it will reach.
    way: usize,
    x: f64,
    t: f64,
    strength: Series,
    primary: bool,
}

struct Tracker<'a> {
    problem: &'a Problem,
    /// The ends of the layers between the interfaces, ascending.
    edges: Vec<f64>,
    /// For each layer and way.
    rays: Vec<[Ray; 2]>,
    /// 1/ρ at the start and the end of each layer.
    conductivities: Vec<[f64; 2]>,
    /// How fast every front dies away at least. With damping it outruns the amplitude's growth upstream.
    least_decay: f64,
    /// The share of a front that its twin leaves, if the data have an impulse.
    uncancelled: f64,
}

/// Every front within the time span. There are none to follow in more dimensions, or in a rough medium.
pub fn trace(problem: &Problem) -> Vec<Front> {
    let Some(tracker) = (problem.dimensions == 1).then(|| Tracker::new(problem)).flatten() else { return Vec::new() };
    let launches = tracker.sent_by_data();
    let mut fronts = Vec::new();
    for (negligible, most) in SELECTIONS {
        fronts = tracker.follow_all(launches.clone(), negligible, most);
        if fronts.len() < most {
            break;
        }
    }
    fronts
}

/// The time derivatives of `f` at `t`, on one side of any kink there.
fn taylor(f: &Formula, t: f64, side: f64) -> Series {
    let derivatives = f.one_sided(TIME, side * LEAN).derivatives(TIME, ORDER);
    Series(from_fn(|p| derivatives[p].value([0.0, 0.0, 0.0, t])))
}

impl<'a> Tracker<'a> {
    fn new(problem: &'a Problem) -> Option<Self> {
        let mut edges: Vec<f64> = problem
            .interfaces
            .iter()
            .flat_map(|surface| &surface.points)
            .map(|point| point[0])
            .chain([0.0, problem.extent[0]])
            .collect();
        edges.sort_by(f64::total_cmp);
        edges.dedup_by(|a, b| *a - *b < 1e-10);
        let rays = edges.windows(2).map(|ends| {
            Some([Ray::new(problem, -1.0, [ends[0], ends[1]])?, Ray::new(problem, 1.0, [ends[0], ends[1]])?])
        });
        let rays: Vec<[Ray; 2]> = rays.collect::<Option<_>>()?;
        let at_ends = |(rays, ends): (&[Ray; 2], &[f64])| {
            from_fn(|end| rays[0].value(&problem.medium.density, ends[end]).recip())
        };
        let conductivities = rays.iter().zip(edges.windows(2)).map(at_ends).collect();
        let damping = peak(&problem.medium.damping.values(&problem.survey(Place::Start, 64)));
        let least_decay = damping.max(PI * problem.medium.slowest_speed);
        let impulses = problem.narrows.iter().filter(|narrow| narrow.is_impulse(problem));
        let uncancelled = impulses.map(|impulse| problem.spectrum.main * impulse.detail.width()).fold(1.0, f64::min);
        Some(Self { problem, rays, edges, conductivities, least_decay, uncancelled })
    }

    /// In order of time. Echoes that took different paths to the same place and time add up to one front.
    fn follow_all(&self, mut sent: Vec<Launch>, negligible: f64, most: usize) -> Vec<Front> {
        let mut waiting: BTreeMap<_, Launch> = BTreeMap::new();
        let mut fronts = Vec::new();
        loop {
            for launch in sent.drain(..) {
                let key = ((launch.t * 1e12).round() as u64, launch.layer, launch.way, launch.x.to_bits());
                waiting
                    .entry(key)
                    .and_modify(|known| known.strength = known.strength + launch.strength)
                    .or_insert(launch);
            }
            let Some((_, launch)) = waiting.pop_first().filter(|_| fronts.len() < most) else { return fronts };
            if let Some((front, arrival)) = self.follow(&launch, negligible) {
                fronts.push(front);
                if arrival < self.problem.extent[TIME] {
                    sent.extend(
                        self.scatter(&launch, arrival).into_iter().map(|echo| Launch { primary: false, ..echo }),
                    );
                }
            }
        }
    }

    /// What sets out when a front reaches the end of its layer.
    fn scatter(&self, launch: &Launch, arrival: f64) -> Vec<Launch> {
        let (edge, mut states) = (launch.layer + launch.way, [State::default(); 2]);
        states[launch.way] = self.rays[launch.layer][launch.way].at(self.edges[edge]).times(launch.strength);
        if edge == 0 || edge == self.rays.len() {
            self.sent_by_ends(arrival, states, [Series::default(); 2])
        } else {
            self.junction([edge - 1, edge], [self.edges[edge]; 2], arrival, [states[1], states[0]]).into()
        }
    }

    fn sent_by_data(&self) -> Vec<Launch> {
        let problem = self.problem;
        // ∂ₜⁿu at the start follows from the equation: u_tt = D u − γ u_t + s.
        let mut start = vec![problem.sources.initial_value.clone(), problem.sources.initial_velocity.clone()];
        for (n, source) in problem.sources.volume.one_sided(TIME, LEAN).derivatives(TIME, ORDER - 2).iter().enumerate()
        {
            start.push(
                spatial(problem, &start[n]) - &problem.medium.damping * &start[n + 1] + source.substitute(TIME, 0.0),
            );
        }
        let state = |x: f64, side: f64| {
            let at = |f: &Formula| f.one_sided(0, side * LEAN).value([x, 0.0, 0.0, 0.0]);
            State {
                value: Series(from_fn(|p| at(&start[p]))),
                flux: Series(from_fn(|p| at(&start[p].derivative(0)))).integral(),
            }
        };
        let mut kinks = start[..3].iter().cloned().sum::<Formula>().switches(0, problem.extent[0]);
        kinks.retain(|x| self.edges.iter().all(|edge| (x - edge).abs() > 1e-10));
        let within = kinks.into_iter().map(|x| (x, [self.edges.partition_point(|edge| *edge < x) - 1; 2]));
        let between = (1..self.rays.len()).map(|edge| (self.edges[edge], [edge - 1, edge]));
        let at_start =
            |(x, layers): (f64, [usize; 2])| self.junction(layers, [x; 2], 0.0, [state(x, -1.0), state(x, 1.0)]);
        let mut launches: Vec<Launch> = within.chain(between).flat_map(at_start).collect();

        // A point source opens a gap in the flux wherever its signal is rough, and at the start.
        for edge in 1..self.rays.len() {
            let x = self.edges[edge];
            let push = problem.flux_at(x) / self.conductivities[edge][0];
            let later = push.switches(TIME, problem.extent[TIME]).into_iter();
            let jumps = later.map(|t| (t, taylor(&push, t, 1.0) - taylor(&push, t, -1.0)));
            for (t, jump) in jumps.chain([(0.0, taylor(&push, 0.0, 1.0))]) {
                let gap = State { flux: jump.integral(), ..State::default() };
                launches.extend(self.junction([edge - 1, edge], [x; 2], t, [State::default(), gap]));
            }
        }

        let drive = |face: usize, t: f64, side: f64| {
            problem.faces[face].boundary.drive().map_or(Series::default(), |f| taylor(f, t, side))
        };
        let ends = [state(0.0, 1.0), state(problem.extent[0], -1.0)];
        // An absorbing end holds u + c∫∂u/∂n dt at its starting value.
        let at_start = from_fn(|face| match problem.faces[face].boundary {
            Boundary::Absorbing => Series(from_fn(|p| if p == 0 { ends[face].value.0[0] } else { 0.0 })),
            _ => drive(face, 0.0, 1.0),
        });
        launches.extend(self.sent_by_ends(0.0, ends, at_start));
        for (face, formula) in
            problem.faces.iter().enumerate().filter_map(|(index, face)| Some((index, face.boundary.drive()?)))
        {
            for t in formula.switches(TIME, problem.extent[TIME]) {
                let mut jumps = [Series::default(); 2];
                jumps[face] = drive(face, t, 1.0) - drive(face, t, -1.0);
                launches.extend(self.sent_by_ends(t, [State::default(); 2], jumps));
            }
        }
        launches
    }

    /// The fronts that make `states` meet the conditions at the two ends, given the jumps in what drives them.
    fn sent_by_ends(&self, t: f64, states: [State; 2], drives: [Series; 2]) -> Vec<Launch> {
        if matches!(self.problem.faces[0].boundary, Boundary::Periodic) {
            return self
                .junction([self.rays.len() - 1, 0], [self.problem.extent[0], 0.0], t, [states[1], states[0]])
                .into();
        }
        let send = |(index, face): (usize, &Face)| {
            let (layer, way, x) = (index * (self.rays.len() - 1), 1 - index, face.position);
            // Conditions on ∂u/∂n are integrated once over time, so that an impulse is an ordinary jump.
            let left_side = |state: State| match face.boundary {
                Boundary::Robin { b: 0.0, .. } => state.value,
                Boundary::Robin { a, .. } => state.value.integral() * a + state.flux * face.outward,
                Boundary::MovingWall { .. } => state.flux * face.outward,
                _ => state.value + state.flux * (face.outward * self.problem.medium.speed.value([x, 0.0, 0.0, 0.0])),
            };
            let right_side = if matches!(face.boundary, Boundary::Robin { b: 1.0, .. }) {
                drives[index].integral()
            } else {
                drives[index]
            };
            Launch {
                layer,
                way,
                x,
                t,
                strength: (right_side - left_side(states[index])) / left_side(self.rays[layer][way].at(x)),
                primary: true,
            }
        };
        self.problem.faces.iter().enumerate().map(send).collect()
    }

    /// The two fronts that make u and ∇u/ρ agree between a left and a right side, at `x[0]` and `x[1]`.
    fn junction(&self, layers: [usize; 2], x: [f64; 2], t: f64, sides: [State; 2]) -> [Launch; 2] {
        // Within one layer, both sides have the same density.
        let conductivity = |side: usize| {
            if layers[0] == layers[1] && x[0] == x[1] { 1.0 } else { self.conductivities[layers[side]][1 - side] }
        };
        let per_density = |side: usize, state: State| State { flux: state.flux * conductivity(side), ..state };
        let [left, right] = from_fn(|side| per_density(side, self.rays[layers[side]][side].at(x[side])));
        let [before, after] = from_fn(|side| per_density(side, sides[side]));
        let (value, flux) = (after.value - before.value, after.flux - before.flux);
        // L·left − R·right = the gap, by Cramer's rule.
        let determinant = right.value * left.flux - left.value * right.flux;
        let strengths = [right, left].map(|other| (other.value * flux - other.flux * value) / determinant);
        from_fn(|way| Launch { layer: layers[way], way, x: x[way], t, strength: strengths[way], primary: true })
    }

    /// The front, and when it reaches the end; `None` if it is too weak to matter.
    fn follow(&self, launch: &Launch, negligible: f64) -> Option<(Front, f64)> {
        let (problem, ray, strength) = (self.problem, &self.rays[launch.layer][launch.way], launch.strength.finite());
        let (omega, end) = (problem.spectrum.main, self.edges[launch.layer + launch.way]);
        let [first, last] = [launch.x, end].map(|x| ray.at(x).value * strength);
        let sizes: [f64; ORDER + 1] = from_fn(|p| first.0[p].abs().max(last.0[p].abs()) / omega.powi(p as i32));
        let order = sizes.iter().position(|size| *size > negligible).filter(|_| peak(&sizes).is_finite())?;
        // The decay keeps the term near the field's size. The tall fronts from the two edges of an impulse all but cancel.
        let decay = (1..=ORDER)
            .map(|p| omega * (self.uncancelled * sizes[p] / 8.0).powf(1.0 / p as f64))
            .fold(self.least_decay, f64::max);

        // Σ b_p sᵖ/p! = e^(−κs) Σ β_m sᵐ up to the order that is followed.
        let factorial = |n: usize| (1..=n).product::<usize>() as f64;
        let b: Vec<Formula> =
            (0..=ORDER).map(|p| (0..=p).map(|q| strength.0[q] * &ray.amplitudes[p - q]).sum()).collect();
        let beta = |m: usize| {
            (0..=m).map(|p| &b[p] * (decay.powi((m - p) as i32) / (factorial(p) * factorial(m - p)))).sum::<Formula>()
        };
        let delay_at = |x: f64| ray.delay.value([x, 0.0, 0.0, 0.0]);
        let s = Formula::variable(TIME) - launch.t - (&ray.delay - delay_at(launch.x));
        let profile =
            (0..=ORDER).rev().fold(Formula::default(), |sum, m| sum * &s + beta(m)) * (-decay * &s).call(Function::Exp);
        let arrival = launch.t + delay_at(end) - delay_at(launch.x);
        let (x, layer) = (Formula::variable(0), launch.layer);
        let beyond = [
            (layer > 0).then(|| self.edges[layer] - &x),
            (layer + 1 < self.rays.len()).then(|| &x - self.edges[layer + 1]),
        ];
        let front = Front {
            origin: [launch.x, 0.0, 0.0, launch.t],
            order,
            size: peak(&sizes),
            primary: launch.primary,
            gone: arrival + 50.0 / decay,
            formula: beyond
                .into_iter()
                .flatten()
                .fold((-s).select(0.0, profile), |formula, beyond| beyond.select(0.0, formula)),
        };
        Some((front, arrival))
    }
}
