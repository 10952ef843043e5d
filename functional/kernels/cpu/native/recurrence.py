"""A whole recurrent layer as one native call each way."""

from dataclasses import dataclass

import jax
import jax.numpy as jnp
from jax import Array

from functional.activations import Sigmoid, Tanh
from functional.core.layer import Context, Params
from functional.core.signals import Signal
from functional.kernels.cpu.native import library
from functional.kernels.cpu.native.kernel import Kernel, Tree, takes
from functional.layers.recurrent import GRU, LSTM, Recurrent, SimpleRNN, State

_CELLS = (SimpleRNN, LSTM, GRU)  # as in cells.h


def serves(layer: Recurrent, params: Params, x: Array) -> bool:
    """Whether `Recurrence` can run ``layer``. Parameters of a wrong shape are left for JAX to report."""
    usual = layer.activation == Tanh() and getattr(layer, "gate", Sigmoid()) == Sigmoid()
    units, width = layer.features, layer.gates * layer.features
    shapes = {"w": (x.shape[-1], width), "u": (units, width), "b": (width,), "peephole": (3, units)}
    fits = all(params[name].shape == shape for name, shape in shapes.items() if name in params)
    return usual and getattr(layer, "reset_after", True) and fits and takes(params, x)


@dataclass(frozen=True)
class Recurrence(Kernel):
    """``(params, first state, x, mask) -> (y, last state)``. The bias may have a row for each example."""

    layer: Recurrent

    constants = (3,)

    def plain(self, params: Params, first: State, x: Array, mask: Array) -> tuple[Array, State]:
        y, _, last = Recurrent.forward(self.layer, params, {}, first, (Signal(x, mask),), Context(len(x)))
        return y.value, last

    def forward(self, params: Params, first: State, x: Array, mask: Array) -> tuple[Tree, Tree]:
        w, u, peephole, bias, h, c = self._arranged(params, first)
        tape = [(mask.size, array.shape[-1]) for array in (x, h, c, bias)]
        outputs = [(*mask.shape, len(u)), h.shape, c.shape, *tape]
        y, h, c, *taped = library.call("recur", (mask, w, u, peephole, x, bias, h, c), outputs, self._options)
        units = self.layer.features
        last = {name: value[:, :units] for name, value in zip(self.layer.state_names, (h, c), strict=False)}
        return (y[..., :units], last), taped

    def backward(self, wanted: tuple[bool, ...], arguments: Tree, tape: Tree, cotangents: Tree) -> tuple[Tree, ...]:
        (params, first, x, mask), (d_y, d_last) = arguments, cotangents
        (w, u, peephole, bias, h, c), restore = jax.vjp(self._arranged, params, first)
        inputs = mask, w, u, peephole, self._widened(d_y), *self._state(d_last), *tape
        outputs = (
            w.shape,
            u.shape,
            (len(x), peephole.size),
            x.shape if wanted[2] else (0,),
            bias.shape,
            h.shape,
            c.shape,
        )
        options = *self._options, wanted[1]
        d_w, d_u, d_peephole, d_x, d_bias, d_h, d_c, _ = library.call(
            "recur_backward", inputs, (*outputs, tape[-1].shape), options, {len(inputs) - 1: len(outputs)}
        )
        d_params, d_first = restore((d_w, d_u, d_peephole.sum(0), d_bias, d_h, d_c))
        return d_params, d_first if wanted[1] else None, d_x, None

    @property
    def _options(self) -> tuple[int, ...]:
        cell = next(index for index, kind in enumerate(_CELLS) if isinstance(self.layer, kind))
        return cell, self.layer.reverse, self.layer.on_padding == "reset"

    def _arranged(self, params: Params, first: State) -> tuple[Array, ...]:
        """The arrays as the cells read them. Units are added to fill the last vector, and stay 0."""
        units, batch = self.layer.features, len(first["h"])
        w, u, bias = params["w"], params["u"], jnp.broadcast_to(params["b"], (batch, params["b"].shape[-1]))
        if isinstance(self.layer, GRU):
            w, bias = jnp.roll(w, units, 1), jnp.roll(bias, units, 1)
            bias = jnp.hstack([bias, jnp.broadcast_to(params["recurrent_b"], (batch, units))])
        peephole = params["peephole"].ravel() if getattr(self.layer, "peepholes", False) else jnp.zeros(0, w.dtype)
        u = jnp.pad(u, ((0, -units % library.loaded().width.lanes), (0, 0)))
        return *map(self._widened, (w, u, peephole, bias)), *self._state(first)

    def _state(self, state: State) -> tuple[Array, Array]:
        return self._widened(state["h"]), self._widened(state.get("c", state["h"][:, :0]))

    def _widened(self, array: Array) -> Array:
        """``array``, with zeros after each block of units on its last axis."""
        units, rest = self.layer.features, array.shape[:-1]
        blocks, extra = array.shape[-1] // units, -units % library.loaded().width.lanes
        padded = jnp.pad(array.reshape(*rest, blocks, units), [(0, 0)] * array.ndim + [(0, extra)])
        return padded.reshape(*rest, blocks * (units + extra))
