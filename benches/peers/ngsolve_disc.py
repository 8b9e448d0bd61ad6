"""Solve the case disc_100 with NGSolve's high-order finite elements.

    python ngsolve_disc.py [--order 10] [--size 1.5] [--threads 2]

The unknown is the scattered field, with a matched layer outside. Prints one JSON line; the seconds include meshing.
"""

import argparse
import json
import math
import time
from pathlib import Path
from typing import Any

import ngsolve as ng
import numpy as np
from netgen.geom2d import SplineGeometry
from scipy.special import hankel1

PROBES = Path(__file__).resolve().parents[1] / "cases/large/disc_100.csv"
K = math.tau
HALF_SIDE = 50
SOURCE_Y = -40
RADIUS = 16
SPEED = 1.5
DENSITY = 1.8


def meshed(size: float) -> Any:
    low, high = (-HALF_SIDE, -HALF_SIDE), (HALF_SIDE, HALF_SIDE)
    edge = HALF_SIDE + 2 * size
    geometry = SplineGeometry()
    geometry.AddRectangle((-edge, -edge), (edge, edge), leftdomain=3, bc="end")
    geometry.AddRectangle(low, high, leftdomain=1, rightdomain=3, bc="open")
    geometry.AddCircle((0, 0), RADIUS, leftdomain=2, rightdomain=1, bc="rim")
    for index, name in enumerate(["water", "disc", "layer"], 1):
        geometry.SetMaterial(index, name)
    mesh = ng.Mesh(geometry.GenerateMesh(maxh=size))
    mesh.Curve(4)
    mesh.SetPML(ng.pml.Cartesian(low, high, 1j), "layer")
    return mesh


def scattered(mesh: Any, order: int) -> Any:
    # The Hankel function's far-field series, which is exact to 1e-9 on the disc.
    z = K * ng.sqrt(ng.x**2 + (ng.y - SOURCE_Y) ** 2)
    series = 1 - 0.125j / z - 9 / 128 / z**2 + 75j / 1024 / z**3
    incident = 0.25j * ng.sqrt(2 / math.pi / z) * ng.exp(1j * (z - math.pi / 4)) * series
    slope = ng.CF((incident.Diff(ng.x), incident.Diff(ng.y)))

    space = ng.H1(mesh, order=order, complex=True, dirichlet="end")
    u, v = space.TnT()
    stiffness = mesh.MaterialCF({"disc": 1 / DENSITY}, default=1)
    mass = mesh.MaterialCF({"disc": 1 / DENSITY / SPEED**2}, default=1)
    helmholtz = stiffness * ng.grad(u) * ng.grad(v) - K**2 * mass * u * v
    form = ng.BilinearForm(helmholtz * ng.dx, symmetric=True, condense=True).Assemble()
    contrast = (1 - stiffness) * slope * ng.grad(v) - K**2 * (1 - mass) * incident * v
    load = ng.LinearForm(contrast.Compile() * ng.dx("disc", bonus_intorder=order)).Assemble()

    # Static condensation: solve for the edges of the elements, then fill in their interiors.
    field = ng.GridFunction(space)
    load.vec.data += form.harmonic_extension_trans * load.vec
    field.vec.data = form.mat.Inverse(space.FreeDofs(True), inverse="sparsecholesky") * load.vec
    field.vec.data += form.harmonic_extension * field.vec
    field.vec.data += form.inner_solve * load.vec
    return field


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--order", type=int, default=10)
    parser.add_argument("--size", type=float, default=1.5, help="of an element, in wavelengths")
    parser.add_argument("--threads", type=int, default=2)
    args = parser.parse_args()
    ng.SetNumThreads(args.threads)
    ng.SetHeapSize(10**8)

    began, cpu_began = time.perf_counter(), time.process_time()
    with ng.TaskManager():
        mesh = meshed(args.size)
        field = scattered(mesh, args.order)
    times = {"seconds": time.perf_counter() - began, "cpu_seconds": time.process_time() - cpu_began}

    mesh.UnSetPML("layer")
    x, y, real, imaginary = np.loadtxt(PROBES, delimiter=",", skiprows=1).T
    found = field(mesh(x.copy(), y.copy()))[:, 0] + 0.25j * hankel1(0, K * np.hypot(x, y - SOURCE_Y))
    exact = real + 1j * imaginary
    error = np.linalg.norm(found - exact) / np.linalg.norm(exact)
    print(json.dumps({"peer": "ngsolve", "l2_relative": error, **times, "unknowns": field.space.ndof}))


if __name__ == "__main__":
    main()
