"""``paddle.v2.inference``: a network's outputs for a list of samples."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import jax
import numpy as np

from compat.paddle.lowering.feeding import Feeding, positions, read_columns, require_columns
from compat.paddle.lowering.models import Result, lower
from compat.paddle.parts.optimizer import PaddleOptimizer
from compat.paddle.schema.declaration import Layers, listed
from compat.paddle.schema.draft import current
from compat.paddle.v2.parameters import Parameters
from compat.paddle.v2.topology import deserialize, network_of
from functional import Context, Model, Signal
from functional.core.programs import bounded_jit
from functional.model.execution import run

__all__ = ["Inference", "infer"]

_FIELDS = ("value", "id", "prob")


class Inference:
    """``output_layer``, or the topology in ``fileobj``, with the values that ``parameters`` have now.

    Attributes:
        model: The `functional.Model` behind it.
    """

    def __init__(self, parameters: Parameters, output_layer: Layers | None = None, fileobj: object = None) -> None:
        if not isinstance(parameters, Parameters):  # before release 0.11 the layer came first
            parameters, output_layer = output_layer, parameters
        if not isinstance(parameters, Parameters) or (output_layer is None and fileobj is None):
            raise TypeError("Inference takes parameters, and either an output_layer or a fileobj")
        lowered = deserialize(fileobj) if output_layer is None else lower(network_of(output_layer), inference=True)
        self._results, self._columns = lowered.results, lowered.origin.columns
        self.model = lowered.model(parameters.values_for(s.parameter for s in lowered.origin.slots), PaddleOptimizer())
        current().on_model(self.model)

    def infer(
        self,
        input: Sequence[Any],
        field: str | Sequence[str] = "value",
        flatten_result: bool = True,
        feeding: Feeding = None,
    ) -> Any:
        """As `infer`. Without ``flatten_result``, each field is a list with an array for each output."""
        fields, samples = listed(field), list(input)
        if not samples:
            return []
        nodes = tuple(_node(result, field) for field in fields for result in self._results)
        read = self.model.graph.ancestors(nodes)
        columns = [column for column in self._columns if column.name in read]
        data = read_columns(columns, samples, positions(self._columns, feeding))
        require_columns(data, [column.name for column in columns])
        with self.model.numerics.scope():
            signals = jax.device_get(_forward(self.model, data, nodes))
        answers = [[_rows(result, field, signals) for result in self._results] for field in fields]
        joined = [np.concatenate(arrays) if flatten_result else arrays for arrays in answers]
        return joined[0] if len(joined) == 1 else joined


def infer(
    output_layer: Layers, parameters: Parameters, input: Sequence[Any], feeding: Feeding = None, field: Any = "value"
) -> Any:
    """The output for the samples ``input``: ``[samples, size]``, or for sequences all their rows, one after another.

    ``field`` is ``"value"``, ``"id"``, a search's ``"prob"`` or a list of these. With several results per sample, a
    search's ids are flat: each result's length, its ids, and -1.
    """
    return Inference(parameters, output_layer).infer(input, field, feeding=feeding)


def _node(result: Result, field: str) -> str:
    held = {name: node for name in _FIELDS if (node := getattr(result, name))}
    if field not in held:
        raise ValueError(f"layer {result.name!r} has no field {field!r}; it has {list(held)}")
    return str(held[field])


def _rows(result: Result, field: str, signals: dict[str, Any]) -> Any:
    value, mask = signals[_node(result, field)]
    if result.prob and field == "id":
        paths = [ids[ids >= 0].tolist() for ids in value.reshape(-1, value.shape[-1])]
        framed = value.shape[1] > 1
        return np.array([x for path in paths if path for x in ([len(path), *path, -1] if framed else path)], "int32")
    if result.sequence:
        return value.reshape(-1, *value.shape[2:]) if mask is None else value[mask != 0]
    return np.array(value)


@partial(bounded_jit, static_argnums=2)
def _forward(model: Model, data: dict[str, Signal], nodes: tuple[str, ...]) -> dict[str, Signal]:
    context, wanted = Context(len(next(iter(data.values())).value)), dict.fromkeys(nodes)
    return run(model.graph, model.params, model.statistics, data, context, wanted, numerics=model.numerics).signals
