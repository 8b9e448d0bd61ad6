"""Random inverse problems in one dimension, with measurements from closed forms and noise of any colour.

A face at x = 0 drives a signal into a medium that is open at its far end. The closed forms are sums of arrivals, and
for damping the exact solution at each frequency. It needs NumPy.
"""

import math
import random
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[np.float64]
Wave = Callable[[Array], Array]
SAMPLES_A_PERIOD = 20
# Weaker arrivals are left out of a sum.
FAINT = 1e-9


@dataclass
class Scene:
    """What all kinds of problem share, in SI. The domain is a few wavelengths long."""

    dice: random.Random
    frequency: float
    speed: float
    length: float
    signal: str
    cycles: int

    def wave(self, t: Array) -> Array:
        """What the face does."""
        phase = np.maximum(t * self.frequency, 0)
        if self.signal == "ricker":
            square = (np.pi * (phase - 1.5)) ** 2
            return np.where(t > 0, (1 - 2 * square) * np.exp(-square), 0.0)
        rise, after = (self.cycles / 2, 0.0) if self.signal == "tone_burst" else (self.cycles, 1.0)
        envelope = np.where(phase < self.cycles, np.sin(np.pi * phase / (2 * rise)) ** 2, after)
        return np.asarray(np.sin(2 * np.pi * phase) * envelope)

    def face(self, amplitude: str = "1") -> str:
        cycles = "" if self.signal == "ricker" else f", cycles = {self.cycles}"
        return f'value = {amplitude}, signal = {{ type = "{self.signal}", frequency = {self.frequency}{cycles} }}'

    def sensors(self, low: float, high: float) -> list[float]:
        """One or several, between these shares of the length."""
        return [self.dice.uniform(low, high) * self.length for _ in range(self.dice.choice([1, 1, 2, 3, 5]))]

    def unknown(self, truth: float, low: float, high: float) -> str:
        """A guess within bounds; or one without any, which is within a factor of 1.6 of the truth."""
        if self.dice.random() < 0.5:
            return f"{{ guess = {self.dice.uniform(low, high)}, min = {low}, max = {high} }}"
        return f"{{ guess = {self.dice.uniform(max(low, truth / 1.6), min(high, truth * 1.6))} }}"

    def around(self, truth: float, factor: float) -> str:
        """A guess from a range that reaches up to `factor` to either side."""
        low, high = (truth * factor ** (side * self.dice.uniform(0.3, 1)) for side in (-1, 1))
        return self.unknown(truth, low, high)


@dataclass
class Case:
    # For each unknown: its true value, and what the file says.
    unknowns: dict[str, tuple[float, str]]
    medium: str
    face: str
    sensors: list[float]
    solution: Callable[[float, Array], Array]
    # When the last arrival that matters begins.
    arrival: float
    regions: list[str] = field(default_factory=list)


def speed(scene: Scene) -> Case:
    c, sensors = scene.speed, scene.sensors(0.3, 0.95)
    unknowns = {"c": (c, scene.around(c, 1.5))}
    return Case(unknowns, 'speed = "c"', scene.face(), sensors, lambda x, t: scene.wave(t - x / c), max(sensors) / c)


def speed_and_amplitude(scene: Scene) -> Case:
    plain, size = speed(scene), 10 ** scene.dice.uniform(-1, 5)
    unknowns = {**plain.unknowns, "size": (size, scene.around(size, 4))}
    face = scene.face('"size"')
    return Case(unknowns, plain.medium, face, plain.sensors, lambda x, t: size * plain.solution(x, t), plain.arrival)


def speed_and_delay(scene: Scene) -> Case:
    """It takes two sensors to tell them apart."""
    c, period = scene.speed, 1 / scene.frequency
    delay = scene.dice.uniform(2.2, 3.2) * period
    sensors = [scene.dice.uniform(0.1, 0.3) * scene.length, *scene.sensors(0.6, 0.95)]
    unknowns = {"c": (c, scene.around(c, 1.3)), "delay": (delay, scene.unknown(delay, 2 * period, 4 * period))}
    square = f"(pi*{scene.frequency}*(t - delay))^2"
    face = f'value = "(1 - 2*{square})*exp(-{square})"'

    def solution(x: float, t: Array) -> Array:
        squares = (np.pi * scene.frequency * (t - delay - x / c)) ** 2
        return np.asarray((1 - 2 * squares) * np.exp(-squares))

    return Case(unknowns, 'speed = "c"', face, sensors, solution, delay + max(sensors) / c)


def layered(wave: Wave, speeds: list[float], edges: list[float], x: float, t: Array) -> Array:
    """The sum of all arrivals at x. Layer i lies from edge i to the next, the last is open, and densities agree."""
    total = np.zeros_like(t)
    # Each ray enters a layer at a time, with a size and a direction.
    rays = [(0, 0.0, 1.0, 1)]
    while rays:
        layer, start, size, heading = rays.pop()
        if start > t[-1] or abs(size) < FAINT:
            continue
        c, beyond = speeds[layer], layer + heading
        if edges[layer] <= x < edges[layer + 1]:
            total += size * wave(t - start - abs(x - edges[layer + (heading < 0)]) / c)
        end = start + (edges[layer + 1] - edges[layer]) / c
        if beyond < 0:
            rays.append((layer, end, -size, 1))
        elif beyond < len(speeds):
            reflection = (speeds[beyond] - c) / (speeds[beyond] + c)
            rays += [(layer, end, size * reflection, -heading), (beyond, end, size * (1 + reflection), heading)]
    return total


