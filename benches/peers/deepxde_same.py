"""DeepXDE's CPU time to an error on same_problem.toml, from the starting weights of pinnwave's runs.

    DDE_BACKEND=tensorflow.compat.v1 TF_USE_LEGACY_KERAS=1 python deepxde_same.py --until 2e-2 --budgets 500,1000 RUN...

Each budget of L-BFGS steps is tried afresh until one reaches the error. The time of a one-step run is taken off, which
leaves out start-up, tracing and compilation. Prints one JSON line last, with an entry for each run.
"""

import argparse
import json
import math
import time
import tomllib
from typing import Any

import deepxde as dde
import numpy as np
from safetensors import safe_open

parser = argparse.ArgumentParser()
parser.add_argument("runs", nargs="+")
parser.add_argument("--until", type=float, required=True)
parser.add_argument("--budgets", required=True)
parser.add_argument("--adam", type=int, default=0, help="steps of Adam before L-BFGS")
parser.add_argument("--history", type=int, default=100)
parser.add_argument("--f64", action="store_true")
parser.add_argument("--xla", action="store_true")
args = parser.parse_args()
if args.f64:
    dde.config.set_default_float("float64")
dde.config.enable_xla_jit(args.xla)
backend = dde.backend.backend_name
OMEGA = 4 * np.pi
# The equation, both ends, u and u_t at the start.
LOSS_WEIGHTS = [OMEGA**-4, 1, 1, 1, OMEGA**-2]


def middles(count: int) -> Any:
    return (np.arange(count) + 0.5) / count


def grid(x: Any, t: Any) -> Any:
    return np.stack(np.meshgrid(x, t), -1).reshape(-1, 2).astype(dde.config.real(np))


def exact(xt: Any) -> Any:
    return np.sin(OMEGA * np.maximum(xt[:, 1:] - xt[:, :1], 0))


def wave(xt: Any, u: Any) -> Any:
    return dde.grad.hessian(u, xt, i=1, j=1) - dde.grad.hessian(u, xt, i=0, j=0)


def problem() -> Any:
    edges = [grid(0, middles(80)), grid(1, middles(80)), grid(middles(80), 0)]
    conditions = [dde.icbc.PointSetBC(points, exact(points)) for points in edges]
    conditions.append(dde.icbc.PointSetOperatorBC(edges[2], 0.0, lambda xt, u, _: dde.grad.jacobian(u, xt, j=1)))
    square = dde.geometry.Rectangle([0, 0], [1, 1])
    return dde.data.PDE(square, wave, conditions, anchors=grid(middles(40), middles(40)), num_test=4)


class Start(dde.callbacks.Callback):  # type: ignore[misc]
    """Gives the network a run's weights, and notes their loss."""

    def __init__(self, weights: list[Any]) -> None:
        super().__init__()
        self.weights = weights
        self.loss = math.nan

    def on_train_begin(self) -> None:
        model = self.model
        if model.train_state.step > 0:
            return
        if backend == "pytorch":
            for parameter, values in zip(model.net.parameters(), self.weights, strict=True):
                parameter.data.copy_(dde.backend.as_tensor(values.T))
        elif backend == "tensorflow":
            model.net.set_weights(self.weights)
        else:
            for variable, values in zip(dde.backend.tf.trainable_variables(), self.weights, strict=True):
                variable.load(values, model.sess)
        self.loss = float(sum(model._outputs_losses(True, *model.data.train_next_batch())[1]))


def train(run: str, steps: int) -> dict[str, float]:
    file: Any = safe_open(f"{run}/weights.safetensors", "np")
    header = tomllib.loads(file.metadata()["pinnwave"])
    widths = [2, *header["architecture"]["hidden"], 1]
    names = [f"window0.layer{layer}.{part}" for layer in range(len(widths) - 1) for part in ("weight", "bias")]
    start = Start([file.get_tensor(name).astype(dde.config.real(np)) for name in names])
    if backend == "tensorflow.compat.v1":
        dde.backend.tf.reset_default_graph()
    net = dde.nn.FNN(widths, "tanh", "Glorot normal")
    net.apply_feature_transform(lambda xt: 2 * xt - 1)
    net.apply_output_transform(lambda _, u: header["frame"]["amplitude"] * u)
    if backend == "tensorflow.compat.v1":
        # DeepXDE feeds L-BFGS's trial weights to the graph, which Keras's resource variables ignore.
        with dde.backend.tf.variable_creator_scope(lambda create, **given: create(**given | {"use_resource": False})):
            net.build()
    model = dde.Model(problem(), net)
    dde.optimizers.set_LBFGS_options(maxcor=args.history, gtol=0, maxiter=steps, maxfun=10 * steps)
    dde.optimizers.LBFGS_options.update(iter_per_step=steps, fun_per_step=10 * steps)

    begun = time.process_time()
    for optimizer, count in [("adam", args.adam if steps > 1 else min(args.adam, 1)), ("L-BFGS", steps)]:
        if count:
            model.compile(optimizer, lr=1e-2, loss_weights=LOSS_WEIGHTS, verbose=0)
            model.train(iterations=count, display_every=10**9, callbacks=[start], verbose=0)
    seconds = time.process_time() - begun
    points = grid(middles(181), middles(181))
    error = float(dde.metrics.l2_relative_error(exact(points), model.predict(points)))
    print(f"{run}, {steps} steps: {error:.3g} in {seconds:.2f} s", flush=True)
    return {"steps": steps, "seconds": seconds, "l2_relative": error, "first_loss": start.loss}


def time_to_error(run: str, overhead: float) -> dict[str, float]:
    for steps in map(int, args.budgets.split(",")):
        if (found := train(run, steps))["l2_relative"] <= args.until:
            return found | {"seconds": found["seconds"] - overhead}
    return found | {"seconds": math.inf}


overhead = min(train(args.runs[0], 1)["seconds"] for _ in range(2))
print(json.dumps([time_to_error(run, overhead) for run in args.runs]))
