"""Time every command and stage, beside DeepXDE, JAX and Devito on the same two cores.

    python benches/speed.py target/release/pinnwave [PART]... > speed.csv

Run it on Linux, with cargo, `perf`, GNU `time` and a Python that has benches/peers/requirements.txt.
The exit status is 0 when every target is met.
"""

import argparse
import csv
import json
import math
import os
import re
import sys
import tempfile
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path
from statistics import median

import numpy as np

from common import ROOT, options, output
from timing import DEEPXDE, PAPER, PAPER_NETWORK, Bench, network, peer, peer_step, schedule

ROUNDS = 3
SAME_PROBLEM = ROOT / "benches/peers/same_problem.toml"
ERROR = 2e-2
SEEDS = [1, 2, 3, 4, 5]
# Steps, rising by a factor of √2. A program's time is that of the first budget that reaches the error.
LBFGS_BUDGETS = [round(250 * 2 ** (rung / 2)) for rung in range(8)]
NEWTON_BUDGETS = [round(4 * 2 ** (rung / 2)) for rung in range(10)]
# For L-BFGS, PyTorch and TensorFlow 2 are slower, and DeepXDE has none on JAX. Adam first, or f64, only slows it.
FASTEST_LBFGS = "tensorflow.compat.v1"


def box(bench: Bench, dimensions: int, speed: str = "1") -> Path:
    axes = "xyz"[:dimensions]
    lines = [f"domain.{axis} = [0, 1]" for axis in [*axes, "t"]]
    lines += [f'medium.speed = "{speed}"', f'initial.u = "{"*".join(f"sin(pi*{axis})" for axis in axes)}"']
    path = bench.scratch / f"box{dimensions}.toml"
    path.write_text("\n".join([*lines, 'boundary.default = "dirichlet"']))
    return path


