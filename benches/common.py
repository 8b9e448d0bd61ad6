"""What the benchmarks share: running the binary, and reading its answers."""

import csv
import json
import math
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent


def output(*command: str | Path) -> str:
    done = subprocess.run(command, capture_output=True, text=True)
    # A result that cannot be relied on is printed all the same, with status 1, and a benchmark reports its error.
    is_unreliable = done.returncode == 1 and done.stderr.endswith("do not rely on this result\n")
    if done.returncode and not is_unreliable:
        raise SystemExit(f"{' '.join(map(str, command))} failed:\n{done.stderr}")
    return done.stdout


def options(settings: Sequence[str]) -> list[str]:
    return [word for setting in settings for word in ("--set", setting)]


def field(binary: str, command: str, source: Path, points: Path) -> list[float]:
    """The column u that `fdm` or `predict` gives at the points."""
    return [float(row["u"]) for row in csv.DictReader(output(binary, command, source, "--points", points).splitlines())]


def train(binary: str, config: Path, points: Path, *arguments: str) -> tuple[dict[str, Any], list[float]]:
    """The summary of a run, and its field at the points."""
    with tempfile.TemporaryDirectory() as scratch:
        summary = json.loads(output(binary, "train", config, "--out", scratch, "--json", *arguments))
        return summary, field(binary, "predict", Path(scratch), points)


def relative_l2(found: Sequence[float], exact: Sequence[float]) -> float:
    return math.dist(found, exact) / math.hypot(*exact)
