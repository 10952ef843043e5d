"""The compiled steps behind a script's trainer, which also fetch what its evaluators read."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any

import jax
import numpy as np
from jax import Array
from jax.sharding import NamedSharding, PartitionSpec

from compat.paddle.layers.evaluators import Evaluator, Rows
from compat.paddle.lowering.feeding import Feeding, as_batch, positions, read_columns, require_columns
from compat.paddle.lowering.models import Lowered
from compat.paddle.lowering.storage import origin_of
from compat.paddle.parts.optimizer import State
from compat.paddle.parts.sparse import touched_rows
from compat.paddle.schema.declaration import listed
from functional import Model, Signal, device_mesh
from functional.activations import Activation, Identity
from functional.core.layer import Variables
from functional.core.programs import bounded_jit
from functional.data.batch import read_batch
from functional.model.execution import run
from functional.model.objective import data_loss, loss_nodes
from functional.model.update import apply_gradients, context_of, overlay, trainable_params
from functional.parallel.meshes import AXIS

Data = dict[str, Signal]
Evaluators = tuple[tuple[Evaluator, tuple[str, ...]], ...]
Tallies = list[Rows]
"""One batch's table for each evaluator."""


class Machine:
    """A model in training, on as many as ``devices`` devices. Each step gives up the buffers of the last."""

    def __init__(self, lowered: Lowered, model: Model, devices: int = 1) -> None:
        if all(output.loss is None for output in model.graph.outputs):
            raise ValueError(f"a trainer needs a cost layer, but its outputs are {[x.name for x in lowered.results]}")
        self._evaluators, self._columns = lowered.evaluators, lowered.origin.columns
        self._layers = lowered.layers
        self._latest: tuple[Model, Data] | None = None
        count = min(devices, jax.device_count())
        self._mesh = device_mesh(count) if count > 1 else None
        self.model = model
        read = model.graph.ancestors([*loss_nodes(model.graph), *(x for _, nodes in self._evaluators for x in nodes)])
        self._needed = [column.name for column in self._columns if column.labels or column.name in read]

    def read(self, samples: Sequence[Any], feeding: Feeding) -> Data:
        """A batch as checked arrays, spread over the devices if they can share it equally."""
        columns = [column for column in self._columns if column.name in self._needed]
        data = read_columns(columns, samples, positions(self._columns, feeding))
        require_columns(data, self._needed)
        if self._mesh is None:
            return data
        self.model = jax.device_put(self.model, NamedSharding(self._mesh, PartitionSpec()))
        spec = PartitionSpec() if len(samples) % self._mesh.size else PartitionSpec(AXIS)
        placed: Data = jax.device_put(data, NamedSharding(self._mesh, spec))
        return placed

    def restart(self) -> None:
        """As Paddle's new updater does: the counts and the averages start again, and the accumulators stay."""
        state = self.model.opt_state
        assert isinstance(state, State)
        counts = state.updates, state.windows, self.model.examples, self.model.epoch
        updates, windows, examples, epoch = jax.tree.map(jax.numpy.zeros_like, counts)
        state = state._replace(updates=updates, windows=windows)
        self.model = self.model.replace(opt_state=state, examples=examples, epoch=epoch)

    def attend_to(self, data: Data) -> None:
        """Make ``data`` the batch of `getLayerOutputs`, before it is trained."""
        self._latest = self.model, data

    def getLayerOutputs(self, layerNames: str | list[str]) -> dict[str, dict[str, np.ndarray | None]]:
        """Each layer's ``"value"`` or ``"id"`` in the forward pass of the latest training batch, without padding."""
        if self._latest is None:
            raise ValueError("a layer has no output before the first batch is trained")
        (model, data), outputs = self._latest, {}
        for name in listed(layerNames):
            y = self._layers.get(name)
            if y is None or not (y.node in model.graph or y.node in data):
                kept = [name for name in self._layers if name in model.graph]
                raise ValueError(f"the trainer keeps no output of {name!r}; it has {kept}")
            with model.numerics.scope():
                value, mask = jax.device_get(_fetch(model, data, y.node, y.pending or Identity()))
            value = np.moveaxis(value, -1, 1) if y.image else value
            if y.sequence:
                value = np.concatenate(value) if mask is None else value[mask != 0]
            rows = np.array(value) if y.ids else np.array(value).reshape(len(value), -1)
            outputs[name] = {"value": None, "id": None, "prob": None} | {"id" if y.ids else "value": rows}
        return outputs

    def train(self, data: Data, *, watched: bool = False) -> tuple[float, Tallies]:
        """Make one update. Returns the cost per sample from before it, and the evaluators' tables.

        If it is ``watched``, the parameters from before it are kept for `getLayerOutputs`.
        """
        with self.model.numerics.scope():
            self.model, cost, seen, self._latest = _train(self.model, data, self._evaluators, watched)
        return float(cost), self._tallies(seen)

    def test(self, data: Data) -> tuple[float, Tallies]:
        """The cost per sample and the evaluators' tables, outside training."""
        with self.model.numerics.scope():
            cost, seen = _test(self.model, data, self._evaluators)
        return float(cost), self._tallies(seen)

    def gradients(self, data: Data) -> Model:
        """The model with, in place of each parameter, the summed gradient that the next update will use."""
        with self.model.numerics.scope():
            return self.model.replace(**_gradients(self.model, data))

    def metrics(self, batches: Iterable[Tallies]) -> dict[str, float]:
        """The evaluators' figures over some batches."""
        tables = zip(self._evaluators, zip(*batches, strict=True), strict=False)
        return {k: v for (evaluator, _), own in tables for k, v in evaluator.report(np.concatenate(own)).items()}

    def end_pass(self) -> None:
        """Count a pass, which some schedules follow."""
        self.model = self.model.replace(epoch=self.model.epoch + 1)

    def _tallies(self, seen: object) -> Tallies:
        tallies = []
        for (evaluator, _), (mask, arrays) in zip(self._evaluators, jax.device_get(seen), strict=True):
            if mask is None:
                tallies.append(evaluator.tally(np.ones(len(arrays[0]), bool), *arrays))
            else:
                present = mask != 0
                tallies.append(evaluator.tally((present.cumsum(1) == 1)[present], *(x[present] for x in arrays)))
        return tallies


