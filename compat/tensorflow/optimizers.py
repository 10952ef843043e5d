"""TensorFlow 1's optimisers, with its arithmetic: where epsilon goes, and what the slots start at."""

from dataclasses import dataclass, fields
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import optax
from jax import Array

from compat.tensorflow.programs import VALUE, Operation
from functional import Context, Graph, Static
from functional.core.layer import Variables
from functional.optimizers import Optimizer, Transformation, stateless
from functional.schedules import Clock, Scalar, Schedule, value_at

Slots = tuple[Array, ...]


@dataclass(frozen=True)
class Computed(Schedule):
    """A value that the graph computes from its step counters, which stood at ``starts`` when it was converted."""

    operation: Operation
    starts: tuple[float, ...]

    def __call__(self, clock: Clock) -> Array:
        counts = zip(self.operation.arguments, self.starts, strict=True)
        return self.operation.result(
            {name: jnp.asarray(start + clock.step) for name, start in counts}, Context(1, True)
        )


@dataclass(frozen=True)
class Rule(Optimizer):
    """An update of each array by itself. The fields stand in the order of the inputs of TensorFlow's operation."""

    learning_rate: Scalar

    layout: ClassVar[str] = "hg"
    """That operation's inputs after the variable: ``s`` a slot, ``h`` a hyperparameter, ``g`` the gradient."""

    def first_slots(self) -> tuple[float, ...]:
        """The value that each slot starts at."""
        return (0.0,) * self.layout.count("s")

    def init_slots(self, variable: Array) -> Slots:
        """The state that goes with one variable."""
        return tuple(jnp.full_like(variable, first) for first in self.first_slots())

    def change(self, gradient: Array, slots: Slots, *settings: Array) -> tuple[Array, Slots]:
        """What to subtract from the variable, and the next slots."""
        raise NotImplementedError

    def transformation(self, graph: Graph) -> Transformation:
        def update(gradients: Any, state: Any, params: Any = None, *, clock: Clock, **extras: Any) -> Any:
            tree: Any = jax.tree.structure(gradients)
            values = [value_at(getattr(self, field.name), clock) for field in fields(self)[: self.layout.count("h")]]
            results = [
                self.change(gradient, slots, *(jnp.asarray(value, gradient.dtype) for value in values))
                for gradient, slots in zip(jax.tree.leaves(gradients), tree.flatten_up_to(state), strict=True)
            ]
            return tree.unflatten(-change for change, _ in results), tree.unflatten(slots for _, slots in results)

        return optax.GradientTransformationExtraArgs(lambda params: jax.tree.map(self.init_slots, params), update)


@dataclass(frozen=True)
class GradientDescent(Rule):
    """``rate * g``."""

    def change(self, gradient: Array, slots: Slots, *settings: Array) -> tuple[Array, Slots]:
        return settings[0] * gradient, ()


@dataclass(frozen=True)
class Momentum(Rule):
    """``v = momentum * v + g``, and the change is ``rate * v``."""

    momentum: Scalar
    nesterov: bool = False

    layout = "shgh"

    def change(self, gradient: Array, slots: Slots, *settings: Array) -> tuple[Array, Slots]:
        rate, momentum = settings
        velocity = momentum * slots[0] + gradient
        return rate * (gradient + momentum * velocity if self.nesterov else velocity), (velocity,)


@dataclass(frozen=True)
class Adam(Rule):
    """``rate * sqrt(1 - b2 ** t) / (1 - b1 ** t) * m / (sqrt(v) + eps)``: ``eps`` meets the uncorrected ``v``."""

    b1: float = 0.9
    b2: float = 0.999
    eps: Scalar = 1e-8
    nesterov: bool = False

    layout = "ss--hhhhg"  # the dashes are the powers of b1 and b2

    def init_slots(self, variable: Array) -> Slots:
        return *super().init_slots(variable), jnp.array([self.b1, self.b2], "float32")

    def change(self, gradient: Array, slots: Slots, *settings: Array) -> tuple[Array, Slots]:
        (rate, b1, b2, eps), (m, v, powers) = settings, slots
        m, v = m + (gradient - m) * (1 - b1), v + (jnp.square(gradient) - v) * (1 - b2)
        direction = gradient * (1 - b1) + b1 * m if self.nesterov else m
        first, second = 1 - powers.astype(gradient.dtype)
        powers = powers.astype("float32") * jnp.array([self.b1, self.b2], "float32")  # even for float64 variables
        return rate * jnp.sqrt(second) / first * direction / (jnp.sqrt(v) + eps), (m, v, powers)


