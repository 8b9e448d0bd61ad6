"""Score the four configs for the paper's problem against its exact solution, over several seeds.

    python benches/four_configs.py target/release/pinnwave [--seeds 5] [--set KEY=VALUE]...

The exit status is 0 when each median meets its target, no seed is over three times that, and no run exceeds 30 s.
"""

import argparse
import csv
import statistics
import sys

from common import ROOT, relative_l2, train

TARGETS = {"soft_soft": 3e-4, "hard_soft": 2e-3, "soft_hard": 2e-3, "hard_hard": 2e-3}


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--set", action="append", default=[])
    args = parser.parse_args()
    options = [word for pair in args.set for word in ("--set", pair)]
    probes = ROOT / "benches/cases/driven_end.csv"
    exact = [float(row["u"]) for row in csv.DictReader(probes.read_text().splitlines())]
    met = True
    for name, target in TARGETS.items():
        config = ROOT / f"configs/{name}.toml"
        runs = [train(args.binary, config, probes, *options, "--set", f"seed={seed}") for seed in range(args.seeds)]
        errors = [relative_l2(found, exact) for _, found in runs]
        median, seconds = statistics.median(errors), max(summary["train_seconds"] for summary, _ in runs)
        print(f"{name}: median {median:.1e} (target {target:.0e}), worst {max(errors):.1e}, at most {seconds:.1f} s")
        met &= median <= target and max(errors) <= 3 * median and seconds <= 30
    return met


if __name__ == "__main__":
    sys.exit(not main())
