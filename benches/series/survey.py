"""Solve random discs and flat layers in 2D, steady and pulsed, and compare each with its series or integral.

    python benches/series/survey.py target/release/pinnwave [NUMBER]... [--seed N] [--count N] [--keep DIR]

It needs NumPy, SciPy and GNU time. The longest side is 2 to 60 wavelengths of the background, at a pulse's centre
frequency. The exit status is 0 when every error is within 1e-3.
"""

import argparse
import math
import random
import sys
import tempfile
from pathlib import Path

import numpy as np
from discs import Disc
from layers import Stack
from problems import Problem, Units, plane_wave, solve
from waves import Array, Material, Plane, Point, Pulse, Source

TARGET = 1e-3
# Flat layers, or the core of a disc. They come in turn, each steady and then pulsed, so that every seed has them all.
KINDS = ["slow", "layers", "fast", "neumann", "layers", "dirichlet"]
SPEEDS = {"slow": (0.55, 0.9), "fast": (1.1, 2.0)}
WATER = Units(speed=1500.0, density=1000.0, frequency=5e5, amplitude=6e4)
AIR = Units(speed=343.0, density=1.2, frequency=1e3, amplitude=2.0)


def log_uniform(dice: random.Random, low: float, high: float) -> float:
    return math.exp(dice.uniform(math.log(low), math.log(high)))


def material(dice: random.Random, side: float, kind: str = "") -> Material:
    speed = dice.uniform(*SPEEDS[kind or dice.choice(list(SPEEDS))])
    # A third are lossy, by 0.5 to 5 nepers over the side of the box.
    damping = 2 * speed * log_uniform(dice, 0.5, 5) / side if dice.random() < 1 / 3 else 0.0
    return Material(speed, log_uniform(dice, 0.25, 4), damping)


def within(dice: random.Random, low: Array, high: Array) -> Array:
    return np.array([dice.uniform(a, b) for a, b in zip(low, high, strict=True)])


def disc(
    dice: random.Random, kind: str, low: Array, high: Array, is_point: bool, is_pulsed: bool
) -> tuple[Disc, Source]:
    size = high - low
    radius = dice.uniform(0.1, 0.3) * min(size)
    centre = within(dice, low + 0.1 * size + radius, high - 0.1 * size - radius)
    core = material(dice, max(size), kind) if kind in SPEEDS else kind
    if dice.random() < 0.3:
        body = Disc(centre, [dice.uniform(0.5, 0.9) * radius, radius], core, [material(dice, max(size))])
    else:
        body = Disc(centre, [radius], core, [])
    if not is_point:
        angle = dice.uniform(0, math.tau)
        return body, plane_wave(np.array([math.cos(angle), math.sin(angle)]), low, high, is_pulsed)
    while True:
        position = within(dice, low + 0.05 * size, high - 0.05 * size)
        if math.dist(position, centre) > 1.2 * radius:
            return body, Point(position)


def stack(dice: random.Random, low: Array, high: Array, is_point: bool, is_pulsed: bool) -> tuple[Stack, Source]:
    size = high - low
    axis = dice.randrange(2)
    normal = np.zeros(2)
    normal[axis] = dice.choice([-1, 1])
    entry = min(low @ normal, high @ normal)
    # Interfaces lie in separate tenths of the depth, from the fourth to the ninth.
    tenths = sorted(dice.sample(range(3, 9), dice.randint(1, 4)))
    starts = [entry + (tenth + dice.uniform(0.05, 0.95)) / 10 * size[axis] for tenth in tenths]
    sides = dice.choice(["absorbing"] * 3 + ["neumann", "periodic"] + ["dirichlet"] * is_point)
    body = Stack(normal, starts, [material(dice, max(size)) for _ in starts], sides, (low[1 - axis], high[1 - axis]))
    if not is_point:
        return body, plane_wave(normal, low, high, is_pulsed)
    position = within(dice, low + 0.05 * size, high - 0.05 * size)
    position[axis] = normal[axis] * (entry + dice.uniform(0.05, 0.27) * size[axis])
    return body, Point(position)


def draw(seed: int, number: int) -> Problem:
    dice = random.Random(f"{seed} {number}")
    side = log_uniform(dice, 2, 60)
    size = np.array(dice.sample([side, max(2, dice.uniform(0.6, 1) * side)], 2))
    low = -size * dice.choice([0, 0.5, dice.random()])
    is_pulsed = number % 2 == 1
    is_point = dice.random() < 0.6
    kind = KINDS[number // 2 % len(KINDS)]
    setting = (low, low + size, is_point, is_pulsed)
    body, source = stack(dice, *setting) if kind == "layers" else disc(dice, kind, *setting)
    cycles = dice.randint(2, 4)
    # The signal lasts √8 periods for each cycle, and then has about the time to cross the box.
    pulse = Pulse(cycles, math.sqrt(8) * cycles + dice.uniform(0.8, 1.3) * side) if is_pulsed else None
    return Problem(low, low + size, body, source, pulse, dice.choice([Units(), Units(), WATER, AIR]))


def describe(problem: Problem) -> str:
    body = problem.body
    if isinstance(body, Stack):
        shape = f"{len(body.starts)} layers, {body.sides}"
    elif isinstance(body.core, str):
        shape = f"{'hard' if body.core == 'neumann' else 'soft'} disc"
    else:
        shape = f"{'fast' if body.core.speed > 1 else 'slow'} disc"
    if isinstance(body, Disc) and body.coatings:
        shape += ", coated"
    source = "plane" if isinstance(problem.source, Plane) else "point"
    return f"{'pulsed' if problem.pulse else 'steady'} {source} {shape:19} {max(problem.high - problem.low):4.1f}"


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("numbers", nargs="*", type=int, help="run only these; the odd ones are pulsed")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, default=30)
    parser.add_argument("--solver", choices=["train", "fdm"], default="train")
    parser.add_argument("--keep", type=Path, help="a folder for the problem files")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    args = parser.parse_intermixed_args()
    options = [word for pair in args.set for word in ("--set", pair)]
    if args.keep:
        args.keep.mkdir(parents=True, exist_ok=True)

    numbers = args.numbers or range(args.count)
    short = []
    print(f"{'problem':>11}{'side':>30}   error estimated l2_relative exit  train s  total s  reference")
    for number in numbers:
        problem = draw(args.seed, number)
        with tempfile.TemporaryDirectory() as scratch:
            config = Path(args.keep or scratch, f"seed{args.seed}_{number}.toml")
            result = solve(args.binary, args.solver, problem, config, Path(scratch), options)
        errors = f"{result.error:7.1e} {result.figure('estimated_error'):9.1e} {result.figure('l2_relative'):11.1e}"
        seconds = f"{result.figure('train_seconds'):8.2f} {result.seconds:8.2f}"
        remark = result.complaint or result.summary.get("reference", "")
        print(f"{number:3} {describe(problem)} {errors} {result.status:4} {seconds}  {remark}", flush=True)
        if not result.error <= TARGET:
            short.append(number)
    print(f"{len(numbers) - len(short)} of {len(numbers)} reach {TARGET:.0e}", *(["; short:", *short] if short else []))
    return not short


if __name__ == "__main__":
    sys.exit(not main())
