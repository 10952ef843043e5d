"""Layers that can learn from their input alone. In a network they encode: ``[batch, n] -> [batch, features]``."""

from dataclasses import KW_ONLY, dataclass
from itertools import pairwise

import jax
import jax.numpy as jnp
from jax import Array

from functional.activations import Activation, Identity, Sigmoid, Tanh
from functional.core.layer import Key, Layer, Params
from functional.core.signals import Signal, Spec
from functional.distributions import Distribution, Gaussian
from functional.initializers import Constant, Initializer, XavierNormal
from functional.losses import BinaryCrossEntropy, Loss
from functional.regularizers import Penalty


@dataclass(frozen=True, kw_only=True)
class Pretrainable(Layer):
    """A layer with a loss of its own, which `functional.pretrain` lowers.

    Attributes:
        pretraining_penalties: Added to the node's penalties during pretraining: those of a decoder, say.
    """

    pretraining_penalties: tuple[Penalty, ...] = ()

    def pretraining_loss(self, params: Params, x: Array, key: Key) -> Array:
        """Each example's loss, ``[batch]``."""
        raise NotImplementedError

    def reconstruct(self, params: Params, x: Array) -> Array:
        """``x`` encoded and decoded again, with no sampling."""
        raise NotImplementedError


@dataclass(frozen=True)
class TiedWeights(Pretrainable):
    """Encodes with ``w [n, features]`` and ``b``, and decodes with the transpose of ``w`` and ``visible_b [n]``."""

    features: int
    _: KW_ONLY
    weight_init: Initializer = XavierNormal()
    bias_init: Initializer = Constant()
    visible_bias_init: Initializer = Constant()

    def init(self, key: Key, x: Spec) -> Params:
        keys = jax.random.split(key, 3)
        return {
            "w": self.weight_init(keys[0], (x.features, self.features)),
            "b": self.bias_init(keys[1], (self.features,)),
            "visible_b": self.visible_bias_init(keys[2], (x.features,)),
        }

    def up(self, params: Params, x: Array) -> Array:
        """The encoder's pre-activations."""
        return x @ params["w"] + params["b"]

    def down(self, params: Params, h: Array) -> Array:
        """The decoder's pre-activations."""
        return h @ params["w"].T + params["visible_b"]


@dataclass(frozen=True)
class AutoEncoder(TiedWeights):
    """A denoising autoencoder. It learns to restore an input of which the share ``corruption`` is set to 0.

    ``[batch, n] -> [batch, features]``: the code is ``activation(x @ w + b)``, and the restored input is
    ``activation(code @ w.T + visible_b)``.

    >>> AutoEncoder(1)({"w": jnp.ones((2, 1)), "b": jnp.zeros(1)}, [[1.0, -1.0]]).tolist()
    [[0.5]]
    """

    activation: Activation = Sigmoid()
    _: KW_ONLY
    corruption: float = 0.3
    loss: Loss = BinaryCrossEntropy()

    def apply(self, params: Params, x: Array) -> Array:
        return self.activation(self.up(params, x))

    def corrupt(self, x: Array, key: Key) -> Array:
        """``x`` with some values set to 0."""
        return jnp.where(jax.random.bernoulli(key, self.corruption, x.shape), 0, x) if self.corruption else x

    def pretraining_loss(self, params: Params, x: Array, key: Key) -> Array:
        return self.loss(self.down(params, self.apply(params, self.corrupt(x, key))), Signal(x), self.activation)

    def reconstruct(self, params: Params, x: Array) -> Array:
        return self.activation(self.down(params, self.apply(params, x)))


