//! L-BFGS with its long vectors on a card. The recursion and the line search stay here, on their inner products.

use std::sync::Arc;

use super::curvature::{Curvature, Learnt, Vector};
use super::lbfgs::{Descent, first_scale};
use super::line_search::{Trial, strong_wolfe};
use super::{Optimizer, State, Stop};
use crate::device::Card;
use crate::network::gpu::{Direction, Line, Measures};
use crate::network::{Layout, Network, Rows};

pub struct GpuLbfgs {
    layout: Arc<Layout>,
    line: Line,
    loss: f64,
    /// g·g
    gradient_square: f64,
    /// Each vector is known by its number on the card.
    curvature: Curvature<usize>,
    history: usize,
}

impl GpuLbfgs {
    pub fn new(card: &'static Card, network: Network, rows: &[Rows], history: usize) -> Self {
        // A new pair is stored before the oldest is dropped.
        let line = Line::new(card, &network, rows, 2 * (history + 1));
        let curvature = Curvature::default();
        let mut lbfgs = Self { layout: network.layout, line, loss: 0.0, gradient_square: 0.0, curvature, history };
        lbfgs.measure_origin();
        lbfgs
    }

    fn measure_origin(&mut self) {
        let terms = self.curvature.vectors().map(|vector| (0.0, vector.unit)).collect();
        let measures = self.line.try_length(&Direction { gradient_weight: 0.0, terms }, 0.0);
        self.line.accept(self.free_pair().map(|number| (0.0, number)));
        self.curvature.set_projections(self.projections(&measures));
        self.loss = measures.loss;
        self.gradient_square = measures.g_g;
    }

    /// Numbers for an s and a y that hold nothing. Each s has an even number, and its y the next.
    fn free_pair(&self) -> [usize; 2] {
        let mut is_free = vec![true; self.history + 1];
        self.curvature.vectors().for_each(|vector| is_free[vector.unit / 2] = false);
        let pair = is_free.iter().position(|is_free| *is_free).expect("there is room for one more pair");
        [2 * pair, 2 * pair + 1]
    }

    /// s·g and y·g for each pair.
    fn projections(&self, measures: &Measures) -> [Vec<f64>; 2] {
        let products = || self.curvature.vectors().zip(&measures.terms).map(|(vector, along)| vector.length * along);
        [0, 1].map(|kind| products().skip(kind).step_by(2).collect())
    }

    fn direction(&self) -> Direction {
        match self.curvature.combination() {
            Some((scale, terms)) => Direction {
                gradient_weight: -scale,
                terms: terms.into_iter().map(|(weight, number)| (-weight, *number)).collect(),
            },
            None => Direction { gradient_weight: first_scale(self.loss, self.gradient_square), terms: Vec::new() },
        }
    }

    /// Moves to the last trial, which lay at `length`.
    fn accept(&mut self, length: f64, measures: &Measures) {
        let [step, change] = self.free_pair();
        let step = Vector::with_square(length * length * measures.d_d, step);
        let change = Vector::with_square(measures.y_y, change);
        self.line.accept([(length / step.length, step.unit), (change.length.recip(), change.unit)]);
        let learnt = Learnt {
            vectors: [step, change],
            with_change: [length * measures.d_y, measures.y_y],
            with_gradient: [length * measures.d_g, measures.y_g],
        };
        self.curvature.take_in(learnt, self.projections(measures), self.history);
        self.loss = measures.loss;
        self.gradient_square = measures.g_g;
    }
}

impl Descent for GpuLbfgs {
    fn is_flat(&self) -> bool {
        self.gradient_square == 0.0
    }

    fn try_step(&mut self) -> Option<()> {
        let direction = self.direction();
        // The first trial also brings the slope at the start.
        let mut last = (1.0, self.line.try_length(&direction, 1.0));
        let start = Trial { length: 0.0, loss: self.loss, slope: last.1.d_g0 };
        let mut go_to = |length: f64| {
            if length != last.0 {
                last = (length, self.line.try_length(&direction, length));
            }
            (Trial { length, loss: last.1.loss, slope: last.1.d_g }, ())
        };
        let Some((found, ())) = strong_wolfe(start, &mut go_to) else {
            self.line.retreat();
            return None;
        };
        go_to(found.length);
        self.accept(found.length, &last.1);
        Some(())
    }

    fn forget(&mut self) -> bool {
        !std::mem::take(&mut self.curvature).is_empty()
    }
}

impl Optimizer for GpuLbfgs {
    fn set_rows(&mut self, rows: Vec<Rows>) {
        self.line.set_rows(&rows);
        self.measure_origin();
    }

    fn step(&mut self) -> Result<(), Stop> {
        self.descend()
    }

    fn loss(&self) -> f64 {
        self.loss
    }

    fn residuals(&self) -> Option<Vec<f64>> {
        Some(self.line.objective().residuals())
    }

    fn network(&self) -> Network {
        Network { layout: self.layout.clone(), parameters: self.line.objective().parameters() }
    }

    /// As the CPU's, so that either device can take it up.
    fn state(&self) -> State {
        let count = self.curvature.vectors().map(|vector| vector.unit + 1).max().unwrap_or(0);
        let mut stored = self.line.load(count);
        State::of(&self.curvature.map(|number| std::mem::take(&mut stored[*number])))
    }

    fn restore(&mut self, state: &State) {
        let mut numbers = 0..;
        self.curvature = state.read::<Curvature<Vec<f32>>>().map(|unit| {
            let number = numbers.next().expect("numbers do not end");
            self.line.store(number, unit);
            number
        });
    }
}
