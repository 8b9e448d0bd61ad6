"""Train on random 1D problems that mix layers, kinked data, every kind of face, and hard and soft constraints.

    python benches/random_layers.py target/release/pinnwave [--seed N] [--count N]

Each is scored against the leapfrog reference. The exit status is 0 when all are within 1%.
"""

import argparse
import json
import random
import sys
import tempfile
from pathlib import Path
from statistics import median

from common import options, output

BASE = "domain={x=[0,1],t=[0,1]}\nmedium={speed=1,density=1}\nreference.tolerance=1e-4\nauto.tolerance=1e-5"
PLACES = ["x<0.5", "0.2<x<0.6", "0.6<x<1", "x>=0.75", "abs(x-0.5)<0.1", "0<=x<=0.3"]
MATERIALS = ["speed=2", "damping=3", "density=3", "speed='1+x'", "speed=0.7,damping=1,density=2", "damping='4*x'"]
BACKGROUNDS = [*["speed=1"] * 8, "speed=1+x/2", "damping=1", "speed=max(1,2*x)", "damping=5*max(0,x-0.7)"]
FACES = ["type='dirichlet'", "type='neumann'", "type='velocity'", "type='robin',a=2,b=1"]
DRIVES = ["0", "0", "sin(9*t)", "(t<0.5)*sin(2*pi*t)", "t", "1-cos(6*t)", "min(t,0.25)"]
STARTS = [
    "initial.u=sin(pi*x)",
    "initial.u=max(0,1-abs(x-0.5)/0.2)",
    "initial.u=exp(-((x-0.5)/0.1)^2)",
    "initial.u=(x<0.5)*x+(x>0.5)*(1-x)",
    "initial.u_t=(0.25<x<0.5)",
    "source.0.value=(0.2<x<0.5)*sin(7*t)",
    "source.0.value=(t<0.3)*x",
]


def draw(dice: random.Random) -> list[str]:
    pick = dice.choice
    regions = ",".join(f"{{where='{pick(PLACES)}',{pick(MATERIALS)}}}" for _ in range(pick([0, 1, 1, 2])))
    faces = [pick(["absorbing", *(f"{{{face},value='{pick(DRIVES)}'}}" for face in FACES)]) for _ in range(2)]
    return [
        f"medium.region=[{regions}]",
        f"medium.{pick(BACKGROUNDS)}",
        pick(STARTS),
        *(f"boundary.{name}={face}" for name, face in zip(["x_min", "x_max"], faces, strict=True)),
        *(f"constraints.{name}={pick(['soft', 'soft', 'hard'])}" for name in ["initial", "boundary"]),
    ]


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, default=60)
    args = parser.parse_args()
    dice, errors = random.Random(args.seed), []
    for _ in range(args.count):
        with tempfile.TemporaryDirectory() as scratch:
            config, settings = Path(scratch, "layers.toml"), draw(dice)
            config.write_text(BASE)
            run = output(args.binary, "train", config, "--json", "--out", Path(scratch, "run"), *options(settings))
        errors.append(float(json.loads(run)["l2_relative"]))
        if errors[-1] > 5e-4:
            print(f"{errors[-1]:.1e}", *settings, flush=True)
    print(f"{sum(error > 5e-4 for error in errors)} above 5e-4; median {median(errors):.1e}, worst {max(errors):.1e}")
    return max(errors) < 1e-2


if __name__ == "__main__":
    sys.exit(not main())
