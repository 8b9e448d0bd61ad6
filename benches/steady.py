"""Solve the case disc_100 with pinnwave and with NGSolve in turn, on the same two cores.

    python benches/steady.py target/release/pinnwave [--rounds N]

It needs GNU time, and NGSolve and SciPy from peers/requirements.txt. Seconds are those of the solve alone, and memory
is the peak of the whole command. The exit status is 0 when pinnwave's medians are an error within 2e-4, half of
NGSolve's time and no more than its memory.
"""

import argparse
import csv
import os
import sys
import tempfile
from pathlib import Path
from statistics import median
from typing import NamedTuple

from common import ROOT, output, relative_l2
from timing import Bench

CASE = ROOT / "benches/cases/large/disc_100.toml"


class Figures(NamedTuple):
    seconds: float
    error: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s; error {self.error:.1e}; {self.megabytes:.0f} MB"


def values(table: str) -> list[float]:
    return [float(row[name]) for row in csv.DictReader(table.splitlines()) for name in ("u_re", "u_im")]


def pinnwave(bench: Bench) -> Figures:
    probes = CASE.with_suffix(".csv").read_text()
    points = bench.scratch / "points.csv"
    points.write_text("".join(",".join(row[:2]) + "\n" for row in csv.reader(probes.splitlines())))
    run = tempfile.mkdtemp(dir=bench.scratch)
    trained = bench.run("train", CASE, "--out", run, "--json")
    found = values(output(bench.binary, "predict", run, "--points", points))
    return Figures(trained.json["train_seconds"], relative_l2(found, values(probes)), trained.megabytes)


def ngsolve(bench: Bench) -> Figures:
    solved = Bench(sys.executable, bench.device, bench.scratch).run(ROOT / "benches/peers/ngsolve_disc.py")
    return Figures(solved.json["seconds"], solved.json["l2_relative"], solved.megabytes)


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    rounds: dict[str, list[Figures]] = {"pinnwave": [], "ngsolve": []}
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(args.binary, "cpu", Path(scratch))
        for number in range(1, args.rounds + 1):
            for solve in (pinnwave, ngsolve):
                figures = solve(bench)
                rounds[solve.__name__].append(figures)
                bench.note(f"{solve.__name__}, round {number}", str(figures))
    ours, theirs = (Figures(*map(median, zip(*each, strict=True))) for each in rounds.values())
    bench.note("error", f"{ours.error:.1e}; NGSolve {theirs.error:.1e}", "2e-4", ours.error <= 2e-4)
    share = ours.seconds / theirs.seconds
    bench.note("time", f"{ours.seconds:.2f} s; NGSolve {theirs.seconds:.2f}; {share:.2f}x", "0.5x", share <= 0.5)
    share = ours.megabytes / theirs.megabytes
    bench.note("memory", f"{ours.megabytes:.0f} MB; NGSolve {theirs.megabytes:.0f}; {share:.2f}x", "1x", share <= 1)
    return bench.finish()


if __name__ == "__main__":
    sys.exit(not main())
