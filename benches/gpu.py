"""Check the wgpu path against the CPU on any adapter, and time it.

    python benches/gpu.py target/release/pinnwave [--device gpu:1] [--peers]

--peers also times DeepXDE on PyTorch and the JAX script, which must be installed with their own GPU support.
Times on a software adapter say nothing about a GPU. There it measures the host's own work instead, with `perf`.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from common import options, output
from timing import PAPER, PAPER_NETWORK, Bench, network, peer_step

# Interior points, and the steps that pinnwave, JAX and DeepXDE each take on them: enough for a second or more.
SIZES = [(1600, 20_000, 2000, 300), (100_000, 1000, 200, 40)]


def compare(bench: Bench, cpu: Bench) -> str:
    """Returns the adapter's name."""
    for activation in ["tanh", "sin", "sigmoid", "swish"]:
        settings = [*network("32,32", {"adam": 20, "lbfgs": 3}), f"network.activation={activation}"]
        ours, theirs = (each.train(PAPER, settings).json for each in [bench, cpu])
        gap = abs(ours["stages"][1]["loss"] / theirs["stages"][1]["loss"] - 1)
        bench.note(f"{activation} on {ours['adapter']}", f"the loss is {gap:.1e} from the CPU's", "1e-3", gap < 1e-3)
    return str(ours["adapter"])


def host_work(bench: Bench, steps: int = 300) -> None:
    """CPU time in pinnwave's own binary, from the first to the last sample in a kernel that lavapipe has compiled.

    A step has the same launches on any points that fit in one batch. Few points keep lavapipe from taking seconds.
    """
    data = bench.scratch / "perf.data"
    settings = options([*network(PAPER_NETWORK, {"adam": steps}), "sampling={interior=16,boundary=4,initial=4}"])
    train = [bench.binary, "train", str(PAPER), "--device", bench.device, "--out", str(bench.scratch / "host")]
    output("perf", "record", "--quiet", "--event", "cpu-clock", "--freq", "2000", "--output", data, *train, *settings)
    lines = output("perf", "script", "--input", data, "--fields", "period,ip,dso").splitlines()
    in_kernels = [index for index, line in enumerate(lines) if line.endswith(".map)")]
    training = lines[in_kernels[0] : in_kernels[-1]]
    ms = sum(int(line.split()[0]) for line in training if line.endswith(f"/{Path(bench.binary).name})")) / 1e6 / steps
    bench.note("host work in an Adam step, outside the driver", f"{ms:.2g} ms", "0.1 ms", 0 < ms <= 0.1)


def start(bench: Bench, cpu: Bench) -> None:
    """The network is new to the driver, unless an earlier run left it in its cache."""
    settings = network(PAPER_NETWORK, {"adam": 1})
    on_cpu = cpu.train(PAPER, settings).seconds
    for case in ["new kernels", "cached kernels"]:
        bench.note(f"start, {case}", f"{bench.train(PAPER, settings).seconds - on_cpu:.2g} s more than the CPU")


def steps(bench: Bench, cpu: Bench, has_peers: bool) -> None:
    for points, count, jax_count, deepxde_count in SIZES:
        # The first stage of each optimiser compiles its kernels.
        stages = [("adam", 5), ("adam", count), ("lbfgs", 2), ("lbfgs", count // 10)]
        listed = ",".join(f"{{optimizer='{name}',steps={steps}}}" for name, steps in stages)
        settings = [f"sampling.interior={points}", f"stage=[{listed}]"]
        _, adam, _, lbfgs = bench.steps(PAPER_NETWORK, {}, *settings)
        _, adam_redrawn, _, lbfgs_redrawn = bench.steps(PAPER_NETWORK, {}, *settings, "sampling.redraw=50")
        on_cpu = cpu.steps(PAPER_NETWORK, {"adam": count // 50, "lbfgs": count // 50}, settings[0])
        for name, fixed, redrawn, theirs in [
            ("Adam", adam, adam_redrawn, on_cpu[0]),
            ("L-BFGS", lbfgs, lbfgs_redrawn, on_cpu[1]),
        ]:
            figure = f"{fixed:.3g} ms; {redrawn:.3g} with new points every 50 steps; {theirs:.3g} on the CPU"
            bench.note(f"{name} step, {points} points", figure)
        if has_peers:
            jax = min(peer_step("script", PAPER_NETWORK, jax_count, points, "--unroll", unroll) for unroll in "14")
            deepxde = peer_step("pytorch", PAPER_NETWORK, deepxde_count, points)
            for name, ms, target in [("JAX", jax, 2), ("DeepXDE", deepxde, 10)]:
                figure = f"{ms / adam:.1f}x its {ms:.3g} ms"
                bench.note(f"Adam against {name}, {points} points", figure, f"{target}x", ms >= target * adam)


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("--device", default="gpu")
    parser.add_argument("--peers", action="store_true")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        bench, cpu = (Bench(args.binary, device, Path(scratch)) for device in [args.device, "cpu"])
        if "llvmpipe" in compare(bench, cpu):
            host_work(bench)
        else:
            start(bench, cpu)
            steps(bench, cpu, args.peers)
    return bench.finish()


if __name__ == "__main__":
    sys.exit(not main())
