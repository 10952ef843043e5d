"""Paddle's costs, as losses. Each is summed over a sample's rows; none is divided by their width."""

from dataclasses import dataclass

import jax
import jax.numpy as jnp
from jax import Array

from compat.paddle.parts.activations import FlooredSoftmax
from functional import Carry, Context, Forward, Inputs, Layer, Params, Signal, fill_padding, masked
from functional.activations import Activation
from functional.core.gradients import with_gradient_of
from functional.losses import Loss


@dataclass(frozen=True, kw_only=True)
class Cost(Loss):
    """A loss with Paddle's options.

    Attributes:
        coeff: A factor on the gradient, and not on the value.
        reported: If false the value is 0, as for a cost that trains but is not among the network's outputs.
        weighted: Whether the last extra signal holds a factor for each row.
    """

    coeff: float = 1.0
    reported: bool = True
    weighted: bool = False

    label_mask_decides = True

    def rows(self, z: Array, labels: Signal, activation: Activation, *extras: Signal) -> Signal:
        """The cost of each row, ``[..., 1]``, and 0 in the padding."""
        z = fill_padding(z, labels.mask, 0.5)  # harmless under a logarithm
        return Signal(masked(self.terms(z, labels.value, activation), labels.mask).sum(-1, keepdims=True), labels.mask)

    def weighed(self, z: Array, labels: Signal, activation: Activation, *extras: Signal) -> Signal:
        """`rows`, times their weights."""
        costs, mask = self.rows(z, labels, activation, *extras)
        return Signal(costs * fill_padding(extras[-1].value, mask) if self.weighted else costs, mask)

    def __call__(self, z: Array, labels: Signal, activation: Activation, *extras: Signal) -> Array:
        costs = self.weighed(z, labels, activation, *extras).value.reshape(z.shape[0], -1).sum(1)
        if self.reported and self.coeff == 1:
            return costs
        return with_gradient_of(costs if self.reported else jnp.zeros_like(costs), self.coeff * costs)


@dataclass(frozen=True)
class ClassCost(Cost):
    """``-log(p[label])``."""

    classifies = True

    def terms(self, z: Array, labels: Array, activation: Activation) -> Array:
        if isinstance(activation, FlooredSoftmax):
            return -labels * jax.nn.log_softmax(activation.floored(z))
        return -labels * jnp.log(jnp.where(labels == 0, 1, activation(z)))


@dataclass(frozen=True)
class MultiLabelCost(Cost):
    """``-sum(y * log(p) + (1 - y) * log(1 - p))``."""

    classifies = independent_classes = True

    def terms(self, z: Array, labels: Array, activation: Activation) -> Array:
        p = activation(z)
        return -labels * jnp.log(jnp.where(labels == 0, 1, p)) - (1 - labels) * jnp.log1p(jnp.where(labels == 1, 0, -p))


@dataclass(frozen=True)
class SquareCost(Cost):
    """``sum((y - label) ** 2)``."""

    def terms(self, z: Array, labels: Array, activation: Activation) -> Array:
        return (activation(z) - labels) ** 2


@dataclass(frozen=True)
class HuberCost(Cost):
    """The sum of ``d ** 2 / 2`` where the difference ``d`` is within ``delta``, and of its tangent beyond."""

    delta: float = 1.0

    def terms(self, z: Array, labels: Array, activation: Activation) -> Array:
        d = jnp.abs(activation(z) - labels)
        return jnp.where(d < self.delta, d * d / 2, self.delta * (d - self.delta / 2))


@dataclass(frozen=True)
class HuberClassCost(Cost):
    """With the margin ``m = (2 * label - 1) * y``: ``-4 * m`` below -1, then ``(1 - m) ** 2`` up to 1, then 0."""

    def terms(self, z: Array, labels: Array, activation: Activation) -> Array:
        margin = (2 * labels - 1) * activation(z)
        return jnp.where(margin < -1, -4 * margin, jax.nn.relu(1 - margin) ** 2)


@dataclass(frozen=True)
class RankCost(Cost):
    """``log(1 + exp(d)) - label * d``, for a difference of scores ``d``."""

    def terms(self, z: Array, labels: Array, activation: Activation) -> Array:
        return jax.nn.softplus(activation(z)) - labels * activation(z)


@dataclass(frozen=True)
class SumCost(Cost):
    """The sum of the output itself."""

    needs_labels = False

    def terms(self, z: Array, labels: Array, activation: Activation) -> Array:
        return activation(z)


@dataclass(frozen=True)
class CostOfRows(Layer):
    """``cost`` as a layer: ``z [..., n], labels, extras... -> [..., 1]``. Without ``trains``, no gradient goes back."""

    cost: Cost
    activation: Activation
    trains: bool

    def forward(self, params: Params, statistics: Params, carry: Carry, inputs: Inputs, context: Context) -> Forward:
        (z, mask), *extras = inputs
        labels = jax.lax.stop_gradient(extras.pop(0).value if self.cost.needs_labels else z)
        if jnp.issubdtype(labels.dtype, jnp.integer):
            labels = jax.nn.one_hot(labels, z.shape[-1]) if self.cost.classifies else labels[..., None]
        y = self.cost.weighed(z, Signal(fill_padding(labels.astype(z.dtype), mask), mask), self.activation, *extras)
        return y if self.trains else jax.lax.stop_gradient(y), statistics, carry
