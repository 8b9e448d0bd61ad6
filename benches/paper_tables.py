"""Rerun the source paper's Tables 1 to 5: each of its four recipes under each pair of constraints, as published.

    python benches/paper_tables.py target/release/pinnwave [--out results/paper] > paper_tables.csv

It takes about an hour on two cores, and goes on from where it was stopped.
"""

import argparse
import csv
import json
import sys
from pathlib import Path

from common import ROOT, options, output

ORDER = ["hard_hard", "soft_soft", "hard_soft", "soft_hard"]
# The paper's L2 and MRE, a row for each recipe and a column for each pair of constraints, and its minutes of training.
PUBLISHED = [
    ([(0.390, 0.384), (4.22, 0.0163), (0.767, 0.00105), (0.821, 0.00901)], 65.04),
    ([(1.53, 1.59), (0.140, 0.000382), (0.914, 0.00410), (1.32, 0.0305)], 41.31),
    ([(1.46, 6.36), (0.242, 0.00364), (0.274, 0.0185), (1.35, 0.0612)], 84.47),
    ([(0.710, 3.96), (12.6, 0.0279), (0.781, 0.00175), (0.876, 0.0188)], 33.61),
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("--out", type=Path, default=Path("results/paper"))
    args = parser.parse_args()
    table = csv.writer(sys.stdout, lineterminator="\n")
    table.writerow("recipe initial boundary l2 paper_l2 mre paper_mre lbfgs_steps minutes paper_minutes".split())
    for recipe, (cells, minutes) in zip(ORDER, PUBLISHED, strict=True):
        for constraints, (l2, mre) in zip(ORDER, cells, strict=True):
            (initial, boundary), run = constraints.split("_"), args.out / f"{recipe}-{constraints}"
            if not (run / "summary.json").exists():
                settings = options([f"constraints.initial={initial}", f"constraints.boundary={boundary}"])
                output(args.binary, "train", ROOT / f"configs/paper/{recipe}.toml", "--out", run, "--resume", *settings)
            found = json.loads((run / "summary.json").read_text())
            errors = [f"{found['l2_relative']:.3g}", l2, f"{found['mean_residual']:.3g}", mre]
            times = [f"{found['train_seconds'] / 60:.2f}", minutes] if recipe == constraints else ["", ""]
            table.writerow([recipe, initial, boundary, *errors, found["stages"][1]["steps"], *times])


if __name__ == "__main__":
    main()
