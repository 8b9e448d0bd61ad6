//! Adam, with the parameters and moments kept on the device.

use std::sync::Arc;

use super::{Optimizer, State, Stop};
use crate::network::{AdamState, Batch, Compute, Layout, Mlp, Network, Rows};
use crate::plan::Decay;

pub struct Adam {
    layout: Arc<Layout>,
    compute: Compute,
    mlp: Mlp,
    batch: Batch,
    state: AdamState,
    learning_rate: f64,
    decay: Option<Decay>,
}

impl Adam {
    pub fn new(network: Network, rows: &[Rows], compute: &Compute, learning_rate: f64, decay: Option<Decay>) -> Self {
        Self {
            mlp: Mlp::new(&network.parameters, compute),
            batch: Batch::new(&network.layout, rows, compute),
            state: AdamState::new(&vec![0.0; 2 * network.parameters.len()], 0, compute),
            layout: network.layout,
            compute: compute.clone(),
            learning_rate,
            decay,
        }
    }
}

impl Optimizer for Adam {
    fn set_rows(&mut self, rows: Vec<Rows>) {
        self.batch = Batch::new(&self.layout, &rows, &self.compute);
    }

    fn step(&mut self) -> Result<(), Stop> {
        let rate = self.learning_rate * self.decay.map_or(1.0, |decay| decay.factor(self.state.steps));
        self.mlp.adam_step(&self.batch, &mut self.state, rate);
        Ok(())
    }

    fn loss(&self) -> f64 {
        self.mlp.loss(&self.batch)
    }

    fn network(&self) -> Network {
        Network { layout: self.layout.clone(), parameters: self.mlp.parameters() }
    }

    fn state(&self) -> State {
        State::of(&(self.state.moments(), self.state.steps))
    }

    fn restore(&mut self, state: &State) {
        let (moments, steps): (Vec<f64>, usize) = state.read();
        self.state = AdamState::new(&moments, steps, &self.compute);
    }
}
