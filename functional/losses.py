"""Losses. A loss sees the pre-activations and the activation, so that it can use a stable form of the two."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import jax
import jax.numpy as jnp
from jax import Array

from functional.activations import Activation, Sigmoid, Softmax
from functional.core.gradients import magnitude
from functional.core.signals import Signal, masked
from functional.core.static import Static

__all__ = ["AbsoluteError", "BinaryCrossEntropy", "CrossEntropy", "Loss", "Minimize", "SquaredError"]


class Loss(Static):
    """How far an output is from its labels. Most losses write only `terms`."""

    classifies: ClassVar[bool] = False
    """Whether the labels are classes, which decides what ``evaluate`` reports."""
    independent_classes: ClassVar[bool] = False
    """Whether each output is a yes or no of its own, so that a row may have several classes or none."""
    needs_labels: ClassVar[bool] = True
    label_mask_decides: ClassVar[bool] = False
    """Whether a step that the label mask keeps counts even where the output is padding."""

    @property
    def by_position(self) -> bool:
        """Whether it is a sum over time steps or pixels, each of which is scored alone."""
        return type(self).__call__ is Loss.__call__

    def label_width(self, outputs: int) -> int:
        """The size of the labels' feature axis, given the output's."""
        return outputs

    def terms(self, z: Array, labels: Array, activation: Activation) -> Array:
        """The terms to add up, ``[..., outputs]`` or ``[..., 1]``. ``z`` and ``labels`` are ``[..., outputs]``."""
        raise NotImplementedError

    def __call__(self, z: Array, labels: Signal, activation: Activation, *extras: Signal) -> Array:
        """Each example's loss, ``[batch]``: the sum of its unmasked terms.

        ``extras`` are the signals of the nodes that ``Output.extras`` names.
        """
        terms = masked(self.terms(z, labels.value, activation), labels.mask)
        return terms.reshape(len(terms), -1).sum(1)


@dataclass(frozen=True)
class CrossEntropy(Loss):
    """``-sum(labels * log(activation(z)))``."""

    classifies = True

    def terms(self, z: Array, labels: Array, activation: Activation) -> Array:
        if isinstance(activation, Softmax):
            return -labels * jax.nn.log_softmax(z)
        return -labels * jnp.log(jnp.where(labels == 0, 1, activation(z)))


@dataclass(frozen=True)
class BinaryCrossEntropy(Loss):
    """``-sum(y * log(a) + (1 - y) * log(1 - a))``, with ``a = activation(z)``."""

    classifies = independent_classes = True

    def terms(self, z: Array, labels: Array, activation: Activation) -> Array:
        if isinstance(activation, Sigmoid):
            return -labels * jax.nn.log_sigmoid(z) - (1 - labels) * jax.nn.log_sigmoid(-z)
        a = activation(z)
        return -labels * jnp.log(jnp.where(labels == 0, 1, a)) - (1 - labels) * jnp.log1p(jnp.where(labels == 1, 0, -a))


@dataclass(frozen=True)
class SquaredError(Loss):
    """The mean of ``(activation(z) - labels) ** 2`` over the outputs."""

    def terms(self, z: Array, labels: Array, activation: Activation) -> Array:
        return (activation(z) - labels) ** 2 / z.shape[-1]


@dataclass(frozen=True)
class AbsoluteError(Loss):
    """The mean of ``abs(activation(z) - labels)`` over the outputs."""

    def terms(self, z: Array, labels: Array, activation: Activation) -> Array:
        return magnitude(activation(z) - labels) / z.shape[-1]


@dataclass(frozen=True)
class Minimize(Loss):
    """The output, ``[batch, ...]`` or a scalar, is itself the loss. It takes no labels."""

    needs_labels = False

    def terms(self, z: Array, labels: Array, activation: Activation) -> Array:
        return jnp.atleast_1d(activation(z))


@dataclass(frozen=True)
class LossFunction(Loss):
    """A plain ``function(logits, labels)``, as optax's are, or ``function(y_true, y_pred)``, which gets predictions.

    It returns a loss for each example, step or output, which are added up, or the batch's mean. Classes come one-hot,
    or as integers if it cannot take them so.
    """

    function: Callable[[Array, Array], Array]

    def __call__(self, z: Array, labels: Signal, activation: Activation, *extras: Signal) -> Array:
        terms = self.terms(z, labels.value, activation)
        if terms.ndim < (0 if labels.mask is None else labels.mask.ndim):
            raise ValueError("the loss function has added up what a mask leaves out: return a loss for each step")
        if terms.shape not in (z.shape[: terms.ndim], (*z.shape[:-1], 1)):
            raise ValueError(f"the loss function gives {list(terms.shape)} for outputs {list(z.shape)}")
        return masked(terms, labels.mask).reshape(len(z), -1).sum(1) if terms.ndim else terms

    def terms(self, z: Array, labels: Array, activation: Activation) -> Array:
        if [*inspect.signature(self.function).parameters][:1] == ["y_true"]:
            return jnp.asarray(self.function(labels, activation(z)))
        # In a batch of this size, labels of the wrong form cannot broadcast against the outputs by chance.
        trial = jax.ShapeDtypeStruct((max(z.shape) + 1, *z.shape[1:]), z.dtype)
        try:
            jax.eval_shape(self.function, trial, trial)
        except (TypeError, ValueError, AssertionError):
            if isinstance(activation, Softmax):
                labels = labels.argmax(-1)
        return jnp.asarray(self.function(z, labels))


def as_loss(loss: Loss | Callable[[Array, Array], Array]) -> Loss:
    """``loss``, wrapped if it is a plain function."""
    if isinstance(loss, type) or not callable(loss):
        raise TypeError(f"a loss is an instance of Loss, such as CrossEntropy(), or a function; got {loss!r}")
    return loss if isinstance(loss, Loss) else LossFunction(loss)
