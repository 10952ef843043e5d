"""One update as DL4J makes it, as a chain of optax transformations."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Literal, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

from compat.dl4j.parts.early_updaters import Formula
from compat.dl4j.parts.regularization import Decay
from compat.dl4j.schema.records import Snapshot
from functional import Graph, Params, Static
from functional.core.layer import Variables
from functional.optimizers import Optimizer, Transformation, stateless
from functional.regularizers import Penalty
from functional.schedules import Clock, value_at


@dataclass(frozen=True)
class Treatment(Static):
    """The updater of one of DL4J's arrays, which is the model's ``names``. An ``idle`` one is left as it is."""

    names: tuple[str, ...]
    updater: Snapshot
    idle: bool = False
    statistic: bool = False
    formula: Formula = Formula()


@dataclass(frozen=True)
class LayerUpdate(Static):
    """How one layer's gradient is normalised, and the treatment of each of its arrays."""

    node: str
    treatments: tuple[Treatment, ...]
    normalization: str = "None"
    threshold: float = 1.0

    def normalize(self, grads: Params) -> Params:
        if self.normalization == "None":
            return grads
        if self.normalization == "ClipElementWiseAbsoluteValue":
            return {name: jnp.clip(g, -self.threshold, self.threshold) for name, g in grads.items()}
        arrays = [[name for name in each.names if name in grads] for each in self.treatments]
        for names in [list(grads)] if self.normalization.endswith("PerLayer") else arrays:
            norm = jnp.sqrt(sum(jnp.square(grads[name]).sum() for name in names))
            is_clip = self.normalization.startswith("Clip")
            divisor = jnp.maximum(norm / self.threshold, 1) if is_clip else jnp.where(norm == 0, 1, norm)
            grads = grads | {name: grads[name] / divisor for name in names}
        return grads


