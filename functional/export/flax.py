"""A model as a Flax NNX module."""

from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
from flax import nnx
from flax.traverse_util import flatten_dict
from jax import Array

from functional.core.layer import Context, Variables
from functional.data.batch import read_batch
from functional.data.checks import BatchChecker
from functional.graph.structure import port_of
from functional.model import Model
from functional.model.execution import run
from functional.model.inference import present
from functional.model.objective import total_penalty
from functional.model.update import trainable_params
from functional.schedules import Clock


class Frozen(nnx.Variable[Array]):
    """A parameter that the model does not train. It is no ``nnx.Param``, so Flax's optimisers leave it alone."""


class FlaxModel(nnx.Module):
    """A model's forward pass. Like Flax's own modules it starts in training mode; ``eval()`` and ``train()`` switch.

    Attributes:
        params: ``{layer: {name: nnx.Param}}``, with `Frozen` for what is frozen or fixed.
        statistics: ``{layer: {name: nnx.BatchStat}}``. Each call in training mode moves them.
        classes: Their names, or ``None``.
    """

    def __init__(self, model: Model, *, rngs: nnx.Rngs | None = None) -> None:
        trained = trainable_params(model)
        params, statistics = model.numerics.cast((model.params, model.statistics))
        self.graph, self.numerics, self.deterministic = model.graph, model.numerics, False
        self.classes = model.classes
        self.params = nnx.data(
            {
                layer: {
                    name: jax.tree.map(nnx.Param if name in trained.get(layer, ()) else Frozen, x)
                    for name, x in arrays.items()
                }
                for layer, arrays in params.items()
            }
        )
        self.statistics = nnx.data(jax.tree.map(nnx.BatchStat, statistics))
        self.clock = nnx.data({name: Frozen(count) for name, count in model.clock._asdict().items()})
        self.rngs = nnx.Rngs(jax.random.wrap_key_data(model.key) if rngs is None else rngs.dropout())

    def __call__(
        self, inputs: Any, *, mask: Any = None, outputs: str | Sequence[str] | None = None, activate: bool = True
    ) -> Any:
        """As `Model.predict`, on arrays ``[batch, ...]`` in the model's own layout. ``activate=False`` gives logits."""
        graph, params, statistics = self.graph, _values(self.params), _values(self.statistics)
        predicted = [port.name for port in graph.outputs if port.predicted]
        names = tuple(predicted if outputs is None else [outputs] if isinstance(outputs, str) else outputs)
        with self.numerics.scope(params, inputs):
            checker = BatchChecker(graph, params, statistics, self.numerics.dtype, names)
            feed = read_batch(graph, jax.tree.map(jnp.asarray, checker.inputs(inputs, mask)))
            context = self._context(feed.size, None if self.deterministic else self.rngs())
            result = run(graph, params, statistics, feed.inputs, context, names, numerics=self.numerics)
            pairs = [(port_of(graph, name), result.signals[name]) for name in names]
            results = tuple(present(port, y) if activate else port.write(y.value) for port, y in pairs)
        for layer, variables in {} if self.deterministic else self.statistics.items():
            for name, variable in flatten_dict(variables).items():
                variable.set_value(flatten_dict(result.statistics[layer])[name].astype(variable.dtype))
        return results[0] if isinstance(outputs, str) or (outputs is None and len(names) == 1) else results

    def penalty(self, batch_size: int = 1) -> Array | float:
        """The sum of the layers' penalties, a scalar to add to your loss. Some depend on ``batch_size``."""
        return total_penalty(self.graph, _values(self.params), self._context(batch_size, None))

    def write_back(self, model: Model) -> Model:
        """``model`` with this module's present parameters and statistics."""
        return model.replace(params=_values(self.params), statistics=_values(self.statistics))

    def set_view(self, deterministic: bool | None = None) -> None:
        """Lets ``nnx.view`` set the mode."""
        if deterministic is not None:
            self.deterministic = deterministic

    def _context(self, batch_size: int, key: Array | None) -> Context:
        clock = Clock(**{name: count.get_value() for name, count in self.clock.items()})
        return Context(batch_size, key is not None, clock, None if key is None else jax.random.key_data(key))


def _values(variables: Any) -> Variables:
    values: Variables = jax.tree.map(lambda x: x.get_value(), variables, is_leaf=lambda x: isinstance(x, nnx.Variable))
    return values
