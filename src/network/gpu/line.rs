//! The long vectors of L-BFGS on a card. The host sees only their inner products, in one read-back for each trial.

use wgpu::{Buffer, BufferSlice};

use super::launch::{Launch, quads};
use super::objective::Objective;
use super::source::wgsl;
use super::tiling::{VECTOR_THREADS, column_grid, vector_source};
use crate::device::Card;
use crate::network::{Network, Rows};

/// The origin, the gradient there and the direction come before the stored vectors.
const STORED: usize = 3;
/// Words in an order before its terms.
const HEADER: usize = 7;
/// Gradients count in units of the loss, or of this if that is less.
const LEAST_UNIT: f32 = 1e-30;

/// A line starts at an origin and runs along a direction; a trial is a point on it.
pub struct Line {
    objective: Objective,
    order: Buffer,
    vectors: Buffer,
    products: Buffer,
    advance: Launch,
    measure: Launch,
    accept: Launch,
}

/// A multiple of the gradient at the origin, plus multiples of stored vectors.
#[derive(Default)]
pub struct Direction {
    pub gradient_weight: f64,
    /// Each weight, and the number of its vector.
    pub terms: Vec<(f64, usize)>,
}

/// Inner products at a trial, among its gradient g, the change y from the origin's g₀, and the direction d.
pub struct Measures {
    pub loss: f64,
    pub g_g: f64,
    pub y_g: f64,
    pub y_y: f64,
    pub d_g: f64,
    pub d_y: f64,
    pub d_g0: f64,
    pub d_d: f64,
    /// Of g with the vector of each term.
    pub terms: Vec<f64>,
}

impl Line {
    /// It can store `capacity` vectors.
    pub fn new(card: &'static Card, network: &Network, rows: &[Rows], capacity: usize) -> Self {
        let source = |entry| {
            let mut source = vector_source(entry, wgsl!["sum", "line"]);
            source.constants.extend([("STORED", STORED), ("LEAST_UNIT_BITS", LEAST_UNIT.to_bits() as usize)]);
            source
        };
        let compile = || card.kernels(["advance", "measure", "accept"].map(source));
        let (objective, [advance, measure, accept]) = rayon::join(|| Objective::new(card, network, rows), compile);
        let Objective { packing, parameters, gradient, loss, .. } = &objective;
        let order = card.zeros((HEADER + 2 * capacity).div_ceil(4));
        let vectors = card.zeros((STORED + capacity) * packing.quads);
        let products = card.zeros(2 + capacity);
        let buffers = [&order, parameters, gradient, loss, &vectors, &products].map(|buffer| buffer.slice(..));
        let advance = card.record(&advance, &buffers, column_grid(card, packing));
        let measure = card.record(&measure, &buffers, [2 + capacity, 1]);
        let accept = card.record(&accept, &buffers, [packing.quads.div_ceil(VECTOR_THREADS), 1]);
        let line = Self { objective, order, vectors, products, advance, measure, accept };
        card.write(line.vector(0), &line.objective.packing.pack(&network.parameters));
        line
    }

    pub fn set_rows(&mut self, rows: &[Rows]) {
        self.objective.set_rows(rows);
    }

    /// Moves the parameters to `length` directions from the origin, and measures there.
    pub fn try_length(&self, direction: &Direction, length: f64) -> Measures {
        self.write_order(length, direction, Default::default());
        let launches = [&self.advance].into_iter().chain(self.objective.to_loss()).chain([&self.measure]);
        let found = self.objective.card.read(launches, quads(&self.products, 0, 2 + direction.terms.len()));
        let unit = f64::from(found[3].max(LEAST_UNIT));
        let product = |index: usize, gradients: i32| f64::from(found[index]) * unit.powi(gradients);
        Measures {
            loss: product(3, 0),
            g_g: product(0, 2),
            y_g: product(1, 2),
            y_y: product(2, 2),
            d_g: product(4, 1),
            d_y: product(5, 1),
            d_g0: product(6, 1),
            d_d: product(7, 0),
            terms: (8..found.len()).step_by(4).map(|index| product(index, 1)).collect(),
        }
    }

    /// Makes the last trial the origin. `stores` has a factor and a vector's number for d, and the same for y.
    pub fn accept(&self, stores: [(f64, usize); 2]) {
        self.write_order(0.0, &Direction::default(), stores);
        self.objective.card.replay([&self.accept]);
    }

    /// Moves the parameters back to the origin.
    pub fn retreat(&self) {
        self.write_order(0.0, &Direction::default(), Default::default());
        self.objective.card.replay([&self.advance]);
    }

    /// The `Order` of `line.wgsl`.
    fn write_order(&self, length: f64, direction: &Direction, stores: [(f64, usize); 2]) {
        let bits = |number: f64| (number as f32).to_bits();
        let term = |&(weight, vector): &(f64, usize)| [vector as u32, bits(weight)];
        let mut words = vec![bits(length), bits(direction.gradient_weight)];
        words.extend(stores.iter().flat_map(term));
        words.push(direction.terms.len() as u32);
        words.extend(direction.terms.iter().flat_map(term));
        self.objective.card.write(self.order.slice(..), &words);
    }

    /// At the parameters: the last trial, or the origin after `accept` or `retreat`.
    pub fn objective(&self) -> &Objective {
        &self.objective
    }

    fn vector(&self, index: usize) -> BufferSlice<'_> {
        quads(&self.vectors, index * self.objective.packing.quads, self.objective.packing.quads)
    }

    /// The first `count` stored vectors.
    pub fn load(&self, count: usize) -> Vec<Vec<f32>> {
        let Objective { card, packing, .. } = &self.objective;
        let packed = card.read([], quads(&self.vectors, 0, (STORED + count) * packing.quads));
        packed.chunks(4 * packing.quads).skip(STORED).map(|vector| packing.unpack(vector)).collect()
    }

    pub fn store(&self, number: usize, values: &[f32]) {
        self.objective.card.write(self.vector(STORED + number), &self.objective.packing.pack(values));
    }
}