@dataclass(frozen=True)
class VariationalAutoencoder(Pretrainable):
    """Gives the mean of its code. It is pretrained on the negative evidence lower bound (Kingma and Welling, 2014).

    Its dense layers are ``encoder0`` and so on, ``mean``, ``log_variance``, ``decoder0`` and so on, and ``output``.
    Each has ``<name>/w`` and ``<name>/b``.

    ``[batch, n] -> [batch, features]``, with the loss ``KL(q(code | x) || N(0, 1)) - mean(log p(x | code))``.

    >>> VariationalAutoencoder(2, encoder=(8,), decoder=()).shapes(inputs=5)
    {'encoder0': (5, 8), 'mean': (8, 2), 'log_variance': (8, 2), 'output': (2, 10)}

    Attributes:
        encoder: The sizes of the encoder's hidden layers; ``decoder`` likewise.
        activation: That of the hidden layers. ``code_activation`` is that of the mean and the log-variance.
        samples: The number of codes drawn for each example in pretraining.
        weight_init: One for all the dense layers, or one for each, in the order above.
    """

    features: int
    encoder: tuple[int, ...] = (100,)
    decoder: tuple[int, ...] = (100,)
    activation: Activation = Tanh()
    _: KW_ONLY
    distribution: Distribution = Gaussian()
    code_activation: Activation = Identity()
    samples: int = 1
    weight_init: Initializer | tuple[Initializer, ...] = XavierNormal()

    def shapes(self, inputs: int) -> dict[str, tuple[int, int]]:
        """The shape of each dense layer's weights."""
        inward, outward = (inputs, *self.encoder), (self.features, *self.decoder)
        return (
            {f"encoder{index}": shape for index, shape in enumerate(pairwise(inward))}
            | dict.fromkeys(("mean", "log_variance"), (inward[-1], self.features))
            | {f"decoder{index}": shape for index, shape in enumerate(pairwise(outward))}
            | {"output": (outward[-1], self.distribution.width(inputs))}
        )

    def init(self, key: Key, x: Spec) -> Params:
        shapes = self.shapes(x.features)
        params: Params = {}
        draws = self.weight_init if isinstance(self.weight_init, tuple) else (self.weight_init,) * len(shapes)
        for (name, shape), draw, own in zip(shapes.items(), draws, jax.random.split(key, len(shapes)), strict=True):
            params |= {f"{name}/w": draw(own, shape), f"{name}/b": jnp.zeros(shape[1])}
        return params

    def apply(self, params: Params, x: Array) -> Array:
        return self.encode(params, x)[0]

    def encode(self, params: Params, x: Array) -> tuple[Array, Array]:
        """The code's mean and log-variance, each ``[batch, features]``."""
        h = self._hidden(params, "encoder", len(self.encoder), x)
        return self.code_activation(_dense(params, "mean", h)), self.code_activation(_dense(params, "log_variance", h))

    def decode(self, params: Params, code: Array) -> Array:
        """What describes the `distribution` of the data, given a code ``[batch, features]``."""
        return _dense(params, "output", self._hidden(params, "decoder", len(self.decoder), code))

    def expected_cost(self, params: Params, x: Array, key: Key, samples: int) -> Array:
        """The mean of ``-log p(x | code)`` over so many drawn codes, ``[batch]``."""
        mean, log_variance = self.encode(params, x)

        def cost(key: Key) -> Array:
            code = mean + jnp.exp(log_variance / 2) * jax.random.normal(key, mean.shape, mean.dtype)
            return self.distribution.cost(self.decode(params, code), x)

        return cost(key) if samples == 1 else jnp.mean(jax.lax.map(cost, jax.random.split(key, samples)), 0)

    def pretraining_loss(self, params: Params, x: Array, key: Key) -> Array:
        mean, log_variance = self.encode(params, x)
        divergence = (mean**2 + jnp.exp(log_variance) - 1 - log_variance).sum(-1) / 2
        return divergence + self.expected_cost(params, x, key, self.samples)

    def reconstruct(self, params: Params, x: Array) -> Array:
        return self.distribution.mean(self.decode(params, self.apply(params, x)))

    def _hidden(self, params: Params, prefix: str, depth: int, x: Array) -> Array:
        for index in range(depth):
            x = self.activation(_dense(params, f"{prefix}{index}", x))
        return x


def _dense(params: Params, name: str, x: Array) -> Array:
    return x @ params[f"{name}/w"] + params[f"{name}/b"]
