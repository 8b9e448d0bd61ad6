"""Random forward problems with a narrow part or a point source, and their closed forms.

Each is written in a unit box with a speed of 1. A narrow part is from 1e-1 down to 1e-5 of the box or the span.
"""

import math
import random
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

Array = Any  # NumPy's arrays have no types where it is not installed.


@dataclass
class Case:
    text: str
    axes: str
    points: Array
    exact: Array


def log_uniform(dice: random.Random, low: float, high: float) -> float:
    return math.exp(dice.uniform(math.log(low), math.log(high)))


class Pulse:
    """A rectangle or a Gaussian of area 1."""

    def __init__(self, dice: random.Random) -> None:
        self.is_square = dice.random() < 0.5
        self.width = log_uniform(dice, 1e-5, 1e-1)
        self.centre = dice.uniform(0.3, 0.6)
        self.scale = self.width / 2
        self.reach = self.scale * (1 if self.is_square else 6)

    def text(self, axis: str) -> str:
        if self.is_square:
            return f"(abs({axis} - {self.centre}) < {self.scale})/{self.width}"
        return f"exp(-(({axis} - {self.centre})/{self.scale})^2)/({self.scale}*sqrt(pi))"

    def value(self, x: Array) -> Array:
        s = (x - self.centre) / self.scale
        return (abs(s) < 1) / self.width if self.is_square else np.exp(-s * s) / (self.scale * math.sqrt(math.pi))

    def integral(self, x: Array) -> Array:
        s = (x - self.centre) / self.scale
        return 0.5 + 0.5 * (np.clip(s, -1, 1) if self.is_square else special.erf(s))

    def against(self, kernel: Callable[[Array], Array], low: Array, high: Array) -> Array:
        """The integral of the pulse times a smooth kernel, between each pair of limits."""
        low, high = (np.clip(end, self.centre - self.reach, self.centre + self.reach) for end in (low, high))
        nodes, weights = np.polynomial.legendre.leggauss(64)
        places = (low + (high - low) * (node + 1) / 2 for node in nodes)
        return sum(w * self.value(x) * kernel(x) for x, w in zip(places, weights, strict=True)) * (high - low) / 2


class Signal:
    """A Ricker wavelet, a tone burst or a Gaussian pulse, with its Laplace transform on the line Re s = DECAY."""

    PERIOD, SAMPLES, DECAY = 4.0, 1 << 14, 5.0

    def __init__(self, dice: random.Random, highest: float) -> None:
        self.kind = dice.choice(["ricker", "tone_burst", "gaussian_pulse"])
        self.frequency = dice.uniform(0.5, 1) * highest
        cycles = "" if self.kind == "ricker" else ", cycles = 2"
        self.text = f"{{ type = '{self.kind}', frequency = {self.frequency}{cycles} }}"
        self.times = np.arange(self.SAMPLES) * self.PERIOD / self.SAMPLES
        self.s = self.DECAY + 2j * np.pi * np.fft.rfftfreq(self.SAMPLES, self.times[1])
        self.transform = np.fft.rfft(self.value(self.times) * np.exp(-self.DECAY * self.times))

    def value(self, t: Array) -> Array:
        phase = self.frequency * t
        if self.kind == "ricker":
            square = (np.pi * (phase - 1.5)) ** 2
            shape = (1 - 2 * square) * np.exp(-square)
        elif self.kind == "tone_burst":
            shape = np.sin(2 * np.pi * phase) * np.sin(np.pi * phase / 2) ** 2 * (phase < 2)
        else:
            shape = np.sin(2 * np.pi * (phase - 8**0.5)) * np.exp(-2 * (phase - 8**0.5) ** 2)
        return shape * (t > 0)

    def traces(self, positions: list[list[float]], response: Callable[..., Array]) -> tuple[Array, Array]:
        """Points over the unit span at each position, and the field there of a system with this response."""
        kept = np.arange(0, int(self.SAMPLES / self.PERIOD), 16)
        t = self.times[kept]
        points = [[*position, time] for position in positions for time in t]
        damped = [np.fft.irfft(self.transform * response(*position))[kept] for position in positions]
        return np.array(points), (np.array(damped) * np.exp(self.DECAY * t)).ravel()


def scattered(dice: random.Random) -> tuple[Array, Array, Array]:
    points = np.random.default_rng(dice.getrandbits(32)).random((40_000, 2))
    return points, points[:, 0], points[:, 1]


