"""How DL4J's recurrent layers treat a mask. Some never see one, and some obey it in one pass and not in the other."""

from dataclasses import dataclass

import jax
import jax.numpy as jnp
from jax import Array

from compat.dl4j.parts.outer_layers import Wrapper
from functional import Carry, Context, Forward, Inputs, Layer, Params, Signal, layers, masked
from functional.activations import Tanh
from functional.core.gradients import with_gradient_of
from functional.layers.recurrent import State


@dataclass(frozen=True)
class PassingMask(Wrapper):
    """``layer`` reads padding like any other step. The mask goes on to later layers, unless it ``withholds`` it."""

    withholds: bool = False

    keeps_examples_apart = True

    @property
    def reads_only_the_past(self) -> bool:
        """Whether steps added at the end change nothing before them, and stay finite."""
        return _reads_only_the_past(self.layer) and not self.withholds

    def forward(self, params: Params, statistics: Params, carry: Carry, inputs: Inputs, context: Context) -> Forward:
        y, statistics, carry = self.layer.forward(params, statistics, carry, (Signal(inputs[0].value),), context)
        return Signal(y.value, None if self.withholds else inputs[0].mask), statistics, carry


@dataclass(frozen=True)
class MaskedInOnePass(Wrapper):
    """A recurrent ``layer`` that is trained on masked data through `step`, which has its values and DL4J's gradient.

    Attributes:
        frozen: It runs as in inference, and still passes a gradient on.
        exact_at_end: Padding at the end leaves the true gradient, which the tuned kernels find faster.
    """

    layer: layers.Recurrent
    frozen: bool = False
    exact_at_end: bool = True

    def step(self, params: Params, state: State, y: Array, now: Signal) -> tuple[State, Array]:
        """The state and the output that follow ``state`` and the output ``y``."""
        raise NotImplementedError

    def forward(self, params: Params, statistics: Params, carry: Carry, inputs: Inputs, context: Context) -> Forward:
        ((x, mask),) = inputs

        def plain() -> tuple[Array, State]:
            y, _, last = self.layer.forward(params, statistics, carry, inputs, context)
            return y.value, last

        def advance(before: tuple[State, Array], now: Signal) -> tuple[tuple[State, Array], Array]:
            after = self.step(params, *before, now)
            return after, after[1]

        def as_dl4j() -> tuple[Array, State]:
            steps = jax.tree.map(lambda array: array.swapaxes(0, 1), inputs[0])
            first = self.layer.start(carry, x)
            (last, _), ys = jax.lax.scan(advance, (first, first["h"]), steps)
            return ys.swapaxes(0, 1), last

        if mask is None or not (context.training or self.frozen):
            y, last = plain()
        elif self.exact_at_end and not self.frozen:
            y, last = jax.lax.cond(jnp.any(mask[:, 1:] > mask[:, :-1]), as_dl4j, plain)
        else:
            y, last = as_dl4j()
        return Signal(y, mask), statistics, last


@dataclass(frozen=True)
class MaskedForwardOnly(MaskedInOnePass):
    """An LSTM that is reset at masked steps, while its gradient flows on through them."""

    keeps_examples_apart = True

    layer: layers.LSTM

    def step(self, params: Params, state: State, y: Array, now: Signal) -> tuple[State, Array]:
        def reset(value: Array) -> Array:
            return with_gradient_of(masked(value, now.mask), value)

        gate, activation = self.layer.gate, self.layer.activation
        z = now.value @ params["w"] + state["h"] @ params["u"] + params["b"]
        i, f, g, o = jnp.split(z, 4, -1)
        if self.layer.peepholes:  # GravesLSTM does mask its gates' gradients, though not its cell's
            i, f = i + params["peephole"][0] * state["c"], f + params["peephole"][1] * state["c"]
            i, f, g, o = (with_gradient_of(each, masked(each, now.mask)) for each in (i, f, g, o))
        c = gate(f) * state["c"] + gate(i) * activation(g)
        if self.layer.peepholes:
            o = o + with_gradient_of(params["peephole"][2] * c, params["peephole"][2] * reset(c))
        h = reset(gate(o) * with_gradient_of(activation(c), activation(reset(c))))
        return {"h": h, "c": reset(c)}, h


@dataclass(frozen=True)
class MaskedBackwardOnly(MaskedInOnePass):
    """A simple RNN that carries its state through masked steps, while its gradient is as if they reset it."""

    keeps_examples_apart = True

    @property
    def reads_only_the_past(self) -> bool:
        """As for `PassingMask`."""
        return _reads_only_the_past(self.layer)

    def step(self, params: Params, state: State, y: Array, now: Signal) -> tuple[State, Array]:
        recurrent = with_gradient_of(state["h"] @ params["u"], y @ params["u"])
        h = self.layer.activation(now.value @ params["w"] + recurrent + params["b"])
        return {"h": h}, masked(h, now.mask)


def _reads_only_the_past(layer: Layer) -> bool:
    return isinstance(layer, layers.Recurrent) and not layer.reverse and layer.activation == Tanh()
