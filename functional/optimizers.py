"""Optimisers described by data, so that they compare by value and can be saved. Each builds an optax transformation."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, TypeAlias

import jax
import optax
from jax import Array

from functional.core.static import Static
from functional.graph import Graph
from functional.schedules import Clock, Rate, Scalar, value_at

__all__ = ["SGD", "AdaDelta", "Adam", "Clipped", "Optimizer", "RMSProp"]

Transformation: TypeAlias = optax.GradientTransformation


class Optimizer(Static):
    """A recipe for an optax transformation of the trainable parameters, ``{node: {name: array}}``.

    The transformation gets the batch mean of the gradient, and as keywords the ``extras`` that it declares, out of
    ``clock``, ``batch_size``, and optax's ``value``, ``grad`` and ``value_fn``.
    """

    extras: ClassVar[tuple[str, ...]] = ("clock",)
    applies_penalties: ClassVar[bool] = False
    """If true, the gradient leaves out the nodes' penalties, and the transformation applies them in its own way."""
    moves_statistics: ClassVar[bool] = False
    """If true, running statistics stand beside their node's parameters, with ``old - new`` as their gradient."""

    def transformation(self, graph: Graph) -> Transformation:
        """The optax transformation for ``graph``."""
        raise NotImplementedError

    def rate(self, clock: Clock) -> Array | float | None:
        """The present learning rate, for logs; ``None`` if there is no single one."""
        learning_rate = getattr(self, "learning_rate", None)
        return None if learning_rate is None else value_at(learning_rate, clock)

    @property
    def reads_counts(self) -> bool:
        """Whether its updates may depend on the counts of its clock."""
        if type(self) in (SGD, Adam, RMSProp, AdaDelta):
            return any(callable(value) for value in vars(self).values())
        return "clock" in self.extras


def stateless(update: Callable[..., object]) -> Transformation:
    """A transformation from ``update(updates, params, **extras) -> updates``."""
    return optax.GradientTransformationExtraArgs(
        lambda params: optax.EmptyState(),
        lambda updates, state, params=None, **extras: (update(updates, params, **extras), state),
    )


def descend(learning_rate: Rate) -> Transformation:
    """Multiplies by minus the learning rate, which follows the optimiser's clock rather than a count in its state."""

    def scale(updates: object, params: object, *, clock: Clock, **extras: object) -> Any:
        rate = value_at(learning_rate, clock)
        return jax.tree.map(lambda update: (-rate * update).astype(update.dtype), updates)

    return stateless(scale)


@dataclass(frozen=True)
class SGD(Optimizer):
    """Gradient descent, with momentum if that is given."""

    learning_rate: Rate = 0.01
    momentum: float = 0.0
    nesterov: bool = False

    def transformation(self, graph: Graph) -> Transformation:
        velocity = optax.trace(self.momentum, self.nesterov) if self.momentum else optax.identity()
        return optax.chain(velocity, descend(self.learning_rate))


@dataclass(frozen=True)
class Adam(Optimizer):
    """``optax.adam``, or ``optax.adamw`` if ``weight_decay`` is given."""

    learning_rate: Rate = 1e-3
    b1: float = 0.9
    b2: float = 0.999
    eps: float = 1e-8
    weight_decay: Scalar = 0.0

    def transformation(self, graph: Graph) -> Transformation:
        def decayed(updates: Any, params: Any, *, clock: Clock, **extras: Any) -> Any:
            rate = value_at(self.weight_decay, clock)
            return jax.tree.map(lambda update, p: (update + rate * p).astype(update.dtype), updates, params)

        decay = stateless(decayed) if self.weight_decay else optax.identity()
        return optax.chain(optax.scale_by_adam(self.b1, self.b2, self.eps), decay, descend(self.learning_rate))


@dataclass(frozen=True)
class RMSProp(Optimizer):
    """``optax.rmsprop``."""

    learning_rate: Rate = 1e-3
    decay: float = 0.9
    eps: float = 1e-8

    def transformation(self, graph: Graph) -> Transformation:
        return optax.chain(optax.scale_by_rms(self.decay, self.eps), descend(self.learning_rate))


@dataclass(frozen=True)
class AdaDelta(Optimizer):
    """``optax.adadelta``."""

    learning_rate: Rate = 1.0
    rho: float = 0.95
    eps: float = 1e-6

    def transformation(self, graph: Graph) -> Transformation:
        return optax.chain(optax.scale_by_adadelta(self.rho, self.eps), descend(self.learning_rate))


@dataclass(frozen=True)
class Clipped(Optimizer):
    """Shortens the whole gradient to a length of at most ``norm`` before ``optimizer`` sees it."""

    optimizer: SGD | Adam | RMSProp | AdaDelta
    norm: float = 1.0

    def transformation(self, graph: Graph) -> Transformation:
        return optax.chain(optax.clip_by_global_norm(self.norm), self.optimizer.transformation(graph))

    def rate(self, clock: Clock) -> Array | float | None:
        return self.optimizer.rate(clock)

    @property
    def reads_counts(self) -> bool:
        return self.optimizer.reads_counts


@dataclass(frozen=True)
class Given(Optimizer):
    """The user's own optax transformation. It holds closures, so each new one compiles again."""

    given: Transformation

    extras = ("value", "grad", "value_fn")

    def transformation(self, graph: Graph) -> Transformation:
        return self.given


AnyOptimizer: TypeAlias = Optimizer | Transformation | optax.MultiSteps


def as_optimizer(optimizer: AnyOptimizer) -> Optimizer:
    """``optimizer``, wrapped if it is an optax transformation."""
    if isinstance(optimizer, Optimizer):
        return optimizer
    if isinstance(optimizer, optax.MultiSteps):
        return Given(optax.GradientTransformationExtraArgs(optimizer.init, optimizer.update))
    if isinstance(optimizer, optax.GradientTransformation):
        return Given(optimizer)
    raise TypeError(f"expected an optax transformation, such as optax.adam(1e-3), or an Optimizer; got {optimizer!r}")
