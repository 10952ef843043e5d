"""The restricted Boltzmann machine and its units."""

from dataclasses import KW_ONLY, dataclass

import jax
from jax import Array

from functional.activations import Activation, Identity, ReLU, Sigmoid
from functional.core.gradients import with_gradient_of
from functional.core.layer import Key, Params
from functional.core.static import Static
from functional.layers.autoencoders import TiedWeights


@dataclass(frozen=True)
class Units(Static):
    """One side of an `RBM`. These have the value ``activation(z)``, and no randomness."""

    activation: Activation = Identity()

    def value(self, z: Array, key: Key) -> Array:
        """What the units pass on, given their pre-activations."""
        return self.activation(z)

    def sample(self, value: Array, key: Key) -> Array:
        """A random state, given their `value`."""
        return value


@dataclass(frozen=True)
class BinaryUnits(Units):
    """On with the probability ``sigmoid(z)``."""

    activation: Activation = Sigmoid()

    def sample(self, value: Array, key: Key) -> Array:
        return jax.random.bernoulli(key, value).astype(value.dtype)


@dataclass(frozen=True)
class GaussianUnits(Units):
    """Normal, with the mean ``z`` and variance 1."""

    def sample(self, value: Array, key: Key) -> Array:
        return value + jax.random.normal(key, value.shape, value.dtype)


@dataclass(frozen=True)
class RectifiedUnits(Units):
    """``relu(z)``, with noise of variance ``sigmoid`` of that (after Nair and Hinton, 2010)."""

    activation: Activation = ReLU()

    def sample(self, value: Array, key: Key) -> Array:
        return jax.nn.relu(value + jax.nn.sigmoid(value) ** 0.5 * jax.random.normal(key, value.shape, value.dtype))


@dataclass(frozen=True)
class RBM(TiedWeights):
    """Gives its hidden units' values: ``[batch, n] -> [batch, features]``. Pretrained by contrastive divergence.

    The loss that pretraining reports is only a `monitor`.

    The output is ``hidden.activation(x @ w + b)``.

    >>> import jax.numpy as jnp
    >>> RBM(1)({"w": jnp.ones((2, 1)), "b": jnp.zeros(1)}, [[1.0, -1.0]]).tolist()
    [[0.5]]

    Attributes:
        steps: The rounds of Gibbs sampling.
        sparsity: If given, the hidden biases move the units' mean towards it instead.
        sample_first: Whether the first round starts from a sample of the hidden units, or from their values.
    """

    hidden: Units = BinaryUnits()
    visible: Units = BinaryUnits()
    _: KW_ONLY
    steps: int = 1
    sparsity: float = 0.0
    sample_first: bool = True

    def __post_init__(self) -> None:
        if self.steps < 1:
            raise ValueError(f"an RBM needs at least one round of sampling, not {self.steps}")

    def apply(self, params: Params, x: Array) -> Array:
        return self.hidden.activation(self.up(params, x))

    def reconstruct(self, params: Params, x: Array) -> Array:
        return self.visible.activation(self.down(params, self.apply(params, x)))

    def monitor(self, x: Array, v: Array, key: Key) -> Array:
        """How far the chain's last visible values are from ``x``, ``[batch]``."""
        return ((x - v) ** 2).mean(-1)

    def pretraining_loss(self, params: Params, x: Array, key: Key) -> Array:
        fixed, x = jax.lax.stop_gradient((params, x))

        def gibbs(state: Array, key: Key) -> tuple[Array, tuple[Array, Array]]:
            keys = jax.random.split(key, 3)
            v = self.visible.value(self.down(fixed, state), keys[0])
            h = self.hidden.value(self.up(fixed, v), keys[1])
            return self.hidden.sample(h, keys[2]), (v, h)

        keys = jax.random.split(key, 3 + self.steps)
        first = self.hidden.value(self.up(fixed, x), keys[0])
        start = self.hidden.sample(first, keys[1]) if self.sample_first else first
        v, h = (values[-1] for values in jax.lax.scan(gibbs, start, keys[3:])[1])
        # Linear in the parameters, with the difference of the two phases' statistics as its gradient.
        pairs = (v @ params["w"] * h - x @ params["w"] * first).sum(-1)
        biases = (v - x) @ params["visible_b"] + (first - self.sparsity if self.sparsity else h - first) @ params["b"]
        return with_gradient_of(self.monitor(x, v, keys[2]), pairs + biases)