def line(left: str, right: str, rest: str, medium: str = "{ speed = 1 }") -> str:
    faces = f"boundary = {{ x_min = {left}, x_max = {right} }}"
    return f"domain = {{ x = [0, 1], t = [0, 1] }}\nmedium = {medium}\n{faces}\n{rest}\n"


def kick(dice: random.Random) -> Case:
    """A short force on one mode of a string, which may be swinging already."""
    pulse, k, swing = Pulse(dice), math.pi * dice.randint(1, 3), dice.choice([0, 0.3])
    points, x, t = scattered(dice)
    source = f"initial.u = '{swing}*sin(pi*x)'\nsource = [{{ value = 'sin({k}*x)*{pulse.text('t')}' }}]"
    answer = pulse.against(lambda tau: np.sin(k * (t - tau)) / k, 0 * t, t)
    exact = swing * np.sin(np.pi * x) * np.cos(np.pi * t) + np.sin(k * x) * answer
    return Case(line("'dirichlet'", "'dirichlet'", source), "xt", points, exact)


def hammer(dice: random.Random) -> Case:
    """A narrow initial velocity, by d'Alembert's formula and its images."""
    pulse, (face, sign) = Pulse(dice), dice.choice([("'dirichlet'", -1), ("'neumann'", 1), ("'absorbing'", 0)])
    points, x, t = scattered(dice)

    def swept(centre: Array) -> Array:
        return (pulse.integral(centre + t) - pulse.integral(centre - t)) / 2

    exact = swept(x) + sign * (swept(-x) + swept(2 - x))
    return Case(line(face, face, f"initial.u_t = '{pulse.text('x')}'"), "xt", points, exact)


def tap(dice: random.Random) -> Case:
    """A short pulse on one end: of the slope, which sends a step, or of the value, which sends the pulse itself."""
    pulse, kind = Pulse(dice), dice.choice(["neumann", "neumann", "dirichlet"])
    points, x, t = scattered(dice)
    exact = pulse.integral(t - x) if kind == "neumann" else pulse.value(t - x)
    return Case(line(f"{{ type = '{kind}', value = '{pulse.text('t')}' }}", "'absorbing'", ""), "xt", points, exact)


def narrow_source(dice: random.Random) -> Case:
    pulse, omega = Pulse(dice), dice.uniform(5, 30)
    points, x, t = scattered(dice)

    def sent(place: Array) -> Array:
        age = np.maximum(t - abs(x - place), 0)
        return (age - np.sin(2 * omega * age) / (2 * omega)) / 4

    exact = pulse.against(sent, x - t, x) + pulse.against(sent, x, x + t)
    source = f"source = [{{ value = '{pulse.text('x')}*sin({omega}*t)^2' }}]"
    return Case(line("'absorbing'", "'absorbing'", source), "xt", points, exact)


Layer = tuple[float, float, float]  # where it starts, its speed, its density


def outgoing(s: Array, layers: list[Layer], x: float, end: float, start: tuple[float, float]) -> tuple[Array, Array]:
    """u and u_x/(sρ) at x, for the solution that has the values `start` at `end`; by transfer matrices."""
    u, flux = start[0] + 0 * s, start[1] + 0 * s
    edges = sorted([layer[0] for layer in layers if min(x, end) < layer[0] < max(x, end)] + [x, end], reverse=x < end)
    for here, there in zip(edges, edges[1:], strict=False):
        _, speed, density = [layer for layer in layers if layer[0] <= (here + there) / 2][-1]
        phase, impedance = s * (there - here) / speed, speed * density
        u, flux = (
            u * np.cosh(phase) + impedance * flux * np.sinh(phase),
            u / impedance * np.sinh(phase) + flux * np.cosh(phase),
        )
    return u, flux


def material(dice: random.Random) -> tuple[float, float]:
    """As air, fat, bone or steel are to water."""
    return dice.choice([(0.23, 0.0012), (0.96, 0.92), (1.87, 1.85), (3.9, 7.8)])


def thin_layer(dice: random.Random) -> Case:
    width, place, (speed, density) = log_uniform(dice, 1e-5, 1e-1), dice.uniform(0.1, 0.4), material(dice)
    signal, layers = Signal(dice, 12), [(0.0, 1.0, 1.0), (place, speed, density), (place + width, 1.0, 1.0)]
    where = dice.choice([f"{place} < x < {place + width}", f"abs(x - {place + width / 2}) < {width / 2}"])
    medium = f"{{ speed = 1, density = 1, region = [{{ where = '{where}', speed = {speed}, density = {density} }}] }}"

    def response(x: float) -> Array:
        return outgoing(signal.s, layers, x, 1, (1, -1))[0] / outgoing(signal.s, layers, 0, 1, (1, -1))[0]

    text = line(f"{{ type = 'dirichlet', signal = {signal.text} }}", "'absorbing'", "", medium)
    return Case(text, "xt", *signal.traces([[dice.random()] for _ in range(100)], response))


