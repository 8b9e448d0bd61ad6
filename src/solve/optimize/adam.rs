//! Adam, with the parameters and moments kept on the device.

use std::sync::Arc;

use super::{Optimizer, State, Stop};
use crate::network::{AdamRates, Compute, Layout, Network, Rows, Stepper};
use crate::plan::Decay;

pub struct Adam {
    layout: Arc<Layout>,
    stepper: Box<dyn Stepper>,
    steps: usize,
    learning_rate: f64,
    decay: Option<Decay>,
}

impl Adam {
    pub fn new(network: Network, rows: &[Rows], compute: &Compute, learning_rate: f64, decay: Option<Decay>) -> Self {
        Self { stepper: compute.adam(&network, rows), layout: network.layout, steps: 0, learning_rate, decay }
    }
}

impl Optimizer for Adam {
    fn set_rows(&mut self, rows: Vec<Rows>) {
        self.stepper.set_rows(&rows);
    }

    fn step(&mut self) -> Result<(), Stop> {
        let rate = self.learning_rate * self.decay.map_or(1.0, |decay| decay.factor(self.steps));
        self.steps += 1;
        self.stepper.step(AdamRates::new(rate, self.steps));
        Ok(())
    }

    fn loss(&self) -> f64 {
        self.stepper.loss()
    }

    fn residuals(&self) -> Option<Vec<f64>> {
        self.stepper.residuals()
    }

    fn network(&self) -> Network {
        Network { layout: self.layout.clone(), parameters: self.stepper.parameters() }
    }

    fn state(&self) -> State {
        State::of(&(self.stepper.moments(), self.steps))
    }

    fn restore(&mut self, state: &State) {
        let (moments, steps): (Vec<f64>, usize) = state.read();
        self.stepper.set_moments(&moments);
        self.steps = steps;
    }
}
