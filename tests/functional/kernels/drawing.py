"""What the kernels' tests share."""

import numpy as np
import pytest

from functional.kernels.cpu.native import library

needs_native = pytest.mark.skipif(
    isinstance(library.library(), library.Unavailable), reason=f"needs the native kernels: {library.library()[0]}"
)
MASKS = ["none", "padded", "holes", "weights"]


def seeds(quick, thorough):
    return pytest.mark.parametrize(
        "seed", [*range(quick), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(quick, thorough))]
    )


def pick(rng, options):
    return options[rng.integers(len(options))]


def draw_mask(rng, kind, batch, steps):
    if kind == "none":
        return None
    mask = (
        np.arange(steps) < rng.integers(steps + 1, size=(batch, 1))
        if kind == "padded"
        else rng.random((batch, steps)) < 0.7
    )
    mask[rng.integers(batch)] = False
    return mask * (rng.uniform(0.2, 2, mask.shape) if kind == "weights" else 1.0)
