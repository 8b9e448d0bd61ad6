"""What the exact answers share: materials, sources, and a pulse as a sum of steady waves.

Lengths are in wavelengths and times in periods, so the background has a speed and a density of 1. A steady field is
u = Re(U exp(-iωt)). Points are the rows of an array.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

Array = Any  # NumPy's arrays have no types where it is not installed.

# Every series and integral is cut where its terms have fallen by exp(-DECAY), which is 2e-9.
DECAY = 20.0


@dataclass(frozen=True)
class Material:
    speed: float = 1.0
    density: float = 1.0
    damping: float = 0.0

    def wavenumber(self, omega: complex) -> complex:
        return complex(omega * (1 + 1j * self.damping / omega) ** 0.5 / self.speed)


BACKGROUND = Material()


@dataclass(frozen=True)
class Point:
    """U = (i/4) H₀(kR), in two dimensions."""

    position: Array


@dataclass(frozen=True)
class Plane:
    """U = exp(ik direction·(x - origin))."""

    direction: Array
    origin: Array


Source = Point | Plane


@dataclass(frozen=True)
class Pulse:
    """The `gaussian_pulse` signal: sin(2πs) exp(-(s/width)²), where s is the time since its peak."""

    cycles: float
    span: float

    def response(self, steady: Callable[[complex], Array], times: Array) -> Array:
        """The field at `times[place, sample]`, from the steady field at each place.

        Fourier's integral is taken along Im ω = σ, clear of every resonance. Its midpoint rule adds copies of the
        field a `period` later, which are weaker by exp(-σ period).
        """
        width = self.cycles / math.sqrt(8)
        period = 2 * self.span
        step = math.tau / period
        # The sum is multiplied by up to exp(σ span), so the spectrum is followed that much further down.
        highest = math.tau + 2 * math.sqrt(1.5 * DECAY) / width
        omegas = np.arange(step / 2, highest, step) + 0.8j * DECAY / period
        negative, positive = (np.exp(-(((omegas + centre) * width / 2) ** 2)) for centre in (math.tau, -math.tau))
        spectrum = math.sqrt(math.pi) * width / 2j * (negative - positive) * np.exp(4j * omegas * width)
        terms = (
            weight * steady(omega)[:, None] * np.exp(-1j * omega * times)
            for weight, omega in zip(spectrum, omegas, strict=True)
        )
        return np.real(sum(terms)) * step / math.pi