@dataclass(frozen=True)
class RMSProp(Rule):
    """``v = momentum * v + rate * g / sqrt(mean_square + eps)``, where the mean square starts at 1."""

    decay: Scalar = 0.9
    momentum: Scalar = 0.0
    eps: Scalar = 1e-10
    initial: float = 1.0

    layout = "sshhhhg"

    def first_slots(self) -> tuple[float, ...]:
        return self.initial, 0.0

    def change(self, gradient: Array, slots: Slots, *settings: Array) -> tuple[Array, Slots]:
        (rate, decay, momentum, eps), (square, velocity) = settings, slots
        square += (jnp.square(gradient) - square) * (1 - decay)
        velocity = momentum * velocity + rate * gradient / jnp.sqrt(square + eps)
        return velocity, (square, velocity)


@dataclass(frozen=True)
class CenteredRMSProp(RMSProp):
    """`RMSProp` with the gradient's variance in place of its mean square."""

    layout = "ssshhhhg"

    def first_slots(self) -> tuple[float, ...]:
        return 0.0, self.initial, 0.0

    def change(self, gradient: Array, slots: Slots, *settings: Array) -> tuple[Array, Slots]:
        (rate, decay, momentum, eps), (mean, square, velocity) = settings, slots
        mean += (gradient - mean) * (1 - decay)
        square += (jnp.square(gradient) - square) * (1 - decay)
        velocity = momentum * velocity + rate * gradient / jnp.sqrt(square - jnp.square(mean) + eps)
        return velocity, (mean, square, velocity)


@dataclass(frozen=True)
class Adagrad(Rule):
    """``rate * g / sqrt(initial + sum(g ** 2))``."""

    initial: float = 0.1

    layout = "shg"

    def first_slots(self) -> tuple[float, ...]:
        return (self.initial,)

    def change(self, gradient: Array, slots: Slots, *settings: Array) -> tuple[Array, Slots]:
        total = slots[0] + jnp.square(gradient)
        return settings[0] * gradient * jax.lax.rsqrt(total), (total,)


@dataclass(frozen=True)
class Adadelta(Rule):
    """``rate * g * sqrt(mean(change ** 2) + eps) / sqrt(mean(g ** 2) + eps)``."""

    rho: Scalar = 0.95
    eps: Scalar = 1e-8

    layout = "sshhhg"

    def change(self, gradient: Array, slots: Slots, *settings: Array) -> tuple[Array, Slots]:
        (rate, rho, eps), (square, moved) = settings, slots
        square = rho * square + (1 - rho) * jnp.square(gradient)
        move = jnp.sqrt(moved + eps) * jax.lax.rsqrt(square + eps) * gradient
        return rate * move, (square, rho * moved + (1 - rho) * jnp.square(move))


RULES = {
    f"{kind}Apply{rule.__name__}": rule
    for rule in (GradientDescent, Momentum, Adam, RMSProp, CenteredRMSProp, Adagrad, Adadelta)
    for kind in ("", "Resource")
}


@dataclass(frozen=True)
class Route(Static):
    """The names under which a variable's gradient enters and leaves an `Adjusted` optimiser's operation."""

    variable: str
    raw: str
    adjusted: str


@dataclass(frozen=True)
class Adjusted(Optimizer):
    """``rule``, after what the graph does to the gradients on their way to it, such as clipping."""

    rule: Rule
    operation: Operation
    routes: tuple[Route, ...]

    def transformation(self, graph: Graph) -> Transformation:
        def adjust(gradients: Variables, params: Variables, **extras: object) -> Variables:
            arguments, idle = {}, {VALUE: jnp.zeros(())}
            for route in self.routes:  # a variable that has since been frozen takes no part
                arguments[route.raw] = gradients.get(route.variable, idle)[VALUE]
                arguments[route.variable] = params.get(route.variable, idle)[VALUE]
            values = self.operation.values(arguments, Context(1, True))
            changed = {route.variable: {VALUE: values[route.adjusted]} for route in self.routes}
            return {name: changed.get(name, gradient) for name, gradient in gradients.items()}

        return optax.chain(stateless(adjust), self.rule.transformation(graph))

    def rate(self, clock: Clock) -> Array | float | None:
        return self.rule.rate(clock)
