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
    if done.returncode:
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
