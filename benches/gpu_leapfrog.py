"""Check leapfrog on the GPU against the CPU, and time it beside the card's own copy.

    python benches/gpu_leapfrog.py target/release/pinnwave [--cells 384]

The copy needs PyTorch with CUDA. Times on a software adapter say nothing about a GPU, and are left out.
"""

import argparse
import json
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from common import options, output, relative_l2
from timing import Bench

ROOM = """
domain = { x = [0, 1], y = [0, 1], z = [0, 1], t = [0, 1.5] }
medium.speed = "1 + 0.2*sin(7*x + 3*y)*cos(5*z)"
initial.u = "sin(pi*x)*sin(2*pi*y)*sin(3*pi*z)"
boundary.default = "dirichlet"
"""
TISSUE = """
domain = { x = ["0 mm", "48 mm"], y = ["0 mm", "48 mm"], z = ["0 mm", "48 mm"], t = ["0 us", "60 us"] }
medium = { speed = "1500 + 60*sin(200*x + 1)*cos(150*y)*sin(170*z)", density = 1000 }
source = [{ position = ["24 mm", "24 mm", "8 mm"], signal = { type = "tone_burst", frequency = "200 kHz" } }]
boundary.default = "absorbing"
"""
# Each problem, with the places of its sensors.
PROBLEMS = {
    "room": (ROOM, "0.3,0.4,0.45\n0.7,0.2,0.9\n"),
    "tissue": (TISSUE, "0.024,0.024,0.03\n0.01,0.035,0.044\n"),
}
BYTES = {"f32": 4, "f64": 8}


def fdm(bench: Bench, name: str, cells: int, device: str, *settings: str) -> dict[str, Any]:
    """What `fdm --json` prints, and the seconds of the whole command."""
    config, sensors = bench.scratch / f"{name}.toml", bench.scratch / f"{name}.csv"
    config.write_text(PROBLEMS[name][0])
    sensors.write_text(f"x,y,z\n{PROBLEMS[name][1]}")
    arguments = options([f"reference.cells={[cells] * 3}", *settings])
    start = time.perf_counter()
    text = output(bench.binary, "fdm", config, "--sensors", sensors, "--json", "--device", device, *arguments)
    return {**json.loads(text), "whole_seconds": time.perf_counter() - start}


def copy_rate() -> float:
    """The bytes that a copy on the card reads and writes in a second."""
    import torch

    source = torch.rand(1 << 28, device="cuda")
    target = source.clone()
    torch.cuda.synchronize()
    start, copies = time.perf_counter(), 50
    for _ in range(copies):
        target.copy_(source)
    torch.cuda.synchronize()
    return float(2 * copies * source.nbytes / (time.perf_counter() - start))


def agreement(bench: Bench) -> str:
    """Returns the adapter's name."""
    cpu = fdm(bench, "tissue", 16, "cpu", "reference.order=4")
    for precision, bound in [("f32", 1e-4), ("f64", 1e-10)]:
        gpu = fdm(bench, "tissue", 16, "gpu", "reference.order=4", f"precision={precision}")
        gap = relative_l2(gpu["u"], cpu["u"])
        bench.note(f"{gpu['adapter']} against the CPU, {precision}", f"{gap:.1e}", f"{bound:g}", gap < bound)
    return str(gpu["adapter"])


def bandwidth(bench: Bench, cells: int) -> None:
    copy = copy_rate()
    bench.note("a copy on the card", f"{copy / 1e9:.0f} GB/s")
    for precision, width in BYTES.items():
        solved = fdm(bench, "room", cells - 1, "gpu", f"precision={precision}")
        rate = solved["steps"] * cells**3 / solved["stepping_seconds"]
        share = 4 * width * rate / copy
        figure = f"{rate / 1e9:.0f} G updates/s; {share:.0%} of the copy; {solved['whole_seconds']:.1f} s with set-up"
        bench.note(f"{cells}^3 nodes, order 2, {precision}", figure, "60%", share >= 0.6)


def whole_command(bench: Bench, cells: int) -> None:
    cpu, auto = (fdm(bench, "tissue", cells, device) for device in ["cpu", "auto"])
    for solved in [cpu, auto]:
        figure = (
            f"{solved['whole_seconds']:.1f} s, of which {solved['steps']} steps take {solved['stepping_seconds']:.1f} s"
        )
        bench.note(f"tissue in the open, {cells}^3 cells, on the {solved['device'].upper()}", figure)
    gap = relative_l2(auto["u"], cpu["u"])
    bench.note("--device auto against the CPU there", f"{gap:.1e}", "1e-10", gap < 1e-10)


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("--cells", type=int, default=384)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(args.binary, "gpu", Path(scratch))
        if "llvmpipe" not in agreement(bench):
            bandwidth(bench, args.cells)
            whole_command(bench, args.cells)
    return bench.finish()


if __name__ == "__main__":
    sys.exit(not main())