def depth(scene: Scene) -> Case:
    """An interface, from its echo."""
    c, length = scene.speed, scene.length
    behind = c * scene.dice.uniform(1.3, 2.2)
    edge, sensors = scene.dice.uniform(0.45, 0.75) * length, scene.sensors(0.08, 0.3)
    return Case(
        {"depth": (edge, scene.unknown(edge, 0.35 * length, 0.9 * length))},
        f"speed = {c}",
        scene.face(),
        sensors,
        lambda x, t: layered(scene.wave, [c, behind], [0, edge, length], x, t),
        2 * edge / c,
        [f'where = "x > depth"\nspeed = {behind}'],
    )


def layer(scene: Scene) -> Case:
    """The speed in a layer, from behind it."""
    c, length = scene.speed, scene.length
    inside = c * scene.dice.uniform(1.1, 1.7)
    front, back = scene.dice.uniform(0.2, 0.35) * length, scene.dice.uniform(0.55, 0.7) * length
    return Case(
        {"c": (inside, scene.around(inside, 1.5))},
        f"speed = {c}",
        scene.face(),
        scene.sensors(0.75, 0.95),
        lambda x, t: layered(scene.wave, [c, inside, c], [0, front, back, length], x, t),
        length / c,
        [f'where = "{front} < x < {back}"\nspeed = "c"'],
    )


def damping(scene: Scene) -> Case:
    """u_tt + γ u_t = c² u_xx, and the traces end before anything could come back from the far end."""
    c, sensors = scene.speed, scene.sensors(0.15, 0.3)
    gamma = scene.dice.uniform(0.5, 2) * c / max(sensors)

    def solution(x: float, t: Array) -> Array:
        # A Laplace transform along Re s = decay, on a finer and longer grid, so that nothing wraps round.
        finer, longer = 8, 4
        times = np.arange(finer * longer * len(t)) * t[1] / finer
        decay = -math.log(FAINT) / times[-1]
        s = decay + 2j * np.pi * np.fft.rfftfreq(len(times), times[1])
        spectrum = np.fft.rfft(scene.wave(times) * np.exp(-decay * times)) * np.exp(-x / c * np.sqrt(s * (s + gamma)))
        return np.asarray((np.fft.irfft(spectrum) * np.exp(decay * times))[::finer][: len(t)])

    medium = f'speed = {c}\ndamping = "gamma"'
    unknowns = {"gamma": (gamma, scene.around(gamma, 3))}
    return Case(unknowns, medium, scene.face(), sensors, solution, max(sensors) / c)


def noise(dice: random.Random, traces: int, count: int) -> Array:
    """Of deviation 1: white, or low-pass, or in the signal's own band above a white floor."""
    cycles = np.fft.rfftfreq(4 * count) * SAMPLES_A_PERIOD
    low_pass = 1 / np.hypot(1, cycles / dice.uniform(0.3, 3))
    in_band = 0.03 + np.exp(-(((cycles - 1) / dice.uniform(0.5, 1)) ** 2))
    gains = dice.choice([np.ones_like(cycles), np.ones_like(cycles), low_pass, in_band])
    white = np.random.default_rng(dice.getrandbits(64)).standard_normal((traces, 4 * count))
    return np.asarray(np.fft.irfft(np.fft.rfft(white) * gains)[:, :count] / np.sqrt(np.mean(gains**2)))


def draw(dice: random.Random, folder: Path) -> tuple[Path, dict[str, float]]:
    """Writes a problem and its measurements into `folder`. Returns the file, and the true value of each unknown."""
    frequency, c = 10 ** dice.uniform(4, 6.5), dice.uniform(300, 3000)
    signal = dice.choice(["tone_burst", "ramped_sine", "ricker"])
    scene = Scene(dice, frequency, c, dice.uniform(3, 6) * c / frequency, signal, dice.choice([2, 3, 4]))
    case = dice.choice([speed, speed, speed_and_amplitude, speed_and_delay, depth, depth, layer, damping])(scene)
    periods = case.arrival * frequency + scene.cycles + dice.uniform(1, 3)
    t = np.arange(int(periods * SAMPLES_A_PERIOD)) / (SAMPLES_A_PERIOD * frequency)
    # The domain reaches so far that its end sends nothing back, where an open face would not be exact.
    length = (c * t[-1] + max(case.sensors)) / 2 if "gamma" in case.unknowns else scene.length
    traces = np.array([case.solution(x, t) for x in case.sensors])
    share = 0.001 * 300 ** dice.random()
    traces += share * np.abs(traces).max() * noise(dice, *traces.shape)
    rows = [
        f"{x},{time},{u}\n"
        for x, trace in zip(case.sensors, traces, strict=True)
        for time, u in zip(t, trace, strict=True)
    ]
    (folder / "traces.csv").write_text("".join(["x,t,u\n", *rows]))
    lines = [
        f"# The noise is {share:.2%} of the peak.",
        "[constants]",
        *(f"{name} = {typed}" for name, (_, typed) in case.unknowns.items()),
        f"[domain]\nx = [0, {length}]\nt = [0, {t[-1]}]",
        f"[medium]\n{case.medium}",
        *(f"[[medium.region]]\n{region}" for region in case.regions),
        f'[boundary]\nx_min = {{ type = "dirichlet", {case.face} }}\nx_max = {{ type = "absorbing" }}',
        '[data]\nfile = "traces.csv"\n',
    ]
    problem = folder / "search.toml"
    problem.write_text("\n".join(lines))
    return problem, {name: truth for name, (truth, _) in case.unknowns.items()}
