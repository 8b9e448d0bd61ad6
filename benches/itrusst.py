"""The focus of the ITRUSST transcranial benchmarks 1 to 6 with the bowl, by both solvers.

    python benches/itrusst.py target/release/pinnwave

The exit status is 0 when the two peaks agree to 1%, and benchmark 1 matches O'Neil's formula to 1e-3 on the axis.
"""

import argparse
import csv
import math
import sys
import tempfile
from pathlib import Path

from common import ROOT, relative_l2
from timing import Bench

# Behind the skull.
BRAIN = "z > 0.04"
# In SI.
WAVENUMBER = math.tau / 3e-3
FOCAL_LENGTH = 0.064
RIM_RADIUS = 0.032
PRESSURE = 6e4


def oneil(z: float) -> float:
    rim_depth = FOCAL_LENGTH - math.sqrt(FOCAL_LENGTH**2 - RIM_RADIUS**2)
    detour = math.hypot(z - rim_depth, RIM_RADIUS) - z
    return abs(2 * PRESSURE * math.sin(WAVENUMBER * detour / 2) / (1 - z / FOCAL_LENGTH))


def on_axis(bench: Bench, run: Path) -> None:
    depths = [(node + 0.5) * 5e-4 for node in range(240)]
    points = bench.scratch / "axis.csv"
    points.write_text("r,z\n" + "".join(f"0,{z}\n" for z in depths))
    rows = csv.DictReader(bench.run("predict", run, "--points", points).text.splitlines())
    error = relative_l2([float(row["amplitude"]) for row in rows], [oneil(z) for z in depths])
    bench.note("1 against O'Neil's formula", f"{error:.1e}", "1e-3", error < 1e-3)


def describe(focus: dict[str, float], seconds: float) -> str:
    depth, width, length = (1e3 * focus[name] for name in ["z", "size_6db_r", "size_6db_z"])
    return f"{focus['amplitude'] / 1e3:.1f} kPa at {depth:.2f} mm; {width:.2f} by {length:.2f} mm; {seconds:.1f} s"


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(parser.parse_args().binary, "cpu", Path(scratch))
        for number in range(1, 7):
            config = ROOT / f"configs/itrusst/benchmark_{number}.toml"
            run = bench.scratch / config.stem
            seconds = bench.run("train", config, "--out", run).seconds
            networks = bench.run("predict", run, "--focus", BRAIN, "--json").json["focus"]
            bench.note(f"{number} by local networks", describe(networks, seconds))
            leapfrog = bench.run("fdm", config, "--focus", BRAIN, "--json")
            agrees = math.isclose(leapfrog.json["focus"]["amplitude"], networks["amplitude"], rel_tol=0.01)
            bench.note(f"{number} by leapfrog", describe(leapfrog.json["focus"], leapfrog.seconds), "1%", agrees)
            if number == 1:
                on_axis(bench, run)
    return bench.finish()


if __name__ == "__main__":
    sys.exit(not main())