def distance(dice: random.Random) -> float:
    """Of a point from a wall; 0 for one in five."""
    return 0.0 if dice.random() < 0.2 else log_uniform(dice, 1e-5, 0.3)


def point_on_line(dice: random.Random) -> Case:
    """A point at any distance from an end of any kind, or from an interface."""
    signal, (speed, density), edge = Signal(dice, 12), material(dice), dice.uniform(0.4, 0.6)
    face, start = dice.choice([("'dirichlet'", (0, 1)), ("'neumann'", (1, 0)), ("'absorbing'", (1, 1))])
    source = dice.choice([distance(dice), edge + dice.choice([-1, 1]) * (distance(dice) or 1e-6)])
    source = source or (1e-6 if face == "'dirichlet'" else 0)
    layers, s = [(0.0, 1.0, 1.0), (edge, speed, density)], signal.s

    def left(x: float) -> tuple[Array, Array]:
        return outgoing(s, layers, x, 0, start)

    def right(x: float) -> tuple[Array, Array]:
        return outgoing(s, layers, x, 1, (1, -1 / (speed * density)))

    wronskian = s * (left(source)[1] * right(source)[0] - left(source)[0] * right(source)[1])
    strength = 1 / (wronskian * (density if source > edge else 1))
    medium = (
        f"{{ speed = 1, density = 1, region = [{{ where = 'x > {edge}', speed = {speed}, density = {density} }}] }}"
    )
    text = line(face, "'absorbing'", f"source = [{{ position = [{source}], signal = {signal.text} }}]", medium)
    positions = [[dice.random()] for _ in range(100)]
    return Case(
        text, "xt", *signal.traces(positions, lambda x: strength * left(min(x, source))[0] * right(max(x, source))[0])
    )


def point_in_space(dice: random.Random) -> Case:
    """A point in 2D, in 3D or on an axis, at any distance from a face of any kind. In 2D it may be a small disc."""
    axes = dice.choice(["xy", "xy", "xy", "rz", "rz", "xyz"])
    signal = Signal(dice, 3 if axes == "xyz" else 6)
    face, sign = dice.choice([("dirichlet", -1), ("neumann", 1), ("absorbing", 0)])
    across = [0.0] if axes == "rz" else [dice.uniform(0.3, 0.7) for _ in axes[1:]]
    height = distance(dice) or (1e-6 if face == "dirichlet" else 0)
    source, image = [*across, height], [*across, -height]
    radius = log_uniform(dice, 1e-5, 1e-1) if axes == "xy" and dice.random() < 0.4 else 0
    if radius and signal.kind == "tone_burst":
        source[-1], image[-1], f = height + radius, -height - radius, signal.frequency
        disc = f"((x - {source[0]})^2 + (y - {source[1]})^2 < {radius}^2)/(pi*{radius}^2)"
        emitter = f"value = '{disc}*sin(2*pi*{f}*t)*sin(pi*{f}*t/2)^2*(t < 2/{f})'"
    else:
        radius, emitter = 0, f"position = {source}, signal = {signal.text}"

    def free(r: float) -> Array:
        if axes != "xy":
            return np.exp(-signal.s * r) / (4 * np.pi * r)
        form = 2 * special.iv(1, signal.s * radius) / (signal.s * radius) if radius else 1
        return form * special.kv(0, signal.s * r) / (2 * np.pi)

    def response(*position: float) -> Array:
        return free(math.dist(position, source)) + sign * free(math.dist(position, image))

    positions = [[dice.random() for _ in axes] for _ in range(60)]
    positions += [[*position[:-1], 0.0] for position in positions[:10]]
    positions = [position for position in positions if math.dist(position, source) > radius + 0.1]
    sides = ", ".join(f"{axis} = [0, 1]" for axis in axes + "t")
    faces = f"boundary = {{ default = 'absorbing', {axes[-1]}_min = '{face}' }}"
    text = f"domain = {{ {sides} }}\nmedium.speed = 1\n{faces}\nsource = [{{ {emitter} }}]\n"
    return Case(text, axes + "t", *signal.traces(positions, response))


ON_A_LINE = [kick, hammer, tap, narrow_source, thin_layer, point_on_line]
