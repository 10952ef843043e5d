"""A bidirectional layer that skips its padding, as the native kernel does by itself.

The longest sequence shares a lane with the shortest, the second longest with the second shortest, and so on. A masked
step between the two clears the state. The loops stop where the fullest lane does, and no shape depends on the lengths.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from functional.core.layer import Carry, Context, Forward, Inputs, Params, unprefixed
from functional.core.signals import Signal, fill_padding, masked
from functional.kernels.cpu.indexing import as_matrix
from functional.kernels.cpu.native import recurrence as native
from functional.kernels.cpu.recurrence import TunedRecurrent
from functional.kernels.cpu.scanning import BLOCK, Steps, recur
from functional.layers.sequences import Bidirectional
from functional.layers.vertices import ElementWise, Merge

_FEWEST_LANES, _SMALLEST_PRODUCT = 8, 1 << 17  # multiplications in one step's ``h @ u``, to outweigh the loop's cost


class _Plan(NamedTuple):
    """Where each step ``[batch, time]`` lies among the flattened ``[time, lanes]``, and the reverse."""

    places: Array
    origins: Array
    count: Array  # type: ignore[assignment]


@dataclass(frozen=True)
class TunedBidirectional(Bidirectional):
    """The tuned twin of `Bidirectional`."""

    def forward(self, params: Params, statistics: Params, carry: Carry, inputs: Inputs, context: Context) -> Forward:
        ((x, mask),), layer = inputs, self.layer
        if not isinstance(layer, TunedRecurrent):
            return super().forward(params, statistics, carry, inputs, context)
        join = Merge() if self.mode == "concat" else ElementWise(self.mode)
        directions = ("forward", layer.reverse), ("backward", not layer.reverse)
        if mask is None or not _suits(layer, inputs[0]) or native.serves(layer, unprefixed("forward", params), x):
            ways = {name: replace(layer, reverse=reverse) for name, reverse in directions}
            ys = [way.forward(unprefixed(name, params), {}, None, inputs, context)[0] for name, way in ways.items()]
            return Signal(join.apply({}, *(y.value for y in ys)), mask), statistics, None

        holds = layer.on_padding == "hold"  # then a masked step does nothing, even in the middle
        kept = mask != 0 if holds else jnp.cumsum(mask[:, ::-1] != 0, 1)[:, ::-1] > 0
        plan = _plan(kept)
        weights = _take(jnp.ones_like(mask)[..., None] if holds else mask[..., None], plan.origins)[..., 0]
        steps = Steps(_take(fill_padding(x, mask), plan.origins), weights, plan.count)
        halves = []
        for name, reverse in directions:
            own, first = unprefixed(name, params), layer.start(None, steps.x.swapaxes(0, 1))
            own["b"] = jnp.tile(own["b"], (steps.x.shape[1], 1))
            y = _take(recur(replace(layer, on_padding="reset", reverse=reverse), own, first, steps)[0], plan.places)
            halves.append(masked(y, mask) if holds else y)
        return Signal(join.apply({}, *halves), mask), statistics, None


def _suits(layer: TunedRecurrent, x: Signal) -> bool:
    lanes = len(x.value) // 2
    large = lanes >= _FEWEST_LANES and lanes * layer.gates * layer.features**2 >= _SMALLEST_PRODUCT
    return large and layer.has_cell and layer.on_padding != "ignore" and layer.suits(x)


def _plan(kept: Array) -> _Plan:
    """The lanes for the steps ``kept [batch, time]``. Other steps' places and the gaps' origins are out of range."""
    batch, time = kept.shape
    lanes, length = -(-batch // 2), BLOCK * -(-(2 * time + 1) // BLOCK)
    sizes = kept.sum(1)
    order = jnp.argsort(-sizes)
    rank = jnp.argsort(order)
    lane = jnp.where(rank < lanes, rank, 2 * lanes - 1 - rank)
    start = jnp.where(rank < lanes, 0, sizes[order[lane]] + 1)
    places = jnp.where(kept, (start[:, None] + kept.cumsum(1) - 1) * lanes + lane[:, None], length * lanes)
    origins = jnp.full(length * lanes, kept.size).at[places.ravel()].set(jnp.arange(kept.size), mode="drop")
    return _Plan(places, origins.reshape(length, lanes), (start + sizes).max())


def _take(array: Array, rows: Array) -> Array:
    return as_matrix(array).at[rows].get(mode="fill", fill_value=0)
