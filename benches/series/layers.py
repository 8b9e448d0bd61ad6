"""Flat layers in two dimensions, as a sum of waves exp(i kx x ± i kz z), with z across the layers and x along them.

A plane wave is the one term kx = 0. A point is Sommerfeld's integral over kx in the open, and a sum of modes in a duct.
"""

import math
from dataclasses import dataclass

import numpy as np
import waves
from waves import BACKGROUND, Array, Material, Plane, Source


@dataclass(frozen=True)
class Stack:
    """Layers that start at these values of z = normal·position. The source is in the background before them.

    `sides` is the boundary type at the two `ends` of x.
    """

    normal: Array
    starts: list[float]
    materials: list[Material]
    sides: str
    ends: tuple[float, float]

    @property
    def axis(self) -> int:
        return int(np.argmax(abs(self.normal)))

    def steady(self, source: Source, places: Array, omega: complex) -> Array:
        # The terms separate, so places that share an x or a z share that work.
        z, z_index = np.unique(places @ self.normal, return_inverse=True)
        if isinstance(source, Plane):
            origin = source.origin @ self.normal
            direct = np.exp(1j * omega * (z - origin))
            arriving = np.exp(1j * omega * (self.starts[0] - origin))
            return (arriving * self.scattered(np.zeros(1), z, omega)[:, 0] + (z < self.starts[0]) * direct)[z_index]

        x, x_index = np.unique(places[:, 1 - self.axis], return_inverse=True)
        origin = source.position @ self.normal
        # Beyond every material's wavenumber, a term dies away with the distance in z from the source.
        largest = max(abs(material.wavenumber(omega)) for material in [BACKGROUND, *self.materials])
        highest = math.hypot(largest, waves.DECAY / abs(z - origin).min())
        kx, along = self.modes(x[:, None], source.position[1 - self.axis], highest)
        kz = np.sqrt(omega**2 - kx**2 + 0j)
        across = np.exp(1j * kz * (self.starts[0] - origin)) * self.scattered(kx, z, omega)
        before = z < self.starts[0]
        across[before] += np.exp(1j * kz * abs(z[before, None] - origin))
        return (along @ (0.5j / kz * across).T)[x_index, z_index]

    def modes(self, x: Array, source: float, highest: float) -> tuple[Array, Array]:
        """Wavenumbers kx up to `highest`, and functions of x with those that add up to δ(x - source)."""
        low, high = self.ends
        width = high - low
        if self.sides == "absorbing":
            # The path dips below the branch points and the poles of guided waves, at the cost of a factor of e⁴ in
            # the cosine. The midpoint rule's error is exp(-2π dip/step), or its square root near the origin.
            dip = 4 / width
            step = math.pi * dip / waves.DECAY
            s = np.arange(step / 2, highest, step)
            bend = np.tanh(s / dip)
            kx = s - 1j * dip * bend
            return kx, np.cos(kx * (x - source)) * (1 - 1j * (1 - bend**2)) * step / math.pi
        kx = np.arange(0, highest, (math.tau if self.sides == "periodic" else math.pi) / width)
        weights = np.where(kx, 2, 1) / width
        if self.sides == "periodic":
            return kx, weights * np.cos(kx * (x - source))
        shape = np.cos if self.sides == "neumann" else np.sin
        return kx, weights * shape(kx * (x - low)) * shape(kx * (source - low))

    def scattered(self, kx: Array, z: Array, omega: complex) -> Array:
        """The reflected and transmitted field at [z, kx], of a wave that is 1 on the first interface.

        This is the transfer matrix as a recursion of reflection coefficients, in which no exponential grows.
        """
        materials = [BACKGROUND, *self.materials]
        kz = [np.sqrt(material.wavenumber(omega) ** 2 - kx**2) for material in materials]
        admittances = [k / material.density for k, material in zip(kz, materials, strict=True)]
        edges = [self.starts[0], *self.starts]
        last = len(self.starts)
        crossings = [np.exp(1j * kz[i] * (edges[i + 1] - edges[i])) for i in range(last)]

        # The backward wave over the forward one, at both ends of each layer.
        at_start, at_end = np.zeros((2, last + 1, len(kx)), complex)
        for i in reversed(range(last)):
            ours = admittances[i] * (1 + at_start[i + 1])
            behind = admittances[i + 1] * (1 - at_start[i + 1])
            at_end[i] = (ours - behind) / (ours + behind)
            at_start[i] = at_end[i] * crossings[i] ** 2

        field = np.zeros((len(z), len(kx)), complex)
        layer = np.searchsorted(self.starts, z)
        forward = np.ones(len(kx))
        for i in range(last + 1):
            here = layer == i
            if i > 0:
                field[here] = forward * np.exp(1j * kz[i] * (z[here, None] - edges[i]))
            if i < last:
                forward = forward * crossings[i]
                field[here] += forward * at_end[i] * np.exp(1j * kz[i] * (edges[i + 1] - z[here, None]))
                forward = forward * (1 + at_end[i]) / (1 + at_start[i + 1])
        return field