def adam(bench: Bench) -> None:
    for hidden, steps, targets in [(PAPER_NETWORK, 300, (4, 2)), ("32,32,32", 3000, (6, 2))]:
        best = min(DEEPXDE, key=lambda name: peer_step(name, hidden, steps // 3))
        rounds = [
            (*bench.steps(hidden, {"adam": steps}), peer_step(best, hidden, steps), peer_step("script", hidden, steps))
            for _ in range(ROUNDS)
        ]
        ours, *theirs = map(median, zip(*rounds, strict=True))
        for name, ms, target in zip([f"DeepXDE ({best})", "JAX"], theirs, targets, strict=True):
            figure = f"{ours:.3g} ms; {name} {ms:.3g} ms; {ms / ours:.1f}x"
            bench.note(f"Adam step [{hidden}]", figure, f"{target}x", ms / ours >= target)


def shapes(bench: Bench) -> None:
    """The JAX script has tanh in 1D only, so for other shapes its time is that of the same layers and points."""
    rates = peer("matrix_rate.py")
    bench.note("the machine's matrix rate", f"{rates['f32']:.0f} GFLOP/s in f32; {rates['f64']:.0f} in f64")
    for width, depth, points, precision, activation, dimensions in [
        (16, 4, 1000, "f32", "tanh", 1),
        (20, 5, 100_000, "f32", "tanh", 1),
        (50, 4, 10_000, "f32", "tanh", 1),
        (100, 5, 3000, "f32", "tanh", 1),
        (256, 3, 1000, "f32", "tanh", 1),
        (256, 3, 100_000, "f32", "tanh", 1),
        (40, 3, 5000, "f64", "tanh", 1),
        (192, 3, 2000, "f64", "tanh", 1),
        (48, 4, 5000, "f32", "sin", 1),
        (48, 4, 5000, "f32", "sigmoid", 1),
        (48, 4, 5000, "f64", "swish", 1),
        (96, 3, 20_000, "f32", "sin", 2),
        (96, 3, 20_000, "f32", "swish", 3),
    ]:
        layers = [dimensions + 1, *[width] * depth, 1]
        hidden, jets = ",".join(map(str, layers[1:-1])), points * (dimensions + 3) + 160 + 80 * 3
        flops = 6 * jets * sum(a * b for a, b in pairwise(layers))
        steps = max(3, min(3000, int(1.5e11 / flops)))
        settings = [f"sampling.interior={points}", "sampling.boundary=160", "sampling.initial=80"]
        settings += [f"precision={precision}", f"network.activation={activation}"]
        config = PAPER if dimensions == 1 else box(bench, dimensions)
        ours = median(bench.steps(hidden, {"adam": steps}, *settings, config=config)[0] for _ in range(ROUNDS))
        ratio = peer_step("script", hidden, steps, points, *["--f64"] * (precision == "f64")) / ours
        share = flops / ours / 1e6 / rates[precision]
        work = f"Adam step {depth} x {width} {activation} {precision}, {points} points in {dimensions}D"
        figure = f"{ours:.3g} ms; {ratio:.1f}x JAX; {share:.0%} of the matrix rate"
        bench.note(work, figure, "2x or 85%", ratio >= 2 or share >= 0.85)


def lbfgs(bench: Bench) -> None:
    for hidden, steps, precision in [
        ("32,32,32", 2000, "f32"),
        ("64,64,64", 600, "f64"),
        (PAPER_NETWORK, 500, "f32"),
        ("256,256,64", 300, "f32"),
    ]:
        rounds = [bench.steps(hidden, {"adam": steps, "lbfgs": steps}, f"precision={precision}") for _ in range(ROUNDS)]
        first, second = map(median, zip(*rounds, strict=True))
        figure = f"{second:.3g} ms; {second / first:.2f} Adam steps"
        bench.note(f"L-BFGS step [{hidden}] {precision}", figure, "1.5", second / first <= 1.5)


def accuracy(bench: Bench) -> None:
    """Both programs get the same problem, network, starting weights, points and loss, and one thread."""

    def seconds(seed: int, ladder: list[dict[str, int]]) -> float:
        runs = (bench.train(SAME_PROBLEM, [f"seed={seed}", schedule(rung)], "--threads", "1").json for rung in ladder)
        return float(next((run["train_seconds"] for run in runs if run["l2_relative"] <= ERROR), math.inf))

    # A step of no length leaves a run folder with the starting weights.
    starts = [bench.scratch / f"start{seed}" for seed in SEEDS]
    for seed, start in zip(SEEDS, starts, strict=True):
        settings = [f"seed={seed}", "stage=[{optimizer='adam',steps=1,learning_rate=1e-30}]"]
        bench.run("train", SAME_PROBLEM, "--out", start, "--device", "cpu", *options(settings))
    arguments = ["--until", str(ERROR), "--budgets", ",".join(map(str, LBFGS_BUDGETS)), *map(str, starts)]
    one_core = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]
    runs = peer("deepxde_same.py", *arguments, backend=FASTEST_LBFGS, before=one_core)
    for start, run in zip(starts, runs, strict=True):
        first = next(csv.DictReader((start / "history.csv").read_text().splitlines()))
        if not math.isclose(float(first["loss"]), run["first_loss"], rel_tol=1e-4):
            raise SystemExit("the two programs do not start from the same loss, so their problems differ")

    theirs = [run["seconds"] for run in runs]
    work = f"CPU time to L2 {ERROR}, 3 x 16 tanh"
    bench.note(f"{work}: DeepXDE ({FASTEST_LBFGS}), L-BFGS", spread(theirs))
    ladders = {
        "L-BFGS": [{"lbfgs": steps} for steps in LBFGS_BUDGETS],
        "L-BFGS, then Gauss-Newton": [{"lbfgs": 200, "gauss_newton": steps} for steps in NEWTON_BUDGETS],
    }
    for name, ladder in ladders.items():
        ours = [seconds(seed, ladder) for seed in SEEDS]
        bench.note(f"{work}: {name}", f"{spread(ours)}; {median(theirs) / median(ours):.1f}x")


def spread(seconds: list[float]) -> str:
    return f"{median(seconds):.2g} s, the median of {', '.join(f'{each:.2g}' for each in seconds)}"


def portable(bench: Bench) -> None:
    """What ARM, and x86 without AVX2, run in place of this machine's kernels."""
    command = ["cargo", "run", "--release", "--example", "portable", "--manifest-path", str(ROOT / "Cargo.toml")]
    found = json.loads(output(*command))
    for precision in ["f32", "f64"]:
        native, other = found[precision]["native"], found[precision]["portable"]
        figure = f"{other:.0f} GFLOP/s; this machine's kernels {native:.0f}"
        # Its vectors may be half as wide. Unoptimised, it is some 60 times slower.
        bench.note(f"portable matrix product, {precision}", figure, "a quarter", other >= native / 4)
    sines = found["sines"]
    figure = (
        f"{sines['portable']:.1f} ns; this machine's lanes {sines['native']:.1f}; the C library {sines['library']:.1f}"
    )
    bench.note("portable sine and cosine", figure, "the C library", sines["portable"] <= sines["library"])


def dense(bench: Bench) -> None:
    solve = ["stage=[{optimizer='least_squares'}]", "network.windows=1", "reference.tolerance=1"]
    for work, config, settings in [
        ("Gauss-Newton step 3 x 16", PAPER, network("16,16,16", {"gauss_newton": 400})),
        ("Gauss-Newton step 3 x 40", PAPER, [*network("40,40,40", {"gauss_newton": 20}), "sampling.interior=5000"]),
        ("least squares, 2500 features", box(bench, 1), [*solve, "network.features={type='band',count=2500}"]),
        ("least squares, 6000 features", box(bench, 2), [*solve, "network.features={type='band',count=6000}"]),
    ]:
        record, out = bench.scratch / "perf.data", tempfile.mkdtemp(dir=bench.scratch)
        profiled = Bench("perf", bench.device, bench.scratch)
        command = [bench.binary, "train", str(config), "--json", "--out", out, *options(settings)]
        summary = profiled.run("record", "-q", "-o", record, *command).json
        report = output("perf", "report", "-i", record, "--stdio")
        share = sum(float(percent) for percent in re.findall(r"([\d.]+)%.*gemm", report))
        figure = f"{summary['train_seconds'] / summary['stages'][0]['steps']:.3g} s; {share:.0f}% in faer's kernels"
        bench.note(work, figure, "70% of the whole command", share >= 70)


def leapfrog(bench: Bench) -> None:
    def solve(shape: list[int], order: int, *settings: str) -> tuple[float, float]:
        """Billions of updates a second while stepping, and the seconds of the whole command."""
        (bench.scratch / "point.csv").write_text(f"{','.join('xyz'[: len(shape)])},t\n{'0.3,' * len(shape)}0\n")
        grid = [f"reference={{cells={[count - 1 for count in shape]},steps=200,order={order}}}"]
        config = box(bench, len(shape), "1 + 0.2*sin(7*x + 3*y)")
        arguments = options([*grid, f"domain.t=[0,{50 / shape[0]}]", *settings])
        solved = bench.run("fdm", config, "--points", bench.scratch / "point.csv", "--json", *arguments)
        return 200 * math.prod(shape) / solved.json["stepping_seconds"] / 1e9, solved.seconds

    def rate(shape: list[int], *settings: str) -> float:
        return median(solve(shape, 2, *settings)[0] for _ in range(ROUNDS))

    for shape, order in [([2048] * 2, 2), ([256] * 3, 2), ([2048] * 2, 8), ([256] * 3, 4)]:
        arguments = ["--f64", "--shape", ",".join(map(str, shape)), "--order", str(order)]
        rounds = [
            (*solve(shape, order), peer("devito_step.py", *arguments)["giga_updates_per_second"])
            for _ in range(ROUNDS if order == 2 else 1)
        ]
        ours, seconds, theirs = map(median, zip(*rounds, strict=True))
        figure = f"{ours:.2f} G updates/s; Devito {theirs:.2f}; {ours / theirs:.1f}x; {seconds:.1f} s with set-up"
        bench.note(f"leapfrog {shape[0]}^{len(shape)}, order {order}, f64", figure, "2x", ours >= 2 * theirs)
    plain = rate([2048] * 2)
    for name, source in [
        ("a small source", "exp(-((x - 0.4)^2 + (y - 0.5)^2)/0.02^2)*sin(40*t)"),
        ("a source that fills the grid", "sin(3*x)*y*sin(40*t)"),
        ("a moving source", "exp(-((x - 0.4 - t)^2 + (y - 0.5)^2)/0.02^2)"),
    ]:
        settings = f"source.0.value={source}"
        extra = plain / (solve([2048] * 2, 2, settings)[0] if "moving" in name else rate([2048] * 2, settings)) - 1
        bench.note(f"leapfrog 2048^2 with {name}", f"{extra:+.0%}", "+20%", extra < 0.2)
    small, large = (math.prod(shape) / rate(shape) for shape in ([1000] * 2, [3162] * 2))
    bench.note("leapfrog, ten times the cells", f"{large / small:.1f}x the time", "12x", large <= 12 * small)


def commands(bench: Bench) -> None:
    def seconds(*arguments: str | Path) -> float:
        return median(bench.run(*arguments).seconds for _ in range(ROUNDS))

    run, points = bench.scratch / "run", bench.scratch / "points.csv"
    bench.run("train", PAPER, "--out", run, *options(network("32,32,32", {"adam": 10})))
    for count in [1000, 1_000_000]:
        np.savetxt(points, np.random.default_rng(0).random((count, 2)), "%.17g", ",", header="x,t", comments="")
        taken = seconds("predict", run, "--points", points)
        bench.note(f"predict, 3 x 32, {count} points as CSV", f"{taken:.3f} s", "1 s", taken < 1)
    bench.note("start-up and check", f"{seconds('check', PAPER):.3f} s")
    bench.note("fdm, the paper's problem on its default grid", f"{seconds('fdm', '--out', points, '--force'):.2f} s")
    for dimensions in [1, 2, 3]:
        trained = bench.train(box(bench, dimensions), ["auto.tolerance=1e-4"])
        figure = f"{trained.seconds - trained.json['train_seconds']:.2f} s"
        bench.note(f"scoring, pictures and saving in {dimensions}D", figure)
    sweep = ["sweep", "--seeds", "2", "--device", "cpu", "--set", "stage.2.steps=50", "--out"]
    serial, together = (bench.run(*sweep, bench.scratch / f"jobs{jobs}", "--jobs", jobs).seconds for jobs in "12")
    bench.note("a sweep of 8 small runs", f"{together:.1f} s side by side; {serial:.1f} s in turn")


def scaling(bench: Bench) -> None:
    def measure(points: int, steps: int) -> tuple[float, float]:
        settings = [*network("64,64,64", {"adam": steps}), f"sampling.interior={points}"]
        runs = [bench.train(PAPER, settings) for _ in range(ROUNDS)]
        return median(run.json["train_seconds"] for run in runs), runs[0].megabytes

    base = measure(10_000, 30)
    for name, (seconds, megabytes) in [("points", measure(100_000, 30)), ("steps", measure(10_000, 300))]:
        figure = f"{seconds / base[0]:.1f}x the time; from {base[1]:.0f} to {megabytes:.0f} MB"
        bench.note(f"Adam, ten times the {name}", figure, "12x", seconds <= 12 * base[0])


def main() -> bool:
    listed: list[Callable[[Bench], None]] = [
        adam,
        shapes,
        lbfgs,
        accuracy,
        dense,
        portable,
        leapfrog,
        commands,
        scaling,
    ]
    parts = {part.__name__: part for part in listed}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("parts", nargs="*", help=", ".join(parts))
    args = parser.parse_args()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(args.binary, "cpu", Path(scratch))
        for name in args.parts or parts:
            parts[name](bench)
    return bench.finish()


if __name__ == "__main__":
    sys.exit(not main())
