"""Check the wgpu path against the CPU on any adapter, count its launches, and time it.

    python benches/gpu.py target/release/pinnwave [--peers]

--peers also times DeepXDE on PyTorch and the JAX script, which must be installed with their own GPU support.
Times on a software adapter say nothing about a GPU, and are left out.
"""

import argparse
import os
import sys
import tempfile
from pathlib import Path

from timing import PAPER, PAPER_NETWORK, Bench, network, peer_step


def launches(bench: Bench, steps: int) -> int:
    log = bench.scratch / f"launches{steps}.log"
    os.environ.update(CUBECL_DEBUG_LOG=str(log), CUBECL_DEBUG_OPTION="profile-medium")
    bench.train(PAPER, [*network(PAPER_NETWORK, {"adam": steps}), "network.adaptive_slope=5"])
    del os.environ["CUBECL_DEBUG_LOG"], os.environ["CUBECL_DEBUG_OPTION"]
    return sum(line.startswith("| ") for line in log.read_text().splitlines())


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("--peers", action="store_true")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        bench, cpu = (Bench(args.binary, device, Path(scratch)) for device in ["gpu", "cpu"])
        for activation in ["tanh", "sin", "sigmoid", "swish"]:
            settings = [*network("32,32", {"adam": 20, "lbfgs": 3}), f"network.activation={activation}"]
            ours, theirs = (each.train(PAPER, settings).json for each in [bench, cpu])
            gap = abs(ours["stages"][1]["loss"] / theirs["stages"][1]["loss"] - 1)
            bench.note(
                f"{activation} on {ours['adapter']}", f"the loss is {gap:.1e} from the CPU's", "1e-3", gap < 1e-3
            )
        count = (launches(bench, 6) - launches(bench, 2)) / 4
        bench.note("launches in an Adam step of the paper's network", f"{count:g}", "30", 0 < count <= 30)
        for points, steps in [] if "llvmpipe" in ours["adapter"] else [(1600, 2000), (100_000, 200)]:
            # The first stage compiles the kernels.
            settings = [f"sampling.interior={points}", f"stage.1={{optimizer='adam',steps={steps}}}"]
            ms = bench.steps(PAPER_NETWORK, {"adam": 5}, *settings)[1]
            bench.note(f"Adam step, {points} points", f"{ms:.3g} ms")
            for name, target in [("pytorch", 5), ("script", 2)] if args.peers else []:
                ratio = peer_step(name, PAPER_NETWORK, steps, points) / ms
                title = "JAX" if name == "script" else "DeepXDE"
                bench.note(f"against {title}", f"{ratio:.1f}x", f"{target}x", ratio >= target)
    return bench.finish()


if __name__ == "__main__":
    sys.exit(not main())
