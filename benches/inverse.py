"""Check the inverse problems against the truths that their traces came from.

    python benches/inverse.py target/release/pinnwave [NAME]... [--seed N] [--write]

It needs NumPy. Each example gets fresh traces from `pinnwave fdm`; --write puts those into configs/examples instead of
training. `coverage` draws the noise of find_speed 20 times. The exit status is 0 when every target is met.
"""

import argparse
import json
import math
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from common import ROOT, options, output

EXAMPLES, FIND_SPEED = ROOT / "configs/examples", ROOT / "benches/cases/find_speed.toml"
SPEED = "1500*(1 + 0.1*exp(-((x - 0.001)**2 + (y - 0.0008)**2)/0.003**2))"
PRESSURE = (
    "1e4*exp(-((x + 0.002)**2 + (y - 0.0015)**2)/0.0009**2) + 7e3*exp(-((x - 0.002)**2 + (y - 0.002)**2)/0.0008**2)"
    " + 8e3*exp(-((x + y + 0.002)/0.0012)**2 - ((x - y - 0.001)/0.003)**2)"
)


def ring(radius: float, count: int) -> list[tuple[float, ...]]:
    return [
        (round(radius * math.cos(a), 3), round(radius * math.sin(a), 3)) for a in np.arange(count) * math.tau / count
    ]


def map_error(run: Path, key: str, formula: str, side: float, background: float) -> float:
    """The relative L2 error of an inferred map's difference from its background, over the whole square."""
    found = np.load(run / f"inferred.{key}.npy")
    x, y = np.meshgrid(*(np.linspace(-side, side, count) for count in found.shape), indexing="ij")
    truth = eval(formula, {"x": x, "y": y, "exp": np.exp})
    return float(np.linalg.norm(found - truth) / np.linalg.norm(truth - background))


Judge = Callable[[Path, dict[str, float]], float]
# The truth, the sensors in mm, the times in us, the error of a run, and its target.
PROBLEMS: dict[str, tuple[list[str], list[tuple[float, ...]], Any, Judge, float]] = {
    "hidden_layer": (
        ["constants.c=2300", "constants.gamma=6e5"],
        [(3,), (6,), (17,), (19,), (21,), (23,)],
        np.arange(601) / 20,
        lambda _, found: max(abs(found["c"] / 2300 - 1), abs(found["gamma"] / 6e5 - 1)),
        0.01,
    ),
    "speed_anomaly": (
        [f"medium.speed={SPEED}"],
        ring(9, 32),
        np.arange(201) / 5,
        lambda run, _: map_error(run, "medium.speed", SPEED, 0.01, 1500),
        0.2,
    ),
    "photoacoustic": (
        [f"initial.u={PRESSURE}"],
        ring(5.5, 24),
        np.arange(141) / 20,
        lambda run, _: map_error(run, "initial.u", PRESSURE, 0.006, 0),
        0.1,
    ),
}


def traces(binary: str, name: str, seed: int, scratch: Path) -> str:
    truth, sensors, times, *_ = PROBLEMS[name]
    header = ",".join([*(f"{axis} [mm]" for axis in "xy"[: len(sensors[0])]), "t [us]"])
    rows = [",".join(f"{number + 0:g}" for number in (*sensor, t)) for sensor in sensors for t in times]
    (scratch / "points.csv").write_text("\n".join([header, *rows]))
    command = [binary, "fdm", f"{EXAMPLES}/{name}.toml", "--points", f"{scratch}/points.csv", "--noise", "0.02"]
    found = [line.rsplit(",", 1)[1] for line in output(*command, *options([*truth, f"seed={seed}"])).splitlines()[1:]]
    return "".join([f"{header},u [Pa]\n", *(f"{row},{float(u):.1f}\n" for row, u in zip(rows, found, strict=True))])


def train(binary: str, config: Path, run: Path, *settings: str) -> tuple[dict[str, Any], float]:
    start = time.perf_counter()
    summary = json.loads(output(binary, "train", config, "--out", run, "--json", *options(list(settings))))
    return summary, time.perf_counter() - start


def example(binary: str, name: str, seed: int, scratch: Path) -> bool:
    (scratch / "traces.csv").write_text(traces(binary, name, seed, scratch))
    summary, seconds = train(binary, EXAMPLES / f"{name}.toml", scratch / "run", f"data.file={scratch}/traces.csv")
    *_, judge, target = PROBLEMS[name]
    error = judge(scratch / "run", summary["inferred"])
    print(
        f"{name}: error {error:.2g} (target {target}) in {seconds:.1f} s", *summary["verdict"], sep="\n  ", flush=True
    )
    return error <= target and seconds <= 300


def guesses(binary: str, scratch: Path) -> bool:
    met = True
    for guess in [1400, 1200, 1900]:
        summary, seconds = train(binary, FIND_SPEED, scratch / str(guess), f"constants.c.guess={guess}")
        print(f"find_speed from {guess}: {summary['verdict'][0]} {seconds:.1f} s", flush=True)
        met &= abs(summary["inferred"]["c"] / 1540 - 1) <= 1e-3
    return met


def coverage(binary: str, seed: int, scratch: Path) -> bool:
    scores = []
    for draw in range(20 * seed, 20 * seed + 20):
        noisy, truth = scratch / f"{draw}.csv", options(["constants.c=1540", f"seed={draw}"])
        sensors = FIND_SPEED.with_suffix(".sensors.csv")
        output(binary, "fdm", FIND_SPEED, "--points", sensors, "--noise", "0.02", "--out", noisy, *truth)
        summary, _ = train(binary, FIND_SPEED, scratch / str(draw), f"data.file={noisy}")
        scores.append((summary["inferred"]["c"] - 1540) / summary["standard_errors"]["c"])
    within = sum(abs(score) <= 2 for score in scores)
    print(f"coverage: {within} of 20 within two standard errors (target 17); rms {math.hypot(*scores) / 20**0.5:.2f}")
    return within >= 17


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("names", nargs="*", help=", ".join(["find_speed", "coverage", *PROBLEMS]))
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--write", action="store_true")
    args, met = parser.parse_args(), True
    for name in args.names or [*([] if args.write else ["find_speed", "coverage"]), *PROBLEMS]:
        with tempfile.TemporaryDirectory() as folder:
            scratch = Path(folder)
            if args.write:
                (EXAMPLES / f"{name}.csv").write_text(traces(args.binary, name, args.seed, scratch))
            elif name in PROBLEMS:
                met &= example(args.binary, name, args.seed, scratch)
            else:
                met &= (
                    guesses(args.binary, scratch) if name == "find_speed" else coverage(args.binary, args.seed, scratch)
                )
    return met


if __name__ == "__main__":
    sys.exit(not main())