def _size(data: Data) -> int:
    return len(next(iter(data.values())).value)


def _score(
    params: Variables, model: Model, data: Mapping[str, Signal], evaluators: Evaluators, training: bool
) -> tuple[Array, tuple[Variables, object]]:
    graph = model.graph
    feed = read_batch(graph, as_batch(graph, origin_of(model).columns, data))
    wanted = [*loss_nodes(graph), *(node for _, nodes in evaluators for node in nodes if node not in data)]
    context, params = context_of(model, feed.size, training=training), overlay(model.params, params)
    result = run(graph, params, model.statistics, feed.inputs, context, dict.fromkeys(wanted), numerics=model.numerics)
    signals = {**data, **result.signals}
    seen = [
        (signals[nodes[0]].mask, evaluator.condense(*(signals[node].value for node in nodes)))
        for evaluator, nodes in evaluators
    ]
    return data_loss(graph, result.signals, feed.labels), (result.statistics, seen)


@partial(bounded_jit, static_argnums=(2, 3), donate_argnums=0)
def _train(
    whole: Model, data: Data, evaluators: Evaluators, watched: bool
) -> tuple[Model, Array, object, tuple[Model, Data] | None]:
    model, data, put_back = touched_rows(whole, data)
    differentiated = jax.value_and_grad(_score, has_aux=True)
    (cost, (statistics, seen)), grads = differentiated(trainable_params(model), model, data, evaluators, True)
    before = (model.replace(opt_state=()), data) if watched else None
    return put_back(apply_gradients(model, grads, _size(data), statistics)), cost, seen, before


@partial(bounded_jit, static_argnums=(2, 3))
def _fetch(model: Model, data: Data, node: str, activation: Activation) -> Signal:
    context = context_of(model, _size(data), training=True)
    y = run(model.graph, model.params, model.statistics, data, context, [node], numerics=model.numerics).signals[node]
    return Signal(activation(y.value), y.mask)


@partial(bounded_jit, static_argnums=2)
def _test(model: Model, data: Data, evaluators: Evaluators) -> tuple[Array, object]:
    cost, (_, seen) = _score({}, model, data, evaluators, False)
    return cost, seen


@bounded_jit
def _gradients(model: Model, data: Data) -> dict[str, Variables]:
    grads = jax.grad(lambda params: _size(data) * _score(params, model, data, (), True)[0])(trainable_params(model))
    params, statistics = jax.tree.map(jax.numpy.zeros_like, (model.params, model.statistics))
    return {"params": overlay(params, grads), "statistics": statistics}
