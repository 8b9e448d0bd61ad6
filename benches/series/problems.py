"""A problem with an exact answer: its file, its probes, and how a binary fares on it."""

import json
import math
import subprocess
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from discs import Disc
from layers import Stack
from waves import BACKGROUND, Array, Material, Plane, Point, Pulse, Source

# Probes lie on an uneven lattice of about this many places. A pulse needs hundreds of frequencies at each, so it
# has fewer places, and many times at each.
STEADY_PLACES = 1000
PULSE_PLACES = 256
TIMES = 16
# Probes keep this share of the longest side from a point, where the field is infinite.
CLEARANCE = 0.03


@dataclass(frozen=True)
class Units:
    """What the file has for the background, the frequency and the source's amplitude."""

    speed: float = 1.0
    density: float = 1.0
    frequency: float = 1.0
    amplitude: float = 1.0

    @property
    def wavelength(self) -> float:
        return self.speed / self.frequency

    def material(self, material: Material) -> str:
        text = f"speed = {material.speed * self.speed}\ndensity = {material.density * self.density}"
        return f"{text}\ndamping = {material.damping * self.frequency}"


@dataclass(frozen=True)
class Problem:
    low: Array
    high: Array
    body: Disc | Stack
    source: Source
    pulse: Pulse | None = None
    units: Units = Units()

    @property
    def axes(self) -> str:
        return "xyz"[: len(self.low)]

    def text(self) -> str:
        units, body, length = self.units, self.body, self.units.wavelength
        domain = [
            f"{axis} = [{a * length}, {b * length}]" for axis, a, b in zip(self.axes, self.low, self.high, strict=True)
        ]
        source = [f"amplitude = {units.amplitude}"]
        boundary = ['default = { type = "absorbing" }']
        if isinstance(self.source, Point):
            source.append(f"position = {(self.source.position * length).tolist()}")
        else:
            source.append(f"direction = {self.source.direction.tolist()}")
        if self.pulse:
            domain.append(f"t = [0, {self.pulse.span / units.frequency}]")
            shape = f"frequency = {units.frequency}, cycles = {self.pulse.cycles}"
            source.append(f'signal = {{ type = "gaussian_pulse", {shape} }}')
        else:
            domain.append(f"frequency = {units.frequency}")

        if isinstance(body, Disc):
            offsets = (f"{axis} {-centre * length:+}" for axis, centre in zip(self.axes, body.centre, strict=True))
            square = " + ".join(f"({offset})^2" for offset in offsets)
            parts = zip(body.radii, [body.core, *body.coatings], strict=True)
            # Later regions win, so the outermost comes first.
            regions = [
                (f"{square} < {radius * length}^2", part) for radius, part in parts if isinstance(part, Material)
            ][::-1]
            if isinstance(body.core, str):
                domain.append(f'inside = "{square} - {body.radii[0] * length}^2"')
                boundary.append(f'wall = {{ type = "{body.core}" }}')
        else:
            sign = body.normal[body.axis]
            beyond = f"{self.axes[body.axis]} {'>' if sign > 0 else '<'}"
            regions = [
                (f"{beyond} {sign * start * length}", part)
                for start, part in zip(body.starts, body.materials, strict=True)
            ]
            boundary += [f'{self.axes[1 - body.axis]}_{end} = {{ type = "{body.sides}" }}' for end in ("min", "max")]

        tables = [["[domain]", *domain], ["[medium]", units.material(BACKGROUND)]]
        tables += [["[[medium.region]]", f'where = "{where}"', units.material(part)] for where, part in regions]
        tables += [["[[source]]", *source], ["[boundary]", *boundary]]
        return "\n\n".join("\n".join(table) for table in tables) + "\n"

    def places(self, dice: np.random.Generator) -> Array:
        count = round((PULSE_PLACES if self.pulse else STEADY_PLACES) ** (1 / len(self.low)))
        lines = (np.arange(count)[:, None] + dice.random((count, len(self.low)))) / count
        places = np.stack(np.meshgrid(*(self.low + (self.high - self.low) * lines).T), axis=-1).reshape(
            -1, len(self.low)
        )
        if isinstance(self.source, Point):
            offsets = places - self.source.position
            # The sum for layers does not converge anywhere level with the source.
            gaps = abs(offsets @ self.body.normal) if isinstance(self.body, Stack) else np.linalg.norm(offsets, axis=1)
            places = places[gaps > CLEARANCE * max(self.high - self.low)]
        if isinstance(self.body, Disc) and isinstance(self.body.core, str):
            places = places[np.linalg.norm(places - self.body.centre, axis=1) > self.body.radii[0]]
        return places

    def probes(self) -> tuple[Array, Array]:
        """Points in the file's units, and the exact field there: u, or U if it is steady."""
        dice, units = np.random.default_rng(0), self.units
        places = self.places(dice)
        if not self.pulse:
            return places * units.wavelength, units.amplitude * self.body.steady(self.source, places, math.tau + 0j)
        times = self.pulse.span * (np.arange(TIMES) + dice.random((len(places), TIMES))) / TIMES
        exact = self.pulse.response(lambda omega: self.body.steady(self.source, places, omega), times)
        points = np.column_stack([places.repeat(TIMES, axis=0) * units.wavelength, times.ravel() / units.frequency])
        return points, units.amplitude * exact.ravel()


def plane_wave(direction: Array, low: Array, high: Array, is_pulsed: bool) -> Plane:
    """A pulse starts at the corner that it reaches first, and a steady wave has its phase at the origin."""
    return Plane(direction, np.where(direction < 0, high, low) if is_pulsed else np.zeros_like(low))


@dataclass
class Result:
    status: int
    seconds: float
    megabytes: float
    error: float = math.nan
    summary: dict[str, Any] = field(default_factory=dict)
    complaint: str = ""

    def figure(self, key: str) -> float:
        value = self.summary.get(key)
        return math.nan if value is None else float(value)


def solve(binary: str, solver: str, problem: Problem, config: Path, scratch: Path, options: list[str]) -> Result:
    """Write `config`, solve it with `train` or `fdm`, and compare the field with the exact one."""
    run, memory, table = scratch / "run", scratch / "memory", scratch / "points.csv"
    config.write_text(problem.text())
    points, exact = problem.probes()
    np.savetxt(table, points, "%.17g", ",", header=",".join(problem.axes + "t" * bool(problem.pulse)), comments="")

    # GNU time starts the binary, because a child of this process would inherit its peak memory.
    timed: list[str | Path] = [
        "time",
        "--quiet",
        "--format",
        "%M",
        "--output",
        memory,
        binary,
        solver,
        config,
        *options,
    ]
    timed += ["--out", run] if solver == "train" else ["--points", table]
    started = time.perf_counter()
    done = subprocess.run(timed, capture_output=True, text=True)
    result = Result(done.returncode, time.perf_counter() - started, int(memory.read_text()) / 1024)
    if (run / "summary.json").exists():
        result.summary = json.loads((run / "summary.json").read_text())
        done = subprocess.run([binary, "predict", run, "--points", table], capture_output=True, text=True)
    elif solver == "train":
        done.stdout = ""
    if not done.stdout:
        result.complaint = " ".join(done.stderr.split())[-200:]
        return result
    columns = np.genfromtxt(done.stdout.splitlines(), delimiter=",", names=True)
    found = columns["u"] if problem.pulse else columns["u_re"] + 1j * columns["u_im"]
    result.error = float(np.linalg.norm(found - exact) / np.linalg.norm(exact))
    return result
