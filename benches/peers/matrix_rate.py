"""The machine's matrix rate: the best of NumPy, PyTorch and JAX on a large product. Prints one JSON line."""

import json
import timeit
from typing import Any

import jax
import numpy as np
import torch

jax.config.update("jax_enable_x64", True)
SIZE = 3072


def rate(a: Any) -> float:
    return 2 * SIZE**3 / min(timeit.repeat(lambda: float((a @ a)[0, 0]), number=1, repeat=6)) / 1e9


matrices = {f"f{bits}": np.random.default_rng(0).random((SIZE, SIZE)).astype(f"float{bits}") for bits in (32, 64)}
libraries: list[Any] = [np.asarray, torch.from_numpy, jax.numpy.asarray]
print(json.dumps({name: max(rate(convert(a)) for convert in libraries) for name, a in matrices.items()}))