@dataclass(frozen=True)
class RatePolicy(Static):
    """A 0.x ``learningRatePolicy``. It compounds: each update multiplies the rate that the last one left."""

    kind: str
    decay: float
    power: float
    steps: float
    iterations: int

    def factor(self, t: Any) -> Array:
        """What update ``t`` multiplies the rate by."""
        t = jnp.asarray(t, float)
        formulas = {
            "Exponential": lambda: self.decay**t,
            "Inverse": lambda: (1 + self.decay * t) ** -self.power,
            "Step": lambda: self.decay ** (t // self.steps),
            "TorchStep": lambda: jnp.where((t > 1) & (self.steps % t == 0), self.decay, 1),
            "Poly": lambda: (1 - t / self.iterations) ** self.power,
            "Sigmoid": lambda: jax.nn.sigmoid(self.decay * (t - self.steps)),
        }
        return formulas[self.kind]()  # type: ignore[no-untyped-call, no-any-return]


class UpdaterState(NamedTuple):
    """Each array's state, one entry per slot of its updater, and the product of a `RatePolicy`'s factors so far."""

    slots: dict[str, dict[str, tuple[Array, ...]]]
    rate_factor: Array


@dataclass(frozen=True)
class NetworkUpdater(Optimizer):
    """The step that DL4J subtracts, for a batch-mean gradient ``g``, an updater ``U`` and a batch of ``N``::

        new     U(normalise(g) + l2 * p + l1 * sign(p)) + decay * p
        beta3   U(normalise(g)) + l2 * p + l1 * sign(p)
        old     (U(normalise(N * g)) + l2 * p + l1 * sign(p)) / N

    ``default`` serves layers that are added later. Without ``mini_batch``, ``g`` is a sum and ``N`` is 1.
    """

    layers: tuple[LayerUpdate, ...]
    default: Snapshot
    pipeline: Literal["new", "beta3", "old"] = "new"
    mini_batch: bool = True
    policy: RatePolicy | None = None
    moves_statistics: bool = False  # type: ignore[misc]

    extras: ClassVar[tuple[str, ...]] = ("clock", "batch_size")
    applies_penalties = True

    def __str__(self) -> str:
        updaters = [each.updater for layer in self.layers for each in layer.treatments if not each.statistic]
        rates = [(each.name, getattr(each.record, "learningRate", None)) for each in updaters or [self.default]]
        return ", ".join(dict.fromkeys(f"{name}({rate:g})" if rate else name for name, rate in rates))

    def treatment(self, node: str, name: str) -> Treatment:
        """How the array ``name`` of ``node`` is updated."""
        return self._treatments.get((node, name)) or Treatment((name,), self.default)

    @cached_property
    def _treatments(self) -> dict[tuple[str, str], Treatment]:
        return {(layer.node, name): each for layer in self.layers for each in layer.treatments for name in each.names}

    def rate(self, clock: Clock) -> Array | float | None:
        rate: Array | float = self.default.record.rate(clock)
        return None if self.policy else rate

    def transformation(self, graph: Graph) -> Transformation:
        def normalise(grads: Variables, params: Variables, *, batch_size: int, **extras: object) -> Variables:
            grads = self._rescale(grads, batch_size)
            return grads | {
                layer.node: layer.normalize(grads[layer.node]) for layer in self.layers if layer.node in grads
            }

        def penalise_before(grads: Variables, params: Variables, **extras: Any) -> Variables:
            return self._add_penalties(graph, grads, params, after=False, **extras)

        def finish(steps: Variables, params: Variables, **extras: Any) -> Variables:
            steps = self._add_penalties(
                graph, self._rescale(steps, 1 / extras["batch_size"]), params, after=True, **extras
            )
            return {node: {name: -step for name, step in arrays.items()} for node, arrays in steps.items()}

        rules = optax.GradientTransformationExtraArgs(self._init, self._apply_rules)
        return optax.chain(stateless(normalise), stateless(penalise_before), rules, stateless(finish))

    def _rescale(self, tree: Variables, factor: float) -> Variables:
        if self.pipeline != "old" or not self.mini_batch:
            return tree
        return {
            node: {name: x if self.treatment(node, name).statistic else x * factor for name, x in arrays.items()}
            for node, arrays in tree.items()
        }

    def _add_penalties(
        self, graph: Graph, tree: Variables, params: Variables, *, after: bool, clock: Clock, batch_size: int
    ) -> Variables:
        def slope(penalty: Penalty, node: str, name: str) -> Any:
            p, rated = params[node][name], isinstance(penalty, Decay) and penalty.times_rate
            total = value_at(penalty.l2, clock) * p if penalty.l2 else 0
            total += value_at(penalty.l1, clock) * jnp.sign(p) if penalty.l1 else 0
            total *= self.treatment(node, name).updater.record.rate(clock) if rated else 1
            return total / batch_size if self.pipeline == "old" and self.mini_batch else total

        tree = {node: dict(arrays) for node, arrays in tree.items()}
        for node, arrays in tree.items():
            for penalty in graph[node].penalties:
                if after == (isinstance(penalty, Decay) or self.pipeline != "new"):
                    for name in filter(arrays.__contains__, penalty.names):  # a name may be listed twice
                        arrays[name] += slope(penalty, node, name)
        return tree

    def _init(self, params: Variables) -> UpdaterState:
        def slots(node: str, name: str, p: Array) -> tuple[Array, ...]:
            treatment = self.treatment(node, name)
            start = treatment.formula.initial_state(updater := treatment.updater.record)
            return tuple(jnp.asarray(np.full(p.shape, start, p.dtype)) for _ in range(updater.slots))

        state = {node: {name: slots(node, name, p) for name, p in arrays.items()} for node, arrays in params.items()}
        return UpdaterState(state, jnp.asarray(np.ones(())))

    def _apply_rules(
        self, grads: Variables, state: UpdaterState, params: object = None, *, clock: Clock, **extras: object
    ) -> tuple[Variables, UpdaterState]:
        factor = state.rate_factor if self.policy is None else state.rate_factor * self.policy.factor(clock.step)
        steps: Variables = {node: {} for node in grads}
        slots = {node: dict(arrays) for node, arrays in state.slots.items()}
        for node, name, g in ((node, name, g) for node, arrays in grads.items() for name, g in arrays.items()):
            treatment = self.treatment(node, name)
            updater = treatment.updater.record
            if treatment.idle:
                steps[node][name] = jnp.zeros_like(g)
            else:
                rate = updater.rate(clock) if self.policy is None else updater.rate(clock) * factor
                steps[node][name], slots[node][name] = treatment.formula.step(
                    updater, g, slots[node][name], rate, clock
                )
        return steps, UpdaterState(slots, factor)


def updater_state(opt_state: Any) -> UpdaterState:
    """The one part of a `NetworkUpdater`'s optax state that holds anything."""
    state: UpdaterState = opt_state[2]
    return state


def with_updater_state(opt_state: Any, state: UpdaterState) -> Any:
    """The inverse of `updater_state`."""
    return (*opt_state[:2], state, *opt_state[3:])
