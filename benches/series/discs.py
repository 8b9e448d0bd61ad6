"""Scattering by concentric discs or spheres, as a series of Bessel functions.

The order n has the radial parts J = z^-s J_(n+s)(z) and H = z^-s H_(n+s)(z), with s = 0 for a disc and 1/2 for a
sphere. At high orders J underflows and H overflows, so only their quotients and products are ever formed.
"""

import math
from dataclasses import dataclass

import numpy as np
import waves
from scipy import special
from waves import BACKGROUND, Array, Material, Plane, Source

# The pressure and the flux (1/ρ) ∂u/∂r on a wall, up to a common factor.
WALLS = {"neumann": (1.0, 0.0), "dirichlet": (0.0, 1.0)}


@dataclass(frozen=True)
class Radial:
    """Bessel functions of the orders n (rows) at the arguments z (columns), as f_0 and the ratios f_(n+1) / f_n."""

    z: Array
    first: Array
    ratios: Array

    def __truediv__(self, other: "Radial") -> Array:
        return np.cumprod(np.vstack([self.first / other.first, self.ratios[:-1] / other.ratios[:-1]]), axis=0)

    def __mul__(self, other: "Radial") -> Array:
        return np.cumprod(np.vstack([self.first * other.first, self.ratios[:-1] * other.ratios[:-1]]), axis=0)

    def slope(self) -> Array:
        """f'/f, from f_n' = (n/z) f_n - f_(n+1)."""
        return np.arange(len(self.ratios))[:, None] / self.z - self.ratios


def last_order(z: float) -> int:
    """Where J_n(z) has died away. Past n = z it falls as exp(-0.94 (n - z)^(3/2) / √z)."""
    return int(z + (1.1 * waves.DECAY) ** (2 / 3) * math.cbrt(z) + waves.DECAY / 2)


@dataclass(frozen=True)
class Orders:
    """Both kinds obey f_(n-1) + f_(n+1) = 2(n + s)/z f_n, which is stable upwards for H and downwards for J."""

    count: int
    shift: float

    def outgoing(self, z: Array) -> Radial:
        z = np.atleast_1d(z)
        first = special.hankel1(self.shift, z)
        ratios = [special.hankel1(self.shift + 1, z) / first]
        inverse = 2 / z
        for n in range(1, self.count):
            ratios.append((n + self.shift) * inverse - 1 / ratios[-1])
        return Radial(z, first / z**self.shift, np.array(ratios))

    def regular(self, z: Array) -> Radial:
        # A trace of loss keeps the argument off the zeros of J, which a sphere of whole wavelengths would hit.
        z = np.atleast_1d(z) * (1 + 1e-15j)
        ratios = [np.zeros_like(z)]
        inverse = 2 / z
        for n in range(max(self.count, last_order(abs(z).max(initial=0))), 0, -1):
            ratios.append(1 / ((n + self.shift) * inverse - ratios[-1]))
        # The Wronskian gives a J_0 whose rounding cancels that of J_1 / J_0 near a zero.
        first = inverse / (
            1j * math.pi * (special.hankel1(self.shift + 1, z) - ratios[-1] * special.hankel1(self.shift, z))
        )
        return Radial(z, first / z**self.shift, np.array(ratios[::-1][: self.count]))

    def angular(self, cosine: Array) -> Array:
        """Scaled so that exp(iz cos θ) is the sum of iⁿ J_n(z) times these."""
        n = np.arange(self.count)[:, None]
        if self.shift:
            return math.sqrt(math.pi / 2) * (2 * n + 1) * special.eval_legendre(n, cosine)
        return np.where(n, 2, 1) * np.cos(n * np.arccos(np.clip(cosine, -1, 1)))


@dataclass(frozen=True)
class Disc:
    """A core, which is a material or a kind of wall, and its coatings. `radii` has the outer radius of each."""

    centre: Array
    radii: list[float]
    core: Material | str
    coatings: list[Material]

    def steady(self, source: Source, places: Array, omega: complex) -> Array:
        offsets = places - self.centre
        r = np.linalg.norm(offsets, axis=1)
        orders, axis, incident, direct = self.illumination(source, places, omega)
        terms = np.zeros((orders.count, len(r)), complex)

        # Outwards: what lies within each radius fixes the ratio of flux to pressure there.
        if isinstance(self.core, str):
            pressure, flux = WALLS[self.core]
        else:
            k = self.core.wavenumber(omega)
            rim = orders.regular(k * self.radii[0])
            here = r < self.radii[0]
            terms[:, here] = orders.regular(k * r[here]) / rim
            pressure, flux = 1.0, k / self.core.density * rim.slope()

        for material, inner, outer in zip(
            [*self.coatings, BACKGROUND], self.radii, [*self.radii[1:], None], strict=True
        ):
            # u = arriving J(kr)/J(k inner) + leaving H(kr)/H(k inner)
            k = material.wavenumber(omega)
            regular, outgoing = orders.regular(k * inner), orders.outgoing(k * inner)
            rim = orders.regular(k * outer) if outer else regular
            arriving = regular / rim if outer else incident
            j_flux, h_flux = (k / material.density * kind.slope() for kind in (regular, outgoing))
            leaving = -arriving * (j_flux * pressure - flux) / (h_flux * pressure - flux)
            within = r < inner
            if within.any():
                terms[:, within] *= (arriving + leaving) / pressure
            here = ~within & (r < (outer or math.inf))
            terms[:, here] = leaving * (orders.outgoing(k * r[here]) / outgoing)
            if outer:
                terms[:, here] += orders.regular(k * r[here]) / rim
                outgoing_rim = orders.outgoing(k * outer)
                left = leaving * (outgoing_rim / outgoing)
                pressure, flux = 1 + left, k / material.density * (rim.slope() + left * outgoing_rim.slope())

        series = (terms * orders.angular(offsets @ axis / r)).sum(axis=0)
        return series + (r >= self.radii[-1]) * direct

    def illumination(self, source: Source, places: Array, omega: complex) -> tuple[Orders, Array, Array, Array]:
        """The orders that matter, the axis of their angle, the source's orders on the rim, and its free field."""
        radius = self.radii[-1]
        count = last_order(abs(omega) * radius)
        if isinstance(source, Plane):
            orders = Orders(count, len(self.centre) / 2 - 1)
            phase = np.exp(1j * omega * ((self.centre - source.origin) @ source.direction))
            powers_of_i = Radial(None, np.array([phase]), np.full((count, 1), 1j))
            direct = np.exp(1j * omega * ((places - source.origin) @ source.direction))
            return orders, source.direction, powers_of_i * orders.regular(omega * radius), direct
        # Graf's addition theorem, whose terms fall no slower than (radius/distance)ⁿ.
        distance = math.dist(source.position, self.centre)
        orders = Orders(max(count, int(abs(omega) * radius + waves.DECAY / math.log(distance / radius))), 0)
        incident = 0.25j * (orders.outgoing(omega * distance) * orders.regular(omega * radius))
        direct = 0.25j * special.hankel1(0, omega * np.linalg.norm(places - source.position, axis=1))
        return orders, (source.position - self.centre) / distance, incident, direct
