"""Paddle's optimisers, which work on the gradient summed over the batch and apply L2 inside their step."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax import Array

from functional import Context, Graph, Node, Params, Static
from functional.core.gradients import with_gradient_of
from functional.core.layer import Variables
from functional.core.static import require_choice
from functional.optimizers import Optimizer, Transformation
from functional.regularizers import Penalty
from functional.schedules import Clock, value_at

SCHEDULES = ("constant", "poly", "caffe_poly", "exp", "discexp", "linear", "manual", "pass_manual")
_ACCUMULATORS = {
    "momentum": (),
    "adagrad": ("square",),
    "decayed_adagrad": ("square",),
    "rmsprop": ("square", "mean"),
    "adadelta": ("square", "change"),
    "adam": ("square", "mean"),
    "adamax": ("peak", "mean"),
}


@dataclass(frozen=True)
class Rate(Static):
    """A learning rate over the number of samples seen. ``segments`` are the ``(bound, factor)`` of a manual one."""

    initial: float = 1e-3
    schedule: str = "constant"
    a: float = 0.0
    b: float = 0.0
    segments: tuple[tuple[int, float], ...] = ()

    def __post_init__(self) -> None:
        require_choice(self, "schedule", SCHEDULES)

    def at(self, samples: Array | int, epoch: Array | int) -> Array:
        """The rate of the batch that brings the count to ``samples``."""
        n, a, b = jnp.asarray(samples, float), self.a, self.b
        match self.schedule:
            case "poly":
                return self.initial * (1 + a * n) ** -b
            case "caffe_poly":
                return jnp.where(n > a, 0, self.initial * jnp.maximum(1 - n / a, 0) ** b)
            case "exp":
                return self.initial * a ** (n / b)
            case "discexp":
                return self.initial * a ** jnp.floor(n / b)
            case "linear":
                return jnp.maximum(self.initial - a * n, b)
            case "manual" | "pass_manual":
                now = n if self.schedule == "manual" else jnp.asarray(epoch, float)
                reached = [now <= float(bound) for bound, _ in self.segments]
                return self.initial * jnp.select(reached, [factor for _, factor in self.segments], self.segments[-1][1])
        return jnp.asarray(self.initial)


@dataclass(frozen=True)
class Decay(Penalty):
    """A penalty that is no part of the cost that Paddle reports: its value is 0, and only its gradient counts."""

    per_example: bool = True

    def __call__(self, params: Params, context: Context) -> Array:
        penalty = super().__call__(params, context)
        return with_gradient_of(jnp.zeros_like(penalty), penalty)


@dataclass(frozen=True)
class Rule(Static):
    """How the parameter ``key`` of ``node`` is trained.

    Attributes:
        factor: On the learning rate.
        threshold: Each element of the gradient is clamped to it, unless it is 0.
        sparse: Only the rows that have a gradient take a step, and L2 shrinks the values afterwards.
    """

    node: str = ""
    key: str = ""
    factor: float = 1.0
    momentum: float = 0.0
    threshold: float = 0.0
    sparse: bool = False


@dataclass(frozen=True)
class Averaging(Static):
    """Keeps the mean of the values over the present window of updates and the one before.

    A window closes at ``fraction`` of all the updates so far, but at no fewer than 10,000 and no more than ``longest``.
    """

    fraction: float
    longest: int = 2**31 - 1


class Windows(NamedTuple):
    """The mean of the values in the present window and in the one before, and the updates in each."""

    mean: Variables
    old_mean: Variables
    count: Array  # type: ignore[assignment]
    old_count: Array

    def average(self, values: Variables) -> Variables:
        """The mean over both windows, or ``values`` before the first update."""
        total = self.count + self.old_count
        share = self.count / jnp.maximum(total, 1)

        def blend(value: Array, mean: Array, old: Array) -> Array:
            return jnp.where(total == 0, value, old + share * (mean - old)).astype(value.dtype)

        averaged: Variables = jax.tree.map(blend, values, self.mean, self.old_mean)
        return averaged


class State(NamedTuple):
    """The number of updates, each parameter's accumulators, and the windows of averaging if there is any."""

    updates: Array
    accumulators: Any
    windows: Windows | None


