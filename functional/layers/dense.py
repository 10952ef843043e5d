"""Affine layers and tables."""

from dataclasses import KW_ONLY, dataclass

import jax
import jax.numpy as jnp
from jax import Array

from functional.activations import Activation, Identity
from functional.core.layer import Carry, Context, Forward, Inputs, Key, Layer, Params
from functional.core.signals import Signal, Spec, fill_padding
from functional.initializers import Constant, Initializer, Normal, XavierNormal


class _Activated(Layer):
    activation: Activation  # a field of each concrete layer, which chooses its place among the arguments


@dataclass(frozen=True, kw_only=True)
class Affine(_Activated):
    """What layers of the form ``activation(linear(x, w) + b)`` share."""

    use_bias: bool = True
    weight_init: Initializer = XavierNormal()
    bias_init: Initializer = Constant()
    zero_masked: bool = True

    multiplies_matrices = True

    def init_affine(self, key: Key, shape: tuple[int, ...]) -> Params:
        """``w`` of ``shape``, and ``b`` as long as its last axis."""
        weight_key, bias_key = jax.random.split(key)
        bias = {"b": self.bias_init(bias_key, shape[-1:])} if self.use_bias else {}
        return {"w": self.weight_init(weight_key, shape)} | bias

    def finish(self, params: Params, y: Array) -> Array:
        """Add the bias to the linear part ``y`` and activate."""
        return self.activation(y + params["b"] if self.use_bias else y)


@dataclass(frozen=True)
class Dense(Affine):
    """An affine map on the last axis: ``[..., n] -> [..., features]``, with ``w [n, features]``.

    The output is ``activation(x @ w + b)``.

    >>> Dense(1)({"w": jnp.ones((2, 1)), "b": jnp.ones(1)}, [[2.0, 3.0]]).tolist()
    [[6.0]]
    """

    features: int
    activation: Activation = Identity()

    def init(self, key: Key, x: Spec) -> Params:
        return self.init_affine(key, (x.features, self.features))

    def apply(self, params: Params, x: Array) -> Array:
        return self.finish(params, x @ params["w"])

    def forward(self, params: Params, statistics: Params, carry: Carry, inputs: Inputs, context: Context) -> Forward:
        (x,) = inputs
        if self.zero_masked:  # NaN in the padding would reach the gradient of w
            x = Signal(fill_padding(x.value, x.mask), x.mask)
        return super().forward(params, statistics, carry, (x,), context)


@dataclass(frozen=True)
class Embedding(Affine):
    """A table of vectors: ids ``[...] -> [..., features]``, with ``w [vocabulary, features]``.

    The output is ``w[ids]``.

    >>> Embedding(3, 1)({"w": jnp.array([[10.0], [20.0], [30.0]])}, [[2, 0]]).tolist()
    [[[30.0], [10.0]]]
    """

    vocabulary: int
    features: int
    _: KW_ONLY
    activation: Activation = Identity()
    use_bias: bool = False
    weight_init: Initializer = Normal()

    def init(self, key: Key, x: Spec) -> Params:
        return self.init_affine(key, (self.vocabulary, self.features))

    def id_limit(self) -> int:
        return self.vocabulary

    def apply(self, params: Params, ids: Array) -> Array:
        # Traced ids cannot be checked on the host; a bad one gives NaN rather than some other row.
        rows = jnp.asarray(params["w"]).at[ids.astype("int32")].get(mode="fill", wrap_negative_indices=False)
        return self.finish(params, rows)

    def forward(self, params: Params, statistics: Params, carry: Carry, inputs: Inputs, context: Context) -> Forward:
        ((ids, mask),) = inputs
        if mask is not None:  # padding may hold any number
            ids = jnp.where((ids >= 0) & (ids < self.vocabulary), ids, fill_padding(ids, mask))
        return super().forward(params, statistics, carry, (Signal(ids, mask),), context)
