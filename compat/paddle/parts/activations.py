"""Paddle's activations, by the names that its model description gives them."""

from dataclasses import dataclass

import jax
import jax.numpy as jnp
from jax import Array

from compat.paddle.schema.network import unsupported
from functional.activations import Activation, Identity, ReLU, Sigmoid, Softmax, Softsign, Tanh
from functional.core.gradients import magnitude, with_gradient_of


def _clamped(x: Array, low: float, high: float | None) -> Array:
    """Paddle clamps to avoid overflow, and derives the gradient from the output as if it had not."""
    return with_gradient_of(jnp.clip(x, low, high), x)


@dataclass(frozen=True)
class ClampedSigmoid(Sigmoid):
    """The sigmoid of ``x`` clamped to ``[-40, 13]``, so never quite 0 or 1."""

    def __call__(self, x: Array) -> Array:
        return jax.nn.sigmoid(_clamped(x, -40, 13))


@dataclass(frozen=True)
class FlooredSoftmax(Softmax):
    """A softmax in which no value lies more than 64 below the largest, so never quite 0."""

    def floored(self, x: Array) -> Array:
        """The values that the plain softmax is taken of."""
        return _clamped(x - jax.lax.stop_gradient(x.max(-1, keepdims=True)), -64, None)

    def __call__(self, x: Array) -> Array:
        return jax.nn.softmax(self.floored(x))


_FORMULAS = {
    "brelu": lambda x: jnp.where(x >= 24, 24, jax.nn.relu(x)),
    "softrelu": lambda x: jax.nn.softplus(_clamped(x, -40, 40)),
    "stanh": lambda x: 1.7159 * jnp.tanh(2 / 3 * x),
    "abs": magnitude,
    "square": jnp.square,
    "exponential": jnp.exp,
    "log": jnp.log,
    "sqrt": jnp.sqrt,
    "reciprocal": jnp.reciprocal,
}


@dataclass(frozen=True)
class Formula(Activation):
    """One of Paddle's rarer element-wise activations."""

    name: str

    def __call__(self, x: Array) -> Array:
        y: Array = _FORMULAS[self.name](x)
        return y


_ACTIVATIONS: dict[str, Activation] = {
    "": Identity(),
    "linear": Identity(),
    "tanh": Tanh(),
    "relu": ReLU(),
    "softsign": Softsign(),
    "sigmoid": ClampedSigmoid(),
    "softmax": FlooredSoftmax(),
    **{name: Formula(name) for name in _FORMULAS},
}


def activation_named(name: str) -> Activation:
    """The activation that Paddle calls ``name``."""
    if name not in _ACTIVATIONS:
        raise unsupported(f"the activation {name!r} in this place")
    return _ACTIVATIONS[name]
