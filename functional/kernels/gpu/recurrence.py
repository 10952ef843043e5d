"""Recurrent layers with only ``h @ u`` inside the loop over time.

An accelerator runs one large product far faster than many small ones. So the input is projected before the loop, and
the gradients of both weights are products after it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import jax
import jax.numpy as jnp
from jax import Array

from functional.core.layer import Carry, Context, Forward, Inputs, Params
from functional.core.signals import Signal, fill_padding, masked
from functional.kernels.rewriting import Twins
from functional.layers.recurrent import GRU, LSTM, Recurrent, SimpleRNN, State

_Outputs = tuple[Array, State]
_Saved = tuple[Callable[[_Outputs], tuple[Array, Params, State, Signal]], Array]


@dataclass(frozen=True)
class Hoisted(Recurrent):
    """A recurrent layer whose step is a function of ``x @ w + b`` and ``h @ u``."""

    def mix(self, params: Params, state: State, projected: Array, recalled: Array) -> State:
        """The state that follows ``state``, given those two."""
        raise NotImplementedError

    def forward(self, params: Params, statistics: Params, carry: Carry, inputs: Inputs, context: Context) -> Forward:
        if not getattr(self, "reset_after", True):  # such a GRU has two products in turn
            return super().forward(params, statistics, carry, inputs, context)
        ((x, mask),) = inputs
        first, x = self.start(carry, x), x if self.on_padding == "ignore" else fill_padding(x, mask)
        steps = Signal(x.swapaxes(0, 1) @ params["w"] + params["b"], None if mask is None else mask.swapaxes(0, 1))
        others = {name: value for name, value in params.items() if name not in ("w", "u", "b")}
        ys, last = _recur(self, params["u"], others, first, steps)
        return Signal(ys.swapaxes(0, 1), mask), statistics, last


@dataclass(frozen=True)
class HoistedSimpleRNN(Hoisted, SimpleRNN):
    """The accelerators' twin of `SimpleRNN`."""

    def mix(self, params: Params, state: State, projected: Array, recalled: Array) -> State:
        return {"h": self.activation(projected + recalled)}


@dataclass(frozen=True)
class HoistedLSTM(Hoisted, LSTM):
    """The accelerators' twin of `LSTM`."""

    def mix(self, params: Params, state: State, projected: Array, recalled: Array) -> State:
        return self.cell(params, state, jnp.split(projected + recalled, 4, -1))


@dataclass(frozen=True)
class HoistedGRU(Hoisted, GRU):
    """The accelerators' twin of `GRU`."""

    def mix(self, params: Params, state: State, projected: Array, recalled: Array) -> State:
        (x_r, x_z, x_c), (h_r, h_z, h_c) = jnp.split(projected, 3, -1), jnp.split(recalled, 3, -1)
        r, z = self.gate(x_r + h_r), self.gate(x_z + h_z)
        return {"h": z * state["h"] + (1 - z) * self.activation(x_c + r * (h_c + params["recurrent_b"]))}


TWINS: Twins = {SimpleRNN: HoistedSimpleRNN, LSTM: HoistedLSTM, GRU: HoistedGRU}


def _scan(
    layer: Hoisted, u: Array, zeros: Array, params: Params, first: State, steps: Signal
) -> tuple[_Outputs, Array]:
    """Also returns each step's ``h`` before it. ``zeros`` are added to ``h @ u``, to catch the gradient of that."""

    @partial(jax.checkpoint, prevent_cse=False)  # the gates are cheaper to work out again than to store
    def cell(state: State, now: Signal, recalled: Array) -> tuple[State, Array]:
        new = layer.mix(params, state, now.value, recalled)
        return layer.carried(state, new, now.mask), masked(new["h"], now.mask)

    def advance(state: State, given: tuple[Signal, Array]) -> tuple[State, tuple[Array, Array]]:
        new, y = cell(state, given[0], state["h"] @ u + given[1])
        return new, (y, state["h"])

    last, stacked = jax.lax.scan(advance, first, (steps, zeros), reverse=layer.reverse)
    return (stacked[0], last), stacked[1]


@partial(jax.custom_vjp, nondiff_argnums=(0,))
def _recur(layer: Hoisted, u: Array, params: Params, first: State, steps: Signal) -> _Outputs:
    return _scan(layer, u, jnp.zeros_like(steps.value), params, first, steps)[0]


def _record(layer: Hoisted, u: Array, params: Params, first: State, steps: Signal) -> tuple[_Outputs, _Saved]:
    zeros = jnp.zeros_like(steps.value)
    outputs, pull_back, before = jax.vjp(partial(_scan, layer, u), zeros, params, first, steps, has_aux=True)
    return outputs, (pull_back, before)


def _pull_back(layer: Hoisted, saved: _Saved, cotangents: _Outputs) -> tuple[Array, Params, State, Signal]:
    pull_back, before = saved
    d_recalled, d_params, d_first, d_steps = pull_back(cotangents)
    return jnp.einsum("tbh,tbg->hg", before, d_recalled), d_params, d_first, d_steps


_recur.defvjp(_record, _pull_back)
