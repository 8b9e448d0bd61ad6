//! The fused operations as a burn backend extension, and their place in burn-autodiff's graph.

use burn::backend::autodiff::checkpoint::base::Checkpointer;
use burn::backend::autodiff::checkpoint::strategy::CheckpointStrategy;
use burn::backend::autodiff::grads::Gradients;
use burn::backend::autodiff::ops::{Backward, Ops, OpsKind, unary};
use burn::backend::tensor::FloatTensor;
use burn::backend::{Autodiff, AutodiffBackend, Backend, backend_extension};

use super::adam::AdamRates;
use super::module::Batch;

#[backend_extension(Autodiff, Flex)]
pub trait JetOps: Backend {
    /// Σ residual² and its gradient. The way back follows the way forward tile by tile, so memory stays flat.
    fn loss_and_gradient(parameters: FloatTensor<Self>, batch: Batch) -> (FloatTensor<Self>, FloatTensor<Self>);

    /// `values` times a one-element tensor.
    fn scale(values: FloatTensor<Self>, factor: FloatTensor<Self>) -> FloatTensor<Self>;

    /// The parameters and the moments (means, then squares) after one step.
    fn adam(
        parameters: FloatTensor<Self>,
        moments: FloatTensor<Self>,
        gradient: FloatTensor<Self>,
        rates: AdamRates,
    ) -> (FloatTensor<Self>, FloatTensor<Self>);
}

#[derive(Debug)]
struct LossBackward;

impl<B: JetOps> Backward<B, 1> for LossBackward {
    type State = FloatTensor<B>;

    fn backward(self, ops: Ops<Self::State, 1>, gradients: &mut Gradients, _: &mut Checkpointer) {
        unary::<B, _>(ops.parents, ops.node, gradients, |at_loss| B::scale(ops.state, at_loss));
    }
}

impl<B: JetOps, C: CheckpointStrategy> JetOps for Autodiff<B, C> {
    fn loss_and_gradient(parameters: FloatTensor<Self>, batch: Batch) -> (FloatTensor<Self>, FloatTensor<Self>) {
        let parent = parameters.node();
        let (loss, gradient) = B::loss_and_gradient(parameters.into_primitive(), batch);
        let loss = match LossBackward.prepare::<C>([parent]).compute_bound().stateful() {
            OpsKind::Tracked(node) => node.finish(gradient.clone(), loss),
            OpsKind::UnTracked(node) => node.finish(loss),
        };
        (loss, Self::from_inner(gradient))
    }

    fn scale(values: FloatTensor<Self>, factor: FloatTensor<Self>) -> FloatTensor<Self> {
        <Self as burn::backend::ops::FloatTensorOps<Self>>::float_mul(values, factor)
    }

    /// An update starts a new graph.
    fn adam(
        parameters: FloatTensor<Self>,
        moments: FloatTensor<Self>,
        gradient: FloatTensor<Self>,
        rates: AdamRates,
    ) -> (FloatTensor<Self>, FloatTensor<Self>) {
        let (parameters, moments) =
            B::adam(Self::inner(parameters), Self::inner(moments), Self::inner(gradient), rates);
        (Self::from_inner(parameters), Self::from_inner(moments))
    }
}
