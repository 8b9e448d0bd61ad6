"""Evaluate a run with NumPy, SciPy and safetensors: python predict.py RUN_DIR POINTS.csv

The CSV has a header, and then the axes in order and t, in SI. One value is printed for each row.
"""

import sys
import tomllib
from typing import Any

import numpy as np
from safetensors import safe_open
from scipy import special

FUNCTIONS: list[Any] = [np.sin, np.cos, np.tan, np.exp, np.log, np.sqrt, np.sinh, np.cosh, np.tanh, np.arctan]
FUNCTIONS += [special.erf, np.floor]
ARITHMETIC = {2: np.add, 3: np.subtract, 4: np.multiply, 5: np.divide, 6: np.power}
ACTIVATIONS: dict[str, Any] = {
    "tanh": np.tanh,
    "sin": np.sin,
    "sigmoid": special.expit,
    "swish": lambda z: z * special.expit(z),
}

file: Any = safe_open(f"{sys.argv[1]}/weights.safetensors", "np")
header = tomllib.loads(file.metadata()["pinnwave"])
if "architecture" not in header:
    sys.exit("this run used local networks; evaluate it with `pinnwave predict`")
frame, architecture = header["frame"], header["architecture"]


def formula(name: str, points: Any) -> Any:
    done: list[Any] = []
    rows = iter(file.get_tensor(name))
    for code, parameter, *arguments in rows:
        a, b, c = (done[int(index)] if done else None for index in arguments)
        if code == 0:  # a constant
            done.append(np.full(len(points), parameter))
        elif code == 1:  # x, y, z or t
            done.append(points[:, int(parameter)])
        elif code in ARITHMETIC:
            done.append(ARITHMETIC[code](a, b))
        elif code == 7:
            done.append(np.where(np.greater(a, 0), b, c))
        elif code in (8, 9):
            done.append(special.jv(parameter, a) if code == 8 else FUNCTIONS[int(parameter)](a))
        elif code == 10:  # an entry of a table
            done.append(np.take(a, np.rint(b).astype(int), mode="clip"))
        else:  # a table, whose entries fill the next rows
            done.append(np.concatenate([next(rows) for _ in range(0, int(parameter), 5)]))
    return done[-1]


def network(window: str, values: Any) -> Any:
    slope = (
        architecture["adaptive_slope"] * file.get_tensor(f"{window}.slope") if "adaptive_slope" in architecture else 1
    )
    hidden = [lambda z: ACTIVATIONS[architecture["activation"]](slope * z)] * len(architecture["hidden"])
    for layer, activation in enumerate([*[np.sin] * (architecture["features"] > 0), *hidden, np.ravel]):
        weight, bias = (file.get_tensor(f"{window}.layer{layer}.{kind}") for kind in ("weight", "bias"))
        values = activation(values @ weight + bias)
    return values


table = np.loadtxt(sys.argv[2], delimiter=",", skiprows=1, ndmin=2)
points, u = np.zeros((len(table), 4)), np.zeros(len(table))
for column, axis in enumerate(frame["axes"]):
    scale = frame["duration" if axis["name"] == "t" else "length"]
    points[:, axis["index"]] = (table[:, column] - frame["origin"][axis["index"]]) / scale
owners = np.searchsorted([span[0] for span in header["spans"][1:]], points[:, 3], side="right")
with np.errstate(all="ignore"):
    for index in np.unique(owners):
        window, own = f"window{index}", points[owners == index]
        u[owners == index] = formula(f"{window}.lift", own)
        for part in (f"{window}.part{number}" for number in range(header["parts"])):
            inputs = np.column_stack([formula(f"{part}.input{i}", own) for i in range(architecture["inputs"])])
            u[owners == index] += formula(f"{part}.factor", own) * network(window, inputs)
np.savetxt(sys.stdout, frame["amplitude"] * u)
