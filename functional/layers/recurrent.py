"""Recurrent layers: ``[batch, time, n] -> [batch, time, features]``, with their state as the carry."""

from dataclasses import KW_ONLY, dataclass
from typing import ClassVar, Literal

import jax
import jax.numpy as jnp
from jax import Array

from functional.activations import Activation, Sigmoid, Tanh
from functional.core.layer import Carry, Context, Forward, Inputs, Key, Layer, Params
from functional.core.signals import Signal, Spec, fill_padding, masked
from functional.core.static import require_choice
from functional.initializers import Constant, Initializer, XavierNormal

State = dict[str, Array]


@dataclass(frozen=True)
class Recurrent(Layer):
    """Runs `step` over time. The carry is a dict of ``[batch, features]`` arrays, whose ``"h"`` is the output.

    Parameters are ``w [n, gates * features]``, ``u [features, gates * features]`` and ``b [gates * features]``.

    Attributes:
        on_padding: At a masked step the output is 0, and the state is left as it is (``"hold"``), set to 0
            (``"reset"``), or computed as if there were no mask (``"ignore"``).
        reverse: Whether to run from the last step to the first.
    """

    features: int
    activation: Activation = Tanh()
    _: KW_ONLY
    weight_init: Initializer = XavierNormal()
    recurrent_init: Initializer = XavierNormal()
    bias_init: Initializer = Constant()
    on_padding: Literal["hold", "reset", "ignore"] = "hold"
    reverse: bool = False

    multiplies_matrices = True
    gates: ClassVar[int] = 1
    state_names: ClassVar[tuple[str, ...]] = ("h",)

    def __post_init__(self) -> None:
        require_choice(self, "on_padding", ("hold", "reset", "ignore"))

    @property
    def streamable(self) -> bool:  # type: ignore[override]
        return not self.reverse

    def init(self, key: Key, x: Spec) -> Params:
        keys, width = jax.random.split(key, 3), self.gates * self.features
        return {
            "w": self.weight_init(keys[0], (x.features, width)),
            "u": self.recurrent_init(keys[1], (self.features, width)),
            "b": self.bias_init(keys[2], (width,)),
        }

    def step(self, params: Params, state: State, x: Array) -> State:
        """The state after reading ``x [batch, n]``."""
        raise NotImplementedError

    def carried(self, state: State, new: State, mask: Array | None) -> State:
        """The state that goes on from a step which made ``new`` of ``state``, and whose mask is ``[batch]``."""
        if mask is not None and self.on_padding == "hold":
            return {name: jnp.where(mask[:, None] != 0, new[name], state[name]) for name in state}
        return {name: masked(value, mask) for name, value in new.items()} if self.on_padding == "reset" else new

    def start(self, carry: Carry, x: Array) -> State:
        """The state before the first step of ``x``."""
        if x.ndim != 3:
            raise ValueError("it expects [batch, time, features]")
        shape = (x.shape[0], self.features)
        if carry is None:
            return {name: jnp.zeros(shape, x.dtype) for name in self.state_names}
        for name in self.state_names:
            if carry[name].shape != shape:
                raise ValueError(
                    f"its state is {list(carry[name].shape)}: the batch size must not change in mid-stream"
                )
        return {name: carry[name].astype(x.dtype) for name in self.state_names}

    def forward(self, params: Params, statistics: Params, carry: Carry, inputs: Inputs, context: Context) -> Forward:
        ((x, mask),) = inputs
        first = self.start(carry, x)

        def advance(state: State, now: Signal) -> tuple[State, Array]:
            new = self.step(params, state, now.value)
            return self.carried(state, new, now.mask), masked(new["h"], now.mask)

        x = x if self.on_padding == "ignore" else fill_padding(x, mask)
        steps = jax.tree.map(lambda array: array.swapaxes(0, 1), Signal(x, mask))
        last, ys = jax.lax.scan(advance, first, steps, reverse=self.reverse)
        return Signal(ys.swapaxes(0, 1), mask), statistics, last


@dataclass(frozen=True)
class SimpleRNN(Recurrent):
    """``h = activation(x @ w + h @ u + b)``: ``[batch, time, n] -> [batch, time, features]``.

    >>> from functional.activations import Identity
    >>> adding = {"w": jnp.ones((1, 1)), "u": jnp.ones((1, 1)), "b": jnp.zeros(1)}
    >>> SimpleRNN(1, Identity())(adding, [[[1.0], [2.0], [3.0]]]).tolist()
    [[[1.0], [3.0], [6.0]]]
    """

    def step(self, params: Params, state: State, x: Array) -> State:
        return {"h": self.activation(x @ params["w"] + state["h"] @ params["u"] + params["b"])}


