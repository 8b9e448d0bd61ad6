"""Time one scatterer in ever larger boxes, and compare each field with its series.

    python benches/series/scaling.py target/release/pinnwave {steady,pulsed,sphere} [SIDE]...

It needs NumPy, SciPy and GNU time. Sides are in wavelengths. `steady` is the case disc_100, scaled to each side, and
`pulsed` is the same with a pulse that crosses the box. `sphere` is sphere_3d. The exit status is 0 when every error
is within its target, and ten times the area of the steady disc costs at most 30 times the time.
"""

import argparse
import math
import sys
import tempfile
from pathlib import Path

import numpy as np
from discs import Disc
from problems import Problem, plane_wave, solve
from waves import Material, Point, Pulse

SIDES: dict[str, list[float]] = {"steady": [10, 31.7, 100], "pulsed": [4, 12.7, 40], "sphere": [4]}
# The sphere has the target of its case.
TARGETS = {"steady": 1e-3, "pulsed": 1e-3, "sphere": 1e-2}
GROWTH = 30
SCATTERER = Material(speed=1.5, density=1.8)


def scaled(kind: str, side: float) -> Problem:
    if kind == "sphere":
        high = np.full(3, side / 2)
        wave = plane_wave(np.array([0.6, 0, 0.8]), -high, high, is_pulsed=False)
        return Problem(-high, high, Disc(np.zeros(3), [side / 4], SCATTERER, []), wave)
    high = np.full(2, side / 2)
    pulse = Pulse(cycles=3, span=side + 8) if kind == "pulsed" else None
    return Problem(
        -high, high, Disc(np.zeros(2), [0.16 * side], SCATTERER, []), Point(np.array([0, -0.4 * side])), pulse
    )


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("kind", choices=list(SIDES))
    parser.add_argument("sides", nargs="*", type=float)
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    args = parser.parse_intermixed_args()
    options = [word for pair in args.set for word in ("--set", pair)]

    met = True
    previous = None
    print(
        "  side   error exit  train s  total s  peak MB  time for ten times the",
        "volume" if args.kind == "sphere" else "area",
    )
    for side in sorted(set(args.sides or SIDES[args.kind])):
        problem = scaled(args.kind, side)
        with tempfile.TemporaryDirectory() as scratch:
            result = solve(args.binary, "train", problem, Path(scratch, "problem.toml"), Path(scratch), options)
        decades = len(problem.axes) * math.log10(side)
        seconds = result.figure("train_seconds")
        # The power law through this size and the one before it.
        growth = (seconds / previous[1]) ** (1 / (decades - previous[0])) if previous else math.nan
        previous = (decades, seconds)
        remark = result.complaint or ("" if math.isnan(growth) else f"{growth:.1f}x")
        costs = f"{seconds:8.2f} {result.seconds:8.2f} {result.megabytes:8.0f}"
        print(f"{side:6g} {result.error:7.1e} {result.status:4} {costs}  {remark}", flush=True)
        met &= result.error <= TARGETS[args.kind] and not (args.kind == "steady" and growth > GROWTH)
    return met


if __name__ == "__main__":
    sys.exit(not main())
