"""Recurrent layers with a hand-written backward pass.

Only ``h @ u`` stays inside the loop over time. The input is projected in one product before it, and the gradient
of ``u`` is one product after it. A step's slices are read during the step before and travel in the carry, because
XLA does not vectorise arithmetic that it has fused with a dynamic slice.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from functional.kernels.indexing import as_matrix, has_fixed_shape, row, with_row
from functional.layer import Carry, Context, Forward, Inputs, Params
from functional.layers.recurrent import LSTM, Recurrent, SimpleRNN, State
from functional.signals import Signal, fill_padding, masked

_FEWEST_STEPS = 2
_SMALLEST_HALF = 8


@dataclass(frozen=True)
class TunedRecurrent(Recurrent):
    """A recurrent layer whose step is an element-wise `cell` of ``x @ w + h @ u + b``."""

    def cell(self, params: Params, state: State, z: Array) -> State:
        """The state that follows ``state``, given the pre-activations ``z [batch, gates * features]``."""
        raise NotImplementedError

    def advance(self, params: Params, state: State, z: Array, mask: Array | None) -> State:
        """`cell`, with the layer's rule for padding."""
        new = self.cell(params, state, z)
        if mask is None:
            return new
        if self.on_padding == "reset":
            return {name: masked(value, mask) for name, value in new.items()}
        return {name: jnp.where(mask[:, None] != 0, new[name], state[name]) for name in state}

    def forward(self, params: Params, statistics: Params, carry: Carry, inputs: Inputs, context: Context) -> Forward:
        ((x, mask),) = inputs
        first = self.start(carry, x)
        if not has_fixed_shape(x) or x.shape[1] < _FEWEST_STEPS or (mask is not None and mask.shape != x.shape[:2]):
            return super().forward(params, statistics, carry, inputs, context)
        halves = len(x) >= 2 * _SMALLEST_HALF
        cuts = (slice(len(x) // 2), slice(len(x) // 2, None)) if halves else (slice(None),)
        parts = [self._run(params, *jax.tree.map(lambda a, cut=cut: a[cut], (first, x, mask))) for cut in cuts]
        y, last = jax.tree.map(lambda *arrays: jnp.concatenate(arrays), *parts)
        return Signal(y, mask), statistics, last

    def _run(self, params: Params, first: State, x: Array, mask: Array | None) -> tuple[Array, State]:
        x, mask = jax.tree.map(lambda array: array.swapaxes(0, 1), (x, mask))
        gate = None if self.on_padding == "ignore" else mask
        z = (as_matrix(fill_padding(x, gate)) @ params["w"]).reshape(*x.shape[:2], -1)
        inner = {name: value for name, value in params.items() if name != "w"}
        hs, last = _recur(self, inner, first, z, gate)
        return (hs if self.on_padding == "reset" else masked(hs, mask)).swapaxes(0, 1), last


@dataclass(frozen=True)
class TunedSimpleRNN(TunedRecurrent, SimpleRNN):
    """The tuned twin of `SimpleRNN`."""

    def cell(self, params: Params, state: State, z: Array) -> State:
        return {"h": self.activation(z)}


@dataclass(frozen=True)
class TunedLSTM(TunedRecurrent, LSTM):
    """The tuned twin of `LSTM`."""

    def cell(self, params: Params, state: State, z: Array) -> State:
        i, f, g, o = jnp.split(z, 4, -1)
        if self.peepholes:
            i, f = i + params["peephole"][0] * state["c"], f + params["peephole"][1] * state["c"]
        c = self.gate(f) * state["c"] + self.gate(i) * self.activation(g)
        if self.peepholes:
            o = o + params["peephole"][2] * c
        return {"h": self.gate(o) * self.activation(c), "c": c}


class _Tape(NamedTuple):
    """What the backward pass reads, by step: the state before it, its pre-activations and its mask."""

    before: State
    z: Array
    mask: Array | None


def _order(steps: int, reverse: bool) -> tuple[int, Any]:
    """The first step, and each step with the one after it."""
    times = jnp.arange(steps)[:: -1 if reverse else 1]
    return steps - 1 if reverse else 0, (times, jnp.roll(times, -1))


def _forward(layer: TunedRecurrent, params: Params, first: State, z: Array, mask: Array | None) -> Any:
    def step(carried: Any, times: tuple[Array, Array]) -> tuple[Any, None]:
        (state, hs, before, z, (z_now, mask_now)), (now, following) = carried, times
        z_now = z_now + state["h"] @ params["u"] + params["b"]
        before = {name: with_row(before[name], now, state[name]) for name in state}
        state, z = layer.advance(params, state, z_now, mask_now), with_row(z, now, z_now)
        return (state, with_row(hs, now, state["h"]), before, z, row((z, mask), following)), None

    start, times = _order(len(z), layer.reverse)
    blank = jnp.zeros((len(z), *first["h"].shape), z.dtype)
    carried = first, blank, dict.fromkeys(first, blank), z, row((z, mask), start)
    last, hs, before, z, _ = lax.scan(step, carried, times)[0]
    return (hs, last), (params, _Tape(before, z, mask))


def _backward(layer: TunedRecurrent, saved: tuple[Params, _Tape], cotangents: tuple[Array, State]) -> Any:
    (params, tape), (d_hs, d_last) = saved, cotangents
    u_transposed = params["u"].T
    own = {name: value for name, value in params.items() if name not in ("u", "b")}

    def step(carried: Any, times: tuple[Array, Array]) -> tuple[Any, Array | None]:
        (d_state, d_own, z, (present, d_h)), (now, following) = carried, times
        pull_back = jax.vjp(layer.advance, own, *present)[1]
        d_step, d_state, d_z, d_mask = pull_back(d_state | {"h": d_state["h"] + d_h})
        d_state["h"] += d_z @ u_transposed
        z = with_row(z, now, d_z)  # one buffer holds the projection, then the pre-activations, then their gradient
        return (d_state, jax.tree.map(jnp.add, d_own, d_step), z, row((tape._replace(z=z), d_hs), following)), d_mask

    start, times = _order(len(tape.z), not layer.reverse)
    carried = d_last, jax.tree.map(jnp.zeros_like, own), tape.z, row((tape, d_hs), start)
    (d_first, d_own, d_z, _), d_mask = lax.scan(step, carried, times)
    d_params = d_own | {"u": as_matrix(tape.before["h"]).T @ as_matrix(d_z), "b": as_matrix(d_z).sum(0)}
    return d_params, d_first, d_z, d_mask if layer.reverse or d_mask is None else d_mask[::-1]


@partial(jax.custom_vjp, nondiff_argnums=(0,))
def _recur(layer: TunedRecurrent, params: Params, first: State, z: Array, mask: Array | None) -> Any:
    """Every step's ``h``, ``[time, batch, features]``, and the last state, from the projected input ``z``."""
    return _forward(layer, params, first, z, mask)[0]


_recur.defvjp(_forward, _backward)
