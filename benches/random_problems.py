"""Run the automatic method on random 1D problems with closed forms, each in SI and as its dimensionless twin.

    python benches/random_problems.py target/release/pinnwave [--count 30] [--seed 0] [--set KEY=VALUE]...

The exit status is 0 when every error is below 1e-2, their median is below 1e-5, and each pair of twins agrees.
"""

import argparse
import random
import statistics
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from math import atan, cos, exp, pi, sin, sqrt
from pathlib import Path

from common import relative_l2, train


@dataclass
class Case:
    """A problem on 0 < X < 1 with speed 1. Formulas use {X} and {T}; a face is (type, value, Robin's a)."""

    span: float
    exact: Callable[[float, float], float]
    faces: list[tuple[str, str, float]]
    u: str = "0"
    u_t: str = "0"
    source: str = "0"
    speed: str = "1"
    damping: float = 0.0


def modes(rng: random.Random, wavelengths: float, periods: float) -> Case:
    """Two standing waves between any ends, sometimes damped."""
    ends = ["periodic"] * 2 if rng.random() < 0.2 else rng.choices(["dirichlet", "neumann", "robin"], k=2)
    stiffness = [rng.uniform(0.5, 20) if end == "robin" else 0.0 for end in ends]

    def phase(side: int, k: float) -> float:
        return pi / 2 if ends[side] == "dirichlet" else atan(stiffness[side] / k)

    def mode(n: int) -> tuple[float, float]:
        """k and p of cos(kX - p): k = n pi + the phases of the two ends."""
        if ends[0] == "periodic":
            return 2 * pi * (n // 2 + 1), rng.uniform(0, pi)
        k = n * pi + 1
        for _ in range(200):
            k = n * pi + phase(0, k) + phase(1, k)
        return k, phase(0, k)

    highest = max(1, int(2 * wavelengths) - 1)
    waves = [(*mode(n), rng.uniform(0.3, 1), rng.uniform(-1, 1)) for n in (highest, rng.randint(1, highest))]
    span = 2 * pi * periods / waves[0][0]
    half = rng.choice([0, 0, min(1 / span, 1)])

    def exact(x: float, t: float) -> float:
        ringing = [(k, p, a, b, sqrt(k * k - half * half)) for k, p, a, b in waves]
        return exp(-half * t) * sum(cos(k * x - p) * (a * cos(w * t) + b * sin(w * t)) for k, p, a, b, w in ringing)

    return Case(
        span,
        exact,
        [(end, "0", a) for end, a in zip(ends, stiffness, strict=True)],
        u=" + ".join(f"{a}*cos({k}*{{X}} - {p})" for k, p, a, _ in waves),
        u_t=" + ".join(f"{b * sqrt(k * k - half * half) - half * a}*cos({k}*{{X}} - {p})" for k, p, a, b in waves),
        damping=2 * half,
    )


def driven(rng: random.Random, wavelengths: float, periods: float) -> Case:
    """An end starts a sine abruptly; the wave leaves, or bounces between the ends."""
    w, near = 2 * pi * wavelengths, rng.choice(["dirichlet", "neumann", "velocity"])
    far = rng.choice(["absorbing", "dirichlet", "neumann"])
    echo = {"absorbing": 0, "dirichlet": -1, "neumann": 1}[far]
    loop = echo * (-1 if near == "dirichlet" else 1)

    def signal(t: float) -> float:
        return sin(w * max(t, 0))

    def exact(x: float, t: float) -> float:
        trips = range(int(t / 2) + 1)
        return float(sum(loop**n * (signal(t - 2 * n - x) + echo * signal(t - 2 * n - 2 + x)) for n in trips))

    value = f"{w}*cos({w}*{{T}})" if near == "neumann" else f"sin({w}*{{T}})"
    return Case(periods / wavelengths, exact, [(near, value, 0), (far, "0", 0)])


def released(rng: random.Random, wavelengths: float, periods: float) -> Case:
    """A Gaussian bump or a triangle is let go between reflecting ends."""
    ends = rng.choices(["dirichlet", "neumann"], k=2)
    signs = [-1 if end == "dirichlet" else 1 for end in ends]
    centre, width, smooth = rng.uniform(0.3, 0.7), 0.25 / wavelengths, rng.random() < 0.5

    def shape(x: float) -> float:
        if not 0 <= x <= 1:
            return signs[0] * shape(-x) if x < 0 else signs[1] * shape(2 - x)
        return exp(-(((x - centre) / width) ** 2)) if smooth else max(0, 1 - abs(x - centre) / (2 * width))

    u = f"exp(-(({{X}} - {centre})/{width})^2)" if smooth else f"max(0, 1 - abs({{X}} - {centre})/{2 * width})"
    faces = [(end, "0", 0.0) for end in ends]
    return Case(periods / wavelengths, lambda x, t: (shape(x - t) + shape(x + t)) / 2, faces, u=u)


def forced(rng: random.Random, wavelengths: float, periods: float) -> Case:
    """A source, made to fit, drives a standing wave in a graded medium."""
    k, w, grade = pi * max(1, round(2 * wavelengths)), 2 * pi * wavelengths * rng.uniform(0.5, 1), rng.uniform(0, 0.4)
    speed = f"(1 - {grade}*{{X}}^2)"
    source = f"sin({k}*{{X}})*({w * w}*cos({w}*{{T}}) + {k * k}*{speed}^2*(1 - cos({w}*{{T}})))"
    faces = [("dirichlet", "0", 0.0)] * 2
    return Case(periods / wavelengths, lambda x, t: sin(k * x) * (1 - cos(w * t)), faces, source=source, speed=speed)


def write(folder: Path, case: Case, start: tuple[float, float], length: float, speed: float, size: float) -> Path:
    """The case with X = (x - start[0])/length and T = (t - start[1])*speed/length, and a field of the given size."""
    rate, density = speed / length, 1.0 if length == 1 else 998.0

    def formula(text: str, scale: float) -> str:
        return f'"{scale}*({text.format(X=f"((x - {start[0]})/{length})", T=f"((t - {start[1]})*{rate})")})"'

    def face(kind: str, value: str, a: float) -> str:
        scale = {"dirichlet": size, "neumann": size / length, "velocity": size / density / speed}.get(kind)
        extra = (
            f", a = {a / length}, b = 1" if kind == "robin" else f", value = {formula(value, scale)}" if scale else ""
        )
        return f'{{ type = "{kind}"{extra} }}'

    lines = [
        f'domain.x = ["{1e3 * start[0]} mm", "{1e3 * (start[0] + length)} mm"]',
        f'domain.t = ["{1e6 * start[1]} us", "{1e6 * (start[1] + case.span / rate)} us"]',
        f"medium = {{ speed = {formula(case.speed, speed)}, density = {density}, damping = {case.damping * rate} }}",
        f"initial = {{ u = {formula(case.u, size)}, u_t = {formula(case.u_t, size * rate)} }}",
        f"boundary = {{ x_min = {face(*case.faces[0])}, x_max = {face(*case.faces[1])} }}",
        f"source = [{{ value = {formula(case.source, size * rate * rate)} }}]",
    ]
    (folder / "case.toml").write_text("\n".join(lines))
    return folder / "case.toml"


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("--count", type=int, default=30)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--set", action="append", default=[])
    args = parser.parse_args()
    options = [word for pair in args.set for word in ("--set", pair)]
    rng, errors, gaps, times = random.Random(args.seed), [], [], []
    for index in range(args.count):
        family = [modes, driven, released, modes, driven, forced][index % 6]
        wavelengths, periods = 20 ** rng.random() ** 0.5, 30 ** rng.random() ** 0.5
        case, length, speed = family(rng, wavelengths, periods), 10 ** rng.uniform(-3, 2), 10 ** rng.uniform(1, 3.7)
        start = (length * rng.uniform(-2, 2), rng.choice([0, length / speed]))
        probes = [(rng.random(), case.span * rng.random()) for _ in range(2000)]
        exact, fields = [case.exact(*probe) for probe in probes], []
        for (x0, t0), side, c, size in [(start, length, speed, 10 ** rng.uniform(-6, 6)), ((0, 0), 1, 1, 1)]:
            with tempfile.TemporaryDirectory() as scratch:
                points = Path(scratch, "points.csv")
                points.write_text("x,t\n" + "".join(f"{x0 + side * x},{t0 + side / c * t}\n" for x, t in probes))
                summary, found = train(
                    args.binary, write(Path(scratch), case, (x0, t0), side, c, size), points, *options
                )
            fields.append([value / size for value in found])
        errors.append(relative_l2(fields[0], exact))
        gaps.append(relative_l2(*fields))
        times.append(summary["train_seconds"])
        ends = "-".join(kind for kind, _, _ in case.faces) + " damped" * bool(case.damping)
        print(
            f"{family.__name__:9}{ends:27}{wavelengths:5.1f} wavelengths {periods:5.1f} periods  L2 {errors[-1]:.1e}",
            end="",
        )
        print(
            f"  twin {gaps[-1]:.0e}  reference's own error {summary['reference_error']:.0e}  {times[-1]:.1f} s",
            flush=True,
        )
    print(f"worst {max(errors):.1e}, median {statistics.median(errors):.1e}, largest gap between twins {max(gaps):.1e}")
    print(f"seconds: median {statistics.median(times):.1f}, most {max(times):.1f}")
    twins_agree = all(gap <= 3 * error + 1e-9 for gap, error in zip(gaps, errors, strict=True))
    return max(errors) <= 1e-2 and statistics.median(errors) <= 1e-5 and twins_agree


if __name__ == "__main__":
    sys.exit(not main())