@dataclass(frozen=True)
class PaddleOptimizer(Optimizer):
    """``v = momentum * v - rate * r * (g + l2 * w); w += v``, where ``method`` sets the factor ``r`` of each element.

    Adam and Adamax have their own step, which has no L2. A node's penalties give L1 and L2, and ``rules`` the rest.
    """

    method: str = "momentum"
    learning_rate: Rate = Rate()
    rho: float = 0.95
    epsilon: float = 1e-6
    beta1: float = 0.9
    beta2: float = 0.999
    rules: tuple[Rule, ...] = ()
    default_rule: Rule = Rule()
    averaging: Averaging | None = None

    extras = ("clock", "batch_size")
    applies_penalties = True

    def __post_init__(self) -> None:
        require_choice(self, "method", tuple(_ACCUMULATORS))

    def rate(self, clock: Clock) -> Array:
        return self.learning_rate.at(clock.examples, clock.epoch)

    def transformation(self, graph: Graph) -> Transformation:
        rules = {(rule.node, rule.key): rule for rule in self.rules}

        def init(params: Variables) -> State:
            def accumulators(rule: Rule, value: Array) -> Params:
                names = (*_ACCUMULATORS[self.method], *(["velocity"] if rule.momentum else []))
                return {name: jnp.zeros_like(value) for name in names}

            fresh = {
                node: {key: accumulators(rules.get((node, key), self.default_rule), w) for key, w in own.items()}
                for node, own in params.items()
            }
            means = (jax.tree.map(jnp.zeros_like, params) for _ in range(2))
            windows = Windows(*means, *jnp.zeros(2, "int32")) if self.averaging else None
            return State(jnp.zeros((), "int32"), fresh, windows)

        def update(grads: Variables, state: State, params: Variables, *, clock: Clock, batch_size: int) -> Any:
            count, rate = state.updates + 1, self.learning_rate.at(clock.examples + batch_size, clock.epoch)
            changes: Variables = {node: {} for node in grads}
            kept: dict[str, dict[str, Params]] = {node: {} for node in grads}
            for node, own in grads.items():
                for key, g in own.items():
                    rule, decay = rules.get((node, key), self.default_rule), _decay(graph[node], key, clock, batch_size)
                    before = state.accumulators[node][key]
                    changes[node][key], kept[node][key] = self._step(
                        rule, params[node][key], g * batch_size, before, rate * rule.factor, count, *decay
                    )
            windows = state.windows and self._averaged(state.windows, optax.apply_updates(params, changes), count)
            return changes, State(count, kept, windows)

        return optax.GradientTransformationExtraArgs(init, update)

    def _step(
        self, rule: Rule, w: Array, g: Array, old: Params, rate: Array, count: Array, l1: Any, l2: Any
    ) -> tuple[Array, Params]:
        g = jnp.clip(g, -rule.threshold, rule.threshold) if rule.threshold else g
        rows = tuple(range(1, g.ndim))
        shrinks, new = l1 is not None or rule.sparse, dict(old)
        if self.method in ("adam", "adamax"):
            change, factor = -rate * self._adaptive(g, new, count), 1.0
        else:
            first = (old["square"] == 0).all(rows, keepdims=True) if rule.sparse and "square" in old else count == 1
            factor = self._factor(g, new, first)
            change = -rate * factor * (g if shrinks or l2 is None else g + l2 * w)
            if rule.momentum:
                change = new["velocity"] = rule.momentum * old["velocity"] + change
            if rule.momentum and rule.sparse:
                touched = (g != 0).any(rows, keepdims=True)
                change, new["velocity"] = jnp.where(touched, change, 0), jnp.where(touched, change, old["velocity"])
        if shrinks and (l1 is not None or l2 is not None):
            moved, pull = w + change, rate * factor
            moved = moved if l1 is None else jnp.sign(moved) * jax.nn.relu(jnp.abs(moved) - pull * l1)
            change = (moved if l2 is None else moved / (1 + pull * l2)) - w
        return change.astype(w.dtype), new

    def _factor(self, g: Array, state: Params, first: Array) -> Any:
        """The factor on each element's step. It updates ``state``."""
        if self.method == "momentum":
            return 1.0
        rho, square = self.rho, state["square"]
        if self.method == "adagrad":
            state["square"] = square + g * g
        else:
            fresh = 1 - rho if self.method == "adadelta" else jnp.where(first, 1, 1 - rho)
            state["square"] = rho * square + fresh * g * g
        if self.method == "adadelta":
            factor = jnp.sqrt((state["change"] + self.epsilon) / (state["square"] + self.epsilon))
            state["change"] = rho * state["change"] + (1 - rho) * (factor * g) ** 2
            return factor
        if self.method == "rmsprop":
            state["mean"] = rho * state["mean"] + (1 - rho) * g
            return jax.lax.rsqrt(jax.nn.relu(state["square"] - state["mean"] ** 2) + self.epsilon)
        return jax.lax.rsqrt(state["square"] + self.epsilon)

    def _adaptive(self, g: Array, state: Params, count: Array) -> Array:
        """Adam's or Adamax's direction. It updates ``state``."""
        b1, b2, t = self.beta1, self.beta2, count.astype(float)
        mean = state["mean"] = b1 * state["mean"] + (1 - b1) * g
        if self.method == "adamax":  # it has no epsilon, and Paddle makes NaN of an element that never had a gradient
            peak = state["peak"] = jnp.maximum(b2 * state["peak"], jnp.abs(g))
            return mean / jnp.where(peak == 0, 1, peak) / _warmed(b1, t)
        square = state["square"] = b2 * state["square"] + (1 - b2) * g * g
        return jnp.sqrt(_warmed(b2, t)) / _warmed(b1, t) * mean / (jnp.sqrt(square) + self.epsilon)

    def _averaged(self, windows: Windows, values: object, updates: Array) -> Windows:
        assert self.averaging is not None
        count, longest = windows.count + 1, self.averaging.longest
        mean = jax.tree.map(lambda mean, value: mean + (value - mean) / count, windows.mean, values)
        due = jnp.minimum(jnp.floor(updates * self.averaging.fraction), float(longest))
        closes = (count >= min(10_000, longest)) & (count >= due)
        old_mean = jax.tree.map(lambda new, old: jnp.where(closes, new, old), mean, windows.old_mean)
        return Windows(mean, old_mean, jnp.where(closes, 0, count), jnp.where(closes, count, windows.old_count))


def _warmed(beta: float, t: Array) -> Array:
    """``1 - beta ** t``, without the cancellation."""
    return -jnp.expm1(t * jnp.log1p(beta - 1))


def _decay(node: Node, key: str, clock: Clock, batch_size: int) -> list[object]:
    """A parameter's L1 and L2 rates on the scale of the summed gradient, or ``None`` where it has none."""
    penalties = [(p, 1 if p.per_example else batch_size) for p in node.penalties if key in p.names]
    rates = (
        [scale * value_at(getattr(p, kind), clock) for p, scale in penalties if getattr(p, kind)]
        for kind in ("l1", "l2")
    )
    return [sum(terms) if terms else None for terms in rates]
