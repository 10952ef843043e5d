"""The counts that schedules and layers may follow."""

from typing import NamedTuple

from jax import Array


class Clock(NamedTuple):
    """How far training has come: the updates, epochs and examples finished so far. All are scalars."""

    step: Array | int = 0
    epoch: Array | int = 0
    examples: Array | int = 0
