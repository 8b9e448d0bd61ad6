"""Check that pinnwave is never confidently wrong, on random problems with narrow parts, points and noisy searches.

    python benches/hidden/run.py target/release/pinnwave [--seed N] [--count N] [--only KIND]

It needs NumPy and SciPy. A run that exits with 0 is wrong if its field is off by more than three times the error
that it reports, or a constant by more than five standard errors. The exit status is 0 if none is wrong and 90% exit
with 0.
"""

import argparse
import json
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import fields
import numpy as np
import searches

# The closed forms that come from a Laplace transform are good to this.
EXACT_TO = 2e-7
# A pulse of 1e-4 of the span would take twenty minutes.
MOST_SECONDS = 120


def pinnwave(*command: str | Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run(["timeout", str(MOST_SECONDS), *command], capture_output=True, text=True)


def solve(binary: str, solver: str, case: fields.Case, folder: Path) -> tuple[int, bool, str]:
    """The exit status, whether the field is within what was reported, and the figures."""
    config, points, out = folder / "case.toml", folder / "points.npy", folder / "field.npy"
    config.write_text(case.text)
    np.save(points, case.points)
    if solver == "fdm":
        done = pinnwave(binary, "fdm", config, "--points", points, "--out", out, "--json")
    else:
        done = pinnwave(binary, "train", config, "--out", folder / "run", "--json")
        pinnwave(binary, "predict", folder / "run", "--points", points, "--out", out)
    if not done.stdout:
        return done.returncode, False, done.stderr.splitlines()[-1][-110:]
    facts = json.loads(done.stdout)
    reported = facts["reference_error"] + facts.get("l2_relative", 0)
    error = np.linalg.norm(np.load(out)[:, -1] - case.exact) / np.linalg.norm(case.exact)
    return done.returncode, error <= 3 * reported + EXACT_TO, f"error {error:.1e}, reported {reported:.1e}"


def search(binary: str, dice: random.Random, folder: Path) -> tuple[int, bool, str]:
    config, truth = searches.draw(dice, folder)
    done = pinnwave(binary, "train", config, "--out", folder / "run", "--json")
    if not done.stdout:
        return done.returncode, False, done.stderr.splitlines()[-1][-110:]
    facts = json.loads(done.stdout)
    errors = facts["standard_errors"]
    worst = max(abs(facts["inferred"][name] - value) / (errors[name] or 1e-300) for name, value in truth.items())
    return done.returncode, worst <= 5, f"off by {worst:.2g} standard errors"


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, default=200)
    parser.add_argument("--only", default="", help="run only the draws whose line starts so, after its number")
    args = parser.parse_args()

    # Of every 20 draws: each problem on a line by both solvers, three points in space, and five searches.
    kinds: list[tuple[str, Callable[[random.Random], fields.Case] | None]] = []
    kinds += [(solver, draw) for draw in fields.ON_A_LINE for solver in ("fdm", "train")]
    kinds += [("fdm", fields.point_in_space)] * 3 + [("train", None)] * 5
    results = []
    for number in range(args.count):
        solver, draw = kinds[number % len(kinds)]
        name, dice = f"{solver} {draw.__name__ if draw else 'search'}", random.Random(f"{args.seed} {number}")
        if not name.startswith(args.only):
            continue
        with tempfile.TemporaryDirectory() as scratch:
            started, folder = time.perf_counter(), Path(scratch)
            status, is_right, figures = (
                solve(args.binary, solver, draw(dice), folder) if draw else search(args.binary, dice, folder)
            )
        verdict = f"exit {status}" if status else "ok" if is_right else "WRONG"
        print(f"{number:3} {name:22} {verdict:6} {time.perf_counter() - started:5.1f} s  {figures}", flush=True)
        results.append(verdict)
    answered = results.count("ok") + results.count("WRONG")
    print(f"{answered} of {len(results)} exit with 0, and {results.count('WRONG')} of those are wrong")
    return "WRONG" not in results and answered >= 0.9 * len(results)


if __name__ == "__main__":
    sys.exit(not main())
