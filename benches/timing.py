"""What the speed benchmarks share: timed commands, the peers, and the table of results."""

import csv
import json
import os
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from common import ROOT, options, output

PAPER = ROOT / "configs/soft_soft.toml"
PAPER_NETWORK = "128,128,64,64,64,64"
DEEPXDE = ["tensorflow", "tensorflow --xla", "tensorflow.compat.v1", "pytorch", "jax"]


@dataclass
class Measured:
    text: str
    seconds: float
    megabytes: float

    @property
    def json(self) -> Any:
        return json.loads(self.text)


@dataclass
class Bench:
    binary: str
    device: str
    scratch: Path
    rows: list[list[str]] = field(default_factory=list)

    def run(self, *arguments: str | Path) -> Measured:
        start, memory = time.perf_counter(), self.scratch / "memory"
        text = output("time", "--quiet", "--format", "%M", "--output", memory, self.binary, *arguments)
        return Measured(text, time.perf_counter() - start, int(memory.read_text()) / 1024)

    def train(self, config: Path, settings: Sequence[str], *arguments: str) -> Measured:
        out = tempfile.mkdtemp(dir=self.scratch)
        return self.run(
            "train", config, "--json", "--out", out, "--device", self.device, *options(settings), *arguments
        )

    def steps(self, hidden: str, stages: dict[str, int], *settings: str, config: Path = PAPER) -> list[float]:
        """Milliseconds for a step of each stage. The paper's problem has 80 velocity rows here that the peers lack."""
        summary = self.train(config, [*network(hidden, stages), *settings]).json
        return [1e3 * stage["seconds"] / stage["steps"] for stage in summary["stages"]]

    def note(self, work: str, figure: str, target: str = "", met: bool | None = None) -> None:
        self.rows.append([work, figure, target, "" if met is None else "yes" if met else "NO"])
        print(" | ".join(self.rows[-1]), file=sys.stderr, flush=True)

    def finish(self) -> bool:
        csv.writer(sys.stdout, lineterminator="\n").writerows([["work", "measured", "target", "met"], *self.rows])
        return all(row[3] != "NO" for row in self.rows)


def schedule(stages: dict[str, int]) -> str:
    listed = ",".join(f"{{optimizer='{name}',steps={steps}}}" for name, steps in stages.items())
    return f"stage=[{listed}]"


def network(hidden: str, stages: dict[str, int]) -> list[str]:
    return [f"network.hidden=[{hidden}]", schedule(stages), "sampling.redraw=0", "reference.tolerance=1"]


def peer(script: str, *arguments: str, backend: str = "jax", before: Sequence[str] = ()) -> Any:
    threads = len(os.sched_getaffinity(0))
    settings = [
        f"DDE_BACKEND={backend}",
        "TF_USE_LEGACY_KERAS=1",
        "DEVITO_LANGUAGE=openmp",
        f"OMP_NUM_THREADS={threads}",
    ]
    text = output(*before, "env", *settings, sys.executable, ROOT / "benches/peers" / script, *arguments)
    return json.loads(text.splitlines()[-1])


def peer_step(name: str, hidden: str, steps: int, points: int = 1600, *flags: str) -> float:
    """Milliseconds for an Adam step of the JAX script, or of DeepXDE on one of its backends."""
    backend, *more = name.split()
    script = "jax_step.py" if name == "script" else "deepxde_step.py"
    arguments = ["--hidden", hidden, "--steps", str(steps), "--points", str(points), *more, *flags]
    return float(peer(script, *arguments, backend=backend)["ms_per_step"])