@dataclass(frozen=True, kw_only=True)
class LSTM(Recurrent):
    """Long short-term memory: ``[batch, time, n] -> [batch, time, features]``.

    The blocks of ``x @ w + h @ u + b`` are the input gate, the forget gate, the candidate and the output gate::

        c = gate(f + peephole[1] * c) * c + gate(i + peephole[0] * c) * activation(g)
        h = gate(o + peephole[2] * c) * activation(c)

    >>> params = {"w": jnp.ones((1, 4)), "u": jnp.zeros((1, 4)), "b": jnp.zeros(4)}
    >>> y = LSTM(1)(params, [[[1.0], [0.0]]])
    >>> [round(value, 2) for value in y.ravel().tolist()]
    [0.37, 0.14]

    Attributes:
        peepholes: Whether there is a ``peephole [3, features]``.
        forget_bias: Added to the forget gate's initial bias.
    """

    gate: Activation = Sigmoid()
    peepholes: bool = False
    forget_bias: float = 1.0

    gates = 4
    state_names = ("h", "c")

    def init(self, key: Key, x: Spec) -> Params:
        params, n = super().init(key, x), self.features
        params["b"] = params["b"].at[n : 2 * n].add(self.forget_bias)
        if self.peepholes:
            params["peephole"] = self.recurrent_init(jax.random.fold_in(key, 3), (3, n))
        return params

    def step(self, params: Params, state: State, x: Array) -> State:
        return self.cell(params, state, jnp.split(x @ params["w"] + state["h"] @ params["u"] + params["b"], 4, -1))

    def cell(self, params: Params, state: State, gates: list[Array]) -> State:
        """The state that follows ``state``, given each gate's pre-activation ``[batch, features]``."""
        i, f, g, o = gates
        if self.peepholes:
            i, f = i + params["peephole"][0] * state["c"], f + params["peephole"][1] * state["c"]
        c = self.gate(f) * state["c"] + self.gate(i) * self.activation(g)
        if self.peepholes:
            o = o + params["peephole"][2] * c
        return {"h": self.gate(o) * self.activation(c), "c": c}


@dataclass(frozen=True, kw_only=True)
class GRU(Recurrent):
    """A gated recurrent unit: ``[batch, time, n] -> [batch, time, features]``.

    The blocks of ``w``, ``u`` and ``b`` are the reset gate, the update gate and the candidate, as in PyTorch::

        r = gate(x @ w_r + b_r + h @ u_r)
        z = gate(x @ w_z + b_z + h @ u_z)
        h = z * h + (1 - z) * activation(x @ w_c + b_c + r * (h @ u_c + recurrent_b))

    >>> params = {"w": jnp.ones((1, 3)), "u": jnp.ones((1, 3)), "b": jnp.zeros(3), "recurrent_b": jnp.zeros(1)}
    >>> y = GRU(1)(params, [[[1.0], [0.0]]])
    >>> [round(value, 2) for value in y.ravel().tolist()]
    [0.2, 0.16]

    Attributes:
        reset_after: If false, the last term is ``(r * h) @ u_c``, as in Cho and others (2014), and there is no
            ``recurrent_b [features]``.
    """

    gate: Activation = Sigmoid()
    reset_after: bool = True

    gates = 3

    def init(self, key: Key, x: Spec) -> Params:
        return super().init(key, x) | ({"recurrent_b": jnp.zeros(self.features)} if self.reset_after else {})

    def step(self, params: Params, state: State, x: Array) -> State:
        n, h, x = self.features, state["h"], x @ params["w"] + params["b"]
        r, z = jnp.split(self.gate(x[..., : 2 * n] + h @ params["u"][:, : 2 * n]), 2, -1)
        return self.renew(h, r, 1 - z, x[..., 2 * n :], params["u"][:, 2 * n :], params.get("recurrent_b", 0))

    def renew(self, h: Array, reset: Array, share: Array, x: Array, u: Array, b: Array | float = 0) -> State:
        """``h`` with a ``share`` of it replaced by the candidate, whose blocks are ``x``, ``u`` and ``b``."""
        recalled = reset * (h @ u + b) if self.reset_after else (reset * h) @ u
        return {"h": (1 - share) * h + share * self.activation(x + recalled)}
