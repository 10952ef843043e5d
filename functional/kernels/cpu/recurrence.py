"""The tuned twins of the recurrent layers."""

from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from functional.core.layer import Carry, Context, Forward, Inputs, Params
from functional.core.signals import Signal, fill_padding, masked
from functional.kernels.cpu.indexing import has_fixed_shape
from functional.kernels.cpu.native import recurrence as native
from functional.kernels.cpu.scanning import Steps, recur
from functional.layers.recurrent import GRU, LSTM, Recurrent, SimpleRNN, State
from functional.layers.vertices import Merge

_FEWEST_STEPS = 2


@dataclass(frozen=True, kw_only=True)
class TunedRecurrent(Recurrent):
    """A recurrent layer that runs natively or, if its step is a `cell` of ``x @ w + h @ u + b``, in a tuned loop.

    Attributes:
        steady: If given, the layer reads several inputs side by side, and this says which of them are the same at
            every step. Those are projected once.
    """

    steady: tuple[bool, ...] = ()
    halves: bool = True  # unused, but a checkpoint of release 0.1 may hold it

    has_cell: ClassVar[bool] = True

    def cell(self, params: Params, state: State, gates: list[Array]) -> State:
        """The state that follows ``state``, given each gate's pre-activation ``[batch, features]``."""
        raise NotImplementedError

    def advance(self, params: Params, state: State, gates: list[Array], mask: Array | None) -> State:
        """`cell`, with the layer's rule for padding."""
        return self.carried(state, self.cell(params, state, gates), mask)

    def suits(self, x: Signal) -> bool:
        """Whether the tuned loop can take ``x``, and is worth its setting up."""
        sequence = has_fixed_shape(x.value) and x.value.ndim == 3 and x.value.shape[1] >= _FEWEST_STEPS
        return sequence and (x.mask is None or x.mask.shape == x.value.shape[:2])

    def forward(self, params: Params, statistics: Params, carry: Carry, inputs: Inputs, context: Context) -> Forward:
        (whole,) = (Merge().forward({}, {}, None, inputs, context)[0],) if self.steady else inputs
        natively = self.suits(whole) and native.serves(self, params, whole.value)
        if not (natively or (self.suits(whole) and self.has_cell)):
            return super().forward(params, statistics, carry, (whole,), context)
        (x, mask), first = whole, self.start(carry, whole.value)
        if self.steady:
            x, params = self._without_steady(params, inputs, mask)
        y, last = (self._natively if natively else self._in_a_loop)(params, first, x, mask)
        return Signal(y, mask), statistics, last

    def _natively(self, params: Params, first: State, x: Array, mask: Array | None) -> tuple[Array, State]:
        obeyed = jnp.ones(x.shape[:2], x.dtype) if mask is None or self.on_padding == "ignore" else mask
        y, last = native.Recurrence(self)(params, first, x, obeyed.astype(x.dtype))
        return masked(y, mask) if self.on_padding == "ignore" else y, last

    def _in_a_loop(self, params: Params, first: State, x: Array, mask: Array | None) -> tuple[Array, State]:
        bias = jnp.broadcast_to(params["b"], (len(x), params["u"].shape[1]))
        x, mask = jax.tree.map(partial(jnp.swapaxes, axis1=0, axis2=1), (x, mask))
        obeyed = None if self.on_padding == "ignore" else mask
        hs, last = recur(self, params | {"b": bias}, first, Steps(fill_padding(x, obeyed), obeyed))
        return (hs if self.on_padding == "reset" else masked(hs, mask)).swapaxes(0, 1), last

    def _without_steady(self, params: Params, inputs: Inputs, mask: Array | None) -> tuple[Array, Params]:
        """The inputs that vary, and parameters in whose bias, ``[batch, width]``, the others are."""
        if sum(x.value.shape[-1] for x in inputs) != len(params["w"]):
            raise ValueError(f"it expects {len(params['w'])} features")
        weights = jnp.split(params["w"], np.cumsum([x.value.shape[-1] for x in inputs])[:-1])
        present = None if mask is None or self.on_padding == "ignore" else (mask != 0).any(1)
        bias, varying = params["b"], []
        for (x, _), w, steady in zip(inputs, weights, self.steady, strict=True):
            if steady:
                bias = bias + fill_padding(x[:, 0], present) @ w
            else:
                varying.append((x, w))
        xs, ws = zip(*varying, strict=True)
        return jnp.concatenate(xs, -1), params | {"w": jnp.concatenate(ws), "b": bias}


@dataclass(frozen=True)
class TunedSimpleRNN(TunedRecurrent, SimpleRNN):
    """The tuned twin of `SimpleRNN`."""

    def cell(self, params: Params, state: State, gates: list[Array]) -> State:
        return {"h": self.activation(gates[0])}


@dataclass(frozen=True)
class TunedLSTM(TunedRecurrent, LSTM):
    """The tuned twin of `LSTM`."""

    cell = LSTM.cell


@dataclass(frozen=True)
class TunedGRU(TunedRecurrent, GRU):
    """The tuned twin of `GRU`."""

    has_cell = False
