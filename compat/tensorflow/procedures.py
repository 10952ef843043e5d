"""Training with assignments: the step counter and the moving averages that a training operation also updates."""

from dataclasses import dataclass

import jax.numpy as jnp
from jax import Array

from compat.tensorflow.programs import VALUE
from functional import Model, Static
from functional.data.batch import Feed
from functional.model.execution import run
from functional.model.procedures import Procedure
from functional.model.update import context_of, update


@dataclass(frozen=True)
class Assignment(Static):
    """Gives ``variable`` the value of the node ``source``, if each node in ``conditions`` has its truth value."""

    variable: str
    source: str
    conditions: tuple[tuple[str, bool], ...] = ()

    @property
    def nodes(self) -> tuple[str, ...]:
        """The nodes that it reads."""
        return self.source, *(name for name, _ in self.conditions)


@dataclass(frozen=True)
class Assigning(Procedure):
    """One update, and ``assignments`` of values from the same forward pass."""

    assignments: tuple[Assignment, ...]

    def __call__(self, model: Model, feed: Feed) -> tuple[Model, Array]:
        wanted = [name for assignment in self.assignments for name in assignment.nodes]
        context = context_of(model, feed.size, training=True)
        signals = run(model.graph, model.params, model.statistics, feed.inputs, context, wanted).signals
        model, loss, _ = update(model, feed)
        statistics = dict(model.statistics)
        for assignment in self.assignments:
            old = statistics[assignment.variable][VALUE]
            new = signals[assignment.source].value.astype(old.dtype).reshape(old.shape)
            for name, truth in assignment.conditions:
                new = jnp.where(signals[name].value.astype(bool) == truth, new, old)
            if not model.graph[assignment.variable].frozen:
                statistics[assignment.variable] = {VALUE: new}
        return model.replace(statistics=statistics), loss[None]
